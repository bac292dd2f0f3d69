//! Which calls missed the prompt cache, why, at what cost?

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use stella_sessions::Address;
use stella_sessions::context::{Baseline, Contexts};
use stella_sessions::model::Depth;
use stella_tendencies::cache::{Cause, Loss, Miss, Options, Section};
use stella_tendencies::{Prices, Usd};

use super::prices::{PricesOption, PricesUsed};
use super::{Focus, Query, Request};
use crate::error::Result;

const DEFAULT_LIMIT: usize = 20;

/// Which calls missed the prompt cache, why, and at what cost?
#[derive(Clone, Debug, Default, clap::Args, Deserialize)]
#[cfg_attr(feature = "mcp", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct CacheQuery {
    /// A session, turn or call; by default the whole workspace
    pub target: Option<String>,
    /// The fewest lost tokens that are a miss rather than rounding [default: 256]
    #[arg(long, value_name = "N")]
    pub min_lost: Option<u64>,
    /// How long an unused prefix stays cached; a one-hour write, at least an hour [default: 5m]
    #[arg(long, value_name = "TIME")]
    pub expiry: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub prices: PricesOption,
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

#[derive(Debug, Serialize)]
pub struct Sum {
    pub misses: usize,
    pub lost_tokens: u64,
    /// The cost of the misses that have one; null if there are some and none has.
    pub cost_usd: Option<Usd>,
    /// The lost tokens that the cost leaves out.
    pub unpriced_tokens: u64,
}

impl Query for CacheQuery {
    type Answer = Misses;

    fn answer(&self, request: &Request<'_>) -> Result<Misses> {
        let options = self.options()?;
        let (prices, prices_used) = self.prices.load(request)?;
        let finder = Finder { request, options, prices };
        let found =
            request.each_opened(self.target.as_deref(), Depth::Outline, |focus, contexts| {
                request.hint_if_inherited(focus);
                finder.misses(focus, contexts)
            })?;
        let calls_compared = found.iter().map(|(compared, _)| compared).sum();
        let mut rows: Vec<_> = found.into_iter().flat_map(|(_, rows)| rows).collect();
        rows.sort_by_key(|Row { miss, .. }| Reverse((miss.cost_usd, miss.lost_tokens, miss.at)));
        let unpriced = rows.iter().filter(|row| row.miss.cost_usd.is_none());
        let unpriced: BTreeSet<_> = unpriced.filter_map(|row| row.miss.model.clone()).collect();
        Ok(Misses {
            unpriced_models: unpriced.into_iter().collect(),
            causes: by_cause(&rows),
            totals: Sum::of(&Vec::from_iter(rows.iter().map(|row| &row.miss))),
            omitted: request.cut(&mut rows, DEFAULT_LIMIT),
            rows,
            calls_compared,
            min_lost: options.min_lost,
            expiry_seconds: options.expiry.as_secs(),
            prices: prices_used,
        })
    }
}

impl CacheQuery {
    fn options(&self) -> Result<Options> {
        let mut options = Options::default();
        options.min_lost = self.min_lost.unwrap_or(options.min_lost);
        if let Some(text) = &self.expiry {
            options.expiry = super::window::duration(text)?;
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
    /// How many calls in `focus` were compared, and those that missed.
    fn misses(&self, focus: Focus<'_>, contexts: &mut dyn Contexts) -> (usize, Vec<Row>) {
        let is_wanted = |Loss { at, .. }: &Loss<'_>| {
            focus.turn.is_none_or(|turn| turn.number == at.turn.number)
                && focus.call.is_none_or(|named| named.call.number == at.call.number)
                && self.request.window.contains(at.event.at.or(at.turn.started_at))
        };
        let losses: Vec<_> = Loss::in_session(focus.session).filter(is_wanted).collect();
        let rows = losses.iter().filter(|loss| loss.is_miss(&self.options)).map(|loss| {
            let mut miss = loss.explain(contexts, &self.prices, &self.options);
            self.request.report(std::mem::take(&mut miss.problems));
            let baseline = Baseline::Prev.resolve(loss.at).map(|call| call.address());
            let needs_against = baseline.as_ref() != Some(&miss.previous);
            let row = Row { miss, command: None, needs_against };
            Row { command: row.command(Address::to_string), ..row }
        });
        (losses.len(), rows.collect())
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

impl Sum {
    fn of(misses: &[&Miss]) -> Self {
        let tokens = |misses: &mut dyn Iterator<Item = &&Miss>| {
            misses.map(|miss| miss.lost_tokens).fold(0, u64::saturating_add)
        };
        let costs = || misses.iter().filter_map(|miss| miss.cost_usd);
        Self {
            misses: misses.len(),
            lost_tokens: tokens(&mut misses.iter()),
            cost_usd: (misses.is_empty() || costs().next().is_some()).then(|| costs().sum()),
            unpriced_tokens: tokens(&mut misses.iter().filter(|miss| miss.cost_usd.is_none())),
        }
    }
}

fn by_cause(rows: &[Row]) -> Vec<CauseSum> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    rows.iter().for_each(|row| groups.entry(row.miss.cause).or_default().push(&row.miss));
    let sums = groups.into_iter().map(|(cause, misses)| CauseSum { cause, sum: Sum::of(&misses) });
    let mut sums: Vec<_> = sums.collect();
    sums.sort_by_key(|CauseSum { sum, .. }| Reverse((sum.cost_usd, sum.lost_tokens)));
    sums
}
