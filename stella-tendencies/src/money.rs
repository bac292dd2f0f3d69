//! Money that adds up the same in any order.

use std::iter::Sum;
use std::ops::{Add, AddAssign};

use serde::{Serialize, Serializer};

/// An amount of US dollars. It serialises as a number.
///
/// It is a whole number of 10⁻¹² dollars, so a sum does not depend on the order or the grouping
/// of its terms, as one of floats does.
///
/// ```
/// use stella_tendencies::Usd;
///
/// let sum: Usd = [0.1, 0.2].into_iter().filter_map(Usd::new).sum();
/// assert_eq!(sum.dollars(), 0.3);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Usd(u128);

impl Usd {
    const UNITS_PER_DOLLAR: f64 = 1e12;

    /// This many dollars, unless the number is negative or not finite.
    pub fn new(dollars: f64) -> Option<Self> {
        let units = (dollars * Self::UNITS_PER_DOLLAR).round();
        (dollars >= 0.0 && units.is_finite()).then_some(Self(units as u128))
    }

    /// The amount in dollars.
    pub fn dollars(self) -> f64 {
        self.0 as f64 / Self::UNITS_PER_DOLLAR
    }

    pub(crate) fn times(self, count: u64) -> Self {
        Self(self.0.saturating_mul(count.into()))
    }

    pub(crate) fn fraction(self, numerator: u64, denominator: u64) -> Self {
        Self(self.times(numerator).0 / u128::from(denominator))
    }

    /// The difference, or nothing if `other` is more.
    #[must_use]
    pub fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Add for Usd {
    type Output = Self;

    /// Saturates, since a damaged record can hold any amount.
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Usd {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Usd {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::default(), Add::add)
    }
}

impl Serialize for Usd {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.dollars())
    }
}
