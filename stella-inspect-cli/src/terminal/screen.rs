//! The text of an answer, as it is put together.

use std::borrow::Cow;
use std::io::Write;
use std::sync::Arc;

use anstyle::Style;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use stella_sessions::Address;
use stella_sessions::redact::Redactor;
use unicode_width::UnicodeWidthStr;

use super::cell::Cell;
use super::table::{Table, clip};
use super::{escape, format, style};
use crate::query::ShortNames;

/// How text is to look.
#[derive(Clone, Debug)]
pub struct Look {
    pub color: bool,
    pub is_terminal: bool,
    /// The columns to fit tables to; `None` for a pipe.
    pub width: Option<usize>,
    pub zone: TimeZone,
    /// Whether long texts are shown whole.
    pub full: bool,
    pub redactor: Option<Arc<Redactor>>,
}

/// The text of an answer. All that is put on it is made safe for a terminal, so no renderer can
/// forget to.
#[derive(Debug)]
pub struct Screen<'a> {
    look: &'a Look,
    names: &'a ShortNames,
    out: Vec<u8>,
    /// Lines for standard error.
    pub(super) notes: Vec<String>,
}

impl<'a> Screen<'a> {
    pub(super) fn new(look: &'a Look, names: &'a ShortNames) -> Self {
        Self { look, names, out: Vec::new(), notes: Vec::new() }
    }

    pub fn width(&self) -> Option<usize> {
        self.look.width
    }

    /// Whether `--full` is given.
    pub fn shows_all(&self) -> bool {
        self.look.full
    }

    pub fn has_color(&self) -> bool {
        self.look.color
    }

    /// `text` with its secrets masked, if `--redact` is given. All that is put on the screen is
    /// masked anyway, but a text that is cut or taken apart first has to go through this.
    pub fn masked<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.look.redactor.as_ref().map_or(Cow::Borrowed(text), |redactor| redactor.mask(text))
    }

    /// How many values were masked so far, if `--redact` is given.
    pub fn masked_count(&self) -> Option<usize> {
        self.look.redactor.as_ref().map(|redactor| redactor.count())
    }

    /// The text so far, masked once more as a whole for secrets that were put in pieces.
    pub(super) fn take_text(&mut self) -> Vec<u8> {
        let text = std::mem::take(&mut self.out);
        if self.look.redactor.is_none() {
            return text;
        }
        let mut masked = Vec::with_capacity(text.len());
        for chunk in text.utf8_chunks() {
            masked.extend(self.masked(chunk.valid()).as_bytes());
            masked.extend(chunk.invalid());
        }
        masked
    }

    /// Adds text to the current line. A line break in it is made visible too.
    pub fn put(&mut self, style: Style, text: impl AsRef<str>) {
        self.styled(style, escape::visible(&self.masked(text.as_ref())).as_bytes());
    }

    /// Adds part of a patch or a file, without a line break. A pipe gets the very bytes.
    pub fn put_bytes(&mut self, style: Style, bytes: &[u8]) {
        if self.look.is_terminal || self.look.color {
            self.put(style, String::from_utf8_lossy(bytes));
        } else {
            self.out.extend(bytes);
        }
    }

    fn styled(&mut self, style: Style, bytes: &[u8]) {
        if !self.look.color || bytes.is_empty() {
            return self.out.extend(bytes);
        }
        // Writing to a vector cannot fail.
        let _ = write!(self.out, "{style}");
        self.out.extend(bytes);
        let _ = write!(self.out, "{style:#}");
    }

    /// Adds spaces.
    pub fn pad(&mut self, count: usize) {
        self.out.resize(self.out.len() + count, b' ');
    }

    pub fn newline(&mut self) {
        self.out.push(b'\n');
    }

    /// Adds an empty line, unless the last line is one.
    pub fn blank_line(&mut self) {
        if !self.out.ends_with(b"\n\n") {
            self.newline();
        }
    }

    /// Adds text and ends the line.
    pub fn line(&mut self, style: Style, text: impl AsRef<str>) {
        self.put(style, text);
        self.newline();
    }

    /// Adds a sentence, broken between words at the width.
    pub fn wrapped(&mut self, style: Style, text: &str) {
        let (room, mut line) = (self.width().unwrap_or(usize::MAX), String::new());
        for word in self.masked(text).split_ascii_whitespace() {
            if !line.is_empty() && line.width() + 1 + word.width() > room {
                self.line(style, std::mem::take(&mut line));
            }
            line.extend([if line.is_empty() { "" } else { " " }, word]);
        }
        if !line.is_empty() {
            self.line(style, line);
        }
    }

    /// Adds a line of cells, two spaces apart, cut at the width.
    pub fn cells(&mut self, cells: &[Cell]) {
        self.cells_after("", cells);
    }

    /// As [`cells`](Self::cells), after a margin.
    pub fn cells_after(&mut self, margin: &str, cells: &[Cell]) {
        self.put(style::FAINT, margin);
        let mut room = self.width().unwrap_or(usize::MAX).saturating_sub(margin.width());
        let mut gap = "";
        for cell in cells {
            let text = cell.shown(self);
            if !text.is_empty() && room > gap.len() + 1 {
                let text = clip(text, room - gap.len());
                room = room.saturating_sub(gap.len() + text.width());
                self.put(style::PLAIN, std::mem::replace(&mut gap, "  "));
                self.put(cell.style, text);
            }
        }
        self.newline();
    }

    /// Adds each line of `text` after a margin. Unless `--full` is given, lines past `most` are
    /// folded away from the middle, a very long line is cut, and both are announced.
    pub fn block(&mut self, margin: &str, style: Style, text: &str, most: usize) {
        const LONGEST_LINE: usize = 2000;

        let text = self.masked(text);
        let lines: Vec<&str> = text.trim_end_matches('\n').split('\n').collect();
        let folds = !self.look.full && lines.len() > most.saturating_add(1);
        let hidden = if folds { most - most / 3..lines.len() - most / 3 } else { 0..0 };
        for (index, line) in lines.iter().enumerate() {
            if !hidden.contains(&index) {
                self.put(style::FAINT, if line.is_empty() { margin.trim_end() } else { margin });
                let end = if self.look.full { line.len() } else { LONGEST_LINE };
                let (shown, cut) = line.split_at(line.floor_char_boundary(end));
                self.put(style, shown);
                if !cut.is_empty() {
                    let more = format::bytes(cut.len() as u64);
                    self.put(style::FAINT, format!(" … {more} more (--full)"));
                }
                self.newline();
            } else if index == hidden.start {
                let more = format::counted(hidden.len(), "more line");
                self.line(style::FAINT, format!("{margin}… {more} (--full)"));
            }
        }
    }

    pub fn table(&mut self, table: &Table) {
        table.write(self);
    }

    /// Says, under a list, how many of its rows were left out.
    pub fn omitted(&mut self, count: usize, noun: &str) {
        self.omitted_of(&[(count, &format!("more {noun}"))]);
    }

    /// As [`omitted`](Self::omitted), for several sorts of thing.
    pub fn omitted_of(&mut self, counts: &[(usize, &str)]) {
        let counts = counts.iter().filter(|(count, _)| *count > 0);
        let parts: Vec<_> = counts.map(|(count, noun)| format::counted(*count, noun)).collect();
        if !parts.is_empty() {
            self.line(style::FAINT, format!("… {} (--limit 0 shows all)", parts.join(" and ")));
        }
    }

    /// Adds a line for standard error: a caveat, or the next thing to try.
    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    /// Suggests a next command, to a person at a terminal only.
    pub fn suggest(&mut self, suggestion: impl AsRef<str>) {
        if self.look.is_terminal {
            self.newline();
            self.wrapped(style::FAINT, suggestion.as_ref());
        }
    }

    /// The short form of `address`, which `inspect` accepts back.
    pub fn address(&self, address: &Address) -> String {
        let mut short = address.clone();
        self.names.of(&address.session).clone_into(&mut short.session);
        short.to_string()
    }

    /// A time in the user's zone, to the minute.
    pub fn time(&self, at: Timestamp) -> String {
        at.to_zoned_datetime(self.look.zone.clone()).strftime("%Y-%m-%d %H:%M").to_string()
    }
}
