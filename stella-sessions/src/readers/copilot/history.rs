//! The earliest sessions: one JSON document of OpenAI's messages, with no usage or workspace.

use std::path::{Path, PathBuf};

use super::{AGENT, FORMAT};
use crate::SessionRef;
use crate::context::Contexts;
use crate::model::{Depth, Outcome, Session, ToolOutcome, Trigger};
use crate::reader::{Builder, Json, Recording};

/// The session in a file that is named `session_<id>_<time>.json`.
pub(super) fn session(file: &Path) -> SessionRef {
    let name = file.file_stem().unwrap_or_default().to_string_lossy();
    let id = name.split('_').nth(1).unwrap_or(&name);
    SessionRef::new(&AGENT, id, None, History { id: id.to_owned(), files: [file.to_owned()] })
}

#[derive(Debug)]
struct History {
    id: String,
    files: [PathBuf; 1],
}

impl Recording for History {
    fn files(&self) -> &[PathBuf] {
        &self.files
    }

    fn read(&self, depth: Depth) -> Session {
        FORMAT.read(&self.id, depth, |out| out.document(&self.files[0], describe))
    }

    fn open(&self, depth: Depth) -> (Session, Box<dyn Contexts>) {
        FORMAT.open(&self.id, depth, |out| out.document(&self.files[0], describe))
    }
}

fn describe(out: &mut Builder, document: Json<'_>) {
    let (session, started_at) = (out.session(), document.get("startTime").time());
    let latest = document.get("timeline").items().last().and_then(|it| it.get("timestamp").time());
    (session.started_at, session.updated_at) = (started_at, latest.or(started_at));
    for item in document.get("chatMessages").items() {
        let Some(message) = out.parse::<Json<'_>>(item) else { continue };
        let content = message.get("content");
        match message.get("role").word() {
            "user" => out.turn(Trigger::Prompt, content),
            "system" => out.system("prompt", Some(content)),
            "tool" => _ = out.result(message.get("tool_call_id").word(), ToolOutcome::Ok, content),
            "assistant" => {
                out.call();
                out.answer(message);
                if message.get("tool_calls").items().is_empty() {
                    out.end(Outcome::Completed);
                }
            }
            other => out.unknown(other),
        }
    }
}
