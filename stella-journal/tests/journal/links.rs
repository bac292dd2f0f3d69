use stella_journal::{Activity, Link, LinkOptions};

use crate::support::{Repo, at};

fn links(repo: &Repo, turns: &[Activity]) -> Vec<String> {
    let line = |link: &Link| {
        format!("{} {:?} {}", link.commit.subject, link.turns, link.evidence.as_str())
    };
    let links = repo.repository().links(turns, &LinkOptions::default()).whole().unwrap();
    links.iter().map(line).collect()
}

fn idle(session: &str, from: i64, to: i64) -> Activity {
    Activity::new(session, at(from), at(to))
}

fn editing(session: &str, from: i64, to: i64, path: &str) -> Activity {
    let mut turn = idle(session, from, to);
    turn.changed(path, Some(at(from)));
    turn
}

fn running(session: &str, from: i64, to: i64, command: &str, output: &str) -> Activity {
    let mut turn = idle(session, from, to);
    turn.ran(command, output, None);
    turn
}

#[test]
fn the_turn_that_announced_a_commit_has_it_in_any_time_zone() {
    for zone in ["-0800", "+0000", "+1245"] {
        let repo = Repo::new();
        repo.zone.set(zone);
        let id = repo.write("a", "x").commit(15, "fix");
        let output = format!("[main (root-commit) {id:.7}] fix\n 1 file changed");
        let turns = [editing("b", 0, 20, "a"), running("a", 10, 20, "git commit -m fix", &output)];
        assert_eq!(links(&repo, &turns), ["fix [1] hash_in_output"]);
        assert_eq!(links(&repo, &[idle("a", 10, 20)]), ["fix [0] time_only"]);
    }
}

#[test]
fn a_hash_that_was_merely_printed_is_no_evidence() {
    let repo = Repo::new();
    let (old, new) = (repo.commit(0, "old"), repo.commit(15, "new"));
    let log = format!("{new:.7} new\n{old} old\n");
    let committing = running("a", 10, 20, "git commit -q && git log", &log);
    assert_eq!(links(&repo, &[committing]), ["new [0] hash_in_output"]);
    assert_eq!(links(&repo, &[running("a", 10, 20, "git log", &log)]), ["new [0] time_only"]);
    let quoted = running("a", 30, 40, "cat ci.log", &format!("[main {new:.7}] new"));
    assert_eq!(links(&repo, &[quoted]), [""; 0]);
}

#[test]
fn a_quiet_commit_goes_to_the_turn_that_ran_it() {
    let repo = Repo::new();
    repo.write("a", "x").commit(10, "fix");
    let mut turns = [editing("a", 0, 5, "a"), running("a", 10, 10, "git commit -qam fix", "")];
    assert_eq!(links(&repo, &turns), ["fix [1] time_only"]);
    turns[1].changed("a", None);
    assert_eq!(links(&repo, &turns), ["fix [1] same_files"]);
}

#[test]
fn a_later_commit_goes_to_the_last_turn_whose_files_it_took() {
    let repo = Repo::new();
    repo.write("a", "1").commit(3600, "takes");
    repo.write("a", "2").commit(7200, "own work");
    let turns = [editing("a", 0, 5, "a"), editing("a", 10, 15, "a"), idle("a", 3590, 3610)];
    assert_eq!(links(&repo, &turns), ["takes [1] same_files"]);
}

#[test]
fn files_that_a_turn_committed_itself_do_not_link_it_to_the_next_commit() {
    let repo = Repo::new();
    repo.write("a", "1").commit(10, "own");
    repo.write("a", "2").commit(3600, "next");
    assert_eq!(links(&repo, &[editing("a", 5, 20, "a")]), ["own [0] same_files"]);
}

#[test]
fn ties_stay_ties() {
    let repo = Repo::new();
    repo.commit(15, "whose");
    let turns = [idle("a", 10, 20), idle("b", 0, 12), idle("c", 5, 30)];
    assert_eq!(links(&repo, &turns), ["whose [0, 2] time_only"]);
}

#[test]
fn time_alone_reaches_five_minutes_after_a_turn_and_never_before() {
    let repo = Repo::new();
    for (second, subject) in [(9, "before"), (10, "base"), (320, "soon"), (321, "late")] {
        repo.commit(second, subject);
    }
    assert_eq!(links(&repo, &[idle("a", 10, 20)]), ["soon [0] time_only"]);
}

#[test]
fn a_commit_in_another_repository_or_fetched_from_one_is_not_linked() {
    let (repo, other) = (Repo::new(), Repo::new());
    repo.commit(0, "root");
    other.user.set("stranger");
    let output = format!("[main {:.7}] theirs", other.commit(15, "theirs"));
    assert_eq!(links(&repo, &[running("a", 10, 20, "git -C ../other commit", &output)]), [""; 0]);

    repo.git(&["fetch", "-q", other.root().to_str().unwrap(), "main:refs/remotes/origin/main"]);
    assert_eq!(links(&repo, &[idle("a", 10, 20)]), [""; 0]);
}

#[test]
fn a_commit_in_one_worktree_is_not_linked_by_time_to_a_turn_in_another() {
    let repo = Repo::new();
    repo.commit(0, "root");
    repo.git(&["worktree", "add", "-q", "side"]);
    repo.second.set(15);
    repo.git(&["-C", "side", "commit", "-q", "--allow-empty", "-m", "aside"]);
    let side = stella_journal::Repository::open(repo.root().join("side")).unwrap().unwrap();
    let mut turns = [idle("a", 10, 20), idle("b", 10, 20)];
    turns[0].ran_in(repo.repository().git_dir());
    turns[1].ran_in(side.git_dir());
    assert_eq!(links(&repo, &turns), ["aside [1] time_only"]);
}

#[test]
fn only_commands_that_commit_are_taken_for_such() {
    let commit =
        ["/usr/bin/git commit", "bash -lc 'git commit'", "git -c a='b c' commit", "(git am)"];
    assert!(commit.into_iter().all(Activity::makes_commits));
    let other =
        ["git -C commit status", "git add commit", "echo commit; git status", "legit commit"];
    assert!(!other.into_iter().any(Activity::makes_commits));
}

#[test]
fn a_command_that_only_mentions_committing_does_not_claim_the_hashes_that_it_prints() {
    let repo = Repo::new();
    let log = format!("{:.7} by hand\n", repo.commit(15, "by hand"));
    for mention in [
        "grep -rn \"git commit\" docs",
        "echo 'a; git commit'",
        "cat <<A\ngit commit\nA",
        "# git am",
    ] {
        let turn = running("a", 10, 20, &format!("{mention}\ngit log --oneline -1"), &log);
        assert_eq!(links(&repo, &[turn]), ["by hand [0] time_only"], "{mention}");
    }
}
