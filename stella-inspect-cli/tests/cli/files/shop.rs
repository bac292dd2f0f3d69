//! A workspace that agents work in, leaving the records that the real ones leave.

use std::cell::Cell;
use std::fs;
use std::path::PathBuf;

use jiff::Timestamp;
use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::git;
use crate::support::Home;

const SCHEMA: &str = "
    CREATE TABLE executions (id INTEGER PRIMARY KEY, kind, prompt, provider, model, started_at,
                             finished_at, outcome, cost_usd DEFAULT 0, session_id);
    CREATE TABLE events (execution_id, seq, ts, event_type, payload, UNIQUE (execution_id, seq));";

pub struct Shop {
    pub home: Home,
    store: Connection,
    /// Seconds since 2026-01-05 10:00 UTC.
    clock: Cell<i64>,
}

impl Shop {
    pub fn new() -> Self {
        let home = Home::new();
        let marker = home.write("shop/.stella/private/local-id.json", r#"{"id":"shop"}"#);
        home.write("shop/.stella/.gitignore", "*\n");
        let store = Connection::open(marker.with_file_name("store.db")).unwrap();
        store.execute_batch(SCHEMA).unwrap();
        git::run(&home.path, &["init", "-q", "--bare", ".stella/work/shop.git"]);
        Self { home, store, clock: Cell::new(0) }
    }

    /// A run as it looks, but for the warning that the store has only the tables needed here.
    pub fn shown(&self, args: &[&str]) -> String {
        let mut run = self.home.run(args);
        let lines = run.stderr.split_inclusive('\n');
        run.stderr = lines.filter(|line| !line.contains("the store lacks")).collect();
        run.to_string()
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.home.path.join("shop").join(path)
    }

    pub fn journal(&self) -> PathBuf {
        self.home.path.join(".stella/work/shop.git")
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        self.home.write(&format!("shop/{path}"), content);
        self
    }

    pub fn wait(&self, seconds: i64) -> &Self {
        self.clock.set(self.clock.get() + seconds);
        self
    }

    fn now(&self) -> Timestamp {
        Timestamp::from_second(1_767_607_200 + self.clock.get()).unwrap()
    }

    fn store_time(&self) -> String {
        self.now().strftime("%Y-%m-%d %H:%M:%S").to_string()
    }

    /// Runs git in the workspace's own repository, in a zone far from UTC.
    pub fn git(&self, args: &[&str]) -> String {
        let date = format!("@{} -0800", self.now().as_second());
        git::text(git::dated(git::command(&self.path("")), &date).args(args))
    }

    pub fn in_journal(&self, args: &[&str]) -> String {
        self.git(
            &[&["--git-dir", self.journal().to_str().unwrap(), "--work-tree=."], args].concat(),
        )
    }

    /// Commits the workspace to one of a session's refs, and gives what changed as git lists it.
    pub fn record(&self, session: &str, name: &str) -> String {
        let name = format!("refs/stella/{session}/{name}");
        self.in_journal(&["add", "-A"]);
        let tree = self.in_journal(&["write-tree"]);
        let parent = self.in_journal(&["for-each-ref", "--format=%(objectname)", &name]);
        let mut commit = vec!["commit-tree", "-m", "turn snapshot", &tree];
        let mut changed = String::new();
        if !parent.is_empty() {
            changed = self.in_journal(&["diff-tree", "-r", "-z", "--name-status", &parent, &tree]);
            commit.extend(["-p", &parent]);
        }
        if parent.is_empty() || !changed.is_empty() {
            self.in_journal(&["update-ref", &name, &self.in_journal(&commit)]);
        }
        changed
    }

    /// Stella opens a session.
    pub fn open(&self, session: &str) -> &Self {
        self.wait(10).record(session, "tree");
        self
    }

    /// Stella starts a turn of this kind.
    pub fn turn<'a>(&'a self, session: &'a str, kind: &str, prompt: &str) -> Turn<'a> {
        let insert =
            "INSERT INTO executions (kind, prompt, provider, model, started_at, session_id)
                      VALUES (?, ?, 'zai', 'glm', ?, ?)";
        self.store
            .execute(insert, params![kind, prompt, self.wait(10).store_time(), session])
            .unwrap();
        let id = self.store.last_insert_rowid();
        Turn { shop: self, session, id, seq: 0, takes_snapshots: kind == "chat" }
    }

    /// A whole turn that writes one file.
    pub fn edit(
        &self,
        session: &str,
        prompt: &str,
        path: &str,
        content: impl AsRef<[u8]>,
    ) -> &Self {
        self.turn(session, "chat", prompt).write(path, content).end();
        self
    }

    /// A Claude Code session of one turn, started in `folder`, that creates a file.
    pub fn claude_creates(&self, folder: &str, name: &str, content: &str) {
        const ID: &str = "c1a0de00-0000-4000-8000-000000000001";
        let cwd = format!("/home/dev/shop/{folder}").trim_end_matches('/').to_owned();
        let file = format!("{cwd}/{name}");
        let input = json!({"file_path": file, "content": content});
        let call = json!([{"type": "tool_use", "id": "t1", "name": "Write", "input": input}]);
        let result = json!([{"type": "tool_result", "tool_use_id": "t1", "content": "Created"}]);
        let records = [
            json!({"type": "user", "message": {"role": "user", "content": format!("Create {name}")}}),
            json!({"type": "assistant", "message": {"id": "m1", "role": "assistant", "model": "claude", "content": call}}),
            json!({"type": "user", "message": {"role": "user", "content": result},
                   "toolUseResult": {"type": "create", "filePath": file, "content": content}}),
        ];
        let line = |(index, mut record): (usize, Value)| {
            record["uuid"] = format!("u{}", index + 1).into();
            record["parentUuid"] = (index > 0).then(|| format!("u{index}")).into();
            record["timestamp"] = self.wait(5).now().to_string().into();
            (record["cwd"], record["sessionId"]) = (cwd.as_str().into(), ID.into());
            format!("{record}\n")
        };
        let transcript: String = records.into_iter().enumerate().map(line).collect();
        self.home
            .write(&format!(".claude/projects/{}/{ID}.jsonl", cwd.replace('/', "-")), transcript);
        let on_disk = self.path(folder).join(name);
        fs::create_dir_all(on_disk.parent().unwrap()).unwrap();
        fs::write(on_disk, content).unwrap();
    }
}

/// A Stella turn under way.
pub struct Turn<'a> {
    shop: &'a Shop,
    session: &'a str,
    id: i64,
    seq: i64,
    takes_snapshots: bool,
}

impl Turn<'_> {
    pub fn event(&mut self, payload: Value) -> &mut Self {
        let row = params![
            self.id,
            self.seq,
            self.shop.store_time(),
            payload["type"].as_str(),
            payload.to_string()
        ];
        self.shop.store.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?)", row).unwrap();
        self.seq += 1;
        self
    }

    pub fn write(&mut self, path: &str, content: impl AsRef<[u8]>) -> &mut Self {
        self.tool("write_file", json!({"path": path}), |shop| {
            shop.write(path, content);
            String::new()
        })
    }

    /// Runs a command, whose effect and output are those of `work`.
    pub fn bash(&mut self, command: &str, work: impl FnOnce(&Shop) -> String) -> &mut Self {
        self.tool("bash", json!({"command": command}), work)
    }

    fn tool(&mut self, name: &str, input: Value, work: impl FnOnce(&Shop) -> String) -> &mut Self {
        let id = format!("call_{}", self.seq);
        self.event(
            json!({"type": "tool_start", "call": {"call_id": id, "name": name, "input": input}}),
        );
        let output = json!({"ok": {"content": work(self.shop.wait(1))}});
        self.snapshot().event(json!({"type": "tool_result", "call_id": id, "output": output}))
    }

    fn snapshot(&mut self) -> &mut Self {
        let changed = self.takes_snapshots.then(|| self.shop.record(self.session, "tree"));
        let changed = changed.unwrap_or_default();
        for pair in changed.split_terminator('\0').collect::<Vec<_>>().chunks(2) {
            let kind = match pair[0] {
                "A" => "created",
                "D" => "deleted",
                _ => "modified",
            };
            self.event(json!({"type": "file_change", "path": pair[1], "kind": kind}));
        }
        self
    }

    pub fn end(&mut self) {
        self.event(json!({"type": "text", "text": "Done."})).snapshot();
        let update = "UPDATE executions SET finished_at = ?, outcome = 'completed' WHERE id = ?";
        self.shop.store.execute(update, params![self.shop.wait(1).store_time(), self.id]).unwrap();
    }
}
