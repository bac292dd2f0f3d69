//! What an agent gets over MCP when the answer is large.

use serde_json::{Value, json};

use crate::serving::{mcp, mcp_with};
use crate::support::{Home, items, text};
use crate::transcript::{SONNET, Transcript};

const MOST: usize = 16_000;

/// Twenty files made in one turn, and then 300 tool calls of which the last fails.
fn busy() -> Home {
    let (home, content) = (Home::new(), "A line of the file, with é in it.\n".repeat(100));
    let mut script = Transcript::new('a', "2026-03-01T08:00:00Z").prompt("Write it all");
    for n in 0..20 {
        script = script.create(&format!("/home/dev/shop/file{n}.txt"), &content);
    }
    script = script.prompt("Look around");
    for n in 0..300 {
        let error = (n == 299).then_some("Exit code 1");
        script = script.tool("Bash", json!({"command": format!("ls {n}")}), error);
    }
    script.reply("end", SONNET, (0, 9)).save(&home);
    home
}

fn call(home: &Home, name: &str, arguments: Value) -> Value {
    let called = mcp(home).rpc("tools/call", json!({"name": name, "arguments": arguments}));
    assert!(text(&called["content"][0]["text"]).len() <= MOST, "{name}");
    called
}

#[test]
fn the_answer_is_kept_and_its_bulk_is_cut() {
    let home = busy();
    let parts = |reply: &Value| -> Vec<String> {
        items(&reply["cuts"]).iter().map(|cut| text(&cut["part"]).to_owned()).collect()
    };
    let digest = call(&home, "digest", json!({}))["structuredContent"].take();
    assert_eq!(digest["findings"], home.json(&["digest"])["findings"]);
    assert!(parts(&digest).iter().all(|part| part.starts_with("/digest/")), "{digest}");

    let changes = call(&home, "changes", json!({"target": "last"}))["structuredContent"].take();
    assert_eq!(items(&changes["files"]).len(), 20);
    assert!(parts(&changes).iter().all(|part| part.contains("/hunks")), "{changes}");

    let log = call(&home, "log", json!({}))["structuredContent"].take();
    assert_eq!(log["turns"][1]["prompt"], "Look around");
}

#[test]
fn the_pieces_of_a_text_join_to_what_the_command_prints() {
    let home = busy();
    let (mut joined, mut offset) = (String::new(), 0);
    loop {
        let called =
            call(&home, "changes", json!({"target": "last:1", "format": "text", "offset": offset}));
        let piece = text(&called["content"][0]["text"]);
        let Some((start, next)) = piece.split_once("\n[Cut at byte ") else {
            joined += piece;
            break;
        };
        let next: usize = next.split(' ').next().unwrap().parse().unwrap();
        joined += &start[..next - offset];
        offset = next;
    }
    assert!(offset > 3 * MOST && joined == home.run(&["changes", "last:1"]).stdout);
}

#[test]
fn an_error_is_bounded_too() {
    let called = call(&busy(), "session", json!({"target": "z".repeat(50_000)}));
    assert_eq!(called["isError"], true);
}

#[test]
fn a_text_is_masked_as_json_is() {
    let home = Home::new();
    Transcript::new('a', "2026-03-01T08:00:00Z")
        .prompt("Use PASSWORD=swordfish9swordfish")
        .save(&home);
    let mut server = mcp_with(&home, &["--redact"]);
    for format in ["json", "text"] {
        let called =
            server.rpc("tools/call", json!({"name": "log", "arguments": {"format": format}}));
        let reply = text(&called["content"][0]["text"]);
        assert!(reply.contains("masking cannot be complete"), "{reply}");
        assert!(reply.contains("PASSWORD=") && !reply.contains("swordfish"), "{reply}");
    }
}
