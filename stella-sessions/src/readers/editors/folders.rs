//! The folders that editors work in, and how they name them.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use percent_encoding::percent_decode_str;

use crate::reader::{Json, Search, read_file};
use crate::{Environment, Scope};

/// A workspace, and the agent's files that tell it.
#[derive(Clone, Debug)]
pub(in crate::readers) struct Located {
    pub folder: PathBuf,
    pub evidence: Vec<PathBuf>,
}

impl Located {
    pub fn new(folder: impl Into<PathBuf>, evidence: impl IntoIterator<Item = PathBuf>) -> Self {
        Self { folder: folder.into(), evidence: evidence.into_iter().collect() }
    }
}

/// The folder in which an editor keeps its state for one workspace.
#[derive(Debug)]
pub(in crate::readers) struct State(pub PathBuf);

impl State {
    /// Those under an editor's `User` folder.
    pub fn all(search: &mut Search<'_>, user: &Path) -> Vec<Self> {
        let folder = user.join("workspaceStorage");
        let folders = if folder.is_dir() { search.folders(&folder) } else { Vec::new() };
        folders.into_iter().map(Self).collect()
    }

    /// The folder that was open, or the one that holds the file of a workspace of several.
    pub fn workspace(&self) -> Option<Located> {
        let file = self.0.join("workspace.json");
        let bytes = read_file(&file).ok()?;
        let path = |key| Json::new(&bytes).get(key).string().map(|uri| path_of(&uri));
        let around_file = || Some(path("workspace")?.rsplit_once(['/', '\\'])?.0.to_owned());
        Some(Located::new(path("folder").or_else(around_file)?, [file]))
    }
}

/// The path in a URI, on whatever machine. A path is given back as it is.
pub(in crate::readers) fn path_of(uri: &str) -> String {
    let Some((scheme, rest)) = uri.split_once("://") else { return uri.to_owned() };
    let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let path = percent_decode_str(path).decode_utf8_lossy();
    match path.as_bytes() {
        [b'/', drive, b':', ..] if drive.is_ascii_alphabetic() => path[1..].replace('/', "\\"),
        _ if scheme == "file" && !host.is_empty() => {
            format!("//{}{path}", percent_decode_str(host).decode_utf8_lossy())
        }
        _ => path.into_owned(),
    }
}

/// The folders that the question is about, and those above them. A name that was made from a
/// folder's path cannot be read back, but it can be compared with the names of these.
pub(in crate::readers) fn asked_about(environment: &Environment, scope: &Scope) -> Vec<Located> {
    let roots = scope.workspace().into_iter().flat_map(|workspace| workspace.roots());
    let start = scope.workspace().map(|workspace| workspace.start()).or(environment.folder());
    let folders = start.into_iter().flat_map(Path::ancestors).chain(roots.map(PathBuf::as_path));
    folders.map(|folder| Located::new(folder, None)).collect()
}

/// When a file was last written, for records that hold no time.
pub(in crate::readers) fn modified(file: &Path) -> Option<Timestamp> {
    file.metadata().and_then(|found| found.modified()).ok()?.try_into().ok()
}

pub(in crate::readers) fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}

pub(in crate::readers) fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().display().to_string()
}
