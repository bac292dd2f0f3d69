//! Messages and usage, in the shapes that model providers give them and that agents copy.

mod usage;

use std::borrow::Cow;

use serde::Deserialize;

pub use self::usage::{Tokens, anthropic_usage, gemini_usage, openai_usage};
use super::Json;
use crate::context::Role;

/// One piece of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Block<'a> {
    /// Prose, as a JSON string.
    Text(Json<'a>),
    /// The model's reasoning, as a JSON string.
    Reasoning(Json<'a>),
    /// A call of a tool.
    #[non_exhaustive]
    ToolCall {
        /// The id that its result names.
        id: Json<'a>,
        /// The tool.
        name: Json<'a>,
        /// The arguments: an object, or a string that holds them.
        input: Json<'a>,
    },
    /// The result of a tool call.
    #[non_exhaustive]
    ToolResult {
        /// The id of the call.
        id: Json<'a>,
        /// What the model got: a string, blocks, or any other value.
        output: Json<'a>,
        /// Whether it is marked as an error.
        is_error: bool,
    },
    /// Something with no text, such as an image, by its type.
    Attachment(&'a str),
    /// A value of no known shape.
    Other(Json<'a>),
}

/// Every key that a message or a block has in any of the shapes.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Fields<'a> {
    #[serde(rename = "type")]
    kind: Json<'a>,
    role: Json<'a>,
    content: Json<'a>,
    parts: Json<'a>,
    text: Json<'a>,
    thinking: Json<'a>,
    thought: Json<'a>,
    reasoning_content: Json<'a>,
    id: Json<'a>,
    #[serde(alias = "tool_use_id", alias = "toolCallId")]
    tool_call_id: Json<'a>,
    #[serde(alias = "toolName")]
    name: Json<'a>,
    #[serde(alias = "arguments", alias = "args")]
    input: Json<'a>,
    result: Json<'a>,
    #[serde(alias = "isError")]
    is_error: Json<'a>,
    #[serde(alias = "toolCalls")]
    tool_calls: Json<'a>,
    #[serde(alias = "functionCall")]
    function: Json<'a>,
    #[serde(rename = "functionResponse")]
    function_response: Json<'a>,
    #[serde(rename = "inlineData", alias = "fileData")]
    inline_data: Json<'a>,
}

/// The blocks of a whole message, of a list of blocks, of one block or of a string. It reads the
/// shapes of Anthropic's Messages, OpenAI's Chat Completions, Gemini and Vercel's AI SDK.
///
/// ```
/// use stella_sessions::reader::Json;
/// use stella_sessions::reader::wire::{Block, blocks};
///
/// let message = br#"{"role": "model", "parts": [{"functionCall": {"name": "ls", "args": {}}}]}"#;
/// let [Block::ToolCall { name, .. }] = blocks(Json::new(message))[..] else { panic!() };
/// assert_eq!(name.word(), "ls");
/// ```
pub fn blocks(content: Json<'_>) -> Vec<Block<'_>> {
    let mut blocks = Vec::new();
    for item in listed(content) {
        let fields: Fields<'_> = item.parse().unwrap_or_default();
        if !fields.role.is_present() {
            blocks.push(block(item, &fields));
        } else if fields.tool_call_id.is_present() {
            blocks.push(result(&fields));
        } else {
            let reasoning = Some(fields.reasoning_content).filter(|json| json.is_present());
            blocks.extend(reasoning.map(Block::Reasoning));
            let within = listed(fields.content.or(fields.parts)).into_iter();
            let within = within.chain(fields.tool_calls.items());
            blocks.extend(within.map(|item| block(item, &item.parse().unwrap_or_default())));
        }
    }
    blocks
}

/// The prose of `content`, a block to a line. A value of no known shape is given as it is written.
pub fn text(content: Json<'_>) -> Cow<'_, str> {
    if let Some(text) = content.text() {
        return text;
    }
    let texts = blocks(content).into_iter().filter_map(|block| match block {
        Block::Text(text) => text.text().filter(|text| !text.is_empty()),
        Block::Other(value) => Some(value.0.source()),
        _ => None,
    });
    let joined = texts.reduce(|mut all, more| {
        all.to_mut().extend(["\n", &more]);
        all
    });
    joined.unwrap_or_default()
}

/// Who a whole message is from.
pub fn role(message: Json<'_>) -> Role {
    match message.get("role").word() {
        "system" | "developer" => Role::System,
        "assistant" | "model" => Role::Assistant,
        "tool" => Role::Tool,
        _ => Role::User,
    }
}

fn listed(content: Json<'_>) -> Vec<Json<'_>> {
    match content.bytes() {
        [b'[', ..] => content.items(),
        _ if content.is_present() => vec![content],
        _ => Vec::new(),
    }
}

fn block<'a>(whole: Json<'a>, fields: &Fields<'a>) -> Block<'a> {
    let Fields { function, function_response: answer, .. } = *fields;
    match fields.kind.word() {
        _ if whole.bytes().starts_with(b"\"") => Block::Text(whole),
        _ if function.is_present() => Block::ToolCall {
            id: fields.id.or(function.get("id")),
            name: function.get("name"),
            input: function.get("args").or(function.get("arguments")),
        },
        _ if answer.is_present() => {
            let response = answer.get("response");
            let error = response.get("error");
            let output = error.or(response.get("output")).or(response);
            Block::ToolResult { id: answer.get("id"), output, is_error: error.is_present() }
        }
        "tool_use" | "toolCall" | "tool-call" => {
            let id = fields.id.or(fields.tool_call_id);
            Block::ToolCall { id, name: fields.name, input: fields.input }
        }
        "tool_result" | "tool-result" => result(fields),
        "thinking" | "reasoning" => Block::Reasoning(fields.thinking.or(fields.text)),
        _ if fields.thought.0.is_true() => Block::Reasoning(fields.text),
        _ if fields.text.is_present() => Block::Text(fields.text),
        _ if fields.inline_data.is_present() => {
            Block::Attachment(fields.inline_data.get("mimeType").word())
        }
        "" => Block::Other(whole),
        kind => Block::Attachment(kind),
    }
}

fn result<'a>(fields: &Fields<'a>) -> Block<'a> {
    let (id, output) = (fields.tool_call_id, fields.content.or(fields.result));
    Block::ToolResult { id, output, is_error: fields.is_error.0.is_true() }
}
