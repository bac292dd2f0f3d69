//! The workspaces that a request can name, and what each adds up to.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stella_sessions::SessionRef;
use stella_sessions::model::Depth;
use stella_tendencies::Spend;
use stella_tendencies::usage::{By, Counter};

use super::Site;
use super::params::Params;
use crate::commands::sources::{SourcesQuery, WorkspaceRow};
use crate::error::{Error, Result};
use crate::query::{self, Query, Request, lock};

/// The folders behind the ids that have been handed out.
#[derive(Debug, Default)]
pub struct Workspaces(Mutex<HashMap<String, PathBuf>>);

impl Workspaces {
    pub fn folder(&self, site: &Site, id: &str) -> Result<PathBuf> {
        if !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(Error::usage("`workspace` takes an id from /api/workspaces, not a path"));
        }
        if !lock(&self.0).contains_key(id) {
            query::ask(&site.machine, &site.defaults, &Listing { site, totals: false })?;
        }
        let known = lock(&self.0).get(id).cloned();
        known.ok_or_else(|| Error::not_found("no session was recorded in that workspace"))
    }

    fn id_of(&self, path: &str) -> String {
        let mut hasher = DefaultHasher::new();
        path.hash(&mut hasher);
        let id = format!("{:012x}", hasher.finish() >> 16);
        lock(&self.0).insert(id.clone(), PathBuf::from(path));
        id
    }
}

pub fn answer(params: &Params<'_>) -> Result<Value> {
    #[derive(Default, Deserialize, schemars::JsonSchema)]
    #[serde(default)]
    struct Asked {
        totals: bool,
    }
    params.ask(&Listing { site: params.site, totals: params.get::<Asked>()?.totals })
}

struct Listing<'a> {
    site: &'a Site,
    /// Whether to read the sessions, and so count only those that pass the filters.
    totals: bool,
}

#[derive(Debug, Serialize)]
pub struct WorkspaceList {
    /// The id of the workspace that the server was started in, if it has sessions.
    current: Option<String>,
    workspaces: Vec<Listed>,
    agents: Vec<&'static str>,
    filters: ServerFilters,
}

/// What the server was started with, which holds for a request that does not say otherwise.
#[derive(Debug, Serialize)]
struct ServerFilters {
    agent: Vec<String>,
    tag: Vec<String>,
    since: Option<String>,
    until: Option<String>,
    limit: Option<usize>,
}

#[derive(Debug, Serialize)]
struct Listed {
    id: String,
    #[serde(flatten)]
    row: WorkspaceRow,
    #[serde(flatten)]
    activity: Option<WorkspaceActivity>,
}

#[derive(Debug, Serialize)]
struct WorkspaceActivity {
    /// Those of `usage` for the workspace.
    totals: Spend,
    updated_at_ms: Option<i64>,
}

impl Query for Listing<'_> {
    type Answer = WorkspaceList;

    fn answer(&self, request: &Request<'_>) -> Result<WorkspaceList> {
        let sources = SourcesQuery::default().answer(request)?;
        let list = |row: WorkspaceRow| Listed {
            id: self.site.workspaces.id_of(&row.path),
            row,
            activity: None,
        };
        let mut workspaces: Vec<_> = sources.workspaces.into_iter().map(list).collect();
        let current = workspaces.iter().find(|it| sources.workspace.as_ref() == Some(&it.row.path));
        let current = current.map(|listed| listed.id.clone());
        if self.totals {
            add_totals(request, &mut workspaces);
        }
        let served = self.site.defaults.clone();
        Ok(WorkspaceList {
            current,
            workspaces,
            agents: sources.agents.iter().map(|row| row.agent).collect(),
            filters: ServerFilters {
                agent: served.agent,
                tag: served.tag,
                since: served.since,
                until: served.until,
                limit: served.limit,
            },
        })
    }
}

/// Gives each workspace the figures that it shows when it is opened, and drops those with none.
fn add_totals(request: &Request<'_>, workspaces: &mut Vec<Listed>) {
    let (found, projects) = (request.found(), request.projects());
    let mut members = HashMap::<_, Vec<SessionRef>>::new();
    for session in &found.sessions {
        for project in projects.of_session(session) {
            members.entry(project.recorded.as_path()).or_default().push(session.clone());
        }
    }
    let counter = Counter::new(By::Agent, request.prices()).window(request.window);
    for Listed { row, activity, .. } in workspaces.iter_mut() {
        let sessions = members.remove(Path::new(&row.recorded)).unwrap_or_default();
        // By name, since a session that holds a copy is read twice.
        let active = Mutex::new(BTreeMap::new());
        let ledger = counter.count(&sessions, |found| {
            let session = request.read(found, Depth::OwnTotals);
            if found.listed && request.window.saw(&session) {
                lock(&active).insert((found.agent.name, found.id.clone()), session.updated_at);
            }
            session
        });
        let active = lock(&active);
        row.sessions.clear();
        active.keys().for_each(|(agent, _)| *row.sessions.entry(agent).or_default() += 1);
        let updated_at_ms = active.values().flatten().max().map(|at| at.as_millisecond());
        *activity = Some(WorkspaceActivity { totals: ledger.total(), updated_at_ms });
    }
    workspaces.retain(|listed| !listed.row.sessions.is_empty());
}
