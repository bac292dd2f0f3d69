//! Finding the cause of a miss.

use std::cmp::Reverse;

use stella_sessions::context::{Context, Contexts};
use stella_sessions::model::{CacheMissReason, CallRef};

use super::compare::Comparison;
use super::{Cause, Loss, Miss, Options, Section};
use crate::{Prices, Usd};

/// How many events any session may have rebuilt, and how many more for each event that it has.
const FREE_WORK: usize = 300_000;
const WORK_PER_EVENT: usize = 20;

/// Explains `losses`, which are of one session, and gives the misses in the same order.
///
/// Comparing contexts takes time in step with their length, so comparing all of a very long
/// conversation's would take its square. Past a budget that grows with the session, the cheapest
/// misses get only the causes that need no context, or else [`Cause::NotCompared`].
pub fn explain_all(
    losses: &[Loss<'_>],
    contexts: &mut dyn Contexts,
    prices: &Prices,
    options: &Options,
) -> Vec<Miss> {
    let Some(first) = losses.first() else { return Vec::new() };
    let events: usize = first.at.session.turns.iter().map(|turn| turn.events.len()).sum();
    let mut costliest_first: Vec<_> = losses.iter().enumerate().collect();
    costliest_first
        .sort_by_cached_key(|(place, loss)| Reverse((loss.cost(prices), loss.lost_tokens, *place)));
    let (mut compares, mut work) = (vec![false; losses.len()], 0);
    for (place, loss) in costliest_first {
        work += loss.history;
        compares[place] = work <= FREE_WORK + WORK_PER_EVENT * events;
    }

    let mut last: Option<(CallRef<'_>, Context)> = None;
    let misses = losses.iter().zip(compares).map(|(loss, compares)| {
        if !compares {
            return loss.miss(None, prices, options);
        }
        if let Some(miss) = loss.miss_with_no_change(contexts, prices, options) {
            return miss;
        }
        let before = match last.take() {
            Some((at, context)) if std::ptr::eq(at.event, loss.previous.event) => context,
            _ => contexts.rebuild(loss.previous),
        };
        let (_, after) = last.insert((loss.at, contexts.rebuild(loss.at)));
        loss.miss(Some((&before, after)), prices, options)
    });
    misses.collect()
}

impl Loss<'_> {
    /// Finds the cause. The session must have been opened with `contexts`, at
    /// `Depth::Actions` or deeper. For many losses, use [`explain_all`].
    pub fn explain(&self, contexts: &mut dyn Contexts, prices: &Prices, options: &Options) -> Miss {
        self.miss_with_no_change(contexts, prices, options).unwrap_or_else(|| {
            let (before, after) = (contexts.rebuild(self.previous), contexts.rebuild(self.at));
            self.miss(Some((&before, &after)), prices, options)
        })
    }

    /// The miss, if abridged contexts show that nothing changed, as they do for most. Placing a
    /// change takes the whole ones.
    fn miss_with_no_change(
        &self,
        contexts: &mut dyn Contexts,
        prices: &Prices,
        options: &Options,
    ) -> Option<Miss> {
        let [before, after] = contexts.abridge(self.previous, self.at)?;
        let miss = self.miss(Some((&before, &after)), prices, options);
        miss.first_change.is_none().then_some(miss)
    }

    fn cost(&self, prices: &Prices) -> Option<Usd> {
        Some(prices.rates(self.at.call)?.premium(&self.usage, self.lost_tokens))
    }

    fn miss(
        &self,
        contexts: Option<(&Context, &Context)>,
        prices: &Prices,
        options: &Options,
    ) -> Miss {
        let (call, previous) = (self.at.call, self.previous.call);
        let unknown = Context::default();
        let (before, after) = contexts.unwrap_or((&unknown, &unknown));
        let compacted = self.follows_compaction();
        let comparison = Comparison::of(before, after, compacted);
        let models = call.model.as_ref().zip(previous.model.as_ref());
        let tests = [
            (Cause::ModelChanged, models.is_some_and(|(now, then)| now != then)),
            (Cause::ToolsChanged, comparison.changed(Section::Tools)),
            (Cause::SystemChanged, comparison.changed(Section::System)),
            (Cause::Compaction, compacted && !comparison.proves_same(Section::Messages)),
            (Cause::MessageChanged, !compacted && comparison.changed(Section::Messages)),
            (Cause::Expired, self.has_expired(options)),
        ];
        let stated = call.cache_miss_reason.and_then(|reason| stated_cause(reason, compacted));
        let found = tests.into_iter().filter(|&(cause, applies)| applies && Some(cause) != stated);
        let mut causes = stated.into_iter().chain(found.map(|(cause, _)| cause));
        let no_change = if contexts.is_none() {
            Cause::NotCompared
        } else if models.is_some() && Section::ALL.iter().all(|&s| comparison.proves_same(s)) {
            Cause::PrefixUnchanged
        } else {
            Cause::NotRecorded
        };
        Miss {
            address: self.at.address(),
            at: self.at.event.at,
            cause: causes.next().unwrap_or(no_change),
            cause_is_stated: stated.is_some(),
            also: causes.collect(),
            lost_tokens: self.lost_tokens,
            cost_usd: self.cost(prices),
            input_tokens: self.usage.input_tokens,
            cache_read_tokens: self.usage.cache_read_tokens,
            model: call.model.clone(),
            previous: self.previous.address(),
            previous_model: previous.model.clone(),
            idle_seconds: self.idle().and_then(|idle| idle.as_secs().try_into().ok()),
            fidelity: comparison.fidelity,
            not_recorded: comparison.not_recorded(),
            first_change: comparison.first_change(),
            problems: [&before.problems[..], &after.problems].concat(),
        }
    }
}

fn stated_cause(reason: CacheMissReason, compacted: bool) -> Option<Cause> {
    Some(match reason {
        CacheMissReason::ModelChanged => Cause::ModelChanged,
        CacheMissReason::SystemChanged => Cause::SystemChanged,
        CacheMissReason::ToolsChanged => Cause::ToolsChanged,
        CacheMissReason::MessagesChanged if compacted => Cause::Compaction,
        CacheMissReason::MessagesChanged => Cause::MessageChanged,
        CacheMissReason::Expired => Cause::Expired,
        _ => return None,
    })
}
