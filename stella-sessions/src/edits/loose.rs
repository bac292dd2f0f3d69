//! Patches with no line numbers, whose context is searched for.

use super::state::{State, Trust};

#[derive(Default)]
struct Hunk<'a> {
    /// A line that comes somewhere above the change.
    anchor: Option<&'a str>,
    old: Vec<&'a str>,
    new: Vec<&'a str>,
    at_end: bool,
}

/// The file after `patch`, if it fits.
pub(super) fn apply(patch: &str, before: &State) -> Option<State> {
    run(&parse(patch), before)
}

/// A guess at the file before `patch`, which may have changed whitespace that it does not show.
pub(super) fn undo(patch: &str, after: &State) -> Option<State> {
    let turned = |hunk| match hunk {
        Hunk { new, .. } if new.is_empty() => None,
        Hunk { anchor, old, new, at_end } => Some(Hunk { anchor, old: new, new: old, at_end }),
    };
    let hunks: Vec<_> = parse(patch).into_iter().map(turned).collect::<Option<_>>()?;
    Some(run(&hunks, after)?.at_most(Trust::Guess))
}

/// The old and the new lines of each hunk.
pub(super) fn sides(patch: &str) -> Vec<(Vec<&str>, Vec<&str>)> {
    parse(patch).into_iter().map(|hunk| (hunk.old, hunk.new)).collect()
}

fn parse(patch: &str) -> Vec<Hunk<'_>> {
    let mut hunks = Vec::new();
    let mut hunk = Hunk::default();
    for line in patch.lines() {
        if let Some(header) = line.strip_prefix("@@") {
            let anchor = header.strip_prefix(' ').filter(|anchor| !anchor.is_empty());
            hunks.push(std::mem::replace(&mut hunk, Hunk { anchor, ..Hunk::default() }));
        } else if line.starts_with("*** End of File") {
            hunk.at_end = true;
        } else if let Some(added) = line.strip_prefix('+') {
            hunk.new.push(added);
        } else if let Some(removed) = line.strip_prefix('-') {
            hunk.old.push(removed);
        } else {
            let context = line.strip_prefix(' ').unwrap_or(line);
            hunk.old.push(context);
            hunk.new.push(context);
        }
    }
    hunks.push(hunk);
    hunks.retain(|hunk| hunk.anchor.is_some() || !hunk.old.is_empty() || !hunk.new.is_empty());
    hunks
}

fn run(hunks: &[Hunk<'_>], state: &State) -> Option<State> {
    let text = str::from_utf8(state.bytes.as_deref()?).ok()?;
    let mut search = Search { lines: text.split_terminator('\n').collect(), next: 0, plain: true };
    let (mut result, mut appended) = (Vec::new(), Vec::new());
    let mut copied = 0;
    for hunk in hunks {
        if let Some(anchor) = hunk.anchor {
            search.find(&[anchor], false)?;
        }
        if hunk.old.is_empty() {
            appended.extend_from_slice(&hunk.new);
            continue;
        }
        let (start, new) = search.place(hunk)?;
        result.extend_from_slice(&search.lines[copied..start]);
        result.extend_from_slice(new);
        copied = search.next;
    }
    result.extend_from_slice(&search.lines[copied..]);
    // Versions of the tool differ in what they make of blank lines at the end.
    let plain = search.plain && appended.is_empty() && result.last() != Some(&"");
    let bytes: String = result.into_iter().chain(appended).flat_map(|line| [line, "\n"]).collect();
    let trust = if plain { Trust::Proved } else { Trust::Presumed };
    Some(state.holding(bytes.into_bytes())?.at_most(trust))
}

struct Search<'a> {
    lines: Vec<&'a str>,
    /// The line after the latest match.
    next: usize,
    /// Whether everything so far matched to the byte.
    plain: bool,
}

impl Search<'_> {
    /// Where a hunk's old lines start, and the lines that take their place.
    fn place<'h>(&mut self, hunk: &'h Hunk<'h>) -> Option<(usize, &'h [&'h str])> {
        if let Some(start) = self.find(&hunk.old, hunk.at_end) {
            return Some((start, &hunk.new));
        }
        // A closing blank line can stand for the file's last newline.
        let old = hunk.old.strip_suffix(&[""]).filter(|old| !old.is_empty())?;
        self.plain = false;
        Some((self.find(old, hunk.at_end)?, hunk.new.strip_suffix(&[""]).unwrap_or(&hunk.new)))
    }

    fn find(&mut self, wanted: &[&str], at_end: bool) -> Option<usize> {
        let last = self.lines.len().checked_sub(wanted.len())?;
        let first = if at_end { last.max(self.next) } else { self.next };
        let trims: [fn(&str) -> &str; 3] = [|line| line, str::trim_end, str::trim];
        let (leniency, start) = trims.iter().enumerate().find_map(|(leniency, trim)| {
            let fits = |&start: &usize| {
                self.lines[start..].iter().zip(wanted).all(|(have, want)| trim(have) == trim(want))
            };
            Some((leniency, (first..=last).find(fits)?))
        })?;
        self.plain &= leniency == 0;
        self.next = start + wanted.len();
        Some(start)
    }
}
