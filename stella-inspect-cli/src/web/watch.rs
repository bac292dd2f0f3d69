//! Telling the page that something changed, without opening a file while nothing has.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::params::Params;
use crate::error::Result;
use crate::query::{self, Query, Request, lock, stamp};
use crate::remote;

/// How far below a source new transcripts appear. It also ends a walk through a loop of links.
const DEEPEST: usize = 4;
const MOST_WATCHES: usize = 64;

/// The files and folders behind each view that is open, and their stamp when they were listed.
#[derive(Debug, Default)]
pub struct Watches(Mutex<HashMap<View, Stamped>>);

type Stamped = (Arc<[PathBuf]>, u64);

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
        let now = match known.filter(|(paths, then)| stamp(paths.iter()) == *then) {
            Some((_, unchanged)) => unchanged,
            None => {
                let paths = query::ask(&params.site.machine, &params.filter, &watched)?.answer;
                let now = stamp(&paths);
                let mut watches = lock(&self.0);
                if watches.len() >= MOST_WATCHES {
                    watches.clear();
                }
                watches.insert(view, (paths.into_iter().collect(), now));
                now
            }
        };
        remote::json(Revision { revision: format!("{now:016x}") })
    }
}

impl Query for Watched {
    type Answer = BTreeSet<PathBuf>;

    fn answer(&self, request: &Request<'_>) -> Result<Self::Answer> {
        let mut paths = BTreeSet::new();
        let sources = &request.found().sources;
        if let Some(target) = &self.target {
            let files = request.locate(target)?.found.files();
            // A new sub-agent's file shows in a folder beside the session's files.
            let folders = files.iter().filter_map(|file| file.parent().map(Path::to_owned));
            paths.extend(folders.chain(files.iter().cloned()));
            paths.extend(sources.iter().filter(|s| s.sessions.is_none()).map(|s| s.path.clone()));
        } else {
            paths.extend(request.found().sessions.iter().flat_map(|found| found.files()).cloned());
            sources.iter().for_each(|source| add_folders(&source.path, DEEPEST, &mut paths));
        }
        Ok(paths)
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
