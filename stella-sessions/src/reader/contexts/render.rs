//! Writing a message out, from texts that stay in their files until they are needed.

use std::hash::BuildHasher;
use std::path::Path;
use std::sync::Arc;

use foldhash::fast::FixedState;

use crate::context::{Message, Role};
use crate::reader::json::Form;
use crate::reader::wire::{self, Block};
use crate::reader::{Content, Json};
use crate::records::{Excerpts, Span, unreadable};
use crate::{Problem, ProblemKind};

/// A value of up to this many bytes is not worth reading again.
const SHORT: usize = 96;

/// A piece of a message.
#[derive(Clone, Debug)]
pub(in crate::reader) enum Part {
    Content(Stored),
    /// Reasoning, and the model that it is sent back to.
    Reasoning(Option<String>, Stored),
    /// An id, a name and the arguments.
    ToolCall(Box<str>, Box<str>, Stored),
    /// An id, the output, and whether it is an error.
    ToolResult(Box<str>, Stored, bool),
}

impl Part {
    /// `content` in the place of a message's `parts`. A tool's result stays one, unless it goes.
    pub fn rewritten(parts: &[Self], content: &Stored) -> Self {
        let is_empty = match content {
            Stored::Text(text) => text.is_empty(),
            Stored::Json(json) => !Json::new(json).is_present(),
            Stored::InFile(..) => false,
        };
        match parts {
            [Self::ToolResult(id, _, is_error)] if !is_empty => {
                Self::ToolResult(id.clone(), content.clone(), *is_error)
            }
            _ => Self::Content(content.clone()),
        }
    }
}

/// A [`Content`] that outlives its record.
#[derive(Clone, Debug)]
pub(in crate::reader) enum Stored {
    Text(Box<str>),
    Json(Box<[u8]>),
    /// JSON in a file, with the hash that shows it to be still there.
    InFile(Arc<Path>, Span, u64),
}

impl Stored {
    /// `value`, which may be known to be in a file at an offset.
    pub fn json(value: Json<'_>, place: Option<(&Arc<Path>, u64)>) -> Self {
        let bytes = value.bytes();
        match place.filter(|_| bytes.len() > SHORT) {
            Some((path, at)) => Self::InFile(path.clone(), Span::new(at, bytes.len()), hash(bytes)),
            None => Self::Json(bytes.into()),
        }
    }
}

fn hash(bytes: &[u8]) -> u64 {
    FixedState::default().hash_one(bytes)
}

/// The file that was last read from.
#[derive(Debug, Default)]
pub(super) struct Files(Option<(Arc<Path>, Excerpts)>);

impl Files {
    /// The messages that `parts` make: one for each tool result, and then one for the rest. They
    /// are as `model` gets them.
    pub fn render(
        &mut self,
        role: Role,
        parts: &[Part],
        model: &Option<String>,
    ) -> Result<Vec<Message>, Problem> {
        let (mut messages, mut own) = (Vec::new(), Message::new(role, ""));
        for part in parts {
            let (Part::Content(stored)
            | Part::Reasoning(_, stored)
            | Part::ToolCall(.., stored)
            | Part::ToolResult(_, stored, _)) = part;
            let bytes;
            let content: Content<'_> = match stored {
                Stored::Text(text) => (&**text).into(),
                Stored::Json(json) => Json::new(json).into(),
                Stored::InFile(path, span, hash) => {
                    bytes = self.read(path, *span, *hash)?;
                    Json::new(&bytes).into()
                }
            };
            match part {
                Part::Reasoning(author, _) if author != model => {}
                Part::Content(_) | Part::Reasoning(..) => {
                    append(&mut own, &content, Some(&mut messages))
                }
                Part::ToolCall(id, name, _) => own.push_tool_call(id, name, &content.source()),
                Part::ToolResult(id, _, is_error) => messages.push(result(id, &content, *is_error)),
            }
        }
        messages.extend((!own.content.is_empty()).then_some(own));
        Ok(messages)
    }

    fn read(&mut self, path: &Arc<Path>, span: Span, expected: u64) -> Result<Vec<u8>, Problem> {
        let file = match self.0.take().filter(|(open, _)| open == path) {
            Some((_, file)) => file,
            None => Excerpts::open(path).map_err(|error| unreadable(path, &error))?,
        };
        let bytes = file.read(span).ok().filter(|bytes| hash(bytes) == expected);
        self.0 = Some((Arc::clone(path), file));
        bytes.ok_or_else(|| {
            Problem::new(ProblemKind::Missing, path, "it was rewritten while it was being read")
        })
    }
}

/// Adds the blocks of `content` to `message`, and its tool results to `results`.
fn append(message: &mut Message, content: &Content<'_>, mut results: Option<&mut Vec<Message>>) {
    let json = match content.form() {
        Form::Text("") => return,
        Form::Text(text) => return message.push_text(text),
        Form::Json(json) => json,
    };
    for block in wire::blocks(json) {
        let text = |json: Json<'_>| json.string().unwrap_or_default();
        match (block, &mut results) {
            (Block::Reasoning(_), _) => {}
            (Block::Text(prose), _) => {
                append(message, &prose.text().unwrap_or_default().into(), None);
            }
            (Block::ToolCall { id, name, input }, _) => {
                message.push_tool_call(&text(id), &text(name), &Content::from(input).source());
            }
            (Block::ToolResult { id, output, is_error }, Some(results)) => {
                results.push(result(&text(id), &output.into(), is_error));
            }
            (Block::ToolResult { .. }, None) => message.push_placeholder("tool_result"),
            (Block::Attachment(kind), _) => message.push_placeholder(kind),
            (Block::Other(value), _) => message.push_text(&value.0.source()),
        }
    }
}

fn result(id: &str, output: &Content<'_>, is_error: bool) -> Message {
    let (mut written, mut message) = (Message::new(Role::Tool, ""), Message::new(Role::Tool, ""));
    append(&mut written, output, None);
    message.push_tool_result(id, &written.content, is_error);
    message
}
