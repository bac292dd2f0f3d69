//! Usage, summed the way that a recording's truth has it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use stella_sessions::model::{Session, Usage};

/// Token counts in buckets that do not overlap, and the number of calls that have them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Tokens {
    /// Without what was read from or written to the cache.
    pub input: u64,
    pub cache_read: u64,
    #[serde(alias = "cache_write")]
    pub cache_write_5m: u64,
    pub cache_write_1h: u64,
    pub output: u64,
    pub calls: u64,
}

impl Tokens {
    fn add(&mut self, usage: Usage) {
        self.input += usage.uncached_tokens();
        self.cache_read += usage.cache_read_tokens;
        self.cache_write_5m += usage.cache_write_tokens - usage.cache_write_1h_tokens;
        self.cache_write_1h += usage.cache_write_1h_tokens;
        self.output += usage.output_tokens;
        self.calls += 1;
    }
}

/// Usage overall, by session and by model. A group without calls is left out.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub all: Tokens,
    pub by_session: BTreeMap<String, Tokens>,
    pub by_model: BTreeMap<String, Tokens>,
}

impl Totals {
    /// The sums over each session's own calls that have usage.
    pub fn of<'a>(sessions: impl IntoIterator<Item = &'a Session>) -> Self {
        let mut totals = Self::default();
        for session in sessions {
            for call in session.own_events().filter_map(|event| event.call()) {
                let Some(usage) = call.usage else { continue };
                let model = call.model.clone().unwrap_or_default();
                totals.all.add(usage);
                totals.by_session.entry(session.id.clone()).or_default().add(usage);
                totals.by_model.entry(model).or_default().add(usage);
            }
        }
        totals
    }

    /// The same, for a truth that does not split cache writes by how long they are kept.
    pub fn unsplit(mut self) -> Self {
        let groups = self.by_session.values_mut().chain(self.by_model.values_mut());
        for tokens in groups.chain([&mut self.all]) {
            tokens.cache_write_5m += std::mem::take(&mut tokens.cache_write_1h);
        }
        self
    }

    /// The `on_disk` figures of a recording's `totals.json`.
    pub(super) fn on_disk(truth: &Value) -> Self {
        let tokens = |group: &Value| Tokens::deserialize(&group["on_disk"]).unwrap();
        let groups = |key: &str| {
            let groups = truth[key].as_object().unwrap().iter();
            let groups = groups.map(|(name, group)| (name.clone(), tokens(group)));
            groups.filter(|(_, tokens)| tokens.calls > 0).collect()
        };
        Self {
            all: tokens(&truth["all"]),
            by_session: groups("by_session"),
            by_model: groups("by_model"),
        }
    }
}
