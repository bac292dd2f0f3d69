//! A reader for Parrot, an imaginary agent, written with the public API alone.
//!
//! Parrot keeps each session in `~/.parrot/<id>.jsonl`, a record to a line:
//!
//! ```text
//! {"type": "prompt", "at": "2026-03-01T09:00:00Z", "text": "Run the tests"}
//! {"type": "reply", "at": "2026-03-01T09:00:02Z", "model": "polly", "input": 900, "output": 40}
//! {"type": "shell", "at": "2026-03-01T09:00:03Z", "command": "make", "exit": 2, "output": "no"}
//! {"type": "done", "at": "2026-03-01T09:00:04Z"}
//! ```

use std::path::PathBuf;

use jiff::Timestamp;
use serde::Deserialize;
use stella_sessions::model::{Agent, Call, Depth, Event, EventKind, Fact, Facts, Outcome};
use stella_sessions::model::{Session, ToolCall, ToolKind, ToolOutcome, Turn, Usage};
use stella_sessions::reader::{Lines, Reader, Recording};
use stella_sessions::{Environment, Found, Scope, SessionRef, Source};

/// Whatever is not declared here is reported as unknown, and never as 0.
static PARROT: Agent =
    Agent::new("parrot", "Parrot", Facts::of(&[Fact::Usage, Fact::ToolCalls]), Facts::of(&[]));

#[derive(Debug)]
pub struct ParrotReader;

impl Reader for ParrotReader {
    fn agent(&self) -> &'static Agent {
        &PARROT
    }

    /// Parrot records no workspace, so the scope rules nothing out.
    fn discover(&self, environment: &Environment, _scope: &Scope) -> Found {
        let folder = environment.home().join(".parrot");
        let mut found = Found::default();
        found.sources.push(Source::look(&PARROT, "logs", &folder));
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            if let Some(id) = entry.file_name().to_string_lossy().strip_suffix(".jsonl") {
                let log = Log { id: id.to_owned(), files: [entry.path()] };
                found.sessions.push(SessionRef::new(&PARROT, id, None, log));
            }
        }
        found
    }
}

#[derive(Debug)]
struct Log {
    id: String,
    files: [PathBuf; 1],
}

#[derive(Deserialize)]
struct Record {
    at: Option<Timestamp>,
    #[serde(flatten)]
    body: Body,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Body {
    Prompt {
        text: String,
    },
    Reply {
        model: String,
        input: u64,
        output: u64,
    },
    Shell {
        command: String,
        exit: i32,
        output: String,
    },
    Done,
    #[serde(other)]
    Unknown,
}

impl Recording for Log {
    fn files(&self) -> &[PathBuf] {
        &self.files
    }

    fn read(&self, depth: Depth) -> Session {
        let mut session = Session::new(&PARROT, &self.id);
        match Lines::open(&self.files[0]) {
            Ok(mut lines) => {
                while let Some(line) = lines.next_line() {
                    let origin = line.origin();
                    let Some(Record { at, body }) = line.parse() else { continue };
                    let Some(kind) = take_in(&mut session, body, at, depth) else { continue };
                    let events = session.turns.last_mut().map(|turn| &mut turn.events);
                    events.unwrap_or(&mut session.loose_events).push(Event::new(at, origin, kind));
                }
                lines.finish(&mut session.lines, &mut session.problems);
            }
            Err(problem) => session.problems.push(problem),
        }
        session.derive_status();
        session
    }
}

/// Opens or closes a turn, or else gives the event that the record is.
fn take_in(
    session: &mut Session,
    body: Body,
    at: Option<Timestamp>,
    depth: Depth,
) -> Option<EventKind> {
    match body {
        Body::Prompt { text } => {
            let mut turn = Turn::default();
            (turn.prompt, turn.started_at) = (depth.keep(at, &text), at);
            session.turns.push(turn);
        }
        Body::Done => {
            let turn = session.turns.last_mut()?;
            (turn.outcome, turn.finished_at) = (Some(Outcome::Completed), at);
        }
        Body::Reply { model, input, output } => {
            let (mut call, mut usage) = (Box::<Call>::default(), Usage::default());
            (usage.input_tokens, usage.output_tokens) = (input, output);
            (call.role, call.model, call.usage) = (Call::WORKER.into(), Some(model), Some(usage));
            return Some(EventKind::Call(call));
        }
        Body::Shell { command, exit, output } => {
            let mut tool = Box::<ToolCall>::default();
            (tool.name, tool.kind, tool.exit_code) = ("shell".into(), ToolKind::Shell, Some(exit));
            (tool.subject, tool.output) = (depth.keep(at, &command), depth.keep(at, &output));
            tool.signature = tool.subject.fingerprint();
            tool.outcome = if exit == 0 { ToolOutcome::Ok } else { ToolOutcome::Failed };
            return Some(EventKind::Tool(tool));
        }
        Body::Unknown => session.lines.unknown += 1,
    }
    None
}
