//! One call and the tools that it asked for, which both generations record alike.

use jiff::Timestamp;

use super::recording::{Conversation, Walk};
use super::tools::{self, Tool};
use crate::model::{Call, Checkpoint, EventKind, Fact, Incident, Origin, Outcome, Retry, Usage};
use crate::reader::wire::Tokens;
use crate::reader::{Builder, Json};

/// A part of a message, and where it is.
pub(super) type Part<'a> = (Json<'a>, &'a Origin);

/// Sets a call's usage and cost. All zero is what a call has until its usage arrives.
pub(super) fn bill(call: &mut Call, paid: Json<'_>, total: Option<u64>) {
    let (tokens, cache) = (paid.get("tokens"), paid.get("tokens").get("cache"));
    let mut counts = Tokens::new(tokens.get("input").count(), tokens.get("output").count())
        .cache_apart(cache.get("read").count(), cache.get("write").count());
    // Up to 1.2, some providers' output includes reasoning, which only the total shows.
    if total.or(tokens.get("total").count()) != Some(counts.total()) {
        counts = counts.reasoning_apart(tokens.get("reasoning").count());
    }
    call.usage = counts.usage().filter(|usage| *usage != Usage::default());
    call.cost_usd = call.usage.and(paid.get("cost").parse());
}

/// Ends the turn in an error, or as a person stopped it.
pub(super) fn fail(out: &mut Builder, is_stopped: bool, detail: Json<'_>) {
    if is_stopped {
        out.event(|| EventKind::Interrupt(Incident::default()));
        return out.end(Outcome::Cancelled);
    }
    out.event(|| EventKind::RetriesExhausted(failed_request(detail)));
    out.end(Outcome::Failed);
}

pub(super) fn failed_request(detail: Json<'_>) -> Retry {
    let status = detail.get("statusCode").or(detail.get("status")).parse();
    Retry::new(status, detail.get("message").string().unwrap_or_default().into())
}

impl<'a> Walk<'a> {
    /// Describes a reply's prose, reasoning and tool calls, and then the tools' results. It says
    /// whether a person refused a tool with no word on what to do instead, which ends the turn.
    pub fn reply(
        &mut self,
        out: &mut Builder,
        talk: &mut Conversation<'a>,
        parts: &[Part<'_>],
    ) -> bool {
        let (mut asked, at) = (Vec::new(), out.time());
        for &(part, origin) in parts {
            out.set_origin(origin.clone());
            match part.get("type").word() {
                "text" if part.get("ignored").flag() != Some(true) => out.reply(part.get("text")),
                "reasoning" => out.reasoning("", part.get("text")),
                "tool" => {
                    let tool = Tool::of(part);
                    tool.ask(out);
                    asked.push((tool, origin));
                }
                "retry" => {
                    out.event(|| EventKind::Retry(failed_request(part.get("error").get("data"))))
                }
                "text" | "step-start" | "step-finish" | "patch" | "snapshot" | "file" => {}
                unknown => out.unknown(unknown),
            }
        }
        for (tool, origin) in &asked {
            out.set_origin((*origin).clone());
            // The sub-agents of what a fork copied stay with its source.
            if let Some(id) = tool.sub_agent().filter(|id| self.has(id) || !talk.is_inherited(at)) {
                self.sub_agent(out, &id, Some(&tool.id), tool.ended);
            }
            out.at(tool.ended.or(at));
            out.mark(&format!("result of {}", tool.id));
            talk.to_clear.extend(tool.cleared().map(|at| (at, format!("result of {}", tool.id))));
            tool.answer(out, talk.head.directory.as_deref());
            if !talk.is_sub_agent {
                tools::keep_tasks(out, tool);
            }
        }
        asked.iter().any(|(tool, _)| tool.ends_turn())
    }
}

impl Conversation<'_> {
    /// Records a snapshot. A sub-agent's lie within those of the step that started it.
    pub fn snapshot(&mut self, out: &mut Builder, tree: Json<'_>) {
        self.tree = tree.string();
        if let Some(id) = self.tree.clone().filter(|_| !self.is_sub_agent) {
            out.session().records = out.session().records.with(Fact::ShellEdits);
            out.event(|| EventKind::Checkpoint(Box::new(Checkpoint::Tree { id })));
        }
    }

    /// Notes how a step ended, and ends the turn if no other is to follow.
    pub fn finish_step(
        &mut self,
        out: &mut Builder,
        finish: &str,
        at: Option<Timestamp>,
        is_refused: bool,
    ) {
        (self.busy_until, self.goes_on) = (at, finish == "tool-calls" && !is_refused);
        if is_refused {
            out.end(Outcome::Cancelled);
        } else if !["", "tool-calls", "unknown", "error"].contains(&finish) {
            out.end(Outcome::Completed);
        }
    }
}
