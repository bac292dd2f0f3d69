//! The messages of OpenCode 2.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::recording::{Conversation, Walk};
use super::step::{Part, bill, fail, failed_request};
use super::store::{Kind, Message};
use super::tools::Tool;
use crate::context::Role;
use crate::model::{Call, EventKind, Outcome, ToolOutcome, Trigger};
use crate::reader::{Builder, Json, wire};

impl<'a> Walk<'a> {
    /// Describes a message of this type and id. The `earlier` ones are for a compaction to keep.
    pub fn second(
        &mut self,
        out: &mut Builder,
        talk: &mut Conversation<'a>,
        (kind, id): (&str, &str),
        message: Json<'_>,
        parts: &[Part<'_>],
        earlier: &[Message],
    ) {
        let text = message.get("text");
        match kind {
            "user" if talk.goes_on && out.is_running() => out.steering(text),
            "user" => talk.start(out, Trigger::Prompt, &text.text().unwrap_or_default()),
            "assistant" => self.second_step(out, talk, id, message, parts),
            "compaction" => compact(out, talk, message, earlier),
            "idle" => {
                talk.goes_on = false;
                match message.get("outcome").word() {
                    _ if !out.is_running() => {}
                    "succeeded" => out.end(Outcome::Completed),
                    outcome => fail(out, outcome == "interrupted", message.get("error")),
                }
            }
            "system" | "synthetic" | "skill" => out.injection(kind, text),
            "shell" => {
                let (command, exit) = (message.get("command").text(), message.get("exit").parse());
                let outcome = if exit.is_some() { ToolOutcome::Ok } else { ToolOutcome::Abandoned };
                let output = message.get("output").get("output");
                out.shell(&command.unwrap_or_default(), outcome, output).exit_code(exit);
            }
            "model-switched" | "agent-switched" | "location-switched" => {}
            unknown => out.unknown(unknown),
        }
        for file in message.get("files").items().into_iter().filter(|_| kind == "user") {
            out.injection("attachment", attached(file));
        }
    }

    fn second_step(
        &mut self,
        out: &mut Builder,
        talk: &mut Conversation<'a>,
        id: &str,
        message: Json<'_>,
        parts: &[Part<'_>],
    ) {
        let origin = out.origin().clone();
        let own: Vec<_> =
            message.get("content").items().into_iter().map(|it| (it, &origin)).collect();
        let parts = if parts.is_empty() { &own[..] } else { parts };
        let (error, trees) = (message.get("error"), message.get("snapshot"));
        let is_stopped = error.get("type").word() == "aborted";
        let completed = message.get("time").get("completed").time();

        let mut is_refused = false;
        // A request that failed before any reply is no call.
        if !parts.is_empty() || message.get("tokens").is_present() || !error.is_present() {
            let has_reasoning = message.get("tokens").get("reasoning").count() > Some(0);
            let total = has_reasoning.then(|| self.store.first_total(id)).flatten();
            let call = out.call();
            name_and_bill(call, message, total);
            call.response_id = message.get("native").get("responseId").string();
            call.finish_reason = message.get("rawFinish").or(message.get("finish")).string();
            call.cut = error.is_present() && !message.get("rawFinish").is_present();
            talk.snapshot(out, trees.get("start"));
            is_refused = self.reply(out, talk, parts);
            out.at(completed.or(out.time()));
            talk.snapshot(out, trees.get("end"));
        }
        out.set_origin(origin.clone());
        talk.finish_step(out, message.get("finish").word(), completed, is_refused);
        if message.get("retry").is_present() && error.is_present() {
            out.event(|| EventKind::Retry(failed_request(error)));
        } else if error.is_present() && !is_refused {
            fail(out, is_stopped, error);
        }
    }
}

/// A file that came with a prompt: its name, and its content if that is text.
fn attached(file: Json<'_>) -> String {
    let is_text = file.get("mime").word().starts_with("text/");
    let data = file.get("data").text().filter(|_| is_text);
    let content = data.and_then(|data| BASE64_STANDARD.decode(&*data).ok()).unwrap_or_default();
    let name = file.get("name").text().unwrap_or_default();
    format!("Attached file: {name}\n\n{}", String::from_utf8_lossy(&content))
}

fn name_and_bill(call: &mut Call, message: Json<'_>, total: Option<u64>) {
    let model = message.get("model");
    (call.model, call.provider) = (model.get("id").string(), model.get("providerID").string());
    bill(call, message, total);
}

fn compact(out: &mut Builder, talk: &mut Conversation<'_>, message: Json<'_>, earlier: &[Message]) {
    let is_manual = message.get("reason").word() == "manual";
    let is_turn = is_manual && !out.is_running() && !talk.is_sub_agent;
    if is_turn {
        out.unsent(|out| talk.start(out, Trigger::Compaction, ""));
    }
    if message.get("tokens").is_present() {
        name_and_bill(out.side_call(Call::COMPACTION), message, None);
    }
    if message.get("status").word() != "completed" {
        return;
    }
    let summary = message.get("summary").text().unwrap_or_default();
    out.unsent(|out| out.compaction(&*summary, None).map(|it| it.manual = Some(is_manual)));
    // What it keeps is sent as plain text, in the same message as the summary.
    let first_kept = message.get("metadata").get("keepID").word();
    let kept =
        earlier.iter().rposition(|it| it.id == first_kept).map_or(&[][..], |at| &earlier[at..]);
    let texts = [summary.into_owned()].into_iter().chain(kept.iter().flat_map(plain_texts));
    out.restart_context(None, |out| out.send(Role::User, Vec::from_iter(texts).join("\n")));
    if is_turn {
        out.end(Outcome::Completed);
    }
}

fn plain_texts(message: &Message) -> Vec<String> {
    let mut parts = vec![message.stored.json()];
    match &message.kind {
        Kind::Second(_, own) if !own.is_empty() => parts.extend(own.iter().map(|it| it.json())),
        _ => parts.extend(message.stored.json().get("content").items()),
    }
    let text = |part: Json<'_>| match part.get("type").word() {
        "tool" => {
            let tool = Tool::of(part);
            let (input, output) = (wire::text(tool.input()), wire::text(tool.output()));
            let ending =
                if part.get("state").get("error").is_present() { "error" } else { "result" };
            Some(format!(
                "[Assistant tool call]: {}({input})\n[Tool {ending}]: {output}",
                tool.name
            ))
        }
        "" => Some(format!("[User]: {}", part.get("text").string()?)),
        _ => Some(format!("[Assistant]: {}", part.get("text").string()?)),
    };
    parts.into_iter().filter_map(text).collect()
}
