//! Keeping what the last context was made of, since the next is mostly made of the same.

use std::collections::hash_map::Entry;
use std::hash::Hash;

use foldhash::HashMap;

/// A cache of what the current context and the one before it used, and so of bounded size.
#[derive(Debug)]
pub(super) struct Recent<K, V> {
    /// Each value, and whether the current context has used it.
    values: HashMap<K, (V, bool)>,
}

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self { values: HashMap::default() }
    }
}

impl<K: Eq + Hash, V> Recent<K, V> {
    /// Starts on another context.
    pub fn turn_over(&mut self) {
        self.values.retain(|_, (_, is_used)| std::mem::take(is_used));
    }

    pub fn get_or(&mut self, key: K, make: impl FnOnce() -> Option<V>) -> Option<&V> {
        let (value, is_used) = match self.values.entry(key) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert((make()?, true)),
        };
        *is_used = true;
        Some(value)
    }
}
