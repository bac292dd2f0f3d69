//! Messages and tool definitions, in the forms that model providers take.

use std::borrow::Cow;

use crate::context::{Message, Role, ToolDefinition};
use crate::records::json;
use crate::records::scan::Raw;

/// Adds `raw` to `messages`. Each tool result in it becomes a message of its own.
pub(super) fn append(messages: &mut Vec<Message>, raw: Raw<'_>) {
    let role = match raw.get("role").word() {
        b"system" | b"developer" => Role::System,
        b"assistant" => Role::Assistant,
        b"tool" => return messages.push(result(raw.get("tool_call_id"), raw)),
        _ => Role::User,
    };
    let mut message = Message::new(role, "");
    let count = messages.len();
    if let Some(reasoning) = raw.get("reasoning_content").string() {
        message.push_text(&reasoning);
    }
    for block in blocks(raw.get("content")) {
        match block.get("type").word() {
            b"tool_result" => messages.push(result(block.get("tool_use_id"), block)),
            b"tool_use" => push_call(&mut message, block, block, "input"),
            _ => push_plain(&mut message, block),
        }
    }
    for call in raw.get("tool_calls").items() {
        push_call(&mut message, call, unwrapped(call), "arguments");
    }
    if !message.content.is_empty() || messages.len() == count {
        messages.push(message);
    }
}

pub(super) fn tool(raw: Raw<'_>) -> ToolDefinition {
    let function = unwrapped(raw);
    ToolDefinition::new(text(function.get("name")), json::tool_definition(function))
}

fn result(id: Raw<'_>, holder: Raw<'_>) -> Message {
    let mut output = Message::new(Role::Tool, "");
    blocks(holder.get("content")).into_iter().for_each(|block| push_plain(&mut output, block));
    let mut message = Message::new(Role::Tool, "");
    message.push_tool_result(&text(id), &output.content, holder.get("is_error").is_true());
    message
}

fn push_call(message: &mut Message, call: Raw<'_>, function: Raw<'_>, arguments: &str) {
    let (id, name) = (text(call.get("id")), text(function.get("name")));
    message.push_tool_call(&id, &name, &text(function.get(arguments)));
}

fn push_plain(message: &mut Message, block: Raw<'_>) {
    match [block, block.get("text"), block.get("thinking")].into_iter().find_map(Raw::text) {
        Some(text) if text.is_empty() => {}
        Some(text) => message.push_text(&text),
        None if block.get("type").is_present() => {
            message.push_placeholder(&text(block.get("type")))
        }
        None => message.push_text(&text(block)),
    }
}

/// The blocks of a content, which is a list of them or just one.
pub(super) fn blocks(content: Raw<'_>) -> Vec<Raw<'_>> {
    if content.bytes().starts_with(b"[") {
        return content.items();
    }
    Vec::from_iter(content.is_present().then_some(content))
}

/// The `function` that `raw` wraps, or else `raw`.
pub(super) fn unwrapped(raw: Raw<'_>) -> Raw<'_> {
    Some(raw.get("function")).filter(|function| function.is_present()).unwrap_or(raw)
}

/// A string's text, or any other value as JSON.
pub(super) fn text(raw: Raw<'_>) -> Cow<'_, str> {
    raw.text().unwrap_or_else(|| String::from_utf8_lossy(raw.bytes()))
}
