//! Turns, calls and tools in the tables of OpenCode 1.

use serde_json::json;
use stella_sessions::ProblemKind;
use stella_sessions::context::Part;
use stella_sessions::model::{Depth, EventKind, History, Outcome, ToolOutcome};

use crate::build::{Store, ms, outputs, prompts, step, tokens, tool, user};

#[test]
fn reasoning_is_added_to_the_output_unless_the_total_shows_it_inside() {
    let store = Store::new();
    let steps = [(10, tokens(50, 20, 1070)), (20, tokens(50, 20, 1050))].map(|(second, tokens)| {
        let mut step = step(second, &[]);
        step.1[2]["tokens"] = tokens;
        step
    });
    store.session("ses_a", None, 0, &[&[user(1, "Think")], &steps[..]].concat());
    let session = store.read("ses_a");
    assert_eq!(outputs(&session), [70, 50]);
    assert_eq!(session.calls().next().unwrap().call.cost_usd, Some(0.5));
    assert_eq!((session.title.as_deref(), &session.problems[..]), (Some("Think"), &[][..]));
}

#[test]
fn a_prompt_typed_during_a_step_is_no_turn() {
    let store = Store::new();
    let messages = [user(1, "One"), step(2, &[]), user(3, "And tea"), step(5, &[]), user(9, "Two")];
    store.session("ses_a", None, 0, &messages);
    let session = store.read("ses_a");
    assert_eq!(prompts(&session), ["One", "Two"]);
    assert!(session.own_events().any(|event| matches!(event.kind, EventKind::Steering(_))));
}

#[test]
fn a_forks_copies_count_only_in_its_source() {
    let store = Store::new();
    store.session(
        "ses_b",
        None,
        50,
        &[user(1, "One"), step(2, &[]), user(60, "Two"), step(61, &[])],
    );
    let fork = store.read("ses_b");
    assert_eq!((fork.turns[0].history, outputs(&fork)), (History::Inherited, vec![10]));
}

#[test]
fn undone_turns_are_paid_for_and_leave_the_context() {
    let store = Store::new();
    store.session(
        "ses_a",
        None,
        0,
        &[user(1, "Kept"), step(2, &[]), user(30, "Last"), step(31, &[])],
    );
    store.undo(&[user(10, "First try"), step(11, &[])]);
    store.undo(&[user(20, "Second try"), step(21, &[])]);
    let histories = Vec::from_iter(store.read("ses_a").turns.iter().map(|turn| turn.history));
    assert_eq!(histories, [History::Own, History::Abandoned, History::Abandoned, History::Own]);

    let (session, mut contexts) = store.home.find("ses_a").open(Depth::Totals);
    assert_eq!(outputs(&session), [10; 4]);
    for call in session.calls().skip(2) {
        let sent = contexts.rebuild(call).document(Part::Messages);
        assert!(sent.contains("Kept") && !sent.contains("First try"), "{sent}");
    }
}

#[test]
fn a_sub_agent_that_is_resumed_works_in_each_turn_that_asked() {
    let store = Store::new();
    let task = |id: &str, child: &str, end| {
        let (time, metadata) = (json!({"end": ms(end)}), json!({"sessionId": child}));
        tool(id, "task", json!({"status": "completed", "time": time, "metadata": metadata}))
    };
    let second = step(21, &[task("t2", "ses_child", 29), task("t3", "ses_gone", 29)]);
    store.session(
        "ses_a",
        None,
        0,
        &[user(1, "One"), step(2, &[task("t1", "ses_child", 9)]), user(20, "Two"), second],
    );
    let work = [user(3, "Brief"), step(4, &[]), user(22, "More"), step(23, &[])];
    store.session("ses_child", Some("ses_a"), 3, &work);
    let session = store.read("ses_child");
    let theirs = session
        .turns
        .iter()
        .map(|it| it.calls().filter(|(event, _)| event.actor.is_some()).count());
    assert_eq!((&*session.id, Vec::from_iter(theirs)), ("ses_a", vec![1, 1]));
    assert_eq!(Vec::from_iter(session.problems.iter().map(|it| it.kind)), [ProblemKind::Missing]);
}

#[test]
fn a_tool_that_failed_timed_out_or_was_refused_is_no_success() {
    let store = Store::new();
    let ran = |exit| json!({"status": "completed", "output": "", "metadata": {"exit": exit}});
    let refused = "The user rejected permission to use this with the following feedback: Ask first";
    let states = [
        ran(json!(0)),
        ran(json!(2)),
        ran(json!(null)),
        json!({"status": "error", "error": refused}),
        json!({"status": "running"}),
    ];
    let tools =
        Vec::from_iter((0..).zip(states).map(|(id, state)| tool(&format!("t{id}"), "bash", state)));
    store.session("ses_a", None, 0, &[user(1, "Build"), step(2, &tools)]);
    let turn = &store.read("ses_a").turns[0];
    use ToolOutcome::{Denied, Failed, Ok, Unfinished};
    assert_eq!(
        Vec::from_iter(turn.tools().map(|(_, it)| it.outcome)),
        [Ok, Failed, Failed, Denied, Unfinished]
    );
    let reason = turn.tools().find_map(|(_, tool)| tool.refusal_reason.clone());
    assert_eq!((&*reason.unwrap(), &turn.outcome), ("Ask first", &None::<Outcome>));
}

#[test]
fn a_cleared_result_is_in_only_the_calls_before() {
    let store = Store::new();
    let time = json!({"end": ms(3), "compacted": ms(8)});
    let read =
        tool("t", "read", json!({"status": "completed", "output": "a long file", "time": time}));
    store.session(
        "ses_a",
        None,
        0,
        &[user(1, "One"), step(2, &[read]), step(5, &[]), user(9, "Two"), step(10, &[])],
    );
    let (session, mut contexts) = store.home.find("ses_a").open(Depth::Totals);
    let has_it = session
        .calls()
        .map(|it| contexts.rebuild(it).document(Part::Messages).contains("a long file"));
    assert_eq!(Vec::from_iter(has_it), [false, true, false]);
}

#[test]
fn a_damaged_part_costs_only_itself() {
    let store = Store::new();
    store.session("ses_a", None, 0, &[user(1, "One"), step(2, &[]), user(9, "Two"), step(10, &[])]);
    store
        .database
        .execute("UPDATE part SET data = '{\"type' WHERE data LIKE '%On it%'", [])
        .unwrap();
    let session = store.read("ses_a");
    assert_eq!((outputs(&session), session.problems.len()), (vec![10, 10], 2));
}
