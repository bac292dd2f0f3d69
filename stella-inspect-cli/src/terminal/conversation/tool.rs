//! A tool call: one line if it is routine, and opened if it edited, planned or failed.

use std::collections::{HashMap, HashSet};

use stella_sessions::model::{ChangeKind, EditAction, EventKind, ToolCall, ToolKind, ToolOutcome};

use super::excerpt::replacement;
use super::{Composer, Part, Step, plan};
use crate::commands::replay::EventRow;
use crate::terminal::{format, style};

/// A call that took less is not worth a figure in a log.
const SLOW_MS: u64 = 10_000;
/// A longer subject may not fit its line, and is repeated where the call is opened.
const SHORT_SUBJECT: usize = 44;
/// What stands before a tool call that another one made.
pub(super) const NESTED_MARK: &str = "  ↳";

/// The edits among some events, by the index of the tool call that made them.
#[derive(Default)]
pub(super) struct Edits<'e> {
    by_tool: HashMap<usize, Vec<&'e EventRow>>,
    alone: HashSet<usize>,
}

impl<'e> Edits<'e> {
    pub fn of(rows: &[&'e EventRow]) -> Self {
        let (mut edits, mut by_id, mut latest) = (Self::default(), HashMap::new(), None);
        for (index, row) in rows.iter().enumerate() {
            match &row.kind {
                EventKind::Tool(tool) => {
                    by_id.insert(&tool.id, index);
                    latest = Some(index);
                }
                EventKind::Edit(edit) => {
                    match edit.tool_call.as_ref().map_or(latest, |id| by_id.get(id).copied()) {
                        Some(tool) => edits.by_tool.entry(tool).or_default().push(row),
                        None => _ = edits.alone.insert(index),
                    }
                }
                _ => {}
            }
        }
        edits
    }

    pub fn take(&mut self, tool: usize) -> Vec<&'e EventRow> {
        self.by_tool.remove(&tool).unwrap_or_default()
    }

    /// Whether the edit at this index has no tool call among the events.
    pub fn is_alone(&self, edit: usize) -> bool {
        self.alone.contains(&edit)
    }
}

impl Composer<'_> {
    pub(super) fn tool(&self, tool: &ToolCall, edits: &[&EventRow]) -> Part {
        let (word, status_style) = match tool.outcome {
            ToolOutcome::Ok => (None, style::FAINT),
            ToolOutcome::Failed => (Some("failed"), style::BAD),
            ToolOutcome::Denied => (Some("denied"), style::BAD),
            ToolOutcome::Abandoned => (Some("abandoned"), style::WARNING),
            _ => (Some("no result"), style::WARNING),
        };
        let exit = tool.exit_code.filter(|&code| code != 0).map(|code| format!("exit {code}"));
        let took = tool.duration_ms.filter(|&ms| ms >= SLOW_MS || self.opens_all());
        let mut step = Step {
            mark: if tool.parent.is_some() { NESTED_MARK } else { "→" },
            name: self.clean(&tool.name),
            style: style::ACCENT,
            subject: self.subject(tool),
            status: format::dotted([word.map(str::to_owned), exit, took.map(format::duration)]),
            status_style,
            body: Vec::new(),
            is_open: true,
        };
        let output = || self.clean(tool.output.as_str());
        if let Some(plan) = plan::of(tool) {
            step.subject.clear();
            step.body.extend(self.prose(&plan.markdown));
            if plan.is_question && !tool.outcome.is_error() && !tool.output.is_empty() {
                step.body.push(Part::Prompt(output()));
            }
        } else if !tool.outcome.is_error() {
            self.add_edits(&mut step, tool, edits);
        }
        if tool.outcome.is_error() {
            if step.body.is_empty() && (tool.kind == ToolKind::Shell || self.keeps_closed()) {
                step.body.extend(self.input(tool));
            }
            step.body.push(match &tool.refusal_reason {
                Some(reason) => Part::Prompt(self.clean(reason)),
                None => self.failure(&output()),
            });
        } else if step.body.is_empty() || self.screen.shows_all() {
            step.is_open = self.opens_all();
            if self.keeps_closed() {
                if step.body.is_empty() {
                    step.body.extend(self.input(tool));
                }
                step.body.push(self.excerpt(style::FAINT, &output()));
            }
        }
        step.body.retain(|part| !matches!(part, Part::Excerpt(it) if it.lines.is_empty()));
        Part::Step(step)
    }

    /// The argument that says most, or else all of them.
    pub fn subject(&self, tool: &ToolCall) -> String {
        // The type of a sub-agent does not tell it from its siblings.
        if tool.kind == ToolKind::SubAgent
            && !tool.subject.is_empty()
            && let Some((_, job)) = tool.arguments().iter().find(|(name, _)| name == "description")
        {
            return self.clean(&format!("{}: {job}", tool.subject.as_str()));
        }
        // The number of a task says nothing without what is done to it.
        if !tool.subject.is_empty() && tool.subject.as_str().parse::<u64>().is_err() {
            let mut subject = tool.subject.as_str();
            // The folder would take the room of the command.
            if let Some((folder, command)) =
                subject.strip_prefix("cd ").and_then(|it| it.split_once(" && "))
                && !folder.contains(char::is_whitespace)
                && subject.len() > SHORT_SUBJECT
            {
                subject = command;
            }
            let paths = matches!(tool.kind, ToolKind::Read | ToolKind::Edit);
            let each = subject.lines().map(|line| if paths { self.relative(line) } else { line });
            return self.clean(&each.collect::<Vec<_>>().join("\n"));
        }
        self.clean(&self.arguments(tool, |_| true).join(", "))
    }

    fn arguments(&self, tool: &ToolCall, keep: impl Fn(&str) -> bool) -> Vec<String> {
        let each =
            tool.arguments().into_iter().filter(|(_, value)| !value.is_empty() && keep(value));
        let spell = |(name, value): (String, String)| match name.as_str() {
            "" => value,
            _ if value.contains('\n') => format!("{name}:\n{value}"),
            _ => format!("{name}: {value}"),
        };
        each.map(spell).collect()
    }

    /// What the line of a call may not show of its input.
    fn input(&self, tool: &ToolCall) -> Option<Part> {
        let subject = tool.subject.as_str();
        let mut lines = Vec::new();
        if subject.contains('\n') || self.relative(subject).len() > SHORT_SUBJECT {
            lines.push(if tool.kind == ToolKind::Shell {
                format!("$ {subject}")
            } else {
                subject.to_owned()
            });
        }
        if self.keeps_closed() && (!subject.is_empty() || tool.input.whole_len() > SHORT_SUBJECT) {
            lines.extend(self.arguments(tool, |value| value != subject));
        }
        (!lines.is_empty()).then(|| self.excerpt(style::PLAIN, &self.clean(&lines.join("\n"))))
    }

    fn add_edits(&self, step: &mut Step, tool: &ToolCall, edits: &[&EventRow]) {
        let diff = match edits {
            [] if tool.kind == ToolKind::Edit => diff_in_arguments(tool),
            [row]
                if tool.kind == ToolKind::Edit
                    && matches!(self.file_of(row).0, "modified" | "wrote") =>
            {
                row.diff.clone()
            }
            _ => return step.body.extend(edits.iter().map(|row| self.edit(row))),
        };
        if let Some(diff) = diff {
            self.add_diff(step, &diff);
        }
    }

    /// A line for a file that was changed, over its diff.
    pub(super) fn edit(&self, row: &EventRow) -> Part {
        let (verb, path) = self.file_of(row);
        // What a snapshot found was mostly shown already, by the tools that did it.
        let is_open =
            matches!(row.kind, EventKind::Edit(_)) && verb != "deleted" || self.screen.shows_all();
        let (name, subject) = (verb.to_owned(), self.clean(&path));
        let mut step =
            Step { mark: "•", name, style: style::FAINT, subject, is_open, ..Step::default() };
        if let Some(diff) = &row.diff {
            self.add_diff(&mut step, diff);
        }
        Part::Step(step)
    }

    fn add_diff(&self, step: &mut Step, diff: &str) {
        let (part, added, removed) = self.diff(diff);
        let earlier = Some(std::mem::take(&mut step.status)).filter(|status| !status.is_empty());
        step.status = format::dotted([Some(format!("+{added} -{removed}")), earlier]);
        step.body.push(part);
    }

    /// What an event did, and to which file.
    fn file_of(&self, row: &EventRow) -> (&'static str, String) {
        match &row.kind {
            EventKind::Edit(edit) => {
                let shown =
                    |path: &std::path::Path| self.relative(&path.to_string_lossy()).to_owned();
                let path = shown(&edit.path);
                match (&edit.moved_to, &edit.action) {
                    (Some(to), _) => ("moved", format!("{path} → {}", shown(to))),
                    (_, EditAction::Delete) => ("deleted", path),
                    (_, EditAction::Write { .. }) => ("wrote", path),
                    _ => ("modified", path),
                }
            }
            EventKind::FileChange(change) => match change.kind {
                ChangeKind::Added => ("added", change.path.clone()),
                ChangeKind::Deleted => ("deleted", change.path.clone()),
                _ => ("modified", change.path.clone()),
            },
            _ => ("", String::new()),
        }
    }

    fn relative<'p>(&self, path: &'p str) -> &'p str {
        let within = self.workspace.and_then(|workspace| path.strip_prefix(workspace));
        within.and_then(|rest| rest.strip_prefix(['/', '\\'])).unwrap_or(path)
    }
}

/// The diff that an editing call asked for, where the reader gives no edit for it.
fn diff_in_arguments(tool: &ToolCall) -> Option<String> {
    let arguments = tool.arguments();
    let named = |start| arguments.iter().find(|(name, _)| name.starts_with(start)).map(|it| &*it.1);
    match (named("old"), named("new")) {
        (Some(old), Some(new)) => Some(replacement(old, new)),
        _ => named("content").map(|content| replacement("", content)),
    }
}
