//! What `replace` and `write_file` did to a file.

use jiff::Timestamp;
use serde::Deserialize;

use super::record::{ToolRecord, shaped};
use crate::model::{Depth, Edit, EditAction, FileText};

/// What the person was shown: the whole file before and after, with CRLF turned into LF.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Shown {
    file_path: Option<String>,
    original_content: Option<String>,
    new_content: Option<String>,
    is_new_file: Option<bool>,
    diff_stat: Option<Stat>,
}

#[derive(Deserialize)]
struct Stat {
    model_added_lines: Option<u64>,
    model_removed_lines: Option<u64>,
}

/// The edit that a successful call made to the file that its arguments name as `path`.
pub(super) fn read(
    record: &ToolRecord<'_>,
    path: &str,
    depth: Depth,
    at: Option<Timestamp>,
) -> Edit {
    let shown: Shown = shaped(record.result_display);
    // Older versions have no flag, and give an empty text for a new file as for an empty one.
    let existed = match (shown.is_new_file, shown.original_content.as_deref()) {
        (Some(is_new), _) => Some(!is_new),
        (None, Some("")) => record.response().and_then(|(text, _)| existed_by_wording(&text)),
        (None, original) => Some(original.is_some()),
    };
    let before = shown.original_content.filter(|_| existed == Some(true));
    let before = before.map(|before| depth.keep(at, &before));
    // The arguments are no substitute: the tool corrects them when they do not fit the file.
    let action = match (before.clone(), shown.new_content.map(|after| depth.keep(at, &after))) {
        // Unlike a write, a replacement is known to keep the file's line endings.
        (Some(old), Some(new)) if record.name == "replace" && !old.is_empty() => {
            EditAction::Replace { old, new, all: false }
        }
        (_, Some(content)) => {
            let form = if existed == Some(false) { FileText::Verbatim } else { FileText::Folded };
            EditAction::Write { content: form(content), existed }
        }
        (_, None) => EditAction::Opaque,
    };
    Edit {
        tool_call: Some(record.id.clone()),
        before: before.map(FileText::Folded),
        line_counts: shown
            .diff_stat
            .and_then(|stat| stat.model_added_lines.zip(stat.model_removed_lines)),
        ..Edit::new(shown.file_path.as_deref().unwrap_or(path), action)
    }
}

fn existed_by_wording(result: &str) -> Option<bool> {
    let created = ["Successfully created", "Created new file"];
    let changed = ["Successfully overwrote", "Successfully modified"];
    let starts = |words: [&str; 2]| words.iter().any(|start| result.starts_with(start));
    (starts(created) || starts(changed)).then(|| starts(changed))
}
