//! What each line says.

use std::collections::{BTreeSet, HashMap};

use serde::Deserialize;

use super::tools;
use crate::context::Role;
use crate::model::{Call, EventKind, Fact, Loop, Note, Outcome, Retry, Trigger};
use crate::reader::wire::{self, Block, Tokens};
use crate::reader::{Builder, Json, Record};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    #[serde(rename = "type")]
    kind: Json<'a>,
    id: Json<'a>,
    timestamp: Json<'a>,
    message: Json<'a>,
    title: Json<'a>,
    is_session_title_manually_set: Json<'a>,
    parent: Json<'a>,
    reason: Json<'a>,
    summary_text: Json<'a>,
    anchor_message: Json<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Message<'a> {
    role: Json<'a>,
    content: Json<'a>,
    visibility: Json<'a>,
    model_id: Json<'a>,
    openai_reasoning_summary: Json<'a>,
}

#[derive(Default)]
pub(super) struct Conversation<'a> {
    /// The last message that a fork copied, until it has been read.
    copied_until: Option<&'a str>,
    /// The models of the session's own calls.
    models: BTreeSet<String>,
    /// The turn's latest notice, which says why it failed if it does.
    notice: String,
    /// The tool of each call that has no result yet.
    asked: HashMap<String, String>,
}

impl<'a> Conversation<'a> {
    pub fn new(copied_until: Option<&'a str>) -> Self {
        Self { copied_until, ..Self::default() }
    }

    pub fn line(&mut self, out: &mut Builder, record: Record<'_>) {
        let Some(line) = out.parse::<Line<'_>>(record) else { return };
        // An outcome has no time, and is a copy if the message before it is.
        if line.timestamp.is_present() {
            out.at(line.timestamp.time());
            out.inherited(self.copied_until.is_some());
        }
        match line.kind.word() {
            "session_start" => {
                let session = out.session();
                // A fork repeats its source's title.
                let is_own = !line.parent.is_present()
                    || line.is_session_title_manually_set.flag() == Some(true);
                session.title =
                    line.title.string().filter(|title| is_own && title != "New Session");
                session.forked_from = line.parent.string();
            }
            "message" => {
                self.message(out, &line.message.parse().unwrap_or_default());
                // A compaction keeps what follows its anchor, so an id marks its message's end.
                out.mark(line.id.word());
                self.copied_until.take_if(|last| *last == line.id.word());
            }
            "agent_turn_outcome" => self.end(out, line.reason.word()),
            "compaction_state" => {
                out.side_call(Call::COMPACTION);
                let anchor = line.anchor_message.get("id");
                out.compaction(line.summary_text, anchor.is_present().then(|| anchor.word()));
            }
            "todo_state" | "session_end" => {}
            other => out.unknown(other),
        }
    }

    /// The sum of the session's own calls, which is all the usage there is.
    pub fn usage(&self, out: &mut Builder, settings: Json<'_>) {
        let usage = settings.get("tokenUsage");
        let count = |key| usage.get(key).count();
        let tokens = Tokens::new(count("inputTokens"), count("outputTokens"))
            .cache_apart(count("cacheReadTokens"), count("cacheCreationTokens"));
        let Some(total) = tokens.usage() else { return };
        out.session().records = out.session().records.with(Fact::Usage);
        let model = match self.models.len() {
            0 => settings.get("model").string(),
            1 => self.models.first().cloned(),
            _ => None,
        };
        out.rest_of(total, model.as_deref());
    }

    fn message(&mut self, out: &mut Builder, message: &Message<'_>) {
        match (message.role.word(), message.visibility.word()) {
            (_, "user_only") if !out.is_running() => {}
            (_, "user_only") => {
                self.notice = wire::text(message.content).into_owned();
                out.event(|| EventKind::Note(Note::labelled("notice", (*self.notice).into())));
            }
            ("assistant", _) => self.reply(out, message),
            (_, "llm_only") => inject(out, message.content),
            _ => self.user(out, message.content),
        }
    }

    fn reply(&mut self, out: &mut Builder, message: &Message<'_>) {
        let blocks = wire::blocks(message.content);
        let calls_tool = blocks.iter().any(|block| matches!(block, Block::ToolCall { .. }));
        let model = message.model_id.string();
        if model.is_none() && !calls_tool {
            // The program wrote it, and no model.
            let text = || wire::text(message.content).into_owned().into();
            out.event(|| EventKind::Note(Note::labelled("notice", text())));
            return out.send(Role::Assistant, message.content);
        }
        if self.copied_until.is_none() {
            self.models.extend(model.clone());
        }
        out.call().model = model;
        if message.openai_reasoning_summary.is_present() {
            out.reasoning("", message.openai_reasoning_summary);
        }
        out.answer(message.content);
        for block in blocks {
            if let Block::ToolCall { id, name, input, .. } = block {
                tools::name_subject(out, id.word(), name.word(), input);
                self.asked.insert(id.word().to_owned(), name.word().to_owned());
            }
        }
    }

    fn user(&mut self, out: &mut Builder, content: Json<'_>) {
        let mut typed = Vec::new();
        for block in wire::blocks(content) {
            match block {
                Block::ToolResult { id, output, is_error, .. } => {
                    let name = self.asked.remove(id.word()).unwrap_or_default();
                    tools::result(out, id.word(), &name, output, is_error);
                }
                Block::Text(text) if text.word().starts_with("<system-reminder>") => {
                    inject(out, text);
                }
                Block::Text(text) => typed.extend(text.text()),
                _ => {}
            }
        }
        if !typed.is_empty() {
            self.notice.clear();
            out.turn(Trigger::Prompt, typed.join("\n"));
        }
    }

    fn end(&mut self, out: &mut Builder, reason: &str) {
        let outcome = match reason {
            "completed" => Outcome::Completed,
            "cancelled" => Outcome::Cancelled,
            "model_request_rejected" => {
                let reason = std::mem::take(&mut self.notice).into();
                out.event(|| EventKind::RetriesExhausted(Retry::new(None, reason)));
                Outcome::Failed
            }
            other => Outcome::Other(other.to_owned()),
        };
        out.end(outcome);
    }
}

fn inject(out: &mut Builder, content: Json<'_>) {
    out.details(|out| {
        let text = wire::text(content);
        if text.trim_start_matches("<system-reminder>").starts_with("You repeated identical tool") {
            let (kind, evidence) = ("identical_calls".to_owned(), (*text).into());
            out.event(|| EventKind::Loop(Box::new(Loop::new(kind, evidence))));
        }
    });
    out.injection("reminder", content);
}
