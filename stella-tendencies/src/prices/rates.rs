//! One model's rates, and the arithmetic of a bill.

use std::collections::BTreeMap;

use stella_sessions::model::Usage;

use crate::Usd;

/// What one token of each kind costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rates {
    input: Usd,
    cache_read: Usd,
    cache_write: Usd,
    cache_write_1h: Usd,
    output: Usd,
}

/// The rates of a table, in dollars per token, before the absent ones are filled in.
pub(super) struct Listed {
    pub input: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
    pub cache_write_1h: Option<f64>,
    pub output: f64,
}

impl Listed {
    /// `None` if a rate is negative.
    pub(super) fn complete(self) -> Option<Rates> {
        Some(Rates {
            input: Usd::new(self.input)?,
            cache_read: Usd::new(self.cache_read.unwrap_or(self.input))?,
            cache_write: Usd::new(self.cache_write.unwrap_or(self.input))?,
            // Only Anthropic keeps a write for an hour, and this is its rule for every model.
            cache_write_1h: Usd::new(self.cache_write_1h.unwrap_or(self.input * 2.0))?,
            output: Usd::new(self.output)?,
        })
    }
}

impl Rates {
    pub(crate) fn cost(&self, usage: &Usage) -> Usd {
        let paid: Usd = self.unread(usage).into_iter().map(|(rate, count)| rate.times(count)).sum();
        paid + self.cache_read.times(usage.cache_read_tokens)
            + self.output.times(usage.output_tokens)
    }

    /// What the first `tokens` of the input that was not read from the cache cost above a read.
    pub(crate) fn premium(&self, usage: &Usage, mut tokens: u64) -> Usd {
        let premiums = self.unread(usage).map(|(rate, count)| {
            let taken = count.min(tokens);
            tokens -= taken;
            rate.saturating_sub(self.cache_read).times(taken)
        });
        premiums.into_iter().sum()
    }

    /// The input that was not read from the cache, by rate, in the order that a prompt holds it:
    /// what is cached longer comes first.
    fn unread(&self, usage: &Usage) -> [(Usd, u64); 3] {
        let for_an_hour = usage.cache_write_1h_tokens.min(usage.cache_write_tokens);
        [
            (self.cache_write_1h, for_an_hour),
            (self.cache_write, usage.cache_write_tokens - for_an_hour),
            (self.input, usage.uncached_tokens()),
        ]
    }
}

/// The rates of one service tier.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Card {
    pub short: Rates,
    /// The rates for the whole of a call with more input tokens than this.
    pub long: Option<(u64, Rates)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct ModelPrice {
    pub standard: Card,
    pub tiers: BTreeMap<String, Card>,
}

impl ModelPrice {
    pub(super) fn rates(&self, tier: Option<&str>, input_tokens: u64) -> Option<&Rates> {
        let card = match tier {
            None => &self.standard,
            // OpenAI's priority tier is also sold as "fast".
            Some("fast") => self.tiers.get("fast").or_else(|| self.tiers.get("priority"))?,
            Some(tier) => self.tiers.get(tier)?,
        };
        match (&card.long, &self.standard.long) {
            (Some((above, long)), _) if input_tokens > *above => Some(long),
            // A long context costs more, and the table does not say how much on this tier.
            (None, Some((above, _))) if input_tokens > *above => None,
            _ => Some(&card.short),
        }
    }
}
