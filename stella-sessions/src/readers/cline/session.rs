//! The layout of sessions: a manifest, the messages, each sub-agent's, and the latest compaction.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Deserialize;

use super::{cost, name, records, session_tools};
use crate::context::Role;
use crate::model::{Checkpoint, EventKind, Fact, FileHistory, Incident, Liveness, Outcome};
use crate::model::{Retry, Trigger};
use crate::process::{self, ProcessProbe};
use crate::reader::wire::{self, Block, Tokens};
use crate::reader::{Builder, Json, Search, read_file};

const MANIFEST: &str = ".json";
const MESSAGES: &str = ".messages.json";
const COMPACTION: &str = ".compaction.json";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Message<'a> {
    role: Json<'a>,
    content: Json<'a>,
    ts: Json<'a>,
    metadata: Json<'a>,
    metrics: Json<'a>,
    model_info: Json<'a>,
}

fn file(folder: &Path, ending: &str) -> PathBuf {
    folder.join(name(folder) + ending)
}

/// The documents in a session's folder, its messages first. There are none if it has no messages.
pub(super) fn files(search: &mut Search<'_>, folder: &Path) -> Vec<PathBuf> {
    let messages = file(folder, MESSAGES);
    if !messages.exists() {
        return Vec::new();
    }
    let mut files = search.files(folder, 0, |name| name.ends_with(".json"));
    files.sort_by_key(|file| *file != messages);
    files
}

pub(super) fn workspace(folder: &Path) -> Option<String> {
    Json::new(&read_file(&file(folder, MANIFEST)).ok()?).get("cwd").string()
}

pub(super) fn last_active(folder: &Path) -> Option<Timestamp> {
    Json::new(&read_file(&file(folder, MESSAGES)).ok()?).get("updated_at").time()
}

pub(super) fn describe(
    out: &mut Builder,
    folder: &Path,
    files: &[PathBuf],
    probe: &dyn ProcessProbe,
) {
    let mut whole = |ending| {
        let (file, mut bytes) = (file(folder, ending), Vec::new());
        if ending == MANIFEST || file.exists() {
            out.document(&file, |_, document| bytes = document.bytes().to_vec());
        }
        bytes
    };
    let (manifest, compaction) = (whole(MANIFEST), whole(COMPACTION));
    let (manifest, compaction) = (Json::new(&manifest), Json::new(&compaction));
    let mut main = Conversation {
        checkpoints: manifest.get("metadata").get("checkpoint").get("history").items(),
        read_until: out.session().updated_at,
        ..Conversation::default()
    };
    describe_manifest(out, manifest, probe);
    if out.session().forked_from.is_some() {
        let in_id = Json::new(name(folder).split('_').next().unwrap_or_default().as_bytes()).time();
        main.forked_at = in_id.into_iter().chain(manifest.get("started_at").time()).min();
    }
    let own = file(folder, MESSAGES);
    out.document(&own, |out, document| {
        out.session().version = document.get("origin").get("version").string();
        main.document(out, document, compaction);
        if out.is_running() && manifest.get("status").word() == "cancelled" {
            interrupt(out);
        }
        out.at(document.get("updated_at").time());
    });
    out.inherited(false);
    for file in files.iter().filter(|file| **file != own && name(file).ends_with(MESSAGES)) {
        out.document(file, |out, document| {
            let first = document.get("messages").items().first().copied().unwrap_or_default();
            // Nothing names the call that started it, but that call has its first message.
            let brief = wire::text(first.get("content"));
            let asked = main.briefs.extract_if(.., |(_, task)| *task == brief).next();
            out.at(first.get("ts").time());
            let (id, asked) = (name(file).replace(MESSAGES, ""), asked.map(|(id, _)| id));
            out.sub_agent(&id, asked.as_deref(), |out| {
                Conversation::default().document(out, document, Json::default());
            });
        });
    }
}

fn describe_manifest(out: &mut Builder, manifest: Json<'_>, probe: &dyn ProcessProbe) {
    let (session, metadata) = (out.session(), manifest.get("metadata"));
    session.title = metadata.get("title").string();
    session.checkout.branch = metadata.get("git").get("branch").string();
    let source = metadata.get("fork").get("forkedFromSessionId");
    session.forked_from = source.or(metadata.get("restoredFromSessionId")).string();
    session.set_resume_command("cline --id");
    // The process is often a server that sessions share, and a resume does not update its id.
    let is_alive = |pid| process::liveness(probe, pid, session.updated_at) == Liveness::Live;
    session.liveness = match manifest.get("status").word() {
        "running" if manifest.get("pid").count().is_some_and(is_alive) => Liveness::Live,
        "completed" | "failed" | "cancelled" => Liveness::Ended,
        _ => Liveness::Unknown,
    };
    if session.liveness != Liveness::Unknown {
        records(out, Fact::Liveness);
    }
    if metadata.get("checkpoint").is_present() {
        if out.session().file_history == FileHistory::Edits {
            out.session().file_history = FileHistory::Snapshots(Vec::new());
        }
        records(out, Fact::ShellEdits);
    }
}

#[derive(Default)]
struct Conversation<'a> {
    checkpoints: Vec<Json<'a>>,
    /// What is older than this is a fork's copy.
    forked_at: Option<Timestamp>,
    /// What is no newer than this was read from the task that the session took over.
    read_until: Option<Timestamp>,
    prompts: u64,
    /// Whether the latest prompt has no reply yet.
    is_waiting: bool,
    /// Whether a call since the latest with usage had none.
    lacks_usage: bool,
    /// The id and the task of each call that starts a sub-agent.
    briefs: Vec<(String, String)>,
}

impl Conversation<'_> {
    fn document(&mut self, out: &mut Builder, document: Json<'_>, compaction: Json<'_>) {
        if document.get("system_prompt").is_present() {
            out.system("prompt", Some(document.get("system_prompt")));
            records(out, Fact::SystemPrompt);
        }
        out.inherited(self.forked_at.is_some());
        let compacted = compaction.get("source_message_count").count();
        for (item, count) in document.get("messages").items().into_iter().zip(1..) {
            let Some(message) = out.parse::<Message<'_>>(item) else { continue };
            let at = message.ts.time();
            self.read_until.take_if(|until| at > Some(*until));
            if self.read_until.is_some() {
                self.prompts += u64::from(is_prompt(&message));
            } else {
                self.set_time(out, at);
                self.message(out, &message);
            }
            if compacted == Some(count) {
                self.compaction(out, compaction.get("messages").items());
            }
        }
    }

    fn set_time(&self, out: &mut Builder, at: Option<Timestamp>) {
        out.at(at);
        if at.is_some() {
            out.inherited(at < self.forked_at);
        }
    }

    fn message(&mut self, out: &mut Builder, message: &Message<'_>) {
        if message.metadata.get("displayOnly").flag() == Some(true) {
            if message.metadata.get("displayRole").word() != "system" && out.is_running() {
                let reason = (*wire::text(message.content)).into();
                out.event(|| EventKind::RetriesExhausted(Retry::new(None, reason)));
                out.end(Outcome::Failed);
                self.is_waiting = false;
            }
        } else if message.role.word() == "assistant" {
            self.reply(out, message);
        } else if is_prompt(message) {
            self.prompt(out, &wire::text(message.content));
        } else {
            for block in wire::blocks(message.content) {
                match block {
                    Block::ToolResult { id, output, is_error, .. } => {
                        session_tools::result(out, id.word(), output, is_error);
                    }
                    Block::Text(text) => out.injection("reminder", text),
                    _ => {}
                }
            }
        }
    }

    fn prompt(&mut self, out: &mut Builder, text: &str) {
        if self.is_waiting {
            // It belongs to the turn before, and so does its time.
            let now = out.time();
            let before = out.current_turn().and_then(|turn| turn.started_at);
            self.set_time(out, before);
            interrupt(out);
            self.set_time(out, now);
        }
        let (mode, typed) = unwrapped(text);
        out.turn(Trigger::Prompt, typed);
        out.current_turn().into_iter().for_each(|turn| turn.mode = mode.map(str::to_owned));
        (self.prompts, self.is_waiting, self.lacks_usage) = (self.prompts + 1, true, false);
        out.details(|out| {
            let is_its = |it: &&Json<'_>| it.get("runCount").count() == Some(self.prompts);
            let Some(recorded) = self.checkpoints.iter().rfind(is_its) else { return };
            let checkpoint = match (recorded.get("kind").word(), recorded.get("ref").string()) {
                ("commit", Some(id)) => Checkpoint::Tree { id },
                (_, Some(commit)) => Checkpoint::Stash { commit },
                (_, None) => return,
            };
            out.event(|| EventKind::Checkpoint(Box::new(checkpoint)));
        });
    }

    fn reply(&mut self, out: &mut Builder, message: &Message<'_>) {
        let count = |key| message.metrics.get(key).count();
        let (call, provider) = (out.call(), message.model_info.get("provider"));
        call.model = message.model_info.get("id").string();
        call.provider = provider.string();
        call.cost_usd = cost(message.metrics.get("cost"));
        call.usage = Tokens::new(count("inputTokens"), count("outputTokens"))
            .cache_within(count("cacheReadTokens"), count("cacheWriteTokens"))
            .usage();
        // Older versions put the usage of a whole turn on its last reply.
        call.is_aggregate = self.lacks_usage && call.usage.is_some();
        (self.is_waiting, self.lacks_usage) = (false, call.usage.is_none());
        let mut calls_tool = false;
        for block in wire::blocks(message.content) {
            match block {
                Block::Text(text) => out.reply(text),
                // It is stored without its signature, which Anthropic requires.
                Block::Reasoning(text) if provider.word() == "anthropic" => {
                    out.unsent(|out| out.reasoning("", text));
                }
                Block::Reasoning(text) => out.reasoning("", text),
                Block::ToolCall { id, name, input, .. } => {
                    calls_tool = true;
                    session_tools::ask(out, id.word(), name.word(), input);
                    if name.word() == "spawn_agent" {
                        self.briefs.extend(id.string().zip(input.get("task").string()));
                    }
                }
                _ => {}
            }
        }
        if !calls_tool {
            out.end(Outcome::Completed);
        }
    }

    /// `messages` take the place of all that came before.
    fn compaction(&self, out: &mut Builder, messages: Vec<Json<'_>>) {
        let about = messages.first().copied().unwrap_or_default().get("metadata");
        self.set_time(out, about.get("generatedAt").time().or(out.time()));
        out.unsent(|out| {
            if let Some(event) = out.compaction(about.get("summary"), None) {
                event.before_tokens = about.get("tokensBefore").count();
            }
        });
        out.restart_context(None, |out| {
            for item in messages {
                let message: Message<'_> = item.parse().unwrap_or_default();
                if is_prompt(&message) {
                    out.send(Role::User, unwrapped(&wire::text(message.content)).1);
                } else if message.metadata.get("displayOnly").flag() != Some(true) {
                    session_tools::send(out, wire::role(item), message.content);
                }
            }
        });
    }
}

fn is_prompt(message: &Message<'_>) -> bool {
    let is_result = |block: &Block<'_>| matches!(block, Block::ToolResult { .. });
    message.role.word() == "user"
        && message.metadata.get("userRunSpan").count() != Some(0)
        && !wire::blocks(message.content).iter().any(is_result)
}

/// The mode of a prompt, and its text without the `<user_input>` around what was typed.
fn unwrapped(text: &str) -> (Option<&str>, String) {
    let parts = text.split_once("<user_input").and_then(|(before, rest)| {
        let (attributes, rest) = rest.split_once('>')?;
        let (typed, after) = rest.rsplit_once("</user_input>")?;
        Some((attributes.split('"').nth(1), [before, typed, after].concat()))
    });
    parts.unwrap_or_else(|| (None, text.to_owned()))
}

fn interrupt(out: &mut Builder) {
    out.event(|| EventKind::Interrupt(Incident::new("the turn was interrupted")));
    out.end(Outcome::Cancelled);
}
