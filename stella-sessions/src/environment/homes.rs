//! The homes that are read as one, and where a recorded folder is among them.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{is_name, possible_ancestors, resolve};
use crate::Worktree;
use crate::archive::layout;
use crate::project::spelling::is_named_as_home;

/// No workspace lies deeper than this many folders, and each one more costs a look for each above it.
const DEEPEST_FOLDER: usize = 64;

/// One home folder.
#[derive(Clone, Debug)]
pub(super) struct Home {
    pub path: Arc<Path>,
    pub kind: Kind,
    pub variables: Arc<HashMap<OsString, OsString>>,
}

/// What a home is. Of two equal copies of a session, the one in the earlier kind is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    /// The user's own, where a recorded path means what it says.
    Own,
    /// A copy of a home, which can hold copies of its workspaces.
    Copy,
    /// An archive, which holds only records.
    Archive,
    /// Sessions that an archive set aside before they were rewritten.
    Earlier,
    /// A copy that an archive was made from. Only its workspaces are looked at.
    Origin,
}

impl Home {
    pub fn new(path: PathBuf, kind: Kind) -> Self {
        Self { path: path.into(), kind, variables: Arc::default() }
    }

    /// The home at `path`, and if it is an archive those that come with it.
    pub fn all_at(path: PathBuf) -> Vec<Self> {
        if !layout::is_archive(&path) {
            return vec![Self::new(path, Kind::Copy)];
        }
        let earlier = layout::earlier_homes(&path).into_iter().map(|it| (it, Kind::Earlier));
        let origins = layout::origins(&path).into_iter().map(|it| (it, Kind::Origin));
        let all = [(path, Kind::Archive)].into_iter().chain(earlier).chain(origins);
        all.map(|(path, kind)| Self::new(path, kind)).collect()
    }

    /// Whether `folder`, which lies under it, is there as a workspace or a part of one.
    fn has_workspace(&self, folder: &Path) -> bool {
        match self.kind {
            Kind::Copy | Kind::Origin => folder.is_dir(),
            Kind::Archive => folder.is_dir() && is_in_repository(folder, &self.path),
            Kind::Own | Kind::Earlier => false,
        }
    }

    /// The longest ending of `recorded` that is a folder in this archive, or else the archive.
    pub fn archived(&self, recorded: &Path) -> PathBuf {
        let names: Vec<_> = recorded.components().filter(is_name).take(DEEPEST_FOLDER).collect();
        let mut endings = (0..names.len()).map(|start| PathBuf::from_iter(&names[start..]));
        let found = endings.find(|ending| self.path.join(ending).is_dir());
        found.map_or_else(|| self.path.to_path_buf(), |ending| self.path.join(ending))
    }
}

/// Where `recorded` is among `homes`, which are in order of their kinds.
pub(super) fn locate(homes: &[Home], recorded: &Path) -> PathBuf {
    let found = match homes {
        [first, copies @ ..] if first.kind == Kind::Own => {
            in_own(&first.path, copies, recorded).or_else(|| in_copies(copies, recorded))
        }
        _ => in_copies(homes, recorded),
    };
    resolve(found.as_deref().unwrap_or(recorded))
}

/// A folder of another machine's home is the one that has the same path in the user's `own`.
fn in_own(own: &Path, copies: &[Home], recorded: &Path) -> Option<PathBuf> {
    let below = match copies.iter().find_map(|copy| recorded.strip_prefix(&copy.path).ok()) {
        Some(below) => below,
        None if copies.is_empty() || recorded.starts_with(own) || recorded.exists() => {
            return Some(recorded.to_owned());
        }
        None => {
            let home = possible_ancestors(recorded).filter(|it| is_named_as_home(it)).last()?;
            recorded.strip_prefix(home).ok()?
        }
    };
    // A folder that is gone from a repository is still that repository's.
    let folder = own.join(below);
    (folder.is_dir() || is_in_repository(&folder, own)).then_some(folder)
}

/// Whether `folder` is in a repository below `home`.
fn is_in_repository(folder: &Path, home: &Path) -> bool {
    let mut within = possible_ancestors(folder).take_while(|above| *above != home);
    within.any(|above| above.join(".git").exists())
}

/// The longest ending of `recorded` that one of the `copies` has.
fn in_copies(copies: &[Home], recorded: &Path) -> Option<PathBuf> {
    if copies
        .first()
        .is_none_or(|first| first.kind == Kind::Copy && recorded.starts_with(&first.path))
    {
        return None;
    }
    // The copy's own `.claude`, or a folder named like a worktree, is not what is meant.
    let worktree = Worktree::around(recorded);
    if let Some(project) = worktree.as_ref().and_then(|tree| tree.project.as_ref())
        && let Ok(below) = recorded.strip_prefix(project)
    {
        return Some(in_copies(copies, project)?.join(below));
    }
    let holder = worktree.as_ref().and_then(|tree| {
        tree.top.ancestors().find(|it| {
            it.file_name().is_some_and(|name| name.as_encoded_bytes().ends_with(b"worktrees"))
        })
    });
    let latest_start = holder.map_or(usize::MAX, |it| it.components().filter(is_name).count());
    let names: Vec<_> = recorded.components().filter(is_name).collect();
    // A folder that is gone is placed under the nearest ancestor that is not.
    (1..=names.len().min(DEEPEST_FOLDER)).rev().find_map(|end| {
        let mut found = (0..end.min(latest_start)).find_map(|start| {
            let ending = PathBuf::from_iter(&names[start..end]);
            let within =
                |home: &Home| Some(home.path.join(&ending)).filter(|it| home.has_workspace(it));
            copies.iter().find_map(within)
        })?;
        found.extend(&names[end..]);
        Some(found)
    })
}
