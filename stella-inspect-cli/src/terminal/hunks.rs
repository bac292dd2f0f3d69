//! Hunks as text: by line as git prints them, or merged by word.

use anstyle::Style;
use stella_diff::{Diff, Op};

use super::screen::Screen;
use super::style;
use crate::query::{Hunk, HunkLine, Word};

const NO_NEWLINE: &str = "\\ No newline at end of file";

/// Writes each hunk under its header; merged by word if it was compared so.
pub fn write(screen: &mut Screen<'_>, hunks: &[Hunk]) {
    for hunk in hunks {
        screen.line(style::ACCENT, &hunk.header);
        // Marks within a secret would hide it from masking.
        let has_secret = || hunk.lines.iter().any(|line| screen.masked(&line.text) != line.text);
        match &hunk.merged {
            Some(words) if !has_secret() => write_words(screen, words),
            _ => hunk.lines.iter().for_each(|line| write_line(screen, line)),
        }
    }
}

/// Writes hunks that are part of a patch, whose bytes a pipe must get unchanged.
pub fn write_exact(screen: &mut Screen<'_>, diff: &Diff<'_, [u8]>) {
    for hunk in &diff.hunks {
        screen.put_bytes(style::ACCENT, hunk.header().as_bytes());
        screen.newline();
        for line in &hunk.lines {
            let text = line.text.strip_suffix(b"\n");
            let whole = [&[line.op.sigil() as u8], text.unwrap_or(line.text)].concat();
            screen.put_bytes(style_of(line.op), &whole);
            screen.newline();
            if text.is_none() {
                screen.line(style::FAINT, NO_NEWLINE);
            }
        }
    }
}

fn write_line(screen: &mut Screen<'_>, line: &HunkLine) {
    screen.line(style_of(line.op), format!("{}{}", line.op.sigil(), line.text));
    if line.no_newline {
        screen.line(style::FAINT, NO_NEWLINE);
    }
}

/// As `git diff --word-diff`: no mark runs across the end of a line.
fn write_words(screen: &mut Screen<'_>, words: &[Word]) {
    for word in words {
        for (index, text) in word.text.split('\n').enumerate() {
            if index > 0 {
                screen.newline();
            }
            match word.op {
                _ if text.is_empty() => {}
                Op::Equal => screen.put(style::PLAIN, text),
                Op::Add => screen.put(style::ADDED, format!("{{+{text}+}}")),
                Op::Remove => screen.put(style::REMOVED, format!("[-{text}-]")),
            }
        }
    }
}

pub fn style_of(op: Op) -> Style {
    match op {
        Op::Equal => style::PLAIN,
        Op::Add => style::ADDED,
        Op::Remove => style::REMOVED,
    }
}
