//! A tool call with its result, as either generation records it.

use std::borrow::Cow;
use std::path::Path;

use jiff::Timestamp;

use crate::edits::only_reads;
use crate::model::ToolKind::{self, Plan, Read, Script, Shell, Skill, SubAgent};
use crate::model::{Depth, Edit, EditAction, FileText, Task, Text, ToolOutcome};
use crate::reader::{Builder, Json};

pub(in crate::readers) const TOOLS: &[(&str, ToolKind, &str)] = &[
    ("bash", Shell, "command"),
    ("shell", Shell, "command"),
    ("read", Read, "filePath"),
    ("read", Read, "path"),
    ("list", Read, "path"),
    ("glob", Read, "pattern"),
    ("grep", Read, "pattern"),
    ("lsp", Read, "filePath"),
    ("codesearch", Read, "query"),
    ("websearch", Read, "query"),
    ("webfetch", Read, "url"),
    ("edit", ToolKind::Edit, "filePath"),
    ("edit", ToolKind::Edit, "path"),
    ("multiedit", ToolKind::Edit, "filePath"),
    ("write", ToolKind::Edit, "filePath"),
    ("write", ToolKind::Edit, "path"),
    ("apply_patch", ToolKind::Edit, ""),
    ("patch", ToolKind::Edit, ""),
    ("todowrite", Plan, ""),
    ("todoread", Plan, ""),
    ("question", Plan, ""),
    ("plan_enter", Plan, ""),
    ("plan_exit", Plan, ""),
    ("task", SubAgent, "subagent_type"),
    ("subagent", SubAgent, "agent"),
    ("skill", Skill, "name"),
    ("execute", Script, "code"),
];

const REFUSALS: [&str; 2] = ["The user rejected permission", "The user declined"];

pub(super) struct Tool<'a> {
    pub id: Cow<'a, str>,
    pub name: &'a str,
    pub ended: Option<Timestamp>,
    state: Json<'a>,
    time: Json<'a>,
}

impl<'a> Tool<'a> {
    pub fn of(part: Json<'a>) -> Self {
        let state = part.get("state");
        let time = state.get("time").or(part.get("time"));
        Self {
            id: part.get("callID").or(part.get("id")).text().unwrap_or_default(),
            name: part.get("tool").or(part.get("name")).word(),
            ended: time.get("end").or(time.get("completed")).time(),
            state,
            time,
        }
    }

    pub fn input(&self) -> Json<'a> {
        self.state.get("input")
    }

    /// The result or the error.
    pub fn output(&self) -> Json<'a> {
        let error = self.state.get("error");
        error.get("message").or(error).or(self.state.get("output")).or(self.state.get("content"))
    }

    /// The session of the sub-agent that it started.
    pub fn sub_agent(&self) -> Option<String> {
        let metadata =
            ["task", "subagent"].contains(&self.name).then(|| self.state.get("metadata"))?;
        metadata.get("sessionId").or(metadata.get("sessionID")).string()
    }

    /// When its result was cleared from the context.
    pub fn cleared(&self) -> Option<Timestamp> {
        self.time.get("compacted").time()
    }

    /// Whether a person refused it and said no more.
    pub fn ends_turn(&self) -> bool {
        self.is_refused() && self.feedback().is_none()
    }

    fn is_refused(&self) -> bool {
        self.state.get("status").word() == "error"
            && REFUSALS.iter().any(|words| self.output().word().contains(words))
    }

    fn feedback(&self) -> Option<String> {
        Some(self.output().text()?.split_once("with the following feedback:")?.1.trim().to_owned())
    }

    fn outcome(&self) -> Option<ToolOutcome> {
        let (error, said) = (self.state.get("error").get("type").word(), self.output().word());
        Some(match self.state.get("status").word() {
            // A command that timed out or was stopped is completed, with no exit status.
            "completed" if self.state.get("metadata").get("exit").bytes() == b"null" => {
                if said.contains("User aborted") {
                    ToolOutcome::Abandoned
                } else {
                    ToolOutcome::Failed
                }
            }
            "completed" => ToolOutcome::Ok,
            "error" if self.is_refused() => ToolOutcome::Denied,
            "error" if error == "permission.rejected" || said.contains("specified a rule") => {
                ToolOutcome::Denied
            }
            "error" if error == "aborted" || said == "Tool execution aborted" => {
                ToolOutcome::Abandoned
            }
            "error" => ToolOutcome::Failed,
            _ => return None,
        })
    }

    /// Whether it may have written a file that is not among the `changed`.
    pub fn may_have_written_outside(&self, changed: &[Cow<'_, str>]) -> bool {
        let argument = |name| self.input().get(name).text().unwrap_or_default();
        let is_listed = |path: &str| changed.iter().any(|it| it.ends_with(path));
        match (self.name, self.outcome()) {
            (_, Some(ToolOutcome::Denied)) => false,
            ("bash", _) => changed.is_empty() && !only_reads(&argument("command")),
            ("edit" | "multiedit" | "write", Some(ToolOutcome::Ok)) => {
                !is_listed(&argument("filePath"))
            }
            ("apply_patch", Some(ToolOutcome::Ok)) => {
                !Edit::paths_in_apply_patch(&argument("patchText")).lines().all(is_listed)
            }
            _ => false,
        }
    }

    pub fn ask(&self, out: &mut Builder) {
        // The tree of JSON is laid out over lines, and what was sent was not.
        let input = String::from_utf8_lossy(self.input().bytes());
        let mut tool =
            out.tool(&self.id, self.name, String::from_iter(input.lines().map(str::trim)));
        if let Some(patch) = self.input().get("patchText").text() {
            tool.subject(Edit::paths_in_apply_patch(&patch));
        }
    }

    /// Describes its result, if it has one. Relative paths start from `folder`.
    pub fn answer(&self, out: &mut Builder, folder: Option<&Path>) {
        let Some(outcome) = self.outcome() else { return };
        let mut tool = out.result(&self.id, outcome, self.output());
        tool.exit_code(self.state.get("metadata").get("exit").parse());
        tool.started_at(self.time.get("start").or(self.time.get("ran")).time());
        tool.edits(|_| self.edits(folder.unwrap_or(Path::new(""))));
        if let Some(tool) = tool.get().filter(|_| outcome == ToolOutcome::Denied) {
            tool.refusal_reason = self.feedback().map(Into::into);
        }
    }

    fn edits(&self, folder: &Path) -> Vec<Edit> {
        let (input, metadata) = (self.input(), self.state.get("metadata"));
        let text = |value: Json<'_>| Text::from(&*value.text().unwrap_or_default());
        let path =
            folder.join(&*input.get("filePath").or(input.get("path")).text().unwrap_or_default());
        match self.name {
            "write" => {
                let content = FileText::Decoded(text(input.get("content")));
                vec![Edit::write(path, content, metadata.get("exists").flag())]
            }
            "edit" if input.get("oldString").word().is_empty() => {
                vec![Edit::write(path, FileText::Folded(text(input.get("newString"))), None)]
            }
            "edit" => {
                let [old, new] = ["oldString", "newString"].map(|name| text(input.get(name)));
                let edit =
                    Edit::replace(path, old, new, input.get("replaceAll").flag() == Some(true));
                let recorded = metadata
                    .get("files")
                    .items()
                    .first()
                    .copied()
                    .unwrap_or(metadata.get("filediff"));
                let before =
                    recorded.get("before").text().map(|it| FileText::Folded(Text::from(&*it)));
                let patch = recorded.get("patch").text().unwrap_or_default();
                let hunks = patch.find("\n@@").map(|at| Text::from(&patch[at + 1..]));
                vec![edit.with_before(before).with_shown(hunks)]
            }
            "multiedit" => vec![Edit::new(path, EditAction::Opaque)],
            "apply_patch" | "patch" => {
                let patch = input.get("patchText").text().unwrap_or_default();
                Edit::from_apply_patch(&patch, folder, Depth::Full, None)
            }
            _ => Vec::new(),
        }
    }
}

/// Takes the list of tasks that `tool` wrote, if it did, for the session's.
pub(super) fn keep_tasks(out: &mut Builder, tool: &Tool<'_>) {
    if tool.name != "todowrite" || tool.outcome() != Some(ToolOutcome::Ok) {
        return;
    }
    let task = |(number, todo): (u32, Json<'_>)| {
        let mut task = Task::default();
        let id = todo.get("id").string().unwrap_or_else(|| number.to_string());
        (task.id, task.subject) = (id, todo.get("content").string().unwrap_or_default());
        (task.status, task.updated_at) = (todo.get("status").word().to_owned(), tool.ended);
        task
    };
    out.details(|out| {
        out.session().residue.tasks =
            (1..).zip(tool.input().get("todos").items()).map(task).collect();
    });
}
