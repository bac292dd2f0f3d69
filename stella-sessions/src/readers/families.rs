//! Grouping the sub-agents that an agent files as sessions under the sessions that started them.

use std::collections::{BTreeMap, HashSet};

/// Each session with its sub-agents after it, in the order of their ids. A sub-agent whose parent
/// is gone stands alone.
pub(super) fn families<T>(
    by_id: BTreeMap<String, T>,
    parent: fn(&T) -> Option<&String>,
) -> Vec<Vec<T>> {
    let top = |id: &String| {
        let (mut top, mut seen) = (id, HashSet::new());
        while let Some(above) = parent(&by_id[top]).filter(|above| by_id.contains_key(*above)) {
            if !seen.insert(above) {
                // Its parents form a loop.
                return id.clone();
            }
            top = above;
        }
        top.clone()
    };
    let tops: Vec<_> = by_id.keys().map(top).collect();
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for (top, (id, session)) in tops.into_iter().zip(by_id) {
        let (is_top, family) = (top == id, families.entry(top).or_default());
        family.insert(if is_top { 0 } else { family.len() }, session);
    }
    families.into_values().collect()
}
