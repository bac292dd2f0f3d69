//! Diffs that ignore white space.

use proptest::prelude::*;
use stella_diff::{Op, unified_diff_ignoring_space};

use crate::support::{config, context, fewest_changes};

fn bare(text: &str) -> String {
    text.split_inclusive('\n')
        .flat_map(|line| line.split_ascii_whitespace().chain(["\n"]))
        .collect()
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn it_is_the_diff_of_the_bare_lines_in_their_own_words(
        old in "[ab \t\r\n]{0,24}",
        new in "[ab \t\r\n]{0,24}",
        context in context(),
    ) {
        let diff = unified_diff_ignoring_space(&*old, &*new, context);
        prop_assert_eq!(diff.added + diff.removed, fewest_changes(&bare(&old), &bare(&new)));
        for hunk in diff.hunks {
            let shown = |absent| hunk.lines.iter().filter(|it| it.op != absent).map(|it| it.text).collect::<String>();
            let named = |text: &str, start: usize, count| {
                text.split_inclusive('\n').skip(start.saturating_sub(1)).take(count).collect::<String>()
            };
            prop_assert_eq!(shown(Op::Remove), named(&new, hunk.new_start, hunk.new_count));
            let old_side = hunk.lines.iter().filter(|it| it.op != Op::Add).map(|it| bare(it.text));
            prop_assert_eq!(old_side.collect::<String>(), bare(&named(&old, hunk.old_start, hunk.old_count)));
        }
    }
}
