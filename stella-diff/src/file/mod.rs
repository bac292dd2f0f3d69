//! Changes to whole files, in git's text form.

mod header;
mod parse;
mod patch;
mod quote;
mod rename;
mod similarity;
mod version;

pub use parse::parse_patch;
pub use patch::{FilePatch, FileStatus, Skipped, file_patches};
pub use rename::{Rename, Renames, find_renames};
pub use version::{FileMode, FileVersion, MAX_FILE_SIZE};
