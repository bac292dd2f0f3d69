//! Rebuilding what calls were sent.

use proptest::prelude::*;
use stella_sessions::context::Baseline;
use stella_sessions::model::{Depth, Fidelity};

use super::{Home, Writer};
use crate::support::{repeatable, skeleton};

#[derive(Clone, Debug)]
enum Action {
    Turn,
    Say(u8),
    Tool { id: u8, result: u8 },
    Cut,
    Compact,
    Delegate { id: u8 },
}

fn actions() -> impl Strategy<Value = Vec<Action>> {
    let action = prop_oneof![
        Just(Action::Turn),
        (0..3u8).prop_map(Action::Say),
        (0..2u8, 0..4u8).prop_map(|(id, result)| Action::Tool { id, result }),
        Just(Action::Cut),
        Just(Action::Compact),
        (0..2u8).prop_map(|id| Action::Delegate { id }),
    ];
    prop::collection::vec(action, 0..12)
}

fn act(store: &mut Writer, action: &Action) {
    match *action {
        Action::Turn => store.finish("completed").turn("Go on"),
        Action::Say(word) => store.call().say(&format!("\"wörd\"\n{word}")),
        Action::Tool { id, result: 0 } => store.call().bash(&format!("c{id}"), Err("failed")),
        Action::Tool { id, result } => {
            store.call().bash(&format!("c{id}"), Ok(&result.to_string()))
        }
        Action::Cut => store.cut_call(),
        Action::Compact => store.compact(true),
        Action::Delegate { id } => store.call().delegate(&format!("c{id}"), |sub| {
            sub.call().bash("c0", Ok("from the sub-agent")).call();
        }),
    };
}

proptest! {
    #![proptest_config(repeatable(48))]

    #[test]
    fn every_call_rebuilds_exactly_and_every_depth_agrees(actions in actions(), old_rows: bool) {
        let mut sent = Vec::new();
        let home = Home::with_store(|store| {
            store.turn("Start");
            actions.iter().for_each(|action| act(store, action));
            sent = store.call().sent.clone();
        });
        if old_rows {
            home.alter("ALTER TABLE tool_calls DROP event_seq");
        }
        let (session, mut contexts) = home.session().open(Depth::Totals);
        let calls: Vec<_> = session.calls().filter(|call| call.call.has_context).collect();
        prop_assert_eq!(calls.len(), sent.len());
        // What one rebuild remembers must not mislead the next, in either direction.
        for index in (0..calls.len()).rev().chain(0..calls.len()) {
            let context = contexts.rebuild(calls[index]);
            prop_assert_eq!((context.fidelity, &context.messages), (Fidelity::Exact, &sent[index]));
        }
        for depth in [Depth::Totals, Depth::Outline, Depth::Full] {
            prop_assert_eq!(skeleton(&home.read(depth)), skeleton(&session));
        }
    }
}

#[test]
fn a_sub_agent_has_a_conversation_of_its_own() {
    let home = Home::with_store(Writer::history);
    let (session, _) = home.session().open(Depth::Totals);
    let calls: Vec<_> = session.calls_of(&session.turns[1]).collect();
    let steps: Vec<_> = calls.iter().map(|call| call.call.receipt.as_ref().unwrap().step).collect();
    assert_eq!(steps, [0, 0, 1, 1]);
    let previous = |index: usize| {
        Baseline::Prev.resolve(calls[index]).map(|call| (call.turn.number, call.call.number))
    };
    assert_eq!([0, 1, 2, 3].map(previous), [Some((1, 4)), None, Some((2, 2)), Some((2, 1))]);
}

#[test]
fn without_manifest_events_the_receipt_tables_serve() {
    let mut sent = Vec::new();
    let home = Home::with_store(|store| {
        store.history();
        sent = store.sent.clone();
    });
    home.alter("DELETE FROM events WHERE event_type IN ('step_manifest', 'block_registered')");
    let rebuilt: Vec<_> = home.contexts().into_iter().map(|context| context.messages).collect();
    // A cut call has no receipt, and each row that two calls shared is the later one's.
    let kept = [Some(0), None, Some(1), Some(2), None, Some(4), None, Some(6)];
    assert_eq!(
        rebuilt,
        kept.map(|index| index.map_or(Vec::new(), |index: usize| sent[index].clone()))
    );
}

#[test]
fn without_block_rows_their_events_serve() {
    let home = Home::with_store(Writer::history);
    let before = home.contexts();
    home.alter("DELETE FROM context_blocks");
    assert_eq!(home.contexts(), before);
}

#[test]
fn a_block_that_is_not_recorded_is_a_gap() {
    let home = Home::with_store(|store| {
        store.turn("Go").call().say_unrecorded("Lost words").bash("c1", Ok("fine")).call();
    });
    let context = &home.contexts()[1];
    assert_eq!((context.fidelity, context.unresolved.len()), (Fidelity::Approximate, 1));
    assert_eq!(
        context.messages[2].content,
        format!("[assistant_text {} is not in the records]", context.unresolved[0])
    );
    assert_eq!(context.messages[4].content, "← tool_result c1\nfine");
}

#[test]
fn an_unlogged_rewrite_shows_the_original_and_says_so() {
    let home = Home::with_store(|store| {
        store.turn("Go").call().bash("c1", Ok("long output")).compact(false).call();
    });
    home.alter("UPDATE executions SET journal_era = 0");
    let context = &home.contexts()[1];
    assert_eq!((context.fidelity, context.rewrites_recorded), (Fidelity::Approximate, Some(false)));
    assert_eq!((context.digest_mismatches.len(), context.unresolved.len()), (1, 0));
    assert_eq!(context.messages[3].content, "← tool_result c1\nlong output");
}

#[test]
fn altered_bytes_are_never_exact() {
    for change in [
        "UPDATE context_blocks SET content = 'Be long.' WHERE kind = 'system_prefix'",
        "UPDATE events SET payload = replace(payload, 'fine', 'fake')",
    ] {
        let home = Home::with_store(|store| {
            store.turn("Go").call().bash("c1", Ok("fine")).call();
        });
        home.alter(change);
        let context = &home.contexts()[1];
        assert_eq!((context.fidelity, context.digest_mismatches.len()), (Fidelity::Approximate, 1));
    }
}

#[test]
fn a_reused_call_id_does_not_stand_in_for_a_lost_result() {
    let home = Home::with_store(|store| {
        store.turn("Go").call().bash("c0", Ok("first")).call().bash("c0", Ok("second")).call();
    });
    home.alter("DELETE FROM events WHERE payload LIKE '%first%'");
    let context = &home.contexts()[2];
    assert_eq!((context.unresolved.len(), context.digest_mismatches.len()), (1, 0));
}

#[test]
fn a_lost_row_of_the_manifest_is_a_gap() {
    let home = Home::with_store(Writer::history);
    home.alter("DELETE FROM events WHERE event_type = 'step_manifest'");
    home.alter("DELETE FROM step_manifest WHERE ordinal = 0");
    let first = &home.contexts()[0];
    assert_eq!(
        (first.fidelity, &first.unresolved[..]),
        (Fidelity::Approximate, &["ordinal-0".into()][..])
    );
}
