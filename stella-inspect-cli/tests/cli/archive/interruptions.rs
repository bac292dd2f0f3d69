//! Runs that are killed, run out of room or meet another.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};
use std::time::Instant;

use rusqlite::Connection;

use super::databases::{add_turn, opencode};
use super::{Archive, TRANSCRIPT, prompts, turns};
use crate::support::Home;

/// A home whose agents add, rewrite and delete in each round.
struct Agents<'h> {
    home: &'h Home,
    database: Connection,
    /// Every prompt that there has been.
    prompts: BTreeSet<String>,
}

impl<'h> Agents<'h> {
    fn new(home: &'h Home) -> Self {
        Self { home, database: opencode(home), prompts: BTreeSet::new() }
    }

    fn work(&mut self, round: i64) {
        let growing = Vec::from_iter((0..=round).map(|turn| format!("grown-{turn}")));
        let rewritten = ["start".to_owned(), format!("rewritten-{round}")];
        let rows = Vec::from_iter((0..20).map(|row| format!("row-{round}-{row}")));
        for (letter, names) in [('a', &growing[..]), ('b', &rewritten)] {
            turns(letter, &Vec::from_iter(names.iter().map(String::as_str))).save(self.home);
        }
        self.database
            .execute_batch("DELETE FROM session; DELETE FROM message; DELETE FROM part")
            .unwrap();
        for (second, name) in (100 * round..).zip(&rows) {
            add_turn(&self.database, &format!("ses_{round}"), name, second);
        }
        self.prompts.extend(growing.into_iter().chain(rewritten).chain(rows));
    }
}

#[test]
fn a_run_that_is_killed_at_any_point_loses_nothing() {
    const ROUNDS: i64 = 16;
    let home = Home::new();
    let (archive, mut agents) = (Archive::of(&home), Agents::new(&home));
    let mut span = Default::default();
    for round in 0..ROUNDS {
        let kept = agents.prompts.clone();
        agents.work(round);
        if round > 0 {
            // Multiples of the golden ratio are spread evenly over the time that a run takes.
            let share = (round as f64 * 0.618_034).fract();
            let mut run = archive.command().stdout(Stdio::null()).spawn().unwrap();
            std::thread::sleep(std::time::Duration::mul_f64(span, share));
            run.kill().unwrap();
            run.wait().unwrap();
            let found = prompts(|args| archive.json(args));
            assert!(found.is_sorted_by(|a, b| a < b), "a call counts twice in round {round}");
            assert!(kept.is_subset(&BTreeSet::from_iter(found)), "lost in round {round}");
        }
        let start = Instant::now();
        archive.update();
        span = start.elapsed();
    }
    assert_eq!(prompts(|args| archive.json(args)), Vec::from_iter(agents.prompts));
    let names = archive.path.read_dir().unwrap().map(|it| it.unwrap().file_name());
    assert_eq!(
        BTreeSet::from_iter(names),
        [".claude", ".inspect", ".local"].map(Into::into).into()
    );
}

#[test]
fn runs_at_once_leave_what_one_would() {
    let home = Home::new();
    let (archive, mut agents) = (Archive::of(&home), Agents::new(&home));
    for round in 0..3 {
        agents.work(round);
        let runs = [(); 3].map(|()| archive.command().stdout(Stdio::null()).spawn().unwrap());
        assert_eq!(runs.map(|mut run| run.wait().unwrap().code()), [Some(0); 3]);
    }
    assert_eq!(prompts(|args| archive.json(args)), Vec::from_iter(agents.prompts));
    let [original, copy] =
        [&home.path, &archive.path].map(|it| std::fs::read(it.join(TRANSCRIPT)).unwrap());
    assert!(original == copy);
}

#[test]
fn a_run_that_cannot_write_fails_and_loses_nothing() {
    let home = Home::new();
    let (archive, mut agents) = (Archive::of(&home), Agents::new(&home));
    agents.work(0);
    archive.update();
    let kept = prompts(|args| archive.json(args));
    agents.work(30);

    // A limit on the size of files makes writes fail midway, as a full disk does.
    let (run, mut limited) = (archive.command(), Command::new("/bin/sh"));
    limited.env_clear().args(["-c", "trap '' XFSZ; ulimit -f 2; exec \"$@\"", "sh"]);
    let failed = home.finish(limited.arg(run.get_program()).args(run.get_args()));
    assert!(failed.code == Some(1) && failed.to_string().contains("cannot write to"), "{failed}");
    assert_eq!(prompts(|args| archive.json(args)), kept);
    assert_eq!(archive.json(&["usage"])["problems"], serde_json::json!([]));

    archive.update();
    assert_eq!(prompts(|args| archive.json(args)), Vec::from_iter(agents.prompts));
}
