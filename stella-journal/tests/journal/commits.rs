use std::fs;

use jiff::Timestamp;
use stella_journal::{ErrorKind, Repository};

use crate::support::{Repo, at};

/// Each subject, with `!` if the commit is unreachable and `<` if it is reverted.
fn listed(repository: &Repository, since: Timestamp, named: &[&str]) -> Vec<String> {
    let commits = repository.commits(since, named.iter().copied()).whole().unwrap();
    let marks = |reachable, reverted| match (reachable, reverted) {
        (false, _) => "!",
        (_, true) => "<",
        _ => "",
    };
    commits
        .iter()
        .map(|c| c.subject.clone() + marks(c.reachable, c.reverted_by.is_some()))
        .collect()
}

#[test]
fn commits_come_oldest_first_and_after_their_parents() {
    let repo = Repo::new();
    repo.commit(0, "old");
    for subject in ["a", "b", "c", "d"] {
        repo.commit(10, subject);
    }
    repo.write("stashed", "x").git(&["stash", "-u"]);
    assert_eq!(listed(&repo.repository(), at(5), &[]), ["a", "b", "c", "d"]);
}

#[test]
fn an_unreachable_commit_is_found_by_the_reflog_or_by_its_hash() {
    let repo = Repo::new();
    repo.commit(0, "kept");
    let dropped = format!("{:.7}", repo.commit(1, "dropped"));
    repo.git(&["reset", "-q", "--hard", "HEAD~"]);
    assert_eq!(listed(&repo.repository(), at(0), &[]), ["kept", "dropped!"]);

    fs::remove_dir_all(repo.git_dir().join("logs")).unwrap();
    assert_eq!(listed(&repo.repository(), at(0), &["abcdef0", "no hash"]), ["kept"]);
    assert_eq!(listed(&repo.repository(), at(0), &[&dropped]), ["kept", "dropped!"]);
    repo.git(&["tag", "-m", "keep", "v1", &dropped]);
    assert_eq!(listed(&repo.repository(), at(0), &[]), ["kept", "dropped"]);
}

#[test]
fn a_revert_counts_until_it_is_reverted() {
    let repo = Repo::new();
    repo.commit(0, "root");
    repo.write("a", "x").commit(1, "add");
    repo.git(&["revert", "--no-edit", "HEAD"]);
    assert_eq!(listed(&repo.repository(), at(1), &[])[0], "add<");
    repo.git(&["revert", "--no-edit", "HEAD"]);
    assert_eq!(listed(&repo.repository(), at(1), &[])[..2], ["add", "Revert \"add\"<"]);
}

#[test]
fn a_linked_worktree_opens_its_repository_even_after_a_move() {
    let (repo, backup) = (Repo::new(), tempfile::tempdir().unwrap());
    repo.commit(0, "root");
    repo.git(&["worktree", "add", "-q", "--detach", "side"]);
    repo.git(&["-C", "side", "commit", "-q", "--allow-empty", "-m", "detached"]);
    let side = Repository::open(repo.root().join("side")).unwrap().unwrap();
    assert_eq!(side.common_dir(), repo.repository().common_dir());
    assert_eq!(listed(&repo.repository(), at(0), &[]), ["root", "detached"]);

    let (old, new) = (repo.root().canonicalize().unwrap(), backup.path().join("moved"));
    fs::rename(&old, &new).unwrap();
    let locate = |path: &std::path::Path| new.join(path.strip_prefix(&old).unwrap_or(path));
    let moved = Repository::open_moved(new.join("side"), locate).unwrap().unwrap();
    assert_eq!(listed(&moved, at(0), &[]), ["root", "detached"]);
}

#[test]
fn a_shallow_clone_is_whole() {
    let repo = Repo::new();
    repo.commit(0, "old");
    repo.write("a", "x").commit(1, "new");
    repo.git(&["clone", "-q", "--no-local", "--depth=1", ".", "clone"]);
    let clone = Repository::open(repo.root().join("clone")).unwrap().unwrap();
    assert_eq!(listed(&clone, at(0), &[]), ["new"]);
}

#[test]
fn blobs_are_found_by_commit_and_path_or_by_abbreviated_id() {
    let repo = Repo::new();
    let commit = repo.write("src/a", "x").commit(0, "add").to_string();
    let repository = repo.repository();
    assert_eq!(repository.file(&commit[..8], "src/a"), Ok(Some(b"x".to_vec())));
    assert_eq!(repository.file(&commit, "src/b"), Ok(None));
    assert_eq!(repository.file("1234567", "src/a").unwrap_err().kind, ErrorKind::Missing);
}

#[test]
fn no_repository_and_an_unsupported_one_are_told_apart() {
    let repo = Repo::new();
    assert!(Repository::open(repo.write("plain/a", "x").root().join("plain")).unwrap().is_none());
    repo.git(&["init", "-q", "--ref-format=reftable", "wide"]);
    let error = Repository::open(repo.root().join("wide")).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Unsupported);
}

#[test]
fn the_head_of_a_past_time_comes_from_the_reflog_or_else_from_history() {
    let repo = Repo::new();
    let (kept, dropped) = (repo.commit(0, "kept"), repo.commit(10, "dropped"));
    repo.second.set(20);
    repo.git(&["reset", "-q", "--hard", "HEAD~"]);
    repo.commit(30, "later");
    let heads = || [-1, 15, 25].map(|second| repo.repository().head_at(at(second)));
    assert_eq!(heads(), [None, Some(dropped), Some(kept)]);
    fs::remove_dir_all(repo.git_dir().join("logs")).unwrap();
    assert_eq!(heads(), [None, Some(kept), Some(kept)]);
}
