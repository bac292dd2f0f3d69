//! Short forms of session ids, for text.

use std::cell::OnceCell;

/// The fewest characters of an id that are shown.
const SHORTEST: usize = 8;

/// Shortens ids so that each still names one session among those that a question saw.
#[derive(Debug, Default)]
pub struct ShortNames {
    ids: Vec<String>,
    /// The ids in the order of their ends, and in that of their starts.
    sorted: OnceCell<[Vec<(u128, usize)>; 2]>,
}

impl ShortNames {
    pub fn new(ids: Vec<String>) -> Self {
        Self { ids, sorted: OnceCell::new() }
    }

    /// A name for the session `id` that `inspect` accepts back. It is never all digits, which
    /// would be an execution, and never starts like an option. One that was not seen, such as a
    /// transcript's path, stays whole.
    pub fn of<'a>(&'a self, id: &'a str) -> &'a str {
        if self.named(id).next().is_none() {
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
        let names = (SHORTEST..id.len().saturating_sub(3)).filter_map(cut);
        names.filter(is_word).find(|name| self.named(name).all(|named| named == id)).unwrap_or(id)
    }

    /// The ids that start or end with `name`.
    fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let sorted = self.sorted.get_or_init(|| {
            [0, 1].map(|end| {
                let keys = self.ids.iter().map(|id| keys(id, 0)[end]);
                let mut sorted: Vec<_> = keys.zip(0..).collect();
                sorted.sort_unstable_by_key(|(key, _)| *key);
                sorted
            })
        });
        let bounds = keys(name, 0).into_iter().zip(keys(name, u8::MAX));
        let alike = sorted.iter().zip(bounds).flat_map(|(sorted, (lowest, highest))| {
            let from = sorted.partition_point(|(key, _)| *key < lowest);
            sorted[from..].iter().take_while(move |(key, _)| *key <= highest)
        });
        let alike = alike.map(|(_, index)| self.ids[*index].as_str());
        alike.filter(move |id| id.starts_with(name) || id.ends_with(name))
    }
}

/// Numbers that sort as the last 16 bytes of `text` do backwards, and as the first 16 do.
fn keys(text: &str, padding: u8) -> [u128; 2] {
    let (text, mut start, mut end) = (text.as_bytes(), [padding; 16], [padding; 16]);
    let length = text.len().min(16);
    start[..length].copy_from_slice(&text[..length]);
    end[16 - length..].copy_from_slice(&text[text.len() - length..]);
    [u128::from_le_bytes(end), u128::from_be_bytes(start)]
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
