//! The lines of a Claude Code transcript.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Record<'a> {
    User {
        #[serde(flatten)]
        head: Head,
        message: &'a Message,
        #[serde(skip_serializing_if = "Option::is_none")]
        tool_use_result: Option<Edited>,
    },
    Assistant {
        #[serde(flatten)]
        head: Head,
        request_id: &'a str,
        request_ref: &'a str,
        message: Reply<'a>,
    },
    /// The backups of files as they were when the turn of the prompt `message_id` began.
    FileHistorySnapshot {
        message_id: &'a str,
        snapshot: Snapshot<'a>,
    },
    ApiRequestShape {
        shape_hash: &'a str,
        shape: &'a Shape,
    },
    /// What one call was sent: a shape, and the hash of each message.
    ApiRequest {
        id: &'a str,
        timestamp: Timestamp,
        shape_hash: &'a str,
        tail: Vec<String>,
    },
}

/// What each line of the conversation has.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Head {
    pub parent_uuid: Option<String>,
    pub uuid: String,
    pub session_id: &'static str,
    pub cwd: &'static str,
    pub version: &'static str,
    pub timestamp: Timestamp,
}

#[derive(Serialize)]
pub struct Message {
    pub role: &'static str,
    pub content: Vec<Block>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block {
    Text { text: String },
    ToolUse { id: String, name: &'static str, input: BTreeMap<&'static str, String> },
    ToolResult { tool_use_id: String, content: String, is_error: bool },
}

#[derive(Serialize)]
pub struct Reply<'a> {
    pub id: String,
    pub model: &'static str,
    #[serde(flatten)]
    pub message: &'a Message,
    pub stop_reason: &'static str,
    pub usage: Usage,
}

#[derive(Serialize)]
pub struct Usage {
    pub input_tokens: u32,
    pub cache_read_input_tokens: u32,
    pub cache_creation_input_tokens: u32,
    pub output_tokens: u32,
}

/// The system prompt and the tool definitions.
#[derive(Serialize)]
pub struct Shape {
    pub system: Vec<Block>,
    pub tools: Vec<Tool>,
}

#[derive(Serialize)]
pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot<'a> {
    pub message_id: &'a str,
    pub tracked_file_backups: BTreeMap<&'a str, Backup<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Backup<'a> {
    pub backup_file_name: &'a str,
    pub version: u32,
}

/// The program's own account of an edit.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Edited {
    pub file_path: String,
    pub old_string: String,
    pub new_string: String,
    pub original_file: String,
}
