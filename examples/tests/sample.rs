//! The committed sample, against the program that writes it.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use stella_sessions::context::{Baseline, Part};
use stella_sessions::model::{Depth, Fidelity, Liveness};
use stella_sessions::{Catalog, Environment, Found, Scope};

fn committed() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("home").canonicalize().unwrap()
}

fn discover(home: &Path) -> Found {
    let found = Catalog::new(Environment::at(home)).discover(&Scope::All);
    assert_eq!(found.problems, []);
    found
}

/// Every session and context in `home`, with its own path left out.
fn reading(home: &Path) -> Vec<String> {
    let mut lines = Vec::new();
    for found in discover(home).newest_first() {
        let (session, mut contexts) = found.open(Depth::Full);
        let sent: Vec<_> = session.calls().map(|call| contexts.rebuild(call)).collect();
        let text = format!("{session:#?}\n{sent:#?}").replace(home.to_str().unwrap(), "");
        lines.extend(text.lines().map(str::to_owned));
    }
    lines
}

/// The files under `folder` and their text. The bytes of a database or a pack depend on the version
/// of the program that wrote them; the refs stand for the pack, since they name it by content.
fn texts(folder: &Path) -> Vec<(String, String)> {
    let mut all = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (name, path) = (entry.file_name().into_string().unwrap(), entry.path());
        match &*name {
            "objects" | "store.db" => {}
            _ if path.is_dir() => all.extend(texts(&path)),
            _ => all.push((name, fs::read_to_string(path).unwrap())),
        }
    }
    all.sort();
    all
}

#[test]
fn the_committed_sample_reads_the_same_as_a_fresh_one() {
    let folder = tempfile::tempdir().unwrap();
    let fresh = folder.path().canonicalize().unwrap();
    let make = || Command::new(env!("CARGO_BIN_EXE_make-sample")).arg(&fresh).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&make().stderr), "");
    assert_eq!(texts(&fresh), texts(&committed()));
    let (new, old) = (reading(&fresh), reading(&committed()));
    assert_eq!(new.iter().zip(&old).find(|(new, old)| new != old), None);
    assert_eq!(new.len(), old.len());
    assert!(!make().status.success(), "a folder that is not empty is refused");
}

#[test]
fn the_newest_call_shows_a_changed_memory_and_a_cache_miss() {
    let found = discover(&committed());
    let (session, mut contexts) = found.newest_first()[0].open(Depth::Totals);
    let call = session.calls().next_back().unwrap();
    assert_eq!(call.call.usage.unwrap().cache_read_tokens, 0);
    let [old, new] =
        [Baseline::Prev.resolve(call).unwrap(), call].map(|call| contexts.rebuild(call));
    assert_eq!((old.fidelity, new.fidelity), (Fidelity::Exact, Fidelity::Exact));
    let [old, new] = [old, new].map(|context| context.document(Part::Messages));
    let diff = stella_diff::unified_diff(&old, &new, 3);
    assert_eq!((diff.added, diff.removed), (7, 1));
    assert!(diff.to_string().contains("\n-Round half a cent up.\n"));
}

#[test]
fn three_agents_have_sessions_and_one_crashed() {
    let found = discover(&committed());
    let listed = found.newest_first().into_iter().filter(|found| found.listed);
    let sessions = Vec::from_iter(listed.map(|found| found.read(Depth::Totals)));
    let agents = Vec::from_iter(sessions.iter().map(|session| session.agent.name));
    assert_eq!(agents, ["stella", "codex", "claude", "stella", "stella"]);
    let crashed = sessions.iter().filter(|session| session.liveness == Liveness::Crashed);
    assert_eq!(crashed.count(), 1);
    assert!(sessions.iter().all(|session| session.problems.is_empty()));
}
