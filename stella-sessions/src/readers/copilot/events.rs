//! What each event of a session's log says.

use std::collections::HashSet;

use jiff::Timestamp;
use serde::Deserialize;

use super::backups::Backups;
use super::spending::Spending;
use super::tools::Tools;
use crate::context::Role;
use crate::model::{Call, EventKind, Incident, Outcome, Retry, Trigger};
use crate::reader::{Builder, Json, Record};

/// How the note starts that a fork writes after its copies.
pub(super) const FORKED_FROM: &str = "Forked from";
/// The last version that sends results in the order that they finished.
const LAST_WITH_UNORDERED_RESULTS: [u32; 3] = [1, 0, 89];
/// The first words of the types that say nothing more, or repeat other events.
const IGNORED: [&str; 9] =
    ["hook", "model", "session", "assistant", "tool", "permission", "subagent", "skill", "system"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    #[serde(rename = "type")]
    kind: Json<'a>,
    data: Json<'a>,
    id: Json<'a>,
    timestamp: Json<'a>,
    agent_id: Json<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Reply<'a> {
    content: Json<'a>,
    reasoning_text: Json<'a>,
    model: Json<'a>,
    api_call_id: Json<'a>,
    tool_requests: Json<'a>,
    output_tokens: Json<'a>,
}

#[derive(Default)]
pub(super) struct Events {
    spending: Spending,
    backups: Backups,
    tools: Tools,
    /// How many notes of a fork are still to come. What is before the last is a copy.
    forks: usize,
    /// When the session started, until a line is no older. A rewind can delete a fork's note.
    started_at: Option<Timestamp>,
    is_copy: bool,
    /// Whether this version gives every call an id. A reply without one is then made up.
    has_call_ids: bool,
    model: Option<String>,
    prompted_at: Option<Timestamp>,
    branch: Option<String>,
    /// The event that started the latest compaction, and whether it is a turn of its own.
    compaction: Option<(String, bool)>,
    /// The requests for a permission that have no answer.
    asking: HashSet<String>,
}

impl Events {
    pub fn new(spending: Spending, backups: Backups, forks: usize) -> Self {
        Self { spending, backups, forks, ..Self::default() }
    }

    /// Whether the data of a `session.info` is the note that ends a fork's copies.
    pub fn is_fork(data: Json<'_>) -> bool {
        data.get("infoType").word() == "fork" && data.get("message").word().starts_with(FORKED_FROM)
    }

    pub fn line(&mut self, out: &mut Builder, record: Record<'_>) {
        let Some(line) = out.parse::<Line<'_>>(record) else { return };
        let (kind, at) = (line.kind.word(), line.timestamp.time());
        if matches!(kind, "session.start" | "session.resume") {
            self.spending.end_process(out, at);
        }
        self.started_at.take_if(|started| at >= Some(*started));
        self.is_copy = self.forks > 0 || self.started_at.is_some();
        out.inherited(self.is_copy);
        out.at(at);
        let agent = match kind {
            _ if line.agent_id.is_present() => line.agent_id,
            "subagent.started" | "subagent.completed" => line.data.get("toolCallId"),
            "assistant.message" | "tool.execution_start" | "tool.execution_complete" => {
                line.data.get("parentToolCallId")
            }
            _ => Json::default(),
        };
        let Some(agent) = agent.string() else { return self.own_event(out, &line) };
        let asked = line.data.get("toolCallId").string().filter(|_| kind == "subagent.started");
        let describe = |out: &mut Builder| self.event(out, &line, Some(&agent));
        if let Some(sub_agent) = out.sub_agent(&agent, asked.as_deref(), describe)
            && asked.is_some()
        {
            sub_agent.name = line.data.get("agentName").string();
        }
    }

    /// Describes what is left, and says whether the session waits for a permission.
    pub fn finish(mut self, out: &mut Builder) -> bool {
        self.backups.end_turn(out);
        self.spending.finish(out);
        !self.asking.is_empty()
    }

    /// An event of the session's own agent.
    fn own_event(&mut self, out: &mut Builder, line: &Line<'_>) {
        let data = line.data;
        match line.kind.word() {
            "session.start" => {
                self.start(out, data);
                self.resume(data);
            }
            "session.resume" => self.resume(data),
            "session.context_changed" => self.branch = data.get("branch").string(),
            "session.model_change" => self.model = data.get("newModel").string(),
            "session.shutdown" if !self.is_copy => self.spending.shut_down(out, data),
            "session.info" if Self::is_fork(data) => {
                self.forks = self.forks.saturating_sub(1);
                out.session().forked_from = first_uuid_in_brackets(data.get("message").word());
            }
            "user.message" => self.prompt(out, line),
            "tool.user_requested" => self.tools.requested_by_person(data),
            "abort" => {
                self.tools.abort(out);
                self.asking.clear();
                let reason = data.get("reason").string().unwrap_or_default();
                out.event(|| EventKind::Interrupt(Incident::new(reason)));
                if out.is_running() {
                    out.end(Outcome::Cancelled);
                }
            }
            _ => self.event(out, line, None),
        }
    }

    /// An event that the session's own agent or a sub-agent can have.
    fn event(&mut self, out: &mut Builder, line: &Line<'_>, agent: Option<&str>) {
        let data = line.data;
        match line.kind.word() {
            "system.message" => out.system("prompt", Some(data.get("content"))),
            "system.notification" => out.injection("notification", data.get("content")),
            "user.message" => {
                out.unsent(|out| out.turn(Trigger::Prompt, data.get("content")));
                out.send(Role::User, as_sent(data));
            }
            "session.usage_record" => {
                if out.mark(line.id.word()) {
                    self.spending.log(out, data.get("usage"), Call::WORKER, self.is_copy);
                }
            }
            "assistant.message" => self.reply(out, &data.parse().unwrap_or_default(), agent),
            "tool.execution_start" => self.tools.start(out, data),
            "tool.execution_complete" => self.tools.complete(out, data),
            "permission.requested" => _ = self.asking.insert(data.get("requestId").word().into()),
            "permission.completed" => {
                self.asking.remove(data.get("requestId").word());
                self.tools.permission(data);
            }
            "subagent.completed" => out.end(Outcome::Completed),
            "subagent.failed" => out.end(Outcome::Failed),
            "session.error" => error(out, data),
            "session.compaction_start" => {
                let trigger = data.get("trigger").word();
                let is_manual = trigger == "manual" || trigger.is_empty() && !out.is_running();
                let is_own_turn = is_manual && agent.is_none();
                if is_own_turn {
                    self.backups.end_turn(out);
                    out.unsent(|out| out.turn(Trigger::Compaction, "/compact"));
                }
                out.mark(line.id.word());
                self.compaction = Some((line.id.word().to_owned(), is_own_turn));
            }
            "session.compaction_complete" => self.compacted(out, data),
            "abort" => out.end(Outcome::Cancelled),
            other if other.split_once('.').is_some_and(|(first, _)| IGNORED.contains(&first)) => {}
            other => out.unknown(other),
        }
    }

    fn start(&mut self, out: &mut Builder, data: Json<'_>) {
        let (session, context) = (out.session(), data.get("context"));
        session.version = data.get("copilotVersion").string();
        session.checkout.branch = context.get("branch").string();
        self.started_at = data.get("startTime").time();
        if self.forks == 0 {
            session.checkout.commit = context.get("headCommit").string();
        }
        let numbers = data.get("copilotVersion").word().split(['.', '-']).take(3);
        let version = Vec::from_iter(numbers.map(|number| number.parse().unwrap_or(0)));
        self.has_call_ids = version[..] >= [1, 0, 60][..];
        if version[..] > LAST_WITH_UNORDERED_RESULTS[..] {
            out.send_results_as_asked();
        }
    }

    fn resume(&mut self, data: Json<'_>) {
        self.model = data.get("selectedModel").string().or(self.model.take());
        self.branch = data.get("context").get("branch").string();
        self.asking.clear();
        self.tools = Tools::default();
    }

    fn prompt(&mut self, out: &mut Builder, line: &Line<'_>) {
        let (data, source) = (line.data, line.data.get("source").word());
        let is_typed = matches!(source, "" | "user");
        out.unsent(|out| match data.get("delivery").word() {
            _ if !is_typed => out.injection(source, data.get("content")),
            "steering" => out.steering(data.get("content")),
            _ => {
                self.backups.end_turn(out);
                out.turn(Trigger::Prompt, data.get("content"));
                self.backups.start_turn(out, line.id.word());
                self.prompted_at = out.time();
                if let Some(turn) = out.current_turn() {
                    (turn.id, turn.mode) = (line.id.string(), data.get("agentMode").string());
                    turn.branch = self.branch.as_deref().map(Into::into);
                }
            }
        });
        out.send(Role::User, as_sent(data));
    }

    fn reply(&mut self, out: &mut Builder, reply: &Reply<'_>, agent: Option<&str>) {
        let (id, requests) = (reply.api_call_id, reply.tool_requests.items());
        if id.is_present() || !self.has_call_ids {
            let since = self.prompted_at.filter(|_| agent.is_none());
            let entry = self.spending.of_reply(id.word(), agent, since, out.time());
            let (call, model) = (out.call(), reply.model.string().or_else(|| self.model.clone()));
            match entry {
                Some(entry) => self.spending.claim(entry, call),
                None if self.is_copy => {}
                None => self.spending.lacks(model.clone(), reply.output_tokens.count()),
            }
            (call.model, call.response_id) = (call.model.take().or(model), id.string());
        }
        if reply.reasoning_text.is_present() {
            out.reasoning("", reply.reasoning_text);
        }
        if !reply.content.word().is_empty() {
            out.reply(reply.content);
        }
        requests.iter().for_each(|&request| self.tools.request(out, request, agent.is_none()));
        if requests.is_empty() && out.is_running() {
            out.end(Outcome::Completed);
        }
    }

    /// Calls go on while a compaction runs, and it keeps all that came after its start.
    fn compacted(&mut self, out: &mut Builder, data: Json<'_>) {
        let (start, is_own_turn) = self.compaction.take().unzip();
        let usage = data.get("compactionTokensUsed");
        if usage.is_present() {
            let entry = self.spending.log(out, usage, Call::COMPACTION, self.is_copy);
            self.spending.claim(entry, out.side_call(Call::COMPACTION));
        }
        let succeeded = data.get("success").flag() != Some(false);
        if succeeded
            && let Some(event) = out.compaction(data.get("summaryContent"), start.as_deref())
        {
            event.manual = is_own_turn;
            event.before_tokens = data.get("preCompactionTokens").count();
            event.after_tokens = data.get("postCompactionTokens").count();
        }
        if is_own_turn == Some(true) {
            out.end(if succeeded { Outcome::Completed } else { Outcome::Failed });
        }
    }
}

fn as_sent(data: Json<'_>) -> Json<'_> {
    data.get("transformedContent").or(data.get("content"))
}

fn error(out: &mut Builder, data: Json<'_>) {
    let reason = data.get("message").string().unwrap_or_default();
    if !out.is_running() {
        return out.event(|| EventKind::Error(Incident::new(reason)));
    }
    let status = data.get("statusCode").parse();
    out.event(|| EventKind::RetriesExhausted(Retry::new(status, reason.into())));
    out.end(Outcome::Failed);
}

/// A title can hold brackets too, so only what has the form of a UUID is taken.
fn first_uuid_in_brackets(message: &str) -> Option<String> {
    let is_part = |byte: u8| byte.is_ascii_hexdigit() || byte == b'-';
    let mut insides = message.split('(').skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
    insides.find(|inside| inside.len() == 36 && inside.bytes().all(is_part)).map(str::to_owned)
}
