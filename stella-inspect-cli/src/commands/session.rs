//! What did one session do?

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stella_sessions::model::{Depth, History, Turn};
use stella_sessions::{Address, SessionRef};
use stella_tendencies::once;

use super::Command;
use super::sessions::{SessionRow, Tally};
use crate::error::Result;
use crate::query::summary::TurnRow;
use crate::query::{LineSource, LineTotals, MarkRow, Query, Request, Residue, Standing, history};
use crate::terminal::{Cell, Column, Render, Screen, Table, format, heads, marks, residue, style};

pub const COMMAND: Command = Command::reached_by_target::<SessionQuery>("session", &["turns"]);

const DEFAULT_LIMIT: usize = 500;
const PROMPT_CHARS: usize = 240;

/// One session: its totals, its turns with cost, tokens, tools and outcome, and what it left behind.
#[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
pub struct SessionQuery {
    /// The session: `last`, an id, or the start or end of one
    pub target: String,
}

#[derive(Debug, Serialize)]
pub struct SessionDetail {
    pub address: Address,
    pub id: String,
    pub found: bool,
    pub agent: &'static str,
    pub version: Option<String>,
    pub branch: Option<String>,
    pub forked_from: Option<String>,
    /// The command that resumes it, where its agent has one.
    pub resume_command: Option<String>,
    #[serde(flatten)]
    pub standing: Standing,
    /// The standing again, if the agent's registry has a record of the session.
    pub registry: Option<Standing>,
    /// The marks on it and within it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub marks: Vec<MarkRow>,
    pub totals: Tally,
    /// The newest turns, oldest first.
    pub turns: Vec<TurnRow>,
    pub turns_truncated: bool,
    /// How many earlier turns there are.
    pub omitted: usize,
    #[serde(flatten)]
    pub residue: Residue,
    /// The files that it was read from.
    pub files: Vec<String>,
}

impl Query for SessionQuery {
    type Answer = SessionDetail;

    fn answer(&self, request: &Request<'_>) -> Result<SessionDetail> {
        let found = request.locate(&self.target)?.found;
        let (mut session, _) = request.open(found, Depth::Outline);
        let others = request.finder.searched().flat_map(|found| &found.sessions);
        let read = |other: &SessionRef| other.read(Depth::Totals);
        let repeats = once::mark_repeats(&mut session, found, others, read);
        if repeats > 0 {
            let calls = format::counted(repeats, "call");
            request.hint(format!("{calls} left out, already counted from another record"));
        }
        let SessionRow { address, id, agent, forked_from, standing, mut tally, registry, .. } =
            SessionRow::of(&session, request.prices());
        let omitted = session.turns.len().saturating_sub(request.limit(DEFAULT_LIMIT));
        let (by_turn, in_all) = history::line_totals(request, found, &session);
        tally.figures.lines = in_all.unwrap_or(tally.figures.lines);
        let marks = request.marks_of(&session);
        let row = |turn: &Turn| {
            let mut row = TurnRow::of(&session, turn, PROMPT_CHARS, request.prices());
            row.head = row.head.with_marks(&marks);
            row.figures.lines = by_turn.get(&turn.number).copied().unwrap_or(row.figures.lines);
            row
        };
        Ok(SessionDetail {
            address,
            id,
            found: true,
            agent,
            version: session.version.clone(),
            branch: session.checkout.branch.clone(),
            forked_from,
            resume_command: session.resume_command.clone(),
            registry: registry.then(|| standing.clone()),
            standing,
            totals: tally,
            turns: session.turns[omitted..].iter().map(row).collect(),
            marks,
            turns_truncated: omitted > 0,
            omitted,
            residue: Residue::of(&session),
            files: found.files().iter().map(|file| file.to_string_lossy().into_owned()).collect(),
        })
    }
}

/// The counts of changed lines that may be wrong, each with its mark.
const MARKS: [(LineSource, &str, &str); 2] = [
    (LineSource::Agent, "~", "the agent's own count of changed lines"),
    (LineSource::PartialChanges, "*", "a count that is approximate or may lack some changes"),
];

impl Render for SessionDetail {
    fn text(&self, screen: &mut Screen<'_>) {
        let standing = &self.standing;
        screen.cells(&[
            Cell::text(&self.id).styled(style::ADDRESS.bold()),
            Cell::text(self.agent).styled(style::ACCENT),
            Cell::text(self.version.clone().unwrap_or_default()).styled(style::FAINT),
            heads::status(standing),
        ]);
        if !standing.title.is_empty() {
            screen.cells(&[Cell::text(&standing.title).styled(style::STRONG)]);
        }
        let time = |ms: Option<i64>| Some(screen.time(Timestamp::from_millisecond(ms?).ok()?));
        let span = time(standing.started_at_ms).zip(time(standing.updated_at_ms));
        let parent = self.forked_from.as_deref().map(|id| screen.address(&Address::session(id)));
        let place = format::dotted([
            standing.workspace.clone(),
            self.branch.as_ref().map(|branch| format!("on {branch}")),
            span.map(|(from, to)| if from == to { from } else { format!("{from} to {to}") }),
            parent.map(|parent| format!("forked from {parent}")),
        ]);
        screen.wrapped(style::FAINT, &place);
        let turns = self.totals.turns.map(|turns| format::counted(turns, "turn"));
        let turns = turns.unwrap_or_else(|| format!("{} turns", format::UNKNOWN));
        let lanes = self.totals.lanes.filter(|&n| n > 0).map(|n| format::counted(n, "lane"));
        let spend = heads::spend_line(&self.totals.figures.totals);
        screen.wrapped(style::PLAIN, &format::dotted([Some(turns), lanes, Some(spend)]));
        if let Some(command) = &self.resume_command {
            screen.line(style::FAINT, format!("resume: {command}"));
        }
        marks::write(screen, &self.marks);
        if let Some(last) = self.turns.last() {
            screen.newline();
            screen.omitted_of(&[(self.omitted, "earlier turn")]);
            let is_inherited = |row: &&TurnRow| row.head.history == History::Inherited;
            let inherited = self.turns.iter().take_while(is_inherited).count();
            let folded = if inherited > 1 && !screen.shows_all() { inherited } else { 0 };
            if folded > 0 {
                let turns = format::counted(folded, "inherited turn");
                screen.line(style::FAINT, format!("… {turns} (--full shows them)"));
            }
            let shows_lines = table(&self.turns[folded..]).write(screen).contains(&"LINES");
            for (source, mark, meaning) in MARKS {
                let has_it = |totals: &LineTotals| {
                    totals.line_counts_source == Some(source) && changed_lines(totals).is_some()
                };
                if shows_lines && self.turns.iter().any(|row| has_it(&row.figures.lines)) {
                    screen.line(style::FAINT, format!("{mark} marks {meaning}"));
                }
            }
            residue::write(screen, &self.residue);
            let (turn, session) =
                (screen.address(&last.head.address), screen.address(&self.address));
            screen.suggest(format!("replay: inspect {turn} · diagnose: inspect digest {session}"));
        }
    }

    fn table(&self) -> Option<Table> {
        Some(table(&self.turns))
    }
}

fn table(turns: &[TurnRow]) -> Table {
    let mut table = Table::new([
        Column::left("TURN", "address"),
        Column::right("EXEC", "execution_id").spare(2),
        Column::left("STARTED", "started_at").spare(8),
        Column::right("CALLS", "calls").spare(1),
        Column::right("IN", "input_tokens").spare(4),
        Column::right("OUT", "output_tokens").spare(7),
        Column::right("COST", "cost_usd"),
        Column::right("TOOLS", "tool_calls").spare(3),
        Column::right("ERRORS", "tool_errors").spare(5),
        Column::right("LINES", "").spare(6),
        Column::left("OUTCOME", "outcome"),
        marks::COLUMN,
        Column::prose("PROMPT", "prompt"),
    ]);
    for row in turns {
        let (head, totals) = (&row.head, &row.figures.totals);
        let started = Cell::time(head.started_at.map(|at| at.0));
        let mut cells = vec![Cell::address(&head.address), heads::execution(head), started];
        cells.extend(heads::spend(totals));
        cells.extend([Cell::count(totals.tool_calls), Cell::count(totals.tool_errors)]);
        // An inherited turn's figures count in the session that it came from.
        if head.history == History::Inherited {
            cells[3..].fill(Cell::text(""));
        }
        cells.extend([lines(&row.figures.lines), heads::outcome(head)]);
        cells.extend([marks::cell(&head.marks), heads::prompt(head)]);
        table.row(cells);
    }
    table
}

fn lines(totals: &LineTotals) -> Cell {
    let marked = MARKS.iter().find(|(source, ..)| totals.line_counts_source == Some(*source));
    let mark = marked.map_or("", |(_, mark, _)| mark);
    let text = changed_lines(totals).map(|(added, removed)| format!("{mark}+{added} -{removed}"));
    Cell::text(text.unwrap_or_default())
}

fn changed_lines(totals: &LineTotals) -> Option<(u64, u64)> {
    totals.lines_added.zip(totals.lines_removed).filter(|&counts| counts != (0, 0))
}
