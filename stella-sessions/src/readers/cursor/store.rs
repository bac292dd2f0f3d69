//! The CLI's stores: one database a session, of blobs that are named by their hashes.
//!
//! The root blob lists the messages. The other blobs are earlier states, and are never scanned. The
//! row that names the root holds a key for encryption, so it is never quoted.

use std::collections::HashMap;
use std::iter::from_fn;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use md5::{Digest, Md5};

use super::messages::Messages;
use super::transcripts::{Transcript, Transcripts};
use super::{FORMAT, SECRETS, tools};
use crate::model::{Fact, Origin};
use crate::reader::sqlite::{Database, Query, Transaction};
use crate::reader::{Builder, Json, Search, Table, read_file};
use crate::readers::editors::{Located, Saved, modified, name, records};
use crate::{Problem, ProblemKind, SessionRef, map_parallel};

pub(super) const FILE: &str = "store.db";

/// What an archive may copy.
pub(super) static TABLES: [Table; 2] = [
    Table::new("meta").with_rows("key = '0' OR key = 0").without_fields(SECRETS),
    Table::new("blobs"),
];

static META: Query<1> = Query::new("meta", ["value"], "WHERE key = '0' OR key = 0");
static BLOB: Query<1> = Query::new("blobs", ["data"], "WHERE id = ?1");

/// What a store says of its session.
struct Meta {
    id: Option<String>,
    root: Option<String>,
    title: Option<String>,
    model: Option<String>,
    created: Option<Timestamp>,
}

/// The second folder that can hold `chats`.
pub(super) fn other_root(search: &Search<'_>) -> PathBuf {
    search.root("XDG_CONFIG_HOME", ".config").join("cursor")
}

pub(super) fn find(
    search: &mut Search<'_>,
    root: &Path,
    known: &[Located],
    transcripts: &Transcripts,
) -> Vec<SessionRef> {
    let elsewhere = other_root(search).join("chats");
    let mut files = Vec::new();
    for (folder, depth) in [(root.join("chats"), 2), (elsewhere, 2), (root.join("acp-sessions"), 1)]
    {
        if search.look_also("stores", &folder) {
            files.extend(search.files(&folder, depth, |name| name == FILE));
        }
    }
    let hashed = |it: &Located| hex(&Md5::digest(it.folder.to_string_lossy().as_bytes()));
    let by_hash = HashMap::<_, _>::from_iter(known.iter().rev().map(|it| (hashed(it), it)));
    let each = map_parallel(&files, |file| {
        let (meta, problems) = open(file);
        // A session in which nothing was said has no root.
        let session = meta.filter(|meta| meta.root.is_some()).map(|meta| {
            let id = meta.id.unwrap_or_else(|| name(file.parent().unwrap_or(file)));
            let hashed = file.ancestors().nth(2).and_then(|folder| by_hash.get(&name(folder)));
            let place = hashed.copied().or_else(|| transcripts.folder_of(&id));
            found(file, &id, place, transcripts.get(&id).cloned())
        });
        (session, problems)
    });
    let mut sessions = Vec::new();
    for (session, problems) in each {
        problems.into_iter().for_each(|problem| search.damaged(problem));
        sessions.extend(session);
    }
    sessions
}

pub(super) fn claim(file: &Path) -> Option<SessionRef> {
    let meta = file.ends_with(FILE).then(|| open(file).0)??;
    Some(found(file, &meta.id?, None, None))
}

fn open(file: &Path) -> (Option<Meta>, Vec<Problem>) {
    let mut problems = Vec::new();
    (Database::new(file).read(&mut problems, Meta::of).flatten(), problems)
}

fn found(
    file: &Path,
    id: &str,
    place: Option<&Located>,
    transcript: Option<Transcript>,
) -> SessionRef {
    let (database, beside) = (Database::new(file), file.with_file_name("meta.json"));
    let bytes = read_file(&beside).unwrap_or_default();
    let (details, mut files) = (Json::new(&bytes), database.files());
    let written = || files.iter().filter_map(|file| modified(file)).max();
    let last_active = details.get("updatedAtMs").time().or_else(written);
    files.extend(transcript.iter().flat_map(|transcript| transcript.files.iter().cloned()));
    let mut saved = Saved::new(&FORMAT, id, files, move |out| {
        let mut messages = None;
        out.database(&database, |out, tables| messages = describe(out, tables));
        match (&transcript, messages) {
            (Some(transcript), Some(messages)) => transcript.describe_sub_agents(out, messages),
            (Some(transcript), None) => transcript.describe(out),
            (None, _) => {}
        }
        out.session().set_resume_command("cursor-agent --resume");
    });
    (saved.inputs, saved.last_active) = (vec![beside], last_active);
    match details.get("cwd").string() {
        Some(folder) => saved.found(Some(PathBuf::from(folder))),
        None => saved.found_at(place),
    }
}

/// Describes the session, unless none of its messages can be read.
fn describe(out: &mut Builder, tables: &Transaction<'_>) -> Option<Messages> {
    let meta = Meta::of(tables)?;
    out.session().title = meta.title.filter(|title| title != "New Agent");
    out.at(meta.created);
    let root = blob(out, tables, &meta.root?)?;
    let mut messages = Messages { model: meta.model, ..Messages::default() };
    for (_, id) in fields(&root).filter(|(number, _)| *number == 1) {
        let Some(blob) = blob(out, tables, &hex(id)) else { continue };
        let wrapped = || fields(&blob).find(|(number, _)| *number == 4).map(|(_, json)| json);
        let json = if blob.starts_with(b"{") { None } else { wrapped() };
        let record = out.record(out.origin().clone(), json.unwrap_or(&blob));
        if let Some(message) = out.parse::<Json<'_>>(record) {
            messages.describe(out, message.get("role").word(), message.get("content"));
        }
    }
    out.session().turns.first()?;
    records(out, &[Fact::ToolCalls, Fact::Edits]);
    let context = fields(&root).find(|(number, _)| *number == 5).map_or(&[][..], |(_, it)| it);
    let size = |wanted| {
        let (_, mut bytes) = fields(context).find(|(number, _)| *number == wanted)?;
        NonZeroU64::new(varint(&mut bytes)?)
    };
    if let Some(last) = out.latest_call() {
        (last.context_tokens, last.context_window) = (size(1), size(2));
    }
    Some(messages)
}

fn blob(out: &mut Builder, tables: &Transaction<'_>, id: &str) -> Option<Vec<u8>> {
    out.set_origin(Origin::key(&out.origin().path, "blobs", id));
    let blob = tables.search(&BLOB, &[id.into()], |[data]| data.bytes().map(<[u8]>::to_vec));
    if blob.is_none() {
        out.problem(ProblemKind::Missing, "the session lists it, and it is not there");
    }
    blob
}

impl Meta {
    fn of(tables: &Transaction<'_>) -> Option<Self> {
        let text = tables.search(&META, &[], |[value]| value.string())?;
        let bytes = unhex(&text).unwrap_or_else(|| text.into_bytes());
        let Some(meta) = Json::new(&bytes).parse::<Json<'_>>() else {
            tables.report(ProblemKind::Malformed, "its row of `meta` is not JSON in hex");
            return None;
        };
        Some(Self {
            id: meta.get("agentId").string(),
            root: meta.get("latestRootBlobId").string(),
            title: meta.get("name").string(),
            model: meta.get("lastUsedModel").string().map(tools::model),
            created: meta.get("createdAt").time(),
        })
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn unhex(text: &str) -> Option<Vec<u8>> {
    let starts = (0..text.len()).step_by(2);
    starts.map(|start| u8::from_str_radix(text.get(start..start + 2)?, 16).ok()).collect()
}

/// The number and the bytes of each field of a protobuf message, up to any that is damaged.
fn fields(mut rest: &[u8]) -> impl Iterator<Item = (u64, &[u8])> {
    from_fn(move || {
        let tag = varint(&mut rest)?;
        let length = match tag & 7 {
            0 => rest.iter().position(|byte| byte & 0x80 == 0)? + 1,
            1 => 8,
            2 => varint(&mut rest)?.try_into().ok()?,
            5 => 4,
            _ => return None,
        };
        Some((tag >> 3, rest.split_off(..length)?))
    })
}

/// Takes a protobuf integer off the start of `bytes`.
fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let length = bytes.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1;
    let digits = bytes.split_off(..length)?.iter().rev();
    Some(digits.fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)))
}
