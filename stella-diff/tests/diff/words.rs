//! What a word diff shows.

use stella_diff::{Op, word_diff};

fn merged(old: &str, new: &str) -> String {
    let marked = word_diff(old, new).into_iter().map(|segment| match segment.op {
        Op::Equal => segment.text.to_owned(),
        Op::Remove => format!("[-{}-]", segment.text),
        Op::Add => format!("{{+{}+}}", segment.text),
    });
    marked.collect()
}

#[test]
fn a_word_changes_whole_and_its_punctuation_stays() {
    assert_eq!(
        merged("{\"max_turns\":120}", "{\"max_turns\":125}"),
        "{\"max_turns\":[-120-]{+125+}}"
    );
    assert_eq!(merged("a naïve cafe\u{301}.", "a naïve cafe."), "a naïve [-cafe\u{301}-]{+cafe+}.");
    assert_eq!(merged("設定を読む", "設定を書く"), "設定を[-読む-]{+書く+}");
}

#[test]
fn words_count_for_more_than_spaces() {
    assert_eq!(merged("a b c keep", "keep d e f"), "[-a b c -]keep{+ d e f+}");
    assert_eq!(merged("one three", "one two three"), "one {+two +}three");
}

#[test]
fn changes_of_whitespace_are_shown() {
    assert_eq!(merged("  a b\r\n", "    a\nb\n"), "  {+  +}a[- -]{+\n+}b[-\r-]\n");
}

#[test]
fn edits_at_both_ends_of_a_very_long_line_stay_small() {
    let middle: String = (0..100_000).map(|n| format!("w{} ", n % 977)).collect();
    let expected = format!("[-a-]{{+b+}} {middle}[-c-]{{+d+}}");
    assert!(merged(&format!("a {middle}c"), &format!("b {middle}d")) == expected);
}
