//! Patches in the language of `*** Begin Patch`, for tools that keep a file's line endings.

use std::path::Path;

use crate::model::{Depth, Edit, EditAction};

/// The edits of `patch`, with each hunk as a replacement where its own lines say where it goes.
pub(super) fn keeping_line_endings(patch: &str) -> Vec<Edit> {
    let edits = Edit::from_apply_patch(patch, Path::new(""), Depth::Full, None);
    edits.into_iter().flat_map(|edit| replacements(&edit).unwrap_or_else(|| vec![edit])).collect()
}

fn replacements(edit: &Edit) -> Option<Vec<Edit>> {
    let EditAction::LoosePatch { hunks } = &edit.action else { return None };
    let mut sides: Vec<(Vec<&str>, Vec<&str>)> = Vec::new();
    for line in hunks.as_str().lines() {
        if line == "@@" {
            sides.push(Default::default());
            continue;
        }
        let (old, new) = sides.last_mut()?;
        match line.split_at_checked(1).unwrap_or((" ", line)) {
            (" ", text) => [old, new].into_iter().for_each(|side| side.push(text)),
            ("-", text) => old.push(text),
            ("+", text) => new.push(text),
            _ => return None,
        }
    }
    let edits = sides.into_iter().map(|(old, new)| {
        // The last line may lack its newline in the file, which matters only if the line goes.
        let end = if new.is_empty() { "\n" } else { "" };
        let old = Some(old.join("\n")).filter(|old| !old.is_empty())?;
        Some(Edit::replace(&edit.path, old + end, new.join("\n"), false))
    });
    let mut edits = edits.collect::<Option<Vec<_>>>()?;
    edits.last_mut()?.moved_to.clone_from(&edit.moved_to);
    Some(edits)
}

/// The text of a patch, which is a JSON string, bare text, or an object's `input`.
#[cfg(any(feature = "cline", feature = "copilot"))]
pub(super) fn text(arguments: crate::reader::Json<'_>) -> String {
    let text = arguments.get("input").or(arguments).string();
    text.unwrap_or_else(|| String::from_utf8_lossy(arguments.bytes()).into_owned())
}
