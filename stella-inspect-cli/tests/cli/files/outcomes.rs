//! Four sessions whose outcomes are worked out by hand. Each call costs $1 or, on `large`, $3.

use std::fs;

use insta::assert_snapshot;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::shop::Shop;
use crate::support::items;

const PULL: &str = "https://example.com/dev/shop/pull/7";
const PRICES: &str = r#"{"rates": {
    "small": {"input": 1, "cache_read": 0, "cache_write": 0, "output": 0},
    "large": {"input": 3, "cache_read": 0, "cache_write": 0, "output": 0}}}"#;

struct Story {
    shop: Shop,
    second: i64,
    session: (String, &'static str),
    records: Vec<Value>,
}

impl Story {
    fn wait(&mut self, seconds: i64) {
        self.second += seconds;
        self.shop.wait(seconds);
    }

    fn start(&mut self, digit: u8, model: &'static str, prompt: &str) {
        self.wait(3600);
        self.session = (format!("{digit}0a0de00-0000-4000-8000-000000000001"), model);
        self.records.clear();
        self.record(json!({"type": "user", "message": {"role": "user", "content": prompt}}));
    }

    fn record(&mut self, mut record: Value) {
        self.wait(1);
        let (id, count) = (&self.session.0, self.records.len());
        record["uuid"] = format!("{id}-{}", count + 1).into();
        record["parentUuid"] = (count > 0).then(|| format!("{id}-{count}")).into();
        record["timestamp"] = Timestamp::from_second(self.second).unwrap().to_string().into();
        (record["cwd"], record["sessionId"]) = ("/home/dev/shop".into(), id.as_str().into());
        self.records.push(record);
        let lines: String = self.records.iter().map(|record| format!("{record}\n")).collect();
        self.shop.home.write(&format!(".claude/projects/-home-dev-shop/{id}.jsonl"), lines);
    }

    /// One call of the model, and its tool. `work` gives the output, or `None` for a failure.
    fn tool(
        &mut self,
        name: &str,
        input: Value,
        result: Value,
        work: impl Fn(&Shop) -> Option<String>,
    ) {
        let id = format!("t{}", self.second);
        self.record(json!({"type": "assistant", "message": {
            "id": id, "role": "assistant", "model": self.session.1, "stop_reason": "tool_use",
            "usage": {"input_tokens": 1_000_000, "output_tokens": 0},
            "content": [{"type": "tool_use", "id": id, "name": name, "input": input}]}}));
        let output = work(&self.shop);
        self.record(json!({"type": "user", "toolUseResult": result, "message": {"role": "user", "content": [
            {"type": "tool_result", "tool_use_id": id, "is_error": output.is_none(), "content": output.unwrap_or_default()}]}}));
    }

    fn create(&mut self, name: &str, content: &str) {
        let file = format!("/home/dev/shop/{name}");
        let result = json!({"type": "create", "filePath": file, "content": content});
        self.tool("Write", json!({"file_path": file, "content": content}), result, |shop| {
            shop.write(name, content);
            Some("Created".into())
        });
    }

    fn commit(&mut self, subject: &str) {
        let command = format!("git add -A && git commit -m '{subject}'");
        self.tool("Bash", json!({"command": command}), Value::Null, |shop| {
            shop.git(&["add", "-A"]);
            Some(shop.git(&["commit", "-m", subject]))
        });
    }
}

fn shop() -> Shop {
    let shop = Shop::new();
    fs::remove_dir_all(shop.path(".stella")).unwrap();
    shop.home.write("prices.json", PRICES);
    shop.git(&["init", "-qb", "main"]);
    shop.git(&["commit", "--allow-empty", "-m", "Start"]);
    let session = Default::default();
    let mut story = Story { shop, second: 1_767_607_200, session, records: Vec::new() };

    story.start(1, "small", "Reverted");
    story.create("tax", "rate = 21\nround = up\n");
    story.commit("Tax");
    story.wait(3600);
    story.shop.git(&["revert", "--no-edit", "HEAD"]);

    story.start(2, "large", "Squashed, then partly rewritten");
    story.shop.git(&["checkout", "-qb", "side"]);
    story.create("cart", "add item\nremove item\ntotal price\nempty cart\n");
    story.commit("Cart");
    story.create("pay", "charge the card\n");
    story.commit("Pay");
    story.tool("Bash", json!({"command": "gh pr create -f"}), Value::Null, |_| Some(PULL.into()));
    story.wait(3600);
    for command in
        ["checkout -q main", "merge --squash side", "commit -m Checkout", "branch -D side"]
    {
        story.shop.git(&command.split(' ').collect::<Vec<_>>());
    }
    story.shop.write("cart", "add item\nmy own way\n");

    story.start(3, "small", "Failed");
    let edit = json!({"file_path": "/home/dev/shop/cart", "old_string": "x", "new_string": "y"});
    story.tool("Edit", edit, Value::Null, |_| None);

    story.start(4, "small", "Only read");
    story.tool("Bash", json!({"command": "ls"}), Value::Null, |_| Some("cart".into()));
    story.shop
}

fn columns(reply: &Value, keys: &[&str]) -> Vec<Value> {
    items(&reply["rows"])
        .iter()
        .map(|row| keys.iter().map(|key| row[key].clone()).collect())
        .collect()
}

#[test]
fn cost_stands_beside_a_revert_a_squash_and_a_rewrite() {
    let shop = shop();
    let ask = |args: &[&str]| shop.home.json(&[args, &["--prices", "../prices.json"]].concat());
    let keys =
        ["cost_usd", "tool_errors", "lines_written", "lines_surviving", "commits", "reverted"];
    let sessions = [
        json!([15.0, 0, 5, 2, 1, 0]),
        json!([2.0, 0, 2, 0, 1, 1]),
        json!([1.0, 1, 0, 0, 0, 0]),
        json!([1.0, 0, 0, 0, 0, 0]),
    ];
    assert_eq!(columns(&ask(&["outcomes"]), &keys), sessions);
    assert_eq!(columns(&ask(&["outcomes", "20a0de00:1"]), &keys), sessions[..1]);

    let models = ask(&["outcomes", "--by", "model"]);
    let keys = ["model", "sessions", "cost_per_commit_usd", "cost_per_surviving_line_usd"];
    assert_eq!(
        columns(&models, &keys),
        [json!(["large", 1, 15.0, 7.5]), json!(["small", 3, 2.0, null])]
    );
    let usage = ask(&["usage", "--by", "model"]);
    assert_eq!(columns(&models, &["model", "cost_usd"]), columns(&usage, &["model", "cost_usd"]));

    let keys = ["file", "sessions", "edits", "failed_edits", "reverted", "cost_usd"];
    let files = [
        json!(["cart", 2, 1, 1, 0, null]),
        json!(["pay", 1, 1, 0, 0, null]),
        json!(["tax", 1, 1, 0, 1, null]),
    ];
    assert_eq!(columns(&ask(&["outcomes", "--by", "file"]), &keys), files);
    assert_snapshot!(shop.shown(&["outcomes", "--prices", "../prices.json"]));
}

#[test]
fn a_copied_transcript_adds_nothing() {
    let shop = shop();
    let totals = || shop.home.json(&["outcomes", "--prices", "../prices.json"])["totals"].clone();
    let before = totals();
    let file = |digit| {
        format!(".claude/projects/-home-dev-shop/{digit}0a0de00-0000-4000-8000-000000000001.jsonl")
    };
    shop.home.write(&file(9), fs::read(shop.home.path.join(file(2))).unwrap());
    assert_eq!(totals(), before);
}

#[test]
fn pull_requests_are_joined_by_address_and_by_commit() {
    let shop = shop();
    let tax = shop.git(&["rev-parse", "main~2"]);
    let pulls = json!([
        {"number": 7, "url": PULL, "state": "MERGED", "statusCheckRollup": [{"conclusion": "SUCCESS"}]},
        {"number": 8, "state": "CLOSED", "commits": [{"oid": tax.trim()}],
         "statusCheckRollup": [{"conclusion": ""}, {"state": "FAILURE"}]},
        {"number": 9, "state": "OPEN", "commits": [], "mergeCommit": null},
    ]);
    shop.home.write("pulls.json", pulls.to_string());
    let reply = shop.home.json(&["outcomes", "--pulls", "../pulls.json"]);
    let brief = |pull: &Value| json!([pull["number"], pull["state"], pull["checks"]]);
    let found: Vec<_> = items(&reply["totals"]["pull_requests"]).iter().map(brief).collect();
    assert_eq!(found, [json!([7, "merged", "passing"]), json!([8, "closed", "failing"])]);

    let bad = shop.home.run(&["outcomes", "--pulls", "../prices.json"]);
    assert!(bad.code == Some(1) && bad.stderr.contains("prices.json: it is not"), "{bad}");
}

#[test]
fn without_a_repository_commits_are_unknown() {
    let shop = shop();
    fs::remove_dir_all(shop.path(".git")).unwrap();
    let totals = &shop.home.json(&["outcomes"])["totals"];
    assert_eq!(
        json!([totals["commits"], totals["reverted"], totals["lines_surviving"]]),
        json!([null, null, 2])
    );
}
