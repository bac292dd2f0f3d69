//! The shapes of entries and messages. A field of an unexpected type reads as absent.

use serde::Deserialize;

use crate::model::Call;
use crate::reader::Json;
use crate::reader::wire::Tokens;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Entry<'a> {
    #[serde(rename = "type")]
    pub kind: Json<'a>,
    pub id: Json<'a>,
    pub parent_id: Json<'a>,
    pub timestamp: Json<'a>,
    pub message: Option<Message<'a>>,
    pub parent_session: Json<'a>,
    pub summary: Json<'a>,
    pub first_kept_entry_id: Json<'a>,
    pub tokens_before: Json<'a>,
    pub provider: Json<'a>,
    pub model: Json<'a>,
    pub model_id: Json<'a>,
    pub usage: Counts<'a>,
    /// What a call with no message was for.
    #[serde(rename = "kind", alias = "purpose")]
    pub purpose: Json<'a>,
    pub target_id: Json<'a>,
    pub replacement: Json<'a>,
    #[serde(alias = "title")]
    pub name: Json<'a>,
    pub custom_type: Json<'a>,
    pub content: Json<'a>,
    pub system_prompt: Json<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Message<'a> {
    pub role: Json<'a>,
    pub content: Json<'a>,
    /// When a prompt was typed, or a request began.
    pub timestamp: Json<'a>,
    pub attribution: Json<'a>,

    pub provider: Json<'a>,
    pub model: Json<'a>,
    pub response_id: Json<'a>,
    pub usage: Counts<'a>,
    pub stop_reason: Json<'a>,
    pub error_message: Json<'a>,
    pub duration_ms: Json<'a>,

    pub tool_call_id: Json<'a>,
    pub tool_name: Json<'a>,
    pub is_error: Json<'a>,
    pub details: Json<'a>,
    pub nested_calls: Json<'a>,

    pub command: Json<'a>,
    pub output: Json<'a>,
    pub exit_code: Json<'a>,
    pub cancelled: Json<'a>,
    pub exclude_from_context: Json<'a>,

    pub sections: Json<'a>,
    pub tools_added: Json<'a>,
    pub tools_removed: Json<'a>,
}

/// A `usage`, whose input leaves out the cache and whose output includes reasoning.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(transparent, bound(deserialize = "'de: 'a"))]
pub(super) struct Counts<'a>(Json<'a>);

impl Counts<'_> {
    /// Whether the provider reported nothing, which is written as zeros or not at all.
    pub fn is_empty(self) -> bool {
        !self.0.is_present() || self.tokens().usage().is_some() && self.tokens().total() == 0
    }

    /// Gives `call` its usage and its cost. A cost of 0 is that of a model with no known price.
    pub fn fill(self, call: &mut Call) {
        let tokens = self.tokens();
        call.usage = tokens.usage().filter(|_| tokens.total() > 0);
        call.cost_usd = self.0.get("cost").get("total").parse().filter(|cost| *cost > 0.0);
    }

    fn tokens(self) -> Tokens {
        let count = |key| self.0.get(key).count();
        let for_an_hour = count("cacheWrite1h").or(self.0.get("cttl").get("ephemeral1h").count());
        Tokens::new(count("input"), count("output"))
            .cache_apart(count("cacheRead"), count("cacheWrite"))
            .kept_an_hour(for_an_hour)
    }
}
