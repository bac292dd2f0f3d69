//! Each method by itself against the textbook table, on lists that span several tiles.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const ALPHABET: usize = 1000;
const MAX_TILES: usize = 1 << 20;

fn longest(old: &[u32], new: &[u32]) -> usize {
    let mut row = vec![0; new.len() + 1];
    for a in old {
        let mut diagonal = 0;
        for (j, b) in new.iter().enumerate() {
            let best = if a == b { diagonal + 1 } else { row[j].max(row[j + 1]) };
            diagonal = std::mem::replace(&mut row[j + 1], best);
        }
    }
    row[new.len()]
}

/// The length of `matches`, once they are seen to be a common subsequence.
fn checked_len(old: &[u32], new: &[u32], matches: &[Match]) -> usize {
    for run in matches {
        assert!(run.len > 0);
        assert_eq!(old[run.old..][..run.len], new[run.new..][..run.len]);
    }
    assert!(matches.is_sorted_by(|a, b| a.old + a.len <= b.old && a.new + a.len <= b.new));
    matches.iter().map(|run| run.len).sum()
}

/// Two lists made of blocks, some in both and some in one.
fn lists() -> impl Strategy<Value = (Vec<u32>, Vec<u32>)> {
    let blocks = prop::sample::select(vec![2_u32, 5, 40, 1000]).prop_flat_map(|symbols| {
        let size = prop_oneof![1..4_usize, 1..400_usize, Just(256)];
        let block = size.prop_flat_map(move |size| prop::collection::vec(0..symbols, size));
        prop::collection::vec((block, 0..3), 2..12)
    });
    let side = |blocks: &[(Vec<u32>, i32)], other| -> Vec<u32> {
        blocks.iter().filter(|block| block.1 != other).flat_map(|block| block.0.clone()).collect()
    };
    blocks
        .prop_map(move |blocks| (side(&blocks, 1), side(&blocks, 2)))
        .prop_filter("two sides", |(old, new)| !old.is_empty() && !new.is_empty())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_method_finds_a_longest_subsequence((old, new) in lists()) {
        let census = Census::new(&old, &new, ALPHABET);
        let results = [
            myers::solve(&old, &new),
            Some(sparse::solve(&old, &new, &census, |_| true)),
            Some(band::exact(&old, &new, ALPHABET, census.most_in_common(), MAX_TILES).unwrap()),
            Some(band::near(&[], &old, &new, ALPHABET, MAX_TILES)),
        ];
        let expected = longest(&old, &new);
        for matches in results.into_iter().flatten() {
            prop_assert_eq!(checked_len(&old, &new, &matches), expected);
        }
    }

    #[test]
    fn tiles_are_exact_where_rare_and_frequent_symbols_mix(
        (old, new) in lists(),
        frequent in 1..6_u32,
    ) {
        // Every third symbol becomes one of a few, as braces and blank lines are in code.
        let mixed = |symbol: u32| if symbol % 3 == 0 { symbol / 3 % frequent } else { symbol };
        let [old, new] = [old, new].map(|list| Vec::from_iter(list.into_iter().map(mixed)));
        let new = [&new[new.len() / 2..], &new[..new.len() / 2]].concat();
        let at_most = Census::new(&old, &new, ALPHABET).most_in_common();
        let matches = band::exact(&old, &new, ALPHABET, at_most, MAX_TILES).unwrap();
        prop_assert_eq!(checked_len(&old, &new, &matches), longest(&old, &new));
    }

    #[test]
    fn a_spent_budget_gives_a_valid_result_and_no_false_claim((old, new) in lists(), tiles in 0..30_usize) {
        let (matches, claimed) = many_changes(&old, &new, ALPHABET, tiles);
        let len = checked_len(&old, &new, &matches);
        prop_assert!(!claimed || len == longest(&old, &new));
    }
}

#[test]
fn past_the_budget_unique_symbols_lead_around_a_large_removal() {
    let new: Vec<u32> = (0..1800).map(|i| if i % 2 == 0 { i / 2 } else { 0 }).collect();
    let old = [&new[..900], &[0; 5000], &new[900..]].concat();
    let (matches, claimed) = many_changes(&old, &new, ALPHABET, 1);
    assert_eq!((checked_len(&old, &new, &matches), claimed), (new.len(), false));
}
