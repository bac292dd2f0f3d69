//! What a tool call that succeeded did to a file, or saw in one.
//!
//! The program's own account is in the line's `toolUseResult`. A sub-agent's lines can lack it, and
//! then the call's input is all there is.

use std::fmt::Write;
use std::path::Path;

use serde::Deserialize;

use crate::model::{Depth, Edit, EditAction, EventKind, FileText, Sighting, Text};
use crate::model::{ToolCall, ToolKind};
use crate::records::scan::Raw;

/// `Read` cuts a line to this many characters.
const LONGEST_READ_LINE: usize = 2000;

/// A tool call that succeeded, with its whole input and result.
pub(super) struct Finished<'a> {
    pub tool: &'a ToolCall,
    pub input: Raw<'a>,
    pub result: Raw<'a>,
    pub output: &'a str,
    pub depth: Depth,
}

/// One hunk of a `structuredPatch`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Hunk {
    old_start: u64,
    old_lines: u64,
    new_start: u64,
    new_lines: u64,
    lines: Vec<String>,
}

/// The `file` of a `Read`'s result.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReadFile {
    file_path: String,
    content: String,
    start_line: u64,
    num_lines: u64,
    total_lines: u64,
}

impl Finished<'_> {
    pub fn file_events(&self) -> Vec<EventKind> {
        let actions = match self.tool.name.as_str() {
            "Read" => return Vec::from_iter(self.sighting()),
            "Write" => vec![self.write()],
            "Edit" => vec![self.replacement(self.result, self.input)],
            "MultiEdit" => {
                let edits = self.input.get("edits").items().into_iter();
                edits.map(|edit| self.replacement(Raw::default(), edit)).collect()
            }
            "NotebookEdit" => return events(self.notebook()),
            _ if self.tool.kind == ToolKind::Shell => return events(self.noticed()),
            _ => return Vec::new(),
        };
        events(self.edits(actions))
    }

    /// What the program noticed that a command changed. It need not be all.
    fn noticed(&self) -> Vec<Edit> {
        let report = self.result.get("bashEditDiff");
        let mut edits = Vec::new();
        for file in report.get("files").items() {
            let Some(path) = file.get("filePath").string() else { continue };
            let hunks: Vec<Hunk> = file.get("hunks").parse().unwrap_or_default();
            let shown = self.keep(&unified(&hunks));
            edits.push(match &hunks[..] {
                [] => Edit::new(path, EditAction::Opaque),
                // The file was new or empty.
                [Hunk { old_start: 0 | 1, old_lines: 0, lines, .. }] => {
                    let content = FileText::Folded(self.keep(&added_text(lines)));
                    Edit::write(path, content, None)
                }
                _ => Edit {
                    line_counts: counts(&hunks),
                    ..Edit::new(path, EditAction::Opaque).with_shown(shown)
                },
            });
        }
        for path in report.get("changedFiles").items().into_iter().filter_map(Raw::string) {
            if edits.iter().all(|edit| edit.path != Path::new(&path)) {
                edits.push(Edit::new(path, EditAction::Opaque));
            }
        }
        edits.into_iter().map(|edit| Edit { by_command: true, ..edit }).collect()
    }

    /// Newer versions record the whole notebook before and after. Older ones have only the cell.
    fn notebook(&self) -> Option<Edit> {
        let path = self
            .result
            .get("notebook_path")
            .string()
            .or(self.input.get("notebook_path").string())?;
        // The tool reports a failure as a result, with empty files.
        if self.result.get("error").text().is_some_and(|error| !error.is_empty()) {
            return None;
        }
        let whole = |key| {
            let text = self.result.get(key).text().filter(|text| !text.is_empty())?;
            Some(FileText::Folded(self.keep(&text)))
        };
        let edit = match whole("updated_file") {
            Some(content) => Edit::write(path, content, Some(true)),
            None => Edit::new(path, EditAction::Opaque).with_shown(self.cell()),
        };
        Some(Edit {
            tool_call: Some(self.tool.id.clone()),
            ..edit.with_before(whole("original_file"))
        })
    }

    /// A cell's old and new source as a hunk with no numbers.
    fn cell(&self) -> Option<Text> {
        let is_deleted = self.input.get("edit_mode").word() == b"delete";
        let old = self.result.get("old_source").text().unwrap_or_default();
        let new = self.input.get("new_source").text().filter(|_| !is_deleted).unwrap_or_default();
        let lines = old.lines().map(|line| format!("-{line}\n"));
        let lines: String = lines.chain(new.lines().map(|line| format!("+{line}\n"))).collect();
        (!lines.is_empty()).then(|| self.keep(&format!("@@\n{lines}")))
    }

    fn edits(&self, actions: Vec<Option<EditAction>>) -> Vec<Edit> {
        let paths = [self.result.get("filePath"), self.input.get("file_path")];
        let Some(path) = paths.into_iter().find_map(Raw::string) else { return Vec::new() };
        let hunks = self.hunks();
        let edit = |action: Option<EditAction>| Edit {
            tool_call: Some(self.tool.id.clone()),
            line_counts: counts(&hunks).map(|_| (0, 0)),
            ..Edit::new(&path, action.unwrap_or_default())
        };
        let mut edits: Vec<Edit> = actions.into_iter().map(edit).collect();
        // The result shows the call as a whole, so with several edits it fits none of them.
        let shown = (edits.len() == 1 && !hunks.is_empty()).then(|| self.keep(&unified(&hunks)));
        if let Some(first) = edits.first_mut() {
            let before = ["originalFile", "originalFileContents"].map(|key| self.result.get(key));
            // A file that the call made is recorded as having been empty.
            let may_be_new =
                matches!(first.action, EditAction::Write { existed: Some(false) | None, .. });
            let before = before.into_iter().find_map(Raw::text);
            let before = before.filter(|text| !(may_be_new && text.is_empty()));
            first.before = before.map(|text| FileText::Folded(self.keep(&text)));
            (first.shown, first.line_counts) = (shown, counts(&hunks));
        }
        edits
    }

    fn write(&self) -> Option<EditAction> {
        let content = self.result.get("content").text().or(self.input.get("content").text())?;
        let existed = match self.result.get("type").word() {
            b"create" => Some(false),
            b"update" => Some(true),
            _ if self.output.starts_with("File created successfully") => Some(false),
            _ => self.output.starts_with("The file ").then_some(true),
        };
        let form = if existed == Some(false) { FileText::Verbatim } else { FileText::Folded };
        Some(EditAction::Write { content: form(self.keep(&content)), existed })
    }

    /// The result has the strings that were really used, after any change by a person.
    fn replacement(&self, result: Raw<'_>, input: Raw<'_>) -> Option<EditAction> {
        let mut old = result.get("oldString").text().or_else(|| input.get("old_string").text())?;
        let new = result.get("newString").text().or_else(|| input.get("new_string").text())?;
        let all = result.get("replaceAll").is_true() || input.get("replace_all").is_true();
        if old.is_empty() {
            // This makes a file, or fills one that is empty.
            let content = FileText::Folded(self.keep(&new));
            return Some(EditAction::Write { content, existed: None });
        }
        if new.is_empty() && !all && result.is_present() && self.took_line_end(&old) {
            old.to_mut().push('\n');
        }
        Some(EditAction::Replace { old: self.keep(&old), new: self.keep(&new), all })
    }

    /// Whether deleting `old` also took the line end after it, which the tool does unasked.
    fn took_line_end(&self, old: &str) -> bool {
        let lost = counts(&self.hunks()).and_then(|(added, removed)| removed.checked_sub(added));
        let original = self.result.get("originalFile").text();
        lost == Some(old.matches('\n').count() as u64 + 1)
            && original.is_none_or(|file| file.contains(&format!("{old}\n")))
    }

    fn sighting(&self) -> Option<EventKind> {
        let file: ReadFile = self.result.get("file").parse()?;
        let lines = || file.content.split('\n');
        let is_whole = file.start_line <= 1
            && file.num_lines == file.total_lines
            && lines().count() as u64 == file.total_lines
            && lines().all(|line| line.len() < LONGEST_READ_LINE);
        let content = is_whole.then(|| FileText::Folded(self.keep(&file.content)))?;
        Some(EventKind::Sighting(Box::new(Sighting::new(file.file_path, content))))
    }

    fn hunks(&self) -> Vec<Hunk> {
        self.result.get("structuredPatch").parse().unwrap_or_default()
    }

    fn keep(&self, text: &str) -> Text {
        self.depth.keep(self.tool.finished_at, text)
    }
}

fn events(edits: impl IntoIterator<Item = Edit>) -> Vec<EventKind> {
    edits.into_iter().map(|edit| EventKind::Edit(Box::new(edit))).collect()
}

/// The lines added and removed. There are no hunks for a new file.
fn counts(hunks: &[Hunk]) -> Option<(u64, u64)> {
    let lines = || hunks.iter().flat_map(|hunk| &hunk.lines);
    let marked = |mark: char| lines().filter(|line| line.starts_with(mark)).count() as u64;
    (!hunks.is_empty()).then(|| (marked('+'), marked('-')))
}

/// The text of a hunk that only adds.
fn added_text(lines: &[String]) -> String {
    let added = lines.iter().filter_map(|line| line.strip_prefix('+'));
    let mut text: String = added.flat_map(|line| [line, "\n"]).collect();
    if lines.last().is_some_and(|line| line.starts_with('\\')) {
        text.pop();
    }
    text
}

fn unified(hunks: &[Hunk]) -> String {
    let mut text = String::new();
    for Hunk { old_start, old_lines, new_start, new_lines, lines } in hunks {
        // The program numbers an empty range from the line after it, and a patch from the one before.
        let start = |start: &u64, lines: &u64| start.saturating_sub((*lines == 0).into());
        let (old_start, new_start) = (start(old_start, old_lines), start(new_start, new_lines));
        let _ = writeln!(text, "@@ -{old_start},{old_lines} +{new_start},{new_lines} @@");
        text.extend(lines.iter().flat_map(|line| [line, "\n"]));
    }
    text
}
