//! What tokens cost.

mod built_in;
mod litellm;
mod names;
mod rates;
mod table;

use std::collections::BTreeMap;

use stella_sessions::model::Call;

use crate::Usd;
pub use rates::Bill;
use rates::ModelPrice;
pub(crate) use rates::Rates;

/// A table of models' rates.
///
/// A model is looked up as `provider/model`, then by its exact name, then by the known spellings of
/// routers and clouds: `anthropic/claude-opus-4.5`, `claude-opus-4-5@20251101`, a Bedrock ARN, or
/// `glm-4.7` for `zai/glm-4.7`. Any other is unpriced: never free, and never priced as one with a
/// similar name.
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
    /// Each overrides those before it.
    tables: Vec<Table>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Table {
    BuiltIn,
    /// `None` says that a model has no price, which overrides one that it had.
    Given(BTreeMap<String, Option<ModelPrice>>),
}

/// The most tokens that the model of `call` takes: as recorded, or else by the built-in table.
///
/// Some models have a larger window that must be asked for. So the table's figure is not given for
/// a prompt that exceeds it, and may be too small for one that does not.
pub fn context_window(call: &Call) -> Option<u64> {
    if let Some(recorded) = call.context_window {
        return Some(recorded.get());
    }
    let size = call.context_size().unwrap_or(0);
    listed_window(call).filter(|&window| size <= window)
}

/// The context window that the built-in table has for the model of `call`.
pub(crate) fn listed_window(call: &Call) -> Option<u64> {
    let model = call.model.as_deref()?;
    if model.ends_with("[1m]") {
        return Some(1_000_000);
    }
    Some(names::look_up(call.provider.as_deref(), model, &built_in::get)?.context_window?.get())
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
    /// The list prices of the main makers' models as of its [date](Self::date), from LiteLLM's
    /// table (MIT licence, copyright Berri AI). It is cheap to make and to clone.
    pub fn embedded() -> Self {
        let built_in::Head { date, source } = built_in::head();
        Self { date, source, tables: vec![Table::BuiltIn] }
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
    /// billed wholly at those rates, and it can hold a `long_context` of its own. `tiers` maps a
    /// service tier to rates of its own; a call on any other tier is unpriced. `regions` maps a
    /// region to a factor on every rate, and `web_search` is the fee for one search.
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
        self.tables.extend(other.tables);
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

    /// What `call` costs at these rates; `None` without its usage or a price.
    /// [`Spend::of_call`](crate::Spend::of_call) prefers the agent's own figure.
    pub fn cost(&self, call: &Call) -> Option<Usd> {
        Some(self.bill(call)?.total())
    }

    /// The same [cost](Self::cost), part by part.
    pub fn bill(&self, call: &Call) -> Option<Bill> {
        self.price(call)?.bill(call)
    }

    /// The rates for this call's model, tier, size and region.
    pub(crate) fn rates(&self, call: &Call) -> Option<Rates> {
        self.price(call)?.rates(call)
    }

    /// The rate and the tokens of each part of this call's input, in the order that its prompt
    /// holds them: read from the cache, written for an hour, written, and uncached.
    pub(crate) fn input_rates(&self, call: &Call) -> Option<[(Usd, u64); 4]> {
        Some(self.rates(call)?.of_input(&call.usage?))
    }

    fn price(&self, call: &Call) -> Option<&ModelPrice> {
        let (provider, model) = (call.provider.as_deref(), call.model.as_deref()?);
        self.tables.iter().rev().find_map(|table| match table {
            Table::BuiltIn => names::look_up(provider, model, &built_in::get).map(Some),
            Table::Given(models) => {
                names::look_up(provider, model, &|name| models.get(name)).map(Option::as_ref)
            }
        })?
    }
}
