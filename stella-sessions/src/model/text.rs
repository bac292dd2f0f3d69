//! Recorded text, and how much of it a read keeps.

use std::hash::BuildHasher;

use jiff::Timestamp;
use serde::{Serialize, Serializer};

/// How much of a session to read.
///
/// Every depth gives the same turns, calls and tool calls of the session's own, with the same
/// numbers, usage and outcomes. They differ in what else is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Depth {
    /// What lists and sums need: turns with the start of their prompts, [uses](super::Turn::uses),
    /// calls, and the names and outcomes of tool calls. Anything else may be missing.
    Totals,
    /// Every event and the residue, with long texts cut to their start.
    Outline,
    /// As [`Outline`](Self::Outline), but what was recorded from the first instant to the second,
    /// inclusive, is whole. This reads one turn of a session too large to hold.
    During(Timestamp, Timestamp),
    /// Every event, whole.
    Full,
    /// As [`Totals`](Self::Totals), but an inherited turn may be left empty. Summing many forks
    /// then takes one read of the history that they share.
    OwnTotals,
    /// As [`Totals`](Self::Totals), with every compaction, and with each tool call's subject, its
    /// duration, the size of its result and the reason if it was denied. Only the start of a result
    /// may be there, with no sign that it was cut.
    Actions,
}

impl Depth {
    /// Whether events other than calls and tool calls are wanted.
    pub fn wants_events(self) -> bool {
        !matches!(self, Self::Totals | Self::OwnTotals)
    }

    /// Whether prose, edits and all other events are wanted. A reader need not ask: at
    /// [`Actions`](Self::Actions) it may give an [outline](Self::Outline).
    pub(crate) fn wants_every_event(self) -> bool {
        self.wants_events() && self != Self::Actions
    }

    /// Whether text recorded `at` that time is kept whole.
    pub fn keeps_whole(self, at: Option<Timestamp>) -> bool {
        match self {
            Self::OwnTotals | Self::Totals | Self::Actions | Self::Outline => false,
            Self::During(from, to) => at.is_none_or(|at| (from..=to).contains(&at)),
            Self::Full => true,
        }
    }

    /// As much of `text`, recorded `at` that time, as this depth keeps.
    pub fn keep(self, at: Option<Timestamp>, text: &str) -> Text {
        #[cfg(feature = "search")]
        if text.len() > Text::PREVIEW_BYTES
            && let Some(start) = crate::search::scan(text)
        {
            return start;
        }
        if text.len() <= Text::PREVIEW_BYTES || self.keeps_whole(at) {
            return Text::from(text);
        }
        Text {
            kept: text[..text.floor_char_boundary(Text::PREVIEW_BYTES)].into(),
            whole: Some(Box::new(Whole { len: text.len(), hash: hash(text) })),
        }
    }
}

/// Text from a record: all of it, or its start if the [`Depth`] asked for no more.
///
/// It is untrusted, and may hold terminal escapes or markup. It serialises as the kept string.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Text {
    kept: Box<str>,
    whole: Option<Box<Whole>>,
}

/// What can no longer be computed of a text that was cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Whole {
    len: usize,
    hash: u64,
}

impl Text {
    const PREVIEW_BYTES: usize = 1024;

    /// The text that was kept.
    pub fn as_str(&self) -> &str {
        &self.kept
    }

    /// The start of the text, as far as every depth keeps it.
    pub(crate) fn preview(&self) -> &str {
        &self.kept[..self.kept.floor_char_boundary(Self::PREVIEW_BYTES)]
    }

    /// The length in bytes of the text as recorded.
    pub fn whole_len(&self) -> usize {
        self.whole.as_ref().map_or(self.kept.len(), |whole| whole.len)
    }

    /// Whether nothing was cut.
    pub fn is_whole(&self) -> bool {
        self.whole.is_none()
    }

    /// Whether the text as recorded is empty.
    pub fn is_empty(&self) -> bool {
        self.kept.is_empty()
    }

    /// A hash of the text as recorded, for comparing texts that were cut. It is the same at every
    /// depth, but not from one build to the next.
    pub fn fingerprint(&self) -> u64 {
        self.whole.as_ref().map_or_else(|| hash(&self.kept), |whole| whole.hash)
    }

    /// The start of the text on one line, at most `chars` characters with a closing `…` if cut.
    ///
    /// ```
    /// use stella_sessions::model::Text;
    ///
    /// assert_eq!(Text::from("Fix the\n  rounding bug").headline(12), "Fix the rou…");
    /// ```
    pub fn headline(&self, chars: usize) -> String {
        let words = self.kept.split_whitespace();
        let mut spaced = words.flat_map(|word| " ".chars().chain(word.chars())).skip(1);
        let mut line = String::with_capacity(chars.min(self.kept.len()));
        line.extend(spaced.by_ref().take(chars));
        if spaced.next().is_some() {
            line.pop();
            line.push('…');
        } else if !self.is_whole() {
            line.push('…');
        }
        line
    }
}

fn hash(text: &str) -> u64 {
    foldhash::quality::FixedState::default().hash_one(text)
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self::from(text.to_owned())
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self { kept: text.into(), whole: None }
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.kept)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_text_keeps_its_length_and_fingerprint() {
        let long = "€".repeat(1000);
        let (cut, whole) = (Depth::Outline.keep(None, &long), Depth::Full.keep(None, &long));
        assert_eq!((cut.as_str().len(), cut.whole_len(), cut.is_whole()), (1023, 3000, false));
        assert_eq!(cut.fingerprint(), whole.fingerprint());
        assert_ne!(cut.fingerprint(), Depth::Outline.keep(None, &(long + "!")).fingerprint());
    }

    #[test]
    fn only_text_within_the_span_is_whole() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let depth = Depth::During(at(10), at(20));
        let whole = [9, 10, 20, 21].map(|second| depth.keeps_whole(Some(at(second))));
        assert_eq!(whole, [false, true, true, false]);
    }
}
