use proptest::prelude::*;
use serde_json::{Value, json};
use stella_sessions::model::History::{Abandoned, Inherited, Own};
use stella_sessions::model::{Depth, EventKind, Outcome, ToolOutcome, Trigger};
use stella_sessions::{Catalog, ProblemKind, Scope, reader};

use crate::build::*;
use crate::support::{repeatable, sent};

#[test]
fn a_call_has_its_whole_prompt_and_no_figure_that_is_unknown() {
    let changed = |pointer, value: Value| with(reply("Done"), pointer, value);
    let session = Home::with(&[
        user("Go"),
        changed("/message/usage/cacheWrite", Value::Null),
        changed("/message/usage/cost/total", 0.into()),
        changed("/message/usage/output", Value::Null),
    ])
    .read();
    let calls =
        session.calls().map(|it| (it.call.usage.map(|it| it.input_tokens), it.call.cost_usd));
    let expected = [(Some(110), Some(0.25)), (Some(110), None), (None, Some(0.25))];
    assert_eq!(Vec::from_iter(calls), expected);
}

#[test]
fn a_refused_request_is_a_retry_or_a_failure_and_no_call() {
    let session = Home::with(&[
        user("One"),
        blank("error", "429 slow down"),
        reply("Done"),
        user("Two"),
        blank("error", "400 no"),
        user("Three"),
        blank("aborted", "stopped"),
    ])
    .read();
    let outcomes = Vec::from_iter(session.turns.iter().filter_map(|turn| turn.outcome.clone()));
    assert_eq!(outcomes, [Outcome::Completed, Outcome::Failed, Outcome::Cancelled]);
    let first = |turn: usize| &session.turns[turn].events[0].kind;
    assert!(matches!(first(0), EventKind::Retry(retry) if retry.status == Some(429)));
    assert!(matches!(first(1), EventKind::RetriesExhausted(retry) if retry.status == Some(400)));
    assert_eq!(own_calls(&session), 1);
}

#[test]
fn a_message_after_a_result_steers_unless_it_was_typed_long_after() {
    for (typed_at, turns) in [(2500, 1), (60_000, 2)] {
        let later = with(user("Be brief"), "/message/timestamp", typed_at);
        let entries = [user("Go"), ask("ls", json!({})), result("ls", "", Value::Null), later];
        assert_eq!(Home::with(&entries).read().turns.len(), turns);
    }
}

#[test]
fn a_persons_command_is_a_turn_and_no_title() {
    let ran = json!({"role": "bashExecution", "command": "make", "output": "no", "exitCode": 2});
    let session = Home::with(&[message(ran), user("Fix the build")]).read();
    let (turn, title) = (&session.turns[0], session.title.as_deref());
    assert_eq!(
        (turn.trigger, turn.prompt.as_str(), title),
        (Trigger::Shell, "!make", Some("Fix the build"))
    );
    assert_eq!(turn.tools().next().unwrap().1.outcome, ToolOutcome::Failed);
}

#[test]
fn a_context_follows_the_tree_and_every_branch_is_paid_for() {
    let rules = json!({"role": "system", "sections": {"rules": "Be brief."}, "toolsAdded": []});
    let home = Home::with(&[
        message(rules),
        user("One"),
        reply("1"),
        user("Two"),
        reply("2"),
        json!({"type": "branch_summary", "parentId": "e3", "summary": "Tried two.", "usage": usage()}),
        user("Three"),
        reply("3"),
        json!({"type": "compaction", "summary": "So far.", "firstKeptEntryId": "e8", "usage": usage()}),
        user("Four"),
        reply("4"),
    ]);
    let session = home.read();
    let histories = Vec::from_iter(session.turns.iter().map(|turn| turn.history));
    assert_eq!((histories, own_calls(&session)), (vec![Own, Abandoned, Own, Own], 6));
    assert!(session.calls().all(|it| it.call.model.as_deref() == Some("m")));
    let (contexts, rules) = (sent(&home.find("abc")), "system: Be brief.");
    assert_eq!(
        contexts[2],
        [rules, "user: One", "assistant: 1", "user: Tried two.", "user: Three"]
    );
    assert_eq!(contexts[3], [rules, "user: So far.", "assistant: 3", "user: Four"]);
}

#[test]
fn a_fork_counts_only_what_is_newer_than_it_is() {
    let (home, named) = (Home::new(), json!({"type": "session_info", "name": "The source"}));
    let fork = with(header("abc", 4), "/parentSession", r"C:\pi\2026_source.jsonl");
    home.write(LOG, log(fork, &[user("One"), reply("1"), named, user("Fix the cart"), reply("2")]));
    let session = home.read();
    assert_eq!(Vec::from_iter(session.turns.iter().map(|turn| turn.history)), [Inherited, Own]);
    assert_eq!((own_calls(&session), session.forked_from.as_deref()), (1, Some("source")));
    assert_eq!(session.title.as_deref(), Some("Fix the cart"));
}

#[test]
fn copies_that_went_separate_ways_are_one_session_with_each_call_once() {
    let shared = [user("One"), reply("1")];
    let home = Home::with(&[&shared[..], &[user("Two"), reply("2")]].concat());
    let other =
        [with(user("Other"), "/id", "x3"), with(with(reply("3"), "/id", "x4"), "/parentId", "x3")];
    home.write(
        ".pi/agent/sessions/other/copy.jsonl",
        log(header("abc", 0), &[shared, other].concat()),
    );
    assert_eq!(home.catalog().discover(&Scope::All).sessions.len(), 1);
    assert_eq!(own_calls(&home.read()), 3);
}

#[test]
fn a_sub_agents_messages_count_and_their_sum_does_not() {
    let messages = [user("Job"), reply("Did it")].map(|mut entry| entry["message"].take());
    let details = json!({"results": [{"agent": "worker", "messages": messages, "usage": usage()}]});
    let summed = with(result("subagent", "Did it", details), "/message/usage", usage());
    let session = Home::with(&[user("Go"), ask("subagent", json!({})), summed]).read();
    let actors = Vec::from_iter(session.calls().map(|call| call.event.actor.as_deref()));
    assert_eq!(actors, [None, Some("t-1")]);
}

#[test]
fn sessions_are_found_where_a_variable_or_the_settings_put_them() {
    let home = Home::new();
    home.write("moved/settings.json", r#"{"sessionDir": "~/set"}"#);
    for (folder, id) in [("moved/sessions/shop", "a"), ("set", "b"), ("flat", "c")] {
        home.write(&format!("{folder}/1_{id}.jsonl"), log(header(id, 0), &[]));
    }
    let environment = home.environment().with_variable("PI_CODING_AGENT_DIR", "~/moved");
    let catalog = Catalog::new(environment.with_variable("PI_CODING_AGENT_SESSION_DIR", "~/flat"));
    let found = catalog.discover(&Scope::All).sessions;
    assert_eq!(Vec::from_iter(found.iter().map(|session| &*session.id)), ["a", "b", "c"]);
}

#[test]
fn a_damaged_header_costs_only_itself() {
    let home = Home::new();
    home.write(LOG, &log(header("abc", 0), &[user("Go"), json!({"type": "new"}), reply("1")])[1..]);
    let session = home.find("abc").read(Depth::Outline);
    assert_eq!((own_calls(&session), session.lines.unknown), (1, 1));
    assert_eq!(session.problems[0].kind, ProblemKind::Malformed);
}

fn any_entry() -> impl Strategy<Value = Value> {
    (0..8, prop::option::of("e[1-9]"), "e[1-9]").prop_map(|(sort, parent, other)| {
        let entry = match sort {
            0 | 1 => user(&"long ".repeat(300)),
            2 => reply("Done"),
            3 => ask("bash", json!({"command": "make"})),
            4 => result("bash", "no", json!({"exitCode": 2})),
            5 => blank("error", "500"),
            6 => json!({"type": "context_edit", "targetId": other, "replacement": null}),
            _ => json!({"type": "compaction", "firstKeptEntryId": other, "usage": usage()}),
        };
        parent.map_or(entry.clone(), |parent| with(entry, "/parentId", parent))
    })
}

proptest! {
    #![proptest_config(repeatable(64))]

    #[test]
    fn any_tree_keeps_the_laws(entries in prop::collection::vec(any_entry(), 0..16)) {
        let home = Home::with(&entries);
        prop_assert_eq!(reader::check(&home.catalog()), Ok(1));
        prop_assert_eq!(home.find("abc").last_active(), home.read().updated_at);
    }
}
