//! Calls in a row that got nowhere.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use stella_sessions::model::{CallRef, Session, ToolCall, ToolKind, Turn};

use super::Kind;

/// The most calls of one round of a loop.
const LONGEST_ROUND: usize = 3;

/// A loop, or a run of failures.
pub(super) struct Run<'a> {
    pub kind: Kind,
    /// Its calls, without the first try.
    pub calls: Vec<CallRef<'a>>,
    /// What the first of those asked for.
    pub tool: &'a ToolCall,
}

/// A call, and the tool calls that it asked for.
struct Step<'a> {
    at: CallRef<'a>,
    tools: Vec<&'a ToolCall>,
}

impl Step<'_> {
    /// Equal for two steps that asked for the same and got the same. Waiting is no repeat.
    fn content(&self) -> Option<u64> {
        let parts = self.tools.iter().map(|tool| {
            let asked = (&tool.name, tool.signature, tool.subject.fingerprint());
            (tool.kind != ToolKind::Wait).then(|| (asked, tool.outcome, tool.output.fingerprint()))
        });
        let parts = parts.collect::<Option<Vec<_>>>().filter(|parts| !parts.is_empty())?;
        Some(foldhash::quality::FixedState::default().hash_one(parts))
    }

    fn has_failed(&self) -> bool {
        !self.tools.is_empty() && self.tools.iter().all(|tool| tool.outcome.is_error())
    }
}

/// The runs of at least `least` calls of one actor in one turn. A call can be in a loop, which
/// comes first, and in a run of failures.
pub(super) fn in_session(session: &Session, least: usize) -> Vec<Run<'_>> {
    let mut runs = Vec::new();
    for steps in session.turns.iter().flat_map(|turn| steps(session, turn)) {
        let contents: Vec<_> = steps.iter().map(Step::content).collect();
        let repeats = |index: usize| {
            let recent = &contents[index.saturating_sub(LONGEST_ROUND)..index];
            contents[index].is_some() && recent.contains(&contents[index])
        };
        let fails_again = |index: usize| steps[index - 1..=index].iter().all(Step::has_failed);
        let tests: [(_, &dyn Fn(usize) -> bool); 2] =
            [(Kind::Loop, &repeats), (Kind::FailureRun, &fails_again)];
        for (kind, test) in tests {
            let picked: Vec<_> = (1..steps.len()).filter(|&index| test(index)).collect();
            let in_a_row = picked.chunk_by(|index, next| index + 1 == *next);
            runs.extend(in_a_row.filter(|run| run.len() + 1 >= least).map(|run| Run {
                kind,
                calls: run.iter().map(|&index| steps[index].at).collect(),
                tool: steps[run[0]].tools[0],
            }));
        }
    }
    runs
}

/// The steps of each actor in `turn`.
fn steps<'a>(session: &'a Session, turn: &'a Turn) -> impl Iterator<Item = Vec<Step<'a>>> {
    let (mut actors, mut calls) = (BTreeMap::<_, Vec<Step<'a>>>::new(), session.calls_of(turn));
    for event in &turn.events {
        let steps = actors.entry(&event.actor).or_default();
        if let Some(at) = event.call().and_then(|_| calls.next()) {
            steps.push(Step { at, tools: Vec::new() });
        } else if let Some((tool, step)) = event.tool().zip(steps.last_mut()) {
            step.tools.extend(Some(tool).filter(|tool| tool.parent.is_none()));
        }
    }
    actors.into_values()
}
