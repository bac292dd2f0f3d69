//! Finding sessions, and how they stand.

use std::path::Path;

use serde_json::json;
use stella_sessions::model::{Depth, Liveness, Status};
use stella_sessions::process::{Process, ProcessProbe};
use stella_sessions::{Catalog, Environment, Projects, Scope, Workspace};

use crate::build::Layout::{Legacy, Paginated};
use crate::build::{Home, Rollout, id, message, sizes};

fn with_turn(second: u64) -> Rollout {
    Rollout::new(Paginated, second).turn("Go", second).clone()
}

#[test]
fn archived_and_compressed_rollouts_are_found_and_two_copies_count_once() {
    let [plain, cold, archived] = [10, 20, 30].map(with_turn);
    let home = Home::with(&[&plain]);
    for (name, rollout) in [(&plain.name, &Rollout::new(Paginated, 10)), (&cold.name, &cold)] {
        home.put(&format!("{name}.zst"), zstd::encode_all(rollout.text().as_bytes(), 1).unwrap());
    }
    home.write(&format!(".codex/archived_sessions/{}", archived.name), archived.text());
    let sessions = home.sessions();
    assert_eq!(sessions.iter().flat_map(sizes).collect::<Vec<_>>(), [10, 20, 30]);
    assert_eq!(sessions[2].status, Some(Status::Archived));
    for (found, session) in home.found().sessions.iter().zip(&sessions) {
        assert_eq!(found.last_active(), session.updated_at);
    }
}

#[test]
fn a_session_has_its_last_title_and_the_commit_it_began_at() {
    let home = Home::with(&[&with_turn(1)]);
    let naming = |name| format!("{}\n", json!({"id": id(1), "thread_name": name}));
    home.write(".codex/session_index.jsonl", naming("First") + "damaged\n" + &naming("Second"));
    let session = home.session();
    assert_eq!(session.title.as_deref(), Some("Second"));
    assert_eq!(session.checkout.commit.as_deref(), Some("c0ffee"));
    assert_eq!(session.turns[0].branch.as_deref(), Some("main"));
    assert_eq!(session.resume_command, Some(format!("codex resume {}", id(1))));
}

#[test]
fn the_variable_moves_the_folder_and_a_workspace_has_only_its_own() {
    let home = Home::with(&[&with_turn(1)]);
    for (second, cwd) in [(10, "/work/shop/src"), (20, "/work/shopping")] {
        let rollout = Rollout::with_meta(Legacy, second, json!({"cwd": cwd}));
        home.write(&format!("other/sessions/{}", rollout.name), rollout.text());
    }
    let environment =
        Environment::at(home.path()).with_variable("CODEX_HOME", home.path().join("other"));
    let scope = Scope::Workspace(Workspace::around(&environment, Path::new("/work/shop")));
    let found = Catalog::new(environment).discover(&scope);
    assert_eq!(found.sessions.iter().map(|session| &session.id).collect::<Vec<_>>(), [&id(10)]);
}

#[test]
fn a_removed_worktree_is_tied_to_its_project_by_its_remote_or_its_commit() {
    let commit = |digit: &str| digit.repeat(40);
    let remote = "https://example.org/shop.git";
    for (tie, other) in [(Some(remote), Some("https://example.org/other.git")), (None, None)] {
        let started = |second, cwd: &str, digit, url: Option<&str>| {
            let git =
                json!({"commit_hash": commit(digit), "branch": "main", "repository_url": url});
            Rollout::with_meta(Legacy, second, json!({"cwd": cwd, "git": git}))
        };
        let tree = |name| format!("/home/dev/.codex/worktrees/{name}/shop");
        let home = Home::with(&[
            &started(1, "/work/shop", "a", tie),
            &started(2, "/work/shop", "b", tie),
            &started(3, &tree("1a"), if tie.is_some() { "c" } else { "a" }, tie),
            &started(4, "/work/other", "d", other),
            &started(5, &tree("2b"), "d", other),
        ]);
        let found = home.found();
        let projects = Projects::new(&Environment::at(home.path()), &found);
        let project = |name| &projects.of(tree(name).as_ref()).unwrap().recorded;
        assert_eq!(
            [project("1a"), project("2b")],
            [Path::new("/work/shop"), Path::new("/work/other")]
        );
        assert_eq!(home.find(&id(3)).read(Depth::Totals).checkout.remote.as_deref(), tie);
    }
}

#[test]
fn a_rollout_is_claimed_anywhere_with_the_relatives_beside_it() {
    let home = Home::with(&[]);
    let child = Rollout::sub_agent(Paginated, 100, 1).turn("Help", 7).clone();
    home.write(&format!("copies/{}", child.name), child.text());
    let file = home.write("copies/bug-report.jsonl", with_turn(1).text());
    let session = home.catalog().claim(&file).unwrap().read(Depth::Totals);
    assert_eq!((&session.id, sizes(&session)), (&id(1), vec![1, 7]));
}

#[test]
fn another_programs_file_is_not_claimed() {
    let home = Home::with(&[]);
    let catalog = home.catalog().with_agents(|agent| agent.name == "codex");
    for line in [
        json!({"type": "user", "sessionId": "s", "uuid": "u", "message": message("user", "Hi")}),
        json!({"id": "1", "timestamp": "2026-01-01T00:00:00Z", "type": "gemini", "content": "Hi"}),
        json!({"type": "thread.started", "thread_id": id(1)}),
        json!({"type": "turn", "payload": {"id": "1"}}),
        message("user", "Hi"),
    ] {
        assert!(catalog.claim(&home.write("file.jsonl", format!("{line}\n"))).is_err(), "{line}");
    }
}

/// Gives one answer about locks and another about open files.
#[derive(Debug)]
struct Probe(Option<bool>, Option<bool>);

impl ProcessProbe for Probe {
    fn process(&self, _: u32) -> Process {
        Process::Unknown
    }

    fn is_locked(&self, _: &Path) -> Option<bool> {
        self.0
    }

    fn is_being_written(&self, _: &Path) -> Option<bool> {
        self.1
    }
}

/// This machine, with Codex's folder in `home`.
fn in_place(home: &Home) -> Environment {
    Environment::current().with_variable("CODEX_HOME", home.path().join(".codex"))
}

fn standing(environment: Environment) -> (Liveness, Option<Status>) {
    let catalog = Catalog::new(environment).with_agents(|agent| agent.name == "codex");
    let session = catalog.discover(&Scope::All).sessions[0].read(Depth::Totals);
    (session.liveness, session.status)
}

#[test]
fn liveness_comes_from_the_lock_or_else_from_the_open_file() {
    use Liveness::{Crashed, Ended, Live, Unknown};
    for (layout, lock, is_busy, probe, expected) in [
        (Paginated, 1, true, Probe(Some(true), None), (Live, Some(Status::InProgress))),
        (Paginated, 1, false, Probe(Some(true), None), (Live, Some(Status::NeedsInput))),
        (Paginated, 1, false, Probe(Some(false), None), (Crashed, Some(Status::Error))),
        (Paginated, 1, true, Probe(None, None), (Unknown, None)),
        (Paginated, 2, false, Probe(Some(true), None), (Ended, Some(Status::Complete))),
        (Legacy, 2, true, Probe(None, Some(true)), (Live, Some(Status::InProgress))),
        (Legacy, 2, true, Probe(None, Some(false)), (Crashed, Some(Status::Error))),
        (Legacy, 2, false, Probe(None, Some(false)), (Ended, Some(Status::Complete))),
        (Legacy, 2, true, Probe(None, None), (Unknown, None)),
    ] {
        let mut rollout = Rollout::new(layout, 1);
        rollout.turn("One", 10);
        if is_busy {
            rollout.start().typed("Two");
        }
        let home = Home::with(&[&rollout]);
        home.write(&format!(".codex/thread-writer-locks/{}.lock", id(lock)), "");
        assert_eq!(standing(in_place(&home).with_probe(probe)), expected);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_real_lock_is_seen_while_it_is_held() {
    let home = Home::with(&[&with_turn(1)]);
    let lock = home.write(&format!(".codex/thread-writer-locks/{}.lock", id(1)), "");
    let holder = std::fs::File::open(lock).unwrap();
    holder.lock().unwrap();
    assert_eq!(standing(in_place(&home)).0, Liveness::Live);
    holder.unlock().unwrap();
    assert_eq!(standing(in_place(&home)).0, Liveness::Crashed);
}

#[test]
fn a_copy_taken_in_mid_turn_has_not_crashed() {
    for layout in [Legacy, Paginated] {
        let home = Home::with(&[Rollout::new(layout, 1).start().typed("Go")]);
        if layout == Paginated {
            home.write(&format!(".codex/thread-writer-locks/{}.lock", id(1)), "");
        }
        let copy = Environment::at(home.path()).with_probe(Probe(Some(false), Some(false)));
        assert_eq!(standing(copy), (Liveness::Unknown, None));
    }
}
