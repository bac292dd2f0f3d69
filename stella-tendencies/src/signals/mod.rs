//! Raw counts of a session, with no verdict drawn from them.
//!
//! The field names are those of the session signals in `agent-session-analytics`. Each field says
//! what it counts here.
//!
//! ```
//! use stella_sessions::model::Session;
//! use stella_tendencies::signals::{Options, Signals};
//!
//! fn print_rework(session: &Session) {
//!     for rework in Signals::of_session(session, &Options::default()).rework {
//!         println!("{} was edited {} times from {}", rework.path, rework.edits, rework.address);
//!     }
//! }
//! ```

mod rework;

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use stella_sessions::model::{EventKind, Fact, Session, ToolCall, ToolKind, ToolOutcome};
use stella_sessions::model::{History, Trigger, Turn, UseKind};
use stella_sessions::shell::{Command, Script};

pub use rework::Rework;

/// The thresholds of [`Signals::has_rework`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The fewest edits of one file in a row.
    pub rework_edits: u64,
    /// The longest time from one of those edits to the next.
    pub rework_gap: SignedDuration,
}

impl Default for Options {
    /// Four edits, each within ten minutes of the last.
    fn default() -> Self {
        Self { rework_edits: 4, rework_gap: SignedDuration::from_mins(10) }
    }
}

/// Raw counts of a session or a turn. A count that the records cannot give is `None`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Signals {
    /// The turns, mid-turn messages, model calls, tool calls, tool results and compactions,
    /// however many lines the log gives each.
    pub event_count: u64,
    /// The turns.
    pub turn_count: u64,
    /// The tool calls, nested ones and sub-agents' included.
    pub tool_call_count: Option<u64>,
    /// Those that failed or were denied.
    pub error_count: Option<u64>,
    /// The share of the tool calls that are errors, to three decimals; `None` without any call.
    pub error_rate: Option<f64>,
    /// Those of the errors that were denials.
    pub denial_count: Option<u64>,
    /// The tool calls that succeeded in editing, writing or deleting files. A shell command counts
    /// only where the records hold its edit.
    pub edit_count: Option<u64>,
    /// The shell commands that were not denied and run `git` anywhere, as `cd x && git log` does.
    pub git_count: Option<u64>,
    /// The uses of a skill.
    pub skill_count: Option<u64>,
    /// The turns that a slash command set off.
    pub slash_command_count: u64,
    /// The time during which some turn ran, to one decimal. Waits for a prompt are left out.
    pub duration_minutes: Option<f64>,
    /// The time from the start of the first turn to the end of the last, to one decimal.
    pub elapsed_minutes: Option<f64>,
    /// Whether there is any [`rework`](Self::rework).
    pub has_rework: Option<bool>,
    /// The files that were edited again and again, by the [`Options`].
    pub rework: Vec<Rework>,
    /// Whether `gh pr` ran, or the agent recorded a pull request.
    pub has_pr_activity: Option<bool>,
}

impl Signals {
    /// The signals of all of `session`.
    ///
    /// Of a long shell command, only as much is searched as its depth of reading kept: see
    /// [`needs_full_depth`](Self::needs_full_depth).
    pub fn of_session(session: &Session, options: &Options) -> Self {
        let mut signals = Self::of_turns(session, &session.turns, options);
        if !session.residue.pull_requests.is_empty() {
            signals.has_pr_activity = Some(true);
        }
        signals
    }

    /// The signals of one turn of `session`.
    pub fn of_turn(session: &Session, turn: &Turn, options: &Options) -> Self {
        Self::of_turns(session, std::slice::from_ref(turn), options)
    }

    /// Whether a shell command of `session` was cut in the reading, which could hide a run of `git`.
    pub fn needs_full_depth(session: &Session) -> bool {
        let mut tools = session.own_events().filter_map(|event| event.tool());
        tools.any(|tool| tool.kind == ToolKind::Shell && !tool.subject.is_whole())
    }

    fn of_turns(session: &Session, turns: &[Turn], options: &Options) -> Self {
        let turns: Vec<_> =
            turns.iter().filter(|turn| turn.history != History::Inherited).collect();
        let events = || turns.iter().flat_map(|turn| turn.own_events());
        let tools = || events().filter_map(|event| event.tool());
        let known = |fact, count: usize| session.records.has(fact).then_some(count as u64);
        let (calls, errors) = (tools().count(), tools().filter(|t| t.outcome.is_error()).count());
        let denials = tools().filter(|tool| tool.outcome == ToolOutcome::Denied).count();
        let (mut git_runs, mut pr_runs) = (0, 0);
        for script in tools().filter_map(script_run) {
            git_runs += usize::from(script.commands().iter().any(|it| it.program() == "git"));
            pr_runs += usize::from(script.commands().iter().any(is_gh_pr));
        }
        let skills = turns.iter().flat_map(|turn| &turn.uses).filter(|u| u.kind == UseKind::Skill);
        let rework = rework::find(session, &turns, options);
        let mut spans: Vec<_> = turns.iter().filter_map(|turn| turn.span()).collect();
        spans.sort_unstable();
        let (first, last) = (spans.first(), spans.iter().map(|&(_, end)| end).max());
        Self {
            event_count: turns.len() as u64 + events().map(|e| weight(&e.kind)).sum::<u64>(),
            turn_count: turns.len() as u64,
            tool_call_count: session.records.has_tool_calls().then_some(calls as u64),
            error_count: known(Fact::ToolCalls, errors),
            error_rate: (calls > 0 && !session.records.has(Fact::ToolAttempts))
                .then(|| (errors as f64 / calls as f64 * 1e3).round() / 1e3),
            denial_count: known(Fact::Denials, denials),
            edit_count: known(Fact::ToolCalls, turns.iter().map(|turn| edit_count(turn)).sum()),
            git_count: known(Fact::ToolCalls, git_runs),
            skill_count: known(Fact::Skills, skills.count()),
            slash_command_count: turns.iter().filter(|t| t.trigger == Trigger::Command).count()
                as u64,
            duration_minutes: first.map(|_| minutes(covered(&spans))),
            elapsed_minutes: first
                .zip(last)
                .map(|(first, end)| minutes(end.duration_since(first.0))),
            has_rework: known(Fact::ToolCalls, rework.len()).map(|files| files > 0),
            rework,
            has_pr_activity: known(Fact::ToolCalls, pr_runs).map(|runs| runs > 0),
        }
    }
}

/// How many of [`Signals::event_count`]'s events this is.
fn weight(kind: &EventKind) -> u64 {
    match kind {
        EventKind::Tool(tool) if tool.outcome != ToolOutcome::Unfinished => 2,
        EventKind::Tool(_) | EventKind::Call(_) => 1,
        EventKind::Steering(_) | EventKind::Compaction(_) => 1,
        _ => 0,
    }
}

fn script_run(tool: &ToolCall) -> Option<Script> {
    let ran = tool.kind == ToolKind::Shell && tool.outcome != ToolOutcome::Denied;
    ran.then(|| Script::parse(tool.subject.as_str()))
}

fn is_gh_pr(command: &Command) -> bool {
    command.program() == "gh" && command.arguments().first().is_some_and(|word| word == "pr")
}

fn edit_count(turn: &Turn) -> usize {
    let editors: HashSet<_> = turn
        .own_events()
        .filter_map(|event| match &event.kind {
            EventKind::Edit(edit) => edit.tool_call.as_ref(),
            _ => None,
        })
        .collect();
    let edits = |tool: &&ToolCall| match tool.kind {
        ToolKind::Edit => true,
        ToolKind::Shell => editors.contains(&tool.id),
        _ => false,
    };
    let tools = turn.own_events().filter_map(|event| event.tool());
    tools.filter(|tool| tool.outcome == ToolOutcome::Ok).filter(edits).count()
}

/// The time that sorted `spans` cover. Lanes and background work overlap, and count once.
fn covered(spans: &[(Timestamp, Timestamp)]) -> SignedDuration {
    let mut reached = Timestamp::MIN;
    let fresh = spans.iter().map(|&(start, end)| {
        let from = start.max(reached);
        reached = end.max(from);
        reached.duration_since(from)
    });
    fresh.sum()
}

fn minutes(duration: SignedDuration) -> f64 {
    (duration.as_secs_f64() / 6.0).round() / 10.0
}
