//! Commits, and the turns that they came out of.

use super::cell::Cell;
use super::table::Column;
use super::{Render, Screen, Table, format, style};
use crate::query::commits::{CommitList, CommitRow};

impl Render for CommitList {
    fn text(&self, screen: &mut Screen<'_>) {
        if self.commits.is_empty() {
            return screen.note("No commit is linked to these turns.");
        }
        screen.table(&self.rows());
        screen.omitted_of(&[(self.omitted, "older commit")]);
    }

    fn table(&self) -> Option<Table> {
        Some(self.rows())
    }
}

impl CommitList {
    fn rows(&self) -> Table {
        let mut table = Table::new([
            Column::left("COMMIT", ""),
            Column::csv("sha"),
            Column::left("TURN", "address"),
            Column::left("AGENT", "agent").spare(2),
            Column::left("WHEN", "committed_at").spare(3),
            Column::right("AFTER", "time_to_commit_seconds").spare(4),
            Column::csv("is_first_commit"),
            Column::left("EVIDENCE", "evidence"),
            Column::left("NOTE", "note"),
            Column::prose("SUBJECT", "subject"),
        ]);
        for row in &self.commits {
            table.row([
                Cell::text(format!("{:.7}", row.sha)).styled(style::ACCENT),
                Cell::text(&row.sha),
                Cell::address(&row.address),
                Cell::text(row.agent),
                Cell::time(row.committed_at),
                Cell::integer(row.time_to_commit_seconds, seconds),
                Cell::text(row.is_first_commit.to_string()),
                Cell::text(row.evidence),
                Cell::text(note(row)).styled(style::WARNING),
                Cell::text(&row.subject),
            ]);
        }
        table
    }
}

fn seconds(count: u64) -> String {
    if count < 60 { format!("{count}s") } else { format::duration(count.saturating_mul(1000)) }
}

fn note(row: &CommitRow) -> String {
    let facts = [
        (!row.tied_with.is_empty(), "tied"),
        (row.reverted, "reverted"),
        (!row.reachable, "unreachable"),
    ];
    facts.iter().filter(|(holds, _)| *holds).map(|(_, word)| *word).collect::<Vec<_>>().join(", ")
}
