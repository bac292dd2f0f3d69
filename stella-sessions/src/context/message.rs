//! One message of a context, as text.

use serde::Serialize;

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
        self.push_block(&["→ tool_call ", id, " ", name, " ", input]);
    }

    /// Adds the result of a tool call.
    pub fn push_tool_result(&mut self, id: &str, output: &str, is_error: bool) {
        let mark = if is_error { "error: " } else { "" };
        self.push_block(&["← tool_result ", id, "\n", mark, output]);
    }

    /// Adds a stand-in, in square brackets, for a block that has no readable text: an image,
    /// encrypted reasoning, or a gap in the records.
    pub fn push_placeholder(&mut self, what: &str) {
        self.push_block(&["[", what, "]"]);
    }

    fn push_block(&mut self, parts: &[&str]) {
        if !self.content.is_empty() {
            self.content.push('\n');
        }
        self.content.extend(parts.iter().copied());
    }
}
