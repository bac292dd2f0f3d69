//! Telling a linked worktree by its path alone, since most are removed after use.

use std::path::{Path, PathBuf};

use super::spelling::{is_common_ground, native_path};

/// A linked worktree in one of the places where agents and people keep them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Worktree {
    /// Its top folder.
    pub top: PathBuf,
    /// The folder of its project, if the path tells.
    pub project: Option<PathBuf>,
}

impl Worktree {
    /// The worktree that `path` is in, by its spelling alone:
    ///
    /// - `PROJECT/.worktrees/NAME` or `PROJECT/.AGENT/worktrees/NAME`;
    /// - `PROJECT.worktrees/NAME`, `PROJECT-worktrees/NAME` or `PROJECT__worktrees/NAME`;
    /// - `HOME/.AGENT/worktrees/ID/NAME`, which names no project.
    pub fn around(path: &Path) -> Option<Self> {
        Self::around_under(Path::new(""), path)
    }

    /// As [`around`](Self::around), and `home` is a home wherever it is, such as a copy of one.
    pub(super) fn around_under(home: &Path, path: &Path) -> Option<Self> {
        let path = native_path(path);
        // A worktree can hold another, and the outermost leads to the project.
        path.ancestors().filter_map(|top| Self::at(top, &path, home)).last()
    }

    fn at(top: &Path, path: &Path, home: &Path) -> Option<Self> {
        let holder = top.parent()?;
        let (stem, above) =
            (holder.file_name()?.to_str()?.strip_suffix("worktrees")?, holder.parent()?);
        let project = match stem {
            "." => above.to_owned(),
            "" if above.file_name()?.as_encoded_bytes().starts_with(b".") => {
                above.parent()?.to_owned()
            }
            _ => above.join([".", "-", "__"].iter().find_map(|joint| stem.strip_suffix(joint))?),
        };
        if project != home && !is_common_ground(&project, Path::new("")) {
            return Some(Self { top: top.to_owned(), project: Some(project) });
        }
        let name = path.strip_prefix(top).ok()?.iter().next().filter(|_| stem.is_empty());
        Some(Self { top: name.map_or(top.to_owned(), |name| top.join(name)), project: None })
    }
}
