//! Prints the diff of two files as git would: `diff-files OLD NEW`.

use std::error::Error;
use std::{env, fs, io};

use stella_diff::unified_diff_bytes;

fn main() -> Result<(), Box<dyn Error>> {
    let paths: Vec<String> = env::args().skip(1).collect();
    let [old, new] = &paths[..] else { return Err("usage: diff-files OLD NEW".into()) };
    let read = |path| fs::read(path).map_err(|error| format!("{path}: {error}"));
    let (before, after) = (read(old)?, read(new)?);
    let diff = unified_diff_bytes(&before, &after, 3);
    if !diff.hunks.is_empty() {
        println!("--- {old}\n+++ {new}");
        diff.write_to(io::stdout().lock())?;
    }
    Ok(())
}
