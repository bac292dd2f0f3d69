//! What many misses add up to.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::{Cause, Miss};
use crate::Usd;

/// What some misses lost and cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Sum {
    /// How many there are.
    pub misses: usize,
    /// The tokens that they lost.
    pub lost_tokens: u64,
    /// The cost of the misses that have one; `None` if there are some and none has.
    pub cost_usd: Option<Usd>,
    /// Whether that cost leaves out a miss that has no price.
    pub cost_is_lower_bound: bool,
    /// The lost tokens that the cost leaves out.
    pub unpriced_tokens: u64,
}

impl Sum {
    /// The sum of `misses`.
    pub fn of<'a>(misses: impl IntoIterator<Item = &'a Miss>) -> Self {
        let (mut count, mut lost_tokens, mut unpriced_tokens, mut cost) = (0, 0_u64, 0_u64, None);
        for miss in misses {
            count += 1;
            lost_tokens = lost_tokens.saturating_add(miss.lost_tokens);
            match miss.cost_usd {
                Some(more) => *cost.get_or_insert_default() += more,
                None => unpriced_tokens = unpriced_tokens.saturating_add(miss.lost_tokens),
            }
        }
        Self {
            misses: count,
            lost_tokens,
            cost_usd: if count == 0 { Some(Usd::default()) } else { cost },
            cost_is_lower_bound: cost.is_some() && unpriced_tokens > 0,
            unpriced_tokens,
        }
    }

    /// The sum of `misses` for each cause, the costliest first.
    pub fn by_cause<'a>(misses: impl IntoIterator<Item = &'a Miss>) -> Vec<(Cause, Self)> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        misses.into_iter().for_each(|miss| groups.entry(miss.cause).or_default().push(miss));
        let sums = groups.into_iter().map(|(cause, misses)| (cause, Self::of(misses)));
        let mut sums: Vec<_> = sums.collect();
        sums.sort_by_key(|(_, sum)| Reverse((sum.cost_usd, sum.lost_tokens)));
        sums
    }
}
