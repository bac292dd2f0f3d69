//! The blocks that a context is made of.

use std::collections::HashMap;

use serde::Deserialize;

use super::super::payload::{Output, Payload};
use super::super::tables;
use super::digest;
use crate::context::{Message, Role};
use crate::reader::sqlite::Transaction;
use crate::records::json;

/// A block, and its bytes once they are found.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Block {
    pub kind: String,
    pub content_digest: String,
    #[serde(default)]
    pub call_id: Option<String>,
    #[serde(default)]
    pub content: Option<String>,
    /// Whether the content has the digest.
    #[serde(skip)]
    pub proved: bool,
}

impl Block {
    /// The block that an execution registered under `id`.
    pub fn read(store: &Transaction<'_>, execution: i64, id: &str) -> Option<Self> {
        store.search(
            &tables::BLOCK,
            &[execution.into(), id.into()],
            |[kind, content_digest, call_id, content]| {
                let block = Self {
                    kind: kind.string()?,
                    content_digest: content_digest.string()?,
                    call_id: call_id.string(),
                    content: content.bytes().map(|_| content.text().into_owned()),
                    proved: false,
                };
                Some(block.checked())
            },
        )
    }

    /// Every block that an execution's events register, for those that have no row.
    pub fn from_events(store: &Transaction<'_>, execution: i64) -> HashMap<String, Self> {
        #[derive(Deserialize)]
        struct Registered {
            block_id: String,
            #[serde(flatten)]
            block: Block,
        }
        let registered = store.collect(&tables::EVENTS, &[execution.into()], |[seq, _, name]| {
            (name.text() == "block_registered").then_some(())?;
            store.search(
                &tables::PAYLOAD,
                &[execution.into(), seq.int::<i64>()?.into()],
                |[payload]| {
                    let Registered { block_id, block } =
                        json::parse_owned(payload.bytes()?).ok()?;
                    Some((block_id, block.checked()))
                },
            )
        });
        registered.into_iter().collect()
    }

    fn checked(self) -> Self {
        let proved =
            self.content.as_deref().is_some_and(|text| digest::of(text) == self.content_digest);
        Self { proved, ..self }
    }

    /// The role of a message that starts with it.
    pub fn role(&self) -> Role {
        match self.kind.as_str() {
            "system_prefix" => Role::System,
            "assistant_text" | "tool_call" => Role::Assistant,
            "tool_result" => Role::Tool,
            _ => Role::User,
        }
    }

    /// Adds it to `message`, or a placeholder if its bytes were not found. `call_id` is the id that
    /// the manifest gives it: two equal results are one block.
    pub fn write(&self, id: &str, call_id: Option<&str>, message: &mut Message) {
        let Some(content) = &self.content else {
            return message.push_placeholder(&format!("{} {id} is not in the records", self.kind));
        };
        match self.kind.as_str() {
            "attachment" => {}
            "tool_call" if let Ok(call) = serde_json::from_str::<Payload<'_>>(content) => {
                let input = call.input.raw().unwrap_or("null");
                message.push_tool_call(&call.call_id.text(), &call.name.text(), input);
            }
            "tool_result" => {
                let (text, failure) = Output::read(content);
                message.push_tool_result(
                    call_id.or(self.call_id.as_deref()).unwrap_or(""),
                    &text,
                    failure.is_some(),
                );
            }
            _ => message.content.push_str(content),
        }
    }
}
