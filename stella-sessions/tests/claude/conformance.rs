//! The reader against recordings of the real program.

use std::collections::HashMap;
use std::fs;

use serde_json::Value;
use sha2::{Digest, Sha256};
use stella_sessions::context::{Context, Message, Part, Role};
use stella_sessions::model::{Depth, EventKind, Fact, Fidelity, History, Session, ToolOutcome};
use stella_sessions::model::{Trigger, Turn};
use stella_sessions::{Scope, SessionRef};

use crate::support::{Fixture, Request, Totals, read_all, skeleton};

const CURRENT: &str = "claude-code";
const OLDER: [&str; 3] =
    ["claude-code/older/2.1.112", "claude-code/older/2.0.77", "claude-code/older/1.0.128"];

fn recordings() -> impl Iterator<Item = Fixture> {
    [CURRENT].into_iter().chain(OLDER).map(Fixture::unpack)
}

/// The turn of the action with this name.
fn turn<'a>(fixture: &Fixture, sessions: &'a [Session], name: &str) -> Option<&'a Turn> {
    let prompt = fixture.turns().into_iter().find(|action| action.turn == name)?.prompt?;
    sessions.iter().flat_map(Session::own_turns).find(|turn| turn.prompt.as_str() == prompt)
}

/// Each completed request of the ledger, with the context of the call that counts for it.
fn contexts(fixture: &Fixture) -> Vec<(Request, Context)> {
    let mut by_id = HashMap::new();
    for found in fixture.catalog().discover(&Scope::All).sessions {
        let (session, mut contexts) = found.open(Depth::Totals);
        for call in session.calls().filter(|call| !call.event.inherited) {
            by_id.insert(call.call.response_id.clone(), contexts.rebuild(call));
        }
    }
    let requests = fixture.ledger().into_iter().filter(Request::is_completed_work);
    let paired = requests.map(|request| (by_id.remove(&request.response_id).unwrap(), request));
    paired.map(|(context, request)| (request, context)).collect()
}

fn blocks(content: &Value) -> Vec<Value> {
    let text = || vec![serde_json::json!({"type": "text", "text": content})];
    content.as_array().cloned().unwrap_or_else(text)
}

/// A block of the server's ledger, as a context should show it.
fn shown(role: &Value, block: &Value) -> Message {
    let text = |key: &str| block[key].as_str().unwrap_or_default();
    let mut message = Message::new(if role == "user" { Role::User } else { Role::Assistant }, "");
    match text("type") {
        "text" => message.push_text(text("text")),
        "thinking" => message.push_text(format!("[thinking]\n{}", text("thinking")).trim_end()),
        "tool_reference" => {
            message.push_placeholder(&format!("tool_reference {}", text("tool_name")))
        }
        "tool_use" => {
            let mut input = block["input"].clone();
            input.sort_all_objects();
            message.push_tool_call(text("id"), text("name"), &input.to_string());
        }
        "tool_result" => {
            let parts = blocks(&block["content"]);
            let parts: Vec<_> = parts.iter().map(|part| shown(role, part).content).collect();
            message.role = Role::Tool;
            message.push_tool_result(
                text("tool_use_id"),
                &parts.join("\n"),
                block["is_error"] == true,
            );
        }
        other => panic!("a block of type {other}"),
    }
    message
}

fn sent_blocks(request: &Request, messages: &HashMap<String, Value>) -> Vec<Message> {
    let sent = request.request.messages.iter().map(|hash| &messages[hash]);
    sent.flat_map(|sent| blocks(&sent["content"]).into_iter().map(|b| shown(&sent["role"], &b)))
        .collect()
}

/// Each line of text with its role, which leaves open how blocks are grouped into messages.
fn lines<'a>(messages: impl IntoIterator<Item = &'a Message>) -> Vec<(Role, &'a str)> {
    let messages = messages.into_iter().filter(|message| message.role != Role::System);
    messages.flat_map(|m| m.content.split('\n').map(|line| (m.role, line))).collect()
}

/// The recorded system prompts, by the ledger's hash of them.
fn system_prompts(sessions: &[SessionRef]) -> HashMap<String, String> {
    let files = sessions.iter().flat_map(SessionRef::files);
    let text: String = files.map(|file| fs::read_to_string(file).unwrap()).collect();
    let records = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let prompts = records.filter_map(|record| {
        let mut system = record.get("shape")?["system"].clone();
        system.sort_all_objects();
        let hash = Sha256::digest(system.to_string());
        let texts: Vec<_> =
            blocks(&system).iter().map(|b| shown(&Value::Null, b).content).collect();
        Some((hash[..8].iter().map(|byte| format!("{byte:02x}")).collect(), texts.join("\n")))
    });
    prompts.collect()
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn usage_is_what_is_on_disk_at_every_depth() {
    for fixture in recordings() {
        let [totals, full] = [Depth::Totals, Depth::Full].map(|d| read_all(&fixture.catalog(), d));
        assert_eq!(Totals::of(&totals), fixture.totals(), "{}", fixture.name);
        for (brief, whole) in totals.iter().zip(&full) {
            assert_eq!(skeleton(brief), skeleton(whole), "{}", fixture.name);
            assert_eq!((&whole.problems, whole.lines.unknown), (&Vec::new(), 0));
        }
        for found in fixture.catalog().discover(&Scope::All).sessions {
            assert_eq!(found.last_active(), found.read(Depth::Totals).updated_at);
        }
    }
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn each_typed_prompt_appears_once_and_nothing_poses_as_one() {
    for fixture in recordings() {
        let actions = fixture.turns().into_iter();
        let mut typed: Vec<_> =
            actions.filter_map(|action| action.session.zip(action.prompt)).collect();
        let mut read = Vec::new();
        for session in read_all(&fixture.catalog(), Depth::Full) {
            let turns = session.own_turns().filter(|turn| turn.trigger != Trigger::Notification);
            let steering = session.own_events().filter_map(|event| match &event.kind {
                EventKind::Steering(steering) => Some(&steering.text),
                _ => None,
            });
            let texts = turns.map(|turn| &turn.prompt).chain(steering);
            read.extend(texts.map(|text| (session.id.clone(), text.as_str().to_owned())));
            let is_live =
                session.turns.iter().any(|turn| turn.prompt.as_str() == "Extend the hours.");
            if is_live && session.records.has(Fact::Steering) {
                typed.push((session.id.clone(), "Also on Sundays.".into()));
            }
        }
        typed.sort();
        read.sort();
        assert_eq!(read, typed, "{}", fixture.name);
    }
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn each_call_is_in_the_turn_that_made_it() {
    for fixture in recordings() {
        let sessions = read_all(&fixture.catalog(), Depth::Totals);
        // The last call of `live-bg` answers a notification, which is a turn of its own.
        let ledger = fixture.ledger();
        let answer = ledger.iter().rfind(|request| request.turn.as_deref() == Some("live-bg"));
        let in_turn = |request: &&Request| request.usage_on_disk && request.kind != "side";
        for request in ledger.iter().filter(in_turn).filter(|r| answer.is_none_or(|a| a.n != r.n)) {
            let turn = turn(&fixture, &sessions, request.turn.as_ref().unwrap()).unwrap();
            let id = request.response_id.as_ref().filter(|_| request.kind != "compact");
            let (event, call) = turn.calls().find(|(_, c)| c.response_id.as_ref() == id).unwrap();
            let read = (event.actor.is_some(), call.cut);
            let truth = (request.kind == "sub", request.outcome != "completed");
            assert_eq!(read, truth, "{} request {}", fixture.name, request.n);
        }
    }
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn recorded_requests_are_rebuilt_exactly() {
    let fixture = Fixture::unpack(CURRENT);
    let messages = fixture.messages();
    let prompts = system_prompts(&fixture.catalog().discover(&Scope::All).sessions);
    for (request, context) in contexts(&fixture) {
        assert_eq!((context.fidelity, &context.notes), (Fidelity::Exact, &Vec::new()));
        assert_eq!(lines(&context.messages), lines(&sent_blocks(&request, &messages)));
        assert_eq!(context.messages[0].content, prompts[request.request.system.as_ref().unwrap()]);
        let tools: Vec<_> = context.tools.unwrap().into_iter().map(|tool| tool.name).collect();
        assert_eq!(tools, request.request.tools);
    }
}

/// What is left of some lines without the reminders, which older versions do not record.
fn without_reminders(lines: Vec<(Role, &str)>) -> Vec<(Role, &str)> {
    let mut depth = 0;
    let kept = lines.into_iter().filter(|(_, line)| {
        depth += usize::from(line.starts_with("<system-reminder>"));
        let is_within = depth > 0;
        depth -= usize::from(is_within && line.ends_with("</system-reminder>"));
        !is_within && !line.trim().is_empty()
    });
    kept.map(|(role, line)| (role, line.trim())).collect()
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn older_contexts_hold_what_was_sent_in_order() {
    for fixture in OLDER.map(Fixture::unpack) {
        let messages = fixture.messages();
        for (request, context) in contexts(&fixture) {
            let place = format!("{} request {}", fixture.name, request.n);
            assert_eq!(
                (context.fidelity, context.records(Part::Tools)),
                (Fidelity::Approximate, false)
            );
            let sent = sent_blocks(&request, &messages);
            let (sent, rebuilt) =
                (without_reminders(lines(&sent)), without_reminders(lines(&context.messages)));
            let mut rest = rebuilt.iter();
            let lost = sent.iter().find(|line| !rest.any(|other| other == *line));
            assert_eq!(lost, None, "{place}");
            if !context.notes.iter().any(|note| note.starts_with("After a resume")) {
                let by_others =
                    |lines: &[(Role, &str)]| lines.iter().filter(|l| l.0 != Role::User).count();
                assert_eq!(by_others(&rebuilt), by_others(&sent), "{place}");
            }
        }
    }
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn a_fork_takes_its_baseline_from_its_parent() {
    let fixture = Fixture::unpack(CURRENT);
    let found = fixture.catalog().discover(&Scope::All);
    let mut opened = found.sessions.iter().map(|session| session.open(Depth::Totals));
    let (fork, mut contexts) = opened.find(|(session, _)| session.forked_from.is_some()).unwrap();
    let histories: Vec<_> = fork.turns.iter().map(|turn| turn.history).collect();
    assert_eq!(
        histories,
        [History::Inherited, History::Inherited, History::Inherited, History::Own]
    );
    assert!(fork.calls().all(|call| contexts.rebuild(call).fidelity == Fidelity::Exact));
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn the_planted_faults_are_where_they_were_planted() {
    for fixture in recordings() {
        let sessions = read_all(&fixture.catalog(), Depth::Outline);
        let turn = |name| turn(&fixture, &sessions, name);
        let count = |name, test: fn(&EventKind) -> bool| {
            turn(name).map(|turn| turn.events.iter().filter(|event| test(&event.kind)).count())
        };
        let ended = |name, outcome| {
            turn(name).map(|t| t.tools().filter(|t| t.1.outcome == outcome).count())
        };
        assert_eq!(ended("edits-2", ToolOutcome::Denied), Some(2));
        assert_eq!(ended("edits-2", ToolOutcome::Failed), Some(3));
        assert_eq!(ended("killed-1", ToolOutcome::Unfinished), Some(1));
        assert!(ended("live-4", ToolOutcome::Abandoned).is_none_or(|count| count == 1));
        assert_eq!(count("long-1", |kind| matches!(kind, EventKind::Compaction(_))), Some(1));
        assert_eq!(count("long-2", |kind| matches!(kind, EventKind::RetriesExhausted(_))), Some(1));
        let abandoned = sessions.iter().flat_map(|session| &session.turns);
        let mut abandoned = abandoned.filter(|turn| turn.history == History::Abandoned);
        assert_eq!(abandoned.next(), turn("live-6"));

        let is_current = fixture.name == CURRENT;
        assert!(sessions.iter().all(|session| session.records.has(Fact::Retries) == is_current));
        if is_current {
            let retries = ["edits-3", "long-2", "tools-2", "live-3"];
            let retries =
                retries.map(|name| count(name, |kind| matches!(kind, EventKind::Retry(_))));
            assert_eq!(retries, [2, 3, 0, 0].map(Some));
            assert_eq!(ended("live-2", ToolOutcome::Denied), Some(1));
        }
    }
}
