//! What went wrong in a session, and where first.
//!
//! ```
//! use stella_sessions::SessionRef;
//! use stella_sessions::model::Depth;
//! use stella_tendencies::digest::{Diagnosis, Options, depth_needed};
//!
//! fn print_findings(found: &SessionRef) {
//!     let mut session = found.read(Depth::Outline);
//!     if let Some(depth) = depth_needed(&session, None) {
//!         session = found.read(depth);
//!     }
//!     for finding in Diagnosis::of_session(&session, &Options::default()).findings {
//!         println!("{} {}: {}", finding.address, finding.kind.as_str(), finding.message);
//!     }
//! }
//! ```

mod assemble;
mod attempts;
mod commands;
mod depth;
mod evidence;
mod failures;
mod finding;
mod incidents;
mod output;
mod pressure;
mod side;
mod tool_trouble;
mod unknown;
mod v2;

use std::cmp::Reverse;
use std::collections::HashSet;

use serde::Serialize;
use stella_sessions::Address;
use stella_sessions::model::{Event, History, Session, Turn};

pub use self::depth::depth_needed;
pub use self::evidence::{Evidence, LargeResult, PeakContext};
pub(crate) use self::failures::has_succeeded;
pub use self::finding::{Finding, FindingKind};
use self::pressure::Windows;
pub use self::unknown::Unknown;
pub use self::v2::Digest;
use crate::stalls::{self, Stall};

/// The thresholds of a [`Diagnosis`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Options {
    /// What counts as a stall.
    #[serde(flatten)]
    pub stalls: stalls::Options,
    /// The share of a model's context window from which a prompt is a finding.
    pub context_share: f64,
    /// The pressure, by an agent's own measure from 0 to 1, from which a turn is a finding.
    pub budget_pressure: f64,
    /// The size from which a tool's result is a finding.
    pub large_result_bytes: u64,
}

impl Default for Options {
    /// 80% of the window, a pressure of 0.6, and 40,000 bytes.
    fn default() -> Self {
        Self {
            stalls: stalls::Options::default(),
            context_share: 0.8,
            budget_pressure: 0.6,
            large_result_bytes: 40_000,
        }
    }
}

/// The part of a [`Diagnosis`] to keep. No focus changes a total.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Focus {
    /// Everything.
    #[default]
    All,
    /// Every finding, and the digest without its calls, tool calls and sub-agents.
    Summary,
    /// Context pressure, compactions and large results.
    Context,
    /// Failed, refused, repeated and large tool calls.
    Tools,
    /// Usage call by call, and what makes prompts large.
    Tokens,
    /// Whatever failed or was refused.
    Errors,
    /// Stalls, compactions, interruptions, and how turns and sub-agents ended.
    Flow,
}

/// The findings of a session or of one turn, with the figures behind them.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// What went wrong, in the order it happened. A clean turn has none.
    pub findings: Vec<Finding>,
    /// The figures to read the findings against.
    pub evidence: Evidence,
    /// What the records cannot tell, so that no finding of it means nothing.
    pub unknown: Vec<Unknown>,
    /// The session's figures, turn by turn.
    pub digest: Digest,
}

impl Diagnosis {
    /// Diagnoses all of `session`. Read it at `Depth::Outline` or deeper: `Depth::Totals` has no
    /// evidence, so it gives no findings, and says so in [`unknown`](Self::unknown).
    pub fn of_session(session: &Session, options: &Options) -> Self {
        Self::of(session, None, options)
    }

    /// As [`of_session`](Self::of_session), for one turn of `session`.
    pub fn of_turn(session: &Session, turn: &Turn, options: &Options) -> Self {
        Self::of(session, Some(turn), options)
    }

    fn of(session: &Session, turn: Option<&Turn>, options: &Options) -> Self {
        let extent = Extent::new(session, turn, options);
        let digest = assemble::digest(&extent);
        let evidence = Evidence::of(&extent, &digest);
        let mut findings = Vec::new();
        if session.depth.wants_events() {
            findings.extend(tool_trouble::findings(&extent, options));
            findings.extend(incidents::findings(&extent));
            findings.extend(pressure::findings(&extent, options));
        }
        // What has no call of its own ends its turn, and what has no turn ends the session.
        findings.sort_by_key(|finding| {
            let Address { turn, call, .. } = finding.address;
            // Failures and denials are in order among themselves already.
            let rank = if finding.kind == FindingKind::Denial {
                FindingKind::ToolFailure
            } else {
                finding.kind
            };
            (turn.unwrap_or(u32::MAX), call.unwrap_or(u32::MAX), rank)
        });
        Self { findings, unknown: Unknown::of(&extent, &evidence), evidence, digest }
    }

    /// The same, with only what `focus` is about.
    #[must_use]
    pub fn focused(mut self, focus: Focus) -> Self {
        self.findings.retain(|finding| finding.kind.is_in(focus));
        self.digest.narrow(focus);
        self
    }

    /// The `most` findings that say most, in the order they happened. Minor ones are taken last.
    /// The first of each kind is taken before the second of any, so that a hundred failed commands
    /// hide no stall; after that, longer runs win.
    pub fn foremost(&self, most: usize) -> Vec<&Finding> {
        let mut kinds = HashSet::new();
        let ranks = self.findings.iter().enumerate().map(|(place, finding)| {
            let is_repeat = !kinds.insert((finding.minor, finding.kind));
            (finding.minor, is_repeat, Reverse(if is_repeat { finding.count } else { 0 }), place)
        });
        let mut ranks: Vec<_> = ranks.collect();
        ranks.sort_unstable();
        ranks.truncate(most);
        ranks.sort_unstable_by_key(|(.., place)| *place);
        ranks.into_iter().map(|(.., place)| &self.findings[place]).collect()
    }
}

/// The work that is diagnosed. None of it is inherited.
struct Extent<'a> {
    session: &'a Session,
    /// The one turn that is asked about.
    only: Option<&'a Turn>,
    /// The turns, each with its stalls.
    turns: Vec<(&'a Turn, Vec<Stall<'a>>)>,
    windows: Windows<'a>,
}

/// An event and where it stands.
#[derive(Clone, Copy)]
struct Seen<'a> {
    turn: Option<&'a Turn>,
    /// The call that it is, or that its actor last made.
    call: Option<u32>,
    event: &'a Event,
}

impl<'a> Extent<'a> {
    fn new(session: &'a Session, only: Option<&'a Turn>, options: &Options) -> Self {
        let turns = only.map_or(&session.turns[..], std::slice::from_ref).iter();
        let own = turns.filter(|turn| turn.history != History::Inherited);
        let turns = own.map(|turn| (turn, Stall::in_turn(turn, &options.stalls))).collect();
        Self { session, only, turns, windows: Windows::of(session) }
    }

    fn events(&self) -> impl Iterator<Item = Seen<'a>> {
        self.turns.iter().flat_map(|(turn, _)| Seen::in_turn(turn)).chain(self.loose())
    }

    /// The events outside any turn.
    fn loose(&self) -> impl Iterator<Item = Seen<'a>> {
        let events =
            self.session.loose_events.iter().filter(|e| self.only.is_none() && !e.inherited);
        events.map(|event| Seen { turn: None, call: None, event })
    }

    fn address(&self, turn: Option<&Turn>, call: Option<u32>) -> Address {
        let id = &self.session.id;
        turn.map_or_else(|| Address::session(id), |turn| Address::call(id, turn.number, call))
    }

    fn address_of(&self, seen: &Seen<'_>) -> Address {
        self.address(seen.turn, seen.call)
    }
}

impl<'a> Seen<'a> {
    fn in_turn(turn: &'a Turn) -> impl Iterator<Item = Self> + use<'a> {
        let own = turn.events_by_call().filter(|(_, event)| !event.inherited);
        own.map(move |(call, event)| Self { turn: Some(turn), call, event })
    }
}

/// `text` trimmed and cut to `most` characters, the closing `…` among them.
fn preview(text: &str, most: usize) -> String {
    let text = text.trim();
    match text.chars().nth(most) {
        None => text.to_owned(),
        Some(_) => text.chars().take(most - 1).chain(['…']).collect(),
    }
}

fn sum(counts: impl IntoIterator<Item = u64>) -> u64 {
    counts.into_iter().fold(0, u64::saturating_add)
}

/// `1 call`, `2 calls`.
fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
