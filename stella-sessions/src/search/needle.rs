//! What a search looks for: in decoded text, and beforehand in raw records.

use std::cmp::Reverse;
use std::ops::Range;

use regex::{Regex, RegexBuilder, bytes};
use regex_syntax::hir::literal::Extractor;

use crate::Error;

/// A shorter word is in nearly every file, and testing for it only costs time.
const SHORTEST_CLUE: usize = 3;
const MOST_CLUES: usize = 3;

/// A compiled search.
#[derive(Clone, Debug)]
pub struct Needle {
    pattern: Regex,
    /// A record whose text matches holds all of these, however its JSON is escaped.
    clues: Vec<bytes::Regex>,
}

impl Needle {
    /// Case is ignored unless `text` has a capital letter.
    pub fn new(text: &str, is_regex: bool) -> Result<Self, Error> {
        if text.is_empty() {
            return Err(Error::EmptySearch);
        }
        let source = if is_regex { text.to_owned() } else { regex::escape(text) };
        let mut builder = RegexBuilder::new(&source);
        let pattern = builder.multi_line(true).case_insensitive(!has_capital(&source)).build();
        let pattern = pattern.map_err(|error| {
            let cause = error.to_string();
            let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Error::BadPattern { pattern: text.to_owned(), why: cause.to_owned() }
        })?;
        let clues =
            if is_regex { clue_of_regex(text).into_iter().collect() } else { clues_of(text) };
        let compile = |clue: &String| bytes::RegexBuilder::new(clue).case_insensitive(true).build();
        Ok(Self { pattern, clues: clues.iter().filter_map(|clue| compile(clue).ok()).collect() })
    }

    /// Whether these raw records can hold a match.
    pub fn may_be_in(&self, raw: &[u8]) -> bool {
        self.clues.iter().all(|clue| clue.is_match(raw))
    }

    /// Where the first match in `text` is, and how many there are.
    pub fn find(&self, text: &str) -> Option<(Range<usize>, usize)> {
        let mut matches = self.pattern.find_iter(text).filter(|found| !found.is_empty());
        Some((matches.next()?.range(), 1 + matches.count()))
    }
}

/// Whether a pattern has a capital that stands for itself, rather than in an escape such as `\S`.
fn has_capital(pattern: &str) -> bool {
    let mut escaped = false;
    pattern.chars().any(|c| {
        let is_literal = !escaped;
        escaped = is_literal && c == '\\';
        is_literal && c.is_uppercase()
    })
}

/// Patterns for the longest words of `text`. Words, because a reader can join them from several
/// fields; and of ASCII where there are any, because writers seldom escape that.
fn clues_of(text: &str) -> Vec<String> {
    let mut words: Vec<&str> = text.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    words.retain(|word| word.len() >= SHORTEST_CLUE);
    if words.is_empty() {
        let is_foreign = |c: char| !c.is_ascii() && c != char::REPLACEMENT_CHARACTER;
        words.extend(text.split(|c| !is_foreign(c)).filter(|word| !word.is_empty()));
    }
    words.sort_by_key(|word| Reverse(word.len()));
    words.into_iter().take(MOST_CLUES).map(raw_pattern).collect()
}

/// Matches `word` as it is, or the escape of any of its characters in either case.
fn raw_pattern(word: &str) -> String {
    let cases = word.chars().flat_map(|c| c.to_lowercase().chain(c.to_uppercase()).chain([c]));
    let mut units: Vec<u16> = cases.map(|c| c.encode_utf16(&mut [0; 2])[0]).collect();
    units.sort_unstable();
    units.dedup();
    let units: Vec<_> = units.iter().map(|unit| format!("{unit:04x}")).collect();
    format!(r"{}|\\(?-i:u)(?:{})", regex::escape(word), units.join("|"))
}

/// One pattern for all the ways in which a match of `pattern` can start, if each has a word.
fn clue_of_regex(pattern: &str) -> Option<String> {
    let starts = Extractor::new().extract(&regex_syntax::parse(pattern).ok()?);
    let clue = |start: &regex_syntax::hir::literal::Literal| {
        clues_of(&String::from_utf8_lossy(start.as_bytes()).to_ascii_lowercase()).into_iter().next()
    };
    let mut clues = starts.literals()?.iter().map(clue).collect::<Option<Vec<_>>>()?;
    clues.sort_unstable();
    clues.dedup();
    Some(clues.join("|"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_that_matches_is_never_passed_over() {
        for (text, is_regex, raw) in [
            ("café \"au\" lait", false, r#""Caf\u00e9 \"au\" lait""#),
            ("total", false, r#""t\u006ftal""#),
            ("設定", false, r#""\u8a2d\u5B9A""#),
            ("é", false, r#""\u00c9""#),
            ("😀", false, r#""\ud83d\ude00""#),
            ("(cart|basket)\\.total", true, r#""basket.total""#),
            ("\\d+ tests", true, r#""12 tests""#),
        ] {
            let needle = Needle::new(text, is_regex).unwrap();
            assert!(needle.find(&serde_json::from_str::<String>(raw).unwrap()).is_some(), "{text}");
            assert!(needle.may_be_in(raw.as_bytes()), "{text}");
        }
        assert!(!Needle::new("basket total", false).unwrap().may_be_in(b"the cart total"));
    }

    #[test]
    fn a_capital_makes_case_count() {
        let finds = |text, is_regex| Needle::new(text, is_regex).unwrap().find("a CART").is_some();
        assert_eq!(
            [finds("cart", false), finds("Cart", false), finds(r"\Sart", true)],
            [true, false, true]
        );
    }
}
