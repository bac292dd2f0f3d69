//! What a tool call that succeeded did to a file, or saw in one.
//!
//! The program's own account is in the line's `toolUseResult`. A sub-agent's lines can lack it, and
//! then the call's input is all there is.

use std::fmt::Write;

use serde::Deserialize;

use crate::model::{Depth, Edit, EditAction, EventKind, FileText, Sighting, Text, ToolCall};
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
            "NotebookEdit" => vec![None],
            _ => return Vec::new(),
        };
        self.edits(actions).into_iter().map(|edit| EventKind::Edit(Box::new(edit))).collect()
    }

    fn edits(&self, actions: Vec<Option<EditAction>>) -> Vec<Edit> {
        let paths = [self.result.get("filePath"), self.input.get("file_path")];
        let mut paths = paths.into_iter().chain([self.input.get("notebook_path")]);
        let Some(path) = paths.find_map(Raw::string) else { return Vec::new() };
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

/// The lines added and removed. There are no hunks for a new file.
fn counts(hunks: &[Hunk]) -> Option<(u64, u64)> {
    let lines = || hunks.iter().flat_map(|hunk| &hunk.lines);
    let marked = |mark: char| lines().filter(|line| line.starts_with(mark)).count() as u64;
    (!hunks.is_empty()).then(|| (marked('+'), marked('-')))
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
