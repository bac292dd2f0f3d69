//! Sub-agents' work is in the turn that started them, however it is filed.

use serde_json::json;
use stella_sessions::ProblemKind;
use stella_sessions::model::{EventKind, Session, SubAgent};

use crate::build::{Home, PROJECT, Script, kinds, time};

/// The reply and the actor of each call of the first turn.
fn calls(session: &Session) -> Vec<String> {
    let calls = session.turns[0].calls();
    let named =
        calls.map(|(event, call)| (call.response_id.clone().unwrap(), event.actor.as_deref()));
    named.map(|(reply, actor)| format!("{reply} by {}", actor.unwrap_or("main"))).collect()
}

fn sub_agents(session: &Session) -> Vec<&SubAgent> {
    let started = kinds(session).filter_map(|kind| match kind {
        EventKind::SubAgent(sub_agent) => Some(&**sub_agent),
        _ => None,
    });
    started.collect()
}

fn launch<'a>(script: &'a mut Script, id: &str, brief: &str) -> &'a mut Script {
    script.tool(&format!("m{id}"), id, "Agent", json!({"prompt": brief, "subagent_type": "tester"}))
}

#[test]
fn nested_sub_agents_come_between_their_parents_calls() {
    let mut main = Script::new("s");
    let mut outer = launch(main.user("go"), "1", "job").sub_agent("outer");
    let mut inner = launch(outer.user("job"), "2", "part").sub_agent("inner");
    outer.clock = inner.exchange("part").clock;
    main.clock = outer.result("2", "").reply("done", "the report").clock;
    main.result("1", "").set(json!({"toolUseResult": {"agentId": "outer"}})).reply("end", "ok");
    let home = Home::with([&main, &outer]);
    home.write(&format!("{PROJECT}/s/subagents/workflows/run/agent-inner.jsonl"), inner.text());
    home.write(&format!("{PROJECT}/s/subagents/workflows/run/journal.jsonl"), "no transcript");

    let session = home.read("s");
    let order = ["m1 by main", "m2 by outer", "re part by inner", "done by outer", "end by main"];
    assert_eq!(calls(&session), order);
    let [outer, inner] = sub_agents(&session)[..] else { panic!() };
    assert_eq!((outer.brief.as_str(), outer.summary.as_str()), ("job", "the report"));
    assert_eq!(
        (outer.name.as_deref(), outer.status.as_deref()),
        (Some("tester"), Some("completed"))
    );
    assert_eq!((inner.tool_call.as_deref(), &session.problems), (Some("2"), &Vec::new()));
}

#[test]
fn a_background_sub_agent_stays_in_its_turn_and_can_be_unfinished() {
    let mut main = Script::new("s");
    launch(main.user("go"), "1", "job").result("1", "");
    main.set(json!({"toolUseResult": {"status": "async_launched"}}))
        .reply("end", "ok")
        .exchange("next");
    let mut late = main.sub_agent("late");
    late.user("reworded").tool("work", "t", "Bash", json!({}));
    let home = Home::with([&main, &late]);
    home.write(&format!("{PROJECT}/s/subagents/agent-late.meta.json"), r#"{"toolUseId":"1"}"#);
    let session = home.read("s");
    assert_eq!(calls(&session), ["m1 by main", "end by main", "work by late"]);
    assert_eq!(sub_agents(&session)[0].status, None);
    assert_eq!(home.find("s").last_active(), Some(time(late.clock)));
}

#[test]
fn interleaved_inline_sub_agents_are_matched_by_their_briefs() {
    let mut main = Script::new("s");
    launch(launch(main.user("go"), "1", "one"), "2", "two");
    let (mut one, mut two) = (main.sub_agent("x"), main.sub_agent("y"));
    for (script, brief) in [(&mut one, "one"), (&mut two, "two")] {
        script.exchange(brief).set_all(json!({"agentId": null}));
    }
    main.lines
        .extend([&two.lines[0], &one.lines[0], &two.lines[1], &one.lines[1]].map(Clone::clone));
    let session = main.read();
    assert_eq!(calls(&session)[2..], ["re two by agent-1", "re one by agent-2"]);
    let launches: Vec<_> =
        sub_agents(&session).iter().map(|sub| sub.tool_call.as_deref()).collect();
    assert_eq!(launches, [Some("2"), Some("1")]);
}

#[test]
fn warm_ups_count_outside_any_turn_even_with_no_session() {
    let mut main = Script::new("s");
    let home = Home::with([&*main.exchange("go")]);
    home.write(&format!("{PROJECT}/agent-a.jsonl"), main.sub_agent("a").exchange("Warmup").text());
    let stray = Script::new("empty").sub_agent("b").user("Warmup").reply("stray", "").text();
    home.write(&format!("{PROJECT}/agent-b.jsonl"), stray);
    home.write(&format!("{PROJECT}/empty.jsonl"), "");
    assert_eq!(home.counted(), ["empty: stray", "s: re go", "s: re Warmup"]);
    assert_eq!(calls(&home.read("s")), ["re go by main"]);
    assert_eq!((home.find("s").listed, home.find("empty").listed), (true, false));
}

#[test]
fn a_side_question_does_not_count_the_replies_that_it_replays() {
    let mut main = Script::new("s");
    let mut aside = main.exchange("go").sub_agent("aside_question-1");
    aside.exchange("go").exchange("by the way");
    assert_eq!(Home::with([&main, &aside]).counted(), ["s: re go", "s: re by the way"]);
}

#[test]
fn a_sub_agent_whose_file_is_gone_is_reported() {
    let mut main = Script::new("s");
    launch(main.user("go"), "1", "job")
        .result("1", "")
        .set(json!({"toolUseResult": {"agentId": "gone"}}));
    assert_eq!(main.read().problems[0].kind, ProblemKind::Missing);
}
