//! The latest turns, under their sessions.

use super::cell::Cell;
use super::table::Column;
use super::{Render, Screen, Table, format, heads, style};
use crate::query::recent::{Recent, RecentTurn};

const COLUMNS: [Column; 9] = [
    Column::left("TURN", "address"),
    Column::right("EXEC", "execution_id").spare(1),
    Column::left("STARTED", "started_at").spare(3),
    Column::right("CALLS", "calls").spare(2),
    Column::right("IN", "input_tokens").spare(4),
    Column::right("OUT", "output_tokens").spare(5),
    Column::right("COST", "cost_usd"),
    Column::left("OUTCOME", "outcome"),
    Column::prose("PROMPT", "prompt"),
];

impl Render for Recent {
    fn text(&self, screen: &mut Screen<'_>) {
        let mut table = Table::new(COLUMNS);
        let mut turns = std::collections::HashMap::<_, Vec<_>>::new();
        for row in &self.rows {
            turns.entry(&row.session).or_default().push(cells(row));
        }
        for session in &self.sessions {
            table.heading([
                Cell::address(&session.address).styled(style::ADDRESS.bold()),
                Cell::text(session.agent).styled(style::ACCENT),
                heads::status(&session.standing),
                Cell::text(&session.standing.title).styled(style::STRONG),
            ]);
            turns.remove(&session.address.session).into_iter().flatten().for_each(|c| table.row(c));
        }
        screen.table(&table);
        let left_out = [(self.omitted, "earlier turn"), (self.omitted_sessions, "older session")];
        screen.omitted_of(&left_out);
        if let Some(newest) = self.rows.first() {
            let address = screen.address(&newest.head.address);
            let next =
                [format!("replay: inspect {address}"), "what changed: inspect --diff".into()];
            screen.suggest(format::dotted(next.map(Some)));
        }
    }

    fn table(&self) -> Option<Table> {
        let mut table = Table::new(COLUMNS);
        self.rows.iter().for_each(|row| table.row(cells(row)));
        Some(table)
    }
}

fn cells(row: &RecentTurn) -> Vec<Cell> {
    let head = &row.head;
    let started = Cell::time(head.started_at.map(|at| at.0));
    let mut cells = vec![Cell::address(&head.address), heads::execution(head), started];
    cells.extend(heads::spend(&row.totals));
    cells.extend([heads::outcome(head), heads::prompt(head)]);
    cells
}
