//! The older editor's sessions, whose replies are in separate files of executions, and the chats
//! that came before them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::{FORMAT, charge, sum, tools};
use crate::context::Role;
use crate::model::{Fact, Outcome, ToolOutcome, Trigger};
use crate::reader::{Builder, Json, Search, read_file, sha256_hex, wire};
use crate::readers::editors::{
    Located, Saved, State, interrupt, is_empty_list, modified, name, records, stem,
};
use crate::{Problem, ProblemKind, SessionRef, map_parallel};

/// How a system prompt starts. A chat has it as a message of the person's.
const SYSTEM_PROMPTS: [&str; 3] = ["<identity>", "# System Prompt", "# Identity"];
/// How a chat has the model answer that.
const ASSENT: &str = "I will follow these instructions";
/// The actions that are the editor's own steps, and no tool calls.
const STEPS: [&str; 4] = ["model", "intentClassification", "steering", "displayError"];

/// The files of executions in some folders, which are named by no id.
struct Executions {
    folders: Vec<PathBuf>,
    by_id: OnceLock<HashMap<String, PathBuf>>,
}

pub(super) fn find(search: &mut Search<'_>, asked: impl Fn() -> Vec<Located>) -> Vec<SessionRef> {
    let mut sessions = Vec::new();
    for user in search.editor_folders() {
        let root = user.join("globalStorage/kiro.kiroagent");
        if !search.look_also("older sessions", &root) {
            continue;
        }
        let mut hashed = search.folders(&root);
        hashed.retain(|folder| name(folder).bytes().all(|byte| byte.is_ascii_hexdigit()));
        let mut known =
            Vec::from_iter(State::all(search, &user).iter().filter_map(State::workspace));
        sessions.extend(find_sessions(search, &root, &hashed, &mut known));
        known.extend(asked());
        for folder in &hashed {
            let place = known.iter().find(|place| hash(&place.folder) == name(folder));
            let chats = search.files(folder, 0, |name| name.ends_with(".chat"));
            sessions.extend(chats.into_iter().map(|file| chat(file).found_at(place)));
        }
    }
    sessions
}

/// The name of the folder that holds a workspace's executions and chats.
fn hash(workspace: &Path) -> String {
    sha256_hex(workspace.to_string_lossy().as_bytes())[..32].to_owned()
}

/// The sessions under `root`. Their workspaces are added to the `known` ones.
fn find_sessions(
    search: &mut Search<'_>,
    root: &Path,
    hashed: &[PathBuf],
    known: &mut Vec<Located>,
) -> Vec<SessionRef> {
    let folder = root.join("workspace-sessions");
    let is_session = |name: &str| name.ends_with(".json") && name != "sessions.json";
    let files = if folder.is_dir() { search.files(&folder, 1, is_session) } else { Vec::new() };
    let heads = map_parallel(&files, |file| -> Result<_, Problem> {
        let bytes = read_file(file)?;
        let session = Json::new(&bytes);
        let is_empty = is_empty_list(session.get("history"));
        Ok((!is_empty).then(|| session.get("workspaceDirectory").string().map(PathBuf::from)))
    });
    let (mut sessions, mut shared) = (Vec::new(), HashMap::new());
    for (file, head) in files.into_iter().zip(heads) {
        let Some(workspace) = head.unwrap_or_else(|problem| {
            search.damaged(problem);
            None
        }) else {
            continue;
        };
        known.extend(workspace.iter().map(|folder| Located::new(folder, [file.clone()])));
        let own = workspace.as_ref().map(|folder| root.join(hash(folder))).filter(|it| it.is_dir());
        let executions = Arc::clone(shared.entry(own.clone()).or_insert_with(|| {
            let folders = own.map_or_else(|| hashed.to_vec(), |own| vec![own]);
            Arc::new(Executions { folders, by_id: OnceLock::new() })
        }));
        let (inputs, written) = (executions.folders.clone(), modified(&file));
        let mut saved = Saved::new(&FORMAT, &stem(&file), vec![file.clone()], move |out| {
            out.document(&file, |out, session| describe_session(out, session, &executions));
            out.session().updated_at = out.session().updated_at.or(written);
        });
        saved.inputs = inputs;
        sessions.push(saved.found(workspace));
    }
    sessions
}

impl Executions {
    fn file_of(&self, out: &mut Builder, id: &str) -> Option<&Path> {
        let by_id = self.by_id.get_or_init(|| {
            let is_bare = |name: &str| !name.contains('.');
            // What cannot be listed shows as a missing execution, in whichever session names one.
            let mut scratch = out.clone();
            let files = self.folders.iter().flat_map(|folder| scratch.files(folder, 2, is_bare));
            let id = |file: &Path| Json::new(&read_file(file).ok()?).get("executionId").string();
            files.filter_map(|file| Some((id(&file)?, file))).collect()
        });
        by_id.get(id).map(PathBuf::as_path)
    }
}

fn describe_session(out: &mut Builder, session: Json<'_>, executions: &Executions) {
    records(out, &[Fact::ToolCalls, Fact::Edits]);
    out.session().title = session.get("title").string().filter(|title| title != "New Session");
    let model = session.get("selectedModel").string();
    for entry in session.get("history").items() {
        let Some(entry) = out.parse::<Json<'_>>(entry) else { continue };
        let (message, id) = (entry.get("message"), entry.get("executionId").word());
        let is_prompt = wire::role(message) == Role::User;
        if is_prompt {
            out.at(None);
            out.turn(Trigger::Prompt, message.get("content"));
        }
        if !id.is_empty() && !out.mark(id) {
            continue;
        }
        match Some(id).filter(|id| !id.is_empty()).map(|id| executions.file_of(out, id)) {
            Some(Some(file)) => out.document(file, |out, it| execution(out, it, model.as_deref())),
            Some(None) => out.problem(ProblemKind::Missing, "the file with its reply is not there"),
            None if is_prompt => {}
            None => {
                out.call().model.clone_from(&model);
                out.reply(message.get("content"));
                out.end(Outcome::Completed);
            }
        }
    }
}

/// All that one prompt set off. A new call is taken to start after each tool call.
fn execution(out: &mut Builder, execution: Json<'_>, model: Option<&str>) {
    let started = execution.get("startTime").time();
    out.at(started);
    out.current_turn().into_iter().for_each(|turn| turn.started_at = turn.started_at.or(started));
    let (mut calls, mut is_replying) = (0, false);
    for (index, action) in execution.get("actions").items().into_iter().enumerate() {
        let (kind, output) = (action.get("actionType").word(), action.get("output"));
        if STEPS.contains(&kind) {
            continue;
        }
        out.at(action.get("emittedAt").time().max(out.time()));
        if !std::mem::replace(&mut is_replying, matches!(kind, "say" | "reasoning")) {
            out.call().model = model.map(str::to_owned);
            calls += 1;
        }
        match kind {
            "say" => out.reply(output.get("message")),
            "reasoning" => out.reasoning("", output.get("message")),
            _ => {
                let id = action.get("actionId").string().unwrap_or(format!("action-{}", index + 1));
                out.tool(&id, kind, action.get("input"));
                let outcome = match action.get("actionState").word() {
                    "Success" | "Accepted" | "" => ToolOutcome::Ok,
                    "Error" => ToolOutcome::Failed,
                    "Rejected" => ToolOutcome::Denied,
                    "Canceled" => ToolOutcome::Abandoned,
                    _ => continue,
                };
                tools::result(out, &id, outcome, &[output]);
            }
        }
    }
    charge(out, sum(&execution.get("usageSummary").items(), "usage"), calls);
    out.at(execution.get("endTime").time().max(out.time()));
    match execution.get("status").word() {
        "running" => {}
        "aborted" | "user-aborted" => interrupt(out),
        "failed" => out.end(Outcome::Failed),
        _ => out.end(Outcome::Completed),
    }
}

fn chat(file: PathBuf) -> Saved {
    Saved::new(&FORMAT, &stem(&file), vec![file.clone()], move |out| {
        out.document(&file, describe_chat);
        out.session().updated_at = out.session().updated_at.or_else(|| modified(&file));
    })
}

fn describe_chat(out: &mut Builder, chat: Json<'_>) {
    let (metadata, mut messages) = (chat.get("metadata"), chat.get("chat").items());
    let opens = |index: usize, words: &str| {
        let text = messages.get(index).and_then(|message| message.get("content").text());
        text.is_some_and(|text| text.trim_start().starts_with(words))
    };
    let assents = opens(1, ASSENT);
    if assents || SYSTEM_PROMPTS.iter().any(|words| opens(0, words)) {
        records(out, &[Fact::SystemPrompt]);
        out.system("", Some(messages[0].get("content")));
        messages.drain(..=usize::from(assents));
    }
    out.at(metadata.get("startTime").time());
    for message in messages {
        let Some(message) = out.parse::<Json<'_>>(message) else { continue };
        let content = message.get("content");
        match message.get("role").word() {
            "human" => out.turn(Trigger::Prompt, content),
            "bot" if content.word().is_empty() || out.current_turn().is_none() => {}
            "bot" => {
                out.call().model = metadata.get("modelId").string();
                out.reply(content);
                out.end(Outcome::Completed);
            }
            "tool" => out.send(Role::Tool, content),
            other => out.unknown(other),
        }
    }
    out.at(metadata.get("endTime").time());
}
