//! The machine as the readers see it.

mod homes;

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use self::homes::Home;
pub(crate) use self::homes::Kind;
use crate::model::Session;
use crate::native_path;
use crate::platform::paths::canonical;
use crate::process::{ProcessProbe, SystemProbe};
use crate::project::spelling::{is_named_as_home, native_folder, normal_forms};

/// Linux opens no path of more bytes than this.
const LONGEST_PATH: usize = 4096;

/// The home folder, the environment variables and the process probe. Readers use nothing else of
/// the machine, so a test or a backup can stand in for it. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Environment {
    /// The home that a reader looks in.
    home: Home,
    /// That home and those that are read with it, in order of their kinds.
    homes: Arc<[Home]>,
    folder: Option<Arc<Path>>,
    probe: Arc<dyn ProcessProbe>,
}

impl Environment {
    /// The current user's home and this process's variables.
    pub fn current() -> Self {
        let path = resolve(&std::env::home_dir().unwrap_or_else(|| ".".into()));
        let variables = Arc::new(std::env::vars_os().collect());
        Self::of(vec![Home { variables, ..Home::new(path, Kind::Own) }])
    }

    /// A copy of a home folder, such as a backup or an [archive](crate::archive), with no variables
    /// set. Recorded workspaces are [looked for](Self::locate) under it.
    pub fn at(home: impl AsRef<Path>) -> Self {
        Self::of(Home::all_at(resolve(home.as_ref())))
    }

    fn of(homes: Vec<Home>) -> Self {
        let probe = Arc::new(SystemProbe::default());
        Self { home: homes[0].clone(), homes: homes.into(), folder: None, probe }
    }

    /// The same, read as one with the homes of `other`. A [`Catalog`](crate::Catalog) then finds a
    /// session that is in several of them once, and reads its longest copy.
    ///
    /// ```no_run
    /// use stella_sessions::{Catalog, Environment, Scope};
    ///
    /// let both = Environment::current().and(&Environment::at("/mnt/backup/agents"));
    /// println!("{} sessions", Catalog::new(both).discover(&Scope::All).sessions.len());
    /// ```
    #[must_use]
    pub fn and(self, other: &Self) -> Self {
        let mut homes = Vec::from_iter(self.homes.iter().chain(&*other.homes).cloned());
        homes.sort_by_key(|home| home.kind);
        let mut seen = std::collections::HashSet::new();
        homes.retain(|home| seen.insert(home.path.clone()));
        Self { home: homes[0].clone(), homes: homes.into(), ..self }
    }

    /// The same, with one variable set.
    #[must_use]
    pub fn with_variable(mut self, name: &str, value: impl Into<OsString>) -> Self {
        Arc::make_mut(&mut self.home.variables).insert(name.into(), value.into());
        let listed = Arc::make_mut(&mut self.homes).iter_mut();
        listed
            .filter(|home| home.path == self.home.path)
            .for_each(|home| *home = self.home.clone());
        self
    }

    /// The same, as seen from `folder`. Records that an agent keeps in a workspace and lists
    /// nowhere are then found there, even when every workspace is in scope.
    #[must_use]
    pub fn with_folder(self, folder: &Path) -> Self {
        let folder = self.locate(&resolve(folder));
        let belongs =
            self.homes.iter().any(|home| home.kind != Kind::Copy || folder.starts_with(&home.path));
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

    /// The home folder. Of several, that is the user's own or else the first.
    pub fn home(&self) -> &Path {
        &self.home.path
    }

    /// The same for each home that is read, with that as its [home](Self::home).
    pub fn homes(&self) -> impl Iterator<Item = Self> {
        let read = self.homes.iter().filter(|home| home.kind != Kind::Origin);
        read.map(|home| Self { home: home.clone(), ..self.clone() })
    }

    /// Whether the home is a [copy](Self::at), such as a backup, and so perhaps another machine's.
    pub fn is_copy(&self) -> bool {
        self.home.kind != Kind::Own
    }

    /// Whether the home is an [archive](crate::archive), which no agent writes to.
    pub fn is_archive(&self) -> bool {
        matches!(self.home.kind, Kind::Archive | Kind::Earlier)
    }

    pub(crate) fn kind(&self) -> Kind {
        self.home.kind
    }

    /// The folders of the homes that are of these `kinds`.
    pub(crate) fn paths_of(&self, kinds: &[Kind]) -> impl Iterator<Item = &Path> {
        self.homes.iter().filter(|home| kinds.contains(&home.kind)).map(|home| &*home.path)
    }

    /// Whether `folder` is one of the homes, or the home that an archive's sessions were in.
    pub(crate) fn is_home(&self, folder: &Path) -> bool {
        self.homes.iter().any(|home| *home.path == *folder)
            || self.is_archive() && is_named_as_home(folder)
    }

    /// The same, with the `archive` as its home, and without what that has set aside.
    pub(crate) fn beside(&self, archive: &Path) -> Self {
        Self { home: Home::new(archive.to_owned(), Kind::Archive), ..self.clone() }
    }

    /// The environment in which to look for the workspace of `session`. That is the home which it
    /// was read from, if that has the workspace: two machines can have different ones of one name.
    #[must_use]
    pub fn of_session(&self, session: &Session) -> Self {
        let home = self.homes.iter().find(|home| Some(&home.path) == session.home.as_ref());
        let (Some(home), Some(recorded)) = (home, &session.workspace) else { return self.clone() };
        let alone = Self { home: home.clone(), homes: [home.clone()].into(), ..self.clone() };
        let folder = alone.locate(recorded);
        let has_it = home.kind == Kind::Copy && folder.starts_with(&home.path) && folder.is_dir();
        if has_it { alone } else { self.clone() }
    }

    /// The path that a variable holds, if it is set.
    pub fn variable(&self, name: &str) -> Option<&Path> {
        self.home.variables.get(std::ffi::OsStr::new(name)).map(Path::new)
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
    ///
    /// Of several homes, the first that has the folder is taken. In the user's own that is also a
    /// folder with the same path from another machine's home. An archive holds no workspaces.
    pub fn locate(&self, recorded: &Path) -> PathBuf {
        by_spelling(recorded, &|path| homes::locate(&self.homes, path))
    }

    /// Where this one [home](Self::home) has the records that an agent keeps inside the `recorded`
    /// folder. It differs from [`locate`](Self::locate) in an archive, and among several homes.
    pub fn locate_records(&self, recorded: &Path) -> PathBuf {
        match self.home.kind {
            Kind::Own => self.locate(recorded),
            Kind::Archive | Kind::Earlier => {
                by_spelling(recorded, &|path| self.home.archived(path))
            }
            _ => {
                by_spelling(recorded, &|path| homes::locate(std::slice::from_ref(&self.home), path))
            }
        }
    }
}

/// What `locate` gives for the spelling of `recorded` of which most exists, and for the composed
/// one if none has more.
fn by_spelling(recorded: &Path, locate: &dyn Fn(&Path) -> PathBuf) -> PathBuf {
    let recorded = normalise(&native_folder(recorded));
    let Some([composed, decomposed]) = normal_forms(&recorded) else { return locate(&recorded) };
    let located = [recorded, decomposed, composed].map(|path| locate(&path));
    let missing = |path: &PathBuf| possible_ancestors(path).position(Path::exists);
    located.into_iter().rev().min_by_key(missing).unwrap_or_default()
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
