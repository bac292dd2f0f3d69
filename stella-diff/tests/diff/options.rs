//! The builder. White space and headings are compared with git's in `git_hunks`.

use proptest::prelude::*;
use stella_diff::{DiffOptions, Headings, unified_diff};

use crate::support::{config, context, numbered, pair};

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn the_defaults_are_those_of_unified_diff((old, new) in pair()) {
        prop_assert_eq!(DiffOptions::default().diff(&old, &new), unified_diff(&old, &new, 3));
    }

    #[test]
    fn the_choice_of_headings_changes_nothing_else((old, new) in pair(), context in context()) {
        let with = |headings| DiffOptions::new().context(context).headings(headings).diff(&old, &new);
        let mut expected = with(Headings::Git);
        prop_assert_eq!(&with(Headings::Matching(|line| line[0].is_ascii_alphabetic())), &expected);
        expected.hunks.iter_mut().for_each(|hunk| hunk.heading = "");
        prop_assert_eq!(with(Headings::Off), expected);
    }

    #[test]
    fn few_changes_need_no_budget((old, new) in pair()) {
        prop_assert_eq!(DiffOptions::new().budget(0).diff(&old, &new), unified_diff(&old, &new, 3));
    }
}

#[test]
fn a_budget_of_every_pair_is_enough_and_none_still_gives_a_patch() {
    let [old, new] = [2, 3].map(|step| numbered("", (0..2048).map(|n| n / step % 7)));
    for (budget, minimal) in [(0, false), (2048 * 2048, true)] {
        let diff = DiffOptions::new().budget(budget).diff(&old, &new);
        assert_eq!(diff.minimal, minimal);
        assert_eq!(diff.apply(&old).unwrap(), new);
    }
}
