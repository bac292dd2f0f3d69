//! Which tools ran, failed, were slow?

mod recipes;

use serde::{Deserialize, Serialize};
use stella_sessions::model::{Depth, Fact};
use stella_tendencies::tools::{Denial, Row, Sequence, ToolStats};

use self::recipes::RecipeList;
use super::Command;
use crate::error::{Error, Result};
use crate::query::{Query, Request};
use crate::terminal::{Cell, Column, Render, Screen, Table, format, style};

pub const COMMAND: Command = Command::new::<ToolsQuery>("tools", &["rows"]);

const LENGTH: usize = 2;
const LONGEST: usize = 16;
const MIN_SESSIONS: usize = 2;
const MIN_COUNT: u64 = 3;
/// How many sequences and denials are listed by default.
const LISTED: usize = 10;
/// How many commands are.
const COMMANDS: usize = 30;

/// Which tools ran, failed or were slow, in what order, and what was denied?
#[derive(Clone, Debug, clap::Args, Deserialize, schemars::JsonSchema)]
#[serde(default)]
#[command(after_help = "\
Examples:
  inspect tools --by command
  inspect tools --all --recipes --format markdown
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
    /// What a row stands for. A command is a program with its sub-command, a skill or a sub-agent
    #[arg(long, value_enum, default_value_t)]
    pub by: ToolGrouping,
    /// List the sequences of commands that succeeded in several sessions.
    /// `--format markdown` prints them as draft skills
    #[arg(long)]
    pub recipes: bool,
    /// In how many sessions a recipe must have succeeded
    #[arg(long, value_name = "N", default_value_t = MIN_SESSIONS)]
    pub min_sessions: usize,
}

#[derive(
    Clone, Copy, Debug, Default, clap::ValueEnum, Deserialize, Serialize, schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum ToolGrouping {
    #[default]
    Tool,
    Command,
}

impl Default for ToolsQuery {
    fn default() -> Self {
        Self {
            target: None,
            length: LENGTH,
            min_count: MIN_COUNT,
            by: ToolGrouping::Tool,
            recipes: false,
            min_sessions: MIN_SESSIONS,
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Tools {
    pub by: ToolGrouping,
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
    #[serde(flatten)]
    pub recipes: Option<RecipeList>,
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
        let fold = match self.by {
            ToolGrouping::Tool => ToolStats::of_turns,
            ToolGrouping::Command => ToolStats::by_command,
        };
        let parts = request.each_once(self.target.as_deref(), Depth::Actions, |selection| {
            request.hint_if_inherited(selection);
            fold(selection.session, selection.turns(), self.length)
        })?;
        let mut stats = ToolStats::default();
        parts.into_iter().for_each(|part| stats.merge(part));
        let (mut rows, mut denials) = (stats.rows(), stats.denials());
        let mut sequences = stats.sequences(self.min_count);
        let find_recipes = || RecipeList::of(request, self.target.as_deref(), self.min_sessions);
        Ok(Tools {
            by: self.by,
            recipes: self.recipes.then(find_recipes).transpose()?,
            omitted: request
                .cut(&mut rows, if matches!(self.by, ToolGrouping::Tool) { 0 } else { COMMANDS }),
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
        if let Some(recipes) = &self.recipes {
            return recipes.text(screen);
        }
        if self.rows.is_empty() {
            screen.line(style::PLAIN, "No tool calls.");
        }
        screen.table(&self.tools_table());
        screen.omitted(self.omitted, "row");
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
            (self.not_recorded.tool_calls, "tool calls or their results are not recorded"),
            (self.not_recorded.durations, "not every call's duration is recorded"),
            (self.not_recorded.denials, "a denial can look like any other error"),
        ] {
            if sessions > 0 {
                screen.note(format!("in {}, {gap}", format::counted(sessions, "session")));
            }
        }
    }

    fn table(&self) -> Option<Table> {
        Some(self.recipes.as_ref().map_or_else(|| self.tools_table(), RecipeList::table))
    }

    fn markdown(&self, screen: &Screen<'_>) -> Option<String> {
        self.recipes.as_ref().map(|recipes| recipes.skills(screen))
    }
}

impl Tools {
    fn tools_table(&self) -> Table {
        let mut table = Table::new([
            Column::prose(
                if matches!(self.by, ToolGrouping::Tool) { "TOOL" } else { "COMMAND" },
                "name",
            ),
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
            let command = match denial.command.rsplit_once(['/', '\\']) {
                Some((_, file)) if !denial.command.contains(' ') && denial.command.len() > 30 => {
                    format!("…/{file}")
                }
                _ => denial.command.clone(),
            };
            table.row([
                Cell::text(format!("{} {command}", denial.tool)),
                Cell::count(denial.count),
                Cell::address(&denial.address),
                Cell::text(&denial.reason).styled(style::FAINT),
            ]);
        }
        table
    }
}
