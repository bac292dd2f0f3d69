//! What the editor keeps for each workspace: its folder, its sessions and its oldest chats.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::database::item;
use super::tabs::{self, Tab};
use crate::reader::sqlite::Database;
use crate::reader::{Json, Search};
use crate::readers::editors::{Located, State, name, path_of};
use crate::{Problem, SessionRef, map_parallel};

/// The key under which versions up to 2.6 list a workspace's sessions.
const SESSIONS: &str = "composer.composerData";

/// The workspaces of one installation of the editor.
pub(super) struct Workspaces {
    folder: PathBuf,
    all: Vec<Workspace>,
    /// The index of the workspace that lists each session.
    by_session: HashMap<String, usize>,
}

struct Workspace {
    hash: String,
    place: Option<Located>,
    database: Arc<Database>,
    sessions: Vec<String>,
    tabs: Vec<Tab>,
}

impl Workspaces {
    pub fn of(search: &mut Search<'_>, user: &Path) -> Self {
        let (mut all, mut by_session) = (Vec::new(), HashMap::new());
        for (mut workspace, problems) in map_parallel(&State::all(search, user), Workspace::of) {
            search.found().problems.extend(problems);
            by_session.extend(workspace.sessions.drain(..).map(|id| (id, all.len())));
            all.push(workspace);
        }
        Self { folder: user.join("workspaceStorage"), all, by_session }
    }

    pub fn folders(&self) -> impl Iterator<Item = &Located> {
        self.all.iter().filter_map(|workspace| workspace.place.as_ref())
    }

    /// The folder that a `workspaceIdentifier` names.
    pub fn identified(&self, identifier: Json<'_>) -> Option<Located> {
        let uri = identifier.get("uri");
        let is_remote = !matches!(uri.get("scheme").word(), "" | "file");
        let path = if is_remote { uri.get("path") } else { uri.get("fsPath") };
        match path.or(uri.get("external")).or(uri).string() {
            Some(path) => Some(Located::new(path_of(&path), None)),
            None => self.hashed(identifier.get("id").word()),
        }
    }

    /// The folder whose state is kept under this name.
    pub fn hashed(&self, hash: &str) -> Option<Located> {
        let index =
            self.all.binary_search_by(|workspace| workspace.hash.as_str().cmp(hash)).ok()?;
        self.all[index].place.clone()
    }

    /// The folder whose own database lists the session.
    pub fn listing(&self, session: &str) -> Option<Located> {
        let workspace = &self.all[*self.by_session.get(session)?];
        let mut place = workspace.place.clone()?;
        place.evidence.extend(workspace.database.files());
        Some(place)
    }

    pub fn oldest_chats(&self, search: &mut Search<'_>) -> Vec<SessionRef> {
        let mut chats = Vec::new();
        for Workspace { place, database, tabs, .. } in &self.all {
            chats.extend(tabs.iter().map(|tab| tab.saved(database).found_at(place.as_ref())));
        }
        if !chats.is_empty() {
            search.look("oldest chats", &self.folder);
        }
        chats
    }
}

impl Workspace {
    fn of(state: &State) -> (Self, Vec<Problem>) {
        let (file, mut problems) = (state.0.join("state.vscdb"), Vec::new());
        let database = Arc::new(Database::new(&file));
        let lists = file.exists().then(|| {
            database.read(&mut problems, |tables| {
                let sessions = item(tables, SESSIONS, |list| {
                    let all = list.get("allComposers").items().into_iter();
                    all.filter_map(|session| session.get("composerId").string()).collect()
                });
                (sessions.unwrap_or_default(), tabs::all(tables))
            })
        });
        let (sessions, tabs) = lists.flatten().unwrap_or_default();
        let (hash, place) = (name(&state.0), state.workspace());
        (Self { hash, place, database, sessions, tabs }, problems)
    }
}
