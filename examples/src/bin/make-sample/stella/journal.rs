//! The work journal: snapshots of the workspace, made with git.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use jiff::Timestamp;
use serde::Serialize;

use crate::Result;

/// One file that a snapshot found changed.
#[derive(Serialize)]
pub struct FileChange {
    pub path: String,
    pub kind: &'static str,
    pub added: u32,
    pub removed: u32,
    diff: String,
}

pub struct Journal {
    git_dir: PathBuf,
    work_tree: PathBuf,
}

impl Journal {
    pub fn create(git_dir: PathBuf, work_tree: &Path) -> Result<Self> {
        // What `git init` writes depends on git's version and on the file system.
        for folder in ["objects", "refs"] {
            fs::create_dir_all(git_dir.join(folder))?;
        }
        fs::write(git_dir.join("HEAD"), "ref: refs/heads/main\n")?;
        fs::write(
            git_dir.join("config"),
            "[core]\n\trepositoryformatversion = 0\n\tbare = false\n",
        )?;
        Ok(Self { git_dir, work_tree: work_tree.to_owned() })
    }

    /// Adds the workspace as it stands to a session's history, if it has changed, and says how.
    pub fn snapshot(&self, session: &str, at: Timestamp) -> Result<Vec<FileChange>> {
        let git =
            |arguments: &[&str]| self.git(at, arguments).map(|output| output.trim().to_owned());
        let history = format!("refs/stella/{session}/tree");
        git(&["add", "--all", "--", ".", ":!.stella/private"])?;
        let tree = git(&["write-tree"])?;
        let parent = git(&["for-each-ref", "--format=%(objectname)", &history])?;
        let mut commit = vec!["commit-tree", "-m", "turn snapshot", &tree];
        let mut changes = Vec::new();
        if !parent.is_empty() {
            changes = self.changes(at, &parent, &tree)?;
            if changes.is_empty() {
                return Ok(changes);
            }
            commit.extend(["-p", &parent]);
        }
        git(&["update-ref", &history, &git(&commit)?])?;
        Ok(changes)
    }

    fn changes(&self, at: Timestamp, from: &str, to: &str) -> Result<Vec<FileChange>> {
        let counts = self.git(at, &["diff", "--no-renames", "--numstat", from, to])?;
        let changes = counts.lines().map(|line| {
            let [added, removed, path] = line.split('\t').collect::<Vec<_>>()[..] else {
                return Err(format!("git counted `{line}`").into());
            };
            let patch = self.git(at, &["diff", from, to, "--", path])?;
            let diff = patch.split_once('\n').map_or("", |(_, rest)| rest).to_owned();
            let kind = if diff.starts_with("new file") { "created" } else { "modified" };
            Ok(FileChange {
                path: path.to_owned(),
                kind,
                added: added.parse()?,
                removed: removed.parse()?,
                diff,
            })
        });
        changes.collect()
    }

    /// Leaves one pack, and nothing that only a writer needs.
    pub fn pack(&self) -> Result {
        fs::remove_file(self.git_dir.join("index"))?;
        let settings = ["-c", "pack.threads=1", "-c", "pack.writeReverseIndex=false"];
        self.git(Timestamp::UNIX_EPOCH, &[&settings[..], &["repack", "-adnq"]].concat()).map(drop)
    }

    fn git(&self, at: Timestamp, arguments: &[&str]) -> Result<String> {
        let mut git = Command::new("git");
        // With no home and no system file, no setting of the user's applies.
        git.env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| name.eq_ignore_ascii_case("PATH")));
        git.env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", &self.work_tree);
        for who in ["AUTHOR", "COMMITTER"] {
            git.env(format!("GIT_{who}_NAME"), "stella")
                .env(format!("GIT_{who}_EMAIL"), "stella@localhost");
            git.env(format!("GIT_{who}_DATE"), format!("@{} +0000", at.as_second()));
        }
        git.current_dir(&self.work_tree)
            .args(["-c", "core.logAllRefUpdates=false"])
            .args(arguments);
        let output = git.output().map_err(|error| format!("cannot run git: {error}"))?;
        if !output.status.success() {
            return Err(
                format!("git {arguments:?}: {}", String::from_utf8_lossy(&output.stderr)).into()
            );
        }
        Ok(String::from_utf8(output.stdout)?)
    }
}
