//! Finding every agent's sessions.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::IgnoredAny;

use crate::environment::{Kind, resolve};
use crate::model::Agent;
use crate::reader::{Line, Lines, Reader, Search, Storage};
use crate::{
    Environment, Error, Found, Scope, SessionRef, Workspace, copies, map_parallel, readers,
};

/// The readers, and the machine that they look at. It keeps no index: each question is answered
/// from the agents' own files.
#[derive(Clone, Debug)]
pub struct Catalog {
    environment: Environment,
    readers: Vec<Arc<dyn Reader>>,
}

impl Catalog {
    /// A catalog with the reader of every agent that this build has.
    pub fn new(environment: Environment) -> Self {
        Self { environment, readers: readers::built_in() }
    }

    /// The same, with one more reader.
    #[must_use]
    pub fn with_reader(mut self, reader: impl Reader + 'static) -> Self {
        self.readers.push(Arc::new(reader));
        self
    }

    /// The same, with only the agents that `keep` accepts.
    #[must_use]
    pub fn with_agents(mut self, keep: impl Fn(&Agent) -> bool) -> Self {
        self.readers.retain(|reader| keep(reader.agent()));
        self
    }

    /// The same, [seen from](Environment::with_folder) `folder`.
    pub(crate) fn seen_from(self, folder: &Path) -> Self {
        Self { environment: self.environment.with_folder(folder), ..self }
    }

    /// The same readers, looking at another machine.
    pub(crate) fn with_environment(&self, environment: Environment) -> Self {
        Self { environment, readers: self.readers.clone() }
    }

    /// The agents that it can read.
    pub fn agents(&self) -> impl Iterator<Item = &'static Agent> {
        self.readers.iter().map(|reader| reader.agent())
    }

    /// The machine that it looks at.
    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// The agent's folder that `path` is or lies in, if there is one. Neither need exist.
    pub fn folder_around(&self, path: &Path) -> Option<(&'static Agent, PathBuf)> {
        let path = resolve(path);
        // No agent uses the folders in an archive.
        let mut in_use = self.storages().0.into_iter().filter(|(home, ..)| !home.is_archive());
        in_use.find_map(|(home, agent, storage)| {
            Some((agent, storage.folder_around(home.home(), &path)?))
        })
    }

    /// How each agent stores its records in each home.
    pub(crate) fn storages(&self) -> Storages {
        let each = self.environment.homes().flat_map(|home| {
            self.readers.iter().map(move |reader| {
                let storage = reader.storage(&Search::new(reader.agent(), &home, &Scope::All));
                (home.clone(), reader.agent(), storage)
            })
        });
        Storages(each.collect())
    }

    /// Finds the sessions in `scope`.
    ///
    /// Sessions that record no workspace are in a workspace's scope only if nothing else is.
    pub fn discover(&self, scope: &Scope) -> Found {
        match scope.workspace() {
            None => self.search(scope),
            Some(workspace) => {
                let mut found = self.search(&workspace.lenient());
                if workspace.settle(&mut found).is_some() {
                    // It is a part of a project, and only that part was asked for.
                    found = self.search(scope);
                }
                found.without_unplaced()
            }
        }
    }

    /// Finds the workspace [around](Workspace::around) `folder`, and its sessions: those of its
    /// [project](crate::Projects). Outside a repository, that can be a folder above `folder`.
    pub fn discover_around(&self, folder: &Path) -> (Workspace, Found) {
        let search = |workspace: Workspace| {
            let mut found = self.search(&workspace.lenient());
            let Some(whole) = workspace.settle(&mut found) else { return (workspace, found) };
            found = self.search(&whole.lenient());
            whole.settle(&mut found);
            (whole, found)
        };
        let (nearest, found) = search(Workspace::around(&self.environment, folder));
        // An agent can keep its records in a folder above, and list them nowhere.
        if !found.sessions.iter().any(is_placed) {
            for wider in std::iter::successors(nearest.wider(), Workspace::wider) {
                let (wider, found) = search(wider);
                let mut folders = found.sessions.iter().filter_map(|s| s.workspace.as_deref());
                if folders.any(|folder| self.environment.locate(folder) == wider.root()) {
                    return (wider, found.without_unplaced());
                }
            }
        }
        (nearest, found.without_unplaced())
    }

    fn search(&self, scope: &Scope) -> Found {
        let homes = Vec::from_iter(self.environment.homes());
        if homes.len() == 1 && !self.environment.is_archive() {
            return self.discover_in_one(scope);
        }
        let each =
            map_parallel(&homes, |home| self.with_environment(home.clone()).discover_in_one(scope));
        let (mut all, mut sessions) = (Found::default(), Vec::new());
        for (home, mut found) in homes.into_iter().zip(each) {
            let own = std::mem::take(&mut found.sessions);
            if home.kind() != Kind::Earlier {
                found.sources.retain(|source| !all.sources.contains(source));
                found.workspaces.retain(|workspace| !all.workspaces.contains(workspace));
                all.absorb(found);
            }
            sessions.push((home, own));
        }
        Found { sessions: copies::join(sessions), ..all }
    }

    /// What the readers find in the environment's [home](Environment::home) alone.
    pub(crate) fn discover_in_one(&self, scope: &Scope) -> Found {
        let each = map_parallel(&self.readers, |reader| reader.discover(&self.environment, scope));
        let mut found = Found::default();
        found.sessions.reserve_exact(each.iter().map(|more| more.sessions.len()).sum());
        each.into_iter().for_each(|more| found.absorb(more));
        found
    }

    /// The session that `file` is a transcript of, wherever the file is.
    pub fn claim(&self, file: &Path) -> Result<SessionRef, Error> {
        self.claim_among(&self.discover(&Scope::All), file)
    }

    /// As [`claim`](Self::claim), for a caller that has [found](Self::discover) every session.
    pub fn claim_among(&self, everywhere: &Found, file: &Path) -> Result<SessionRef, Error> {
        let path = resolve(file);
        let is_file =
            |other: &Path| other.file_name() == path.file_name() && resolve(other) == path;
        // Among the agent's other files, a session comes with its sub-agents and its ancestors.
        let known = everywhere.sessions.iter();
        let holders: Vec<_> = known.filter(|s| s.files().iter().any(|f| is_file(f))).collect();
        let main = holders.iter().find(|s| s.files().first().is_some_and(|f| is_file(f)));
        let outside = || self.readers.iter().find_map(|r| r.claim(&self.environment, &path));
        main.or(holders.first())
            .map(|&session| session.clone())
            .or_else(outside)
            .ok_or_else(|| Error::NotATranscript { path: file.to_owned(), why: obstacle(&path) })
    }
}

/// How each agent stores its records in each home.
pub(crate) struct Storages(Vec<(Environment, &'static Agent, Storage)>);

impl Storages {
    pub fn get(&self, home: &Environment, agent: &Agent) -> Option<&Storage> {
        let is_it =
            |it: &&(Environment, &Agent, _)| it.1.name == agent.name && it.0.home() == home.home();
        self.0.iter().find(is_it).map(|(.., storage)| storage)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Storage> {
        self.0.iter().map(|(.., storage)| storage)
    }
}

/// Why no reader knows `file`, as far as its first line shows.
fn obstacle(file: &Path) -> String {
    let mut lines = match Lines::open(file) {
        Ok(lines) => lines,
        Err(problem) => return problem.message,
    };
    let why = match lines.next_line() {
        None => "it holds no record",
        Some(Line { bytes: [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..], .. }) => {
            "it was saved as UTF-16, and agents write UTF-8"
        }
        Some(line) => match line.parse::<HashMap<String, IgnoredAny>>() {
            Some(_) => "its records are of another kind",
            None => "it does not have one JSON object on each line",
        },
    };
    why.to_owned()
}

fn is_placed(session: &SessionRef) -> bool {
    session.workspace.is_some()
}

impl Found {
    /// Leaves out the sessions that record no workspace, if there are any others.
    fn without_unplaced(mut self) -> Self {
        if self.sessions.iter().any(is_placed) {
            let before = self.sessions.len();
            self.sessions.retain(is_placed);
            self.unplaced = before - self.sessions.len();
        }
        self
    }
}
