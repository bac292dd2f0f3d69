//! What each entry says of the conversation.

use std::collections::HashMap;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};

use super::entry::{Counts, Entry, Message};
use super::log::id_in;
use super::tools;
use crate::context::Role;
use crate::model::{Call, EventKind, Fact, FileHistory, Incident, Origin, Outcome, Retry};
use crate::model::{ToolOutcome, Trigger};
use crate::reader::wire::{self, Block};
use crate::reader::{Builder, Record, first_lines};

/// A message that waited for a tool is taken up at once. One that comes later restarts a dead run.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_secs(1);

/// What one agent's earlier entries tell of its next.
#[derive(Clone, Debug, Default)]
pub(in crate::readers) struct Conversation {
    /// When the session was forked. Older entries are copies.
    forked_at: Option<Timestamp>,
    /// The session that it took over from, if its header does not say.
    previous: Option<String>,
    is_sub_agent: bool,
    /// The sub-agents that have files, by their names.
    delegated: HashMap<String, Delegation>,
    at: Option<Timestamp>,
    provider: Option<String>,
    model: Option<String>,
    /// When the latest tool result was written, if no reply has come since.
    result_at: Option<Timestamp>,
    /// The latest request, if it failed. The next message tells whether it was tried again.
    failure: Option<(Retry, Option<Timestamp>, Origin)>,
}

/// What a tool's result says of a sub-agent.
#[derive(Clone, Debug)]
struct Delegation {
    tool: String,
    kind: Option<String>,
    succeeded: Option<bool>,
}

impl Conversation {
    pub fn entry(&mut self, out: &mut Builder, record: Record<'_>) {
        let Some(entry) = out.parse::<Entry<'_>>(record) else { return };
        let (kind, id, at) = (entry.kind.word(), entry.id.word(), entry.timestamp.time());
        if kind == "session" {
            return self.header(out, &entry);
        }
        if !id.is_empty() {
            // Each copy of a file repeats the entries that they share.
            if out.is_marked(id) {
                return;
            }
            if !entry.parent_id.bytes().is_empty() {
                out.follow(entry.parent_id.text().as_deref());
            }
            out.mark(id);
        }
        self.set_time(out, at.or(self.at));
        match kind {
            "message" => self.message(out, &entry.message.unwrap_or_default()),
            "compaction" => {
                let kept = entry.first_kept_entry_id.word();
                if let Some(compaction) = out.compaction(entry.summary, Some(kept)) {
                    compaction.before_tokens = entry.tokens_before.count();
                }
                self.side_call(out, Call::COMPACTION, &entry);
            }
            "branch_summary" => {
                self.side_call(out, kind, &entry);
                out.injection(kind, entry.summary);
            }
            "usage" | "model_usage" => {
                let purpose = entry.purpose.string();
                self.side_call(out, purpose.as_deref().unwrap_or("side"), &entry);
            }
            "context_edit" => {
                let replacement = entry.replacement.get("content").or(entry.replacement);
                out.rewrite(entry.target_id.word(), replacement);
            }
            "model_change" => {
                let both = entry.model.word().split_once('/');
                self.provider = entry.provider.string().or(both.map(|(it, _)| it.to_owned()));
                self.model = entry.model_id.string().or(both.map(|(_, it)| it.to_owned()));
            }
            "session_info" | "title" | "title_change" => {
                if !self.is_sub_agent && !self.is_copy() {
                    out.session().title = entry.name.string();
                }
            }
            "session_init" => {
                out.system("", Some(entry.system_prompt));
                records(out, Fact::SystemPrompt);
            }
            "custom_message" => out.injection(entry.custom_type.word(), entry.content),
            "thinking_level_change" | "label" | "custom" => {}
            other => out.unknown(other),
        }
    }

    #[cfg(feature = "openclaw")]
    pub fn continues(&mut self, previous: Option<String>) {
        self.previous = previous;
    }

    /// Describes a sub-agent that has a file of its own, after the session's last entry.
    pub fn sub_agent_file(&mut self, out: &mut Builder, file: &Path) {
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        let started = first_lines(file, 4, |entry| entry.get("timestamp").time());
        self.set_time(out, started.ok().flatten().or(self.at));
        out.set_origin(Origin::line(&file.into(), 1));
        let asked = self.delegated.remove(&*name);
        let mut own = self.of_sub_agent();
        let sub_agent = out.sub_agent(&name, asked.as_ref().map(|it| &*it.tool), |out| {
            out.each_line(file, |out, line| own.entry(out, line));
            own.finish(out);
        });
        if let (Some(sub_agent), Some(asked)) = (sub_agent, asked) {
            let status = asked.succeeded.map(|well| if well { "completed" } else { "failed" });
            sub_agent.status = status.map(str::to_owned).or(sub_agent.status.take());
            sub_agent.name = asked.kind;
        }
    }

    /// Follows the last entry.
    pub fn finish(&mut self, out: &mut Builder) {
        self.settle_failure(out, EventKind::RetriesExhausted);
    }

    fn header(&mut self, out: &mut Builder, header: &Entry<'_>) {
        if self.is_sub_agent {
            return;
        }
        out.share_reasoning(true);
        let session = out.session();
        (session.started_at, session.file_history) = (header.timestamp.time(), FileHistory::Edits);
        if let Some(source) = header.parent_session.string().or(self.previous.take()) {
            session.forked_from = Some(id_in(&source).to_owned());
            self.forked_at = session.started_at;
        }
        self.set_time(out, header.timestamp.time());
    }

    fn set_time(&mut self, out: &mut Builder, at: Option<Timestamp>) {
        self.at = at;
        out.inherited(self.is_copy());
        out.at(at);
    }

    fn is_copy(&self) -> bool {
        self.at.is_some() && self.at < self.forked_at
    }

    fn message(&mut self, out: &mut Builder, message: &Message<'_>) {
        match message.role.word() {
            "user" => self.prompt(out, message),
            "assistant" => self.reply(out, message),
            "toolResult" => {
                self.result_at = self.at;
                tools::result(out, message);
                self.delegated_work(out, message);
            }
            "bashExecution" => self.shell(out, message),
            "system" => system(out, message),
            role @ ("developer" | "custom" | "hookMessage") => out.injection(role, message.content),
            other => out.unknown(&format!("message {other}")),
        }
    }

    fn prompt(&mut self, out: &mut Builder, message: &Message<'_>) {
        let is_typed = message.attribution.word() != "agent";
        let waited = |result_at| {
            let typed_at = message.timestamp.time();
            typed_at.is_none_or(|typed_at| typed_at.duration_since(result_at) < LONGEST_WAIT)
        };
        if !out.is_running() || !self.result_at.is_some_and(waited) {
            self.finish(out);
            self.result_at = None;
            let trigger = if is_typed { Trigger::Prompt } else { Trigger::Notification };
            out.turn(trigger, message.content);
        } else if is_typed {
            out.steering(message.content);
        } else {
            out.injection("message", message.content);
        }
    }

    fn reply(&mut self, out: &mut Builder, message: &Message<'_>) {
        let failures = self.settle_failure(out, EventKind::Retry);
        let stop = message.stop_reason.word();
        let is_cut = matches!(stop, "error" | "aborted");
        self.result_at = None;
        // A request that was refused, or was never sent, leaves a reply that has nothing in it.
        let is_blank = is_cut && message.content.items().is_empty();
        // OpenClaw files its own messages as replies.
        let is_made_up = message.provider.word() == "openclaw";
        if !message.usage.is_empty() || !is_blank && !is_made_up {
            (self.provider, self.model) = (message.provider.string(), message.model.string());
            let took = self.at.zip(message.timestamp.time());
            let took =
                took.and_then(|(end, start)| end.duration_since(start).as_millis().try_into().ok());
            let call = out.call();
            (call.provider, call.model) = (self.provider.clone(), self.model.clone());
            call.response_id = message.response_id.string();
            call.finish_reason = message.stop_reason.string();
            call.duration_ms = message.duration_ms.count().or(took.filter(|took| *took > 0));
            call.retries = (failures > 0).then_some(failures);
            (call.cut, call.output_is_partial) = (is_cut, is_cut && !message.usage.is_empty());
            message.usage.fill(call);
            if call.cost_usd.is_some() {
                records(out, Fact::Cost);
            }
        }
        if is_cut {
            // Its tool calls are never run, and it is not sent again.
            out.unsent(|out| {
                for block in wire::blocks(message.content) {
                    match block {
                        Block::Text(text) => out.reply(text),
                        Block::Reasoning(text) => out.reasoning("", text),
                        _ => {}
                    }
                }
            });
        } else {
            out.answer(message.content);
        }
        let reason = || message.error_message.string().unwrap_or_default();
        match stop {
            "toolUse" => {}
            "aborted" => {
                out.event(|| EventKind::Interrupt(Incident::new(reason())));
                out.end(Outcome::Cancelled);
            }
            "error" => {
                let status = reason().split([' ', ':']).next().and_then(|it| it.parse().ok());
                let mut retry = Retry::default();
                (retry.status, retry.attempt, retry.reason) =
                    (status, Some(failures + 1), reason().into());
                self.failure = Some((retry, self.at, out.origin().clone()));
                out.end(Outcome::Failed);
            }
            _ => out.end(Outcome::Completed),
        }
    }

    /// Describes the request that failed last as this `kind` of event, and counts the failures.
    fn settle_failure(&mut self, out: &mut Builder, kind: fn(Retry) -> EventKind) -> u32 {
        let Some((retry, at, origin)) = self.failure.take() else { return 0 };
        let (now, here, failures) = (self.at, out.origin().clone(), retry.attempt);
        self.set_time(out, at);
        out.set_origin(origin);
        out.event(|| kind(retry));
        self.set_time(out, now);
        out.set_origin(here);
        failures.unwrap_or(0)
    }

    /// A call that has no message. One that names no model was made with the current one.
    fn side_call(&self, out: &mut Builder, role: &str, entry: &Entry<'_>) {
        if let Some(call) = paid(out, role, entry.usage) {
            call.provider = entry.provider.string().or_else(|| self.provider.clone());
            call.model = entry.model.string().or_else(|| self.model.clone());
        }
    }

    /// A command that the person ran.
    fn shell(&mut self, out: &mut Builder, message: &Message<'_>) {
        self.finish(out);
        let command = message.command.text().unwrap_or_default();
        let is_stopped = message.cancelled.flag() == Some(true);
        let outcome = if is_stopped { ToolOutcome::Abandoned } else { ToolOutcome::Ok };
        out.shell(&command, outcome, message.output).exit_code(message.exit_code.parse());
        if message.exclude_from_context.flag() != Some(true) {
            let output = message.output.text().unwrap_or_default();
            out.send(Role::User, format!("{command}\n{output}"));
        }
    }

    /// The calls that a tool made. Pi's extension for sub-agents puts their messages in its result.
    fn delegated_work(&mut self, out: &mut Builder, result: &Message<'_>) {
        let tool = result.tool_call_id.text().unwrap_or_default();
        let runs = result.details.get("results").items();
        let mut has_messages = false;
        for (number, run) in (1..).zip(runs) {
            let messages = run.get("messages").items();
            if messages.is_empty() {
                let succeeded = run.get("exitCode").parse().map(|code: i32| code == 0);
                let (tool, kind) = (tool.to_string(), run.get("agent").string());
                let asked = Delegation { tool, kind, succeeded };
                self.delegated.extend(run.get("id").string().map(|name| (name, asked)));
                continue;
            }
            has_messages = true;
            let mut own = self.of_sub_agent();
            let sub_agent = out.sub_agent(&format!("{tool}-{number}"), Some(&tool), |out| {
                for message in messages {
                    let Some(message) = out.parse::<Message<'_>>(message) else { continue };
                    own.set_time(out, message.timestamp.time().or(self.at));
                    own.message(out, &message);
                }
                own.finish(out);
            });
            if let Some(sub_agent) = sub_agent {
                sub_agent.name = run.get("agent").string();
            }
            records(out, Fact::SubAgents);
        }
        if !has_messages {
            paid(out, "tool", result.usage);
        }
    }

    /// The conversation of a sub-agent of this one.
    fn of_sub_agent(&self) -> Self {
        Self { forked_at: self.forked_at, is_sub_agent: true, ..Self::default() }
    }
}

fn paid<'a>(out: &'a mut Builder, role: &str, usage: Counts<'_>) -> Option<&'a mut Call> {
    if usage.is_empty() {
        return None;
    }
    let call = out.side_call(role);
    usage.fill(call);
    Some(call)
}

/// Changes to the system prompt and the tools. The first is a change from nothing.
fn system(out: &mut Builder, message: &Message<'_>) {
    if !wire::text(message.content).is_empty() {
        out.system("", Some(message.content));
    }
    for (name, text) in message.sections.members() {
        out.system(&name, Some(text).filter(|text| text.is_present()));
    }
    for tool in message.tools_removed.items() {
        out.withdraw_tool(tool.get("name").or(tool).word());
    }
    message.tools_added.items().into_iter().for_each(|tool| out.offer_tool(tool));
    records(out, Fact::SystemPrompt);
    records(out, Fact::ToolDefinitions);
    // The versions that write these no longer send one model's reasoning to another.
    out.share_reasoning(false);
}

pub(super) fn records(out: &mut Builder, fact: Fact) {
    out.session().records = out.session().records.with(fact);
}
