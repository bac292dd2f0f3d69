//! Comparing lines without their white space.

use stella_diff::{Op, unified_diff_bytes};

/// `text` with no white space but an LF after each line.
pub fn without_spaces(text: &[u8]) -> Vec<u8> {
    let mut kept: Vec<u8> =
        text.iter().copied().filter(|&byte| byte == b'\n' || !byte.is_ascii_whitespace()).collect();
    if !text.is_empty() && !text.ends_with(b"\n") {
        kept.push(b'\n');
    }
    kept
}

/// `old` with each line that differs from `new` only in white space spelt as it is there.
pub fn respaced(old: &[u8], new: &[u8]) -> Vec<u8> {
    let [old_lines, new_lines] =
        [old, new].map(|text| Vec::from_iter(text.split_inclusive(|&byte| byte == b'\n')));
    let [old_plain, new_plain] = [old, new].map(without_spaces);
    let diff = unified_diff_bytes(&old_plain, &new_plain, old_lines.len() + new_lines.len());
    if diff.hunks.is_empty() {
        return new.to_vec();
    }
    let (mut olds, mut news) = (old_lines.into_iter(), new_lines.into_iter());
    let mut text = Vec::new();
    for line in diff.hunks.iter().flat_map(|hunk| &hunk.lines) {
        let old = if line.op == Op::Add { None } else { olds.next() };
        let new = if line.op == Op::Remove { None } else { news.next() };
        let Some(old) = old else { continue };
        // A line that ends the new text without an LF cannot stand ahead of another.
        let fits = |new: &&[u8]| new.ends_with(b"\n") || olds.len() == 0;
        text.extend_from_slice(new.filter(fits).unwrap_or(old));
    }
    text
}

/// Recorded `hunks` in which lines that changed only in white space are unchanged.
pub fn respaced_hunks(hunks: &str) -> Option<String> {
    let mut kept = String::new();
    let mut grown = 0;
    for hunk in stella_diff::parse_hunks(hunks).ok()?.hunks {
        let side = |absent: Op| -> String {
            hunk.lines.iter().filter(|line| line.op != absent).map(|line| line.text).collect()
        };
        let (old, new) = (side(Op::Add), side(Op::Remove));
        let old = String::from_utf8(respaced(old.as_bytes(), new.as_bytes())).ok()?;
        let above = hunk.old_start.saturating_sub(usize::from(hunk.old_count > 0));
        let mut diff = stella_diff::unified_diff(&old, &new, 3);
        for part in &mut diff.hunks {
            part.old_start += above;
            part.new_start += above.saturating_add_signed(grown);
        }
        grown += hunk.new_count.cast_signed() - hunk.old_count.cast_signed();
        kept += &diff.to_string();
    }
    Some(kept)
}
