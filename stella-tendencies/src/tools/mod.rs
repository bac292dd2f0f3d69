//! Which tools ran, failed or were slow, in what order, and what was refused.
//!
//! ```
//! use stella_sessions::model::Session;
//! use stella_tendencies::tools::ToolStats;
//!
//! fn print_tools(session: &Session) {
//!     for tool in ToolStats::of_turns(session, &session.turns, 2).rows() {
//!         println!("{}: {} calls, median {:?} ms", tool.name, tool.calls, tool.p50_ms);
//!     }
//! }
//! ```

mod commands;
mod failures;
mod recipes;
mod steps;

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;
use stella_sessions::Address;
use stella_sessions::model::{Fact, Session, Text, ToolCall, ToolOutcome, Turn};

pub use self::failures::Failure;
pub use self::recipes::{Recipe, Recipes};
use crate::coverage::Coverage;

/// The most characters that are kept of a denied command, and of the reason.
const HEADLINE_CHARS: usize = 200;

/// The figures of one tool: its calls by outcome, their durations and the size of their results.
///
/// The percentile *p* of *n* ascending durations is the one at index min(⌊*n*·*p*⌋, *n* − 1). Only
/// calls that finished and whose duration is recorded count towards it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// The tool.
    pub name: String,
    /// Its calls, however they ended.
    pub calls: u64,
    /// Those that failed or were denied.
    pub errors: u64,
    /// Those of the errors that are recorded as denials; `None` if no caller records denials.
    pub denied: Option<u64>,
    /// Those that were stopped or given up.
    pub abandoned: u64,
    /// Those with no recorded result.
    pub unfinished: u64,
    /// The median duration.
    pub p50_ms: Option<u64>,
    /// The 90th percentile.
    pub p90_ms: Option<u64>,
    /// The 99th percentile.
    pub p99_ms: Option<u64>,
    /// The longest duration.
    pub max_ms: Option<u64>,
    /// The size of the results whose size is recorded.
    pub bytes_out: Option<u64>,
    /// The model call that last used the tool.
    pub address: Option<Address>,
    /// The model call whose use of it took longest.
    pub slowest: Option<Address>,
    /// The model call whose use of it last ended in an error.
    pub last_error: Option<Address>,
}

/// Steps that followed each other.
///
/// A step is the tools that one reply called, so parallel calls are one step, such as
/// `Grep + Read`. A sequence stays within one turn and one actor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Sequence {
    /// The steps, joined by ` → `.
    pub sequence: String,
    /// How often they followed each other; runs may overlap.
    pub count: u64,
    /// The model call that last began them.
    pub address: Address,
}

/// A command that a rule or a person refused.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Denial {
    /// The tool.
    pub tool: String,
    /// The start of the command, path or other subject that it was called with.
    pub command: String,
    /// How often it was refused.
    pub count: u64,
    /// The start of the person's reason the last time, or else of what the model was told.
    pub reason: String,
    /// The model call that last asked for it.
    pub address: Address,
    /// Every model call that did, oldest first.
    pub addresses: Vec<Address>,
}

/// When and where something happened. The greatest of several is the latest, whatever their order.
type Occurrence = (Option<Timestamp>, Address);

/// What gives the name that a tool call is counted under.
type Namer = fn(&ToolCall) -> Cow<'_, str>;

/// The tool calls of any number of turns. Folding parts and merging them equals folding the whole.
#[derive(Clone, Debug, Default)]
pub struct ToolStats {
    tools: BTreeMap<String, Tally>,
    sequences: BTreeMap<String, (u64, Occurrence)>,
    /// By tool and command, each with its reason.
    denials: BTreeMap<(String, String), Vec<(Occurrence, String)>>,
    coverage: Coverage,
}

impl ToolStats {
    /// The tool calls in these turns of `session`, with sequences of `length` steps.
    pub fn of_turns(session: &Session, turns: &[Turn], length: usize) -> Self {
        Self::named(session, turns, length, |tool| Cow::Borrowed(&tool.name))
    }

    /// As [`of_turns`](Self::of_turns), by what was run: a shell call goes under the program and
    /// sub-command of its first command, such as `git commit`, and a skill or a sub-agent under its
    /// tool and its name.
    pub fn by_command(session: &Session, turns: &[Turn], length: usize) -> Self {
        Self::named(session, turns, length, commands::name_of_tool)
    }

    fn named(session: &Session, turns: &[Turn], length: usize, name: Namer) -> Self {
        let mut stats = Self::default();
        stats.coverage.add(session, session.records);
        for turn in turns {
            let occurrence = |at, call| (at, Address::call(&session.id, turn.number, call));
            for (call, event) in turn.events_by_call().filter(|(_, event)| !event.inherited) {
                if let Some(tool) = event.tool() {
                    stats.add_tool(session, tool, &name(tool), occurrence(event.at, call));
                }
            }
            for run in steps::runs(turn, name) {
                for steps in run.windows(length.max(1)) {
                    let names: Vec<_> = steps.iter().map(|step| step.name.as_str()).collect();
                    let first = occurrence(steps[0].at, Some(steps[0].call));
                    stats.add_sequence(names.join(" → "), (1, first));
                }
            }
        }
        stats
    }

    /// Adds the tool calls of other turns.
    pub fn merge(&mut self, other: Self) {
        for (name, tally) in other.tools {
            self.tools.entry(name).or_default().merge(tally);
        }
        other.sequences.into_iter().for_each(|(steps, seen)| self.add_sequence(steps, seen));
        for (command, cases) in other.denials {
            self.denials.entry(command).or_default().extend(cases);
        }
        self.coverage.merge(&other.coverage);
    }

    /// Each tool's figures, the most called first, and then by name.
    pub fn rows(&self) -> Vec<Row> {
        let mut rows: Vec<_> = self.tools.iter().map(|(name, tally)| tally.row(name)).collect();
        rows.sort_by_key(|row| Reverse(row.calls));
        rows
    }

    /// The sequences that were seen at least `min_count` times, the most frequent first.
    pub fn sequences(&self, min_count: u64) -> Vec<Sequence> {
        let frequent = self.sequences.iter().filter(|(_, (count, _))| *count >= min_count);
        let mut sequences: Vec<_> = frequent
            .map(|(steps, (count, (_, address)))| Sequence {
                sequence: steps.clone(),
                count: *count,
                address: address.clone(),
            })
            .collect();
        sequences.sort_by_key(|sequence| Reverse(sequence.count));
        sequences
    }

    /// The recorded denials by tool and command, the most frequent first.
    pub fn denials(&self) -> Vec<Denial> {
        let denials = self.denials.iter().filter_map(|((tool, command), cases)| {
            let mut cases: Vec<_> = cases.iter().collect();
            cases.sort();
            let ((_, address), reason) = cases.last()?;
            Some(Denial {
                tool: tool.clone(),
                command: command.clone(),
                count: cases.len() as u64,
                reason: reason.clone(),
                address: address.clone(),
                addresses: cases.iter().map(|((_, address), _)| address.clone()).collect(),
            })
        });
        let mut denials: Vec<_> = denials.collect();
        denials.sort_by_key(|denial| Reverse(denial.count));
        denials
    }

    /// How many of the sessions do not record `fact`, such as [`Fact::Denials`].
    pub fn sessions_lacking(&self, fact: Fact) -> usize {
        self.coverage.lacking(fact)
    }

    fn add_tool(&mut self, session: &Session, tool: &ToolCall, name: &str, seen: Occurrence) {
        if tool.outcome == ToolOutcome::Denied {
            let subject = if tool.subject.is_empty() { &tool.input } else { &tool.subject };
            let cases = self.denials.entry((tool.name.clone(), subject.headline(HEADLINE_CHARS)));
            let reason = match tool.refusal_reason.as_deref() {
                Some(reason) => Text::from(reason).headline(HEADLINE_CHARS),
                None => tool.output.headline(HEADLINE_CHARS),
            };
            cases.or_default().push((seen.clone(), reason));
        }
        let tally = Tally::of(tool, seen, session.records.has(Fact::Denials));
        self.tools.entry(name.to_owned()).or_default().merge(tally);
    }

    fn add_sequence(&mut self, steps: String, (count, seen): (u64, Occurrence)) {
        let (sum, latest) = self.sequences.entry(steps).or_insert_with(|| (0, seen.clone()));
        *sum += count;
        if seen > *latest {
            *latest = seen;
        }
    }
}

/// The calls of one tool.
#[derive(Clone, Debug, Default)]
struct Tally {
    calls: u64,
    errors: u64,
    denied: Option<u64>,
    abandoned: u64,
    unfinished: u64,
    durations: Vec<u64>,
    bytes_out: Option<u64>,
    latest: Option<Occurrence>,
    slowest: Option<(u64, Address)>,
    last_error: Option<Occurrence>,
}

impl Tally {
    fn of(tool: &ToolCall, seen: Occurrence, records_denials: bool) -> Self {
        let ended = |outcome| u64::from(tool.outcome == outcome);
        let finished = !matches!(tool.outcome, ToolOutcome::Abandoned | ToolOutcome::Unfinished);
        let duration = tool.duration_ms.filter(|_| finished);
        Self {
            calls: 1,
            errors: tool.outcome.is_error().into(),
            denied: Some(ended(ToolOutcome::Denied)).filter(|&n| records_denials || n > 0),
            abandoned: ended(ToolOutcome::Abandoned),
            unfinished: ended(ToolOutcome::Unfinished),
            durations: duration.into_iter().collect(),
            bytes_out: tool.output_bytes,
            slowest: duration.map(|ms| (ms, seen.1.clone())),
            last_error: tool.outcome.is_error().then(|| seen.clone()),
            latest: Some(seen),
        }
    }

    fn merge(&mut self, other: Self) {
        let sum_known = |a: Option<u64>, b| a.into_iter().chain(b).reduce(u64::saturating_add);
        self.calls += other.calls;
        self.errors += other.errors;
        self.denied = sum_known(self.denied, other.denied);
        self.abandoned += other.abandoned;
        self.unfinished += other.unfinished;
        self.durations.extend(other.durations);
        self.bytes_out = sum_known(self.bytes_out, other.bytes_out);
        self.latest = self.latest.take().max(other.latest);
        self.slowest = self.slowest.take().max(other.slowest);
        self.last_error = self.last_error.take().max(other.last_error);
    }

    fn row(&self, name: &str) -> Row {
        let mut durations = self.durations.clone();
        durations.sort_unstable();
        let percentile = |percent| durations.get(durations.len() * percent / 100).copied();
        Row {
            name: name.to_owned(),
            calls: self.calls,
            errors: self.errors,
            denied: self.denied,
            abandoned: self.abandoned,
            unfinished: self.unfinished,
            p50_ms: percentile(50),
            p90_ms: percentile(90),
            p99_ms: percentile(99),
            max_ms: durations.last().copied(),
            bytes_out: self.bytes_out,
            address: self.latest.clone().map(|(_, address)| address),
            slowest: self.slowest.clone().map(|(_, address)| address),
            last_error: self.last_error.clone().map(|(_, address)| address),
        }
    }
}
