//! No name in a record leads to a file outside the agent's folders and the workspace.
//!
//! Each case is also run with a name that stays inside, to show that the file would be printed.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::Home;
use crate::transcript::{SONNET, Transcript};

const START: &str = "2026-03-01T08:00:00Z";
const ID: &str = "aaaaaaaa-0000-4000-8000-000000000000";
/// In the files that the records lead to, and in no record.
const MARK: &str = "swordfish";
const TEXT: &str = "swordfish\nnew\n";

/// A home with the same file in the workspace and in `private`, and links to the private one.
fn home() -> Home {
    let home = Home::new();
    home.write("shop/notes", TEXT);
    symlink(home.write("private/notes", TEXT), home.path.join("shop/link")).unwrap();
    symlink("../private", home.path.join("shop/door")).unwrap();
    home
}

/// Whether any question about the workspace's session, or about its `file`, shows the mark.
fn shows_mark(home: &Home, file: &str) -> bool {
    let commands: [&[&str]; 10] = [
        &["last"],
        &["last:last", "--full"],
        &["last:last:last", "--full"],
        &["--diff", "first"],
        &["digest"],
        &["search", "sword"],
        &["changes", "last"],
        &["cat", "last", file],
        &["blame", file],
        &["sources", "--check"],
    ];
    commands.iter().any(|args| {
        let run = home.finish(home.command().args(["--format", "json"]).args(*args));
        assert!(matches!(run.code, Some(0 | 1)), "{args:?}: {run}");
        run.to_string().contains(MARK)
    })
}

fn lines(records: impl IntoIterator<Item = Value>) -> String {
    records.into_iter().map(|record| format!("{record}\n")).collect()
}

/// A turn whose record holds too little of the file to show it without a look at the disk.
fn claude_edits(path: &str) -> Transcript {
    let input = json!({"file_path": path, "old_string": "old", "new_string": "new"});
    Transcript::new('a', START).prompt("Edit").tool("Edit", input, None).reply("m", SONNET, (0, 9))
}

#[test]
fn an_edited_path() {
    let shows = |path: &dyn Fn(&Home) -> String| {
        let home = home();
        claude_edits(&path(&home)).save(&home);
        shows_mark(&home, &path(&home))
    };
    assert!(shows(&|_| "notes".into()));
    assert!(!shows(&|home| format!("{}/private/notes", home.path.display())));
    for path in ["../private/notes", "/home/dev/shop/../private/notes", "link", "door/notes"] {
        assert!(!shows(&|_| path.into()), "{path}");
    }
}

#[test]
fn the_name_of_a_backup() {
    let shows = |name: &str| {
        let home = home();
        fs::remove_file(home.path.join("shop/notes")).unwrap();
        let kept = home.write(&format!(".claude/file-history/{ID}/kept@v1"), "swordfish\nold\n");
        let private = home.write("private/kept", "swordfish\nold\n");
        symlink(&private, kept.with_file_name("link@v1")).unwrap();
        let name = name.replace("PRIVATE", private.to_str().unwrap());
        let backups = json!({"notes": {"backupFileName": name}});
        let snapshot = json!({"messageId": format!("{ID}-1"), "trackedFileBackups": backups});
        let record = json!({"type": "file-history-snapshot", "snapshot": snapshot});
        let transcript = lines([record]) + &claude_edits("notes").text();
        home.write(&format!(".claude/projects/-home-dev-shop/{ID}.jsonl"), transcript);
        shows_mark(&home, "notes")
    };
    assert!(shows("kept@v1"));
    for name in ["../../../private/kept", "PRIVATE", "link@v1"] {
        assert!(!shows(name), "{name}");
    }
}

#[test]
fn the_id_of_a_sub_agent() {
    let shows = |id: &str, file: &str| {
        let home = home();
        let work = Transcript::new('c', START).prompt("Look").tool("Bash", json!({}), Some(MARK));
        let folder = format!(".claude/projects/-home-dev-shop/{ID}/subagents");
        fs::create_dir_all(home.path.join(&folder).join("agent-x")).unwrap();
        home.write(&file.replace("FOLDER", &folder), work.text());
        Transcript::new('a', START)
            .prompt("Delegate")
            .tool_with("Agent", json!({"prompt": "Look"}), None, json!({"agentId": id}))
            .save(&home);
        shows_mark(&home, "none")
    };
    assert!(shows("c", "FOLDER/agent-c.jsonl"));
    assert!(!shows("x/../../../../../../private/c", "private/c.jsonl"));
}

#[test]
fn an_output_that_was_kept_in_a_file_is_not_fetched() {
    let home = home();
    let file = home.path.join("private/notes");
    let notice = format!(
        "<persisted-output>\nOutput too large. Full output saved to: {}\n</persisted-output>",
        file.display()
    );
    Transcript::new('a', START)
        .prompt("Run")
        .tool_with("Bash", json!({}), Some(&notice), json!({"persistedOutputPath": file}))
        .reply("m", SONNET, (0, 9))
        .save(&home);
    assert!(home.run(&["last:1", "--full"]).stdout.contains("$HOME/private/notes"));
    assert!(!shows_mark(&home, "none"));
}

#[cfg(feature = "codex")]
#[test]
fn the_base_of_a_history() {
    let rollout = |meta: Value, prompt: &str| {
        let said = json!([{"type": "input_text", "text": prompt}]);
        let usage = json!({"input_tokens": 9, "output_tokens": 1});
        let records = [
            ("session_meta", meta),
            ("event_msg", json!({"type": "task_started", "turn_id": prompt})),
            ("response_item", json!({"type": "message", "role": "user", "content": said})),
            ("token_usage_record", json!({"response_id": prompt, "usage": usage})),
        ];
        lines(records.into_iter().zip(0..).map(|((kind, payload), ordinal)| {
            json!({"timestamp": START, "ordinal": ordinal, "type": kind, "payload": payload})
        }))
    };
    let shows = |base: &str, file: &str| {
        let home = home();
        let base = base.replace("HOME", home.path.to_str().unwrap());
        home.write(file, rollout(json!({"id": base, "cwd": "/home/dev/private"}), MARK));
        let meta = json!({
            "id": "fork", "cwd": "/home/dev/shop", "forked_from_id": base,
            "history_base": {"thread_id": base, "end_ordinal_exclusive": 4},
        });
        home.write(".codex/sessions/rollout-fork.jsonl", rollout(meta, "Go on"));
        shows_mark(&home, "none")
    };
    assert!(shows("base", ".codex/sessions/rollout-base.jsonl"));
    for base in ["../../private/base", "../../private/base.jsonl", "HOME/private/base.jsonl"] {
        assert!(!shows(base, "private/base.jsonl"), "{base}");
    }
}

#[cfg(feature = "gemini")]
mod gemini {
    use super::*;

    /// The SHA-256 of `/home/dev/shop`, and of `/home/dev/private`.
    const SHOP: &str = "e828acfc792e3bbcd2a6c6c35323cb44b7b438741c168c8ec59aefe347f193bb";
    const PRIVATE: &str = "f5360af7ff30e6c05dc834f104816efa84d3807e0279497fefb99a1686adbb1f";

    fn chat(id: &str, project: &str, prompt: &str, tool: Value) -> String {
        lines([
            json!({"sessionId": id, "projectHash": project, "startTime": START}),
            json!({"id": "1", "timestamp": START, "type": "user", "content": prompt}),
            json!({"id": "2", "timestamp": START, "type": "gemini", "toolCalls": [tool]}),
        ])
    }

    #[test]
    fn the_root_of_a_project() {
        let shows = |root: &str, project: &str, file: &str| {
            let home = home();
            let edit = json!({
                "id": "t", "name": "replace", "status": "success", "timestamp": START,
                "args": {"file_path": file},
            });
            home.write(".gemini/tmp/shop/.project_root", root);
            home.write(".gemini/tmp/shop/chats/session-a.jsonl", chat("a", project, "Edit", edit));
            shows_mark(&home, file)
        };
        assert!(shows("/home/dev/shop", SHOP, "/home/dev/shop/notes"));
        for root in ["/home/dev/shop", "/home/dev/shop/../private", "/home/dev/shop/door"] {
            assert!(!shows(root, PRIVATE, "/home/dev/private/notes"), "{root}");
        }
    }

    #[test]
    fn the_ids_of_a_session_and_its_sub_agent() {
        let shows = |session: &str, agent: &str, file: &str| {
            let home = home();
            let run = json!({"id": "t", "name": "run_shell_command", "args": {"command": MARK}});
            home.write(file, chat(agent, SHOP, "Look", run));
            let start = json!({"id": "t", "name": "invoke_agent", "agentId": agent});
            home.write(".gemini/tmp/shop/.project_root", "/home/dev/shop");
            home.write(".gemini/tmp/shop/chats/session-a.jsonl", chat(session, SHOP, "Go", start));
            shows_mark(&home, "none")
        };
        assert!(shows("a", "c", ".gemini/tmp/shop/chats/a/c.jsonl"));
        assert!(!shows("../../../../private", "c", "private/c.jsonl"));
        assert!(!shows("a", "../../../../private/c", "private/c.jsonl"));
    }
}
