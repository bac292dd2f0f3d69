//! Tool calls that repeat with the same result, whether or not the agent noticed.
//!
//! ```
//! use stella_sessions::model::Session;
//! use stella_tendencies::stalls::{Options, Stall};
//!
//! fn print_stalls(session: &Session) {
//!     for turn in &session.turns {
//!         for stall in Stall::in_turn(turn, &Options::default()) {
//!             println!("turn {}: {} × {}", turn.number, stall.tools().join(", "), stall.repeats());
//!         }
//!     }
//! }
//! ```

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;
use stella_sessions::model::{Event, ToolCall, ToolKind, ToolOutcome, Turn};

/// What counts as a stall.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Options {
    /// How often a call or a cycle must occur in a row. Fewer than 2 is taken as 2.
    pub min_repeats: usize,
    /// The most tool calls that a cycle can have.
    pub max_cycle: usize,
}

impl Default for Options {
    /// Three times, and four calls.
    fn default() -> Self {
        Self { min_repeats: 3, max_cycle: 4 }
    }
}

/// A tool call, with the reply that asked for it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Step<'a> {
    /// The number of the call whose reply it was.
    pub call: Option<u32>,
    /// Its event.
    pub event: &'a Event,
    /// The tool call itself.
    pub tool: &'a ToolCall,
}

impl<'a> Step<'a> {
    /// Each actor's own tool calls in `turn`. A script gives way to the calls that it made, unless
    /// it failed where they did not.
    pub(crate) fn by_actor(turn: &'a Turn) -> impl Iterator<Item = Vec<Self>> {
        let mut actors = BTreeMap::<_, Vec<Self>>::new();
        for (call, event) in turn.events_by_call().filter(|(_, event)| !event.inherited) {
            actors.entry(&event.actor).or_default().extend(event.tool().map(|tool| Self {
                call,
                event,
                tool,
            }));
        }
        actors.into_values().map(|mut steps| {
            let parents = |failed_only: bool| {
                let children =
                    steps.iter().filter(|step| !failed_only || step.tool.outcome.is_error());
                children.filter_map(|step| step.tool.parent.as_ref()).collect::<HashSet<_>>()
            };
            let (scripts, explained) = (parents(false), parents(true));
            steps.retain(|Step { tool, .. }| {
                !scripts.contains(&tool.id)
                    || tool.outcome.is_error() && !explained.contains(&tool.id)
            });
            steps
        })
    }

    fn is_wait(&self) -> bool {
        self.tool.kind == ToolKind::Wait
    }

    fn repeats(&self, earlier: &Self) -> bool {
        let result = |tool: &ToolCall| (tool.outcome, tool.exit_code, tool.output.fingerprint());
        // A wait names the process that it waits for, which is a new one each time round.
        let asks_the_same = self.is_wait() || request(self.tool) == request(earlier.tool);
        self.tool.name == earlier.tool.name
            && is_comparable(self.tool)
            && asks_the_same
            && self.tool.outcome != ToolOutcome::Unfinished
            && result(self.tool) == result(earlier.tool)
    }
}

/// What is equal for two calls of a tool that ask for the same thing.
fn request(tool: &ToolCall) -> u64 {
    if tool.signature == 0 { tool.input.fingerprint() } else { tool.signature }
}

/// Whether the records hold enough of `tool` to say that another call repeats it.
fn is_comparable(tool: &ToolCall) -> bool {
    let has_request = tool.signature != 0 || !tool.input.is_empty();
    let has_result = tool.exit_code.is_some() || tool.output_bytes.is_some();
    !tool.output.is_empty() || has_request && (has_result || tool.outcome.is_error())
}

/// One tool call, or a short cycle of them, that one actor made again and again with the same
/// arguments, exit status and output. Repeating only [waits](ToolKind::Wait) is polling, not a stall.
#[derive(Clone, Debug)]
pub struct Stall<'a> {
    steps: Vec<Step<'a>>,
    period: usize,
}

impl<'a> Stall<'a> {
    /// The stalls of `turn`, actor by actor. Tool calls whose results are not recorded, as at
    /// `Depth::Totals`, are in none.
    pub fn in_turn(turn: &'a Turn, options: &Options) -> Vec<Self> {
        let mut stalls = Vec::new();
        for steps in Step::by_actor(turn) {
            let mut rest = &steps[..];
            while !rest.is_empty() {
                let stall = Self::at_start_of(rest, options);
                rest = &rest[stall.as_ref().map_or(1, |stall| stall.steps.len())..];
                stalls.extend(stall);
            }
        }
        stalls
    }

    /// The longest stall that `steps` start with, as its shortest cycle.
    fn at_start_of(steps: &[Step<'a>], options: &Options) -> Option<Self> {
        let periods = (1..=options.max_cycle.min(steps.len() / 2)).rev();
        let working = periods.filter(|&period| !steps[..period].iter().all(Step::is_wait));
        let runs = working.filter_map(|period| {
            let again =
                steps[period..].iter().zip(steps).take_while(|(now, then)| now.repeats(then));
            let repeats = again.count() / period + 1;
            (repeats >= options.min_repeats.max(2)).then_some((repeats * period, period))
        });
        let (length, period) = runs.max_by_key(|(length, _)| *length)?;
        Some(Self { steps: steps[..length].to_vec(), period })
    }

    /// Every tool call in it, in order. There are at least two.
    pub fn steps(&self) -> &[Step<'a>] {
        &self.steps
    }

    /// The names of the tools of one time round.
    pub fn tools(&self) -> Vec<&'a str> {
        self.steps[..self.period].iter().map(|step| step.tool.name.as_str()).collect()
    }

    /// How many times round it went.
    pub fn repeats(&self) -> usize {
        self.steps.len() / self.period
    }
}
