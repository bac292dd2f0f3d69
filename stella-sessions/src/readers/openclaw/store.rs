//! The tables that hold transcripts. The same database holds logins, which no query names.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use super::pi::Header;
use crate::ProblemKind;
use crate::model::Origin;
use crate::reader::sqlite::{Cell, Query, Transaction};
use crate::reader::{Json, Table};

const EVENTS: &str = "transcript_events";
const EVENT: [&str; 3] = ["seq", "event_json", "event_zstd"];
const OF_SESSION: &str = "WHERE session_id = ?1";
/// A row or an archive that unpacks to more is not read.
const LARGEST: u64 = 128 << 20;

static WINDOWS: Query<1> = Query::new("session_windows", ["session_id"], "");
static PREVIOUS: Query<1> = Query::new("session_windows", ["previous_session_id"], OF_SESSION);
static ENTRIES: Query<3> = Query::new(EVENTS, EVENT, "WHERE session_id = ?1 ORDER BY seq");
static LATEST: Query<3> = Query::new(EVENTS, EVENT, "WHERE session_id = ?1 ORDER BY seq DESC");
/// Where cold, reset and deleted sessions go: a table, its sessions, and one's lines of entries.
static ARCHIVES: [(&str, Query<1>, Query<1>); 2] =
    [archive("session_transcript_cold_archives"), archive("session_transcript_archives")];

/// The tables that may be copied. A transcript that is rewritten is numbered anew.
pub(super) static TABLES: [Table; 4] = [
    Table::new("session_windows"),
    Table::new(EVENTS).with_key(&["session_id", "seq", "created_at"]),
    Table::new("session_transcript_cold_archives").with_key(&["session_id", "generation"]),
    Table::new("session_transcript_archives").with_key(&["session_id", "generation"]),
];

const fn archive(table: &'static str) -> (&'static str, Query<1>, Query<1>) {
    (table, Query::new(table, ["session_id"], ""), Query::new(table, ["archive_blob"], OF_SESSION))
}

/// The id and the workspace of each session that has entries.
pub(super) fn sessions(rows: &Transaction<'_>) -> BTreeMap<String, Option<PathBuf>> {
    let workspace = |entry: &[u8]| Header::parse(Json::new(entry)).and_then(|it| it.workspace);
    let mut sessions = BTreeMap::new();
    for id in rows.collect(&WINDOWS, &[], |[id]| id.string()) {
        let first = rows.search(&ENTRIES, &[id.as_str().into()], |[_, plain, packed]| {
            Some(entry(rows, plain, packed).and_then(|entry| workspace(&entry)))
        });
        sessions.extend(first.map(|workspace| (id, workspace)));
    }
    for (_, ids, blobs) in &ARCHIVES {
        for id in rows.collect(ids, &[], |[id]| id.string()) {
            let first = rows.search(blobs, &[id.as_str().into()], |[blob]| {
                Some(workspace(&unpacked(rows, blob.bytes()?)?))
            });
            if let Some(first) = first {
                let known: &mut Option<PathBuf> = sessions.entry(id).or_default();
                *known = known.take().or(first);
            }
        }
    }
    sessions
}

/// The session that this one took over from.
pub(super) fn previous(rows: &Transaction<'_>, id: &str) -> Option<String> {
    rows.search(&PREVIOUS, &[id.into()], |[previous]| previous.string())
}

pub(super) fn last_active(rows: &Transaction<'_>, id: &str) -> Option<Timestamp> {
    rows.search(&LATEST, &[id.into()], |[_, plain, packed]| {
        Json::new(&entry(rows, plain, packed)?).get("timestamp").time()
    })
}

/// Gives `visit` each entry of a session, the archived ones first.
pub(super) fn each_entry(
    rows: &Transaction<'_>,
    path: &Arc<Path>,
    id: &str,
    mut visit: impl FnMut(Origin, &[u8]),
) {
    for (table, _, blobs) in &ARCHIVES {
        rows.each(blobs, &[id.into()], |[blob]| {
            let lines = blob.bytes().and_then(|blob| unpacked(rows, blob)).unwrap_or_default();
            for line in lines.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()) {
                visit(Origin::key(path, table, id), line);
            }
        });
    }
    rows.each(&ENTRIES, &[id.into()], |[seq, plain, packed]| {
        if let Some(entry) = entry(rows, plain, packed) {
            let key = format!("{id} {}", seq.int::<i64>().unwrap_or_default());
            visit(Origin::key(path, EVENTS, key), &entry);
        }
    });
}

fn entry<'a>(rows: &Transaction<'_>, plain: Cell<'a>, packed: Cell<'a>) -> Option<Cow<'a, [u8]>> {
    unpacked(rows, plain.bytes().or(packed.bytes())?)
}

/// `bytes`, decompressed if they start as Zstandard does.
fn unpacked<'a>(rows: &Transaction<'_>, bytes: &'a [u8]) -> Option<Cow<'a, [u8]>> {
    if !bytes.starts_with(b"\x28\xB5\x2F\xFD") {
        return Some(bytes.into());
    }
    let mut plain = Vec::new();
    match zstd::Decoder::new(bytes).and_then(|it| it.take(LARGEST + 1).read_to_end(&mut plain)) {
        Ok(length) if length as u64 <= LARGEST => return Some(plain.into()),
        Ok(_) => rows.report(ProblemKind::TooLarge, "an entry unpacks to more than 128 MiB"),
        Err(error) => rows.report(ProblemKind::Malformed, format!("an entry is damaged: {error}")),
    }
    None
}
