//! A file's lines, each beside the turn that wrote it.

use std::collections::{BTreeMap, HashMap};

use stella_sessions::Address;
use stella_sessions::model::Fidelity;
use unicode_width::UnicodeWidthStr;

use super::cell::Cell;
use super::table::Column;
use super::{Render, Screen, Table, format, style};
use crate::query::blame::{Blame, BlamedLine};

impl Render for Blame {
    fn text(&self, screen: &mut Screen<'_>) {
        let label = |line: &BlamedLine| {
            let mark = if line.fidelity == Some(Fidelity::Exact) { "" } else { "~" };
            line.address.as_ref().map(|at| screen.address(at) + mark).unwrap_or_default()
        };
        let labels: Vec<String> = self.lines.iter().map(label).collect();
        let width = labels.iter().map(|label| label.width()).max().unwrap_or(0);
        let digits = self.lines.last().map_or(0, |last| last.line.to_string().len());
        for (line, label) in self.lines.iter().zip(&labels) {
            screen.put(style::ADDRESS, label);
            let padding = width - label.width() + usize::from(width > 0) + digits;
            screen.put(style::FAINT, format!("{:>padding$} │", line.line));
            let gap = if line.text.is_empty() { "" } else { " " };
            screen.line(style::PLAIN, format!("{gap}{}", line.text));
        }
        screen.omitted_of(&[(self.omitted, "more line")]);
        if self.turns.is_empty() {
            screen.note("No recorded turn wrote any of these lines.");
        } else {
            screen.newline();
            screen.table(&self.writers());
        }
        self.note_doubts(screen);
    }

    fn table(&self) -> Option<Table> {
        let prompts: HashMap<_, _> = self.turns.iter().map(|t| (&t.address, &t.prompt)).collect();
        let mut table =
            Table::new(["line", "address", "fidelity", "prompt", "text"].map(Column::csv));
        for line in &self.lines {
            table.row([
                Cell::count(line.line as u64),
                Cell::address(line.address.as_ref()),
                Cell::known(line.fidelity.map(Fidelity::as_str)),
                Cell::known(line.address.as_ref().and_then(|at| prompts.get(at).copied())),
                Cell::text(&line.text),
            ]);
        }
        Some(table)
    }
}

impl Blame {
    fn writers(&self) -> Table {
        let mut table = Table::new([
            Column::left("TURN", ""),
            Column::left("AGENT", "").spare(1),
            Column::left("STARTED", "").spare(2),
            Column::prose("PROMPT", ""),
        ]);
        for turn in &self.turns {
            table.row([
                Cell::address(&turn.address),
                Cell::text(turn.agent),
                Cell::time(turn.started_at),
                Cell::text(&turn.prompt),
            ]);
        }
        table
    }

    fn note_doubts(&self, screen: &mut Screen<'_>) {
        let mut causes: BTreeMap<_, Vec<String>> = BTreeMap::new();
        let is_shown = |address: &Address| self.turns.iter().any(|turn| turn.address == *address);
        for doubt in
            self.doubts.iter().filter(|d| d.fidelity == Fidelity::Unknown || is_shown(&d.address))
        {
            let cause = (doubt.fidelity, doubt.reason.as_deref().unwrap_or_default());
            causes.entry(cause).or_default().push(screen.address(&doubt.address));
        }
        for ((fidelity, reason), turns) in causes {
            let effect = match fidelity {
                Fidelity::Unknown => "is unknown, so its lines have no address",
                _ => "is approximate (~)",
            };
            screen.note(format!("The change in {} {effect}. {reason}", format::some_of(&turns)));
        }
    }
}
