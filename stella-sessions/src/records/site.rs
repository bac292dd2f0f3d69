//! Coming back to one record, in a session that spans files.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::{Excerpts, Line, Span, json, malformed, skim, unreadable, without_mark};
use crate::Problem;

/// Where a line is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    path: Arc<Path>,
    span: Span,
}

impl Site {
    pub fn line(line: &Line<'_>) -> Self {
        Self { path: line.origin().path, span: Span::of(line) }
    }

    /// Parses the record again. It borrows from `buffers`.
    pub fn parse<'a, T: Deserialize<'a>>(
        &self,
        buffers: &'a mut [Vec<u8>; 2],
    ) -> Result<T, Problem> {
        let [bytes, repaired] = buffers;
        let read = Excerpts::open(&self.path).and_then(|file| file.read(self.span));
        *bytes = read.map_err(|error| unreadable(&self.path, &error))?;
        let bytes = without_mark(bytes);
        let parsed = skim(bytes).map_or_else(|| json::parse(bytes, repaired), Ok);
        parsed.map_err(|error| malformed(&self.path, &error))
    }
}
