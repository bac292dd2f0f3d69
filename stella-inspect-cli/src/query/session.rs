//! What did one session do?

use serde::{Deserialize, Serialize};
use stella_sessions::Address;
use stella_sessions::model::{Depth, Turn};

use super::sessions::{SessionRow, Tally};
use super::summary::TurnRow;
use super::{Query, Request, Residue, Standing, history};
use crate::error::Result;

const DEFAULT_LIMIT: usize = 500;
const PROMPT_CHARS: usize = 240;

/// One session: its totals, its turns with cost, tokens, tools and outcome, and what it left behind.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(feature = "mcp", derive(schemars::JsonSchema))]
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
    #[serde(flatten)]
    pub standing: Standing,
    /// The standing again, if the agent's registry has a record of the session.
    pub registry: Option<Standing>,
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
        let (session, _) = request.open(found, Depth::Outline);
        let SessionRow { address, id, agent, forked_from, standing, mut tally, registry } =
            SessionRow::of(&session, request.prices());
        let omitted = session.turns.len().saturating_sub(request.limit(DEFAULT_LIMIT));
        let (by_turn, in_all) = history::line_totals(request, found, &session);
        tally.figures.lines = in_all.unwrap_or(tally.figures.lines);
        let row = |turn: &Turn| {
            let mut row = TurnRow::of(&session, turn, PROMPT_CHARS, request.prices());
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
            registry: registry.then(|| standing.clone()),
            standing,
            totals: tally,
            turns: session.turns[omitted..].iter().map(row).collect(),
            turns_truncated: omitted > 0,
            omitted,
            residue: Residue::of(&session),
            files: found.files().iter().map(|file| file.to_string_lossy().into_owned()).collect(),
        })
    }
}
