//! A chat of Gemini CLI 0.72, which writes a message again each time that it changes.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use super::json::{Json, create, object, sha256, write_file};
use super::story::{Action, Call, Story, Tool, Turn};
use super::text::Random;
use crate::Result;

struct Chat<'a> {
    story: &'a mut Story,
    file: BufWriter<File>,
    /// The ids of the messages that the model is sent.
    history: Vec<String>,
}

pub fn write(home: &Path, story: &mut Story) -> Result {
    let (id, start) = (story.random.uuid(), story.tick());
    let project = home.join(".gemini/tmp").join(story.workspace.replace('/', "-"));
    write_file(&project.join(".project_root"), &story.workspace)?;
    let name = format!("chats/session-{}-{id:.8}.jsonl", story.now.strftime("%Y-%m-%dT%H-%M"));
    let header = object! {
        "sessionId": id, "projectHash": sha256(&story.workspace), "startTime": start,
        "lastUpdated": start, "kind": "main",
    };
    let mut chat = Chat { file: create(&project.join(name))?, story, history: Vec::new() };
    chat.line(&header)?;
    while let Some(turn) = chat.story.next_turn() {
        chat.turn(&turn)?;
    }
    Ok(chat.file.flush()?)
}

impl Chat<'_> {
    fn line(&mut self, record: &Json) -> Result {
        Ok(writeln!(self.file, "{}", record.0)?)
    }

    /// Writes a new message, and returns it.
    fn message(&mut self, kind: &str, fields: &Json) -> Result<Json> {
        let (id, now) = (self.story.random.uuid(), self.story.tick());
        let message = object! { "id": id, "timestamp": now, "type": kind }.and(fields);
        self.history.push(id);
        self.line(&message)?;
        self.line(&object! { "$set": object! { "lastUpdated": now } })?;
        Ok(message)
    }

    fn say(&mut self, kind: &str, text: &str) -> Result {
        self.message(kind, &object! { "content": [object! { "text": text }] }).map(drop)
    }

    fn turn(&mut self, turn: &Turn) -> Result {
        if let Some(summary) = &turn.summary {
            let dropped = std::mem::take(&mut self.history);
            self.say("user", &format!("<state_snapshot>{summary}</state_snapshot>"))?;
            self.say("gemini", "Understood.")?;
            self.line(&object! { "$patch": object! { "removeIds": dropped } })?;
        }
        self.say("user", &turn.prompt)?;
        turn.calls.iter().try_for_each(|call| self.call(call))
    }

    fn call(&mut self, call: &Call) -> Result {
        let usage = call.usage;
        let tokens = object! {
            "input": usage.input_tokens, "output": usage.output_tokens - 20, "cached": usage.cache_read_tokens,
            "thoughts": 20, "tool": 0, "total": usage.input_tokens + usage.output_tokens,
        };
        let thought =
            object! { "subject": "Next step", "description": self.story.random.prose(100) };
        let fields = object! { "content": call.text, "thoughts": [thought], "tokens": tokens, "model": "gemini-2.5-pro" };
        let reply = self.message("gemini", &fields)?;
        let Some(tool) = &call.tool else { return Ok(()) };
        let (name, args, display) = self.tool_records(tool);
        let response =
            object! { "id": tool.id, "name": name, "response": object! { "output": tool.output } };
        let result = [object! { "functionResponse": response }];
        for state in [
            object! { "status": "scheduled", "description": Random::new(0).prose(600) },
            object! { "status": "success", "result": result, "resultDisplay": display },
        ] {
            let asked = object! { "id": tool.id, "name": name, "args": args, "timestamp": self.story.tick() };
            self.line(&reply.clone().and(&object! { "toolCalls": [asked.and(&state)] }))?;
        }
        self.message("user", &object! { "content": result }).map(drop)
    }

    /// A tool's name, its arguments and what the screen showed of its result.
    fn tool_records(&self, tool: &Tool) -> (&'static str, Json, Option<Json>) {
        match &tool.action {
            Action::Read { path } => ("read_file", object! { "file_path": path }, None),
            Action::Run { command } => ("run_shell_command", object! { "command": command }, None),
            Action::Edit(edit) => {
                let args = object! { "file_path": edit.path, "old_string": edit.old, "new_string": edit.new };
                let display = object! {
                    "fileDiff": edit.hunk(), "filePath": format!("{}/{}", self.story.workspace, edit.path),
                    "originalContent": edit.before, "newContent": edit.after, "isNewFile": false,
                };
                ("replace", args, Some(display))
            }
        }
    }
}
