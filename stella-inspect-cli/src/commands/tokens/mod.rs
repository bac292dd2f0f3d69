//! What fills this context, and what did carrying each thing cost?

pub(super) mod text;

use serde::{Deserialize, Serialize};
use stella_sessions::context::Contexts;
use stella_sessions::model::Depth;
use stella_sessions::{Address, Selection};
use stella_tendencies::tokens::{Attribution, Breakdown, By, Row, Shares};
use stella_tendencies::usage::Paid;
use stella_tendencies::{Prices, context_window, once};

use super::Command;
use crate::error::Result;
use crate::query::prices::{PricesOption, PricesUsed};
use crate::query::{Coordinates, Query, Request};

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
    /// The size of the context, where the agent records that in place of usage.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_tokens: Option<u64>,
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
        let context_tokens = at.call.context_tokens.map(u64::from);
        let filled = input_tokens.or(context_tokens).zip(window).filter(|_| !at.call.is_aggregate);
        let call = OneCall {
            address: at.address(),
            agent: session.agent.name,
            actor: at.event.actor.as_deref().map(str::to_owned),
            model: at.call.model.clone(),
            input_tokens,
            is_aggregate: at.call.is_aggregate,
            context_tokens,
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
    Ok(request.each_opened(Depth::Outline, work))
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
