//! Keeping what the last context was made of, since the next is mostly made of the same.

use std::collections::HashMap;
use std::hash::Hash;

/// A cache of what the current context and the one before it used, and so of bounded size.
#[derive(Debug)]
pub(super) struct Recent<K, V> {
    current: HashMap<K, V>,
    previous: HashMap<K, V>,
}

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self { current: HashMap::new(), previous: HashMap::new() }
    }
}

impl<K: Copy + Eq + Hash, V> Recent<K, V> {
    /// Starts on another context.
    pub fn turn_over(&mut self) {
        self.previous = std::mem::take(&mut self.current);
    }

    pub fn get_or(&mut self, key: K, make: impl FnOnce() -> Option<V>) -> Option<&V> {
        if !self.current.contains_key(&key) {
            self.current.insert(key, self.previous.remove(&key).or_else(make)?);
        }
        self.current.get(&key)
    }
}
