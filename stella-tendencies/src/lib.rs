//! Usage, cost, tendencies and diagnoses folded from coding agents' sessions.

mod coverage;
mod money;
mod prices;
mod spend;
mod tendencies;
mod totals;

pub use money::Usd;
pub use prices::{Prices, PricesError};
pub use spend::{CostSource, Spend};
pub use tendencies::{Gap, Tendencies, Tendency};
pub use totals::Totals;
