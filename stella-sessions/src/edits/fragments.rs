//! The net change of edits whose places in the file are not known, or do not fit together.

use stella_diff::{Op, unified_diff};

use super::sketch::{Composed, Recorded};
use super::{loose, sketch};
use crate::model::{Edit, EditAction};

/// Matching two stretches takes the product of their lengths, so longer ones are kept apart.
const MOST_COMPARED: usize = 1 << 20;

/// A stretch of a file before and after. Its lines have no line ends.
#[derive(Default)]
struct Fragment {
    old: Vec<String>,
    new: Vec<String>,
    /// The number of its first line, if a record has one.
    line: Option<usize>,
}

/// The lines that `edits` changed, as hunks whose numbers may be made up.
pub(super) fn compose(edits: &[&Edit]) -> Option<Composed> {
    let mut fragments: Vec<Fragment> = Vec::new();
    for (edit, recorded) in edits.iter().zip(sketch::recorded(edits)) {
        if recorded.is_none() && replace_within(&mut fragments, edit) {
            continue;
        }
        // The pieces of one edit do not overlap each other.
        let earlier = fragments.len();
        for piece in pieces(edit, recorded)? {
            let places =
                fragments[..earlier].iter_mut().filter_map(|f| Some((f.place(&piece)?, f)));
            match places.max_by_key(|((shared, _), _)| *shared) {
                Some(((_, offset), fragment)) => fragment.apply(piece, offset),
                None => fragments.push(piece),
            }
        }
    }
    fragments.sort_by_key(|fragment| fragment.line);
    Some(number(&fragments))
}

/// Makes a replacement in lines that an earlier edit shows. It can be of a part of a line.
fn replace_within(fragments: &mut [Fragment], edit: &Edit) -> bool {
    let EditAction::Replace { old, new, all: false } = &edit.action else { return false };
    let holder = fragments.iter_mut().find(|fragment| text(&fragment.new).contains(old.as_str()));
    let Some(fragment) = holder.filter(|_| old.is_whole() && new.is_whole()) else { return false };
    fragment.new = lines(&text(&fragment.new).replacen(old.as_str(), new.as_str(), 1));
    true
}

fn pieces(edit: &Edit, recorded: Option<Recorded<'_>>) -> Option<Vec<Fragment>> {
    let owned = |lines: Vec<&str>| lines.into_iter().map(str::to_owned).collect();
    let unnumbered = |patch: &str| {
        let sides = loose::sides(patch).into_iter();
        sides.map(|(old, new)| Fragment { old: owned(old), new: owned(new), line: None }).collect()
    };
    if let Some(recorded) = recorded {
        let Ok(diff) = stella_diff::parse_hunks(&recorded) else {
            return Some(unnumbered(&recorded));
        };
        let piece = |hunk: &stella_diff::Hunk<'_>| {
            let side = |absent: Op| {
                let shown = hunk.lines.iter().filter(|line| line.op != absent);
                shown.map(|line| line.text.trim_end_matches('\n').to_owned()).collect()
            };
            Fragment { old: side(Op::Add), new: side(Op::Remove), line: Some(hunk.old_start) }
        };
        return Some(diff.hunks.iter().map(piece).collect());
    }
    match &edit.action {
        EditAction::LoosePatch { hunks } if hunks.is_whole() => Some(unnumbered(hunks.as_str())),
        EditAction::Replace { old, new, .. } if old.is_whole() && new.is_whole() => {
            Some(vec![Fragment { old: lines(old.as_str()), new: lines(new.as_str()), line: None }])
        }
        _ => None,
    }
}

impl Fragment {
    /// Where the old lines of `piece` start among this one's new lines, which can be ahead of them,
    /// and how many lines the two then share. A shared brace or blank line shows nothing.
    fn place(&self, piece: &Self) -> Option<(usize, isize)> {
        if self.new.len().saturating_mul(piece.old.len()) > MOST_COMPARED {
            return None;
        }
        let offsets = 1 - piece.old.len().cast_signed()..self.new.len().cast_signed();
        let shared = |offset: isize| {
            let own = &self.new[offset.max(0).cast_unsigned()..];
            let other = &piece.old[(-offset).max(0).cast_unsigned()..];
            let count = own.len().min(other.len());
            let has_words = |line: &String| line.contains(char::is_alphanumeric);
            let is_enough =
                count > 1 || count == own.len().min(self.new.len()).min(piece.old.len());
            let is_same = own[..count] == other[..count];
            (is_same && is_enough && own[..count].iter().any(has_words)).then_some((count, offset))
        };
        offsets.filter_map(shared).max_by_key(|(count, _)| *count)
    }

    fn apply(&mut self, piece: Self, offset: isize) {
        let (start, ahead) = (offset.max(0).cast_unsigned(), (-offset).max(0).cast_unsigned());
        let shared = (self.new.len() - start).min(piece.old.len() - ahead);
        self.old.splice(..0, piece.old[..ahead].iter().cloned());
        self.old.extend_from_slice(&piece.old[ahead + shared..]);
        self.new.splice(start..start + shared, piece.new);
        self.line = self.line.map(|line| line.saturating_sub(ahead));
    }
}

/// Numbers the fragments' hunks so that none overlap. `git apply` finds a hunk by its context, but
/// looks for one at line 1 only at the very top, so made-up numbers start at 2.
fn number(fragments: &[Fragment]) -> Composed {
    let mut composed = Composed { hunks: String::new(), line_counts: (0, 0) };
    let (mut old_above, mut new_above) = (0, 0);
    for fragment in fragments {
        let (old, new) = (text(&fragment.old), text(&fragment.new));
        let mut diff = unified_diff(&old, &new, 3);
        let first = fragment.line.unwrap_or(old_above + 2).min(sketch::LINE_LIMIT);
        let skipped = first.saturating_sub(old_above + 1);
        for hunk in &mut diff.hunks {
            hunk.old_start += old_above + skipped;
            hunk.new_start += new_above + skipped;
            hunk.heading = "";
        }
        old_above += skipped + fragment.old.len();
        new_above += skipped + fragment.new.len();
        composed.hunks += &diff.to_string();
        composed.line_counts.0 += diff.added as u64;
        composed.line_counts.1 += diff.removed as u64;
    }
    composed
}

fn lines(text: &str) -> Vec<String> {
    text.split_terminator('\n').map(str::to_owned).collect()
}

fn text(lines: &[String]) -> String {
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}
