//! The reader against a home that Stella wrote, and what was measured beside it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};

use flate2::read::GzDecoder;
use serde_json::{Value, json};
use stella_sessions::context::{Baseline, Context, Message, Part, Role};
use stella_sessions::model::{
    CallRef, Depth, EventKind, Fidelity, Liveness, Session, Turn, UseKind,
};
use stella_sessions::{Found, Scope};

use super::{discover_in, files_under, read_everything};
use crate::support::{Fixture, read_all, skeleton};

fn shop() -> (Fixture, Found) {
    let fixture = Fixture::unpack("stella");
    let found = discover_in(fixture.catalog().environment().clone(), &fixture.home().join("shop"));
    assert_eq!(found.problems, []);
    (fixture, found)
}

/// Gives `check` each call that has a context, with a way to rebuild any call of its session.
fn each_call(
    found: &Found,
    mut check: impl FnMut(CallRef<'_>, &mut dyn FnMut(CallRef<'_>) -> Context),
) {
    for found in &found.sessions {
        let (session, mut contexts) = found.open(Depth::Totals);
        for call in session.calls().filter(|call| call.call.has_context) {
            check(call, &mut |call| contexts.rebuild(call));
        }
    }
}

/// A request's messages as text.
fn as_sent(request: &Value) -> Vec<Message> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let messages = request["messages"].as_array().unwrap().iter().map(|sent| {
        let content = text(&sent["content"]);
        match sent["role"].as_str().unwrap() {
            "system" => Message::new(Role::System, content),
            "user" => Message::new(Role::User, content),
            "tool" => {
                let (mut message, error) =
                    (Message::new(Role::Tool, ""), content.strip_prefix("ERROR: "));
                message.push_tool_result(
                    &text(&sent["tool_call_id"]),
                    error.unwrap_or(&content),
                    error.is_some(),
                );
                message
            }
            _ => {
                let mut message = Message::new(Role::Assistant, content);
                for call in sent["tool_calls"].as_array().into_iter().flatten() {
                    let function = &call["function"];
                    message.push_tool_call(
                        &text(&call["id"]),
                        &text(&function["name"]),
                        &text(&function["arguments"]),
                    );
                }
                message
            }
        }
    });
    messages.collect()
}

/// Messages with each tool result on its own, as the provider's format has them.
fn one_result_each(messages: Vec<Message>) -> Vec<Message> {
    const MARK: &str = "← tool_result ";
    let split = |message: Message| match message.content.strip_prefix(MARK) {
        Some(results) => results
            .split(&format!("\n{MARK}"))
            .map(|it| Message::new(Role::Tool, format!("{MARK}{it}")))
            .collect(),
        None => vec![message],
    };
    messages.into_iter().flat_map(split).collect()
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn calls_rebuild_to_what_the_model_received() {
    let (fixture, found) = shop();
    let file = File::open(fixture.expected("../requests/requests.jsonl.gz")).unwrap();
    let requests = BufReader::new(GzDecoder::new(file))
        .lines()
        .map(|line| serde_json::from_str(&line.unwrap()).unwrap());
    let mut requests: Vec<Value> = requests
        .filter(|it: &Value| it["workspace"] == "shop" && it["messages"].is_array())
        .collect();
    let (mut equal, mut different) = (0, Vec::new());
    each_call(&found, |call, rebuild| {
        let (execution, receipt) =
            (call.turn.execution.unwrap(), call.call.receipt.as_ref().unwrap());
        let request = requests
            .remove(requests.iter().position(|it| it["execution_id"] == execution).unwrap());
        let coordinates =
            json!([receipt.turn_instance, receipt.step, receipt.call_seq, call.call.role]);
        assert_eq!(
            coordinates,
            json!([request["turn"], request["step"], request["call_seq"], request["role"]])
        );
        let context = rebuild(call);
        assert_eq!(
            (context.fidelity, &context.problems[..]),
            (Fidelity::Exact, &[][..]),
            "{}",
            call.address()
        );
        match one_result_each(context.messages) == as_sent(&request) {
            true => equal += 1,
            false => different.push((execution, receipt.step)),
        }
    });
    // Stella wrote a stale list of blocks for that one call.
    assert_eq!((equal, different), (95, vec![(47, 8)]));
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn where_stella_verifies_a_call_the_messages_are_the_same() {
    let (fixture, found) = shop();
    let mut compared = 0;
    each_call(&found, |call, rebuild| {
        let (execution, receipt) =
            (call.turn.execution.unwrap(), call.call.receipt.as_ref().unwrap());
        let name = format!(
            "step-e{execution}-t{}-s{}-c{}",
            receipt.turn_instance, receipt.step, receipt.call_seq
        );
        let theirs: Value = fixture.expected_json(&format!("shop/inspect/{name}.json"));
        let overwritten = execution == 14 && receipt.step < 2 && call.event.actor.is_none();
        if theirs["verified"] == true && !overwritten {
            assert_eq!(json!(rebuild(call).messages), theirs["messages"], "{name}");
            compared += 1;
        }
    });
    assert!(compared >= 54, "{compared}");
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn a_new_turn_removes_nothing_and_a_resume_changes_a_few_lines() {
    let (_fixture, found) = shop();
    let mut changes = BTreeMap::new();
    each_call(&found, |call, rebuild| {
        let execution = call.turn.execution.unwrap();
        if let (1, Some(previous)) = (call.call.number, Baseline::Prev.resolve(call)) {
            let part = if execution == 3 { Part::Messages } else { Part::Role(Role::System) };
            let [old, new] = [previous, call].map(|call| rebuild(call).document(part));
            let diff = stella_diff::unified_diff(&old, &new, 3);
            changes.insert(execution, (diff.added, diff.removed));
        }
    });
    assert!(changes[&3].0 > 0 && changes[&3].1 == 0);
    assert!(
        [16, 46].iter().all(|execution| (1..10).contains(&changes[execution].0)),
        "{changes:?}"
    );
}

/// The totals that Stella's dashboard gives for a session or a turn.
fn totals(turns: &[Turn]) -> Value {
    let calls = || turns.iter().flat_map(Turn::calls).map(|(_, call)| call);
    let usage = || calls().filter_map(|call| call.usage);
    let tools = || turns.iter().flat_map(Turn::tools);
    let counts = || turns.iter().filter_map(|turn| turn.line_counts);
    json!({
        "input_tokens": usage().map(|it| it.input_tokens).sum::<u64>(),
        "output_tokens": usage().map(|it| it.output_tokens).sum::<u64>(),
        "cache_read_tokens": usage().map(|it| it.cache_read_tokens).sum::<u64>(),
        "model_ms": calls().filter_map(|call| call.duration_ms).sum::<u64>(),
        "retries": calls().filter_map(|call| call.retries).sum::<u32>(),
        "tool_calls": tools().count(),
        "tool_errors": tools().filter(|(_, tool)| tool.outcome.is_error()).count(),
        "files_touched": counts().map(|it| it.files).sum::<u64>(),
        "lines_added": counts().map(|it| it.added).sum::<u64>(),
        "lines_removed": counts().map(|it| it.removed).sum::<u64>(),
    })
}

fn assert_within(ours: &Value, theirs: &Value) {
    for (key, value) in ours.as_object().unwrap() {
        assert_eq!(value, &theirs[key], "{key} in {theirs}");
    }
}

fn uses(session: &Session, kind: UseKind) -> usize {
    session.turns.iter().flat_map(|turn| &turn.uses).filter(|used| used.kind == kind).count()
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn sessions_agree_with_the_dashboard() {
    let (fixture, found) = shop();
    let theirs: Value = fixture.expected_json("shop/api/sessions.json");
    let (mut ours, theirs) = (found.newest_first(), theirs["sessions"].as_array().unwrap());
    ours.retain(|session| session.listed);
    assert_eq!(ours.len(), theirs.len());
    for (found, theirs) in ours.into_iter().zip(theirs) {
        let session = found.read(Depth::Totals);
        assert_within(&totals(&session.turns), theirs);
        let row = json!({
            "id": session.id, "title": session.title, "status": session.status, "turns": session.turns.len(),
            "crashed": session.liveness == Liveness::Crashed, "registry": session.registered,
            "updated_at_ms": session.updated_at.unwrap().as_millisecond(),
            "skill_uses": uses(&session, UseKind::Skill), "mcp_calls": uses(&session, UseKind::Mcp),
        });
        assert_within(&row, theirs);
        let cost: f64 = session.calls().filter_map(|call| call.call.cost_usd).sum();
        assert!((cost - theirs["cost_usd"].as_f64().unwrap()).abs() < 1e-12);
        assert!(session.calls().all(|call| call.event.at <= found.last_active()));
    }
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn turns_and_residue_agree_with_the_dashboard() {
    let (fixture, found) = shop();
    let labels: BTreeMap<String, String> = fixture.expected_json("sessions.json");
    for (label, id) in labels.iter().filter(|(label, _)| *label != "other-workspace") {
        let session = found.named(id).unwrap().read(Depth::Outline);
        let theirs: Value = fixture.expected_json(&format!("shop/api/session-{label}.json"));
        let column = |list: &str, key: &str| {
            theirs[list].as_array().unwrap().iter().map(|it| it[key].clone()).collect::<Value>()
        };
        assert_eq!(json!(found.named(id).unwrap().executions), column("turns", "id"));
        assert_eq!(
            session.residue.lessons.iter().map(|it| &*it.content).collect::<Value>(),
            column("lessons", "content")
        );
        assert_eq!(
            session.residue.tasks.iter().map(|it| &*it.status).collect::<Value>(),
            column("tasks", "status")
        );
        for (turn, theirs) in session.turns.iter().zip(theirs["turns"].as_array().unwrap()) {
            assert_within(&totals(std::slice::from_ref(turn)), theirs);
            assert_within(
                &json!({"kind": turn.mode, "outcome": turn.outcome, "steps": turn.calls().count()}),
                theirs,
            );
            assert_eq!(
                json!(turn.reflection.and_then(|it| it.self_rating)),
                theirs["reflection"]["self_rating"]
            );
        }
    }
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn every_executions_events_agree_with_its_tendencies() {
    let (fixture, found) = shop();
    let turns: Vec<_> =
        found.sessions.iter().flat_map(|found| found.read(Depth::Outline).turns).collect();
    assert_eq!(turns.len(), 53);
    for turn in turns {
        let count = |name: &str| {
            turn.events.iter().filter(|event| json!(event.kind)["type"] == name).count()
        };
        let (mut loops, mut policy) = (BTreeMap::<_, u32>::new(), BTreeMap::<_, u32>::new());
        for event in &turn.events {
            match &event.kind {
                EventKind::Loop(found) => *loops.entry(&found.kind).or_default() += 1,
                EventKind::Policy(verdict) => *policy.entry(&verdict.kind).or_default() += 1,
                _ => {}
            }
        }
        let ours = json!({
            "retries": count("retry"), "retries_exhausted": count("retries_exhausted"), "steered": count("steering"),
            "budget_denied": count("budget_denied"), "compactions": count("compaction"), "loops": loops,
            "usage_incomplete": count("usage_incomplete"), "speculation_discarded": count("speculation_discarded"),
            "policy": policy,
        });
        assert_within(
            &ours,
            &fixture
                .expected_json(&format!("shop/api/tendencies-e{}.json", turn.execution.unwrap())),
        );
    }
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn every_depth_agrees_and_the_home_is_left_as_it_was() {
    let fixture = Fixture::unpack("stella");
    let before = files_under(fixture.home());
    let [totals, full] =
        [Depth::Totals, Depth::Full].map(|depth| read_all(&fixture.catalog(), depth));
    assert_eq!(
        totals.iter().map(skeleton).collect::<Vec<_>>(),
        full.iter().map(skeleton).collect::<Vec<_>>()
    );
    assert!(full.iter().all(|session| session.problems.is_empty() && session.lines.unknown == 0));
    assert!(read_everything(&fixture.catalog().discover(&Scope::All)) > 118);
    assert!(files_under(fixture.home()) == before);
}
