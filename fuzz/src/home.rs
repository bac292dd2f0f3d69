//! One input as a home folder, since a session can span files.

use std::fs;
use std::path::{Component, Path};

use tempfile::TempDir;

use crate::database;

/// A line that starts so names the file, relative to the home, that the next lines are in.
const FILE_MARK: &[u8] = b"==> ";

/// Writes the files of `input` into a new scratch folder.
pub fn unpack(input: &[u8]) -> TempDir {
    let mut files: Vec<(&[u8], Vec<u8>)> = Vec::new();
    for line in input.split_inclusive(|&byte| byte == b'\n') {
        if let Some(name) = line.strip_prefix(FILE_MARK) {
            files.push((name.trim_ascii_end(), Vec::new()));
        } else if let Some((_, content)) = files.last_mut() {
            content.extend_from_slice(line);
        }
    }
    let home = tempfile::tempdir().expect("a scratch folder can be made");
    for (name, content) in files {
        // A name that the file system refuses only leaves that file out.
        let _ = write(home.path(), name, &content);
    }
    home
}

fn write(home: &Path, name: &[u8], content: &[u8]) -> Option<()> {
    let name = Path::new(str::from_utf8(name).ok()?);
    let stays_inside = name.components().all(|part| matches!(part, Component::Normal(_)));
    let path = stays_inside.then(|| home.join(name))?;
    fs::create_dir_all(path.parent()?).ok()?;
    if database::is_one(&path) {
        database::write(&path, content)
    } else {
        fs::write(path, content).ok()
    }
}
