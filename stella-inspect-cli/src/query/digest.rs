//! What went wrong, and where first?

use std::cmp::Reverse;
use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use stella_sessions::Address;
use stella_sessions::model::{Depth, History};
use stella_tendencies::Totals;
use stella_tendencies::digest::{self, Diagnosis, Finding, Options};

use super::{Query, Request};
use crate::error::{Error, Result};

/// How many findings fit one screen beside the evidence.
const ON_SCREEN: usize = 10;

/// What went wrong, and where first? Findings with the address of their evidence.
#[derive(Clone, Debug, Default, clap::Args, Deserialize)]
#[cfg_attr(feature = "mcp", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct DigestQuery {
    /// A session or a turn [default: the last session]
    pub target: Option<String>,
    /// Keep only the findings and details of one subject
    #[arg(long, value_enum, default_value_t)]
    pub focus: Subject,
    /// How often a tool call or a cycle must repeat to be a stall [default: 3]
    #[arg(long, value_name = "N")]
    pub min_repeats: Option<usize>,
    /// The most tool calls that a repeating cycle can have [default: 4]
    #[arg(long, value_name = "N")]
    pub max_cycle: Option<usize>,
    /// The share of the context window, from 0 to 1, that is pressure [default: 0.8]
    #[arg(long, value_name = "SHARE")]
    pub context_share: Option<f64>,
    /// The agent's own budget pressure, from 0 to 1, that is pressure [default: 0.6]
    #[arg(long, value_name = "SHARE")]
    pub budget_pressure: Option<f64>,
    /// The size from which a tool's result is large [default: 40000]
    #[arg(long, value_name = "N")]
    pub large_result_bytes: Option<u64>,
}

/// What a digest is narrowed to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
#[cfg_attr(feature = "mcp", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    #[default]
    All,
    Summary,
    Context,
    Tools,
    Tokens,
    Errors,
    Flow,
}

impl From<Subject> for digest::Focus {
    fn from(subject: Subject) -> Self {
        match subject {
            Subject::All => Self::All,
            Subject::Summary => Self::Summary,
            Subject::Context => Self::Context,
            Subject::Tools => Self::Tools,
            Subject::Tokens => Self::Tokens,
            Subject::Errors => Self::Errors,
            Subject::Flow => Self::Flow,
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Digested {
    pub address: Address,
    pub agent: &'static str,
    /// The session's title, or the start of the turn's prompt.
    pub title: Option<String>,
    pub focus: Subject,
    pub options: Options,
    pub totals: Totals,
    /// How many findings `--limit` left out.
    pub omitted: usize,
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
    /// The places of the findings that one screen shows.
    #[serde(skip)]
    pub on_screen: Vec<usize>,
}

impl Query for DigestQuery {
    type Answer = Digested;

    fn answer(&self, request: &Request<'_>) -> Result<Digested> {
        let options = self.options()?;
        let located = request.locate(self.target.as_deref().unwrap_or("last"))?;
        let session = request.read(located.found, Depth::Outline);
        let focus = located.focus(&session)?;
        let turn = focus.turn;
        if turn.is_some_and(|turn| turn.history == History::Inherited) {
            request
                .hint("this turn is inherited: its work counts in the session that it came from");
        }
        let whole = match turn {
            Some(turn) => Diagnosis::of_turn(&session, turn, &options),
            None => Diagnosis::of_session(&session, &options),
        };
        let mut diagnosis = whole.focused(self.focus.into());
        if let Some(file) = located.found.files().first() {
            diagnosis.digest.set_file(file);
        }
        let all = diagnosis.findings.len();
        let kept = foremost(&diagnosis.findings, request.limit(0));
        diagnosis.findings =
            kept.into_iter().map(|place| diagnosis.findings[place].clone()).collect();
        let prices = request.prices();
        Ok(Digested {
            address: focus.address_without_call(),
            agent: session.agent.name,
            title: turn.map_or(session.title.clone(), |turn| Some(turn.prompt.headline(140))),
            focus: self.focus,
            options,
            totals: match turn {
                Some(turn) => Totals::of_turn(&session, turn, prices),
                None => Totals::of_session(&session, prices),
            },
            omitted: all - diagnosis.findings.len(),
            on_screen: foremost(&diagnosis.findings, request.limit(ON_SCREEN)),
            diagnosis,
        })
    }
}

impl DigestQuery {
    fn options(&self) -> Result<Options> {
        let mut options = Options::default();
        options.stalls.min_repeats = self.min_repeats.unwrap_or(options.stalls.min_repeats);
        options.stalls.max_cycle = self.max_cycle.unwrap_or(options.stalls.max_cycle);
        options.context_share = self.context_share.unwrap_or(options.context_share);
        options.budget_pressure = self.budget_pressure.unwrap_or(options.budget_pressure);
        options.large_result_bytes = self.large_result_bytes.unwrap_or(options.large_result_bytes);
        let is_share = |share| (0.0..=1.0).contains(&share);
        let checks = [
            (options.stalls.min_repeats >= 2, "--min-repeats must be at least 2"),
            ((1..=100).contains(&options.stalls.max_cycle), "--max-cycle must be from 1 to 100"),
            (is_share(options.context_share), "--context-share must be from 0 to 1"),
            (is_share(options.budget_pressure), "--budget-pressure must be from 0 to 1"),
        ];
        let broken = checks.into_iter().find(|(holds, _)| !holds);
        broken.map_or(Ok(options), |(_, rule)| Err(Error::usage(rule)))
    }
}

/// The places of at most `most` findings, in order. The first of each kind is taken before the
/// second of any, so that a hundred failed commands hide no stall; after that, longer runs win.
fn foremost(findings: &[Finding], most: usize) -> Vec<usize> {
    let mut seen = HashSet::new();
    let ranks = findings.iter().enumerate().map(|(place, finding)| {
        let is_repeat = !seen.insert(finding.kind);
        (is_repeat, Reverse(if is_repeat { finding.count } else { 0 }), place)
    });
    let mut ranks: Vec<_> = ranks.collect();
    ranks.sort_unstable();
    let mut places: Vec<_> = ranks.into_iter().take(most).map(|(.., place)| place).collect();
    places.sort_unstable();
    places
}
