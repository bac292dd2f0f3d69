//! Tool calls: which ones failed, why, and how many there were.

use jiff::Timestamp;
use serde::Deserialize;

use super::failure::{self, PERMISSION_DENIED, SAFETY_GUARD, TOOL_ERROR};
use super::record::Record;
use crate::model::{Depth, Event, EventKind, EventReport, Origin, ReportDetail};
use crate::model::{ToolCall, ToolCounts, ToolKind, ToolOutcome};
use crate::records::json;
use crate::records::scan::Raw;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct ToolRecord<'a> {
    name: String,
    ok: bool,
    ms: Option<u64>,
    tool_call_id: Option<String>,
    pub round: Option<u32>,
    batch_id: Option<String>,
    parallel: Option<bool>,
    file_path: Option<String>,
    args_preview: Option<String>,
    args_full: Option<String>,
    result_preview: Option<String>,
    #[serde(borrow)]
    result_full: Raw<'a>,
    error: Option<String>,
    output_bytes: Option<u64>,
    #[serde(deserialize_with = "json::lenient")]
    error_kind: Option<String>,
    #[serde(deserialize_with = "json::lenient")]
    result_class: Option<String>,
    surgically_removed: Option<bool>,
    skill_reentry_count: Option<u64>,
    skill_locked_out: Option<bool>,
    #[serde(deserialize_with = "json::lenient")]
    disposition: Option<Disposition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Disposition {
    Executed,
    Rejected,
    Reused,
    Suppressed,
    Deferred,
}

impl ToolRecord<'_> {
    /// The event of this call, which is the `index`th on its line.
    fn event(&self, index: usize, depth: Depth, at: Option<Timestamp>, origin: &Origin) -> Event {
        let (mut call, category) = self.call();
        let report = depth.wants_events().then(|| {
            self.describe(&mut call, depth, at);
            call.signature = self.signature(index, origin);
            let (batch, parallel) = (self.batch_id.clone(), self.parallel);
            let detail = ReportDetail::Tool { batch, parallel, category };
            Box::new(EventReport { round: self.round, detail, ..EventReport::default() })
        });
        Event { report, ..Event::new(at, origin.clone(), EventKind::Tool(Box::new(call))) }
    }

    /// The call without its texts, and the category of its failure.
    fn call(&self) -> (ToolCall, Option<&'static str>) {
        let is_rejected = self.disposition == Some(Disposition::Rejected);
        let category = (self.failed() || is_rejected).then(|| self.category());
        let outcome = match category {
            None => ToolOutcome::Ok,
            // The operating system's refusal is the tool's own failure.
            Some(PERMISSION_DENIED) if self.error_text().contains("(os error") => {
                ToolOutcome::Failed
            }
            Some(SAFETY_GUARD | PERMISSION_DENIED) => ToolOutcome::Denied,
            Some(_) => ToolOutcome::Failed,
        };
        let call = ToolCall {
            id: self.tool_call_id.clone().unwrap_or_default(),
            name: self.name.clone(),
            kind: self.kind(),
            outcome,
            error_class: self.error_kind.clone(),
            duration_ms: self.ms,
            ..ToolCall::default()
        };
        (call, category)
    }

    /// Fills in what `call` was asked, and what it answered.
    fn describe(&self, call: &mut ToolCall, depth: Depth, at: Option<Timestamp>) {
        let input = self.args_full.as_deref().or(self.args_preview.as_deref()).unwrap_or_default();
        let arguments = Raw::new(input.as_bytes());
        let command = arguments.get("command").string();
        let path = self.file_path.clone().or_else(|| arguments.get("path").string());
        let subject = match &*self.name {
            "git" => Some(git_command(arguments, self.args_preview.as_deref())),
            _ => self.args_preview.clone().or(command).or(path),
        };
        call.subject = depth.keep(at, &subject.unwrap_or_default());
        call.input = depth.keep(at, input);

        let whole = self.result_full.text();
        let result = whole.as_deref().or(self.result_preview.as_deref());
        let error =
            Some(self.error_text()).filter(|text| call.outcome.is_error() && !text.is_empty());
        call.output = depth.keep(at, error.or(result).unwrap_or_default());
        call.output_bytes = self.output_bytes.or(whole.as_ref().map(|text| text.len() as u64));
    }

    fn kind(&self) -> ToolKind {
        match self.name.as_str() {
            "bash" | "shell" | "git" => ToolKind::Shell,
            "read_file" | "grep" | "glob" | "list_dir" => ToolKind::Read,
            "write_file" | "str_replace" | "multi_edit" | "delete_file" => ToolKind::Edit,
            "skill" => ToolKind::Skill,
            name if name.starts_with("mcp__") => ToolKind::Mcp,
            _ => ToolKind::Other,
        }
    }

    /// Two calls whose arguments are missing or cut short cannot be shown to be the same.
    fn signature(&self, index: usize, origin: &Origin) -> u64 {
        let is_whole =
            |text: &&str| !text.ends_with('…') && !text.ends_with("...") && text.len() < 80;
        match self.args_full.as_deref().or(self.args_preview.as_deref().filter(is_whole)) {
            Some(arguments) => json::signature(arguments, &["description"]),
            None => json::signature(&format!("{origin:?} {index}"), &[]),
        }
    }

    fn failed(&self) -> bool {
        !self.ok || self.result_preview.as_deref().is_some_and(failure::reports_error)
    }

    fn error_text(&self) -> &str {
        let error = self.error.as_deref().filter(|error| !error.trim().is_empty());
        error.or(self.result_preview.as_deref()).unwrap_or_default()
    }

    /// The category by the error's words, unless a typed field says whether it was refused.
    fn category(&self) -> &'static str {
        let text = self.error_text().to_ascii_lowercase();
        let blocked = self.has_class("blocked_tool") || self.skill_locked_out == Some(true);
        let disposition = self.disposition.or(blocked.then_some(Disposition::Rejected));
        let is_invalid = failure::blames_arguments(&text)
            || self.error_kind.as_ref().is_some_and(|kind| kind.contains("invalid_arg"));
        match (failure::category(&text), disposition) {
            (SAFETY_GUARD, _) => SAFETY_GUARD,
            _ if failure::is_persons_refusal(&text) => PERMISSION_DENIED,
            // Arguments that fail validation are rejected too, though nobody refused them.
            (category, Some(Disposition::Rejected))
                if is_invalid && category != PERMISSION_DENIED =>
            {
                TOOL_ERROR
            }
            (_, Some(Disposition::Rejected)) => PERMISSION_DENIED,
            (PERMISSION_DENIED, Some(Disposition::Executed)) => TOOL_ERROR,
            (category, _) => category,
        }
    }

    fn has_class(&self, class: &str) -> bool {
        self.result_class.as_deref() == Some(class)
    }

    fn is_reentry(&self) -> bool {
        self.skill_reentry_count.is_some_and(|count| count > 0)
    }

    fn is_idle(&self) -> bool {
        matches!(self.disposition, Some(Disposition::Reused | Disposition::Suppressed))
            || self.has_class("noop_or_cached")
            || self.surgically_removed == Some(true)
            || self.is_reentry()
    }
}

/// The command that a call of the `git` tool runs, as far as its arguments or their `preview` say.
fn git_command(arguments: Raw<'_>, preview: Option<&str>) -> String {
    let given = ["command", "action", "args"].into_iter().flat_map(|key| {
        let value = arguments.get(key);
        [value].into_iter().chain(value.items()).filter_map(Raw::text)
    });
    let mut words = Vec::from_iter(given).join(" ");
    if words.is_empty() {
        words = preview.filter(|text| !text.starts_with('{')).unwrap_or_default().to_owned();
    }
    format!("git {}", words.strip_prefix("git ").unwrap_or(&words)).trim_end().to_owned()
}

/// Whether `event` only marks where a call was taken out of the context.
pub(super) fn is_placeholder(event: &Event) -> bool {
    event.tool().is_some_and(|tool| tool.name == "(surgically_removed)")
}

/// A call that is known only from messages, with its `result` and whether that is marked as an error.
pub(super) fn in_messages(
    id: &str,
    name: &str,
    arguments: &str,
    result: Option<(&str, bool)>,
    depth: Depth,
) -> ToolCall {
    /// As much as a journal keeps, and judges a call by.
    const PREVIEW_BYTES: usize = 500;
    let (output, is_error) = result.unwrap_or_default();
    let record = ToolRecord {
        name: name.to_owned(),
        ok: !is_error && !output.starts_with("Error:") && !failure::is_persons_refusal(output),
        tool_call_id: Some(id.to_owned()),
        args_full: Some(arguments.to_owned()),
        result_preview: Some(output[..output.floor_char_boundary(PREVIEW_BYTES)].to_owned()),
        ..ToolRecord::default()
    };
    let (mut call, _) = record.call();
    record.describe(&mut call, depth, None);
    call.signature = json::signature(arguments, &["description"]);
    call.output = depth.keep(None, output);
    call.output_bytes = result.map(|_| output.len() as u64);
    if result.is_none() {
        call.outcome = ToolOutcome::Unfinished;
    }
    call
}

/// A turn's own count of its tool calls, which can cover more of them than it has records of.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Outcomes {
    requested: u32,
    executed: u32,
    succeeded: u32,
    failed: u32,
    rejected: u32,
    reused: u32,
    suppressed: u32,
    deferred: u32,
}

impl Outcomes {
    fn is_sound(&self) -> bool {
        let dispositions =
            [self.executed, self.rejected, self.reused, self.suppressed, self.deferred];
        u64::from(self.executed) == sum([self.succeeded, self.failed])
            && u64::from(self.requested) == sum(dispositions)
    }
}

fn sum<const N: usize>(counts: [u32; N]) -> u64 {
    counts.into_iter().map(u64::from).sum()
}

/// How the tool calls of the attempt on this line ended.
pub(super) fn counts(attempt: &Record<'_>) -> ToolCounts {
    let records = attempt.tool_calls.as_deref().unwrap_or_default();
    let count =
        |test: fn(&ToolRecord<'_>) -> bool| records.iter().filter(|r| test(r)).count() as u64;
    let fuller = |all: &Outcomes| all.is_sound() && all.requested as usize > records.len();
    let (ok, failed, idle) = match attempt.tool_outcomes.filter(fuller) {
        Some(all) => {
            let ok = sum([all.succeeded, all.reused, all.suppressed]);
            (ok, u64::from(all.requested) - ok, sum([all.reused, all.suppressed]))
        }
        None if records.is_empty() => (attempt.tool_count.unwrap_or(0), 0, 0),
        None => {
            (count(|r| !r.failed()), count(|r| r.failed()), count(|r| !r.failed() && r.is_idle()))
        }
    };
    let skill_lockouts = count(|record| record.skill_locked_out == Some(true));
    ToolCounts { ok, failed, idle, skill_reentries: count(|r| r.is_reentry()), skill_lockouts }
}

/// The events of the tool calls on a line.
pub(super) fn events(
    line: &Record<'_>,
    depth: Depth,
    at: Option<Timestamp>,
    origin: &Origin,
) -> Vec<Event> {
    let records = line.tool_calls.iter().flatten().enumerate();
    records.map(|(index, record)| record.event(index, depth, at, origin)).collect()
}
