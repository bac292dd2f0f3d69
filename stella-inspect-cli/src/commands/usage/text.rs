//! `usage` as text and as CSV.

use stella_tendencies::{CostSource, Spend, Usd};

use super::{Detail, Grouping, Key, Row, Usage};
use crate::terminal::{Cell, Column, Render, Screen, Table, format, heads, style};

const FIGURES: [Column; 8] = [
    Column::right("CALLS", "calls"),
    Column::right("INPUT", "input_tokens"),
    Column::right("CACHE READ", "cache_read_tokens").spare(2),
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
            let keys =
                [Cell::text("total")].into_iter().chain(self.by.second.map(|_| Cell::text("")));
            table.summary(keys.chain(figures(&self.totals, form)));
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
        let keys = [self.by.first].into_iter().chain(self.by.second).map(key_column);
        let details = self.by.detailed().map(detail_columns).unwrap_or_default();
        // A title or a prompt says more than a bar.
        let bars = [Column::left("SHARE", "").spare(if details.len() > 1 { 4 } else { 1 })];
        let has_credits = self.totals.credits.amount().is_some() || self.totals.credits.is_mixed();
        let last = ["cost_is_lower_bound", "credits", "credits_of"].map(Column::csv);
        let last = &last[..if has_credits { 3 } else { 1 }];
        let mut table =
            Table::new([&Vec::from_iter(keys), &FIGURES[..], &bars, &details, last].concat());
        let costliest = self.rows.iter().filter_map(|row| row.spend.cost_usd()).max();
        let scale = costliest.filter(|_| form != Form::Csv && self.rows.len() > 1);
        for row in &self.rows {
            let mut cells = Vec::with_capacity(table.column_count());
            cells.push(key_cell(&row.key, form));
            cells.extend(row.second_key.as_ref().map(|key| key_cell(key, form)));
            cells.extend(figures(&row.spend, form));
            let bar = row.spend.cost_usd().zip(scale).map(|(cost, most)| bar(cost, most));
            cells.push(Cell::text(bar.unwrap_or_default()).styled(style::ACCENT));
            cells.extend(detail_cells(row, form));
            if form == Form::Csv {
                cells.push(Cell::text(row.spend.cost_is_lower_bound().to_string()));
                let credits = row.spend.credits;
                let amount = Cell::real(credits.amount(), |amount| amount.to_string());
                let whose = Cell::known(credits.agent().map(|agent| agent.name));
                cells.extend([amount, whose].into_iter().filter(|_| has_credits));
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
        if let Some((credits, agent)) = heads::credits(&totals.credits).zip(totals.credits.agent())
        {
            caveats.push(format!("{} charged {credits}, which are in no cost", agent.title));
        } else if totals.credits.is_mixed() {
            caveats
                .push("credits of several agents are not added up; --by agent shows each".into());
        }
        let without_usage = match totals.aggregate_calls {
            0 => "left out, whose usage is not recorded",
            _ => "with no usage of their own, which a recorded sum may cover",
        };
        let counts = [
            (totals.calls_without_usage, "call", without_usage),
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
pub fn unpriced(tokens: u64, models: &[String]) -> String {
    let (tokens, models) = (format::counted(tokens, "token"), format::some_of(models));
    format!(
        "the cost leaves out {tokens} for want of a price for {models}; --prices FILE gives one"
    )
}

/// `cost` as a bar, where `most` is ten cells long.
fn bar(cost: Usd, most: Usd) -> String {
    const PARTS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let eighths = (80.0 * cost.dollars() / most.dollars()).ceil() as usize;
    "█".repeat(eighths / 8) + PARTS[eighths % 8]
}

fn key_column(by: Grouping) -> Column {
    match by {
        Grouping::Day => Column::left("DAY", "day"),
        Grouping::Week => Column::left("WEEK OF", "week"),
        Grouping::Month => Column::left("MONTH", "month"),
        Grouping::Block => Column::left("5 HOURS FROM", "block"),
        Grouping::Model => Column::prose("MODEL", "model"),
        Grouping::Agent => Column::left("AGENT", "agent"),
        Grouping::Workspace => Column::path("WORKSPACE", "workspace"),
        Grouping::Folder => Column::path("FOLDER", "folder"),
        Grouping::Branch => Column::prose("BRANCH", "branch"),
        Grouping::Session => Column::left("SESSION", "address"),
        Grouping::Turn => Column::left("TURN", "address"),
        Grouping::Call => Column::left("CALL", "address"),
    }
}

/// The columns that follow the figures.
fn detail_columns(by: Grouping) -> Vec<Column> {
    let (agent, at) =
        (Column::left("AGENT", "agent").spare(5), Column::left("TIME", "at").spare(6));
    match by {
        Grouping::Session => vec![at, agent, Column::prose("TITLE", "title")],
        Grouping::Turn => vec![at, agent, Column::prose("PROMPT", "prompt")],
        Grouping::Call => {
            let mut details = vec![
                at,
                Column::left("MODEL", "model").spare(2),
                Column::left("RECORD", "").spare(1),
            ];
            let keys = ["agent", "role", "response_id", "file", "line", "execution_id", "seq"];
            details.extend(keys.map(Column::csv));
            details
        }
        _ => vec![Column::left("AGENT", "agent")],
    }
}

fn key_cell(key: &Key, form: Form) -> Cell {
    match key {
        Key::Address(None) if form != Form::Csv => Cell::text("(no session)").styled(style::FAINT),
        Key::Address(address) => Cell::address(address),
        Key::Block(start) => Cell::time(*start),
        Key::Branch(name)
        | Key::Day(name)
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
        Cell::count(Some(spend.calls).filter(|_| is_known || form == Form::Csv)),
        tokens(spend.usage.input_tokens, input_is_short),
        tokens(spend.usage.cache_read_tokens, input_is_short),
        tokens(spend.usage.cache_write_tokens, input_is_short),
        tokens(spend.usage.output_tokens, output_is_short),
        heads::charge(spend.cost_usd(), spend.cost_is_lower_bound(), &spend.credits),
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
        Some(Detail::Block { agent }) => vec![Cell::known(*agent)],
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
