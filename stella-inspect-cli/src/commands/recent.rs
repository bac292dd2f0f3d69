//! What happened here lately?

use std::cmp::Reverse;

use jiff::Timestamp;
use serde::Serialize;
use stella_sessions::model::{Depth, Trigger};
use stella_sessions::{Address, Problem, SessionRef};
use stella_tendencies::Totals;

use crate::error::Result;
use crate::query::summary::TurnHead;
use crate::query::{MarkRow, Query, Request, Standing};
use crate::terminal::{Cell, Column, Render, Screen, Table, format, heads, marks, style};

const DEFAULT_LIMIT: usize = 40;
/// Sessions are read at least this many at a time, until no later one can have a recent enough turn.
const BATCH: usize = 8;

/// The latest turns, under their sessions.
#[derive(Clone, Copy, Debug, Default)]
pub struct RecentQuery;

#[derive(Debug, Serialize)]
pub struct Recent {
    /// Newest first.
    pub rows: Vec<RecentTurn>,
    /// The sessions of those turns, in the order of their newest.
    pub sessions: Vec<RecentSession>,
    /// How many earlier turns the sessions that were read have.
    pub omitted: usize,
    /// How many older sessions were not read.
    pub omitted_sessions: usize,
}

#[derive(Debug, Serialize)]
pub struct RecentTurn {
    #[serde(flatten)]
    pub head: TurnHead,
    pub session: String,
    pub agent: &'static str,
    #[serde(flatten)]
    pub totals: Totals,
}

#[derive(Debug, Serialize)]
pub struct RecentSession {
    pub address: Address,
    pub agent: &'static str,
    #[serde(flatten)]
    pub standing: Standing,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub marks: Vec<MarkRow>,
    #[serde(skip)]
    problems: Vec<Problem>,
    /// Whether it may have had a turn in the answer, had its records been readable.
    #[serde(skip)]
    is_unreadable: bool,
}

impl RecentTurn {
    fn started_at(&self) -> Option<Timestamp> {
        self.head.started_at.map(|at| at.0)
    }
}

impl Query for RecentQuery {
    type Answer = Recent;

    fn answer(&self, request: &Request<'_>) -> Result<Recent> {
        request.hint_at_scope();
        let limit = request.limit(DEFAULT_LIMIT);
        let candidates = request.all_newest_first();
        let (mut rows, mut sessions, mut omitted) = (Vec::<RecentTurn>::new(), Vec::new(), 0);
        let mut unread = &candidates[..];
        while let [next, ..] = unread
            && rows.get(limit - 1).is_none_or(|oldest| oldest.started_at() <= next.last_active())
        {
            let size = BATCH.max(limit / 4).max(sessions.len() / 2);
            let (batch, rest) = unread.split_at(unread.len().min(size));
            for (session, turns) in request.map(batch, |found| read(request, found)) {
                if session.is_unreadable {
                    request.report(session.problems.iter().cloned());
                }
                sessions.push(session);
                rows.extend(turns);
            }
            rows.sort_by_key(|row| {
                Reverse((row.started_at(), row.head.execution_id, row.head.turn))
            });
            omitted += request.cut(&mut rows, DEFAULT_LIMIT);
            unread = rest;
        }
        let mut newest = std::collections::HashMap::new();
        for (index, row) in rows.iter().enumerate() {
            newest.entry(&row.session).or_insert(index);
        }
        sessions.retain(|session| newest.contains_key(&session.address.session));
        sessions.sort_by_key(|session| newest.get(&session.address.session).copied());
        request.report(sessions.iter().flat_map(|session| session.problems.iter().cloned()));
        let omitted_sessions = unread.iter().filter(|found| found.listed).count();
        Ok(Recent { rows, sessions, omitted, omitted_sessions })
    }
}

fn read(request: &Request<'_>, found: &SessionRef) -> (RecentSession, Vec<RecentTurn>) {
    let session = request.peek(found, Depth::Totals);
    let (agent, is_active) = (session.agent.name, request.window.saw(&session));
    let turns =
        session.own_turns().filter(|turn| is_active && turn.trigger != Trigger::Housekeeping);
    let marks = request.marks_of(&session);
    let rows = turns.map(|turn| RecentTurn {
        head: TurnHead::of(&session, turn, usize::MAX).with_marks(&marks),
        session: session.id.clone(),
        agent,
        totals: Totals::of_turn(&session, turn, request.prices()),
    });
    let rows = rows.collect();
    let (address, standing) = (Address::session(&session.id), Standing::of(&session));
    (
        RecentSession {
            address,
            agent,
            standing,
            marks,
            problems: session.problems.clone(),
            is_unreadable: session.is_unreadable(),
        },
        rows,
    )
}

const COLUMNS: [Column; 10] = [
    Column::left("TURN", "address"),
    Column::right("EXEC", "execution_id").spare(1),
    Column::left("STARTED", "started_at").spare(3),
    Column::right("CALLS", "calls").spare(2),
    Column::right("IN", "input_tokens").spare(4),
    Column::right("OUT", "output_tokens").spare(5),
    Column::right("COST", "cost_usd"),
    Column::left("OUTCOME", "outcome"),
    marks::COLUMN,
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
                marks::cell(&session.marks),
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
    cells.extend([heads::outcome(head), marks::cell(&head.marks), heads::prompt(head)]);
    cells
}
