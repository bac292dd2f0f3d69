//! The reader against recordings of three versions of the real program.

use std::collections::BTreeMap;

use serde_json::Value;
use stella_sessions::Scope;
use stella_sessions::context::{Message, Role};
use stella_sessions::model::{Call, Depth, EventKind, Fidelity, Liveness, ToolOutcome, Trigger};

use crate::support::{Fixture, Request, Totals, read_all, skeleton};

fn recordings() -> [Fixture; 3] {
    ["codex", "codex/older/0.140.0", "codex/older/0.63.0"].map(Fixture::unpack)
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn usage_is_what_is_on_disk() {
    for fixture in recordings() {
        let (catalog, mut expected) = (fixture.catalog(), fixture.totals());
        for session in catalog.discover(&Scope::All).sessions {
            for alias in &session.aliases {
                let sub = expected.by_session.remove(alias).unwrap();
                let parent = expected.by_session.get_mut(&session.id).unwrap();
                parent.input += sub.input;
                parent.cache_read += sub.cache_read;
                parent.cache_write_5m += sub.cache_write_5m;
                parent.output += sub.output;
                parent.calls += sub.calls;
            }
        }
        assert_eq!(Totals::of(&read_all(&catalog, Depth::Totals)), expected, "{}", fixture.name);
    }
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn every_record_is_understood_alike_at_every_depth() {
    for fixture in recordings() {
        let found = fixture.catalog().discover(&Scope::All);
        assert_eq!((found.damaged, &found.problems), (0, &vec![]));
        for session in &found.sessions {
            let (totals, full) = (session.read(Depth::Totals), session.read(Depth::Full));
            assert_eq!(skeleton(&totals), skeleton(&full));
            assert_eq!((&full.problems, full.lines.unknown), (&vec![], 0), "{}", full.id);
            assert_eq!(session.last_active(), totals.updated_at);
        }
    }
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn each_typed_prompt_appears_once_and_nothing_else_does() {
    for fixture in recordings() {
        let mut read = Vec::new();
        for session in read_all(&fixture.catalog(), Depth::Full) {
            for turn in session.own_turns() {
                let prompt = match turn.trigger {
                    Trigger::Compaction => "/compact",
                    _ => turn.prompt.as_str(),
                };
                read.push((session.id.clone(), prompt.to_owned()));
                read.extend(turn.events.iter().filter_map(|event| match &event.kind {
                    EventKind::Steering(said) => {
                        Some((session.id.clone(), said.text.as_str().into()))
                    }
                    _ => None,
                }));
            }
        }
        let mut typed = Vec::new();
        for action in fixture.turns() {
            let session = action.session.unwrap();
            typed.extend(
                (action.turn == "tui-1").then(|| (session.clone(), "Also on Sundays.".into())),
            );
            typed.push((session, action.prompt.unwrap()));
        }
        read.sort();
        typed.sort();
        assert_eq!(read, typed, "{}", fixture.name);
    }
}

/// The requests that became calls, by the thread that made them.
fn requests(fixture: &Fixture) -> BTreeMap<String, Vec<Request>> {
    let mut by_thread = BTreeMap::<_, Vec<_>>::new();
    for request in fixture.ledger() {
        if request.kind != "side" && request.outcome != "http_error" {
            by_thread.entry(request.session.clone().unwrap()).or_default().push(request);
        }
    }
    by_thread
}

/// Whether `message` is the item that the server got.
fn is_item(message: &Message, item: &Value) -> bool {
    let text = |value: &Value| match value {
        Value::Array(parts) => {
            let texts =
                parts.iter().map(|part| part["text"].as_str().unwrap_or("[encrypted content]"));
            texts.collect::<Vec<_>>().join("\n")
        }
        other => other.as_str().unwrap_or_default().to_owned(),
    };
    let (id, Message { role, content, .. }) = (text(&item["call_id"]), message);
    match (item["type"].as_str().unwrap(), role) {
        ("message", _) => {
            role.as_str() == text(&item["role"]).replace("developer", "system")
                && *content == text(&item["content"])
        }
        ("agent_message", Role::User) => *content == text(&item["content"]),
        ("reasoning", Role::Assistant) => content.ends_with(&text(&item["summary"])),
        ("compaction", Role::Assistant) => content == "[encrypted summary]",
        ("function_call" | "custom_tool_call", Role::Assistant) => {
            let input = text(&item["arguments"]) + &text(&item["input"]);
            content.starts_with(&format!("→ tool_call {id} "))
                && content.ends_with(&format!("{} {input}", text(&item["name"])))
        }
        ("function_call_output" | "custom_tool_call_output", Role::Tool) => {
            *content == format!("← tool_result {id}\n{}", text(&item["output"]))
        }
        _ => false,
    }
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn calls_and_their_contexts_are_those_that_the_server_got() {
    for fixture in recordings() {
        let (mut requests, sent) = (requests(&fixture), fixture.messages());
        for found in fixture.catalog().discover(&Scope::All).sessions {
            let (session, mut contexts) = found.open(Depth::Totals);
            for call in session.calls().filter(|call| !call.event.inherited) {
                let thread = call.event.actor.as_deref().unwrap_or(&session.id);
                let request = requests.get_mut(thread).unwrap().remove(0);
                let place = format!("{} request {}", fixture.name, request.n);
                assert_eq!(call.call.cut, request.outcome != "completed", "{place}");
                assert_eq!(
                    call.call.role == Call::COMPACTION,
                    request.kind == "compact",
                    "{place}"
                );
                let context = contexts.rebuild(call);
                assert_eq!(context.fidelity, Fidelity::Approximate);
                if !request.is_completed_work() {
                    continue;
                }
                let mut messages = context.messages.iter();
                let items = request.request.messages.iter().map(|hash| &sent[hash]);
                let (tools, mut items): (Vec<_>, Vec<_>) =
                    items.partition(|item| item["type"] == "additional_tools");
                assert_eq!(context.tools.is_some(), !tools.is_empty(), "{place}");
                if context.system_recorded && tools.is_empty() {
                    let mut recorded = messages.next().unwrap().content.lines();
                    // The ledger has its text only where it was sent as an item. Codex then leaves out the lines
                    // about a tool that it does not offer.
                    if request.request.system.is_none() {
                        let mut lines =
                            items.remove(0)["content"][0]["text"].as_str().unwrap().lines();
                        assert!(lines.all(|line| recorded.any(|other| other == line)), "{place}");
                    }
                }
                assert_eq!(messages.len(), items.len(), "{place}");
                // After such a compaction, Codex sent an `AGENTS.md` that it had read afresh.
                let unrecorded = usize::from(context.notes.concat().contains("compaction kept"));
                for (message, item) in messages.zip(items).skip(unrecorded) {
                    assert!(is_item(message, item), "{place}: {message:?} is not {item}");
                }
            }
        }
        assert!(requests.values().all(Vec::is_empty), "{}: {requests:?}", fixture.name);
    }
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn refusals_interrupts_and_kills_are_told_from_failures() {
    use ToolOutcome::{Abandoned, Denied, Failed, Unfinished};
    let expected = [[12, 2, 1, 1], [9, 1, 2, 1], [8, 1, 0, 1]];
    for (fixture, expected) in recordings().into_iter().zip(expected) {
        let sessions = read_all(&fixture.catalog(), Depth::Totals);
        let tools = || sessions.iter().flat_map(|s| s.own_events()).filter_map(|e| e.tool());
        let count = |outcome| tools().filter(|tool| tool.outcome == outcome).count();
        assert_eq!(
            [Failed, Denied, Abandoned, Unfinished].map(count),
            expected,
            "{}",
            fixture.name
        );
        assert!(sessions.iter().all(|session| session.liveness != Liveness::Live));
    }
}
