//! Recovering a file's earlier content by undoing the patches that were reported for it.

use gix_object::bstr::ByteSlice;
use stella_diff::{FileMode, parse_hunks_bytes};

use super::FileReport;
use super::report::is_zeros;
use crate::{File, Id};

/// The file before the first of `events`, given its `content` after the last.
pub(super) fn recover(
    content: Vec<u8>,
    mode: FileMode,
    events: &[&FileReport<'_>],
) -> Option<File> {
    let first = events.first()?;
    let content = events.iter().rev().try_fold(content, |content, event| undo(&content, event))?;
    let recorded_mode = first.patch.into_iter().flat_map(str::lines).take(2).find_map(|line| {
        let bits = line.strip_prefix("old mode ").or(line.strip_prefix("deleted file mode "))?;
        FileMode::from_bits(u32::from_str_radix(bits, 8).ok()?)
    });
    Some(File {
        id: Id::of_blob(&content)?,
        mode: recorded_mode.unwrap_or(mode),
        exact: old_id(first).is_some(),
        recovered: Some(content.into()),
    })
}

fn undo(content: &[u8], event: &FileReport<'_>) -> Option<Vec<u8>> {
    let patch = event.patch?;
    let start = if patch.starts_with("@@ ") { 0 } else { patch.find("\n@@ ")? + 1 };
    let mut hunks = patch[start..].to_owned();
    if !hunks.ends_with('\n') {
        hunks.push('\n');
    }
    let diff = parse_hunks_bytes(hunks.as_bytes()).ok()?;
    // Stella drops carriage returns from a patch, so either ending may be the true one.
    let unix = content.replace("\r\n", "\n");
    let plain = diff.apply_reverse(&unix).ok();
    let dos = plain.as_ref().map(|plain| plain.replace("\n", "\r\n"));
    let by_likelihood = if unix.len() < content.len() { [dos, plain] } else { [plain, dos] };
    let mut candidates =
        diff.apply_reverse(content).ok().into_iter().chain(by_likelihood.into_iter().flatten());
    match old_id(event) {
        Some(hex) => candidates.find(|old| Id::of_blob(old).is_some_and(|id| id.starts_with(hex))),
        None => {
            let counts = (diff.added as u64, diff.removed as u64);
            candidates.next().filter(|_| event.line_counts.is_none_or(|whole| whole == counts))
        }
    }
}

fn old_id<'a>(event: &FileReport<'a>) -> Option<&'a str> {
    event.blobs.map(|(old, _)| old).filter(|hex| !is_zeros(hex))
}
