//! Looking into a folder without listing it all.

use std::io;
use std::path::Path;

/// The first answer that `pick` has for the path of something in `folder`, in no order.
///
/// The C library fetches hundreds of names at once, and the file system hashes each of them.
#[cfg(target_os = "linux")]
pub(crate) fn find_in_folder<T>(
    folder: &Path,
    mut pick: impl FnMut(&Path) -> Option<T>,
) -> io::Result<Option<T>> {
    use std::ffi::OsStr;
    use std::mem::MaybeUninit;
    use std::os::unix::ffi::OsStrExt;

    use rustix::fs::RawDir;

    let mut buffer = [MaybeUninit::uninit(); 512];
    let mut entries = RawDir::new(super::open_without_blocking(folder)?, &mut buffer);
    while let Some(Ok(entry)) = entries.next() {
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        if name != "."
            && name != ".."
            && let Some(answer) = pick(&folder.join(name))
        {
            return Ok(Some(answer));
        }
    }
    Ok(None)
}

/// The first answer that `pick` has for the path of something in `folder`, in no order.
#[cfg(not(target_os = "linux"))]
pub(crate) fn find_in_folder<T>(
    folder: &Path,
    mut pick: impl FnMut(&Path) -> Option<T>,
) -> io::Result<Option<T>> {
    Ok(folder.read_dir()?.flatten().find_map(|entry| pick(&entry.path())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_is_offered_once_until_one_is_picked() {
        let folder = tempfile::tempdir().unwrap();
        let paths = Vec::from_iter((1..=255).map(|length| folder.path().join("a".repeat(length))));
        paths.iter().for_each(|path| std::fs::write(path, "").unwrap());
        let mut offered = Vec::new();
        let none = find_in_folder(folder.path(), |path| {
            offered.push(path.to_owned());
            None::<()>
        });
        offered.sort();
        assert_eq!((none.unwrap(), &offered), (None, &paths));
        let is_last = |path: &Path| (path == paths[254]).then_some(7);
        assert_eq!(find_in_folder(folder.path(), is_last).unwrap(), Some(7));
    }
}
