//! Token counts, whose meaning depends on a provider that is not named.

use crate::model::Usage;
use crate::reader::Json;
use crate::reader::wire::Tokens;

/// The usage of one message. Only Anthropic's has `cache_read_tokens`, and its prompt count leaves
/// out the cache.
pub(super) fn of_message(usage: Json<'_>) -> Option<Usage> {
    let details = usage.get("prompt_tokens_details");
    let cached = |key| details.get(key).count();
    let tokens =
        Tokens::new(usage.get("prompt_tokens").count(), usage.get("completion_tokens").count());
    if details.get("cache_read_tokens").or(details.get("cache_write_tokens")).is_present() {
        tokens.cache_apart(cached("cache_read_tokens"), cached("cache_write_tokens")).usage()
    } else {
        tokens.cache_within(cached("cached_tokens"), None).usage()
    }
}

/// The numbers as Continue adds them into a session's total: the prompt, the reply, and
/// Anthropic's cache reads and writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Counts([u64; 4]);

impl Counts {
    pub fn of_session(usage: Json<'_>) -> Option<Self> {
        let cached = |key| usage.get("promptTokensDetails").get(key).count().unwrap_or(0);
        let (prompt, reply) = (usage.get("promptTokens"), usage.get("completionTokens"));
        Some(Self([
            prompt.count()?,
            reply.count()?,
            cached("cachedTokens"),
            cached("cacheWriteTokens"),
        ]))
    }

    pub fn of_message(usage: Json<'_>) -> Self {
        let details = usage.get("prompt_tokens_details");
        let (prompt, reply) = (usage.get("prompt_tokens"), usage.get("completion_tokens"));
        let all =
            [prompt, reply, details.get("cache_read_tokens"), details.get("cache_write_tokens")];
        Self(all.map(|count| count.count().unwrap_or(0)))
    }

    pub fn is_empty(self) -> bool {
        self.0[..2] == [0, 0]
    }

    pub fn has_room_for(self, part: Self) -> bool {
        part.0[0] <= self.0[0] && part.0[1] <= self.0[1]
    }

    pub fn less(self, part: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index].saturating_sub(part.0[index])))
    }

    pub fn usage(self) -> Usage {
        let [prompt, reply, read, written] = self.0.map(Some);
        Tokens::new(prompt, reply).cache_apart(read, written).usage().unwrap_or_default()
    }
}
