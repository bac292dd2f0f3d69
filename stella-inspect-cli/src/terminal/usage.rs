//! Tokens and cost by group, and what the total leaves out.

use stella_tendencies::{CostSource, Spend};

use super::cell::Cell;
use super::table::{Column, Table};
use super::{Render, Screen, format, heads, style};
use crate::query::usage::{Detail, Grouping, Key, Row, Usage};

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
            let mut table =
                self.rows_table(if screen.width().is_some() { Form::Fitted } else { Form::Text });
            table.summary([Cell::text("total")].into_iter().chain(figures(&self.totals)));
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
        let mut table = Table::new([&[key], &FIGURES[..], &details].concat());
        for row in &self.rows {
            let mut cells = Vec::with_capacity(1 + FIGURES.len() + details.len());
            cells.push(key_cell(&row.key, form));
            cells.extend(figures(&row.spend));
            cells.extend(detail_cells(row, form));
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
        ];
        let counts = counts.into_iter().filter(|(count, ..)| *count > 0);
        caveats
            .extend(counts.map(|(n, noun, what)| format!("{} {what}", format::counted(n, noun))));
        caveats
    }
}

/// Says which tokens a cost leaves out, and how to price them.
pub(super) fn unpriced(tokens: u64, models: &[String]) -> String {
    let (tokens, models) = (format::counted(tokens, "token"), models.join(", "));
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
        Grouping::Workspace => (Column::prose("WORKSPACE", "workspace"), vec![]),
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
        | Key::Workspace(name) => Cell::known(name.as_deref()),
    }
}

fn figures(spend: &Spend) -> [Cell; FIGURES.len()] {
    let is_known = spend.calls > 0 || spend.calls_without_usage == 0;
    let tokens = |count| Cell::count(is_known.then_some(count));
    [
        Cell::count(spend.calls),
        tokens(spend.usage.input_tokens),
        tokens(spend.usage.cache_read_tokens),
        tokens(spend.usage.cache_write_tokens),
        tokens(spend.usage.output_tokens),
        heads::cost(spend.cost_usd(), spend.unpriced_tokens),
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
                Some(cut @ 1..) if form == Form::Fitted => {
                    format!("…{}{place}", &call.file[call.file.ceil_char_boundary(cut)..])
                }
                _ => format!("{}{place}", call.file),
            };
            let record = Cell::text(record).styled(style::FAINT);
            vec![at, Cell::known(call.model.as_deref()), record]
        }
    }
}
