//! The tool calls of tasks, which are blocks or XML, and their results, which are prose.

use std::borrow::Cow;
use std::collections::BTreeMap;

use jiff::Timestamp;

use super::TOOLS;
use crate::model::{Call, Edit, EditAction, EventKind, FileText, Loop, ToolKind, ToolOutcome};
use crate::reader::wire::{self, Block};
use crate::reader::{Builder, Json};
use crate::readers::patches;

/// How the result starts of a call that a person or a rule refused.
const REFUSALS: [&str; 3] =
    ["The user denied", "Command execution blocked by", "is blocked by the .clineignore"];

/// A reply, and the message that holds the results of its tool calls.
pub(super) struct Exchange<'a> {
    /// Differs from every other exchange's.
    pub number: usize,
    pub reply: Json<'a>,
    pub results: Json<'a>,
    /// The text of the rows that showed its tool calls.
    pub shown: Vec<Json<'a>>,
    pub finished_at: Option<Timestamp>,
}

impl Exchange<'_> {
    /// Describes it, and gives the summary if the reply is one.
    pub fn describe(&self, out: &mut Builder) -> Option<String> {
        // Only reasoning that has a signature is sent back.
        out.share_reasoning(true);
        let blocks = self.reply.items();
        for &block in &blocks {
            if block.get("type").word() == "thinking" && block.get("signature").word().is_empty() {
                out.unsent(|out| out.answer(block));
            } else {
                out.answer(block);
            }
        }
        if blocks.is_empty() {
            out.answer(self.reply);
        }
        let (mut asked, mut summary) = (Vec::new(), None);
        for block in wire::blocks(self.reply) {
            match block {
                Block::ToolCall { id, name, input, .. } => {
                    asked.push((id.word().to_owned(), name.word(), input.get("context").string()));
                }
                Block::Text(text) => {
                    for (name, arguments) in calls_in(&text.text().unwrap_or_default(), TOOLS) {
                        let id = format!("xml-{}-{}", self.number, asked.len());
                        let input = serde_json::to_string(&arguments).unwrap_or_default();
                        out.unsent(|out| _ = out.tool(&id, name, input));
                        asked.push((id, name, arguments.get("context").map(|it| (*it).to_owned())));
                    }
                }
                _ => {}
            }
        }
        let mut texts =
            Vec::from_iter(wire::blocks(self.results).into_iter().map(|block| match block {
                Block::Text(text) | Block::ToolResult { output: text, .. } => wire::text(text),
                _ => "".into(),
            }));
        out.at(self.finished_at.or(out.time()));
        for (id, name, context) in asked {
            if matches!(name, "summarize_task" | "condense") {
                out.latest_call()
                    .into_iter()
                    .for_each(|call| call.role = Call::COMPACTION.to_owned());
                summary = context;
            }
            let body = take_result(&mut texts, &name.replace("use_subagents", "subagents"));
            // What ends a turn gets a result only if the task goes on.
            let ends_turn = matches!(name, "attempt_completion" | "plan_mode_respond");
            if let Some(body) = body.as_deref().or(ends_turn.then_some("")) {
                out.unsent(|out| self.result(out, &id, name, body));
            }
        }
        for text in
            texts.iter().filter(|it| it.starts_with("Tool [") && it.contains("consecutively"))
        {
            let (kind, evidence) = ("identical_calls".to_owned(), (**text).into());
            out.event(|| EventKind::Loop(Box::new(Loop::new(kind, evidence))));
        }
        summary
    }

    fn result(&self, out: &mut Builder, id: &str, name: &str, body: &str) {
        let has_failed = body.starts_with("The tool execution failed");
        let outcome = match REFUSALS.iter().position(|words| body.contains(words)) {
            Some(_) if has_failed || body.starts_with(REFUSALS[0]) => ToolOutcome::Denied,
            _ if has_failed => ToolOutcome::Failed,
            _ => ToolOutcome::Ok,
        };
        let mut used = out.result(id, outcome, body);
        if let Some((_, error)) = body.split_once("<error>\n").filter(|_| has_failed) {
            used.output(|| error.trim_end().trim_end_matches("\n</error>"));
        }
        match name {
            "execute_command" => {
                let (first, rest) = body.split_once("\nOutput:\n").unwrap_or((body, ""));
                let code =
                    first.split_once("exit code ").map(|(_, it)| it.trim_end_matches([')', '.']));
                if let Some(code) = code.and_then(|code| code.parse().ok()) {
                    used.exit_code(Some(code)).output(|| rest);
                }
            }
            "write_to_file" | "replace_in_file" => {
                _ = used.edits(|input| self.saved(input, name, body))
            }
            "apply_patch" => {
                used.edits(|input| patches::keeping_line_endings(&wire::text(input.get("input"))));
            }
            _ => {}
        }
    }

    /// The result has the whole new file, but gives every line one ending, which the file need not.
    fn saved(&self, input: Json<'_>, name: &str, body: &str) -> Option<Edit> {
        let path = input.get("path").or(input.get("absolutePath")).string()?;
        let content = body.split_once("<final_file_content").and_then(|(_, rest)| {
            Some(rest.split_once(">\n")?.1.rsplit_once("\n</final_file_content>")?.0)
        });
        let Some(content) = content else { return Some(Edit::new(path, EditAction::Opaque)) };
        // It also shows one final newline, whatever `write_to_file` was given.
        let content = content.replace("\r\n", "\n");
        let given = input.get("content").text().map(|given| given.replace("\r\n", "\n"));
        let content =
            given.filter(|given| given.trim_end() == content.trim_end()).unwrap_or(content);
        let was_there = self.shown.iter().find_map(|row| {
            let text = row.text()?;
            let row = Json::new(text.as_bytes());
            path.ends_with(&row.get("path").string()?).then_some(())?;
            match row.get("tool").word() {
                "newFileCreated" => Some(false),
                "editedExistingFile" => Some(true),
                _ => None,
            }
        });
        let existed = (name == "replace_in_file").then_some(true).or(was_there);
        Some(Edit::write(path, FileText::Folded(content.into()), existed))
    }
}

/// Takes the result of a call of the tool `name` out of a message's `texts`, by its heading.
pub(in crate::readers) fn take_result(texts: &mut [Cow<'_, str>], name: &str) -> Option<String> {
    let opening = format!("[{name}");
    let index = texts.iter().position(|text| text.starts_with(&opening))?;
    let text = std::mem::take(&mut texts[index]);
    let body = text.split_once("] Result:")?.1.trim_start_matches([' ', '\n']);
    // Older versions put the result in the block after its heading.
    Some(if body.is_empty() { texts.get(index + 1).map_or("", |it| it) } else { body }.to_owned())
}

/// The calls of `tools` that are written as XML in `text`, each with its arguments.
pub(in crate::readers) fn calls_in<'a>(
    mut text: &'a str,
    tools: &[(&'static str, ToolKind, &str)],
) -> Vec<(&'static str, BTreeMap<&'a str, &'a str>)> {
    let mut calls = Vec::new();
    while let Some((_, rest)) = text.split_once('<') {
        text = rest;
        let opens = |name: &&str| rest.strip_prefix(name).is_some_and(|it| it.starts_with('>'));
        let Some(name) = tools.iter().map(|tool| tool.0).find(opens) else { continue };
        let Some((mut inside, after)) = rest.split_once(&format!("</{name}>")) else { break };
        let mut arguments = BTreeMap::new();
        while let Some((key, rest)) = inside.split_once('<').and_then(|(_, it)| it.split_once('>'))
            && let Some((value, rest)) = rest.split_once(&format!("</{key}>"))
        {
            arguments.insert(key, value.trim());
            inside = rest;
        }
        calls.push((name, arguments));
        text = after;
    }
    calls
}
