//! Simulated sessions in which a person and a shell change files without a record.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use stella_sessions::edits::ChangedFile;
use stella_sessions::model::{Edit, EditAction, Fidelity};

use crate::script::*;
use crate::support::repeatable;

const PATHS: [&str; 3] = ["f", "g", "h"];

type Tree = BTreeMap<&'static str, String>;

/// What the agent records.
#[derive(Clone, Copy, Debug)]
struct Habits {
    /// Folded text and replacements, rather than hunks.
    folds: bool,
    records_before: bool,
    overwrite_keeps_crlf: bool,
    checkpoints: bool,
    snapshots: bool,
    has_base: bool,
    keeps_times: bool,
}

#[derive(Clone, Copy, Debug)]
enum Act {
    Change,
    Write,
    Delete,
    Move,
    Read,
    /// A command that changes nothing.
    Command,
    Shell(Hidden),
    /// A person acts, and the next turn starts.
    Person(Hidden),
    Rewind,
    NextTurn,
}

#[derive(Clone, Copy, Debug)]
enum Hidden {
    Change,
    Append,
    ToCrlf,
    Delete,
}

struct World {
    script: Script,
    habits: Habits,
    tree: Tree,
    modified: BTreeMap<&'static str, Timestamp>,
    /// The tree at the start and at the end of each turn.
    truth: Vec<(Tree, Tree)>,
    /// Files that were created unrecorded, and whose deletion would undo that without a trace.
    unseen: Vec<&'static str>,
    /// What tools last made of each file in this turn.
    edited: BTreeMap<&'static str, Option<String>>,
    words: usize,
}

impl World {
    fn new(habits: Habits) -> Self {
        let files = [("f", "f1;\nf2;\nf3;\nf4;\nf5;\n"), ("g", "g1;\r\ng2;\r\ng3;\ng4;\r\ng5;")];
        let script = if habits.has_base { Script::from_commit(&files) } else { Script::new() };
        let modified = PATHS.map(|path| (path, script.now)).into();
        let tree = files.map(|(path, text)| (path, text.to_owned())).into();
        let (truth, unseen, edited) = Default::default();
        Self { script, habits, tree, modified, truth, unseen, edited, words: 0 }
    }

    fn word(&mut self) -> String {
        self.words += 1;
        format!("w{};", self.words)
    }

    fn set(&mut self, path: &'static str, text: Option<String>) {
        self.modified.insert(path, self.script.now);
        match text {
            Some(text) => self.tree.insert(path, text),
            None => self.tree.remove(path),
        };
    }

    fn start_turn(&mut self) {
        self.script.turn();
        self.edited.clear();
        self.truth.push((self.tree.clone(), self.tree.clone()));
        let text = |path| self.tree.get(path).map(String::as_str);
        if self.habits.checkpoints {
            self.script.checkpoint(&PATHS.map(|path| (path, text(path))));
        } else if self.habits.snapshots {
            self.script
                .snapshot(&Vec::from_iter(self.tree.iter().map(|(path, text)| (*path, &**text))));
        }
    }

    fn act(&mut self, act: Act, file: usize, line: usize) {
        let path = PATHS[file];
        let earlier = self.tree.clone();
        match (act, earlier.get(path).cloned()) {
            (Act::Change, Some(before)) => self.change(path, &before, line),
            (Act::Write | Act::Change, before) => self.write(path, before),
            (Act::Delete, Some(before)) => {
                self.script.edit(delete(path, self.habits.records_before.then_some(&before)));
                self.set(path, None);
            }
            (Act::Move, Some(before)) => {
                let target = PATHS[(file + 1) % PATHS.len()];
                let mut edit = hunks(path, "", "");
                edit.moved_to = Some(target.into());
                self.script.edit(edit);
                self.set(path, None);
                self.set(target, Some(before));
            }
            (Act::Read, Some(text)) => {
                self.script
                    .read(path, if self.habits.folds { folded(&text) } else { verbatim(&text) });
            }
            (Act::Delete | Act::Move | Act::Read, None) => {}
            (Act::Command, _) => drop(self.script.shell("make")),
            (Act::Shell(hidden), _) => {
                let removal = format!("rm {path}");
                self.script.shell(if matches!(hidden, Hidden::Delete) { &removal } else { "make" });
                self.hide(hidden, path, line);
            }
            (Act::Person(_) | Act::Rewind | Act::NextTurn, _) => {
                self.script.tick();
                match act {
                    Act::Person(hidden) => self.hide(hidden, path, line),
                    Act::Rewind => self.rewind(),
                    _ => {}
                }
                self.start_turn();
            }
        }
        if matches!(act, Act::Change | Act::Write | Act::Delete | Act::Move) {
            let changed = PATHS.into_iter().filter(|path| earlier.get(path) != self.tree.get(path));
            self.edited.extend(changed.map(|path| (path, self.tree.get(path).cloned())));
        }
        self.truth.last_mut().unwrap().1 = self.tree.clone();
    }

    fn change(&mut self, path: &'static str, before: &str, line: usize) {
        let (old, new) = (word_in(before, line), self.word());
        let mut after = before.replace(old, &new);
        let edit = if self.habits.folds {
            let is_crlf = 2 * before.matches("\r\n").count() > before.matches('\n').count();
            after = if is_crlf { to_crlf(&after) } else { after.replace("\r\n", "\n") };
            replace(path, self.habits.records_before.then_some(before), old, &new)
        } else {
            hunks(path, before, &after)
        };
        self.script.edit(edit);
        self.set(path, Some(after));
    }

    fn write(&mut self, path: &'static str, before: Option<String>) {
        let mut text: String = (0..4).map(|_| self.word() + "\n").collect();
        let edit = match before {
            Some(before) if self.habits.folds => {
                let action = EditAction::Write { content: folded(&text), existed: Some(true) };
                let mut edit = Edit::new(path, action);
                edit.before = self.habits.records_before.then(|| folded(&before));
                if self.habits.overwrite_keeps_crlf && before.contains("\r\n") {
                    text = to_crlf(&text);
                }
                edit
            }
            _ => write(path, &text, self.habits.folds.then_some(false)),
        };
        self.script.edit(edit);
        self.set(path, Some(text));
    }

    fn hide(&mut self, hidden: Hidden, path: &'static str, line: usize) {
        let word = self.word();
        let after = match (hidden, self.tree.get(path)) {
            (Hidden::Change, Some(text)) => Some(text.replace(word_in(text, line), &word)),
            (Hidden::Append, Some(text)) => Some(format!("{text}{word}")),
            (Hidden::ToCrlf, Some(text)) => Some(to_crlf(text)),
            (Hidden::Delete, _) if self.unseen.contains(&path) => return,
            (Hidden::Delete, _) => None,
            (_, None) => {
                self.unseen.push(path);
                Some(word + "\n")
            }
        };
        self.set(path, after);
    }

    /// Puts back the files that tools changed in the last turn.
    fn rewind(&mut self) {
        let start = self.truth.last().unwrap().0.clone();
        for (path, edited) in self.edited.clone() {
            if edited.as_ref() != start.get(path) {
                self.set(path, start.get(path).cloned());
                self.unseen.push(path);
            }
        }
    }

    fn finish(&mut self) {
        for (path, text) in &self.tree {
            match self.habits.keeps_times {
                true => self.script.leave_at(path, text, self.modified[path]),
                false => self.script.leave(path, text),
            };
        }
    }

    /// Checks every claim of the replay against the truth, and counts the exact files.
    fn check(&self) -> usize {
        let replay = self.script.replay();
        let at = |tree: &Tree, path: &str| content(tree.get(path).map(String::as_str));
        let is_exact = |file: &&ChangedFile| file.fidelity == Fidelity::Exact;
        let mut exact = 0;
        for (turn, (start, end)) in (1..).zip(&self.truth) {
            let changes = replay.turn(turn);
            for file in changes.files.iter().filter(is_exact) {
                let truth = (at(start, &file.path), at(end, &file.path));
                assert_eq!(
                    sides(file),
                    (shown(&truth.0), shown(&truth.1), None),
                    "{turn} {}",
                    file.path
                );
                exact += 1;
            }
            for path in PATHS {
                let is_listed = changes.files.iter().any(|file| file.path == path);
                let is_changed = start.get(path) != end.get(path);
                assert!(is_listed || !is_changed || !changes.is_complete(), "{turn} misses {path}");
                let file = replay.file_after(turn, path);
                if file.fidelity == Fidelity::Exact {
                    assert_eq!(shown(&file.content), shown(&at(end, path)), "{path} after {turn}");
                }
            }
        }
        exact
    }
}

fn word_in(text: &str, index: usize) -> &str {
    let words: Vec<&str> =
        text.split_inclusive(';').map(str::trim).filter(|w| !w.is_empty()).collect();
    words[index % words.len()]
}

fn to_crlf(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\n', "\r\n")
}

fn habits() -> impl Strategy<Value = Habits> {
    any::<[bool; 8]>().prop_map(|flags| Habits {
        folds: flags[0],
        records_before: flags[1],
        overwrite_keeps_crlf: flags[2],
        checkpoints: flags[3] && flags[7],
        snapshots: flags[4] && flags[7],
        has_base: flags[5],
        keeps_times: flags[6],
    })
}

fn hidden() -> impl Strategy<Value = Hidden> + Clone {
    prop::sample::select(vec![Hidden::Change, Hidden::Append, Hidden::ToCrlf, Hidden::Delete])
}

fn act() -> impl Strategy<Value = Act> {
    let rare = vec![Act::Write, Act::Delete, Act::Move, Act::Read, Act::Command, Act::Rewind];
    prop_oneof![
        5 => Just(Act::Change),
        2 => Just(Act::NextTurn),
        6 => prop::sample::select(rare),
        2 => hidden().prop_map(Act::Shell),
        2 => hidden().prop_map(Act::Person),
    ]
}

#[test]
fn nothing_hidden_ever_makes_a_wrong_exact() {
    let dirt = prop::option::of((hidden(), 0..PATHS.len()));
    let acts = prop::collection::vec((act(), 0..PATHS.len(), 0..5_usize), 1..14);
    let exact = AtomicUsize::new(0);
    let outcome =
        TestRunner::new(repeatable(600)).run(&(habits(), dirt, acts), |(habits, dirt, acts)| {
            let mut world = World::new(habits);
            if let Some((hidden, file)) = dirt {
                world.hide(hidden, PATHS[file], 4);
            }
            world.start_turn();
            acts.into_iter().for_each(|(act, file, line)| world.act(act, file, line));
            world.finish();
            exact.fetch_add(world.check(), Relaxed);
            Ok(())
        });
    outcome.unwrap();
    assert!(exact.load(Relaxed) > 400, "only {exact:?} files were exact");
}
