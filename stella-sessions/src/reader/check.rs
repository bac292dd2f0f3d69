//! The laws that hold for every reader, whatever the records say.

use std::collections::HashSet;
use std::fmt::Debug;

use crate::context::{Context, Contexts, Part, Role};
use crate::model::{CallRef, Depth, Event, EventKind, Fidelity, Follows, History, Session};
use crate::model::{Text, ToolOutcome, Turn};
use crate::{Catalog, Scope, SessionRef, Stamp};

/// A law that a reader broke.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{subject}: {law}")]
#[non_exhaustive]
pub struct Violation {
    /// The session, or the folder, that shows it.
    pub subject: String,
    /// What does not hold.
    pub law: String,
}

/// Reads every session of `catalog` in every way, for a reader's tests, and gives their number. Its
/// home must be one that nothing writes to meanwhile. The laws hold for damaged records too:
///
/// - every depth gives the same turns, calls, usage and tool outcomes, and so does opening;
/// - reading again gives the same session;
/// - a turn follows only an earlier turn;
/// - a context does not depend on which were rebuilt before it, and none with a gap is exact;
/// - [abridged](Contexts::abridge) contexts hide no change;
/// - a session's inputs include its files;
/// - no file changes, appears or goes.
///
/// # Errors
///
/// The first law that does not hold.
pub fn check(catalog: &Catalog) -> Result<usize, Violation> {
    let home = catalog.environment().home();
    let before = Stamp::of([home]);
    let found = catalog.discover(&Scope::All);
    for session in found.newest_first() {
        let subject = format!("{} {}", session.agent.name, session.id);
        check_session(session).map_err(|law| Violation { subject, law })?;
    }
    let untouched = require(Stamp::of([home]) == before, "reading changed a file");
    untouched.map_err(|law| Violation { subject: home.display().to_string(), law })?;
    Ok(found.sessions.len())
}

fn check_session(found: &SessionRef) -> Result<(), String> {
    let stamp = found.stamp();
    let full = found.read(Depth::Full);
    require(found.read(Depth::Full) == full, "a second read gives another session")?;
    let whole = skeleton(&full);
    let span = full.turns.last().and_then(|turn| turn.span());
    let during = span.map(|(start, end)| Depth::During(start, end));
    for depth in [Depth::Totals, Depth::Actions, Depth::Outline].into_iter().chain(during) {
        same(&skeleton(&found.read(depth)), &whole, &format!("{depth:?} differs from Full"))?;
    }
    same(&actions(&found.read(Depth::Actions)), &actions(&full), "Actions differs from Full")?;
    // The second read can use what the first has learnt of the inherited history.
    for own in [Depth::OwnTotals; 2].map(|depth| found.read(depth)) {
        require(own.title == full.title, "OwnTotals gives another title")?;
        same(&own_skeleton(own), &own_skeleton(full.clone()), "OwnTotals differs from Full")?;
    }
    for turn in &full.turns {
        let is_later = matches!(turn.follows, Follows::Turn(other) if other >= turn.number);
        require(!is_later, "a turn follows one that is not earlier")?;
    }
    let (opened, mut contexts) = found.open(Depth::Totals);
    same(&skeleton(&opened), &whole, "opening differs from reading")?;
    check_contexts(&opened, &mut *contexts)?;

    let inputs = found.inputs();
    let inputs: HashSet<_> = inputs.iter().map(|input| input.as_path()).collect();
    let is_input = |file: &std::path::PathBuf| file.ancestors().any(|path| inputs.contains(path));
    require(found.files().iter().all(is_input), "a file is not among the inputs")?;
    found.any_raw(|_| false);
    require(found.stamp() == stamp, "reading changed the stamp")
}

fn check_contexts(session: &Session, contexts: &mut dyn Contexts) -> Result<(), String> {
    let mut previous: Option<(CallRef<'_>, Context)> = None;
    let mut first = None;
    for call in session.calls() {
        let context = contexts.rebuild(call);
        let has_gap = !context.unresolved.is_empty();
        require(!has_gap || context.fidelity != Fidelity::Exact, "a context with a gap is exact")?;
        if let Some((earlier, before)) = &previous
            && let Some([short_before, short]) = contexts.abridge(*earlier, call)
        {
            let hides = extends(&short_before, &short) && !extends(before, &context);
            require(!hides, "abridging two contexts hides a change")?;
            let is_true =
                setting(&short_before) == setting(before) && setting(&short) == setting(&context);
            require(is_true, "abridging a context changes more than its conversation")?;
        }
        first.get_or_insert_with(|| (call, context.clone()));
        previous = Some((call, context));
    }
    let repeats = first.is_none_or(|(call, context)| contexts.rebuild(call) == context);
    require(repeats, "a context depends on what was asked before")
}

fn extends(earlier: &Context, later: &Context) -> bool {
    later.document(Part::Messages).starts_with(&earlier.document(Part::Messages))
}

/// All of a context that abridging keeps.
fn setting(context: &Context) -> impl PartialEq {
    (
        context.fidelity,
        &context.tools,
        context.system_recorded,
        context.document(Part::Role(Role::System)),
    )
}

/// What every depth must agree on: a line for each turn, call and tool call.
fn skeleton(session: &Session) -> Vec<String> {
    let describe = |event: &Event| {
        let what = match (event.call(), event.tool()) {
            (Some(call), _) => format!("call {} {:?} {:?}", call.role, call.model, call.usage),
            (_, Some(tool)) => format!("tool {} {:?}", tool.name, tool.outcome),
            _ => return None,
        };
        Some(format!("{what} {:?} {}", event.actor, event.inherited))
    };
    let mut lines: Vec<String> = session.loose_events.iter().filter_map(describe).collect();
    for turn in &session.turns {
        lines.push(format!("turn {:?} {:?} {:?}", turn.trigger, turn.history, turn.outcome));
        lines.extend(turn.events.iter().filter_map(describe));
    }
    lines
}

/// What [`Depth::Actions`] adds to the [`skeleton`].
fn actions(session: &Session) -> Vec<String> {
    const CHARS: usize = 200;
    let describe = |event: &Event| match &event.kind {
        EventKind::Call(call) => Some(format!("call {:?}", call.cache_miss_reason)),
        EventKind::Compaction(_) => Some(format!("compaction {:?}", event.actor)),
        EventKind::Tool(tool) => {
            let start = |text: &Text| String::from_iter(text.as_str().chars().take(CHARS));
            let denial = (tool.outcome == ToolOutcome::Denied).then(|| start(&tool.output));
            let figures = (tool.duration_ms, tool.output_bytes);
            Some(format!("tool {:?} {figures:?} {denial:?}", start(&tool.subject)))
        }
        _ => None,
    };
    session.turns.iter().flat_map(|turn| &turn.events).filter_map(describe).collect()
}

/// The [`skeleton`] of the work that counts in this session.
fn own_skeleton(mut session: Session) -> Vec<String> {
    for turn in session.turns.iter_mut().filter(|turn| turn.history == History::Inherited) {
        *turn = Turn::default();
    }
    skeleton(&session)
}

fn same<T: PartialEq + Debug>(these: &[T], those: &[T], law: &str) -> Result<(), String> {
    match (0..these.len().max(those.len())).find(|&at| these.get(at) != those.get(at)) {
        Some(at) => Err(format!("{law}: {:?} against {:?}", these.get(at), those.get(at))),
        None => Ok(()),
    }
}

fn require(holds: bool, law: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(law.to_owned()) }
}
