use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use stella_sessions::model::{Depth, Session, ToolOutcome};
use stella_sessions::reader::Recording;
use stella_sessions::{SessionRef, Window};
use stella_tendencies::usage::{By, Counter};
use stella_tendencies::{Totals, once};

use crate::build::*;

#[derive(Debug)]
struct InMemory(Session);

impl Recording for InMemory {
    fn files(&self) -> &[PathBuf] {
        &[]
    }

    fn read(&self, _: Depth) -> Session {
        self.0.clone()
    }
}

/// A session with a call and a tool call a second from `start`. Each letter is a response id.
pub fn recorded(id: &str, start: i64, replies: &str) -> SessionRef {
    let events = replies.chars().zip(start..).flat_map(|(reply, second)| {
        let call = call(100, 0).with_call(|call| call.response_id = Some(reply.into()));
        [call, tool("a", ToolOutcome::Ok)].map(|event| event.second(second))
    });
    let mut session = session(id, vec![events.collect()]);
    session.started_at = jiff::Timestamp::from_second(start).ok();
    found(session)
}

pub fn found(session: Session) -> SessionRef {
    SessionRef::new(session.agent, session.id.clone(), None, InMemory(session))
}

pub fn read(found: &SessionRef) -> Session {
    found.read(Depth::Totals)
}

/// The calls and the tool calls that count in `session`.
fn counts(session: &Session) -> (u64, u64) {
    let totals = Totals::of_session(session, &prices());
    (totals.spend.unwrap().calls, totals.tool_calls.unwrap())
}

#[test]
fn a_copied_call_and_its_tool_calls_count_in_the_oldest_session() {
    let sessions = [recorded("a", 0, "xyz"), recorded("b", 0, "xy"), recorded("c", 9, "zw")];
    let folded = once::fold(&sessions, Window::default(), read, |_, session| counts(session));
    assert_eq!((folded.results, folded.repeats), (vec![(1, 1), (2, 2), (1, 1)], 3));
}

#[test]
fn only_a_copy_is_read_twice() {
    let sessions = [recorded("a", 0, "xy"), recorded("b", 0, "xy"), recorded("c", 9, "z")];
    let reads = AtomicUsize::new(0);
    let ledger = Counter::new(By::Day, &prices()).count(&sessions, |found| {
        reads.fetch_add(1, Ordering::Relaxed);
        read(found)
    });
    assert_eq!((ledger.total().calls, ledger.duplicate_calls(), reads.into_inner()), (3, 2, 4));
}

#[test]
fn one_session_alone_agrees_with_the_fold_on_a_copy_that_went_on() {
    let sessions = [recorded("a", 0, "xyz"), recorded("b", 0, "xy"), recorded("c", 0, "xvwu")];
    let alone = sessions.iter().map(|found| {
        let mut session = read(found);
        once::mark_repeats(&mut session, found, &sessions, read);
        counts(&session)
    });
    let folded = once::fold(&sessions, Window::default(), read, |_, session| counts(session));
    assert_eq!(folded.results, [(1, 1), (2, 2), (3, 3)]);
    assert_eq!(Vec::from_iter(alone), folded.results);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_reply_counts_exactly_once(all in prop::collection::vec((0..3i64, "[a-h]{0,6}"), 0..5)) {
        let sessions = all.iter().zip(0..).map(|((start, replies), id)| recorded(&id.to_string(), *start, replies));
        let sessions = Vec::from_iter(sessions);
        let replies = Vec::from_iter(all.iter().flat_map(|(_, replies)| replies.chars()));
        let distinct = std::collections::BTreeSet::from_iter(&replies).len();
        let ledger = Counter::new(By::Session, &prices()).count(&sessions, read);
        prop_assert_eq!(ledger.total().calls, distinct as u64);
        prop_assert_eq!(ledger.duplicate_calls(), replies.len() - distinct);
        let rows = once::fold(&sessions, Window::default(), read, |_, session| counts(session).0);
        prop_assert_eq!(rows.results.iter().sum::<u64>(), distinct as u64);
    }
}
