//! The CLI's sessions: a log of messages, and beside it a document with each turn's credits.

use std::collections::{HashMap, HashSet};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::{FORMAT, charge, sum, tools};
use crate::model::{Fact, Liveness, Outcome, ToolOutcome, Trigger};
use crate::reader::{Builder, Json, Search, first_lines, read_file};
use crate::readers::editors::{Saved, interrupt, records, stem};
use crate::{Environment, Problem, SessionRef, map_parallel, process};

/// How a message starts that a person typed while a turn ran.
const STEERING: &str = "[LIVE STEERING";

/// A session that has a message.
struct Head {
    log: PathBuf,
    /// The id of its first message, which `/rewind` copies.
    opening: String,
    workspace: Option<PathBuf>,
    parent: Option<String>,
}

pub(super) fn find(
    search: &mut Search<'_>,
    folder: &Path,
    environment: &Environment,
) -> Vec<SessionRef> {
    let is_log = |name: &str| name.ends_with(".jsonl");
    let logs = if folder.is_dir() { search.files(folder, 0, is_log) } else { Vec::new() };
    let mut by_opening = HashMap::<_, Vec<_>>::new();
    for head in map_parallel(&logs, |log| Head::of(log)) {
        match head {
            Ok(Some(head)) => by_opening.entry(head.opening.clone()).or_default().push(head),
            Ok(None) => {}
            Err(problem) => search.damaged(problem),
        }
    }
    let mut sessions = Vec::new();
    for mut relatives in by_opening.into_values() {
        if relatives.len() > 1 {
            relatives.sort_by_cached_key(Head::age);
        }
        let each = relatives.iter().enumerate();
        sessions.extend(each.map(|(index, head)| head.found(&relatives[..index], environment)));
    }
    sessions.sort_by(|one, other| one.id.cmp(&other.id));
    sessions
}

pub(super) fn claim(file: &Path, environment: &Environment) -> Option<SessionRef> {
    first_lines(file, 1, |line| message_id(line).filter(|_| line.get("kind").word() == "Prompt"))
        .ok()??;
    Some(Head::of(file).ok()??.found(&[], environment))
}

fn message_id(line: Json<'_>) -> Option<String> {
    line.get("data").get("message_id").string()
}

fn prompted_at(data: Json<'_>) -> Option<Timestamp> {
    Timestamp::from_second(data.get("meta").get("timestamp").parse()?).ok()
}

/// Gives `visit` each line of a log that is not the one being read.
fn scan(log: &Path, mut visit: impl FnMut(Json<'_>)) {
    // Its own session reports a log that cannot be read.
    let _ = first_lines(log, usize::MAX, |line| {
        visit(line);
        None::<()>
    });
}

impl Head {
    fn of(log: &Path) -> Result<Option<Self>, Problem> {
        let opening = |line: Json<'_>| Some(message_id(line).unwrap_or_else(|| stem(log)));
        let Some(opening) = first_lines(log, 1, opening)? else { return Ok(None) };
        let state = read_file(&log.with_extension("json")).unwrap_or_default();
        let workspace = Json::new(&state).get("cwd").string().map(PathBuf::from);
        let parent = Json::new(&state).get("parent_session_id").string();
        Ok(Some(Self { log: log.to_owned(), opening, workspace, parent }))
    }

    /// What sorts an original before its copies: where they part, it has the earlier prompt.
    fn age(&self) -> (bool, Vec<Timestamp>, PathBuf) {
        let mut prompts = Vec::new();
        scan(&self.log, |line| prompts.extend(prompted_at(line.get("data"))));
        prompts.push(Timestamp::MAX);
        (self.parent.is_some(), prompts, self.log.clone())
    }

    /// `older` are the sessions that it may have copied messages from.
    fn found(&self, older: &[Self], environment: &Environment) -> SessionRef {
        let sources = Vec::from_iter(older.iter().map(|head| head.log.clone()));
        let inputs = sources
            .iter()
            .chain([&self.log])
            .flat_map(|log| [log.clone(), log.with_extension("json")])
            .collect();
        let parent = self.parent.clone().or_else(|| sources.first().map(|log| stem(log)));
        let (log, environment) = (self.log.clone(), environment.clone());
        let mut files = vec![log.clone(), log.with_extension("json")];
        files.retain(|file| file.exists());
        let mut saved = Saved::new(&FORMAT, &stem(&log), files, move |out| {
            out.session().forked_from.clone_from(&parent);
            describe(out, &log, &sources);
            set_liveness(out, &log.with_extension("lock"), &environment);
        });
        saved.inputs = inputs;
        saved.found([self].into_iter().chain(older).find_map(|head| head.workspace.clone()))
    }
}

fn set_liveness(out: &mut Builder, lock: &Path, environment: &Environment) {
    let lock = read_file(lock).unwrap_or_default();
    let lock = Json::new(&lock);
    if let Some(pid) = lock.get("pid").or(lock).count() {
        let at = lock.get("started_at").time();
        out.session().liveness = process::liveness(environment.probe(), pid, at);
    }
    if out.session().liveness != Liveness::Unknown {
        records(out, &[Fact::Liveness]);
    }
}

fn describe(out: &mut Builder, log: &Path, sources: &[PathBuf]) {
    records(out, &[Fact::ToolCalls, Fact::Compactions, Fact::Steering, Fact::Edits]);
    let (beside, mut bytes) = (log.with_extension("json"), Vec::new());
    if beside.exists() {
        out.document(&beside, |_, document| bytes = document.bytes().to_vec());
    }
    let document = Json::new(&bytes);
    out.session().title = document.get("title").string();
    out.session().set_resume_command("kiro-cli chat --resume-id");
    let mut copied = HashSet::new();
    sources.iter().for_each(|source| scan(source, |line| copied.extend(message_id(line))));
    let mut conversation = Conversation::new(document.get("session_state"));
    out.each_line(log, |out, line| {
        let Some(line) = out.parse::<Json<'_>>(line) else { return };
        let (kind, data) = (line.get("kind").word(), line.get("data"));
        let id = data.get("message_id").word();
        if kind == "Prompt" {
            conversation.close_turn(out);
        }
        if !id.is_empty() {
            out.inherited(copied.contains(id));
        }
        conversation.message(out, kind, id, data);
    });
    conversation.close_turn(out);
}

#[derive(Default)]
struct Conversation<'a> {
    model: Option<String>,
    window: Option<NonZeroU64>,
    /// What is recorded of each turn that ended, by the ids of its messages.
    reports: HashMap<&'a str, Json<'a>>,
    report: Json<'a>,
    /// How many calls the turn has made.
    calls: u32,
}

impl<'a> Conversation<'a> {
    fn new(state: Json<'a>) -> Self {
        let model = state.get("rts_model_state").get("model_info");
        let turns = state.get("conversation_metadata").get("user_turn_metadatas").items();
        let by_message = |turn: Json<'a>| {
            turn.get("message_ids").items().into_iter().map(move |id| (id.word(), turn))
        };
        Self {
            model: model.get("model_id").string(),
            window: model.get("context_window_tokens").parse(),
            reports: turns.into_iter().flat_map(by_message).collect(),
            ..Self::default()
        }
    }

    fn message(&mut self, out: &mut Builder, kind: &str, id: &str, data: Json<'_>) {
        self.report = self.report.or(self.reports.get(id).copied().unwrap_or_default());
        let blocks = data.get("content").items();
        match kind {
            "Prompt" => {
                out.at(prompted_at(data));
                let texts = blocks.iter().filter(|block| block.get("kind").word() == "text");
                let texts = Vec::from_iter(texts.filter_map(|block| block.get("data").text()));
                out.turn(Trigger::Prompt, texts.join("\n"));
            }
            "AssistantMessage" => self.reply(out, id, &blocks),
            "ToolResults" => blocks.into_iter().for_each(|block| result(out, block)),
            "Compaction" => _ = out.compaction(data.get("summary"), None),
            "Clear" => out.restart_context(None, |_| {}),
            other => out.unknown(other),
        }
    }

    fn reply(&mut self, out: &mut Builder, id: &str, blocks: &[Json<'_>]) {
        let call = out.call();
        (call.model, call.context_window) = (self.model.clone(), self.window);
        call.response_id = Some(id.to_owned()).filter(|id| !id.is_empty());
        let metered = self.report.get("metering_usage").items();
        charge(out, metered.get(self.calls as usize).and_then(|&it| sum(&[it], "value")), 1);
        self.calls += 1;
        let mut asks = false;
        for block in blocks {
            let data = block.get("data");
            match block.get("kind").word() {
                "text" => out.reply(data),
                "thinking" => out.reasoning("", data.get("text").or(data)),
                "toolUse" => {
                    out.tool(
                        data.get("toolUseId").word(),
                        data.get("name").word(),
                        data.get("input"),
                    );
                    asks = true;
                }
                _ => {}
            }
        }
        if !asks {
            out.end(Outcome::Completed);
        }
    }

    fn close_turn(&mut self, out: &mut Builder) {
        let (report, calls) = (std::mem::take(&mut self.report), std::mem::take(&mut self.calls));
        if !report.is_present() {
            return;
        }
        let percent = report.get("context_usage_percentage").parse::<f64>();
        if let Some((percent, window)) = percent.zip(self.window).filter(|_| calls > 0)
            && let Some(last) = out.latest_call()
        {
            let tokens = (percent / 100.0 * window.get() as f64).round();
            last.context_tokens = NonZeroU64::new(tokens as u64);
        }
        // These are for requests that left no message.
        let metered = report.get("metering_usage").items();
        let left = sum(metered.get(calls as usize..).unwrap_or_default(), "value");
        charge(out, left, calls.min(1));
        if let Some(call) = out.latest_call().filter(|_| calls == 0 && left.is_some()) {
            // A longer copy of the session can have the reply, and this is the same call.
            call.response_id = report.get("message_ids").items().get(1).and_then(|id| id.string());
        }
        out.at(report.get("end_timestamp").time().or(out.time()));
        match report.get("end_reason").word() {
            "Cancelled" => interrupt(out),
            "Error" => out.end(Outcome::Failed),
            "UserTurnEnd" | "" => out.end(Outcome::Completed),
            other => out.end(other.into()),
        }
    }
}

fn result(out: &mut Builder, block: Json<'_>) {
    let data = block.get("data");
    let mut parts = vec![data];
    if block.get("kind").word() == "toolResult" {
        parts = data.get("content").items().into_iter().map(|part| part.get("data")).collect();
    }
    let is_steering = |part: &Json<'_>| part.word().trim_start_matches("\\n").starts_with(STEERING);
    let (typed, parts): (Vec<_>, Vec<_>) = parts.into_iter().partition(is_steering);
    let is_ok = data.get("status").word() == "success";
    let outcome = if is_ok { ToolOutcome::Ok } else { ToolOutcome::Failed };
    tools::result(out, data.get("toolUseId").word(), outcome, &parts);
    typed.into_iter().for_each(|text| out.steering(text));
}
