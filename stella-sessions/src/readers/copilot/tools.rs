//! How tool calls ended, and what they did to files.

use jiff::Timestamp;
use serde::Deserialize;

use crate::context::Role;
use crate::model::ToolKind::{self, Edit as Editing, Plan, Read, Shell, Skill, SubAgent, Wait};
use crate::model::{Edit, FileText, ToolOutcome};
use crate::reader::{Builder, Json};
use crate::readers::patches;

pub(super) const TOOLS: &[(&str, ToolKind, &str)] = &[
    ("bash", Shell, "command"),
    ("powershell", Shell, "command"),
    ("read_bash", Wait, "shellId"),
    ("read_powershell", Wait, "shellId"),
    ("read_agent", Wait, "agent_id"),
    ("view", Read, "path"),
    ("grep", Read, "pattern"),
    ("rg", Read, "pattern"),
    ("glob", Read, "pattern"),
    ("web_fetch", Read, "url"),
    ("web_search", Read, "query"),
    ("edit", Editing, "path"),
    ("create", Editing, "path"),
    ("apply_patch", Editing, ""),
    ("task", SubAgent, "agent_type"),
    ("skill", Skill, "skill"),
    ("sql", Plan, "description"),
    ("report_intent", Plan, "intent"),
    ("update_todo", Plan, ""),
    ("ask_user", Plan, "question"),
    ("task_complete", Plan, ""),
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Completion<'a> {
    tool_call_id: Json<'a>,
    success: Json<'a>,
    result: Json<'a>,
    error: Json<'a>,
    shell_execution: Json<'a>,
}

/// A tool call that has no result yet.
#[derive(Default)]
struct Open {
    id: String,
    name: String,
    /// Whether it is the session's own agent's.
    is_own: bool,
    started_at: Option<Timestamp>,
    is_refused: bool,
}

#[derive(Default)]
pub(super) struct Tools {
    open: Vec<Open>,
    /// The id and the text of a command that a person ran.
    by_person: Option<(String, String)>,
}

impl Tools {
    pub fn request(&mut self, out: &mut Builder, request: Json<'_>, is_own: bool) {
        let (id, name) = (request.get("toolCallId").word(), request.get("name").word());
        let arguments = request.get("arguments");
        let mut used = out.tool(id, name, arguments);
        if name == "apply_patch" {
            used.subject(Edit::paths_in_apply_patch(&patches::text(arguments)));
        }
        self.open.push(Open {
            id: id.to_owned(),
            name: name.to_owned(),
            is_own,
            ..Open::default()
        });
    }

    pub fn requested_by_person(&mut self, data: Json<'_>) {
        let command = data.get("arguments").get("command").string();
        self.by_person = data.get("toolCallId").string().zip(command);
    }

    pub fn start(&mut self, out: &Builder, data: Json<'_>) {
        self.find(data).into_iter().for_each(|open| open.started_at = out.time());
    }

    pub fn permission(&mut self, data: Json<'_>) {
        let is_refused = data.get("result").get("kind").word().starts_with("denied");
        self.find(data).into_iter().for_each(|open| open.is_refused = is_refused);
    }

    /// A tool call that a person stopped gets no event of its own.
    pub fn abort(&mut self, out: &mut Builder) {
        for open in self.open.extract_if(.., |open| open.is_own) {
            let outcome =
                if open.is_refused { ToolOutcome::Denied } else { ToolOutcome::Abandoned };
            out.result(&open.id, outcome, "");
        }
    }

    pub fn complete(&mut self, out: &mut Builder, data: Json<'_>) {
        let data: Completion<'_> = data.parse().unwrap_or_default();
        let (id, class) = (data.tool_call_id.word(), data.error.get("code").string());
        let open = self.open.extract_if(.., |open| open.id == id).next().unwrap_or_default();
        let outcome = match class.as_deref() {
            _ if data.success.flag() != Some(false) => ToolOutcome::Ok,
            Some("denied" | "rejected") => ToolOutcome::Denied,
            _ if open.is_refused => ToolOutcome::Denied,
            _ => ToolOutcome::Failed,
        };
        let output = data.result.get("content").or(data.error.get("message"));
        let ending = closing_line(output.word()).and_then(|(_, closing)| exit_code(closing));
        let code = data.shell_execution.get("exitCode").parse().or(ending);
        if let Some((_, command)) = self.by_person.take_if(|(own, _)| own == id) {
            out.shell(&command, outcome, output).exit_code(code);
            return out.send(Role::User, output);
        }
        let mut used = out.result(id, outcome, output);
        used.started_at(open.started_at)
            .get()
            .into_iter()
            .for_each(|it| it.error_class.clone_from(&class));
        match &*open.name {
            "bash" | "powershell" => used.exit_code(code).output(|| {
                let text = output.text().unwrap_or_default();
                closing_line(&text).map_or(&*text, |(printed, _)| printed).to_owned()
            }),
            "edit" => used.edits(|input| {
                let (old, new) = (input.get("old_str").string()?, input.get("new_str").text());
                Some(Edit::replace(
                    input.get("path").string()?,
                    old,
                    &*new.unwrap_or_default(),
                    false,
                ))
            }),
            "create" => used.edits(|input| {
                let content = FileText::Verbatim((*input.get("file_text").text()?).into());
                Some(Edit::write(input.get("path").string()?, content, Some(false)))
            }),
            "apply_patch" => {
                used.edits(|input| patches::keeping_line_endings(&patches::text(input)))
            }
            _ => &mut used,
        };
    }

    fn find(&mut self, data: Json<'_>) -> Option<&mut Open> {
        let id = data.get("toolCallId").word();
        self.open.iter_mut().rfind(|open| open.id == id)
    }
}

/// What a command printed, and the inside of the `<…>` that closes its result.
fn closing_line(output: &str) -> Option<(&str, &str)> {
    let (printed, closing) = output.strip_suffix('>')?.rsplit_once('<')?;
    closing.contains("with exit code").then_some((printed, closing))
}

fn exit_code(closing: &str) -> Option<i32> {
    closing.rsplit(' ').next()?.parse().ok()
}
