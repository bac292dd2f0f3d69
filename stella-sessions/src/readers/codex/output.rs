//! What a tool's output says of how the call ended.
//!
//! Outputs carry no error flag. Only Codex's own header and messages are evidence: what a command
//! printed is never searched.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::Deserialize;

use super::item::{joined, parts_by};
use super::verdict::{self, MCP_REFUSALS, Verdict};
use crate::model::{Depth, Origin, ToolCall, ToolKind, ToolOutcome};
use crate::records::json;
use crate::records::scan::Raw;

/// At [`Depth::Actions`], a longer output is only measured, and read as far as its outcome.
const LONG_OUTPUT: usize = 1024;

/// A tool's output, taken apart.
#[derive(Debug, Default)]
pub(super) struct Output<'a> {
    outcome: ToolOutcome,
    error_class: Option<&'static str>,
    exit_code: Option<i32>,
    duration_ms: Option<u64>,
    /// The id by which a command that is still running can be polled.
    pub running_as: Option<u64>,
    /// The result, without the header.
    pub body: Cow<'a, str>,
    /// The size of all that the model got.
    bytes: u64,
}

impl<'a> Output<'a> {
    /// Reads the recorded `output` of the tool with this name and kind.
    pub fn read(output: Option<Raw<'a>>, name: &str, kind: ToolKind, depth: Depth) -> Self {
        let is_long = |output: &Raw<'_>| output.bytes().len() > LONG_OUTPUT;
        let size =
            output.filter(|it| depth == Depth::Actions && is_long(it)).and_then(Raw::text_len);
        let is_whole = depth.wants_events() && size.is_none();
        let read = Self::of_parts(
            parts_by(output, if is_whole { Raw::text } else { telling }),
            name,
            kind,
        );
        match size {
            Some(_) if read.outcome == ToolOutcome::Denied => {
                Self::read(output, name, kind, Depth::Full)
            }
            Some(size) => Self { bytes: size as u64, ..read },
            None => read,
        }
    }

    fn of_parts(mut parts: Vec<Cow<'a, str>>, name: &str, kind: ToolKind) -> Self {
        let bytes = parts.iter().map(|part| part.len() as u64).sum();
        let mut read = Self { outcome: ToolOutcome::Ok, bytes, ..Self::default() };
        let Some(first) = parts.first_mut() else { return read };
        if let Some(length) = read.take_header(first) {
            // A patch sent through the shell has the patch tool's header inside the shell's.
            let is_wrapper = kind != ToolKind::Mcp && first.starts_with("Wall time");
            let inner = is_wrapper.then(|| read.take_header(&first[length..])).flatten();
            match first {
                Cow::Borrowed(text) => *text = &text[length + inner.unwrap_or(0)..],
                Cow::Owned(text) => text.replace_range(..length + inner.unwrap_or(0), ""),
            }
            if first.is_empty() {
                parts.remove(0);
            }
            if kind == ToolKind::Mcp && parts.first().is_some_and(|part| is_mcp_refusal(part)) {
                read.outcome = ToolOutcome::Denied;
            }
        } else if let Some(body) = read.take_metadata(first, kind) {
            *first = body.into();
        } else {
            read.judge_message(first, name, kind);
        }
        if matches!(kind, ToolKind::Script | ToolKind::Wait) {
            parts.iter_mut().for_each(unwrap_command_result);
        }
        if read.exit_code.is_some_and(|code| code != 0) {
            read.outcome = ToolOutcome::Failed;
        }
        Self { body: joined(parts), ..read }
    }

    /// Makes it the result of `tool`, recorded `at` that time and at `origin`.
    pub fn complete(
        &self,
        tool: &mut ToolCall,
        depth: Depth,
        at: Option<Timestamp>,
        origin: &Origin,
    ) {
        tool.outcome = worse(tool.outcome, self.outcome);
        tool.exit_code = self.exit_code.or(tool.exit_code);
        tool.duration_ms = self.duration_ms.max(tool.duration_ms);
        tool.left_running = self.running_as.is_some() && tool.kind == ToolKind::Shell;
        tool.error_class = self.error_class.map(str::to_owned);
        (tool.finished_at, tool.result_origin) = (at, Some(origin.clone()));
        if depth.wants_events() {
            tool.output = depth.keep(at, &self.body);
            tool.output_bytes = Some(self.bytes);
        }
    }

    /// Takes in the lines that Codex puts ahead of a result, and gives their length.
    fn take_header(&mut self, text: &str) -> Option<usize> {
        let (mut outcome, mut exit_code, mut duration_ms) = (self.outcome, None, None);
        let mut length = 0;
        for whole in text.split_inclusive('\n') {
            let line = whole.trim_end();
            let after = |starts: &[&str]| starts.iter().find_map(|start| line.strip_prefix(start));
            let is_last = if length > 0 && line == "Output:" {
                length += whole.len();
                true
            } else if length > 0 && line.starts_with("aborted") {
                outcome = ToolOutcome::Abandoned;
                true
            } else {
                false
            };
            if is_last {
                self.outcome = outcome;
                self.exit_code = exit_code.or(self.exit_code);
                self.duration_ms = duration_ms.max(self.duration_ms);
                return Some(length);
            }
            if let Some(code) = after(&["Process exited with code ", "Exit code: "]) {
                exit_code = Some(code.parse().ok()?);
            } else if let Some(time) = after(&["Wall time: ", "Wall time ", "Duration: "]) {
                duration_ms = time.split(' ').next()?.parse().ok().map(milliseconds);
            } else if line == "Script failed" {
                outcome = ToolOutcome::Failed;
            } else if line == "Script terminated" {
                outcome = ToolOutcome::Abandoned;
            } else if let Some(id) = after(&["Process running with session ID "]) {
                self.running_as = Some(id.parse().ok()?);
            } else {
                after(&["Chunk ID", "Script ", "Original token", "Total output"])?;
            }
            length += whole.len();
        }
        None
    }

    /// Takes in the JSON that older versions wrap a command's result in, and gives the result.
    fn take_metadata(&mut self, text: &str, kind: ToolKind) -> Option<String> {
        if !matches!(kind, ToolKind::Shell | ToolKind::Edit) {
            return None;
        }
        let Wrapped { output, metadata } = Wrapped::read(text)?;
        self.exit_code = Some(metadata.exit_code);
        self.duration_ms = metadata.duration_seconds.map(milliseconds);
        Some(output)
    }

    /// With no header, nothing ran to its end: the text is Codex's own, or a built-in tool's.
    fn judge_message(&mut self, text: &mut Cow<'_, str>, name: &str, kind: ToolKind) {
        match verdict::of(text, name, kind) {
            Some(Verdict::Aborted) => self.outcome = ToolOutcome::Abandoned,
            Some(Verdict::Failed(class)) => {
                (self.outcome, self.error_class) = (ToolOutcome::Failed, class);
            }
            // The command that is quoted ahead of the reason can be longer than what is kept.
            Some(Verdict::Refused(reason)) => {
                (self.outcome, *text) = (ToolOutcome::Denied, reason.into());
            }
            None if kind == ToolKind::Mcp && is_mcp_refusal(text) => {
                self.outcome = ToolOutcome::Denied;
            }
            None if kind == ToolKind::Wait
                && Raw::new(text.as_bytes()).get("timed_out").is_true() =>
            {
                (self.outcome, self.error_class) = (ToolOutcome::Abandoned, Some("timeout"));
            }
            None => {}
        }
    }

    /// Reads the result of a command that a person ran, which has the same header.
    pub fn of_user_command(result: &'a str) -> Self {
        let mut read = Self { bytes: result.len() as u64, ..Self::default() };
        read.body = result[read.take_header(result).unwrap_or(0)..].into();
        let failed = read.exit_code.is_some_and(|code| code != 0);
        Self { outcome: if failed { ToolOutcome::Failed } else { ToolOutcome::Ok }, ..read }
    }
}

/// A command's result as older versions record it.
#[derive(Deserialize)]
pub(super) struct Wrapped {
    output: String,
    metadata: Metadata,
}

#[derive(Deserialize)]
struct Metadata {
    exit_code: i32,
    duration_seconds: Option<f64>,
}

impl Wrapped {
    pub fn read(text: &str) -> Option<Self> {
        text.starts_with('{').then(|| json::shaped(Raw::new(text.as_bytes())))?
    }

    /// As plain text under a header.
    pub fn unwrapped(&self) -> String {
        let Metadata { exit_code, duration_seconds } = self.metadata;
        let seconds = duration_seconds.unwrap_or(0.0);
        format!("Exit code: {exit_code}\nWall time: {seconds} seconds\nOutput:\n{}", self.output)
    }
}

/// Of two accounts of how a call ended, the one that tells more. An output cannot show that an MCP
/// call failed, nor that an abort was a refusal; an event shows a refusal by a rule as a failure.
pub(super) fn worse(one: ToolOutcome, other: ToolOutcome) -> ToolOutcome {
    use ToolOutcome::{Abandoned, Denied, Failed, Ok};
    let mut telling = [Denied, Abandoned, Failed, Ok].into_iter();
    telling.find(|outcome| [one, other].contains(outcome)).unwrap_or(one)
}

/// Whether `answer` is what Codex gives in place of an MCP server's when the call was refused: its
/// message, perhaps as a list of one text.
fn is_mcp_refusal(answer: &str) -> bool {
    let text = answer.strip_prefix(r#"[{"type":"text","text":""#).unwrap_or(answer);
    MCP_REFUSALS.iter().any(|refusal| text.starts_with(refusal))
}

/// As much of a part of an output as can tell how the call ended.
fn telling(part: Raw<'_>) -> Option<Cow<'_, str>> {
    /// Codex's headers and messages fit in this.
    const BYTES: usize = 400;

    // JSON in a string has to stay whole to be parsed, and the exit code comes last in it.
    let holds_json = part.word().starts_with(b"{") && !part.word().starts_with(br#"{\"chunk_id\""#);
    // The cause comes after a quoted command, which can be of any length.
    let quotes_command = part.word().iter().take(32).any(|&byte| byte == b'`');
    if holds_json || quotes_command { part.text() } else { part.text_start(BYTES) }
}

/// A script gets a command's result as JSON with a fresh id and a timing. Keeps only the output.
fn unwrap_command_result(part: &mut Cow<'_, str>) {
    #[derive(Deserialize)]
    struct CommandResult {
        output: String,
    }
    if part.starts_with(r#"{"chunk_id":"#)
        && let Ok(CommandResult { output }) = serde_json::from_str(part)
    {
        *part = output.into();
    }
}

fn milliseconds(seconds: f64) -> u64 {
    (seconds * 1000.0).round() as u64
}
