//! `workspace.yaml`, in the folder beside a journal: where a session ran and how it stands.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::model::{Checkout, Liveness, Session, Status};
use crate::records::{read_small, unreadable};
use crate::{Problem, ProblemKind};

#[derive(Debug, Default, Deserialize)]
pub(super) struct Workspace {
    cwd: Option<PathBuf>,
    git_root: Option<PathBuf>,
    git_branch: Option<String>,
    status: Option<String>,
    summary: Option<String>,
}

impl Workspace {
    /// Where it is for the session with this id and `journal`.
    pub fn path(journal: &Path, id: &str) -> PathBuf {
        journal.with_file_name(id).join("workspace.yaml")
    }

    /// Reads the first of `paths` that exists. With none, nothing is known.
    pub fn read(paths: &[PathBuf]) -> Result<Self, Problem> {
        for path in paths {
            match read_small(path).map_err(|error| unreadable(path, &error)) {
                Ok(bytes) => return Self::parse(&bytes, path),
                Err(problem) if problem.kind == ProblemKind::Missing => {}
                Err(problem) => return Err(problem),
            }
        }
        Ok(Self::default())
    }

    fn parse(bytes: &[u8], path: &Path) -> Result<Self, Problem> {
        serde_saphyr::from_slice(bytes).map_err(|error| {
            let message = format!("not valid YAML: {}", error.without_snippet());
            Problem::new(ProblemKind::Malformed, path, message)
        })
    }

    /// The folder that the session was started in.
    pub fn folder(&self) -> Option<&Path> {
        let folders = [&self.cwd, &self.git_root].into_iter().flatten();
        folders.map(PathBuf::as_path).find(|folder| !folder.as_os_str().is_empty())
    }

    pub fn checkout(&self) -> Option<Checkout> {
        Some(Checkout { branch: Some(self.git_branch.clone()?), ..Checkout::default() })
    }

    /// Adds what the journal does not say of `session`, and settles its status.
    pub fn complete(self, session: &mut Session) {
        session.workspace = self.folder().map(Path::to_owned);
        session.checkout.branch = session.checkout.branch.take().or(self.git_branch);
        session.summary = self.summary.filter(|summary| !summary.trim().is_empty());
        let status = self.status.as_deref();
        if status == Some("completed") {
            session.liveness = Liveness::Ended;
        }
        session.derive_status();
        session.status = match status {
            Some("completed") => session.status.or(Some(Status::Complete)),
            Some("error" | "failed") => Some(Status::Error),
            Some("cancelled" | "interrupted") => Some(Status::Cancelled),
            // A crash leaves `active` too.
            _ => session.status,
        };
    }
}
