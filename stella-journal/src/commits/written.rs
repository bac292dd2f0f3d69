//! The lines that a turn wrote, as its records have them. No file is replayed for this.

use std::borrow::Cow;
use std::path::Path;

use stella_sessions::edits::checks_out;
use stella_sessions::model::{Checkpoint, Edit, EditAction, Event, EventKind, FileText};
use stella_sessions::model::{Text, ToolKind, Turn};
use stella_sessions::shell::{Command, Script};

/// What one record says of the lines that changed in a file.
pub(super) enum Lines<'a> {
    Hunks(&'a Text),
    Sides(Option<&'a Text>, Option<&'a Text>),
}

/// The changes of `turn`, but for those that an agent merely noticed after git had moved files.
pub(super) fn by(turn: &Turn) -> Vec<(&Event, &Path, Lines<'_>)> {
    let mut found = Vec::new();
    let (mut git_ran, mut git_ran_since_edit) = (false, false);
    for event in turn.own_events() {
        match &event.kind {
            EventKind::Tool(tool) if tool.kind == ToolKind::Edit => git_ran_since_edit = false,
            EventKind::Tool(tool)
                if tool.kind == ToolKind::Shell && brings_lines(&tool.subject) =>
            {
                (git_ran, git_ran_since_edit) = (true, true);
            }
            EventKind::FileChange(change) if !git_ran_since_edit => {
                let lines = change.patch.as_ref().map(Lines::Hunks);
                found.extend(lines.map(|lines| (event, Path::new(&change.path), lines)));
            }
            EventKind::Edit(edit) if !(edit.by_command && git_ran_since_edit) => {
                found.extend(of_edit(event, edit));
            }
            EventKind::Checkpoint(checkpoint) if !git_ran => {
                if let Checkpoint::Diff { files } = &**checkpoint {
                    found.extend(files.iter().filter_map(|edit| of_edit(event, edit)));
                }
            }
            _ => {}
        }
    }
    found
}

/// Whether `line` may show lines in files that someone else wrote. A reset that leaves the files
/// alone still does, since they then differ from another commit.
fn brings_lines(line: &Text) -> bool {
    let brings =
        |command: &Command| matches!(command.git(), Some(("apply" | "reset" | "worktree", _)));
    let line = line.as_str();
    checks_out(line) || line.contains("git") && Script::parse(line).commands().iter().any(brings)
}

fn of_edit<'a>(event: &'a Event, edit: &'a Edit) -> Option<(&'a Event, &'a Path, Lines<'a>)> {
    let text = |file: &'a FileText| match file {
        FileText::Verbatim(text) | FileText::Folded(text) | FileText::Decoded(text) => Some(text),
        _ => None,
    };
    let before = edit.before.as_ref().and_then(text);
    // A replacement may be a part of a line, and the agent's picture of it has the whole.
    let lines = match (edit.shown.as_ref().filter(|shown| !shown.is_empty()), &edit.action) {
        (Some(hunks), _) | (_, EditAction::Hunks { hunks } | EditAction::LoosePatch { hunks }) => {
            Lines::Hunks(hunks)
        }
        (_, EditAction::Replace { old, new, .. }) => Lines::Sides(Some(old), Some(new)),
        (_, EditAction::Write { content, .. }) => Lines::Sides(before, text(content)),
        (_, EditAction::Delete) => Lines::Sides(Some(before?), None),
        _ => return None,
    };
    Some((event, edit.moved_to.as_deref().unwrap_or(&edit.path), lines))
}

impl<'a> Lines<'a> {
    pub fn is_whole(&self) -> bool {
        match self {
            Self::Hunks(hunks) => hunks.is_whole(),
            Self::Sides(old, new) => [old, new].into_iter().flatten().all(|text| text.is_whole()),
        }
    }

    /// The old lines and the new.
    pub fn sides(&self) -> (Cow<'a, str>, Cow<'a, str>) {
        match *self {
            Self::Hunks(hunks) => {
                let lines = hunks.as_str().split_inclusive('\n');
                let lines = lines.skip_while(|line| is_file_header(line));
                let side =
                    |sign| lines.clone().filter_map(|line| line.strip_prefix(sign)).collect();
                (side('-'), side('+'))
            }
            Self::Sides(old, new) => [old, new].map(|t| t.map_or("", Text::as_str).into()).into(),
        }
    }
}

/// Whether `line` is one that git can write before a file's first hunk.
fn is_file_header(line: &str) -> bool {
    let starts =
        ["diff ", "index ", "--- ", "+++ ", "new ", "old ", "deleted ", "similarity ", "rename "];
    starts.iter().any(|start| line.starts_with(start))
}
