//! Finding what a fork copied. It does not name its source.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};
use std::sync::OnceLock;

use super::Listed;
use super::usage::Counts;
use crate::reader::{Json, read_file};

/// The sessions of one folder, the oldest first.
#[derive(Debug)]
pub(super) struct Siblings {
    pub all: Vec<Listed>,
    /// The oldest session that starts with each run of messages, by the run's hash.
    first_with: OnceLock<HashMap<u64, usize>>,
}

impl Siblings {
    pub fn new(all: Vec<Listed>) -> Self {
        Self { all, first_with: OnceLock::new() }
    }

    /// How many of the `items` of session `index` are copies, and their source if it is still there.
    pub fn copied(
        &self,
        index: usize,
        items: &[Json<'_>],
        total: Option<Counts>,
    ) -> (usize, Option<&Listed>) {
        let messages = Vec::from_iter(items.iter().map(|item| item.get("message")));
        let counts = Vec::from_iter(messages.iter().map(|it| Counts::of_message(it.get("usage"))));
        // The total covers only the session's own calls, so copies are what it has no room for.
        let mut room = total;
        let last_copy = counts.iter().rposition(|&call| {
            let is_copy = room.is_some_and(|room| !room.has_room_for(call));
            room = room.map(|room| room.less(call));
            is_copy
        });
        let adds_up = last_copy.is_none() && room.is_some_and(Counts::is_empty);
        if adds_up || counts.iter().all(|call| call.is_empty()) {
            return (0, None);
        }
        let rest_of_turn = |last: usize| {
            let is_prompt = |&next: &usize| messages[next].get("role").word() == "user";
            (last..messages.len()).find(is_prompt).unwrap_or(messages.len())
        };
        let by_total = last_copy.map_or(0, rest_of_turn);

        let first_with = self.first_with.get_or_init(|| self.hash_all());
        let sources =
            runs(&messages).filter_map(|(length, hash)| Some((length, *first_with.get(&hash)?)));
        match sources.filter(|&(_, source)| source < index).last() {
            Some((length, source)) if length >= by_total => (length, Some(&self.all[source])),
            _ => (by_total, None),
        }
    }

    fn hash_all(&self) -> HashMap<u64, usize> {
        let mut first_with = HashMap::new();
        for (index, listed) in self.all.iter().enumerate() {
            let document = read_file(&listed.files[0]).unwrap_or_default();
            let items = Json::new(&document).get("history").items();
            for (_, hash) in runs(&Vec::from_iter(items.iter().map(|item| item.get("message")))) {
                first_with.entry(hash).or_insert(index);
            }
        }
        first_with
    }
}

/// The length and the hash of each run of `messages` from the first to a reply.
fn runs(messages: &[Json<'_>]) -> impl Iterator<Item = (usize, u64)> {
    let mut hasher = DefaultHasher::new();
    messages.iter().zip(1..).filter_map(move |(message, length)| {
        hasher.write(message.bytes());
        (message.get("role").word() == "assistant").then(|| (length, hasher.finish()))
    })
}
