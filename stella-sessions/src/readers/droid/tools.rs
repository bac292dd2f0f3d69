//! How tool calls ended, and what they did to files.

use std::path::Path;

use crate::model::ToolKind::{self, Edit as Editing, Plan, Read, Shell, Skill, SubAgent};
use crate::model::{Depth, Edit, FileText, Sighting, ToolOutcome};
use crate::reader::{Builder, Json, wire};

pub(super) const TOOLS: &[(&str, ToolKind, &str)] = &[
    ("Execute", Shell, "command"),
    ("Read", Read, "file_path"),
    ("LS", Read, "directory_path"),
    ("Grep", Read, "pattern"),
    ("Glob", Read, "patterns"),
    ("WebSearch", Read, "query"),
    ("FetchUrl", Read, "url"),
    ("Edit", Editing, "file_path"),
    ("MultiEdit", Editing, "file_path"),
    ("Create", Editing, "file_path"),
    ("ApplyPatch", Editing, ""),
    ("Task", SubAgent, "subagent_type"),
    ("Skill", Skill, "skill"),
    ("TodoWrite", Plan, ""),
    ("ExitSpecMode", Plan, ""),
];

/// A longer result of `Read` may have been cut.
const LONGEST_WHOLE_READ: usize = 16_000;

/// Gives a patch the files that it names as its subject.
pub(super) fn name_subject(out: &mut Builder, id: &str, name: &str, input: Json<'_>) {
    if name == "ApplyPatch" {
        out.tool_of(id).subject(Edit::paths_in_apply_patch(&wire::text(input.get("input"))));
    }
}

pub(super) fn result(out: &mut Builder, id: &str, name: &str, output: Json<'_>, is_error: bool) {
    let text = wire::text(output);
    let printed = text.trim_end().strip_suffix(']').filter(|_| name == "Execute");
    let code = printed.and_then(|text| text.rsplit_once("[Process exited with code "));
    let code = code.and_then(|(_, code)| code.parse().ok());
    let outcome = if is_error && code.is_none() && text.contains("insufficient permission") {
        ToolOutcome::Denied
    } else if is_error || name != "Read" && text.starts_with(r#"{"success":false"#) {
        ToolOutcome::Failed
    } else {
        ToolOutcome::Ok
    };
    let mut used = out.result(id, outcome, output);
    match name {
        "Execute" => used.exit_code(code),
        "Read" => used.sighting(|input| sighting(input, &text)),
        "Edit" => used.edits(replaced),
        "Create" => used.edits(created),
        "ApplyPatch" => used.edits(|input| {
            let patch = wire::text(input.get("input"));
            Edit::from_apply_patch(&patch, Path::new(""), Depth::Full, None)
        }),
        _ => &mut used,
    };
}

fn sighting(input: Json<'_>, text: &str) -> Option<Sighting> {
    let is_part = input.get("offset").or(input.get("limit")).is_present();
    let is_other =
        text.is_empty() || text.contains("<system-reminder>") || text.contains('\u{FFFD}');
    let path = input.get("file_path").string()?;
    (!is_part && !is_other && text.len() <= LONGEST_WHOLE_READ)
        .then(|| Sighting::new(path, FileText::Folded(text.into())))
}

fn replaced(input: Json<'_>) -> Option<Edit> {
    let (old, new) = (input.get("old_str").string()?, input.get("new_str").text()?);
    let all = input.get("change_all").flag() == Some(true);
    Some(Edit::replace(input.get("file_path").string()?, old, &*new, all))
}

/// `Create` also overwrites, and its result is the same either way.
fn created(input: Json<'_>) -> Option<Edit> {
    let content = FileText::Verbatim(input.get("content").text()?.into_owned().into());
    Some(Edit::write(input.get("file_path").string()?, content, None))
}
