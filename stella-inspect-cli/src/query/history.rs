//! File history as a request asks for it.

use std::collections::HashMap;

use stella_journal::history::{self, Loader, PathError};
use stella_sessions::SessionRef;
use stella_sessions::model::Session;

use super::{LineSource, LineTotals, Request};
use crate::error::Error;

impl Request<'_> {
    /// Runs `work` with a loader that reads as this request does, and notes its problems.
    pub fn with_loader<R>(&self, work: impl FnOnce(&Loader<'_>) -> R) -> R {
        self.with_loader_about(None, work)
    }

    /// As [`with_loader`](Self::with_loader). If the question is about one session, what is wrong
    /// with the others that it reads is not noted.
    pub fn with_loader_about<R>(
        &self,
        subject: Option<&SessionRef>,
        work: impl FnOnce(&Loader<'_>) -> R,
    ) -> R {
        let read = |found: &SessionRef, depth| match subject {
            Some(subject) if subject.id != found.id => self.peek(found, depth),
            _ => self.read(found, depth),
        };
        let mut loader = Loader::new(self.catalog.environment()).with_reader(read);
        if let Some(workspace) = self.workspace() {
            loader = loader.with_workspace(workspace);
        }
        let result = work(&loader);
        self.report(loader.take_problems());
        result
    }
}

/// The files and lines that each own turn changed, by its number, and their sum.
pub fn line_totals(
    request: &Request<'_>,
    found: &SessionRef,
    outline: &Session,
) -> (HashMap<u32, LineTotals>, Option<LineTotals>) {
    let counted = request.with_loader(|loader| loader.line_totals(found, outline));
    let shown = |lines: history::LineTotals| LineTotals {
        files_touched: Some(lines.files),
        lines_added: Some(lines.added),
        lines_removed: Some(lines.removed),
        line_counts_source: Some(if lines.exact {
            LineSource::Changes
        } else {
            LineSource::PartialChanges
        }),
    };
    let turns = counted.turns.into_iter().map(|(number, lines)| (number, shown(lines)));
    (turns.collect(), counted.sum.map(shown))
}

/// Whether a session changed the file or folder that a person typed.
pub fn touches(request: &Request<'_>, found: &SessionRef, session: &Session, typed: &str) -> bool {
    request.with_loader(|loader| loader.touches(found, session, &request.folder(), typed))
}

impl From<PathError> for Error {
    fn from(error: PathError) -> Self {
        let message = error.to_string();
        match error {
            PathError::Outside { .. } => Self::not_found(message)
                .hint("give a path within it, or name another workspace with -C DIR"),
            PathError::NotRecorded { .. } => Self::not_found(message).hint(
                "`inspect changes last --stat` lists the files that the last session changed",
            ),
            PathError::Binary { path } => Self::failed(message)
                .hint(format!("`inspect sessions --touching {path}` lists who changed it")),
            _ => Self::failed(message),
        }
    }
}
