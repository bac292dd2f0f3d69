//! A transcript of Claude Code 2.1, with its recorded requests.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use super::json::{Json, create, object, sha256};
use super::story::{Action, Call, Story, Tool, Turn};
use super::text::Random;
use crate::Result;

const MODEL: &str = "claude-sonnet-4-6";
const VERSION: &str = "2.1.358";

struct Transcript<'a> {
    story: &'a mut Story,
    file: BufWriter<File>,
    id: String,
    /// The last line of the chain.
    tip: Option<String>,
    shape_hash: String,
    /// The last request, and how many messages it had.
    base: Option<(String, usize)>,
    /// The hashes of the messages since then.
    tail: Vec<String>,
}

pub fn write(home: &Path, story: &mut Story) -> Result {
    let id = story.random.uuid();
    let folder = home.join(".claude/projects").join(story.workspace.replace('/', "-"));
    let file = create(&folder.join(format!("{id}.jsonl")))?;
    let (shape_hash, tail) = (String::new(), Vec::new());
    let mut transcript = Transcript { story, file, id, tip: None, shape_hash, base: None, tail };
    while let Some(turn) = transcript.story.next_turn() {
        if turn.is_fork {
            transcript.fork(&folder)?;
        }
        transcript.turn(&turn)?;
    }
    Ok(transcript.file.flush()?)
}

/// The hash of a value's compact form with sorted keys.
fn hash(value: &Json) -> Result<String> {
    let mut value: serde_json::Value = serde_json::from_str(&value.0)?;
    value.sort_all_objects();
    Ok(sha256(&value.to_string()))
}

fn text_block(text: &str) -> Json {
    object! { "type": "text", "text": text }
}

impl Transcript<'_> {
    fn side(&mut self, kind: &str, fields: &Json) -> Result {
        let record = object! { "type": kind, "sessionId": self.id }.and(fields);
        Ok(writeln!(self.file, "{}", record.0)?)
    }

    /// Goes on in a new transcript, which starts with a copy of the chain.
    fn fork(&mut self, folder: &Path) -> Result {
        self.file.flush()?;
        let parent = std::mem::replace(&mut self.id, self.story.random.uuid());
        let history = fs::read_to_string(folder.join(format!("{parent}.jsonl")))?;
        self.file = create(&folder.join(format!("{}.jsonl", self.id)))?;
        let queued = object! { "operation": "enqueue", "timestamp": self.story.tick() };
        self.side("queue-operation", &queued)?;
        for line in history.lines().filter(|line| line.starts_with(r#"{"parentUuid""#)) {
            writeln!(self.file, "{}", line.replace(&parent, &self.id))?;
        }
        Ok(())
    }

    /// A line of the chain: `head` comes before its id and time, and `rest` after.
    fn chained(&mut self, head: &Json, rest: Option<Json>) -> Result {
        let uuid = self.story.random.uuid();
        let parent = object! { "parentUuid": self.tip.replace(uuid.clone()), "isSidechain": false };
        let line = parent.and(head).and(&object! { "uuid": uuid, "timestamp": self.story.tick() });
        let line = rest.iter().fold(line, Json::and).and(&object! {
            "userType": "external", "entrypoint": "cli", "cwd": self.story.workspace,
            "sessionId": self.id, "version": VERSION, "gitBranch": "main",
        });
        Ok(writeln!(self.file, "{}", line.0)?)
    }

    fn user(&mut self, prompt_id: &str, content: &Json, rest: Json) -> Result {
        let message = object! { "role": "user", "content": [content] };
        self.tail.push(hash(&message)?);
        self.chained(
            &object! { "promptId": prompt_id, "type": "user", "message": message },
            Some(rest),
        )
    }

    /// The system prompt and the tools, which are written twice.
    fn shape(&mut self) -> Result {
        let mut random = Random::new(0);
        let system = random.prose(20_000);
        let tool = |number| {
            let properties =
                object! { "path": object! { "type": "string", "description": random.prose(200) } };
            object! {
                "name": format!("Tool{number}"), "description": random.prose(2000),
                "input_schema": object! { "type": "object", "properties": properties, "required": ["path"] },
            }
        };
        let tools: Vec<_> = (0..16).map(tool).collect();
        let snapshot =
            object! { "type": "prompt_snapshot", "systemPrompt": [&system], "tools": tools };
        self.chained(&object! { "attachment": snapshot, "type": "attachment" }, None)?;
        let shape = object! { "system": [text_block(&system)], "tools": tools };
        self.shape_hash = hash(&shape)?;
        self.side("api-request-shape", &object! { "shapeHash": self.shape_hash, "shape": shape })
    }

    fn turn(&mut self, turn: &Turn) -> Result {
        let prompt_id = self.story.random.uuid();
        for operation in ["enqueue", "dequeue"] {
            let queued = object! { "operation": operation, "timestamp": self.story.tick() };
            self.side("queue-operation", &queued)?;
        }
        if let Some(summary) = &turn.summary {
            let boundary = object! {
                "logicalParentUuid": self.tip.take(), "type": "system", "subtype": "compact_boundary",
                "compactMetadata": object! { "trigger": "auto", "preTokens": 160_000, "postTokens": 13_000 },
            };
            self.chained(&boundary, None)?;
            (self.base, self.tail) = (None, Vec::new());
            self.user(&prompt_id, &text_block(summary), object! { "isCompactSummary": true })?;
        }
        let position = object! { "promptIndex": 0, "turnIndex": turn.number };
        let origin = object! { "permissionMode": "acceptEdits", "turnOrigin": "sdk", "turnPosition": position };
        self.user(&prompt_id, &text_block(&turn.prompt), origin)?;
        if turn.number == 1 {
            self.shape()?;
        }
        turn.calls.iter().try_for_each(|call| self.call(&prompt_id, call))?;
        self.side("last-prompt", &object! { "lastPrompt": turn.prompt, "leafUuid": self.tip })
    }

    /// A reminder, which is in the chain and has a blob, and the request that sends it.
    fn request(&mut self, call: &Call) -> Result<String> {
        let text = format!("<total_tokens>{} tokens used</total_tokens>", call.usage.input_tokens);
        let attachment = object! { "type": "total_tokens_reminder", "text": text };
        let rendered =
            object! { "rendered": [object! { "content": text }], "renderedRole": "system" };
        self.chained(&object! { "attachment": attachment, "type": "attachment" }, Some(rendered))?;
        let message = object! { "role": "system", "content": [text_block(&text)] };
        self.tail.push(hash(&message)?);
        self.side("api-request-blob", &object! { "hash": self.tail.last(), "message": message })?;

        let (id, tail) = (self.story.random.uuid(), std::mem::take(&mut self.tail));
        let (base, keep) = self.base.take().unzip();
        let keep = keep.unwrap_or(0);
        self.base = Some((id.clone(), keep + tail.len()));
        let betas: Vec<_> =
            (0..6).map(|number| format!("some-feature-{number}-2026-01-01")).collect();
        let cached = |part| object! { "path": [part], "value": object! { "type": "ephemeral" } };
        let request = object! {
            "id": id, "timestamp": self.story.tick(), "version": VERSION, "querySource": "sdk",
            "shapeHash": self.shape_hash,
            "params": object! { "model": MODEL, "betas": betas, "max_tokens": 32_000, "thinking": object! { "type": "adaptive" } },
            "base": base, "keep": keep, "tail": tail,
            "cacheControl": ["system", "tools", "messages"].map(cached), "requestDigest": sha256(&id),
        };
        self.side("api-request", &request)?;
        self.side("api-request-route", &object! { "provider": "firstParty", "credential": "key" })?;
        Ok(id)
    }

    fn call(&mut self, prompt_id: &str, call: &Call) -> Result {
        let request = self.request(call)?;
        let (id, request_id) = (self.story.random.id("msg"), self.story.random.id("req"));
        let written = call.usage.uncached() - 4;
        let usage = object! {
            "input_tokens": 4, "cache_creation_input_tokens": written,
            "cache_read_input_tokens": call.usage.cache_read_tokens, "output_tokens": call.usage.output_tokens,
            "server_tool_use": object! { "web_search_requests": 0, "web_fetch_requests": 0 },
            "service_tier": "standard",
            "cache_creation": object! { "ephemeral_1h_input_tokens": 0, "ephemeral_5m_input_tokens": written },
            "inference_geo": "", "speed": "standard",
        };
        let tool = call.tool.as_ref().map(|tool| (tool, self.tool_records(tool)));
        let mut blocks = vec![text_block(&call.text)];
        if let Some((tool, (name, input, _))) = &tool {
            blocks
                .push(object! { "type": "tool_use", "id": tool.id, "name": name, "input": input });
        }
        for (index, block) in blocks.iter().enumerate() {
            let message = object! {
                "id": id, "type": "message", "role": "assistant", "model": MODEL, "content": [block],
                "stop_reason": if tool.is_some() { "tool_use" } else { "end_turn" },
                "stop_sequence": (), "usage": usage,
            };
            let head = object! {
                "message": message, "apiBlockIndex": index, "requestId": request_id,
                "requestRef": request, "requestedModel": MODEL, "type": "assistant",
            };
            self.chained(&head, Some(object! { "effort": "high", "madeBy": "model" }))?;
        }
        self.tail.push(hash(&object! { "role": "assistant", "content": blocks })?);
        let Some((tool, (_, _, details))) = tool else { return Ok(()) };
        let result =
            object! { "tool_use_id": tool.id, "type": "tool_result", "content": tool.output };
        let rest = object! {
            "toolUseResult": details, "sourceToolAssistantUUID": self.tip,
            "permissionDecision": object! { "decision": "accept", "source": "config" },
        };
        self.user(prompt_id, &result, rest)
    }

    /// A tool's name, its input and the details of its result.
    fn tool_records(&self, tool: &Tool) -> (&'static str, Json, Json) {
        let whole = |path| format!("{}/{path}", self.story.workspace);
        match &tool.action {
            Action::Read { path } => {
                let lines = tool.output.lines().count();
                let file = object! {
                    "filePath": whole(path), "content": tool.output, "numLines": lines,
                    "startLine": 1, "totalLines": lines,
                };
                (
                    "Read",
                    object! { "file_path": whole(path) },
                    object! { "type": "text", "file": file },
                )
            }
            Action::Run { command } => {
                let details = object! { "stdout": tool.output, "stderr": "", "interrupted": false };
                ("Bash", object! { "command": command }, details)
            }
            Action::Edit(edit) => {
                let (path, old, new) =
                    (whole(&edit.path), edit.old.trim_end(), edit.new.trim_end());
                let hunk = object! {
                    "oldStart": edit.line, "oldLines": 1, "newStart": edit.line, "newLines": 1,
                    "lines": [format!("-{old}"), format!("+{new}")],
                };
                let details = object! {
                    "filePath": path, "oldString": old, "newString": new, "originalFile": edit.before,
                    "structuredPatch": [hunk], "userModified": false, "replaceAll": false,
                };
                (
                    "Edit",
                    object! { "file_path": path, "old_string": old, "new_string": new },
                    details,
                )
            }
        }
    }
}
