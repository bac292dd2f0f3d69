//! Which tools ran, failed, were slow?

use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use stella_sessions::model::{Depth, Fact};
use stella_tendencies::tools::{Denial, Row, Sequence, ToolStats};

use super::{Query, Request, lock};
use crate::error::{Error, Result};

const LENGTH: usize = 2;
const LONGEST: usize = 16;
const MIN_COUNT: u64 = 3;
/// How many sequences and denials are listed by default.
const LISTED: usize = 10;

/// Which tools ran, failed or were slow, in what order, and what was denied?
#[derive(Clone, Debug, clap::Args, Deserialize)]
#[cfg_attr(feature = "mcp", derive(schemars::JsonSchema))]
#[serde(default)]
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
        request.each(self.target.as_deref(), Depth::Outline, |focus| {
            request.hint_if_inherited(focus);
            let more = ToolStats::of_turns(focus.session, focus.turns(), self.length);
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
