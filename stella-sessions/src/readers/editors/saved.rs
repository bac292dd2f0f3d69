//! A session's files, together with the function that describes them.

use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;

use crate::SessionRef;
use crate::context::Contexts;
use crate::model::{Depth, FileHistory, Session};
use crate::reader::{Builder, Format, Recording};

type Describe = Box<dyn Fn(&mut Builder) + Send + Sync>;

/// The recording of a session in any of an editor's layouts.
pub(in crate::readers) struct Saved {
    format: &'static Format,
    id: String,
    files: Vec<PathBuf>,
    /// What it depends on besides its files.
    pub inputs: Vec<PathBuf>,
    /// The time of its latest record, if that is known without reading it.
    pub last_active: Option<Timestamp>,
    /// Describes its [brief](Recording::brief), if it needs one.
    pub brief: Option<Describe>,
    describe: Describe,
}

impl Saved {
    pub fn new(
        format: &'static Format,
        id: &str,
        files: Vec<PathBuf>,
        describe: impl Fn(&mut Builder) + Send + Sync + 'static,
    ) -> Self {
        let (id, describe) = (id.to_owned(), Box::new(describe));
        Self { format, id, files, inputs: Vec::new(), last_active: None, brief: None, describe }
    }

    pub fn found(self, workspace: Option<PathBuf>) -> SessionRef {
        SessionRef::new(self.format.agent(), self.id.clone(), workspace, self)
    }

    /// As [`found`](Self::found), where other files tell the workspace.
    pub fn found_at(mut self, place: Option<&super::Located>) -> SessionRef {
        self.inputs.extend(place.iter().flat_map(|place| place.evidence.iter().cloned()));
        self.found(place.map(|place| place.folder.clone()))
    }

    fn run(&self, describe: &Describe, out: &mut Builder) {
        out.session().file_history = FileHistory::Edits;
        describe(out);
        out.session().updated_at = out.session().updated_at.max(self.last_active);
    }
}

impl Recording for Saved {
    fn files(&self) -> &[PathBuf] {
        &self.files
    }

    fn inputs(&self) -> Vec<PathBuf> {
        [&self.files[..], &self.inputs].concat()
    }

    fn read(&self, depth: Depth) -> Session {
        self.format.read(&self.id, depth, |out| self.run(&self.describe, out))
    }

    fn open(&self, depth: Depth) -> (Session, Box<dyn Contexts>) {
        self.format.open(&self.id, depth, |out| self.run(&self.describe, out))
    }

    fn brief(&self) -> Option<Session> {
        let brief = self.brief.as_ref()?;
        Some(self.format.read(&self.id, Depth::Totals, |out| self.run(brief, out)))
    }

    fn last_active(&self) -> Option<Timestamp> {
        self.last_active
    }

    /// Editors escape text twice or keep it in pieces, so the raw records rule no match out.
    fn any_raw(&self, _test: &mut dyn FnMut(&[u8]) -> bool) -> bool {
        true
    }
}

impl fmt::Debug for Saved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Saved").field("files", &self.files).finish_non_exhaustive()
    }
}
