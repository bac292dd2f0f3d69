use proptest::prelude::*;
use serde_json::{Value, json};
use stella_sessions::ProblemKind;
use stella_sessions::model::{Depth, EventKind, Follows, History, Outcome, Turn};

use crate::build::*;
use crate::support::{Totals, repeatable, skeleton};

const SNAPSHOT: &str = "<state_snapshot>So far.</state_snapshot>";
const THANKS: &str = "Got it. Thanks for the additional context!";

fn compacts(turn: &Turn) -> bool {
    turn.events.iter().any(|event| matches!(event.kind, EventKind::Compaction(_)))
}

#[test]
fn a_message_counts_once_however_often_it_is_written() {
    let asked = scheduled("t", "read_file", json!({"file_path": "a"}));
    let done = finished(asked.clone(), "success", "text");
    let session = Home::with(&[
        user("c", "<session_context>here</session_context>"),
        user("u", "Read it"),
        reply("g", "", &[]),
        reply("g", "", &[asked]),
        reply("g", "", std::slice::from_ref(&done)),
        result("r", &done),
    ])
    .read();
    let all = Totals::of([&session]).all;
    assert_eq!((all.calls, all.input, all.cache_read, all.output), (1, 60, 40, 10));
    assert_eq!(prompts(&session), ["Read it"]);
    assert_eq!((session.turns[0].tools().count(), &session.turns[0].outcome), (1, &None));
}

#[test]
fn a_prompt_that_a_compression_keeps_is_one_turn() {
    let done = finished(scheduled("t", "glob", json!({})), "success", "");
    for snapshot in [SNAPSHOT, "<scratchpad>Hm.</scratchpad>"] {
        let session = Home::with(&[
            user("u1", "Go"),
            reply("g1", "", std::slice::from_ref(&done)),
            user("s", snapshot),
            canned("k", THANKS),
            user("u1-again", "Go"),
            canned("g1-again", ""),
            remove(&["u1", "g1"]),
            reply("g2", "Done", &[]),
            user("u2", "Go"),
        ])
        .read();
        assert_eq!(prompts(&session), ["Go", "Go"]);
        let first = &session.turns[0];
        assert_eq!(
            (first.calls().count(), first.history, compacts(first)),
            (2, History::Own, true)
        );
    }
}

#[test]
fn a_compression_between_turns_prepares_the_second_even_if_its_patch_is_lost() {
    for patch in [remove(&["u1", "g1"]), json!({"lost": true})] {
        let records = [user("u1", "One"), reply("g1", "Done", &[]), user("s", SNAPSHOT)];
        let rest = [canned("k", THANKS), patch, user("u2", "Two"), reply("g2", "Done", &[])];
        let session = Home::with(&[&records[..], &rest].concat()).read();
        assert_eq!(prompts(&session), ["One", "Two"]);
        assert_eq!(Vec::from_iter(session.turns.iter().map(compacts)), [false, true]);
    }
}

#[test]
fn rewound_turns_are_abandoned_and_still_counted() {
    for rewind in [json!({"$rewindTo": "u2"}), remove(&["u2", "g2"])] {
        let turn = |n: u32| [user(&format!("u{n}"), "Go"), reply(&format!("g{n}"), "Done", &[])];
        let session = Home::with(&[&turn(1)[..], &turn(2), &[rewind], &turn(3)].concat()).read();
        let histories = Vec::from_iter(session.turns.iter().map(|turn| turn.history));
        assert_eq!(histories, [History::Own, History::Abandoned, History::Own]);
        assert_eq!(session.turns[2].follows, Follows::Turn(1));
        assert_eq!(Totals::of([&session]).all.calls, 3);
    }
}

#[test]
fn a_turn_ends_as_its_last_message_leaves_it() {
    let notice = |kind: &str, text: &str| json!({"id": "n", "type": kind, "content": text});
    for (last, outcome) in [
        (reply("g", "Done", &[]), Some(Outcome::Completed)),
        (notice("error", "[API Error: 400]"), Some(Outcome::Failed)),
        (notice("info", "Request cancelled."), Some(Outcome::Cancelled)),
        (notice("info", "An update is out."), None),
    ] {
        assert_eq!(Home::with(&[user("u", "Go"), last]).read().turns[0].outcome, outcome);
    }
}

#[test]
fn a_sub_agent_works_in_the_turn_that_asked_even_if_it_never_answered() {
    let asked = scheduled("t", "invoke_agent", json!({"agent_name": "helper", "prompt": "Job"}));
    let mut done = finished(asked.clone(), "success", "Did it");
    done["agentId"] = "sub".into();
    for (tool, status) in [(done, Some("success")), (asked, None)] {
        let home = Home::with(&[user("u", "Go"), reply("g", "", &[tool]), user("u2", "Next")]);
        let work = log("sub", &[user("b", "Job"), reply("s", "Did it", &[])]);
        home.write(".gemini/tmp/shop/chats/abc/sub.jsonl", work.replace(&time(0), &time(2)));
        let session = home.read();
        let first = &session.turns[0];
        let actors = Vec::from_iter(first.calls().map(|(event, _)| event.actor.as_deref()));
        assert_eq!((prompts(&session), actors), (vec!["Go", "Next"], vec![None, Some("sub")]));
        let EventKind::SubAgent(sub) = &first.events[2].kind else { panic!("{first:?}") };
        assert_eq!((sub.name.as_deref(), sub.status.as_deref()), (Some("helper"), status));
    }
}

#[test]
fn a_bad_line_costs_only_itself() {
    let home = Home::with(&[]);
    let text = log("abc", &[user("u", "Go"), json!("garbage"), reply("g", "Done", &[])]);
    home.write(CHAT, &(text + r#"{"id":"half"#));
    let session = home.read();
    let problems = Vec::from_iter(session.problems.iter().map(|p| (p.kind, p.line)));
    assert_eq!(problems, [(ProblemKind::Malformed, Some(3)), (ProblemKind::Torn, Some(5))]);
    assert_eq!(session.calls().count(), 1);
}

fn any_record() -> impl Strategy<Value = Value> {
    ("[a-f]", 0..9, "[a-f]").prop_map(|(id, sort, other)| {
        let tool = scheduled(&other, "run_shell_command", json!({"command": "make"}));
        match sort {
            0 => user(&id, &"long ".repeat(300)),
            1 => user(&id, SNAPSHOT),
            2 => canned(&id, THANKS),
            3 => reply(&id, "Done", &[]),
            4 => reply(&id, "", &[tool]),
            5 => reply(&id, "", &[finished(tool, "success", "Output: no\nExit Code: 2")]),
            6 => remove(&[&id, &other]),
            7 => json!({"$rewindTo": id}),
            _ => json!({"$set": {"messages": [user(&id, "Again"), canned(&other, "Yes")]}}),
        }
    })
}

proptest! {
    #![proptest_config(repeatable(96))]

    #[test]
    fn every_depth_agrees_and_every_context_resolves(
        records in prop::collection::vec(any_record(), 0..16),
    ) {
        let home = Home::with(&records);
        let found = home.found();
        let (full, mut contexts) = found.open(Depth::Full);
        for depth in [Depth::Totals, Depth::Outline] {
            prop_assert_eq!(skeleton(&found.read(depth)), skeleton(&full));
        }
        prop_assert_eq!(found.last_active(), full.updated_at);
        for call in full.calls() {
            prop_assert!(contexts.rebuild(call).unresolved.is_empty());
        }
    }
}
