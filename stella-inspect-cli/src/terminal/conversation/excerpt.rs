//! The part of a long text or a diff that is worth showing.

use std::ops::Range;
use std::sync::LazyLock;

use anstyle::Style;
use regex::Regex;
use stella_sessions::model::{EditAction, EventKind, FileText, Text};

use super::{Composer, Detail, Part};
use crate::query::hunks::DEFAULT_CONTEXT;
use crate::terminal::{format, style};

/// The lines that are shown without `--full`: of a text, of a failure, of a diff, and of any of
/// them on a page.
const TEXT_LINES: usize = 6;
const FAILURE_LINES: usize = 10;
const DIFF_LINES: usize = 30;
const PAGE_LINES: usize = 80;
/// Those of a text on a served page, where it is closed until someone wants it.
const SERVED_TEXT_LINES: usize = 24;
/// Those of a prompt in a replay.
const PROMPT_LINES: usize = 30;
/// The bytes that are shown of one line without `--full`.
const LINE_BYTES: usize = 240;
const SERVED_LINE_BYTES: usize = 1000;

/// Lines that keep their layout.
#[derive(Debug, Default)]
pub struct Excerpt {
    pub lines: Vec<(Style, String)>,
    pub is_diff: bool,
    /// Whether lines, or the ends of some, are left out.
    pub is_cut: bool,
}

impl Composer<'_> {
    /// What a person typed. A replay is about what followed, and shows only the ends of a long one.
    pub(super) fn prompt(&self, text: &str) -> Part {
        let text = self.clean(text);
        let lines: Vec<_> = text.lines().collect();
        if self.detail != Detail::Replay || lines.len() <= self.most(PROMPT_LINES + 1) {
            return Part::Prompt(text);
        }
        let (start, end) = (PROMPT_LINES - PROMPT_LINES / 3, lines.len() - PROMPT_LINES / 3);
        Part::Prompt(
            [&lines[..start], &[&*self.left_out(end - start)], &lines[end..]].concat().join("\n"),
        )
    }

    /// The start and the end of `text`, which is already [clean](Self::clean).
    pub(super) fn excerpt(&self, style: Style, text: &str) -> Part {
        let usual = if self.detail == Detail::Served { SERVED_TEXT_LINES } else { TEXT_LINES };
        let (lines, most): (Vec<_>, _) = (text.lines().collect(), self.most(usual));
        let end = lines.len().saturating_sub(most / 3);
        Part::Excerpt(self.cut(&lines, &[0..most - most / 3, end..lines.len()], |_| style))
    }

    /// The lines from the first that states an error, or else from the start, and the last few,
    /// where a summary would be.
    pub(super) fn failure(&self, text: &str) -> Part {
        static ERROR: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r"(?i-u:\b(?:error|fatal|panic|exception)(?:\[\w+\]| TS\d+)?:|panicked at|not found|unrecogni[sz]ed|no such file|permission denied|timed out)|[a-z](?:Error|Exception)(?::|$)|(?-u:\b(?:FAIL|FAILED|ERROR)\b)|^E   |ERR!|^not ok |^\s*[✗✖×] |^\S+\.[a-z]+:[0-9]+:[0-9]+: ";
            Regex::new(pattern).expect("the pattern is a constant, and the tests compile it")
        });
        let (lines, most): (Vec<_>, _) = (text.lines().collect(), self.most(FAILURE_LINES));
        let error = lines.iter().position(|line| ERROR.is_match(line));
        let latest = lines.len().saturating_sub(most);
        let start = error.map_or(0, |error| error.saturating_sub(1).min(latest));
        let last = if error.is_some() { most / 4 } else { most / 2 };
        let shown = [start..start + (most - last), lines.len().saturating_sub(last)..lines.len()];
        let style_of = |index| if Some(index) == error { style::BAD } else { style::PLAIN };
        Part::Excerpt(self.cut(&lines, &shown, style_of))
    }

    /// The start of a diff, with its numbers of lines added and removed.
    pub(super) fn diff(&self, diff: &str) -> (Part, usize, usize) {
        let diff = self.screen.masked(diff);
        let lines: Vec<_> = diff.lines().collect();
        let style_of = |index: usize| match lines[index].bytes().next() {
            Some(b'+') => style::ADDED,
            Some(b'-') => style::REMOVED,
            Some(b'@' | b'\\') => style::FAINT,
            _ => style::PLAIN,
        };
        let excerpt = self.cut(&lines, std::slice::from_ref(&(0..self.most(DIFF_LINES))), style_of);
        let count = |sign| lines.iter().filter(|line| line.starts_with(sign)).count();
        (Part::Excerpt(Excerpt { is_diff: true, ..excerpt }), count('+'), count('-'))
    }

    fn most(&self, usual: usize) -> usize {
        match self.detail {
            _ if self.screen.shows_all() => usize::MAX,
            Detail::Page => PAGE_LINES,
            _ => usual,
        }
    }

    /// The `shown` ones of `lines`, with a line in place of each run of several others.
    fn cut(
        &self,
        lines: &[&str],
        shown: &[Range<usize>],
        style_of: impl Fn(usize) -> Style,
    ) -> Excerpt {
        let is_shown = |index: &usize| shown.iter().any(|range| range.contains(index));
        let (mut excerpt, indexes) = (Excerpt::default(), Vec::from_iter(0..lines.len()));
        for run in indexes.chunk_by(|a, b| is_shown(a) == is_shown(b)) {
            if run.len() > 1 && !is_shown(&run[0]) {
                excerpt.lines.push((style::FAINT, self.left_out(run.len())));
                excerpt.is_cut = true;
                continue;
            }
            for &at in run {
                let short = self.shortened(lines[at]);
                excerpt.is_cut |= short.is_some();
                excerpt.lines.push((style_of(at), short.unwrap_or_else(|| lines[at].to_owned())));
            }
        }
        excerpt
    }

    /// The start of `line`, if it is too long to show whole.
    fn shortened(&self, line: &str) -> Option<String> {
        let most = if self.detail == Detail::Served { SERVED_LINE_BYTES } else { LINE_BYTES };
        if self.screen.shows_all() || line.len() <= most + most / 4 {
            return None;
        }
        let (shown, cut) = line.split_at(line.floor_char_boundary(most));
        Some(format!("{shown}… {} more{}", format::bytes(cut.len() as u64), self.way_to_rest()))
    }

    fn left_out(&self, lines: usize) -> String {
        format!("… {}{}", format::counted(lines, "more line"), self.way_to_rest())
    }

    fn way_to_rest(&self) -> &'static str {
        if self.detail == Detail::Served { "" } else { " (--full)" }
    }
}

/// `text` without the sequences that colour it or move the cursor, and with LF ending each line.
/// Any other control character stays, to be made visible.
pub fn without_colour(text: &str) -> String {
    static CODES: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"\x1b(?:\[[0-9;:?]*[A-Za-z]|\(B|\]8;[^\x07\x1b]*(?:\x07|\x1b\\))";
        Regex::new(pattern).expect("the pattern is a constant, and the tests compile it")
    });
    let plain = if text.contains('\x1b') { CODES.replace_all(text, "") } else { text.into() };
    if plain.contains('\r') {
        plain.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        plain.into_owned()
    }
}

/// The hunks of what an event did to a file, as far as its own record shows.
pub fn diff_of(kind: &EventKind) -> Option<String> {
    fn whole(file: &FileText) -> &str {
        match file {
            FileText::Verbatim(text) | FileText::Folded(text) | FileText::Decoded(text) => {
                text.as_str()
            }
            _ => "",
        }
    }
    let edit = match kind {
        EventKind::Edit(edit) => edit,
        EventKind::FileChange(change) => {
            let patch = change.patch.as_ref()?.as_str();
            return patch.find("@@").map(|start| patch[start..].to_owned());
        }
        _ => return None,
    };
    let before = edit.before.as_ref().map_or("", whole);
    let compare = |new| stella_diff::unified_diff(before, new, DEFAULT_CONTEXT).to_string();
    let diff = match (edit.shown.as_ref().map(Text::as_str), &edit.action) {
        (Some(shown), _) if !shown.is_empty() => shown.to_owned(),
        (_, EditAction::Write { content, .. }) => compare(whole(content)),
        (_, EditAction::Replace { old, new, .. }) => replacement(old.as_str(), new.as_str()),
        (_, EditAction::Hunks { hunks } | EditAction::LoosePatch { hunks }) => {
            hunks.as_str().to_owned()
        }
        (_, EditAction::Delete) => compare(""),
        _ => return None,
    };
    Some(diff).filter(|diff| !diff.is_empty())
}

/// The diff of two pieces of a file, whose line numbers are not known.
pub(super) fn replacement(old: &str, new: &str) -> String {
    let [old, new] =
        [old, new].map(|text| text.lines().flat_map(|line| [line, "\n"]).collect::<String>());
    let mut text = String::new();
    for hunk in stella_diff::unified_diff(&old, &new, DEFAULT_CONTEXT).hunks {
        text.push_str("@@\n");
        for line in hunk.lines {
            text.push(line.op.sigil());
            text.push_str(line.text);
        }
    }
    text
}
