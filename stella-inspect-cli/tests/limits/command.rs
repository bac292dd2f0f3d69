use serde_json::{Value, json};

use crate::support::Home;
use crate::transcript::{OPUS, Transcript};

/// Claude Code was refused in one workspace, and Codex recorded its figures in another.
fn home() -> Home {
    let home = Home::new();
    let calls = Transcript::new('a', "2026-03-09T08:00:00Z")
        .within("other")
        .prompt("Plan it")
        .reply("a1", OPUS, (0, 800_000))
        .wait(25 * 60)
        .prompt("Build it")
        .reply("a2", OPUS, (0, 160_000));
    let refusal = json!({
        "type": "assistant", "uuid": "refusal", "timestamp": "2026-03-10T09:30:00Z",
        "parentUuid": "aaaaaaaa-0000-4000-8000-000000000000-4", "isApiErrorMessage": true,
        "message": {"role": "assistant", "model": "<synthetic>", "content": [
            {"type": "text", "text": "You've hit your session limit · resets 1:50pm (UTC)"},
        ]},
    });
    let file = ".claude/projects/-home-dev-other/aaaaaaaa-0000-4000-8000-000000000000.jsonl";
    home.write(file, format!("{}{refusal}\n", calls.text()));

    let id = "cccccccc-0000-4000-8000-000000000000";
    let usage = json!({"input_tokens": 400_000, "output_tokens": 100, "total_tokens": 400_100});
    let records = [
        ("session_meta", json!({"id": id, "cwd": "/home/dev/shop", "cli_version": "0.63.0"})),
        ("turn_context", json!({"model": "gpt-5"})),
        ("event_msg", json!({"type": "user_message", "message": "Test it"})),
        (
            "event_msg",
            json!({
                "type": "token_count",
                "info": {"total_token_usage": usage, "last_token_usage": usage},
                "rate_limits": {
                    "primary": {"used_percent": 12.0, "window_minutes": 300, "resets_in_seconds": 3600},
                    "secondary": {"used_percent": 99.6, "window_minutes": 10080, "resets_in_seconds": 200_000},
                },
            }),
        ),
    ];
    let line = |(kind, payload): (&str, Value)| {
        format!(
            "{}\n",
            json!({"timestamp": "2026-03-10T08:00:00Z", "type": kind, "payload": payload})
        )
    };
    let file = format!(".codex/sessions/2026/03/10/rollout-2026-03-10T08-00-00-{id}.jsonl");
    home.write(&file, records.map(line).concat());
    home
}

#[test]
fn every_workspaces_windows_come_first_and_then_the_month() {
    insta::assert_snapshot!(home().run(&[
        "limits",
        "--until",
        "2026-03-10T10:00",
        "--budget",
        "20"
    ]));
}

#[test]
fn the_month_costs_what_usage_says() {
    let home = home();
    let limits = home.json(&["limits", "--until", "2026-03-20"]);
    let usage = home.json(&["usage", "--all", "--since", "2026-03-01", "--until", "2026-03-20"]);
    assert_eq!(usage["totals"]["calls"], 3);
    assert_eq!(limits["month"]["totals"], usage["totals"]);
    assert_eq!(limits["month"]["spent_usd"], usage["totals"]["cost_usd"]);
}

#[test]
fn an_empty_home_is_an_answer_and_a_senseless_budget_a_wrong_call() {
    let home = Home::new();
    insta::assert_snapshot!(home.run(&["limits", "--until", "2026-03-10", "--budget", "20"]));
    for budget in ["--budget=0", "--budget=-1", "--budget=NaN", "--budget=inf", "--budget=much"] {
        assert_eq!(home.run(&["limits", budget]).code, Some(2), "{budget}");
    }
}
