//! The example that prints a turn's patch, on the committed sample.
#![allow(clippy::unwrap_used)]

use std::process::Command;

#[test]
fn the_first_turn_changed_one_line_of_the_cart() {
    let home = concat!(env!("CARGO_MANIFEST_DIR"), "/home");
    let run = Command::new(env!("CARGO_BIN_EXE_turn-patch")).args([home, "1"]).output().unwrap();
    let patches = stella_diff::parse_patch(&run.stdout).unwrap();
    let files: Vec<_> = patches.iter().map(|patch| (patch.path(), patch.line_counts())).collect();
    assert_eq!(files, [(&b"cart.py"[..], Some((1, 1)))]);
}
