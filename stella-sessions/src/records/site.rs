//! Coming back to one record, in a session that spans files.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::{Excerpts, Line, Span, json, malformed, read_small, skim, unreadable, without_mark};
use crate::Problem;

/// Where a record is: on a line, or alone in its file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    path: Arc<Path>,
    span: Option<Span>,
}

impl Site {
    pub fn line(line: &Line<'_>) -> Self {
        Self { path: line.origin().path, span: Some(Span::of(line)) }
    }

    pub fn file(path: &Arc<Path>) -> Self {
        Self { path: Arc::clone(path), span: None }
    }

    /// Parses the record again. It borrows from `buffers`.
    pub fn parse<'a, T: Deserialize<'a>>(
        &self,
        buffers: &'a mut [Vec<u8>; 2],
    ) -> Result<T, Problem> {
        let [bytes, repaired] = buffers;
        let read = match self.span {
            Some(span) => Excerpts::open(&self.path).and_then(|file| file.read(span)),
            None => read_small(&self.path),
        };
        *bytes = read.map_err(|error| unreadable(&self.path, &error))?;
        let bytes = without_mark(bytes);
        let parsed = skim(bytes).map_or_else(|| json::parse(bytes, repaired), Ok);
        parsed.map_err(|error| malformed(&self.path, &error))
    }
}
