//! The layout of tasks: the rows that were shown, which have the turns and the usage, and the
//! messages that were sent.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Deserialize;

use super::task_context::Sent;
use super::{EXTENSION, cost, records, task_tools};
use crate::model::{Call, Checkpoint, EventKind, Fact, FileHistory, Incident, Outcome};
use crate::model::{Retry, Trigger, Usage};
use crate::reader::wire::{self, Tokens};
use crate::reader::{Builder, Json, read_file};

pub(in crate::readers) const ROWS: &str = "ui_messages.json";
pub(in crate::readers) const MESSAGES: &str = "api_conversation_history.json";
/// The list of tasks and the shadow repositories, beside the folder of tasks.
pub(super) const HISTORY: &str = "state/taskHistory.json";
pub(in crate::readers) const CHECKPOINTS: &str = "checkpoints";

/// What comes before the workspace's path in a message, here and in Roo Code's tasks.
pub(super) const HEADING: &str = "# Current Working Directory (";
pub(in crate::readers) const ROOS_HEADING: &str = "# Current Workspace Directory (";

const REQUEST: &str = "api_req_started";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Row<'a> {
    #[serde(skip)]
    whole: Json<'a>,
    ts: Json<'a>,
    say: Json<'a>,
    ask: Json<'a>,
    text: Json<'a>,
    model_info: Json<'a>,
    conversation_history_index: Json<'a>,
    conversation_history_deleted_range: Json<'a>,
    last_checkpoint_hash: Json<'a>,
}

impl Row<'_> {
    fn kind(&self) -> &str {
        self.say.or(self.ask).word()
    }

    fn is_prompt(&self) -> bool {
        matches!(self.kind(), "task" | "user_feedback")
    }
}

pub(in crate::readers) fn files(folder: &Path) -> Vec<PathBuf> {
    [ROWS, MESSAGES].into_iter().map(|name| folder.join(name)).filter(|it| it.exists()).collect()
}

/// The workspace that the first message names after `heading`.
pub(in crate::readers) fn named_in(folder: &Path, heading: &str) -> Option<String> {
    let messages = read_file(&folder.join(MESSAGES)).ok()?;
    let text = wire::text(*Json::new(&messages).items().first()?);
    let (_, rest) = text.rsplit_once(heading)?;
    Some(rest.split_once(") Files")?.0.to_owned())
}

pub(in crate::readers) fn last_active(folder: &Path) -> Option<Timestamp> {
    Json::new(&read_file(&folder.join(ROWS)).ok()?).items().last()?.get("ts").time()
}

pub(super) fn describe(out: &mut Builder, folder: &Path) {
    let small = |name: &str| read_file(&folder.join(name)).unwrap_or_default();
    let (metadata, overrides) = (small("task_metadata.json"), small("context_history.json"));
    let metadata = Json::new(&metadata);
    let latest = metadata.get("environment_history").items().last().copied().unwrap_or_default();
    out.session().version = latest.get("cline_version").string();
    let root = folder.ancestors().nth(2).unwrap_or(folder);
    if !root.ends_with(EXTENSION) {
        out.session().set_resume_command("cline --taskId");
    }
    records(out, Fact::Compactions);
    records(out, Fact::Loops);

    let mut messages = Vec::new();
    out.document(&folder.join(MESSAGES), |_, document| messages = document.bytes().to_vec());
    let mut task = Task {
        sent: Sent::new(Json::new(&messages).items(), Json::new(&overrides)),
        models: metadata.get("model_usage").items(),
        summary: None,
        has_checkpoints: false,
    };
    out.document(&folder.join(ROWS), |out, document| {
        let rows = document.items().into_iter();
        let rows = rows.filter_map(|whole| Some(Row { whole, ..out.parse(whole)? }));
        let rows = Vec::from_iter(rows);
        task.rows(out, &rows);
    });
    if task.has_checkpoints {
        let mut stores = vec![folder.join(CHECKPOINTS).join(".git")];
        let shadows = std::fs::read_dir(root.join(CHECKPOINTS)).into_iter().flatten().flatten();
        stores.extend(shadows.map(|shadow| shadow.path().join(".git")));
        stores.sort();
        out.session().file_history = FileHistory::Snapshots(stores);
        records(out, Fact::ShellEdits);
    }
}

struct Task<'a> {
    sent: Sent<'a>,
    /// When each model was taken up, for versions whose rows name none.
    models: Vec<Json<'a>>,
    /// What a model wrote for the next compaction.
    summary: Option<String>,
    has_checkpoints: bool,
}

impl Task<'_> {
    fn rows(&mut self, out: &mut Builder, rows: &[Row<'_>]) {
        let mut checkpoints_from = 0;
        for (index, row) in rows.iter().enumerate() {
            // Parsing it makes it the origin.
            out.parse::<Json<'_>>(row.whole);
            out.at(row.ts.time());
            match row.kind() {
                _ if row.is_prompt() || index == 0 && row.kind() == "text" => {
                    out.unsent(|out| out.turn(Trigger::Prompt, row.text));
                    let mode = row.model_info.get("mode").string();
                    out.current_turn().into_iter().for_each(|turn| turn.mode.clone_from(&mode));
                }
                REQUEST => {
                    // A checkpoint that directly follows was made before the reply came.
                    let later = &rows[index + 1..];
                    let early = later.iter().take_while(|it| it.kind() == "checkpoint_created");
                    checkpoints_from = index + 1 + early.clone().count();
                    early.for_each(|row| self.checkpoint(out, row));
                    self.request(out, row, later);
                }
                "subagent_usage" => {
                    let id = format!("subagents-{index}");
                    out.sub_agent(&id, None, |out| {
                        *out.side_call(Call::WORKER) = self.sum(row);
                        out.end(Outcome::Completed);
                    });
                }
                "deleted_api_reqs" => outside_turns(out, &self.sum(row)),
                kind => end_turn(out, kind, row.text),
            }
            if index >= checkpoints_from {
                self.checkpoint(out, row);
            }
        }
    }

    fn checkpoint(&mut self, out: &mut Builder, row: &Row<'_>) {
        if let Some(id) = row.last_checkpoint_hash.string() {
            self.has_checkpoints = true;
            out.event(|| EventKind::Checkpoint(Box::new(Checkpoint::Tree { id })));
        }
    }

    /// A request, its reply, and the results of the reply's tool calls. `later` are the rows after it.
    fn request(&mut self, out: &mut Builder, row: &Row<'_>, later: &[Row<'_>]) {
        let until = later.iter().position(|it| it.kind() == REQUEST || it.is_prompt());
        let (own, rest) = later.split_at(until.unwrap_or(later.len()));
        let next_request = rest.iter().find(|it| it.kind() == REQUEST);
        // Its own row is written before the context is cut and its message is added.
        let following = later.first().unwrap_or(row);
        let index = row.conversation_history_index.parse::<i32>();
        let last = index.and_then(|index| usize::try_from(i64::from(index) + 1).ok());
        let range = following.conversation_history_deleted_range.parse();
        let until = later.first().and_then(|next| next.ts.time());
        if self.sent.is_cut_anew(range) {
            out.unsent(|out| _ = out.compaction(self.summary.take().unwrap_or_default(), None));
        }
        let last = self.sent.request(out, last, range, until);

        let text = row.text.text().unwrap_or_default();
        let figures = Json::new(text.as_bytes());
        let is_sent_again = index.is_some()
            && next_request.is_some_and(|it| it.conversation_history_index.parse() == index);
        let reply = self.sent.reply(last).filter(|_| !is_sent_again);
        let (model, provider) = self.model(row);
        let usage = usage(figures, provider.as_deref());
        let stopped = figures.get("cancelReason").word();
        if reply.is_some() || usage.is_some() {
            let call = out.call();
            (call.model, call.provider, call.usage) = (model, provider, usage);
            (call.cost_usd, call.cut) = (cost(figures.get("cost")), !stopped.is_empty());
        }
        if let Some((reply, results)) = reply {
            self.sent.passed(last + 1);
            let shown =
                Vec::from_iter(own.iter().filter(|it| it.kind() == "tool").map(|it| it.text));
            let next = rest.first().filter(|it| it.kind() == REQUEST);
            let finished_at = next.or(own.first()).and_then(|it| it.ts.time());
            out.at(own.first().unwrap_or(row).ts.time());
            let asked = task_tools::Exchange { number: last, reply, results, shown, finished_at };
            self.summary = asked.describe(out).or(self.summary.take());
        }
        if stopped == "user_cancelled" {
            out.event(|| EventKind::Interrupt(Incident::new(stopped)));
            out.end(Outcome::Cancelled);
        }
    }

    /// A row that holds the usage of calls which left no other record.
    fn sum(&self, row: &Row<'_>) -> Call {
        let text = row.text.text().unwrap_or_default();
        let (figures, (model, provider)) = (Json::new(text.as_bytes()), self.model(row));
        let mut call = Call::new(Call::WORKER);
        call.usage = usage(figures, provider.as_deref());
        call.cost_usd = cost(figures.get("cost"));
        (call.model, call.provider, call.is_aggregate) = (model, provider, true);
        call
    }

    /// A row's model and provider.
    fn model(&self, row: &Row<'_>) -> (Option<String>, Option<String>) {
        if row.model_info.is_present() {
            return (
                row.model_info.get("modelId").string(),
                row.model_info.get("providerId").string(),
            );
        }
        let taken_up = self.models.iter().rfind(|it| it.get("ts").time() <= row.ts.time());
        let model = taken_up.or(self.models.first()).copied().unwrap_or_default();
        (model.get("model_id").string(), model.get("model_provider_id").string())
    }
}

/// Ends the turn, if a row of this `kind` does.
pub(in crate::readers) fn end_turn(out: &mut Builder, kind: &str, text: Json<'_>) {
    match kind {
        "completion_result" | "followup" | "plan_mode_respond" if out.is_running() => {
            if kind == "completion_result" {
                out.unsent(|out| out.reply(text));
            }
            out.end(Outcome::Completed);
        }
        "api_req_failed" => {
            let reason = text.string().unwrap_or_default().into();
            out.event(|| EventKind::RetriesExhausted(Retry::new(None, reason)));
            out.end(Outcome::Failed);
        }
        _ => {}
    }
}

/// Adds the `sum` of calls whose turns are gone.
pub(in crate::readers) fn outside_turns(out: &mut Builder, sum: &Call) {
    let mut total = sum.usage.unwrap_or_default();
    let calls = out.session().own_events().filter_map(|event| event.call());
    calls.for_each(|call| total += call.usage.unwrap_or_default());
    out.rest_of(total, None).into_iter().for_each(|call| call.clone_from(sum));
}

/// The input count leaves out the cache, except from an OpenAI-compatible provider.
fn usage(figures: Json<'_>, provider: Option<&str>) -> Option<Usage> {
    let count = |key| figures.get(key).count();
    let tokens = Tokens::new(count("tokensIn"), count("tokensOut"));
    let (read, written) = (count("cacheReads"), count("cacheWrites"));
    let tokens = match provider {
        Some("openai") => tokens.cache_within(read, written),
        _ => tokens.cache_apart(read, written),
    };
    // A request that failed has zeros.
    tokens.usage().filter(|_| tokens.total() > 0)
}
