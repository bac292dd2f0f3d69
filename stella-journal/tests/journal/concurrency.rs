use stella_journal::Journal;

use crate::support::{Repo, SESSION, show};

#[test]
fn reading_while_git_commits_and_collects_fails_neither_side() {
    const COMMITS: u32 = 24;
    let repo = Repo::new();
    repo.write("src/a", "0").snapshot(0);
    let git_dir = repo.git_dir();
    let long_lived = repo.journal();

    let writer = std::thread::spawn(move || {
        for version in 1..=COMMITS {
            repo.write("src/a", version.to_string()).snapshot(version.into());
            repo.git(&["update-ref", &format!("refs/stella/{SESSION}/turn/{version}"), "HEAD"]);
            if version % 2 == 0 {
                repo.git(&["gc", "-q", "--prune=now"]);
            }
        }
        repo
    });

    let (mut snapshots, mut marks) = (0, 0);
    let mut read = |journal: &Journal| {
        let points = journal.snapshots(SESSION).whole().unwrap();
        let marked = journal.marks(SESSION).whole().unwrap().len();
        assert!(points.len() >= snapshots && marked >= marks, "a ref went back or was missed");
        (snapshots, marks) = (points.len(), marked);
        for (version, pair) in points.windows(2).enumerate().rev().take(3) {
            let changes = journal.changes(pair[0], pair[1]).whole().unwrap();
            assert_eq!(show(journal, &changes), format!("src/a: {version} > {}", version + 1));
        }
    };
    while !writer.is_finished() {
        read(&long_lived);
        read(&Journal::open(&git_dir).unwrap().unwrap());
    }
    let _kept_on_disk = writer.join().unwrap();
    read(&long_lived);
    assert_eq!((snapshots, marks), (COMMITS as usize + 1, COMMITS as usize));
}
