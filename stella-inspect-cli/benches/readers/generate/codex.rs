//! A rollout of Codex 0.177.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use super::json::{Json, ToJson, create, object};
use super::story::{Action, Call, Story, Tool, Totals, Turn};
use super::text::Random;
use crate::Result;

const MODEL: &str = "gpt-5.5";

struct Rollout<'a> {
    story: &'a mut Story,
    file: BufWriter<File>,
    id: String,
    turn_id: String,
    lines: usize,
    so_far: Totals,
}

pub fn write(home: &Path, story: &mut Story) -> Result {
    let mut rollout = Rollout::start(home, story, None)?;
    while let Some(turn) = rollout.story.next_turn() {
        if turn.is_fork {
            rollout.file.flush()?;
            rollout = Rollout::start(home, rollout.story, Some((rollout.id, rollout.lines)))?;
        }
        rollout.turn(&turn)?;
    }
    Ok(rollout.file.flush()?)
}

fn ordered_id(story: &mut Story) -> String {
    story.random.uuid_from(story.now.as_millisecond().unsigned_abs())
}

fn message(role: &str, text: &str) -> Json {
    let kind = if role == "assistant" { "output_text" } else { "input_text" };
    object! { "type": "message", "role": role, "content": [object! { "type": kind, "text": text }] }
}

fn usage(totals: Totals) -> Json {
    object! {
        "input_tokens": totals.input_tokens, "cached_input_tokens": totals.cache_read_tokens,
        "cache_write_input_tokens": 0, "output_tokens": totals.output_tokens,
        "reasoning_output_tokens": 20, "total_tokens": totals.input_tokens + totals.output_tokens,
    }
}

impl<'a> Rollout<'a> {
    /// A new rollout. A fork has a `parent`: its id, and how many lines it has.
    fn start(home: &Path, story: &'a mut Story, parent: Option<(String, usize)>) -> Result<Self> {
        let id = ordered_id(story);
        let name = story.now.strftime("%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S");
        let file = create(&home.join(format!(".codex/sessions/{name}-{id}.jsonl")))?;
        let mut meta = object! {
            "session_id": id, "id": id, "timestamp": story.tick(), "cwd": story.workspace,
            "originator": "codex-tui", "cli_version": "0.177.3", "source": "cli", "model_provider": "openai",
        };
        if let Some((parent, end)) = &parent {
            let base = object! { "thread_id": parent, "end_ordinal_exclusive": end };
            meta = meta.and(&object! { "forked_from_id": parent, "history_base": base });
        }
        let meta = meta.and(&object! {
            "base_instructions": object! { "text": Random::new(0).prose(21_000) },
            "history_mode": "paginated", "git": object! { "branch": "main" },
        });
        let (lines, so_far) = (parent.map_or(0, |(_, end)| end), Totals::default());
        let mut rollout = Self { story, file, id, turn_id: String::new(), lines, so_far };
        rollout.line("session_meta", &meta)?;
        Ok(rollout)
    }

    fn line(&mut self, kind: &str, payload: &Json) -> Result {
        let line = object! {
            "timestamp": self.story.tick(), "ordinal": self.lines, "type": kind, "payload": payload,
        };
        self.lines += 1;
        Ok(writeln!(self.file, "{}", line.0)?)
    }

    /// An item of the model's history.
    fn item(&mut self, item: Json) -> Result {
        let metadata =
            object! { "turn_id": self.turn_id, "create_time": self.story.now.as_second() };
        let rest = object! {
            "id": self.story.random.id("item"), "internal_chat_message_metadata_passthrough": metadata,
        };
        self.line("response_item", &item.and(&rest))
    }

    /// The event that repeats an item for the screen.
    fn shown(&mut self, item: &Json) -> Result {
        let now = self.story.now.as_millisecond();
        let event = object! {
            "type": "item_completed", "thread_id": self.id, "turn_id": self.turn_id, "item": item,
            "started_at_ms": now, "completed_at_ms": now + 40,
        };
        self.line("event_msg", &event)
    }

    fn turn(&mut self, turn: &Turn) -> Result {
        self.turn_id = ordered_id(self.story);
        let started = object! { "type": "task_started", "turn_id": self.turn_id, "model_context_window": 258_400 };
        self.line("event_msg", &started)?;
        let rules = || message("developer", &Random::new(1).prose(7000));
        if let Some(summary) = &turn.summary {
            let history = [rules(), message("user", summary)];
            self.line(
                "compacted",
                &object! { "message": summary, "replacement_history": history },
            )?;
        } else if turn.number == 1 {
            self.item(rules())?;
        }
        let entry = object! { "path": object! { "type": "path", "path": self.story.workspace }, "access": "write" };
        let context = object! {
            "turn_id": self.turn_id, "cwd": self.story.workspace, "approval_policy": "on-request",
            "permission_profile": object! { "type": "managed", "entries": vec![entry; 12] },
            "model": MODEL, "sandbox_policy": object! { "type": "workspace-write", "network_access": false },
        };
        self.line("turn_context", &context)?;
        self.item(message("user", &turn.prompt))?;
        self.shown(&object! { "type": "UserMessage", "content": [object! { "type": "text", "text": turn.prompt }] })?;
        turn.calls.iter().try_for_each(|call| self.call(call))?;
        let complete = object! {
            "type": "task_complete", "turn_id": self.turn_id,
            "last_agent_message": turn.calls.last().map(|call| &call.text), "duration_ms": 30_000,
        };
        self.line("event_msg", &complete)
    }

    fn call(&mut self, call: &Call) -> Result {
        let sealed: String = (0..40).map(|_| self.story.random.id("")).collect();
        let summary = [object! { "type": "summary_text", "text": self.story.random.prose(40) }];
        self.item(object! { "type": "reasoning", "summary": summary, "content": (), "encrypted_content": sealed })?;
        self.shown(&object! { "type": "AgentMessage", "content": [object! { "type": "Text", "text": call.text }] })?;
        self.item(message("assistant", &call.text))?;
        let tool = call.tool.as_ref().map(|tool| self.tool_records(tool));
        if let Some([request, ..]) = &tool {
            self.item(request.clone())?;
        }
        self.so_far.add(call.usage);
        let record = object! {
            "thread_id": self.id, "turn_id": self.turn_id, "session_id": self.id,
            "response_id": self.story.random.id("resp"), "model": MODEL, "usage": usage(call.usage),
            "turn_token_usage": usage(call.usage), "thread_token_usage": usage(self.so_far),
        };
        self.line("token_usage_record", &record)?;
        if let Some([_, event, output]) = tool {
            self.shown(&event)?;
            self.item(output)?;
        }
        let info = object! {
            "total_token_usage": usage(self.so_far), "last_token_usage": usage(call.usage),
            "model_context_window": 258_400,
        };
        let limits = object! { "limit_id": "codex", "primary": (), "secondary": (), "credits": () };
        self.line(
            "event_msg",
            &object! { "type": "token_count", "info": info, "rate_limits": limits },
        )
    }

    /// A tool's call, its event and its output.
    fn tool_records(&self, tool: &Tool) -> [Json; 3] {
        let command = match &tool.action {
            Action::Read { path } => format!("cat {path}"),
            Action::Run { command } => command.clone(),
            Action::Edit(edit) => {
                let (path, old, new) = (&edit.path, &edit.old, &edit.new);
                let patch = format!(
                    "*** Begin Patch\n*** Update File: {path}\n@@\n-{old}+{new}*** End Patch\n"
                );
                let key = format!("{}/{path}", self.story.workspace).to_json() + ":";
                let change =
                    object! { "type": "update", "unified_diff": edit.hunk(), "move_path": () };
                let changes = Json::object(&[(&key, change.0)]);
                return [
                    object! { "type": "custom_tool_call", "call_id": tool.id, "name": "apply_patch", "input": patch },
                    object! { "type": "FileChange", "id": tool.id, "changes": changes, "status": "completed" },
                    object! { "type": "custom_tool_call_output", "call_id": tool.id, "output": tool.output },
                ];
            }
        };
        let output =
            format!("Wall time: 0.1 seconds\nProcess exited with code 0\nOutput:\n{}", tool.output);
        let arguments = object! { "cmd": command }.0;
        [
            object! { "type": "function_call", "name": "exec_command", "arguments": arguments, "call_id": tool.id },
            object! {
                "type": "CommandExecution", "id": tool.id, "command": ["/bin/bash", "-lc", &command],
                "cwd": format!("file://{}", self.story.workspace), "status": "completed",
                "aggregated_output": tool.output, "exit_code": 0,
                "duration": object! { "secs": 0, "nanos": 100_000_000 },
            },
            object! { "type": "function_call_output", "call_id": tool.id, "output": output },
        ]
    }
}
