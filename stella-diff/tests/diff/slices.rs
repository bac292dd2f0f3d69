//! Diffs of slices.

use std::fmt::Debug;
use std::hash::{Hash, Hasher};

use proptest::prelude::*;
use stella_diff::{DiffOptions, Op, SliceDiff, diff_slices};

use crate::support::{config, fewest_changed_items, pair};

/// Requires runs that are as `SliceDiff` describes them. Gives how many items they change.
fn checked<T: Eq + Debug>(old: &[T], new: &[T], diff: &SliceDiff) -> usize {
    let (mut ends, mut kept) = ((0, 0), 0);
    for run in &diff.runs {
        assert_eq!((run.old.start, run.new.start), ends);
        assert_eq!(
            (run.old.is_empty(), run.new.is_empty()),
            (run.op == Op::Add, run.op == Op::Remove)
        );
        if run.op == Op::Equal {
            assert_eq!(old[run.old.clone()], new[run.new.clone()]);
            kept += run.old.len();
        }
        ends = (run.old.end, run.new.end);
    }
    assert_eq!(ends, (old.len(), new.len()));
    assert!(diff.runs.is_sorted_by(|a, b| a.op != b.op && (a.op, b.op) != (Op::Add, Op::Remove)));
    assert_eq!((diff.removed, diff.added), (old.len() - kept, new.len() - kept));
    diff.added + diff.removed
}

fn assert_shortest<T: Hash + Eq + Debug>(old: &[T], new: &[T]) {
    let diff = diff_slices(old, new);
    assert_eq!((checked(old, new, &diff), diff.minimal), (fewest_changed_items(old, new), true));
}

#[derive(Debug, PartialEq, Eq)]
struct Colliding(char);

impl Hash for Colliding {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn any_items_get_a_shortest_script((old, new) in pair()) {
        let [old_lines, new_lines] = [&old, &new].map(|text| Vec::from_iter(text.lines().map(|line| (line, line.len()))));
        assert_shortest(&old_lines, &new_lines);
        let [old, new] = [&old, &new].map(|text| Vec::from_iter(text.chars().take(200).map(Colliding)));
        assert_shortest(&old, &new);
    }
}

proptest! {
    #![proptest_config(config(20))]

    #[test]
    fn a_budget_costs_only_the_claim_to_be_shortest(
        old in prop::collection::vec(0..9_u8, 500..1000),
        new in prop::collection::vec(0..9_u8, 500..1000),
        budget in prop_oneof![0..1_000_000_u64, Just(u64::MAX)],
    ) {
        let diff = DiffOptions::new().budget(budget).diff_slices(&old, &new);
        let changed = checked(&old, &new, &diff);
        prop_assert!(!diff.minimal || changed == fewest_changed_items(&old, &new));
        prop_assert!(diff.minimal || budget < u64::MAX);
        prop_assert!(!diff.minimal || budget > 100_000);
    }
}
