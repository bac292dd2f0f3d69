//! Whether the results are right, shortest and like git's.

use std::fs;
use std::path::Path;
use std::process::Command;

use similar::{Algorithm, DiffOp};

use crate::{Class, Pair, Result};

pub fn report(class: &Class) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (mut git_shortest, mut same_as_git) = (0, 0);
    for (index, pair) in class.pairs.iter().enumerate() {
        let diff = stella_diff::unified_diff(&pair.old, &pair.new, 3);
        let (text, changed) = (diff.to_string(), diff.added + diff.removed);
        if stella_diff::parse_hunks(&text)?.apply(&pair.old)? != pair.new {
            return Err(format!("{} pair {index}: the patch gives another text", class.name).into());
        }
        if !diff.minimal || changed != fewest_changes(pair) {
            return Err(format!("{} pair {index}: the script is not shortest", class.name).into());
        }
        let by_git = git_hunks(folder.path(), pair)?;
        let parsed = stella_diff::parse_hunks(&by_git)?;
        git_shortest += usize::from(parsed.added + parsed.removed == changed);
        same_as_git += usize::from(by_git == text);
    }
    println!(
        "{:<20}{:>5} pairs, all shortest; git is shortest on {git_shortest}, and prints the same on {same_as_git} ({:.1}%)",
        class.name,
        class.pairs.len(),
        100.0 * same_as_git as f64 / git_shortest.max(1) as f64,
    );
    Ok(())
}

fn fewest_changes(pair: &Pair) -> usize {
    let [old, new] =
        [&pair.old, &pair.new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let ops = similar::capture_diff_slices(Algorithm::RawMyers, &old, &new);
    let equal = ops.iter().filter(|op| matches!(op, DiffOp::Equal { .. }));
    old.len() + new.len() - 2 * equal.map(|op| op.old_range().len()).sum::<usize>()
}

fn git_hunks(folder: &Path, pair: &Pair) -> Result<String> {
    fs::write(folder.join("old"), &pair.old)?;
    fs::write(folder.join("new"), &pair.new)?;
    let output = Command::new("git")
        .args(["diff", "--no-index", "--text", "old", "new"])
        .envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1")])
        .current_dir(folder)
        .output()?;
    let text = String::from_utf8(output.stdout)?;
    Ok(text.find("\n@@ ").map_or("", |at| &text[at + 1..]).to_owned())
}
