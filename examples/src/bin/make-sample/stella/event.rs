//! The payloads of the events that the sample has.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::stella::journal::FileChange;

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event<'a> {
    Text {
        text: &'a str,
    },
    ToolStart {
        call: &'a ToolCall<'a>,
    },
    ToolResult {
        call_id: &'a str,
        output: &'a Output<'a>,
        duration_ms: u32,
    },
    FileChange(&'a FileChange),
    StepManifest {
        turn_instance: u32,
        step: u32,
        call_seq: u32,
        role: &'a str,
        blocks: Vec<Entry<'a>>,
        estimated_input_tokens: u32,
    },
    StepUsage(&'a Usage),
    UsageIncomplete {
        reason: &'a str,
    },
    Retry {
        attempt: u32,
        reason: &'a str,
    },
    LoopDetected {
        kind: &'a str,
        pattern: [&'a str; 1],
        repeats: u32,
        evidence: &'a str,
        aborted: bool,
    },
    Steered {
        text: &'a str,
    },
    Compaction {
        before_tokens: u32,
        after_tokens: u32,
        rewrites: Vec<Rewrite>,
    },
    SubAgent {
        phase: Phase<'a>,
    },
    Error {
        message: &'a str,
    },
}

/// The order of these fields is part of a block's digest.
#[derive(Serialize)]
pub struct ToolCall<'a> {
    pub call_id: &'a str,
    pub name: &'a str,
    pub input: BTreeMap<&'a str, &'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Output<'a> {
    Ok { content: &'a str },
    Error { message: &'a str },
}

/// One block of a manifest.
#[derive(Serialize)]
pub struct Entry<'a> {
    pub block_id: &'a str,
    pub message_index: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_id: Option<&'a str>,
}

#[derive(Serialize)]
pub struct Usage {
    pub step: u32,
    pub role: &'static str,
    pub input_tokens: u32,
    pub cached_input_tokens: u32,
    pub output_tokens: u32,
    pub cost_usd: f64,
    pub duration_ms: u32,
    pub retries: u32,
}

impl Usage {
    /// A call's usage, at the model's list prices, with a duration that fits its size.
    pub fn new(role: &'static str, step: u32, [input, cached, output]: [u32; 3]) -> Self {
        let nanodollars = (input - cached) * 1750 + cached * 175 + output * 14_000;
        Self {
            step,
            role,
            input_tokens: input,
            cached_input_tokens: cached,
            output_tokens: output,
            cost_usd: f64::from(nanodollars) / 1e9,
            duration_ms: 700 + (input - cached) / 4 + output * 18,
            retries: 0,
        }
    }
}

/// A tool result, as compaction left it.
#[derive(Serialize)]
pub struct Rewrite {
    pub block_id: String,
    pub content_digest: String,
    pub content: String,
}

#[derive(Serialize)]
#[serde(tag = "phase", rename_all = "snake_case")]
pub enum Phase<'a> {
    Started { agent_id: &'a str, instruction_preview: &'a str },
    Finished { agent_id: &'a str, status: &'a str, summary: &'a str },
}
