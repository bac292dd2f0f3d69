//! One message of a context, as text.

use serde::Serialize;

const TOOL_CALL: &str = "→ tool_call ";
const TOOL_RESULT: &str = "← tool_result ";

/// Who a message is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// The agent's program: the system prompt, and developer messages.
    System,
    /// The person, and text injected in their name.
    User,
    /// The model.
    Assistant,
    /// A tool.
    Tool,
}

impl Role {
    /// The word as it is serialised.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::Tool => "tool",
        }
    }
}

/// One message of a context. Its blocks are written out the same way for every agent.
///
/// ```
/// use stella_sessions::context::{Message, Role};
///
/// let mut message = Message::new(Role::Assistant, "Let me look.");
/// message.push_tool_call("c1", "read", r#"{"path":"a.py"}"#);
/// assert_eq!(message.content, "Let me look.\n→ tool_call c1 read {\"path\":\"a.py\"}");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Message {
    /// Who it is from.
    pub role: Role,
    /// Its blocks, as text.
    pub content: String,
}

/// A part of a [`Message`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Block<'a> {
    /// Text, and the stand-ins for what has none.
    Text(&'a str),
    /// A call of a tool.
    #[non_exhaustive]
    ToolCall {
        /// The id of the call.
        id: &'a str,
        /// The tool.
        name: &'a str,
        /// Its arguments.
        input: &'a str,
    },
    /// The result of a tool call.
    #[non_exhaustive]
    ToolResult {
        /// The id of the call.
        id: &'a str,
        /// The result, after `error: ` if it is one.
        output: &'a str,
    },
}

impl Message {
    /// A message that starts with this text.
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        Self { role, content: content.into() }
    }

    /// Adds a block of text, on a line of its own.
    pub fn push_text(&mut self, text: &str) {
        self.push_block(&[text]);
    }

    /// Adds a call of a tool.
    pub fn push_tool_call(&mut self, id: &str, name: &str, input: &str) {
        self.push_block(&[TOOL_CALL, id, " ", name, " ", input]);
    }

    /// Adds the result of a tool call.
    pub fn push_tool_result(&mut self, id: &str, output: &str, is_error: bool) {
        let mark = if is_error { "error: " } else { "" };
        self.push_block(&[TOOL_RESULT, id, "\n", mark, output]);
    }

    /// Adds a stand-in, in square brackets, for a block that has no readable text: an image,
    /// encrypted reasoning, or a gap in the records.
    pub fn push_placeholder(&mut self, what: &str) {
        self.push_block(&["[", what, "]"]);
    }

    /// Its blocks, read back from its text. Text that follows a tool call or a result reads as a
    /// part of that.
    pub fn blocks(&self) -> Vec<Block<'_>> {
        let mark = if self.role == Role::Assistant { TOOL_CALL } else { TOOL_RESULT };
        let text = self.content.as_str();
        let starts = text.match_indices(mark).map(|(start, _)| start);
        let starts = starts.filter(|&start| start > 0 && text[..start].ends_with('\n'));
        let (mut blocks, mut start) = (Vec::new(), 0);
        for next in starts.chain([text.len() + 1]) {
            let block = &text[std::mem::replace(&mut start, next)..next - 1];
            blocks.push(match block.strip_prefix(mark) {
                Some(call) if mark == TOOL_CALL => {
                    let mut words = call.splitn(3, ' ');
                    let [id, name, input] = [(); 3].map(|()| words.next().unwrap_or_default());
                    Block::ToolCall { id, name, input }
                }
                Some(result) => {
                    let (id, output) = result.split_once('\n').unwrap_or((result, ""));
                    Block::ToolResult { id, output }
                }
                None => Block::Text(block),
            });
        }
        blocks
    }

    fn push_block(&mut self, parts: &[&str]) {
        if !self.content.is_empty() {
            self.content.push('\n');
        }
        self.content.extend(parts.iter().copied());
    }
}
