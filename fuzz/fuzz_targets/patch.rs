//! Parsing, printing and applying patches. The input is a patch, then a NUL and a text to apply it to.

#![no_main]

use stella_diff::{Diff, FilePatch, FileVersion, Op};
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
        // A heading that is cut at a byte that is not UTF-8 can end in a CR, which parsing drops.
        assert_eq!(parsed.header(), hunk.header().trim_end_matches('\r'));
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
