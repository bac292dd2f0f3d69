//! The digests by which Stella names the bytes of a block.

use sha2::{Digest, Sha256};

/// The SHA-256 of `bytes`, in lower-case hex.
pub(crate) fn hex(bytes: &[u8]) -> String {
    let digits = Sha256::digest(bytes).into_iter().flat_map(|byte| [byte >> 4, byte & 0xF]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

/// The `content_digest` of a block with these bytes.
pub(super) fn of(preimage: &str) -> String {
    format!("sha256:{}", hex(preimage.as_bytes()))
}
