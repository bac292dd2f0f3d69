//! The provider's token counts, which leave cached tokens out of the input.

use crate::model::{Call, Usage};
use crate::records::scan::{Raw, Scanner, Walk};

/// A `usage` object.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct WireUsage<'a> {
    input: u64,
    cache_read: u64,
    cache_write: u64,
    cache_write_5m: u64,
    cache_write_1h: u64,
    pub output: u64,
    speed: Raw<'a>,
    service_tier: Raw<'a>,
    iterations: Raw<'a>,
    /// Whether one of the counts is no count.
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
        if key == b"cache_creation" {
            return scanner.object(|key, scanner| scanner.value().map(|n| self.count(key, n)));
        }
        let value = scanner.value()?;
        match key {
            b"speed" => self.speed = value,
            b"service_tier" => self.service_tier = value,
            b"iterations" => self.iterations = value,
            _ => self.count(key, value),
        }
        Ok(())
    }

    #[inline(always)]
    fn count(&mut self, key: &[u8], value: Raw<'_>) {
        let bucket = match key {
            b"input_tokens" => &mut self.input,
            b"cache_read_input_tokens" => &mut self.cache_read,
            b"cache_creation_input_tokens" => &mut self.cache_write,
            b"ephemeral_5m_input_tokens" => &mut self.cache_write_5m,
            b"ephemeral_1h_input_tokens" => &mut self.cache_write_1h,
            b"output_tokens" => &mut self.output,
            _ => return,
        };
        let count = value.number();
        *bucket = count.unwrap_or(0);
        self.is_damaged |= count.is_none() && !value.is_null();
    }

    /// Gives `call` these counts, and the tier that they were billed at, unless they are damaged.
    pub fn bill(&self, call: &mut Call) {
        if self.is_damaged {
            return;
        }
        let written = self.cache_write.max(self.cache_write_5m.saturating_add(self.cache_write_1h));
        call.usage = Some(Usage {
            input_tokens: self.input.saturating_add(self.cache_read).saturating_add(written),
            cache_read_tokens: self.cache_read,
            cache_write_tokens: written,
            cache_write_1h_tokens: self.cache_write_1h,
            output_tokens: self.output,
        });
        let mut tiers = [self.speed, self.service_tier].into_iter();
        call.tier =
            tiers.find(|tier| !matches!(tier.word(), b"" | b"standard")).and_then(Raw::string);
    }

    /// The calls to an advising model within this call, which its own counts leave out.
    pub fn advisors(&self) -> impl Iterator<Item = Call> {
        let iterations = self.iterations.items().into_iter();
        iterations.filter(|item| item.get("type").word() == b"advisor_message").filter_map(|item| {
            let model = item.get("model").string();
            let mut call = Call { role: "advisor".into(), model, ..Call::default() };
            Self::of(item)?.bill(&mut call);
            Some(call)
        })
    }
}
