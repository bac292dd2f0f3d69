//! Sub-agents as `progress` records repeat them, which is all that is left once a file is gone.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use super::record::{Kind, Reach, Record};
use super::seen::Seen;
use super::thread::Thread;
use super::weave::Delegate;
use crate::model::{Call, Depth, Text};

/// How many sub-agents deep the record of a record is followed.
const DEEPEST: usize = 8;

/// The sub-agents that a session's `progress` records tell of, by their ids.
#[derive(Debug, Default)]
pub(super) struct Reported {
    agents: BTreeMap<String, Agent>,
    seen: Seen,
}

#[derive(Debug)]
struct Agent {
    thread: Thread,
    tool_call: Option<String>,
    brief: Text,
}

impl Reported {
    pub fn take(&mut self, record: &Record<'_>, path: &Arc<Path>, line: u64, depth: Depth) {
        let mut progress = record.progress;
        for _ in 0..DEEPEST {
            let is_of_agent = matches!(progress.kind.word(), b"agent_progress" | b"skill_progress");
            let inner = is_of_agent.then(|| Record::parse(progress.message.bytes(), Reach::Chain));
            let Some(mut inner) = inner.flatten() else { return };
            if inner.kind == Kind::Progress {
                progress = inner.progress;
                continue;
            }
            let id = progress.agent_id.string().or_else(|| progress.tool_call.string());
            let Some(id) = id.filter(|_| inner.kind.is_message()) else { return };
            let agent = self.agents.entry(id).or_insert_with(|| Agent {
                thread: Thread::new(path, depth),
                tool_call: progress.tool_call.string(),
                brief: depth.keep(record.at, &progress.prompt.text().unwrap_or_default()),
            });
            inner.at = inner.at.or(record.at);
            agent.thread.move_to(path);
            return agent.thread.take(&inner, line, self.seen.is_repeat(&inner, line));
        }
    }

    /// The sub-agents, not yet compared with their files.
    pub fn finish(self) -> impl Iterator<Item = Delegate> {
        self.agents.into_iter().map(|(id, Agent { thread, tool_call, brief })| {
            // Only tool calls are repeated, so a reply can have had more to it.
            let mut conversation = thread.finish(true);
            if let Some(first) = conversation.turns.first_mut().filter(|run| run.prompt.is_empty())
            {
                first.prompt = brief;
            }
            Delegate { id, conversation, tool_call }
        })
    }
}

/// Adds to the sub-agents that were read from `files` what only the `reported` ones have. Gives the
/// ids of those whose end is still not recorded.
pub(super) fn fill_in(files: &mut Vec<Delegate>, reported: Vec<Delegate>) -> Vec<String> {
    if reported.is_empty() {
        return Vec::new();
    }
    let key = |call: &Call| (call.response_id.clone(), call.usage.map(|used| used.input_tokens));
    let runs = files.iter().flat_map(|delegate| &delegate.conversation.turns);
    let known: HashSet<_> = runs.flat_map(|run| run.calls()).map(|(_, call)| key(call)).collect();
    let mut unfinished = Vec::new();
    for mut delegate in reported {
        let runs = &mut delegate.conversation.turns;
        let (mut is_new, mut has_file) = (false, false);
        let events = runs.iter().flat_map(|run| &run.events);
        let news = events.filter(|event| {
            if let Some(call) = event.call() {
                is_new = !known.contains(&key(call));
                has_file |= !is_new;
            }
            is_new
        });
        let mut news: Vec<_> = news.cloned().collect();
        if news.iter().all(|event| event.inherited) {
            continue;
        }
        if runs.last().is_some_and(|run| run.outcome.is_none()) {
            unfinished.push(delegate.id.clone());
        }
        let file = files.iter_mut().find(|file| file.id == delegate.id);
        match file.and_then(|file| file.conversation.turns.last_mut()) {
            Some(run) => run.events.append(&mut news),
            None => {
                if has_file {
                    runs.truncate(1);
                    runs[0].events = news;
                }
                files.push(delegate);
            }
        }
    }
    unfinished
}
