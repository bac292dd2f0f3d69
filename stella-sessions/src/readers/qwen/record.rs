//! One line of a session, and the telemetry events that hold its usage.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use serde::Deserialize;

use crate::model::{Call, Origin, Usage};
use crate::reader::wire::Tokens;
use crate::reader::{Builder, Json};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Line<'a> {
    #[serde(rename = "type")]
    pub kind: Json<'a>,
    pub subtype: Json<'a>,
    pub uuid: Json<'a>,
    pub parent_uuid: Json<'a>,
    pub timestamp: Json<'a>,
    pub version: Json<'a>,
    pub git_branch: Json<'a>,
    pub forked_from: Json<'a>,
    pub provenance: Json<'a>,
    pub message: Json<'a>,
    pub model: Json<'a>,
    pub usage_metadata: Json<'a>,
    pub context_window_size: Json<'a>,
    pub tool_call_result: Json<'a>,
    pub system_payload: Json<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct UiEvent<'a> {
    #[serde(rename = "event.name")]
    pub name: Json<'a>,
    model: Json<'a>,
    response_id: Json<'a>,
    input_token_count: Json<'a>,
    cached_content_token_count: Json<'a>,
    output_token_count: Json<'a>,
    thoughts_token_count: Json<'a>,
    total_token_count: Json<'a>,
    pub duration_ms: Json<'a>,
    pub subagent_name: Json<'a>,
    pub subagent_id: Json<'a>,
    pub status_code: Json<'a>,
    pub error_message: Json<'a>,
    pub call_id: Json<'a>,
    pub status: Json<'a>,
    pub decision: Json<'a>,
    pub error_type: Json<'a>,
}

/// What the events of a session's own file say, until the records that they are about come.
#[derive(Default)]
pub(super) struct Telemetry {
    /// Whether any event gave a call's usage. If none does, the replies' own counts are used.
    pub has_usage: bool,
    pub tools: HashMap<String, ToolEvent>,
    /// Each sub-agent's name and calls, by its id.
    pub sub_agents: BTreeMap<String, (Option<String>, Vec<Response>)>,
}

#[derive(Default)]
pub(super) struct ToolEvent {
    pub duration_ms: Option<u64>,
    pub is_rejected: bool,
    pub status: String,
    pub error_type: Option<String>,
}

/// A call, as its `api_response` event has it.
pub(super) struct Response {
    pub at: Option<Timestamp>,
    origin: Origin,
    model: Option<String>,
    id: Option<String>,
    usage: Option<Usage>,
    duration_ms: Option<u64>,
}

impl Response {
    /// There is none for a stream that was cut, whose input count is 0.
    pub fn new(out: &Builder, event: &UiEvent<'_>) -> Option<Self> {
        event.input_token_count.count().filter(|&input| input > 0)?;
        Some(Self {
            at: out.time(),
            origin: out.origin().clone(),
            model: event.model.string(),
            id: event.response_id.string(),
            usage: usage([
                event.input_token_count,
                event.cached_content_token_count,
                event.output_token_count,
                event.thoughts_token_count,
                event.total_token_count,
            ]),
            duration_ms: event.duration_ms.count(),
        })
    }

    /// Describes it as a call that left no reply.
    pub fn describe_alone(self, out: &mut Builder, role: &str) {
        let (at, origin) = (out.time(), out.origin().clone());
        out.at(self.at);
        out.set_origin(self.origin.clone());
        self.fill(out.side_call(role));
        out.at(at);
        out.set_origin(origin);
    }

    fn fill(self, call: &mut Call) {
        (call.model, call.response_id) = (self.model, self.id);
        (call.usage, call.duration_ms) = (self.usage, self.duration_ms);
    }
}

impl Telemetry {
    /// Describes the call that wrote the reply `line`, and takes its event out of `responses`.
    pub fn call(&self, out: &mut Builder, line: &Line<'_>, responses: &mut Vec<Response>) {
        let keys = ["prompt", "cachedContent", "candidates", "thoughts", "total"];
        let own = usage(keys.map(|key| line.usage_metadata.get(&format!("{key}TokenCount"))));
        let input = line.usage_metadata.get("promptTokenCount").count();
        let is_its = |it: &Response| it.usage.is_some_and(|it| Some(it.input_tokens) == input);
        let call = out.call();
        call.context_window = line.context_window_size.parse();
        let same = responses.iter().position(|it| own.is_some() && it.usage == own);
        match same.or_else(|| responses.iter().position(is_its)) {
            Some(index) => responses.remove(index).fill(call),
            None => {
                (call.model, call.usage) = (line.model.string(), own.filter(|_| !self.has_usage))
            }
        }
    }
}

/// Thoughts are within the output, unless the total shows that they are not.
fn usage(counts: [Json<'_>; 5]) -> Option<Usage> {
    let [input, cached, output, thoughts, total] = counts.map(Json::count);
    let tokens = Tokens::new(input, output).cache_within(cached, None);
    let apart = tokens.reasoning_apart(thoughts);
    if total == Some(apart.total()) { apart.usage() } else { tokens.usage() }
}
