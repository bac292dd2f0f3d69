//! The size of what one call was sent, which a sum of several calls does not tell.

use stella_sessions::model::Call;

/// The tokens in the one prompt that `call` was sent.
pub(crate) fn prompt_size(call: &Call) -> Option<u64> {
    call.prompt_usage().map(|usage| usage.input_tokens).filter(|&size| size > 0)
}
