//! Tool calls, and their results, which come in any order.

use std::borrow::Cow;

use jiff::Timestamp;

use super::{Ending, Place, Thread};
use crate::model::{EventKind, Text, ToolCall, ToolKind, ToolOutcome};
use crate::readers::claude::edits::Finished;
use crate::readers::claude::key::Key;
use crate::readers::claude::record::{Block, Record, prose};
use crate::readers::claude::utterance::INTERRUPTS;
use crate::records::scan::Raw;
use crate::records::{elapsed_ms, json};

/// A tool call, as its result needs to know it.
#[derive(Debug)]
pub(super) struct Started {
    place: Place,
    step: Key,
    /// Its whole input, if what it did is read from that.
    input: Vec<u8>,
    spawn: Option<usize>,
}

/// A tool call that started a sub-agent.
#[derive(Debug)]
pub(in crate::readers::claude) struct Spawn {
    pub tool_call: String,
    /// The index of its turn in its own conversation.
    pub turn: usize,
    pub line: u64,
    pub at: Option<Timestamp>,
    pub agent_type: Option<String>,
    /// The [fingerprint](Text::fingerprint) of the brief.
    pub brief: u64,
    /// The sub-agent, if the result names it.
    pub agent_id: Option<String>,
    /// How the call ended and when, unless it left the sub-agent running.
    pub end: Option<(ToolOutcome, Option<Timestamp>)>,
}

/// What sort a tool is, and the argument that says most.
fn classify(name: &str) -> (ToolKind, &'static str) {
    match name {
        "Bash" | "PowerShell" => (ToolKind::Shell, "command"),
        "Read" => (ToolKind::Read, "file_path"),
        "NotebookRead" => (ToolKind::Read, "notebook_path"),
        "Grep" | "Glob" => (ToolKind::Read, "pattern"),
        "LS" => (ToolKind::Read, "path"),
        "WebFetch" | "web_fetch" => (ToolKind::Read, "url"),
        "WebSearch" | "web_search" | "ToolSearch" => (ToolKind::Read, "query"),
        "LSP" | "ListAgents" | "ListMcpResourcesTool" | "ReadMcpResourceTool" | "advisor" => {
            (ToolKind::Read, "")
        }
        "Edit" | "MultiEdit" | "Write" => (ToolKind::Edit, "file_path"),
        "NotebookEdit" => (ToolKind::Edit, "notebook_path"),
        "Agent" | "Task" => (ToolKind::SubAgent, "subagent_type"),
        "Skill" => (ToolKind::Skill, "skill"),
        "SlashCommand" => (ToolKind::Skill, "command"),
        "BashOutput" => (ToolKind::Wait, "bash_id"),
        "TaskOutput" | "AgentOutputTool" | "Sleep" | "ScheduleWakeup" => {
            (ToolKind::Wait, "task_id")
        }
        "TaskCreate" => (ToolKind::Plan, "subject"),
        "TaskUpdate" | "TaskGet" => (ToolKind::Plan, "taskId"),
        "TaskList" | "TodoWrite" | "TodoRead" | "EnterPlanMode" | "ExitPlanMode"
        | "AskUserQuestion" => (ToolKind::Plan, ""),
        _ if name.starts_with("mcp__") => (ToolKind::Mcp, ""),
        _ => (ToolKind::Other, ""),
    }
}

impl Thread {
    pub(super) fn tool_use(&mut self, block: &Block<'_>, step: Key) {
        let key = Key::new(block.tool_id.word());
        if self.tools.get(&key).is_some_and(|known| known.step == step) {
            return;
        }
        let tool = self.describe(block);
        let is_read_later = matches!(tool.kind, ToolKind::Edit | ToolKind::Plan);
        let input =
            if is_read_later && self.depth.wants_events() { block.body.bytes() } else { &[] };
        let spawn = (tool.kind == ToolKind::SubAgent).then(|| self.spawn(&tool, block.body));
        if let Some(place) = self.emit(EventKind::Tool(Box::new(tool))) {
            self.tools.insert(key, Started { place, step, input: input.to_vec(), spawn });
        }
    }

    fn describe(&self, block: &Block<'_>) -> ToolCall {
        let name = block.name.string().unwrap_or_default();
        let (kind, subject) = classify(&name);
        let id = block.tool_id.string().unwrap_or_default();
        let mut tool = ToolCall { id, name, kind, ..ToolCall::default() };
        if self.depth.wants_events() || matches!(kind, ToolKind::Skill | ToolKind::SubAgent) {
            let mut subject = block.body.get(subject).text();
            if kind == ToolKind::Skill {
                subject = subject.or_else(|| block.body.get("command").text());
            }
            tool.subject = self.keep(&subject.unwrap_or_default());
        }
        if self.depth.wants_events() {
            let input = String::from_utf8_lossy(block.body.bytes());
            let is_described = matches!(kind, ToolKind::Shell | ToolKind::SubAgent);
            tool.signature =
                json::signature(&input, if is_described { &["description"] } else { &[] });
            tool.input = self.keep(&input);
        }
        tool
    }

    fn spawn(&mut self, tool: &ToolCall, input: Raw<'_>) -> usize {
        self.read.spawns.push(Spawn {
            tool_call: tool.id.clone(),
            turn: self.read.turns.len().saturating_sub(1),
            line: self.line,
            at: self.active_at.max(self.at),
            agent_type: input.get("subagent_type").string(),
            brief: Text::from(input.get("prompt").string().unwrap_or_default()).fingerprint(),
            agent_id: None,
            end: None,
        });
        self.read.spawns.len() - 1
    }

    pub(super) fn tool_results(&mut self, record: &Record<'_>) {
        for block in &record.message.blocks {
            if block.is_tool_result() {
                self.tool_result(record, block);
            } else if INTERRUPTS.contains(&&*block.prose()) {
                self.interrupt(&block.prose());
            } else {
                self.emit_text(EventKind::Injection, "meta", &block.prose());
            }
        }
    }

    pub(super) fn tool_result(&mut self, record: &Record<'_>, block: &Block<'_>) {
        let outcome = outcome(record, block);
        // The result that a resume makes up for a killed call says nothing of how it went.
        if outcome == ToolOutcome::Unfinished {
            return;
        }
        let Some(started) = self.tools.get_mut(&Key::new(block.tool_id.word())) else { return };
        let (place, input) = (started.place, std::mem::take(&mut started.input));
        if let Some(spawn) = started.spawn.and_then(|spawn| self.read.spawns.get_mut(spawn)) {
            let result = record.tool_use_result;
            spawn.agent_id = result.get("agentId").string();
            let runs_on = result.get("status").word() == b"async_launched";
            spawn.end = (!runs_on).then_some((outcome, record.at));
        }
        if place.turn + 1 == self.read.turns.len() && matches!(self.ending, Ending::Open) {
            self.advance(Ending::Open);
        }
        let (depth, origin) = (self.depth, self.origin());
        let event = &mut self.read.turns[place.turn].events[place.event];
        let EventKind::Tool(tool) = &mut event.kind else { return };
        if tool.outcome != ToolOutcome::Unfinished {
            return;
        }
        (tool.outcome, tool.finished_at) = (outcome, record.at);
        tool.duration_ms = elapsed_ms(event.at, record.at);
        if !depth.wants_events() {
            return;
        }
        let output = result_text(block);
        tool.result_origin = Some(origin);
        tool.output_bytes = Some(output.len() as u64);
        tool.output = depth.keep(record.at, without_error_tags(&output));
        tool.left_running = tool.kind == ToolKind::Shell
            && (record.tool_use_result.get("backgroundTaskId").is_present()
                || output.starts_with("Command running in background"));
        tool.exit_code = exit_code(tool, &output, record.tool_use_result);
        tool.error_class = record.file_refusal.get("reason").string();
        if outcome == ToolOutcome::Ok {
            let (input, result) = (Raw::new(&input), record.tool_use_result);
            let finished = Finished { tool, input, result, output: &output, depth };
            self.read.board.follow(&finished);
            for kind in finished.file_events() {
                self.emit(kind);
            }
        }
    }
}

fn result_text<'a>(result: &Block<'a>) -> Cow<'a, str> {
    result.body.text().unwrap_or_else(|| prose(&Block::all(result.body)))
}

fn without_error_tags(output: &str) -> &str {
    let inner = output.strip_prefix("<tool_use_error>");
    inner.and_then(|inner| inner.strip_suffix("</tool_use_error>")).unwrap_or(output)
}

fn outcome(record: &Record<'_>, result: &Block<'_>) -> ToolOutcome {
    match record.tool_call_ended.word() {
        b"end_unknown" => return ToolOutcome::Unfinished,
        b"stopped_during_run" => return ToolOutcome::Abandoned,
        _ if !result.is_error => return ToolOutcome::Ok,
        _ => {}
    }
    let decision = record.permission_decision.get("decision");
    if decision.word() == b"reject" {
        return ToolOutcome::Denied;
    }
    let text = result_text(result);
    let text = without_error_tags(&text);
    let after_status = split_exit_code(text).map_or(text, |(_, rest)| rest);
    if INTERRUPTS.iter().any(|mark| after_status.starts_with(mark)) {
        ToolOutcome::Abandoned
    } else if !decision.is_present() && is_refusal(text) {
        ToolOutcome::Denied
    } else {
        ToolOutcome::Failed
    }
}

/// The words with which versions that record no decision refuse a call.
fn is_refusal(text: &str) -> bool {
    const OPENINGS: [&str; 5] = [
        "This command requires approval",
        "This Bash command contains multiple operations. The following part",
        "The user doesn't want to proceed with this tool use",
        "The user doesn't want to take this action",
        "Claude requested permissions to",
    ];
    OPENINGS.iter().any(|opening| text.starts_with(opening))
        || text.starts_with("Permission to use ") && text.contains(" denied")
        || text.starts_with("PreToolUse:") && text.contains(" hook ")
}

fn split_exit_code(output: &str) -> Option<(i32, &str)> {
    let rest = output.strip_prefix("Exit code ")?;
    let (code, rest) = rest.split_once('\n').unwrap_or((rest, ""));
    Some((code.trim().parse().ok()?, rest))
}

fn exit_code(tool: &ToolCall, output: &str, result: Raw<'_>) -> Option<i32> {
    match (tool.kind, tool.outcome) {
        // The program lets some statuses pass, such as that of a search with no match.
        (ToolKind::Shell, ToolOutcome::Ok) => {
            let is_let_pass = result.get("returnCodeInterpretation").is_present();
            (!is_let_pass && !tool.left_running).then_some(0)
        }
        (ToolKind::Shell, _) => Some(split_exit_code(output)?.0),
        _ => None,
    }
}
