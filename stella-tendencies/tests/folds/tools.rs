use stella_sessions::model::ToolOutcome::{self, *};
use stella_sessions::model::{Event, Fact};
use stella_tendencies::tools::{Failure, Recipes, ToolStats};

use crate::build::*;

fn stats(turns: Vec<Vec<Event>>) -> ToolStats {
    let session = session("s", turns);
    ToolStats::of_turns(&session, &session.turns, 2)
}

fn timed(outcome: ToolOutcome, ms: u64) -> Event {
    tool("bash", outcome).with_tool(|tool| tool.duration_ms = Some(ms))
}

#[test]
fn percentiles_take_an_element_and_leave_out_calls_that_did_not_finish() {
    let mut events: Vec<_> = (1..=9).map(|ms| timed(Ok, ms)).collect();
    events.extend([
        timed(Failed, 10),
        timed(Unfinished, 0),
        timed(Abandoned, 999),
        tool("wait", Unfinished),
    ]);
    let rows = stats(vec![events]).rows();
    let [bash, wait] = &rows[..] else { panic!("{rows:?}") };
    assert_eq!((bash.calls, bash.errors, bash.abandoned, bash.unfinished), (12, 1, 1, 1));
    assert_eq!([bash.p50_ms, bash.p90_ms, bash.p99_ms, bash.max_ms], [6, 10, 10, 10].map(Some));
    assert_eq!((wait.p50_ms, wait.max_ms, wait.bytes_out), (None, None, None));
}

#[test]
fn a_sequence_crosses_no_turn_or_actor_and_parallel_calls_are_one_step() {
    let (ask, run) = (|| call(1, 0), |name| tool(name, Ok));
    let inner = run("grep").with_tool(|tool| tool.parent = Some("script".into()));
    let script = run("exec").with_tool(|tool| tool.id = "script".into());
    let stats = stats(vec![
        vec![ask(), run("read"), run("grep"), run("read"), ask(), run("edit")],
        vec![ask(), run("task"), ask().by("sub"), run("read").by("sub"), ask(), script, inner],
    ]);
    let found = stats.sequences(1).into_iter().map(|s| format!("{} at {}", s.sequence, s.address));
    assert_eq!(found.collect::<Vec<_>>(), ["grep + read → edit at s:1:1", "task → grep at s:2:1"]);
    assert_eq!(stats.sequences(2), []);
}

#[test]
fn the_failures_of_a_row_are_the_errors_that_it_counts() {
    let failed = |command| ran(command, Failed, "no");
    let turns = vec![
        vec![call(1, 0), failed("make all").inherited(), failed("git push"), tool("read", Failed)],
        vec![call(1, 0), ran("git push", Ok, ""), call(1, 0), ran("make all", Denied, "")],
    ];
    let session = session("s", turns);
    let addresses =
        |all: Vec<Failure<'_>>| Vec::from_iter(all.iter().map(|it| it.address.to_string()));
    let row = &ToolStats::of_turns(&session, &session.turns, 2).rows()[0];
    assert_eq!(row.errors, 2);
    assert_eq!(
        addresses(Failure::of_tool(&session, &session.turns, &row.name)),
        ["s:1:1", "s:2:2"]
    );
    assert_eq!(addresses(Failure::of_command(&session, &session.turns, "git push")), ["s:1:1"]);
}

#[test]
fn denials_are_grouped_by_the_command_that_was_refused() {
    let bash =
        |command: &str, outcome| tool("bash", outcome).with_tool(|t| t.subject = command.into());
    let denials = stats(vec![
        vec![call(1, 0), bash("git push", Denied), bash("make", Failed)],
        vec![call(1, 0), bash("rm -r a", Denied), call(1, 0), bash("rm -r a", Denied)],
    ])
    .denials();
    let found: Vec<_> =
        denials.iter().map(|d| (d.command.as_str(), d.count, d.address.to_string())).collect();
    assert_eq!(found, [("rm -r a", 2, "s:2:2".into()), ("git push", 1, "s:1:1".into())]);
}

#[test]
fn denials_are_unknown_where_they_look_like_failures() {
    let mut session = session("s", vec![vec![tool("bash", Failed)]]);
    session.records = session.records.without(Fact::Denials);
    let stats = ToolStats::of_turns(&session, &session.turns, 2);
    assert_eq!((stats.rows()[0].denied, stats.sessions_lacking(Fact::Denials)), (None, 1));
}

#[test]
fn a_shell_call_goes_under_its_program_and_sub_command() {
    for (line, name) in [
        ("cd shop && git -C src commit -m fix", "git commit"),
        ("CI=1 npm run test:unit -- cart | tail", "npm run test:unit"),
        ("gh pr view 7", "gh pr view"),
        ("python3 -m pytest tests", "python3 -m pytest"),
        ("/usr/bin/grep total cart.py", "grep"),
        ("", "sh"),
    ] {
        let session = session("s", vec![vec![ran(line, ToolOutcome::Ok, "")]]);
        assert_eq!(ToolStats::by_command(&session, &session.turns, 2).rows()[0].name, name);
    }
}

#[test]
fn a_recipe_is_the_longest_run_of_commands_that_succeeded_in_several_sessions() {
    let mut recipes = Recipes::default();
    for (id, lines) in [
        (
            "a",
            &[
                "cargo fmt --all",
                "ls",
                "cargo test -q | tail",
                "git status && git add . && git commit -m 'a b'",
            ][..],
        ),
        ("b", &["cargo fmt --all && cargo test cart", "git add a", "git commit -m c", "git push"]),
        ("c", &["cargo fmt", "!cargo test", "git commit -m d", "!git push"]),
    ] {
        let run = |line: &&str| match line.strip_prefix('!') {
            Some(line) => ran(line, ToolOutcome::Failed, ""),
            None => ran(line, ToolOutcome::Ok, ""),
        };
        let session = session(id, vec![lines.iter().map(run).collect()]);
        recipes.merge(Recipes::of_turns(&session, &session.turns));
    }
    let [recipe] = &recipes.found(2)[..] else { panic!("{:?}", recipes.found(2)) };
    assert_eq!(recipe.commands, ["cargo fmt --all", "cargo test", "git add", "git commit -m"]);
    assert_eq!((recipe.sessions, recipe.address.to_string()), (2, "b:1".into()));
    assert_eq!(
        recipe.example,
        ["cargo fmt --all && cargo test cart", "git add a", "git commit -m c"]
    );
}
