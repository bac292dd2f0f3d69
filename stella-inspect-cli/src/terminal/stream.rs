//! An answer that has no end, printed as it comes.

use std::io::{self, Write};

use serde::Serialize;

use super::screen::{Look, Screen};
use super::{Cell, Output, json, output, style};
use crate::query::ShortNames;

/// Returns to the start of the line, and clears it.
const ERASE: &[u8] = b"\r\x1b[K";

/// Standard output, for lines of JSON or for text with a line of status under it.
#[derive(Debug)]
pub struct Stream<'a> {
    pub(super) output: &'a Output,
    pub(super) look: Look,
    pub(super) names: &'a ShortNames,
    pub(super) is_json: bool,
    /// The latest line of status.
    pub(super) status: String,
    /// The count of masked values that was last announced.
    pub(super) masked: Option<usize>,
}

impl Stream<'_> {
    pub fn is_json(&self) -> bool {
        self.is_json
    }

    /// Writes each of `objects` on a line.
    pub fn json(&mut self, objects: &[impl Serialize]) -> io::Result<()> {
        let mut out = Vec::new();
        for object in objects {
            let text = serde_json::to_string(object)?;
            let masked = self.look.redactor.as_ref().map(|redactor| redactor.mask_json(&text));
            json::write_text(&mut out, &masked.unwrap_or(text))?;
        }
        io::stdout().write_all(&out)?;
        self.tell_masked();
        io::stdout().flush()
    }

    /// Writes what `write` puts on a screen, and the status that it returns. On a terminal each
    /// status takes the place of the last, and in a pipe it is a line of its own when it changes.
    pub fn text(&mut self, write: impl FnOnce(&mut Screen<'_>) -> String) -> io::Result<()> {
        let (mut out, redraws) = (io::stdout(), self.look.is_terminal && self.look.color);
        let mut screen = Screen::new(&self.look, self.names);
        let status = write(&mut screen);
        out.write_all(if redraws { ERASE } else { b"" })?;
        out.write_all(&screen.take_text())?;
        out.flush()?;
        screen.notes.iter().for_each(|note| self.output.tell(style::WARNING, "warning", note));
        if redraws || status != self.status {
            screen.cells(&[Cell::text(format!("── {status}")).styled(style::FAINT)]);
        }
        let line = screen.take_text();
        self.tell_masked();
        self.status = status;
        out.write_all(if redraws { line.trim_ascii_end() } else { &line })?;
        out.flush()
    }

    fn tell_masked(&mut self) {
        let count = self.look.redactor.as_ref().map(|redactor| redactor.count());
        if let Some(count) = count.filter(|_| count != self.masked) {
            self.masked = Some(count);
            self.output.tell(style::ACCENT, "note", &output::masked_note(count));
        }
    }
}
