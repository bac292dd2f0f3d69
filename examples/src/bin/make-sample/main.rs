//! Writes the sample in `examples/home`: three days of an invented team's work with three agents.
//!
//! ```sh
//! cargo run -p inspect-examples --bin make-sample -- DIR
//! ```
//!
//! The model's replies, the commands' output and the token counts are scripted. The files, their
//! snapshots and the digests are real. It needs `git`, and every run tells the same story.

mod claude;
mod codex;
mod shop;
mod stella;
mod story;
mod text;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    let Some(folder) = std::env::args_os().nth(1).map(PathBuf::from) else {
        eprintln!("usage: make-sample DIR");
        return ExitCode::from(2);
    };
    match write(&folder) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("make-sample: {}: {error}", folder.display());
            ExitCode::FAILURE
        }
    }
}

fn write(folder: &Path) -> Result {
    if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err("the folder is not empty; remove it or name another".into());
    }
    let shop = shop::Shop::create(&std::path::absolute(folder)?)?;
    story::tell(&shop)?;
    shop.close()
}
