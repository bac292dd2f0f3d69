//! The words of a query, and finding them in decoded text and in raw records.

use memchr::memmem::Finder;
use regex::bytes;

/// One bit for each word fits a [`WordSet`].
const MOST_WORDS: usize = 32;
/// A word of this many letters also matches the start of a longer one.
const SHORTEST_STEM: usize = 4;
/// More of one word in one text adds next to nothing to a score.
const MOST_COUNTED: usize = 16;

/// Some of a query's words, a bit for each.
pub(super) type WordSet = u32;

/// One word of a query, in lower case.
#[derive(Clone, Debug)]
pub(super) struct Word {
    pub text: String,
    in_text: Finder<'static>,
    in_records: Raw,
}

/// How a word is spelt in JSON whose ASCII is in lower case.
#[derive(Clone, Debug)]
enum Raw {
    Ascii(Box<Finder<'static>>),
    Escaped(bytes::Regex),
}

/// The different words of `query`. A script without spaces gives each pair of neighbours.
pub(super) fn split(query: &str) -> Vec<Word> {
    let mut words: Vec<String> = Vec::new();
    let query: Vec<char> = query.to_lowercase().chars().collect();
    for token in query.split(|c| c.is_whitespace()) {
        for run in token.chunk_by(|a, b| is_unspaced(*a) == is_unspaced(*b)) {
            if is_unspaced(run[0]) {
                words.extend(run.windows(run.len().min(2)).map(String::from_iter));
            } else {
                let word = String::from_iter(run);
                words.push(word.trim_matches(|c: char| !c.is_alphanumeric()).to_owned());
            }
        }
    }
    let mut seen = std::collections::HashSet::new();
    words.retain(|word| !word.is_empty() && seen.insert(word.clone()));
    words.into_iter().filter_map(Word::new).take(MOST_WORDS).collect()
}

/// Whether `c` is of a script that joins its words or their endings: Chinese, Japanese, Korean,
/// Thai, Lao, Burmese or Khmer.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{0E00}'..='\u{0EFF}' | '\u{1000}'..='\u{109F}' | '\u{1780}'..='\u{17FF}'
        | '\u{3040}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7AF}'
        | '\u{F900}'..='\u{FAFF}' | '\u{FF66}'..='\u{FF9F}' | '\u{20000}'..='\u{323AF}')
}

impl Word {
    fn new(text: String) -> Option<Self> {
        let in_records = if text.is_ascii() {
            // Writers escape these in different ways.
            let longest =
                text.split(['"', '\\', '/', '<', '>', '&', '\'']).max_by_key(|it| it.len());
            Raw::Ascii(Box::new(Finder::new(longest?).into_owned()))
        } else {
            Raw::Escaped(bytes::Regex::new(&String::from_iter(text.chars().map(spellings))).ok()?)
        };
        Some(Self { in_text: Finder::new(&text).into_owned(), in_records, text })
    }

    /// Where it is in `text`, which is in lower case.
    pub fn places<'a>(&'a self, text: &'a str) -> impl Iterator<Item = usize> {
        let joins = |c: char| c.is_alphanumeric() && !is_unspaced(c);
        let is_stem = self.text.chars().nth(SHORTEST_STEM - 1).is_some();
        let is_word = move |&at: &usize| {
            let runs_on = !is_stem && text[at + self.text.len()..].starts_with(joins);
            !self.text.starts_with(joins) || !text[..at].ends_with(joins) && !runs_on
        };
        self.in_text.find_iter(text.as_bytes()).filter(is_word).take(MOST_COUNTED)
    }

    /// Whether it may be in `record`, whose ASCII is in lower case.
    pub fn may_be_in(&self, record: &[u8]) -> bool {
        match &self.in_records {
            Raw::Ascii(finder) => finder.find_iter(record).any(|at| match record[..at] {
                [.., b'\\', _] | [.., b'\\', b'u', _, _, _, _] | [] => true,
                [.., before] => !before.is_ascii_alphanumeric(),
            }),
            Raw::Escaped(pattern) => pattern.is_match(record),
        }
    }
}

/// A pattern for `c` in either case, as it is or escaped.
fn spellings(c: char) -> String {
    let mut forms = Vec::new();
    for form in c.to_uppercase().chain([c]) {
        forms.push(regex::escape(form.encode_utf8(&mut [0; 4])));
        let mut units = [0; 2];
        forms
            .push(form.encode_utf16(&mut units).iter().map(|it| format!(r"\\u{it:04x}")).collect());
    }
    format!("(?:{})", forms.join("|"))
}
