//! What each line of a session's own file says.

use std::path::PathBuf;

use jiff::Timestamp;

use super::backups::Backups;
use super::record::{Line, Response, Telemetry, ToolEvent, UiEvent};
use super::tools;
use crate::context::Role;
use crate::model::{Call, EventKind, Incident, Origin, Outcome, Retry, ToolOutcome, Trigger};
use crate::reader::wire::{self, Block};
use crate::reader::{Builder, Json, Record};

#[derive(Default)]
pub(super) struct Chat {
    pub telemetry: Telemetry,
    backups: Backups,
    is_copy: bool,
    /// Calls whose reply or summary has not come yet.
    responses: Vec<Response>,
    /// A request that failed, until it is known whether it was sent again.
    failure: Option<(Option<Timestamp>, Origin, Retry)>,
    /// The record of the first result of the latest reply's tool calls.
    first_result: Option<String>,
}

impl Chat {
    pub fn new(backups: Option<PathBuf>) -> Self {
        Self { backups: Backups::new(backups), ..Self::default() }
    }

    pub fn line(&mut self, out: &mut Builder, record: Record<'_>) {
        let Some(line) = out.parse::<Line<'_>>(record) else { return };
        if out.is_marked(line.uuid.word()) {
            return;
        }
        let (kind, subtype) = (line.kind.word(), line.subtype.word());
        let is_copy = line.forked_from.is_present();
        if is_copy != self.is_copy || matches!((kind, subtype), ("user", "") | (_, "rewind")) {
            self.settle(out);
        }
        self.is_copy = is_copy;
        out.inherited(is_copy);
        out.at(line.timestamp.time());
        if is_copy && out.session().forked_from.is_none() {
            out.session().forked_from = line.forked_from.get("sessionId").string();
        }
        if line.uuid.is_present() {
            out.follow(line.parent_uuid.is_present().then(|| line.parent_uuid.word()));
            out.mark(line.uuid.word());
        }
        let payload = line.system_payload;
        match (kind, subtype) {
            ("user", "") => prompt(out, &line),
            ("user", "mid_turn_user_message") => out.steering(line.message),
            ("user", "notification" | "cron") if !out.is_running() => {
                out.turn(Trigger::Notification, line.message);
            }
            ("user", _) => out.injection(subtype, line.message),
            ("assistant", _) => self.reply(out, &line),
            ("tool_result", _) => self.results(out, &line),
            ("system", "ui_telemetry") => self.event(out, payload.get("uiEvent")),
            ("system", "chat_compression") => self.compression(out, payload),
            ("system", "custom_title") => out.session().title = payload.get("customTitle").string(),
            ("system", "file_history_snapshot") => {
                out.details(|out| self.backups.record(out, payload));
            }
            ("system", _) => {}
            (other, _) => out.unknown(other),
        }
    }

    /// Describes what still waited for a later record when its turn was over.
    pub fn settle(&mut self, out: &mut Builder) {
        self.responses.drain(..).for_each(|response| response.describe_alone(out, "other"));
        self.report_failure(out, false);
        self.backups.describe(out);
    }

    fn event(&mut self, out: &mut Builder, event: Json<'_>) {
        let event: UiEvent<'_> = event.parse().unwrap_or_default();
        let sub_agent = event.subagent_id.or(event.subagent_name).string();
        match event.name.word() {
            "qwen-code.api_response" => {
                let Some(response) = Response::new(out, &event) else { return };
                self.telemetry.has_usage = true;
                let name = event.subagent_name.word();
                match sub_agent {
                    None => {
                        self.report_failure(out, true);
                        self.responses.push(response);
                    }
                    Some(_) if name.starts_with("managed-auto-memory") => {
                        response.describe_alone(out, "memory");
                    }
                    Some(_) if self.is_copy => {}
                    Some(id) => {
                        let known = self.telemetry.sub_agents.entry(id).or_default();
                        known.0 = event.subagent_name.string();
                        known.1.push(response);
                    }
                }
            }
            "qwen-code.api_error" if sub_agent.is_none() => {
                self.report_failure(out, true);
                let reason = event.error_message.string().unwrap_or_default().into();
                let retry = Retry::new(event.status_code.parse(), reason);
                self.failure = Some((out.time(), out.origin().clone(), retry));
            }
            "qwen-code.tool_call" => {
                let tool = ToolEvent {
                    duration_ms: event.duration_ms.count(),
                    is_rejected: event.decision.word() == "reject",
                    status: event.status.word().to_owned(),
                    error_type: event.error_type.string(),
                };
                self.telemetry.tools.insert(event.call_id.word().to_owned(), tool);
            }
            _ => {}
        }
    }

    fn report_failure(&mut self, out: &mut Builder, is_retried: bool) {
        let Some((at, origin, retry)) = self.failure.take() else { return };
        let (now, here) = (out.time(), out.origin().clone());
        out.at(at);
        out.set_origin(origin);
        if is_retried {
            out.event(|| EventKind::Retry(retry));
        } else if out.is_running() {
            out.event(|| EventKind::RetriesExhausted(retry));
            out.end(Outcome::Failed);
        }
        out.at(now);
        out.set_origin(here);
    }

    fn reply(&mut self, out: &mut Builder, line: &Line<'_>) {
        self.report_failure(out, true);
        self.first_result = None;
        self.telemetry.call(out, line, &mut self.responses);
        out.answer(line.message);
        if calls_tool(line.message) {
            return;
        }
        if line.usage_metadata.is_present() {
            return out.end(Outcome::Completed);
        }
        out.latest_call().into_iter().for_each(|call| call.cut = true);
        interrupt(out, "the reply was interrupted");
    }

    fn results(&mut self, out: &mut Builder, line: &Line<'_>) {
        self.first_result.get_or_insert_with(|| line.uuid.word().to_owned());
        let outcome = tools::results(out, line, &mut self.telemetry.tools);
        if outcome == Some(ToolOutcome::Abandoned) && out.is_running() {
            interrupt(out, "a tool call was cancelled");
        } else if line.tool_call_result.get("status").word() == "cancelled" {
            out.end(Outcome::Cancelled);
        }
    }

    fn compression(&mut self, out: &mut Builder, payload: Json<'_>) {
        let (info, history) = (payload.get("info"), payload.get("compressedHistory").items());
        let reason = info.get("triggerReason").word();
        let is_own_turn = reason == "manual";
        let response = self.responses.pop();
        if is_own_turn {
            self.settle(out);
            let now = out.time();
            out.at(response.as_ref().map_or(now, |response| response.at));
            out.unsent(|out| out.turn(Trigger::Compaction, "/compress"));
            out.at(now);
        }
        response.into_iter().for_each(|response| response.describe_alone(out, Call::COMPACTION));
        out.unsent(|out| {
            if let Some(event) = out.compaction(history.first().copied().unwrap_or_default(), None)
            {
                event.manual = (!reason.is_empty()).then_some(is_own_turn);
                event.before_tokens = info.get("originalTokenCount").count();
                event.after_tokens = info.get("newTokenCount").count();
            }
        });
        // A history that ends in a tool call is followed by the result that was written before it.
        let ends_in_call = history.last().is_some_and(|&last| calls_tool(last));
        out.restart_context(self.first_result.as_deref().filter(|_| ends_in_call), |out| {
            history.iter().for_each(|&message| out.send(wire::role(message), message));
        });
        if is_own_turn {
            out.end(Outcome::Completed);
        }
    }
}

/// The first part is what was typed, and attached files follow it.
fn prompt(out: &mut Builder, line: &Line<'_>) {
    let is_typed = matches!(line.provenance.word(), "" | "real_user");
    let trigger = if is_typed { Trigger::Prompt } else { Trigger::Notification };
    let first = line.message.get("parts").items().first().copied().unwrap_or_default();
    out.unsent(|out| out.turn(trigger, first));
    out.send(Role::User, line.message);
    out.session().version = line.version.string();
    if let Some(turn) = out.current_turn() {
        (turn.id, turn.branch) = (line.uuid.string(), line.git_branch.string().map(Into::into));
    }
}

fn calls_tool(message: Json<'_>) -> bool {
    wire::blocks(message).iter().any(|block| matches!(block, Block::ToolCall { .. }))
}

fn interrupt(out: &mut Builder, reason: &str) {
    out.event(|| EventKind::Interrupt(Incident::new(reason)));
    out.end(Outcome::Cancelled);
}
