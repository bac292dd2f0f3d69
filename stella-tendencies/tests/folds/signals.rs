use stella_sessions::model::ToolOutcome::{self, *};
use stella_sessions::model::{Event, ToolKind};
use stella_tendencies::signals::{Options, Signals};

use crate::build::*;

fn signals(turns: Vec<Vec<Event>>) -> Signals {
    let mut session = session("s", turns);
    session.workspace = Some("/shop".into());
    Signals::of_session(&session, &Options::default())
}

fn of_kind(kind: ToolKind, subject: &str, outcome: ToolOutcome) -> Event {
    tool("t", outcome).with_tool(|tool| (tool.kind, tool.subject) = (kind, subject.into()))
}

#[test]
fn when_every_call_fails_the_error_rate_is_one() {
    let failing = signals(vec![vec![call(1, 0), tool("t", Failed), tool("t", Denied)]]);
    assert_eq!(
        (failing.error_rate, failing.error_count, failing.event_count),
        (Some(1.0), Some(2), 6)
    );
    assert_eq!(signals(vec![vec![call(1, 0)]]).error_rate, None);
}

#[test]
fn only_what_ran_counts() {
    let counts = signals(vec![vec![
        of_kind(ToolKind::Edit, "a", Ok),
        of_kind(ToolKind::Edit, "a", Failed),
        of_kind(ToolKind::Shell, "cd x && git add . && git commit", Ok),
        of_kind(ToolKind::Shell, "git push && gh pr create", Denied),
        of_kind(ToolKind::Skill, "improve-prose", Ok),
    ]]);
    assert_eq!(
        (counts.edit_count, counts.git_count, counts.has_pr_activity),
        (Some(1), Some(1), Some(false))
    );
    let opened = signals(vec![vec![of_kind(ToolKind::Shell, "git push && gh pr create", Ok)]]);
    assert_eq!(opened.has_pr_activity, Some(true));
}

#[test]
fn the_duration_leaves_out_idle_time_and_counts_overlap_once() {
    let turn = |from: i64, to: i64| vec![call(1, 0).second(from * 60), call(1, 0).second(to * 60)];
    let counts = signals(vec![turn(0, 10), turn(2, 4), turn(5, 12), turn(600, 603)]);
    assert_eq!((counts.duration_minutes, counts.elapsed_minutes), (Some(15.0), Some(603.0)));
}

#[test]
fn rework_is_a_run_of_edits_of_one_file_close_in_time() {
    let rework = |minutes: [i64; 4]| {
        let spellings = ["a.py", "/shop/a.py", "./a.py", "b.py\na.py"].into_iter().zip(minutes);
        let edits =
            spellings.map(|(path, minute)| of_kind(ToolKind::Edit, path, Ok).second(minute * 60));
        let found = signals(vec![edits.collect()]).rework;
        found.into_iter().map(|rework| (rework.path, rework.edits)).collect::<Vec<_>>()
    };
    assert_eq!(rework([0, 10, 20, 30]), [("a.py".to_owned(), 4)]);
    assert_eq!(rework([0, 10, 21, 30]), []);
}
