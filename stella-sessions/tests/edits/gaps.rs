//! When a turn is complete.

use std::path::Path;

use stella_sessions::edits::{Doubt, GapKind};
use stella_sessions::model::{EventKind, Incident, SubAgent, ToolKind, ToolOutcome, Trigger};
use stella_sessions::{Problem, ProblemKind};

use crate::script::*;

fn gaps(script: &Script, turn: u32) -> Vec<GapKind> {
    script.replay().turn(turn).gaps.iter().map(|gap| gap.kind).collect()
}

#[test]
fn only_what_ran_and_may_write_leaves_a_gap() {
    for (kind, outcome, gap) in [
        (ToolKind::Shell, ToolOutcome::Ok, Some(GapKind::Shell)),
        (ToolKind::Shell, ToolOutcome::Failed, Some(GapKind::Shell)),
        (ToolKind::Shell, ToolOutcome::Unfinished, Some(GapKind::Shell)),
        (ToolKind::Shell, ToolOutcome::Denied, None),
        (ToolKind::Script, ToolOutcome::Ok, Some(GapKind::Tool)),
        (ToolKind::Mcp, ToolOutcome::Ok, Some(GapKind::Tool)),
        (ToolKind::Other, ToolOutcome::Ok, Some(GapKind::Tool)),
        (ToolKind::Edit, ToolOutcome::Ok, Some(GapKind::Edit)),
        (ToolKind::Edit, ToolOutcome::Unfinished, Some(GapKind::Edit)),
        (ToolKind::Edit, ToolOutcome::Failed, None),
        (ToolKind::SubAgent, ToolOutcome::Ok, Some(GapKind::SubAgent)),
        (ToolKind::Read, ToolOutcome::Ok, None),
    ] {
        let mut script = Script::new();
        script.turn().tool(kind, "x", outcome);
        assert_eq!(gaps(&script, 1), Vec::from_iter(gap), "{kind:?} {outcome:?}");
    }
}

#[test]
fn a_command_whose_edits_are_recorded_leaves_no_gap() {
    let mut edit = create("f", "a");
    edit.tool_call = Some("apply".into());
    let mut script = Script::new();
    script.turn().shell("apply").edit(edit);
    assert_eq!(script.replay().turn(1).why_incomplete(), None);
}

#[test]
fn a_temporary_file_is_no_change_unless_it_replaced_another() {
    for (existed, gap) in [(Some(false), None), (None, Some(GapKind::Overwrite))] {
        let mut script = Script::new();
        script.turn().edit(write("f", "a", existed)).edit(delete("f", Some("a")));
        assert_eq!(
            (script.replay().turn(1).files, gaps(&script, 1)),
            (vec![], Vec::from_iter(gap))
        );
    }
}

#[test]
fn the_reason_counts_each_sort_of_gap() {
    let mut script = Script::new();
    script.turn().shell("make").tool(ToolKind::Mcp, "x", ToolOutcome::Ok).turn();
    script.session.turns[1].trigger = Trigger::Shell;
    assert_eq!(
        script.replay().turns(1..=2).why_incomplete().unwrap(),
        "Changes that are not recorded may be missing: 2 shell commands ran, 1 other tool ran."
    );
}

#[test]
fn a_command_that_only_reads_casts_no_doubt_on_a_file() {
    let mut script = Script::new();
    script.turn().edit(create("f", "a\n")).shell("cat f | wc -l");
    assert_eq!(script.change(1).doubt, None);
}

#[test]
fn a_command_left_running_unsettles_later_turns_until_it_ends() {
    for (command, left_running, exit_code, lingers) in [
        ("watch make", true, None, true),
        ("watch make &", false, Some(0), true),
        ("make", true, Some(0), false),
        ("make 2>&1 && make test", false, Some(0), false),
        ("tail -f log", true, None, false),
    ] {
        let mut script = Script::new();
        let tool = script.turn().shell(command).last_tool();
        (tool.left_running, tool.exit_code, tool.duration_ms) =
            (left_running, exit_code, Some(500));
        script.turn().edit(create("f", "a\n"));
        assert_eq!(gaps(&script, 2), Vec::from_iter(lingers.then_some(GapKind::Background)));
        assert_eq!(script.change(2).doubt, lingers.then_some(Doubt::Command), "{command}");
    }
}

#[test]
fn a_file_found_changed_matters_only_once_the_turn_is_under_way() {
    let found = || EventKind::Disturbance(Incident::new("f"));
    let mut script = Script::new();
    script.turn().event(found()).event(EventKind::Call(Box::default())).edit(create("f", "a\n"));
    assert_eq!((gaps(&script, 1), script.change(1).doubt), (vec![], None));
    script.event(found());
    assert_eq!(gaps(&script, 1), [GapKind::Disturbance]);
    assert_eq!(script.change(1).doubt, Some(Doubt::Command));
}

#[test]
fn an_unreadable_record_costs_its_own_turn() {
    let mut script = Script::new();
    script.turn().edit(create("f", "a\n")).turn().edit(create("g", "a\n")).turn();
    script.tool(ToolKind::Read, "f", ToolOutcome::Ok);
    script
        .session
        .problems
        .push(Problem::new(ProblemKind::Malformed, Path::new("log"), "").on_line(2));
    assert_eq!([1, 2, 3].map(|turn| gaps(&script, turn)), [vec![], vec![GapKind::Damage], vec![]]);
    assert_eq!([1, 2].map(|turn| script.change(turn).doubt), [None, Some(Doubt::Command)]);
}

#[test]
fn a_sub_agent_that_outlives_its_turn_unsettles_the_next() {
    let mut agent = SubAgent::default();
    (agent.id, agent.tool_call) = ("sub".into(), Some("job".into()));
    let mut script = Script::new();
    script.turn().tool(ToolKind::SubAgent, "job", ToolOutcome::Ok);
    script.event(EventKind::SubAgent(Box::new(agent))).actor = Some("sub".into());
    script.tool(ToolKind::Read, "f", ToolOutcome::Ok).edit(create("early", "a"));
    let next_start = script.tick();
    script.edit(create("late", "a")).turn().session.turns[1].started_at = Some(next_start);

    assert_eq!([1, 2].map(|turn| gaps(&script, turn)), [vec![], vec![GapKind::Background]]);
    let doubts: Vec<_> = script.replay().turn(1).files.iter().map(|file| file.doubt).collect();
    assert_eq!(doubts, [None, Some(Doubt::Overlap)]);
}
