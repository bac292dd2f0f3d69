use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};

use stella_journal::{ErrorKind, Journal};

use crate::support::{Repo, SESSION, files_under, show};

#[test]
fn every_kind_of_change_prints_as_git_prints_it_loose_or_packed() {
    let repo = Repo::new();
    for path in ["gone", "run.sh", "to-link", "to-folder", "a.b", "a/b", "a0", "from-folder/x"] {
        repo.write(path, format!("{path}\n"));
    }
    repo.write("dos", "one\r\ntwo\r\n").write("logo", b"\0one").write("bare", "no newline");
    let old = repo.snapshot(0).to_string();
    repo.remove("gone").remove("to-link").remove("to-folder").remove("from-folder/x");
    fs::remove_dir(repo.root().join("from-folder")).unwrap();
    symlink("/etc/passwd", repo.root().join("to-link")).unwrap();
    fs::set_permissions(repo.root().join("run.sh"), PermissionsExt::from_mode(0o755)).unwrap();
    for path in ["to-folder/x", "from-folder", "a.b", "a/b", "a0", "café \"☕\"\t.md"] {
        repo.write(path, "new\n");
    }
    if cfg!(target_os = "linux") {
        repo.write(OsStr::from_bytes(b"latin-\xe9"), b"\xe9\n");
    }
    repo.write("dos", "one\r\n2\n").write("logo", b"\0two").write("bare", "no newline\n");
    let new = repo.write("empty", "").snapshot(1).to_string();
    let expected = repo.feed(&["diff", "--no-renames", "--full-index", &old, &new], b"");

    for _loose_then_packed in 0..2 {
        let journal = repo.journal();
        let points = journal.snapshots(SESSION).whole().unwrap();
        let mut printed = Vec::new();
        for change in journal.changes(points[0], points[1]).whole().unwrap() {
            for patch in journal.patch(&change, 3).unwrap() {
                patch.write_to(&mut printed).unwrap();
            }
        }
        assert_eq!(printed.escape_ascii().to_string(), expected.escape_ascii().to_string());
        repo.git(&["gc", "-q"]);
    }
}

#[test]
fn marks_sort_as_numbers_and_a_loose_ref_beats_a_packed_one() {
    let repo = Repo::new();
    for number in [1, 2, 10] {
        repo.mark(number.into(), number);
    }
    repo.git(&["update-ref", "refs/stella/ses-10/turn/3", "HEAD"]);
    repo.git(&["pack-refs", "--all"]);
    let moved = repo.mark(20, 2);

    let marks = repo.journal().marks(SESSION).whole().unwrap();
    assert_eq!(marks.iter().map(|mark| mark.number).collect::<Vec<_>>(), [1, 2, 10]);
    assert_eq!(marks[1].point.id, moved);
    assert_eq!(repo.journal().sessions().whole().unwrap(), ["ses-1", "ses-10"]);
}

#[test]
fn only_the_reserved_folder_itself_is_left_out() {
    let repo = Repo::new();
    repo.snapshot(0);
    repo.write(".stella-journal/checkpoint.json", "{}")
        .write(".stella-journal.md", "x")
        .snapshot(1);

    let journal = repo.journal();
    let points = journal.snapshots(SESSION).whole().unwrap();
    let changes = journal.changes(points[0], points[1]).whole().unwrap();
    assert_eq!(show(&journal, &changes), ".stella-journal.md: - > x");
    assert_eq!(journal.file(points[1], ".stella-journal/checkpoint.json"), Ok(None));
}

#[test]
fn absent_unreadable_and_empty_are_three_answers() {
    let repo = Repo::new();
    assert!(Journal::open(repo.root().join("none.git")).unwrap().is_none());
    assert_eq!(Journal::open(repo.root()).unwrap_err().kind, ErrorKind::Unreadable);
    assert_eq!(repo.journal().snapshots(SESSION).whole(), Ok(Vec::new()));
}

#[test]
fn dots_and_links_lead_nowhere_else() {
    let repo = Repo::new();
    repo.write("real/secret", "x");
    symlink("real", repo.root().join("link")).unwrap();
    repo.snapshot(0);

    let journal = repo.journal();
    let point = journal.snapshots(SESSION).whole().unwrap()[0];
    for path in ["link/secret", "real/../real/secret", "../real/secret", "/real/secret", "real"] {
        assert_eq!(journal.file(point, path), Ok(None), "{path}");
    }
    assert_eq!(journal.read(&journal.file(point, "link").unwrap().unwrap()).unwrap(), b"real");
    for session in ["..", "../heads", "a/../ses-1", ""] {
        assert_eq!(journal.marks(session).whole().unwrap_err().kind, ErrorKind::Unsafe);
    }
}

#[test]
fn a_tree_that_names_its_parent_folder_yields_no_such_path() {
    let repo = Repo::new();
    repo.write("kept", "x").snapshot(0);
    let entry = format!("040000 tree {}\t..\n", repo.id("HEAD^{tree}"));
    let tree = String::from_utf8(repo.feed(&["mktree"], entry.as_bytes())).unwrap();
    let commit = repo.git(&["commit-tree", "-p", "HEAD", "-m", "turn snapshot", tree.trim()]);
    repo.git(&["update-ref", "refs/stella/ses-1/tree", &commit]);

    let journal = repo.journal();
    let points = journal.snapshots(SESSION).whole().unwrap();
    let changes = journal.changes(points[0], points[1]);
    assert_eq!(show(&journal, &changes.items), "kept: x > -");
    assert_eq!(changes.problems[0].kind, ErrorKind::Unsafe);
    assert_eq!(journal.file(points[1], "../kept"), Ok(None));
}

#[test]
fn the_cheap_test_finds_a_change_that_was_undone_and_no_other() {
    let repo = Repo::new();
    repo.write("a", "1").write("b", "1").snapshot(0);
    repo.write("a", "2").snapshot(1);
    repo.write("a", "1").snapshot(2);
    let answers = ["a", "b", "c"].map(|path| repo.journal().may_have_changed(SESSION, path));
    assert_eq!(answers, [true, false, false]);
}

#[test]
fn a_read_leaves_the_directory_byte_identical() {
    let repo = Repo::new();
    repo.write("a", "1").snapshot(0);
    repo.git(&["gc", "-q"]);
    repo.write("a", "2").snapshot(1);
    let before = files_under(repo.root());

    let journal = repo.journal();
    let points = journal.snapshots(SESSION).whole().unwrap();
    assert_eq!(show(&journal, &journal.changes(points[0], points[1]).items), "a: 1 > 2");
    assert_eq!(repo.repository().commits(jiff::Timestamp::MIN, []).whole().unwrap().len(), 2);
    assert_eq!(files_under(repo.root()), before);
}
