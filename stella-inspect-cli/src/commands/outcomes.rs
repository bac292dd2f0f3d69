//! What came of the money?

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use stella_journal::Evidence;
use stella_journal::commits::{FileWork, TurnCommit, file_work};
use stella_sessions::Address;
use stella_sessions::model::Depth;
use stella_tendencies::outcomes::{self, By, Counter, Figures, Pulls};
use stella_tendencies::outcomes::{Trace, TracedCommit, TracedFile};
use stella_tendencies::{once, signals};

use super::{Command, commits};
use crate::error::{Error, Result};
use crate::query::prices::{PricesOption, PricesUsed};
use crate::query::{Query, Reading, Request};
use crate::terminal::{Cell, Column, Render, Screen, Table, format, heads, style};

pub const COMMAND: Command = Command::new::<OutcomesQuery>("outcomes", &["rows"]);

const DEFAULT_LIMIT: usize = 30;

/// What came of the money? Cost beside surviving lines, commits, reverts and pull requests
#[derive(Clone, Debug, Default, clap::Args, Deserialize, schemars::JsonSchema)]
#[serde(default)]
#[command(after_help = "\
Examples:
  inspect outcomes --by model --since 30d
  inspect outcomes --by file           which files gave trouble
  inspect outcomes --pulls pulls.json  with the output of `gh pr list --json`")]
pub struct OutcomesQuery {
    /// A session or a turn; by default the whole workspace
    pub target: Option<String>,
    /// What a row stands for
    #[arg(long, value_enum, default_value_t)]
    pub by: Grouping,
    /// The output of `gh pr list --state all --json number,url,title,state,commits,mergeCommit,statusCheckRollup`
    #[arg(long, value_name = "FILE")]
    #[schemars(skip)]
    pub pulls: Option<PathBuf>,
    #[command(flatten)]
    #[serde(flatten)]
    pub prices: PricesOption,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    clap::ValueEnum,
    Deserialize,
    Serialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Grouping {
    #[default]
    Session,
    Model,
    Agent,
    File,
}

#[derive(Debug, Serialize)]
pub struct Outcomes {
    pub by: Grouping,
    /// The costliest first; of files, the one that most sessions edited.
    pub rows: Vec<Row>,
    pub omitted: usize,
    pub totals: Figures,
    /// How many edits of one file are rework, each within that many seconds of the last.
    pub rework_edits: u64,
    pub rework_gap_seconds: i64,
    pub prices: PricesUsed,
}

#[derive(Debug, Serialize)]
pub struct Row {
    /// The session, or else the latest turn in the row.
    pub address: Option<Address>,
    pub agent: Option<&'static str>,
    #[serde(flatten)]
    pub key: Key,
    #[serde(flatten)]
    pub figures: Figures,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Key {
    Session { title: Option<String> },
    Model { model: Option<String> },
    Agent {},
    File { file: String, workspace: Option<String>, edited_by: Vec<Address> },
}

impl Query for OutcomesQuery {
    type Answer = Outcomes;

    fn answer(&self, request: &Request<'_>) -> Result<Outcomes> {
        let ((prices, prices_used), pulls) = (self.prices.load(request)?, self.pulls(request)?);
        let located = self.target.as_deref().map(|target| request.locate(target)).transpose()?;
        let trace = trace(request, self.target.as_deref())?;
        let counter = Counter::new(self.by.into(), &prices, &trace);
        let counter = counter.window(request.window).pulls(&pulls);
        let outcomes::Outcomes { mut rows, totals, .. } = match located {
            Some(located) => {
                let mut session = request.read(located.found, Depth::Outline);
                let selection = located.select(&session)?;
                if selection.call.is_some() {
                    return Err(
                        Error::usage("a call has no outcome of its own").hint("name its turn")
                    );
                }
                request.hint_if_inherited(selection);
                let turn = selection.turn.map(|turn| turn.number);
                let others = request.finder.searched().flat_map(|found| &found.sessions);
                once::mark_repeats(&mut session, located.found, others, |o| o.read(Depth::Totals));
                counter.count_one(located.found, &session, turn)
            }
            None => {
                request.hint_at_scope();
                let (sessions, reading) = (&request.found().sessions, Reading::of(request));
                counter.count(sessions, |found| reading.done(request.read(found, Depth::Outline)))
            }
        };
        let omitted = request.cut(&mut rows, DEFAULT_LIMIT);
        let rework = signals::Options::default();
        Ok(Outcomes {
            by: self.by,
            rows: rows.into_iter().map(|row| Row::new(row, self.by)).collect(),
            omitted,
            totals,
            rework_edits: rework.rework_edits,
            rework_gap_seconds: rework.rework_gap.as_secs(),
            prices: prices_used,
        })
    }
}

impl OutcomesQuery {
    fn pulls(&self, request: &Request<'_>) -> Result<Pulls> {
        let Some(file) = &self.pulls else { return Ok(Pulls::default()) };
        if !request.machine.may_name_files {
            return Err(Error::usage(
                "a file of pull requests can be named only on the command line",
            ));
        }
        let bad = |why: String| Error::failed(format!("{}: {why}", file.display()));
        let text = std::fs::read_to_string(request.machine.folder.join(file))
            .map_err(|error| bad(format!("cannot read the pull requests: {error}")))?;
        Pulls::parse(&text).map_err(|error| bad(error.to_string()))
    }
}

/// Hands what stella-journal finds to stella-tendencies.
fn trace(request: &Request<'_>, target: Option<&str>) -> Result<Trace> {
    let file = |work: FileWork| {
        let mut file = TracedFile::new(work.address, work.path);
        (file.top, file.edits, file.failed_edits) = (work.top, work.edits, work.failed_edits);
        (file.lines_written, file.lines_surviving) = (work.lines_written, work.lines_surviving);
        file
    };
    let commit = |link: TurnCommit| {
        let mut commit = TracedCommit::new(link.address, link.commit.id.to_string());
        commit.paths = link.paths.iter().map(|path| String::from_utf8_lossy(path).into()).collect();
        commit.reachable = link.commit.reachable;
        commit.reverted = link.commit.reverted_by.is_some();
        commit.by_time_only = link.evidence == Evidence::TimeOnly;
        commit
    };
    let named = target.map(|target| request.locate(target)).transpose()?.map(|l| l.found);
    let folder = named.and_then(|found| found.workspace.as_deref());
    let mut sessions = commits::of_every_agent(request, folder).into_owned();
    // Only later work can take a line over.
    sessions
        .retain(|found| request.window.may_hold(found) && named.is_none_or(|n| n.id != found.id));
    sessions.extend(named.cloned());
    let (links, mut trace) = (commits::link(request, target)?, Trace::default());
    let work = request.with_loader_about(named, |loader| file_work(loader, &sessions));
    trace.files = work.into_iter().map(file).collect();
    trace.commits = links.links.into_iter().map(commit).collect();
    trace.searched = links.counts.into_keys().collect();
    Ok(trace)
}

impl From<Grouping> for By {
    fn from(by: Grouping) -> Self {
        match by {
            Grouping::Session => Self::Session,
            Grouping::Model => Self::Model,
            Grouping::Agent => Self::Agent,
            Grouping::File => Self::File,
        }
    }
}

impl Row {
    fn new(row: outcomes::Row, by: Grouping) -> Self {
        let key = match by {
            Grouping::Session => Key::Session { title: row.title },
            Grouping::Model => Key::Model { model: row.name },
            Grouping::Agent => Key::Agent {},
            Grouping::File => Key::File {
                file: row.name.unwrap_or_default(),
                workspace: row.top.map(|top| top.display().to_string()),
                edited_by: row.edited_by,
            },
        };
        Self { address: row.address, agent: row.agent, key, figures: row.figures }
    }
}

impl Render for Outcomes {
    fn text(&self, screen: &mut Screen<'_>) {
        if self.rows.is_empty() {
            let none = if self.by == Grouping::File { "No file was edited." } else { "No turns." };
            return screen.line(style::PLAIN, none);
        }
        let mut table = self.rows();
        table.summary([Cell::text("total")].into_iter().chain(self.figures(&self.totals).1));
        screen.table(&table);
        screen.omitted(self.omitted, "row");
        let totals = &self.totals;
        screen.note("lines are those of recorded edits, and ~ survivors are matched by their text");
        if totals.sessions_without_changes > 0 && self.by != Grouping::File {
            let sessions = format::counted(totals.sessions_without_changes, "session");
            screen.note(format!("the ratios leave out {sessions} with no edit and no commit"));
        }
        if self.by != Grouping::File
            && totals.spend.is_some_and(|spend| spend.cost_is_lower_bound())
        {
            screen.note("a ratio is a lower bound where its cost is; `inspect usage` says why");
        }
        if let Some(count @ 1..) = totals.commits_by_time_only {
            screen.note(format!("time alone links {}", format::counted(count, "commit")));
        }
        if totals.commits.is_none() || totals.commits_are_lower_bounds {
            screen.note("commits are unknown for sessions with no git repository that can be read");
        }
    }

    fn table(&self) -> Option<Table> {
        Some(self.rows())
    }
}

impl Outcomes {
    fn rows(&self) -> Table {
        let (first, last) = match self.by {
            Grouping::Session => {
                (Column::left("SESSION", "address"), Column::prose("TITLE", "title"))
            }
            Grouping::Model => (Column::prose("MODEL", "model"), Column::csv("address")),
            Grouping::Agent => (Column::left("AGENT", "agent"), Column::csv("address")),
            Grouping::File => (Column::path("FILE", "file"), Column::left("LAST TURN", "address")),
        };
        let mut table =
            Table::new([vec![first], self.figures(&self.totals).0, vec![last]].concat());
        for row in &self.rows {
            let address = Cell::address(&row.address);
            let (first, last) = match &row.key {
                Key::Session { title } => {
                    (address, Cell::text(title.as_deref().unwrap_or_default()))
                }
                Key::Model { model } => (Cell::known(model.as_deref()), address),
                Key::Agent {} => (Cell::known(row.agent), address),
                Key::File { file, .. } => (Cell::text(file), address),
            };
            let figures = self.figures(&row.figures).1;
            table.row([first].into_iter().chain(figures).chain([last]).collect::<Vec<_>>());
        }
        table
    }

    /// The columns of figures, and these figures in them.
    fn figures(&self, figures: &Figures) -> (Vec<Column>, Vec<Cell>) {
        let at_least = |count, is_lower_bound| match is_lower_bound {
            true => Cell::integer(count, |count| format!("≥{}", format::grouped(count))),
            false => Cell::count(count),
        };
        let (right, spend) = (Column::right, figures.spend);
        let mut all = Vec::new();
        if self.by != Grouping::Session {
            all.push((right("SESSIONS", "sessions"), Cell::count(figures.sessions)));
        }
        if self.by == Grouping::File {
            all.extend([
                (right("EDITS", "edits"), Cell::count(figures.edits)),
                (right("FAILED", "failed_edits"), Cell::count(figures.failed_edits)),
                (right("REWORKS", "reworks").spare(3), Cell::count(figures.reworks)),
            ]);
        } else {
            let cost = heads::cost(
                spend.and_then(|spend| spend.cost_usd()),
                spend.is_some_and(|spend| spend.cost_is_lower_bound()),
            );
            all.extend([
                (right("COST", "cost_usd"), cost),
                (right("TURNS", "turns").spare(3), Cell::count(figures.turns)),
                (right("ERRORS", "tool_errors").spare(4), Cell::count(figures.tool_errors)),
            ]);
        }
        let written = at_least(figures.lines_written, figures.lines_are_lower_bounds);
        let surviving =
            Cell::integer(figures.lines_surviving, |n| format!("~{}", format::grouped(n)));
        all.extend([
            (right("WRITTEN", "lines_written"), written),
            (right("SURVIVING", "lines_surviving"), surviving),
            (
                right("COMMITS", "commits"),
                at_least(figures.commits, figures.commits_are_lower_bounds),
            ),
            (right("REVERTED", "reverted").spare(1), Cell::count(figures.reverted)),
        ]);
        if self.by != Grouping::File {
            let per_line =
                ratio(figures.cost_per_surviving_line_usd, figures.lines_surviving, |usd| {
                    format!("${usd:.4}")
                });
            all.extend([
                (
                    right("PER COMMIT", "cost_per_commit_usd").spare(5),
                    ratio(figures.cost_per_commit_usd, figures.commits, format::money),
                ),
                (right("PER LINE", "cost_per_surviving_line_usd").spare(6), per_line),
                (Column::left("PULLS", "pull_requests").spare(2), Cell::text(pulls(figures))),
            ]);
        }
        all.into_iter().unzip()
    }
}

/// A cost for each of `count` things. With none of them there is no ratio to be unknown.
fn ratio(usd: Option<f64>, count: Option<u64>, show: fn(f64) -> String) -> Cell {
    if count == Some(0) { Cell::text("") } else { Cell::real(usd, show) }
}

/// `#12 merged` for one pull request, and `3, 2 merged` for several.
fn pulls(figures: &Figures) -> String {
    let all = &figures.pull_requests;
    let merged = all.iter().filter(|pull| pull.state.as_deref() == Some("merged")).count();
    match all.as_slice() {
        [] => String::new(),
        [one] => {
            let number = one.number.map_or("1".to_owned(), |number| format!("#{number}"));
            let failing = one.checks.clone().filter(|checks| checks == "failing");
            [Some(number), one.state.clone(), failing]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(" ")
        }
        _ if merged == 0 => all.len().to_string(),
        _ => format!("{}, {merged} merged", all.len()),
    }
}
