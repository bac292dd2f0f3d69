//! How tool calls ended, and what they did to files.

use stella_diff::{Op, parse_hunks};

use super::conversation::records;
use super::entry::Message;
use crate::model::ToolKind::{self, Edit as Editing, Plan, Read, Script, Shell, SubAgent, Wait};
use crate::model::{Edit, EditAction, Fact, FileText, Sighting, Text, ToolOutcome};
use crate::reader::{Builder, Json, ToolUse, wire};

/// The tools of Pi and of its relatives.
pub(in crate::readers) const TOOLS: &[(&str, ToolKind, &str)] = &[
    ("bash", Shell, "command"),
    ("exec", Shell, "command"),
    ("read", Read, "path"),
    ("ls", Read, "path"),
    ("grep", Read, "pattern"),
    ("find", Read, "pattern"),
    ("glob", Read, "pattern"),
    ("web_search", Read, "query"),
    ("web_fetch", Read, "url"),
    ("edit", Editing, "path"),
    ("write", Editing, "path"),
    ("apply_patch", Editing, "path"),
    ("codemode", Script, "code"),
    ("process", Wait, "action"),
    ("subagent", SubAgent, "agent"),
    ("task", SubAgent, "agent"),
    ("sessions_spawn", SubAgent, "agentId"),
    ("todo", Plan, ""),
    ("yield", Plan, ""),
];

pub(super) fn result(out: &mut Builder, message: &Message<'_>) {
    let (id, name) = (message.tool_call_id.text().unwrap_or_default(), message.tool_name.word());
    let (details, is_error) = (message.details, message.is_error.flag() == Some(true));
    // A script's own tool calls are recorded without their results.
    for nested in message.nested_calls.get("calls").items() {
        let (own_id, name) = (nested.get("id").word(), nested.get("name").word());
        let is_ok = nested.get("status").word() == "ok";
        out.unsent(|out| {
            if let Some(tool) = out.tool(own_id, name, nested.get("arguments")).get() {
                tool.parent = Some(id.to_string());
            }
            let outcome = if is_ok { ToolOutcome::Ok } else { ToolOutcome::Failed };
            let mut used = out.result(own_id, outcome, nested.get("error"));
            add_edits(used.duration_ms(nested.get("durationMs").count()), name, Json::default());
        });
    }

    let is_shell = matches!(name, "bash" | "exec");
    let text = if is_shell && is_error { wire::text(message.content) } else { "".into() };
    let last_line = text.lines().next_back().unwrap_or_default();
    let outcome = match details.get("status").word() {
        _ if last_line == "Command aborted" => ToolOutcome::Abandoned,
        "failed" | "error" => ToolOutcome::Failed,
        _ if is_error => ToolOutcome::Failed,
        _ => ToolOutcome::Ok,
    };
    let duration = message.duration_ms.or(details.get("durationMs")).or(details.get("wallTimeMs"));
    let mut used = out.result(&id, outcome, message.content);
    used.duration_ms(duration.parse::<f64>().map(|milliseconds| milliseconds as u64));
    if is_shell {
        let is_running = details.get("status").word() == "running";
        let printed = last_line.strip_prefix("Command exited with code ");
        let code = details.get("exitCode").parse().or(printed.and_then(|code| code.parse().ok()));
        used.exit_code(code.or((outcome == ToolOutcome::Ok && !is_running).then_some(0)));
        used.output(|| without_timing(&wire::text(message.content)));
        used.get().into_iter().for_each(|tool| tool.left_running = is_running);
    }
    // A read that was cut has details, and so has any read of a relative's, which is not verbatim.
    if name == "read" && details.members().is_empty() {
        used.sighting(|input| sighting(input, message.content));
    }
    add_edits(&mut used, name, details);
    if duration.is_present() {
        records(out, Fact::ToolDurations);
    }
}

fn without_timing(output: &str) -> String {
    let lines = output.split_inclusive('\n');
    lines.filter(|line| !line.starts_with("Wall time: ")).collect()
}

fn sighting(input: Json<'_>, content: Json<'_>) -> Option<Sighting> {
    let [only] = content.items()[..] else { return None };
    let text = only.get("text").text()?;
    let is_part = input.get("offset").or(input.get("limit")).is_present();
    let is_other = text.contains('\u{FFFD}') || text.starts_with("Read image file [");
    let content = FileText::Verbatim(Text::from(&*text));
    (!is_part && !is_other).then_some(Sighting::new(path(input.get("path"))?, content))
}

fn add_edits(used: &mut ToolUse<'_>, name: &str, details: Json<'_>) {
    match name {
        "write" => used.edits(|input| written(input, details)),
        "edit" if details.get("op").is_present() => used.edits(|_| rewritten(details)),
        "edit" => used.edits(|input| replaced(input, details).unwrap_or_default()),
        _ => used,
    };
}

fn written(input: Json<'_>, details: Json<'_>) -> Option<Edit> {
    let content = FileText::Verbatim(text(input.get("content"))?);
    let existed = details.get("created").flag().map(|created| !created);
    let path = path(details.get("resolvedPath").or(input.get("path")))?;
    Some(Edit::write(path, content, existed))
}

/// oh-my-pi's edit, whose result has the whole file before and after.
fn rewritten(details: Json<'_>) -> Option<Edit> {
    let before = text(details.get("oldText")).map(FileText::Verbatim);
    let after = text(details.get("newText")).map(FileText::Verbatim);
    let action = match (details.get("op").word(), after) {
        _ if details.get("move").or(details.get("perFileResults")).is_present() => return None,
        ("delete", _) => EditAction::Delete,
        ("update", Some(content)) => EditAction::Write { content, existed: Some(true) },
        ("create", Some(content)) => EditAction::Write { content, existed: None },
        _ => EditAction::Opaque,
    };
    let before = before.filter(|_| details.get("op").word() != "create");
    Some(Edit::new(path(details.get("path"))?, action).with_before(before))
}

/// The replacements that a call asked for, or for several the hunks that they made.
fn replaced(input: Json<'_>, details: Json<'_>) -> Option<Vec<Edit>> {
    let path = path(input.get("path"))?;
    let edit =
        |old, new, shown: Option<Text>| Edit::replace(&path, old, new, false).with_shown(shown);
    let mut pairs = input.get("edits").items();
    pairs.extend(input.get("oldText").is_present().then_some(input));
    let patch = details.get("patch").text().unwrap_or_default();
    let hunks = patch.find("\n@@").map(|at| &patch[at + 1..]);
    let Some(diff) = hunks.filter(|_| pairs.len() > 1).and_then(|it| parse_hunks(it).ok()) else {
        let shown = hunks.filter(|_| pairs.len() == 1).map(Text::from);
        let asked = |pair: Json<'_>| text(pair.get("oldText")).zip(text(pair.get("newText")));
        let asked = pairs.into_iter().map(asked);
        return asked.map(|pair| pair.map(|(old, new)| edit(old, new, shown.clone()))).collect();
    };
    let edits = diff.hunks.into_iter().map(|mut hunk| {
        let side = |other| {
            let lines = hunk.lines.iter().filter(|line| line.op != other);
            Text::from(String::from_iter(lines.map(|line| line.text)))
        };
        let (old, new) = (side(Op::Add), side(Op::Remove));
        // The hunks above it have been applied by then.
        hunk.old_start = hunk.new_start;
        edit(old, new, Some(hunk.to_string().into()))
    });
    Some(edits.collect())
}

/// A path as the model wrote it, unless only the agent can tell where it leads.
fn path(path: Json<'_>) -> Option<String> {
    let path = path.text()?;
    let path = path.strip_prefix('@').unwrap_or(&path);
    (!path.is_empty() && !path.starts_with('~') && !path.contains("://")).then(|| path.to_owned())
}

fn text(value: Json<'_>) -> Option<Text> {
    value.text().map(|text| text.into_owned().into())
}
