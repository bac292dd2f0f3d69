//! What holds for every pair of texts.

use proptest::prelude::*;
use stella_diff::{
    Hunk, LineOrigins, Op, parse_hunks, parse_hunks_bytes, unified_diff, unified_diff_bytes,
    word_diff,
};

use crate::support::{config, context, fewest_changes, pair};

fn prose() -> impl Strategy<Value = String> {
    "[ab \t\n,éè設\u{301}]{0,16}"
}

proptest! {
    #![proptest_config(config(1000))]

    #[test]
    fn the_hunks_turn_each_side_into_the_other((old, new) in pair(), context in context()) {
        let diff = unified_diff(&old, &new, context);
        prop_assert_eq!(&diff.apply(&old).unwrap(), &new);
        prop_assert_eq!(&diff.apply_reverse(&new).unwrap(), &old);
    }

    #[test]
    fn no_script_is_shorter((old, new) in pair()) {
        let diff = unified_diff(&old, &new, 0);
        prop_assert!(diff.minimal);
        prop_assert_eq!(diff.added + diff.removed, fewest_changes(&old, &new));
    }

    #[test]
    fn headers_agree_with_bodies((old, new) in pair(), context in context()) {
        for hunk in unified_diff(&old, &new, context).hunks {
            let sides = [(&old, hunk.old_start, hunk.old_count, Op::Add), (&new, hunk.new_start, hunk.new_count, Op::Remove)];
            for (text, start, count, other) in sides {
                let body: Vec<_> = hunk.lines.iter().filter(|line| line.op != other).map(|line| line.text).collect();
                let named: Vec<_> = text.split_inclusive('\n').skip(start.saturating_sub(1)).take(count).collect();
                prop_assert_eq!(body.len(), count);
                prop_assert_eq!(body, named);
            }
            prop_assert!(!hunk.lines.windows(2).any(|two| (two[0].op, two[1].op) == (Op::Add, Op::Remove)));
        }
    }

    #[test]
    fn printing_then_parsing_changes_nothing((old, new) in pair(), context in context()) {
        let diff = unified_diff(&old, &new, context);
        let text = diff.to_string();
        let parsed = parse_hunks(&text).unwrap();
        prop_assert_eq!((parsed.hunks, parsed.added, parsed.removed), (diff.hunks, diff.added, diff.removed));
    }

    #[test]
    fn bytes_that_are_not_utf8_survive((old, new) in pair(), context in context()) {
        let [old, new] = [old, new].map(|text| text.bytes().filter(|&byte| byte != 0xA9).collect::<Vec<_>>());
        let mut text = Vec::new();
        unified_diff_bytes(&old, &new, context).write_to(&mut text).unwrap();
        prop_assert_eq!(parse_hunks_bytes(&text).unwrap().apply(&old).unwrap(), new);
    }

    #[test]
    fn every_way_to_print_gives_one_text((old, new) in pair(), times in prop_oneof![50 => Just(1), 1 => Just(200)]) {
        let old = old.repeat(times);
        let diff = unified_diff(&old, &new, 3);
        prop_assert_eq!(format!("{diff}"), diff.to_string());
        prop_assert_eq!(diff.hunks.iter().map(Hunk::to_string).collect::<String>(), diff.to_string());
    }

    #[test]
    fn bytes_and_strings_print_alike((old, new) in pair(), context in context()) {
        let mut text = Vec::new();
        unified_diff_bytes(old.as_bytes(), new.as_bytes(), context).write_to(&mut text).unwrap();
        prop_assert_eq!(text, unified_diff(&old, &new, context).to_string().into_bytes());
    }

    #[test]
    fn word_segments_spell_both_sides(
        (old, new) in prop_oneof![pair(), (prose(), prose())],
    ) {
        let segments = word_diff(&old, &new);
        let without = |op| segments.iter().filter(|s| s.op != op).map(|s| s.text).collect::<String>();
        prop_assert_eq!(&without(Op::Add), &old);
        prop_assert_eq!(&without(Op::Remove), &new);
        prop_assert!(segments.iter().all(|segment| !segment.text.is_empty()));
        prop_assert!(segments.windows(2).all(|two| two[0].op != two[1].op));
    }

    #[test]
    fn a_version_is_the_origin_of_the_lines_it_added((old, new) in pair()) {
        prop_assume!(old != new);
        let mut origins = LineOrigins::new();
        origins.push(&old, Op::Equal);
        origins.push(&new, Op::Add);
        origins.push(&new, Op::Remove);
        let diff = unified_diff(&old, &new, usize::MAX);
        let expected = diff.hunks[0].lines.iter().filter(|line| line.op != Op::Remove);
        prop_assert!(origins.lines().eq(expected.map(|line| (line.text.as_bytes(), &line.op))));
    }
}
