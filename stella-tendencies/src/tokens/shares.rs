//! Charging calls to the things that they carried.
//!
//! A call leaves a few marks on the tree of contexts, each of which stands for all the nodes above
//! it. One pass then adds them up, so the time is that of the calls plus the nodes.

use std::ops::Range;

use stella_sessions::model::Event;

use super::chain::{Chains, NodeId};
use super::item::Item;
use super::{Attribution, Basis, Charge, Tariff, Totals};
use crate::Usd;

/// Each thing's share of the input of some calls. [`by`](Self::by) makes rows of it.
#[derive(Debug)]
pub struct Shares<'a> {
    pub(super) of: &'a Attribution<'a>,
    /// One for each item of the attribution.
    pub(super) shares: Vec<Share>,
    pub(super) totals: Totals,
}

/// One item's share.
#[derive(Clone, Debug, Default)]
pub(crate) struct Share {
    pub charge: Charge,
    pub(super) estimated_tokens: u64,
    /// The calls that carried it, in a numbering that keeps those below one node together.
    pub(super) calls: Vec<Range<u64>>,
}

impl Share {
    /// Its tokens in one call, on average.
    pub fn size(&self) -> u64 {
        self.charge.tokens / self.calls().max(1)
    }

    pub fn calls(&self) -> u64 {
        distinct(self.calls.clone())
    }
}

/// How many calls are in any of `ranges`.
pub(super) fn distinct(mut ranges: Vec<Range<u64>>) -> u64 {
    ranges.sort_unstable_by_key(|range| range.start);
    let (mut count, mut end) = (0, 0);
    for range in ranges {
        count += range.end.saturating_sub(range.start.max(end));
        end = end.max(range.end);
    }
    count
}

/// What calls have left on one node.
#[derive(Clone, Copy, Default)]
struct Marks {
    calls: u64,
    unpriced_calls: u64,
    /// A stretch of a prompt is all up to its end, less all up to its start.
    to_ends: Prefixes,
    to_starts: Prefixes,
}

/// The cost of prefixes of prompts.
#[derive(Clone, Copy, Default)]
struct Prefixes {
    /// The rates of those that hold all of the node.
    rates: Usd,
    /// What those that end within the node pay for their part of it.
    partial: Usd,
}

impl<'a> Shares<'a> {
    pub(super) fn of_call(of: &'a Attribution<'a>, event: &Event, tariff: Option<Tariff>) -> Self {
        Self::charge(of, [(event, tariff)].into_iter(), true)
    }

    pub(crate) fn of_calls<'e>(
        of: &'a Attribution<'a>,
        calls: impl Iterator<Item = (&'e Event, Option<Tariff>)>,
    ) -> Self {
        let mut shares = Self::charge(of, calls, false);
        if shares.totals.calls > 0 && crate::spend::is_incomplete(of.session) {
            shares.totals.mark_incomplete();
        }
        shares
    }

    /// Each item that the calls carried, with its share.
    pub(crate) fn items(&self) -> impl Iterator<Item = (&Item<'a>, &Share)> {
        self.of.items.all.iter().zip(&self.shares).filter(|(_, share)| share.charge.tokens > 0)
    }

    /// The earlier result that `item` repeats.
    pub(crate) fn original(&self, item: &Item<'_>) -> Option<&Item<'a>> {
        self.of.items.all.get(item.repeats?)
    }

    fn charge<'e>(
        of: &'a Attribution<'a>,
        calls: impl Iterator<Item = (&'e Event, Option<Tariff>)>,
        takes_guesses: bool,
    ) -> Self {
        let mut marks = vec![Marks::default(); of.chains.nodes.len()];
        let mut totals = Totals::default();
        for (event, tariff) in calls {
            let Some(call) = event.call() else { continue };
            totals.add_call(call, tariff.as_ref());
            if call.usage.is_some() || takes_guesses {
                mark(&of.chains, &mut marks, of.tip(event), tariff);
            }
        }
        Self { of, shares: add_up(of, marks), totals }
    }
}

fn mark(chains: &Chains, marks: &mut [Marks], tip: NodeId, tariff: Option<Tariff>) {
    marks[tip].calls += 1;
    let Some(Tariff(stretches)) = tariff else {
        marks[tip].unpriced_calls += 1;
        return;
    };
    let mut prefix = |offset: u64, rate: Usd, side: fn(&mut Marks) -> &mut Prefixes| {
        let node = chains.reaching(tip, offset);
        let parent = chains.nodes[node].parent;
        side(&mut marks[node]).partial += rate.times(offset - chains.size(parent));
        side(&mut marks[parent]).rates += rate;
    };
    let mut offset = 0;
    for (rate, tokens) in stretches.into_iter().filter(|&(_, tokens)| tokens > 0) {
        prefix(offset, rate, |marks| &mut marks.to_starts);
        offset += tokens;
        prefix(offset, rate, |marks| &mut marks.to_ends);
    }
}

fn add_up(of: &Attribution<'_>, mut marks: Vec<Marks>) -> Vec<Share> {
    let nodes = || of.chains.nodes.iter().enumerate().skip(1);
    for (id, node) in nodes().rev() {
        let (below, above) = (marks[id], &mut marks[node.parent]);
        above.calls += below.calls;
        above.unpriced_calls += below.unpriced_calls;
        above.to_ends.rates += below.to_ends.rates;
        above.to_starts.rates += below.to_starts.rates;
    }
    let mut shares = vec![Share::default(); of.items.all.len()];
    let mut next_call = vec![0; marks.len()];
    for (id, node) in nodes().filter(|&(id, _)| marks[id].calls > 0) {
        let (Marks { calls, unpriced_calls, to_ends, to_starts }, held) = (marks[id], node.held);
        next_call[id] = next_call[node.parent];
        next_call[node.parent] += calls;
        let cost = |prefixes: Prefixes| prefixes.rates.times(held.tokens) + prefixes.partial;
        let (share, tokens) = (&mut shares[held.item], held.tokens.saturating_mul(calls));
        share.calls.push(next_call[id]..next_call[id] + calls);
        share.charge += Charge {
            tokens,
            unpriced_tokens: held.tokens.saturating_mul(unpriced_calls),
            priced: cost(to_ends).saturating_sub(cost(to_starts)),
        };
        if held.basis == Basis::Estimated {
            share.estimated_tokens = share.estimated_tokens.saturating_add(tokens);
        }
    }
    shares
}
