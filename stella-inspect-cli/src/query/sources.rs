//! What was found where, and what could not be read?

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use stella_sessions::SourceState;
use stella_sessions::model::{Agent, Depth, Fact};

use super::{Query, Request};
use crate::error::Result;

/// What was found where, what could not be read, and which workspaces are known.
#[derive(Clone, Debug, Default, clap::Args, Deserialize)]
#[cfg_attr(feature = "mcp", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct SourcesQuery {
    /// Also read every record of the sessions in scope, and report each that is damaged
    #[arg(long)]
    pub check: bool,
}

#[derive(Debug, Serialize)]
pub struct Sources {
    pub home: String,
    /// The workspace that other commands mean; `None` with `--all`.
    pub workspace: Option<String>,
    pub sources: Vec<SourceRow>,
    pub workspaces: Vec<WorkspaceRow>,
    pub agents: Vec<AgentRow>,
    pub damaged: usize,
}

#[derive(Debug, Serialize)]
pub struct SourceRow {
    pub agent: &'static str,
    pub holds: &'static str,
    pub path: String,
    pub state: SourceState,
    pub sessions: Option<u64>,
}

#[derive(Debug, Default, Serialize)]
pub struct WorkspaceRow {
    /// Where it is now.
    pub path: String,
    /// How the records spell it.
    pub recorded: String,
    pub exists: bool,
    pub organisation: Option<String>,
    pub repository: Option<String>,
    /// How many sessions each agent has in it.
    pub sessions: BTreeMap<&'static str, u64>,
}

/// What an agent declares that it records.
#[derive(Debug, Serialize)]
pub struct AgentRow {
    pub agent: &'static str,
    pub title: &'static str,
    pub always: Vec<Fact>,
    pub sometimes: Vec<Fact>,
}

impl Query for SourcesQuery {
    type Answer = Sources;

    fn answer(&self, request: &Request<'_>) -> Result<Sources> {
        if self.check {
            request.each(None, Depth::Outline, |_| ())?;
        }
        let (anywhere, environment) = (request.found_anywhere(), request.catalog.environment());
        request.report(anywhere.problems.iter().cloned());
        // Some places are looked at only for the workspace that is asked about.
        let is_new = |source: &&stella_sessions::Source| {
            !anywhere.sources.iter().any(|known| known.path == source.path)
        };
        let mut sources: Vec<_> = anywhere.sources.iter().collect();
        sources.extend(request.found().sources.iter().filter(is_new));
        sources.sort_by_key(|s| request.catalog.agents().position(|agent| agent.name == s.agent));
        let sources = sources.into_iter().map(|source| SourceRow {
            agent: source.agent,
            holds: source.holds,
            path: text(&source.path),
            state: source.state,
            sessions: source.sessions.map(|count| count as u64),
        });
        Ok(Sources {
            home: text(environment.home()),
            workspace: request.workspace().map(|workspace| text(workspace.root())),
            sources: sources.collect(),
            workspaces: workspaces(request),
            agents: request.catalog.agents().map(AgentRow::of).collect(),
            damaged: anywhere.damaged,
        })
    }
}

fn workspaces(request: &Request<'_>) -> Vec<WorkspaceRow> {
    let (anywhere, environment) = (request.found_anywhere(), request.catalog.environment());
    let mut recorded = BTreeMap::<&Path, WorkspaceRow>::new();
    for found in anywhere.sessions.iter().filter(|found| found.listed) {
        if let Some(path) = &found.workspace {
            *recorded.entry(path).or_default().sessions.entry(found.agent.name).or_default() += 1;
        }
    }
    for known in &anywhere.workspaces {
        let row = recorded.entry(&known.path).or_default();
        row.organisation = row.organisation.take().or_else(|| known.organisation.clone());
        row.repository = row.repository.take().or_else(|| known.repository.clone());
    }
    // Several spellings can lead to one folder.
    let mut located = BTreeMap::<PathBuf, WorkspaceRow>::new();
    for (spelling, more) in recorded {
        let row =
            located.entry(environment.locate(spelling)).or_insert_with_key(|path| WorkspaceRow {
                path: text(path),
                recorded: text(spelling),
                exists: path.is_dir(),
                ..WorkspaceRow::default()
            });
        row.organisation = row.organisation.take().or(more.organisation);
        row.repository = row.repository.take().or(more.repository);
        for (agent, count) in more.sessions {
            *row.sessions.entry(agent).or_default() += count;
        }
    }
    located.into_values().collect()
}

impl AgentRow {
    fn of(agent: &Agent) -> Self {
        let (always, sometimes) = (agent.always.iter().collect(), agent.sometimes.iter().collect());
        Self { agent: agent.name, title: agent.title, always, sometimes }
    }
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
