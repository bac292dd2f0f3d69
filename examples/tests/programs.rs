//! The short programs do what they say.
#![allow(clippy::unwrap_used)]

use std::process::Command;

fn output(program: &str, args: &[&str]) -> String {
    let ended =
        Command::new(program).args(args).current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap();
    assert!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr));
    String::from_utf8(ended.stdout).unwrap()
}

#[test]
fn diff_files_prints_a_patch() {
    let folder = tempfile::tempdir().unwrap();
    let [old, new] = ["tea\n", "coffee"].map(|text| {
        let path = folder.path().join(text.trim());
        std::fs::write(&path, text).unwrap();
        path.display().to_string()
    });
    let hunk = "@@ -1 +1 @@\n-tea\n+coffee\n\\ No newline at end of file\n";
    let printed = output(env!("CARGO_BIN_EXE_diff-files"), &[&old, &new]);
    assert_eq!(printed, format!("--- {old}\n+++ {new}\n{hunk}"));
}

#[test]
fn live_sessions_finds_the_samples_crash() {
    let printed = output(env!("CARGO_BIN_EXE_live-sessions"), &["home"]);
    assert_eq!(printed, "Crashed stella \"shop: Charge 4.90 for shipping, free from 50 euros.\"\n");
}

#[test]
fn fold_events_tells_unknown_from_zero() {
    let printed = output(env!("CARGO_BIN_EXE_fold-events"), &[]);
    assert_eq!(printed, "retries: Some(2)\ncompactions: None\n");
}
