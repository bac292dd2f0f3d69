//! Forks, rewinds and sub-agents.

use serde_json::{Value, json};
use stella_sessions::ProblemKind;
use stella_sessions::model::History::{Abandoned, Inherited, Own};
use stella_sessions::model::{Depth, EventKind, Follows, Trigger};

use crate::build::Layout::{Early, Legacy, Paginated};
use crate::build::{Home, Rollout, function_call, id, output, picked, prompts, read, sizes};
use crate::contexts::texts;

fn base(rollout: u64, end: u64) -> Value {
    json!({"thread_id": id(rollout), "end_ordinal_exclusive": end})
}

/// A fork, made at `second`, of the first `end` lines of `parent`.
pub fn fork(second: u64, parent: u64, end: u64) -> Rollout {
    let meta = json!({"forked_from_id": id(parent), "history_base": base(parent, end)});
    Rollout::with_meta(Paginated, second, meta)
}

/// A new rollout of `thread`, made at `second`, that continues `from`.
fn rewind(thread: u64, second: u64, from: Value) -> Rollout {
    let meta = json!({"id": id(thread), "history_base": from});
    let mut rollout = Rollout::with_meta(Paginated, second, meta);
    // The name's time is local, and can go back.
    rollout.name = format!("rollout-2026-01-01T00-00-00-{}_{}.jsonl", id(thread), id(second));
    rollout
}

#[test]
fn a_fork_inherits_what_it_points_at_and_no_more() {
    let mut parent = Rollout::new(Paginated, 1);
    let end = parent.turn("One", 10).ordinal;
    parent.turn("Later", 20);
    let mut child = fork(100, 1, end);
    let end = child.start().count(10).typed("Two").reply(30, ".").end().ordinal;
    let mut grandchild = fork(200, 100, end);
    grandchild.turn("Three", 40);

    let home = Home::with(&[&parent, &child, &grandchild]);
    let sessions = home.sessions();
    assert_eq!(sessions.iter().map(sizes).collect::<Vec<_>>(), [vec![10, 20], vec![30], vec![40]]);
    assert_eq!(prompts(&sessions[2]), [("One", Inherited), ("Two", Inherited), ("Three", Own)]);
    assert_eq!(sessions[2].forked_from, Some(id(100)));
    assert_eq!(texts(&home, 2)[2], ["Be useful.", "One", "Re: One", "Two", ".", "Three"]);

    let alone = Home::with(&[&child]);
    let session = alone.session();
    assert_eq!((sizes(&session), session.problems[0].kind), (vec![30], ProblemKind::Missing));
    assert_eq!(texts(&alone, 0)[0][1..], ["[earlier history, whose file is gone]", "Two"]);
}

#[test]
fn a_long_chain_of_forks_sums_alike_from_what_its_forks_share() {
    let mut rollouts = vec![Rollout::new(Paginated, 1000)];
    rollouts[0].turn("Mend the rounding", 10);
    for n in 1..70 {
        let mut next = fork(1000 * (n + 1), 1000 * n, rollouts[n as usize - 1].ordinal);
        // Its prompt makes no title.
        next.start().typed("ok").reply(10 + n, ".").end();
        rollouts.push(next);
    }
    let home = Home::with(&Vec::from_iter(&rollouts));
    let found = home.found();
    let own = Vec::from_iter(found.sessions.iter().map(|it| it.read(Depth::OwnTotals)));
    assert_eq!(own.iter().flat_map(sizes).collect::<Vec<_>>(), Vec::from_iter(10..80));
    let (last, whole) = (&own[69], found.sessions[69].read(Depth::Totals));
    assert_eq!(last.turns.last(), whole.turns.last());
    assert_eq!((last.title.as_deref(), last.lines), (Some("Mend the rounding"), whole.lines));
    assert!(last.turns[1].events.is_empty(), "the shared history was read again");
}

#[test]
fn a_copied_history_is_inherited_even_with_the_parent_gone() {
    let mut parent = Rollout::new(Legacy, 1);
    parent.turn("One", 10);
    let mut child = Rollout::with_meta(Legacy, 100, json!({"forked_from_id": id(1)}));
    child.copy(&parent).repeat_count().turn("Two", 20);
    for home in [Home::with(&[&parent, &child]), Home::with(&[&child])] {
        let session = home.sessions().pop().unwrap();
        assert_eq!((&session.id, sizes(&session)), (&id(100), vec![20]));
        assert_eq!(prompts(&session), [("One", Inherited), ("Two", Own)]);
    }
}

#[test]
fn copied_turns_without_ids_are_known_by_the_parents_counts() {
    let mut parent = Rollout::new(Early, 1);
    parent.typed("Lost").turn("One", 10).typed("Two").tool("view_image", "{}", "ok");
    let mut child = Rollout::new(Early, 100);
    child.copy(&parent).reply(30, ".").turn("Three", 40);
    let session = Home::with(&[&parent, &child]).sessions().pop().unwrap();
    assert_eq!(sizes(&session), [30, 40]);
    assert_eq!(prompts(&session)[..3], [("Lost", Inherited), ("One", Inherited), ("Two", Own)]);
}

#[test]
fn a_rewound_thread_is_one_session_whose_dead_turns_were_paid_for() {
    let mut first = Rollout::new(Paginated, 1);
    let after_one = first.turn("One", 10).ordinal;
    first.turn("Two", 20);
    let mut second = rewind(1, 100, base(1, after_one));
    let after_redo = second.turn("Redo", 30).ordinal;
    second.turn("More", 40);
    let mut third = rewind(1, 200, base(100, after_redo));
    third.turn("Last", 50);

    let home = Home::with(&[&first, &second, &third]);
    let session = home.session();
    let histories: Vec<_> = session.turns.iter().map(|turn| turn.history).collect();
    assert_eq!(histories, [Own, Abandoned, Own, Abandoned, Own]);
    assert_eq!(
        (sizes(&session), session.turns[4].follows),
        (vec![10, 20, 30, 40, 50], Follows::Turn(3))
    );
    assert_eq!(texts(&home, 0)[4][1..], ["One", "Re: One", "Redo", "Re: Redo", "Last"]);
    assert!(home.found().sessions[0].files()[0].ends_with(&third.name));

    let anew = rewind(1, 100, Value::Null).turn("Anew", 30).clone();
    let session = Home::with(&[&first, &anew]).session();
    assert_eq!(prompts(&session), [("One", Abandoned), ("Two", Abandoned), ("Anew", Own)]);
    assert_eq!(session.turns[2].follows, Follows::Nothing);
}

#[test]
fn a_rollback_abandons_turns_and_takes_them_out_of_the_context() {
    let mut rollout = Rollout::new(Legacy, 1);
    rollout.turn("One", 10).turn("Two", 20).turn("Three", 30);
    rollout.event(json!({"type": "thread_rolled_back", "num_turns": 2})).turn("Redo", 40);
    let home = Home::with(&[&rollout]);
    let expected = [("One", Own), ("Two", Abandoned), ("Three", Abandoned), ("Redo", Own)];
    assert_eq!(prompts(&home.session()), expected);
    assert_eq!(texts(&home, 0)[3][1..], ["One", "Re: One", "Redo"]);
}

#[test]
fn a_sub_agents_calls_sit_in_its_parents_turn_in_the_order_they_happened() {
    let mut parent = Rollout::new(Legacy, 1);
    parent.turn("One", 5).start().typed("Delegate");
    let mut child = Rollout::sub_agent(Legacy, 100, 1);
    child.copy(&parent).turn("Test it", 20);
    let mut grandchild = Rollout::sub_agent(Legacy, 150, 100);
    grandchild.turn("Help", 25);
    let started = output("c", json!({"agent_id": id(100)}).to_string());
    parent.call(10, &[function_call("c", "spawn_agent", r#"{"message":"Test it"}"#)], &[started]);
    parent.clock = 200;
    parent.reply(30, ".").end().turn("Next", 40);

    let home = Home::with(&[&parent, &child, &grandchild]);
    let session = home.session();
    let calls = session.calls_of(&session.turns[1]);
    let actors: Vec<_> = calls.map(|call| call.event.actor.as_deref().map(String::from)).collect();
    assert_eq!(actors, [None, Some(id(100)), Some(id(150)), None]);
    assert_eq!((sizes(&session), session.turns.len()), (vec![5, 10, 20, 25, 30, 40], 3));
    let subs = picked(&session, |kind| match kind {
        EventKind::SubAgent(sub) => {
            Some((sub.tool_call.as_deref(), sub.brief.as_str(), sub.summary.as_str()))
        }
        _ => None,
    });
    assert_eq!(subs, [(Some("c"), "Test it", "Re: Test it"), (None, "Help", "Re: Help")]);
    assert_eq!(home.found().named(&id(150)).unwrap().id, id(1));
    assert_eq!(texts(&home, 0)[2][1..], ["One", "Re: One", "Delegate", "Test it"]);

    let orphan = read(&child);
    let own: Vec<_> = orphan.own_turns().map(|turn| turn.trigger).collect();
    assert_eq!((own, sizes(&orphan)), (vec![Trigger::Notification], vec![20]));
}

#[test]
fn a_clock_that_jumps_on_a_line_that_totals_skip_moves_no_call() {
    let mut parent = Rollout::new(Legacy, 1);
    parent.start().typed("Delegate").clock = 500;
    parent.message("developer", "A reminder").clock = 10;
    parent.reply(10, ".").clock = 200;
    parent.reply(30, ".").end();
    let mut child = Rollout::sub_agent(Legacy, 100, 1);
    child.turn("Help", 20);
    assert_eq!(sizes(&Home::with(&[&parent, &child]).session()), [10, 20, 30]);
}

#[test]
fn a_current_sub_agent_names_its_turn_and_its_copied_lines_are_only_context() {
    let mut parent = Rollout::new(Paginated, 1);
    parent.turn("One", 10).turn("Two", 20);
    let meta = json!({"parent_thread_id": id(1), "subagent_history_start_ordinal": 7});
    let mut child = Rollout::with_meta(Paginated, 100, meta);
    child.start().message("user", "One").item(function_call("c", "spawn_agent", "{}")).abort();
    child.event(json!({"type": "task_started", "turn_id": id(110), "root_turn_id": id(2)}));
    child.item(json!({"type": "agent_message", "content": [{"text": "Brief"}]})).reply(30, ".");

    let home = Home::with(&[&parent, &child]);
    let session = home.session();
    assert_eq!(sizes(&session), [10, 30, 20]);
    assert_eq!(picked(&session, |k| matches!(k, EventKind::Interrupt(_)).then_some(())), []);
    let sent = &texts(&home, 0)[1];
    assert_eq!((&*sent[3], &*sent[5]), ("← tool_result c\naborted", "Brief"));
}
