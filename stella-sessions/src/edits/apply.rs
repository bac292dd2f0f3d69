//! One edit, forwards and backwards.

use memchr::memmem;
use stella_diff::{Diff, MAX_FILE_SIZE, parse_hunks_bytes};

use super::endings::{dress, fold, has_crlf, is_mixed, replace};
use super::state::{State, Trust};
use super::{loose, sketch};
use crate::model::{Edit, EditAction, FileText, Text};

/// Where a step leads.
pub(super) struct Outcome {
    pub state: Option<State>,
    /// Whether the step shows that the state it was given is wrong.
    pub refutes: bool,
}

impl Outcome {
    const UNKNOWN: Self = Self::to(None);

    pub const fn to(state: Option<State>) -> Self {
        Self { state, refutes: false }
    }

    /// The outcome of a step that must fit, and has no result if it does not.
    fn if_fits(state: Option<State>) -> Self {
        Self { refutes: state.is_none(), state }
    }
}

/// The file after `edit`.
pub(super) fn forwards(edit: &Edit, before: Option<&State>) -> Outcome {
    match (&edit.action, before) {
        (EditAction::Write { content, existed }, _) => Outcome {
            // An agent's picture of what a command wrote can lack its tabs.
            state: written(content, before).map(|state| {
                state.at_most(if edit.by_command { Trust::Presumed } else { Trust::Proved })
            }),
            refutes: *existed == Some(true) && before.is_some_and(|state| state.bytes.is_none()),
        },
        (EditAction::Delete, _) => Outcome {
            state: Some(State::ABSENT),
            refutes: before.is_some_and(|state| state.bytes.is_none()),
        },
        (EditAction::Replace { old, new, all }, Some(before)) => {
            Replacement::new(edit, old, new, *all)
                .map_or(Outcome::UNKNOWN, |replacement| Outcome::if_fits(replacement.apply(before)))
        }
        (EditAction::Hunks { hunks }, Some(before)) => {
            patched(hunks, before, |diff, bytes| diff.apply(bytes).ok())
        }
        (EditAction::LoosePatch { hunks }, Some(before)) if hunks.is_whole() => {
            Outcome::if_fits(loose::apply(hunks.as_str(), before))
        }
        (EditAction::Opaque, Some(before)) => {
            Outcome::to(pictured(edit, before, |diff, text| diff.apply(text).ok()))
        }
        _ => Outcome::UNKNOWN,
    }
}

/// The file before `edit`.
pub(super) fn backwards(edit: &Edit, after: Option<&State>) -> Outcome {
    let Some(after) = after else { return Outcome::UNKNOWN };
    let recorded = edit.before.as_ref().and_then(State::recorded);
    let expected = forwards(edit, recorded.as_ref()).state;
    let is_other = |expected: &State| expected.text > Trust::Guess && !expected.same_text(after);
    let is_gone = after.bytes.is_none() && edit.action != EditAction::Delete;
    if is_gone || expected.as_ref().is_some_and(is_other) {
        return Outcome { state: recorded.map(|before| before.dressed_like(after)), refutes: true };
    }
    match (&edit.action, recorded) {
        (EditAction::Replace { .. }, Some(before)) if expected.is_some() => {
            Outcome::to(Some(with_endings_kept(before, after)))
        }
        (EditAction::Replace { old, new, all }, _) => Replacement::new(edit, old, new, *all)
            .map_or(Outcome::UNKNOWN, |replacement| replacement.undo(after)),
        (EditAction::Hunks { hunks }, _) => {
            patched(hunks, after, |diff, bytes| diff.apply_reverse(bytes).ok())
        }
        (EditAction::LoosePatch { hunks }, _) if hunks.is_whole() => {
            Outcome::to(loose::undo(hunks.as_str(), after))
        }
        (EditAction::Opaque, _) => {
            Outcome::to(pictured(edit, after, |diff, text| diff.apply_reverse(text).ok()))
        }
        _ => Outcome::UNKNOWN,
    }
}

fn written(content: &FileText, before: Option<&State>) -> Option<State> {
    let state = State::recorded(content)?;
    Some(match before {
        _ if state.endings != Trust::Guess => state,
        // Only over a file with CRLF do the tools differ in what they write.
        Some(before) if before.bytes.as_deref().is_some_and(has_crlf) => state.dressed_like(before),
        Some(before) if !state.bytes.as_deref().is_some_and(has_crlf) => {
            State { endings: before.endings.min(state.text), ..state }
        }
        _ => state,
    })
}

/// `before` with the line endings that a replacement left in `after`. That is only presumed, since
/// the tool also makes mixed line endings uniform.
fn with_endings_kept(before: State, after: &State) -> State {
    let tells =
        after.bytes.as_deref().is_some_and(|bytes| bytes.contains(&b'\n') && !is_mixed(bytes));
    if before.endings != Trust::Guess || !tells {
        return before;
    }
    State { endings: after.endings.min(Trust::Presumed), ..before.dressed_like(after) }
}

fn patched(
    hunks: &Text,
    state: &State,
    apply: impl Fn(&Diff<'_, [u8]>, &[u8]) -> Option<Vec<u8>>,
) -> Outcome {
    let Some(diff) = parse(hunks) else { return Outcome::UNKNOWN };
    let bytes = state.bytes.as_deref().and_then(|bytes| apply(&diff, bytes));
    Outcome::if_fits(bytes.and_then(|bytes| state.holding(bytes)))
}

/// What the agent's picture of a command's change makes of `state`. It can lack tabs and carriage
/// returns, so the result is only presumed.
fn pictured(
    edit: &Edit,
    state: &State,
    apply: impl Fn(&Diff<'_, [u8]>, &[u8]) -> Option<Vec<u8>>,
) -> Option<State> {
    let shown = edit.shown.as_ref().filter(|shown| edit.by_command && shown.is_whole())?.as_str();
    let bytes = state.bytes.as_deref()?;
    let text = fold(bytes);
    let tabbed = memmem::find(&text, b"\n\t").map(|_| sketch::with_tabs(shown));
    let mut spellings = tabbed.as_deref().into_iter().chain([shown]);
    let result =
        spellings.find_map(|hunks| apply(&parse_hunks_bytes(hunks.as_bytes()).ok()?, &text))?;
    Some(state.holding(dress(&result, bytes))?.at_most(Trust::Presumed))
}

fn parse(hunks: &Text) -> Option<Diff<'_, [u8]>> {
    parse_hunks_bytes(hunks.is_whole().then_some(hunks.as_str().as_bytes())?).ok()
}

/// A literal replacement. It works on text whose lines end in LF.
struct Replacement<'a> {
    old: Vec<u8>,
    new: Vec<u8>,
    all: bool,
    /// Whether the call itself had a CRLF, which tools treat in more than one way.
    had_crlf: bool,
    shown: Option<Diff<'a, [u8]>>,
}

impl<'a> Replacement<'a> {
    fn new(edit: &'a Edit, old: &Text, new: &Text, all: bool) -> Option<Self> {
        let usable = old.is_whole() && new.is_whole() && !old.is_empty();
        let [old, new] = [old, new].map(|text| text.as_str().as_bytes());
        usable.then(|| Self {
            old: fold(old).into(),
            new: fold(new).into(),
            all,
            had_crlf: has_crlf(old) || has_crlf(new),
            shown: edit.shown.as_ref().and_then(parse).filter(|diff| !diff.hunks.is_empty()),
        })
    }

    fn apply(&self, before: &State) -> Option<State> {
        let bytes = before.bytes.as_deref()?;
        let (text, mut trust) = self.apply_to_text(&fold(bytes))?;
        if str::from_utf8(bytes).is_err() {
            trust = Trust::Guess;
        }
        let after = before.holding(dress(&text, bytes))?.at_most(trust);
        let is_plain = !is_mixed(bytes) && !self.had_crlf;
        Some(if is_plain { after } else { after.endings_at_most(Trust::Presumed) })
    }

    /// The new text, and how sure it is that the tool made just that of `text`.
    fn apply_to_text(&self, text: &[u8]) -> Option<(Vec<u8>, Trust)> {
        let found = memmem::find_iter(text, &self.old).count();
        let too_large = found.saturating_mul(self.new.len()) > MAX_FILE_SIZE;
        if found == 0 || found > 1 && !self.all || too_large {
            return None;
        }
        let mut results = vec![replace(text, &self.old, &self.new)];
        // Deleting up to a line's end can take the newline too.
        let line = [&self.old[..], b"\n"].concat();
        if self.new.is_empty() && !self.old.ends_with(b"\n") && memmem::find(text, &line).is_some()
        {
            results.insert(0, replace(text, &line, b""));
        }
        let Some(shown) = &self.shown else {
            let trust = if results.len() == 1 { Trust::Proved } else { Trust::Guess };
            return Some((results.swap_remove(0), trust));
        };
        // The hunks may have the file's tabs, or spaces in their place.
        let literal = shown.apply(text).ok();
        let pictured = shown.apply(&untabbed(text)).ok().or_else(|| literal.clone());
        let pictured = pictured.as_deref().map(untabbed);
        Some(match results.iter().position(|result| Some(untabbed(result)) == pictured) {
            Some(agreeing) => (results.swap_remove(agreeing), Trust::Proved),
            None => (literal.unwrap_or_else(|| results.swap_remove(0)), Trust::Guess),
        })
    }

    fn undo(&self, after: &State) -> Outcome {
        let Some(bytes) = after.bytes.as_deref() else { return Outcome::if_fits(None) };
        let text = fold(bytes);
        let Some(first) = memmem::find(&text, &self.new) else { return Outcome::if_fits(None) };
        let is_unique = !self.new.is_empty() && memmem::rfind(&text, &self.new) == Some(first);
        let earlier = if is_unique {
            Some(replace(&text, &self.new, &self.old))
        } else {
            self.shown.as_ref().and_then(|shown| shown.apply_reverse(&text).ok())
        };
        let before = earlier.and_then(|earlier| {
            let (redone, trust) = self.apply_to_text(&earlier)?;
            let before = after.holding(dress(&earlier, bytes)).filter(|_| redone == *text)?;
            Some(before.at_most(trust).endings_at_most(Trust::Presumed))
        });
        Outcome::to(before)
    }
}

/// `text` with each tab at the start of a line as two spaces, as in an agent's own hunks.
fn untabbed(text: &[u8]) -> Vec<u8> {
    let mut shown = Vec::with_capacity(text.len());
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        let tabs = line.iter().take_while(|&&byte| byte == b'\t').count();
        shown.resize(shown.len() + 2 * tabs, b' ');
        shown.extend_from_slice(&line[tabs..]);
    }
    shown
}
