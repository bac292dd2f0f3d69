//! Reading and applying patches, good and bad.

use proptest::prelude::*;
use stella_diff::{Error, FileStatus, parse_hunks, parse_hunks_bytes, parse_patch};

use crate::support::config;

fn applied(patch: &str, text: &str) -> Result<String, String> {
    parse_hunks(patch).and_then(|diff| diff.apply(text)).map_err(|error| error.to_string())
}

#[test]
fn an_empty_context_line_may_lack_its_space() {
    assert_eq!(applied("@@ -1,2 +1,2 @@\n\n-a\n+b\n", "\na\n").unwrap(), "\nb\n");
}

#[test]
fn a_hunk_must_be_right_in_every_part() {
    for (patch, line) in [
        ("@@ -1 +1 @@\n-b\n+x\n", 1),
        ("@@ -2 +3 @@\n-b\n+x\n", 2),
        ("@@ -1,2 +1,2 @@\n a\n-b\r\n+x\n", 2),
        ("@@ -0 +0 @@\n-a\n+x\n", 1),
        ("@@ -9,0 +10 @@\n+x\n", 4),
        ("@@ -3 +3 @@\n-c\n\\ No newline at end of file\n+x\n", 3),
        ("@@ -1 +1 @@\n-a\n+x\n\\ No newline at end of file\n", 2),
    ] {
        let expected = format!("hunk 1 does not fit the text at line {line}");
        assert_eq!(applied(patch, "a\nb\nc\n"), Err(expected), "{patch}");
    }
}

#[test]
fn hunks_may_not_go_back_or_follow_a_line_without_a_newline() {
    let backwards = applied("@@ -2 +2 @@\n-b\n+x\n@@ -1 +1 @@\n-a\n+y\n", "a\nb\n");
    assert_eq!(backwards.unwrap_err(), "hunk 2 does not fit the text at line 3");
    assert!(applied("@@ -1,0 +2 @@\n+b\n", "a").is_err());
}

#[test]
fn counts_that_were_set_by_hand_are_checked() {
    let mut diff = parse_hunks("@@ -1 +1 @@\n-a\n+b\n").unwrap();
    diff.hunks[0].new_count = 2;
    assert!(diff.apply("a\n").is_err() && diff.apply_reverse("b\n").is_err());
}

#[test]
fn malformed_hunks_name_their_line() {
    for (patch, at) in [
        ("hello\n", 1),
        ("@@ -1 +1\n-a\n+b\n", 1),
        ("@@ -1 ++1 @@\n-a\n+b\n", 1),
        ("@@ -99999999999999999999999 +1 @@\n", 1),
        ("@@ -1,4000000000 +1 @@\n-a\n", 3),
        ("@@ -1 +1 @@\n-a\n-b\n", 3),
        ("@@ -1 +1 @@\n-a\n+b", 3),
        ("@@ -1 +1 @@\n-a\n+b\n+c\n", 4),
    ] {
        assert!(
            matches!(parse_hunks(patch), Err(Error::Malformed { line, .. }) if line == at),
            "{patch}"
        );
    }
}

#[test]
fn malformed_files_name_their_line() {
    for (patch, at) in [
        ("@@ -1 +1 @@\n-a\n+b\n", 1),
        ("diff --git a/x b/y\n", 1),
        ("diff --git a/x b/x\nold mode 9\n", 2),
        ("diff --git a/x b/y\ncopy from x\ncopy to y\n", 2),
        ("diff --git a/x b/y\nrename from \"\\q\"\n", 2),
        ("diff --git a/x b/x\n--- a/x\n@@ -1 +1 @@\n", 3),
        ("--- /dev/null\n+++ /dev/null\n@@ -0,0 +0,0 @@\n", 1),
        ("--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n+c\n", 6),
    ] {
        let result = parse_patch(patch.as_bytes());
        assert!(matches!(result, Err(Error::Malformed { line, .. }) if line == at), "{patch}");
    }
}

const MAIL: &str = "Subject: Tidy\n---\n x | 2 +-\n\n\
    diff --git a/x \"b/\\303\\251\"\nold mode 100644\nnew mode 100755\nsimilarity index 90%\n\
    rename from x\nrename to \"\\303\\251\"\nindex 1a..2b\n--- a/x\n+++ \"b/\\303\\251\"\n\
    @@ -1,2 +1,2 @@ é\n é\n--- x\n+++ y\n\\ No newline at end of file\n\
    --- y.orig\t2026-01-01\r\n+++ y\t2026-01-02\r\n@@ -1 +0,0 @@\r\n-a\r\n-- \nsignature\n";

#[test]
fn files_are_found_among_other_text_and_read_by_their_counts() {
    let patches = parse_patch(MAIL.as_bytes()).unwrap();
    let found: Vec<_> = patches.iter().map(|p| (p.path(), p.status(), p.line_counts())).collect();
    assert_eq!(
        found,
        [
            ("é".as_bytes(), FileStatus::Renamed, Some((1, 1))),
            (b"y", FileStatus::Modified, Some((0, 1)))
        ]
    );
    let applied = patches[0].diff().unwrap().apply("é\n-- x\n".as_bytes());
    assert_eq!(applied.unwrap(), "é\n++ y".as_bytes());
}

fn damaged(text: &'static str) -> impl Strategy<Value = Vec<u8>> {
    let byte = prop::option::of(prop::sample::select(&b"\n\r \"\\@+-,0129\xff"[..]));
    prop::collection::vec((any::<prop::sample::Index>(), byte), 1..4).prop_map(move |edits| {
        let mut bytes = text.as_bytes().to_vec();
        for (at, byte) in edits {
            let at = at.index(bytes.len());
            bytes.splice(at..=at, byte);
        }
        bytes
    })
}

proptest! {
    #![proptest_config(config(3000))]

    #[test]
    fn a_damaged_patch_is_refused_or_prints_as_it_was_understood(bytes in damaged(MAIL)) {
        for patch in parse_patch(&bytes).unwrap_or_default() {
            let mut text = Vec::new();
            patch.write_to(&mut text).unwrap();
            let again = parse_patch(&text).unwrap();
            prop_assert_eq!((again[0].path(), again[0].diff()), (patch.path(), patch.diff()));
        }
    }

    #[test]
    fn damaged_hunks_that_still_apply_can_be_undone(
        bytes in damaged("@@ -1,2 +1 @@\n-a\n \n@@ -3,0 +3 @@\n+c\n\\\n"),
    ) {
        if let Ok(diff) = parse_hunks_bytes(&bytes) && let Ok(new) = diff.apply(b"a\n\nb\n") {
            prop_assert_eq!(diff.apply_reverse(&new).unwrap(), b"a\n\nb\n");
        }
    }
}
