//! An item of the model's history as a part of a context.

use serde::Deserialize;

use super::head::ItemKind;
use super::item::{Item, text_of};
use super::output::Wrapped;
use crate::context::{Message, Role, ToolDefinition};
use crate::records::json;
use crate::records::scan::Raw;

/// An item, decoded.
#[derive(Debug)]
pub(super) struct Entry {
    /// `None` for an item that only defines tools, or is not sent.
    pub message: Option<Message>,
    pub tools: Vec<ToolDefinition>,
    pub part: Part,
}

/// The part that an item plays when a history is changed or sent.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Part {
    /// The system prompt or the tool definitions of a model that takes them as items.
    Preamble,
    Injection,
    Prompt,
    /// The call with this id, which needs an output.
    Call(String),
    Output(String),
    /// An item that could not be read.
    Unreadable,
    Other,
}

impl Entry {
    pub fn of(item: &Item<'_>) -> Self {
        let kind = item.kind();
        let part = match kind {
            ItemKind::Tools => Part::Preamble,
            ItemKind::Developer if item.is_base_instructions() => Part::Preamble,
            ItemKind::User if item.is_prompt() => Part::Prompt,
            ItemKind::User | ItemKind::Developer => Part::Injection,
            ItemKind::Call => Part::Call(item.call_id().to_owned()),
            ItemKind::Output => Part::Output(item.call_id().to_owned()),
            _ => Part::Other,
        };
        let mut tools = Vec::new();
        if let (ItemKind::Tools, Some(listed)) = (kind, item.tools) {
            define(listed, None, &mut tools);
        }
        Self { message: message(item), tools, part }
    }

    /// A message that Codex made, and that is not an item in the file.
    pub fn made(message: Message, part: Part) -> Self {
        Self { message: Some(message), tools: Vec::new(), part }
    }
}

/// A message that only says what stands there.
pub(super) fn placeholder(role: Role, what: &str) -> Message {
    let mut message = Message::new(role, "");
    message.push_placeholder(what);
    message
}

/// A tool's result as a message.
pub(super) fn tool_result(id: &str, output: &str) -> Message {
    let mut message = Message::new(Role::Tool, "");
    message.push_tool_result(id, output, false);
    message
}

fn message(item: &Item<'_>) -> Option<Message> {
    Some(match item.kind() {
        ItemKind::Tools | ItemKind::Snapshot => return None,
        ItemKind::Developer => Message::new(Role::System, text_of(item.content)),
        ItemKind::User | ItemKind::Letter => Message::new(Role::User, text_of(item.content)),
        ItemKind::Assistant => Message::new(Role::Assistant, text_of(item.content)),
        ItemKind::Reasoning => {
            let is_sealed = item.encrypted_content.is_some();
            let what = if is_sealed { "encrypted reasoning" } else { "reasoning" };
            let mut message = placeholder(Role::Assistant, what);
            let readable = item.reasoning();
            if !readable.is_empty() {
                message.push_text(&readable);
            }
            message
        }
        ItemKind::Call | ItemKind::HostedCall => {
            let mut message = Message::new(Role::Assistant, "");
            message.push_tool_call(item.call_id(), &item.tool_name(), &item.input());
            message
        }
        ItemKind::Output => {
            let text = item.output_text();
            // Older versions record a patch's result as JSON, and send it as plain text.
            let is_custom = &*item.r#type == "custom_tool_call_output";
            let plain = is_custom.then(|| Some(Wrapped::read(&text)?.unwrapped())).flatten();
            tool_result(item.call_id(), plain.as_deref().unwrap_or(&text))
        }
        ItemKind::Compaction => placeholder(Role::Assistant, "encrypted summary"),
        ItemKind::Unknown => placeholder(Role::Assistant, &format!("{} item", &*item.r#type)),
    })
}

/// Adds the definitions in a list of tools. Those in a namespace are named `namespace.tool`.
fn define(listed: Raw<'_>, namespace: Option<&str>, definitions: &mut Vec<ToolDefinition>) {
    #[derive(Default, Deserialize)]
    struct Tool<'a> {
        r#type: Option<String>,
        name: Option<String>,
        #[serde(borrow)]
        tools: Option<Raw<'a>>,
    }
    for raw in listed.items() {
        let tool: Tool<'_> = json::shaped(raw);
        let name = tool.name.or(tool.r#type).unwrap_or_default();
        let name = match (namespace, tool.tools) {
            (None, Some(members)) => {
                define(members, Some(&name), definitions);
                continue;
            }
            (None | Some("functions"), _) => name,
            (Some(namespace), _) => format!("{namespace}.{name}"),
        };
        definitions.push(ToolDefinition::new(name, json::tool_definition(raw)));
    }
}
