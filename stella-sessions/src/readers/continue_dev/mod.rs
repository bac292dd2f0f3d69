//! Continue's sessions: one JSON document each, with no time, id or version on any message.

mod copies;
mod history;
mod tools;
mod usage;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use self::copies::Siblings;
use crate::context::Contexts;
use crate::model::{Agent, Depth, Fact, Facts, FileHistory, Session};
use crate::reader::{Builder, Format, Json, Reader, Recording, Search, Storage, read_file};
use crate::{Environment, Found, Scope, SessionRef, Stamp};

const INDEX: &str = "sessions.json";

static AGENT: Agent = Agent::new(
    "continue",
    "Continue",
    Facts::of(&[Fact::ToolCalls, Fact::Denials, Fact::Edits]),
    Facts::of(&[Fact::Usage]),
);

static FORMAT: Format = Format::new(&AGENT, tools::TOOLS)
    .with_subjects(&["filepath", "file_path"])
    .with_context_notes(&["What an editor attaches to a prompt is left out."]);

/// Finds the sessions of Continue's CLI and of its editor extensions.
#[derive(Debug)]
pub(super) struct ContinueReader;

impl Reader for ContinueReader {
    fn agent(&self) -> &'static Agent {
        &AGENT
    }

    fn storage(&self, search: &Search<'_>) -> Storage {
        Storage::under(search, "CONTINUE_GLOBAL_DIR", ".continue").with_index(INDEX, "sessionId")
    }

    fn discover(&self, environment: &Environment, scope: &Scope) -> Found {
        let mut search = Search::new(&AGENT, environment, scope);
        let folder = search.root("CONTINUE_GLOBAL_DIR", ".continue").join("sessions");
        if search.look("sessions", &folder) {
            let siblings = siblings(&mut search, &folder);
            (0..siblings.all.len()).for_each(|index| search.add(session(&siblings, index)));
        }
        search.finish()
    }

    fn claim(&self, environment: &Environment, file: &Path) -> Option<SessionRef> {
        let bytes =
            file.extension().filter(|it| *it == "json").and_then(|_| read_file(file).ok())?;
        let has = |key| Json::new(&bytes).get(key).is_present();
        // Kiro's older editor keeps the same keys, and `sessionType` besides.
        if !(has("sessionId") && has("workspaceDirectory") && has("history")) || has("sessionType")
        {
            return None;
        }
        let siblings = siblings(&mut Search::new(&AGENT, environment, &Scope::All), file.parent()?);
        Some(session(&siblings, siblings.all.iter().position(|it| it.files[0] == file)?))
    }
}

/// A session's file, and what the index says of it.
#[derive(Debug)]
struct Listed {
    id: String,
    files: [PathBuf; 1],
    created_at: Option<Timestamp>,
    workspace: Option<String>,
}

/// The sessions in `folder`, the oldest first. One that the index lacks counts as the newest.
fn siblings(search: &mut Search<'_>, folder: &Path) -> Arc<Siblings> {
    let index = read_file(&folder.join(INDEX)).unwrap_or_default();
    let entries = Json::new(&index).items().into_iter();
    let entries: HashMap<_, _> = entries.map(|it| (it.get("sessionId").word(), it)).collect();
    let files = search.files(folder, 0, |name| name.ends_with(".json") && name != INDEX);
    let mut all = Vec::from_iter(files.into_iter().map(|file| {
        let id = file.file_stem().unwrap_or_default().display().to_string();
        let entry = entries.get(&*id).copied().unwrap_or_default();
        let created = entry.get("dateCreated");
        let created_at = Json::new(created.word().as_bytes()).time().or(created.time());
        Listed {
            id,
            files: [file],
            created_at,
            workspace: entry.get("workspaceDirectory").string(),
        }
    }));
    all.sort_by_key(|listed| listed.created_at.unwrap_or(Timestamp::MAX));
    Arc::new(Siblings::new(all))
}

fn session(siblings: &Arc<Siblings>, index: usize) -> SessionRef {
    let listed = &siblings.all[index];
    let in_file =
        || Json::new(&read_file(&listed.files[0]).ok()?).get("workspaceDirectory").string();
    let workspace = listed.workspace.clone().or_else(in_file).map(|folder| local_path(&folder));
    SessionRef::new(&AGENT, &listed.id, workspace, Saved { siblings: Arc::clone(siblings), index })
}

/// A path, which an editor writes as a `file://` URL.
fn local_path(text: &str) -> PathBuf {
    let Some(path) = text.strip_prefix("file://") else { return text.into() };
    let mut pieces = path.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        match piece.get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok()) {
            Some(byte) => bytes.extend([byte].into_iter().chain(piece.bytes().skip(2))),
            None => bytes.extend("%".bytes().chain(piece.bytes())),
        }
    }
    let has_drive = matches!(bytes[..], [b'/', _, b':', ..]);
    String::from_utf8_lossy(&bytes[usize::from(has_drive)..]).into_owned().into()
}

#[derive(Debug)]
struct Saved {
    siblings: Arc<Siblings>,
    index: usize,
}

impl Saved {
    fn listed(&self) -> &Listed {
        &self.siblings.all[self.index]
    }

    fn describe(&self, out: &mut Builder) {
        let session = out.session();
        session.file_history = FileHistory::Edits;
        (session.started_at, session.updated_at) = (self.listed().created_at, self.last_active());
        out.document(&self.files()[0], |out, document| {
            let is_title = |title: &String| !matches!(&**title, "Untitled Session" | "New Session");
            out.session().title = document.get("title").string().filter(is_title);
            let items = document.get("history").items();
            let total = usage::Counts::of_session(document.get("usage"));
            let (copied, source) = self.siblings.copied(self.index, &items, total);
            out.session().forked_from = source.map(|source| source.id.clone());
            history::describe(out, &items, copied, total);
        });
    }
}

impl Recording for Saved {
    fn files(&self) -> &[PathBuf] {
        &self.listed().files
    }

    /// The whole folder, since any earlier session can be the source of a fork.
    fn inputs(&self) -> Vec<PathBuf> {
        Vec::from_iter(self.files()[0].parent().map(Path::to_owned))
    }

    /// What a fork copied does not change when its source goes on.
    fn stamp(&self) -> Stamp {
        Stamp::of(self.files())
    }

    fn read(&self, depth: Depth) -> Session {
        FORMAT.read(&self.listed().id, depth, |out| self.describe(out))
    }

    fn open(&self, depth: Depth) -> (Session, Box<dyn Contexts>) {
        FORMAT.open(&self.listed().id, depth, |out| self.describe(out))
    }

    fn last_active(&self) -> Option<Timestamp> {
        self.files()[0].metadata().ok()?.modified().ok()?.try_into().ok()
    }

    fn any_raw(&self, test: &mut dyn FnMut(&[u8]) -> bool) -> bool {
        read_file(&self.files()[0]).map_or(true, |document| test(&document))
    }
}
