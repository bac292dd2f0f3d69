//! Edits from the two kinds of patch that agents record.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use stella_diff::Op;

use crate::environment::normalise;
use crate::model::{ChangeKind, Depth, Edit, EditAction, FileText, Text};

pub(crate) const END: &str = "*** End Patch";
pub(crate) const ADD: &str = "*** Add File: ";
pub(crate) const DELETE: &str = "*** Delete File: ";
pub(crate) const UPDATE: &str = "*** Update File: ";
pub(crate) const MOVE: &str = "*** Move to: ";

impl Edit {
    /// The edit that a unified diff of one file shows. It may have a header, and may have lost its
    /// last newline. With no hunks, as for a binary file, or if it was cut, the lines are unknown.
    ///
    /// `form` says how true to the bytes an added or deleted file's text is.
    ///
    /// ```
    /// use stella_sessions::model::{ChangeKind, Edit, FileText};
    ///
    /// let diff = "--- /dev/null\n+++ b/a\n@@ -0,0 +1 @@\n+tea".into();
    /// let edit = Edit::from_diff("a", ChangeKind::Added, &diff, FileText::Verbatim);
    /// assert_eq!(edit, Edit::write("a", FileText::Verbatim("tea\n".into()), Some(false)));
    /// ```
    pub fn from_diff(
        path: impl Into<PathBuf>,
        kind: ChangeKind,
        diff: &Text,
        form: fn(Text) -> FileText,
    ) -> Self {
        let lines = diff.as_str().split_terminator('\n').skip_while(|line| !line.starts_with("@@"));
        let hunks: String = lines.flat_map(|line| [line, "\n"]).collect();
        let parsed = stella_diff::parse_hunks(&hunks).ok();
        let parsed = parsed.filter(|parsed| diff.is_whole() && !parsed.hunks.is_empty());
        let side = |op: Op| {
            let lines = parsed.as_ref()?.hunks.iter().flat_map(|hunk| &hunk.lines);
            let text: String = lines.filter(|line| line.op == op).map(|line| line.text).collect();
            Some(form(text.into()))
        };
        match (kind, side(Op::Add)) {
            (ChangeKind::Deleted, _) => Self { before: side(Op::Remove), ..Self::delete(path) },
            (ChangeKind::Added, Some(content)) => Self::write(path, content, Some(false)),
            (ChangeKind::Modified, Some(_)) => Self::hunks(path, hunks.as_str()),
            (_, None) => Self::new(path, EditAction::Opaque),
        }
    }

    /// The edits that a patch in the language of `*** Begin Patch` asks for, with its paths taken
    /// from `folder`. Their text is kept as `depth` keeps what was recorded `at` that time.
    pub fn from_apply_patch(
        patch: &str,
        folder: &Path,
        depth: Depth,
        at: Option<Timestamp>,
    ) -> Vec<Self> {
        let locate = |path: &str| {
            let path = folder.join(path.trim());
            if path.has_root() { normalise(&path) } else { path }
        };
        let text = |lines: &mut dyn Iterator<Item = &str>| {
            depth.keep(at, &lines.flat_map(|line| [line, "\n"]).collect::<String>())
        };
        let edits = sections(patch).into_iter().map(|Section { verb, path, mut lines }| {
            let moved_to = lines.first().and_then(|line| line.strip_prefix(MOVE)).map(locate);
            lines.drain(..usize::from(moved_to.is_some()));
            let action = match verb {
                ADD => {
                    let content = text(&mut lines.iter().filter_map(|line| line.strip_prefix('+')));
                    // Adding a file and overwriting one are recorded alike.
                    EditAction::Write { content: FileText::Verbatim(content), existed: None }
                }
                DELETE => EditAction::Delete,
                _ if lines.is_empty() => EditAction::Hunks { hunks: Text::default() },
                _ => {
                    // The first hunk need not be opened.
                    let opening = (!lines[0].starts_with("@@")).then_some("@@");
                    EditAction::LoosePatch { hunks: text(&mut opening.into_iter().chain(lines)) }
                }
            };
            Self { moved_to, ..Self::new(locate(path), action) }
        });
        edits.collect()
    }

    /// The files that a patch in the language of `*** Begin Patch` names, one to a line, as the
    /// [subject](crate::model::ToolCall::subject) of its tool call has them.
    pub fn paths_in_apply_patch(patch: &str) -> String {
        sections(patch).iter().map(|section| section.path).collect::<Vec<_>>().join("\n")
    }
}

/// One file's part of a patch.
struct Section<'a> {
    verb: &'static str,
    path: &'a str,
    lines: Vec<&'a str>,
}

fn sections(patch: &str) -> Vec<Section<'_>> {
    let mut sections: Vec<Section<'_>> = Vec::new();
    for line in patch.lines().take_while(|line| line.trim_end() != END) {
        let opens = |verb| Some((verb, line.strip_prefix(verb)?.trim()));
        match ([ADD, DELETE, UPDATE].into_iter().find_map(opens), sections.last_mut()) {
            (Some((verb, path)), _) => sections.push(Section { verb, path, lines: Vec::new() }),
            (None, Some(section)) => section.lines.push(line),
            (None, None) => {}
        }
    }
    sections
}
