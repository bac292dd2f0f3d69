use std::fs::File;

use serde_json::{Value, json};

use crate::support::Home;
use crate::transcript::{OPUS, SONNET, Transcript};

const FILE: &str = ".claude/projects/-home-dev-shop/aaaaaaaa-0000-4000-8000-000000000000.jsonl";

/// The one line that `input` gives, at ten o'clock.
fn line(home: &Home, input: impl AsRef<[u8]>) -> String {
    let input = File::open(home.write("input", input)).unwrap();
    let args = ["statusline", "--until", "2026-03-01T10:00"];
    let run = home.finish(home.command().args(args).stdin(input));
    assert_eq!((run.code, run.stdout.lines().count(), &*run.stderr), (Some(0), 1, ""), "{run}");
    run.stdout.trim_end().to_owned()
}

fn started() -> Transcript {
    Transcript::new('a', "2026-03-01T08:00:00Z").prompt("Start").reply("a1", SONNET, (0, 80_000))
}

fn line_of(transcript: &Transcript, mut input: Value) -> String {
    let home = Home::new();
    input["transcript_path"] = json!(home.write(FILE, transcript.text()));
    line(&home, input.to_string())
}

#[test]
fn the_agents_own_figures_are_shown_where_it_gives_them() {
    let input = json!({
        "model": {"id": SONNET, "display_name": "Sonnet"},
        "context_window": {"context_window_size": 400_000},
        "rate_limits": {
            "five_hour": {"used_percentage": 23.5, "resets_at": 1_772_366_400},
            "seven_day": {"used_percentage": 41, "resets_at": "2026-03-01T09:00:00Z"},
        },
    });
    let expected = "Sonnet · context 80.0k (20%) · $0.30 · 5h 23%, 2h left · 7d reset (was 41%)";
    assert_eq!(line_of(&started(), input), expected);
}

#[test]
fn without_them_the_window_is_said_to_be_this_sessions() {
    let input = json!({"model": 7, "rate_limits": {"five_hour": null}, "context_window": []});
    let line = line_of(&started(), input);
    assert!(line.starts_with("claude-sonnet-4-6 · context 80.0k ("), "{line}");
    assert!(line.ends_with(" · $0.30 · 5h (this session) $0.30, ~3h left"), "{line}");
}

#[test]
fn a_miss_of_the_newest_call_is_shown_with_its_cause() {
    for (transcript, expected) in [
        (started().wait(10).prompt("More").reply("a2", SONNET, (0, 81_000)), "80.0k (expired)"),
        (started().prompt("More").reply("a2", OPUS, (0, 81_000)), "80.0k (model changed)"),
        (started().compact(80_000, 900).reply("a2", SONNET, (0, 9000)), "9.0k (compaction)"),
    ] {
        let line = line_of(&transcript, json!({}));
        assert!(line.ends_with(&format!(" · cache miss {expected}")), "{line}");
    }
}

#[test]
fn bad_input_still_gives_one_line() {
    let home = Home::new();
    for input in [&b""[..], b"{\"model\":", b"\xff\xfe", b"null", "[".repeat(5000).as_bytes()] {
        assert!(line(&home, input).contains("expected the agent's JSON"));
    }
    for path in [home.path.join("absent"), home.path.clone(), home.write("notes", "text")] {
        let model = json!({"id": "a\nb\u{1b}[2J"});
        let input = json!({"transcript_path": path, "model": model, "cost": {"total_cost_usd": 2}});
        let line = line(&home, format!("\u{feff}{input}"));
        assert!(line.ends_with("[2J · context ? · $2.00") && !line.contains('\u{1b}'), "{line}");
    }
}
