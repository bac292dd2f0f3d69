//! A relay gives every reply one id and no request id, and each reply is still a call.

use std::collections::HashSet;

use proptest::prelude::*;
use serde_json::json;

use crate::build::{Home, Script};
use crate::support::{Totals, repeatable};

fn input(script: &mut Script, tokens: u64) -> &mut Script {
    script.set(json!({"message": {"usage": {"input_tokens": tokens}}}))
}

#[test]
fn replies_with_the_same_counts_are_told_apart_by_a_prompt_or_their_ends() {
    let mut script = Script::new("s");
    script.user("a").tool("relay", "t", "Read", json!({})).result("t", "").reply("relay", "ok");
    assert_eq!(script.user("b").reply("relay", "ok").read().calls().count(), 3);
}

#[test]
fn counts_that_come_only_with_the_last_line_are_that_replys() {
    let mut script = Script::new("s");
    input(script.user("a").block("relay", json!({"type": "text", "text": "so"}), None), 0);
    input(script.tool("relay", "t", "Read", json!({})), 70);
    let totals = Totals::of([&script.read()]).all;
    assert_eq!((totals.calls, totals.input), (1, 70));
}

#[test]
fn no_two_calls_have_one_identity_in_sessions_forks_or_sub_agents() {
    let mut parent = Script::new("p");
    parent.user("a").reply("relay", "ok");
    let mut helper = parent.sub_agent("h");
    helper.user("job").reply("relay", "ok");
    let mut fork = parent.fork("f");
    fork.set_all(json!({"requestSessionId": "p"})).user("b").reply("relay", "ok");
    let home = Home::with([&parent, &helper, &fork]);
    assert_eq!(home.counted(), ["f: relay", "p: relay", "p: relay"]);
    let identities = |id| Vec::from_iter(home.read(id).calls().map(|it| it.call.identity()));
    let (of_parent, of_fork) = (identities("p"), identities("f"));
    assert_eq!(of_parent[0], of_fork[0]);
    assert_eq!(HashSet::<_>::from_iter(of_parent.into_iter().chain(of_fork)).len(), 3);
}

#[test]
fn each_reply_has_its_own_context() {
    let mut script = Script::new("s");
    script.user("a").reply("relay", "one").user("b").reply("relay", "two");
    let contexts = Home::with([&script]).contexts("s");
    assert_eq!(Vec::from_iter(contexts.iter().map(|sent| sent.messages.len())), [1, 3]);
}

proptest! {
    #![proptest_config(repeatable(24))]

    /// Each turn is a list of replies, and each reply a number of parallel tool calls.
    #[test]
    fn a_relay_changes_no_total(
        turns in prop::collection::vec(prop::collection::vec(1..4_usize, 1..4), 1..4),
    ) {
        let totals = |is_relayed: bool| {
            let (mut script, mut size) = (Script::new("s"), 0);
            for replies in &turns {
                script.user("go");
                for &tools in replies {
                    size += 100;
                    let id = if is_relayed { "relay".into() } else { format!("m{size}") };
                    for tool in (0..tools).map(|tool| format!("t{size}-{tool}")) {
                        input(script.tool(&id, &tool, "Read", json!({})), size);
                        script.set(json!({"requestId": (!is_relayed).then_some(size.to_string())}));
                        script.result(&tool, "");
                    }
                }
            }
            Totals::of([&script.read()]).all
        };
        prop_assert_eq!(totals(true), totals(false));
    }
}
