//! Records of types that a reader does not know.

use std::collections::BTreeMap;

/// How many records of each unknown type were read. A new name shows that a format has changed.
///
/// Names are untrusted text. Each is cut to 64 bytes, and past 64 names the rest count as `(other)`.
///
/// ```
/// use stella_sessions::model::UnknownTypes;
///
/// let mut types = UnknownTypes::default();
/// ["hologram", "", "hologram"].into_iter().for_each(|name| types.add(name));
/// assert_eq!(Vec::from_iter(types.iter()), [("(none)", 1), ("hologram", 2)]);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct UnknownTypes(BTreeMap<Box<str>, u64>);

impl UnknownTypes {
    const MOST_NAMES: usize = 64;
    const LONGEST_NAME: usize = 64;

    /// Counts one record. One with an empty name counts as `(none)`.
    pub fn add(&mut self, name: &str) {
        let name = &name[..name.floor_char_boundary(Self::LONGEST_NAME)];
        self.add_many(if name.is_empty() { "(none)" } else { name }, 1);
    }

    /// Adds the counts of `other`.
    pub fn merge(&mut self, other: &Self) {
        other.iter().for_each(|(name, count)| self.add_many(name, count));
    }

    /// Each name with its count, in the order of the names.
    pub fn iter(&self) -> impl Iterator<Item = (&str, u64)> {
        self.0.iter().map(|(name, count)| (&**name, *count))
    }

    /// Whether every record was of a known type.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn add_many(&mut self, name: &str, count: u64) {
        if let Some(known) = self.0.get_mut(name) {
            *known += count;
        } else {
            let name = if self.0.len() < Self::MOST_NAMES { name } else { "(other)" };
            *self.0.entry(name.into()).or_default() += count;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_bounded_and_no_record_is_lost() {
        let mut types = UnknownTypes::default();
        (0..500).for_each(|number| types.add(&format!("{number}{}", "é".repeat(100))));
        assert_eq!((types.iter().count(), types.iter().map(|(_, count)| count).sum()), (65, 500));
        assert!(types.iter().all(|(name, _)| name.len() <= 64));
    }
}
