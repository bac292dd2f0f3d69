//! The sessions of the current editor and of the CLI's third version: a folder with a log of events.

use std::path::{Path, PathBuf};

use super::{FORMAT, charge, sum, tools};
use crate::model::{EventKind, Fact, Note, Outcome, ToolOutcome, Trigger};
use crate::reader::{Builder, Json, Search, first_lines, last_lines, read_file};
use crate::readers::editors::{Saved, interrupt, name, records, stem};
use crate::{SessionRef, map_parallel};

const LOG: &str = "messages.jsonl";
const DETAILS: &str = "session.json";
const SUB_AGENTS: &str = "sub-executions";

pub(super) fn find(search: &mut Search<'_>, sessions: &Path) -> Vec<SessionRef> {
    let mut logs = search.files(sessions, 2, |name| name == LOG);
    logs.retain(|log| log.metadata().is_ok_and(|found| found.len() > 0));
    map_parallel(&logs, |log| found(log))
}

pub(super) fn claim(file: &Path) -> Option<SessionRef> {
    (file.ends_with(LOG) && file.with_file_name(DETAILS).exists()).then(|| found(file))
}

fn found(log: &Path) -> SessionRef {
    let (beside, sub_agents) = (log.with_file_name(DETAILS), log.with_file_name(SUB_AGENTS));
    let bytes = read_file(&beside).unwrap_or_default();
    let details = Json::new(&bytes);
    let id = details.get("id").string().unwrap_or_else(|| name(log.parent().unwrap_or(log)));
    let workspace = details.get("workspacePaths").items().first().and_then(|path| path.string());
    let own = log.to_owned();
    let mut saved =
        Saved::new(&FORMAT, &id, vec![own.clone(), beside], move |out| describe(out, &own));
    saved.inputs.push(sub_agents);
    saved.last_active = last_lines(log, |line| line.get("timestamp").time());
    saved.found(workspace.map(PathBuf::from))
}

fn describe(out: &mut Builder, log: &Path) {
    records(out, &[Fact::ToolCalls, Fact::Edits]);
    let mut model = None;
    out.document(&log.with_file_name(DETAILS), |out, details| {
        (out.session().title, model) =
            (details.get("title").string(), details.get("modelId").string());
    });
    Conversation { model, ..Conversation::default() }.describe(out, log);
    let folder = log.with_file_name(SUB_AGENTS);
    let is_log = |name: &str| name.ends_with(".jsonl");
    for file in if folder.is_dir() { out.files(&folder, 1, is_log) } else { Vec::new() } {
        let named = if file.ends_with(LOG) { file.parent().unwrap_or(&file) } else { &file };
        out.at(first_lines(&file, 1, |line| line.get("timestamp").time()).ok().flatten());
        out.sub_agent(&stem(named), None, |out| Conversation::default().describe(out, &file));
    }
}

/// Where one call ends is not recorded. A new one is taken to start after each result.
#[derive(Default)]
struct Conversation {
    model: Option<String>,
    is_replying: bool,
    /// The calls of the turn that no credits are recorded for yet.
    unpaid: u32,
}

impl Conversation {
    fn describe(mut self, out: &mut Builder, log: &Path) {
        out.each_line(log, |out, line| {
            if let Some(line) = out.parse::<Json<'_>>(line) {
                out.at(line.get("timestamp").time());
                self.event(out, line.get("payload"));
            }
        });
    }

    fn event(&mut self, out: &mut Builder, event: Json<'_>) {
        let (content, tool_call) = (event.get("content"), event.get("toolCallId").word());
        match event.get("type").word() {
            "user" => {
                out.turn(Trigger::Prompt, content);
                (self.is_replying, self.unpaid) = (false, 0);
            }
            "turn_start" => {
                out.current_turn()
                    .into_iter()
                    .for_each(|it| it.id = event.get("executionId").string());
            }
            "assistant" => {
                self.reply(out);
                match event.get("operationType").word() {
                    "Reasoning" => out.reasoning("", content),
                    _ => out.reply(content),
                }
            }
            "tool_call" => {
                self.reply(out);
                out.tool(tool_call, event.get("toolName").word(), event.get("args"));
            }
            "tool_result" => {
                let has_failed = event.get("success").flag() == Some(false);
                let outcome = if has_failed { ToolOutcome::Failed } else { ToolOutcome::Ok };
                tools::result(out, tool_call, outcome, &[content]);
                self.is_replying = false;
            }
            "usage_summary" => {
                let credits = sum(&event.get("promptTurnSummaries").items(), "usage");
                charge(out, credits, std::mem::take(&mut self.unpaid));
            }
            "turn_end" => match event.get("stopReason").word() {
                "cancelled" => interrupt(out),
                "error" => out.end(Outcome::Failed),
                _ => out.end(Outcome::Completed),
            },
            // It has the share of a context window whose size is not recorded.
            "session_metadata" => {
                let percent = event.get("value").get("usagePercentage").parse::<f64>();
                percent.into_iter().for_each(|percent| note_context(out, percent));
            }
            other => out.unknown(other),
        }
    }

    fn reply(&mut self, out: &mut Builder) {
        if !std::mem::replace(&mut self.is_replying, true) {
            out.call().model.clone_from(&self.model);
            self.unpaid += 1;
        }
    }
}

fn note_context(out: &mut Builder, percent: f64) {
    let text = || format!("{percent:.1}% of the context window is in use").into();
    out.event(|| EventKind::Note(Note::labelled("context", text())));
}
