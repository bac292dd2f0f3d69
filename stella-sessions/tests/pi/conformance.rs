//! Against recordings of the real programs.

use crate::support::Fixture;

/// The wording around a summary or a person's command, and the command itself within it.
fn is_wording(text: &str) -> bool {
    let starts = ["The conversation history before", "The following is a summary", "Ran `", "</"];
    let lines = ["<summary>", "(no output)", "echo 1 > stock.txt"];
    !text.contains('\n') && (starts.iter().any(|it| text.starts_with(it)) || lines.contains(&text))
}

#[test]
#[ignore = "needs the recordings"]
fn pi() {
    for name in ["pi", "pi/older/0.73.1"] {
        let recording = Fixture::unpack(name);
        recording.check_records();
        let exact = recording.check_edits();
        for file in ["edits-1 src/cart.py", "edits-1 data/prices.csv", "edits-1 VERSION"] {
            assert!(exact.contains(&file.to_owned()), "{name}: {exact:?}");
        }
        assert!(recording.check_contexts(is_wording) > 30);
    }
}

#[cfg(feature = "omp")]
#[test]
#[ignore = "needs the recordings"]
fn oh_my_pi() {
    let recording = Fixture::unpack("oh-my-pi");
    recording.check_records();
    assert!(recording.check_edits().contains(&"edits-1 data/prices.csv".to_owned()));
    let starts = ["<system-reminder>", "<think>", "</think>", "x-anthropic-billing-header"];
    let is_added = |text: &str| starts.iter().any(|start| text.starts_with(start));
    assert!(recording.check_contexts(is_added) > 8);
}

#[cfg(feature = "openclaw")]
#[test]
#[ignore = "needs the recordings"]
fn openclaw() {
    let recording = Fixture::unpack("openclaw");
    recording.check_records();
    assert!(recording.check_edits().contains(&"edits-1 NOTES.md".to_owned()));
    let is_added = |text: &str| text.starts_with("[Fri ") || text.contains("_INTERNAL_CONTEXT>>>");
    assert!(recording.check_contexts(is_added) > 4);
}
