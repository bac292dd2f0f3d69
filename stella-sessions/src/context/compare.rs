//! What changed in the context between two calls.

use stella_diff::{Diff, unified_diff, unified_diff_ignoring_space};

use super::{Baseline, Contexts, Part, Role};
use crate::model::{CallRef, Fidelity, Text};
use crate::{Located, Position, Problem, SessionRef};

/// Two contexts, side by side.
///
/// ```no_run
/// use stella_sessions::context::{Baseline, Comparison, Part};
/// use stella_sessions::model::Depth;
/// use stella_sessions::{Catalog, Environment, Finder, Selection};
///
/// let finder = Finder::new(Catalog::new(Environment::current())).around(".");
/// let (found, session, mut contexts) = finder.open_newest_call(Depth::Totals)?;
/// if let Some(call) = Selection::whole(found, &session).last_call() {
///     let both = Comparison::since(Baseline::Prev, found, call, &mut *contexts, Part::Messages);
///     both.diff(3).inspect(|diff| println!("{}\n{diff}", both.fidelity().as_str()));
/// }
/// # Ok::<(), stella_sessions::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Comparison<'a> {
    /// The baseline.
    pub old: Side<'a>,
    /// What is compared with it.
    pub new: Side<'a>,
}

/// One side of a [`Comparison`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Side<'a> {
    /// The call whose context it is; `None` for a prompt as it was submitted.
    pub call: Option<CallRef<'a>>,
    /// The text to compare, if it is recorded.
    pub document: Option<String>,
    /// How far that text can be trusted.
    pub fidelity: Fidelity,
    /// What is missing or unproved, a sentence each.
    pub notes: Vec<String>,
    /// What could not be read.
    pub problems: Vec<Problem>,
    tools: Option<String>,
}

impl<'a> Side<'a> {
    /// One part of what `call` was sent.
    pub fn of_call(call: CallRef<'a>, contexts: &mut dyn Contexts, part: Part) -> Self {
        let mut context = contexts.rebuild(call);
        let text = |part| context.records(part).then(|| context.document(part));
        let (document, tools) = (text(part), text(Part::Tools));
        if document.is_none() && context.fidelity != Fidelity::Unknown {
            // That the part is not recorded is then all there is to say.
            context.notes.clear();
            context.narrow(part, call);
        }
        let super::Context { fidelity, notes, problems, .. } = context;
        Self { call: Some(call), document, fidelity, notes, problems, tools }
    }

    /// The prompt of the turn of `call` as it was submitted, with no heading. It is a user's
    /// message, so any other `part` of it is empty.
    pub fn of_prompt(found: &SessionRef, call: CallRef<'_>, part: Part) -> Self {
        let is_in_part = matches!(part, Part::Messages | Part::Role(Role::User));
        let mut prompt = if is_in_part { call.turn.prompt.clone() } else { Text::default() };
        let mut problems = Vec::new();
        let turn = Some(Position::Number(call.turn.number));
        let located = Located { turn, ..Located::session(found) };
        if !prompt.is_whole()
            && let Ok((session, _)) = located.open_turn()
            && let Ok(turn) = located.turn_in(&session)
        {
            (prompt, problems) = (turn.prompt.clone(), session.problems.clone());
        }
        let fidelity = if prompt.is_whole() { Fidelity::Exact } else { Fidelity::Approximate };
        let mut text = prompt.as_str().to_owned();
        // In a context every message ends its line, and that is no change to the prompt.
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        Self { call: None, document: Some(text), fidelity, notes: vec![], problems, tools: None }
    }
}

impl<'a> Comparison<'a> {
    /// `call`, of the session `found`, beside its baseline. Where the baseline names no call, as
    /// for the first of a conversation, the old side is the turn's prompt.
    pub fn since(
        baseline: Baseline,
        found: &SessionRef,
        call: CallRef<'a>,
        contexts: &mut dyn Contexts,
        part: Part,
    ) -> Self {
        let old = match baseline.resolve(call) {
            Some(earlier) => Side::of_call(earlier, contexts, part),
            None => Side::of_prompt(found, call, part),
        };
        Self { old, new: Side::of_call(call, contexts, part) }
    }

    /// The changed lines with so many lines of `context`, unless a side is not recorded.
    pub fn diff(&self, context: usize) -> Option<Diff<'_, str>> {
        Some(unified_diff(self.old.document.as_deref()?, self.new.document.as_deref()?, context))
    }

    /// As [`diff`](Self::diff), where lines that differ only in white space are equal.
    pub fn diff_ignoring_space(&self, context: usize) -> Option<Diff<'_, str>> {
        let (old, new) = (self.old.document.as_deref()?, self.new.document.as_deref()?);
        Some(unified_diff_ignoring_space(old, new, context))
    }

    /// The lower of the two sides' fidelities.
    pub fn fidelity(&self) -> Fidelity {
        self.old.fidelity.min(self.new.fidelity)
    }

    /// The notes of both sides, each once.
    pub fn notes(&self) -> impl Iterator<Item = &String> {
        let more = self.old.notes.iter().filter(|note| !self.new.notes.contains(note));
        self.new.notes.iter().chain(more)
    }

    /// Whether the tool definitions differ, if both sides record them.
    pub fn tools_changed(&self) -> Option<bool> {
        Some(self.old.tools.as_ref()? != self.new.tools.as_ref()?)
    }

    /// The old model and the new one, if they differ.
    pub fn model_changed(&self) -> Option<(&'a str, &'a str)> {
        let [old, new] = [&self.old, &self.new].map(|side| side.call?.call.model.as_deref());
        old.zip(new).filter(|(old, new)| old != new)
    }
}
