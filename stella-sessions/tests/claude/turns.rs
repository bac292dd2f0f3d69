//! Which lines start a turn, and how turns end and branch.

use serde_json::{Value, json};
use stella_sessions::model::{Event, EventKind, Follows, History, Outcome, Trigger};

use crate::build::{Script, kinds, prompts, time};

const MODEL: &str = "<command-name>/model</command-name>\n<command-args>opus</command-args>";

#[test]
fn injected_text_is_no_prompt() {
    let mut script = Script::new("s");
    script.user("go").user("a skill's body").set(json!({"isMeta": true})).reply("m", "ok");
    script.user("<local-command-caveat>x</local-command-caveat>").user(MODEL);
    script.user("<local-command-stdout>set</local-command-stdout>");
    script.user("<bash-input>ls</bash-input>").user("<bash-stdout>a</bash-stdout>");
    script.exchange("<div> is broken").exchange("why [Request interrupted by user]?");
    script.user(json!([
        {"type": "text", "text": "<ide_opened_file>a.py</ide_opened_file>"},
        {"type": "image", "source": {}}, {"type": "text", "text": "a\u{2028}b"},
    ]));
    let session = script.read();
    let typed =
        ["go", "<div> is broken", "why [Request interrupted by user]?", "[image]\na\u{2028}b"];
    assert_eq!(prompts(&session), typed);
    let notes = kinds(&session).filter_map(|kind| match kind {
        EventKind::Note(note) => Some(note.text.as_str()),
        _ => None,
    });
    assert_eq!(notes.collect::<Vec<_>>(), ["/model opus", "set", "!ls", "a"]);
}

#[test]
fn a_command_that_a_model_answers_is_a_turn_as_typed() {
    let mut script = Script::new("s");
    script.user("<command-message>audit is running…</command-message>\n<command-name>/audit</command-name>\n<command-args>a.py</command-args>");
    script.user("Audit a.py").set(json!({"isMeta": true})).reply("m", "clean");
    let session = script.read();
    assert_eq!(
        (prompts(&session), session.turns[0].trigger),
        (vec!["/audit a.py"], Trigger::Command)
    );
}

#[test]
fn a_local_command_in_mid_turn_does_not_take_the_turns_calls() {
    let mut script = Script::new("s");
    script.user("go").tool("m1", "t", "Bash", json!({})).result("t", "");
    script.system("local_command").set(json!({"content": MODEL}));
    script.user("<local-command-stdout>set</local-command-stdout>").reply("m2", "done");
    let session = script.read();
    assert_eq!((prompts(&session), session.turns[0].calls().count()), (vec!["go"], 2));
}

#[test]
fn messages_in_mid_turn_and_notifications_are_told_apart() {
    let notice = "<task-notification><task-id>a</task-id></task-notification>";
    let mut script = Script::new("s");
    script
        .user("go")
        .attachment(json!({"type": "queued_command", "prompt": "also", "commandMode": "prompt"}));
    script
        .attachment(json!({"type": "queued_command", "prompt": notice}))
        .reply("m", "ok")
        .exchange(notice);
    let session = script.read();
    let steering = kinds(&session).filter_map(|kind| match kind {
        EventKind::Steering(steering) => Some((steering.text.as_str(), steering.by_person)),
        _ => None,
    });
    assert_eq!(steering.collect::<Vec<_>>(), [("also", true)]);
    assert_eq!(session.turns[1].trigger, Trigger::Notification);
    assert_eq!(session.summary.as_deref(), Some("go"));
}

#[test]
fn turns_end_as_their_last_lines_say() {
    let text = json!({"type": "text", "text": "so"});
    let mut script = Script::new("s");
    script.exchange("whole");
    script.user("no stop reason").block("m1", text.clone(), None);
    script.user("stopped").block("m2", text, None).user("[Request interrupted by user]");
    script.user("refused").reply("x", "API Error: 400 no");
    script.set(json!({"isApiErrorMessage": true, "message": {"model": "<synthetic>"}}));
    script.user("cut").block("m3", json!({"type": "thinking", "thinking": ""}), None);
    script.user("killed").tool("m4", "t", "Bash", json!({}));
    let session = script.read();
    let outcomes: Vec<_> = session.turns.iter().map(|turn| turn.outcome.clone()).collect();
    let ended = [Outcome::Completed, Outcome::Completed, Outcome::Cancelled, Outcome::Failed];
    assert_eq!(outcomes, [ended.map(Some).to_vec(), vec![None, None]].concat());
    let cut: Vec<_> = session.calls().map(|call| call.call.cut).collect();
    assert_eq!(cut, [false, false, true, true, false]);
    assert!(
        kinds(&session)
            .any(|k| matches!(k, EventKind::RetriesExhausted(r) if r.status == Some(400)))
    );
    assert_eq!((session.turns[0].finished_at, session.turns[5].finished_at), (Some(time(2)), None));
}

#[test]
fn a_compaction_is_a_turn_only_if_a_person_asked_for_it() {
    let mut script = Script::new("s");
    script.user("go").compaction(json!({"trigger": "auto", "preTokens": 9})).reply("m", "ok");
    script.compaction(json!({"trigger": "manual"}));
    script.user("<command-name>/compact</command-name><command-args>briefly</command-args>");
    script.user("<local-command-stdout>Compacted</local-command-stdout>");
    script.reply("x", "No response requested.").set(json!({"message": {"model": "<synthetic>"}}));
    let session = script.exchange("next").read();
    assert_eq!(prompts(&session), ["go", "/compact briefly", "next"]);
    assert_eq!(
        (session.turns[1].trigger, session.turns[1].calls().count()),
        (Trigger::Compaction, 0)
    );
    assert!(session.turns.iter().all(|turn| turn.history == History::Own));
    let EventKind::Compaction(first) = &session.turns[0].events[0].kind else { panic!() };
    assert_eq!((first.before_tokens, first.summary.as_str()), (Some(9), "the summary"));
}

fn branches(script: &Script) -> Vec<(History, Follows)> {
    script.read().turns.iter().map(|turn| (turn.history, turn.follows)).collect()
}

#[test]
fn a_rewind_abandons_what_followed_its_parent() {
    let mut script = Script::new("s");
    let kept = script.exchange("a").attachment(json!({"type": "date"})).tip.clone();
    script.exchange("b").exchange("c").tip = kept;
    script.user(MODEL).exchange("d");
    let (own, dead) = ((History::Own, Follows::Previous), (History::Abandoned, Follows::Previous));
    assert_eq!(branches(&script), [own, dead, dead, (History::Own, Follows::Turn(1))]);

    script.tip = Value::Null;
    assert_eq!(
        branches(script.exchange("e"))[3..],
        [(dead.0, Follows::Turn(1)), (own.0, Follows::Nothing)]
    );
}

#[test]
fn parallel_tools_and_late_errors_are_no_rewind() {
    let mut script = Script::new("s");
    let before = script.exchange("a").tip.clone();
    let first = script.user("b").tool("m", "t1", "Read", json!({})).tip.clone();
    script.tool("m", "t2", "Read", json!({})).result("t2", "").tip = first;
    script.result("t1", "").reply("n", "ok").tip = before;
    script.system("api_error").exchange("c");
    assert_eq!(branches(&script), [(History::Own, Follows::Previous); 3]);
    let retried = |event: &Event| matches!(event.kind, EventKind::Retry(_));
    assert!(script.read().turns[1].events.iter().any(retried));
}

#[test]
fn the_last_title_of_the_best_sort_wins() {
    let mut script = Script::new("s");
    assert_eq!(script.exchange("go").read().title.unwrap(), "go");
    let labels = [
        json!({"type": "summary", "summary": "0", "leafUuid": "s-2"}),
        json!({"type": "ai-title", "aiTitle": "1"}),
        json!({"type": "custom-title", "customTitle": "2"}),
        json!({"type": "custom-title", "customTitle": "3"}),
    ];
    for (number, label) in labels.into_iter().enumerate() {
        script.side(label).side(json!({"type": "summary", "summary": "no", "leafUuid": "other"}));
        assert_eq!(script.read().title.unwrap(), number.to_string());
    }
    let link = json!({"type": "pr-link", "prNumber": 7, "prUrl": "https://example.com/pull/7"});
    let pulls = script.side(link.clone()).side(link).read().residue.pull_requests;
    assert_eq!(pulls.iter().map(|pull| pull.number).collect::<Vec<_>>(), [Some(7)]);
}

#[test]
fn a_turn_whose_stop_hook_ran_is_complete_without_its_last_line() {
    let mut script = Script::new("s");
    script.user("Tidy up").block("m", json!({"type": "thinking", "thinking": "Done."}), None);
    let session = script.system("stop_hook_summary").exchange("Thanks").read();
    assert!(session.turns[0].outcome.as_ref().is_some_and(|outcome| outcome.is_resolved()));
    assert!(session.calls().all(|at| !at.call.cut));
}
