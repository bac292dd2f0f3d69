//! Pairs from a folder or from a git history.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Class, Pair, Result};

const MAX_HISTORY_PAIRS: usize = 4000;

/// One class for each subfolder, with a pair for each `NAME.old` and `NAME.new`.
pub fn corpus(folder: &Path) -> Result<Vec<Class>> {
    let mut classes = Vec::new();
    for class in entries(folder)?.into_iter().filter(|path| path.is_dir()) {
        let mut pairs = Vec::new();
        for old in
            entries(&class)?.into_iter().filter(|path| path.extension() == Some("old".as_ref()))
        {
            let new = fs::read_to_string(old.with_extension("new"))?;
            pairs.push(Pair { old: fs::read_to_string(old)?, new });
        }
        let name = class.file_name().unwrap_or_default().to_string_lossy().into_owned();
        classes.push(Class { name, pairs });
    }
    Ok(classes)
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).map_err(|error| format!("{}: {error}", folder.display()))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// The text files that the newest commits modified.
pub fn history(repository: &Path) -> Result<Class> {
    let git = |args: &[&str]| -> Result<String> {
        let output = Command::new("git").arg("-C").arg(repository).args(args).output()?;
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).trim().into());
        }
        Ok(String::from_utf8(output.stdout)?)
    };
    let log =
        git(&["log", "--raw", "--no-abbrev", "--no-renames", "--diff-filter=M", "--format="])?;
    let pairs = log.lines().filter_map(|line| {
        // Two modes, then two ids.
        let mut blobs = line.split(' ').skip(2).map(|id| git(&["cat-file", "blob", id]).ok());
        let (old, new) = (blobs.next()??, blobs.next()??);
        (old != new).then_some(Pair { old, new })
    });
    Ok(Class { name: "history".to_owned(), pairs: pairs.take(MAX_HISTORY_PAIRS).collect() })
}
