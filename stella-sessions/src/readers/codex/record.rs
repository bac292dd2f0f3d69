//! The records of a rollout, each parsed only if it is asked for.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::head::{Head, Kind};
use crate::model::{Depth, LineTally};
use crate::records::{Line, Lines, Span, read_small, skim, unreadable, without_mark};
use crate::{Problem, ProblemKind};

/// What surrounds a payload.
#[derive(Deserialize)]
pub(super) struct Envelope<T> {
    pub payload: T,
}

/// One record, of which only the head has been read.
pub(super) struct Record<'a> {
    pub head: Head,
    /// Its line, unless the file is one JSON document.
    pub line: Option<u64>,
    pub span: Span,
    body: Body<'a>,
}

enum Body<'a> {
    Line(Line<'a>),
    InDocument(&'a [u8]),
}

impl<'a> Record<'a> {
    /// Its payload. One that cannot be parsed is reported.
    pub fn parse<T: Deserialize<'a>>(self) -> Option<T> {
        match self.body {
            Body::Line(line) if self.head.is_bare => line.skim(),
            Body::Line(line) => {
                // The payload is nearly always the last member.
                let payload = line.bytes.get(self.head.payload_at..line.bytes.len() - 1);
                payload.and_then(skim).or_else(|| line.skim().map(|Envelope { payload }| payload))
            }
            Body::InDocument(bytes) => serde_json::from_slice(bytes).ok(),
        }
    }

    /// Its payload, leaving it to be read or reported later.
    pub fn peek<T: Deserialize<'a>>(&self) -> Option<T> {
        skim(self.bytes()).map(|Envelope { payload }| payload)
    }

    /// As [`parse`](Self::parse), which is `Err` for a line that is not one record, and `Ok(None)`
    /// for a record of another shape.
    pub fn try_parse<T: Deserialize<'a>>(self) -> Result<Option<T>, NoRecord> {
        let bytes = self.bytes();
        let parsed = self.parse();
        if parsed.is_some() || Line::is_one_record(bytes) { Ok(parsed) } else { Err(NoRecord) }
    }

    /// Passes it over. It is reported if it is not one record or, unless only totals are wanted, if
    /// it is not valid.
    pub fn skip(self, depth: Depth) -> Result<(), NoRecord> {
        if depth.wants_every_event() || !Line::is_one_record(self.bytes()) {
            self.try_parse::<IgnoredAny>()?;
        }
        Ok(())
    }

    pub fn bytes(&self) -> &'a [u8] {
        match self.body {
            Body::Line(Line { bytes, .. }) | Body::InDocument(bytes) => bytes,
        }
    }
}

/// A line starts as a record and is not one. The whole records on it come next.
pub(super) struct NoRecord;

/// Hands `visit` each record of the rollout at `path`, until it breaks off.
pub(super) fn for_each(
    path: &Path,
    depth: Depth,
    tally: &mut LineTally,
    problems: &mut Vec<Problem>,
    visit: impl FnMut(Record<'_>) -> ControlFlow<()>,
) {
    if path.extension().is_some_and(|extension| extension == "json") {
        return problems.extend(for_each_in_document(path, tally, visit).err());
    }
    match Lines::open(path).map(|lines| lines.checked_for(depth)) {
        Ok(mut lines) => {
            for_each_line(&mut lines, visit);
            lines.finish(tally, problems);
        }
        Err(problem) => problems.push(problem),
    }
}

/// As [`for_each`], for a look at a rollout whose problems another read reports.
pub(super) fn glance(path: &Path, visit: impl FnMut(Record<'_>) -> ControlFlow<()>) {
    for_each(path, Depth::Totals, &mut LineTally::default(), &mut Vec::new(), visit);
}

fn for_each_line(lines: &mut Lines, mut visit: impl FnMut(Record<'_>) -> ControlFlow<()>) {
    let mut has_ordinals = true;
    while let Some(line) = lines.next_line() {
        let Some(head) = Head::scan(line.bytes, has_ordinals) else {
            // The parser says what is wrong with it.
            line.parse::<BTreeMap<String, IgnoredAny>>();
            continue;
        };
        has_ordinals = head.ordinal.is_some();
        let (number, span) = (Some(line.number), Span::of(&line));
        if visit(Record { head, line: number, span, body: Body::Line(line) }).is_break() {
            break;
        }
    }
}

/// The first Codex wrote a session as one JSON document.
fn for_each_in_document(
    path: &Path,
    tally: &mut LineTally,
    mut visit: impl FnMut(Record<'_>) -> ControlFlow<()>,
) -> Result<(), Problem> {
    #[derive(Deserialize)]
    struct Document<'a> {
        #[serde(borrow)]
        session: &'a RawValue,
        items: Vec<&'a RawValue>,
    }
    let file = read_small(path).map_err(|error| unreadable(path, &error))?;
    let Document { session, items } = serde_json::from_slice(without_mark(&file))
        .map_err(|error| Problem::new(ProblemKind::Malformed, path, error))?;
    for (index, value) in [session].into_iter().chain(items).enumerate() {
        let bytes = value.get().as_bytes();
        tally.total += 1;
        let Some(mut head) = Head::scan(bytes, false) else {
            tally.malformed += 1;
            continue;
        };
        if index == 0 {
            head.kind = Kind::Meta;
        }
        let span = Span::new((bytes.as_ptr().addr() - file.as_ptr().addr()) as u64, bytes.len());
        if visit(Record { head, line: None, span, body: Body::InDocument(bytes) }).is_break() {
            break;
        }
    }
    Ok(())
}
