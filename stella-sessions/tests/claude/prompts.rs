//! What a person typed, and what only looks like it.

use serde_json::{Value, json};
use stella_sessions::model::{EventKind, Outcome, Session, Trigger};

use crate::build::{Script, kinds, prompts};

fn steering(session: &Session) -> Vec<&str> {
    let texts = kinds(session).filter_map(|kind| match kind {
        EventKind::Steering(steering) => Some(steering.text.as_str()),
        _ => None,
    });
    texts.collect()
}

fn operation(name: &str, content: Option<&str>) -> Value {
    json!({"type": "queue-operation", "operation": name, "content": content})
}

#[test]
fn what_no_person_typed_is_a_notification_in_plain_text() {
    let task = "<task-notification><task-id>1</task-id><summary>Built</summary>\
                <result>No <summary>x</summary></result></task-notification> Read the file";
    for (text, fields, plain) in [
        ("ping", json!({"origin": {"kind": "from-the-future"}}), "ping"),
        ("ping", json!({"origin": {"kind": "channel"}, "isMeta": true}), "ping"),
        (
            "<teammate-message teammate_id=\"ann\">\nDone\n</teammate-message>",
            json!({}),
            "ann: Done",
        ),
        ("<ci-monitor-event>Red</ci-monitor-event>", json!({"origin": {"kind": "human"}}), "Red"),
        ("<tick>09:00</tick>", json!({}), "09:00"),
        ("<goal>Ship</goal>", json!({}), "Ship"),
        ("<session-start-hook>Hello</session-start-hook>", json!({}), "Hello"),
        ("<system-reminder>Late</system-reminder>", json!({}), "Late"),
        (task, json!({}), "Built:\nNo <summary>x</summary>"),
    ] {
        let session = Script::new("s").exchange("a").user(text).set(fields).reply("m", "ok").read();
        let turn = &session.turns[1];
        assert_eq!((turn.trigger, turn.prompt.as_str()), (Trigger::Notification, plain));
    }
}

#[test]
fn a_prompt_is_what_follows_the_reminders() {
    let mut script = Script::new("s");
    script.user("<session-start-hook>Hello</session-start-hook>");
    script.user("<system-reminder>a</system-reminder>\n<ide_selection>b</ide_selection>\n\nWhy?");
    script.reply("m", "ok").user("<goals> is a tag").user("What is <tick>?");
    assert_eq!(prompts(&script.read()), ["Why?", "<goals> is a tag", "What is <tick>?"]);
}

#[test]
fn a_hook_that_refuses_a_prompt_ends_its_turn() {
    let session = Script::new("s").user("a").user("Operation stopped by hook: no").read();
    assert_eq!(
        (prompts(&session), &session.turns[0].outcome),
        (vec!["a"], &Some(Outcome::Aborted))
    );
    assert!(
        kinds(&session)
            .any(|it| matches!(it, EventKind::Policy(it) if it.outcome.as_str() == "no"))
    );
}

#[test]
fn only_a_queued_message_that_reached_the_running_turn_is_steering() {
    let mut script = Script::new("s");
    script.side(operation("enqueue", Some("go"))).side(operation("dequeue", None)).user("go");
    script.tool("m", "t", "Bash", json!({}));
    script.side(operation("enqueue", Some("taken back"))).side(operation("popAll", None));
    for text in ["/cost", "<task-notification>x</task-notification>", "first", "/etc/hosts too"] {
        script.side(operation("enqueue", Some(text)));
    }
    script.lines.extend(vec![operation("remove", None); 5]);
    assert_eq!(steering(&script.result("t", "").read()), ["first", "/etc/hosts too"]);
}

#[test]
fn a_message_that_is_also_an_attachment_is_shown_once() {
    let attachment = json!({"type": "queued_command", "prompt": "faster"});
    let mut script = Script::new("s");
    script.user("go").side(operation("enqueue", Some("faster"))).attachment(attachment.clone());
    script.side(operation("remove", Some("faster"))).tool("m", "t", "Bash", json!({}));
    script.side(operation("enqueue", Some("faster"))).side(operation("remove", None));
    assert_eq!(steering(&script.attachment(attachment).read()), ["faster", "faster"]);
}

#[test]
fn an_error_does_not_displace_an_earlier_title() {
    let mut script = Script::new("s");
    for summary in ["Tax", "API Error: 500"] {
        let leaf = script.exchange(summary).tip.clone();
        script.side(json!({"type": "summary", "summary": summary, "leafUuid": leaf}));
    }
    assert_eq!(script.read().title.unwrap(), "Tax");
}

#[test]
fn each_turn_has_the_branch_that_it_began_on() {
    let mut script = Script::new("s");
    for branch in ["main", "HEAD", "tax"] {
        script.user(branch).set(json!({"gitBranch": branch}));
    }
    let session = script.read();
    let branches = Vec::from_iter(session.turns.iter().map(|turn| turn.branch.as_deref()));
    assert_eq!(branches, [Some("main"), None, Some("tax")]);
}
