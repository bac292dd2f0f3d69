//! Telling the page that something changed, without opening a file while nothing has.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stella_sessions::marks::Marks;
use stella_sessions::{SessionRef, Stamp};

use super::params::Params;
use crate::error::Result;
use crate::query::{self, Query, Request, lock};
use crate::remote;

/// How far below a source new transcripts appear. It also ends a walk through a loop of links.
const DEEPEST: usize = 4;
const MOST_WATCHES: usize = 64;

/// What is behind each view that is open, and its stamp when it was listed.
#[derive(Debug, Default)]
pub struct Watches(Mutex<HashMap<View, (Arc<Behind>, Stamp)>>);

/// What a view's answers are read from.
#[derive(Debug, Default, Serialize)]
struct Behind {
    #[serde(skip)]
    sessions: Vec<SessionRef>,
    /// The places whose own times change when a session, a sub-agent or a mark is added.
    places: BTreeSet<PathBuf>,
}

impl Behind {
    fn stamp(&self) -> Stamp {
        let times =
            self.places.iter().map(|place| place.metadata().and_then(|it| it.modified()).ok());
        let sessions = self.sessions.iter().map(SessionRef::stamp);
        sessions.fold(times.fold(Stamp::default(), Stamp::with), Stamp::with)
    }
}

/// A workspace, or all of them, or one session.
type View = (Option<PathBuf>, bool, Option<String>);

#[derive(Debug, Serialize)]
struct Revision {
    /// Differs from the last one whenever a record in view may have changed.
    revision: String,
}

/// Lists what a session's, or else the whole scope's, answers are read from.
#[derive(Debug, Deserialize, schemars::JsonSchema)]
struct Watched {
    target: Option<String>,
}

impl Watches {
    pub fn revision(&self, params: &Params<'_>) -> Result<Value> {
        let watched: Watched = params.get()?;
        let view = (params.filter.workspace.clone(), params.filter.all, watched.target.clone());
        let known = lock(&self.0).get(&view).cloned();
        let now = match known.filter(|(behind, then)| behind.stamp() == *then) {
            Some((_, unchanged)) => unchanged,
            None => {
                let behind = query::ask(&params.site.machine, &params.filter, &watched)?.answer;
                let now = behind.stamp();
                let mut watches = lock(&self.0);
                if watches.len() >= MOST_WATCHES {
                    watches.clear();
                }
                watches.insert(view, (Arc::new(behind), now));
                now
            }
        };
        remote::json(Revision { revision: now.to_string() })
    }
}

impl Query for Watched {
    type Answer = Behind;

    fn answer(&self, request: &Request<'_>) -> Result<Behind> {
        let mut places = BTreeSet::from([Marks::path(request.catalog.environment())]);
        let sources = &request.found().sources;
        let Some(target) = &self.target else {
            sources.iter().for_each(|source| add_folders(&source.path, DEEPEST, &mut places));
            return Ok(Behind { sessions: request.found().sessions.clone(), places });
        };
        let found = request.locate(target)?.found;
        // A new sub-agent's file shows in a folder beside the session's files.
        places.extend(found.files().iter().filter_map(|file| file.parent().map(Path::to_owned)));
        // Or in one under the folder that is named after the transcript, which may not be there yet.
        if let Some(transcript) = found.files().first() {
            add_folders(&transcript.with_extension(""), DEEPEST, &mut places);
        }
        places.extend(sources.iter().filter(|s| s.sessions.is_none()).map(|s| s.path.clone()));
        Ok(Behind { sessions: vec![found.clone()], places })
    }
}

/// Adds `path` and the folders under it, whose times change when a file appears in them.
fn add_folders(path: &Path, depth: usize, paths: &mut BTreeSet<PathBuf>) {
    paths.insert(path.to_owned());
    let Some(depth) = depth.checked_sub(1) else { return };
    for entry in path.read_dir().into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            add_folders(&entry.path(), depth, paths);
        }
    }
}
