//! The sessions that one question is about.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::resolve::Claimed;
use super::{Selection, Window};
use crate::context::Contexts;
use crate::model::{CallRef, Depth, Session, Trigger};
use crate::{Catalog, Error, Found, Scope, SessionRef, Workspace, map_parallel};

type Progress = Box<dyn Fn(usize, usize) + Send + Sync>;
type Test = Box<dyn Fn(&SessionRef) -> bool + Send + Sync>;

/// The sessions that one question is about: those of a workspace or of all, within a window of
/// time. It looks for them once, on first need, so make a new one to see later changes.
///
/// ```no_run
/// use stella_sessions::model::Depth;
/// use stella_sessions::{Catalog, Environment, Finder};
///
/// let finder = Finder::new(Catalog::new(Environment::current())).around("shop");
/// let located = finder.resolve("last:2")?;
/// let session = located.found.read(Depth::Full);
/// println!("{}", located.turn_in(&session)?.prompt.as_str());
/// # Ok::<(), stella_sessions::Error>(())
/// ```
pub struct Finder {
    pub(super) catalog: Catalog,
    folder: Option<PathBuf>,
    window: Window,
    tests: Vec<Test>,
    /// The folder that relative paths of transcripts start from, if a target may be a path.
    pub(super) paths_from: Option<PathBuf>,
    progress: Option<Progress>,
    here: OnceLock<(Option<Workspace>, Found)>,
    everywhere: OnceLock<Found>,
    pub(super) claimed: Claimed,
}

impl Finder {
    /// Every session of `catalog`.
    pub fn new(catalog: Catalog) -> Self {
        Self {
            catalog,
            folder: None,
            window: Window::default(),
            tests: Vec::new(),
            paths_from: None,
            progress: None,
            here: OnceLock::new(),
            everywhere: OnceLock::new(),
            claimed: Claimed::default(),
        }
    }

    /// Only the sessions of the workspace [around](Catalog::discover_around) `folder`.
    #[must_use]
    pub fn around(self, folder: impl AsRef<Path>) -> Self {
        let folder = folder.as_ref().to_owned();
        let catalog = self.catalog.seen_from(&folder);
        Self { catalog, folder: Some(folder), here: OnceLock::new(), ..self }
    }

    /// Only the sessions that were active in `window`.
    #[must_use]
    pub fn within(self, window: Window) -> Self {
        Self { window, ..self }
    }

    /// Only the sessions that pass `test`, and any test given before. It is asked in parallel.
    #[must_use]
    pub fn only(mut self, test: impl Fn(&SessionRef) -> bool + Send + Sync + 'static) -> Self {
        self.tests.push(Box::new(test));
        Self { here: OnceLock::new(), ..self }
    }

    /// Lets a target be the path of any transcript, which starts from `folder` if it is relative.
    /// Do not allow that for a target that comes from a stranger.
    #[must_use]
    pub fn with_paths_from(self, folder: impl Into<PathBuf>) -> Self {
        Self { paths_from: Some(folder.into()), ..self }
    }

    /// Has [`map`](Self::map) tell `progress` how many of how many items are done.
    #[must_use]
    pub fn with_progress(self, progress: impl Fn(usize, usize) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Box::new(progress)), ..self }
    }

    /// Its readers, and the machine that they look at.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// Its window of time.
    pub fn window(&self) -> Window {
        self.window
    }

    /// The workspace, unless every one is in scope.
    pub fn workspace(&self) -> Option<&Workspace> {
        self.here().0.as_ref()
    }

    /// What is in scope, whatever the window.
    pub fn found(&self) -> &Found {
        &self.here().1
    }

    /// What is in every workspace, whatever the [tests](Self::only).
    pub fn found_anywhere(&self) -> &Found {
        match self.workspace() {
            None if self.tests.is_empty() => self.found(),
            _ => self.everywhere.get_or_init(|| self.catalog.discover(&Scope::All)),
        }
    }

    /// What it has found so far in scope, and beyond if it had to look there. This starts no search.
    pub fn searched(&self) -> impl Iterator<Item = &Found> {
        self.here.get().map(|(_, found)| found).into_iter().chain(self.everywhere.get())
    }

    fn here(&self) -> &(Option<Workspace>, Found) {
        self.here.get_or_init(|| match &self.folder {
            None => (None, self.tested(self.catalog.discover(&Scope::All))),
            Some(folder) => {
                let (workspace, found) = self.catalog.discover_around(folder);
                (Some(workspace), self.tested(found))
            }
        })
    }

    fn tested(&self, mut found: Found) -> Found {
        for test in &self.tests {
            let mut passes = map_parallel(&found.sessions, test).into_iter();
            found.sessions.retain(|_| passes.next() == Some(true));
        }
        found
    }

    /// The sessions in scope that the window does not rule out, the most recently active first.
    /// Whether one was really [active in it](Window::saw) shows once it is read.
    pub fn newest_first(&self) -> Vec<&SessionRef> {
        let mut sessions = self.found().newest_first();
        sessions.retain(|found| self.window.may_hold(found));
        sessions
    }

    /// The session that made the newest call in scope, [opened](SessionRef::open) at the depth of
    /// totals. The call is its [last](Selection::last_call).
    ///
    /// # Errors
    ///
    /// [`Error::NothingRecorded`] if no session in scope made a call.
    pub fn open_newest_call(
        &self,
        depth: Depth,
    ) -> Result<(&SessionRef, Session, Box<dyn Contexts>), Error> {
        let is_own =
            |at: &CallRef<'_>| !at.event.inherited && at.turn.trigger != Trigger::Housekeeping;
        let mut best = None;
        for found in self.newest_first() {
            if best.as_ref().is_some_and(|(at, _)| *at >= found.last_active()) {
                break;
            }
            let (session, contexts) = found.open(depth);
            let Some(last) = Selection::whole(found, &session).last_call() else { continue };
            let at = last.event.at;
            let is_newer = best.as_ref().is_none_or(|(newest, _)| at > *newest);
            if is_newer && is_own(&last) && self.window.saw(&session) {
                best = Some((at, (found, session, contexts)));
            }
        }
        let why = "no call to a model is recorded here";
        best.map(|(_, opened)| opened).ok_or(Error::NothingRecorded { why })
    }

    /// As [`map_parallel`], and reports its [progress](Self::with_progress).
    pub fn map<'i, T: Sync, R: Send>(
        &self,
        items: &'i [T],
        work: impl Fn(&'i T) -> R + Sync,
    ) -> Vec<R> {
        let done = AtomicUsize::new(0);
        map_parallel(items, |item| {
            let result = work(item);
            if let Some(progress) = &self.progress {
                progress(done.fetch_add(1, Ordering::Relaxed) + 1, items.len());
            }
            result
        })
    }
}

impl fmt::Debug for Finder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Finder");
        fields.field("folder", &self.folder).field("window", &self.window).finish_non_exhaustive()
    }
}
