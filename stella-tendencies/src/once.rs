//! Counting each call once, however many sessions hold it.
//!
//! Readers mark a fork's history as inherited, but cannot know of every copy, such as a transcript
//! that was duplicated by hand. Calls of one agent that have the same
//! [identity](stella_sessions::model::Call::identity) are one call, which counts in the oldest
//! session that has it. This module marks the repeats as inherited, so that every fold skips them.
//!
//! ```
//! use stella_sessions::model::Depth;
//! use stella_sessions::{Found, SessionRef, Window};
//! use stella_tendencies::{Prices, Totals, once};
//!
//! fn print_costs(found: &Found, prices: &Prices) {
//!     let read = |found: &SessionRef| found.read(Depth::Totals);
//!     let rows = once::fold(&found.sessions, Window::default(), read, |found, session| {
//!         (found.id.clone(), Totals::of_session(session, prices))
//!     });
//!     for (id, totals) in rows.results {
//!         println!("{id}: {:?}", totals.cost_usd());
//!     }
//! }
//! ```

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::hash::BuildHasher;

use foldhash::{HashSet, HashSetExt};
use jiff::Timestamp;
use stella_sessions::model::{Call, EventKind, Session};
use stella_sessions::{SessionRef, Window, map_parallel};

/// What [`fold`] gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Folded<R> {
    /// The result for each session that was active in the window, in their order.
    pub results: Vec<R>,
    /// How many calls in the window were marked as repeats.
    pub repeats: usize,
}

/// Reads `sessions` in parallel, and applies `work` to each that was active in `window`, with the
/// calls in that window that repeat another marked as inherited.
///
/// `read` gives a session at the depth that `work` needs. Only one session a thread is in memory at
/// a time. A session that turns out to hold a copy is read and worked on a second time and its
/// first result is dropped, so `work` must add to no shared sum.
pub fn fold<R: Send>(
    sessions: &[impl Borrow<SessionRef> + Sync],
    window: Window,
    read: impl Fn(&SessionRef) -> Session + Sync,
    work: impl Fn(&SessionRef, &Session) -> R + Sync,
) -> Folded<R> {
    let open = |found: &SessionRef| (read(found), ());
    fold_opened(sessions, window, open, |found, session, ()| work(found, session))
}

/// As [`fold`], where `open` gives something beside each session, as [`SessionRef::open`] does.
pub fn fold_opened<X, R: Send>(
    sessions: &[impl Borrow<SessionRef> + Sync],
    window: Window,
    open: impl Fn(&SessionRef) -> (Session, X) + Sync,
    work: impl Fn(&SessionRef, &Session, X) -> R + Sync,
) -> Folded<R> {
    let part_of = |found: &SessionRef, elsewhere: &Replies| {
        let (mut session, beside) = open(found);
        if !window.saw(&session) {
            return None;
        }
        let (replies, repeats) = mark(&mut session, window, elsewhere);
        let result = work(found, &session, beside);
        Some(Part { span: into_span(session), replies, repeats, result })
    };
    let none = Replies::new();
    let mut parts = map_parallel(sessions, |found| {
        let found = found.borrow();
        if window.may_hold(found) { part_of(found, &none) } else { None }
    });
    let copies = copies(sessions, &parts);
    let redone =
        map_parallel(&copies, |(index, replies)| part_of(sessions[*index].borrow(), replies));
    for ((index, _), part) in copies.iter().zip(redone) {
        parts[*index] = part;
    }
    let repeats = parts.iter().flatten().map(|part| part.repeats).sum();
    Folded { results: parts.into_iter().filter_map(|part| Some(part?.result)).collect(), repeats }
}

/// Marks the repeated calls of one session as inherited, and says how many there are. `session` was
/// read from `found`.
///
/// Of `others`, it reads only those that can be the original of a copied transcript: the sessions
/// of the same agent and folder whose last record falls within this one's time. [`fold`] also
/// finds an original that is elsewhere, or that both started earlier and ended later.
pub fn mark_repeats<'a>(
    session: &mut Session,
    found: &SessionRef,
    others: impl IntoIterator<Item = &'a SessionRef>,
    read: impl Fn(&SessionRef) -> Session + Sync,
) -> usize {
    let elsewhere = counted_elsewhere(session, found, others, read);
    mark(session, Window::default(), &elsewhere).1
}

/// The sessions that were active in `window`, each with the replies in it that count in an older
/// one. This is for work that cannot be done twice, as that of [`fold`] may be.
#[cfg(feature = "export")]
pub(crate) fn plan<'a>(
    sessions: &'a [SessionRef],
    window: Window,
    read: &(dyn Fn(&SessionRef) -> Session + Sync),
) -> Vec<(&'a SessionRef, Replies)> {
    let parts = map_parallel(sessions, |found| {
        let mut session =
            window.may_hold(found).then(|| read(found)).filter(|it| window.saw(it))?;
        let (replies, repeats) = mark(&mut session, Window::default(), &Replies::new());
        Some(Part { span: span(&session), replies, repeats, result: () })
    });
    let mut copies: foldhash::HashMap<_, _> = copies(sessions, &parts).into_iter().collect();
    let active = sessions.iter().enumerate().filter(|(index, _)| parts[*index].is_some());
    active.map(|(index, found)| (found, copies.remove(&index).unwrap_or_default())).collect()
}

/// The hashes of calls' identities.
pub(crate) type Replies = HashSet<u64>;

/// When a session started, and when it was last written to.
type Span = (Option<Timestamp>, Option<Timestamp>);

/// All that is kept of a session.
struct Part<R> {
    span: Span,
    /// The replies that count in it.
    replies: Box<[u64]>,
    repeats: usize,
    result: R,
}

fn span(session: &Session) -> Span {
    (session.started_at, session.updated_at)
}

/// Frees `session`. This is not generic, so it is optimised with this crate and not with the caller.
#[inline(never)]
fn into_span(session: Session) -> Span {
    span(&session)
}

type Dated<'a> = (Span, &'a SessionRef);

/// The order of sessions, oldest first. A copy starts when its original does.
fn by_age((a_span, a): Dated<'_>, (b_span, b): Dated<'_>) -> Ordering {
    (a_span, &a.id).cmp(&(b_span, &b.id)).then_with(|| a.files().cmp(b.files()))
}

pub(crate) fn reply_hash(agent: &str, call: &Call) -> Option<u64> {
    let hasher = foldhash::quality::FixedState::default();
    // A copy that lacks the usage must not hide the one that has it.
    Some(hasher.hash_one((agent, call.identity()?, call.usage.is_some())))
}

fn own_replies(session: &Session) -> impl Iterator<Item = u64> {
    session.own_events().filter_map(|event| reply_hash(session.agent.name, event.call()?))
}

/// The index of each session that holds replies of an older one, with those replies.
fn copies<R>(
    sessions: &[impl Borrow<SessionRef>],
    parts: &[Option<Part<R>>],
) -> Vec<(usize, Replies)> {
    let mut read = Vec::new();
    for (index, (found, part)) in sessions.iter().zip(parts).enumerate() {
        if let Some(part) = part.as_ref().filter(|part| !part.replies.is_empty()) {
            read.push(((part.span, found.borrow()), index, &*part.replies));
        }
    }
    copies_among(read)
}

/// As [`copies`], from each session's dates, index and replies. It is compiled once for all folds.
fn copies_among(mut sessions: Vec<(Dated<'_>, usize, &[u64])>) -> Vec<(usize, Replies)> {
    sessions.sort_unstable_by(|(a, ..), (b, ..)| by_age(*a, *b));
    let in_all = sessions.iter().map(|(.., replies)| replies.len()).sum();
    let (mut counted, mut copies) = (Replies::with_capacity(in_all), Vec::new());
    for (_, index, replies) in sessions {
        let repeats = replies.iter().copied().filter(|&reply| !counted.insert(reply));
        let repeats: Replies = repeats.collect();
        if !repeats.is_empty() {
            copies.push((index, repeats));
        }
    }
    copies
}

/// The replies of the older sessions among `others` that `session` can be a copy of.
pub(crate) fn counted_elsewhere<'a>(
    session: &Session,
    found: &SessionRef,
    others: impl IntoIterator<Item = &'a SessionRef>,
    read: impl Fn(&SessionRef) -> Session + Sync,
) -> Replies {
    let (Some(from), Some(to)) = span(session) else { return Replies::new() };
    if own_replies(session).next().is_none() {
        return Replies::new();
    }
    let is_sibling = |other: &&SessionRef| {
        other.agent.name == found.agent.name
            && other.workspace == found.workspace
            && other.id != found.id
    };
    let siblings: Vec<_> = others.into_iter().filter(is_sibling).collect();
    let replies = map_parallel(&siblings, |other| {
        let may_be_original = other.last_active().is_some_and(|last| (from..=to).contains(&last));
        let older = may_be_original
            .then(|| read(other))
            .filter(|older| by_age((span(older), other), (span(session), found)).is_lt());
        older.iter().flat_map(own_replies).collect::<Vec<_>>()
    });
    replies.into_iter().flatten().collect()
}

/// Marks the calls in `window` that count `elsewhere` or earlier in `session`. Gives the replies
/// that are left, and how many calls it marked.
pub(crate) fn mark(
    session: &mut Session,
    window: Window,
    elsewhere: &Replies,
) -> (Box<[u64]>, usize) {
    let agent = session.agent.name;
    let calls = session.own_events().filter(|event| event.call().is_some()).count();
    let (mut counted, mut repeats) = (Replies::with_capacity(calls), 0);
    let in_turns = session.turns.iter_mut().map(|turn| (turn.started_at, &mut turn.events));
    for (started_at, events) in in_turns.chain([(None, &mut session.loose_events)]) {
        // The actors whose latest reply is a copy. The tool calls that it asked for are copies too.
        let mut copying = HashSet::new();
        for event in events.iter_mut().filter(|event| !event.inherited) {
            let EventKind::Call(call) = &event.kind else {
                event.inherited = !copying.is_empty() && copying.contains(&event.actor);
                continue;
            };
            copying.remove(&event.actor);
            let Some(reply) = reply_hash(agent, call) else { continue };
            if !window.contains(event.at.or(started_at)) {
                continue;
            }
            let is_copy = elsewhere.contains(&reply);
            if is_copy {
                copying.insert(event.actor.clone());
            }
            event.inherited = is_copy || !counted.insert(reply);
            repeats += usize::from(event.inherited);
        }
    }
    if !elsewhere.is_empty() {
        mark_lead_ins(session, elsewhere);
    }
    (counted.into_iter().collect(), repeats)
}

/// Marks what comes before a turn's first call if that is a copy, back to the last turn with a call.
fn mark_lead_ins(session: &mut Session, elsewhere: &Replies) {
    let mut leads_to_a_copy = false;
    for turn in session.turns.iter_mut().rev() {
        if let Some((_, call)) = turn.calls().next() {
            let reply = reply_hash(session.agent.name, call);
            leads_to_a_copy = reply.is_some_and(|reply| elsewhere.contains(&reply));
        }
        let lead_in = turn.events.iter_mut().take_while(|event| event.call().is_none());
        lead_in.for_each(|event| event.inherited |= leads_to_a_copy);
    }
}
