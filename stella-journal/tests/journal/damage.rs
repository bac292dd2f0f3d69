use std::fs;

use jiff::Timestamp;
use stella_journal::{ErrorKind, Journal, Repository};

use crate::support::{Repo, SESSION, files_under, modified, turn};

#[test]
fn a_damaged_blob_costs_one_file() {
    let repo = Repo::new();
    repo.snapshot(0);
    repo.write("bad", "1\n").write("good", "2\n").snapshot(1);
    repo.damage("HEAD:bad");

    let journal = repo.journal();
    let points = journal.snapshots(SESSION).whole().unwrap();
    let changes = journal.changes(points[0], points[1]).whole().unwrap();
    let error = journal.patch(&changes[0], 3).unwrap_err();
    assert_eq!((error.kind, error.path), (ErrorKind::Malformed, repo.git_dir()));
    assert_eq!(journal.patch(&changes[1], 3).unwrap()[0].line_counts(), Some((1, 0)));
}

#[test]
fn a_blob_over_the_limit_is_listed_and_not_read() {
    let repo = Repo::new();
    repo.snapshot(0);
    let big = fs::File::create(repo.root().join("big")).unwrap();
    big.set_len(stella_diff::MAX_FILE_SIZE as u64 + 1).unwrap();
    repo.snapshot(1);

    let journal = repo.journal();
    let points = journal.snapshots(SESSION).whole().unwrap();
    let change = journal.changes(points[0], points[1]).whole().unwrap().remove(0);
    assert_eq!(journal.read(change.after.file().unwrap()).unwrap_err().kind, ErrorKind::TooLarge);
    assert_eq!(
        journal.patch(&change, 3).unwrap()[0].skipped(),
        Some(stella_diff::Skipped::TooLarge)
    );
}

#[test]
fn truncated_and_flipped_files_never_panic_and_never_give_wrong_bytes() {
    let repo = Repo::new();
    let versions: Vec<String> = (0..4).map(|n| format!("{}{n}\n", "a line\n".repeat(40))).collect();
    for (version, number) in versions.iter().zip(1..) {
        repo.write("src/a", version).snapshot(0);
        repo.git(&["update-ref", &format!("refs/stella/{SESSION}/turn/{number}"), "HEAD"]);
        if number == 3 {
            repo.git(&["-c", "gc.writeCommitGraph=false", "gc", "-q"]);
        }
    }
    let turns = [0; 3].map(|_| turn(0, 0, [modified("src/a")]));
    let read_all = || {
        if let Ok(Some(repository)) = Repository::open(repo.root()) {
            for commit in repository.commits(Timestamp::MIN, ["0000000"]).items {
                let file = repository.file(&format!("{:.7}", commit.id), "src/a").ok().flatten();
                assert!(file.is_none_or(|file| versions.iter().any(|v| v.as_bytes() == file)));
            }
        }
        let Ok(Some(journal)) = Journal::open(repo.git_dir()) else { return 0 };
        journal.marks(SESSION);
        let changes = journal.timeline(SESSION, &turns).items.into_iter().flat_map(|t| t.changes);
        let contents = changes.filter_map(|change| journal.read(change.after.file()?).ok());
        contents.inspect(|file| assert!(versions.iter().any(|v| v.as_bytes() == file))).count()
    };
    assert_eq!(read_all(), 3);

    for (path, bytes) in files_under(&repo.git_dir()) {
        let replace = |bytes: &[u8]| {
            fs::remove_file(&path).unwrap();
            fs::write(&path, bytes).unwrap();
        };
        let in_pack = path.parent().unwrap().ends_with("pack");
        for offset in (0..bytes.len()).step_by(if in_pack { 3 } else { 29 }) {
            let mut flipped = bytes.clone();
            flipped[offset] ^= 1 << (offset % 8);
            for damaged in [&flipped[..], &bytes[..offset]] {
                replace(damaged);
                read_all();
            }
        }
        replace(&bytes);
    }
}
