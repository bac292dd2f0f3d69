//! Tool calls and how they ended.

use std::sync::LazyLock;

use jiff::Timestamp;
use memchr::memmem::Finder;

use super::edits;
use super::record::ToolRecord;
use crate::model::ToolKind::{self, Edit, Plan, Read, Shell, Skill, SubAgent, Wait};
use crate::model::{Origin, Outcome, ToolOutcome};
use crate::reader::wire::{self, Block};
use crate::reader::{Builder, Content, Json};

pub(super) const TOOLS: &[(&str, ToolKind, &str)] = &[
    ("run_shell_command", Shell, "command"),
    ("replace", Edit, "file_path"),
    ("write_file", Edit, "file_path"),
    ("read_file", Read, "file_path"),
    ("read_many_files", Read, ""),
    ("list_directory", Read, "dir_path"),
    ("glob", Read, "pattern"),
    ("grep_search", Read, "pattern"),
    ("search_file_content", Read, "pattern"),
    ("google_web_search", Read, "query"),
    ("web_fetch", Read, ""),
    ("read_background_output", Wait, ""),
    ("list_background_processes", Wait, ""),
    ("invoke_agent", SubAgent, "agent_name"),
    ("delegate_to_agent", SubAgent, "agent_name"),
    ("activate_skill", Skill, "name"),
    ("write_todos", Plan, ""),
    ("update_topic", Plan, ""),
    ("enter_plan_mode", Plan, ""),
    ("exit_plan_mode", Plan, ""),
    ("ask_user", Plan, ""),
    ("complete_task", Plan, ""),
];
pub(super) const SUBJECTS: &[&str] =
    &["command", "file_path", "absolute_path", "name", "pattern", "query", "dir_path", "path"];

/// How the error reads when a rule, a hook or a person refused the call.
const REFUSALS: [&str; 4] =
    ["denied by policy", "Tool execution blocked", "User denied execution", "User did not allow"];
/// The lines that can close a command's result, last first.
const TRAILERS: [&str; 5] =
    ["Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: ", "Error: "];
const TIMED_OUT: &str = "Command was automatically cancelled because it exceeded the timeout";
const STOPPED: &str = "Command was cancelled by user";

/// A job that was handed to a sub-agent.
#[derive(Debug)]
pub(super) struct Delegation {
    tool: String,
    origin: Origin,
    pub at: Option<Timestamp>,
    pub brief: String,
    /// The name of the sub-agent's file, which is written only with the result.
    pub agent_id: Option<String>,
    status: Option<String>,
}

impl Delegation {
    /// Describes the `work` of the sub-agent `id`, in the turn that asked for it.
    pub fn describe(&self, out: &mut Builder, id: &str, work: impl FnOnce(&mut Builder)) {
        out.at(self.at);
        out.set_origin(self.origin.clone());
        if let Some(sub_agent) = out.sub_agent(id, Some(&self.tool), work) {
            sub_agent.status.clone_from(&self.status);
        }
    }

    fn new(out: &Builder, tool: &str, record: &ToolRecord<'_>) -> Self {
        let brief = record.args.get("prompt").string().unwrap_or_default();
        let (tool, origin, at) = (tool.to_owned(), out.origin().clone(), out.time());
        Self { tool, origin, at, brief, agent_id: None, status: None }
    }
}

/// Describes a call, and gives the job if it hands one to a sub-agent.
pub(super) fn ask(out: &mut Builder, id: &str, record: &ToolRecord<'_>) -> Option<Delegation> {
    // An MCP tool's own name is mangled, but it is shown as `tool (server MCP Server)`.
    let shown = record.display_name.word().strip_suffix(" MCP Server)");
    let mcp = shown.and_then(|shown| shown.split_once(" ("));
    let mcp = mcp.map(|(tool, server)| format!("mcp__{server}__{tool}"));
    let kind = out.tool(id, mcp.as_deref().unwrap_or(record.name.word()), record.args).get()?.kind;
    (kind == SubAgent).then(|| Delegation::new(out, id, record))
}

pub(super) fn is_finished(record: &ToolRecord<'_>) -> bool {
    matches!(record.status.word(), "success" | "error" | "cancelled")
}

/// Describes a call's result. A result may be masked later, and the first is what the tool gave.
pub(super) fn finish(
    out: &mut Builder,
    id: &str,
    record: &ToolRecord<'_>,
    delegations: &mut Vec<Delegation>,
) {
    let mut asked = out.tool_of(id);
    let Some(tool) = asked.get().filter(|tool| tool.outcome == ToolOutcome::Unfinished) else {
        return;
    };
    let kind = tool.kind;
    // Any tool can turn out to be a sub-agent.
    if record.agent_id.is_present() && kind != SubAgent {
        tool.kind = SubAgent;
        delegations.push(Delegation::new(out, id, record));
    }
    if let Some(delegation) = delegations.iter_mut().rfind(|delegation| delegation.tool == id) {
        delegation.agent_id = record.agent_id.string();
        delegation.status = record.result_display.get("state").or(record.status).string();
    }

    let output = || response(record.result, record.id, record.result_display);
    let known = may_have_failed(kind, record).then(|| Ending::of(kind, record, output()));
    let (outcome, exit_code) =
        known.as_ref().map_or((ToolOutcome::Ok, None), |it| (it.outcome, it.exit_code));
    // Nearly always the first response is its own, which saves looking for it now.
    let first = record.result.bytes().strip_prefix(br#"[{"functionResponse":{"id":"#);
    let is_first = first.is_some_and(|rest| rest.starts_with(record.id.bytes()));
    let later =
        Content::part_of(record.result, |it| response(it, Json::default(), Json::default()));
    let mut used = out.result(id, outcome, if is_first { later } else { output().into() });
    used.exit_code(exit_code).edits(|_| (kind == Edit).then(|| edits::read(record, output())));
    out.details(|out| {
        let ending = known.unwrap_or_else(|| Ending::of(kind, record, output()));
        out.tool_of(id).exit_code(ending.exit_code).output(|| ending.output);
    });
    if outcome == ToolOutcome::Abandoned {
        out.end(Outcome::Cancelled);
    }
}

/// What the model got back for the call `own`, or else what the person was `shown`.
fn response<'a>(result: Json<'a>, own: Json<'_>, shown: Json<'a>) -> Json<'a> {
    // A rewritten result lists the responses of the whole batch.
    let responses = wire::blocks(result).into_iter().filter_map(|block| match block {
        Block::ToolResult { id, output, .. } => Some((id != own, output)),
        Block::Text(text) => Some((true, text)),
        _ => None,
    });
    match responses.min_by_key(|(is_other, _)| *is_other) {
        Some((_, output)) => output,
        None if shown.word().is_empty() => Json::default(),
        None => shown,
    }
}

/// Only a command can fail under the status of a success, and only a few phrases say so.
fn may_have_failed(kind: ToolKind, record: &ToolRecord<'_>) -> bool {
    static PHRASES: LazyLock<[Finder<'_>; 4]> = LazyLock::new(|| {
        let [_, _, signal, code, error] = TRAILERS;
        [signal, code, error, "Command was "].map(Finder::new)
    });
    let has_phrase = |json: Json<'_>| PHRASES.iter().any(|it| it.find(json.bytes()).is_some());
    record.status.word() != "success"
        || kind == Shell && has_phrase(record.result.or(record.result_display))
}

/// How a call ended.
struct Ending {
    outcome: ToolOutcome,
    exit_code: Option<i32>,
    output: String,
}

impl Ending {
    fn of(kind: ToolKind, record: &ToolRecord<'_>, output: Json<'_>) -> Self {
        let text = wire::text(output);
        let (text, is_cut) = unwrapped(&text);
        let first_line = text.lines().next().unwrap_or_default();
        let shown = record.result_display.text();
        let run = (kind == Shell).then(|| Run::parse(text, is_cut, shown.as_deref())).flatten();
        let outcome = match record.status.word() {
            "success" if kind == Shell && text.starts_with(TIMED_OUT) => ToolOutcome::Failed,
            "success" if kind == Shell && text.starts_with(STOPPED) => ToolOutcome::Abandoned,
            "success" if run.as_ref().is_some_and(|run| run.exit_code != Some(0)) => {
                ToolOutcome::Failed
            }
            "success" => ToolOutcome::Ok,
            _ if REFUSALS.iter().any(|words| first_line.contains(words)) => ToolOutcome::Denied,
            "cancelled" => ToolOutcome::Abandoned,
            _ => ToolOutcome::Failed,
        };
        let (output, exit_code) = run.map_or((text, None), |run| (run.output, run.exit_code));
        Self { outcome, exit_code, output: output.to_owned() }
    }
}

/// `text` without the tags that mark it as untrusted and the line that says that it was cut, and
/// whether it had that line.
fn unwrapped(text: &str) -> (&str, bool) {
    fn without_line<'a>(text: &'a str, start: &str) -> Option<&'a str> {
        Some(text.strip_prefix(start)?.split_once('\n')?.1)
    }
    const CUT: &str = "Output too large.";
    let cut_outside = without_line(text, CUT);
    let text = cut_outside.unwrap_or(text);
    let opened = without_line(text, "<untrusted_context");
    let inner =
        opened.unwrap_or(text).trim_end_matches('\n').strip_suffix("\n</untrusted_context>");
    let text = inner.filter(|_| opened.or(cut_outside).is_some()).unwrap_or(text);
    let cut_inside = without_line(text, CUT);
    (cut_inside.unwrap_or(text), cut_outside.or(cut_inside).is_some())
}

/// A command's result, which counts as a success whatever its exit status.
struct Run<'a> {
    output: &'a str,
    /// `None` if a signal ended it, or it could not be started.
    exit_code: Option<i32>,
}

impl<'a> Run<'a> {
    /// `shown` is the output as the person saw it, which tells a trailer from a line of the
    /// command's own that looks like one.
    fn parse(result: &'a str, is_cut: bool, shown: Option<&str>) -> Option<Self> {
        let after_command = || Some(result.strip_prefix("Command: ")?.split_once("\nOutput: ")?.1);
        let whole = result.strip_prefix("Output: ").or_else(after_command);
        let mut output = whole.or(is_cut.then_some(result))?;
        let [_, _, signal, code, error] = TRAILERS.map(|label| {
            let (before, last) = output.rsplit_once('\n').filter(|_| Some(output) != shown)?;
            let value = last.strip_prefix(label)?;
            // An `Error:` line that the program did not write is too likely to be taken off.
            if label != "Error: " || value == "(none)" {
                output = before;
            }
            Some(value).filter(|value| *value != "(none)")
        });
        let unstarted = error.is_some() && output.starts_with("(empty)\n");
        let clean = (signal.is_none() && !unstarted).then_some(0);
        let output = if output == "(empty)" { "" } else { output };
        Some(Self { output, exit_code: code.and_then(|code| code.parse().ok()).or(clean) })
    }
}
