//! What each item of a session's history says.

use serde::Deserialize;

use super::tools;
use super::usage::{self, Counts};
use crate::context::Role;
use crate::model::{Fact, Outcome, ToolOutcome, Trigger, Usage};
use crate::reader::{Builder, Json, wire};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Item<'a> {
    message: Json<'a>,
    tool_call_states: Json<'a>,
    tool_call_state: Json<'a>,
    conversation_summary: Json<'a>,
}

/// Describes `items`, of which the first `copied` are a fork's copies, and then what the session's
/// `total` holds beyond them.
pub(super) fn describe(
    out: &mut Builder,
    items: &[Json<'_>],
    copied: usize,
    total: Option<Counts>,
) {
    let (mut counted, mut left, mut has_usage) = (Usage::default(), total, total.is_some());
    let mut thoughts = Vec::new();
    for (index, &item) in items.iter().enumerate() {
        let Some(item) = out.parse::<Item<'_>>(item) else { continue };
        let (message, summary) = (item.message, item.conversation_summary);
        let (content, recorded) = (message.get("content"), message.get("usage"));
        out.inherited(index < copied);
        match message.get("role").word() {
            "user" => out.turn(Trigger::Prompt, content),
            "system" => out.system("prompt", Some(content)),
            "thinking" => thoughts.push(content),
            "tool" => _ = out.result(message.get("toolCallId").word(), ToolOutcome::Ok, content),
            // An editor adds a summary to a real reply, and the CLI makes up a message for it.
            "assistant" if summary.is_present() && summary == content => {}
            "assistant" => {
                let usage = usage::of_message(recorded);
                let call = out.call();
                (call.model, call.usage) = (recorded.get("model").string(), usage);
                has_usage |= usage.is_some();
                if index >= copied {
                    counted += usage.unwrap_or_default();
                    left = left.map(|left| left.less(Counts::of_message(recorded)));
                }
                thoughts.drain(..).for_each(|thought| out.reasoning("", thought));
                reply(out, &item);
            }
            other => out.unknown(other),
        }
        if summary.is_present() {
            out.unsent(|out| _ = out.compaction(summary, None));
            out.restart_context(None, |out| out.send(Role::Assistant, summary));
        }
    }
    if has_usage {
        out.session().records = out.session().records.with(Fact::Usage);
    }
    if let Some(left) = left {
        counted += left.usage();
        out.rest_of(counted, None);
    }
}

fn reply(out: &mut Builder, item: &Item<'_>) {
    out.answer(item.message);
    let mut states = item.tool_call_states.items();
    states.extend(item.tool_call_state.is_present().then_some(item.tool_call_state));
    for &state in &states {
        tools::result(out, state);
    }
    if states.iter().any(|state| state.get("status").word() == "canceled") {
        out.end(Outcome::Aborted);
    } else if item.message.get("toolCalls").items().is_empty()
        && !wire::text(item.message.get("content")).is_empty()
    {
        out.end(Outcome::Completed);
    }
}
