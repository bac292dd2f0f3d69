//! Which findings matter, and what they say.

use stella_sessions::model::ToolOutcome::{Denied, Failed, Ok};
use stella_sessions::model::*;
use stella_tendencies::digest::depth_needed;

use crate::build::*;
use crate::digest::{diagnose, ended};

fn exits(code: i32, command: &str, output: &str) -> Event {
    let outcome = if code == 0 { Ok } else { Failed };
    ran(command, outcome, output).with_tool(|tool| tool.exit_code = Some(code))
}

/// A turn with one reply for each of `tools`.
fn replies(tools: impl IntoIterator<Item = Event>) -> Vec<Event> {
    tools.into_iter().flat_map(|tool| [call(100, 0), tool]).collect()
}

/// Each finding's message, in brackets if it is minor.
fn messages(session: &Session) -> Vec<String> {
    let all = diagnose(session).findings.into_iter();
    all.map(|it| if it.minor { format!("[{}]", it.message) } else { it.message }).collect()
}

fn told(tools: impl IntoIterator<Item = Event>) -> Vec<String> {
    messages(&ended(vec![replies(tools)]))
}

#[test]
fn a_failure_is_minor_once_the_turn_gets_past_it() {
    let (lost, fine) = (|| exits(2, "cat a", "gone"), || exits(0, "ls", ""));
    assert_eq!(told([lost(), fine()]), ["[sh `cat a` exited 2: gone]"]);
    assert_eq!(told([fine(), lost()]), ["sh `cat a` exited 2: gone"]);
    let thrice = ["cat a", "cat b", "cat c"].map(|command| exits(2, command, "gone"));
    assert_eq!(told(thrice.into_iter().chain([fine()])), ["first of 3: sh `cat a` exited 2: gone"]);
}

#[test]
fn tests_and_pushes_are_past_only_once_they_have_run_again() {
    let fine = || exits(0, "ls", "");
    for (failing, again) in [
        ("pytest -q", "uv run pytest a"),
        ("npm run test:unit", "bun test"),
        ("git push", "git push -f"),
    ] {
        let facts = format!("sh `{failing}` exited 1");
        assert_eq!(told([exits(1, failing, ""), fine()]), [facts.as_str()]);
        assert_eq!(told([exits(1, failing, ""), exits(0, again, "")]), [format!("[{facts}]")]);
    }
}

#[test]
fn a_search_that_finds_nothing_is_no_failure() {
    for (command, output) in [
        ("rg -n old", ""),
        ("cd src && git grep old", "Exit code 1\n"),
        ("git status; ps aux | grep node", "clean"),
        ("diff a b", "< one"),
        ("which node && node a.js", ""),
    ] {
        assert_eq!(told([exits(1, command, output)]), [""; 0], "{command}");
    }
    for (code, command, output) in
        [(2, "rg (", "bad"), (1, "make && grep a b", "no rule"), (1, "grep a b | wc", "")]
    {
        assert_eq!(told([exits(code, command, output)]).len(), 1, "{command}");
    }
}

#[test]
fn failing_tests_are_found_behind_a_pipe() {
    for (command, line) in [
        ("go test ./... 2>&1 | tail", "--- FAIL: TestTotal (0.00s)"),
        ("cargo test || true", "test total ... FAILED"),
        ("python -m pytest | tee log", "==== 2 failed, 7 passed in 0.1s ===="),
        ("npx jest; echo done", "Tests: 1 failed, 3 passed, 4 total"),
        ("npm test | tail -3", "2 failing"),
    ] {
        let found = told([exits(0, command, &format!("running\n{line}\nbye"))]);
        assert_eq!(found, [format!("sh `{command}` failed but exited 0: {line}")]);
    }
    for (command, output) in [
        ("cargo test | tail", "test result: ok. 7 passed; 0 failed"),
        ("bun test | tail", "(pass) reports 2 failed tests"),
        ("cat ci.log | tail", "--- FAIL: TestTotal"),
        ("go test ./... && ls", "FAIL is what it prints"),
    ] {
        assert_eq!(told([exits(0, command, output)]), [""; 0], "{command}");
    }
}

#[test]
fn a_test_that_is_made_to_fail_on_purpose_is_minor() {
    let probe = exits(0, "git stash; go test; git stash pop", "--- FAIL: TestA");
    assert!(diagnose(&ended(vec![replies([probe])])).findings[0].minor);
}

#[test]
fn the_message_has_the_line_that_states_the_error() {
    let noise = format!("{}\x1b[31merror: \x1b[0mno such flag\nbye", "Compiling a\n".repeat(200));
    for (output, line) in [
        (noise.as_str(), "error: no such flag"),
        ("Traceback:\n  raise ValueError(x)\nValueError: bad x", "ValueError: bad x"),
        ("warning: failed to load\nok  \tshop/error\n--- FAIL: TestA", "--- FAIL: TestA"),
        ("Exit code 1\nlinting\na.go:3:1: unused x\n1 issue", "a.go:3:1: unused x"),
        ("one\ntwo", "two"),
    ] {
        assert_eq!(told([exits(1, "x", output)]), [format!("sh `x` exited 1: {line}")]);
    }
    let path = format!("/{}cart.py", "folder/".repeat(20));
    let edit =
        ran(&path, Failed, "String not found.\nerror: x").with_tool(|t| t.kind = ToolKind::Edit);
    let message = &told([edit])[0];
    assert!(message.starts_with("sh `…") && message.ends_with("/cart.py`: String not found."));
}

#[test]
fn a_wait_that_sees_a_command_fail_names_the_command() {
    let started =
        exits(0, "make", "").with_tool(|t| (t.left_running, t.exit_code) = (true, Some(2)));
    let wait = exits(2, "", "no rule").with_tool(|tool| tool.kind = ToolKind::Wait);
    assert_eq!(told([started, wait]), ["sh `make` exited 2: no rule"]);
}

#[test]
fn only_a_cut_output_of_a_failure_asks_for_a_second_read() {
    let depth = |code| {
        let long = Depth::Outline.keep(None, &"x".repeat(5000));
        let tool = exits(code, "make", "").with_tool(|tool| tool.output = long).second(5);
        depth_needed(&ended(vec![vec![tool]]), None)
    };
    let at = jiff::Timestamp::from_second(5).unwrap();
    assert_eq!([depth(0), depth(1)], [None, Some(Depth::During(at, at))]);
}

#[test]
fn one_refusal_is_one_finding_with_the_persons_reason() {
    let refused = |command| ran(command, Denied, "The tool use was rejected.");
    let stop = event(EventKind::Interrupt(Incident::default()));
    let stopped = ended(vec![vec![call(1, 0), refused("rm a"), refused("rm b"), stop]]);
    assert_eq!(messages(&stopped), ["sh `rm a` (2 times) was refused, which stopped the turn"]);
    let why = refused("rm a").with_tool(|tool| tool.refusal_reason = Some("keep it".into()));
    assert_eq!(told([why]), ["sh `rm a` was refused by a person: keep it"]);
}

#[test]
fn a_hook_that_fails_in_every_turn_is_one_finding_and_a_fallback_another() {
    let hook = || event(EventKind::Error(Incident::new("hook failed")));
    let switch = event(EventKind::ProviderFallback(with(|it: &mut Box<Fallback>| {
        (it.from, it.to) = ("a".into(), "b".into());
    })));
    let session = ended(vec![vec![hook()], vec![hook(), switch]]);
    assert_eq!(messages(&session), ["2 times: hook failed", "switched from a to b"]);
}

#[test]
fn pressure_is_told_once_for_a_stretch_of_turns_by_the_listed_window() {
    let turns = |sizes: &[u64]| {
        let opus =
            |size| call(size, 0).with_call(|call| call.model = Some("claude-opus-4-5".into()));
        ended(sizes.iter().map(|&size| vec![opus(size)]).collect())
    };
    let expected = "90% of the model's listed window: 180000 of 200000 tokens";
    assert_eq!(messages(&turns(&[100_000, 170_000, 180_000])), [expected]);
    // This session had a larger window than the listed one.
    assert_eq!(messages(&turns(&[180_000, 250_000])), [""; 0]);
}

#[test]
fn an_ordinary_large_read_is_minor() {
    let is_minor = |command, bytes| {
        let tool = exits(0, command, "").with_tool(|tool| tool.output_bytes = Some(bytes));
        diagnose(&ended(vec![vec![tool]])).findings[0].minor
    };
    let found = [is_minor("cat a", 90_000), is_minor("cat a", 200_000), is_minor("make", 90_000)];
    assert_eq!(found, [true, false, false]);
}

#[test]
fn a_hooks_long_output_gives_its_error() {
    let reason = format!("Stop hook failed: {}error: disk full", "copied a\n".repeat(50));
    let session = ended(vec![vec![event(EventKind::Error(Incident::new(reason)))]]);
    assert_eq!(messages(&session), ["Stop hook failed: error: disk full"]);
}

#[test]
fn a_prompt_that_the_next_one_overtook_is_minor() {
    let all = diagnose(&session("s", vec![vec![], vec![call(1, 0)], vec![]])).findings;
    assert_eq!(Vec::from_iter(all.iter().map(|found| found.minor)), [true, false, false]);
}

#[test]
fn a_turn_that_lacks_only_the_record_of_its_end_is_minor() {
    let answer = || event(EventKind::Reply(Note::new("Done.".into())));
    let is_minor = |events| diagnose(&session("s", vec![events])).findings[0].minor;
    assert!(is_minor(vec![call(1, 0), answer()]));
    assert!(!is_minor(vec![call(1, 0), answer(), exits(0, "ls", "")]));
}

#[test]
fn a_blocked_prompt_and_a_stopped_sub_agent_are_one_finding_each() {
    let blocked = event(EventKind::Policy(with(|it: &mut Box<Verdict>| {
        (it.kind, it.subject, it.outcome) = ("blocked".into(), "prompt".into(), "no".into());
    })));
    let stopped = vec![call(1, 0), ran("task", Denied, "no"), ran("rm a", Denied, "no").by("sub")];
    let mut session = ended(vec![vec![blocked], stopped]);
    session.turns[0].outcome = Some(Outcome::Aborted);
    session.turns[1].outcome = Some(Outcome::Cancelled);
    let expected = ["the prompt was blocked: no", "sh `task` was refused, which stopped the turn"];
    assert_eq!(messages(&session), expected);
}
