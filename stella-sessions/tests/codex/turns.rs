//! Turns, and whose words set them off.

use serde_json::json;
use stella_sessions::model::History::Own;
use stella_sessions::model::{EventKind, Fact, Outcome, Status, ToolOutcome, Trigger, UseKind};

use crate::build::Layout::{Early, Legacy, Paginated};
use crate::build::{Home, LAYOUTS, Rollout, function_call, id, message, output};
use crate::build::{picked, prompts, read, time, tools};

#[test]
fn injected_text_is_never_a_prompt() {
    for layout in LAYOUTS {
        let mut rollout = Rollout::new(layout, 1);
        rollout.start().message("developer", "Rules").message("user", "# AGENTS.md instructions");
        let text = "<environment_context></environment_context>";
        rollout
            .event(json!({"type": "user_message", "kind": "environment_context", "message": text}));
        rollout.message("user", text).typed("Use $tax");
        rollout.message("user", "<skill>\n<name>tax</name>\n</skill>").reply(10, ".").end();
        let session = read(&rollout);
        assert_eq!(prompts(&session), [("Use $tax", Own)], "{layout:?}");
        let labels = picked(&session, |kind| match kind {
            EventKind::Injection(note) => note.label.as_deref(),
            _ => None,
        });
        assert_eq!(labels, ["developer", "agents_md", "environment_context", "skill"]);
        let turn = &session.turns[0];
        assert_eq!((turn.uses[0].kind, &*turn.uses[0].name), (UseKind::Skill, "tax"));
        assert_eq!(turn.outcome, Some(Outcome::Completed));
    }
}

#[test]
fn a_message_in_mid_turn_is_steering() {
    for layout in [Paginated, Legacy] {
        let mut rollout = Rollout::new(layout, 1);
        rollout.start().typed("Go").tool("view_image", "{}", "ok").typed("Faster").reply(20, ".");
        let session = read(rollout.end());
        let steering = picked(&session, |kind| match kind {
            EventKind::Steering(said) => Some((said.text.as_str(), said.by_person)),
            _ => None,
        });
        assert_eq!((prompts(&session), steering), (vec![("Go", Own)], vec![("Faster", true)]));
    }
}

#[test]
fn a_command_and_a_request_to_compact_are_turns_of_their_own() {
    let command = "<user_shell_command>\n<command>\nls\n</command>\n<result>\nExit code: 2\n\
                   Duration: 0.5 seconds\nOutput:\nno\n</result>\n</user_shell_command>";
    for layout in LAYOUTS {
        let mut rollout = Rollout::new(layout, 1);
        rollout.turn("One", 10).start().message("user", command).end();
        rollout.start().compact(20, "One").end().turn("Two", 30);
        let session = read(&rollout);
        let turns: Vec<_> = session.turns.iter().map(|t| (t.trigger, t.prompt.as_str())).collect();
        let expected = [(Trigger::Shell, "!ls"), (Trigger::Compaction, "")];
        assert_eq!((&turns[1..3], turns.len()), (&expected[..], 4), "{layout:?}");
        let ran = tools(&session)[0];
        assert_eq!((ran.outcome, ran.output.as_str()), (ToolOutcome::Failed, "no"));
    }
}

#[test]
fn a_compaction_that_follows_an_answer_and_goes_on_is_automatic() {
    let mut rollout = Rollout::new(Early, 1);
    let session = read(rollout.turn("Go", 10).compact(20, "Go").reply(30, "Still done."));
    let manual = picked(&session, |kind| match kind {
        EventKind::Compaction(compaction) => compaction.manual,
        _ => None,
    });
    assert_eq!((session.turns.len(), session.calls().count(), manual), (1, 3, vec![false]));
}

#[test]
fn an_interrupt_counts_once_and_gives_up_what_was_running() {
    let mut rollout = Rollout::new(Paginated, 1);
    rollout.start().typed("Go").call(10, &[function_call("c", "exec_command", "{}")], &[]).abort();
    let session = read(&rollout);
    assert_eq!(picked(&session, |k| matches!(k, EventKind::Interrupt(_)).then_some(())).len(), 1);
    assert_eq!(tools(&session)[0].outcome, ToolOutcome::Abandoned);
    assert_eq!(session.status, Some(Status::Cancelled));
}

#[test]
fn a_turn_fails_only_where_the_records_say_so() {
    let error = json!({
        "message": "429",
        "codex_error_info": {"response_too_many_failed_attempts": {"http_status_code": 429}},
    });
    let mut current = Rollout::new(Paginated, 1);
    current.start().typed("Go").event(json!({"type": "turn_complete", "error": error}));
    let session = read(&current);
    let statuses = picked(&session, |kind| match kind {
        EventKind::RetriesExhausted(retry) => retry.status,
        _ => None,
    });
    assert_eq!((&session.turns[0].outcome, statuses), (&Some(Outcome::Failed), vec![429]));

    let mut legacy = Rollout::new(Legacy, 1);
    legacy.start().typed("Go").event(json!({"type": "task_complete", "last_agent_message": null}));
    legacy.start().typed("Go").event(json!({"type": "error", "message": "quota"})).end();
    let session = read(legacy.start().typed("Killed").turn("Resumed", 10));
    let outcomes = session.turns.iter().map(|turn| turn.outcome.as_ref().map(Outcome::as_str));
    let expected = [Some("no_reply"), Some("failed"), None, Some("completed")];
    assert_eq!(outcomes.collect::<Vec<_>>(), expected);
}

#[test]
fn the_oldest_files_have_turns_and_tools_but_no_usage() {
    let header = json!({"id": id(1), "timestamp": time(1), "instructions": null});
    let result = json!({"output": "no\n", "metadata": {"exit_code": 1, "duration_seconds": 0.1}});
    let items = [
        message("user", "<environment_context>\n<cwd>/work/old</cwd>\n</environment_context>"),
        message("user", "List it"),
        function_call("c", "shell", r#"{"command":["bash","-lc","ls -l"]}"#),
        output("c", result.to_string()),
        message("assistant", "Nothing there."),
    ];
    let state = json!({"record_type": "state"});
    let lines: String =
        [&header, &state].into_iter().chain(&items).map(|l| format!("{l}\n")).collect();
    let document = format!("{:#}", json!({"session": header, "items": items}));
    for (extension, text) in [("jsonl", lines), ("json", document)] {
        let home = Home::with(&[]);
        home.write(&format!(".codex/sessions/rollout-2025-05-01-{}.{extension}", id(1)), text);
        let session = home.session();
        assert_eq!((prompts(&session), &session.problems), (vec![("List it", Own)], &vec![]));
        assert_eq!(session.workspace.as_deref(), Some("/work/old".as_ref()));
        assert_eq!(session.turns[0].outcome, Some(Outcome::Completed));
        assert!(!session.records.has(Fact::Usage) && session.calls().all(|call| !call.call.cut));
        let tool = tools(&session)[0];
        assert_eq!((tool.subject.as_str(), tool.exit_code), ("ls -l", Some(1)));
        let last = crate::contexts::texts(&home, 0).pop().unwrap();
        assert_eq!((last.len(), &*last[1]), (4, "List it"), "{extension}");
    }
}
