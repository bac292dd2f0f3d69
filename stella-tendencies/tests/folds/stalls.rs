use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use stella_sessions::model::{Event, ToolKind, ToolOutcome};
use stella_tendencies::stalls::{Options, Stall};

use crate::build::*;

/// A tool call for each letter. `w` is a wait, and a capital is its small letter with other output.
fn steps(letters: &str) -> Vec<Event> {
    let step = |letter: char| {
        tool(&letter.to_lowercase().to_string(), ToolOutcome::Ok).with_tool(|tool| {
            tool.output = letter.to_string().into();
            tool.kind = if tool.name == "w" { ToolKind::Wait } else { ToolKind::Shell };
        })
    };
    letters.chars().map(step).collect()
}

/// Each stall as its cycle and its repeats.
fn stalls(events: Vec<Event>) -> Vec<(String, usize)> {
    let session = session("s", vec![events]);
    let found = Stall::in_turn(&session.turns[0], &Options::default());
    found.iter().map(|stall| (stall.tools().concat(), stall.repeats())).collect()
}

#[test]
fn a_call_or_a_short_cycle_that_repeats_is_a_stall() {
    for (letters, expected) in [
        ("baaaaaaac", vec![("a", 7)]),
        ("abababa", vec![("ab", 3)]),
        ("aaabaaabaaab", vec![("aaab", 3)]),
        ("aaabbb", vec![("a", 3), ("b", 3)]),
        ("awawaw", vec![("aw", 3)]),
        ("aabab", vec![]),
        ("abcdeabcdeabcde", vec![]),
        ("aaAa", vec![]),
        ("wwwwwwww", vec![]),
        ("awaWaw", vec![]),
    ] {
        let expected = Vec::from_iter(expected.into_iter().map(|(cycle, n)| (cycle.to_owned(), n)));
        assert_eq!(stalls(steps(letters)), expected, "{letters}");
    }
}

#[test]
fn any_difference_breaks_the_run() {
    let changes: [fn(Event) -> Event; 6] = [
        |event| event.with_tool(|tool| tool.input = "other".into()),
        |event| event.with_tool(|tool| tool.signature = 1),
        |event| event.with_tool(|tool| tool.exit_code = Some(1)),
        |event| event.with_tool(|tool| tool.outcome = ToolOutcome::Unfinished),
        |event| event.by("helper"),
        |event| event.inherited(),
    ];
    for change in changes {
        let mut events = steps("aa");
        events.extend(steps("a").into_iter().map(change));
        assert_eq!(stalls(events), []);
    }
}

#[test]
fn scripts_that_differ_stall_on_the_call_that_they_make() {
    let run = |n: u64| {
        let script =
            tool("exec", ToolOutcome::Ok).with_tool(|t| (t.id, t.signature) = (n.to_string(), n));
        [
            script,
            ran("ls", ToolOutcome::Ok, "a").with_tool(|tool| tool.parent = Some(n.to_string())),
        ]
    };
    assert_eq!(stalls((0..3).flat_map(run).collect()), [("sh".to_owned(), 3)]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn it_finds_a_stall_exactly_when_a_plain_search_does(letters in "[abc]{0,24}") {
        let thrice = |part: &[u8]| part.chunks(part.len() / 3).all(|chunk| part.starts_with(chunk));
        let exists = (1..=4).any(|period| letters.as_bytes().windows(3 * period).any(thrice));
        let found = stalls(steps(&letters));
        prop_assert_eq!(!found.is_empty(), exists);
        prop_assert!(found.iter().all(|(cycle, repeats)| letters.contains(&cycle.repeat(*repeats))));
    }
}

#[test]
fn calls_whose_results_are_not_recorded_are_no_stall() {
    let page = || tool("web", ToolOutcome::Ok).with_tool(|tool| tool.signature = 7);
    assert_eq!(stalls(vec![page(), page(), page()]), []);
}
