//! Inputs that reach the paths for long texts, long lines and many changes.

use proptest::prelude::*;
use stella_diff::unified_diff;

use crate::support::{config, fewest_changes, numbered};

/// How many lines change, once the diff is seen to be right and to claim to be shortest.
fn changed_lines(old: &str, new: &str) -> usize {
    let diff = unified_diff(old, new, 3);
    assert!(diff.minimal);
    assert!(stella_diff::parse_hunks(&diff.to_string()).unwrap().apply(old).unwrap() == new);
    diff.added + diff.removed
}

proptest! {
    #![proptest_config(config(30))]

    #[test]
    fn heavily_edited_texts_get_a_shortest_script(
        lines in prop::collection::vec((0..1000_usize, 0..5), 0..1200),
        kinds in prop::sample::select(vec![2, 30, 1000]),
        width in prop::sample::select(vec![0, 50, 700]),
    ) {
        let side = |left_out| {
            let kept = lines.iter().filter(|line| line.1 != left_out);
            kept.map(|line| format!("{:^width$}\n", line.0 % kinds)).collect::<String>()
        };
        let (old, new) = (side(0), side(1));
        prop_assert_eq!(changed_lines(&old, &new), fewest_changes(&old, &new));
    }

    #[test]
    fn one_changed_byte_is_found_anywhere_in_a_long_text(at in 0..80_000_usize, width in 2..3000_usize) {
        let old = format!("{}\n", "-".repeat(width - 1)).repeat(80_000 / width + 2);
        let mut new = old.clone();
        new.insert(at, 'x');
        let diff = unified_diff(&old, &new, 0);
        prop_assert_eq!((diff.added, diff.removed), (1, 1));
        prop_assert_eq!((diff.hunks[0].old_start, diff.hunks[0].new_start), (at / width + 1, at / width + 1));
    }
}

#[test]
fn a_heading_is_found_far_above_the_change() {
    for distance in (0..70).chain([5000]) {
        let old = format!("first\nname\n{}", " \n".repeat(distance));
        assert_eq!(unified_diff(&old, &format!("{old}x\n"), 0).hunks[0].heading, "name");
    }
}

#[test]
fn distinct_lines_in_reverse_stay_exact_beyond_the_tiles_budget() {
    let (old, new) = (numbered("", 0..300_000), numbered("", (0..300_000).rev()));
    assert_eq!(changed_lines(&old, &new), 2 * 299_999);
}

#[test]
fn many_scattered_changes_do_not_overflow_the_stack() {
    let old = numbered("", 0..100_000);
    let new = numbered("", (0..100_000).map(|n| if n % 4 < 2 { n ^ 1 } else { n }));
    assert_eq!(changed_lines(&old, &new), 50_000);
}
