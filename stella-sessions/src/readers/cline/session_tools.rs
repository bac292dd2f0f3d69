//! How the tool calls of sessions ended, and what they did to files.

use std::borrow::Cow;

use crate::context::Role;
use crate::model::{Edit, EditAction, FileText, Outcome, ToolOutcome};
use crate::reader::{Builder, Json, wire};
use crate::readers::patches;

/// One of these is in the error of a call that was refused, and not merely invalid.
const REFUSALS: [&str; 5] = ["approv", "denied", "reject", "blocked", "disabled by policy"];

/// A tool call, whose subject is not always one plain argument.
pub(super) fn ask(out: &mut Builder, id: &str, name: &str, input: Json<'_>) {
    let mut used = out.tool(id, name, Json::new(without_spaces(input).as_bytes()));
    let subject = match name {
        "apply_patch" => Edit::paths_in_apply_patch(&patches::text(input)),
        "read_files" => {
            let files = input.get("files").items().into_iter();
            Vec::from_iter(files.filter_map(|file| file.get("path").or(file).text())).join("\n")
        }
        _ => return,
    };
    used.subject(subject);
}

/// A result is an outcome for each query of a batch, one outcome as a string of JSON, or prose.
pub(super) fn result(out: &mut Builder, id: &str, output: Json<'_>, is_error: bool) {
    let sent = as_sent(output);
    let whole = Json::new(sent.as_bytes());
    let parts = if sent.starts_with('[') { whole.items() } else { vec![whole] };
    let failed = parts.iter().find(|part| part.get("success").flag() == Some(false));
    let outcome = match failed {
        _ if is_error && REFUSALS.iter().any(|word| sent.contains(word)) => ToolOutcome::Denied,
        None if !is_error => ToolOutcome::Ok,
        _ => ToolOutcome::Failed,
    };
    let mut used = out.result(id, outcome, &*sent);
    used.output(|| {
        let said = |part: &Json<'_>| {
            ["result", "error", "text"].into_iter().find_map(|key| part.get(key).string())
        };
        let has_parts = parts.iter().any(|it| it.get("query").is_present() || said(it).is_some());
        if has_parts {
            Vec::from_iter(parts.iter().filter_map(said)).join("\n")
        } else {
            sent.to_string()
        }
    });
    match &*used.get().map(|tool| tool.name.clone()).unwrap_or_default() {
        "run_commands" => {
            let error = failed.map(|part| part.get("error").word());
            let code =
                error.and_then(|it| it.strip_prefix("Command exited with code ")?.parse().ok());
            used.exit_code(code.or((outcome == ToolOutcome::Ok).then_some(0)));
        }
        "editor" => _ = used.edits(|input| edited(input, whole.get("result").word())),
        "apply_patch" => _ = used.edits(patched),
        "submit_and_exit" if outcome == ToolOutcome::Ok => out.end(Outcome::Completed),
        _ => {}
    }
}

/// Sends a message that a compaction kept.
pub(super) fn send(out: &mut Builder, role: Role, content: Json<'_>) {
    out.send(role, Json::new(without_spaces(content).as_bytes()));
}

fn as_sent(output: Json<'_>) -> Cow<'_, str> {
    let is_batch = output.items().first().is_some_and(|part| part.get("query").is_present());
    if is_batch { without_spaces(output).into() } else { wire::text(output) }
}

/// JSON as it is sent, without the layout that its file gives it.
fn without_spaces(value: Json<'_>) -> String {
    let (mut in_string, mut is_escaped) = (false, false);
    let mut text = String::from_utf8_lossy(value.bytes()).into_owned();
    text.retain(|letter| {
        in_string ^= letter == '"' && !is_escaped;
        is_escaped = letter == '\\' && !is_escaped;
        in_string || !letter.is_ascii_whitespace()
    });
    text
}

fn edited(input: Json<'_>, result: &str) -> Option<Edit> {
    let (path, new) =
        (input.get("path").string()?, input.get("new_text").text().unwrap_or_default());
    if result.starts_with("File created") {
        return Some(Edit::write(path, FileText::Verbatim((*new).into()), Some(false)));
    }
    Some(match input.get("old_text").string().filter(|_| result.starts_with("Edited")) {
        Some(old) => Edit::replace(path, old, &*new, false),
        // An insert gives no line around it, and no line ending.
        None => {
            let lines = new.split('\n').map(|line| format!("+{line}\n"));
            let shown = String::from_iter(["@@\n".to_owned()].into_iter().chain(lines));
            Edit::new(path, EditAction::Opaque).with_shown(Some(shown.into()))
        }
    })
}

/// This tool does not end a file that it adds with a newline.
fn patched(input: Json<'_>) -> Vec<Edit> {
    let mut edits = patches::keeping_line_endings(&patches::text(input));
    for edit in &mut edits {
        if let EditAction::Write { content: FileText::Verbatim(text), .. } = &mut edit.action {
            *text = text.as_str().strip_suffix('\n').unwrap_or_default().into();
        }
    }
    edits
}
