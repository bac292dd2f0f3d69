//! Inputs and oracles that the tests share.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};

pub fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Short texts over few pieces, so that lines repeat and every kind of ending turns up.
pub fn text() -> impl Strategy<Value = String> {
    let pieces = [
        "a\n",
        "b\n",
        "c\n",
        "a\n",
        "\n",
        "a\r\n",
        "\r",
        "a",
        "é",
        " b\n",
        "-- x\n",
        "@@ -1 +1 @@\n",
        "\\ x\n",
        "a line that is long enough to cross the edge of a block of sixty-four bytes",
    ];
    (2..=pieces.len()).prop_flat_map(move |kinds| {
        prop::collection::vec(prop::sample::select(pieces[..kinds].to_vec()), 0..24)
            .prop_map(|parts| parts.concat())
    })
}

/// Two texts: unrelated, or sharing a start, a middle and an end.
pub fn pair() -> impl Strategy<Value = (String, String)> {
    let related = prop::array::uniform7(text()).prop_map(|[top, a, b, middle, c, d, end]| {
        (format!("{top}{a}{middle}{c}{end}"), format!("{top}{b}{middle}{d}{end}"))
    });
    prop_oneof![(text(), text()), related]
}

pub fn context() -> impl Strategy<Value = usize> {
    prop_oneof![6 => 0..6_usize, 1 => Just(usize::MAX), 1 => Just(usize::MAX / 2 + 1)]
}

/// The fewest lines that any script adds and removes, from the textbook table.
pub fn fewest_changes(old: &str, new: &str) -> usize {
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    fewest_changed_items(&old, &new)
}

pub fn fewest_changed_items<T: Eq>(old: &[T], new: &[T]) -> usize {
    let mut row = vec![0; new.len() + 1];
    for a in old {
        let mut diagonal = 0;
        for (j, b) in new.iter().enumerate() {
            let best = if a == b { diagonal + 1 } else { row[j].max(row[j + 1]) };
            diagonal = std::mem::replace(&mut row[j + 1], best);
        }
    }
    old.len() + new.len() - 2 * row[new.len()]
}

/// A real git repository that sees no configuration.
pub struct Repository(tempfile::TempDir);

impl Repository {
    pub fn new() -> Self {
        let repository = Self(tempfile::tempdir().unwrap());
        repository.git(&["init", "--quiet"]);
        repository
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Runs git, whatever its exit status.
    pub fn try_git(&self, args: &[&str]) -> Output {
        Command::new("git")
            .args(args)
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .current_dir(self.0.path())
            .output()
            .unwrap()
    }

    pub fn git(&self, args: &[&str]) -> Vec<u8> {
        let output = self.try_git(args);
        assert!(
            output.status.success(),
            "git {args:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        output.stdout
    }
}

/// `count` values of a strategy, the same on every run, for tests that ask git about all at once.
pub fn samples<S: Strategy>(strategy: S, count: usize) -> Vec<S::Value> {
    let mut runner = TestRunner::deterministic();
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

/// One line for each number, each starting with `word`.
pub fn numbered(word: &str, numbers: impl IntoIterator<Item = usize>) -> String {
    numbers.into_iter().map(|n| format!("{word} {n}\n")).collect()
}
