//! The classic CLI's database, with one row for each conversation. Its other tables hold logins.

use std::path::PathBuf;
use std::sync::Arc;

use super::{FORMAT, tools};
use crate::model::{Fact, Origin, Outcome, ToolOutcome, Trigger};
use crate::reader::sqlite::{Database, Query, Transaction};
use crate::reader::{Builder, Json, Search, Table};
use crate::readers::editors::{Saved, records};
use crate::{ProblemKind, SessionRef};

const SECOND: &str = "conversations_v2";
const FIRST: &str = "conversations";

/// What an archive may copy.
pub(super) static TABLES: [Table; 2] = [Table::new(SECOND), Table::new(FIRST)];

static SECOND_ROWS: Query<3> = Query::new(SECOND, ["key", "conversation_id", "updated_at"], "");
static FIRST_ROWS: Query<2> = Query::new(FIRST, ["key", "value"], "");
static SECOND_ROW: Query<1> =
    Query::new(SECOND, ["value"], "WHERE key = ?1 AND conversation_id = ?2");
static FIRST_ROW: Query<1> = Query::new(FIRST, ["value"], "WHERE key = ?1");

struct Row {
    table: &'static str,
    folder: String,
    id: String,
    updated: Option<jiff::Timestamp>,
}

/// The conversations, the latest first: one that moved to another folder has a row for each.
pub(super) fn find(search: &mut Search<'_>) -> Vec<SessionRef> {
    let mut sessions = Vec::new();
    for file in search.data_folders().map(|folder| folder.join("kiro-cli/data.sqlite3")) {
        if !search.look_also("database", &file) {
            continue;
        }
        let database = Arc::new(Database::new(&file));
        let mut rows = database.read(&mut search.found().problems, rows).unwrap_or_default();
        rows.sort_by_key(|row| std::cmp::Reverse(row.updated));
        sessions.extend(rows.into_iter().map(|row| row.found(&database)));
    }
    sessions
}

fn rows(tables: &Transaction<'_>) -> Vec<Row> {
    let mut rows = tables.collect(&SECOND_ROWS, &[], |[folder, id, updated]| {
        Some(Row {
            table: SECOND,
            folder: folder.string()?,
            id: id.string()?,
            updated: updated.time_ms(),
        })
    });
    rows.extend(tables.collect(&FIRST_ROWS, &[], |[folder, value]| {
        let Some(id) = Json::new(value.bytes()?).get("conversation_id").string() else {
            let why = format!("{FIRST} {}: it names no conversation", folder.text());
            tables.report(ProblemKind::Malformed, why);
            return None;
        };
        Some(Row { table: FIRST, folder: folder.string()?, id, updated: None })
    }));
    rows
}

impl Row {
    fn found(self, database: &Arc<Database>) -> SessionRef {
        let (id, workspace, updated) = (self.id.clone(), PathBuf::from(&self.folder), self.updated);
        let own = Arc::clone(database);
        let mut saved = Saved::new(&FORMAT, &id, database.files(), move |out| {
            out.database(&own, |out, tables| self.describe(out, tables));
        });
        saved.last_active = updated;
        saved.found(Some(workspace))
    }

    fn describe(&self, out: &mut Builder, tables: &Transaction<'_>) {
        records(out, &[Fact::ToolCalls, Fact::Edits]);
        let key = [self.folder.as_str().into(), self.id.as_str().into()];
        let (query, key) =
            if self.table == SECOND { (&SECOND_ROW, &key[..]) } else { (&FIRST_ROW, &key[..1]) };
        tables.each(query, key, |[value]| {
            let origin = Origin::key(&out.origin().path, self.table, self.id.as_str());
            let record = out.record(origin, value.bytes().unwrap_or_default());
            let conversation: Json<'_> = out.parse(record).unwrap_or_default();
            conversation.get("history").items().into_iter().for_each(|it| exchange(out, it));
        });
    }
}

/// One call: what was new in its request, and its reply.
fn exchange(out: &mut Builder, entry: Json<'_>) {
    let (user, reply) = match entry.items()[..] {
        [user, reply] => (user, reply),
        _ => (entry.get("user"), entry.get("assistant")),
    };
    let request = entry.get("request_metadata");
    let ended = request.get("stream_end_timestamp_ms").time();
    let started = user.get("timestamp").time().or(request.get("request_start_timestamp_ms").time());
    out.at(started.or(ended));
    for (kind, content) in user.get("content").members() {
        for result in content.get("tool_use_results").items() {
            let outcome = match result.get("status").word() {
                _ if kind == "CancelledToolUses" => ToolOutcome::Abandoned,
                "Error" | "error" => ToolOutcome::Failed,
                _ => ToolOutcome::Ok,
            };
            let parts = result.get("content").items().into_iter();
            let parts = Vec::from_iter(parts.map(|it| it.get("Text").or(it.get("Json")).or(it)));
            tools::result(out, result.get("tool_use_id").word(), outcome, &parts);
        }
        if content.get("prompt").is_present() {
            out.turn(Trigger::Prompt, content.get("prompt"));
        }
    }
    out.at(ended.or(started));
    for (_, reply) in reply.members() {
        let call = out.call();
        call.model = request.get("model_id").string();
        call.response_id = reply.get("message_id").string();
        out.reply(reply.get("content"));
        let asked = reply.get("tool_uses").items();
        for tool in &asked {
            out.tool(tool.get("id").word(), tool.get("name").word(), tool.get("args"));
        }
        if asked.is_empty() {
            out.end(Outcome::Completed);
        }
    }
}
