//! A task's rows, which have its turns and its usage, each request with its reply from the messages.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::Deserialize;

use super::context::Sent;
use super::{ALWAYS, Task, tools};
use crate::model::{Call, Checkpoint, EventKind, Fact, FileHistory, Trigger, Usage};
use crate::reader::wire::{self, Tokens};
use crate::reader::{Builder, Json, read_file};
use crate::readers::cline::task::{CHECKPOINTS, MESSAGES, ROWS, end_turn, outside_turns};
use crate::readers::editors::{interrupt, records, within};

const REQUEST: &str = "api_req_started";
/// From November 2025 the input count includes the cache, whatever the provider.
const CACHE_WITHIN_SINCE: Timestamp = Timestamp::constant(1_761_955_200, 0);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Row<'a> {
    #[serde(skip)]
    whole: Json<'a>,
    ts: Json<'a>,
    say: Json<'a>,
    ask: Json<'a>,
    text: Json<'a>,
    #[serde(rename = "contextCondense", alias = "contextTruncation")]
    compaction: Json<'a>,
}

impl<'a> Row<'a> {
    fn kind(&self) -> &'a str {
        self.say.or(self.ask).word()
    }

    fn compaction_id(&self) -> &'a str {
        self.compaction.get("condenseId").or(self.compaction.get("truncationId")).word()
    }
}

/// Describes the first task of `family`. The others are its sub-agents.
pub(super) fn describe(out: &mut Builder, family: &[Task]) {
    out.session().records = ALWAYS;
    describe_member(out, family, 0);
    let shadows = family.iter().map(|task| task.folder.join(CHECKPOINTS).join(".git"));
    let shadows: Vec<PathBuf> = shadows.filter(|shadow| shadow.exists()).collect();
    if !shadows.is_empty() {
        out.session().file_history = FileHistory::Snapshots(shadows);
        records(out, &[Fact::ShellEdits]);
    }
}

fn describe_member(out: &mut Builder, family: &[Task], index: usize) {
    let (task, mut messages, mut started) = (&family[index], Vec::new(), Vec::new());
    out.document(&task.folder.join(MESSAGES), |_, document| messages = document.bytes().to_vec());
    out.document(&task.folder.join(ROWS), |out, document| {
        let rows = document.items().into_iter();
        let rows =
            Vec::from_iter(rows.filter_map(|whole| Some(Row { whole, ..out.parse(whole)? })));
        let mut walk = Walk::new(Sent::new(Json::new(&messages)), &rows);
        // A model wrote the first prompt of a task that another started.
        let trigger = if task.parent.is_some() { Trigger::Notification } else { Trigger::Prompt };
        walk.rows(out, &rows, trigger);
        started = walk.started;
    });
    for (index, child) in family.iter().enumerate().skip(1) {
        if child.parent.as_ref() == Some(&task.id) {
            records(out, &[Fact::SubAgents]);
            let rows = read_file(&child.folder.join(ROWS)).unwrap_or_default();
            let at = Json::new(&rows).items().first().and_then(|row| row.get("ts").time());
            let asked = started.iter().rfind(|(asked_at, _)| *asked_at <= at);
            out.at(at);
            out.sub_agent(&child.id, asked.map(|(_, id)| id.as_str()), |out| {
                describe_member(out, family, index);
            });
        }
    }
}

struct Walk<'a> {
    sent: Sent<'a>,
    /// Whether there is one reply for each request, so that their times need not be compared.
    is_paired: bool,
    model: Option<String>,
    /// The tool calls that started a task, each with the time of its request.
    started: Vec<(Option<Timestamp>, String)>,
}

impl<'a> Walk<'a> {
    fn new(mut sent: Sent<'a>, rows: &[Row<'a>]) -> Self {
        sent.to_come.extend(rows.iter().map(Row::compaction_id).filter(|id| !id.is_empty()));
        let is_paired = sent.replies() == rows.iter().filter(|it| it.kind() == REQUEST).count();
        Self { sent, is_paired, model: None, started: Vec::new() }
    }

    fn rows(&mut self, out: &mut Builder, rows: &[Row<'a>], first: Trigger) {
        let mut done = 0;
        while let Some(row) = rows.get(done) {
            done += 1;
            match row.kind() {
                "text" | "task" if done == 1 => prompt(out, row, first),
                "user_feedback" => prompt(out, row, Trigger::Prompt),
                REQUEST => done += self.request(out, row, &rows[done..]),
                _ => self.row(out, row),
            }
        }
    }

    fn row(&mut self, out: &mut Builder, row: &Row<'a>) {
        go_to(out, row);
        match row.kind() {
            "api_req_deleted" => {
                let mut sum = Call::new(Call::WORKER);
                let text = row.text.text().unwrap_or_default();
                self.add_figures(&mut sum, Json::new(text.as_bytes()), row);
                sum.is_aggregate = true;
                outside_turns(out, &sum);
            }
            "checkpoint_saved" => {
                let id = row.text.string().unwrap_or_default();
                out.event(|| EventKind::Checkpoint(Box::new(Checkpoint::Tree { id })));
            }
            _ if row.compaction.is_present() => self.compaction(out, row),
            kind => end_turn(out, kind, row.text),
        }
    }

    fn compaction(&mut self, out: &mut Builder, row: &Row<'a>) {
        self.sent.to_come.remove(row.compaction_id());
        if let Some(cost) = cost(row.compaction) {
            records(out, &[Fact::Cost]);
            let call = out.side_call(Call::COMPACTION);
            (call.model, call.cost_usd) = (self.model.clone(), Some(cost));
        }
        out.unsent(|out| {
            if let Some(made) = out.compaction(row.compaction.get("summary"), None) {
                made.before_tokens = row.compaction.get("prevContextTokens").count();
                made.after_tokens = row.compaction.get("newContextTokens").count();
            }
        });
    }

    /// A request, its reply, and the results of the reply's tool calls. Gives how many of the
    /// `later` rows it described too, since they tell of the time before the reply.
    fn request(&mut self, out: &mut Builder, row: &Row<'a>, later: &[Row<'a>]) -> usize {
        let text = row.text.text().unwrap_or_default();
        let figures = Json::new(text.as_bytes());
        let own = later.iter().position(|it| it.kind() == REQUEST).unwrap_or(later.len());
        let next_at = later.get(own).and_then(|next| next.ts.time());
        let has_usage = usage(figures, row).is_some();
        let reply = self.sent.next_reply(row.ts.time().filter(|_| !self.is_paired));
        let replied_at = |index| self.sent.get(index).and_then(|reply| reply.time());
        let reply = reply.filter(|&index| match replied_at(index) {
            _ if self.is_paired => true,
            Some(at) => next_at.is_none_or(|next| at < next),
            None => has_usage,
        });
        let replied_at = reply.and_then(replied_at);

        let early = before_tools(&later[..own], replied_at);
        later[..early].iter().for_each(|row| self.row(out, row));
        go_to(out, row);
        let last = self.sent.request(out, reply).map(wire::text).unwrap_or_default();
        let details = last.rsplit_once("<environment_details>").map_or("", |(_, it)| it);
        self.model = within(details, "model").map(str::to_owned).or(self.model.take());
        let stopped = figures.get("cancelReason").word();
        if reply.is_some() || has_usage {
            let call = out.call();
            self.add_figures(call, figures, row);
            call.cut = !stopped.is_empty();
        }
        if cost(figures).is_some() {
            records(out, &[Fact::Cost]);
        }
        if let Some((index, message)) = reply.and_then(|index| Some((index, self.sent.get(index)?)))
        {
            out.at(replied_at.max(out.time()));
            let finished_at = self.sent.get(index + 1).and_then(|results| results.time());
            let asked =
                tools::exchange(out, index, message.content, &self.sent.after(index), finished_at);
            self.started.extend(asked.into_iter().map(|id| (row.ts.time(), id)));
        }
        if stopped == "user_cancelled" {
            interrupt(out);
        }
        early
    }

    fn add_figures(&self, call: &mut Call, figures: Json<'_>, row: &Row<'_>) {
        (call.model, call.usage, call.cost_usd) =
            (self.model.clone(), usage(figures, row), cost(figures));
    }
}

/// Makes `row` the origin and the time of what is described next.
fn go_to(out: &mut Builder, row: &Row<'_>) {
    out.parse::<Json<'_>>(row.whole);
    out.at(row.ts.time());
}

fn prompt(out: &mut Builder, row: &Row<'_>, trigger: Trigger) {
    go_to(out, row);
    out.unsent(|out| out.turn(trigger, row.text));
}

/// How many of the rows that follow a request are from before any tool of its reply ran. A
/// compaction to make room for it is among them, and so is a checkpoint that is taken first.
fn before_tools(rows: &[Row<'_>], replied_at: Option<Timestamp>) -> usize {
    let is_tool = |row: &Row<'_>| matches!(row.kind(), "tool" | "command" | "use_mcp_server");
    let has_tool = rows.iter().any(is_tool);
    let is_early = |row: &&Row<'_>| match row.kind() {
        "text" | "reasoning" | "api_req_retry_delayed" => true,
        kind if kind == "checkpoint_saved" || row.compaction.is_present() => {
            has_tool || row.ts.time() <= replied_at
        }
        _ => false,
    };
    rows.iter().take_while(is_early).count()
}

/// A recorded cost. It is 0 for a model that has no price.
fn cost(figures: Json<'_>) -> Option<f64> {
    figures.get("cost").parse().filter(|&cost: &f64| cost > 0.0)
}

fn usage(figures: Json<'_>, row: &Row<'_>) -> Option<Usage> {
    let count = |key| figures.get(key).count();
    let (input, read, written) = (count("tokensIn"), count("cacheReads"), count("cacheWrites"));
    let is_older = row.ts.time() < Some(CACHE_WITHIN_SINCE);
    let is_apart = is_older && figures.get("apiProtocol").word() == "anthropic"
        || input < Some(read.unwrap_or(0).saturating_add(written.unwrap_or(0)));
    let tokens = Tokens::new(input, count("tokensOut"));
    let tokens = if is_apart {
        tokens.cache_apart(read, written)
    } else {
        tokens.cache_within(read, written)
    };
    // A request that failed has zeros.
    tokens
        .usage()
        .filter(|_| tokens.total() > 0 && figures.get("usageMissing").flag() != Some(true))
}
