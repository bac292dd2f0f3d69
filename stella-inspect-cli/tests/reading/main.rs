//! Finding, reading, following and sharing a session with the built `inspect`.
#![cfg(feature = "claude")]
#![allow(clippy::unwrap_used)]

#[allow(dead_code)]
#[path = "../cli/support.rs"]
mod support;
#[allow(dead_code)]
#[path = "../cli/transcript.rs"]
mod transcript;

mod find;
mod log;
mod share;

use serde_json::json;

use self::support::{Home, Running};
use self::transcript::{SONNET, Transcript};

const FILE: &str = ".claude/projects/-home-dev-shop/aaaaaaaa-0000-4000-8000-000000000000.jsonl";

/// A home with the session of `chat`, which ends in the reply `answer`.
fn answered(chat: Transcript, answer: &str) -> Home {
    let (home, text) = (Home::new(), chat.reply("end", SONNET, (1000, 0)).text());
    home.write(FILE, text.replace("\"Done.\"", &json!(answer).to_string()));
    home
}

fn chat() -> Transcript {
    Transcript::new('a', "2026-03-01T08:00:00Z")
}
