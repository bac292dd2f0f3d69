//! What an agent's maker charges in a unit of its own.

use serde::{Serialize, Serializer};

use super::Agent;

/// A charge in an agent's own credits, which are not money and not tokens. It serialises as the
/// amount.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Credits {
    /// Whose credits they are. Those of two agents cannot be added.
    pub agent: &'static Agent,
    /// How many.
    pub amount: f64,
    /// How many calls with no usage they pay for. It is more than 1 where the agent records only a
    /// turn's sum, which is then put on the turn's last call.
    pub calls: u32,
}

impl Credits {
    /// An `amount` that pays for so many `calls`.
    pub fn new(agent: &'static Agent, amount: f64, calls: u32) -> Self {
        Self { agent, amount, calls }
    }
}

impl Serialize for Credits {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.amount)
    }
}
