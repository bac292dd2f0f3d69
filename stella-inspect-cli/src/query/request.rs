//! One question being answered: the sessions in its scope, and what went wrong on the way.

use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, OnceLock};

use stella_sessions::context::Contexts;
use stella_sessions::marks::Marks;
use stella_sessions::model::{Depth, History, Liveness, Session};
use stella_sessions::{
    Catalog, Finder, Found, Problem, Projects, Selection, SessionRef, SourceState, Window,
    Workspace,
};
use stella_tendencies::Prices;

use super::{Filter, Machine, Reply, ShortNames, lock, marks, window};
use crate::error::{Error, ErrorKind, Result};

/// One question being answered. It finds sessions once, on first need.
#[derive(Debug)]
pub struct Request<'a> {
    pub machine: &'a Machine,
    pub filter: &'a Filter,
    pub window: Window,
    pub catalog: Catalog,
    pub finder: Finder,
    /// The files of the sessions that targets named. Trouble with other sessions is then not told.
    pub(super) named_files: Mutex<Vec<PathBuf>>,
    /// The user's marks, once an answer shows them.
    pub(super) marks: OnceLock<Marks>,
    problems: Mutex<Vec<Problem>>,
    hints: Mutex<Vec<String>>,
}

impl<'a> Request<'a> {
    pub(super) fn new(machine: &'a Machine, filter: &'a Filter) -> Result<Self> {
        let now = machine.now().to_zoned_datetime(machine.zone.clone());
        let catalog = (machine.catalog)(machine.environment().with_folder(&filter.folder(machine)));
        let known: Vec<_> = catalog.agents().map(|agent| agent.name).collect();
        if let Some(name) = filter.agent.iter().find(|name| !known.contains(&name.as_str())) {
            let error = Error::usage(format!("no agent is named `{name}`"));
            return Err(error.hint(format!("this build reads {}", known.join(", "))));
        }
        let is_wanted = |name| filter.agent.is_empty() || filter.agent.iter().any(|a| a == name);
        let window = window::parse(filter.since.as_deref(), filter.until.as_deref(), &now)?;
        let catalog = catalog.with_agents(|agent| is_wanted(agent.name));
        let mut finder = Finder::new(catalog.clone()).within(window);
        if !filter.all {
            finder = finder.around(filter.folder(machine));
        }
        if !filter.tag.is_empty() {
            let tags = marks::tidy_tags(&filter.tag)?;
            finder = finder.only(marks::stored(machine)?.tagged(&tags));
        }
        if filter.live_only {
            let machine = machine.clone();
            finder = finder.only(move |found| {
                machine.read(found, Depth::OwnTotals).liveness == Liveness::Live
            });
        }
        if machine.may_name_files {
            finder = finder.with_paths_from(&machine.folder);
        }
        if let Some(bar) = machine.progress.clone() {
            finder = finder.with_progress(move |done, total| bar.report(done, total));
        }
        Ok(Self {
            machine,
            filter,
            window,
            catalog,
            finder,
            named_files: Mutex::default(),
            marks: OnceLock::new(),
            problems: Mutex::default(),
            hints: Mutex::default(),
        })
    }

    /// The folder that the question was asked in: `-C`, or the current one.
    pub fn folder(&self) -> PathBuf {
        self.filter.folder(self.machine)
    }

    /// The workspace that the question is about, unless it is about all of them.
    pub fn workspace(&self) -> Option<&Workspace> {
        self.finder.workspace()
    }

    /// Whether the answer may show a file of the workspace that no recorded turn changed. A server
    /// does that only in the workspace that it was started for, and never in the home folder.
    pub fn may_show_any_file(&self) -> bool {
        let Some(served) = &self.machine.served else { return true };
        let environment = self.catalog.environment();
        let [served, asked] = [served, &self.folder()].map(|it| Workspace::around(environment, it));
        served.root() == asked.root() && !environment.home().starts_with(served.root())
    }

    /// What is in the question's scope, whatever its window.
    pub fn found(&self) -> &Found {
        self.finder.found()
    }

    /// The project of each session that was found so far.
    pub fn projects(&self) -> Projects {
        Projects::new(
            self.catalog.environment(),
            self.finder.searched().last().unwrap_or(self.found()),
        )
    }

    /// What is in every workspace.
    pub fn found_anywhere(&self) -> &Found {
        self.finder.found_anywhere()
    }

    /// The prices that are built in.
    pub fn prices(&self) -> &'static Prices {
        static PRICES: LazyLock<Prices> = LazyLock::new(Prices::embedded);
        &PRICES
    }

    /// Reads one session, and notes its problems.
    pub fn read(&self, found: &SessionRef, depth: Depth) -> Session {
        let session = self.peek(found, depth);
        self.report(session.problems.iter().cloned());
        session
    }

    /// Reads a session that may be left out of the answer, and its problems with it.
    pub fn peek(&self, found: &SessionRef, depth: Depth) -> Session {
        let mut session = self.machine.read(found, depth);
        self.clipping().clip(&mut session);
        session
    }

    /// The time outside of which nothing counts. It is all time, unless the filter asks to clip.
    pub fn clipping(&self) -> Window {
        if self.filter.clip { self.window } else { Window::default() }
    }

    /// As [`read`](Self::read), ready to rebuild contexts.
    pub fn open(&self, found: &SessionRef, depth: Depth) -> (Session, Box<dyn Contexts>) {
        let (session, contexts) = found.open(depth);
        self.report(session.problems.iter().cloned());
        (session, contexts)
    }

    /// Lets go of `session`. Freeing a long one takes time that a process about to end can save.
    pub fn release(&self, session: Session) {
        if self.machine.answers_once {
            std::mem::forget(session);
        }
    }

    /// The listed sessions in scope that the window does not rule out, newest first. Whether one
    /// was really active in it shows once it is read.
    pub fn newest_first(&self) -> Vec<&SessionRef> {
        let mut sessions = self.all_newest_first();
        sessions.retain(|found| found.listed);
        sessions
    }

    /// As [`newest_first`](Self::newest_first), with the unlisted sessions too.
    pub fn all_newest_first(&self) -> Vec<&SessionRef> {
        self.finder.newest_first()
    }

    /// Applies `work` to each item in parallel, showing progress if that takes long.
    pub fn map<'i, T: Sync, R: Send>(
        &self,
        items: &'i [T],
        work: impl Fn(&'i T) -> R + Sync,
    ) -> Vec<R> {
        self.finder.map(items, work)
    }

    /// How many rows to give: `--limit`, or else `default`. With 0, all.
    pub fn limit(&self, default: usize) -> usize {
        Some(self.filter.limit.unwrap_or(default)).filter(|&limit| limit > 0).unwrap_or(usize::MAX)
    }

    /// Keeps the first rows, up to the [limit](Self::limit), and says how many it left out.
    pub fn cut<T>(&self, rows: &mut Vec<T>, default: usize) -> usize {
        let omitted = rows.len().saturating_sub(self.limit(default));
        rows.truncate(rows.len() - omitted);
        omitted
    }

    /// Adds to what the reply says could not be read.
    pub fn report(&self, problems: impl IntoIterator<Item = Problem>) {
        lock(&self.problems).extend(problems);
    }

    /// Adds a sentence on why the answer is empty or partial, and what to try.
    pub fn hint(&self, hint: impl Into<String>) {
        let (mut hints, hint) = (lock(&self.hints), hint.into());
        if !hints.contains(&hint) {
            hints.push(hint);
        }
    }

    /// Says why a turn that was named counts for nothing, if it is inherited.
    pub fn hint_if_inherited(&self, focus: Selection<'_>) {
        if focus.turn.is_some_and(|turn| turn.history == History::Inherited) {
            let source = focus.session.forked_from.as_deref().unwrap_or("another session");
            self.hint(format!("{} is inherited from {source}, and counts there", focus.address()));
        }
    }

    /// Says where it looked if there are no sessions in scope, and which were left out of it.
    pub fn hint_at_scope(&self) {
        let found = self.found();
        if found.sessions.is_empty() && !self.filter.tag.is_empty() {
            let tags = self.filter.tag.join("` or `");
            self.hint(format!("no session here carries the tag `{tags}`"));
            self.hint("`inspect mark --all` lists every mark");
        } else if found.sessions.is_empty() {
            let mut places: Vec<_> = found.sources.iter().collect();
            if places.iter().any(|source| source.state != SourceState::Absent) {
                places.retain(|source| source.state != SourceState::Absent);
            } else {
                places.dedup_by_key(|source| source.agent);
            }
            let places: Vec<_> =
                places.iter().map(|source| source.path.to_string_lossy()).collect();
            let scope = self.workspace().map(|w| format!(" of {}", w.root().display()));
            self.hint(format!("no sessions{} in {}", scope.unwrap_or_default(), places.join(", ")));
            self.hint(match self.workspace() {
                Some(_) => "-C DIR names another workspace, and --all looks in every one",
                None => "--home DIR reads the agents' folders under another home",
            });
        } else if found.unplaced > 0 {
            let count = found.unplaced;
            self.hint(format!("sessions that record no workspace ({count}) are shown with --all"));
        }
    }

    /// Adds to `error` what may have caused it: a name is unknown if its file is unreadable.
    pub(super) fn explain(self, mut error: Error) -> Error {
        if error.kind != ErrorKind::Usage {
            let Reply { problems, hints, .. } = self.into_envelope();
            let of_files = problems.iter().filter(|problem| problem.line.is_none());
            let unsaid =
                of_files.map(Problem::to_string).filter(|said| !error.message.contains(said));
            let causes: Vec<_> = unsaid.take(3).chain(hints).collect();
            error.hints.splice(..0, causes);
        }
        error
    }

    /// The reply but for its answer.
    pub(super) fn into_envelope(self) -> Reply<()> {
        let mut problems = std::mem::take(&mut *lock(&self.problems));
        if let Some(found) = self.finder.searched().next() {
            let named = lock(&self.named_files);
            let is_of_a_session = |path: &Path| {
                let mut folders = found.sources.iter().filter(|source| source.sessions.is_some());
                folders.any(|folder| path != folder.path && path.starts_with(&folder.path))
            };
            let matters = |Problem { path, .. }: &&Problem| {
                named.is_empty() || named.contains(path) || !is_of_a_session(path)
            };
            problems.extend(found.problems.iter().filter(matters).cloned());
        }
        // Threads report in any order, and one session can be read more than once.
        problems.sort_by(|a, b| (&a.path, a.line, &a.message).cmp(&(&b.path, b.line, &b.message)));
        problems.dedup();
        let hints = std::mem::take(&mut *lock(&self.hints));
        if !self.filter.tag.is_empty() {
            // A short name must also lead back from a command that has no --tag.
            self.found_anywhere();
        }
        let seen = self.finder.searched().last().into_iter().flat_map(|found| &found.sessions);
        let names = ShortNames::new(seen.map(|found| found.id.clone()).collect());
        Reply { schema_version: 1, answer: (), problems, hints, names }
    }
}
