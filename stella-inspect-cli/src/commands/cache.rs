//! Which calls missed the prompt cache, why, at what cost?

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use stella_diff::Op;
use stella_sessions::context::{Baseline, Contexts};
use stella_sessions::model::{Depth, Fidelity};
use stella_sessions::{Address, Selection};
use stella_tendencies::cache::{Cause, Change, Loss, Miss, Options, Section, Sum, explain_all};
use stella_tendencies::{Prices, Usd};

use super::Command;
use crate::error::Result;
use crate::query::prices::{PricesOption, PricesUsed};
use crate::query::{Query, Request};
use crate::terminal::{Cell, Column, Render, Screen, Table, format, heads, hunks, prose, style};

pub const COMMAND: Command = Command::new::<CacheQuery>("cache", &["rows"]);

const DEFAULT_LIMIT: usize = 20;

/// Which calls missed the prompt cache, why, and at what cost?
#[derive(Clone, Debug, Default, clap::Args, Deserialize, schemars::JsonSchema)]
#[serde(default)]
#[command(after_help = "\
Examples:
  inspect cache last                   what broke the cache in the last session
  inspect cache --all --since 7d --min-lost 10000")]
pub struct CacheQuery {
    /// A session, turn or call; by default the whole workspace
    pub target: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub misses: MissOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub prices: PricesOption,
}

/// The options that say what a cache miss is.
#[derive(Clone, Debug, Default, clap::Args, Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct MissOptions {
    /// The fewest lost tokens that are a cache miss rather than rounding [default: 256]
    #[arg(long, value_name = "N")]
    pub min_lost: Option<u64>,
    /// How long the cache keeps an unused prompt; at least 1h after a one-hour write [default: 5m]
    #[arg(long, value_name = "TIME")]
    pub expiry: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Misses {
    /// The costliest first, and then by the tokens lost.
    pub rows: Vec<Row>,
    pub omitted: usize,
    /// The sums of all the misses by cause, in the same order.
    pub causes: Vec<CauseSum>,
    pub totals: Sum,
    pub unpriced_models: Vec<String>,
    /// The calls that follow another, and so could have read from the cache.
    pub calls_compared: usize,
    pub min_lost: u64,
    /// What a mostly cached call may lose as rounding; 0 once `--min-lost` is given.
    pub block_tokens: u64,
    pub expiry_seconds: i64,
    pub prices: PricesUsed,
}

#[derive(Debug, Serialize)]
pub struct Row {
    #[serde(flatten)]
    pub miss: Miss,
    /// The command that shows the whole change, if there is one.
    pub command: Option<String>,
    /// Whether `--diff` would take another call for its baseline than the previous one.
    #[serde(skip)]
    needs_against: bool,
}

#[derive(Debug, Serialize)]
pub struct CauseSum {
    pub cause: Cause,
    #[serde(flatten)]
    pub sum: Sum,
}

impl Query for CacheQuery {
    type Answer = Misses;

    fn answer(&self, request: &Request<'_>) -> Result<Misses> {
        let options = self.misses.read()?;
        let (prices, prices_used) = self.prices.load(request)?;
        let finder = Finder { request, options, prices };
        let found = finder.in_scope(self.target.as_deref())?;
        let calls_compared = found.iter().map(|(compared, _)| compared).sum();
        let mut rows: Vec<_> = found.into_iter().flat_map(|(_, rows)| rows).collect();
        rows.sort_by_key(|row| row.miss.rank());
        let unpriced = rows.iter().filter(|row| row.miss.cost_usd.is_none());
        let unpriced: BTreeSet<_> = unpriced.filter_map(|row| row.miss.model.clone()).collect();
        let misses = || rows.iter().map(|row| &row.miss);
        let causes =
            Sum::by_cause(misses()).into_iter().map(|(cause, sum)| CauseSum { cause, sum });
        Ok(Misses {
            unpriced_models: unpriced.into_iter().collect(),
            causes: causes.collect(),
            totals: Sum::of(misses()),
            omitted: request.cut(&mut rows, DEFAULT_LIMIT),
            rows,
            calls_compared,
            min_lost: options.min_lost,
            block_tokens: options.block_tokens,
            expiry_seconds: options.expiry.as_secs(),
            prices: prices_used,
        })
    }
}

impl MissOptions {
    pub fn read(&self) -> Result<Options> {
        let mut options = Options::default();
        if let Some(min_lost) = self.min_lost {
            (options.min_lost, options.block_tokens) = (min_lost, 0);
        }
        if let Some(text) = &self.expiry {
            options.expiry = crate::query::window::duration(text)?;
        }
        Ok(options)
    }
}

struct Finder<'a> {
    request: &'a Request<'a>,
    options: Options,
    prices: Prices,
}

impl Finder<'_> {
    /// The [misses](Self::misses) of `target`, or else of each session in scope.
    fn in_scope(&self, target: Option<&str>) -> Result<Vec<(usize, Vec<Row>)>> {
        let request = self.request;
        let Some(target) = target else {
            return Ok(
                request.each_opened(Depth::Actions, |at, contexts| self.misses(at, contexts))
            );
        };
        let located = request.locate(target)?;
        let (session, mut contexts) = request.open(located.found, Depth::Actions);
        let selection = located.select(&session)?;
        request.hint_if_inherited(selection);
        Ok(vec![self.misses(selection, &mut *contexts)])
    }

    /// How many calls in `selection` were compared, and those that missed.
    fn misses(&self, selection: Selection<'_>, contexts: &mut dyn Contexts) -> (usize, Vec<Row>) {
        let is_wanted = |Loss { at, .. }: &Loss<'_>| {
            selection.turn.is_none_or(|turn| turn.number == at.turn.number)
                && selection.call.is_none_or(|named| named.call.number == at.call.number)
                && self.request.window.contains(at.event.at.or(at.turn.started_at))
        };
        let mut compared = 0;
        let losses =
            Loss::in_session(selection.session).filter(is_wanted).inspect(|_| compared += 1);
        let losses: Vec<_> = losses.filter(|loss| loss.is_miss(&self.options)).collect();
        let misses = explain_all(&losses, contexts, &self.prices, &self.options);
        let rows = losses.iter().zip(misses).map(|(loss, mut miss)| {
            self.request.report(std::mem::take(&mut miss.problems));
            let baseline = || Baseline::Prev.resolve(loss.at).map(|call| call.address());
            let needs_against =
                miss.first_change.is_some() && baseline().as_ref() != Some(&miss.previous);
            let row = Row { miss, command: None, needs_against };
            Row { command: row.command(Address::to_string), ..row }
        });
        (compared, rows.collect())
    }
}

impl Row {
    /// The command that shows the whole change, with each address as `spell` gives it.
    pub fn command(&self, spell: impl Fn(&Address) -> String) -> Option<String> {
        let only = match self.miss.first_change.as_ref()?.section {
            Section::Tools => " --only tools",
            Section::System => " --only system",
            Section::Messages => "",
        };
        let against =
            self.needs_against.then(|| format!(" --against {}", spell(&self.miss.previous)));
        let against = against.unwrap_or_default();
        Some(format!("inspect {} --diff{against}{only}", spell(&self.miss.address)))
    }
}

const MARGIN: &str = "  ";

impl Render for Misses {
    fn text(&self, screen: &mut Screen<'_>) {
        let compared = format::counted(self.calls_compared, "call");
        let missed = if self.rows.is_empty() {
            "None".into()
        } else {
            format::grouped(self.totals.misses as u64)
        };
        let least = format::counted(self.min_lost.max(1), "token");
        let headline = format!(
            "{missed} of {compared} paid again for {least} or more that the call before had sent."
        );
        screen.wrapped(style::STRONG, &headline);
        if self.rows.is_empty() {
            return;
        }
        screen.newline();
        screen.table(&self.causes_table());
        for row in &self.rows {
            screen.newline();
            show(screen, row);
        }
        if self.omitted > 0 {
            screen.newline();
            screen.omitted(self.omitted, "call");
        }
        if self.causes.iter().any(|row| row.cause == Cause::NotCompared) {
            screen.note("a very long session has only its costliest misses compared; name a turn or a call for the rest");
        }
        if self.totals.unpriced_tokens > 0 {
            screen.note(super::usage::unpriced(self.totals.unpriced_tokens, &self.unpriced_models));
        }
    }

    fn table(&self) -> Option<Table> {
        let keys = ["address", "at", "cause", "lost_tokens", "cost_usd", "model", "previous"];
        let keys = [&keys[..], &["idle_seconds", "fidelity", "first_change", "command"]].concat();
        let mut table = Table::new(Vec::from_iter(keys.into_iter().map(Column::csv)));
        for Row { miss, command, .. } in &self.rows {
            table.row([
                Cell::address(&miss.address),
                Cell::time(miss.at),
                Cell::text(miss.cause.as_str()),
                Cell::count(miss.lost_tokens),
                Cell::money(miss.cost_usd.map(Usd::dollars)),
                Cell::known(miss.model.as_deref()),
                Cell::address(&miss.previous),
                Cell::count(miss.idle_seconds),
                Cell::text(miss.fidelity.as_str()),
                Cell::known(miss.first_change.as_ref().map(place)),
                Cell::known(command.as_deref()),
            ]);
        }
        Some(table)
    }
}

impl Misses {
    fn causes_table(&self) -> Table {
        let mut table = Table::new([
            Column::left("CAUSE", ""),
            Column::right("MISSES", ""),
            Column::right("LOST TOKENS", ""),
            Column::right("EXTRA COST", ""),
        ]);
        let cells = |label: &str, sum: &Sum| {
            let cost = heads::cost(sum.cost_usd, sum.cost_is_lower_bound);
            [Cell::text(label), Cell::count(sum.misses as u64), Cell::count(sum.lost_tokens), cost]
        };
        self.causes.iter().for_each(|row| table.row(cells(row.cause.as_str(), &row.sum)));
        if self.causes.len() > 1 {
            table.summary(cells("total", &self.totals));
        }
        table
    }
}

fn show(screen: &mut Screen<'_>, row: &Row) {
    let miss = &row.miss;
    screen.cells(&[
        Cell::address(&miss.address),
        Cell::text(miss.cause.as_str()).styled(style::STRONG),
        Cell::text(if screen.width().is_some_and(|width| width < 100) {
            let [lost, input] = [miss.lost_tokens, miss.input_tokens].map(format::compact);
            format!("lost {lost} of {input}")
        } else {
            let input = format::counted(miss.input_tokens, "token");
            format!("lost {} of {input}", format::grouped(miss.lost_tokens))
        }),
        miss.cost_usd.map_or(Cell::text("unpriced"), |cost| Cell::money(cost.dollars())),
        Cell::time(miss.at).styled(style::FAINT),
    ]);
    let previous = screen.address(&miss.previous);
    let since = format!("Since {previous}, {}.", reasons(miss));
    prose::write_text(screen, MARGIN, style::PLAIN, &since);
    let Some(change) = &miss.first_change else { return };
    let doubt = if miss.fidelity == Fidelity::Exact { "" } else { " (approximate)" };
    screen.line(style::PLAIN, format!("{MARGIN}First change{doubt}: {}", place(change)));
    for line in &change.lines {
        let style = if line.op == Op::Equal { style::FAINT } else { hunks::style_of(line.op) };
        screen.put(style::FAINT, format!("{MARGIN}{:>4} ", line.line));
        screen.line(style, format!("{}{}", line.op.sigil(), line.text));
    }
    if change.omitted_lines > 0 {
        let more = format::counted(change.omitted_lines, "more changed line");
        screen.line(style::FAINT, format!("{MARGIN}     … {more} there"));
    }
    if let Some(command) = row.command(|address| screen.address(address)) {
        screen.line(style::ACCENT, format!("{MARGIN}{command}"));
    }
}

/// All that happened since the previous call, as a clause.
pub fn reasons(miss: &Miss) -> String {
    let causes = [miss.cause].into_iter().chain(miss.also.iter().copied());
    let mut reasons: Vec<_> = causes.map(|cause| reason(miss, cause)).collect();
    if miss.cause_is_stated {
        reasons[0] += " (says the provider)";
    }
    reasons.join(", and ")
}

fn reason(miss: &Miss, cause: Cause) -> String {
    let known = |model: &Option<String>| model.as_deref().unwrap_or(format::UNKNOWN).to_owned();
    match cause {
        Cause::ModelChanged => {
            format!("the model went from {} to {}", known(&miss.previous_model), known(&miss.model))
        }
        Cause::ToolsChanged => "the tools changed".into(),
        Cause::SystemChanged => "the system prompt changed".into(),
        Cause::Compaction => "the context was compacted".into(),
        Cause::MessageChanged => "an earlier message changed".into(),
        Cause::Expired => {
            let idle =
                miss.idle_seconds.map(|seconds| format::duration(seconds.saturating_mul(1000)));
            match (idle, miss.cause_is_stated && miss.cause == cause) {
                (Some(idle), false) => format!("{idle} passed"),
                (Some(idle), true) => format!("{idle} passed and the cache was gone"),
                (None, _) => "the cache expired".into(),
            }
        }
        Cause::NotCompared => {
            "nothing shows in the usage, and the contexts were not compared".into()
        }
        Cause::PrefixUnchanged => "nothing that had been sent changed".into(),
        _ if miss.not_recorded.is_empty() => {
            "no change shows, but the records cannot prove it".into()
        }
        _ => {
            let lacking: Vec<_> = miss.not_recorded.iter().map(|&section| name(section)).collect();
            format!("no change shows, but the records lack {}", lacking.join(" and "))
        }
    }
}

fn name(section: Section) -> &'static str {
    match section {
        Section::Tools => "the tools",
        Section::System => "the system prompt",
        Section::Messages => "the messages",
    }
}

/// Where `change` is, in words.
pub fn place(change: &Change) -> String {
    let within = match (change.section, &change.tool, change.message.zip(change.role)) {
        (Section::Tools, None, _) => return "the list of tools".into(),
        (_, Some(tool), _) => format!("the definition of {tool}"),
        (Section::System, _, Some((1, _))) | (_, _, None) => name(change.section).into(),
        (_, _, Some((number, role))) => format!("message {number} ({})", role.as_str()),
    };
    format!("line {} of {within}", change.line)
}
