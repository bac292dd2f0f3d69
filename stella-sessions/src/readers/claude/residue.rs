//! What a session leaves beside its turns: titles, pull requests and the task board.

use std::path::Path;

use serde::Deserialize;

use super::edits::Finished;
use super::key::{Key, KeyMap};
use super::record::Record;
use crate::Problem;
use crate::model::title::is_title;
use crate::model::{PullRequest, Task};
use crate::records::{json, list_folder, read_json};

/// The records that label a session. They repeat, and the last of each sort wins.
#[derive(Debug, Default)]
pub(super) struct Labels {
    custom_title: Option<String>,
    generated_title: Option<String>,
    agent_name: Option<String>,
    /// Older titles, by the last line of the conversation that each is of, in any file.
    pub summaries: KeyMap<String>,
    /// Newest first.
    pub pull_requests: Vec<PullRequest>,
}

impl Labels {
    pub fn take(&mut self, record: &Record<'_>) {
        let field = |key| record.line.get(key);
        match field("type").word() {
            b"custom-title" => self.custom_title = field("customTitle").string(),
            b"ai-title" => {
                self.generated_title = field("aiTitle")
                    .string()
                    .filter(|title| is_title(title))
                    .or(self.generated_title.take())
            }
            b"agent-name" => self.agent_name = field("agentName").string(),
            b"summary" => {
                let summary = field("summary").string().filter(|summary| is_title(summary));
                self.summaries.extend(Key::of(field("leafUuid")).zip(summary));
            }
            _ => {
                let Some(url) = field("prUrl").string() else { return };
                self.pull_requests.retain(|known| known.url != url);
                let (number, updated_at) =
                    (field("prNumber").number(), field("timestamp").timestamp());
                let linked = PullRequest { url, number, updated_at, ..PullRequest::default() };
                self.pull_requests.insert(0, linked);
            }
        }
    }

    pub fn title(&self) -> Option<&String> {
        self.custom_title.as_ref().or(self.generated_title.as_ref()).or(self.agent_name.as_ref())
    }
}

/// A task as the tools and the task files spell it.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Entry {
    #[serde(alias = "taskId", deserialize_with = "json::lenient")]
    id: Option<String>,
    #[serde(alias = "content")]
    subject: Option<String>,
    status: Option<String>,
    owner: Option<String>,
}

/// The task board, followed through the tool calls that changed it. The program deletes the board's
/// own files once every task is done.
#[derive(Debug, Default)]
pub(super) struct Board {
    pub tasks: Vec<Task>,
}

impl Board {
    pub fn follow(&mut self, call: &Finished<'_>) {
        let entry = || call.input.parse::<Entry>().unwrap_or_default();
        let entries = match call.tool.name.as_str() {
            "TodoWrite" => {
                self.tasks.clear();
                call.input.get("todos").parse().unwrap_or_default()
            }
            "TaskCreate" => {
                vec![Entry { id: call.result.get("task").get("id").string(), ..entry() }]
            }
            "TaskUpdate" => vec![entry()],
            _ => return,
        };
        for entry in entries {
            self.update(entry).updated_at = call.tool.finished_at;
        }
        self.tasks.retain(|task| task.status != "deleted");
    }

    /// Takes in the board's own files, which also hold what other sessions did to it.
    pub fn read_files(&mut self, folder: &Path, problems: &mut Vec<Problem>) {
        let mut files = list_folder(folder, problems);
        files.retain(|file| file.name.ends_with(".json") && !file.name.starts_with('.'));
        files.sort_by_key(|file| file.name.len());
        for file in files {
            match read_json(&file.path) {
                Ok(entry) => _ = self.update(entry),
                Err(problem) => problems.push(problem),
            }
        }
    }

    fn update(&mut self, entry: Entry) -> &mut Task {
        let id = entry.id.unwrap_or_else(|| (self.tasks.len() + 1).to_string());
        let index = self.tasks.iter().position(|task| task.id == id).unwrap_or_else(|| {
            self.tasks.push(Task { id, status: "pending".into(), ..Task::default() });
            self.tasks.len() - 1
        });
        let task = &mut self.tasks[index];
        task.subject = entry.subject.unwrap_or(std::mem::take(&mut task.subject));
        task.status = entry.status.unwrap_or(std::mem::take(&mut task.status));
        task.owner = entry.owner.or(task.owner.take());
        task
    }
}
