//! Sub-agents that `progress` records repeat.

use serde_json::json;
use stella_sessions::model::{Depth, EventKind};

use crate::build::{Home, Script, kinds};

/// A session, and the sub-agent whose tool calls it repeats.
fn reported() -> (Script, Script) {
    let mut main = Script::new("s");
    main.user("go").tool("m", "launch", "Task", json!({"prompt": "job", "subagent_type": "Plan"}));
    let mut helper = main.sub_agent("h");
    helper.user("job").tool("h1", "t1", "Read", json!({})).tool("h1", "t2", "Read", json!({}));
    helper.result("t1", "").error("t2", "no").tool("h2", "t3", "Grep", json!({})).result("t3", "");
    for message in &helper.lines {
        let data = json!({"type": "agent_progress", "agentId": "h", "message": message});
        main.chained(json!({"type": "progress", "parentToolUseID": "launch", "data": data}));
    }
    main.result("launch", "done").set(json!({"toolUseResult": {"agentId": "h"}})).reply("n", "ok");
    helper.reply("h3", "done");
    (main, helper)
}

#[test]
fn a_sub_agent_with_no_file_is_counted_and_its_missing_end_reported() {
    let home = Home::with([&reported().0]);
    assert_eq!(home.counted(), ["s: m", "s: h1", "s: h2", "s: n"]);
    let session = home.read("s");
    assert_eq!(session.turns[0].tools().filter(|(event, _)| event.actor.is_some()).count(), 3);
    assert!(kinds(&session).any(|kind| {
        matches!(kind, EventKind::SubAgent(sub) if sub.name.as_deref() == Some("Plan"))
    }));
    let (totals, _) = home.find("s").open(Depth::Totals);
    assert!(matches!(&totals.problems[..], [only] if only.message.contains("last reply")));
    assert!(totals.calls().all(|it| it.call.has_context == it.event.actor.is_none()));
}

#[test]
fn each_call_counts_once_however_much_of_the_file_is_left() {
    let (main, mut helper) = reported();
    let whole = Home::with([&main, &helper]);
    assert_eq!((whole.counted().len(), whole.read("s").problems.len()), (5, 0));
    for lines in [5, 1, 0] {
        helper.lines.truncate(lines);
        assert_eq!(Home::with([&main, &helper]).counted().len(), 4, "{lines}");
    }
}

#[test]
fn a_fork_does_not_count_them_again() {
    let (mut main, _) = reported();
    let mut fork = main.queued().fork("f");
    main.lines[0]["timestamp"] = main.lines[1]["timestamp"].clone();
    let home = Home::with([&main, fork.queued().exchange("b")]);
    assert_eq!(home.counted(), ["f: re b", "s: m", "s: h1", "s: h2", "s: n"]);
    assert_eq!(home.read("f").problems, []);
}
