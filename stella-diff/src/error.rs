//! Why a patch could not be read or applied.

use std::fmt;

/// Why a patch could not be read or applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The text is not a patch.
    #[non_exhaustive]
    Malformed {
        /// The line of the patch at fault, from 1.
        line: usize,
        /// What should have stood there, in words.
        expected: &'static str,
    },
    /// A hunk does not fit the text that it was applied to.
    #[non_exhaustive]
    Mismatch {
        /// Which hunk, from 1.
        hunk: usize,
        /// The line of the text where it stopped fitting, from 1.
        line: usize,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Malformed { line, expected } => {
                write!(f, "line {line} of the patch: expected {expected}")
            }
            Self::Mismatch { hunk, line } => {
                write!(f, "hunk {hunk} does not fit the text at line {line}")
            }
        }
    }
}

impl std::error::Error for Error {}
