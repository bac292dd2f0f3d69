//! Rollouts that were synced, copied, migrated or imported.

use serde_json::json;
use stella_sessions::model::History::{Abandoned, Inherited, Own};
use stella_sessions::model::{Depth, EventKind, Outcome};

use crate::build::Layout::{Legacy, Paginated};
use crate::build::{Home, LAYOUTS, Rollout, id, picked, prompts, read, sizes};

/// A home with two files of one rollout, the second under the name that a sync tool gives it.
fn synced(first: &Rollout, second: &str) -> Home {
    let home = Home::with(&[first]);
    home.write(
        &format!(".codex/archived_sessions/{}", first.name.replace(".jsonl", " (1).jsonl")),
        second,
    );
    home
}

#[test]
fn a_stale_copy_adds_nothing_and_hides_nothing() {
    for layout in LAYOUTS {
        let stale = Rollout::new(layout, 1).turn("One", 10).clone();
        let fresh = stale.clone().turn("Two", 20).clone();
        let cut = &fresh.text()[..stale.text().len() + 30];
        for home in
            [synced(&stale, &fresh.text()), synced(&fresh, &stale.text()), synced(&fresh, cut)]
        {
            let session = home.session();
            assert_eq!(prompts(&session), [("One", Own), ("Two", Own)]);
            assert_eq!((sizes(&session), session.problems.len()), (vec![10, 20], 0));
            assert_eq!(home.find(&id(1)).last_active(), session.updated_at);
        }
    }
}

#[test]
fn copies_that_went_separate_ways_both_count_and_the_later_one_holds() {
    for layout in LAYOUTS {
        let mut here = Rollout::new(layout, 1).turn("One", 10).clone();
        let mut there = here.clone();
        there.clock += 100;
        here.turn("Here", 20);
        there.turn("There", 20);
        for home in [synced(&here, &there.text()), synced(&there, &here.text())] {
            let session = home.session();
            assert_eq!(prompts(&session), [("One", Own), ("Here", Abandoned), ("There", Own)]);
            assert_eq!(sizes(&session), [10, 20, 20]);

            let (session, mut contexts) = home.find(&id(1)).open(Depth::Full);
            let sent = contexts.rebuild(session.calls().last().unwrap()).messages;
            let texts = Vec::from_iter(sent.iter().map(|message| &*message.content));
            assert!(texts.ends_with(&["One", "Re: One", "There"]), "{texts:?}");
        }
    }
}

/// `rollout` as Codex's migration rewrites it.
fn migrated(rollout: &Rollout) -> Rollout {
    let mut rollout = rollout.clone();
    let own = rollout.lines[0]["payload"]["id"].clone();
    rollout.lines.retain(|line| line["type"] != "session_meta" || line["payload"]["id"] == own);
    let length = rollout.lines.len();
    rollout.lines.iter_mut().zip(0..).for_each(|(line, ordinal)| line["ordinal"] = json!(ordinal));
    let meta = &mut rollout.lines[0]["payload"];
    if meta["source"].is_object() || meta["thread_source"] == "subagent" {
        meta["subagent_history_start_ordinal"] = length.into();
    }
    rollout
}

#[test]
fn a_copy_from_before_a_migration_is_not_counted_again() {
    let mut rollout = Rollout::new(Legacy, 1);
    let old = rollout.turn("One", 10).text();
    let session = synced(&migrated(rollout.turn("Two", 20)), &old).session();
    assert_eq!(
        (prompts(&session), sizes(&session)),
        (vec![("One", Own), ("Two", Own)], vec![10, 20])
    );
}

#[test]
fn a_migrated_sub_agents_own_calls_count_and_its_parents_do_not() {
    // The second sub-agent's id is older than its parent's turn, as when the clock was set back.
    for second in [100, 5] {
        let mut parent = Rollout::new(Legacy, 1);
        parent.clock = 50;
        parent.turn("One", 10);
        let mut child = Rollout::sub_agent(Legacy, second, 1);
        child.clock = 100;
        child.copy(&parent).turn("Help", 7);
        assert_eq!(sizes(&Home::with(&[&parent, &migrated(&child)]).session()), [10, 7]);
    }
    let mut task = Rollout::with_meta(Legacy, 1, json!({"thread_source": "subagent"}));
    assert_eq!(sizes(&read(&migrated(task.turn("Task", 9)))), [9]);
}

#[test]
fn a_patch_with_no_event_is_an_edit_in_a_migrated_rollout() {
    let patch = "*** Begin Patch\n*** Add File: a.txt\n+a\n*** End Patch";
    let mut rollout = Rollout::new(Legacy, 1);
    rollout.start().typed("Add").tool(
        "apply_patch",
        patch,
        "Success. Updated the following files:\n",
    );
    let session = read(&migrated(&rollout));
    assert_eq!(picked(&session, |kind| matches!(kind, EventKind::Edit(_)).then_some(())).len(), 1);
}

#[test]
fn imported_turns_are_another_agents_work() {
    for layout in [Legacy, Paginated] {
        let mut rollout = Rollout::new(layout, 1);
        let turn = "external-import-turn-1";
        rollout.turn = turn.to_owned();
        rollout.event(json!({"type": "task_started", "turn_id": turn}));
        rollout.typed("Theirs").message("assistant", "Done.");
        rollout
            .event(json!({"type": "task_complete", "turn_id": turn, "last_agent_message": null}));
        let session = read(rollout.turn("Ours", 10));
        assert_eq!(prompts(&session), [("Theirs", Inherited), ("Ours", Own)]);
        assert_eq!(
            (session.calls().count(), &session.turns[0].outcome),
            (1, &Some(Outcome::Completed))
        );
    }
}
