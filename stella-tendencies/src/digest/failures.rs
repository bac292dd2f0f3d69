//! Findings about tool calls that failed, and whether the turn got past them.

use std::collections::{HashMap, HashSet};

use stella_sessions::model::{Event, ToolCall, ToolKind, ToolOutcome};
use stella_sessions::shell::Script;

use super::commands::{self, Job};
use super::finding::{Finding, FindingKind};
use super::output;
use super::tool_trouble::{Trouble, label};
use crate::stalls::Step;

/// The session's own agent's failures in this many replies in a row are not minor, even if a success follows.
const STRUGGLE: usize = 3;

/// A tool call, and how it went.
struct Run<'a> {
    step: Step<'a>,
    /// The tool call itself, or for a wait that saw a command end, that command.
    command: &'a ToolCall,
    result: Verdict,
}

#[derive(PartialEq)]
enum Verdict {
    Succeeded,
    Failed,
    /// It exited 0, and this line of its output reports a failure.
    FailedUnseen(String),
    /// It was refused, still ran, or only found no match.
    Neither,
}

impl<'a> Run<'a> {
    fn all(steps: &[Step<'a>]) -> Vec<Self> {
        // The commands that were left running, by the exit status that they came to.
        let mut running = HashMap::<_, Vec<_>>::new();
        let runs = steps.iter().map(|&step| {
            let (tool, mut command) = (step.tool, step.tool);
            if tool.kind == ToolKind::Wait && tool.exit_code.is_some() {
                command = running.get_mut(&tool.exit_code).and_then(Vec::pop).unwrap_or(tool);
            } else if tool.kind == ToolKind::Shell && tool.left_running {
                running.entry(tool.exit_code).or_default().push(tool);
            }
            Self { step, command, result: verdict(tool, command) }
        });
        runs.collect()
    }

    fn has_failed(&self) -> bool {
        matches!(self.result, Verdict::Failed | Verdict::FailedUnseen(_))
    }

    /// Its place in memory, which is its order in the turn.
    fn place(&self) -> *const Event {
        self.step.event
    }

    fn jobs(&self) -> Vec<Job> {
        script(self.command).map(|script| commands::jobs(&script)).unwrap_or_default()
    }

    fn is_experiment(&self) -> bool {
        matches!(self.result, Verdict::FailedUnseen(_))
            && script(self.command).is_some_and(|script| commands::is_experiment(&script))
    }

    /// What failed, and the line that says how.
    fn account(&self) -> (String, Option<String>) {
        let (tool, label) = (self.step.tool, label(self.command));
        if let Verdict::FailedUnseen(line) = &self.result {
            return (format!("{label} failed but exited 0"), Some(line.clone()));
        }
        let exit = tool.exit_code.map(|code| format!(" exited {code}")).unwrap_or_default();
        let line = match tool.kind {
            // What is left of the output is no error.
            _ if self.command.subject.as_str().trim_end().ends_with("2>/dev/null") => {
                output::stated_error(&tool.output)
            }
            ToolKind::Shell | ToolKind::Wait | ToolKind::Script => {
                output::command_error(&tool.output)
            }
            _ => output::tool_error(&tool.output),
        };
        (format!("{label}{exit}"), line)
    }
}

fn script(tool: &ToolCall) -> Option<Script> {
    (tool.kind == ToolKind::Shell).then(|| Script::parse(tool.subject.as_str()))
}

/// Whether `command` runs tests or a build whose exit status is not its own.
pub(super) fn hides_status(command: &ToolCall) -> bool {
    command.subject.as_str().contains(['|', ';', '\n'])
        && script(command).is_some_and(|script| commands::hides_status(&script))
}

/// Whether `tool` succeeded, with no failure hidden in its output.
pub(crate) fn has_succeeded(tool: &ToolCall) -> bool {
    verdict(tool, tool) == Verdict::Succeeded
}

fn verdict(tool: &ToolCall, command: &ToolCall) -> Verdict {
    match tool.outcome {
        ToolOutcome::Failed => {
            let answers_no = |script| commands::answers_no(&script, output::is_blank(&tool.output));
            let is_answer = tool.exit_code == Some(1) && script(command).is_some_and(answers_no);
            if is_answer {
                unseen(tool, command).unwrap_or(Verdict::Neither)
            } else {
                Verdict::Failed
            }
        }
        ToolOutcome::Ok if tool.left_running && tool.exit_code != Some(0) => Verdict::Neither,
        ToolOutcome::Ok => unseen(tool, command).unwrap_or(Verdict::Succeeded),
        _ => Verdict::Neither,
    }
}

fn unseen(tool: &ToolCall, command: &ToolCall) -> Option<Verdict> {
    if !hides_status(command) {
        return None;
    }
    let line = output::reported_failure(&tool.output)?;
    Some(if tool.outcome == ToolOutcome::Ok {
        Verdict::FailedUnseen(line)
    } else {
        Verdict::Failed
    })
}

/// The failures that the turn did not get past: a job's last run, and any other of the session's
/// own agent that no success follows.
fn standing(actors: &[Vec<Run<'_>>]) -> HashSet<*const Event> {
    let mut runs: Vec<_> = actors.iter().flatten().collect();
    runs.retain(|run| run.result != Verdict::Neither && run.step.tool.kind != ToolKind::Plan);
    runs.sort_by_key(|run| run.place());
    let first_failure = runs.iter().position(|run| run.has_failed()).unwrap_or(runs.len());
    let (mut standing, mut run_later, mut succeeds_later) = (HashSet::new(), HashSet::new(), false);
    for run in runs[first_failure..].iter().rev() {
        let jobs = run.jobs();
        let is_past = if jobs.is_empty() {
            succeeds_later || run.step.event.actor.is_some()
        } else {
            jobs.iter().any(|job| run_later.contains(job))
        };
        if run.has_failed() && !is_past && !run.is_experiment() {
            standing.insert(run.place());
        }
        succeeds_later |= !run.has_failed();
        run_later.extend(jobs);
    }
    standing
}

/// A finding for each run of failures with no success between them, with its first event. The
/// `stalled` events are left to their stall.
pub(super) fn cascades<'a>(
    trouble: &Trouble<'_>,
    actors: &[Vec<Step<'a>>],
    stalled: &HashSet<*const Event>,
) -> Vec<(&'a Event, Finding)> {
    let actors: Vec<_> = actors.iter().map(|steps| Run::all(steps)).collect();
    let standing = standing(&actors);
    let between = actors.iter().flat_map(|runs| runs.split(|run| run.result == Verdict::Succeeded));
    let found = between.filter_map(|runs| {
        let failed = runs.iter().filter(|run| run.has_failed() && !stalled.contains(&run.place()));
        let cascade: Vec<_> = failed.collect();
        let steps: Vec<_> = cascade.iter().map(|run| run.step).collect();
        let stands = cascade.iter().position(|run| standing.contains(&run.place()));
        let (facts, line) = cascade.get(stands.unwrap_or(0))?.account();
        let facts = match (cascade.len(), stands) {
            (1, _) => facts,
            (count, None | Some(0)) => format!("first of {count}: {facts}"),
            (count, _) => format!("one of {count}: {facts}"),
        };
        let replies = steps.chunk_by(|a, b| a.call.is_some() && a.call == b.call).count();
        let finding = trouble.about(FindingKind::ToolFailure, &steps, facts).quoting(line);
        let struggles = replies >= STRUGGLE && steps[0].event.actor.is_none();
        Some((steps[0].event, finding.minor_if(stands.is_none() && !struggles)))
    });
    found.collect()
}
