//! The list of sessions.

use jiff::Timestamp;
use stella_sessions::model::Status;

use super::cell::Cell;
use super::table::Column;
use super::{Render, Screen, Table, format, heads};
use crate::query::sessions::Sessions;

impl Render for Sessions {
    fn text(&self, screen: &mut Screen<'_>) {
        screen.table(&self.rows(false));
        screen.omitted(self.omitted, "session");
        if self.damaged > 0 {
            let damaged = format::counted(self.damaged, "damaged registry record");
            screen.note(format!("{damaged} could not be listed"));
        }
        if let Some(newest) = self.sessions.first() {
            screen.suggest(format!("turns: inspect {}", screen.address(&newest.address)));
        }
    }

    fn table(&self) -> Option<Table> {
        Some(self.rows(true))
    }
}

impl Sessions {
    fn rows(&self, for_csv: bool) -> Table {
        let mut table = Table::new([
            Column::left("SESSION", "address"),
            Column::left("AGENT", "agent"),
            Column::left("STATUS", ""),
            Column::csv("status"),
            Column::csv("live"),
            Column::csv("crashed"),
            Column::left("UPDATED", "updated_at").spare(1),
            Column::right("TURNS", "turns").spare(3),
            Column::right("CALLS", "calls").spare(6),
            Column::right("IN", "input_tokens").spare(4),
            Column::right("OUT", "output_tokens").spare(5),
            Column::right("COST", "cost_usd"),
            Column::prose("WORKSPACE", "workspace").spare(2),
            Column::prose("TITLE", "title"),
        ]);
        let mut workspaces = self.sessions.iter().map(|row| &row.standing.workspace);
        let first = workspaces.next();
        let shows_workspace = for_csv || workspaces.any(|other| Some(other) != first);
        for row in &self.sessions {
            let standing = &row.standing;
            let updated =
                standing.updated_at_ms.and_then(|ms| Timestamp::from_millisecond(ms).ok());
            let workspace = standing.workspace.as_deref().filter(|_| shows_workspace);
            let workspace = workspace.map(|path| match path.rsplit_once(['/', '\\']) {
                Some((_, name)) if !for_csv => name,
                _ => path,
            });
            let mut cells = Vec::with_capacity(table.column_count());
            cells.extend([
                Cell::address(&row.address),
                Cell::text(row.agent),
                heads::status(standing),
                Cell::known(standing.status.map(Status::as_str)),
                Cell::known(standing.live.map(|live| live.to_string())),
                Cell::known(standing.crashed.map(|crashed| crashed.to_string())),
                Cell::time(updated),
                Cell::count(row.tally.turns),
            ]);
            cells.extend(heads::spend(&row.tally.figures.totals));
            cells.extend([Cell::text(workspace.unwrap_or_default()), Cell::text(&standing.title)]);
            table.row(cells);
        }
        table
    }
}
