//! Which commits came out of which turns?

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stella_journal::{Activity, Link, LinkOptions};
use stella_sessions::model::{Depth, Session, ToolCall, ToolKind, ToolOutcome, Turn};
use stella_sessions::{Address, Scope, SessionRef};

use super::Command;
use crate::error::Result;
use crate::query::history::{Place, problem};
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
        let Linked { mut rows, searched } = link(request, self.target.as_deref())?;
        if searched.is_empty() && (self.target.is_some() || !request.found().sessions.is_empty()) {
            request.hint("no session here ran in a git repository that can be read now");
        }
        rows.reverse();
        rows.sort_by_key(|row| std::cmp::Reverse(row.committed_at));
        let omitted = request.cut(&mut rows, DEFAULT_LIMIT);
        let options = LinkOptions::default();
        Ok(CommitList {
            commits: rows,
            omitted,
            same_files_within_seconds: options.same_files_within.as_secs(),
            time_only_within_seconds: options.time_only_within.as_secs(),
        })
    }
}

/// How many commits are linked to each session that `target` or the scope selects, by its id.
/// A session with no repository to look in has no entry: its count is unknown.
pub fn commit_counts(request: &Request<'_>, target: Option<&str>) -> Result<HashMap<String, u64>> {
    let Linked { rows, searched } = link(request, target)?;
    let mut counts: HashMap<_, _> = searched.into_iter().map(|id| (id, 0)).collect();
    for row in rows {
        *counts.entry(row.address.session).or_default() += 1;
    }
    Ok(counts)
}

struct Linked {
    /// Oldest first within each repository.
    rows: Vec<CommitRow>,
    /// The ids of the sessions asked about whose repository was read.
    searched: HashSet<String>,
}

/// A session's work tree and repository.
struct Checkout {
    place: Place,
    git_dir: PathBuf,
    common_dir: PathBuf,
}

/// A turn that commits can be linked to.
struct Candidate {
    address: Address,
    agent: &'static str,
    session_start: Timestamp,
}

/// Links commits with every agent's sessions in view, since a commit belongs to the turn with the
/// best claim whether or not that turn was asked about.
fn link(request: &Request<'_>, target: Option<&str>) -> Result<Linked> {
    let located = target.map(|target| request.locate(target)).transpose()?;
    let (mut since, mut turn) = (request.window.since, None);
    if let Some(located) = located {
        let session = request.read(located.found, Depth::Totals);
        (since, turn) = (session.started_at, located.focus(&session)?.turn.map(|turn| turn.number));
    }
    let named = located.map(|located| located.found);
    let sessions = rivals(request, named, since);
    let mut checkouts: HashMap<&Path, Option<Checkout>> = HashMap::new();
    for folder in sessions.iter().filter_map(|found| found.workspace.as_deref()) {
        checkouts.entry(folder).or_insert_with(|| checkout(request, folder));
    }
    let checkout = |found: &SessionRef| checkouts.get(found.workspace.as_deref()?)?.as_ref();
    let repository_of = |found| checkout(found).map(|checkout| &checkout.common_dir);

    let read = request.map(&sessions, |found| {
        let checkout = checkout(found)?;
        named
            .is_none_or(|named| repository_of(named) == Some(&checkout.common_dir))
            .then_some(())?;
        let session = read_commands(request, found);
        let is_asked = match named {
            Some(named) => named.id == found.id,
            None => {
                request.window.saw(&session) && request.catalog.agents().any(|a| a == found.agent)
            }
        };
        Some((checkout, is_asked.then(|| found.id.clone()), candidates(&session, checkout)))
    });
    let mut linked = Linked { rows: Vec::new(), searched: HashSet::new() };
    let mut repositories: BTreeMap<&Path, (&Place, (Vec<_>, Vec<_>))> = BTreeMap::new();
    for (checkout, asked, turns) in read.into_iter().flatten() {
        linked.searched.extend(asked);
        let fresh = (&checkout.place, Default::default());
        repositories.entry(&checkout.common_dir).or_insert(fresh).1.extend(turns);
    }
    for (place, (candidates, activities)) in repositories.into_values() {
        let Some(repository) = place.repository(request) else { continue };
        let links = repository.links(&activities, &LinkOptions::default());
        request.report(links.problems.into_iter().map(problem));
        linked.rows.extend(rows(&links.items, &candidates));
    }
    linked.rows.retain(|row| {
        linked.searched.contains(&row.address.session)
            && (turn.is_none() || turn == row.address.turn)
    });
    Ok(linked)
}

/// The sessions that can have a claim to a commit made after `since`, `named` among them.
fn rivals(
    request: &Request<'_>,
    named: Option<&SessionRef>,
    since: Option<Timestamp>,
) -> Vec<SessionRef> {
    let folder = named.and_then(|named| named.workspace.as_deref());
    let here = request.workspace().filter(|here| folder.is_none_or(|folder| here.contains(folder)));
    let mut sessions = match (request.filter.agent.is_empty(), here) {
        (true, Some(_)) => request.found().sessions.clone(),
        (true, None) => request.found_anywhere().sessions.clone(),
        (false, _) => {
            let scope = here.map_or(Scope::All, |here| Scope::Workspace(here.clone()));
            (request.machine.catalog)(request.catalog.environment().clone())
                .discover(&scope)
                .sessions
        }
    };
    let oldest = since.and_then(|at| at.checked_sub(LinkOptions::default().same_files_within).ok());
    let is_recent = |found: &SessionRef| oldest.is_none() || found.last_active() >= oldest;
    let is_named = |found: &SessionRef| named.is_some_and(|named| named.id == found.id);
    sessions.retain(|found| found.listed && !is_named(found) && is_recent(found));
    sessions.extend(named.cloned());
    sessions
}

fn checkout(request: &Request<'_>, folder: &Path) -> Option<Checkout> {
    let place = Place::of(request, Some(folder));
    let repository = place.repository(request)?;
    let (git_dir, common_dir) = (repository.git_dir().into(), repository.common_dir().into());
    Some(Checkout { place, git_dir, common_dir })
}

/// Reads a session with the whole text of the turns that may have committed: a hook's output can
/// come before the hash, and a long script before `git commit`.
fn read_commands(request: &Request<'_>, found: &SessionRef) -> Session {
    let outline = request.read(found, Depth::Outline);
    let is_cut = |tool: &ToolCall| {
        !tool.subject.is_whole()
            || (!tool.output.is_whole() && Activity::makes_commits(tool.subject.as_str()))
    };
    let has_cut = |turn: &&Turn| turn.tools().any(|(_, tool)| is_command(tool) && is_cut(tool));
    let spans = outline.own_turns().filter(has_cut).filter_map(Turn::span);
    match spans.reduce(|(a, b), (c, d)| (a.min(c), b.max(d))) {
        Some((from, to)) => request.read(found, Depth::During(from, to)),
        None => outline,
    }
}

/// A command that runs long gives its output to the tool that waits for it.
fn is_command(tool: &ToolCall) -> bool {
    matches!(tool.kind, ToolKind::Shell | ToolKind::Wait | ToolKind::Mcp)
        && tool.outcome != ToolOutcome::Denied
}

fn candidates(session: &Session, checkout: &Checkout) -> Vec<(Candidate, Activity)> {
    let candidate = |turn: &Turn| {
        let (started, ended) = turn.span()?;
        let mut activity = Activity::new(&session.id, started, ended);
        activity.ran_in(&checkout.git_dir);
        checkout.place.touched(turn).for_each(|(event, path)| activity.changed(path, event.at));
        for (event, tool) in
            turn.tools().filter(|(event, tool)| !event.inherited && is_command(tool))
        {
            let during = event.at.map(|at| (at, tool.finished_at.unwrap_or(ended)));
            activity.ran(tool.subject.as_str(), tool.output.as_str(), during);
        }
        let address = Address::turn(&session.id, turn.number);
        let session_start = session.started_at.unwrap_or(started);
        Some((Candidate { address, agent: session.agent.name, session_start }, activity))
    };
    session.own_turns().filter_map(candidate).collect()
}

fn rows(links: &[Link], candidates: &[Candidate]) -> Vec<CommitRow> {
    let mut have_committed = HashSet::new();
    let mut row = |link: &Link, index: usize| {
        let (commit, Candidate { address, agent, session_start }) =
            (&link.commit, &candidates[index]);
        let others = link.turns.iter().filter(|&&other| other != index);
        // An amended commit keeps the author date of the one that it replaces.
        let delay = commit.committed_at.as_second() - session_start.as_second();
        CommitRow {
            sha: commit.id.to_string(),
            address: address.clone(),
            agent,
            evidence: link.evidence.as_str(),
            tied_with: others.map(|&other| candidates[other].address.clone()).collect(),
            time_to_commit_seconds: u64::try_from(delay).unwrap_or(0),
            is_first_commit: have_committed.insert(&address.session),
            subject: commit.subject.clone(),
            author: commit.author.clone(),
            authored_at: commit.authored_at,
            committed_at: commit.committed_at,
            files: link.paths.iter().map(|path| String::from_utf8_lossy(path).into()).collect(),
            reachable: commit.reachable,
            reverted: commit.reverted_by.is_some(),
            reverted_by: commit.reverted_by.map(|id| id.to_string()),
        }
    };
    let pairs = links.iter().flat_map(|link| link.turns.iter().map(move |&index| (link, index)));
    pairs.map(|(link, index)| row(link, index)).collect()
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
            Column::left("NOTE", "note"),
            Column::prose("SUBJECT", "subject"),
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
                Cell::text(note(row)).styled(style::WARNING),
                Cell::text(&row.subject),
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
