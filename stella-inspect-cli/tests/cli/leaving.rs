//! Clients that cancel, leave or stall.

use std::io::Read;

use serde_json::json;

use crate::serving::{Web, mcp};
use crate::support::{Home, items};
use crate::transcript::{SONNET, Transcript};

/// More questions than a server works on at once.
const MANY: usize = 12;

/// A home whose one transcript would take hours to read. It takes no room on the disk.
fn endless() -> Home {
    let home = Home::new();
    let start =
        Transcript::new('a', "2026-03-01T08:00:00Z").prompt("Go").reply("m", SONNET, (0, 9));
    let name = "aaaaaaaa-0000-4000-8000-000000000000.jsonl";
    let path = home.write(&format!(".claude/projects/-home-dev-shop/{name}"), start.text());
    std::fs::File::options().write(true).open(path).unwrap().set_len(1 << 42).unwrap();
    home
}

#[test]
fn cancelled_calls_stop_and_a_busy_server_answers_ping() {
    let home = endless();
    let mut server = mcp(&home);
    let ids = 100..100 + MANY;
    for id in ids.clone() {
        let call = json!({"name": "usage", "arguments": {}});
        server.send(&json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": call}));
    }
    assert_eq!(server.rpc("ping", json!({})), json!({}));
    for id in ids {
        let params = json!({"requestId": id});
        server.send(
            &json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}),
        );
    }
    let next =
        server.rpc("tools/call", json!({"name": "usage", "arguments": {"agent": ["codex"]}}));
    assert_eq!(next["structuredContent"]["rows"], json!([]));
}

#[test]
fn questions_stop_when_their_clients_leave() {
    let home = endless();
    let web = Web::start(&home, &[]);
    let request = format!("GET /api/usage HTTP/1.1\r\nHost: {}\r\n\r\n", web.host);
    let clients: Vec<_> = (0..MANY).map(|_| web.sent(&request)).collect();
    assert_eq!(web.status("/"), 200);
    drop(clients);
    assert!(items(&web.get("usage?agent=codex")["rows"]).is_empty());
}

#[test]
fn a_half_sent_request_is_dropped() {
    let home = Home::new();
    let web = Web::start(&home, &[]);
    let stalled = ["", "GET /api/sessions HTTP/1.1\r\nHo"].map(|text| web.sent(text));
    assert_eq!(web.status("/api/sessions"), 200);
    for mut stream in stalled {
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        assert!(!response.contains("schema_version"), "{response}");
    }
}
