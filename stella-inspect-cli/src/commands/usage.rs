//! What did it cost?

use std::sync::atomic::{AtomicUsize, Ordering};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stella_sessions::model::Depth;
use stella_sessions::{Address, Projects, SessionRef};
use stella_tendencies::usage::{self, By, Counter, Group, Ledger};
use stella_tendencies::{CostSource, Prices, Spend};

use super::Command;
use crate::error::Result;
use crate::query::prices::{PricesOption, PricesUsed};
use crate::query::{Query, Request};
use crate::terminal::{Cell, Column, Render, Screen, Table, format, heads, style};

pub const COMMAND: Command = Command::new::<UsageQuery>("usage", &["rows"]);

/// What did it cost? Tokens and dollars, with each call counted once
#[derive(Clone, Debug, Default, clap::Args, Deserialize, schemars::JsonSchema)]
#[serde(default)]
#[command(after_help = "\
Examples:
  inspect usage --all --since 30d      every workspace, by day
  inspect usage --by model --prices ours.json
  inspect usage last --by call --format csv")]
pub struct UsageQuery {
    /// A session, turn or call; by default the whole workspace
    pub target: Option<String>,
    /// What a row stands for. A workspace is a project with its sub-folders and worktrees
    #[arg(long, value_enum, default_value_t)]
    pub by: Grouping,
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
    Day,
    Week,
    Month,
    Model,
    Agent,
    Workspace,
    Folder,
    Session,
    Turn,
    Call,
}

#[derive(Debug, Serialize)]
pub struct Usage {
    pub by: Grouping,
    /// Periods and calls come oldest first, and other groups the costliest first.
    pub rows: Vec<Row>,
    /// The rows past the limit: the oldest, or the cheapest.
    pub omitted: usize,
    pub totals: Spend,
    pub unpriced_models: Vec<String>,
    /// The calls that were left out because another has the same response id.
    pub duplicate_calls: usize,
    /// The sessions that record no usage, and so are in no figure.
    pub sessions_without_usage: usize,
    pub prices: PricesUsed,
}

#[derive(Debug, Serialize)]
pub struct Row {
    #[serde(flatten)]
    pub key: Key,
    #[serde(flatten)]
    pub spend: Spend,
    /// When its first call was recorded.
    pub at: Option<Timestamp>,
    #[serde(flatten)]
    pub detail: Option<Detail>,
}

/// A row's group, under the name of the grouping. It is null for the calls that have none.
#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Key {
    Day(Option<String>),
    /// Its Monday.
    Week(Option<String>),
    Month(Option<String>),
    Model(Option<String>),
    Agent(Option<String>),
    Workspace(Option<String>),
    Folder(Option<String>),
    Address(Option<Address>),
}

/// The agent is `None` for a row that holds the calls of several.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Detail {
    Session { agent: Option<&'static str>, title: Option<String> },
    Turn { agent: Option<&'static str>, execution_id: Option<i64>, prompt: Option<String> },
    Call(Box<CallDetail>),
}

#[derive(Debug, Serialize)]
pub struct CallDetail {
    pub agent: &'static str,
    pub model: Option<String>,
    pub role: Option<String>,
    pub response_id: Option<String>,
    pub file: String,
    /// Its line in a transcript. In a database, `execution_id` and `seq` name its row.
    pub line: Option<u64>,
    pub execution_id: Option<i64>,
    pub seq: Option<i64>,
}

impl Query for UsageQuery {
    type Answer = Usage;

    fn answer(&self, request: &Request<'_>) -> Result<Usage> {
        let (prices, prices_used) = self.prices.load(request)?;
        let ledger = self.count(request, &prices)?;
        let duplicate_calls = ledger.duplicate_calls();
        let sessions_without_usage = ledger.sessions_without_usage();
        let totals = ledger.total();
        let unpriced_models = ledger.unpriced_models().map(String::from).collect();
        let mut rows = ledger.into_rows();
        let omitted = self.order_and_cut(request, &mut rows);
        Ok(Usage {
            by: self.by,
            rows: rows.into_iter().map(|row| Row::new(row, self.by)).collect(),
            omitted,
            totals,
            unpriced_models,
            duplicate_calls,
            sessions_without_usage,
            prices: prices_used,
        })
    }
}

impl UsageQuery {
    fn count(&self, request: &Request<'_>, prices: &Prices) -> Result<Ledger> {
        let located = self.target.as_deref().map(|target| request.locate(target)).transpose()?;
        let mut projects = Projects::default();
        if self.by == Grouping::Workspace {
            let found = request.finder.searched().last().unwrap_or_else(|| request.found());
            projects = Projects::new(request.catalog.environment(), found);
        }
        let counter = Counter::new(self.by.into(), prices).zone(request.machine.zone.clone());
        let counter = counter.window(request.window).projects(&projects);
        let read = |found: &SessionRef| request.read(found, Depth::Totals);
        let Some(located) = located else {
            request.hint_at_scope();
            let (sessions, reading) = (&request.found().sessions, Reading::of(request));
            let mut ledger = counter.count(sessions, |found| reading.done(read(found)));
            ledger.allow_for(&request.found().problems);
            return Ok(ledger);
        };
        let session = read(located.found);
        let selection = located.select(&session)?;
        request.hint_if_inherited(selection);
        let others = request.finder.searched().flat_map(|found| &found.sessions);
        Ok(counter.count_selection(selection, others, |other| other.read(Depth::Totals)))
    }

    fn order_and_cut(&self, request: &Request<'_>, rows: &mut Vec<usage::Row>) -> usize {
        match self.by {
            Grouping::Day | Grouping::Week | Grouping::Month => {}
            Grouping::Call => rows.sort_by_key(|row| row.first_at),
            _ => {
                let size = |row: &usage::Row| (row.spend.cost_usd(), row.spend.usage.input_tokens);
                rows.sort_by_key(|row| std::cmp::Reverse(size(row)));
                return request.cut(rows, 0);
            }
        }
        rows.drain(..rows.len().saturating_sub(request.limit(0))).len()
    }
}

/// Shows progress while a library reads the sessions in scope, until it is dropped.
pub(super) struct Reading<'a> {
    request: &'a Request<'a>,
    done: AtomicUsize,
}

impl<'a> Reading<'a> {
    pub(super) fn of(request: &'a Request<'a>) -> Self {
        Self { request, done: AtomicUsize::new(0) }
    }

    /// Notes that one more session is read, and passes it on.
    pub(super) fn done<T>(&self, session: T) -> T {
        if let Some(bar) = &self.request.machine.progress {
            let total = self.request.found().sessions.len();
            bar.report(total.min(self.done.fetch_add(1, Ordering::Relaxed) + 1), total);
        }
        session
    }
}

impl Drop for Reading<'_> {
    fn drop(&mut self) {
        if let Some(bar) = &self.request.machine.progress {
            bar.finish();
        }
    }
}

impl From<Grouping> for By {
    fn from(by: Grouping) -> Self {
        match by {
            Grouping::Day => Self::Day,
            Grouping::Week => Self::Week,
            Grouping::Month => Self::Month,
            Grouping::Model => Self::Model,
            Grouping::Agent => Self::Agent,
            Grouping::Workspace | Grouping::Folder => Self::Workspace,
            Grouping::Session => Self::Session,
            Grouping::Turn => Self::Turn,
            Grouping::Call => Self::Call,
        }
    }
}

impl Row {
    fn new(row: usage::Row, by: Grouping) -> Self {
        let detail = row.detail.map(|detail| Detail::new(*detail, by)).or(match by {
            Grouping::Session => Some(Detail::Session { agent: None, title: None }),
            Grouping::Turn => Some(Detail::Turn { agent: None, execution_id: None, prompt: None }),
            _ => None,
        });
        Self { key: Key::new(row.group, by), spend: row.spend, at: row.first_at, detail }
    }
}

impl Key {
    fn new(group: Option<Group>, by: Grouping) -> Self {
        let name = match group {
            Some(Group::Address(address)) => return Self::Address(Some(address)),
            Some(Group::Period(day)) if by == Grouping::Month => {
                Some(day.strftime("%Y-%m").to_string())
            }
            Some(Group::Period(day)) => Some(day.to_string()),
            Some(Group::Name(name)) => Some(name),
            Some(Group::Workspace(folder)) => Some(folder.display().to_string()),
            _ => None,
        };
        match by {
            Grouping::Day => Self::Day(name),
            Grouping::Week => Self::Week(name),
            Grouping::Month => Self::Month(name),
            Grouping::Model => Self::Model(name),
            Grouping::Agent => Self::Agent(name),
            Grouping::Workspace => Self::Workspace(name),
            Grouping::Folder => Self::Folder(name),
            Grouping::Session | Grouping::Turn | Grouping::Call => Self::Address(None),
        }
    }
}

impl Detail {
    fn new(detail: usage::Detail, by: Grouping) -> Self {
        let usage::Detail { agent, label, execution, model, response_id, origin, .. } = detail;
        match (by, origin) {
            (Grouping::Session, _) => Self::Session { agent: Some(agent), title: label },
            (_, None) => Self::Turn { agent: Some(agent), execution_id: execution, prompt: label },
            (_, Some(origin)) => Self::Call(Box::new(CallDetail {
                agent,
                model,
                role: label,
                response_id,
                file: origin.path.display().to_string(),
                line: origin.line,
                execution_id: execution.or(origin.row.map(|(execution, _)| execution)),
                seq: origin.row.map(|(_, seq)| seq),
            })),
        }
    }
}

const FIGURES: [Column; 8] = [
    Column::right("CALLS", "calls"),
    Column::right("INPUT", "input_tokens"),
    Column::right("CACHE READ", "cache_read_tokens").spare(1),
    Column::right("CACHE WRITE", "cache_write_tokens").spare(3),
    Column::right("OUTPUT", "output_tokens"),
    Column::right("COST", "cost_usd"),
    Column::left("SOURCE", "cost_source").spare(4),
    Column::csv("unpriced_tokens"),
];

/// How much of the end of a record's path is shown where the width is limited.
const PATH_BYTES: usize = 14;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// Text that must fit a terminal.
    Fitted,
    /// The same, with tokens rounded.
    Narrow,
    Text,
    Csv,
}

impl Render for Usage {
    fn text(&self, screen: &mut Screen<'_>) {
        if self.rows.is_empty() {
            let is_sure = self.sessions_without_usage == 0;
            screen
                .line(style::PLAIN, if is_sure { "No calls." } else { "No calls can be counted." });
        } else {
            let form = match screen.width() {
                Some(..100) => Form::Narrow,
                Some(_) => Form::Fitted,
                None => Form::Text,
            };
            let mut table = self.rows_table(form);
            table.summary([Cell::text("total")].into_iter().chain(figures(&self.totals, form)));
            screen.table(&table);
            screen.omitted(self.omitted, "row");
        }
        self.caveats().into_iter().for_each(|caveat| screen.note(caveat));
    }

    fn table(&self) -> Option<Table> {
        Some(self.rows_table(Form::Csv))
    }
}

impl Usage {
    fn rows_table(&self, form: Form) -> Table {
        let (key, details) = columns(self.by);
        let last = [Column::csv("cost_is_lower_bound")];
        let mut table = Table::new([&[key], &FIGURES[..], &details, &last].concat());
        for row in &self.rows {
            let mut cells = Vec::with_capacity(1 + FIGURES.len() + details.len());
            cells.push(key_cell(&row.key, form));
            cells.extend(figures(&row.spend, form));
            cells.extend(detail_cells(row, form));
            if form == Form::Csv {
                cells.push(Cell::text(row.spend.cost_is_lower_bound().to_string()));
            }
            table.row(cells);
        }
        table
    }

    /// What the total rests on, and what it leaves out.
    fn caveats(&self) -> Vec<String> {
        let Self { totals, prices, .. } = self;
        let mut caveats = Vec::new();
        if matches!(totals.cost_source, Some(CostSource::Priced | CostSource::Mixed)) {
            let date = prices.date.as_deref().unwrap_or(format::UNKNOWN);
            let file = prices.file.as_ref().map(|file| format!("the rates in {file}, or else "));
            let file = file.unwrap_or_default();
            caveats.push(format!("priced at {file}list prices of {date}, not by any subscription"));
        }
        if totals.has_recorded_cost() && totals.cost_source == Some(CostSource::Mixed) {
            caveats.push("where an agent recorded a call's cost, its own figure is used".into());
        }
        if !self.unpriced_models.is_empty() {
            caveats.push(unpriced(totals.unpriced_tokens, &self.unpriced_models));
        }
        let counts = [
            (totals.calls_without_usage, "call", "left out, whose usage is not recorded"),
            (
                self.sessions_without_usage as u64,
                "session",
                "left out, whose usage is not recorded",
            ),
            (self.duplicate_calls as u64, "call", "left out, already counted from another record"),
            (
                totals.calls_with_partial_output,
                "call",
                "recorded before the reply ended, so output and cost are lower bounds",
            ),
            (
                totals.aggregate_calls.into(),
                "call",
                "standing for several that are recorded only as a sum",
            ),
        ];
        let counts = counts.into_iter().filter(|(count, ..)| *count > 0);
        caveats
            .extend(counts.map(|(n, noun, what)| format!("{} {what}", format::counted(n, noun))));
        if totals.records_incomplete && self.sessions_without_usage == 0 {
            caveats
                .push("some records are missing or unreadable, so totals are lower bounds".into());
        }
        caveats
    }
}

/// Says which tokens a cost leaves out, and how to price them.
pub(super) fn unpriced(tokens: u64, models: &[String]) -> String {
    let (tokens, models) = (format::counted(tokens, "token"), format::some_of(models));
    format!(
        "the cost leaves out {tokens} for want of a price for {models}; --prices FILE gives one"
    )
}

/// The column of the group, and those that follow the figures.
fn columns(by: Grouping) -> (Column, Vec<Column>) {
    let (agent, at) =
        (Column::left("AGENT", "agent").spare(5), Column::left("TIME", "at").spare(6));
    match by {
        Grouping::Day => (Column::left("DAY", "day"), vec![]),
        Grouping::Week => (Column::left("WEEK OF", "week"), vec![]),
        Grouping::Month => (Column::left("MONTH", "month"), vec![]),
        Grouping::Model => (Column::prose("MODEL", "model"), vec![]),
        Grouping::Agent => (Column::left("AGENT", "agent"), vec![]),
        Grouping::Workspace => (Column::path("WORKSPACE", "workspace"), vec![]),
        Grouping::Folder => (Column::path("FOLDER", "folder"), vec![]),
        Grouping::Session => {
            (Column::left("SESSION", "address"), vec![at, agent, Column::prose("TITLE", "title")])
        }
        Grouping::Turn => {
            (Column::left("TURN", "address"), vec![at, agent, Column::prose("PROMPT", "prompt")])
        }
        Grouping::Call => {
            let mut details = vec![
                at,
                Column::left("MODEL", "model").spare(2),
                Column::left("RECORD", "").spare(1),
            ];
            let keys = ["agent", "role", "response_id", "file", "line", "execution_id", "seq"];
            details.extend(keys.map(Column::csv));
            (Column::left("CALL", "address"), details)
        }
    }
}

fn key_cell(key: &Key, form: Form) -> Cell {
    match key {
        Key::Address(None) if form != Form::Csv => Cell::text("(no session)").styled(style::FAINT),
        Key::Address(address) => Cell::address(address),
        Key::Day(name)
        | Key::Week(name)
        | Key::Month(name)
        | Key::Model(name)
        | Key::Agent(name)
        | Key::Workspace(name)
        | Key::Folder(name) => Cell::known(name.as_deref()),
    }
}

fn figures(spend: &Spend, form: Form) -> [Cell; FIGURES.len()] {
    let is_known = spend.calls > 0 || spend.calls_without_usage == 0;
    let [input_is_short, output_is_short] = heads::lower_bounds(spend);
    let tokens = |count, is_lower_bound| {
        let show: fn(u64) -> String = match (form, is_lower_bound) {
            (Form::Narrow, _) => heads::compact(is_lower_bound),
            (_, true) => |count| format!("≥{}", format::grouped(count)),
            (_, false) => format::grouped,
        };
        Cell::integer(is_known.then_some(count), show)
    };
    [
        Cell::count(spend.calls),
        tokens(spend.usage.input_tokens, input_is_short),
        tokens(spend.usage.cache_read_tokens, input_is_short),
        tokens(spend.usage.cache_write_tokens, input_is_short),
        tokens(spend.usage.output_tokens, output_is_short),
        heads::cost(spend.cost_usd(), spend.cost_is_lower_bound()),
        Cell::known(spend.cost_source.map(CostSource::as_str)),
        Cell::count(spend.unpriced_tokens),
    ]
}

fn detail_cells(row: &Row, form: Form) -> Vec<Cell> {
    let text = |text: &Option<String>| Cell::text(text.as_deref().unwrap_or_default());
    let id = |id: Option<i64>| Cell::count(id.and_then(|id| u64::try_from(id).ok()));
    let at = Cell::time(row.at);
    match &row.detail {
        None => vec![],
        Some(
            Detail::Session { agent, title: label } | Detail::Turn { agent, prompt: label, .. },
        ) => {
            vec![at, Cell::text(agent.unwrap_or_default()), text(label)]
        }
        Some(Detail::Call(call)) if form == Form::Csv => vec![
            at,
            text(&call.model),
            Cell::text(""),
            Cell::text(call.agent),
            text(&call.role),
            text(&call.response_id),
            Cell::text(&call.file),
            Cell::count(call.line),
            id(call.execution_id),
            id(call.seq),
        ],
        Some(Detail::Call(call)) => {
            let place = match (call.line, call.execution_id.zip(call.seq)) {
                (Some(line), _) => format!(":{line}"),
                (None, Some((execution, seq))) => format!(" e{execution} #{seq}"),
                (None, None) => String::new(),
            };
            let record = match call.file.len().checked_sub(PATH_BYTES) {
                Some(cut @ 1..) if form != Form::Text => {
                    format!("…{}{place}", &call.file[call.file.ceil_char_boundary(cut)..])
                }
                _ => format!("{}{place}", call.file),
            };
            let record = Cell::text(record).styled(style::FAINT);
            vec![at, Cell::known(call.model.as_deref()), record]
        }
    }
}
