//! Measures of a text.

use sha2::{Digest, Sha256};

/// A made-up count of its tokens.
pub fn tokens(text: &str) -> u32 {
    u32::try_from((text.len() * 2).div_ceil(7)).unwrap_or(u32::MAX)
}

/// Its SHA-256, in hexadecimal.
pub fn sha256(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Its lines with their numbers, as a tool that reads a file shows them.
pub fn numbered(text: &str) -> String {
    let lines = (1..).zip(text.lines()).map(|(number, line)| format!("{number:4}  {line}"));
    Vec::from_iter(lines).join("\n")
}
