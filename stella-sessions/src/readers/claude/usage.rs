//! The provider's token counts, which leave cached tokens out of the input.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::model::{Call, Usage};
use crate::records::scan::{Raw, Scanner, Walk};

/// The role of an attempt on one model that was given up for another.
const ATTEMPT: &str = "attempt";

/// A `usage` object.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct WireUsage<'a> {
    input: Option<u64>,
    cache_read: u64,
    cache_write: u64,
    cache_write_5m: u64,
    cache_write_1h: u64,
    output: Option<u64>,
    web_searches: u64,
    speed: Raw<'a>,
    service_tier: Raw<'a>,
    region: Raw<'a>,
    iterations: Raw<'a>,
    /// Whether one of the counts that can be left out is no count.
    is_damaged: bool,
}

impl<'a> WireUsage<'a> {
    pub fn of(usage: Raw<'a>) -> Option<Self> {
        Self::read(&mut Scanner::new(usage.bytes())).ok()?
    }

    pub fn read(scanner: &mut Scanner<'a>) -> Walk<Option<Self>> {
        let mut usage = None;
        scanner.object(|key, scanner| Self::member(usage.get_or_insert_default(), key, scanner))?;
        Ok(usage)
    }

    #[inline(always)]
    fn member(&mut self, key: &[u8], scanner: &mut Scanner<'a>) -> Walk {
        if key == b"cache_creation" || key == b"server_tool_use" {
            return scanner.object(|key, scanner| scanner.value().map(|n| self.count(key, n)));
        }
        let value = scanner.value()?;
        match key {
            b"input_tokens" => self.input = value.number(),
            b"output_tokens" => self.output = value.number(),
            b"speed" => self.speed = value,
            b"service_tier" => self.service_tier = value,
            b"inference_geo" => self.region = value,
            b"iterations" => self.iterations = value,
            _ => self.count(key, value),
        }
        Ok(())
    }

    /// Takes a count for which gateways write `null` to say 0.
    #[inline(always)]
    fn count(&mut self, key: &[u8], value: Raw<'_>) {
        let bucket = match key {
            b"cache_read_input_tokens" => &mut self.cache_read,
            b"cache_creation_input_tokens" => &mut self.cache_write,
            b"ephemeral_5m_input_tokens" => &mut self.cache_write_5m,
            b"ephemeral_1h_input_tokens" => &mut self.cache_write_1h,
            b"web_search_requests" => &mut self.web_searches,
            _ => return,
        };
        let count = value.number();
        *bucket = count.unwrap_or(0);
        self.is_damaged |= count.is_none() && !value.is_null();
    }

    /// The counts, unless one of them is unknown.
    pub fn tokens(&self) -> Option<Usage> {
        let written = self.cache_write.max(self.cache_write_5m.saturating_add(self.cache_write_1h));
        (!self.is_damaged).then_some(Usage {
            input_tokens: self.input?.saturating_add(self.cache_read).saturating_add(written),
            cache_read_tokens: self.cache_read,
            cache_write_tokens: written,
            cache_write_1h_tokens: self.cache_write_1h,
            output_tokens: self.output?,
        })
    }

    /// Gives `call` these counts, and all else that its price depends on.
    pub fn bill(&self, call: &mut Call) {
        call.usage = self.tokens();
        call.web_searches = self.web_searches.try_into().unwrap_or(u32::MAX);
        let mut tiers = [self.speed, self.service_tier].into_iter();
        call.tier =
            tiers.find(|tier| !matches!(tier.word(), b"" | b"standard")).and_then(Raw::string);
        if !matches!(self.region.word(), b"" | b"not_available" | b"global") {
            call.region = self.region.text().map(Box::from);
        }
    }

    /// Whether the reply is its only iteration, as most are. This spares taking them apart.
    fn has_lone_iteration(&self) -> bool {
        static NEXT: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(br#""type""#));
        let before = self.iterations.bytes().strip_suffix(br#","type":"message"}]"#);
        before.is_some_and(|before| NEXT.find(before).is_none())
    }

    /// The calls within `outer` that are billed and that its own counts leave out: to an advising
    /// model, to compact, and to a model that was given up for another.
    pub fn inner_calls(&self, outer: &Call) -> Vec<Call> {
        if self.has_lone_iteration() {
            return Vec::new();
        }
        let iterations = self.iterations.items();
        let is_fallback = |item: &Raw<'_>| item.get("type").word() == b"fallback_message";
        // The first iteration follows no attempt.
        let fallback = iterations.iter().skip(1).rposition(is_fallback).map(|index| index + 1);
        let calls = iterations.iter().enumerate().filter_map(|(index, item)| {
            let role = match item.get("type").word() {
                b"advisor_message" => "advisor",
                b"compaction" => Call::COMPACTION,
                _ if Some(index) < fallback => ATTEMPT,
                _ => return None,
            };
            let own_model = || outer.model.clone().filter(|_| role == Call::COMPACTION);
            let mut call = Call {
                role: role.into(),
                model: item.get("model").string().or_else(own_model),
                response_id: outer.response_id.clone(),
                discriminator: outer.discriminator.wrapping_add(index as u32).wrapping_add(1),
                region: outer.region.clone(),
                ..Call::default()
            };
            Self::of(*item)?.bill(&mut call);
            if call.model == outer.model && call.tier.is_none() {
                call.tier.clone_from(&outer.tier);
            }
            Some(call)
        });
        calls.collect()
    }
}
