//! Hunks as replies carry them.

use serde::{Serialize, Serializer};
use stella_diff::{Diff, Op, word_diff};

/// The unchanged lines around each change, as in git.
pub const DEFAULT_CONTEXT: usize = 3;

/// A run of changes with its context.
#[derive(Clone, Debug, Serialize)]
pub struct Hunk {
    pub old_start: usize,
    pub old_count: usize,
    pub new_start: usize,
    pub new_count: usize,
    pub lines: Vec<HunkLine>,
    /// The `@@` line, without its line end.
    #[serde(skip)]
    pub header: String,
    /// Both sides merged word by word, if words were asked for.
    #[serde(skip)]
    pub merged: Option<Vec<Word>>,
}

/// A line of a hunk.
#[derive(Clone, Debug, Serialize)]
pub struct HunkLine {
    #[serde(serialize_with = "as_word")]
    pub op: Op,
    /// Without its LF; a CR stays.
    pub text: String,
    /// Whether it ends a text that has no final LF.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub no_newline: bool,
    /// The line in pieces, if words were asked for and it was changed rather than added or removed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub words: Vec<Word>,
}

/// A stretch of a line.
#[derive(Clone, Debug, Serialize)]
pub struct Word {
    #[serde(serialize_with = "as_word")]
    pub op: Op,
    pub text: String,
}

impl Hunk {
    /// The hunks of `diff`, with their changed lines compared by word if `words` is set. Bytes
    /// that are not UTF-8 become U+FFFD.
    pub fn all_of<T>(diff: &Diff<'_, T>, words: bool) -> Vec<Self>
    where
        T: stella_diff::Text + ?Sized,
    {
        let convert = |hunk: &stella_diff::Hunk<'_, T>| {
            let mut lines: Vec<_> =
                hunk.lines.iter().map(|line| HunkLine::new(line.op, line.text.as_ref())).collect();
            Self {
                old_start: hunk.old_start,
                old_count: hunk.old_count,
                new_start: hunk.new_start,
                new_count: hunk.new_count,
                header: hunk.header().trim_end().to_owned(),
                merged: words.then(|| compare_words(&mut lines)),
                lines,
            }
        };
        diff.hunks.iter().map(convert).collect()
    }
}

impl HunkLine {
    fn new(op: Op, line: &[u8]) -> Self {
        let text = line.strip_suffix(b"\n");
        Self {
            op,
            text: String::from_utf8_lossy(text.unwrap_or(line)).into_owned(),
            no_newline: text.is_none(),
            words: Vec::new(),
        }
    }
}

/// Fills in the words of each run of changed lines, and returns the whole hunk merged.
fn compare_words(lines: &mut [HunkLine]) -> Vec<Word> {
    let mut merged = Vec::new();
    for run in lines.chunk_by_mut(|a, b| (a.op == Op::Equal) == (b.op == Op::Equal)) {
        let side = |absent| -> String {
            let present = run.iter().filter(|line| line.op != absent);
            present.flat_map(|line| [&line.text, "\n"]).collect()
        };
        let (old, new) = (side(Op::Add), side(Op::Remove));
        let segments = word_diff(&old, &new).into_iter();
        let words: Vec<_> =
            segments.map(|part| Word { op: part.op, text: part.text.to_owned() }).collect();
        if old != new && !old.is_empty() && !new.is_empty() {
            deal(&words, run, Op::Remove);
            deal(&words, run, Op::Add);
        }
        merged.extend(words);
    }
    merged
}

/// Hands each line of one side its share of `words`.
fn deal(words: &[Word], run: &mut [HunkLine], side: Op) {
    let mut lines = run.iter_mut().filter(|line| line.op == side).peekable();
    for word in words.iter().filter(|word| word.op == side || word.op == Op::Equal) {
        for (index, text) in word.text.split('\n').enumerate() {
            if index > 0 {
                lines.next();
            }
            if let Some(line) = lines.peek_mut().filter(|_| !text.is_empty()) {
                line.words.push(Word { op: word.op, text: text.to_owned() });
            }
        }
    }
}

fn as_word<S: Serializer>(op: &Op, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(op.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_changed_line_is_spelled_by_its_words() {
        let diff =
            stella_diff::unified_diff("a\nship on Friday\nor never\n", "a\nship on Monday\n", 1);
        let lines = Hunk::all_of(&diff, true).remove(0).lines;
        for line in &lines[1..] {
            assert_eq!(line.words.iter().map(|word| &*word.text).collect::<String>(), line.text);
        }
        let added = lines[3].words.iter().filter(|word| word.op == Op::Add);
        assert_eq!(added.map(|word| &*word.text).collect::<Vec<_>>(), ["Monday"]);
    }
}
