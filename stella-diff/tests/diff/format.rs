//! The text of hunks, at its edges.

use stella_diff::unified_diff;

use crate::support::numbered;

fn printed(old: &str, new: &str, context: usize) -> String {
    unified_diff(old, new, context).to_string()
}

#[test]
fn equal_texts_print_nothing() {
    for text in ["", "a", "a\n"] {
        assert_eq!(printed(text, text, usize::MAX), "");
    }
}

#[test]
fn a_count_of_one_is_omitted_and_an_empty_side_names_the_line_before() {
    assert_eq!(printed("1\n", "2\n", 3), "@@ -1 +1 @@\n-1\n+2\n");
    assert_eq!(printed("", "1\n2\n", 3), "@@ -0,0 +1,2 @@\n+1\n+2\n");
    assert_eq!(printed("1\n", "", 3), "@@ -1 +0,0 @@\n-1\n");
    assert_eq!(printed("1\n", "0\n1\n", 0), "@@ -0,0 +1 @@\n+0\n");
    assert_eq!(printed("1\n3\n", "1\n2\n3\n", 0), "@@ -1,0 +2 @@\n+2\n");
    assert_eq!(printed("1\n2\n3\n", "1\n3\n", 0), "@@ -2 +1,0 @@\n-2\n");
}

#[test]
fn every_line_without_a_newline_is_marked() {
    let marker = "\\ No newline at end of file\n";
    assert_eq!(printed("a", "a\nb", 3), format!("@@ -1 +1,2 @@\n-a\n{marker}+a\n+b\n{marker}"));
    assert_eq!(printed("1\nz", "2\nz", 3), format!("@@ -1,2 +1,2 @@\n-1\n+2\n z\n{marker}"));
    assert_eq!(printed("1\nz", "2\nz", 0), "@@ -1 +1 @@\n-1\n+2\n");
}

#[test]
fn only_a_line_feed_ends_a_line() {
    assert_eq!(printed("a\r\n", "a\n", 3), "@@ -1 +1 @@\n-a\r\n+a\n");
    assert_eq!(printed("a\rb\u{2028}c\n", "", 3), "@@ -1 +0,0 @@\n-a\rb\u{2028}c\n");
}

#[test]
fn changes_share_a_hunk_up_to_twice_the_context() {
    let hunks = |between| {
        let same = numbered("same", 0..between);
        unified_diff(&format!("a\n{same}b\n"), &format!("c\n{same}d\n"), 3).hunks.len()
    };
    assert_eq!((hunks(6), hunks(7)), (1, 2));
}

#[test]
fn a_heading_is_cut_between_characters() {
    let name = "x".repeat(79);
    let (old, new) = (format!("{name}é\n 1\n"), format!("{name}é\n 2\n"));
    assert_eq!(unified_diff(&old, &new, 0).hunks[0].heading, name);
}

#[test]
fn a_heading_never_ends_in_what_a_patch_takes_for_a_line_end() {
    let diff = stella_diff::unified_diff_bytes(b"a\r\xFF\n 1\n", b"a\r\xFF\n 2\n", 0);
    assert_eq!(diff.hunks[0].heading, "a");
}

#[test]
fn a_script_is_shortest_where_git_drops_frequent_lines() {
    let [old, new] = ["xxxx", "xxxABCDxEFG"]
        .map(|text| text.chars().flat_map(|c| [c, '\n']).collect::<String>());
    let diff = unified_diff(&old, &new, 3);
    assert_eq!((diff.added, diff.removed), (7, 0));
}
