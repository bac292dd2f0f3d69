//! What was in a file after a turn?

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use stella_diff::FileMode;
use stella_journal::history::{Contents, FileAt, Loader};
use stella_sessions::Address;
use stella_sessions::model::Fidelity;

use super::Command;
use crate::error::{Error, Result};
use crate::query::{Query, Request};
use crate::terminal::{Render, Screen, style};

pub const COMMAND: Command = Command::new::<CatQuery>("cat", &[]);

/// What was in a file after a turn? A pipe gets its exact bytes.
#[derive(Clone, Debug, clap::Args, Deserialize, schemars::JsonSchema)]
#[command(after_help = "\
Examples:
  inspect cat last:2 src/cart.py
  inspect cat last:2 src/cart.py --strict > src/cart.py.old")]
pub struct CatQuery {
    /// The turn, or a session for its last turn
    pub target: String,
    /// The file, within the workspace
    pub path: String,
    /// Fail unless the bytes are exact
    #[arg(long)]
    #[serde(default)]
    pub strict: bool,
}

/// A file at the end of a turn.
#[derive(Debug, Serialize)]
pub struct File {
    pub address: Address,
    pub path: String,
    pub fidelity: Fidelity,
    /// Why it is not exact.
    pub reason: Option<String>,
    /// Whether it is a symbolic link, whose content is its target.
    pub symlink: bool,
    pub size: usize,
    /// The text, unless it is not UTF-8.
    pub content: Option<String>,
    #[serde(skip)]
    pub bytes: Arc<[u8]>,
}

impl Query for CatQuery {
    type Answer = File;

    fn answer(&self, request: &Request<'_>) -> Result<File> {
        request.with_loader(|loader| self.file(request, loader))
    }
}

impl CatQuery {
    fn file(&self, request: &Request<'_>, loader: &Loader<'_>) -> Result<File> {
        let located = request.locate(&self.target)?;
        let session = loader.read(located.found);
        let focus = located.select(&session)?;
        let turn = focus.turns().last().ok_or_else(|| {
            Error::not_found(format!("{} has no turns", focus.address()))
                .hint("`inspect` lists recent turns")
        })?;
        let address = Address::turn(&session.id, turn.number);
        let files = loader.files(&session);
        let path = files.work_tree().resolve(&request.folder(), &self.path)?;
        let is_here = request.found().sessions.iter().any(|found| found.id == session.id);
        let others = if is_here { request.found() } else { request.finder.found_anywhere() };
        let FileAt { contents, mode, fidelity, reason, .. } =
            files.file_after(turn.number, &path, &others.sessions);

        let refuse = |error: Error| reason.iter().fold(error, Error::hint);
        let bytes = match contents {
            Contents::Bytes(_) | Contents::TooLarge
                if self.strict && fidelity != Fidelity::Exact =>
            {
                let error = Error::failed(format!("{path} is not known exactly after {address}"));
                return Err(refuse(error).hint("without --strict it is printed as it was rebuilt"));
            }
            Contents::Bytes(bytes) => bytes,
            Contents::TooLarge => {
                return Err(Error::failed(format!("{path} is too large to print")));
            }
            Contents::Absent => {
                let error = Error::not_found(format!("no file {path} is recorded after {address}"));
                return Err(refuse(error).hint("it did not exist then, or git ignores it").hint(
                    format!("`inspect changes {address} --stat` lists what the turn changed"),
                ));
            }
            _ => {
                let error =
                    Error::not_found(format!("the content of {path} after {address} is unknown"));
                return Err(refuse(error)
                    .hint(format!("`inspect sessions --touching {path}` lists who changed it")));
            }
        };
        let content = str::from_utf8(&bytes).ok().map(str::to_owned);
        let (symlink, size) = (mode == FileMode::Symlink, bytes.len());
        Ok(File { address, path, fidelity, reason, symlink, size, content, bytes })
    }
}

impl Render for File {
    fn text(&self, screen: &mut Screen<'_>) {
        for (index, line) in self.bytes.split(|&byte| byte == b'\n').enumerate() {
            if index > 0 {
                screen.newline();
            }
            screen.put_bytes(style::PLAIN, line);
        }
        if self.symlink {
            screen.note(format!("{} is a symbolic link, and this is its target.", self.path));
        }
        if self.fidelity != Fidelity::Exact {
            let reason = self.reason.as_deref().unwrap_or_default();
            screen.note(format!("{} is approximate. {reason}", self.path));
        }
    }
}
