//! Tool calls, and their results, which come in any order.

use jiff::Timestamp;

use super::outcomes::{exit_code, has_timed_out, outcome, refusal_reason};
use super::outcomes::{result_text, without_error_tags};
use super::{Ending, Place, Thread};
use crate::model::{EventKind, Origin, Text, ToolCall, ToolKind, ToolOutcome};
use crate::readers::claude::edits::Finished;
use crate::readers::claude::key::Key;
use crate::readers::claude::record::{Block, Record};
use crate::readers::claude::utterance::INTERRUPTS;
use crate::records::scan::Raw;
use crate::records::{elapsed_ms, json};

/// A tool call, as its result needs to know it.
#[derive(Debug)]
pub(super) struct Started {
    place: Place,
    reply: Key,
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
    pub origin: Origin,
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
    pub(super) fn tool_use(&mut self, block: &Block<'_>, reply: Key) {
        let key = Key::new(block.tool_id.word());
        if self.tools.get(&key).is_some_and(|known| known.reply == reply) {
            return;
        }
        let tool = self.describe(block);
        let is_read_later = matches!(tool.kind, ToolKind::Edit | ToolKind::Plan);
        let input =
            if is_read_later && self.depth.wants_every_event() { block.body.bytes() } else { &[] };
        let spawn = (tool.kind == ToolKind::SubAgent).then(|| self.spawn(&tool, block.body));
        if let Some(place) = self.emit(EventKind::Tool(Box::new(tool))) {
            self.tools.insert(key, Started { place, reply, input: input.to_vec(), spawn });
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
        if self.depth.wants_every_event() {
            let input = block.body.source();
            let is_described = matches!(kind, ToolKind::Shell | ToolKind::SubAgent);
            tool.signature =
                json::signature(&input, if is_described { &["description"] } else { &[] });
            tool.input = self.keep(&input);
        } else if self.depth.wants_events() && tool.subject.is_empty() {
            // It stands for the subject.
            tool.input = self.keep(&block.body.source());
        }
        tool
    }

    fn spawn(&mut self, tool: &ToolCall, input: Raw<'_>) -> usize {
        self.read.spawns.push(Spawn {
            tool_call: tool.id.clone(),
            turn: self.read.turns.len().saturating_sub(1),
            origin: self.origin(),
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
        let Some(started) = self.tools.get_mut(&Key::new(block.tool_id.word())) else { return };
        let event = &self.read.turns[started.place.turn].events[started.place.event];
        let Some(outcome) = event.tool().map(|tool| outcome(tool, record, block)) else { return };
        // The result that a resume makes up for a killed call says nothing of how it went.
        if outcome == ToolOutcome::Unfinished {
            return;
        }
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
        let is_size_enough = !depth.wants_every_event() && outcome != ToolOutcome::Denied;
        if let Some(size) = is_size_enough.then(|| block.body.text_len()).flatten() {
            tool.output_bytes = Some(size as u64);
            return;
        }
        let output = result_text(block);
        tool.result_origin = Some(origin);
        tool.output_bytes = Some(output.len() as u64);
        tool.output = depth.keep(record.at, without_error_tags(&output));
        tool.left_running = tool.kind == ToolKind::Shell
            && (record.tool_use_result.get("backgroundTaskId").is_present()
                || output.starts_with("Command running in background")
                || output.starts_with("Command did not complete within "));
        tool.exit_code = exit_code(tool, &output, record.tool_use_result);
        tool.error_class = record.file_refusal.get("reason").string();
        match outcome {
            ToolOutcome::Denied => tool.refusal_reason = refusal_reason(&output).map(Box::from),
            ToolOutcome::Failed if has_timed_out(&output, record.tool_use_result) => {
                tool.error_class = Some("timeout".into());
            }
            _ => {}
        }
        // A command can change files however it ends.
        if depth.wants_every_event() && (outcome == ToolOutcome::Ok || tool.kind == ToolKind::Shell)
        {
            let (input, result) = (Raw::new(&input), record.tool_use_result);
            let finished = Finished { tool, input, result, output: &output, depth };
            self.read.board.follow(&finished);
            for kind in finished.file_events() {
                self.emit(kind);
            }
        }
    }
}
