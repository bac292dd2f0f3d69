//! Contexts: proved by hash where the requests are recorded, and otherwise rebuilt.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use stella_sessions::context::{Context, Part};
use stella_sessions::model::{Depth, Fidelity};
use stella_sessions::{Scope, reader};

use crate::build::{Home, Script};

fn hash(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    Sha256::digest(sorted.to_string()).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn texts(context: &Context) -> Vec<&str> {
    context.messages.iter().map(|message| message.content.as_str()).collect()
}

fn last(script: &Script) -> Context {
    Home::with([script]).contexts(&script.id).pop().unwrap()
}

const CALL: &str = "Look.\n→ tool_call t Read {\"path\":\"a\"}";
const RESULT: &str = "← tool_result t\ntext";

/// Two calls. The first message has a blob, and the others are as the chain has them.
pub fn recorded() -> Script {
    let tool = json!({"name": "Read", "description": "Reads."});
    let shape = json!({"system": [{"type": "text", "text": "Be brief."}], "tools": [tool]});
    let first = json!({"role": "user", "content": [{"type": "text", "text": "reminder\ngo"}]});
    let mut script = Script::new("s");
    script.queued().user("go");
    script.side(json!({"type": "api-request-shape", "shapeHash": hash(&shape), "shape": shape}));
    script.side(json!({"type": "api-request-blob", "hash": hash(&first), "message": first}));
    script.side(json!({"type": "api-request", "id": "r1", "shapeHash": hash(&shape), "tail": [hash(&first)]}));
    script.reply("m1", "Look.").set(json!({"requestRef": "r1"}));
    script.tool("m1", "t", "Read", json!({"path": "a"})).result("t", "text");
    let [prose, call, result] = [5, 6, 7].map(|line| script.lines[line]["message"].clone());
    let reply = json!({"role": "assistant", "content": [prose["content"][0], call["content"][0]]});
    let tail = [hash(&reply), hash(&result)];
    script.side(json!({"type": "api-request", "id": "r2", "shapeHash": hash(&shape), "base": "r1", "keep": 1, "tail": tail}));
    script.reply("m2", "ok").set(json!({"requestRef": "r2"}));
    script
}

#[test]
fn a_recorded_request_is_exact() {
    let context = last(&recorded());
    assert_eq!(texts(&context), ["Be brief.", "reminder\ngo", CALL, RESULT]);
    assert_eq!((context.fidelity, context.system_recorded), (Fidelity::Exact, true));
    assert!(context.document(Part::Tools).starts_with("── Read ──\nReads.\n"));
}

#[test]
fn nothing_that_was_altered_or_lost_is_exact() {
    for word in ["Be brief", "Reads", "reminder", "Look", "\"text\",\"tool_use_id"] {
        let home = Home::with([]);
        let altered =
            recorded().text().replace(word, &word.replacen('e', "E", 1).replace('k', "K"));
        home.write(".claude/projects/p/s.jsonl", altered);
        assert_eq!(home.contexts("s")[1].fidelity, Fidelity::Approximate, "{word}");
    }
    for line in 2..=8 {
        let mut script = recorded();
        script.lines.remove(line);
        let context = last(&script);
        assert!(context.fidelity == Fidelity::Approximate && !context.notes.is_empty(), "{line}");
    }
}

#[test]
fn a_message_reads_the_same_however_it_was_rebuilt() {
    let mut script = recorded();
    script.lines.retain(|line| line.get("uuid").is_some());
    let context = last(&script);
    assert_eq!(texts(&context), ["go", CALL, RESULT]);
    assert_eq!(
        (context.fidelity, context.system_recorded, context.tools),
        (Fidelity::Approximate, false, None)
    );
}

#[test]
fn a_fork_has_its_parents_requests_while_the_parent_is_there() {
    let parent = recorded();
    let mut fork = parent.fork("f");
    fork.queued().exchange("b");
    assert_eq!(Home::with([&parent, &fork]).contexts("f")[1], last(&parent));
    assert_eq!(Home::with([&fork]).contexts("f")[1].fidelity, Fidelity::Approximate);
}

#[test]
fn parallel_results_are_added_back_and_dead_branches_are_not() {
    let mut script = Script::new("s");
    let first = script.user("a").tool("m", "1", "Read", json!({})).tip.clone();
    script.tool("m", "2", "Read", json!({})).result("2", "two").tip = first;
    let kept = script.result("1", "one").reply("n", "ok").tip.clone();
    script.exchange("dead").tip = kept;
    script
        .user("b")
        .attachment(json!({"type": "date"}))
        .set(json!({"rendered": [{"content": "today"}]}));
    script.block("cut", json!({"type": "thinking", "thinking": "hm"}), None).reply("o", "ok");
    let calls = "→ tool_call 1 Read {}\n→ tool_call 2 Read {}";
    let sent = ["a", calls, "← tool_result 2\ntwo", "← tool_result 1\none", "ok", "today\nb"];
    assert_eq!(texts(&last(&script)), sent);
}

#[test]
fn a_late_error_does_not_hide_its_turn() {
    let mut script = Script::new("s");
    let before = script.exchange("a").tip.clone();
    script.exchange("b").tip = before;
    script.system("api_error").exchange("c");
    assert_eq!(texts(&last(&script)), ["a", "re a", "b", "re b", "c"]);
}

#[test]
fn a_compaction_drops_all_but_what_it_preserved() {
    for (metadata, kept) in [
        (json!({}), vec!["the summary\nc"]),
        (json!({"preservedMessages": {"uuids": ["s-4"]}}), vec!["the summary", "re b", "c"]),
        (
            json!({"preservedSegment": {"headUuid": "s-3", "tailUuid": "s-4"}}),
            vec!["the summary\nb", "re b", "c"],
        ),
    ] {
        let mut script = Script::new("s");
        script.exchange("a").exchange("b").compaction(metadata).exchange("c");
        assert_eq!(texts(&last(&script)), kept);
    }
}

#[test]
fn a_line_can_continue_from_what_a_compaction_preserved() {
    let segment = json!({"headUuid": "s-3", "tailUuid": "s-4", "anchorUuid": "s-6"});
    let mut script = Script::new("s");
    script.exchange("a").exchange("b").compaction(json!({"preservedSegment": segment}));
    script.tip = json!("s-4");
    assert_eq!(texts(&last(script.exchange("c"))), ["the summary\nb", "re b", "c"]);
}

#[test]
fn a_result_that_was_cleared_is_no_longer_sent() {
    let mut script = Script::new("s");
    script.user("go").tool("m1", "t1", "Read", json!({})).result("t1", "the cart");
    script.tool("m2", "t2", "Read", json!({})).result("t2", "the till");
    let cleared = json!({"microcompactMetadata": {"compactedToolIds": ["t1"]}});
    let sent = last(script.system("microcompact_boundary").set(cleared).reply("m3", "ok"));
    let sent = texts(&sent).concat();
    assert!(!sent.contains("the cart") && sent.contains("the till"), "{sent}");
}

#[test]
fn a_snapshot_stands_in_for_the_system_prompt() {
    let mut script = Script::new("s");
    script
        .user("go")
        .attachment(json!({"type": "prompt_snapshot", "systemPrompt": ["a", "b"]}))
        .reply("m", "ok");
    let context = last(&script);
    assert_eq!((texts(&context), context.system_recorded), (vec!["a\n\nb", "go"], true));
}

#[test]
fn a_line_that_is_written_twice_is_sent_once() {
    let mut script = Script::new("s");
    script.exchange("one").exchange("two");
    script.lines.extend_from_within(..3);
    let context = last(script.exchange("three").exchange("four"));
    let mut plain = Script::new("s");
    let plain = last(plain.exchange("one").exchange("two").exchange("three").exchange("four"));
    assert_eq!((context.messages.len(), texts(&context)), (7, texts(&plain)));
}

/// The contexts of the last two calls, abridged.
fn abridged(script: &Script) -> Option<[Context; 2]> {
    let home = Home::with([script]);
    assert_eq!(reader::check(&home.catalog()), Ok(1));
    let (session, mut contexts) =
        home.catalog().discover(&Scope::All).sessions[0].open(Depth::Totals);
    let mut calls = session.calls().rev();
    let later = calls.next().unwrap();
    contexts.abridge(calls.next().unwrap(), later)
}

#[test]
fn abridging_leaves_out_only_what_no_later_line_can_change() {
    let mut script = Script::new("s");
    script.exchange("a").exchange("b").exchange("c").exchange("d");
    let [earlier, later] = abridged(&script).unwrap();
    assert_eq!([texts(&earlier), texts(&later)], [&["re b", "c"][..], &["re b", "c", "re c", "d"]]);

    // A reply that only thinks is not sent, so a later attachment goes before its prompt.
    script.user("e").block("m", json!({"type": "thinking", "thinking": "Hm."}), None);
    script.attachment(json!({"type": "date_change"})).reply("n", "ok");
    let [earlier, later] = abridged(&script).unwrap();
    assert_eq!(texts(&earlier), ["re d", "e"]);
    assert!(texts(&later)[1].starts_with("[date_change"), "{later:?}");

    let cleared = json!({"microcompactMetadata": {"compactedToolIds": ["t"]}});
    assert_eq!(abridged(script.system("microcompact_boundary").set(cleared).exchange("f")), None);
    assert_eq!(abridged(&recorded()), None);
}
