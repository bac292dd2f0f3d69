//! A request's parameters, as the filter and the page of a question.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::Mutex;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Site;
use crate::error::{Error, Result};
use crate::query::sources::{SourcesQuery, WorkspaceRow};
use crate::query::{self, Filter, Query, Request, lock};
use crate::remote::{self, Page};

/// With the list of cuts and the envelope, a reply stays under a megabyte.
const REPLY_BYTES: usize = 900_000;
/// Parameters that are switched on by `1`, as Stella's are, as well as by `true`.
const SWITCHES: [&str; 6] = ["all", "full", "live", "no_renames", "regex", "word_diff"];

/// The parameters of one request.
#[derive(Debug)]
pub struct Params<'a> {
    pub site: &'a Site,
    pub filter: Filter,
    encoded: String,
}

/// The parameters that every route takes.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Common {
    /// An id from `/api/workspaces`, since no request may name a path.
    workspace: Option<String>,
    all: bool,
    /// Names with commas between them.
    agent: String,
    since: Option<String>,
    until: Option<String>,
    limit: Option<usize>,
}

impl<'a> Params<'a> {
    pub fn parse(site: &'a Site, query: &str) -> Result<Self> {
        let mut pairs: Vec<(String, String)> = decode(query)?;
        // A form sends its empty fields too.
        pairs.retain(|(_, value)| !value.is_empty());
        for (name, value) in &mut pairs {
            if SWITCHES.contains(&name.as_str()) && matches!(value.as_str(), "0" | "1") {
                *value = (value == "1").to_string();
            }
        }
        let encoded =
            serde_urlencoded::to_string(pairs).map_err(|e| Error::usage(e.to_string()))?;
        let Common { workspace, all, agent, since, until, limit } = decode(&encoded)?;
        let workspace = workspace.map(|id| site.workspaces.folder(site, &id)).transpose()?;
        let agent = agent.split_terminator(',').map(str::to_owned).collect();
        let filter = Filter { workspace, all, agent, since, until, limit }.or(&site.defaults);
        Ok(Self { site, filter, encoded })
    }

    /// The parameters that `T` has fields for.
    pub fn get<T: DeserializeOwned>(&self) -> Result<T> {
        decode(&self.encoded)
    }

    pub fn ask(&self, query: &impl Query) -> Result<Value> {
        let page = self.get::<Page>()?.within(REPLY_BYTES);
        remote::answer(&self.site.machine, &self.filter, query, &page)
    }
}

fn decode<T: DeserializeOwned>(query: &str) -> Result<T> {
    let cause =
        |query: &str| serde_urlencoded::from_str::<T>(query).map_err(|error| error.to_string());
    cause(query).map_err(|error| {
        // The parser does not say which parameter it stopped at.
        let fails_alike = |pair: &&str| cause(pair).err().as_ref() == Some(&error);
        let culprit = query.split('&').filter(|_| !error.starts_with("missing")).find(fails_alike);
        let named = culprit.map(|pair| format!(" `{pair}`")).unwrap_or_default();
        Error::usage(format!("bad parameter{named}: {error}"))
    })
}

/// The folders behind the ids that have been handed out.
#[derive(Debug, Default)]
pub struct Workspaces(Mutex<HashMap<String, PathBuf>>);

impl Workspaces {
    fn folder(&self, site: &Site, id: &str) -> Result<PathBuf> {
        if !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(Error::usage("`workspace` takes an id from /api/workspaces, not a path"));
        }
        if !lock(&self.0).contains_key(id) {
            query::ask(&site.machine, &site.defaults, self)?;
        }
        let known = lock(&self.0).get(id).cloned();
        known.ok_or_else(|| Error::not_found("no session was recorded in that workspace"))
    }
}

#[derive(Debug, Serialize)]
pub struct WorkspaceList {
    /// The id of the workspace that the server was started in, if it has sessions.
    current: Option<String>,
    workspaces: Vec<Listed>,
    agents: Vec<&'static str>,
}

#[derive(Debug, Serialize)]
struct Listed {
    id: String,
    #[serde(flatten)]
    row: WorkspaceRow,
}

impl Query for Workspaces {
    type Answer = WorkspaceList;

    /// Lists the known workspaces, and remembers their ids.
    fn answer(&self, request: &Request<'_>) -> Result<WorkspaceList> {
        let sources = SourcesQuery::default().answer(request)?;
        let mut current = None;
        let list = |row: WorkspaceRow| {
            let mut hasher = DefaultHasher::new();
            row.path.hash(&mut hasher);
            let id = format!("{:012x}", hasher.finish() >> 16);
            lock(&self.0).insert(id.clone(), PathBuf::from(&row.path));
            if sources.workspace.as_ref() == Some(&row.path) {
                current = Some(id.clone());
            }
            Listed { id, row }
        };
        let workspaces = sources.workspaces.into_iter().map(list).collect();
        let agents = sources.agents.iter().map(|row| row.agent).collect();
        Ok(WorkspaceList { current, workspaces, agents })
    }
}
