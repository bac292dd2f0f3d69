//! What a call was sent.

use serde_json::json;
use stella_sessions::context::{Context, Role};
use stella_sessions::model::{Depth, Fidelity};

use crate::build::Layout::{Early, Legacy, Paginated};
use crate::build::{Home, LAYOUTS, Rollout, function_call, message, output};

/// The context of each call of the session at this place in the order of ids.
fn contexts(home: &Home, session: usize) -> Vec<Context> {
    let (session, mut contexts) = home.found().sessions[session].open(Depth::Totals);
    // Backwards, which is the hard way through a compressed file.
    let mut all: Vec<_> = session.calls().rev().map(|call| contexts.rebuild(call)).collect();
    all.reverse();
    all
}

pub fn texts(home: &Home, session: usize) -> Vec<Vec<String>> {
    let texts = |context: Context| context.messages.into_iter().map(|m| m.content).collect();
    contexts(home, session).into_iter().map(texts).collect()
}

#[test]
fn a_context_is_the_history_before_the_call_and_is_never_called_exact() {
    for layout in LAYOUTS {
        let mut rollout = Rollout::new(layout, 1);
        rollout.start().message("developer", "Rules").typed("Go");
        rollout.item(json!({"type": "ghost_snapshot", "ghost_commit": {"id": "abc"}}));
        rollout.tool("view_image", "{}", json!([{"type": "input_image"}])).reply(20, "Done.");
        let context = contexts(&Home::with(&[&rollout]), 0).pop().unwrap();
        let roles: Vec<_> = context.messages.iter().map(|message| message.role).collect();
        let expected = [Role::System, Role::System, Role::User, Role::Assistant, Role::Tool];
        assert_eq!(roles, expected[usize::from(layout == Early)..]);
        assert!(context.messages.last().unwrap().content.ends_with("\n[image]"));
        assert_eq!(
            (context.fidelity, context.system_recorded),
            (Fidelity::Approximate, layout != Early)
        );
        assert!(context.tools.is_none() && context.notes.concat().contains("tool definitions"));
    }
}

#[test]
fn a_model_that_takes_its_prompt_and_tools_as_items_gets_them_once() {
    let tool = |name| json!({"type": "function", "name": name, "description": "Does it."});
    let tools =
        json!([{"type": "namespace", "name": "team", "tools": [tool("spawn")]}, tool("exec")]);
    let mut rollout = Rollout::new(Paginated, 1);
    rollout.start().item(json!({"type": "additional_tools", "role": "developer", "tools": tools}));
    rollout.message("developer", "Be useful.").typed("Go").reply(10, ".");
    let home = Home::with(&[&rollout]);
    assert_eq!(texts(&home, 0), [["Be useful.", "Go"]]);
    let tools = contexts(&home, 0).remove(0).tools.unwrap();
    assert_eq!(tools.iter().map(|tool| &tool.name).collect::<Vec<_>>(), ["team.spawn", "exec"]);
}

#[test]
fn a_compaction_drops_all_but_what_it_kept() {
    for (layout, opening) in [(Legacy, "Be useful."), (Early, "<user_instructions>")] {
        let mut rollout = Rollout::new(layout, 1);
        rollout.item(message("user", "<user_instructions>")).turn("One", 10);
        rollout.start().compact(20, "One").end().turn("Two", 30);
        let sent = texts(&Home::with(&[&rollout]), 0);
        assert_eq!(sent[1].last().unwrap(), "Re: One");
        assert_eq!(sent[2], [opening, "One", "Summary.", "Two"]);
    }
}

#[test]
fn a_result_recorded_as_json_is_shown_as_its_model_got_it() {
    let json = r#"{"output":"ok","metadata":{"exit_code":0,"duration_seconds":0.5}}"#;
    let plain = "Exit code: 0\nWall time: 0.5 seconds\nOutput:\nok";
    for (kind, sent) in [("function_call_output", json), ("custom_tool_call_output", plain)] {
        let mut rollout = Rollout::new(Early, 1);
        rollout
            .typed("Go")
            .item(json!({"type": kind, "call_id": "c", "output": json}))
            .reply(20, ".");
        assert!(texts(&Home::with(&[&rollout]), 0)[0][1].ends_with(sent), "{kind}");
    }
}

#[test]
fn a_compressed_rollout_gives_the_same_contexts() {
    let mut rollout = Rollout::new(Paginated, 1);
    rollout.turn("One", 10).start().compact(20, "One").end().turn("Two", 30);
    let cold = Home::with(&[]);
    cold.put(
        &format!("{}.zst", rollout.name),
        zstd::encode_all(rollout.text().as_bytes(), 1).unwrap(),
    );
    assert_eq!(texts(&cold, 0), texts(&Home::with(&[&rollout]), 0));
}

#[test]
fn a_file_that_goes_after_it_was_opened_leaves_named_gaps() {
    let home = Home::with(&[Rollout::new(Legacy, 1).turn("One", 10)]);
    let found = home.found().sessions.remove(0);
    let (session, mut contexts) = found.open(Depth::Totals);
    std::fs::remove_file(&found.files()[0]).unwrap();
    let context = contexts.rebuild(session.calls().next().unwrap());
    assert_eq!(context.messages[0].content, "[an item that could not be read]");
    assert_eq!((context.problems.len(), context.system_recorded), (1, false));
}

/// The texts that the last two calls were sent, abridged.
fn abridged(rollout: &Rollout) -> Option<[Vec<String>; 2]> {
    let home = Home::with(&[rollout]);
    let (session, (_, mut contexts)) =
        (home.session(), home.found().sessions[0].open(Depth::Totals));
    let mut calls = session.calls().rev();
    let later = calls.next().unwrap();
    let both = contexts.abridge(calls.next().unwrap(), later)?;
    Some(both.map(|context| context.messages.into_iter().map(|m| m.content).collect()))
}

#[test]
fn abridging_leaves_out_old_work_unless_a_late_output_changes_it() {
    let mut rollout = Rollout::new(Legacy, 1);
    rollout.turn("One", 10).turn("Two", 20).turn("Three", 30);
    let [earlier, later] = abridged(&rollout).unwrap();
    assert_eq!(earlier, ["Be useful.", "One", "Two"]);
    assert_eq!(later, ["Be useful.", "One", "Two", "Re: Two", "Three"]);

    rollout.start().typed("Four").call(40, &[function_call("c", "wait", "{}")], &[]).abort();
    rollout.item(output("other", "It answers no call."));
    rollout.turn("Five", 50).item(output("c", "late")).turn("Six", 60);
    let [earlier, later] = abridged(&rollout).unwrap();
    assert!(earlier.concat().contains("c\naborted") && later.concat().contains("c\nlate"));

    assert_eq!(abridged(rollout.start().compact(70, "Six").end().turn("Seven", 80)), None);
}
