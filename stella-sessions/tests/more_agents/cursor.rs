//! Cursor's editor and CLI.

use md5::{Digest, Md5};
use rusqlite::Connection;
use serde_json::{Value, json};
use stella_sessions::model::ToolOutcome::{Abandoned, Denied, Failed, Ok, Unfinished};
use stella_sessions::model::{Fact, Outcome, Session, Trigger};
use stella_sessions::reader::sha256_hex;
use stella_sessions::{ProblemKind, Scope};

use crate::editors::{
    calls, context_sizes, database, edits, listed, prompts, replies, tools, workspace,
};
use crate::support::{Home, sent};
use crate::{lines, read};

const USER: &str = ".config/Cursor/User";
const SCHEMA: &str = "CREATE TABLE ItemTable (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);
    CREATE TABLE cursorDiskKV (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);";

struct Editor(Connection);

impl Editor {
    fn new(home: &Home, folder: &str) -> Self {
        Self(database(home, &format!("{folder}/state.vscdb"), SCHEMA))
    }

    fn global(home: &Home) -> Self {
        Self::new(home, &format!("{USER}/globalStorage"))
    }

    fn put(&self, table: &str, key: &str, value: impl ToString) {
        let insert = format!("INSERT INTO {table} VALUES (?1, ?2)");
        self.0.execute(&insert, (key, value.to_string())).unwrap();
    }

    fn session(&self, id: &str, mut row: Value, bubbles: &[Value]) {
        let mut headers = Vec::new();
        for (index, bubble) in bubbles.iter().enumerate() {
            // The keys are in the opposite order to the bubbles.
            let name = format!("b{}", 99 - index);
            headers.push(json!({"bubbleId": name, "type": bubble["type"]}));
            self.put("cursorDiskKV", &format!("bubbleId:{id}:{name}"), bubble);
        }
        row["fullConversationHeadersOnly"] = headers.into();
        self.put("cursorDiskKV", &format!("composerData:{id}"), row);
    }
}

fn said(kind: u8, text: &str) -> Value {
    json!({"type": kind, "text": text, "tokenCount": {"inputTokens": 0, "outputTokens": 0}})
}

fn tool(name: &str, call: &str, status: &str, params: Value, result: Value) -> Value {
    json!({"type": 2, "toolFormerData": {"name": name, "toolCallId": format!("{call}-{name}"),
        "modelCallId": call, "status": status, "params": params.to_string(), "result": result.to_string()}})
}

#[test]
fn bubbles_are_read_in_the_order_of_their_headers_and_zeros_are_no_usage() {
    let home = Home::new();
    let editor = Editor::global(&home);
    let mut refused = tool("delete_file", "m2", "completed", json!({"path": "a"}), json!({}));
    refused["toolFormerData"]["userDecision"] = "rejected".into();
    let row = json!({"name": "Fix", "status": "aborted", "modelConfig": {"modelName": "default"},
        "promptTokenBreakdown": {"totalUsedTokens": 900}});
    let bubbles = [
        said(1, "fix it"),
        tool("read_file_v2", "m1", "error", json!({}), json!({})),
        tool("run_terminal_command_v2", "m1", "completed", json!({}), json!({"exitCodeV2": 2})),
        refused,
        said(2, "Done."),
        json!({"type": 1, "text": "a job ended", "isSimulatedMsg": true}),
        tool("grep", "m3", "cancelled", json!({}), json!({})),
        tool("edit_file_v2", "m3", "loading", json!({"relativeWorkspacePath": "a"}), json!({})),
    ];
    editor.session("s", row, &bubbles);
    editor.put("cursorDiskKV", "bubbleId:s:left-over", said(1, "an edited prompt"));
    editor.session("draft", json!({}), &[]);
    editor.put("cursorDiskKV", "composerData:null", "null");
    drop(editor);

    assert_eq!(listed(&home), ["s"]);
    let session = read(&home, "s");
    let turns = Vec::from_iter(session.turns.iter().map(|it| (it.trigger, it.outcome.clone())));
    let ended =
        [(Trigger::Prompt, Outcome::Completed), (Trigger::Notification, Outcome::Cancelled)];
    assert_eq!(turns, ended.map(|(trigger, outcome)| (trigger, Some(outcome))));
    let outcomes = Vec::from_iter(tools(&session).into_iter().map(|(_, outcome)| outcome));
    assert_eq!(outcomes, [Failed, Failed, Denied, Abandoned, Unfinished]);
    let models = Vec::from_iter(calls(&session).iter().map(|call| call.model.as_deref()));
    assert_eq!(models, [Some("auto"); 4]);
    assert_eq!((context_sizes(&session), crate::spent(&session)), (vec![900], vec![]));
    assert_eq!((edits(&session), session.problems), (vec![], vec![]));
}

#[test]
fn an_edit_has_the_whole_file_only_where_the_records_bear_it_out() {
    let home = Home::new();
    let editor = Editor::global(&home);
    editor.put("cursorDiskKV", "composer.content.1", "old\n");
    editor.put("cursorDiskKV", "composer.content.2", "new\n");
    editor.put("cursorDiskKV", "another", "not a file");
    let edit = |call, path: &str, result| {
        tool("edit_file_v2", call, "completed", json!({"relativeWorkspacePath": path}), result)
    };
    let chunks = json!({"diff": {"chunks": [{"diffString": "  a\n- b\n+ c", "oldStart": 1, "newStart": 1}]}});
    let row = json!({"originalFileStates": {"file:///w/fits%20it": {"content": "a\nb\n"},
        "file:///w/stale": {"content": "z\na\nb\n"}}});
    let bubbles = [
        said(1, "edit"),
        edit(
            "1",
            "whole",
            json!({"beforeContentId": "composer.content.1", "afterContentId": "composer.content.2"}),
        ),
        edit("2", "fits it", chunks.clone()),
        edit("3", "stale", chunks),
        edit("4", "elsewhere", json!({"afterContentId": "another"})),
    ];
    editor.session("s", row, &bubbles);
    drop(editor);
    let expected = [
        "whole: write new\n over old\n",
        "fits it: @@ -1,2 +1,2 @@\n a\n-b\n+c\n over a\nb\n",
        "stale: @@ -1,2 +1,2 @@\n a\n-b\n+c\n",
        "elsewhere: Opaque",
    ];
    assert_eq!(edits(&read(&home, "s")), expected);
}

#[test]
fn each_list_of_workspaces_is_asked_in_turn() {
    let home = Home::new();
    let (editor, folder) = (Editor::global(&home), format!("{USER}/workspaceStorage/abc"));
    home.write(
        &format!("{folder}/workspace.json"),
        r#"{"folder": "vscode-remote://ssh%2Bbox/srv/my%20shop"}"#,
    );
    let at = |path: &str| json!({"id": "gone", "uri": {"fsPath": path}});
    let hello = [said(1, "hello")];
    editor.session("own", json!({"workspaceIdentifier": at("/own")}), &hello);
    editor.session("hash", json!({"workspaceIdentifier": {"id": "abc"}}), &hello);
    for id in ["table", "list", "old", "none"] {
        editor.session(id, json!({}), &hello);
    }
    let header = |id: &str, path| json!({"composerId": id, "workspaceIdentifier": at(path)});
    editor.0.execute_batch("CREATE TABLE composerHeaders (composerId, value)").unwrap();
    editor.put("composerHeaders", "own", header("own", "/table"));
    editor.put("composerHeaders", "table", header("table", "/table"));
    let list = json!({"allComposers": [header("table", "/list"), header("list", "/list")]});
    editor.put("ItemTable", "composer.composerHeaders", list);
    let old = json!({"allComposers": [{"composerId": "list"}, {"composerId": "old"}]});
    Editor::new(&home, &folder).put("ItemTable", "composer.composerData", old);
    drop(editor);

    let shop = Some("/srv/my shop");
    let places = [
        ("own", Some("/own")),
        ("hash", shop),
        ("table", Some("/table")),
        ("list", Some("/list")),
        ("old", shop),
        ("none", None),
    ];
    for (id, place) in places {
        assert_eq!(home.find(id).workspace, place.map(Into::into), "{id}");
    }
    assert!(home.find("old").inputs().iter().any(|it| it.ends_with("abc/state.vscdb")));
}

#[test]
fn a_sub_agent_is_in_its_parents_turn_and_in_no_list() {
    let home = Home::new();
    let editor = Editor::global(&home);
    let task = tool("task_v2", "m", "completed", json!({}), json!({}));
    editor.session("top", json!({}), &[said(1, "go"), task, said(1, "more")]);
    let work = [said(1, "look"), tool("grep", "m", "completed", json!({}), json!({}))];
    editor.session("task-m-task_v2", json!({"subagentInfo": {"parentComposerId": "top"}}), &work);
    editor.session("task-a\nb", json!({}), &work);
    drop(editor);
    assert_eq!(listed(&home), ["top"]);
    let session = read(&home, "top");
    let actors = session.turns[0].tools().map(|(event, _)| event.actor.as_deref());
    assert_eq!(Vec::from_iter(actors), [None, Some("task-m-task_v2")]);
}

#[test]
fn old_sessions_have_their_bubbles_inline_or_in_their_workspace() {
    let home = Home::new();
    let row = json!({"createdAt": 5000, "conversation": [said(1, "hi"), said(2, "Hello.")]});
    Editor::new(&home, "AppData/Roaming/Cursor/User/globalStorage").put(
        "cursorDiskKV",
        "composerData:inline",
        row,
    );
    let folder = "Library/Application Support/Cursor/User/workspaceStorage/abc";
    home.write(&format!("{folder}/workspace.json"), r#"{"folder": "file:///c%3A/dev/shop"}"#);
    let bubbles = json!([{"type": "user", "text": "hi"}, {"type": "ai", "rawText": "Hello."}, {"type": "user"}]);
    let tabs =
        json!({"tabs": [{"tabId": "tab", "bubbles": bubbles}, {"tabId": "empty", "bubbles": []}]});
    Editor::new(&home, folder).put(
        "ItemTable",
        "workbench.panel.aichat.view.aichat.chatdata",
        tabs,
    );
    assert_eq!(listed(&home), ["inline", "tab"]);
    for session in ["inline", "tab"].map(|id| read(&home, id)) {
        assert_eq!((prompts(&session), replies(&session)), (vec!["hi"], vec!["Hello."]));
    }
    assert_eq!(workspace(&read(&home, "tab")), Some(r"c:\dev\shop"));
}

#[test]
fn damage_costs_its_own_row_and_no_row_is_quoted() {
    let home = Home::new();
    let editor = Editor::global(&home);
    editor.0.execute_batch("PRAGMA journal_mode = WAL").unwrap();
    editor.session("s", json!({}), &[said(1, "one"), said(2, "1"), said(1, "two"), said(2, "2")]);
    editor.0.execute_batch("DELETE FROM cursorDiskKV WHERE key = 'bubbleId:s:b97'").unwrap();
    editor.put("cursorDiskKV", "bubbleId:s:b98", "{");
    editor.put("cursorDiskKV", "composerData:torn", r#"{"blobEncryptionKey": "SECRET", "#);
    editor.put("cursorDiskKV", "composerData:text", r#""{\"blobEncryptionKey\": \"SECRET\"}""#);
    // The editor is still open, so all of this is only in the write-ahead log.
    let found = home.catalog().discover(&Scope::All);
    assert_eq!(found.damaged, 2);
    assert!(!format!("{found:?}").contains("SECRET"));
    let session = read(&home, "s");
    assert_eq!((prompts(&session), replies(&session)), (vec!["one", ""], vec!["2"]));
    let kinds = Vec::from_iter(session.problems.iter().map(|problem| problem.kind));
    assert_eq!(kinds, [ProblemKind::Malformed, ProblemKind::Missing]);
}

fn line(role: &str, block: Value) -> Value {
    json!({"role": role, "message": {"content": [block]}})
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

#[test]
fn a_transcript_has_attempts_and_yields_to_the_database() {
    let home = Home::new();
    let folder = ".cursor/projects/w-my-shop/agent-transcripts";
    let asked =
        |name, input| line("assistant", json!({"type": "tool_use", "name": name, "input": input}));
    let prompt = "<timestamp>Monday, Aug 24, 2026, 3:01 PM (UTC-3:30)</timestamp>\n<user_query>\nfix\n</user_query>";
    let transcript = lines(&[
        line("user", text(prompt)),
        asked("Write", json!({"path": "/w/my.shop/a", "contents": "x"})),
        asked("Task", json!({"prompt": "look around"})),
        json!({"type": "turn_ended", "status": "success"}),
        line("user", text("<user_query>thanks</user_query>")),
    ]);
    home.write(&format!("{folder}/t/t.jsonl"), &transcript);
    let sub_agent =
        [line("user", text("<user_query>look around</user_query>")), asked("Glob", json!({}))];
    home.write(&format!("{folder}/t/subagents/sub.jsonl"), lines(&sub_agent));
    home.write(&format!("{folder}/both.jsonl"), &transcript);
    home.write(&format!("{folder}/empty.jsonl"), "");
    let plain = "\u{feff}user:\r\n<user_query>\r\nuser: root\r\n</user_query>\r\n\r\nassistant:\r\nYes.\r\n";
    home.write(".cursor/projects/empty-window/agent-transcripts/plain.txt", plain);
    Editor::global(&home).session("both", json!({}), &[said(1, "from the database")]);

    assert_eq!(listed(&home), ["both", "plain", "t"]);
    let [session, both, plain] = ["t", "both", "plain"].map(|id| read(&home, id));
    assert_eq!(
        (prompts(&session), workspace(&session)),
        (vec!["fix", "thanks"], Some("/w/my.shop"))
    );
    assert_eq!(session.started_at.unwrap().to_string(), "2026-08-24T18:31:00Z");
    assert_eq!(session.turns[0].tools().count(), 3);
    assert!(edits(&session).is_empty() && !session.records.has(Fact::ToolCalls));
    assert!(session.records.has_tool_calls() && !plain.records.has_tool_calls());
    assert_eq!((prompts(&both), workspace(&both)), (vec!["from the database"], Some("/w/my.shop")));
    assert_eq!(
        (prompts(&plain), replies(&plain), workspace(&plain)),
        (vec!["user: root"], vec!["Yes."], None)
    );
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn store(home: &Home, folder: &str, id: &str, messages: &[Vec<u8>]) {
    let schema = "CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT); CREATE TABLE blobs (id TEXT PRIMARY KEY, data BLOB)";
    let store = database(home, &format!("{folder}/{id}/store.db"), schema);
    let put = |data: &[u8]| {
        store.execute("INSERT INTO blobs VALUES (?1, ?2)", (sha256_hex(data), data)).unwrap();
        sha2::Sha256::digest(data)
    };
    put(br#"{"role": "user", "content": "an old state"}"#);
    let mut root =
        Vec::from_iter(messages.iter().flat_map(|it| [&[0x0a, 0x20], &put(it)[..]].concat()));
    // 300 tokens of 1000.
    root.extend([0x2a, 6, 0x08, 0xac, 0x02, 0x10, 0xe8, 0x07]);
    let meta =
        json!({"agentId": id, "latestRootBlobId": hex(&put(&root)), "lastUsedModel": "gpt-5"});
    store.execute("INSERT INTO meta VALUES ('0', ?1)", [hex(meta.to_string().as_bytes())]).unwrap();
}

#[test]
fn a_store_has_the_messages_that_its_root_lists() {
    let home = Home::new();
    let message =
        |role, content| json!({"role": role, "content": content}).to_string().into_bytes();
    let args = json!({"path": "a", "old_string": "x", "new_string": "y"});
    let ask = |id, name, args| json!({"type": "tool-call", "toolCallId": id, "toolName": name, "args": args});
    let answer = |id, result| json!({"type": "tool-result", "toolCallId": id, "result": result});
    let last = message("assistant", json!([text("Done.")]));
    let messages = [
        message("system", "Be brief.".into()),
        message("user", "<user_info>Linux</user_info>".into()),
        message("user", json!([text("<user_query>fix</user_query>")])),
        message("assistant", json!([ask("1", "StrReplace", args), ask("2", "Shell", json!({}))])),
        message("tool", json!([answer("1", "Updated."), answer("2", "Exit code: 1\n")])),
        [&[0x22, last.len() as u8][..], &last].concat(),
    ];
    home.write(
        &format!("{USER}/workspaceStorage/abc/workspace.json"),
        r#"{"folder": "file:///w"}"#,
    );
    store(&home, &format!(".cursor/chats/{}", hex(&Md5::digest("/w"))), "hashed", &messages);
    store(&home, ".config/cursor/chats/0", "named", &messages);
    store(&home, ".cursor/acp-sessions", "acp", &messages);
    home.write(".config/cursor/chats/0/named/meta.json", r#"{"cwd": "/named"}"#);
    home.write(
        ".cursor/projects/w/agent-transcripts/hashed.jsonl",
        lines(&[line("user", text("less"))]),
    );

    assert_eq!(listed(&home), ["acp", "hashed", "named"]);
    let session = read(&home, "hashed");
    assert_eq!(
        (workspace(&session), workspace(&read(&home, "named"))),
        (Some("/w"), Some("/named"))
    );
    assert_eq!((prompts(&session), replies(&session)), (vec!["fix"], vec!["Done."]));
    assert_eq!(tools(&session), [("StrReplace", Ok), ("Shell", Failed)]);
    assert_eq!((edits(&session), context_sizes(&session)), (vec!["a: x to y".into()], vec![300]));
    let first = [
        "system: Be brief.",
        "user: <user_info>Linux</user_info>",
        "user: <user_query>fix</user_query>",
    ];
    assert_eq!(sent(&home.find("hashed"))[0], first);
}

#[test]
fn a_large_database_is_listed_without_reading_its_messages() {
    let home = Home::new();
    let editor = Editor::global(&home);
    let bubbles = ["one", "1", "two", "2", "three", "3"].into_iter().zip([1, 2].repeat(3));
    editor.session("s", json!({}), &Vec::from_iter(bubbles.map(|(text, kind)| said(kind, text))));
    editor.put("cursorDiskKV", "bubbleId:s:b97", "damaged, which shows if it is read");
    drop(editor);
    assert_eq!(home.find("s").brief(), None);

    let file = home.path().join(USER).join("globalStorage/state.vscdb");
    std::fs::File::options().write(true).open(file).unwrap().set_len(200 << 20).unwrap();
    let (brief, whole) = (home.find("s").brief().unwrap(), read(&home, "s"));
    assert_eq!((brief.problems.len(), whole.problems.len()), (0, 1));
    assert!(brief.is_brief && !brief.records.has_tool_calls());
    let row = |it: Session| (it.turns.len(), it.title, it.summary, it.status);
    assert_eq!(row(brief), row(whole));
}

#[test]
fn an_archive_shows_the_turns_that_were_reverted_as_abandoned() {
    use stella_sessions::model::History::{Abandoned, Own};

    let home = Home::new();
    let editor = Editor::global(&home);
    editor.session("s", json!({}), &[said(1, "one"), said(2, "."), said(1, "two"), said(2, ".")]);
    let replace = r#"CREATE TABLE "replaced cursorDiskKV" AS SELECT * FROM cursorDiskKV"#;
    editor.0.execute(replace, []).unwrap();
    editor.put("cursorDiskKV", "bubbleId:s:new", said(1, "three"));
    for (list, expected) in [
        (&["b99", "b98"][..], vec![("one", Own), ("two", Abandoned)]),
        (&["b99", "b98", "new"], vec![("one", Own), ("two", Abandoned), ("three", Own)]),
    ] {
        let headers = Vec::from_iter(list.iter().map(|id| json!({"bubbleId": id})));
        editor.put(
            "cursorDiskKV",
            "composerData:s",
            json!({"fullConversationHeadersOnly": headers}),
        );
        let session = home.find("s").read(stella_sessions::model::Depth::Full);
        let turns = session.turns.iter().map(|turn| (turn.prompt.as_str(), turn.history));
        assert_eq!(Vec::from_iter(turns), expected);
    }
}
