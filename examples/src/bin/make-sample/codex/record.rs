//! The lines of a Codex rollout.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

#[derive(Serialize)]
pub struct Line<'a> {
    pub timestamp: Timestamp,
    #[serde(flatten)]
    pub record: Record<'a>,
}

#[derive(Serialize)]
#[serde(tag = "type", content = "payload", rename_all = "snake_case")]
pub enum Record<'a> {
    SessionMeta {
        id: &'a str,
        timestamp: Timestamp,
        cwd: &'a str,
        cli_version: &'a str,
        base_instructions: Instructions<'a>,
    },
    TurnContext {
        turn_id: &'a str,
        cwd: &'a str,
        model: &'a str,
    },
    ResponseItem(Item<'a>),
    EventMsg(Event<'a>),
}

#[derive(Serialize)]
pub struct Instructions<'a> {
    pub text: &'a str,
}

/// One item of the model's history.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Item<'a> {
    Message { role: &'a str, content: [Content<'a>; 1] },
    FunctionCall { name: &'a str, arguments: &'a str, call_id: &'a str },
    FunctionCallOutput { call_id: &'a str, output: &'a str },
    CustomToolCall { name: &'a str, input: &'a str, call_id: &'a str },
    CustomToolCallOutput { call_id: &'a str, output: &'a str },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Content<'a> {
    InputText { text: &'a str },
    OutputText { text: &'a str },
}

/// What the interface showed.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event<'a> {
    TaskStarted { turn_id: &'a str, model_context_window: u32 },
    UserMessage { message: &'a str },
    PatchApplyEnd { call_id: &'a str, success: bool, changes: BTreeMap<String, Change> },
    TokenCount { info: Counts, rate_limits: RateLimits },
    TaskComplete { turn_id: &'a str, last_agent_message: &'a str },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Change {
    Update { unified_diff: String },
}

#[derive(Serialize)]
pub struct Counts {
    pub total_token_usage: Usage,
    pub last_token_usage: Usage,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Usage {
    pub input_tokens: u32,
    pub cached_input_tokens: u32,
    pub output_tokens: u32,
}

#[derive(Serialize)]
pub struct RateLimits {
    pub primary: Window,
    pub secondary: Window,
}

#[derive(Serialize)]
pub struct Window {
    pub used_percent: f32,
    pub window_minutes: u32,
    pub resets_at: i64,
}
