//! The shapes of a chat file's records.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

use crate::model::Usage;
use crate::records::scan::Raw;
use crate::records::{json, skim};

/// A header, a message or a change. The older layout is one header that holds its messages.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Record<'a> {
    pub session_id: Option<String>,
    pub project_hash: Option<String>,
    pub start_time: Time,
    last_updated: Time,
    #[serde(deserialize_with = "json::lenient")]
    pub summary: Option<String>,
    #[serde(borrow)]
    pub messages: Option<Vec<Raw<'a>>>,

    pub id: Option<String>,
    pub timestamp: Time,
    #[serde(rename = "type")]
    pub speaker: Option<Speaker>,
    #[serde(borrow)]
    pub content: Option<Raw<'a>>,
    /// What the person typed, where `content` has files or a command expanded into it.
    #[serde(borrow)]
    pub display_content: Option<Raw<'a>>,
    pub model: Option<String>,
    #[serde(borrow)]
    thoughts: Option<Raw<'a>>,
    pub tokens: Option<Tokens>,
    #[serde(borrow)]
    pub tool_calls: Option<Vec<ToolRecord<'a>>>,

    #[serde(rename = "$set", borrow)]
    pub set: Option<Box<Record<'a>>>,
    #[serde(rename = "$patch", borrow)]
    pub patch: Option<Patch<'a>>,
    #[serde(rename = "$rewindTo")]
    pub rewind_to: Option<String>,
}

impl Record<'_> {
    pub fn thoughts(&self) -> Vec<Thought> {
        shaped(self.thoughts)
    }

    /// The latest time that it names.
    pub fn time(&self) -> Option<Timestamp> {
        let tools = self.tool_calls.iter().flatten().map(|tool| tool.timestamp);
        let set = self.set.iter().map(|set| set.last_updated);
        let times = [self.timestamp, self.last_updated].into_iter().chain(tools).chain(set);
        times.filter_map(|Time(at)| at).max()
    }
}

/// A time, if it can be read.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Time(pub Option<Timestamp>);

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Raw::deserialize(deserializer).map(|raw| Self(raw.timestamp()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Speaker {
    User,
    Gemini,
    Info,
    Warning,
    Error,
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Thought {
    pub subject: String,
    pub description: String,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) struct Tokens {
    input: Option<u64>,
    cached: Option<u64>,
    output: Option<u64>,
    thoughts: Option<u64>,
    /// What the provider's own tools added to the prompt, which `input` leaves out.
    tool: Option<u64>,
}

impl Tokens {
    pub fn usage(self) -> Usage {
        let sum = |a: Option<u64>, b: Option<u64>| a.unwrap_or(0).saturating_add(b.unwrap_or(0));
        Usage {
            input_tokens: sum(self.input, self.tool),
            cache_read_tokens: self.cached.unwrap_or(0),
            output_tokens: sum(self.output, self.thoughts),
            ..Usage::default()
        }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Patch<'a> {
    #[serde(borrow)]
    pub updates: Vec<Record<'a>>,
    pub remove_ids: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ToolRecord<'a> {
    pub id: String,
    pub name: String,
    pub display_name: Option<String>,
    #[serde(borrow)]
    pub args: Option<Raw<'a>>,
    pub status: Option<String>,
    pub timestamp: Time,
    #[serde(borrow)]
    pub result: Option<Raw<'a>>,
    #[serde(borrow)]
    pub result_display: Option<Raw<'a>>,
    pub agent_id: Option<String>,
}

impl<'a> ToolRecord<'a> {
    /// What the model got back, and whether it is an error.
    pub fn response(&self) -> Option<(Cow<'a, str>, bool)> {
        let parts = parts(self.result);
        // A rewritten result lists the responses of the whole batch.
        let responses = || parts.iter().filter_map(|part| part.function_response.as_ref());
        let own = responses().find(|response| response.id == self.id).or(responses().next());
        own.map(Function::response).or_else(|| Some((parts.into_iter().next()?.text()?, false)))
    }
}

/// One block of a message.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Part<'a> {
    #[serde(borrow)]
    text: Option<Raw<'a>>,
    #[serde(deserialize_with = "json::lenient")]
    pub thought: bool,
    #[serde(borrow)]
    pub function_call: Option<Function<'a>>,
    #[serde(borrow)]
    pub function_response: Option<Function<'a>>,
    #[serde(alias = "fileData")]
    pub inline_data: Option<Attachment>,
}

impl<'a> Part<'a> {
    /// Its text, unless it is a thought.
    pub fn text(&self) -> Option<Cow<'a, str>> {
        self.text.filter(|_| !self.thought)?.text()
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Attachment {
    pub mime_type: String,
}

/// A call of a tool, or its response.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Function<'a> {
    pub id: String,
    pub name: String,
    #[serde(borrow)]
    pub args: Option<Raw<'a>>,
    #[serde(borrow)]
    response: Option<Raw<'a>>,
}

impl<'a> Function<'a> {
    /// The text of the response, and whether it is an error.
    pub fn response(&self) -> (Cow<'a, str>, bool) {
        #[derive(Default, Deserialize)]
        struct Response<'a> {
            #[serde(borrow)]
            output: Option<Raw<'a>>,
            #[serde(borrow)]
            error: Option<Raw<'a>>,
        }
        let Response { output, error } = shaped(self.response);
        let shown = error.or(output).or(self.response);
        let text = shown.map(|raw| raw.text().unwrap_or_else(|| raw.source()));
        (text.unwrap_or_default(), error.is_some())
    }
}

/// The blocks of `content`, which is a string, one block, or a list of either.
pub(super) fn parts(content: Option<Raw<'_>>) -> Vec<Part<'_>> {
    let Some(content) = content else { return Vec::new() };
    // Nearly always it is a list of blocks, which one pass reads.
    if let Some(parts) = skim(content.bytes()) {
        return parts;
    }
    let items = if content.bytes().starts_with(b"[") { content.items() } else { vec![content] };
    items.into_iter().map(part).collect()
}

fn part(raw: Raw<'_>) -> Part<'_> {
    if raw.bytes().starts_with(b"\"") {
        Part { text: Some(raw), ..Part::default() }
    } else {
        shaped(Some(raw))
    }
}

/// `raw` as a `T`, or the default if it has another shape.
pub(super) fn shaped<'a, T: Deserialize<'a> + Default>(raw: Option<Raw<'a>>) -> T {
    raw.map(json::shaped).unwrap_or_default()
}

/// The arguments of a tool call, as JSON.
pub(super) fn arguments(args: Option<Raw<'_>>) -> Cow<'_, str> {
    args.map_or(Cow::Borrowed("{}"), Raw::source)
}
