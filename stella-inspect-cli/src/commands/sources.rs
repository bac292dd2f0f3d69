//! What was found where, and what could not be read?

mod expiring;

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use stella_sessions::model::{Agent, Depth, Fact};
use stella_sessions::{Address, Project, Projects, SourceState};

use self::expiring::Expiring;
use super::Command;
use crate::error::Result;
use crate::query::{Query, Request};
use crate::terminal::{Cell, Column, Render, Screen, Table, format, style};

pub const COMMAND: Command = Command::new::<SourcesQuery>("sources", &["sources"]);

/// How many days ahead it looks for sessions that expire.
const DAYS_AHEAD: u32 = 7;

/// What was found where, what could not be read, and which workspaces are known.
#[derive(Clone, Debug, Default, clap::Args, Deserialize, schemars::JsonSchema)]
#[serde(default)]
#[command(after_help = "\
Examples:
  inspect sources
  inspect sources --check --home /mnt/backup --all")]
pub struct SourcesQuery {
    /// Also read every record of the sessions in scope, and report those that are damaged or of an
    /// unknown type
    #[arg(long)]
    pub check: bool,
    /// List the sessions that their agent will delete within this many days [default: 7]
    #[arg(long, value_name = "DAYS")]
    pub expiring_days: Option<u32>,
}

#[derive(Debug, Serialize)]
pub struct Sources {
    pub home: String,
    /// Every home that was read.
    pub homes: Vec<String>,
    /// The workspace that other commands mean; `None` with `--all`.
    pub workspace: Option<String>,
    pub sources: Vec<SourceRow>,
    pub workspaces: Vec<WorkspaceRow>,
    pub agents: Vec<AgentRow>,
    pub damaged: usize,
    pub expiring_days: u32,
    /// What the agents delete within so many days, unless an archive among the homes has it.
    pub expiring: Vec<Expiring>,
    /// What `--check` read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked: Option<Checked>,
}

#[derive(Debug, Default, Serialize)]
pub struct Checked {
    pub sessions: u64,
    pub records: u64,
    pub malformed_records: u64,
    /// The records of a type that this version does not know. An agent may have changed its format.
    pub unknown_records: u64,
    pub unknown_types: Vec<UnknownType>,
}

#[derive(Debug, Serialize)]
pub struct UnknownType {
    pub agent: &'static str,
    #[serde(rename = "type")]
    pub name: String,
    pub records: u64,
    /// A session that has it.
    pub address: Address,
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
        let checked = self.check.then(|| check(request)).transpose()?;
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
        let expiring_days = self.expiring_days.unwrap_or(DAYS_AHEAD);
        Ok(Sources {
            home: text(environment.home()),
            homes: environment.homes().map(|it| text(it.home())).collect(),
            workspace: request.workspace().map(|workspace| text(workspace.root())),
            sources: sources.collect(),
            workspaces: workspaces(request),
            agents: request.catalog.agents().map(AgentRow::of).collect(),
            damaged: anywhere.damaged,
            expiring_days,
            expiring: Expiring::within(request, expiring_days),
            checked,
        })
    }
}

fn check(request: &Request<'_>) -> Result<Checked> {
    let each = request.each(None, Depth::Outline, |it| {
        (it.session.agent.name, it.address(), it.session.lines, it.session.unknown_types.clone())
    })?;
    let (mut checked, mut types) = (Checked::default(), BTreeMap::new());
    for (agent, address, lines, unknown) in &each {
        checked.sessions += 1;
        checked.records += lines.total;
        checked.malformed_records += lines.malformed;
        checked.unknown_records += lines.unknown;
        for (name, records) in unknown.iter() {
            types.entry((*agent, name)).or_insert((0, address)).0 += records;
        }
    }
    checked.unknown_types.extend(types.into_iter().map(|((agent, name), (records, address))| {
        UnknownType { agent, name: name.to_owned(), records, address: address.clone() }
    }));
    Ok(checked)
}

fn workspaces(request: &Request<'_>) -> Vec<WorkspaceRow> {
    let anywhere = request.found_anywhere();
    let projects = Projects::new(request.catalog.environment(), anywhere);
    let mut rows = BTreeMap::new();
    for found in anywhere.sessions.iter().filter(|found| found.listed) {
        for project in projects.of_session(found) {
            let row = rows.entry(project).or_insert_with(|| WorkspaceRow::of(project));
            *row.sessions.entry(found.agent.name).or_default() += 1;
        }
    }
    for known in &anywhere.workspaces {
        let Some(project) = projects.of(&known.path) else { continue };
        let row = rows.entry(project).or_insert_with(|| WorkspaceRow::of(project));
        row.organisation = row.organisation.take().or_else(|| known.organisation.clone());
        row.repository = row.repository.take().or_else(|| known.repository.clone());
    }
    rows.into_values().collect()
}

impl WorkspaceRow {
    fn of(project: &Project) -> Self {
        let (exists, recorded) = (project.root.is_dir(), text(&project.recorded));
        // A folder of Windows that is not on this machine keeps the name that its owner knows.
        let is_foreign = !exists && !project.recorded.has_root();
        let path = if is_foreign { recorded.clone() } else { text(&project.root) };
        Self { path, recorded, exists, ..Self::default() }
    }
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

impl Render for Sources {
    fn text(&self, screen: &mut Screen<'_>) {
        if let Some(checked) = &self.checked {
            checked.write(screen);
            screen.newline();
        }
        Expiring::write(&self.expiring, self.expiring_days, screen);
        screen.line(style::FAINT, format!("~ is {}", self.home));
        let is_there = |agent| {
            self.sources.iter().any(|it| it.agent == agent && it.state != SourceState::Absent)
        };
        let folds = !screen.shows_all() && self.agents.iter().any(|row| is_there(row.agent));
        let absent =
            self.agents.iter().map(|row| row.agent).filter(|agent| folds && !is_there(agent));
        let absent: Vec<_> = absent.collect();
        let shown = self.sources.iter().filter(|source| !absent.contains(&source.agent));
        screen.table(&places(shown, |path| self.shorten(path)));
        if !absent.is_empty() {
            let agents = absent.join(", ");
            screen.wrapped(style::FAINT, &format!("Nothing of {agents} (--full shows where)"));
        }
        let mut table = Table::new([
            Column::path("WORKSPACE", ""),
            Column::left("SESSIONS", ""),
            Column::left("ORGANISATION", "").spare(1),
            Column::left("REPOSITORY", "").spare(2),
            Column::left("NOTE", ""),
        ]);
        for row in &self.workspaces {
            let counts: Vec<_> =
                row.sessions.iter().map(|(agent, n)| format!("{n} {agent}")).collect();
            let is_current = self.workspace.as_ref() == Some(&row.path);
            table.row([
                Cell::text(self.shorten(&row.path)),
                Cell::text(counts.join(", ")),
                Cell::text(row.organisation.clone().unwrap_or_default()),
                Cell::text(row.repository.clone().unwrap_or_default()),
                match (is_current, row.exists) {
                    (_, false) => Cell::text("gone").styled(style::WARNING),
                    (true, _) => Cell::text("current").styled(style::GOOD),
                    _ => Cell::text(""),
                },
            ]);
        }
        if !self.workspaces.is_empty() {
            screen.newline();
            screen.table(&table);
        }
    }

    fn table(&self) -> Option<Table> {
        Some(places(&self.sources, str::to_owned))
    }
}

impl Checked {
    fn write(&self, screen: &mut Screen<'_>) {
        let (records, sessions) =
            (format::counted(self.records, "record"), format::counted(self.sessions, "session"));
        let [malformed, unknown] =
            [self.malformed_records, self.unknown_records].map(format::grouped);
        let line =
            format!("{records} in {sessions}: {malformed} damaged, {unknown} of an unknown type");
        screen.wrapped(style::STRONG, &line);
        let mut table = Table::new([
            Column::left("AGENT", ""),
            Column::prose("UNKNOWN TYPE", ""),
            Column::right("RECORDS", ""),
            Column::left("AS IN", ""),
        ]);
        for row in &self.unknown_types {
            table.row([
                Cell::text(row.agent),
                Cell::text(&row.name),
                Cell::count(row.records),
                Cell::address(&row.address),
            ]);
        }
        screen.table(&table);
    }
}

fn places<'a>(
    sources: impl IntoIterator<Item = &'a SourceRow>,
    spell: impl Fn(&str) -> String,
) -> Table {
    let mut table = Table::new([
        Column::left("AGENT", "agent"),
        Column::left("HOLDS", "holds").spare(1),
        Column::left("STATE", "state"),
        Column::right("SESSIONS", "sessions"),
        Column::path("PATH", "path").at_least(40),
    ]);
    for source in sources {
        let state = match source.state {
            SourceState::Present => Cell::text("present"),
            SourceState::Absent => Cell::text("absent").styled(style::FAINT),
            _ => Cell::text("unreadable").styled(style::BAD),
        };
        let sessions = source.sessions.filter(|_| source.state == SourceState::Present);
        table.row([
            Cell::text(source.agent),
            Cell::text(source.holds),
            state,
            sessions.map_or_else(|| Cell::text(""), Cell::count),
            Cell::text(spell(&source.path)),
        ]);
    }
    table
}

impl Sources {
    fn shorten(&self, path: &str) -> String {
        let within = std::path::Path::new(path).strip_prefix(&self.home);
        within.map_or_else(|_| path.to_owned(), |rest| format!("~/{}", rest.display()))
    }
}
