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

use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::json;

use self::support::Home;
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

/// A running `inspect`, which ends with the test.
struct Running(Child, BufReader<ChildStdout>);

impl Running {
    fn start(home: &Home, args: &[&str]) -> Self {
        let mut command = home.command();
        let mut child =
            command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        Self(child, output)
    }

    /// Its output, up to and with the next line that holds `end`.
    fn until(&mut self, end: &str) -> String {
        let mut text = String::new();
        while !text.contains(end) {
            assert_ne!(self.1.read_line(&mut text).unwrap(), 0, "{text}");
        }
        text
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}
