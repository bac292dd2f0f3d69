//! Git directories that are repacked and pruned.

use std::path::Path;

use super::Archive;
use super::databases::stella_store;
use crate::git;
use crate::support::Home;

const JOURNAL: &str = ".stella/work/shop.git";

/// Points `name` at a new commit that has no parent, and gives its hash.
fn commit(journal: &Path, name: &str, message: &str) -> String {
    let tree = git::run(journal, &["mktree"]);
    let commit = git::run(journal, &["commit-tree", &tree, "-m", message]);
    git::run(journal, &["update-ref", name, &commit]);
    commit
}

#[test]
fn every_ref_and_object_outlasts_packing_and_pruning() {
    let home = Home::new();
    let (archive, journal) = (Archive::of(&home), home.path.join(JOURNAL));
    stella_store(&home, &[("ses-1", "one", 1)]);
    home.write("shop/.stella/private/local-id.json", r#"{"id":"shop"}"#);
    git::run(&home.path, &["init", "-q", "--bare", JOURNAL]);
    let collect = || git::run(&journal, &["gc", "-q", "--prune=now"]);

    let packed = commit(&journal, "refs/stella/packed", "packed, and then deleted");
    collect();
    let loose = commit(&journal, "refs/stella/loose", "deleted");
    let first = commit(&journal, "refs/stella/moved", "moved from");
    archive.update();
    for name in ["refs/stella/packed", "refs/stella/loose"] {
        git::run(&journal, &["update-ref", "-d", name]);
    }
    let moved = commit(&journal, "refs/stella/moved", "moved to, and then packed");
    collect();
    archive.update();
    assert_eq!(archive.update()["copied"], 0);

    let copy = archive.path.join(JOURNAL);
    let refs = git::run(&copy, &["for-each-ref", "--format=%(objectname)"]);
    assert_eq!(Vec::from_iter(refs.lines()), [&loose, &moved, &packed]);
    git::run(&copy, &["cat-file", "-e", &first]);
    git::run(&copy, &["fsck", "--no-dangling"]);
}
