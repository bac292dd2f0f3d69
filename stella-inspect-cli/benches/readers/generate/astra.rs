//! A journal of Astra, whose turns commit the conversation.

use std::io::Write;
use std::path::Path;

use super::json::{Json, create, object};
use super::story::{Action, Story, Tool, Totals, Turn};
use crate::Result;

pub fn write(home: &Path, story: &mut Story) -> Result {
    let id = story.random.uuid();
    let path = format!(".astra/sessions/v1/users/b64-bG9jYWw/sessions/{id}.jsonl");
    let mut file = create(&home.join(path))?;
    let mut line = |story: &mut Story, kind: &str, fields: &Json| {
        let head = object! { "type": kind, "ts": story.tick(), "session_id": id };
        writeln!(file, "{}", head.and(fields).0)
    };
    line(story, "session_start", &object! { "git_branch": "main" })?;
    while let Some(turn) = story.next_turn() {
        if let Some(summary) = &turn.summary {
            let metadata = object! { "compact_summary": summary };
            line(
                story,
                "compact",
                &object! { "turn": turn.number, "turns_compacted": 20, "metadata": metadata },
            )?;
        }
        let run = object! { "run_id": story.random.uuid() };
        let mut totals = Totals::default();
        for (round, call) in turn.calls.iter().enumerate() {
            totals.add(call.usage);
            let fields = object! {
                "turn": turn.number, "round": round, "producer_scope": run, "duration_ms": 600,
                "tool_calls_returned": usize::from(call.tool.is_some()), "metadata": run,
            };
            line(story, "llm_round", &fields.and(&usage(call.usage)))?;
        }
        line(story, "turn", &ending(&turn, &run).and(&usage(totals)))?;
    }
    line(story, "session_end", &object! { "git_branch": "main" })?;
    Ok(file.flush()?)
}

fn usage(totals: Totals) -> Json {
    object! {
        "model": "claude-sonnet-4-6", "tokens_in": totals.uncached(), "cache_creation_tokens": 0,
        "cache_read_tokens": totals.cache_read_tokens, "tokens_out": totals.output_tokens,
    }
}

fn ending(turn: &Turn, run: &Json) -> Json {
    let said = |role: &str, text: &str| object! { "role": role, "content": text };
    let mut messages = Vec::from_iter(turn.summary.iter().map(|text| said("assistant", text)));
    messages.push(said("user", &turn.prompt));
    let mut tools = Vec::new();
    for (round, call) in turn.calls.iter().enumerate() {
        let reply = said("assistant", &call.text);
        let Some(tool) = &call.tool else {
            messages.push(reply);
            continue;
        };
        let (name, args) = invocation(tool);
        let function = object! { "name": name, "arguments": args.0 };
        messages.push(
            reply.and(&object! { "tool_calls": [object! { "id": tool.id, "function": function }] }),
        );
        messages.push(said("tool", &tool.output).and(&object! { "tool_call_id": tool.id }));
        tools.push(object! {
            "name": name, "ok": true, "ms": 40, "tool_call_id": tool.id, "round": round,
            "args_preview": format!("{:.80}", args.0), "args_full": args.0,
            "result_preview": format!("{:.500}", tool.output), "result_full": tool.output,
            "output_bytes": tool.output.len(), "disposition": "executed",
        });
    }
    let kind = if turn.summary.is_some() { "replace" } else { "append" };
    object! {
        "turn": turn.number, "user_input": turn.prompt,
        "assistant_output": turn.calls.last().map(|call| &call.text), "tool_count": tools.len(),
        "tool_calls": tools, "llm_rounds": turn.calls.len(), "duration_ms": 4000, "metadata": run,
        "conversation_commit": object! { "delta": object! { "kind": kind, "messages": messages } },
    }
}

/// A tool's name and arguments.
pub fn invocation(tool: &Tool) -> (&'static str, Json) {
    match &tool.action {
        Action::Read { path } => ("read_file", object! { "path": path }),
        Action::Run { command } => ("bash", object! { "command": command }),
        Action::Edit(edit) => (
            "edit_file",
            object! { "new_string": edit.new, "old_string": edit.old, "path": edit.path },
        ),
    }
}
