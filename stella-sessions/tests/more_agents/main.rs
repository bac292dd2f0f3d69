//! The readers of Qwen Code, Copilot CLI, Cline, Continue, Droid and the editors.
#![cfg(all(
    feature = "qwen",
    feature = "copilot",
    feature = "cline",
    feature = "continue",
    feature = "droid",
    feature = "cursor",
    feature = "kilo",
    feature = "kiro",
    feature = "vscode",
    feature = "windsurf"
))]
#![allow(clippy::unwrap_used)]

mod cline;
mod conformance;
mod continue_dev;
mod copilot;
mod cursor;
mod droid;
mod editors;
mod kiro;
mod qwen;
mod roo;
#[path = "../support/mod.rs"]
mod support;
mod vscode;
mod windsurf;

use serde_json::Value;
use stella_sessions::model::{Depth, Session};
use stella_sessions::reader;

use self::support::Home;

/// The session `id`, from a home in which every law holds.
fn read(home: &Home, id: &str) -> Session {
    reader::check(&home.catalog()).unwrap();
    home.find(id).read(Depth::Full)
}

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

fn time(second: usize) -> String {
    jiff::Timestamp::from_second(second as i64).unwrap().to_string()
}

/// The input and the output of each of the session's own calls that has usage.
fn spent(session: &Session) -> Vec<(u64, u64)> {
    let usages = session.own_events().filter_map(|event| event.call()?.usage);
    usages.map(|usage| (usage.input_tokens, usage.output_tokens)).collect()
}
