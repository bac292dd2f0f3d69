//! How often did it retry, loop, compact, get denied?

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stella_sessions::model::{Depth, History, Outcome, Session, Turn};
use stella_sessions::{Address, Selection};
use stella_tendencies::{Gap, Tendencies, Tendency};

use super::Command;
use crate::error::Result;
use crate::query::{Query, Request};
use crate::terminal::{Cell, Column, Render, Screen, Table, format, style};

pub const COMMAND: Command = Command::new::<TendenciesQuery>("tendencies", &["worst_turns"]);

const WORST_TURNS: usize = 10;
const PROMPT_CHARS: usize = 80;

/// How often did it retry, loop, compact or get denied, and in which turns?
#[derive(Clone, Debug, Default, clap::Args, Deserialize, schemars::JsonSchema)]
#[serde(default)]
#[command(after_help = "\
Examples:
  inspect tendencies --since 7d        this week's retries, loops and denials, and the worst turns
  inspect tendencies last:2")]
pub struct TendenciesQuery {
    /// A session or turn; by default the whole workspace
    pub target: Option<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Counts {
    /// The session or turn that was named.
    pub address: Option<Address>,
    pub execution_id: Option<i64>,
    /// How many sessions and turns the counts cover.
    pub sessions: usize,
    pub turns: usize,
    #[serde(flatten)]
    pub tendencies: Tendencies,
    /// The turns with the most incidents, and among equals the newest, first.
    pub worst_turns: Vec<WorstTurn>,
    /// The turns with incidents that are past the limit.
    pub omitted: usize,
}

#[derive(Debug, Serialize)]
pub struct WorstTurn {
    pub address: Address,
    pub execution_id: Option<i64>,
    pub started_at: Option<Timestamp>,
    pub prompt: String,
    pub outcome: Option<Outcome>,
    pub incidents: u64,
    /// Its counts that are not 0, without routine policy verdicts.
    pub counts: BTreeMap<Tendency, u64>,
}

impl Query for TendenciesQuery {
    type Answer = Counts;

    fn answer(&self, request: &Request<'_>) -> Result<Counts> {
        let parts = request.each_once(self.target.as_deref(), Depth::Outline, |selection| {
            request.hint_if_inherited(selection);
            let Selection { session, turn, found, .. } = selection;
            let of_turn = |turn| Tendencies::of_turn(session, turn);
            let tendencies = turn.map_or_else(|| Tendencies::of_session(session), of_turn);
            let own = || selection.turns().iter().filter(|turn| is_own(turn));
            Counts {
                address: self.target.as_ref().map(|_| selection.address_without_call()),
                execution_id: turn.and_then(|turn| turn.execution),
                sessions: usize::from(found.listed),
                turns: if found.listed { own().count() } else { 0 },
                tendencies,
                worst_turns: own().filter_map(|turn| WorstTurn::of(session, turn)).collect(),
                omitted: 0,
            }
        })?;
        let mut counts = parts.into_iter().reduce(Counts::merged).unwrap_or_default();
        counts.worst_turns.sort_by(|a, b| a.rank().cmp(&b.rank()));
        counts.omitted = request.cut(&mut counts.worst_turns, WORST_TURNS);
        Ok(counts)
    }
}

/// Whether `turn` is neither inherited nor all a copy.
fn is_own(turn: &Turn) -> bool {
    turn.history != History::Inherited
        && (turn.events.is_empty() || turn.own_events().next().is_some())
}

impl Counts {
    fn merged(mut self, other: Self) -> Self {
        self.sessions += other.sessions;
        self.turns += other.turns;
        self.tendencies.merge(&other.tendencies);
        self.worst_turns.extend(other.worst_turns);
        self
    }
}

impl WorstTurn {
    /// `None` for a clean turn.
    fn of(session: &Session, turn: &Turn) -> Option<Self> {
        let tendencies = Tendencies::of_turn(session, turn);
        let counts = Tendency::ALL.iter().map(|&tendency| (tendency, tendencies.notable(tendency)));
        (tendencies.incidents() > 0).then(|| Self {
            address: Address::turn(&session.id, turn.number),
            execution_id: turn.execution,
            started_at: turn.started_at,
            prompt: turn.prompt.headline(PROMPT_CHARS),
            outcome: turn.outcome.clone(),
            incidents: tendencies.incidents(),
            counts: counts.filter(|&(_, count)| count > 0).collect(),
        })
    }

    fn rank(&self) -> impl Ord {
        (Reverse(self.incidents), Reverse(self.started_at), &self.address)
    }
}

impl Render for Counts {
    fn text(&self, screen: &mut Screen<'_>) {
        if self.tendencies.sessions() == 0 {
            return screen.line(style::PLAIN, "No sessions.");
        }
        let scope = match &self.address {
            Some(address) => screen.address(address),
            None => format::counted(self.sessions, "session"),
        };
        let is_turn = self.address.as_ref().is_some_and(|address| address.turn.is_some());
        let turns = (!is_turn).then(|| format::counted(self.turns, "turn"));
        screen.line(style::STRONG, format::dotted([Some(scope), turns]));
        screen.newline();
        screen.table(&self.counts_table());
        if !is_turn && !self.worst_turns.is_empty() {
            screen.newline();
            screen.table(&self.worst_table());
            screen.omitted(self.omitted, "turn");
        }
        if let Some(worst) = self.worst_turns.first() {
            screen.suggest(format!("inspect {} replays it", screen.address(&worst.address)));
        }
    }

    fn table(&self) -> Option<Table> {
        Some(self.counts_table())
    }
}

impl Counts {
    fn counts_table(&self) -> Table {
        let mut table = Table::new([
            Column::left("TENDENCY", ""),
            Column::csv("tendency"),
            Column::right("COUNT", "count"),
            Column::prose("DETAIL", ""),
            Column::csv("sessions_not_recording"),
        ]);
        for &tendency in Tendency::ALL {
            let (count, gap) = (self.tendencies.count(tendency), self.tendencies.gap(tendency));
            let kinds = self.tendencies.kinds(tendency).into_iter().flatten();
            let kinds =
                kinds.map(|(kind, count)| Some(format!("{kind} {}", format::grouped(*count))));
            let unknown = gap.map(|gap| describe(gap, count.is_some()));
            let bare = self.tendencies.unsized_compactions();
            let bare = (tendency == Tendency::TokensReclaimed && bare > 0)
                .then(|| format!("no sizes recorded for {}", format::counted(bare, "compaction")));
            let style =
                if self.tendencies.notable(tendency) > 0 { style::PLAIN } else { style::FAINT };
            table.row([
                Cell::text(label(tendency)).styled(style),
                Cell::text(tendency.as_str()),
                Cell::count(count).styled(style),
                Cell::text(format::dotted(kinds.chain([unknown, bare]))).styled(style::FAINT),
                Cell::count(gap.map_or(0, |gap| gap.sessions as u64)),
            ]);
        }
        table
    }

    fn worst_table(&self) -> Table {
        let mut table = Table::new([
            Column::left("WORST TURNS", ""),
            Column::left("STARTED", "").spare(2),
            Column::left("OUTCOME", "").spare(1),
            Column::prose("INCIDENTS", ""),
            Column::prose("PROMPT", ""),
        ]);
        for turn in &self.worst_turns {
            table.row([
                Cell::address(&turn.address),
                Cell::time(turn.started_at),
                Cell::known(turn.outcome.as_ref().map(|outcome| outcome.as_str())),
                Cell::text(incidents(turn)),
                Cell::text(&turn.prompt).styled(style::FAINT),
            ]);
        }
        table
    }
}

pub(super) fn label(tendency: Tendency) -> String {
    tendency.as_str().replace('_', " ")
}

fn incidents(turn: &WorstTurn) -> String {
    let counts = turn.counts.iter().filter(|(tendency, _)| **tendency != Tendency::TokensReclaimed);
    counts
        .map(|(&tendency, count)| format!("{} {count}", label(tendency)))
        .collect::<Vec<_>>()
        .join(", ")
}

fn describe(gap: Gap, others_tell: bool) -> String {
    let place = others_tell.then(|| format!(" in {}", format::counted(gap.sessions, "session")));
    let place = place.unwrap_or_default();
    match gap.at_least {
        0 => format!("not recorded{place}"),
        seen if others_tell => format!("at least {seen} more{place}, where not all are recorded"),
        seen => format!("at least {seen}; not all are recorded"),
    }
}
