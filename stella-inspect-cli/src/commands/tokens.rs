//! What fills this context, and what did carrying each thing cost?

use serde::{Deserialize, Serialize};
use stella_sessions::context::Contexts;
use stella_sessions::model::{Depth, Text};
use stella_sessions::{Address, Selection, SessionRef};
use stella_tendencies::tokens::{Attribution, Basis, Breakdown, By, Kind, Row, Shares};
use stella_tendencies::usage::Paid;
use stella_tendencies::{Prices, Usd, context_window, once};

use super::Command;
use super::usage::{Reading, unpriced};
use crate::error::Result;
use crate::query::prices::{PricesOption, PricesUsed};
use crate::query::{Coordinates, Query, Request};
use crate::terminal::{Cell, Column, Render, Screen, Table, format, heads, style};

pub const COMMAND: Command = Command::new::<TokensQuery>("tokens", &["rows"]);

const DEFAULT_LIMIT: usize = 20;
/// How many single items are given beside the kinds.
const LARGEST: usize = 6;

/// What fills a context, and what did carrying each thing cost?
#[derive(Clone, Debug, Default, clap::Args, Deserialize, schemars::JsonSchema)]
#[serde(default)]
#[command(after_help = "\
Examples:
  inspect tokens                       what fills the newest call's context
  inspect tokens last:4 --by file      the files in it at the end of turn 4
  inspect tokens --cost last --by item what each thing cost over the session")]
pub struct TokensQuery {
    /// A call, or a session or turn for its last call; by default the newest. For the cost, all of
    /// the calls in it; by default the whole workspace
    pub target: Option<String>,
    /// What a row stands for [default: kind]
    #[arg(long, value_name = "WHAT", default_value = "kind", hide_default_value = true)]
    pub by: Grouping,
    /// Sum each thing over all the calls that were sent it, at the rates that they paid
    #[arg(long)]
    pub cost: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub prices: PricesOption,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Grouping {
    #[default]
    Kind,
    Tool,
    File,
    Item,
}

#[derive(Debug, Serialize)]
pub struct Tokens {
    /// The call, unless the question is one of cost.
    #[serde(flatten)]
    pub call: Option<OneCall>,
    pub by: By,
    #[serde(flatten)]
    pub breakdown: Breakdown,
    /// Beside rows of kinds, the largest single items.
    pub largest: Vec<Row>,
    pub prices: PricesUsed,
}

#[derive(Debug, Serialize)]
pub struct OneCall {
    pub address: Address,
    pub agent: &'static str,
    /// The sub-agent that made it.
    pub actor: Option<String>,
    pub model: Option<String>,
    pub input_tokens: Option<u64>,
    /// Whether that is the sum of several calls.
    pub is_aggregate: bool,
    pub context_window: Option<u64>,
    /// How full the window is, from 0 to 1.
    pub window_share: Option<f64>,
}

impl Query for TokensQuery {
    type Answer = Tokens;

    fn answer(&self, request: &Request<'_>) -> Result<Tokens> {
        let (prices, prices_used) = self.prices.load(request)?;
        let (by, most) = (By::from(self.by), request.limit(DEFAULT_LIMIT));
        let rows_of = |shares: Shares<'_>| {
            let rows = shares.by(by, if by == By::Item { most } else { usize::MAX });
            // One more, for the row of what is unrecorded.
            [
                rows,
                if by == By::Kind {
                    shares.by(By::Item, LARGEST + 1)
                } else {
                    Breakdown::default()
                },
            ]
        };
        let (call, parts) = if self.cost {
            let parts = each_once(request, self.target.as_deref(), |at, contexts, is_wanted| {
                let attribution = Attribution::of(at.session, contexts);
                request.report(attribution.problems().iter().cloned());
                let mut parts = rows_of(attribution.cost(&prices, is_wanted));
                if !at.found.listed {
                    parts.iter_mut().for_each(Breakdown::forget_addresses);
                }
                parts
            });
            (None, parts?)
        } else {
            let (call, parts) = self.one_call(request, &prices, rows_of)?;
            (Some(call), vec![parts])
        };
        let (groups, items): (Vec<_>, Vec<_>) = parts.into_iter().map(Into::into).unzip();
        let mut largest = Breakdown::merge(items, LARGEST + 1).rows;
        largest.retain(|row| !row.is_kind());
        largest.truncate(LARGEST);
        Ok(Tokens {
            call,
            by,
            breakdown: Breakdown::merge(groups, most),
            largest,
            prices: prices_used,
        })
    }
}

impl TokensQuery {
    fn one_call<R>(
        &self,
        request: &Request<'_>,
        prices: &Prices,
        rows_of: impl Fn(Shares<'_>) -> R,
    ) -> Result<(OneCall, R)> {
        let (located, session, mut contexts) =
            request.open_call(self.target.as_deref(), Depth::Outline)?;
        let at = Coordinates::default().call(&located.select(&session)?, &mut *contexts)?;
        let attribution = Attribution::up_to(at, &mut *contexts);
        request.report(attribution.problems().iter().cloned());
        let input_tokens = at.call.usage.map(|usage| usage.input_tokens);
        let window = context_window(at.call);
        let filled = input_tokens.zip(window).filter(|_| !at.call.is_aggregate);
        let call = OneCall {
            address: at.address(),
            agent: session.agent.name,
            actor: at.event.actor.as_deref().map(str::to_owned),
            model: at.call.model.clone(),
            input_tokens,
            is_aggregate: at.call.is_aggregate,
            context_window: window,
            window_share: filled.map(|(input, window)| input as f64 / window as f64),
        };
        let rows = rows_of(attribution.context(at, prices));
        request.release(session);
        Ok((call, rows))
    }
}

/// Applies `work` to what `target` names, or else to each session in scope. It is told which calls
/// count: those that `usage` counts for the same target.
pub(super) fn each_once<R: Send>(
    request: &Request<'_>,
    target: Option<&str>,
    work: impl Fn(Selection<'_>, &mut dyn Contexts, &dyn Fn(&Paid<'_>) -> bool) -> R + Sync,
) -> Result<Vec<R>> {
    let work = |at: Selection<'_>, contexts: &mut dyn Contexts| {
        work(at, contexts, &|paid| {
            at.turn.is_none_or(|named| paid.turn.is_some_and(|turn| turn.number == named.number))
                && at.call.is_none_or(|named| named.call.number == paid.call.number)
                && request.window.contains(paid.at())
        })
    };
    if let Some(target) = target {
        let located = request.locate(target)?;
        let (mut session, mut contexts) = request.open(located.found, Depth::Outline);
        let others = request.finder.searched().flat_map(|found| &found.sessions);
        once::mark_repeats(&mut session, located.found, others, |other| other.read(Depth::Totals));
        let selection = located.select(&session)?;
        request.hint_if_inherited(selection);
        return Ok(vec![work(selection, &mut *contexts)]);
    }
    request.hint_at_scope();
    let (sessions, reading) = (&request.found().sessions, Reading::of(request));
    let open = |found: &SessionRef| reading.done(request.open(found, Depth::Outline));
    let folded =
        once::fold_opened(sessions, request.window, open, |found, session, mut contexts| {
            work(Selection::whole(found, session), &mut *contexts)
        });
    Ok(folded.results)
}

impl From<Grouping> for By {
    fn from(by: Grouping) -> Self {
        match by {
            Grouping::Kind => Self::Kind,
            Grouping::Tool => Self::Tool,
            Grouping::File => Self::File,
            Grouping::Item => Self::Item,
        }
    }
}

impl Render for Tokens {
    fn text(&self, screen: &mut Screen<'_>) {
        let Breakdown { rows, omitted, totals, .. } = &self.breakdown;
        match &self.call {
            Some(call) => call.headline(screen),
            None => self.cost_headline(screen),
        }
        if rows.is_empty() {
            return;
        }
        screen.newline();
        screen.table(&self.rows_table(rows, self.by));
        screen.omitted(*omitted, "row");
        if !self.largest.is_empty() {
            screen.newline();
            screen.table(&self.rows_table(&self.largest, By::Item));
        }
        explain_estimates(screen, rows.iter().chain(&self.largest).map(|row| row.basis));
        if rows.iter().any(|row| row.kind == Kind::Unrecorded) {
            let what = "Unrecorded: sent but not written down, often the system prompt and tools.";
            screen.wrapped(style::FAINT, what);
        }
        if self.call.is_none() && totals.unpriced_tokens > 0 {
            let models = Vec::from_iter(totals.unpriced_models.iter().cloned());
            screen.note(unpriced(totals.unpriced_tokens, &models));
        }
        if self.call.is_none() && totals.calls_without_usage > 0 {
            let calls = format::counted(totals.calls_without_usage, "call");
            screen.note(format!("this leaves out {calls} whose usage is not recorded"));
        }
    }

    fn table(&self) -> Option<Table> {
        let keys = ["label", "kind", "tokens", "share", "basis", "address", "items", "calls"];
        let keys = keys.into_iter().chain(["input_tokens", "cost_usd", "unpriced_tokens"]);
        let mut table = Table::new(Vec::from_iter(keys.map(Column::csv)));
        for row in &self.breakdown.rows {
            table.row([
                Cell::text(&row.label),
                Cell::text(row.kind.as_str()),
                Cell::count(row.tokens),
                Cell::real(row.share, percent),
                Cell::text(row.basis.as_str()),
                Cell::address(&row.address),
                Cell::count(row.items),
                Cell::count(row.calls),
                Cell::count(row.input_tokens),
                Cell::money(row.cost_usd.map(Usd::dollars)),
                Cell::count(row.unpriced_tokens),
            ]);
        }
        Some(table)
    }
}

impl OneCall {
    fn headline(&self, screen: &mut Screen<'_>) {
        let actor = self.actor.as_ref().map(|id| format!(" of sub-agent {id}")).unwrap_or_default();
        let call = format!("{}{actor}", screen.address(&self.address));
        let window = self.window_share.zip(self.context_window).map(|(share, window)| {
            format!(", {} of a window of {}", percent(share), format::compact(window))
        });
        let headline = match self.input_tokens.map(|tokens| format::counted(tokens, "token")) {
            None => format!("The usage of {call} is not recorded, so its size is an estimate."),
            Some(tokens) if self.is_aggregate => {
                format!("{call} stands for several calls, which were sent {tokens} in all.")
            }
            Some(tokens) => format!("{call} was sent {tokens}{}.", window.unwrap_or_default()),
        };
        screen.wrapped(style::STRONG, &headline);
    }
}

impl Tokens {
    fn cost_headline(&self, screen: &mut Screen<'_>) {
        let totals = &self.breakdown.totals;
        if totals.calls == 0 {
            return screen.line(style::STRONG, "No call with recorded usage counts here.");
        }
        let cost = |usd: Option<Usd>, unpriced: u64| match usd {
            Some(_) => format!("cost {}", heads::cost(usd, unpriced > 0).shown(screen)),
            None => "has no price".to_owned(),
        };
        let (calls, input) = (format::counted(totals.calls, "call"), totals.input_tokens);
        let (input, paid) = (format::compact(input), cost(totals.cost_usd, totals.unpriced_tokens));
        let items = if self.by == By::Item { &self.breakdown.rows } else { &self.largest };
        let costliest = items.iter().find(|row| !row.is_kind()).map(|row| {
            let at = row.address.as_ref().map(|at| format!(" at {}", screen.address(at)));
            format!(
                "“{}”, added {} tokens{}, was sent {}, and {}.",
                Text::from(what(row.kind, &row.label)).headline(50),
                size(row.tokens, row.basis).shown(screen),
                at.unwrap_or_default(),
                format::counted(row.calls.saturating_sub(1), "more time"),
                cost(row.cost_usd, row.unpriced_tokens),
            )
        });
        screen.wrapped(
            style::STRONG,
            &format!("The input of {calls} was {input} tokens, and {paid}."),
        );
        if let Some(costliest) = costliest {
            screen.wrapped(style::PLAIN, &format!("The costliest item, {costliest}"));
        }
    }

    /// A column that is empty throughout is left out, so each sort of table fills only its own.
    fn rows_table(&self, rows: &[Row], by: By) -> Table {
        let (is_cost, is_item) = (self.call.is_none(), by == By::Item);
        let mut table = Table::new([
            Column::right("COST", ""),
            Column::right(if is_cost && !is_item { "SENT" } else { "TOKENS" }, ""),
            Column::right("CALLS", ""),
            Column::right("SHARE", "").spare(2),
            Column::left(" ", "").spare(3),
            Column::right("ITEMS", "").spare(4),
            Column::left("ENTERED", ""),
            Column::prose(
                if is_item && self.by == By::Kind { "LARGEST ITEMS" } else { "WHAT" },
                "",
            )
            .at_least(36),
        ]);
        let whole =
            self.breakdown.totals.cost_usd.map(Usd::dollars).filter(|&all| is_cost && all > 0.0);
        let share = |row: &Row| match whole {
            Some(whole) => row.cost_usd.map(|cost| cost.dollars() / whole),
            None => Some(row.share),
        };
        let widest = rows.iter().filter_map(share).fold(f64::MIN_POSITIVE, f64::max);
        for row in rows {
            let only = |is_shown: bool, cell: Cell| if is_shown { cell } else { Cell::text("") };
            let label = match by {
                By::Item if !row.is_kind() => Cell::text(what(row.kind, &row.label)),
                By::Tool | By::File if row.is_kind() => {
                    let is_rest = matches!(row.kind, Kind::ToolInput | Kind::ToolResult);
                    let other = if is_rest { "other " } else { "" };
                    Cell::text(format!("({other}{})", row.label)).styled(style::FAINT)
                }
                _ => Cell::text(&row.label),
            };
            let bar = bar(share(row).unwrap_or(0.0) / widest, if is_item { 6 } else { 16 });
            table.row([
                only(is_cost, heads::cost(row.cost_usd, row.unpriced_tokens > 0)),
                size(row.input_tokens / if is_item { row.calls.max(1) } else { 1 }, row.basis),
                only(is_cost && is_item, Cell::count(row.calls)),
                only(!is_cost || !is_item, Cell::real(share(row), percent)),
                only(by == self.by && !(is_cost && is_item), Cell::text(bar).styled(style::ACCENT)),
                only(!is_item && row.kind != Kind::Unrecorded, Cell::count(row.items)),
                only(is_item && !row.is_kind(), Cell::address(&row.address)),
                label,
            ]);
        }
        table
    }
}

/// An item's label, with its kind where the label does not show it.
pub(super) fn what(kind: Kind, label: &str) -> String {
    match kind {
        Kind::ToolInput => format!("input of {label}"),
        Kind::Tools => format!("definition of {label}"),
        Kind::Image => format!("image in {label}"),
        Kind::Prompt | Kind::Reply | Kind::Reasoning | Kind::Summary => {
            format!("{}: {label}", kind.as_str())
        }
        _ => label.to_owned(),
    }
}

/// A count of tokens, after a `~` if it is an estimate.
pub(super) fn size(tokens: u64, basis: Basis) -> Cell {
    let about = |tokens| format!("~{}", format::compact(tokens));
    Cell::integer(tokens, if basis == Basis::Estimated { about } else { format::compact })
}

/// Says what `~` means, if any of these sizes has one.
pub(super) fn explain_estimates(screen: &mut Screen<'_>, mut bases: impl Iterator<Item = Basis>) {
    if bases.any(|basis| basis == Basis::Estimated) {
        screen.newline();
        screen.wrapped(
            style::FAINT,
            "~ is estimated from length; the rest is from the recorded growth of the input.",
        );
    }
}

pub(super) fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.005 { "<1%".to_owned() } else { format!("{:.0}%", share * 100.0) }
}

/// A bar that fills `part` of `width` columns, to an eighth of one.
fn bar(part: f64, width: usize) -> String {
    const ENDS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

    let eighths = (part * (8 * width) as f64).round() as usize;
    "█".repeat(eighths / 8) + ENDS[eighths % 8]
}
