//! Writing the provider's messages out as text, the same way wherever they were found.

use super::canonical;
use crate::context::{Context, Message, Role, ToolDefinition};
use crate::readers::claude::record::{Block, Record, prose};
use crate::records::json;
use crate::records::scan::Raw;

/// The message of a `user` or `assistant` line, or of a blob.
pub(super) fn message(record: &Record<'_>) -> Vec<Message> {
    let role = match record.message.role.word() {
        b"assistant" => Role::Assistant,
        b"system" => Role::System,
        _ => Role::User,
    };
    blocks(role, &record.message.blocks)
}

/// Each tool result becomes a message of its own.
pub(super) fn blocks(role: Role, blocks: &[Block<'_>]) -> Vec<Message> {
    let mut messages = Vec::new();
    for block in blocks {
        let mut message = Message::new(role, "");
        let id = block.tool_id.text().unwrap_or_default();
        if block.is_tool_use() {
            let name = block.name.text().unwrap_or_default();
            message.push_tool_call(&id, &name, &canonical::text(block.body));
        } else if block.kind == b"tool_result" {
            message.role = Role::Tool;
            message.push_tool_result(&id, &prose(&Block::all(block.body)), block.is_error);
        } else if block.is_thinking() {
            message.push_placeholder(&String::from_utf8_lossy(block.kind));
            if let Some(thought) = block.text.string() {
                message.push_text(&thought);
            }
        } else if block.text.is_present() {
            message.content = block.prose().into_owned();
        } else if matches!(block.kind, b"image" | b"document") {
            // The hash tells one picture from another.
            let kind = String::from_utf8_lossy(block.kind);
            message.push_placeholder(&format!(
                "{kind} {:.12}",
                canonical::hash(block.whole.get("source"))
            ));
        } else {
            message.content = canonical::text(block.whole);
        }
        append(&mut messages, message);
    }
    messages
}

/// Adds `message` to the last of `messages` if they have one role, as the provider would.
pub(super) fn append(messages: &mut Vec<Message>, message: Message) {
    match messages.last_mut() {
        Some(last) if last.role == message.role && last.role != Role::Tool => {
            last.push_text(&message.content);
        }
        _ => messages.push(message),
    }
}

/// A gap where a message could not be found.
pub(super) fn gap(what: &str) -> Message {
    let mut message = Message::new(Role::User, "");
    message.push_placeholder(what);
    message
}

/// What comes before the messages of a request.
#[derive(Clone, Debug)]
pub(super) struct Preamble {
    system: Option<String>,
    tools: Option<Vec<ToolDefinition>>,
}

impl Preamble {
    /// From the `shape` of a request.
    pub fn of_shape(shape: Raw<'_>) -> Self {
        let system = prose(&Block::all(shape.get("system"))).into_owned();
        Self { system: Some(system), tools: Some(tools(shape.get("tools"))) }
    }

    /// From a `prompt_snapshot` attachment.
    pub fn of_snapshot(snapshot: Raw<'_>) -> Self {
        let sections = snapshot.get("systemPrompt").items().into_iter().filter_map(Raw::text);
        let prompt = sections.collect::<Vec<_>>().join("\n\n");
        let system = match snapshot.get("cliPrefix").text() {
            Some(prefix) => format!("{prefix}\n{prompt}"),
            None => prompt,
        };
        let listed = snapshot.get("tools");
        Self { system: Some(system), tools: listed.is_present().then(|| tools(listed)) }
    }

    pub fn has_tools(&self) -> bool {
        self.tools.is_some()
    }

    pub fn apply(self, context: &mut Context) {
        context.system_recorded = self.system.is_some();
        let system = self.system.filter(|text| !text.is_empty());
        context.messages.splice(0..0, system.map(|text| Message::new(Role::System, text)));
        context.tools = self.tools;
    }
}

fn tools(listed: Raw<'_>) -> Vec<ToolDefinition> {
    let define = |tool: Raw<'_>| {
        let definition = json::tool_definition(tool);
        ToolDefinition::new(tool.get("name").text().unwrap_or_default(), definition)
    };
    listed.items().into_iter().map(define).collect()
}
