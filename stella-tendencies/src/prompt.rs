//! The size of what one call was sent, which a sum of several calls does not tell.

use stella_sessions::model::{Call, Usage};

/// The usage of `call`, if it is that of one prompt.
pub(crate) fn prompt_usage(call: &Call) -> Option<Usage> {
    call.usage.filter(|_| !call.is_aggregate)
}

/// The tokens in the one prompt that `call` was sent.
pub(crate) fn prompt_size(call: &Call) -> Option<u64> {
    prompt_usage(call).map(|usage| usage.input_tokens).filter(|&size| size > 0)
}

/// How full the context was at `call`: its prompt's size, or what the agent records in its place.
pub(crate) fn context_size(call: &Call) -> Option<u64> {
    prompt_size(call).or(call.context_tokens.map(u64::from))
}
