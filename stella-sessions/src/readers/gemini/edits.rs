//! What `replace` and `write_file` did to a file.

use super::record::ToolRecord;
use crate::model::{Edit, EditAction, FileText, Text};
use crate::reader::{Json, wire};

/// The edit that a successful call made, and answered with `output`. The person was shown the
/// whole file before and after, with CRLF turned into LF.
pub(super) fn read(record: &ToolRecord<'_>, output: Json<'_>) -> Edit {
    let shown = record.result_display;
    let text = |key| shown.get(key).text().map(|text| Text::from(text.into_owned()));
    let original = text("originalContent");
    // Older versions have no flag, and give an empty text for a new file as for an empty one.
    let existed = match (shown.get("isNewFile").flag(), &original) {
        (Some(is_new), _) => Some(!is_new),
        (None, Some(text)) if text.is_empty() => existed_by_wording(&wire::text(output)),
        (None, original) => Some(original.is_some()),
    };
    let before = original.filter(|_| existed == Some(true));
    // The arguments are no substitute: the tool corrects them when they do not fit the file.
    let action = match (before.clone(), text("newContent")) {
        // Unlike a write, a replacement is known to keep the file's line endings.
        (Some(old), Some(new)) if record.name.word() == "replace" && !old.is_empty() => {
            EditAction::Replace { old, new, all: false }
        }
        (_, Some(content)) => {
            let form = if existed == Some(false) { FileText::Verbatim } else { FileText::Folded };
            EditAction::Write { content: form(content), existed }
        }
        (_, None) => EditAction::Opaque,
    };
    let path = shown.get("filePath").or(record.args.get("file_path")).string().unwrap_or_default();
    let mut edit = Edit::new(path, action).with_before(before.map(FileText::Folded));
    let count = |key| shown.get("diffStat").get(key).count();
    edit.line_counts = count("model_added_lines").zip(count("model_removed_lines"));
    edit
}

fn existed_by_wording(result: &str) -> Option<bool> {
    let created = ["Successfully created", "Created new file"];
    let changed = ["Successfully overwrote", "Successfully modified"];
    let starts = |words: [&str; 2]| words.iter().any(|start| result.starts_with(start));
    (starts(created) || starts(changed)).then(|| starts(changed))
}
