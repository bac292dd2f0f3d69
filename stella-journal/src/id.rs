//! The name of a git object.

use std::fmt;

use gix_hash::ObjectId;

/// The SHA-1 or SHA-256 of a commit or a blob. It prints in hex, whole or to a given precision.
///
/// ```
/// let id = stella_journal::Id::from_hex("e69de29bb2d1d6434b8b29ae775ad8c2e48c5391").unwrap();
/// assert_eq!(format!("{id:.7}"), "e69de29");
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub(crate) ObjectId);

impl Id {
    /// The id that 40 or 64 hex digits spell.
    pub fn from_hex(hex: &str) -> Option<Self> {
        ObjectId::from_hex(hex.as_bytes()).ok().map(Self)
    }

    /// The SHA-1 that git gives a file with this content.
    pub(crate) fn of_blob(content: &[u8]) -> Option<Self> {
        gix_object::compute_hash(gix_hash::Kind::Sha1, gix_object::Kind::Blob, content)
            .ok()
            .map(Self)
    }

    pub(crate) fn starts_with(self, hex: &str) -> bool {
        let own = self.to_string();
        hex.len() >= 4 && own.get(..hex.len()).is_some_and(|own| own.eq_ignore_ascii_case(hex))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.to_string())
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Id({self})")
    }
}
