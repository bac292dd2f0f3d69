//! Which tools ran, failed, were slow?

use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use stella_sessions::model::{Depth, Fact};
use stella_tendencies::tools::{Denial, Row, Sequence, ToolStats};

use super::Command;
use crate::error::{Error, Result};
use crate::query::{Query, Request, lock};
use crate::terminal::{Cell, Column, Render, Screen, Table, format, style};

pub const COMMAND: Command = Command::new::<ToolsQuery>("tools", &["rows"]);

const LENGTH: usize = 2;
const LONGEST: usize = 16;
const MIN_COUNT: u64 = 3;
/// How many sequences and denials are listed by default.
const LISTED: usize = 10;

/// Which tools ran, failed or were slow, in what order, and what was denied?
#[derive(Clone, Debug, clap::Args, Deserialize, schemars::JsonSchema)]
#[serde(default)]
#[command(after_help = "\
Examples:
  inspect tools last
  inspect tools --all --length 3 --min-count 10")]
pub struct ToolsQuery {
    /// A session or turn; by default the whole workspace
    pub target: Option<String>,
    /// How many steps make a sequence; the tools of one reply are one step
    #[arg(long, value_name = "N", default_value_t = LENGTH)]
    pub length: usize,
    /// How often a sequence must occur to be listed
    #[arg(long, value_name = "N", default_value_t = MIN_COUNT)]
    pub min_count: u64,
}

impl Default for ToolsQuery {
    fn default() -> Self {
        Self { target: None, length: LENGTH, min_count: MIN_COUNT }
    }
}

#[derive(Debug, Serialize)]
pub struct Tools {
    pub rows: Vec<Row>,
    pub omitted: usize,
    pub length: usize,
    pub min_count: u64,
    pub sequences: Vec<Sequence>,
    pub sequences_omitted: usize,
    pub denials: Vec<Denial>,
    pub denials_omitted: usize,
    /// How many sessions do not record each of these.
    pub not_recorded: NotRecorded,
}

#[derive(Debug, Serialize)]
pub struct NotRecorded {
    pub tool_calls: usize,
    pub durations: usize,
    pub denials: usize,
}

impl Query for ToolsQuery {
    type Answer = Tools;

    fn answer(&self, request: &Request<'_>) -> Result<Tools> {
        if !(2..=LONGEST).contains(&self.length) {
            return Err(Error::usage(format!("--length must be from 2 to {LONGEST}")));
        }
        let stats = Mutex::new(ToolStats::default());
        request.each(self.target.as_deref(), Depth::Outline, |selection| {
            request.hint_if_inherited(selection);
            let more = ToolStats::of_turns(selection.session, selection.turns(), self.length);
            lock(&stats).merge(more);
        })?;
        let stats = lock(&stats);
        let (mut rows, mut denials) = (stats.rows(), stats.denials());
        let mut sequences = stats.sequences(self.min_count);
        Ok(Tools {
            omitted: request.cut(&mut rows, 0),
            rows,
            length: self.length,
            min_count: self.min_count,
            sequences_omitted: request.cut(&mut sequences, LISTED),
            sequences,
            denials_omitted: request.cut(&mut denials, LISTED),
            denials,
            not_recorded: NotRecorded {
                tool_calls: stats.sessions_lacking(Fact::ToolCalls),
                durations: stats.sessions_lacking(Fact::ToolDurations),
                denials: stats.sessions_lacking(Fact::Denials),
            },
        })
    }
}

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
