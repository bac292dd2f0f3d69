//! What a repository's plain files tell of it. Nothing here reads git's objects.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Environment;
use crate::environment::possible_ancestors;
use crate::records::read_small;

/// The top of the git work tree that holds `folder`. The search stops short of the home folder,
/// since a repository of dotfiles there is not the workspace of everything under it.
pub(super) fn work_tree<'a>(environment: &Environment, folder: &'a Path) -> Option<&'a Path> {
    let mut within = possible_ancestors(folder)
        .take_while(|above| *above == folder || !environment.is_home(above));
    within.find(|above| above.join(".git").exists())
}

/// The folder of git's that all work trees of one repository share.
pub(super) struct CommonDir(PathBuf);

impl CommonDir {
    /// That of the work tree whose top is `root`.
    pub fn of(environment: &Environment, root: &Path) -> Self {
        let linked = |file: &Path, prefix: &str| {
            let path = file.parent()?.join(text(file)?.strip_prefix(prefix)?.trim());
            Some(environment.locate(&path))
        };
        let own = root.join(".git");
        let common = linked(&own, "gitdir:").and_then(|git| linked(&git.join("commondir"), ""));
        Self(common.unwrap_or(own))
    }

    /// The repository's main work tree. A bare repository has none.
    pub fn main_work_tree(&self) -> Option<&Path> {
        self.0.parent().filter(|_| self.0.ends_with(".git"))
    }

    /// The folder that stands for the repository: its main work tree, or else the bare repository.
    pub fn project(&self) -> &Path {
        let is_hidden =
            self.0.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"."));
        self.0.parent().filter(|_| is_hidden).unwrap_or(&self.0)
    }

    /// The linked work trees that git still lists, whether or not they exist.
    pub fn linked_work_trees(&self, environment: &Environment) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.0.join("worktrees")).into_iter().flatten().flatten();
        let tops = entries.filter_map(|entry| {
            let link = text(&entry.path().join("gitdir"))?;
            Some(environment.locate(entry.path().join(link.trim()).parent()?))
        });
        tops.collect()
    }

    /// The URLs of its remotes.
    pub fn remotes(&self) -> Vec<String> {
        let config = text(&self.0.join("config")).unwrap_or_default();
        let settings = config.lines().filter_map(|line| line.split_once('='));
        let urls = settings.filter(|(name, _)| name.trim() == "url");
        urls.map(|(_, url)| url.trim().trim_matches('"').to_owned()).collect()
    }

    /// The text in which git names the commits that were checked out, fetched or packed as refs.
    pub fn named_commits(&self) -> String {
        let files = ["logs/HEAD", "packed-refs", "FETCH_HEAD"];
        files.iter().filter_map(|file| text(&self.0.join(file))).collect()
    }

    /// Whether it holds `commit` as a file of its own, as it does until the commit is packed.
    pub fn has_loose(&self, commit: &str) -> bool {
        let Some((folder, file)) = commit.split_at_checked(2) else { return false };
        commit.bytes().all(|byte| byte.is_ascii_hexdigit())
            && self.0.join("objects").join(folder).join(file).is_file()
    }
}

/// What the URLs of one remote have in common, whether by HTTPS or by SSH: `host/owner/name`.
pub(super) fn remote_key(url: &str) -> String {
    let url = url.split_once("://").map_or(url, |(_, rest)| rest);
    let url = url.split_once('@').map_or(url, |(_, rest)| rest);
    url.trim_end_matches('/').trim_end_matches(".git").replace(':', "/").to_lowercase()
}

fn text(file: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&read_small(file).ok()?).into_owned())
}
