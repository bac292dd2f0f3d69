//! Against recordings of the real programs.

use crate::support::Fixture;

/// Checks a recording in which the actions `lost` were deleted by an undo.
fn check(name: &str, lost: &[&str], excused: impl Fn(&str) -> bool) {
    let recording = Fixture::unpack(name);
    recording.check_laws();
    recording.check_usage();
    recording.check_turns(lost);
    recording.check_forks();
    recording.check_edits();
    assert!(recording.check_contexts(excused) >= 8);
}

#[test]
#[ignore = "needs the recordings"]
fn opencode_1() {
    check("opencode", &[], |_| false);
}

#[test]
#[ignore = "needs the recordings"]
fn the_tree_of_json() {
    check("opencode/older/1.1.65", &["undo-2"], |text| {
        text.starts_with("<system-reminder>") || is_reasoning(text)
    });
}

#[test]
#[ignore = "needs the recordings"]
fn an_upgraded_home() {
    // Its notice of new tools is sent in the role of the system.
    let is_notice =
        |text: &str| text.contains("tools have changed") || text.contains("is now `shell`");
    check("opencode/upgraded", &[], |text| text == "(no tool output)" || is_notice(text));
}

#[test]
#[ignore = "needs the recordings"]
fn opencode_2() {
    check("opencode-2", &["undo-2"], |text| is_wrapped(text) || is_reasoning(text));
}

/// Some versions hand one model's reasoning to the next provider, and only Gemini takes it.
fn is_reasoning(text: &str) -> bool {
    text.starts_with("**Patching**")
}

/// Whether OpenCode 2 sends `text` in wording or JSON of its own.
fn is_wrapped(text: &str) -> bool {
    text.contains("system-update>") || text.starts_with("{\"error\":") || text.contains("<summary>")
}

#[test]
#[ignore = "needs the recordings"]
fn kilo() {
    check("kilo", &[], |text| text.contains("<environment_details>"));
}
