//! Masking secrets and personal details in text that is about to be shared.
//!
//! ```
//! use stella_sessions::redact::Redactor;
//!
//! let redactor = Redactor::new();
//! let masked = redactor.mask("DB_PASSWORD=hunter2 ./deploy /home/ada/shop");
//! assert_eq!(masked, "DB_PASSWORD=[redacted] ./deploy ~/shop");
//! assert_eq!(redactor.count(), 2);
//! ```
//!
//! It works by patterns, so it cannot be complete: a secret with no known shape and no telling name
//! stays as it is.

mod rules;

use std::borrow::Cow;
use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use self::rules::RULES;

/// What stands in place of a secret. It has no character that JSON, CSV or HTML would escape.
const MASK: &str = "[redacted]";
const HOME: &str = "~";

/// Masks keys, tokens, private keys, passwords in URLs and assignments, mail addresses and home
/// folders, and counts them. Masking a text twice changes nothing more.
#[derive(Debug, Default)]
pub struct Redactor {
    homes: Vec<String>,
    /// A hash of each value that was masked.
    masked: Mutex<HashSet<u64>>,
}

impl Redactor {
    /// A redactor that knows the usual places of home folders on Linux, macOS and Windows.
    pub fn new() -> Self {
        Self::default()
    }

    /// The same, for one more home folder.
    #[must_use]
    pub fn with_home(mut self, home: &Path) -> Self {
        if home.has_root() && home.file_name().is_some() {
            self.homes.push(home.to_string_lossy().trim_end_matches(['/', '\\']).to_owned());
        }
        self
    }

    /// A redactor with the same home folders, which has counted nothing yet.
    #[must_use]
    pub fn restarted(&self) -> Self {
        Self { homes: self.homes.clone(), masked: Mutex::default() }
    }

    /// How many different values it has masked.
    pub fn count(&self) -> usize {
        self.masked().len()
    }

    /// `text` with `[redacted]` for each secret and `~` for each home folder. Mask a text before
    /// cutting or wrapping it, since a part of a secret may not look like one.
    pub fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let mut places: Vec<_> = RULES.find(text).collect();
        for home in &self.homes {
            let is_in_name = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_');
            let each = text.match_indices(home).map(|(at, _)| at..at + home.len());
            let whole = each.filter(|place| !text[place.end..].starts_with(is_in_name));
            places.extend(whole.map(|place| (place, HOME)));
        }
        self.replace(text, places)
    }

    /// `json` with every string masked, names included, and all else as it is.
    pub fn mask_json(&self, json: &str) -> String {
        let (mut masked, mut rest) = (String::with_capacity(json.len()), json);
        while let Some(start) = rest.find('"') {
            let mut strings = serde_json::Deserializer::from_str(&rest[start..]).into_iter();
            let Some(Ok::<String, _>(text)) = strings.next() else { break };
            let end = start + strings.byte_offset();
            match self.mask(&text) {
                Cow::Borrowed(_) => masked.push_str(&rest[..end]),
                Cow::Owned(text) => {
                    masked.push_str(&rest[..start]);
                    masked.push_str(&serde_json::Value::String(text).to_string());
                }
            }
            rest = &rest[end..];
        }
        masked + &self.mask(rest)
    }

    fn replace<'t>(&self, text: &'t str, mut places: Vec<(Range<usize>, &str)>) -> Cow<'t, str> {
        if places.is_empty() {
            return Cow::Borrowed(text);
        }
        places.sort_by_key(|(place, _)| (place.start, usize::MAX - place.end));
        let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
        for (place, mask) in places {
            if place.start >= done {
                masked.extend([&text[done..place.start], mask]);
                let mut hasher = DefaultHasher::new();
                text[place.clone()].hash(&mut hasher);
                self.masked().insert(hasher.finish());
            }
            done = done.max(place.end);
        }
        Cow::Owned(masked + &text[done..])
    }

    fn masked(&self) -> MutexGuard<'_, HashSet<u64>> {
        self.masked.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
