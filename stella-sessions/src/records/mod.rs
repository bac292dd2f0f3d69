//! Reading files that another program writes, within fixed limits.

// Each reader uses its own share of these helpers, and a build can leave any reader out.
#![cfg_attr(not(feature = "all-agents"), allow(dead_code, unused_imports))]

mod clock;
#[cfg(feature = "sha256")]
mod digest;
mod excerpts;
mod files;
pub(crate) mod json;
mod lines;
pub(crate) mod scan;
mod site;
mod skim;
mod strands;
mod tail;
mod version;

pub(crate) use clock::elapsed_ms;
#[cfg(feature = "sha256")]
pub(crate) use digest::sha256_hex;
pub(crate) use excerpts::{Excerpts, Span};
pub(crate) use files::{Entry, is_safe_id, list_folder, open_regular, read_json, read_small};
pub(crate) use files::{UUID_LENGTH, is_uuid, malformed, unreadable, without_mark};
pub(crate) use lines::is_compressed;
pub use lines::{Line, Lines};
pub(crate) use site::Site;
pub(crate) use skim::skim;
pub(crate) use strands::{Clocked, clocked, clocks, interleave};
pub(crate) use tail::last_lines;
pub use version::Version;

/// The largest record that is read. A longer one is skipped without being held in memory.
pub(crate) const RECORD_LIMIT: usize = 128 << 20;
