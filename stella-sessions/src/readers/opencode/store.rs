//! A session's messages and their parts, from wherever they are kept.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::discover::Head;
use crate::model::Origin;
use crate::reader::sqlite::{Cell, Query, Transaction};
use crate::reader::{Builder, Json, is_safe_id, read_file};

/// The column in which an archive notes a row that OpenCode 2 has deleted. It keeps no log of that.
pub(super) const FOUND_DELETED: &str = "time_found_deleted";

static MESSAGES: Query<2> = Query::new("message", ["id", "data"], "WHERE session_id = ?1");
static PARTS: Query<2> = Query::new("part", ["id", "data"], "WHERE message_id = ?1 ORDER BY id");
static EVENTS: Query<2> =
    Query::new("event", ["seq", "data"], "WHERE aggregate_id = ?1 AND type = ?2 ORDER BY seq");
static ROWS: Query<4> = Query::new(
    "session_message",
    ["id", "data", "type", FOUND_DELETED],
    "WHERE session_id = ?1 ORDER BY seq",
);
static ROW_PARTS: Query<2> = Query::new(
    "session_part",
    ["message_id", "data"],
    "WHERE session_id = ?1 ORDER BY message_id, ordinal",
);
static MESSAGE: Query<1> = Query::new("message", ["data"], "WHERE id = ?1");
static ALL_PARTS: Query<1> = Query::new("part", ["data"], "WHERE session_id = ?1");

/// One JSON object, and where it is.
#[derive(Clone, Debug)]
pub(super) struct Stored {
    pub origin: Origin,
    pub bytes: Vec<u8>,
}

impl Stored {
    pub fn json(&self) -> Json<'_> {
        Json::new(&self.bytes)
    }

    /// Counts it as a record, and gives it unless it is damaged.
    pub fn read(&self, out: &mut Builder) -> Option<Json<'_>> {
        let record = out.record(self.origin.clone(), &self.bytes);
        out.parse::<serde::de::IgnoredAny>(record).map(|_| self.json())
    }
}

/// A message of either generation.
#[derive(Debug)]
pub(super) struct Message {
    pub id: String,
    pub stored: Stored,
    pub kind: Kind,
    /// For one that an undo deleted: its places in the log of events, as it was made and deleted.
    pub deleted: Option<(i64, i64)>,
}

#[derive(Debug)]
pub(super) enum Kind {
    /// Of OpenCode 1, with its parts in the table of parts.
    Row,
    /// Of OpenCode 1, with its parts in a folder.
    File,
    /// Of OpenCode 1, and known only from the log of events, with these parts.
    Logged(Vec<Stored>),
    /// Of OpenCode 2: its type, and the parts that replace its content, if there are any.
    Second(String, Vec<Stored>),
}

impl Message {
    pub fn created(&self) -> Option<jiff::Timestamp> {
        self.stored.json().get("time").get("created").time()
    }
}

/// The places that one family of sessions is kept in.
#[derive(Clone, Copy)]
pub(super) struct Store<'a> {
    pub tables: Option<(&'a Arc<Path>, &'a Transaction<'a>)>,
    /// The top of the tree of JSON.
    pub storage: &'a Path,
}

impl Store<'_> {
    /// The messages of a session in order, each from the latest place that has it.
    pub fn messages(&self, out: &mut Builder, head: &Head) -> Vec<Message> {
        let mut first = self.rows_of(&MESSAGES, "message", &head.id);
        let deleted = self.deleted(&head.id);
        // An archive still has their rows.
        first.retain(|message| deleted.iter().all(|it| it.id != message.id));
        first.extend(deleted);
        if head.file.is_some() {
            let known: HashSet<_> = first.iter().map(|message| message.id.clone()).collect();
            let copied_until = first.iter().map(Message::created).max().flatten();
            for (id, stored) in self.files(out, "message", &head.id, |id| !known.contains(id)) {
                let mut message = Message { id, stored, kind: Kind::File, deleted: None };
                // The database had it once, so an undo deleted it there.
                message.deleted = (message.created() < copied_until).then_some((0, 0));
                first.push(message);
            }
        }
        // Ids wrap around in time, so they only break ties.
        first.sort_by_cached_key(|message| (message.created(), message.id.clone()));
        if !head.is_second {
            return first;
        }
        // OpenCode 1 can go on with a session that OpenCode 2 has copied.
        let mut second = self.second(&head.id);
        let copied_until = second.iter().map(Message::created).max().flatten();
        let ids: HashSet<_> = second.iter().map(|message| message.id.clone()).collect();
        second.extend(
            first.into_iter().filter(|it| it.created() > copied_until && !ids.contains(&it.id)),
        );
        second
    }

    pub fn parts(&self, out: &mut Builder, message: &Message) -> Vec<Stored> {
        match &message.kind {
            Kind::Row => {
                self.rows_of(&PARTS, "part", &message.id).into_iter().map(|it| it.stored).collect()
            }
            Kind::File => {
                self.files(out, "part", &message.id, |_| true).into_iter().map(|it| it.1).collect()
            }
            Kind::Logged(parts) | Kind::Second(_, parts) => parts.clone(),
        }
    }

    /// The `total` of a message's tokens in the tables of OpenCode 1, which a copy has lost.
    pub fn first_total(&self, message: &str) -> Option<u64> {
        let total =
            |[data]: [Cell<'_>; 1]| Json::new(data.bytes()?).get("tokens").get("total").count();
        self.tables?.1.search(&MESSAGE, &[message.into()], total)
    }

    fn rows_of(&self, query: &'static Query<2>, table: &'static str, owner: &str) -> Vec<Message> {
        let Some((path, tables)) = self.tables else { return Vec::new() };
        tables.collect(query, &[owner.into()], |[id, data]| {
            let id = id.string()?;
            let stored = stored(Origin::key(path, table, &id), data.bytes()?);
            Some(Message { id, stored, kind: Kind::Row, deleted: None })
        })
    }

    /// The files in `storage/KIND/OWNER` whose ids are `wanted`, in the order of their ids.
    fn files(
        &self,
        out: &mut Builder,
        kind: &str,
        owner: &str,
        wanted: impl Fn(&str) -> bool,
    ) -> Vec<(String, Stored)> {
        if !is_safe_id(owner) {
            return Vec::new();
        }
        let is_wanted = |name: &str| name.strip_suffix(".json").is_some_and(&wanted);
        let files = out.files(&self.storage.join(kind).join(owner), 0, is_wanted);
        let read = |file: PathBuf| {
            let bytes = read_file(&file).map_err(|it| out.session().problems.push(it)).ok()?;
            let id = file.file_stem()?.to_string_lossy().into_owned();
            Some((id, Stored { origin: Origin::line(&file.into(), 1), bytes }))
        };
        files.into_iter().filter_map(read).collect()
    }

    fn second(&self, session: &str) -> Vec<Message> {
        let Some((path, tables)) = self.tables else { return Vec::new() };
        let mut parts = HashMap::<_, Vec<_>>::new();
        for part in self.rows_of(&ROW_PARTS, "session_part", session) {
            parts.entry(part.id).or_default().push(part.stored);
        }
        let mut messages = tables.collect(&ROWS, &[session.into()], |[id, data, kind, deleted]| {
            let id = id.string()?;
            let stored = stored(Origin::key(path, "session_message", &id), data.bytes()?);
            let kind =
                Kind::Second(kind.text().into_owned(), parts.remove(&id).unwrap_or_default());
            Some(Message { id, stored, kind, deleted: deleted.int().map(|at| (at, at)) })
        });
        // Those that went with the whole session were not undone.
        let with_session = messages.last().and_then(|last| last.deleted);
        for message in messages.iter_mut().filter(|message| message.deleted == with_session) {
            message.deleted = None;
        }
        messages
    }

    /// The messages that an undo deleted, each in its last version from the log of events.
    fn deleted(&self, session: &str) -> Vec<Message> {
        let Some((path, tables)) = self.tables else { return Vec::new() };
        let each = |kind: &str, visit: &mut dyn FnMut(i64, Json<'_>)| {
            tables.each(&EVENTS, &[session.into(), kind.into()], |[seq, data]| {
                visit(seq.int().unwrap_or(0), Json::new(data.bytes().unwrap_or_default()));
            });
        };
        let logged = |seq, value: Json<'_>| {
            stored(Origin::key(path, "event", format!("{session}/{seq}")), value.bytes())
        };
        let mut deleted_at = HashMap::new();
        each("message.removed.1", &mut |seq, event| {
            deleted_at.insert(event.get("messageID").word().to_owned(), seq);
        });
        if deleted_at.is_empty() {
            return Vec::new();
        }
        let (mut versions, mut parts) = (HashMap::new(), HashMap::<_, BTreeMap<_, _>>::new());
        each("message.updated.1", &mut |seq, event| {
            let (message, id) = (event.get("info"), event.get("info").get("id").word());
            if deleted_at.contains_key(id) {
                let made_at = versions.remove(id).map_or(seq, |(made_at, _)| made_at);
                versions.insert(id.to_owned(), (made_at, logged(seq, message)));
            }
        });
        each("message.part.updated.1", &mut |seq, event| {
            let (part, owner) = (event.get("part"), event.get("part").get("messageID").word());
            if deleted_at.contains_key(owner) {
                let id = part.get("id").word().to_owned();
                parts.entry(owner.to_owned()).or_default().insert(id, logged(seq, part));
            }
        });
        each("message.part.removed.1", &mut |_, event| {
            if let Some(parts) = parts.get_mut(event.get("messageID").word()) {
                parts.remove(event.get("partID").word());
            }
        });
        let message = |(id, (made_at, stored)): (String, _)| {
            let kind = Kind::Logged(parts.remove(&id).unwrap_or_default().into_values().collect());
            Message { deleted: Some((made_at, deleted_at[&id])), id, stored, kind }
        };
        versions.into_iter().map(message).collect()
    }
}

/// Whether `test` holds for a row that has some of a session's text, or may for a deleted one.
pub(super) fn any_raw(
    tables: &Transaction<'_>,
    session: &str,
    test: &mut dyn FnMut(&[u8]) -> bool,
) -> bool {
    let mut holds = |data: Cell<'_>| test(data.bytes()?).then_some(());
    let (own, undos) = ([session.into()], [session.into(), "message.removed.1".into()]);
    let found = tables.search(&ALL_PARTS, &own, |[data]| holds(data));
    let found = found.or_else(|| tables.search(&ROWS, &own, |[_, data, ..]| holds(data)));
    let found = found.or_else(|| tables.search(&ROW_PARTS, &own, |[_, data]| holds(data)));
    found.or_else(|| tables.search(&EVENTS, &undos, |_| Some(()))).is_some()
}

fn stored(origin: Origin, bytes: &[u8]) -> Stored {
    Stored { origin, bytes: bytes.to_vec() }
}
