//! `/review`, whose events are in two rollouts.

use serde_json::json;
use stella_sessions::model::{Outcome, Session, Trigger};

use crate::build::Layout::{Early, Paginated};
use crate::build::{Home, LAYOUTS, Layout, Rollout, exited, id, read, sizes, tools};

fn entered(layout: Layout) -> Rollout {
    let mut rollout = Rollout::new(layout, 1);
    rollout.turn("One", 10);
    let hint = "the last commit";
    match layout {
        Paginated => rollout.event(json!({
            "type": "item_completed", "turn_id": id(20),
            "item": {"type": "EnteredReviewMode", "user_facing_hint": hint},
        })),
        _ => rollout.event(json!({"type": "entered_review_mode", "user_facing_hint": hint})),
    };
    if layout != Early {
        rollout.event(json!({"type": "task_started", "turn_id": id(21)}));
    }
    rollout.event(json!({"type": "user_message", "message": "You are a reviewer."}));
    rollout.event(json!({"type": "exec_command_end", "call_id": "c", "exit_code": 0}));
    rollout
}

fn reviewed(layout: Layout) -> Rollout {
    let mut rollout = entered(layout);
    rollout.message("user", "<user_action>\n<action>review</action>\n</user_action>");
    rollout.event(json!({"type": "exited_review_mode"})).message("assistant", "Sound.");
    if layout != Early {
        rollout
            .event(json!({"type": "task_complete", "turn_id": id(20), "last_agent_message": null}));
    }
    rollout.turn("Two", 30);
    rollout
}

fn asked(session: &Session) -> Vec<&str> {
    session.turns.iter().map(|turn| turn.prompt.as_str()).collect()
}

#[test]
fn a_review_is_one_completed_turn_whose_work_counts_once() {
    for (layout, parent) in LAYOUTS.into_iter().flat_map(|it| [(it, Some(id(1))), (it, None)]) {
        let meta = json!({"source": {"subagent": "review"}, "parent_thread_id": parent});
        let mut reviewer = Rollout::with_meta(layout, 10, meta);
        reviewer
            .start()
            .typed("You are a reviewer.")
            .tool("exec_command", "{}", exited(0, ""))
            .end();
        let sessions = Home::with(&[&reviewed(layout), &reviewer]).sessions();
        assert_eq!(asked(&sessions[0]), ["One", "/review the last commit", "Two"]);
        let turn = &sessions[0].turns[1];
        assert_eq!((turn.trigger, &turn.outcome), (Trigger::Command, &Some(Outcome::Completed)));
        assert_eq!(sessions.iter().flat_map(tools).count(), 1, "{layout:?}");
        assert_eq!(sessions.iter().flat_map(Session::calls).count(), 3, "{layout:?}");
    }
}

#[test]
fn with_the_reviewers_rollout_gone_what_was_forwarded_is_kept() {
    let session = read(&reviewed(Paginated));
    assert_eq!((tools(&session).len(), sizes(&session)), (1, vec![10, 30]));
}

#[test]
fn a_review_that_was_killed_does_not_take_the_next_turn() {
    for layout in LAYOUTS {
        let session = read(entered(layout).turn("Two", 30));
        assert_eq!(asked(&session), ["One", "/review the last commit", "Two"]);
        assert_eq!((&session.turns[1].outcome, sizes(&session)), (&None, vec![10, 30]));
    }
}
