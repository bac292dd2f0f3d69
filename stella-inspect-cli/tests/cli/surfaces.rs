//! The web server and the MCP server, beside the terminal.

use serde_json::{Value, json};

use crate::serving::{Web, mcp};
use crate::support::{Home, items, text};
use crate::transcript::{SONNET, Transcript, shop};

/// Adds the session `dddd`, which made `notes.md`.
fn wrote_notes(home: &Home) {
    Transcript::new('d', "2026-02-01T08:00:00Z")
        .prompt("Take notes")
        .create("/home/dev/shop/notes.md", "Buy tea.\n")
        .reply("d", SONNET, (0, 9))
        .save(home);
}

#[test]
fn every_switch_takes_one_and_a_list_is_a_repeated_parameter() {
    let home = Home::new();
    wrote_notes(&home);
    let web = Web::start(&home, &[]);
    assert_eq!(web.get("changes?stat=1&strict=0"), home.json(&["changes", "--stat"]));
    let files = |paths| items(&web.get(&format!("changes?{paths}"))["files"]).len();
    assert_eq!([files("paths=src&paths=notes.md"), files("paths=src")], [1, 0]);
    assert_eq!(web.status("/api/changes?stat=maybe"), 400);
}

#[test]
fn no_server_reads_a_file_outside_the_workspace() {
    let home = shop();
    let secret = home.write("secret.txt", "the password\n").display().to_string();
    #[cfg(unix)]
    std::os::unix::fs::symlink(&home.path, home.path.join("shop/up")).unwrap();
    let (web, mut mcp) = (Web::start(&home, &[]), mcp(&home));
    for path in [&secret, "../secret.txt", "up/secret.txt"] {
        let host = format!("Host: {}", web.host);
        let (_, _, page) = web.raw(&format!("GET /api/blame?path={path}"), &host);
        let called = mcp.rpc("tools/call", json!({"name": "blame", "arguments": {"path": path}}));
        assert!(!page.contains("the password") && called["isError"] == true, "{page} {called}");
    }
    // Nor does naming another workspace turn the tool into a reader of any file.
    let elsewhere = json!({"path": "secret.txt", "workspace": home.path});
    let called = mcp.rpc("tools/call", json!({"name": "blame", "arguments": elsewhere}));
    assert!(!called.to_string().contains("the password"), "{called}");
}

#[test]
fn the_three_surfaces_give_the_same_json() {
    let home = shop();
    home.write("shop/cart.py", "total = 0\n");
    wrote_notes(&home);
    let (web, mut mcp) = (Web::start(&home, &[]), mcp(&home));
    let questions = [
        ("sessions --limit 1", "sessions?limit=1", "sessions", json!({"limit": 1})),
        ("aaaa", "session?id=aaaa", "session", json!({"target": "aaaa"})),
        ("aaaa:1", "turn?target=aaaa:1", "turn", json!({"target": "aaaa:1"})),
        ("aaaa:1:2", "execution-context?target=aaaa:1:2", "context", json!({"target": "aaaa:1:2"})),
        (
            "aaaa:2 --diff first --only user",
            "execution-context-diff?target=aaaa:2&base=first&only=user",
            "context_diff",
            json!({"target": "aaaa:2", "base": "first", "only": "user"}),
        ),
        (
            "changes aaaa:1",
            "session-turn-diff?id=aaaa&turn=1",
            "changes",
            json!({"target": "aaaa:1"}),
        ),
        ("digest aaaa", "digest?target=aaaa", "digest", json!({"target": "aaaa"})),
        ("tools", "tools", "tools", json!({})),
        (
            "usage --by model --all",
            "usage?by=model&all=1",
            "usage",
            json!({"by": "model", "all": true}),
        ),
        ("cache", "cache", "cache", json!({})),
        ("signals", "signals", "signals", json!({})),
        ("commits", "commits", "commits", json!({})),
        ("search cart", "search?text=cart", "search", json!({"text": "cart"})),
        ("tendencies", "tendencies", "tendencies", json!({})),
        ("sources --check", "sources?check=1", "sources", json!({"check": true})),
        ("blame cart.py", "blame?path=cart.py", "blame", json!({"path": "cart.py"})),
        (
            "cat dddd notes.md",
            "cat?target=dddd&path=notes.md",
            "cat",
            json!({"target": "dddd", "path": "notes.md"}),
        ),
    ];
    for (args, route, tool, mut arguments) in questions {
        let printed = home.json(&args.split(' ').collect::<Vec<_>>());
        assert_eq!(web.get(route), printed, "{route}");
        let called = mcp.rpc("tools/call", json!({"name": tool, "arguments": arguments}));
        assert_eq!(called["structuredContent"], printed, "{tool}");
        arguments["format"] = "text".into();
        let called = mcp.rpc("tools/call", json!({"name": tool, "arguments": arguments}));
        let piped = home.finish(home.command().env_remove("COLUMNS").args(args.split(' '))).bytes;
        assert!(text(&called["content"][0]["text"]).as_bytes().starts_with(&piped), "{called}");
    }
    assert_eq!(web.get("execution-tendencies?id=aaaa:1"), home.json(&["tendencies", "aaaa:1"]));
}

#[test]
fn only_the_page_itself_is_answered() {
    let home = shop();
    let web = Web::start(&home, &[]);
    assert!(web.host.starts_with("127.0.0.1:"));
    let own = format!("Host: {}", web.host);
    let fetch = |site, dest| format!("{own}\r\nSec-Fetch-Site: {site}\r\nSec-Fetch-Dest: {dest}");
    for (line, headers, status) in [
        ("GET /api/sessions", fetch("same-origin", "empty"), 200),
        ("GET /api/sessions", fetch("none", "document"), 200),
        ("GET /", fetch("cross-site", "document"), 200),
        ("GET /", fetch("cross-site", "iframe"), 403),
        ("GET /api/sessions", fetch("cross-site", "image"), 403),
        ("GET /api/sessions", fetch("cross-site", "document"), 403),
        ("GET /api/sessions", fetch("same-site", "empty"), 403),
        ("GET /assets/app.js", fetch("cross-site", "script"), 403),
        ("GET /api/sessions", format!("{own}\r\nOrigin: http://{}", web.host), 200),
        ("GET /api/sessions", "Host: localhost:9000".to_owned(), 200),
        ("GET /api/sessions", "Host: shop.example".to_owned(), 403),
        ("GET /", "Host: localhost.shop.example:80".to_owned(), 403),
        ("GET /api/sessions", format!("{own}\r\nOrigin: https://shop.example"), 403),
        ("GET /api/sessions", format!("{own}\r\nOrigin: http://127.0.0.1:1"), 403),
        ("GET /api/sessions", format!("{own}\r\nOrigin: null"), 403),
        ("POST /api/sessions", own.clone(), 405),
        ("GET /assets/../Cargo.toml", own.clone(), 404),
    ] {
        let (got, head, _) = web.raw(line, &headers);
        assert_eq!(got, status, "{line} {headers}");
        assert!(head.contains("content-security-policy: default-src 'none'"), "{head}");
    }
}

#[test]
fn a_token_guards_the_page_and_every_route() {
    let home = shop();
    let web = Web::start(&home, &["--token"]);
    let (_, token) = web.url.split_once("?token=").unwrap();
    assert_eq!(token.len(), 32);
    for path in ["/", "/api/sessions", "/api/workspaces"] {
        let statuses =
            ["", "wrong", token].map(|token| web.status(&format!("{path}?token={token}")));
        assert_eq!(statuses, [401, 401, 200], "{path}");
    }
    let bearer = format!("Host: {}\r\nAuthorization: Bearer {token}", web.host);
    assert_eq!(web.raw("GET /api/sessions", &bearer).0, 200);
}

#[test]
fn missing_data_is_an_empty_answer_and_no_request_names_a_file() {
    let home = shop();
    let outside = Transcript::new('c', "2026-03-01T08:00:00Z").prompt("secret").text();
    let outside = home.write("elsewhere/chat.jsonl", outside).display().to_string();
    assert_eq!(home.json(&[&outside])["turns"][0]["prompt"], "secret");
    let web = Web::start(&home, &[]);
    let absent = web.get(&format!("session?id={outside}"));
    assert_eq!((&absent["found"], &absent["turns"]), (&false.into(), &json!([])));
    assert_eq!(web.get("execution-context-diff?id=7")["note"], "there is no execution 7");
    let own = format!("Host: {}", web.host);
    assert!(web.raw("GET /api/sessions?all=1&limit=x", &own).2.contains("`limit=x`"));
    let prices = format!("usage?prices={outside}");
    let bad =
        ["session", "sessions?limit=x", "sessions?workspace=/etc", "execution-tendencies?id=x"];
    for path in bad.into_iter().chain(["execution-context-diff?id=1&base=x", &prices]) {
        assert_eq!(web.status(&format!("/api/{path}")), 400, "{path}");
    }
}

#[test]
fn a_large_reply_is_cut_and_says_how_to_get_the_rest() {
    let (home, prompt) = (Home::new(), "A long line of a pasted log.\n".repeat(60_000));
    Transcript::new('a', "2026-03-01T08:00:00Z")
        .prompt(&prompt)
        .reply("m", SONNET, (0, 9))
        .save(&home);
    let web = Web::start(&home, &[]);
    let mut page = web.get("execution-context?target=last");
    let mut text = page["messages"][0]["content"].as_str().unwrap().to_owned();
    while let Some(cut) = page.get("cuts").map(|cuts| cuts[0].clone()) {
        let (part, offset) = (cut["part"].as_str().unwrap(), &cut["offset"]);
        page = web.get(&format!("execution-context?target=last&part={part}&offset={offset}"));
        text += page["value"].as_str().unwrap();
    }
    assert!(text == prompt);
    let called =
        mcp(&home).rpc("tools/call", json!({"name": "context", "arguments": {"target": "last"}}));
    assert!(called["structuredContent"].to_string().len() <= 16_000);
    assert_eq!(called["structuredContent"]["cuts"][0]["total"], prompt.len());
}

#[test]
fn a_new_turn_changes_the_revision_and_the_answers() {
    let home = Home::new();
    let first =
        || Transcript::new('a', "2026-03-01T08:00:00Z").prompt("One").reply("m1", SONNET, (0, 9));
    first().save(&home);
    let web = Web::start(&home, &[]);
    let look = || (web.get("revision"), web.get("sessions")["sessions"][0]["turns"].clone());
    let before = look();
    assert_eq!((&look(), &before.1), (&before, &1.into()));
    first().prompt("Two").save(&home);
    let after = look();
    assert!(after.0 != before.0 && after.1 == 2, "{after:?}");
    Transcript::new('b', "2026-02-01T08:00:00Z").prompt("Another session").save(&home);
    assert_ne!(look().0, after.0);
}

#[test]
fn fifty_clients_at_once_all_get_their_answer() {
    let home = shop();
    let (web, expected) = (Web::start(&home, &[]), home.json(&["sessions"]));
    std::thread::scope(|scope| {
        for _ in 0..50 {
            scope.spawn(|| assert_eq!(web.get("sessions"), expected));
        }
    });
}

#[test]
fn a_tool_refuses_what_it_does_not_understand() {
    let home = shop();
    let mut server = mcp(&home);
    for (arguments, said) in [
        (json!({"target": "last", "sinse": "7d"}), "`sinse` is not an argument"),
        (json!({"target": 7}), "bad arguments: target: invalid type"),
        (json!({"target": "zzz"}), "no session is named `zzz`"),
    ] {
        let called = server.rpc("tools/call", json!({"name": "session", "arguments": arguments}));
        assert_eq!(called["isError"], true);
        assert!(called["content"][0]["text"].as_str().unwrap().contains(said), "{called}");
    }
}

#[test]
fn a_server_counts_a_forks_history_once_its_parent_is_deleted() {
    let home = Home::new();
    let parent =
        Transcript::new('a', "2026-03-01T08:00:00Z").prompt("One").reply("m1", SONNET, (0, 9));
    let fork = parent.text().replace("\"sessionId\":\"aaaaaaaa", "\"sessionId\":\"bbbbbbbb");
    let folder = ".claude/projects/-home-dev-shop";
    let id =
        serde_json::from_str::<Value>(fork.lines().next().unwrap()).unwrap()["sessionId"].take();
    let queued = json!({"type": "queue-operation", "timestamp": "2026-03-01T09:00:00Z"});
    home.write(&format!("{folder}/{}.jsonl", id.as_str().unwrap()), format!("{queued}\n{fork}"));
    parent.save(&home);
    let web = Web::start(&home, &[]);
    let own_turns = || {
        let sessions = web.get("sessions")["sessions"].take();
        items(&sessions).iter().find(|row| row["id"] == id).unwrap()["turns"].clone()
    };
    assert_eq!(own_turns(), 0);
    let parent = web.get("session?id=aaaa")["files"][0].take();
    std::fs::remove_file(parent.as_str().unwrap()).unwrap();
    assert_eq!(own_turns(), 1);
    assert_eq!(web.get("usage"), home.json(&["usage"]));
}

#[test]
fn the_servers_list_marks_and_filter_by_tag_and_cannot_write() {
    let home = shop();
    let (web, mut server) = (Web::start(&home, &[]), mcp(&home));
    home.json(&["mark", "aaaa:1", "--tag", "bug"]);
    let before = crate::untouched::state(&home.path);
    for (name, args) in [("marks", "mark"), ("sessions", "sessions")] {
        let expected = home.json(&[args, "--tag", "bug"]);
        assert_eq!(items(&expected[name]).len(), 1);
        assert_eq!(web.get(&format!("{name}?tag=bug")), expected);
        let call = json!({"name": name, "arguments": {"tag": ["bug"]}});
        assert_eq!(server.rpc("tools/call", call)["structuredContent"], expected);
    }
    for name in ["mark", "export"] {
        assert_eq!(web.status(&format!("/api/{name}?target=last&dir=out&as=tables")), 404);
        let call = json!({"name": name, "arguments": {"target": "last"}});
        assert_eq!(server.rpc("tools/call", call), Value::Null);
    }
    assert!(crate::untouched::state(&home.path) == before);
}
