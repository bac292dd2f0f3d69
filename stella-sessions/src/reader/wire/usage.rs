//! Token counts, brought to one meaning.

use crate::model::Usage;
use crate::reader::Json;

/// A call's token counts as an agent records them, on their way to a [`Usage`].
///
/// Without an input or an output count there is no usage: it is unknown, and not 0. Any other
/// count that is missing is 0, since gateways write `null` for no cache.
///
/// ```
/// use stella_sessions::reader::wire::Tokens;
///
/// let usage = Tokens::new(Some(5), Some(40)).cache_apart(Some(900), None).usage();
/// assert_eq!(usage.map(|usage| usage.input_tokens), Some(905));
/// assert_eq!(Tokens::new(None, Some(40)).usage(), None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Tokens {
    usage: Usage,
    is_known: bool,
}

impl Tokens {
    /// The recorded input and output counts.
    pub fn new(input: Option<u64>, output: Option<u64>) -> Self {
        let (input_tokens, output_tokens) = (input.unwrap_or(0), output.unwrap_or(0));
        let usage = Usage { input_tokens, output_tokens, ..Usage::default() };
        Self { usage, is_known: input.is_some() && output.is_some() }
    }

    /// Cache reads and writes that the input count includes.
    pub fn cache_within(mut self, read: Option<u64>, written: Option<u64>) -> Self {
        self.usage.cache_read_tokens = read.unwrap_or(0);
        self.usage.cache_write_tokens = written.unwrap_or(0);
        self
    }

    /// Cache reads and writes that the input count leaves out.
    pub fn cache_apart(self, read: Option<u64>, written: Option<u64>) -> Self {
        self.cache_within(read, written).input_apart(read).input_apart(written)
    }

    /// Any other part of the prompt that the input count leaves out.
    pub fn input_apart(mut self, tokens: Option<u64>) -> Self {
        self.usage.input_tokens = self.usage.input_tokens.saturating_add(tokens.unwrap_or(0));
        self
    }

    /// The part of the cache writes that is kept for an hour.
    pub fn kept_an_hour(mut self, tokens: Option<u64>) -> Self {
        self.usage.cache_write_1h_tokens = tokens.unwrap_or(0);
        self
    }

    /// Reasoning that the output count leaves out.
    pub fn reasoning_apart(mut self, tokens: Option<u64>) -> Self {
        self.usage.output_tokens = self.usage.output_tokens.saturating_add(tokens.unwrap_or(0));
        self
    }

    /// The input and the output so far. A recorded total that is more shows what they leave out.
    pub fn total(self) -> u64 {
        self.usage.input_tokens.saturating_add(self.usage.output_tokens)
    }

    /// The usage, if both the input and the output are known.
    pub fn usage(mut self) -> Option<Usage> {
        let Usage { cache_write_1h_tokens: hour, cache_write_tokens: written, .. } = self.usage;
        self.usage.cache_write_1h_tokens = hour.min(written);
        self.is_known.then_some(self.usage)
    }
}

/// The `usage` of a reply from Anthropic's Messages.
pub fn anthropic_usage(usage: Json<'_>) -> Option<Usage> {
    let count = |key| usage.get(key).count();
    Tokens::new(count("input_tokens"), count("output_tokens"))
        .cache_apart(count("cache_read_input_tokens"), count("cache_creation_input_tokens"))
        .kept_an_hour(usage.get("cache_creation").get("ephemeral_1h_input_tokens").count())
        .usage()
}

/// The `usage` of a reply from OpenAI's Chat Completions or Responses.
pub fn openai_usage(usage: Json<'_>) -> Option<Usage> {
    let either = |chat, responses| usage.get(chat).or(usage.get(responses));
    let input = either("prompt_tokens", "input_tokens").count();
    let details = either("prompt_tokens_details", "input_tokens_details");
    let cached = |key| details.get(key).count();
    Tokens::new(input, either("completion_tokens", "output_tokens").count())
        .cache_within(cached("cached_tokens"), cached("cache_write_tokens"))
        .usage()
}

/// The `usageMetadata` of a reply from Gemini, which leaves out a count of 0.
pub fn gemini_usage(usage: Json<'_>) -> Option<Usage> {
    let count = |key| usage.get(key).count();
    let output = usage.get("candidatesTokenCount");
    let output = if output.bytes().is_empty() { Some(0) } else { output.count() };
    Tokens::new(count("promptTokenCount"), output)
        .cache_within(count("cachedContentTokenCount"), None)
        .input_apart(count("toolUsePromptTokenCount"))
        .reasoning_apart(count("thoughtsTokenCount"))
        .usage()
}
