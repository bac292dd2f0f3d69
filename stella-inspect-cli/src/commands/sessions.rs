//! Which sessions are there, and which are live?

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stella_sessions::model::{Depth, Liveness, Session, Status, Trigger, Turn, UseKind};
use stella_sessions::{Address, Problem, SessionRef, Window};
use stella_tendencies::{Prices, once};

use super::Command;
use crate::error::Result;
use crate::query::summary::StoreTime;
use crate::query::{Figures, MarkRow, Query, Reading, Request, Standing, history};
use crate::terminal::{Cell, Column, Render, Screen, Table, format, heads, marks};

pub const COMMAND: Command = Command::new::<SessionsQuery>("sessions", &["sessions"]);

const DEFAULT_LIMIT: usize = 50;

/// Which sessions are there, and which are live? The most recently active come first.
#[derive(Clone, Debug, Default, clap::Args, Deserialize, schemars::JsonSchema)]
#[serde(default)]
#[command(after_help = "\
Examples:
  inspect sessions --live --all        what runs now, anywhere
  inspect sessions --since yesterday --agent codex
  inspect sessions --touching src/cart.py")]
pub struct SessionsQuery {
    /// Only sessions whose process runs now
    #[arg(long)]
    pub live: bool,
    /// Only sessions that changed this file, or with a closing `/` a file in this folder
    #[arg(long, value_name = "PATH")]
    pub touching: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Sessions {
    #[allow(clippy::vec_box, reason = "thousands of large rows are gathered and sorted")]
    pub sessions: Vec<Box<SessionRow>>,
    /// How many more there are.
    pub omitted: usize,
    /// How many registry records are too damaged to name a session.
    pub damaged: usize,
}

/// A session with its figures.
#[derive(Clone, Debug, Serialize)]
pub struct SessionRow {
    pub address: Address,
    pub id: String,
    pub agent: &'static str,
    pub forked_from: Option<String>,
    #[serde(flatten)]
    pub standing: Standing,
    #[serde(flatten)]
    pub tally: Tally,
    /// Whether the agent's registry has a record of it.
    pub registry: bool,
    /// The top folder of its project, as recorded.
    pub project: Option<String>,
    /// The marks on it and within it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub marks: Vec<MarkRow>,
    #[serde(skip)]
    problems: Vec<Problem>,
}

/// What a session's own turns add up to. Counts are `None` if its records could not be read.
#[derive(Clone, Debug, Serialize)]
pub struct Tally {
    /// Lanes, which run beside the conversation, are counted apart.
    pub turns: Option<u64>,
    pub lanes: Option<u64>,
    /// The turns that ran to their end.
    pub resolved: Option<u64>,
    pub first_id: Option<i64>,
    pub last_id: Option<i64>,
    pub first_started_at: Option<StoreTime>,
    pub last_activity_at: Option<StoreTime>,
    #[serde(flatten)]
    pub figures: Figures,
    pub skill_uses: Option<u64>,
    pub mcp_calls: Option<u64>,
}

impl SessionRow {
    pub fn of(session: &Session, prices: &Prices) -> Self {
        let turns = || session.own_turns();
        let is_lane = |turn: &Turn| turn.trigger == Trigger::Lane;
        let is_resolved = |turn: &Turn| turn.outcome.as_ref().is_some_and(|o| o.is_resolved());
        let known = |count: usize| (!session.is_unreadable()).then_some(count as u64);
        let count = |test: &dyn Fn(&Turn) -> bool| known(turns().filter(|turn| test(turn)).count());
        let uses = |kind| known(turns().flat_map(|t| &t.uses).filter(|u| u.kind == kind).count());
        let last_activity = turns().filter_map(|turn| turn.finished_at.or(turn.started_at)).max();
        let is_whole = !session.is_brief;
        let tally = Tally {
            turns: count(&|turn| !is_lane(turn)),
            lanes: count(&is_lane),
            resolved: count(&|turn| !is_lane(turn) && is_resolved(turn)).filter(|_| is_whole),
            first_id: turns().filter_map(|turn| turn.execution).min(),
            last_id: turns().filter_map(|turn| turn.execution).max(),
            first_started_at: turns().filter_map(|turn| turn.started_at).min().map(StoreTime),
            last_activity_at: last_activity.map(StoreTime),
            figures: Figures::of_session(session, prices),
            skill_uses: uses(UseKind::Skill).filter(|_| is_whole),
            mcp_calls: uses(UseKind::Mcp).filter(|_| is_whole),
        };
        Self {
            address: Address::session(&session.id),
            id: session.agents_id().to_owned(),
            agent: session.agent.name,
            forked_from: session.forked_from.clone(),
            standing: Standing::of(session),
            tally,
            registry: session.registered,
            project: None,
            marks: Vec::new(),
            problems: session.problems.clone(),
        }
    }
}

impl Query for SessionsQuery {
    type Answer = Sessions;

    fn answer(&self, request: &Request<'_>) -> Result<Sessions> {
        request.hint_at_scope();
        let listed = request.found().sessions.iter().filter(|found| found.listed);
        let mut candidates: Vec<_> = listed.collect();
        // Dating sessions pays only if it spares reading some.
        if request.window.since.is_some() || candidates.len() > request.limit(DEFAULT_LIMIT) {
            candidates = request.newest_first();
        }
        // Where every session qualifies, those past the limit need not be read to be counted.
        let takes_all = !self.live && self.touching.is_none() && request.window.is_open();
        let unread = if takes_all { request.cut(&mut candidates, DEFAULT_LIMIT) } else { 0 };
        let reading = Reading::of(request);
        let read = |found: &SessionRef| {
            let brief = takes_all.then(|| found.brief()).flatten();
            reading.done(brief.unwrap_or_else(|| request.peek(found, Depth::OwnTotals)))
        };
        // A row has all of its session's calls, whatever the window.
        let rows = once::fold(&candidates, Window::default(), read, |found, session| {
            self.row(request, found, session).map(Box::new)
        });
        let mut sessions: Vec<_> = rows.results.into_iter().flatten().collect();
        sessions.sort_unstable_by(|a, b| {
            (b.standing.updated_at_ms, &b.id).cmp(&(a.standing.updated_at_ms, &a.id))
        });
        let omitted = unread + request.cut(&mut sessions, DEFAULT_LIMIT);
        let projects = request.projects();
        for row in &mut sessions {
            let project = row.standing.workspace.as_ref().and_then(|it| projects.of(it.as_ref()));
            row.project = project.map(|project| project.recorded.display().to_string());
            request.report(std::mem::take(&mut row.problems));
        }
        if sessions.is_empty() && !request.found().sessions.is_empty() {
            request.hint("no session here passes these filters");
        }
        Ok(Sessions { sessions, omitted, damaged: request.found().damaged })
    }
}

impl SessionsQuery {
    fn row(
        &self,
        request: &Request<'_>,
        found: &SessionRef,
        session: &Session,
    ) -> Option<SessionRow> {
        if self.live && session.liveness == Liveness::Unknown {
            request.hint("sessions whose liveness the records cannot tell are left out");
        }
        if session.is_unreadable() {
            request.report(session.problems.iter().cloned());
        }
        let is_wanted = !self.live || session.liveness == Liveness::Live;
        let touches = |path: &String| history::touches(request, found, session, path);
        (is_wanted && request.window.saw(session) && self.touching.as_ref().is_none_or(touches))
            .then(|| SessionRow {
                marks: request.marks_of(session),
                ..SessionRow::of(session, request.prices())
            })
    }
}

impl Render for Sessions {
    fn text(&self, screen: &mut Screen<'_>) {
        screen.table(&self.rows());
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
        Some(self.rows())
    }
}

impl Sessions {
    fn rows(&self) -> Table {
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
            Column::csv("workspace"),
            Column::prose("WORKSPACE", "").spare(2),
            marks::COLUMN,
            Column::prose("TITLE", "title").at_least(20),
        ]);
        let has_several = self.sessions.windows(2).any(|rows| rows[0].project != rows[1].project);
        for row in &self.sessions {
            let standing = &row.standing;
            let updated =
                standing.updated_at_ms.and_then(|ms| Timestamp::from_millisecond(ms).ok());
            let project = row.project.as_deref().filter(|_| has_several).unwrap_or_default();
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
            cells.extend([
                Cell::text(standing.workspace.as_deref().unwrap_or_default()),
                Cell::text(project.rsplit(['/', '\\']).next().unwrap_or(project)),
                marks::cell(&row.marks),
                Cell::text(&standing.title),
            ]);
            table.row(cells);
        }
        table
    }
}
