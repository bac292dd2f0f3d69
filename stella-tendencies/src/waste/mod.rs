//! Money that bought nothing new, with the calls that show it.
//!
//! Each dollar is in one row only. The [`Kind`]s claim in the order of their declaration: a rewound
//! call counts whole and nowhere else, and a large result that a cache miss sent again pays only
//! the price of a read there. These are facts about the records, not a judgement of the work.
//!
//! ```
//! use stella_sessions::SessionRef;
//! use stella_sessions::model::Depth;
//! use stella_tendencies::Prices;
//! use stella_tendencies::waste::{Findings, Options, Waste};
//!
//! fn print_waste(found: &SessionRef) {
//!     let (session, mut contexts) = found.open(Depth::Outline);
//!     let (prices, options) = (Prices::embedded(), Options::default());
//!     let findings = Findings::of(&session, &mut *contexts, &prices, &options, |_| true);
//!     for row in Waste::of([findings]).rows {
//!         println!("{}: {}, {:?}", row.kind.as_str(), row.label, row.cost_usd);
//!     }
//! }
//! ```

mod findings;
mod runs;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use stella_sessions::Address;

pub use self::findings::Findings;
use self::findings::{Finding, Subject};
use crate::cache::{self, Cause};
use crate::tokens::Charge;
use crate::{Spend, Usd};

/// The thresholds of what counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The fewest tokens of a result that is oversized.
    pub min_result_tokens: u64,
    /// The fewest calls in a row that are a loop or a run of failures.
    pub min_run: usize,
    /// What a cache miss is.
    pub cache: cache::Options,
}

impl Default for Options {
    /// 10,000 tokens and three calls.
    fn default() -> Self {
        Self { min_result_tokens: 10_000, min_run: 3, cache: cache::Options::default() }
    }
}

/// What the money went on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// The calls of turns that were rewound, input and output.
    Rewound,
    /// What calls paid above a read for a prefix that the call before had sent.
    CacheMiss,
    /// Calls that asked for what one just before had, and got the same.
    Loop,
    /// The calls after the first of a run in which every tool call failed.
    FailureRun,
    /// Carrying the definitions of an MCP server none of whose tools was called.
    UnusedServer,
    /// Carrying the definition of a tool that was never called.
    UnusedTool,
    /// Carrying a file that was read again, unchanged, while the context still held it.
    Reread,
    /// Carrying a result of [many tokens](Options::min_result_tokens).
    OversizedResult,
}

impl Kind {
    /// The word as it is serialised.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Rewound => "rewound",
            Self::CacheMiss => "cache_miss",
            Self::Loop => "loop",
            Self::FailureRun => "failure_run",
            Self::UnusedServer => "unused_server",
            Self::UnusedTool => "unused_tool",
            Self::Reread => "reread",
            Self::OversizedResult => "oversized_result",
        }
    }
}

/// One thing that money went on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// What sort of thing.
    pub kind: Kind,
    /// The tool, server, file, command, prompt or cause.
    pub label: String,
    /// Why the cache missed, in a row of misses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// How many: rewound turns, misses, calls after the first of a run, repeated reads, or the
    /// calls that carried a definition or an oversized result.
    pub count: u64,
    /// The tokens that were paid for, summed over calls.
    pub tokens: u64,
    /// Their cost; `None` if none has a price.
    pub cost_usd: Option<Usd>,
    /// The tokens that the cost leaves out for want of a price.
    pub unpriced_tokens: u64,
    /// The first of the evidence.
    pub address: Option<Address>,
    /// The calls or turns that show it, the costliest first.
    pub evidence: Vec<Address>,
}

/// The sum of some rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Sum {
    /// How many rows.
    pub rows: usize,
    /// Their tokens.
    pub tokens: u64,
    /// Their cost; `None` if there are rows and none has one.
    pub cost_usd: Option<Usd>,
    /// The tokens that the cost leaves out for want of a price.
    pub unpriced_tokens: u64,
}

impl Sum {
    /// Adds up `rows`.
    pub fn of<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Self {
        let (mut charge, mut count) = (Charge::default(), 0);
        for &Row { tokens, unpriced_tokens, cost_usd, .. } in rows {
            charge += Charge { tokens, unpriced_tokens, priced: cost_usd.unwrap_or_default() };
            count += 1;
        }
        let Charge { tokens, unpriced_tokens, .. } = charge;
        Self { rows: count, tokens, cost_usd: charge.cost_usd(), unpriced_tokens }
    }
}

/// The waste of any number of sessions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Waste {
    /// The costliest first.
    pub rows: Vec<Row>,
    /// All that the calls spent, waste or not.
    pub spend: Spend,
    /// The models of the calls that have no cost.
    pub unpriced_models: BTreeSet<String>,
    /// The sessions that do not record their tool definitions, so that unused ones cannot show.
    pub sessions_without_tools: usize,
}

impl Waste {
    /// Puts sessions together. A tool is unused only if none of them called it.
    pub fn of(sessions: impl IntoIterator<Item = Findings>) -> Self {
        let (mut waste, mut used, mut found) = (Self::default(), BTreeSet::new(), Vec::new());
        for session in sessions {
            waste.spend.merge(&session.spend);
            waste.unpriced_models.extend(session.unpriced_models);
            waste.sessions_without_tools += usize::from(session.lacks_tools);
            used.extend(session.used);
            found.push(session.found);
        }
        let servers: BTreeSet<_> = used.iter().filter_map(|tool| server_of(tool)).collect();
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (session, found) in found.into_iter().enumerate() {
            for mut finding in found {
                if let Subject::Definition(tool) = &finding.subject {
                    if used.contains(tool) {
                        continue;
                    }
                    if let Some(server) = server_of(tool).filter(|it| !servers.contains(it)) {
                        (finding.kind, finding.label) = (Kind::UnusedServer, server.to_owned());
                        finding.subject = Subject::Definition(finding.label.clone());
                    }
                }
                let within = matches!(finding.subject, Subject::Own(_)).then_some(session);
                let key = (finding.kind, within, finding.subject.clone());
                groups.entry(key).or_default().push((session, finding));
            }
        }
        waste.rows.extend(groups.into_values().filter_map(row));
        waste.rows.sort_by_key(|row| Reverse((row.cost_usd, row.tokens)));
        waste
    }

    /// The sums by kind, the costliest first.
    pub fn kinds(&self) -> Vec<(Kind, Sum)> {
        let kinds: BTreeSet<_> = self.rows.iter().map(|row| row.kind).collect();
        let sum = |kind| (kind, Sum::of(self.rows.iter().filter(|row| row.kind == kind)));
        let mut sums: Vec<_> = kinds.into_iter().map(sum).collect();
        sums.sort_by_key(|(_, sum)| Reverse((sum.cost_usd, sum.tokens)));
        sums
    }
}

/// The MCP server that a tool's name tells of.
fn server_of(tool: &str) -> Option<&str> {
    let name = tool.strip_prefix("mcp__")?;
    Some(name.split_once("__").map_or(name, |(server, _)| server))
}

/// One row of findings, each with the number of its session.
fn row(mut findings: Vec<(usize, Finding)>) -> Option<Row> {
    findings.sort_by_key(|(_, it)| Reverse((it.charge.priced, it.charge.tokens)));
    let (mut charge, mut counts) = (Charge::default(), BTreeMap::<_, u64>::new());
    for (session, finding) in &findings {
        charge += finding.charge;
        let count = counts.entry(session).or_default();
        // One call carries all of a server's tools.
        let is_server = finding.kind == Kind::UnusedServer;
        *count = if is_server { finding.count.max(*count) } else { finding.count + *count };
    }
    let mut listed = BTreeSet::new();
    let evidence = findings.iter().flat_map(|(_, finding)| &finding.evidence);
    let evidence: Vec<_> = evidence.filter(|&address| listed.insert(address)).cloned().collect();
    let (_, first) = findings.first()?;
    Some(Row {
        kind: first.kind,
        label: first.label.clone(),
        cause: if let Subject::Cause(cause) = first.subject { Some(cause) } else { None },
        count: counts.values().sum(),
        tokens: charge.tokens,
        cost_usd: charge.cost_usd(),
        unpriced_tokens: charge.unpriced_tokens,
        address: evidence.first().cloned(),
        evidence,
    })
}
