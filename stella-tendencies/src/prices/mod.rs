//! What tokens cost.

mod litellm;
mod rates;
mod table;

use std::collections::BTreeMap;

use stella_sessions::model::Call;

use crate::Usd;
use rates::ModelPrice;
pub(crate) use rates::Rates;

/// A table of models' rates.
///
/// A model is looked up by its exact name, so an unknown one is unpriced: never free, and never
/// priced as one with a similar name.
///
/// ```
/// use stella_sessions::model::{Call, Usage};
/// use stella_tendencies::Prices;
///
/// let mut usage = Usage::default();
/// (usage.input_tokens, usage.output_tokens) = (1_000_000, 100_000);
/// let mut call = Call::default();
/// (call.model, call.usage) = (Some("in-house-1".into()), Some(usage));
/// assert_eq!(Prices::embedded().cost(&call), None);
///
/// let ours = Prices::parse(r#"{"rates": {"in-house-1": {"input": 2, "output": 10}}}"#)?;
/// let prices = Prices::embedded().overridden_by(ours);
/// assert_eq!(prices.cost(&call).map(|cost| cost.dollars()), Some(3.0));
/// # Ok::<(), stella_tendencies::PricesError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Prices {
    date: Option<String>,
    source: Option<String>,
    /// `None` says that a model has no price, which overrides one that it had.
    models: BTreeMap<String, Option<ModelPrice>>,
}

/// Why a text is not a table of prices.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PricesError {
    /// It is not a JSON object.
    #[error("not a JSON object of prices: {why}")]
    #[non_exhaustive]
    Malformed {
        /// What the parser says of it.
        why: String,
    },
    /// One model's rates are wrong.
    #[error("the rates of `{model}` are wrong: {why}")]
    #[non_exhaustive]
    BadRates {
        /// The model.
        model: String,
        /// What is wrong with them.
        why: String,
    },
    /// It gives its rates in another unit than US dollars per million tokens.
    #[error("its unit is `{unit}`, but rates must be in USD per million tokens")]
    #[non_exhaustive]
    Unit {
        /// The unit that it names.
        unit: String,
    },
    /// It names no model.
    #[error(r#"no rates found; expected {{"rates": {{"MODEL": {{"input": 3, "output": 15}}}}}}"#)]
    NoRates,
}

impl Prices {
    /// The list prices of Anthropic's, OpenAI's and Google's models as of its [date](Self::date),
    /// from LiteLLM's table (MIT licence, copyright Berri AI).
    pub fn embedded() -> Self {
        Self::parse(include_str!("../../data/prices.json")).expect("a test parses the same table")
    }

    /// Reads a JSON table: either LiteLLM's `model_prices_and_context_window.json`, or an object
    /// whose `rates` map each model to `null`, for no price, or to these keys:
    ///
    /// | Key | US dollars per million tokens of | If absent |
    /// |---|---|---|
    /// | `input`, `output` | uncached input; output | an error |
    /// | `cache_read` | cache reads | as `input` |
    /// | `cache_write` or `cache_write_5m` | cache writes | as `input` |
    /// | `cache_write_1h` | cache writes kept for an hour | twice `input` |
    ///
    /// `long_context` holds the same keys and `above`: a call with more input tokens than that is
    /// billed wholly at those rates. `tiers` maps a service tier to rates of its own; a call on
    /// any other tier is unpriced.
    ///
    /// # Errors
    ///
    /// If the text is neither, or a rate is missing, negative or under an unknown key.
    pub fn parse(json: &str) -> Result<Self, PricesError> {
        table::parse(json)
    }

    /// These prices, with each model that `other` names priced wholly as it is there.
    #[must_use]
    pub fn overridden_by(mut self, other: Self) -> Self {
        self.models.extend(other.models);
        self
    }

    /// The day on which the table was made, if it says. Overriding does not change it.
    pub fn date(&self) -> Option<&str> {
        self.date.as_deref()
    }

    /// Where the table's rates come from, if it says. Overriding does not change it.
    pub fn source(&self) -> Option<&str> {
        self.source.as_deref()
    }

    /// What the tokens of `call` cost at these rates; `None` without its usage or a price.
    /// [`Spend::of_call`](crate::Spend::of_call) prefers the agent's own figure.
    pub fn cost(&self, call: &Call) -> Option<Usd> {
        Some(self.rates(call)?.cost(&call.usage?))
    }

    /// The rates for this call's model, tier and size.
    pub(crate) fn rates(&self, call: &Call) -> Option<&Rates> {
        let price = self.models.get(call.model.as_deref()?)?.as_ref()?;
        price.rates(call.tier.as_deref(), call.usage?.input_tokens)
    }
}
