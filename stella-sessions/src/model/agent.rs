//! An agent, and its declaration of what it records.

use serde::Serialize;

/// A coding agent whose records can be read.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Agent {
    /// The lower-case word that selects it, such as `claude`.
    pub name: &'static str,
    /// Its name in prose, such as `Claude Code`.
    pub title: &'static str,
    /// What every version records.
    pub always: Facts,
    /// What only some versions or settings record. [`Session::records`](super::Session::records)
    /// settles these for one session.
    pub sometimes: Facts,
}

impl Agent {
    /// Declares an agent, usually as a `static`.
    pub const fn new(
        name: &'static str,
        title: &'static str,
        always: Facts,
        sometimes: Facts,
    ) -> Self {
        Self { name, title, always, sometimes }
    }
}

/// Something that an agent may or may not write down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fact {
    /// Each call's token counts.
    Usage,
    /// Each call's cost.
    Cost,
    /// How long each call took.
    CallDurations,
    /// Each request, or digests that prove a rebuilt one.
    Requests,
    /// The system prompt.
    SystemPrompt,
    /// The definitions of the tools on offer.
    ToolDefinitions,
    /// Tool calls and how they ended.
    ToolCalls,
    /// How long each tool call took.
    ToolDurations,
    /// Tool calls refused by a rule or a person, told apart from failures.
    Denials,
    /// Every retried request.
    Retries,
    /// Calls that failed for good.
    FailedCalls,
    /// Calls that ended before their usage arrived.
    IncompleteUsage,
    /// Loops that the agent itself detected.
    Loops,
    /// Work refused for want of budget.
    BudgetDenials,
    /// Compactions of the context.
    Compactions,
    /// The verdicts of a policy engine.
    PolicyVerdicts,
    /// Tool calls started early and thrown away.
    Speculation,
    /// Messages that arrive in mid-turn.
    Steering,
    /// Switches to another provider.
    ProviderFallbacks,
    /// Turns that a person stopped.
    Interrupts,
    /// The work of sub-agents.
    SubAgents,
    /// The skills that were used.
    Skills,
    /// Calls to MCP servers.
    McpCalls,
    /// Changes that editing tools made to files.
    Edits,
    /// Changes that shell commands made to files.
    ShellEdits,
    /// Evidence of whether the session's process still runs.
    Liveness,
    /// The agent's own [figures](super::TurnReport) for each turn that ended.
    TurnReports,
    /// Tool calls without how they ended, in records that lack [`ToolCalls`](Self::ToolCalls).
    ToolAttempts,
}

impl Fact {
    /// Every fact, in the order of its declaration.
    const ALL: &[Self] = &[
        Self::Usage,
        Self::Cost,
        Self::CallDurations,
        Self::Requests,
        Self::SystemPrompt,
        Self::ToolDefinitions,
        Self::ToolCalls,
        Self::ToolDurations,
        Self::Denials,
        Self::Retries,
        Self::FailedCalls,
        Self::IncompleteUsage,
        Self::Loops,
        Self::BudgetDenials,
        Self::Compactions,
        Self::PolicyVerdicts,
        Self::Speculation,
        Self::Steering,
        Self::ProviderFallbacks,
        Self::Interrupts,
        Self::SubAgents,
        Self::Skills,
        Self::McpCalls,
        Self::Edits,
        Self::ShellEdits,
        Self::Liveness,
        Self::TurnReports,
        Self::ToolAttempts,
    ];
}

/// A set of [`Fact`]s.
///
/// ```
/// use stella_sessions::model::{Fact, Facts};
///
/// let facts = Facts::of(&[Fact::Usage, Fact::Cost]).without(Fact::Cost);
/// assert!(facts.has(Fact::Usage) && !facts.has(Fact::Cost));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Facts(u64);

impl Facts {
    /// The set of exactly these facts.
    pub const fn of(mut facts: &[Fact]) -> Self {
        let mut set = Self(0);
        while let [first, rest @ ..] = facts {
            set = set.with(*first);
            facts = rest;
        }
        set
    }

    /// Whether `fact` is in the set.
    pub const fn has(self, fact: Fact) -> bool {
        self.0 & (1 << fact as u32) != 0
    }

    /// Whether it has tool calls, with or without how they ended.
    pub const fn has_tool_calls(self) -> bool {
        self.has(Fact::ToolCalls) || self.has(Fact::ToolAttempts)
    }

    /// The facts in the set.
    pub fn iter(self) -> impl Iterator<Item = Fact> {
        Fact::ALL.iter().copied().filter(move |&fact| self.has(fact))
    }

    /// The set with `fact` added.
    #[must_use]
    pub const fn with(self, fact: Fact) -> Self {
        Self(self.0 | 1 << fact as u32)
    }

    /// The set with `fact` taken out.
    #[must_use]
    pub const fn without(self, fact: Fact) -> Self {
        Self(self.0 & !(1 << fact as u32))
    }
}
