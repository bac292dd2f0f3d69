//! Stores that are older or newer than the reader.

use stella_sessions::model::{Depth, Fact, Fidelity, Trigger};

use super::{Home, SESSION, Writer};
use crate::support::skeleton;

/// What takes a store back from each version to the one before.
const UNDO: [(u32, &str); 9] = [
    (28, "ALTER TABLE tool_calls DROP event_seq"),
    (27, "UPDATE executions SET kind = 'reflection' WHERE kind = 'system'"),
    (25, "ALTER TABLE tool_calls DROP error_class"),
    (22, "ALTER TABLE executions DROP journal_era"),
    (18, "ALTER TABLE tool_calls DROP state"),
    (
        16,
        "ALTER TABLE step_receipt DROP compiled_frame_id; ALTER TABLE step_receipt DROP frame_hash",
    ),
    (15, "ALTER TABLE step_manifest DROP call_id"),
    (
        11,
        "DROP TABLE step_receipt; DROP TABLE step_manifest; DROP TABLE context_blocks;
         DELETE FROM events WHERE event_type IN ('step_manifest', 'block_registered')",
    ),
    (9, "ALTER TABLE telemetry DROP usage_complete; ALTER TABLE telemetry DROP call_role"),
];

fn at_version(version: u32) -> Home {
    let home = Home::with_store(Writer::history);
    for (_, undo) in UNDO.iter().filter(|(added_in, _)| *added_in > version) {
        home.alter(undo);
    }
    home.alter(&format!("PRAGMA user_version = {version}"));
    home
}

fn reported(home: &Home) -> Vec<String> {
    let problems =
        home.discover("shop").problems.into_iter().chain(home.read(Depth::Full).problems);
    problems.map(|problem| problem.message).collect()
}

#[test]
fn every_version_gives_the_same_turns_calls_and_tool_calls() {
    let current = skeleton(&at_version(29).read(Depth::Full));
    for version in [8, 13, 20, 29] {
        let home = at_version(version);
        for depth in [Depth::Totals, Depth::Full] {
            assert_eq!(skeleton(&home.read(depth)), current, "version {version}");
        }
        let reflection = home.discover("shop").sessions[1].read(Depth::Totals);
        assert_eq!(reflection.turns[0].trigger, Trigger::Housekeeping);
    }
}

#[test]
fn each_version_declares_what_it_can_tell() {
    let facts = [Fact::Usage, Fact::ToolCalls, Fact::Requests, Fact::Denials];
    let told =
        |version| facts.map(|fact| at_version(version).read(Depth::Totals).records.has(fact));
    assert_eq!(told(8), [true, true, false, false]);
    assert_eq!(told(13), [true, true, true, false]);
    assert_eq!(told(29), [true; 4]);
    assert_eq!(reported(&at_version(29)), [""; 0]);
    let [gaps] = &reported(&at_version(20))[..] else { panic!("one problem") };
    assert!(
        gaps.contains("executions.journal_era, tool_calls.error_class, tool_calls.event_seq"),
        "{gaps}"
    );
}

#[test]
fn contexts_are_rebuilt_wherever_there_are_receipts() {
    let messages = |version| {
        at_version(version)
            .contexts()
            .into_iter()
            .map(|it| (it.fidelity, it.messages))
            .collect::<Vec<_>>()
    };
    assert_eq!(messages(13), messages(29));
    assert_eq!(messages(20), messages(29));
    let too_old = &at_version(8).contexts()[0];
    assert_eq!(too_old.fidelity, Fidelity::Unknown);
    assert!(too_old.notes[0].contains("too old to hold receipts"));
}

#[test]
fn unknown_additions_change_nothing() {
    let home = at_version(29);
    let before = (home.read(Depth::Full).turns, home.contexts());
    home.alter(
        "PRAGMA user_version = 41; CREATE TABLE dreams (x); ALTER TABLE executions ADD mood TEXT;
         ALTER TABLE telemetry ADD watts REAL; INSERT INTO events VALUES (1, 999, '', 'dream', '{}');
         UPDATE events SET payload = '{\"extra\":[{}],' || substr(payload, 2) WHERE seq < 999",
    );
    assert_eq!((home.read(Depth::Full).turns, home.contexts()), before);
    assert_eq!(reported(&home), [""; 0]);
}

#[test]
fn a_missing_table_or_column_blanks_only_its_own_figure() {
    let facts = [Fact::Usage, Fact::Cost, Fact::ToolCalls, Fact::Skills, Fact::Retries];
    for (change, name, lost) in [
        ("DROP TABLE telemetry", "telemetry", Some(Fact::Usage)),
        ("ALTER TABLE telemetry DROP cost_usd", "telemetry.cost_usd", Some(Fact::Cost)),
        ("DROP TABLE tool_calls", "tool_calls", Some(Fact::ToolCalls)),
        ("DROP TABLE skill_usage", "skill_usage", Some(Fact::Skills)),
        ("DROP TABLE events", "events", Some(Fact::Retries)),
        ("DROP TABLE files_touched", "files_touched", None),
    ] {
        let home = at_version(29);
        home.alter(change);
        for depth in [Depth::Totals, Depth::Full] {
            let session = home.read(depth);
            assert_eq!(
                facts.map(|fact| session.records.has(fact)),
                facts.map(|fact| Some(fact) != lost),
                "{name}"
            );
            assert_eq!(session.turns[0].line_counts.is_some(), lost.is_some(), "{name}");
            assert_eq!(
                (session.calls().count(), session.turns[0].tools().count()),
                (8, 2),
                "{name}"
            );
        }
        let [gap] = &reported(&home)[..] else { panic!("one problem for {name}") };
        assert!(gap.contains(&format!("lacks {name},")), "{gap}");
    }
}

#[test]
fn before_sessions_every_execution_stands_alone() {
    let home = at_version(7);
    home.alter("DROP INDEX by_session; ALTER TABLE executions DROP session_id");
    let found = home.discover("shop");
    let read: Vec<_> = found
        .sessions
        .iter()
        .map(|it| (it.listed, it.read(Depth::Totals).turns[0].trigger))
        .collect();
    assert_eq!(
        read,
        [(false, Trigger::Prompt), (false, Trigger::Housekeeping), (false, Trigger::Prompt)]
    );
}

#[test]
fn an_execution_without_rows_is_read_from_its_events() {
    let home = at_version(20);
    let before = skeleton(&home.read(Depth::Full));
    home.alter("DELETE FROM tool_calls WHERE execution_id = 1; DELETE FROM telemetry WHERE execution_id = 3");
    for depth in [Depth::Totals, Depth::Full] {
        assert_eq!(skeleton(&home.read(depth)), before);
    }
}

#[test]
fn a_stored_link_to_the_journal_is_kept() {
    let home = at_version(21);
    home.alter(&format!(
        "CREATE TABLE session_turn_diffs (session_id, turn, execution_id);
         INSERT INTO session_turn_diffs VALUES ('{SESSION}', 1, 3), ('{SESSION}', 2, NULL)"
    ));
    let turns = home.read(Depth::Outline).turns;
    assert_eq!(turns.iter().map(|turn| turn.journal_turn).collect::<Vec<_>>(), [None, Some(1)]);
}
