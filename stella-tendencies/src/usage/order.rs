//! What can be settled about rows only once all are there.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{By, Group, Row};
use crate::Spend;
use crate::limits::block_starts;

/// Moves the start of each row's block back from its first call to when the block opened.
pub(super) fn settle_blocks(rows: &mut [Row]) {
    let mut agents = BTreeMap::<_, Vec<_>>::new();
    for group in rows.iter_mut().flat_map(Row::groups_mut).flatten() {
        if let Group::Block { start, agent } = group {
            agents.entry(*agent).or_default().push(start);
        }
    }
    for times in agents.into_values() {
        let starts = block_starts(times.iter().map(|at| **at));
        for at in times {
            *at = starts[starts.partition_point(|start| start <= at) - 1];
        }
    }
}

/// Puts `rows`, which are in the order of their groups, in the order for reading.
pub(super) fn rank(mut rows: Vec<Row>, by: By, then: Option<By>) -> Vec<Row> {
    let size = |spend: &Spend| Reverse((spend.cost_usd(), spend.usage.input_tokens));
    match (by, then) {
        (By::Call, _) => rows.sort_by_key(|row| row.first_at),
        (_, None) if by.is_time() => {}
        (_, None) => rows.sort_by_key(|row| size(&row.spend)),
        (_, Some(then)) => {
            let mut totals = BTreeMap::<_, Spend>::new();
            for same in rows.chunk_by_mut(|a, b| a.group == b.group) {
                let total = totals.entry(same[0].group.clone()).or_default();
                same.iter().for_each(|row| total.merge(&row.spend));
                if !then.is_time() {
                    same.sort_by_key(|row| size(&row.spend));
                }
            }
            if !by.is_time() {
                rows.sort_by_cached_key(|row| totals.get(&row.group).map(size));
            }
        }
    }
    rows
}
