//! The records of a rollout, each parsed only if it is asked for.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;

use memchr::memchr;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::head::{Head, Kind};
use crate::model::{Depth, LineTally};
use crate::records::scan::Scanner;
use crate::records::{Line, Lines, Span, read_small, unreadable, without_mark};
use crate::{Problem, ProblemKind};

/// A shorter line is parsed as it is.
const WORTH_ABRIDGING: usize = 2048;
/// What is kept of a long string. Codex's headers and messages fit in it.
const ABRIDGED_STRING: usize = 400;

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
    scratch: &'a mut Vec<u8>,
}

enum Body<'a> {
    Line(Line<'a>),
    InDocument(&'a [u8]),
}

impl<'a> Body<'a> {
    fn parse<T: Deserialize<'a>>(self, is_bare: bool) -> Option<T> {
        match self {
            Self::Line(line) if is_bare => line.parse(),
            Self::Line(line) => line.parse().map(|Envelope { payload }| payload),
            Self::InDocument(bytes) => serde_json::from_slice(bytes).ok(),
        }
    }
}

impl<'a> Record<'a> {
    /// Its payload. One that cannot be parsed is reported.
    pub fn parse<T: Deserialize<'a>>(self) -> Option<T> {
        self.body.parse(self.head.is_bare)
    }

    /// As [`parse`](Self::parse), and quicker, for a payload that keeps no raw JSON.
    pub fn skim<T: Deserialize<'a>>(self) -> Option<T> {
        match self.body {
            Body::Line(line) if !self.head.is_bare => {
                line.skim().map(|Envelope { payload }| payload)
            }
            body => body.parse(self.head.is_bare),
        }
    }

    /// Its payload, of whose long strings only the start is needed for totals.
    pub fn parse_for<T: Deserialize<'a>>(self, depth: Depth) -> Option<T> {
        let Self { head, body, scratch, .. } = self;
        if let Body::Line(line) = &body
            && !depth.wants_events()
            && line.bytes.len() > WORTH_ABRIDGING
            && let Ok(Envelope { payload }) = serde_json::from_slice(abridge(line.bytes, scratch))
        {
            return Some(payload);
        }
        body.parse(head.is_bare)
    }

    /// Passes it over. Unless only totals are wanted, it is reported if it is not valid.
    pub fn skip(self, depth: Depth) {
        if depth.wants_events() {
            self.parse::<IgnoredAny>();
        }
    }
}

/// Hands `visit` each record of the rollout at `path`, until it breaks off.
pub(super) fn for_each(
    path: &Path,
    tally: &mut LineTally,
    problems: &mut Vec<Problem>,
    visit: impl FnMut(Record<'_>) -> ControlFlow<()>,
) {
    if path.extension().is_some_and(|extension| extension == "json") {
        return problems.extend(for_each_in_document(path, tally, visit).err());
    }
    match Lines::open(path) {
        Ok(mut lines) => {
            for_each_line(&mut lines, visit);
            lines.finish(tally, problems);
        }
        Err(problem) => problems.push(problem),
    }
}

fn for_each_line(lines: &mut Lines, mut visit: impl FnMut(Record<'_>) -> ControlFlow<()>) {
    let (scratch, mut has_ordinals) = (&mut Vec::new(), true);
    while let Some(line) = lines.next_line() {
        let Some(head) = Head::scan(line.bytes, has_ordinals) else {
            // The parser says what is wrong with it.
            line.parse::<BTreeMap<String, IgnoredAny>>();
            continue;
        };
        has_ordinals = head.ordinal.is_some();
        let (number, span) = (Some(line.number), Span::of(&line));
        if visit(Record { head, line: number, span, body: Body::Line(line), scratch }).is_break() {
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
        let (body, scratch) = (Body::InDocument(bytes), &mut Vec::new());
        if visit(Record { head, line: None, span, body, scratch }).is_break() {
            break;
        }
    }
    Ok(())
}

/// `line` with its long strings cut short, which is far quicker to make than to parse them.
fn abridge<'a>(mut line: &[u8], short: &'a mut Vec<u8>) -> &'a [u8] {
    short.clear();
    let mut scanned = 0;
    while let Some(start) = memchr(b'"', &line[scanned..]).map(|quote| scanned + quote) {
        let Ok(string) = Scanner::new(&line[start..]).value() else { break };
        scanned = start + string.bytes().len();
        if let Some(kept) = kept_of(string.word()) {
            short.extend_from_slice(&line[..=start + kept]);
            short.push(b'"');
            (line, scanned) = (&line[scanned..], 0);
        }
    }
    short.extend_from_slice(line);
    short
}

/// How much to keep of a string with this content, if not all.
fn kept_of(content: &[u8]) -> Option<usize> {
    const LONGEST_ESCAPE: usize = 6;

    // JSON in a string has to stay whole to be parsed, and the exit code comes last in it.
    let holds_json = content.starts_with(b"{") && !content.starts_with(br#"{\"chunk_id\""#);
    if content.len() <= ABRIDGED_STRING || holds_json {
        return None;
    }
    (LONGEST_ESCAPE..ABRIDGED_STRING).rev().find(|&end| {
        let starts_character = content[end] & 0xC0 != 0x80;
        starts_character && !content[end - LONGEST_ESCAPE..end].contains(&b'\\')
    })
}
