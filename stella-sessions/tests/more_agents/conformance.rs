//! Against recordings of the real programs.

use stella_sessions::model::{Depth, EventKind};

use crate::support::{Fixture, Totals, read_all};

/// As [`Fixture::check_usage`], where sums hide the number of calls and their models.
fn check_tokens(recording: &Fixture) {
    let sessions = read_all(&recording.catalog(), Depth::Totals);
    let [read, truth] = [Totals::of(&sessions), recording.totals()].map(|mut totals| {
        totals.by_session.values_mut().for_each(|tokens| tokens.calls = 0);
        totals.by_session
    });
    assert_eq!(read, truth, "{}", recording.name);
}

fn check_exact(recording: &Fixture, files: &[&str]) {
    let exact = recording.check_edits();
    let has = |file: &&str| exact.iter().any(|exact| exact == file);
    assert!(files.iter().all(has), "{}: {exact:?}", recording.name);
}

fn starts_with_any(starts: &[&str]) -> impl Fn(&str) -> bool {
    move |text| starts.iter().any(|start| text.starts_with(start))
}

/// Every recorded piece of reasoning, for an agent that sends it back only at times.
fn reasoning(recording: &Fixture) -> Vec<String> {
    let sessions = read_all(&recording.catalog(), Depth::Full);
    let texts = sessions.iter().flat_map(|it| it.own_events()).filter_map(|it| match &it.kind {
        EventKind::Reasoning(note) => Some(note.text.as_str().to_owned()),
        _ => None,
    });
    texts.collect()
}

#[test]
#[ignore = "needs the recordings"]
fn qwen_code() {
    let recording = Fixture::unpack("qwen-code");
    recording.check_laws();
    recording.check_usage();
    recording.check_turns(&["undo-3"]);
    recording.check_forks();
    check_exact(&recording, &["edits-1 src/cart.py", "undo-2 NOTES.md", "undo-4 NOTES.md"]);
    // After a resume, a note takes the place of the result that came before a compression.
    let differs = starts_with_any(&["<system-reminder>", "Tool execution result was", "Wrote"]);
    let thoughts = reasoning(&recording);
    assert!(
        recording.check_contexts(|it| differs(it) || thoughts.iter().any(|own| own == it)) > 28
    );
}

#[test]
#[ignore = "needs the recordings"]
fn copilot_cli() {
    for name in ["copilot-cli", "copilot-cli/older/1.0.89"] {
        let recording = Fixture::unpack(name);
        recording.check_laws();
        recording.check_usage();
        recording.check_turns(&["tui-2"]);
        recording.check_forks();
        check_exact(&recording, &["edits-1 data/prices.csv", "patch-1 data/prices.csv"]);
        // The wording around a summary, and errors that are recorded shorter than they are sent.
        let differs =
            starts_with_any(&["Some of the", "Path ", "No match", "Perm", "The ", "Failed"]);
        let is_patch = starts_with_any(&["*** ", "@@", "+", "-"]);
        let thoughts = reasoning(&recording);
        let excused =
            |it: &str| differs(it) || is_patch(it) || thoughts.iter().any(|own| own == it);
        assert!(recording.check_contexts(excused) > 35);
    }
}

#[test]
#[ignore = "needs the recordings"]
fn copilot_cli_with_only_sums() {
    let recording = Fixture::unpack("copilot-cli/older/1.0.60");
    recording.check_laws();
    check_tokens(&recording);
    recording.check_turns(&["tui-2"]);
    check_exact(&recording, &["edits-3 test_cart.py"]);
}

#[test]
#[ignore = "needs the recordings"]
fn cline_sessions() {
    let recording = Fixture::unpack("cline");
    recording.check_records();
    check_exact(&recording, &["edits-1 data/prices.csv", "patch-1 data/prices.csv"]);
    // The system prompt lacks the rules, and a long result is cut when it is sent.
    let differs = |text: &str| text.starts_with("You are Cline") || text.len() > 7000;
    assert!(recording.check_contexts(differs) > 35);
}

#[test]
#[ignore = "needs the recordings"]
fn cline_tasks() {
    let recording = Fixture::unpack("cline/older/2.18.0");
    recording.check_laws();
    check_tokens(&recording);
    recording.check_turns(&[]);
    check_exact(&recording, &["edits-1 docs/価格 表.md", "killed-1 NOTES.md"]);
    let thoughts = reasoning(&recording);
    let excused = |it: &str| it == "result missing" || thoughts.iter().any(|own| own == it);
    assert_eq!(recording.check_contexts(excused), 31);
}

#[test]
#[ignore = "needs the recordings"]
fn continue_cli() {
    let recording = Fixture::unpack("continue");
    recording.check_laws();
    check_tokens(&recording);
    recording.check_turns(&["gpt-2", "tui-1"]);
    check_exact(&recording, &["edits-1 data/prices.csv", "edits-1 README.md"]);
    assert_eq!(recording.check_contexts(|_| false), 22);
}

#[test]
#[ignore = "needs the recordings"]
fn droid() {
    let recording = Fixture::unpack("droid");
    recording.check_laws();
    check_tokens(&recording);
    recording.check_turns(&[]);
    recording.check_forks();
    check_exact(&recording, &["edits-1 data/prices.csv"]);
    let sessions = read_all(&recording.catalog(), Depth::Totals);
    let calls = sessions.iter().flat_map(|it| it.own_events()).filter_map(|event| event.call());
    let count = calls.filter(|call| !call.is_aggregate).count();
    assert_eq!(count as u64, recording.totals().all.calls);
}
