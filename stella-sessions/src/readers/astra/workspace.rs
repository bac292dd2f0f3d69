//! `workspace.yaml`, in the folder beside a journal: where a session ran and how it stands.

use std::error::Error;
use std::path::{Path, PathBuf};

use granit_parser::{Event, Parser, ScalarStyle};

use crate::model::{Checkout, Liveness, Session, Status};
use crate::records::{read_small, unreadable, without_mark};
use crate::{Problem, ProblemKind};

#[derive(Debug, Default)]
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
                Ok(bytes) => {
                    return Self::parse(&bytes).map_err(|why| {
                        Problem::new(ProblemKind::Malformed, path, format!("not valid YAML: {why}"))
                    });
                }
                Err(problem) if problem.kind == ProblemKind::Missing => {}
                Err(problem) => return Err(problem),
            }
        }
        Ok(Self::default())
    }

    /// Reads the texts at the top level, and passes over anything nested.
    fn parse(bytes: &[u8]) -> Result<Self, Box<dyn Error>> {
        let (mut workspace, mut depth, mut key) = (Self::default(), 0, None);
        for event in Parser::new_from_str(str::from_utf8(without_mark(bytes))?) {
            let (level, mut text) = (depth, None);
            match event?.0 {
                Event::MappingStart { .. } => depth += 1,
                Event::SequenceStart { .. } if level > 0 => depth += 1,
                Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                    depth -= 1;
                    continue;
                }
                Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. }
                    if ["", "~", "null", "Null", "NULL"].contains(&&*value) => {}
                Event::Scalar { value, .. } if level > 0 => text = Some(value.into_owned()),
                Event::Scalar { .. } | Event::SequenceStart { .. } => Err("it has no keys")?,
                Event::Alias { .. } => {}
                _ => continue,
            }
            // Keys and values take turns.
            if level == 1 {
                match key.take() {
                    None => key = Some(text.unwrap_or_default()),
                    Some(key) => workspace.set(&key, text),
                }
            }
        }
        Ok(workspace)
    }

    fn set(&mut self, key: &str, text: Option<String>) {
        match key {
            "cwd" => self.cwd = text.map(PathBuf::from),
            "git_root" => self.git_root = text.map(PathBuf::from),
            "git_branch" => self.git_branch = text,
            "status" => self.status = text,
            "summary" => self.summary = text,
            _ => {}
        }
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
