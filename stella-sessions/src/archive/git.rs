//! Keeping a git directory that is pruned and repacked: every object and every ref that it has had.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use super::inputs::Input;
use super::walk::{files_under, if_present};
use super::{Needs, Step};
use crate::records::{Version, read_small};

/// The files of a git directory that are kept as any other file is.
pub(super) const SETTINGS: [&str; 3] = ["HEAD", "config", "objects/info/alternates"];
const PACKED_REFS: &str = "packed-refs";

/// What each ref's own file would hold, by its path.
type Refs = BTreeMap<PathBuf, Vec<u8>>;

pub(super) fn is_directory(folder: &Path) -> bool {
    folder.join("HEAD").is_file() && folder.join("objects").is_dir()
}

/// The refs are read before the objects are listed and written after they are copied, so that no
/// ref names an object which the copy lacks.
pub(super) fn needs(input: &Input, archive: &Path) -> io::Result<Needs> {
    let (Input { from, to, .. }, copy) = (input, archive.join(&input.to));
    // Git writes `packed-refs` before it deletes the loose files.
    let (loose, packed) = (loose_refs(from)?, if_present(read_small(&from.join(PACKED_REFS)))?);
    let kept_loose = loose_refs(&copy)?;
    let kept_packed = if_present(read_small(&copy.join(PACKED_REFS)))?;

    let mut needs = Needs::default();
    let missing = ["objects", "refs"].into_iter().filter(|folder| !copy.join(folder).is_dir());
    needs.steps.extend(missing.map(|folder| Step::Folder { to: to.join(folder) }));
    for object in objects(from)? {
        let size = |folder: &Path| Version::at(&folder.join(&object)).ok().map(|it| it.bytes);
        match size(&copy) {
            kept @ Some(_) if kept == size(from) => needs.unchanged += 1,
            _ => needs.steps.push(Step::Copy {
                from: from.join(&object),
                to: to.join(&object),
                only: None,
            }),
        }
    }

    let will_be_packed = packed_refs(packed.as_ref().or(kept_packed.as_ref()));
    let mut all = packed_refs(kept_packed.as_ref());
    all.extend(
        kept_loose.clone().into_iter().chain(packed_refs(packed.as_ref())).chain(loose.clone()),
    );
    for (name, content) in all {
        let is_loose = loose.contains_key(&name);
        let kept = kept_loose.get(&name).or(will_be_packed.get(&name).filter(|_| !is_loose));
        if kept == Some(&content) {
            needs.unchanged += u64::from(is_loose);
        } else {
            needs.steps.push(Step::Write { to: to.join(name), content });
        }
    }
    match packed {
        Some(_) if packed == kept_packed => needs.unchanged += 1,
        Some(content) => needs.steps.push(Step::Write { to: to.join(PACKED_REFS), content }),
        None => {}
    }
    Ok(needs)
}

/// The files that hold objects. A pack comes before its index, by which git finds it.
fn objects(git_dir: &Path) -> io::Result<Vec<PathBuf>> {
    let is_hex = |name: Option<&std::ffi::OsStr>| {
        name.is_some_and(|name| name.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit))
    };
    let has_extension = |file: &Path, extension| file.extension().is_some_and(|it| it == extension);
    let mut files = files_under(git_dir, "objects".as_ref())?;
    files.retain(|file| match file.parent().and_then(Path::file_name) {
        Some(folder) if folder == "pack" => {
            let is_finished =
                file.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"pack-"));
            is_finished && (has_extension(file, "pack") || has_extension(file, "idx"))
        }
        folder => is_hex(folder) && is_hex(file.file_name()),
    });
    files.sort_by_key(|file| has_extension(file, "idx"));
    Ok(files)
}

fn loose_refs(git_dir: &Path) -> io::Result<Refs> {
    let mut refs = Refs::new();
    for name in files_under(git_dir, "refs".as_ref())? {
        if name.extension().is_none_or(|it| it != "lock")
            && let Some(content) = if_present(read_small(&git_dir.join(&name)))?
            && !content.is_empty()
        {
            refs.insert(name, content);
        }
    }
    Ok(refs)
}

fn packed_refs(file: Option<&Vec<u8>>) -> Refs {
    let text = String::from_utf8_lossy(file.map_or(&[], Vec::as_slice));
    let refs = text.lines().filter_map(|line| line.split_once(' '));
    let refs = refs.filter(|(_, name)| name.starts_with("refs/") && !name.contains(".."));
    refs.map(|(id, name)| (name.into(), format!("{id}\n").into())).collect()
}
