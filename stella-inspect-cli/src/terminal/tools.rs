//! Each tool's figures, the common sequences and the denials.

use super::cell::Cell;
use super::table::{Column, Table};
use super::{Render, Screen, format, style};
use crate::query::tools::Tools;

impl Render for Tools {
    fn text(&self, screen: &mut Screen<'_>) {
        if self.rows.is_empty() {
            screen.line(style::PLAIN, "No tool calls.");
        }
        screen.table(&self.tools_table());
        screen.omitted(self.omitted, "tool");
        if !self.sequences.is_empty() {
            screen.newline();
            screen.table(&self.sequences_table());
            screen.omitted(self.sequences_omitted, "sequence");
        }
        if !self.denials.is_empty() {
            screen.newline();
            screen.table(&self.denials_table());
            screen.omitted(self.denials_omitted, "denied command");
        }
        for (sessions, gap) in [
            (self.not_recorded.tool_calls, "tool calls are not recorded"),
            (self.not_recorded.durations, "not every call's duration is recorded"),
            (self.not_recorded.denials, "a denial can look like any other error"),
        ] {
            if sessions > 0 {
                screen.note(format!("in {}, {gap}", format::counted(sessions, "session")));
            }
        }
    }

    fn table(&self) -> Option<Table> {
        Some(self.tools_table())
    }
}

impl Tools {
    fn tools_table(&self) -> Table {
        let mut table = Table::new([
            Column::prose("TOOL", "name"),
            Column::right("CALLS", "calls"),
            Column::right("ERRORS", "errors"),
            Column::csv("denied"),
            Column::csv("abandoned"),
            Column::csv("unfinished"),
            Column::right("UNFINISHED", "").spare(5),
            Column::right("P50", "p50_ms"),
            Column::right("P90", "p90_ms"),
            Column::right("P99", "p99_ms"),
            Column::right("MAX", "max_ms").spare(3),
            Column::right("OUTPUT", "bytes_out").spare(4),
            Column::left("LAST ERROR", "last_error").spare(1),
            Column::left("SLOWEST", "slowest").spare(2),
            Column::csv("address"),
        ]);
        for row in &self.rows {
            let time = |ms: Option<u64>| Cell::integer(ms, format::duration);
            let cut_short = row.abandoned + row.unfinished;
            table.row([
                Cell::text(&row.name),
                Cell::count(row.calls),
                Cell::count(row.errors).styled(if row.errors > 0 {
                    style::BAD
                } else {
                    style::FAINT
                }),
                Cell::count(row.denied),
                Cell::count(row.abandoned),
                Cell::count(row.unfinished),
                if cut_short > 0 { Cell::count(cut_short) } else { Cell::text("") },
                time(row.p50_ms),
                time(row.p90_ms),
                time(row.p99_ms),
                time(row.max_ms),
                Cell::integer(row.bytes_out, format::bytes),
                Cell::address(&row.last_error),
                Cell::address(&row.slowest),
                Cell::address(&row.address),
            ]);
        }
        table
    }

    fn sequences_table(&self) -> Table {
        let mut table = Table::new([
            Column::prose("SEQUENCE", ""),
            Column::right("TIMES", ""),
            Column::left("LATEST", ""),
        ]);
        for seen in &self.sequences {
            table.row([
                Cell::text(&seen.sequence),
                Cell::count(seen.count),
                Cell::address(&seen.address),
            ]);
        }
        table
    }

    fn denials_table(&self) -> Table {
        let mut table = Table::new([
            Column::prose("DENIED", ""),
            Column::right("TIMES", ""),
            Column::left("LATEST", ""),
            Column::prose("REASON", "").spare(1),
        ]);
        for denial in &self.denials {
            table.row([
                Cell::text(format!("{} {}", denial.tool, denial.command)),
                Cell::count(denial.count),
                Cell::address(&denial.address),
                Cell::text(&denial.reason).styled(style::FAINT),
            ]);
        }
        table
    }
}
