use stella_sessions::model::History::{Abandoned, Inherited, Own};
use stella_sessions::model::Trigger::{Notification, Prompt};
use stella_sessions::model::{Depth, Edit, EditAction, EventKind, FileText, Follows, Outcome};
use stella_sessions::model::{Session, ToolKind, ToolOutcome, Turn, Usage};
use stella_sessions::reader::wire::Tokens;
use stella_sessions::reader::{Builder, Json};

use crate::{found, second};

fn read(describe: impl Fn(&mut Builder) + Send + Sync + 'static) -> Session {
    found(describe).read(Depth::Full)
}

fn usage(input: u64, cached: u64, output: u64) -> Option<Usage> {
    Tokens::new(Some(input), Some(output)).cache_apart(Some(cached), None).usage()
}

fn exchange(out: &mut Builder, id: &str) {
    out.mark(id);
    out.turn(Prompt, id);
    out.call().usage = usage(1, 0, 1);
    out.end(Outcome::Completed);
}

/// The type of each event, after its actor.
fn kinds(turn: &Turn) -> Vec<String> {
    let each = turn.events.iter().map(|event| {
        let kind = serde_json::to_value(&event.kind).unwrap()["type"].take();
        format!("{}{}", event.actor.as_deref().unwrap_or_default(), kind.as_str().unwrap())
    });
    each.collect()
}

#[test]
fn a_tool_call_gets_its_kind_subject_and_first_result() {
    let session = read(|out| {
        out.turn(Prompt, "Go");
        out.tool("t", "sh", r#"{"command": "make", "description": "Build"}"#);
        out.result("t", ToolOutcome::Ok, "no rule").exit_code(Some(2));
        out.result("t", ToolOutcome::Ok, "again").exit_code(Some(0));
        out.tool("t", "sh", Json::new(br#""{\"command\":\"make\"}""#));
        out.tool("u", "mcp__db__find", "{}");
    });
    let [failed, reused, mcp] = Vec::from_iter(session.turns[0].tools().map(|it| it.1))[..] else {
        panic!("{session:?}")
    };
    assert_eq!((failed.kind, failed.subject.as_str()), (ToolKind::Shell, "make"));
    assert_eq!((failed.outcome, failed.output.as_str()), (ToolOutcome::Failed, "no rule"));
    assert_eq!((reused.outcome, reused.signature), (ToolOutcome::Unfinished, failed.signature));
    assert_eq!(mcp.kind, ToolKind::Mcp);
}

#[test]
fn edits_are_made_only_for_a_success_and_cut_to_the_depth() {
    let session = found(|out| {
        out.turn(Prompt, "Go");
        for (id, outcome) in [("a", ToolOutcome::Failed), ("b", ToolOutcome::Ok)] {
            out.tool(id, "save", format!(r#"{{"path": "f", "text": "{}"}}"#, "x".repeat(5000)));
            out.result(id, outcome, "").edits(|input| {
                let text = FileText::Verbatim(input.get("text").string()?.into());
                Some(Edit::write("f", text, None))
            });
        }
    });
    assert_eq!(kinds(&session.read(Depth::Totals).turns[0]), ["tool", "tool"]);
    let outline = session.read(Depth::Outline);
    assert_eq!(kinds(&outline.turns[0]), ["tool", "tool", "edit"]);
    let EventKind::Edit(edit) = &outline.turns[0].events[2].kind else { panic!() };
    let EditAction::Write { content: FileText::Verbatim(text), .. } = &edit.action else {
        panic!()
    };
    assert_eq!((edit.tool_call.as_deref(), text.whole_len()), (Some("b"), 5000));
    assert!(!text.is_whole());
}

#[test]
fn turns_off_the_final_branch_are_abandoned() {
    let session = read(|out| {
        ["a", "b", "c"].into_iter().for_each(|id| exchange(out, id));
        out.follow(Some("a"));
        exchange(out, "d");
        out.follow(Some("lost"));
        exchange(out, "e");
        out.rewind_to("e");
    });
    let turns = Vec::from_iter(session.turns.iter().map(|turn| (turn.history, turn.follows)));
    let after = Follows::Turn;
    assert_eq!(turns[..3], [(Own, Follows::Nothing), (Abandoned, after(1)), (Abandoned, after(2))]);
    assert_eq!(turns[3..], [(Own, after(1)), (Abandoned, after(4))]);
}

#[test]
fn what_a_fork_adds_to_an_inherited_turn_counts_in_the_fork() {
    let session = read(|out| {
        out.inherited(true);
        exchange(out, "copied");
        out.inherited(false);
        out.side_call("summarization").usage = usage(2, 0, 1);
        out.call().usage = usage(4, 0, 1);
    });
    let turns = Vec::from_iter(session.turns.iter().map(|turn| (turn.history, turn.trigger)));
    assert_eq!(turns, [(Inherited, Prompt), (Own, Notification)]);
    let own = session.own_events().filter_map(|event| event.call()?.usage);
    assert_eq!(own.map(|usage| usage.input_tokens).sum::<u64>(), 6);
}

#[test]
fn sub_agents_are_merged_by_time_into_the_turn_that_asked() {
    let session = read(|out| {
        out.turn(Prompt, "Go");
        out.at(second(1));
        out.tool("t", "task", r#"{"agent": "helper"}"#);
        out.at(second(5));
        out.result("t", ToolOutcome::Ok, "Did it");
        out.call();
        out.at(second(9));
        exchange(out, "next");
        for (id, times) in [("a ", [2, 4]), ("b ", [3, 6])] {
            out.sub_agent(id, Some("t"), |out| {
                out.turn(Prompt, "Job");
                for time in times {
                    out.at(second(time));
                    out.call();
                }
            });
        }
    });
    let merged = ["tool", "sub_agent", "sub_agent", "a call", "b call", "a call", "call", "b call"];
    assert_eq!(kinds(&session.turns[0]), merged);
    let EventKind::SubAgent(sub) = &session.turns[0].events[1].kind else { panic!() };
    let said = (sub.name.as_deref(), sub.brief.as_str(), sub.summary.as_str());
    assert_eq!(said, (Some("helper"), "Job", "Did it"));
}

#[test]
fn a_sub_agent_that_is_its_own_ancestor_is_a_problem() {
    fn endless(out: &mut Builder) {
        out.sub_agent("again", None, endless);
    }
    assert_eq!(read(endless).problems.len(), 1);
}

#[test]
fn what_comes_between_two_turns_prepares_the_second() {
    let session = read(|out| {
        exchange(out, "a");
        out.injection("reminder", "Today is Monday.");
        exchange(out, "b");
        out.compaction("So far.", None);
        out.side_call("summarization");
        exchange(out, "c");
    });
    assert_eq!(kinds(&session.turns[1]), ["injection", "call", "compaction", "call"]);
}

#[test]
fn a_total_adds_only_what_the_calls_lack() {
    let session = read(|out| {
        out.turn(Prompt, "Go");
        out.call().usage = usage(10, 100, 5);
        out.rest_of(usage(30, 50, 5).unwrap(), None);
        assert!(out.rest_of(usage(30, 100, 5).unwrap(), None).is_none());
    });
    let rest = session.loose_events[0].call().unwrap();
    assert_eq!((rest.usage, rest.is_aggregate), (usage(20, 0, 0), true));
}
