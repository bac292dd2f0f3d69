//! Reading records, with the account of those that are damaged or unknown.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;

use super::Builder;
use crate::model::Origin;
use crate::reader::contexts::Stored;
use crate::reader::json::Form;
use crate::reader::search::list_files;
use crate::reader::{Content, Json, Line, Lines, read_file};
use crate::records::{is_compressed, json};
use crate::{Problem, ProblemKind};

/// A session gets this many problems with single records. The rest are only counted.
const MOST_PROBLEMS: usize = 100;

/// One record that is not yet [parsed](Builder::parse): a line, a document, a row or an item of one.
#[derive(Debug)]
pub struct Record<'a>(Source<'a>);

#[derive(Debug)]
enum Source<'a> {
    Line(Line<'a>),
    Value(Json<'a>),
}

impl<'a> From<Json<'a>> for Record<'a> {
    fn from(json: Json<'a>) -> Self {
        Self(Source::Value(json))
    }
}

/// The piece of a file that is in memory, by which a value's place in the file is known.
#[derive(Clone, Debug)]
pub(super) struct Buffer {
    path: Arc<Path>,
    address: usize,
    length: usize,
    /// Where it starts in the file.
    offset: u64,
    /// Where each line of a document ends.
    newlines: Option<Vec<usize>>,
}

impl Buffer {
    fn new(path: &Arc<Path>, bytes: &[u8], offset: u64) -> Self {
        let (address, length) = (bytes.as_ptr().addr(), bytes.len());
        Self { path: Arc::clone(path), address, length, offset, newlines: None }
    }

    fn start_of(&self, value: Json<'_>) -> Option<usize> {
        let start = value.bytes().as_ptr().addr().checked_sub(self.address)?;
        (start + value.bytes().len() <= self.length).then_some(start)
    }
}

impl Builder {
    /// Gives `visit` each line of a transcript, which is streamed.
    pub fn each_line(&mut self, file: &Path, mut visit: impl FnMut(&mut Self, Record<'_>)) {
        let mut lines = match Lines::open(file) {
            Ok(lines) => lines.checked_for(self.depth),
            Err(problem) => return self.session.problems.push(problem),
        };
        let outer = self.buffer.take();
        let is_read_again = self.log.is_some() && !is_compressed(file);
        while let Some(line) = lines.next_line() {
            self.origin = line.origin();
            if is_read_again {
                self.buffer = Some(Buffer::new(&self.origin.path, line.bytes, line.offset));
            }
            visit(self, Record(Source::Line(line)));
        }
        lines.finish(&mut self.session.lines, &mut self.session.problems);
        self.buffer = outer;
    }

    /// Gives `visit` a file that is one JSON value. Each item of it that is
    /// [parsed](Self::parse) has its own line as its origin, and costs only itself if damaged.
    pub fn document(&mut self, file: &Path, visit: impl FnOnce(&mut Self, Json<'_>)) {
        let bytes = match read_file(file) {
            Ok(bytes) => bytes,
            Err(problem) => return self.session.problems.push(problem),
        };
        let path = Arc::from(file);
        let newlines = Some(memchr::memchr_iter(b'\n', &bytes).collect());
        let outer = self.buffer.replace(Buffer { newlines, ..Buffer::new(&path, &bytes, 0) });
        let document = self.record(Origin::line(&path, 1), &bytes);
        // The items before a tear or a fault can still be read, so the document is given anyway.
        self.parse::<serde::de::IgnoredAny>(document);
        visit(self, Json::new(&bytes));
        self.buffer = outer;
    }

    /// Counts a record that was read in another way, such as a row, and makes it the origin of
    /// what is described from now on.
    pub fn record<'a>(&mut self, origin: Origin, bytes: &'a [u8]) -> Record<'a> {
        self.origin = origin;
        self.session.lines.total += 1;
        Json::new(bytes).into()
    }

    /// A record as a `T`, which can be [`Json`] or borrow it. One that does not parse is reported.
    pub fn parse<'a, T: Deserialize<'a>>(&mut self, record: impl Into<Record<'a>>) -> Option<T> {
        let value = match record.into().0 {
            Source::Line(line) => return line.skim(),
            Source::Value(value) => value,
        };
        let mut first_line = None;
        if let Some(buffer @ Buffer { newlines: Some(newlines), .. }) = &self.buffer
            && let Some(start) = buffer.start_of(value)
        {
            let line = newlines.partition_point(|&newline| newline < start) as u64 + 1;
            (self.origin, first_line) = (Origin::line(&buffer.path, line), Some(line));
        }
        let error = match value.parse().map_or_else(|| serde_json::from_slice(value.bytes()), Ok) {
            Ok(parsed) => return Some(parsed),
            Err(error) => error,
        };
        self.session.lines.malformed += 1;
        let is_torn = error.is_eof() && first_line.is_some();
        let kind = if is_torn { ProblemKind::Torn } else { ProblemKind::Malformed };
        let within = if error.is_data() { 0 } else { error.line().saturating_sub(1) as u64 };
        let line = first_line.map(|line| line + within).or(self.origin.line);
        self.report(kind, &json::describe(&error), line);
        None
    }

    /// Counts a record whose type the reader does not know.
    pub fn unknown(&mut self, kind: &str) {
        self.session.count_unknown(kind);
    }

    /// Reports something about the current record that could not be read.
    pub fn problem(&mut self, kind: ProblemKind, message: &str) {
        self.report(kind, message, self.origin.line);
    }

    /// The record that is being described.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// Sets the record that is being described, for a reader that gathers records first.
    pub fn set_origin(&mut self, origin: Origin) {
        self.origin = origin;
    }

    /// As [`Search::files`](crate::reader::Search::files), while a session is read.
    pub fn files(
        &mut self,
        folder: &Path,
        depth: usize,
        keep: impl Fn(&str) -> bool,
    ) -> Vec<PathBuf> {
        list_files(folder, depth, &keep, &mut self.session.problems)
    }

    /// Runs `describe` within one transaction of a database. If a writer disturbs it, all that it
    /// described is undone and it runs again, so it should keep its own state within itself.
    #[cfg(feature = "sqlite")]
    pub fn database(
        &mut self,
        database: &crate::reader::sqlite::Database,
        mut describe: impl FnMut(&mut Self, &crate::reader::sqlite::Transaction<'_>),
    ) {
        let mut problems = Vec::new();
        let described = database.read(&mut problems, |transaction| {
            let mut attempt = self.clone();
            attempt.origin = Origin::file(database.path());
            describe(&mut attempt, transaction);
            attempt
        });
        if let Some(described) = described {
            *self = described;
        }
        self.session.problems.append(&mut problems);
    }

    /// `content` as the log keeps it: by its place in its file, where that is known.
    pub(super) fn store(&self, content: &Content<'_>) -> Stored {
        let value = match content.form() {
            Form::Text(text) => return Stored::Text(text.into()),
            Form::Json(value) => value,
        };
        let place = self.buffer.as_ref().and_then(|buffer| {
            Some((&buffer.path, buffer.offset + buffer.start_of(value)? as u64))
        });
        Stored::json(value, place)
    }

    fn report(&mut self, kind: ProblemKind, message: &str, line: Option<u64>) {
        let message = match (&self.origin.key, self.session.problems.len()) {
            (_, MOST_PROBLEMS) => "more records could not be read than are listed".to_owned(),
            (_, MOST_PROBLEMS..) => return,
            (Some(row), _) => format!("{row}: {message}"),
            (None, _) => message.to_owned(),
        };
        self.session
            .problems
            .push(Problem { line, ..Problem::new(kind, &self.origin.path, message) });
    }
}
