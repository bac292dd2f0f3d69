//! Following a chat's log of changes.
//!
//! A message is written again each time it changes, and is described as far as each copy is new.
//! One that leaves the history is only left out of contexts, since its work was done and paid for.

use std::collections::HashSet;
use std::path::PathBuf;

use jiff::Timestamp;

use super::is_document;
use super::record::Record;
use super::said::{LOOP, Said};
use super::tools::{self, Delegation};
use crate::context::Role;
use crate::model::{EventKind, Fact, History, Incident, Loop, Note, Origin, Outcome, Text};
use crate::model::{ToolOutcome, Trigger};
use crate::reader::{Builder, Json, wire};

/// What the program makes the model answer to a snapshot, whatever the snapshot starts with.
const SNAPSHOT_REPLY: &str = "Got it. Thanks for the additional context!";
/// What the program puts in the place of a reply that never came.
const NO_REPLY: &str = "[The previous response was interrupted before it completed.]";
const CANCELLED: &str = "Request cancelled.";

/// One agent's conversation.
#[derive(Default)]
pub(super) struct Chat {
    pub project_hash: Option<String>,
    pub summary: Option<String>,
    pub started_at: Option<Timestamp>,
    pub delegations: Vec<Delegation>,
    /// The ids of the messages in the history, each with the text of a prompt that is a copy.
    history: Vec<(String, Option<String>)>,
    /// The messages that a new list of them has not repeated yet.
    unlisted: HashSet<String>,
    prompt: Option<Prompt>,
    reply: Reply,
    /// Whether a compression has begun to write the messages that it keeps.
    is_copying: bool,
    /// Whether the model has been sent something that it has not answered.
    is_asked: bool,
}

/// A message that reads as a prompt. The next one tells whether it is.
struct Prompt {
    id: String,
    at: Option<Timestamp>,
    origin: Origin,
    typed: String,
    content: Vec<u8>,
}

/// What has been described of the model's latest message.
#[derive(Default)]
struct Reply {
    id: String,
    has_thoughts: bool,
    has_text: bool,
    tools: Vec<String>,
}

/// What follows a [`Prompt`].
#[derive(Clone, Copy, PartialEq, Eq)]
enum Next {
    /// A reply that was paid for.
    Call,
    /// A reply that the program wrote again from a saved conversation.
    SavedReply,
    SnapshotReply,
    Other,
}

impl Chat {
    /// Describes the files of one conversation.
    pub fn read(out: &mut Builder, files: &[PathBuf]) -> Self {
        let mut chat = Self::default();
        for file in files {
            chat.start_list();
            if is_document(file) {
                out.document(file, |out, whole| chat.header(out, &Record::of_document(whole)));
            } else {
                out.each_line(file, |out, line| {
                    if let Some(record) = out.parse(line) {
                        chat.record(out, &record);
                    }
                });
            }
            chat.settle_prompt(out, Next::Other);
            chat.is_copying = false;
        }
        out.inherited(false);
        chat
    }

    fn record(&mut self, out: &mut Builder, record: &Record<'_>) {
        if record.patch.is_present() {
            self.patch(out, record.patch);
        } else if let Some(id) = record.rewind_to.text() {
            self.settle_prompt(out, Next::Other);
            self.rewind(out, self.history.iter().rposition(|(held, _)| *held == id));
        } else if let Some(fields) = &record.set {
            self.header(out, fields);
        } else if record.id.is_none() && record.session_id.is_present() {
            self.header(out, record);
        } else {
            self.message(out, record);
        }
    }

    fn header(&mut self, out: &mut Builder, header: &Record<'_>) {
        self.started_at = self.started_at.or(header.start_time.time());
        self.project_hash = self.project_hash.take().or(header.project_hash.string());
        self.summary = header.summary.string().or(self.summary.take());
        let session = out.session();
        session.updated_at = session.updated_at.max(header.last_updated.time());
        if header.messages.is_present() {
            self.settle_prompt(out, Next::Other);
            self.start_list();
            for message in header.messages.items() {
                if let Some(message) = out.parse(message) {
                    self.message(out, &message);
                }
            }
            self.end_list(out);
            self.is_copying = false;
        }
    }

    /// A new file, or a whole list of messages, replaces the history.
    fn start_list(&mut self) {
        self.unlisted.extend(self.history.iter().map(|(id, _)| id.clone()));
    }

    fn end_list(&mut self, out: &mut Builder) {
        let unlisted = std::mem::take(&mut self.unlisted);
        if !unlisted.is_empty() {
            self.history
                .extract_if(.., |(id, _)| unlisted.contains(id))
                .for_each(|it| forget(out, &it.0));
        }
    }

    fn patch(&mut self, out: &mut Builder, patch: Json<'_>) {
        self.settle_prompt(out, Next::Other);
        for update in patch.get("updates").items() {
            let (id, content) = (update.get("id").word(), update.get("content"));
            if content.is_present() {
                out.rewrite(id, content);
            }
        }
        let removed = patch.get("removeIds").items().into_iter().map(Json::word);
        let removed: HashSet<&str> = removed.collect();
        // Outside a compression, to remove the latest messages is to rewind.
        if !std::mem::take(&mut self.is_copying) {
            let kept = self.history.iter().rposition(|(id, _)| !removed.contains(id.as_str()));
            self.rewind(out, Some(kept.map_or(0, |kept| kept + 1)));
        }
        if !removed.is_empty() {
            self.history.retain(|(id, _)| !removed.contains(id.as_str()));
            removed.into_iter().for_each(|id| forget(out, id));
        }
    }

    /// Takes back the history from the message at `first` on.
    fn rewind(&mut self, out: &mut Builder, first: Option<usize>) {
        let gone = self.history.split_off(first.unwrap_or(self.history.len()));
        let Some((id, copied)) = gone.first() else { return };
        out.unsent(|out| out.rewind_to(id));
        gone.iter().for_each(|(id, _)| forget(out, id));
        if let Some(copied) = copied.as_deref().map(|text| Text::from(text).fingerprint()) {
            let turns = &mut out.session().turns;
            let original = turns.iter().rposition(|turn| turn.prompt.fingerprint() == copied);
            let later = turns.iter_mut().skip(original.unwrap_or(usize::MAX));
            for turn in later.filter(|turn| turn.history == History::Own) {
                turn.history = History::Abandoned;
            }
        }
    }

    fn message(&mut self, out: &mut Builder, message: &Record<'_>) {
        let speaker = message.speaker.word();
        let is_known = matches!(speaker, "user" | "gemini" | "info" | "warning" | "error");
        let Some(id) = message.id.as_ref().map(|id| &*id.0).filter(|_| is_known) else {
            return out.unknown(speaker);
        };
        let is_made_up = !message.tokens.is_present() && !message.model.is_present();
        let made_up = (speaker == "gemini" && is_made_up).then(|| wire::text(message.content));
        let is_again = out.is_marked(id) || self.prompt.as_ref().is_some_and(|it| it.id == id);
        let next = match made_up.as_deref() {
            _ if is_again => Next::Other,
            Some(SNAPSHOT_REPLY) => Next::SnapshotReply,
            Some(text) if text != NO_REPLY && message.tool_calls.is_none() => Next::SavedReply,
            _ if speaker == "gemini" && message.tokens.is_present() => Next::Call,
            _ => Next::Other,
        };
        self.settle_prompt(out, next);
        out.at(message.timestamp.time());
        if is_again {
            self.unlisted.remove(id);
            return match speaker {
                "user" => out.rewrite(id, message.content),
                "gemini" => self.update_reply(out, id, message),
                _ => {}
            };
        }
        self.is_copying &= next != Next::Call;
        match speaker {
            "user" => self.said(out, id, message),
            "gemini" if self.is_copying || made_up.as_deref() == Some(NO_REPLY) => {
                self.add(out, id, None);
                out.send(Role::Assistant, message.content);
            }
            "gemini" => {
                self.end_list(out);
                self.add(out, id, None);
                self.reply = Reply { id: id.to_owned(), ..Reply::default() };
                // With no tokens and nothing new to answer, it is the rest of the reply before it.
                if std::mem::take(&mut self.is_asked) && message.model.is_present() {
                    call(out);
                }
                self.update_reply(out, id, message);
            }
            _ => {
                out.mark(id);
                notice(out, speaker, &wire::text(message.content));
            }
        }
    }

    fn add(&mut self, out: &mut Builder, id: &str, copied: Option<String>) {
        out.mark(id);
        self.history.push((id.to_owned(), copied));
    }

    fn said(&mut self, out: &mut Builder, id: &str, message: &Record<'_>) {
        let (content, said) =
            (message.content, Said::of(message.display_content.or(message.content)));
        if let Said::Prompt(typed) = said {
            let (id, at, origin) = (id.to_owned(), out.time(), out.origin().clone());
            self.prompt = Some(Prompt { id, at, origin, typed, content: content.bytes().to_vec() });
            return;
        }
        self.add(out, id, None);
        self.is_asked |= matches!(said, Said::Results | Said::Injection(_));
        out.send(Role::User, content);
        match said {
            // They were sent from beside their calls, which is all that older versions have.
            Said::Results => out.rewrite(&results_mark(&self.reply.id), ""),
            Said::Snapshot => self.compress(out, content),
            _ if self.is_copying => {}
            Said::Injection(LOOP) => {
                out.session().records = out.session().records.with(Fact::Loops);
                out.event(|| {
                    let mut found = Box::<Loop>::default();
                    (found.kind, found.evidence) = (LOOP.into(), Text::from(&*wire::text(content)));
                    EventKind::Loop(found)
                });
            }
            Said::Injection(label) => out.unsent(|out| out.injection(label, content)),
            Said::Shell(command, output) => {
                let printed = output.strip_prefix("Command exited with code ");
                let code = printed.and_then(|it| it.split(['.', '\n']).next()?.parse().ok());
                out.inherited(false);
                out.shell(&command, ToolOutcome::Ok, output).exit_code(code);
            }
            Said::Prompt(_) => {}
        }
    }

    fn compress(&mut self, out: &mut Builder, summary: Json<'_>) {
        out.unsent(|out| _ = out.compaction(summary, None));
        self.is_copying = true;
    }

    /// Describes the message that reads as a prompt, now that what follows it is known.
    fn settle_prompt(&mut self, out: &mut Builder, next: Next) {
        let Some(Prompt { id, at, origin, typed, content }) = self.prompt.take() else { return };
        let (content, here) = (Json::new(&content), out.origin().clone());
        // What a compression keeps never ends in a prompt, so one that a call answers is new.
        let is_copy = self.is_copying && next != Next::Call;
        out.set_origin(origin);
        out.at(at);
        self.add(out, &id, is_copy.then(|| typed.clone()));
        if next == Next::SnapshotReply && !is_copy {
            self.compress(out, content);
        } else if !is_copy {
            out.inherited(next == Next::SavedReply);
            out.unsent(|out| out.turn(Trigger::Prompt, typed));
            self.is_asked = true;
        }
        out.send(Role::User, content);
        out.set_origin(here);
    }

    /// Takes in a copy of one of the model's messages. What it leaves out stays as it was.
    fn update_reply(&mut self, out: &mut Builder, id: &str, message: &Record<'_>) {
        let (is_latest, at) = (self.reply.id == id, out.time());
        if is_latest && message.tokens.is_present() && out.call_of(id).is_none() {
            call(out);
        }
        if let Some(call) = out.call_of(id) {
            call.usage = message.usage().or(call.usage);
            call.model = call.model.take().or_else(|| message.model.string());
        }
        if is_latest {
            self.reply.describe_prose(out, message);
        }
        for (index, record) in message.tool_calls.iter().flatten().enumerate() {
            let tool = record.id.string().unwrap_or_else(|| format!("{id}-{index}"));
            if is_latest && !self.reply.tools.contains(&tool) {
                out.at(at);
                self.delegations.extend(tools::ask(out, &tool, record));
                self.reply.tools.push(tool.clone());
            }
            if tools::is_finished(record) {
                out.mark(&results_mark(id));
                out.at(record.timestamp.time());
                tools::finish(out, &tool, record, &mut self.delegations);
            }
        }
        if is_latest && self.reply.tools.is_empty() {
            out.end(Outcome::Completed);
        }
    }
}

impl Reply {
    fn describe_prose(&mut self, out: &mut Builder, message: &Record<'_>) {
        if !self.has_thoughts {
            out.details(|out| {
                for thought in message.thoughts.items() {
                    let subject = thought.get("subject").text().unwrap_or_default();
                    out.unsent(|out| out.reasoning(&subject, thought.get("description")));
                    self.has_thoughts = true;
                }
            });
        }
        if !self.has_text && !matches!(message.content.bytes(), b"" | b"\"\"" | b"[]" | b"null") {
            out.reply(message.content);
            self.has_text = true;
        }
    }
}

/// A reply that was paid for is this session's, even if it goes on with a saved conversation.
fn call(out: &mut Builder) {
    out.inherited(false);
    out.call().provider = Some("google".to_owned());
}

/// The mark of the tool results that are recorded in the message `id`.
fn results_mark(id: &str) -> String {
    [id, " results"].concat()
}

/// Takes a message out of later contexts.
fn forget(out: &mut Builder, id: &str) {
    out.rewrite(id, "");
    out.rewrite(&results_mark(id), "");
}

/// A message to the person, which the model never sees.
fn notice(out: &mut Builder, speaker: &str, text: &str) {
    let ending = match speaker {
        "error" => Some(Outcome::Failed),
        _ => (text == CANCELLED).then_some(Outcome::Cancelled),
    };
    out.event(|| match ending {
        Some(Outcome::Failed) => EventKind::Error(Incident::new(text)),
        Some(_) => EventKind::Interrupt(Incident::new(text)),
        None => EventKind::Note(Note::labelled(speaker, text.into())),
    });
    if let Some(ending) = ending.filter(|_| out.is_running()) {
        out.end(ending);
    }
}
