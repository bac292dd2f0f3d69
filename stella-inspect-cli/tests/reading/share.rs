//! Files of Markdown and HTML, and `--redact`.

use insta::assert_snapshot;
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::json;

use crate::log::story;
use crate::support::Home;
use crate::{answered, chat};

/// A session that has `text` wherever text is recorded.
fn full_of(text: &str) -> Home {
    let chat = chat()
        .prompt(text)
        .tool("Bash", json!({"command": text}), Some(text))
        .tool("Grep", json!({"pattern": text}), None)
        .tool("TodoWrite", json!({"todos": [{"content": text, "status": "pending"}]}), None)
        .create("/home/dev/shop/notes.txt", &format!("{text}\n"));
    let home = answered(chat, text);
    home.write("shop/notes.txt", format!("{text}\n"));
    home
}

#[test]
fn markdown_keeps_the_shape_of_a_conversation() {
    assert_snapshot!(story().run(&["log", "--format", "markdown"]));
    assert_eq!(story().run(&["usage", "--format", "html"]).code, Some(2));
}

#[test]
fn recorded_markup_stays_text_in_both_files() {
    let home = full_of(
        "<script>go()</script>\n\n![a](http://x/a.png) [b](javascript:go()) \\<img src=x> \x1b]0;x\x07\n\n\
         ````\n```\n<img src=x>\n````\n\n`` ` ``**`<img src=x>`**\n\n| `a\\|<img src=x>` |\n|-|\n\n[c]: http://x",
    );
    let page = home.run(&["log", "--format", "html"]).stdout;
    assert!(page.contains("&lt;script&gt;go()") && page.contains("<details open>"), "{page}");
    for active in ["<script", "<img", "<a ", "<link", "url(", "\x1b"] {
        assert!(!page.contains(active), "{active}");
    }
    let file = home.run(&["log", "--full", "--format", "markdown"]).stdout;
    assert!(file.contains("go()") && !file.contains('\x1b'));
    for event in Parser::new_ext(&file, Options::ENABLE_TABLES) {
        let is_link = matches!(event, Event::Start(Tag::Link { .. } | Tag::Image { .. }));
        assert!(
            !is_link && !matches!(event, Event::Html(_) | Event::InlineHtml(_)),
            "{event:?}\n{file}"
        );
    }
}

/// A session full of secrets, each of which has `Zq9` in it.
fn leaky() -> Home {
    let (token, line) = (format!("gh{}_{}", 'p', "Zq9x".repeat(9)), "Zq9X".repeat(16));
    let key =
        format!("-----BEGIN PRIVATE {0}-----\n{line}\n{line}\n-----END PRIVATE {0}-----", "KEY");
    full_of(&format!(
        "deploy {token} now to postgres://a:Zq9pass@db/x as Zq9@example.org\nDB_PASSWORD=Zq9\n{key}"
    ))
}

#[test]
fn no_command_shows_a_secret_in_any_format() {
    let home = leaky();
    assert!(home.run(&["log"]).stdout.contains("Zq9"));
    let commands = [
        "log",
        "log --full",
        "last",
        "last:1",
        "last:1:2",
        "last:1:3 --word-diff",
        "sessions",
        "find deploy",
        "search postgres",
        "digest",
        "changes last",
        "cat last:1 notes.txt",
        "blame notes.txt",
        "sources",
    ];
    for command in commands {
        let formats = ["text", "json", "csv", "markdown", "html"];
        for format in &formats[..if command.starts_with("log") { 5 } else { 3 }] {
            let run = home.finish(
                home.command().args(command.split(' ')).args(["--redact", "--format", format]),
            );
            if *format == "csv" && run.code == Some(2) {
                continue;
            }
            assert!(run.stderr.contains("cannot be complete"), "{command} {format}: {run}");
            for secret in ["Zq9", "/home/dev", "$HOME"] {
                assert!(!run.to_string().contains(secret), "{command} {format}: {run}");
            }
        }
    }
    assert!(home.json(&["log", "--redact"])["redacted"]["masked"].as_u64().unwrap() >= 6);
    assert!(
        home.run(&["log", "--redact", "--format", "html"]).stdout.contains("cannot be complete")
    );
}

#[test]
#[cfg(all(feature = "mcp", feature = "web"))]
fn the_servers_mask_their_replies() {
    use std::io::{Read, Write};

    let home = leaky();
    let mut web = crate::Running::start(&home, &["serve", "--port", "0", "--redact"]);
    let url = web.until("http");
    let (host, mut page) = (url.split('/').nth(2).unwrap(), String::new());
    let mut stream = std::net::TcpStream::connect(host).unwrap();
    write!(stream, "GET /api/log HTTP/1.1\r\nConnection: close\r\nHost: {host}\r\n\r\n").unwrap();
    stream.read_to_string(&mut page).unwrap();

    let mut mcp = crate::Running::start(&home, &["mcp", "--redact"]);
    let client = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "0"}});
    for message in [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "find", "arguments": {"words": ["deploy"]}}}),
    ] {
        mcp.send(&message);
    }
    for reply in [page, mcp.until("\"id\":2")] {
        assert!(
            reply.contains("deploy [redacted] now") && reply.contains("cannot be complete"),
            "{reply}"
        );
        assert!(!reply.contains("Zq9"), "{reply}");
    }
}
