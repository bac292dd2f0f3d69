//! The windows against the figures in real people's rollouts.

use std::fs;
use std::path::Path;

use jiff::{Timestamp, ToSpan};
use serde_json::Value;

use crate::support::{Home, items, text};

/// Adds each `rate_limits` under `path`, with its time.
fn readings(path: &Path, found: &mut Vec<(Timestamp, Value)>) {
    if path.is_dir() {
        return path.read_dir().unwrap().for_each(|entry| readings(&entry.unwrap().path(), found));
    }
    let content = fs::read_to_string(path).unwrap();
    for line in content.lines().filter(|line| line.contains("\"rate_limits\":{")) {
        let record: Value = serde_json::from_str(line).unwrap();
        let at = text(&record["timestamp"]).parse().unwrap();
        found.push((at, record["payload"]["rate_limits"].clone()));
    }
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn the_windows_are_the_last_recorded_figures_at_any_time() {
    let (home, mut all) = (Home::recording("public"), Vec::new());
    readings(&home.path.join(".codex/sessions"), &mut all);
    all.sort_by_key(|(at, _)| *at);
    let sampled = all.iter().step_by(all.len() / 6).map(|(at, _)| *at);
    for now in sampled.flat_map(|at| [at, at + 6.hours()]).chain([all[0].0 + 9000.hours()]) {
        let (at, last) = all.iter().rfind(|(at, _)| *at <= now).unwrap();
        let expected =
            [&last["primary"], &last["secondary"]].into_iter().filter(|it| !it.is_null());
        let expected = expected.map(|window| {
            let reset = Timestamp::from_second(window["resets_at"].as_i64().unwrap()).unwrap();
            (&window["window_minutes"], &window["used_percent"], reset, *at)
        });
        let reply = home.json(&["limits", "--agent", "codex", "--until", &now.to_string()]);
        let windows = items(&reply["windows"]).iter().filter(|it| it["source"] == "recorded");
        let windows = windows.map(|window| {
            let time = |key: &str| text(&window[key]).parse::<Timestamp>().unwrap();
            (&window["minutes"], &window["used_percent"], time("resets_at"), time("recorded_at"))
        });
        assert_eq!(Vec::from_iter(windows), Vec::from_iter(expected), "{now}");
    }
}
