//! A prompt is what a person typed.

use serde_json::json;
use stella_sessions::model::{Depth, EventKind, Session, Trigger};

use crate::build::Layout::{Legacy, Paginated};
use crate::build::{Home, LAYOUTS, Rollout, id, picked, read};

fn asked(session: &Session) -> Vec<(Trigger, &str)> {
    session.turns.iter().map(|turn| (turn.trigger, turn.prompt.as_str())).collect()
}

fn injected(session: &Session) -> Vec<&str> {
    picked(session, |kind| match kind {
        EventKind::Injection(note) => Some(note.text.as_str()),
        _ => None,
    })
}

#[test]
fn an_editors_context_is_no_part_of_a_prompt_or_of_a_message_in_mid_turn() {
    let wrapped =
        |text| format!("# Files mentioned\n\n## a.rs\n\n## My request for Codex:\n{text}\n");
    for layout in LAYOUTS {
        let session = read(Rollout::new(layout, 1).turn(&wrapped("Mend the till"), 10));
        assert_eq!(asked(&session), [(Trigger::Prompt, "Mend the till")]);
        assert_eq!(injected(&session), ["# Files mentioned\n\n## a.rs"]);
    }
    let quoting = "Why `## My request for Codex:`?";
    let session = read(Rollout::new(Legacy, 1).start().typed(quoting).typed(&wrapped("Stop")));
    assert_eq!(asked(&session), [(Trigger::Prompt, quoting)]);
    let steering = picked(&session, |kind| match kind {
        EventKind::Steering(steering) => Some(steering.text.as_str()),
        _ => None,
    });
    assert_eq!(steering, ["Stop"]);
}

#[test]
fn a_notice_is_no_prompt_and_loses_its_markup() {
    let beat = "<heartbeat>\n  <instructions>Check the build</instructions>\n</heartbeat>";
    let news = json!({"agent_path": "ada", "status": {"completed": "Two\nlines"}});
    let mut rollout = Rollout::new(Paginated, 1);
    rollout.turn(beat, 10).start().typed("<heartbeat> is what?");
    rollout.message("user", &format!("<subagent_notification>\n{news}\n</subagent_notification>"));
    let session = read(&rollout);
    assert_eq!(
        asked(&session),
        [(Trigger::Notification, "Check the build"), (Trigger::Prompt, "<heartbeat> is what?")]
    );
    assert_eq!(injected(&session).last(), Some(&"Sub-agent ada completed: Two\nlines"));
}

#[test]
fn a_persons_goal_is_the_prompt_of_the_first_turn_that_pursues_it() {
    let goal = |text| json!({"type": "thread_goal_updated", "goal": {"objective": text}});
    let reminder = "<codex_internal_context source=\"goal\">\n<objective>\n…\n</objective>\n</codex_internal_context>";
    let mut rollout = Rollout::new(Legacy, 1);
    for objective in ["Ship it", "Ship it", "Test it"] {
        rollout.event(goal(objective)).start().message("user", reminder).reply(10, "Done.").end();
    }
    rollout.start().typed("Set a goal").item(crate::build::function_call("c", "create_goal", "{}"));
    rollout.event(goal("Its own")).count(10).end().start().message("user", reminder).end();
    let session = read(&rollout);
    let (typed, unprompted) = (|text| (Trigger::Prompt, text), (Trigger::Notification, ""));
    assert_eq!(
        asked(&session),
        [typed("Ship it"), unprompted, typed("Test it"), typed("Set a goal"), unprompted]
    );
    assert_eq!(session.turns[1].mode.as_deref(), Some("goal"));
}

#[test]
fn a_message_between_agents_is_history_in_either_form() {
    let letter = "Message Type: FINAL_ANSWER\nSender: /root/ada\nPayload:\nNine left.";
    let mut rollout = Rollout::new(Legacy, 1);
    rollout.start().typed("Count");
    rollout.record("inter_agent_communication", json!({"author": "/root/ada", "content": letter}));
    let home = Home::with(&[rollout.reply(10, "Done.")]);
    let (session, mut contexts) = home.find(&id(1)).open(Depth::Full);
    assert_eq!((injected(&session), session.lines.unknown), (vec!["Nine left."], 0));
    let sent = contexts.rebuild(session.calls().next().unwrap()).messages;
    assert_eq!(sent.last().unwrap().content, letter);
}
