//! Whoever writes lines, in whatever order, blame names them.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::agent::Style;
use crate::world::World;

/// A writer replaces `removed` lines at `at` with `added` new ones. Writer 0 is a person.
#[derive(Clone, Debug)]
struct Splice {
    writer: usize,
    at: usize,
    removed: usize,
    added: usize,
}

fn splices() -> impl Strategy<Value = Vec<Splice>> {
    let splice = (0..4_usize, 0..12_usize, 0..3_usize, 1..4_usize);
    let splice =
        splice.prop_map(|(writer, at, removed, added)| Splice { writer, at, removed, added });
    prop::collection::vec(splice, 1..12)
}

/// Plays `splices` on `shop/a`, in which no two lines are alike. Gives each line's true writer.
fn play(world: &World, splices: &[Splice]) -> Vec<String> {
    let mut lines = vec![("base\n".to_owned(), "-".to_owned())];
    world.write("shop/a", "base\n");
    let runs = ["s1", "s2", "s3"].map(|id| world.start(id, Style::Replacements));
    let mut turns = [0; 4];
    for (step, Splice { writer, at, removed, added }) in splices.iter().enumerate() {
        turns[*writer] += 1;
        let name = if *writer == 0 { "-".into() } else { format!("s{writer}:{}", turns[*writer]) };
        let at = at % (lines.len() + 1);
        let new = (0..*added).map(|index| (format!("line {step}.{index}\n"), name.clone()));
        lines.splice(at..(at + removed).min(lines.len()), new);
        let text: String = lines.iter().map(|(text, _)| text.as_str()).collect();
        if *writer == 0 {
            world.write("shop/a", &text);
        } else {
            runs[writer - 1].turn_writing("a", &text);
        }
    }
    lines.into_iter().map(|(_, writer)| writer).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn each_line_goes_to_its_writer(splices in splices()) {
        let world = World::new();
        let writers = play(&world, &splices);
        prop_assert_eq!(world.blamed("a").replace('~', ""), writers.join(" "));
    }

    #[test]
    fn the_order_in_which_sessions_are_found_does_not_matter(splices in splices()) {
        let world = World::new();
        play(&world, &splices);
        let forwards = world.blamed("a");
        world.sessions.borrow_mut().reverse();
        prop_assert_eq!(world.blamed("a"), forwards);
    }
}
