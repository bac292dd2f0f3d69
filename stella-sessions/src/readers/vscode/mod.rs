//! The chats of VS Code: one document each, or a log of the changes to it.

mod changes;
mod request;
mod tools;

use std::path::{Path, PathBuf};

use super::editors::{Located, Saved, State, is_empty_list, name, stem};
use crate::model::{Agent, Fact, Facts, Origin};
use crate::reader::{Builder, Format, Json, Reader, Search, Storage, first_lines, read_file};
use crate::{Environment, Found, Scope, SessionRef, map_parallel};

/// The editors that are built on VS Code and have a chat of their own.
const FORKS: [&str; 3] = ["Cursor", "Kiro", "Windsurf"];
/// A larger file is taken to hold a request, without looking.
const LARGEST_EMPTY: u64 = 256 << 10;

static AGENT: Agent = Agent::new(
    "vscode",
    "VS Code's Copilot Chat",
    Facts::of(&[Fact::ToolCalls, Fact::Denials, Fact::Interrupts, Fact::Edits]),
    Facts::of(&[Fact::Usage, Fact::Compactions]),
);

static FORMAT: Format = Format::new(&AGENT, tools::TOOLS)
    .with_descriptions(&["explanation", "goal"])
    .with_context_notes(&[
        "Copilot Chat leaves out parts of long results and of earlier prompts when it sends them.",
    ]);

/// Finds the chats of VS Code, of its Insiders build and of VSCodium.
#[derive(Debug)]
pub(super) struct VsCodeReader;

impl Reader for VsCodeReader {
    fn agent(&self) -> &'static Agent {
        &AGENT
    }

    fn discover(&self, environment: &Environment, scope: &Scope) -> Found {
        let mut search = Search::new(&AGENT, environment, scope);
        let mut users = search.editor_folders();
        users.retain(|user| !user.parent().is_some_and(|app| FORKS.contains(&&*name(app))));
        if users.is_empty() {
            users.push(usual_folder(&search));
        }
        let mut chats = Vec::new();
        for user in users {
            search.look("chats", &user.join("workspaceStorage"));
            for state in State::all(&mut search, &user) {
                let folder = state.0.join("chatSessions");
                let Some(place) = folder.is_dir().then(|| state.workspace()) else { continue };
                if place.as_ref().is_none_or(|place| scope.contains(&place.folder)) {
                    chats.extend(files(&mut search, &folder).map(|file| (file, place.clone())));
                }
            }
            let folder = user.join("globalStorage/emptyWindowChatSessions");
            if search.look_also("chats with no folder", &folder) {
                chats.extend(files(&mut search, &folder).map(|file| (file, None)));
            }
        }
        let each = map_parallel(&chats, |(file, place)| {
            (!is_empty(file)).then(|| found(file, place.as_ref()))
        });
        each.into_iter().flatten().for_each(|session| search.add(session));
        search.finish()
    }

    fn storage(&self, search: &Search<'_>) -> Storage {
        Storage::default().with_folders(search.editor_folders())
    }

    fn claim(&self, _environment: &Environment, file: &Path) -> Option<SessionRef> {
        let is_chat = |chat: Json<'_>| {
            (chat.get("creationDate").is_present() && chat.get("requests").is_present())
                .then_some(())
        };
        match file.extension()?.to_str()? {
            "jsonl" => first_lines(file, 1, |entry| is_chat(entry.get("v"))).ok()??,
            "json" => is_chat(Json::new(&read_file(file).ok()?))?,
            _ => return None,
        }
        let place = file.ancestors().nth(2).and_then(|it| State(it.to_owned()).workspace());
        Some(found(file, place.as_ref()))
    }
}

/// The `User` folder that VS Code would have on this system.
fn usual_folder(search: &Search<'_>) -> PathBuf {
    let settings = match std::env::consts::OS {
        "macos" => search.home().join("Library/Application Support"),
        "windows" => search.root("APPDATA", "AppData/Roaming"),
        _ => search.root("XDG_CONFIG_HOME", ".config"),
    };
    settings.join("Code/User")
}

/// The chats in `folder`. A log takes the place of the document that it was made from.
fn files(search: &mut Search<'_>, folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let files = search.files(folder, 0, |it| it.ends_with(".json") || it.ends_with(".jsonl"));
    files.into_iter().filter(|file| is_log(file) || !file.with_extension("jsonl").exists())
}

fn is_log(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "jsonl")
}

/// Whether it is a chat that was opened and never used. A damaged one is not.
fn is_empty(file: &Path) -> bool {
    let is_small = file.metadata().is_ok_and(|found| found.len() <= LARGEST_EMPTY);
    let has_none = |chat: Json<'_>| is_empty_list(chat.get("requests"));
    let may_add = |entry: Json<'_>| match entry.get("k").items().first() {
        Some(key) => key.word() == "requests",
        None => !has_none(entry.get("v")),
    };
    match (is_small, is_log(file)) {
        (false, _) => false,
        (true, true) => first_lines(file, usize::MAX, |it| may_add(it).then_some(())) == Ok(None),
        (true, false) => read_file(file).is_ok_and(|bytes| has_none(Json::new(&bytes))),
    }
}

fn found(file: &Path, place: Option<&Located>) -> SessionRef {
    let own = file.to_owned();
    let describe = move |out: &mut Builder| {
        if is_log(&own) {
            let document = changes::replay(out, &own);
            describe(out, Json::new(&document), Some(&own));
        } else {
            out.document(&own, |out, document| describe(out, document, None));
        }
    };
    Saved::new(&FORMAT, &stem(file), vec![file.to_owned()], describe).found_at(place)
}

/// Describes a chat. If it was put together from a `log`, no one line holds a request.
fn describe(out: &mut Builder, chat: Json<'_>, log: Option<&Path>) {
    let members = chat.members();
    let member = |key: &str| members.iter().find(|it| it.0 == key).map(|it| it.1);
    out.session().title = member("customTitle").and_then(Json::string);
    out.session().started_at = member("creationDate").and_then(Json::time);
    let requests = member("requests").unwrap_or_else(|| chat.get("requests"));
    for (index, request) in requests.items().into_iter().enumerate() {
        if let Some(log) = log {
            out.set_origin(Origin::key(&log.into(), "requests", index.to_string()));
        }
        if let Some(request) = out.parse::<request::Request<'_>>(request) {
            request.describe(out);
        }
    }
}
