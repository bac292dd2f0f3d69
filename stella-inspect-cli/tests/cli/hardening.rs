//! Records that are hostile, damaged or huge.

use std::process::Stdio;

use serde_json::json;
use unicode_width::UnicodeWidthStr;

use crate::support::{Home, items};
use crate::transcript::{SONNET, Transcript};
use crate::untouched::{every_command, state};

const START: &str = "2026-03-01T08:00:00Z";
const PROJECT: &str = ".claude/projects/-home-dev-shop";

/// A session with `text` in every field that a record can fill.
fn home_full_of(text: &str) -> Home {
    let home = Home::new();
    let file = format!("/home/dev/shop/{text}");
    let mut chat = Transcript::new('a', START).prompt(text);
    for _ in 0..5 {
        chat = chat.tool(text, json!({text: text}), Some(text));
    }
    let denial = format!("Permission to use Bash with command {text} has been denied.");
    let chat = chat
        .tool("Bash", json!({"command": text}), Some(&denial))
        .tool("Skill", json!({"skill": text}), None)
        .tool(&format!("mcp__{text}__{text}"), json!({}), None)
        .tool("TodoWrite", json!({"todos": [{"content": text, "status": text}]}), None)
        .create(&file, text)
        .create("/home/dev/shop/cart.py", text)
        .reply("m1", text, (0, 5000))
        .prompt(text)
        .reply(text, SONNET, (0, 6000));
    let extra = json!({"gitBranch": text, "version": text}).to_string();
    let lines = chat.text().replace("\n{", &format!("\n{},", extra.trim_end_matches('}')));
    let title = json!({"type": "custom-title", "customTitle": text});
    home.write(
        &format!("{PROJECT}/a{text}.jsonl"),
        format!("{lines}{title}\n{{\"type\": [{text}\n"),
    );
    home.write("shop/cart.py", text);
    home
}

#[test]
fn no_recorded_escape_reaches_a_terminal() {
    let home = home_full_of("\u{1b}]0;x\u{7}\u{1b}[2J\u{9b}2J\u{202e}\r\u{8}x");
    let before = state(&home.path);
    let styles = regex::Regex::new("\u{1b}\\[[0-9;]*m").unwrap();
    for args in every_command(&home, "cart.py") {
        for format in ["text", "json", "csv"] {
            // Colour takes the path that a terminal does. A plain pipe gets a patch's very bytes.
            let run = home
                .finish(home.command().args(["--color=always", "--format", format]).args(&args));
            assert!(
                run.code == Some(0) || format == "csv" && run.code == Some(2),
                "{args:?}: {run}"
            );
            let text = styles.replace_all(&run.to_string(), "").into_owned();
            let is_active = |c: char| c.is_control() && !"\n\t".contains(c) || c == '\u{202e}';
            assert!(!text.contains(is_active), "{args:?} as {format}: {text:?}");
        }
    }
    assert!(state(&home.path) == before);
}

#[test]
fn no_csv_cell_is_a_formula() {
    let home = home_full_of("=1+1");
    let mut guarded = 0;
    for args in every_command(&home, "cart.py") {
        let csv = home.finish(home.command().args(["--format", "csv"]).args(&args)).stdout;
        assert!(
            !csv.split([',', '\n']).any(|cell| cell.trim_start_matches('"').starts_with('=')),
            "{csv}"
        );
        guarded += usize::from(csv.contains("'=1+1"));
    }
    assert!(guarded >= 6, "{guarded}");
}

#[test]
fn tables_line_up_and_fit_with_wide_characters() {
    let home = Home::new();
    let chat = Transcript::new('a', START).prompt(&"設定を直して🙂 ".repeat(30));
    chat.tool("設定", json!({}), None).tool("Bash", json!({}), None).save(&home);
    for columns in [60, 80, 200] {
        let run = |args: &[&str]| {
            home.finish(home.command().env("COLUMNS", columns.to_string()).args(args))
        };
        for args in [&[][..], &["sessions"], &["last"], &["search", "直"]] {
            let widest = run(args).stdout.lines().map(str::width).max().unwrap();
            assert!(widest <= columns, "{args:?} takes {widest} of {columns} columns");
        }
        let tools = run(&["tools"]).stdout;
        let count_at = |name| {
            tools.lines().find(|l| l.starts_with(name)).unwrap().split('1').next().unwrap().width()
        };
        assert_eq!(count_at("設定"), count_at("Bash"), "{tools}");
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let home = Home::new();
    Transcript::new('a', START).prompt(&"a line\n".repeat(100_000)).save(&home);
    for format in ["text", "json"] {
        let mut command = home.command();
        command.args(["last:1", "--full", "--format", format]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        drop(child.stdout.take());
        let ended = child.wait_with_output().unwrap();
        assert_eq!((ended.status.code(), &ended.stderr[..]), (Some(0), &b""[..]));
    }
}

#[test]
fn a_file_that_is_no_transcript_is_refused_with_the_cause() {
    let home = Home::new();
    let text = Transcript::new('a', START).prompt("Go").text();
    let wide = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (content, cause) in [
        (Vec::new(), "it holds no record"),
        (wide, "it was saved as UTF-16"),
        (
            format!("[{}]\n", text.trim_end()).into(),
            "it does not have one JSON object on each line",
        ),
        (b"{\"level\": \"info\"}\n".into(), "its records are of another kind"),
    ] {
        home.write("shop/saved.jsonl", content);
        let run = home.run(&["saved.jsonl"]);
        assert!(run.code == Some(1) && run.stderr.contains(cause), "{run}");
    }
}

#[test]
fn nesting_without_end_costs_at_most_its_record() {
    let home = Home::new();
    let chat =
        Transcript::new('a', START).prompt("Deep").tool("Bash", json!({"command": "DEEP"}), None);
    let deep = format!("{}{}", "[".repeat(200_000), "]".repeat(200_000));
    let lines = chat.prompt("After").reply("m", SONNET, (0, 9)).text().replace("\"DEEP\"", &deep);
    home.write(&format!("{PROJECT}/aaaa.jsonl"), lines);
    assert_eq!(items(&home.json(&["last"])["turns"]).len(), 2);
    for args in [&["last:1"][..], &["--diff"], &["digest"], &["search", "Deep"], &["changes"]] {
        assert_eq!(home.run(args).code, Some(0), "{args:?}");
    }
}

#[cfg(unix)]
#[test]
fn a_fifo_a_loop_of_links_or_a_dangling_one_hides_nothing() {
    use std::os::unix::fs::symlink;

    let home = crate::transcript::shop();
    for folder in [
        PROJECT,
        ".codex/sessions/2026",
        ".gemini/tmp/shop/chats",
        ".astra/sessions",
        ".stella/sessions",
    ] {
        let folder = home.path.join(folder);
        std::fs::create_dir_all(&folder).unwrap();
        for name in ["rollout-pipe.jsonl", "session-pipe.jsonl", "pipe.json"] {
            assert!(
                std::process::Command::new("mkfifo")
                    .arg(folder.join(name))
                    .status()
                    .unwrap()
                    .success()
            );
        }
        symlink(".", folder.join("again")).unwrap();
        symlink("rollout-loop.jsonl", folder.join("rollout-loop.jsonl")).unwrap();
        symlink("nowhere", folder.join("session-gone.jsonl")).unwrap();
    }
    let reply = home.json(&["sessions", "--all"]);
    let with_turns = items(&reply["sessions"]).iter().filter(|row| row["turns"].as_u64() > Some(0));
    assert_eq!(with_turns.count(), 2);
    assert!(
        items(&reply["problems"]).iter().any(|problem| problem["message"] == "not a regular file")
    );
    assert_eq!(home.json(&["usage", "--all"])["totals"]["calls"], 6);
    assert!(!items(&home.json(&["search", "cart", "--all"])["rows"]).is_empty());
}

#[cfg(target_os = "linux")]
#[test]
fn a_line_past_the_limit_is_skipped_under_a_memory_cap() {
    use std::io::{Seek, SeekFrom, Write};

    let home = Home::new();
    let lines = Transcript::new('a', START).prompt("Before").prompt("After").text();
    let (before, after) = lines.split_once('\n').unwrap();
    let path = home.write(&format!("{PROJECT}/aaaa.jsonl"), format!("{before}\n"));
    // A hole in the file: a line of half a gigabyte that takes no room on disk.
    let mut file = std::fs::OpenOptions::new().write(true).open(path).unwrap();
    file.seek(SeekFrom::Start(1 << 29)).and_then(|_| write!(file, "\n{after}")).unwrap();
    for (cap, why) in [(400_000, "longer than the limit of 128 MiB"), (100_000, "too long for")] {
        let (mut capped, inspect) = (std::process::Command::new("sh"), home.command());
        capped.args(["-c", &format!("ulimit -d {cap} && exec \"$@\""), "sh"]);
        capped.arg(inspect.get_program()).args(inspect.get_args()).args(["aaaa", "--all"]);
        let run = home.finish(&mut capped);
        assert!(run.stdout.contains("Before") && run.stdout.contains("After"), "{run}");
        assert!(run.stderr.contains(&format!("aaaa.jsonl:2: the line is {why}")), "{run}");
    }
}
