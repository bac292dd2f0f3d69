//! Finding the sessions in the editor's database, which can hold gigabytes.
//!
//! Every query names a key or a range of keys, and none reads a message. The rows of sessions hold
//! keys for encryption, and other rows hold logins, so no row is ever quoted.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;

use super::transcripts::Transcripts;
use super::workspaces::Workspaces;
use super::{FORMAT, SECRETS, bubbles};
use crate::reader::sqlite::{Database, Query, Transaction};
use crate::reader::{Builder, Json, Search, Table};
use crate::readers::editors::{Located, Saved, is_empty_list};
use crate::readers::families::families;
use crate::{Problem, ProblemKind, SessionRef};

pub(super) const TABLE: &str = "cursorDiskKV";
/// The key of a list that versions from 3.0 keep, with the workspaces of some sessions.
const HEADERS_KEY: &str = "composer.composerHeaders";

/// In a larger database, a list of sessions does not read their messages to count their tool calls.
const LARGEST_TO_COUNT: u64 = 128 << 20;

/// What an archive may copy, of this database and of each workspace's.
pub(super) static TABLES: [Table; 3] = [
    Table::new(TABLE)
        .with_rows(
            "key >= 'composerData:' AND key < 'composerData;' \
             OR key >= 'bubbleId:' AND key < 'bubbleId;' \
             OR key >= 'composer.content.' AND key < 'composer.content/'",
        )
        .without_fields(SECRETS),
    Table::new("composerHeaders").without_fields(SECRETS),
    Table::new("ItemTable")
        .with_rows(
            "key IN ('composer.composerHeaders', 'composer.composerData', \
             'workbench.panel.aichat.view.aichat.chatdata')",
        )
        .without_fields(SECRETS),
];

static SESSIONS: Query<2> =
    Query::new(TABLE, ["key", "value"], "WHERE key >= 'composerData:' AND key < 'composerData;'");
static VALUE: Query<1> = Query::new(TABLE, ["value"], "WHERE key = ?1");
/// Only an archive has this table.
const REPLACED: &str = "replaced cursorDiskKV";
static EARLIER: Query<1> = Query::new(REPLACED, ["value"], "WHERE key = ?1 ORDER BY ROWID");
static ITEM: Query<1> = Query::new("ItemTable", ["value"], "WHERE key = ?1");
static HEADERS: Query<4> =
    Query::new("composerHeaders", ["composerId", "workspaceId", "isSubagent", "value"], "");

/// What `read` makes of the bytes under one key of the table of sessions.
pub(super) fn value<T>(
    tables: &Transaction<'_>,
    key: &str,
    mut read: impl FnMut(&[u8]) -> T,
) -> Option<T> {
    tables.search(&VALUE, &[key.into()], |[value]| value.bytes().map(&mut read))
}

/// The rows that an archive had for this session before it was reverted or edited, oldest first.
pub(super) fn earlier_rows(tables: &Transaction<'_>, id: &str) -> Vec<Vec<u8>> {
    if !tables.has(REPLACED, &["key"]) {
        return Vec::new();
    }
    let key = format!("composerData:{id}");
    tables.collect(&EARLIER, &[key.as_str().into()], |[row]| row.bytes().map(<[u8]>::to_vec))
}

/// What `read` makes of one item of the editor's state.
pub(super) fn item<T>(
    tables: &Transaction<'_>,
    key: &'static str,
    mut read: impl FnMut(Json<'_>) -> T,
) -> Option<T> {
    tables.search(&ITEM, &[key.into()], |[value]| value.bytes().map(Json::new).map(&mut read))
}

/// A session's row.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Composer<'a> {
    pub name: Json<'a>,
    pub status: Json<'a>,
    pub is_archived: Json<'a>,
    pub created_at: Json<'a>,
    last_updated_at: Json<'a>,
    pub model_config: Json<'a>,
    /// The order of its bubbles.
    #[serde(rename = "fullConversationHeadersOnly")]
    pub headers: Json<'a>,
    /// The bubbles themselves, in old versions.
    pub conversation: Json<'a>,
    pub original_file_states: Json<'a>,
    pub context_tokens_used: Json<'a>,
    pub context_token_limit: Json<'a>,
    pub prompt_token_breakdown: Json<'a>,
    workspace_identifier: Json<'a>,
    subagent_info: Json<'a>,
    subagent_composer_ids: Json<'a>,
}

/// What is known of a session before it is read.
pub(super) struct Head {
    pub id: String,
    pub parent: Option<String>,
    /// The tool call that started it, if it is a sub-agent.
    pub tool_call: Option<String>,
    pub created: Option<Timestamp>,
    updated: Option<Timestamp>,
    is_sub_agent: bool,
    place: Option<Located>,
}

/// The sessions of the editor whose `User` folder is `user`, but for the empty drafts.
pub(super) fn find(
    search: &mut Search<'_>,
    user: &Path,
    workspaces: &Workspaces,
    transcripts: &Transcripts,
) -> Vec<SessionRef> {
    let file = user.join("globalStorage/state.vscdb");
    if !search.look_also("database", &file) {
        return Vec::new();
    }
    let database = Arc::new(Database::new(&file));
    let is_large = file.metadata().is_ok_and(|found| found.len() > LARGEST_TO_COUNT);
    let read = database.read(&mut search.found().problems, |tables| {
        let (mut heads, damaged) = heads(tables, workspaces);
        add_headers(tables, workspaces, &mut heads);
        (heads, damaged)
    });
    let (heads, damaged) = read.unwrap_or_default();
    for key in damaged {
        let why = format!("{TABLE} {key}: it is not the JSON of a session");
        search.damaged(Problem::new(ProblemKind::Malformed, &file, why));
    }
    let sessions = families(heads, |head| head.parent.as_ref()).into_iter().map(|mut family| {
        let top = &mut family[0];
        let (id, listed) = (top.id.clone(), !top.is_sub_agent);
        let place = top.place.take().or_else(|| workspaces.listing(&id));
        let place = place.or_else(|| transcripts.folder_of(&id).cloned());
        let aliases = family[1..].iter().map(|head| head.id.clone()).collect();
        let last_active = family.iter().filter_map(|head| head.updated).max();
        let family = Arc::<[Head]>::from(family);
        let reading = |describe: fn(&mut Builder, &Transaction<'_>, &[Head])| {
            let (database, family) = (Arc::clone(&database), Arc::clone(&family));
            move |out: &mut Builder| {
                out.database(&database, |out, tables| describe(out, tables, &family))
            }
        };
        let mut saved = Saved::new(&FORMAT, &id, database.files(), reading(bubbles::describe));
        if is_large {
            saved.brief = Some(Box::new(reading(bubbles::describe_briefly)));
        }
        saved.last_active = last_active;
        let mut session = saved.found_at(place.as_ref());
        (session.aliases, session.listed) = (aliases, listed);
        session
    });
    sessions.collect()
}

/// The sessions by their ids, and the keys of the rows that are damaged.
fn heads(
    tables: &Transaction<'_>,
    workspaces: &Workspaces,
) -> (BTreeMap<String, Head>, Vec<String>) {
    let (mut heads, mut damaged, mut parents) = (BTreeMap::new(), Vec::new(), HashMap::new());
    tables.each(&SESSIONS, &[], |[key, value]| {
        let (key, value) = (key.text(), Json::new(value.bytes().unwrap_or_default()));
        let id = key.split_once(':').map_or("", |(_, id)| id);
        let Some(row) = value.parse::<Composer<'_>>() else {
            return damaged.extend(value.is_present().then(|| key.to_string()));
        };
        let children = row.subagent_composer_ids.items().into_iter().filter_map(Json::string);
        parents.extend(children.map(|child| (child, id.to_owned())));
        let has_items = |list: Json<'_>| list.is_present() && !is_empty_list(list);
        if has_items(row.headers) || has_items(row.conversation) {
            heads.insert(id.to_owned(), Head::of(id, &row, workspaces));
        }
    });
    for head in heads.values_mut() {
        head.parent = head.parent.take().or_else(|| parents.remove(&head.id));
        head.is_sub_agent |= head.parent.is_some();
    }
    (heads, damaged)
}

/// Places more sessions, by the two lists that newer versions keep beside them.
fn add_headers(
    tables: &Transaction<'_>,
    workspaces: &Workspaces,
    heads: &mut BTreeMap<String, Head>,
) {
    let place = |header: Json<'_>| workspaces.identified(header.get("workspaceIdentifier"));
    tables.each(&HEADERS, &[], |[id, hash, is_sub_agent, header]| {
        let Some(head) = heads.get_mut(&*id.text()) else { return };
        let listed = || place(Json::new(header.bytes().unwrap_or_default()));
        head.place = head.place.take().or_else(listed).or_else(|| workspaces.hashed(&hash.text()));
        head.is_sub_agent |= is_sub_agent.flag() == Some(true);
    });
    item(tables, HEADERS_KEY, |list| {
        for header in list.get("allComposers").items() {
            if let Some(head) = heads.get_mut(header.get("composerId").word()) {
                head.place = head.place.take().or_else(|| place(header));
            }
        }
    });
}

impl Head {
    fn of(id: &str, row: &Composer<'_>, workspaces: &Workspaces) -> Self {
        let (created, task) = (row.created_at.time(), id.strip_prefix("task-"));
        Self {
            id: id.to_owned(),
            parent: row.subagent_info.get("parentComposerId").string(),
            tool_call: row.subagent_info.get("toolCallId").string().or(task.map(str::to_owned)),
            created,
            updated: row.last_updated_at.time().or(created),
            is_sub_agent: task.is_some(),
            place: workspaces.identified(row.workspace_identifier),
        }
    }
}
