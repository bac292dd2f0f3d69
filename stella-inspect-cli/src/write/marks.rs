//! Changing the marks file.

use std::path::Path;

use stella_sessions::marks::Marks;

use super::{Folder, cannot_write};
use crate::error::Result;
use crate::query::Request;
use crate::query::marks::stored;

/// Applies `edit` to the user's marks under a lock, and stores the result in one step. If the file
/// cannot be read or `edit` fails, it stays as it was.
pub fn change<R>(request: &Request<'_>, edit: impl FnOnce(&mut Marks) -> Result<R>) -> Result<R> {
    let path = request.machine.marks_file();
    // A link, as into a folder of dotfiles, stays a link.
    let path = path.canonicalize().unwrap_or(path);
    let folder = Folder::create(request, path.parent().unwrap_or(Path::new(".")))?;
    let (name, failed) =
        (path.file_name().unwrap_or_default(), |error| cannot_write(&path, &error));
    let _lock = folder.lock("marks.lock").map_err(failed)?;
    let mut marks = stored(request.machine)?;
    let result = edit(&mut marks)?;
    folder.replace(name, marks.to_json().as_bytes()).map_err(failed)?;
    Ok(result)
}
