//! What the program writes in the person's or the model's name.

use serde_json::json;
use stella_sessions::model::History::{Inherited, Own};
use stella_sessions::model::{EventKind, Outcome, ToolOutcome, Trigger};

use crate::build::*;

#[test]
fn only_what_a_person_typed_is_a_prompt() {
    for injected in [
        "Here is the user's editor context as JSON.",
        "Here is a summary of changes in the user's editor context.",
        "<hook_context>Rain is due.</hook_context>",
        "System: Potential loop detected. Try something else.",
        "Please continue.",
    ] {
        let session = Home::with(&[
            user("i1", injected),
            user("u", "Go"),
            reply("g1", "Hm", &[]),
            user("i2", injected),
            reply("g2", "Done", &[]),
        ])
        .read();
        assert_eq!((prompts(&session), session.turns[0].calls().count()), (vec!["Go"], 2));
        let loops = session.own_events().any(|event| matches!(event.kind, EventKind::Loop(_)));
        assert_eq!(loops, injected.contains("loop"));
    }
}

#[test]
fn a_hooks_context_is_taken_off_a_prompt() {
    let hook = "<hook_context>Rain is due.</hook_context>";
    let parts = json!({"id": "c", "type": "user", "content": [{"text": "Go"}, {"text": hook}]});
    let (before, after) = (format!("{hook}\n\nGo"), format!("Go\n{hook}"));
    let quoted = "What is <hook_context> for?";
    let records = [user("a", &before), user("b", &after), parts, user("d", quoted)];
    assert_eq!(prompts(&Home::with(&records).read()), ["Go", "Go", "Go", quoted]);
}

#[test]
fn a_persons_command_is_a_turn_of_its_own_sort() {
    let ran = "I ran the following shell command:\n```sh\nmake\n```\n\nThis produced the following \
               result:\n```\nCommand exited with code 2.\nno rule\n```";
    let turn = Home::with(&[user("u", ran)]).read().turns.remove(0);
    assert_eq!((turn.trigger, turn.prompt.as_str()), (Trigger::Shell, "!make"));
    let (_, tool) = turn.tools().next().unwrap();
    assert_eq!((tool.outcome, tool.exit_code), (ToolOutcome::Failed, Some(2)));
}

#[test]
fn a_saved_conversation_is_inherited_and_still_sent() {
    let saved = [user("u1", "One"), canned("g1", "1")];
    let home = Home::with(&[&saved[..], &[user("u2", "Two"), reply("g2", "2", &[])]].concat());
    assert_eq!(Vec::from_iter(home.read().turns.iter().map(|it| it.history)), [Inherited, Own]);
    assert_eq!(crate::contexts::sent(&home), [["user: One", "assistant: 1", "user: Two"]]);
}

#[test]
fn the_stand_in_for_a_reply_ends_nothing() {
    let stand_in = canned("g", "[The previous response was interrupted before it completed.]");
    let error = json!({"id": "e", "type": "error", "content": "[API Error: 429]"});
    for (between, outcome) in [(vec![], None), (vec![error], Some(Outcome::Failed))] {
        let records = [vec![user("u", "Go")], between, vec![stand_in.clone()]].concat();
        let turn = Home::with(&records).read().turns.remove(0);
        assert_eq!((turn.outcome, turn.history), (outcome, Own));
    }
}

#[test]
fn a_reply_without_its_output_count_has_unknown_usage() {
    let mut unknown = reply("g", "Done", &[]);
    unknown["tokens"]["output"] = json!(null);
    let session = Home::with(&[user("u", "Go"), unknown]).read();
    assert_eq!(Vec::from_iter(session.calls().map(|call| call.call.usage)), [None]);
}
