//! Which commits came out of which turns?

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stella_journal::LinkOptions;
use stella_journal::commits::{Commits, Linker, TurnCommit};
use stella_sessions::model::Depth;
use stella_sessions::{Address, Scope, SessionRef};

use super::Command;
use crate::error::Result;
use crate::query::{Query, Request};
use crate::terminal::{Cell, Column, Render, Screen, Table, format, style};

pub const COMMAND: Command = Command::new::<CommitsQuery>("commits", &["commits"]);

const DEFAULT_LIMIT: usize = 50;

/// Which commits came out of which turns, and how is that known? The newest come first.
#[derive(Clone, Debug, Default, clap::Args, Deserialize, schemars::JsonSchema)]
#[serde(default)]
#[command(after_help = "\
Examples:
  inspect commits --since 7d
  inspect commits last --format json")]
pub struct CommitsQuery {
    /// A session or a turn; by default the whole workspace
    pub target: Option<String>,
}

/// Commits and the turns that they came out of.
#[derive(Debug, Serialize)]
pub struct CommitList {
    /// Newest first. A commit that several sessions are tied for has a row for each.
    pub commits: Vec<CommitRow>,
    pub omitted: usize,
    /// How long after a turn a commit of its lines is linked to it.
    pub same_lines_within_seconds: i64,
    /// How long after a turn a commit of its files is linked to it.
    pub same_files_within_seconds: i64,
    /// How long after a turn any commit is linked to it.
    pub time_only_within_seconds: i64,
}

/// One commit, and one turn that it is linked to.
#[derive(Debug, Serialize)]
pub struct CommitRow {
    pub sha: String,
    pub address: Address,
    pub agent: &'static str,
    pub evidence: &'static str,
    /// How many of the commit's lines the session wrote, where the link rests on them.
    pub matching_lines: Option<u64>,
    /// The turns of other sessions that have the same evidence.
    pub tied_with: Vec<Address>,
    /// From the start of the session.
    pub time_to_commit_seconds: u64,
    /// Whether it is the earliest of the commits linked to the session.
    pub is_first_commit: bool,
    pub subject: String,
    pub author: String,
    pub authored_at: Timestamp,
    pub committed_at: Timestamp,
    pub files: Vec<String>,
    pub reachable: bool,
    pub reverted: bool,
    pub reverted_by: Option<String>,
}

impl Query for CommitsQuery {
    type Answer = CommitList;

    fn answer(&self, request: &Request<'_>) -> Result<CommitList> {
        if self.target.is_none() {
            request.hint_at_scope();
        }
        let Commits { mut links, counts, .. } = link(request, self.target.as_deref())?;
        if counts.is_empty() && (self.target.is_some() || !request.found().sessions.is_empty()) {
            request.hint("no session here ran in a git repository that can be read now");
        }
        let omitted = request.cut(&mut links, DEFAULT_LIMIT);
        let options = LinkOptions::default();
        Ok(CommitList {
            commits: links.into_iter().map(CommitRow::from).collect(),
            omitted,
            same_lines_within_seconds: options.same_lines_within.as_secs(),
            same_files_within_seconds: options.same_files_within.as_secs(),
            time_only_within_seconds: options.time_only_within.as_secs(),
        })
    }
}

/// How many commits are linked to each session that `target` or the scope selects, by its id.
/// A session with no repository to look in has no entry: its count is unknown.
pub fn commit_counts(request: &Request<'_>, target: Option<&str>) -> Result<HashMap<String, u64>> {
    Ok(link(request, target)?.counts)
}

pub(super) fn link(request: &Request<'_>, target: Option<&str>) -> Result<Commits> {
    let mut named = None;
    if let Some(target) = target {
        let located = request.locate(target)?;
        let session = request.read(located.found, Depth::Totals);
        named = Some((located.found, located.select(&session)?.turn.map(|turn| turn.number)));
    }
    let sessions = of_every_agent(request, named.and_then(|(found, _)| found.workspace.as_deref()));
    let progress = request.machine.progress.as_deref();
    let commits = request.with_loader_about(named.map(|(found, _)| found), |loader| {
        let linker = Linker::new(loader, &sessions)
            .with_progress(|done, all| progress.into_iter().for_each(|bar| bar.report(done, all)));
        match named {
            Some((found, turn)) => linker.of_session(found, turn),
            None => linker.matching(request.window.since, |session| {
                request.window.saw(session) && request.catalog.agents().any(|a| a == session.agent)
            }),
        }
    });
    progress.into_iter().for_each(|bar| bar.finish());
    Ok(commits)
}

/// The sessions of the workspace whatever `--agent` says, or of all if `folder` lies outside it.
pub(super) fn of_every_agent<'a>(
    request: &'a Request<'_>,
    folder: Option<&Path>,
) -> Cow<'a, [SessionRef]> {
    let here = request.workspace().filter(|here| folder.is_none_or(|folder| here.contains(folder)));
    match (request.filter.agent.is_empty(), here) {
        (true, Some(_)) => Cow::from(&request.found().sessions),
        (true, None) => Cow::from(&request.found_anywhere().sessions),
        (false, _) => {
            let scope = here.map_or(Scope::All, |here| Scope::Workspace(here.clone()));
            let catalog = (request.machine.catalog)(request.catalog.environment().clone());
            Cow::from(catalog.discover(&scope).sessions)
        }
    }
}

impl From<TurnCommit> for CommitRow {
    fn from(link: TurnCommit) -> Self {
        let commit = link.commit;
        Self {
            sha: commit.id.to_string(),
            address: link.address,
            agent: link.agent.name,
            evidence: link.evidence.as_str(),
            matching_lines: link.matching_lines,
            tied_with: link.tied_with,
            time_to_commit_seconds: link.time_to_commit.as_secs().unsigned_abs(),
            is_first_commit: link.is_first,
            subject: commit.subject,
            author: commit.author,
            authored_at: commit.authored_at,
            committed_at: commit.committed_at,
            files: link.paths.iter().map(|path| String::from_utf8_lossy(path).into()).collect(),
            reachable: commit.reachable,
            reverted: commit.reverted_by.is_some(),
            reverted_by: commit.reverted_by.map(|id| id.to_string()),
        }
    }
}

impl Render for CommitList {
    fn text(&self, screen: &mut Screen<'_>) {
        if self.commits.is_empty() {
            return screen.note("No commit is linked to these turns.");
        }
        screen.table(&self.rows());
        screen.omitted_of(&[(self.omitted, "older commit")]);
    }

    fn table(&self) -> Option<Table> {
        Some(self.rows())
    }
}

impl CommitList {
    fn rows(&self) -> Table {
        let mut table = Table::new([
            Column::left("COMMIT", ""),
            Column::csv("sha"),
            Column::left("TURN", "address"),
            Column::left("AGENT", "agent").spare(2),
            Column::left("WHEN", "committed_at").spare(3),
            Column::right("AFTER", "time_to_commit_seconds").spare(4),
            Column::csv("is_first_commit"),
            Column::left("EVIDENCE", "evidence"),
            Column::right("LINES", ""),
            Column::left("NOTE", "note"),
            Column::prose("SUBJECT", "subject"),
            Column::csv("matching_lines"),
        ]);
        for row in &self.commits {
            table.row([
                Cell::text(format!("{:.7}", row.sha)).styled(style::ACCENT),
                Cell::text(&row.sha),
                Cell::address(&row.address),
                Cell::text(row.agent),
                Cell::time(row.committed_at),
                Cell::integer(row.time_to_commit_seconds, seconds),
                Cell::text(row.is_first_commit.to_string()),
                Cell::text(row.evidence),
                row.matching_lines.map_or(Cell::text(""), Cell::count),
                Cell::text(note(row)).styled(style::WARNING),
                Cell::text(&row.subject),
                Cell::count(row.matching_lines),
            ]);
        }
        table
    }
}

fn seconds(count: u64) -> String {
    if count < 60 { format!("{count}s") } else { format::duration(count.saturating_mul(1000)) }
}

fn note(row: &CommitRow) -> String {
    let facts = [
        (!row.tied_with.is_empty(), "tied"),
        (row.reverted, "reverted"),
        (!row.reachable, "unreachable"),
    ];
    facts.iter().filter(|(holds, _)| *holds).map(|(_, word)| *word).collect::<Vec<_>>().join(", ")
}
