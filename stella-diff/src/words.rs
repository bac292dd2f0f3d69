//! What changed within lines.

use std::ops::Range;

use crate::diff::Op;
use crate::scan;
use crate::slices::diff_slices;

/// A stretch of text in a [`word_diff`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment<'a> {
    /// Which sides have it.
    pub op: Op,
    /// The text. Never empty; it may span lines.
    pub text: &'a str,
}

/// Compares two texts by word: usually a run of removed lines, joined, and the added lines after it.
///
/// No byte is lost. The segments that are not [`Op::Add`] spell `old`, and those that are not
/// [`Op::Remove`] spell `new`, so one result serves both a merged view and a highlight in each side.
///
/// A word is a run of letters, digits and `_`. Any other character stands alone, as does each one
/// of a script that is written without spaces. Spaces never hold two texts in line, so a reworded
/// phrase is one removal and one addition.
///
/// ```
/// use stella_diff::{Op, word_diff};
///
/// let merged: String = word_diff("retry three times\n", "retry at most twice\n")
///     .iter()
///     .map(|segment| match segment.op {
///         Op::Equal => segment.text.to_owned(),
///         Op::Remove => format!("[-{}-]", segment.text),
///         Op::Add => format!("{{+{}+}}", segment.text),
///     })
///     .collect();
/// assert_eq!(merged, "retry [-three times-]{+at most twice+}\n");
/// ```
pub fn word_diff<'a>(old: &'a str, new: &'a str) -> Vec<Segment<'a>> {
    let (head, tail) = common_ends(old.as_bytes(), new.as_bytes());
    let [old_words, new_words] = [old, new].map(|text| words(text, head..text.len() - tail));
    let mut segments =
        Segments { old, new, done: Vec::new(), equal_from: 0, old_at: head, new_at: head };
    let [old_texts, new_texts] = [(old, &old_words), (new, &new_words)].map(|(text, words)| {
        Vec::from_iter(words.iter().map(|word| &text.as_bytes()[word.clone()]))
    });
    for run in
        diff_slices(&old_texts, &new_texts).runs.into_iter().filter(|run| run.op == Op::Equal)
    {
        for (old_word, new_word) in old_words[run.old].iter().zip(&new_words[run.new]) {
            segments.gap(old_word.start, new_word.start);
            (segments.old_at, segments.new_at) = (old_word.end, new_word.end);
        }
    }
    segments.gap(old.len() - tail, new.len() - tail);
    segments.push(Op::Equal, &old[segments.equal_from..]);
    segments.done
}

/// How many bytes both start and end with, cut at spaces so that no word is split. In a long line
/// with one edit, that leaves little to compare.
fn common_ends(old: &[u8], new: &[u8]) -> (usize, usize) {
    let same = &old[..scan::common_prefix(old, new)];
    let head = same.iter().rposition(|&byte| is_space(byte)).map_or(0, |at| at + 1);
    let same = &old[old.len() - scan::common_suffix(&old[head..], &new[head..])..];
    let tail = same.iter().position(|&byte| is_space(byte)).map_or(0, |at| same.len() - at);
    (head, tail)
}

/// Builds the result from the gaps between matched words.
struct Segments<'a> {
    old: &'a str,
    new: &'a str,
    done: Vec<Segment<'a>>,
    /// Where, in `old`, the unchanged text that is not yet in `done` starts.
    equal_from: usize,
    old_at: usize,
    new_at: usize,
}

impl<'a> Segments<'a> {
    /// Takes in the text before the next matched word. Spaces at both sides' edges are unchanged.
    fn gap(&mut self, old_end: usize, new_end: usize) {
        let (old, new) = (&self.old[self.old_at..old_end], &self.new[self.new_at..new_end]);
        if old == new {
            return;
        }
        let same_space = |&(a, b): &(u8, u8)| a == b && is_space(a);
        let lead = old.bytes().zip(new.bytes()).take_while(same_space).count();
        let (old, new) = (&old[lead..], &new[lead..]);
        let trail = old.bytes().rev().zip(new.bytes().rev()).take_while(same_space).count();
        self.push(Op::Equal, &self.old[self.equal_from..self.old_at + lead]);
        self.push(Op::Remove, &old[..old.len() - trail]);
        self.push(Op::Add, &new[..new.len() - trail]);
        self.equal_from = old_end - trail;
    }

    fn push(&mut self, op: Op, text: &'a str) {
        if !text.is_empty() {
            self.done.push(Segment { op, text });
        }
    }
}

fn words(text: &str, within: Range<usize>) -> Vec<Range<usize>> {
    let mut words: Vec<Range<usize>> = Vec::new();
    let mut in_word = false;
    for (at, c) in text[within.clone()].char_indices() {
        let at = within.start + at;
        let (end, joins) = (at + c.len_utf8(), joins_a_word(c));
        match words.last_mut() {
            Some(word) if (in_word && joins) || (word.end == at && is_mark(c)) => word.end = end,
            _ if u8::try_from(c).is_ok_and(is_space) => {}
            _ => words.push(at..end),
        }
        in_word = joins || (in_word && is_mark(c));
    }
    words
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

fn joins_a_word(c: char) -> bool {
    // Kana and Han.
    let unspaced = matches!(c, '\u{3040}'..='\u{9FFF}' | '\u{20000}'..='\u{3FFFF}');
    c == '_' || (!unspaced && c.is_alphanumeric())
}

/// Combining accents, variation selectors and skin tones, which belong to the character before.
fn is_mark(c: char) -> bool {
    matches!(c, '\u{300}'..='\u{36F}' | '\u{FE00}'..='\u{FE0F}' | '\u{1F3FB}'..='\u{1F3FF}')
}
