//! What one call paid for each stretch of its prompt.

use std::ops::AddAssign;

use stella_sessions::model::Call;

use crate::{Prices, Usd};

/// Input tokens, and the cost of those that have a price.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Charge {
    pub tokens: u64,
    pub unpriced_tokens: u64,
    pub priced: Usd,
}

impl Charge {
    /// `tokens` that `cost` this much together, if that is known.
    pub fn new(tokens: u64, cost: Option<Usd>) -> Self {
        let unpriced_tokens = if cost.is_some() { 0 } else { tokens };
        Self { tokens, unpriced_tokens, priced: cost.unwrap_or_default() }
    }

    /// `None` if there are tokens and none has a price.
    pub fn cost_usd(&self) -> Option<Usd> {
        (self.tokens == 0 || self.unpriced_tokens < self.tokens).then_some(self.priced)
    }
}

impl AddAssign for Charge {
    fn add_assign(&mut self, other: Self) {
        self.tokens = self.tokens.saturating_add(other.tokens);
        self.unpriced_tokens = self.unpriced_tokens.saturating_add(other.unpriced_tokens);
        self.priced += other.priced;
    }
}

/// The stretches of a prompt in order, each as the price of a token and a number of tokens. The
/// first is what was read from the cache.
#[derive(Clone, Debug)]
pub(crate) struct Tariff(pub Vec<(Usd, u64)>);

impl Tariff {
    /// `None` without the call's usage or a price. Where the agent recorded the whole call's cost,
    /// the listed rates only say how that divides.
    pub fn of(call: &Call, prices: &Prices) -> Option<Self> {
        let mut left = call.usage?.input_tokens;
        let listed = prices.cost(call)?.dollars();
        let recorded = call.cost_usd.and_then(Usd::new).filter(|_| listed > 0.0);
        let stretches = prices.input_rates(call)?.into_iter().map(|(rate, tokens)| {
            let paid = recorded.and_then(|all| Usd::new(rate.dollars() * all.dollars() / listed));
            let tokens = tokens.min(left);
            left -= tokens;
            (paid.unwrap_or(rate), tokens)
        });
        Some(Self(stretches.collect()))
    }

    pub fn cost(&self) -> Usd {
        self.0.iter().map(|(rate, tokens)| rate.times(*tokens)).sum()
    }

    /// The same, had `lost` more tokens been read from the cache.
    pub fn without_miss(&self, mut lost: u64) -> Self {
        let Some((&(read, tokens), unread)) = self.0.split_first() else { return self.clone() };
        let mut stretches = vec![(read, tokens)];
        for &(rate, tokens) in unread {
            let missed = tokens.min(lost);
            lost -= missed;
            stretches.extend([(read.min(rate), missed), (rate, tokens - missed)]);
        }
        Self(stretches)
    }
}
