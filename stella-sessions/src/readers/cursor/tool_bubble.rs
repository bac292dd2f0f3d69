//! A tool call in the editor's database. Its arguments and its result are JSON within strings.

use std::collections::HashMap;
use std::fmt::Write;

use serde::Deserialize;
use stella_diff::parse_hunks_bytes;

use super::database::value;
use super::tools;
use crate::model::{Edit, EditAction, ToolKind, ToolOutcome};
use crate::reader::sqlite::Transaction;
use crate::reader::{Builder, Json};
use crate::readers::editors::{buffer, rewritten, tool_name};

/// The keys of the rows that hold whole files start so.
const CONTENTS: &str = "composer.content.";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct ToolBubble<'a> {
    name: Json<'a>,
    tool_call_id: Json<'a>,
    pub model_call_id: Json<'a>,
    status: Json<'a>,
    user_decision: Json<'a>,
    /// The arguments as the model wrote them, and as the editor took them.
    raw_args: Json<'a>,
    params: Json<'a>,
    result: Json<'a>,
    error: Json<'a>,
}

/// Where a session's database has whole files.
pub(super) struct Files<'a> {
    pub tables: &'a Transaction<'a>,
    /// Each file as it was at some time before its first edit, by its path.
    pub originals: HashMap<String, Json<'a>>,
}

impl ToolBubble<'_> {
    /// Bubbles of other kinds have these data too, without a name.
    pub fn is_call(&self) -> bool {
        !self.name.word().is_empty()
    }

    pub fn describe(&self, out: &mut Builder, files: &mut Files<'_>, code_blocks: Json<'_>) {
        let (id, name) = (self.tool_call_id.text().unwrap_or_default(), self.name.word());
        let input = if self.raw_args.word().len() > 2 { self.raw_args } else { self.params };
        let mut used = out.tool(&id, &tool_name(name), input);
        let kind = used.get().map(|tool| tool.kind);
        let mut path = None;
        if kind == Some(ToolKind::Edit) {
            let path_in = |json| tools::path(Json::new(decoded(json).as_bytes()));
            path = path_in(self.params).or_else(|| path_in(input));
            used.subject(path.as_deref().unwrap_or_default());
        }
        let ran = if kind == Some(ToolKind::Shell) { decoded(self.result) } else { String::new() };
        let ran = Json::new(ran.as_bytes());
        let outcome = match self.status.word() {
            _ if self.user_decision.word() == "rejected" => ToolOutcome::Denied,
            _ if ran.get("rejected").flag() == Some(true) => ToolOutcome::Denied,
            "completed" => ToolOutcome::Ok,
            "error" => ToolOutcome::Failed,
            "cancelled" => ToolOutcome::Abandoned,
            _ => return,
        };
        let result = self.result.or(self.error);
        out.result(&id, outcome, result)
            .exit_code(ran.get("exitCodeV2").or(ran.get("exitCode")).parse())
            .output(|| readable(decoded(result)))
            .edits(|input| {
                let Some(path) = path else { return Vec::new() };
                let result = decoded(result);
                let recorded = files.edit(&path, Json::new(result.as_bytes()), code_blocks);
                match (recorded, tools::edits(name, &path, input)) {
                    (Some(edit), asked) if edit.before.is_some() || asked.is_empty() => vec![edit],
                    (Some(edit), _) if matches!(edit.action, EditAction::Write { .. }) => {
                        vec![edit]
                    }
                    (_, asked) if asked.is_empty() => vec![Edit::new(path, EditAction::Opaque)],
                    (_, asked) => asked,
                }
            });
    }
}

impl Files<'_> {
    /// What a result records of the change to the file at `path`.
    fn edit(&mut self, path: &str, result: Json<'_>, code_blocks: Json<'_>) -> Option<Edit> {
        let original = self.take_original(path);
        if let Some(after) = self.content(result.get("afterContentId")) {
            return Some(rewritten(
                path.into(),
                self.content(result.get("beforeContentId")),
                after,
            ));
        }
        let hunks = hunks(result.get("diff").get("chunks"))?;
        let diff = parse_hunks_bytes(hunks.as_bytes()).ok()?;
        // The bubble can hold the file after the edit, and a person can have changed the original.
        // Either counts only if the hunks fit it.
        let after = code_blocks.items().first().and_then(|block| block.get("content").string());
        let undone = after.and_then(|after| diff.apply_reverse(after.as_bytes()).ok());
        let before = undone.and_then(|before| String::from_utf8(before).ok());
        let before = before.or(original.filter(|original| diff.apply(original.as_bytes()).is_ok()));
        let before = before.filter(|before| !before.is_empty());
        Some(Edit::hunks(path, hunks.as_str()).with_before(before.map(buffer)))
    }

    fn content(&self, key: Json<'_>) -> Option<String> {
        let key = key.text().filter(|key| key.starts_with(CONTENTS))?;
        value(self.tables, &key, |bytes| String::from_utf8_lossy(bytes).into_owned())
    }

    /// The original of the one file whose path is `path`, or ends so.
    fn take_original(&mut self, path: &str) -> Option<String> {
        let is_it = |whole: &&String| {
            whole.strip_suffix(path).is_some_and(|it| it.is_empty() || it.ends_with(['/', '\\']))
        };
        let [whole] = Vec::from_iter(self.originals.keys().filter(is_it))[..] else { return None };
        self.originals.remove(&whole.clone())?.get("content").string()
    }
}

/// The chunks of a result as the hunks of a unified diff. A space follows the sign of each line.
fn hunks(chunks: Json<'_>) -> Option<String> {
    let mut hunks = String::new();
    for chunk in chunks.items() {
        let text = chunk.get("diffString").text()?;
        let lines = Vec::from_iter(text.strip_suffix('\n').unwrap_or(&text).split('\n'));
        let is_spaced =
            lines.iter().all(|line| line.as_bytes().get(1).is_none_or(|&it| it == b' '));
        let [old, new] =
            ['+', '-'].map(|sign| lines.iter().filter(|it| !it.starts_with(sign)).count());
        let [old_start, new_start] =
            [chunk.get("oldStart"), chunk.get("newStart")].map(Json::count);
        // A side with no lines is named by the line before it.
        let start = |start: u64, lines| if lines == 0 { start.saturating_sub(1) } else { start };
        let (old_start, new_start) = (start(old_start?, old), start(new_start?, new));
        writeln!(hunks, "@@ -{old_start},{old} +{new_start},{new} @@").ok()?;
        for line in lines {
            let (sign, rest) = line.split_at_checked(1).unwrap_or((" ", ""));
            writeln!(hunks, "{sign}{}", rest.get(usize::from(is_spaced)..).unwrap_or("")).ok()?;
        }
    }
    Some(hunks).filter(|hunks| !hunks.is_empty())
}

/// The JSON within a string, or a value that is not within one.
fn decoded(json: Json<'_>) -> String {
    json.text().unwrap_or_else(|| String::from_utf8_lossy(json.bytes())).into_owned()
}

/// The text in a result, if it is of a shape that has one.
fn readable(result: String) -> String {
    let keys = ["resultForModel", "modelVisibleErrorMessage", "contents", "output"];
    let text = keys.iter().find_map(|key| Json::new(result.as_bytes()).get(key).text());
    text.map(String::from).unwrap_or(result)
}
