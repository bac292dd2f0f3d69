//! The messages of OpenCode 1.

use std::collections::HashSet;
use std::path::Path;

use super::recording::{Conversation, Walk};
use super::step::{Part, bill, fail};
use super::tools::Tool;
use crate::context::Role;
use crate::model::{Call, ChangeKind, Checkpoint, Edit, EventKind, FileText, Outcome, Trigger};
use crate::reader::{Builder, Json};

/// What stands in the context, in the person's name, before a compaction's summary.
const QUESTION: &str = "What did we do so far?";
/// The text of the message that stands before a person's own shell command.
const SHELL_NOTICE: &str = "The following tool was executed by the user";

fn of_type<'a>(parts: &[Part<'a>], kind: &str) -> impl Iterator<Item = Json<'a>> {
    parts.iter().map(|(part, _)| *part).filter(move |part| part.get("type").word() == kind)
}

fn joined<'a>(parts: impl Iterator<Item = Json<'a>>) -> String {
    Vec::from_iter(parts.filter_map(|part| part.get("text").text())).join("\n")
}

impl<'a> Walk<'a> {
    pub fn first(
        &mut self,
        out: &mut Builder,
        talk: &mut Conversation<'a>,
        message: Json<'_>,
        parts: &[Part<'_>],
    ) {
        match message.get("role").word() {
            "user" => talk.user(out, message, parts),
            "assistant" if message.get("summary").flag() == Some(true) => {
                talk.summary(out, message, parts)
            }
            "assistant" => {
                // A reply that failed is left out of later contexts.
                let error = message.get("error");
                let is_stopped = error.get("name").word() == "MessageAbortedError";
                if error.is_present() && !is_stopped {
                    out.unsent(|out| self.assistant(out, talk, message, parts));
                } else {
                    self.assistant(out, talk, message, parts);
                }
                if error.is_present() {
                    talk.busy_until = None;
                    fail(out, is_stopped, error.get("data"));
                }
            }
            unknown => out.unknown(unknown),
        }
    }

    fn assistant(
        &mut self,
        out: &mut Builder,
        talk: &mut Conversation<'a>,
        message: Json<'_>,
        parts: &[Part<'_>],
    ) {
        let (created, completed) = (out.time(), message.get("time").get("completed").time());
        let mut starts = of_type(parts, "step-start").peekable();
        if starts.peek().is_none() && message.get("tokens").get("output").count().unwrap_or(0) == 0
        {
            return self.without_call(out, talk, parts);
        }
        talk.compaction = None;
        // Early versions put all of a turn's steps in one message.
        let mut steps: Vec<_> =
            parts.split_inclusive(|(it, _)| it.get("type").word() == "step-finish").collect();
        steps.truncate(of_type(parts, "step-start").count().max(1));
        let mut is_refused = false;
        for step in steps.iter().copied().chain(steps.is_empty().then_some(&[][..])) {
            let (start, finish) =
                (starts.next().unwrap_or_default(), of_type(step, "step-finish").next());
            out.at(created);
            let call = out.call();
            name_model(call, message);
            // A message's own figures repeat its step's, and in a fork of OpenCode add its sub-agents' cost.
            bill(
                call,
                finish.unwrap_or(if steps.len() < 2 { message } else { Json::default() }),
                None,
            );
            let (finish, reason) =
                (finish.unwrap_or_default(), finish.unwrap_or_default().get("reason"));
            call.finish_reason = reason.string();
            call.cut = reason.word() == "unknown"
                || !finish.is_present() && message.get("error").is_present();

            let trees = [start, finish].map(|part| part.get("snapshot"));
            let is_late = talk.diff.steps == 0 && talk.is_late(trees, parts);
            talk.diff.add_step(message, !is_late && trees.iter().all(|tree| tree.is_present()));
            if !is_late {
                talk.snapshot(out, trees[0]);
            }
            is_refused |= self.reply(out, talk, step);
            out.at(completed.or(out.time()));
            talk.snapshot(out, trees[1]);
        }
        talk.finish_step(out, message.get("finish").word(), completed, is_refused);
    }

    /// A message that no model wrote: a person's shell command, or the task of a slash command.
    fn without_call(&mut self, out: &mut Builder, talk: &mut Conversation<'a>, parts: &[Part<'_>]) {
        let shell = of_type(parts, "tool").map(Tool::of).find(|tool| tool.name == "bash");
        if let Some(tool) = &shell {
            let command = tool.input().get("command").text().unwrap_or_default();
            out.unsent(|out| talk.start(out, Trigger::Shell, &format!("!{command}")));
        }
        if of_type(parts, "tool").next().is_some() {
            talk.diff.is_unsure = true;
            self.reply(out, talk, parts);
        }
        if shell.is_some_and(|tool| tool.ended.is_some()) {
            out.end(Outcome::Completed);
        }
    }
}

fn name_model(call: &mut Call, message: Json<'_>) {
    (call.model, call.provider) =
        (message.get("modelID").string(), message.get("providerID").string());
}

impl Conversation<'_> {
    pub fn start(&mut self, out: &mut Builder, trigger: Trigger, prompt: &str) {
        self.diff.finish(out);
        // Early versions of `opencode run` end the prompt with a line break.
        out.turn(trigger, prompt.trim_end_matches('\n'));
        self.note_undo(out);
        (self.goes_on, self.compaction) = (false, None);
    }

    fn user(&mut self, out: &mut Builder, message: Json<'_>, parts: &[Part<'_>]) {
        let is = |part: &Json<'_>, flag| part.get(flag).flag() == Some(true);
        let texts = || of_type(parts, "text").filter(|part| !is(part, "ignored"));
        let typed = joined(texts().filter(|part| !is(part, "synthetic")));
        let mut added = texts().filter(|part| is(part, "synthetic")).map(|part| part.get("text"));
        let has_file = of_type(parts, "file").next().is_some();

        if let Some(part) = of_type(parts, "compaction").next() {
            let is_manual = !is(&part, "auto");
            if is_manual && !self.is_sub_agent {
                out.unsent(|out| self.start(out, Trigger::Compaction, ""));
            }
            self.compaction = Some((is_manual, part.get("tail_start_id").string()));
        } else if !typed.is_empty() && out.time() < self.busy_until {
            out.steering(typed);
        } else if !typed.is_empty() || has_file {
            self.start(out, Trigger::Prompt, &typed);
            if let Some(turn) = out.current_turn() {
                turn.mode = message.get("agent").string();
            }
        } else if let Some(task) = of_type(parts, "subtask").next() {
            self.start(out, Trigger::Command, &task.get("prompt").text().unwrap_or_default());
        } else if !out.is_running() && self.compaction.is_none() {
            match added.next().and_then(Json::text) {
                Some(text) if text == SHELL_NOTICE => out.send(Role::User, text),
                Some(text) => self.start(out, Trigger::Notification, &text),
                None => {}
            }
        }
        added.for_each(|text| out.injection("synthetic", text));
        if !self.is_sub_agent {
            self.diff.add_prompt(message.get("summary").get("diffs"));
        }
    }

    /// The reply to a request to compact the context.
    fn summary(&mut self, out: &mut Builder, message: Json<'_>, parts: &[Part<'_>]) {
        let (is_manual, tail) = self.compaction.clone().unwrap_or_default();
        let error = message.get("error");
        if of_type(parts, "step-start").next().is_some() {
            let call = out.side_call(Call::COMPACTION);
            name_model(call, message);
            bill(call, of_type(parts, "step-finish").next().unwrap_or(message), None);
        }
        out.at(message.get("time").get("completed").time().or(out.time()));
        if error.is_present() {
            return fail(out, error.get("name").word() == "MessageAbortedError", error.get("data"));
        }
        if message.get("finish").is_present() {
            let summary = joined(of_type(parts, "text"));
            out.unsent(|out| out.compaction(&*summary, None).map(|it| it.manual = Some(is_manual)));
            out.restart_context(tail.as_deref(), |out| {
                out.send(Role::User, QUESTION);
                out.send(Role::Assistant, &*summary);
            });
            if is_manual {
                out.end(Outcome::Completed);
            }
        }
    }

    /// Whether a step's first snapshot seems to have been taken after one of its tools had written,
    /// as happened before 1.2. It shows as a tool's work that is missing between the two `trees`.
    fn is_late(&self, trees: [Json<'_>; 2], parts: &[Part<'_>]) -> bool {
        if !self.head.is_early() || trees[0].string() == self.tree {
            return false;
        }
        let changed = of_type(parts, "patch").flat_map(|part| part.get("files").items());
        let changed: Vec<_> = changed.filter_map(Json::text).collect();
        of_type(parts, "tool").map(Tool::of).any(|tool| tool.may_have_written_outside(&changed))
    }
}

/// The net change of a turn, which each message in the person's name has a share of.
#[derive(Default)]
pub(super) struct TurnDiff {
    /// Each share's `diffs`, as it is written.
    shares: Vec<Vec<u8>>,
    /// The top of the work tree, which the shares' paths start from.
    root: Option<String>,
    steps: usize,
    /// Whether some of the turn's work may be in no share.
    is_unsure: bool,
    /// Whether an undo came before the next turn.
    pub follows_undo: bool,
}

impl TurnDiff {
    fn add_prompt(&mut self, diffs: Json<'_>) {
        self.shares.push(diffs.bytes().to_vec());
    }

    fn add_step(&mut self, message: Json<'_>, has_trees: bool) {
        let has_share = self.shares.last().is_some_and(|diffs| Json::new(diffs).is_present());
        self.root = message.get("path").get("root").string();
        self.steps += 1;
        self.is_unsure |= !has_trees || !has_share;
    }

    /// Adds it to the turn if it is whole, and starts anew.
    pub fn finish(&mut self, out: &mut Builder) {
        let Self { shares, root, is_unsure, follows_undo, .. } = std::mem::take(self);
        self.follows_undo = follows_undo;
        let Some(root) = root.filter(|_| !is_unsure) else { return };
        out.details(|out| {
            let diffs = shares.iter().flat_map(|diffs| Json::new(diffs).items());
            let files: Vec<_> = diffs.map(|diff| edit(Path::new(&root), diff)).collect();
            let paths: HashSet<_> = files.iter().map(|edit| &edit.path).collect();
            if paths.len() == files.len() {
                out.event(|| EventKind::Checkpoint(Box::new(Checkpoint::Diff { files })));
            }
        });
    }
}

/// One file of a share: a patch, or in early versions the whole text before and after.
fn edit(root: &Path, diff: Json<'_>) -> Edit {
    let path = root.join(&*diff.get("file").text().unwrap_or_default());
    let kind = match diff.get("status").word() {
        "added" => ChangeKind::Added,
        "deleted" => ChangeKind::Deleted,
        _ => ChangeKind::Modified,
    };
    let [before, after] = ["before", "after"].map(|side| diff.get(side).text());
    let patch = match before.zip(after) {
        Some((before, after)) => {
            stella_diff::unified_diff(&before, &after, usize::MAX / 4).to_string()
        }
        None => diff.get("patch").string().unwrap_or_default(),
    };
    Edit::from_diff(path, kind, &patch.into(), FileText::Decoded)
}
