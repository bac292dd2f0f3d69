//! Making, parsing, printing and applying patches, and merging. The input is a patch, then a NUL and
//! a text to apply it to.

#![no_main]

use stella_diff::{ConflictStyle, Diff, DiffOptions, FilePatch, FileVersion, MergeOptions, Op};
use stella_diff::{Whitespace, diff_slices};
use stella_diff::{file_patches, parse_hunks, parse_hunks_bytes, parse_patch, unified_diff_bytes};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(2, |&byte| byte == 0);
    let (patch, text) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());

    let hunks = parse_hunks_bytes(patch);
    if let Ok(patch) = str::from_utf8(patch) {
        assert_eq!(parse_hunks(patch).is_ok(), hunks.is_ok());
    }
    if let Ok(diff) = hunks {
        check_hunks(&diff, text);
    }
    if let Ok(files) = parse_patch(patch) {
        check_files(&files, text);
    }

    // The two parts also serve as two versions of a file, and as its name.
    let computed = unified_diff_bytes(patch, text, input.len() % 4);
    assert_eq!(computed.apply(patch).as_deref(), Ok(text));
    check_hunks(&computed, patch);
    check_counts(patch, text, computed.added + computed.removed);
    check_merge(patch, text, &input[input.len() / 3..]);
    if !patch.is_empty() {
        let [old, new] = [patch, text].map(|content| Some(FileVersion::new(patch, content)));
        check_files(&file_patches(old, new, 3), patch);
    }
});

/// Hunks survive printing, and whatever they do to a text they also undo.
fn check_hunks(diff: &Diff<'_, [u8]>, text: &[u8]) {
    let mut printed = Vec::new();
    diff.write_to(&mut printed).expect("memory can be written to");
    let parsed = parse_hunks_bytes(&printed).expect("printed hunks parse");
    assert_eq!(parsed.hunks.len(), diff.hunks.len());
    for (parsed, hunk) in parsed.hunks.iter().zip(&diff.hunks) {
        assert_eq!(parsed.header(), hunk.header());
        assert_eq!(parsed.lines, hunk.lines);
    }

    // Few texts match a patch by chance, but its own old side often does.
    let lines = diff.hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.op != Op::Add);
    let old_side: Vec<u8> = lines.flat_map(|line| line.text).copied().collect();
    for old in [text, &old_side] {
        if let Ok(new) = diff.apply(old) {
            assert_eq!(diff.apply_reverse(&new).as_deref(), Ok(old));
        }
    }
}

/// A list of the lines has as many `changes`, and ignoring more white space never makes more.
fn check_counts(old: &[u8], new: &[u8], mut changes: usize) {
    let [old_lines, new_lines] =
        [old, new].map(|text| Vec::from_iter(text.split_inclusive(|&byte| byte == b'\n')));
    let listed = diff_slices(&old_lines, &new_lines);
    assert_eq!(listed.added + listed.removed, changes);
    for whitespace in [
        Whitespace::IgnoreLineEnding,
        Whitespace::IgnoreTrailing,
        Whitespace::IgnoreAmount,
        Whitespace::IgnoreAll,
    ] {
        let diff = DiffOptions::new().whitespace(whitespace).diff_bytes(old, new);
        assert!(diff.added + diff.removed <= changes);
        changes = diff.added + diff.removed;
    }
}

/// Settling every conflict their way gives the same text in every style.
fn check_merge(base: &[u8], ours: &[u8], theirs: &[u8]) {
    let styles = [ConflictStyle::Merge, ConflictStyle::Diff3, ConflictStyle::ZealousDiff3];
    let settled = styles.map(|style| {
        let mut merged = MergeOptions::new().style(style).merge_bytes(base, ours, theirs);
        for conflict in merged.conflicts.into_iter().rev() {
            merged.text.splice(conflict.marked, theirs[conflict.theirs].iter().copied());
        }
        merged.text
    });
    assert!(settled.iter().all(|text| *text == settled[0]));
}

/// Printed patches parse, and then print the same.
fn check_files(files: &[FilePatch], text: &[u8]) {
    let printed = print(files);
    let parsed = parse_patch(&printed).expect("printed patches parse");
    assert_eq!(print(&parsed).escape_ascii().to_string(), printed.escape_ascii().to_string());
    files.iter().filter_map(FilePatch::diff).for_each(|diff| check_hunks(&diff, text));
}

fn print(files: &[FilePatch]) -> Vec<u8> {
    let mut printed = Vec::new();
    files.iter().for_each(|file| file.write_to(&mut printed).expect("memory can be written to"));
    printed
}
