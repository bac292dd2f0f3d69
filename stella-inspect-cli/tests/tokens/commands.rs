//! One Claude Code session that reads a large file twice, waits, and compacts.

use serde_json::{Value, json};

use crate::support::{Home, items};

const ID: &str = "aaaaaaaa-0000-4000-8000-000000000000";

fn user(content: Value) -> Value {
    json!({"type": "user", "message": {"role": "user", "content": content}})
}

/// A reply, to a prompt of which so many tokens were read from the cache and written to it.
fn assistant(id: &str, (read, written): (u64, u64), block: Value) -> Value {
    let usage = json!({
        "input_tokens": 0, "output_tokens": 40,
        "cache_read_input_tokens": read, "cache_creation_input_tokens": written,
    });
    let stop = if block["type"] == "text" { "end_turn" } else { "tool_use" };
    json!({"type": "assistant", "requestId": id, "message": {
        "id": id, "role": "assistant", "model": "claude-sonnet-4-6",
        "content": [block], "stop_reason": stop, "usage": usage,
    }})
}

fn read(id: &str, cache: (u64, u64)) -> [Value; 2] {
    let input = json!({"file_path": "/home/dev/shop/deps.lock"});
    let result = json!({"type": "tool_result", "tool_use_id": id, "content": "left-pad 1.0.0\n".repeat(3200)});
    let asked = json!({"type": "tool_use", "id": id, "name": "Read", "input": input});
    [assistant(id, cache, asked), user(json!([result]))]
}

fn save(home: &Home, id: &str, second_prompt: &str) {
    let done = |id, cache| assistant(id, cache, json!({"type": "text", "text": "Done."}));
    let mut summary = user(json!("So far: the lock file was read."));
    summary["isCompactSummary"] = true.into();
    let boundary = json!({"type": "system", "subtype": "compact_boundary", "parentUuid": null});
    let records = [
        &[user(json!("Which version do we use?"))][..],
        &read("1", (0, 9000)),
        &[done("2", (9000, 12_040)), user(json!(second_prompt))],
        &read("3", (0, 21_060)),
        &[
            done("4", (21_060, 12_040)),
            user(json!("Thanks")),
            boundary,
            summary,
            done("5", (8992, 20)),
        ],
    ];
    let lines = records.concat().into_iter().zip(1..).map(|(mut record, line): (_, u32)| {
        let minute = if line > 4 { 30 } else { 0 };
        let common = json!({
            "uuid": format!("{id}{line}"), "parentUuid": (line > 1).then(|| format!("{id}{}", line - 1)),
            "sessionId": id, "cwd": "/home/dev/shop", "version": "2.1.0",
            "timestamp": format!("2026-03-01T08:{minute:02}:{line:02}Z"),
        });
        for (key, value) in common.as_object().unwrap() {
            record.as_object_mut().unwrap().entry(key).or_insert(value.clone());
        }
        format!("{record}\n")
    });
    home.write(&format!(".claude/projects/-home-dev-shop/{id}.jsonl"), lines.collect::<String>());
}

fn shop() -> Home {
    let home = Home::new();
    save(&home, ID, "And now?");
    home
}

/// What the commands print at 80 columns, as a terminal session.
fn shown(home: &Home, commands: &[&str]) -> String {
    let runs = commands.iter().map(|args| {
        let run = home.finish(home.command().env("COLUMNS", "80").args(args.split(' ')));
        format!("$ inspect {args}\n{run}\n")
    });
    runs.collect()
}

#[test]
fn a_context_reads_well_by_each_grouping() {
    let commands = ["tokens last:2", "tokens last:2 --by file", "tokens --by item --limit 1"];
    insta::assert_snapshot!(shown(&shop(), &commands));
}

#[test]
fn cost_and_waste_read_well() {
    let commands =
        ["tokens --cost", "tokens --cost last:2 --by tool --format csv", "waste", "waste last:3"];
    insta::assert_snapshot!(shown(&shop(), &commands));
}

#[test]
fn a_stat_lists_what_a_compaction_dropped() {
    insta::assert_snapshot!(shown(&shop(), &["last:1 --diff --stat", "--stat --limit 4"]));
}

#[test]
fn a_copied_transcript_is_charged_once_as_usage_counts_it() {
    let home = shop();
    save(&home, &ID.replace('a', "b"), "And now?");
    for target in ["--all", "aaaaaaaa:2", "bbbbbbbb", "--since=2026-03-01T08:15:00Z"] {
        let [cost, usage] =
            [&["tokens", "--cost", target][..], &["usage", target]].map(|it| home.json(it));
        let rows = items(&cost["rows"]).iter().map(|row| row["input_tokens"].as_u64().unwrap());
        assert_eq!(usage["totals"]["input_tokens"], rows.sum::<u64>(), "{target}");
        assert_eq!(cost["totals"]["input_tokens"], usage["totals"]["input_tokens"], "{target}");
        assert_eq!(home.json(&["waste", target])["spent"]["cost_usd"], usage["totals"]["cost_usd"]);
    }
}

#[test]
fn white_space_can_be_ignored() {
    let home = shop();
    save(&home, &ID.replace('a', "b"), "And  now ?");
    let compare = |flags: &[&str]| {
        home.json(&[&["aaaaaaaa:2:1", "--against", "bbbbbbbb:2:1"], flags].concat())
    };
    assert_eq!([compare(&[]), compare(&["-w"])].map(|it| it["changed"].clone()), [true, false]);
    assert_eq!(
        [&["--stat"][..], &["--stat", "-w"]].map(|it| items(&compare(it)["stat"]).len()),
        [2, 0]
    );
}
