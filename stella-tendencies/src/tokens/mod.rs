//! What fills a context, and what carrying each thing cost over all the calls that were sent it.
//!
//! There is no tokenizer. The growth in recorded input from one call to the next is shared among
//! what was added in between, by size, so the rows of a call add up exactly to its input. What the
//! records do not hold is [`Kind::Unrecorded`].
//!
//! ```
//! use stella_sessions::SessionRef;
//! use stella_sessions::model::Depth;
//! use stella_tendencies::Prices;
//! use stella_tendencies::tokens::{Attribution, By};
//!
//! fn print_costliest(found: &SessionRef) {
//!     let (session, mut contexts) = found.open(Depth::Outline);
//!     let attribution = Attribution::of(&session, &mut *contexts);
//!     for row in attribution.cost(&Prices::embedded(), |_| true).by(By::Item, 5).rows {
//!         println!("{}: {} tokens, {} calls, {:?}", row.label, row.tokens, row.calls, row.cost_usd);
//!     }
//! }
//! ```
//!
//! The work follows the session's events. A context is rebuilt only where they cannot tell what it
//! held: at the start of a conversation, after a compaction, and where the input jumps.

mod chain;
mod changes;
mod fold;
mod item;
mod pieces;
mod rows;
mod shares;
mod shrinking;
mod sizing;
mod tariff;

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::Serialize;
use stella_sessions::Problem;
use stella_sessions::context::Contexts;
use stella_sessions::model::{CallRef, Event, Session};

use self::chain::{Chains, NodeId};
pub use self::changes::{Change, ChangeSum, ChangedMessage, Messages};
use self::item::Items;
pub(crate) use self::item::{LABEL_CHARS, Source, tool_label, within};
pub use self::rows::{Breakdown, By, Row, Totals};
pub use self::shares::Shares;
use self::sizing::Scale;
pub(crate) use self::tariff::{Charge, Tariff};
use crate::Prices;
use crate::usage::Paid;

/// What sort of thing takes room in a context.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// The system prompt.
    System,
    /// The definition of a tool.
    Tools,
    /// Text that the agent's program added, such as instruction files and reminders.
    Injected,
    /// What a person typed, or a sub-agent's brief.
    Prompt,
    /// The model's prose.
    Reply,
    /// The model's reasoning, whether or not it can be read.
    Reasoning,
    /// The arguments of a tool call.
    ToolInput,
    /// The result of a tool call.
    ToolResult,
    /// An image in a prompt or a result.
    Image,
    /// What a compaction put in the place of the conversation.
    Summary,
    /// Input that the records count and do not hold, most often the system prompt and the tools.
    Unrecorded,
}

impl Kind {
    /// The word as it is serialised.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::Tools => "tools",
            Self::Injected => "injected",
            Self::Prompt => "prompt",
            Self::Reply => "reply",
            Self::Reasoning => "reasoning",
            Self::ToolInput => "tool_input",
            Self::ToolResult => "tool_result",
            Self::Image => "image",
            Self::Summary => "summary",
            Self::Unrecorded => "unrecorded",
        }
    }

    /// What all things of this kind are called.
    fn label(self) -> &'static str {
        match self {
            Self::System => "system prompt",
            Self::Tools => "tool definitions",
            Self::Injected => "injected text",
            Self::Prompt => "prompts",
            Self::Reply => "replies",
            Self::ToolInput => "tool inputs",
            Self::ToolResult => "tool results",
            Self::Image => "images",
            Self::Summary => "summaries",
            Self::Reasoning | Self::Unrecorded => self.as_str(),
        }
    }
}

/// Where a count of tokens comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Basis {
    /// It is a share of the recorded growth in input from one call to the next.
    Measured,
    /// It is worked out from the length of the text, or is what such estimates leave over.
    Estimated,
}

impl Basis {
    /// The word as it is serialised.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Measured => "measured",
            Self::Estimated => "estimated",
        }
    }

    /// The basis of a sum of `tokens`: estimated if more than a tenth of them are.
    fn of_sum(tokens: u64, estimated: u64) -> Self {
        if estimated > tokens / 10 { Self::Estimated } else { Self::Measured }
    }
}

/// What each call of one session carried, and how many tokens each thing took.
#[derive(Debug)]
pub struct Attribution<'a> {
    session: &'a Session,
    items: Items<'a>,
    chains: Chains,
    scale: Scale,
    /// The last thing in each call's context, by the [key](event_key) of the call's event.
    tips: HashMap<usize, NodeId>,
    problems: Vec<Problem>,
}

impl<'a> Attribution<'a> {
    /// Follows every conversation of `session`, which must have been opened with `contexts` and
    /// deeper than `Depth::Totals`.
    pub fn of(session: &'a Session, contexts: &mut dyn Contexts) -> Self {
        fold::run(session, contexts, None)
    }

    /// As [`of`](Self::of), doing only the work that the [context](Self::context) of `call` needs.
    pub fn up_to(call: CallRef<'a>, contexts: &mut dyn Contexts) -> Self {
        fold::run(call.session, contexts, Some(call))
    }

    /// What fills the context of `call`, inherited or not. If its usage is not recorded, what was
    /// added since the last call that has some is estimated.
    pub fn context(&self, call: CallRef<'_>, prices: &Prices) -> Shares<'_> {
        Shares::of_call(self, call.event, Tariff::of(call.call, prices))
    }

    /// What the calls that `is_wanted` picks paid for each thing that they were sent. Inherited
    /// calls never count, but inherited text does, in the session's own calls that carried it.
    pub fn cost(&self, prices: &Prices, is_wanted: impl Fn(&Paid<'_>) -> bool) -> Shares<'_> {
        let calls = Paid::in_session(self.session).filter(is_wanted);
        Shares::of_calls(self, calls.map(|paid| (paid.event, Tariff::of(paid.call, prices))))
    }

    /// The tokens of each kind in the [context](Self::context) of each call, all in one pass.
    pub fn kinds_by_call(&self) -> impl Iterator<Item = (CallRef<'a>, BTreeMap<Kind, u64>)> {
        let mut sums = vec![BTreeMap::<Kind, u64>::new()];
        for node in &self.chains.nodes[1..] {
            let mut kinds = sums[node.parent].clone();
            if node.held.tokens > 0 {
                let sum = kinds.entry(self.items.all[node.held.item].kind).or_default();
                *sum = sum.saturating_add(node.held.tokens);
            }
            sums.push(kinds);
        }
        self.session.calls().map(move |call| (call, sums[self.tip(call.event)].clone()))
    }

    /// What could not be read while rebuilding contexts.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// Whether any context has the definition of a tool.
    pub(crate) fn has_definitions(&self) -> bool {
        self.items.all.iter().any(|item| item.kind == Kind::Tools)
    }

    fn tip(&self, event: &Event) -> NodeId {
        self.tips.get(&event_key(event)).copied().unwrap_or(Chains::ROOT)
    }
}

/// Tells an event from every other of its session.
pub(crate) fn event_key(event: &Event) -> usize {
    std::ptr::from_ref(event).addr()
}
