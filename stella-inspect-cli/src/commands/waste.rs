//! Where did money go for nothing?

use serde::{Deserialize, Serialize};
use stella_tendencies::cache::Cause;
use stella_tendencies::waste::{Findings, Kind, Options, Row, Sum, Waste};
use stella_tendencies::{Spend, Usd};

use super::Command;
use super::cache::MissOptions;
use super::tokens::each_once;
use super::usage::unpriced;
use crate::error::Result;
use crate::query::prices::{PricesOption, PricesUsed};
use crate::query::{Query, Request};
use crate::terminal::{Cell, Column, Render, Screen, Table, format, heads, style};

pub const COMMAND: Command = Command::new::<WasteQuery>("waste", &["rows"]);

const DEFAULT_LIMIT: usize = 20;

/// Where did money go for nothing?
#[derive(Clone, Debug, Default, clap::Args, Deserialize, schemars::JsonSchema)]
#[serde(default)]
#[command(after_help = "\
Examples:
  inspect waste last                   what the last session paid for and did not need
  inspect waste --all --since 7d --min-result 5000")]
pub struct WasteQuery {
    /// A session, turn or call; by default the whole workspace
    pub target: Option<String>,
    /// The fewest tokens of a result that is oversized [default: 10000]
    #[arg(long, value_name = "N")]
    pub min_result: Option<u64>,
    /// The fewest calls in a row that are a loop or a run of failures [default: 3]
    #[arg(long, value_name = "N")]
    pub min_run: Option<usize>,
    #[command(flatten)]
    #[serde(flatten)]
    pub misses: MissOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub prices: PricesOption,
}

#[derive(Debug, Serialize)]
pub struct Wasted {
    /// The costliest first.
    pub rows: Vec<Row>,
    pub omitted: usize,
    /// The sums of all the rows by kind, in the same order.
    pub kinds: Vec<KindSum>,
    pub totals: Sum,
    /// All that the same calls spent.
    pub spent: Spend,
    pub unpriced_models: Vec<String>,
    pub sessions_without_tools: usize,
    pub min_result: u64,
    pub min_run: usize,
    pub min_lost: u64,
    pub expiry_seconds: i64,
    pub prices: PricesUsed,
}

#[derive(Debug, Serialize)]
pub struct KindSum {
    pub kind: Kind,
    #[serde(flatten)]
    pub sum: Sum,
}

impl Query for WasteQuery {
    type Answer = Wasted;

    fn answer(&self, request: &Request<'_>) -> Result<Wasted> {
        let options = self.options()?;
        let (prices, prices_used) = self.prices.load(request)?;
        let findings = each_once(request, self.target.as_deref(), |at, contexts, is_wanted| {
            let mut findings = Findings::of(at.session, contexts, &prices, &options, is_wanted);
            request.report(findings.problems().iter().cloned());
            if !at.found.listed {
                findings.forget_addresses();
            }
            findings
        })?;
        let mut waste = Waste::of(findings);
        Ok(Wasted {
            kinds: waste.kinds().into_iter().map(|(kind, sum)| KindSum { kind, sum }).collect(),
            totals: Sum::of(&waste.rows),
            omitted: request.cut(&mut waste.rows, DEFAULT_LIMIT),
            rows: waste.rows,
            spent: waste.spend,
            unpriced_models: waste.unpriced_models.into_iter().collect(),
            sessions_without_tools: waste.sessions_without_tools,
            min_result: options.min_result_tokens,
            min_run: options.min_run,
            min_lost: options.cache.min_lost,
            expiry_seconds: options.cache.expiry.as_secs(),
            prices: prices_used,
        })
    }
}

impl WasteQuery {
    fn options(&self) -> Result<Options> {
        let mut options = Options::default();
        options.min_result_tokens = self.min_result.unwrap_or(options.min_result_tokens);
        options.min_run = self.min_run.unwrap_or(options.min_run);
        options.cache = self.misses.read()?;
        Ok(options)
    }
}

impl Render for Wasted {
    fn text(&self, screen: &mut Screen<'_>) {
        screen.wrapped(style::STRONG, &self.headline(screen));
        if self.kinds.len() > 1 {
            screen.newline();
            screen.table(&self.kinds_table());
        }
        if !self.rows.is_empty() {
            screen.newline();
            screen.table(&self.rows_table());
            screen.omitted(self.omitted, "row");
        }
        if self.totals.unpriced_tokens > 0 {
            screen.note(unpriced(self.totals.unpriced_tokens, &self.unpriced_models));
        }
        if self.sessions_without_tools > 0 {
            let sessions = format::counted(self.sessions_without_tools, "session");
            screen.note(format!(
                "unused tools cannot show in {sessions} with no recorded definitions"
            ));
        }
    }

    fn table(&self) -> Option<Table> {
        let keys = ["kind", "label", "count", "tokens", "cost_usd", "unpriced_tokens", "address"];
        let mut table = Table::new(keys.map(Column::csv));
        for row in &self.rows {
            table.row([
                Cell::text(row.kind.as_str()),
                Cell::text(&row.label),
                Cell::count(row.count),
                Cell::count(row.tokens),
                Cell::money(row.cost_usd.map(Usd::dollars)),
                Cell::count(row.unpriced_tokens),
                Cell::address(&row.address),
            ]);
        }
        Some(table)
    }
}

impl Wasted {
    fn headline(&self, screen: &Screen<'_>) -> String {
        let calls = format::counted(self.spent.calls, "call");
        if self.spent.calls == 0 {
            return "No call with recorded usage counts here.".to_owned();
        } else if self.totals.rows == 0 {
            return format!("The records show no waste in {calls}.");
        }
        let Some((wasted, spent)) = self.totals.cost_usd.zip(self.spent.cost_usd()) else {
            let tokens = format::compact(self.totals.tokens);
            return format!("Waste: {tokens} tokens, which have no price, in {calls}.");
        };
        let share =
            (spent.dollars() > 0.0).then(|| format::percent(wasted.dollars() / spent.dollars()));
        format!(
            "Waste: {} of the {} that {calls} cost{}.",
            heads::cost(Some(wasted), self.totals.unpriced_tokens > 0).shown(screen),
            heads::cost(Some(spent), self.spent.cost_is_lower_bound()).shown(screen),
            share.map(|share| format!(" ({share})")).unwrap_or_default(),
        )
    }

    fn kinds_table(&self) -> Table {
        let mut table = Table::new([
            Column::right("COST", ""),
            Column::right("TOKENS", ""),
            Column::prose("KIND", ""),
        ]);
        for KindSum { kind, sum } in &self.kinds {
            let meaning = match kind {
                Kind::Rewound => "calls of turns that were rewound".into(),
                Kind::CacheMiss => "cache misses, above the price of a read".into(),
                Kind::Loop => "calls that repeated a tool call and got the same".into(),
                Kind::FailureRun => "calls in a run of failures, after the first".into(),
                Kind::UnusedServer => "MCP servers that were defined and never used".into(),
                Kind::UnusedTool => "tools that were defined and never used".into(),
                Kind::Reread => "files read again, unchanged, while still in the context".into(),
                _ => format!(
                    "carrying results of {} tokens or more",
                    format::grouped(self.min_result)
                ),
            };
            let cost = heads::cost(sum.cost_usd, sum.unpriced_tokens > 0);
            table.row([cost, Cell::integer(sum.tokens, format::compact), Cell::text(meaning)]);
        }
        table
    }

    fn rows_table(&self) -> Table {
        let mut table = Table::new([
            Column::right("COST", ""),
            Column::right("TOKENS", "").spare(1),
            Column::left("SEE", ""),
            Column::prose("WHAT", "").at_least(52),
        ]);
        for row in &self.rows {
            table.row([
                heads::cost(row.cost_usd, row.unpriced_tokens > 0),
                Cell::integer(row.tokens, format::compact),
                Cell::address(&row.address),
                Cell::text(what(row)),
            ]);
        }
        table
    }
}

/// The fact of a row, with the label last since that is what a narrow screen cuts.
fn what(Row { kind, label, count, tokens, cause, evidence, .. }: &Row) -> String {
    let counted = |noun| format::counted(*count, noun);
    let each = format::compact(tokens / count.max(&1));
    match kind {
        Kind::Rewound => format!("{} rewound: {label}", counted("turn")),
        Kind::CacheMiss if matches!(cause, Some(Cause::NotRecorded | Cause::NotCompared)) => {
            let first = evidence.iter().filter(|address| address.call == Some(1)).count();
            let turns = if first > 0 { format!(" ({first} began a turn)") } else { String::new() };
            format!("unexplained cache miss in {}{turns}", counted("call"))
        }
        Kind::CacheMiss => {
            format!("cache miss in {}: {}", counted("call"), label.replace('_', " "))
        }
        Kind::Loop => format!("repeated in {}: {label}", counted("call")),
        Kind::FailureRun => format!("failed again in {}: {label}", counted("call")),
        Kind::UnusedServer => format!("unused in {}: MCP server {label}", counted("call")),
        Kind::UnusedTool => format!("unused in {}: tool {label}", counted("call")),
        Kind::Reread => format!("{}: {label}", counted("repeated read")),
        _ => format!("{each} sent {}: {label}", counted("time")),
    }
}
