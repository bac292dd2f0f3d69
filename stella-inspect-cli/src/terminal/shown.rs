//! A reply of any command as it is shown, so that what shows it is compiled once.

use anstyle::Style;
use stella_sessions::Problem;

use super::output::masked_note;
use super::{Render, Screen, style, warnings};
use crate::query::{Reply, ShortNames};

/// A [`Reply`] without the type of its answer.
pub struct Shown<'a> {
    pub(super) answer: &'a dyn Render,
    pub(super) names: &'a ShortNames,
    problems: &'a [Problem],
    hints: &'a [String],
}

/// A reply as a pipe gets it.
#[cfg(feature = "mcp")]
pub struct Plain {
    /// What goes to standard output.
    pub text: String,
    /// The lines that go to standard error.
    pub remarks: Vec<String>,
}

impl<'a> Shown<'a> {
    pub fn of<T: Render>(reply: &'a Reply<T>) -> Self {
        let Reply { answer, names, problems, hints, .. } = reply;
        Self { answer, names, problems, hints }
    }

    /// What is said after the answer that is on `screen`: the style, label and text of each line.
    pub(super) fn remarks(
        &self,
        screen: &Screen<'_>,
        with_problems: bool,
    ) -> Vec<(Style, &'static str, String)> {
        let warnings = if with_problems { warnings::lines(self.problems) } else { Vec::new() };
        let mut remarks = Vec::new();
        for (style, label, texts) in [
            (style::WARNING, "warning", &warnings[..]),
            (style::ACCENT, "note", &screen.notes),
            (style::ACCENT, "hint", self.hints),
        ] {
            remarks.extend(texts.iter().map(|text| (style, label, screen.masked(text).into())));
        }
        remarks.extend(screen.masked_count().map(|n| (style::ACCENT, "note", masked_note(n))));
        remarks
    }

    #[cfg(feature = "mcp")]
    pub fn plain(&self, machine: &crate::query::Machine) -> Plain {
        let look = super::screen::Look {
            color: false,
            is_terminal: false,
            width: None,
            zone: machine.zone.clone(),
            full: false,
            redactor: machine.redactor.clone(),
        };
        let mut screen = Screen::new(&look, self.names);
        self.answer.text(&mut screen);
        let text = String::from_utf8_lossy(&screen.take_text()).into_owned();
        let remarks = self.remarks(&screen, true).into_iter();
        Plain {
            text,
            remarks: remarks.map(|(_, label, text)| format!("{label}: {text}")).collect(),
        }
    }
}
