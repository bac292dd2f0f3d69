//! How this system spells paths.

use std::io;
use std::path::{Component, Path, PathBuf, Prefix};

/// Whether a name such as `C:a` leads to another drive, even with no separator after the colon.
pub(crate) const HAS_DRIVES: bool = cfg!(windows);

/// `path` made absolute, with every symbolic link resolved, and spelled as agents record it.
///
/// Windows answers with `\\?\C:\shop`, which neither equals nor hashes like a recorded `C:\shop`.
pub(crate) fn canonical(path: &Path) -> io::Result<PathBuf> {
    let real = path.canonicalize()?;
    let mut parts = real.components();
    if let Some(Component::Prefix(prefix)) = parts.next()
        && let Prefix::VerbatimDisk(letter) = prefix.kind()
    {
        let mut plain = PathBuf::from(format!("{}:", char::from(letter)));
        plain.extend(parts);
        return Ok(plain);
    }
    Ok(real)
}
