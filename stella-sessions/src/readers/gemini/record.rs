//! The shapes of a chat file's records.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::Deserialize;

use crate::model::Usage;
use crate::reader::Json;
use crate::reader::wire::Tokens;

/// A header, a message or a change.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Record<'a> {
    pub session_id: Json<'a>,

    #[serde(borrow)]
    pub id: Option<Id<'a>>,
    pub timestamp: Json<'a>,
    #[serde(rename = "type")]
    pub speaker: Json<'a>,
    pub content: Json<'a>,
    /// What the person typed, where `content` has files or a command expanded into it.
    pub display_content: Json<'a>,
    pub model: Json<'a>,
    pub thoughts: Json<'a>,
    pub tokens: Json<'a>,
    pub tool_calls: Option<Vec<ToolRecord<'a>>>,

    pub project_hash: Json<'a>,
    pub start_time: Json<'a>,
    pub last_updated: Json<'a>,
    pub summary: Json<'a>,
    pub messages: Json<'a>,

    #[serde(rename = "$set")]
    pub set: Option<Box<Record<'a>>>,
    #[serde(rename = "$patch")]
    pub patch: Json<'a>,
    #[serde(rename = "$rewindTo")]
    pub rewind_to: Json<'a>,
}

/// A message's id. A record with one of another type is damaged.
#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct Id<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl<'a> Record<'a> {
    /// The header of the older layout, as far as it can be read.
    pub fn of_document(document: Json<'a>) -> Self {
        document.parse().unwrap_or_else(|| Self {
            project_hash: document.get("projectHash"),
            start_time: document.get("startTime"),
            messages: document.get("messages"),
            ..Self::default()
        })
    }

    /// The latest time that it names.
    pub fn time(&self) -> Option<Timestamp> {
        let tools = self.tool_calls.iter().flatten().map(|tool| tool.timestamp);
        let set = self.set.iter().map(|set| set.last_updated);
        let times = [self.timestamp, self.last_updated].into_iter().chain(tools).chain(set);
        times.filter_map(Json::time).max()
    }

    pub fn usage(&self) -> Option<Usage> {
        #[derive(Default, Deserialize)]
        #[serde(default, bound(deserialize = "'de: 'a"))]
        struct Counts<'a> {
            input: Json<'a>,
            cached: Json<'a>,
            output: Json<'a>,
            thoughts: Json<'a>,
            /// What the provider's own tools added to the prompt.
            tool: Json<'a>,
        }
        let Counts { input, cached, output, thoughts, tool } = self.tokens.parse()?;
        let tokens = Tokens::new(input.count(), output.count()).cache_within(cached.count(), None);
        tokens.input_apart(tool.count()).reasoning_apart(thoughts.count()).usage()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct ToolRecord<'a> {
    pub id: Json<'a>,
    pub name: Json<'a>,
    pub display_name: Json<'a>,
    pub args: Json<'a>,
    pub status: Json<'a>,
    pub timestamp: Json<'a>,
    pub result: Json<'a>,
    pub result_display: Json<'a>,
    pub agent_id: Json<'a>,
}
