//! Three-way merges: their laws, and real git's results.

use proptest::prelude::*;
use stella_diff::{ConflictStyle, Merge, MergeOptions, merge};

use crate::support::{Repository, config, pair, samples, text};

const STYLES: [(ConflictStyle, &str); 3] = [
    (ConflictStyle::Merge, "--no-diff3"),
    (ConflictStyle::Diff3, "--diff3"),
    (ConflictStyle::ZealousDiff3, "--zdiff3"),
];

/// A base and two sides that remove, replace and insert lines, now and then in the same way.
fn edited() -> impl Strategy<Value = [String; 3]> {
    let edit = || prop_oneof![8 => Just(0), 3 => 1..6];
    let edits = prop_oneof![6 => (edit(), edit()), 1 => (1..6).prop_map(|edit| (edit, edit))];
    let ending = || prop::sample::select(vec!["\n", "\r\n"]);
    let endings =
        prop_oneof![5 => ending().prop_map(|all| [all; 3]), 1 => [ending(), ending(), ending()]];
    let lines = prop::collection::vec((edits, 0..12), 0..30);
    (lines, endings, [0..5, 0..5, 0..5]).prop_map(|(lines, endings, cuts)| {
        std::array::from_fn(|side| {
            let lines = lines.iter().enumerate().map(|(n, &((ours, theirs), kind))| {
                let line = match kind {
                    0 => "\n".to_owned(),
                    1..5 => format!("{}\n", "}".repeat(n + 1)),
                    _ => format!("line {n}\n"),
                };
                match [0, ours, theirs][side] {
                    0 => line,
                    1 => String::new(),
                    2 => format!("new {n}\n"),
                    3 => format!("{line}new {n}\n"),
                    4 => format!("new {n}\nside {side}\nend {n}\n"),
                    _ => format!("{line}{line}"),
                }
            });
            let text = lines.collect::<String>().replace('\n', endings[side]);
            if cuts[side] == 0 { text.trim_end().to_owned() } else { text }
        })
    })
}

fn triple() -> impl Strategy<Value = [String; 3]> {
    prop_oneof![edited(), [text(), text(), text()]]
}

fn assert_like_git(cases: &[[String; 3]]) {
    let repository = Repository::new();
    for [base, ours, theirs] in cases {
        repository.write("base", base);
        repository.write("ours", ours);
        repository.write("theirs", theirs);
        for (style, flag) in STYLES {
            let by_git = repository.try_git(&["merge-file", "-p", flag, "ours", "base", "theirs"]);
            let merged = MergeOptions::new().style(style).merge(base, ours, theirs);
            assert_eq!(
                (merged.text, merged.conflicts.len() as i32),
                (String::from_utf8(by_git.stdout).unwrap(), by_git.status.code().unwrap()),
                "{flag}: {base:?} to {ours:?} and {theirs:?}"
            );
        }
    }
}

#[test]
fn the_text_and_the_count_of_conflicts_are_gits_in_every_style() {
    assert_like_git(&samples(edited(), 300));
}

#[test]
fn empty_texts_and_open_last_lines_merge_as_in_git() {
    let texts = ["", "a", "a\r\n", "a\r\nb"];
    let cases = (0..64).map(|n| [n % 4, n / 4 % 4, n / 16].map(|at| texts[at].to_owned()));
    assert_like_git(&Vec::from_iter(cases));
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn a_change_by_one_side_or_by_both_alike_is_taken((old, new) in pair(), style in 0..3_usize) {
        for (ours, theirs) in [(&old, &new), (&new, &old), (&new, &new)] {
            let merged = MergeOptions::new().style(STYLES[style].0).merge(&old, ours, theirs);
            prop_assert_eq!((&merged.text, merged.conflicts), (&new, vec![]));
        }
    }

    #[test]
    fn the_sides_can_trade_places([base, ours, theirs] in triple()) {
        let (one, other) = (merge(&base, &ours, &theirs), merge(&base, &theirs, &ours));
        prop_assert_eq!(one.conflicts.is_empty(), other.conflicts.is_empty());
        prop_assert!(!one.conflicts.is_empty() || one.text == other.text);
    }

    #[test]
    fn settling_every_conflict_for_one_side_gives_one_text_in_every_style([base, ours, theirs] in triple()) {
        let settled = STYLES.map(|(style, _)| {
            let Merge { text, conflicts, .. } = MergeOptions::new().style(style).merge(&base, &ours, &theirs);
            let mut texts = [text.clone(), text];
            for conflict in conflicts.into_iter().rev() {
                assert!(texts[0][conflict.marked.clone()].contains(&base[conflict.base]) || style == ConflictStyle::Merge);
                texts[0].replace_range(conflict.marked.clone(), &ours[conflict.ours]);
                texts[1].replace_range(conflict.marked, &theirs[conflict.theirs]);
            }
            texts
        });
        prop_assert!(settled.iter().all(|texts| *texts == settled[0]));
    }

    #[test]
    fn bytes_and_strings_merge_alike([base, ours, theirs] in triple()) {
        let bytes = MergeOptions::new().merge_bytes(base.as_bytes(), ours.as_bytes(), theirs.as_bytes());
        let strings = merge(&base, &ours, &theirs);
        prop_assert_eq!((bytes.text, bytes.conflicts), (strings.text.into_bytes(), strings.conflicts));
    }
}
