//! The digests by which Stella names the bytes of a block.

use crate::records::sha256_hex;

/// The `content_digest` of a block with these bytes.
pub(super) fn of(preimage: &str) -> String {
    format!("sha256:{}", sha256_hex(preimage.as_bytes()))
}
