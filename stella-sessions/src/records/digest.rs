//! The digests by which agents name content.

use sha2::{Digest, Sha256};

/// The SHA-256 of `bytes`, in lower-case hex.
pub(crate) fn sha256_hex(bytes: &[u8]) -> String {
    let digits = Sha256::digest(bytes).into_iter().flat_map(|byte| [byte >> 4, byte & 0xF]);
    let mut hex = String::with_capacity(64);
    hex.extend(digits.filter_map(|digit| char::from_digit(digit.into(), 16)));
    hex
}
