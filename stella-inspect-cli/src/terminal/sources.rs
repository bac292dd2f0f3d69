//! Where records were looked for, and the workspaces that they name.

use stella_sessions::SourceState;

use super::cell::Cell;
use super::table::Column;
use super::{Render, Screen, Table, style};
use crate::query::sources::Sources;

impl Render for Sources {
    fn text(&self, screen: &mut Screen<'_>) {
        screen.line(style::FAINT, format!("~ is {}", self.home));
        screen.table(&self.places(|path| self.shorten(path)));
        let mut table = Table::new([
            Column::left("WORKSPACE", ""),
            Column::left("SESSIONS", ""),
            Column::left("ORGANISATION", "").spare(1),
            Column::left("REPOSITORY", "").spare(2),
            Column::left("NOTE", ""),
        ]);
        for row in &self.workspaces {
            let counts: Vec<_> =
                row.sessions.iter().map(|(agent, n)| format!("{n} {agent}")).collect();
            let is_current = self.workspace.as_ref() == Some(&row.path);
            table.row([
                Cell::text(self.shorten(&row.path)),
                Cell::text(counts.join(", ")),
                Cell::text(row.organisation.clone().unwrap_or_default()),
                Cell::text(row.repository.clone().unwrap_or_default()),
                match (is_current, row.exists) {
                    (_, false) => Cell::text("gone").styled(style::WARNING),
                    (true, _) => Cell::text("current").styled(style::GOOD),
                    _ => Cell::text(""),
                },
            ]);
        }
        if !self.workspaces.is_empty() {
            screen.newline();
            screen.table(&table);
        }
    }

    fn table(&self) -> Option<Table> {
        Some(self.places(str::to_owned))
    }
}

impl Sources {
    fn places(&self, spell: impl Fn(&str) -> String) -> Table {
        let mut table = Table::new([
            Column::left("AGENT", "agent"),
            Column::left("HOLDS", "holds").spare(1),
            Column::left("STATE", "state"),
            Column::right("SESSIONS", "sessions"),
            Column::left("PATH", "path"),
        ]);
        for source in &self.sources {
            let state = match source.state {
                SourceState::Present => Cell::text("present"),
                SourceState::Absent => Cell::text("absent").styled(style::FAINT),
                _ => Cell::text("unreadable").styled(style::BAD),
            };
            let sessions = source.sessions.filter(|_| source.state == SourceState::Present);
            table.row([
                Cell::text(source.agent),
                Cell::text(source.holds),
                state,
                sessions.map_or_else(|| Cell::text(""), Cell::count),
                Cell::text(spell(&source.path)),
            ]);
        }
        table
    }

    fn shorten(&self, path: &str) -> String {
        let within = std::path::Path::new(path).strip_prefix(&self.home);
        within.map_or_else(|_| path.to_owned(), |rest| format!("~/{}", rest.display()))
    }
}
