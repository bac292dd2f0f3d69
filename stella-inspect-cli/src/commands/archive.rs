//! Keep the records before their agent deletes them.

use std::path::PathBuf;

use serde::Serialize;
use stella_sessions::archive::obstacle;
use stella_sessions::model::Depth;

use crate::error::{Error, Result};
use crate::query::{Query, Request};
use crate::terminal::{Cell, Column, Render, Screen, Table, format, style};
use crate::write::{self, Folder};

/// Copy the records of the sessions in scope to DIR, which --home then reads
///
/// It adds what is new, and never loses what it once kept. Logins are left out, and only you can
/// read the copy.
#[derive(Clone, Debug, clap::Args)]
#[command(after_help = "\
Examples:
  inspect archive ~/agent-archive --all
  inspect usage --all --home ~ --home ~/agent-archive")]
pub struct ArchiveQuery {
    /// The folder to keep them in; it is made if it is missing
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
}

#[derive(Debug, Serialize)]
pub struct Archived {
    pub folder: String,
    /// The workspace whose sessions were kept; `None` with `--all`.
    pub workspace: Option<String>,
    pub sessions: usize,
    #[serde(flatten)]
    pub tally: write::Tally,
}

impl Query for ArchiveQuery {
    type Answer = Archived;

    fn answer(&self, request: &Request<'_>) -> Result<Archived> {
        if request.machine.redactor.is_some() {
            return Err(Error::usage("an archive is an exact copy, so --redact cannot mask it")
                .hint("give --redact when you read it: `inspect last --redact --home DIR`"));
        }
        if let Some(why) = obstacle(&request.catalog, &request.machine.folder.join(&self.folder)) {
            return Err(Error::usage(format!(
                "cannot archive to {}: {why}",
                self.folder.display()
            ))
            .hint("name a new folder, or one that `inspect archive` has made"));
        }
        let folder = Folder::create(request, &self.folder)?;
        request.hint_at_scope();
        let (window, found) = (request.window, &request.found().sessions);
        // Only a read shows when a session started.
        let in_window = request.map(found, |it| {
            let started_in_time =
                || window.until.is_none() || window.saw(&request.peek(it, Depth::Totals));
            (window.may_hold(it) && started_in_time()).then_some(it)
        });
        let sessions = Vec::from_iter(in_window.into_iter().flatten());
        Ok(Archived {
            tally: write::keep(request, &folder, &sessions)?,
            folder: folder.path().to_string_lossy().into_owned(),
            workspace: request.workspace().map(|it| it.root().to_string_lossy().into_owned()),
            sessions: sessions.iter().filter(|found| found.listed).count(),
        })
    }
}

impl Render for Archived {
    fn text(&self, screen: &mut Screen<'_>) {
        let write::Tally { copied, unchanged, bytes, rewritten } = self.tally;
        let sessions = format::counted(self.sessions, "session");
        screen.wrapped(style::STRONG, &format!("{sessions} kept in {}", self.folder));
        let figures = format::dotted([
            Some(format!("{} copied", format::counted(copied, "file"))),
            Some(format::bytes(bytes)).filter(|_| copied > 0),
            Some(format!("{} unchanged", format::grouped(unchanged))),
            (rewritten > 0)
                .then(|| format!("{} rewritten, and kept both ways", format::grouped(rewritten))),
        ]);
        screen.wrapped(style::PLAIN, &figures);
        if let Some(workspace) = self.workspace.as_ref().filter(|_| self.sessions > 0) {
            screen.wrapped(
                style::FAINT,
                &format!("Only those of {workspace}; --all keeps every workspace's."),
            );
        }
    }

    fn table(&self) -> Option<Table> {
        let write::Tally { copied, unchanged, bytes, rewritten } = self.tally;
        let keys = ["copied", "unchanged", "bytes", "rewritten"];
        let mut table = Table::new(keys.map(|key| Column::right(key, key)));
        table.row([copied, unchanged, bytes, rewritten].map(Cell::count));
        Some(table)
    }
}
