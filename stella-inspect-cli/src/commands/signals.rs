//! Raw counts per session.

use std::cmp::Reverse;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stella_sessions::model::Depth;
use stella_sessions::{Address, Selection};
use stella_tendencies::signals::{Options, Signals};

use super::Command;
use super::commits::commit_counts;
use crate::error::Result;
use crate::query::{Query, Request};
use crate::terminal::{Cell, Column, Render, Screen, Table, format, style};

pub const COMMAND: Command = Command::new::<SignalsQuery>("signals", &["sessions"]);

const DEFAULT_LIMIT: usize = 50;

/// Raw counts for each session: errors, edits, git commands, commits and time
#[derive(Clone, Debug, Default, clap::Args, Deserialize, schemars::JsonSchema)]
#[serde(default)]
#[command(after_help = "\
Examples:
  inspect signals --since 7d
  inspect signals --all --limit 0 --format csv")]
pub struct SignalsQuery {
    /// A session or turn; by default the whole workspace
    pub target: Option<String>,
    /// The fewest events that a session must have to be listed [default: 1]
    #[arg(long, value_name = "N")]
    pub min_count: Option<u64>,
    /// The fewest edits of one file in a row that are rework [default: 4]
    #[arg(long, value_name = "N")]
    pub rework_edits: Option<u64>,
    /// The longest time from one of those edits to the next [default: 10m]
    #[arg(long, value_name = "TIME")]
    pub rework_gap: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct SessionSignals {
    /// The most recently active first.
    pub sessions: Vec<Row>,
    pub omitted: usize,
    /// The sessions that have `min_count` events, listed or not.
    pub sessions_analyzed: usize,
    pub min_count: u64,
    pub rework_edits: u64,
    pub rework_gap_seconds: i64,
}

#[derive(Debug, Serialize)]
pub struct Row {
    pub address: Address,
    pub session_id: String,
    pub agent: &'static str,
    pub project_path: Option<String>,
    pub title: Option<String>,
    pub updated_at: Option<Timestamp>,
    #[serde(flatten)]
    pub signals: Signals,
    /// The commits linked to it; null if its workspace has no repository that can be read.
    pub commit_count: Option<u64>,
    /// Always null: no record says when the topic changed.
    pub context_switch_count: (),
}

impl Query for SignalsQuery {
    type Answer = SessionSignals;

    fn answer(&self, request: &Request<'_>) -> Result<SessionSignals> {
        let options = self.options()?;
        let min_count = self.min_count.unwrap_or(self.target.is_none().into());
        let rows = request.each(self.target.as_deref(), Depth::Outline, |selection| {
            request.hint_if_inherited(selection);
            (selection.found.listed || self.target.is_some()).then(|| Row::of(selection, &options))
        })?;
        let mut sessions: Vec<_> = rows.into_iter().flatten().collect();
        sessions.retain(|row| row.signals.event_count >= min_count);
        sessions.sort_by_key(|row| Reverse(row.updated_at));
        let sessions_analyzed = sessions.len();
        let commits = commit_counts(request, self.target.as_deref())?;
        sessions
            .iter_mut()
            .for_each(|row| row.commit_count = commits.get(&row.session_id).copied());
        let omitted = request.cut(&mut sessions, DEFAULT_LIMIT);
        Ok(SessionSignals {
            omitted,
            sessions,
            sessions_analyzed,
            min_count,
            rework_edits: options.rework_edits,
            rework_gap_seconds: options.rework_gap.as_secs(),
        })
    }
}

impl SignalsQuery {
    fn options(&self) -> Result<Options> {
        let mut options = Options::default();
        options.rework_edits = self.rework_edits.unwrap_or(options.rework_edits);
        if let Some(text) = &self.rework_gap {
            options.rework_gap = crate::query::window::duration(text)?;
        }
        Ok(options)
    }
}

impl Row {
    fn of(selection: Selection<'_>, options: &Options) -> Self {
        let whole =
            Signals::needs_full_depth(selection.session).then(|| selection.found.read(Depth::Full));
        let session = whole.as_ref().unwrap_or(selection.session);
        let signals = match selection.turn.and_then(|turn| session.turn(turn.number)) {
            Some(turn) => Signals::of_turn(session, turn, options),
            None => Signals::of_session(session, options),
        };
        Self {
            address: selection.address_without_call(),
            session_id: session.id.clone(),
            agent: session.agent.name,
            project_path: session.workspace.as_ref().map(|folder| folder.display().to_string()),
            title: session.title.clone(),
            updated_at: session.updated_at,
            signals,
            commit_count: None,
            context_switch_count: (),
        }
    }
}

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
    vec![
        Cell::address(&row.address),
        Cell::text(row.agent),
        Cell::known(row.project_path.as_deref()),
        Cell::count(signals.event_count),
        Cell::count(signals.tool_call_count),
        Cell::count(signals.error_count),
        signals.error_rate.map_or(Cell::text(""), |rate| Cell::real(rate, format::percent)),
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
