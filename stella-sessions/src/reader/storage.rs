//! Where an agent keeps its records, what of them may be copied, and when it deletes them.
// Without SQLite, nothing reads what is declared of a database.
#![cfg_attr(not(feature = "sqlite"), allow(dead_code))]

use std::path::{Component, Path, PathBuf};

use super::Search;
use crate::Environment;
use crate::environment::resolve;

/// The variables that move the folders of many programs, and the usual places of those.
const SHARED_FOLDERS: [(&str, &str); 4] = [
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_CONFIG_HOME", ".config"),
    ("LOCALAPPDATA", "AppData/Local"),
    ("APPDATA", "AppData/Roaming"),
];

/// How an agent stores its records, for [`Reader::storage`](super::Reader::storage).
///
/// An archive takes each session's [inputs](super::Recording::inputs) and nothing else, so no input
/// may be or hold a file of logins. A database is left out unless its tables are named here.
///
/// ```
/// use stella_sessions::reader::{Search, Storage, Table};
///
/// static TABLES: [Table; 2] = [Table::new("session"), Table::new("message")];
///
/// fn storage(search: &Search<'_>) -> Storage {
///     Storage::under(search, "PARROT_HOME", ".parrot").with_database("parrot.db", &TABLES)
/// }
/// ```
#[derive(Clone, Debug, Default)]
pub struct Storage {
    /// Each place, and where it would be under the home if nothing had moved it.
    pub(crate) places: Vec<(PathBuf, Option<PathBuf>)>,
    pub(crate) workspace_folder: Option<&'static str>,
    pub(crate) databases: Vec<(String, &'static [Table])>,
    pub(crate) indexes: Vec<(&'static str, &'static str)>,
    pub(crate) is_transient: Option<fn(&Path) -> bool>,
    pub(crate) lifetime: Option<Lifetime>,
}

/// What an agent deletes, and after how many days.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lifetime {
    /// A whole session, once its main file has not been written to for so long.
    Sessions(u32),
    /// A session's copies of the files that it changed, once they are so old.
    Snapshots(u32),
}

impl Storage {
    /// For an agent whose folder is the one in `variable`, or else `usual` under the home.
    pub fn under(search: &Search<'_>, variable: &str, usual: &str) -> Self {
        Self::default().with_moved(search.variable(variable), usual)
    }

    /// The same, with more folders of the agent's. They lie under the home, or under a folder
    /// that [`Search::data_folders`] or [`Search::editor_folders`] knows.
    #[must_use]
    pub fn with_folders(mut self, folders: impl IntoIterator<Item = PathBuf>) -> Self {
        self.places.extend(folders.into_iter().map(|folder| (folder, None)));
        self
    }

    /// The same, with the file or folder `usual` under the home, and the place that a variable or
    /// a setting has `moved` it to. An archive keeps it as `usual`, where it is found without those.
    #[must_use]
    pub fn with_moved(mut self, moved: Option<PathBuf>, usual: impl Into<PathBuf>) -> Self {
        let usual = usual.into();
        self.places.extend(moved.map(|moved| (moved, Some(usual.clone()))));
        self.places.push((usual, None));
        self
    }

    /// The same, for an agent that also keeps records in a folder of this name in each workspace.
    /// [`Environment::locate_records`](crate::Environment::locate_records) finds them.
    #[must_use]
    pub fn with_workspace_folder(self, name: &'static str) -> Self {
        Self { workspace_folder: Some(name), ..self }
    }

    /// The same, where an input whose name has this `ending` is a SQLite database. Only these
    /// `tables` of it are ever copied, and it need not have them all.
    #[must_use]
    pub fn with_database(mut self, ending: impl Into<String>, tables: &'static [Table]) -> Self {
        self.databases.push((ending.into(), tables));
        self
    }

    /// The same, where an input of this `name` lists many sessions, and loses the entry of one that
    /// is deleted. An archive keeps every entry. The file is JSON or JSON lines, and the entries of
    /// a list in it are told apart by their field `key`.
    #[must_use]
    pub fn with_index(mut self, name: &'static str, key: &'static str) -> Self {
        self.indexes.push((name, key));
        self
    }

    /// The same, where the inputs that `is_transient` accepts only show that a process runs. In an
    /// archive they would tell of a crash, so they are left out.
    #[must_use]
    pub fn with_transient(self, is_transient: fn(&Path) -> bool) -> Self {
        Self { is_transient: Some(is_transient), ..self }
    }

    /// The same, for an agent that deletes old records by itself.
    #[must_use]
    pub fn with_lifetime(self, lifetime: Lifetime) -> Self {
        Self { lifetime: Some(lifetime), ..self }
    }

    /// The agent's files and folders, for this `home`.
    pub(crate) fn folders(&self, home: &Path) -> impl Iterator<Item = PathBuf> {
        self.places.iter().map(move |(place, _)| resolve(&home.join(place)))
    }

    /// Where a file of the agent's is under a home in which nothing is moved. One that is outside
    /// the home, as in a workspace, keeps its whole path.
    pub(crate) fn place_of(&self, environment: &Environment, file: &Path) -> PathBuf {
        let home = environment.home();
        let below = |place: &Path, usual: &Path| {
            let rest =
                file.strip_prefix(place).or_else(|_| file.strip_prefix(home.join(place))).ok()?;
            let is_in_workspace =
                rest.iter().any(|name| self.workspace_folder.is_some_and(|it| name == it));
            (!is_in_workspace).then(|| (rest.iter().count(), usual.join(rest)))
        };
        let moved = self.places.iter().filter_map(|(place, usual)| below(place, usual.as_ref()?));
        let shared = SHARED_FOLDERS.iter().filter_map(|(variable, usual)| {
            let base = environment.variable(variable).filter(|base| base.is_absolute())?;
            let is_the_agents = |place: &PathBuf| {
                place.starts_with(base) && place != base && file.starts_with(place)
            };
            below(base, usual.as_ref())
                .filter(|_| self.places.iter().any(|(it, _)| is_the_agents(it)))
        });
        let nearest = moved.chain(shared).min_by_key(|(depth, _)| *depth).map(|(_, place)| place);
        let place = nearest.as_deref().unwrap_or_else(|| file.strip_prefix(home).unwrap_or(file));
        place.components().filter(|part| matches!(part, Component::Normal(_))).collect()
    }

    /// The agent's folder that `path` is in, if it is in one. `path` has no symbolic link in it.
    pub(crate) fn folder_around(&self, home: &Path, path: &Path) -> Option<PathBuf> {
        let in_workspace = path
            .ancestors()
            .filter(|above| self.workspace_folder.is_some_and(|name| above.ends_with(name)));
        // A variable can name the home itself, and not all of that is the agent's.
        let is_around = |place: &PathBuf| path.starts_with(place) && !home.starts_with(place);
        self.folders(home).chain(in_workspace.map(Path::to_owned)).find(is_around)
    }
}

/// A table that may be copied out of an agent's database.
///
/// ```
/// use stella_sessions::reader::Table;
///
/// // A table of keys and values, in which other keys hold logins.
/// static CHATS: Table = Table::new("ItemTable")
///     .with_rows("key = 'chat.index' OR key >= 'chat:' AND key < 'chat;'")
///     .without_fields(&["encryptionKey"]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Table {
    pub(crate) name: &'static str,
    pub(crate) rows: &'static str,
    pub(crate) key: &'static [&'static str],
    pub(crate) fixed: &'static [&'static str],
    pub(crate) secrets: &'static [&'static str],
    pub(crate) deletions: Option<&'static str>,
}

impl Table {
    /// Every row of this table. Rows are told apart by its unique key.
    pub const fn new(name: &'static str) -> Self {
        Self { name, rows: "TRUE", key: &[], fixed: &[], secrets: &[], deletions: None }
    }

    /// Only the rows for which this SQL `condition` holds. No other row is read.
    #[must_use]
    pub const fn with_rows(self, condition: &'static str) -> Self {
        Self { rows: condition, ..self }
    }

    /// The same, with rows told apart by these columns, where the agent can use a key again.
    #[must_use]
    pub const fn with_key(self, key: &'static [&'static str]) -> Self {
        Self { key, ..self }
    }

    /// The same, where these columns never change once they are set. If one does, the agent has
    /// started the database anew, and its rows are not mixed with the earlier ones. This is for a
    /// table whose keys other tables refer to.
    #[must_use]
    pub const fn with_fixed(self, fixed: &'static [&'static str]) -> Self {
        Self { fixed, ..self }
    }

    /// The same, with one more `column` in an archive: when that found the row to be deleted, in
    /// milliseconds. It is for a reader that must tell an undone row from the rest.
    #[must_use]
    pub const fn with_deletions_in(self, column: &'static str) -> Self {
        Self { deletions: Some(column), ..self }
    }

    /// The same, with `null` for the fields of these names, at any depth of any value that is JSON
    /// or JSON in hex.
    #[must_use]
    pub const fn without_fields(self, secrets: &'static [&'static str]) -> Self {
        Self { secrets, ..self }
    }
}
