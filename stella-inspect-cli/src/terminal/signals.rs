//! Each session's raw counts, and the files that were reworked.

use super::cell::Cell;
use super::table::{Column, Table};
use super::{Render, Screen, format, style};
use crate::query::signals::{Row, SessionSignals};

impl Render for SessionSignals {
    fn text(&self, screen: &mut Screen<'_>) {
        if self.sessions.is_empty() {
            return screen.line(style::PLAIN, "No sessions.");
        }
        screen.table(&self.sessions_table());
        screen.omitted(self.omitted, "session");
        let mut table = Table::new([
            Column::prose("REWORKED", ""),
            Column::right("EDITS", ""),
            Column::left("FROM", ""),
        ]);
        let reworked: Vec<_> = self.sessions.iter().flat_map(|row| &row.signals.rework).collect();
        for file in &reworked {
            table.row([
                Cell::text(&file.path),
                Cell::count(file.edits),
                Cell::address(&file.address),
            ]);
        }
        if !reworked.is_empty() {
            screen.newline();
            screen.table(&table);
        }
    }

    fn table(&self) -> Option<Table> {
        Some(self.sessions_table())
    }
}

impl SessionSignals {
    fn sessions_table(&self) -> Table {
        let mut table = Table::new([
            Column::left("SESSION", "address"),
            Column::left("AGENT", "agent").spare(4),
            Column::csv("project_path"),
            Column::right("EVENTS", "event_count").spare(2),
            Column::right("TOOLS", "tool_call_count"),
            Column::right("ERRORS", "error_count"),
            Column::right("RATE", "error_rate").spare(3),
            Column::csv("denial_count"),
            Column::right("EDITS", "edit_count"),
            Column::right("GIT", "git_count"),
            Column::right("COMMITS", "commit_count"),
            Column::right("SKILLS", "skill_count").spare(5),
            Column::csv("slash_command_count"),
            Column::right("MINUTES", "duration_minutes"),
            Column::csv("elapsed_minutes"),
            Column::csv("has_rework"),
            Column::csv("has_pr_activity"),
            Column::left("ALSO", "").spare(1),
            Column::prose("TITLE", "title").spare(6),
        ]);
        self.sessions.iter().for_each(|row| table.row(cells(row)));
        table
    }
}

fn cells(row: &Row) -> Vec<Cell> {
    let signals = &row.signals;
    let minutes = |minutes: Option<f64>| Cell::real(minutes, |minutes| format!("{minutes:.1}"));
    let flag = |flag: Option<bool>| Cell::known(flag.map(|flag| flag.to_string()));
    let flags = [(signals.has_rework, "rework"), (signals.has_pr_activity, "PR")];
    let raised = flags.map(|(flag, word)| (flag == Some(true)).then(|| word.to_owned()));
    let percent = |rate| format!("{:.0}%", rate * 100.0);
    vec![
        Cell::address(&row.address),
        Cell::text(row.agent),
        Cell::known(row.project_path.as_deref()),
        Cell::count(signals.event_count),
        Cell::count(signals.tool_call_count),
        Cell::count(signals.error_count),
        signals.error_rate.map_or(Cell::text(""), |rate| Cell::real(rate, percent)),
        Cell::count(signals.denial_count),
        Cell::count(signals.edit_count),
        Cell::count(signals.git_count),
        Cell::count(row.commit_count),
        Cell::count(signals.skill_count),
        Cell::count(signals.slash_command_count),
        minutes(signals.duration_minutes),
        minutes(signals.elapsed_minutes),
        flag(signals.has_rework),
        flag(signals.has_pr_activity),
        Cell::text(format::dotted(raised)),
        Cell::text(row.title.as_deref().unwrap_or_default()).styled(style::FAINT),
    ]
}
