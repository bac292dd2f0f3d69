//! Finding the sessions of each generation of storage, and the sub-agents among them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use super::recording::Family;
use super::store::FOUND_DELETED;
use crate::reader::sqlite::{Cell, Database, Query};
use crate::reader::{
    Format, Json, Lifetime, Reader, Search, Storage, Table, is_safe_id, read_file,
};
use crate::readers::families::families;
use crate::{Environment, Found, Problem, ProblemKind, Scope, SessionRef, map_parallel, model};

const COLUMNS: [&str; 12] = [
    "id",
    "parent_id",
    "project_id",
    "directory",
    "title",
    "version",
    "revert",
    "fork_session_id",
    "time_created",
    "time_updated",
    "time_idle",
    "time_archived",
];
static FIRST_SESSIONS: Query<12> = Query::new("session", COLUMNS, "");
static SECOND_SESSIONS: Query<12> = Query::new("session_v2", COLUMNS, "");

/// The tables that may be copied. Others hold logins.
static TABLES: [Table; 7] = [
    Table::new("session"),
    Table::new("message"),
    Table::new("part"),
    Table::new("event"),
    Table::new("session_v2"),
    Table::new("session_message").with_deletions_in(FOUND_DELETED),
    Table::new("session_part"),
];

/// OpenCode or a fork of it. Its folder, its database and its command have the agent's name.
#[derive(Clone, Copy, Debug)]
pub(in crate::readers) struct Program {
    pub format: &'static Format,
    /// The variable that names another database.
    pub database_variable: &'static str,
}

/// A session's own record. A sub-agent has one too.
#[derive(Clone, Debug, Default)]
pub(super) struct Head {
    pub id: String,
    pub parent: Option<String>,
    pub project: Option<String>,
    pub directory: Option<PathBuf>,
    pub title: Option<String>,
    pub version: Option<String>,
    /// The first message that an undo hides, until the next prompt deletes it.
    pub undone_from: Option<String>,
    pub forked_from: Option<String>,
    pub created: Option<Timestamp>,
    pub updated: Option<Timestamp>,
    pub is_archived: bool,
    /// The database that has it.
    pub database: Option<Arc<Database>>,
    /// Whether that is in the tables of OpenCode 2.
    pub is_second: bool,
    /// Its file in the tree of JSON.
    pub file: Option<PathBuf>,
}

impl Head {
    /// Whether a version before 1.2 made it.
    pub fn is_early(&self) -> bool {
        let version = self.version.as_deref().unwrap_or_default();
        ["0.", "1.0.", "1.1."].iter().any(|start| version.starts_with(start))
    }

    fn of_row(row: [Cell<'_>; 12], database: &Arc<Database>, is_second: bool) -> Option<Self> {
        let [id, parent, project, directory, title, version, revert, fork, times @ ..] = row;
        let [created, updated, idle, archived] = times.map(Cell::time_ms);
        Some(Self {
            id: id.string()?,
            parent: parent.string(),
            project: project.string(),
            directory: directory.string().map(PathBuf::from),
            title: title.string(),
            version: version.string(),
            undone_from: undone_from(Json::new(revert.bytes().unwrap_or_default())),
            forked_from: fork.string(),
            created,
            updated: updated.max(idle),
            is_archived: archived.is_some(),
            database: Some(Arc::clone(database)),
            is_second,
            file: None,
        })
    }

    fn of_file(file: &Path) -> Result<Self, Problem> {
        let bytes = read_file(file)?;
        let (session, time) = (Json::new(&bytes), Json::new(&bytes).get("time"));
        let id = session.get("id").string().filter(|id| is_safe_id(id));
        Ok(Self {
            id: id.ok_or(Problem::new(ProblemKind::Malformed, file, "it names no session"))?,
            parent: session.get("parentID").string(),
            project: session.get("projectID").string(),
            directory: session.get("directory").string().map(PathBuf::from),
            title: session.get("title").string(),
            version: session.get("version").string(),
            undone_from: undone_from(session.get("revert")),
            created: time.get("created").time(),
            updated: time.get("updated").time(),
            is_archived: time.get("archived").is_present(),
            file: Some(file.to_owned()),
            ..Self::default()
        })
    }
}

/// An undo to a part keeps the start of its message, and so its turn.
fn undone_from(revert: Json<'_>) -> Option<String> {
    revert.get("messageID").string().filter(|_| !revert.get("partID").is_present())
}

impl Reader for Program {
    fn agent(&self) -> &'static model::Agent {
        self.format.agent()
    }

    fn storage(&self, search: &Search<'_>) -> Storage {
        let name = self.agent().name;
        let root = self.root(search);
        let mut storage = Storage::default()
            .with_folders([root.clone()])
            .with_database(".db", &TABLES)
            .with_lifetime(Lifetime::Snapshots(7));
        if let Some(named) = search.variable(self.database_variable).map(|file| root.join(file))
            && let Some(file) = named.file_name().map(|file| file.to_string_lossy().into_owned())
        {
            if named.parent() != Some(&root) || !self.is_database(&file) {
                let usual = format!(".local/share/{name}/{name}-{file}.db");
                storage = storage.with_moved(Some(named), usual);
            }
            storage = storage.with_database(file, &TABLES);
        }
        storage
    }

    fn discover(&self, environment: &Environment, scope: &Scope) -> Found {
        let mut search = Search::new(self.agent(), environment, scope);
        let root = self.root(&search);
        if !search.look("sessions", &root) {
            return search.finish();
        }
        let mut heads = BTreeMap::new();
        for database in self.databases(&mut search, &root) {
            add_rows(&mut search, &Arc::new(Database::new(&database)), &mut heads);
        }
        add_files(&mut search, &root.join("storage/session"), &mut heads);
        for family in families(heads, |head| head.parent.as_ref()) {
            let (id, workspace) = (family[0].id.clone(), family[0].directory.clone());
            let aliases = family[1..].iter().map(|head| head.id.clone()).collect();
            let family = Family::new(self.format, &root, family);
            let mut session = SessionRef::new(self.agent(), id, workspace, family);
            session.aliases = aliases;
            search.add(session);
        }
        search.finish()
    }
}

impl Program {
    /// The place is the same on macOS and Windows.
    fn root(&self, search: &Search<'_>) -> PathBuf {
        search.root("XDG_DATA_HOME", ".local/share").join(self.agent().name)
    }

    fn is_database(&self, name: &str) -> bool {
        name.starts_with(self.agent().name) && name.ends_with(".db")
    }

    /// The usual database, then those of preview builds and the one that a variable names.
    fn databases(&self, search: &mut Search<'_>, root: &Path) -> Vec<PathBuf> {
        let mut files = search.files(root, 0, |name| self.is_database(name));
        files.sort_by_key(|file| file.as_os_str().len());
        let named = search.variable(self.database_variable).map(|file| root.join(file));
        files.extend(named.filter(|file| file.is_file() && !files.contains(file)));
        files
    }
}

/// Adds the sessions of a database. An upgrade copies them, and the later generation wins.
fn add_rows(search: &mut Search<'_>, database: &Arc<Database>, heads: &mut BTreeMap<String, Head>) {
    let rows = database.read(&mut search.found().problems, |tables| {
        if !tables.has("session", &["id"]) && !tables.has("session_v2", &["id"]) {
            tables.report(ProblemKind::Missing, "it has no table of sessions");
        }
        let mut rows =
            tables.collect(&SECOND_SESSIONS, &[], |row| Head::of_row(row, database, true));
        rows.extend(tables.collect(&FIRST_SESSIONS, &[], |row| Head::of_row(row, database, false)));
        rows
    });
    for head in rows.unwrap_or_default() {
        let updated = head.updated;
        let known = heads.entry(head.id.clone()).or_insert(head);
        known.updated = known.updated.max(updated);
    }
}

fn add_files(search: &mut Search<'_>, folder: &Path, heads: &mut BTreeMap<String, Head>) {
    let files = search.files(folder, 1, |name| name.ends_with(".json"));
    for read in map_parallel(&files, |file| Head::of_file(file)) {
        match read {
            Ok(head) => {
                let (file, updated) = (head.file.clone(), head.updated);
                let known = heads.entry(head.id.clone()).or_insert(head);
                (known.file, known.updated) = (file, known.updated.max(updated));
            }
            Err(problem) => search.damaged(problem),
        }
    }
}
