//! The machine as the readers see it.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::platform::paths::canonical;
use crate::process::{ProcessProbe, SystemProbe};
use crate::project::spelling::{native_folder, normal_forms};
use crate::{Worktree, native_path};

/// No workspace lies deeper than this many folders, and each one more costs a look for each above it.
const DEEPEST_FOLDER: usize = 64;
/// Linux opens no path of more bytes than this.
const LONGEST_PATH: usize = 4096;

/// The home folder, the environment variables and the process probe. Readers use nothing else of
/// the machine, so a test or a backup can stand in for it. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Environment {
    home: Arc<Path>,
    variables: Arc<HashMap<OsString, OsString>>,
    relocated: bool,
    folder: Option<Arc<Path>>,
    probe: Arc<dyn ProcessProbe>,
}

impl Environment {
    /// The current user's home and this process's variables.
    pub fn current() -> Self {
        let home = std::env::home_dir().unwrap_or_else(|| ".".into());
        Self {
            variables: Arc::new(std::env::vars_os().collect()),
            relocated: false,
            ..Self::at(home)
        }
    }

    /// A copy of a home folder, such as a backup, with no variables set. Recorded workspaces are
    /// [looked for](Self::locate) under it.
    pub fn at(home: impl AsRef<Path>) -> Self {
        Self {
            home: resolve(home.as_ref()).into(),
            variables: Arc::default(),
            relocated: true,
            folder: None,
            probe: Arc::new(SystemProbe::default()),
        }
    }

    /// The same, with one variable set.
    #[must_use]
    pub fn with_variable(mut self, name: &str, value: impl Into<OsString>) -> Self {
        Arc::make_mut(&mut self.variables).insert(name.into(), value.into());
        self
    }

    /// The same, as seen from `folder`. Records that an agent keeps in a workspace and lists
    /// nowhere are then found there, even when every workspace is in scope.
    #[must_use]
    pub fn with_folder(self, folder: &Path) -> Self {
        let folder = self.locate(&resolve(folder));
        let belongs = !self.relocated || folder.starts_with(&self.home);
        Self { folder: belongs.then(|| folder.into()), ..self }
    }

    /// The folder that it is [seen from](Self::with_folder), unless that is outside a copied home.
    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// The same, asking `probe` about processes.
    #[must_use]
    pub fn with_probe(self, probe: impl ProcessProbe + 'static) -> Self {
        Self { probe: Arc::new(probe), ..self }
    }

    /// The home folder.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// Whether the home is a [copy](Self::at), such as a backup, and so perhaps another machine's.
    pub fn is_copy(&self) -> bool {
        self.relocated
    }

    /// The path that a variable holds, if it is set.
    pub fn variable(&self, name: &str) -> Option<&Path> {
        self.variables.get(std::ffi::OsStr::new(name)).map(Path::new)
    }

    /// What to ask about processes.
    pub fn probe(&self) -> &dyn ProcessProbe {
        &*self.probe
    }

    /// Where a recorded folder is now.
    ///
    /// In a [copy of a home](Self::at) that is the longest ending of the path that exists under
    /// the copy: `/home/dev/shop` becomes `COPY/shop`. Otherwise it is the path itself, with
    /// symbolic links resolved as far as it exists. A path of Windows is first
    /// [spelled for this system](native_path), and accents are composed as the folder's are.
    pub fn locate(&self, recorded: &Path) -> PathBuf {
        let recorded = normalise(&native_folder(recorded));
        let Some([composed, decomposed]) = normal_forms(&recorded) else {
            return self.locate_spelling(&recorded);
        };
        // The spelling of which most exists, and the composed one if none has more.
        let located = [recorded, decomposed, composed].map(|path| self.locate_spelling(&path));
        let missing = |path: &PathBuf| possible_ancestors(path).position(Path::exists);
        located.into_iter().rev().min_by_key(missing).unwrap_or_default()
    }

    fn locate_spelling(&self, recorded: &Path) -> PathBuf {
        if self.relocated && !recorded.starts_with(&self.home) {
            // The copy's own `.claude`, or a folder named like a worktree, is not what is meant.
            let worktree = Worktree::around(recorded);
            if let Some(project) = worktree.as_ref().and_then(|tree| tree.project.as_ref())
                && let Ok(below) = recorded.strip_prefix(project)
            {
                return resolve(&self.locate_spelling(project).join(below));
            }
            let holder = worktree.as_ref().and_then(|tree| {
                tree.top.ancestors().find(|it| {
                    it.file_name()
                        .is_some_and(|name| name.as_encoded_bytes().ends_with(b"worktrees"))
                })
            });
            let latest_start =
                holder.map_or(usize::MAX, |it| it.components().filter(is_name).count());
            let names: Vec<_> = recorded.components().filter(is_name).collect();
            // A folder that is gone is placed under the nearest ancestor that is not.
            for end in (1..=names.len().min(DEEPEST_FOLDER)).rev() {
                let endings =
                    (0..end.min(latest_start)).map(|start| PathBuf::from_iter(&names[start..end]));
                let mut copies = endings.map(|ending| self.home.join(ending));
                if let Some(mut found) = copies.find(|copy| copy.is_dir()) {
                    found.extend(&names[end..]);
                    return resolve(&found);
                }
            }
        }
        resolve(recorded)
    }
}

/// `path` made absolute, with symbolic links resolved in as much of it as exists.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    let path = native_path(path);
    let path = std::path::absolute(&path).unwrap_or_else(|_| path.into_owned());
    let resolved = possible_ancestors(&path).find_map(|ancestor| {
        let mut real = canonical(ancestor).ok()?;
        real.extend(path.strip_prefix(ancestor).ok()?);
        Some(real)
    });
    normalise(&resolved.unwrap_or(path))
}

/// The ancestors of `path` that are short enough to exist. A record can hold a path of any length.
pub(crate) fn possible_ancestors(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().skip_while(|ancestor| ancestor.as_os_str().len() > LONGEST_PATH)
}

/// `path` without `.` and `..`, worked out from its text alone.
pub(crate) fn normalise(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(plain.pop()),
            other => plain.push(other),
        }
    }
    plain
}

fn is_name(component: &Component<'_>) -> bool {
    matches!(component, Component::Normal(_))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recorded_folder_maps_to_its_longest_ending_in_the_copy() {
        let copy = tempfile::tempdir().unwrap();
        let environment = Environment::at(copy.path());
        let home = environment.home();
        std::fs::create_dir_all(home.join("shop")).unwrap();
        std::fs::create_dir_all(home.join("work/shop")).unwrap();
        let locate = |path: &str| environment.locate(Path::new(path));
        assert_eq!(locate("/users/dev/shop"), home.join("shop"));
        assert_eq!(locate("/users/dev/work/shop"), home.join("work/shop"));
        assert_eq!(locate("/users/dev/shop/gone"), home.join("shop/gone"));
        assert_eq!(locate("/users/dev/gone"), Path::new("/users/dev/gone"));
        assert_eq!(locate("/users/../../../shop"), home.join("shop"));

        let endless = "a/".repeat(200_000);
        assert!(locate(&format!("/users/dev/shop/{endless}")) == home.join("shop").join(endless));
    }
}
