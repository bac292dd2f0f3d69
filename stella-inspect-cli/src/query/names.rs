//! Short forms of session ids, for text.

use std::cell::OnceCell;

/// The fewest characters of an id that are shown.
const SHORTEST: usize = 8;

/// Shortens ids so that each still names one session among those that a question saw.
#[derive(Debug, Default)]
pub struct ShortNames {
    ids: Vec<String>,
    /// The ids spelt forwards, and spelt backwards.
    sorted: OnceCell<[Vec<Spelling>; 2]>,
}

/// Bytes, with their first eight as a number, which settles most comparisons.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Spelling(u64, Vec<u8>);

impl Spelling {
    /// `text` forwards, and backwards.
    fn both(text: &str) -> [Self; 2] {
        [text.as_bytes().to_vec(), text.bytes().rev().collect()].map(|bytes| {
            let mut start = [0; 8];
            start.iter_mut().zip(&bytes).for_each(|(slot, byte)| *slot = *byte);
            Self(u64::from_be_bytes(start), bytes)
        })
    }
}

impl ShortNames {
    pub fn new(ids: Vec<String>) -> Self {
        Self { ids, sorted: OnceCell::new() }
    }

    /// A name for the session `id` that `inspect` accepts back. It is never all digits, which
    /// would be an execution, and never starts like an option. One that was not seen, such as a
    /// transcript's path, stays whole.
    pub fn of<'a>(&'a self, id: &'a str) -> &'a str {
        if self.count_named(id) == 0 {
            return id;
        }
        // Ids that start with their time of birth are alike there, and differ at the end.
        let is_random_uuid = id.len() == 36 && id.get(13..15) == Some("-4");
        let cut =
            |length| if is_random_uuid { id.get(..length) } else { id.get(id.len() - length..) };
        let is_word = |name: &&str| {
            let is_number = name.bytes().all(|byte| byte.is_ascii_digit());
            !is_number && !name.starts_with('-') && !name.ends_with('-')
        };
        let names = || (SHORTEST..id.len().saturating_sub(3)).filter_map(cut).filter(is_word);
        let is_unique = |name: &&str| self.count_named(name) == 1;
        names().next().filter(is_unique).unwrap_or_else(|| {
            // A longer name fits fewer ids, so the ambiguous ones come first.
            let names: Vec<_> = names().collect();
            let ambiguous = names.partition_point(|name| !is_unique(name));
            names[ambiguous..].iter().copied().find(is_unique).unwrap_or(id)
        })
    }

    /// How many ids start or end with `name`, as far as two of each.
    fn count_named(&self, name: &str) -> usize {
        let sorted = self.sorted.get_or_init(|| {
            let (forwards, backwards) = self.ids.iter().map(|id| Spelling::both(id).into()).unzip();
            [forwards, backwards].map(|mut ids: Vec<Spelling>| {
                ids.sort_unstable();
                ids.dedup();
                ids
            })
        });
        let count = |(ids, name): (&Vec<Spelling>, Spelling)| {
            let from = &ids[ids.partition_point(|id| *id < name)..];
            from.iter().take(2).take_while(|id| id.1.starts_with(&name.1)).count()
        };
        sorted.iter().zip(Spelling::both(name)).map(count).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_name_is_unique_and_no_number() {
        let ids = [
            "bf38a956-cda6-49b0-8671-5cf98eebf09b",
            "bf38a956-1111-49b0-8671-000000000000",
            "12345678-aaaa-4000-8000-000000000001",
            "01a2ac6a-a8e8-7c63-b4b2-fbfaabf2d26e",
            "ses-1798189763354-1549301",
            "tiny",
        ];
        let names = ShortNames::new(ids.map(String::from).to_vec());
        let short = ["bf38a956-c", "bf38a956-1", "12345678-a", "abf2d26e", "4-1549301", "tiny"];
        assert_eq!(ids.map(|id| names.of(id)), short);
    }
}
