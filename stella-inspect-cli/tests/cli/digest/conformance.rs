//! The faults that were planted in the recordings of real agents.

use serde_json::Value;

use crate::support::{Home, RECORDINGS, expected, items};

/// A recording, with the digest of each of its sessions.
struct Digests {
    name: &'static str,
    home: Home,
    replies: Vec<Value>,
}

impl Digests {
    fn of(name: &'static str) -> Self {
        let home = Home::recording(name);
        let sessions = home.json(&["sessions", "--all", "--limit", "0"]);
        let ids = items(&sessions["sessions"]).iter().map(|row| row["id"].as_str().unwrap());
        let replies = ids.map(|id| home.json(&["digest", id])).collect();
        Self { name, home, replies }
    }

    /// The address of the turn that the truth calls `label`.
    fn turn(&self, label: &str) -> String {
        let actions = expected(self.name, "turns.json");
        let action = items(&actions).iter().find(|action| action["turn"] == label).unwrap();
        let session = self.home.json(&[action["session"].as_str().unwrap(), "--limit", "0"]);
        let mut turns = items(&session["turns"]).iter();
        let turn = turns.rfind(|turn| turn["prompt"] == action["prompt"]);
        turn.unwrap_or_else(|| panic!("{} {label}", self.name))["address"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// The findings of `target`, each as `kind@call×count`.
    fn findings(&self, target: &str) -> Vec<String> {
        let reply = self.home.json(&["digest", target]);
        let each = items(&reply["findings"]).iter().map(|finding| {
            let call = finding["address"].as_str().unwrap().split(':').nth(2).unwrap_or_default();
            format!("{}@{call}×{}", finding["kind"].as_str().unwrap(), finding["count"])
        });
        each.collect()
    }
}

#[test]
#[ignore = "needs the recordings"]
fn each_planted_fault_is_found_at_its_call() {
    type Turns = &'static [(&'static str, &'static [&'static str])];
    let cases: [(&str, Turns); 3] = [
        (
            "claude-code",
            &[
                ("edits-2", &["tool_failure@2×3", "denial@4×1", "denial@5×1"]),
                ("edits-3", &["retries@1×2", "stall@4×5"]),
                ("live-bg", &["unfinished_sub_agent@1×1"]),
                ("long-1", &["context_pressure@3×1", "mid_turn_compaction@5×1"]),
                ("killed-1", &["unfinished_turn@2×1"]),
            ],
        ),
        (
            "codex",
            &[
                ("edits-3", &["cut_reply@1×1", "tool_failure@2×1", "stall@4×5"]),
                ("edits-4", &["context_pressure@1×1", "mid_turn_compaction@3×1"]),
                ("errors-1", &["turn_error@×1"]),
                ("errors-2", &["interruption@1×1"]),
                // The refusal stopped the turn, and one event is one finding.
                ("tui-2", &["denial@1×1"]),
            ],
        ),
        (
            "gemini-cli",
            &[
                ("edits-2", &["tool_failure@2×1", "denial@3×1", "stall@5×4"]),
                ("edits-3", &["mid_turn_compaction@4×1"]),
                ("killed-1", &["unfinished_turn@2×1"]),
            ],
        ),
    ];
    for (name, turns) in cases {
        let digests = Digests::of(name);
        for (label, findings) in turns {
            assert_eq!(digests.findings(&digests.turn(label)), *findings, "{name} {label}");
        }
    }
}

#[test]
#[ignore = "needs the recordings"]
fn stellas_faults_are_found_and_its_own_loop_only_once() {
    let digests = Digests::of("stella");
    assert_eq!(digests.findings("21"), ["cut_reply@1×1", "retries@2×4"]);
    assert_eq!(digests.findings("23"), ["denial@1×1", "tool_failure@2×2"]);
    assert_eq!(digests.findings("27"), ["stall@1×4", "turn_error@×1"]);
    assert_eq!(digests.findings("47")[0], "mid_turn_compaction@4×8");
    let outage = &digests.home.json(&["digest", "34"])["findings"][0]["message"];
    assert!(outage.as_str().unwrap().starts_with("aborted after 7 attempts"), "{outage}");
    for clean in ["3", "4", "6", "8", "10", "12", "16", "25", "29", "43"] {
        assert_eq!(digests.findings(clean), [""; 0], "execution {clean}");
    }
}

#[test]
#[ignore = "needs the recordings"]
fn every_version_has_one_stall_clean_turns_and_totals_that_agree() {
    for name in RECORDINGS {
        let digests = Digests::of(name);
        let findings = digests.replies.iter().flat_map(|reply| items(&reply["findings"]));
        assert_eq!(findings.clone().filter(|found| found["kind"] == "stall").count(), 1, "{name}");
        for finding in findings {
            let run = digests.home.run(&[finding["address"].as_str().unwrap()]);
            assert_eq!(run.code, Some(0), "{name}: {finding}");
        }
        for reply in &digests.replies {
            let aggregates = &reply["digest"]["aggregates"];
            assert_eq!(
                aggregates["inclusive_total_tokens_out"], reply["totals"]["output_tokens"],
                "{name}"
            );
            let records_retries = ["stella", "claude-code"].contains(&name);
            assert_eq!(reply["evidence"]["retries"].is_u64(), records_retries, "{name}");
        }
        if name != "stella" {
            assert_eq!(digests.findings(&digests.turn("edits-1")), [""; 0], "{name}");
        }
    }
}
