//! Finding an agent's sessions.

use std::path::{Path, PathBuf};

use crate::model::Agent;
use crate::records::list_folder;
use crate::{Environment, Found, Problem, Scope, SessionRef, Source, SourceState};

/// VS Code and the editors that are built on it, by the names of their folders.
const EDITORS: [&str; 6] = ["Code", "Code - Insiders", "VSCodium", "Cursor", "Kiro", "Windsurf"];

/// One reader's search, for [`Reader::discover`](super::Reader::discover). It keeps the account of
/// where the reader looked, and leaves out the sessions that are not in scope.
///
/// The places of every operating system are tried on each, since a home can be a backup.
#[derive(Debug)]
pub struct Search<'a> {
    agent: &'static Agent,
    environment: &'a Environment,
    scope: &'a Scope,
    found: Found,
}

impl<'a> Search<'a> {
    /// A search that has looked nowhere yet.
    pub fn new(agent: &'static Agent, environment: &'a Environment, scope: &'a Scope) -> Self {
        Self { agent, environment, scope, found: Found::default() }
    }

    /// The path in a variable, unless it is unset or empty. A leading `~` is the home folder.
    pub fn variable(&self, name: &str) -> Option<PathBuf> {
        let path = self.environment.variable(name).filter(|path| !path.as_os_str().is_empty())?;
        Some(path.strip_prefix("~").map_or_else(|_| path.to_owned(), |rest| self.home().join(rest)))
    }

    /// The machine that it looks at.
    pub fn environment(&self) -> &'a Environment {
        self.environment
    }

    /// The home folder.
    pub fn home(&self) -> &'a Path {
        self.environment.home()
    }

    /// The path in `variable`, or else `default` under the home folder.
    pub fn root(&self, variable: &str, default: &str) -> PathBuf {
        self.variable(variable).unwrap_or_else(|| self.home().join(default))
    }

    /// Where programs keep their data on Linux, macOS and Windows.
    pub fn data_folders(&self) -> [PathBuf; 3] {
        [
            self.root("XDG_DATA_HOME", ".local/share"),
            self.home().join("Library/Application Support"),
            self.root("LOCALAPPDATA", "AppData/Local"),
        ]
    }

    /// The `User` folders that exist, of VS Code, its remote server and the editors built on it.
    pub fn editor_folders(&self) -> Vec<PathBuf> {
        let settings = [
            self.root("XDG_CONFIG_HOME", ".config"),
            self.home().join("Library/Application Support"),
            self.root("APPDATA", "AppData/Roaming"),
        ];
        let settings = settings.iter().filter(|folder| folder.is_dir());
        let local = settings.flat_map(|folder| EDITORS.map(|name| folder.join(name).join("User")));
        let remote = self.home().join(".vscode-server/data/User");
        local.chain([remote]).filter(|folder| folder.is_dir()).collect()
    }

    /// Whether `place` exists, at the cost of one `stat` if it does not. It is listed among the
    /// sources as the place of what it `holds`, with the number of sessions that it gave.
    pub fn look(&mut self, holds: &'static str, place: &Path) -> bool {
        let source = Source::look(self.agent, holds, place);
        let exists = source.state != SourceState::Absent;
        self.found.sources.push(Source { sessions: Some(0), ..source });
        exists
    }

    /// As [`look`](Self::look), for a place that few homes have: it is listed only if it exists.
    pub fn look_also(&mut self, holds: &'static str, place: &Path) -> bool {
        let is_listed = self.found.sources.iter().any(|source| source.path == place);
        !is_listed && place.exists() && self.look(holds, place)
    }

    /// The files in `folder`, and in up to `depth` levels of folders below it, whose names `keep`
    /// accepts. They are in order of their paths.
    pub fn files(
        &mut self,
        folder: &Path,
        depth: usize,
        keep: impl Fn(&str) -> bool,
    ) -> Vec<PathBuf> {
        list_files(folder, depth, &keep, &mut self.found.problems)
    }

    /// The folders in `folder`, in order of their names.
    pub fn folders(&mut self, folder: &Path) -> Vec<PathBuf> {
        let entries = list_folder(folder, &mut self.found.problems).into_iter();
        entries.filter(|entry| entry.is_folder).map(|entry| entry.path).collect()
    }

    /// Adds a session, unless it records a workspace that is out of scope.
    pub fn add(&mut self, session: SessionRef) {
        let in_scope = |folder: &PathBuf| self.scope.contains(folder);
        if !session.workspace.as_ref().is_none_or(in_scope)
            && !session.moved_to.as_ref().is_some_and(in_scope)
        {
            return;
        }
        let sources = &mut self.found.sources;
        let holds = |source: &Source| {
            session.files().first().is_some_and(|it| it.starts_with(&source.path))
        };
        let source = sources.iter().rposition(holds).or(sources.len().checked_sub(1));
        if let Some(source) = source.map(|index| &mut sources[index]) {
            source.sessions = Some(source.sessions.unwrap_or(0) + usize::from(session.listed));
        }
        self.found.sessions.push(session);
    }

    /// Reports a file or row that is too damaged to name its session.
    pub fn damaged(&mut self, problem: Problem) {
        self.found.damaged += 1;
        self.found.problems.push(problem);
    }

    /// What has been found so far, to add a problem or a known workspace to.
    pub fn found(&mut self) -> &mut Found {
        &mut self.found
    }

    /// What was found. A source that has a problem of its own and gave nothing is unreadable.
    pub fn finish(mut self) -> Found {
        for source in self.found.sources.iter_mut().filter(|source| source.sessions == Some(0)) {
            if self.found.problems.iter().any(|problem| problem.path == source.path) {
                (source.state, source.sessions) = (SourceState::Unreadable, None);
            }
        }
        self.found
    }
}

pub(super) fn list_files(
    folder: &Path,
    depth: usize,
    keep: &dyn Fn(&str) -> bool,
    problems: &mut Vec<Problem>,
) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in list_folder(folder, problems) {
        if entry.is_folder && depth > 0 {
            files.extend(list_files(&entry.path, depth - 1, keep, problems));
        } else if !entry.is_folder && keep(&entry.name) {
            files.push(entry.path);
        }
    }
    files
}
