//! Agents that edit, run commands that change files unrecorded, commit, rebase and use worktrees,
//! beside a person and a colleague. Every line is unlike all others, so its writer is known.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use stella_journal::history::ChangeOptions;
use stella_sessions::model::Fidelity;

use crate::agent::{Run, Style};
use crate::world::World;

const FILES: [&str; 2] = ["f", "g"];
const STYLES: [Style; 4] = [Style::Replacements, Style::Pictures, Style::Hunks, Style::Patches];

#[derive(Clone, Copy, Debug)]
enum Act {
    Edit,
    /// A command that changes nothing.
    Test,
    /// A command that adds a line.
    Generate,
    Stage,
    CommitStaged,
    CommitAll,
    /// A colleague commits, and the agent commits and rebases onto that.
    Rebase,
    NextTurn,
    PersonEdits,
    PersonCommits,
    NextSession,
    /// The next session is in a worktree, which is merged and removed after it.
    Worktree,
}

type Files = [Option<String>; 2];

struct Story<'a> {
    world: &'a World,
    run: Run<'a>,
    sessions: usize,
    turn: u32,
    /// Who wrote each line: a turn, or no one for a person.
    writers: HashMap<String, String>,
    /// Each turn, with the files at its start and at its end.
    turns: Vec<(String, u32, Files, Files)>,
    start: Files,
    squashes: bool,
}

impl<'a> Story<'a> {
    fn files(&self) -> Files {
        FILES.map(|file| self.world.read(&format!("{}/{file}", self.run.folder)))
    }

    fn id(&self) -> String {
        format!("s{}", self.sessions)
    }

    /// The file in `folder` with one more line, and with `replaces` one fewer.
    fn grown(
        &mut self,
        folder: &str,
        file: &str,
        at: usize,
        replaces: bool,
        writer: String,
    ) -> String {
        let text = self.world.read(&format!("{folder}/{file}")).unwrap();
        let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
        let line = format!("\tline {}\n", self.writers.len());
        // The first lines are the colleague's, so that nothing conflicts.
        let at = if writer == "colleague" { 0 } else { 4 + at % (lines.len() - 4) };
        lines.splice(at..at + usize::from(replaces), [line.as_str()]);
        self.writers.insert(line.clone(), writer);
        lines.concat()
    }

    fn begin_turn(&mut self) {
        (self.start, self.turn) = (self.files(), self.turn + 1);
        self.run.turn();
    }

    fn end_turn(&mut self) {
        self.run.end();
        self.turns.push((self.id(), self.turn, self.start.clone(), self.files()));
        self.world.wait(30);
    }

    fn end_session(&mut self) {
        self.end_turn();
        let (world, folder) = (self.world, self.run.folder);
        if folder != "shop" {
            world.commit(folder);
            world.git(
                "shop",
                &[
                    "merge",
                    "-Xtheirs",
                    if self.squashes { "--squash" } else { "--no-edit" },
                    "work",
                ],
            );
            world.commit("shop");
            world.git("shop", &["worktree", "remove", world.path(folder).to_str().unwrap()]);
            world.git("shop", &["branch", "-qD", "work"]);
        }
    }

    fn act(&mut self, act: Act, file: usize, at: usize) {
        let (world, run, file) = (self.world, self.run, FILES[file]);
        let (path, own) =
            (format!("{}/{file}", run.folder), format!("{}:{}", self.id(), self.turn));
        match act {
            Act::Edit => {
                _ = run.write(file, &self.grown(run.folder, file, at, at.is_multiple_of(2), own))
            }
            Act::Test => _ = run.shell("make test", |_| ()),
            Act::Generate => {
                let text = self.grown(run.folder, file, at, false, own);
                run.shell("make", |world| world.write(&path, &text).now());
            }
            Act::Stage => _ = run.git(&["add", file]),
            Act::CommitStaged => _ = run.git(&["commit", "--allow-empty", "-m", "Work"]),
            Act::CommitAll => _ = run.commit(),
            Act::Rebase => {
                let text = self.grown("theirs", file, 0, false, "colleague".into());
                world.write(&format!("theirs/{file}"), &text).commit("theirs");
                run.commit().git(&["rebase", "theirs"]);
            }
            Act::NextTurn | Act::PersonEdits | Act::PersonCommits => {
                self.end_turn();
                match act {
                    Act::PersonEdits => {
                        _ = world
                            .write(&path, &self.grown(run.folder, file, at, false, "person".into()))
                    }
                    Act::PersonCommits => _ = world.commit(run.folder),
                    _ => {}
                }
                self.begin_turn();
            }
            Act::NextSession | Act::Worktree => {
                self.end_session();
                let folder =
                    if matches!(act, Act::Worktree) { "shop/.worktrees/w" } else { "shop" };
                if folder != "shop" {
                    world.commit("shop");
                    world.git("shop", &["worktree", "add", "-qb", "work", ".worktrees/w"]);
                }
                (self.sessions, self.turn) = (self.sessions + 1, 0);
                self.run = world.start_in(folder, &self.id(), STYLES[at % STYLES.len()]);
                self.begin_turn();
            }
        }
    }

    /// Checks every claim against the truth, and counts the exact files.
    fn check(&self) -> usize {
        let mut options = ChangeOptions::default();
        options.context = 1000;
        let mut exact = 0;
        for (id, turn, start, end) in &self.turns {
            self.world.ask(id, |files| {
                for file in files.changes(Some(*turn), &options).files {
                    let index = FILES.iter().position(|path| path.as_bytes() == file.path).unwrap();
                    if file.fidelity == Fidelity::Exact {
                        let [old, new] = [start, end].map(|files| files[index].as_deref().unwrap());
                        let truth = stella_diff::unified_diff(old, new, 1000).to_string();
                        assert_eq!(
                            file.patches[0].diff().unwrap().to_string(),
                            truth,
                            "{id}:{turn}"
                        );
                        exact += 1;
                    }
                }
            });
            for (path, truth) in FILES.iter().zip(end) {
                let shown = self.world.cat(id, *turn, path);
                assert!(
                    shown.starts_with(['~', '?']) || Some(&shown) == truth.as_ref(),
                    "{path} after {id}:{turn}"
                );
            }
        }
        for path in FILES {
            let (text, blamed) =
                (self.world.read(&format!("shop/{path}")).unwrap(), self.world.blamed(path));
            for (line, blamed) in text.split_inclusive('\n').zip(blamed.split(' ')) {
                let writer = self.writers.get(line).map_or("no one", String::as_str);
                assert!(
                    blamed == "-" || blamed.trim_end_matches('~') == writer,
                    "{line:?} by {writer}, not {blamed}"
                );
            }
        }
        exact
    }
}

fn act() -> impl Strategy<Value = Act> {
    use Act::*;
    let rare = vec![
        Generate,
        Stage,
        CommitStaged,
        Rebase,
        PersonEdits,
        PersonCommits,
        NextSession,
        Worktree,
    ];
    prop_oneof![6 => Just(Edit), 4 => prop::sample::select(vec![Test, CommitAll, NextTurn]), 8 => prop::sample::select(rare)]
}

#[test]
fn no_file_is_falsely_exact_and_no_line_has_a_wrong_writer() {
    let cases = std::env::var("PROPTEST_CASES").map_or(24, |cases| cases.parse().unwrap());
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 24,
        ..Config::default()
    };
    let acts = prop::collection::vec((act(), 0..FILES.len(), 0..60_usize), 4..16);
    let exact = AtomicUsize::new(0);
    let stories = (0..STYLES.len(), any::<[bool; 2]>(), acts);
    let outcome =
        TestRunner::new(config).run(&stories, |(style, [squashes, has_reflogs], acts)| {
            let texts = FILES
                .map(|file| (0..9).map(|line| format!("\t{file} {line}\n")).collect::<String>());
            let world = World::with_commit(&[
                (FILES[0], &texts[0]),
                (FILES[1], &texts[1]),
                (".gitignore", ".worktrees\n"),
            ]);
            world.git("shop", &["worktree", "add", "-qb", "theirs", "../theirs"]);
            let run = world.start("s1", STYLES[style]);
            let (writers, turns, start) = Default::default();
            let mut story =
                Story { world: &world, run, sessions: 1, turn: 0, writers, turns, start, squashes };
            story.begin_turn();
            acts.into_iter().for_each(|(act, file, at)| story.act(act, file, at));
            story.end_session();
            if !has_reflogs {
                world.git("shop", &["reflog", "expire", "--expire=all", "--all"]);
            }
            exact.fetch_add(story.check(), Relaxed);
            Ok(())
        });
    outcome.unwrap();
    assert!(exact.load(Relaxed) > cases as usize / 2, "only {exact:?} files were exact");
}
