//! Sums of the credits that some agents charge in place of money.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use stella_sessions::model::{Agent, Call};

const UNITS_PER_CREDIT: f64 = 1e9;

/// The [credits](stella_sessions::model::Credits) of any number of calls, which add up the same in
/// any order.
///
/// Where some are recorded it serialises as `credits`, `credits_of` (the agent) and
/// `credits_is_lower_bound`, and otherwise as no key at all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CreditSum {
    /// Of several agents, the one whose name comes first.
    agent: Option<&'static Agent>,
    is_mixed: bool,
    units: u64,
    /// The calls that have no usage, less those that credits pay for.
    unpaid_calls: i32,
}

impl CreditSum {
    /// The credits of one call.
    pub fn of_call(call: &Call) -> Self {
        let mut sum = Self { unpaid_calls: call.usage.is_none().into(), ..Self::default() };
        if let Some(credits) = call.credits.filter(|credits| credits.amount >= 0.0) {
            sum.agent = Some(credits.agent);
            sum.units = (credits.amount * UNITS_PER_CREDIT).round() as u64;
            sum.unpaid_calls = sum.unpaid_calls.saturating_sub_unsigned(credits.calls);
        }
        sum
    }

    /// The sum; `None` if none are recorded, or they are [mixed](Self::is_mixed).
    pub fn amount(&self) -> Option<f64> {
        self.agent().map(|_| self.units as f64 / UNITS_PER_CREDIT)
    }

    /// The one agent whose credits they are.
    pub fn agent(&self) -> Option<&'static Agent> {
        self.agent.filter(|_| !self.is_mixed)
    }

    /// Whether they are of several agents, and so have no sum.
    pub fn is_mixed(&self) -> bool {
        self.is_mixed
    }

    /// Whether there is a sum, and some call has neither credits nor usage.
    pub fn is_lower_bound(&self) -> bool {
        self.agent().is_some() && self.unpaid_calls > 0
    }

    /// Adds the credits of other calls.
    pub fn merge(&mut self, other: &Self) {
        self.unpaid_calls = self.unpaid_calls.saturating_add(other.unpaid_calls);
        if let Some(agent) = other.agent {
            let own = self.agent.unwrap_or(agent);
            self.is_mixed |= other.is_mixed || own.name != agent.name;
            self.agent = Some(if own.name <= agent.name { own } else { agent });
            self.units = self.units.saturating_add(other.units);
        }
    }
}

impl Serialize for CreditSum {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut keys = serializer.serialize_map(None)?;
        if self.agent.is_some() {
            keys.serialize_entry("credits", &self.amount())?;
            keys.serialize_entry("credits_of", &self.agent().map(|agent| agent.name))?;
            keys.serialize_entry("credits_is_lower_bound", &self.is_lower_bound())?;
        }
        keys.end()
    }
}
