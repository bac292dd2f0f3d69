//! How often did it retry, loop, compact, get denied?

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Mutex;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stella_sessions::Address;
use stella_sessions::model::{Depth, History, Outcome, Session, Turn};
use stella_tendencies::{Tendencies, Tendency};

use super::{Focus, Query, Request, lock};
use crate::error::Result;

const WORST_TURNS: usize = 10;
const PROMPT_CHARS: usize = 80;

/// How often did it retry, loop, compact or get denied, and in which turns?
#[derive(Clone, Debug, Default, clap::Args, Deserialize)]
#[cfg_attr(feature = "mcp", derive(schemars::JsonSchema))]
#[serde(default)]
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
        let counts = Mutex::new(Counts::default());
        request.each(self.target.as_deref(), Depth::Outline, |focus| {
            request.hint_if_inherited(focus);
            let Focus { session, turn, found, .. } = focus;
            let of_turn = |turn| Tendencies::of_turn(session, turn);
            let tendencies = turn.map_or_else(|| Tendencies::of_session(session), of_turn);
            let own = || focus.turns().iter().filter(|turn| turn.history != History::Inherited);
            let worst: Vec<_> = own().filter_map(|turn| WorstTurn::of(session, turn)).collect();

            let mut counts = lock(&counts);
            if self.target.is_some() {
                counts.address = Some(focus.address_without_call());
                counts.execution_id = turn.and_then(|turn| turn.execution);
            }
            counts.sessions += usize::from(found.listed);
            counts.turns += if found.listed { own().count() } else { 0 };
            counts.tendencies.merge(&tendencies);
            counts.worst_turns.extend(worst);
        })?;
        let mut counts = std::mem::take(&mut *lock(&counts));
        counts.worst_turns.sort_by(|a, b| a.rank().cmp(&b.rank()));
        counts.omitted = request.cut(&mut counts.worst_turns, WORST_TURNS);
        Ok(counts)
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
