//! Sorting out sub-agents' lines that are written into the main transcript.

use std::path::Path;
use std::sync::Arc;

use super::key::{Key, KeyMap};
use super::record::Record;
use super::thread::Thread;
use crate::model::Depth;

/// The sub-agents that the oldest versions write into the main transcript, with no id.
#[derive(Debug, Default)]
pub(super) struct InlineSubAgents {
    pub threads: Vec<(String, Thread)>,
    by_line: KeyMap<usize>,
}

impl InlineSubAgents {
    pub fn thread_of(
        &mut self,
        record: &Record<'_>,
        path: &Arc<Path>,
        depth: Depth,
    ) -> &mut Thread {
        let named = record.agent_id.string();
        let known = match (&named, Key::of(record.parent)) {
            (Some(id), _) => self.threads.iter().rposition(|(known, _)| known == id),
            (None, Some(parent)) => {
                self.by_line.get(&parent).copied().or(self.threads.len().checked_sub(1))
            }
            (None, None) => None,
        };
        let index = known.unwrap_or_else(|| {
            let id = named.unwrap_or_else(|| format!("agent-{}", self.threads.len() + 1));
            self.threads.push((id, Thread::new(path, depth)));
            self.threads.len() - 1
        });
        self.by_line.extend(Key::of(record.uuid).map(|uuid| (uuid, index)));
        &mut self.threads[index].1
    }
}
