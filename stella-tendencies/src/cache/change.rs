//! The first lines that differ between two contexts, short enough to read at a glance.

use serde::{Serialize, Serializer};
use stella_diff::{Hunk, Op, unified_diff};
use stella_sessions::context::{Message, Role, ToolDefinition};

/// No further run of changes is kept once this many changed lines are.
const ENOUGH_LINES: usize = 5;
/// The most removed lines that are kept of one run of changes, and the most added ones.
const LINES_A_SIDE: usize = 4;
/// The most bytes of a line that are kept.
const LINE_BYTES: usize = 200;
/// How many bytes of a long line are kept before the place where it differs.
const LEAD_BYTES: usize = 40;

/// A part of a request. A cache holds them in this order, so a change loses all that follows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Section {
    /// The tool definitions.
    Tools,
    /// The system messages that open the context.
    System,
    /// The conversation.
    Messages,
}

impl Section {
    pub(super) const ALL: [Self; 3] = [Self::Tools, Self::System, Self::Messages];
}

/// Where what the previous call had sent first differs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The part of the request.
    pub section: Section,
    /// The message's place in the previous call's context, from 1.
    pub message: Option<usize>,
    /// Whom that message was from.
    pub role: Option<Role>,
    /// The tool whose definition changed. Without it, a change of tools is one of their names.
    pub tool: Option<String>,
    /// The line of that message, definition or list of names, from 1.
    pub line: usize,
    /// The first changed lines, each run after the unchanged line above it. A long one is cut to
    /// the place where it differs, with `…` at each cut.
    pub lines: Vec<ChangedLine>,
    /// How many more lines of that message, definition or list changed.
    pub omitted_lines: usize,
}

/// One line of a [`Change`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ChangedLine {
    /// Which of the two calls was sent it: a removed line went only to the previous one.
    #[serde(serialize_with = "as_word")]
    pub op: Op,
    /// Its number from 1: in the new text if it was added, and otherwise in the old.
    pub line: usize,
    /// The line, without its line feed.
    pub text: String,
}

impl Change {
    pub(super) fn of_tools(old: &[ToolDefinition], new: &[ToolDefinition]) -> Self {
        match old.iter().zip(new).find(|(was, is)| was != is) {
            Some((was, is)) if was.name == is.name => {
                let change = Self::of_texts(Section::Tools, &was.definition, &is.definition);
                Self { tool: Some(was.name.clone()), ..change }
            }
            _ => {
                let names = |tools: &[ToolDefinition]| {
                    tools.iter().map(|tool| tool.name.as_str()).collect::<Vec<_>>().join("\n")
                };
                Self::of_texts(Section::Tools, &names(old), &names(new))
            }
        }
    }

    pub(super) fn of_message<'a>(
        section: Section,
        index: usize,
        old: Option<&'a Message>,
        new: Option<&'a Message>,
    ) -> Self {
        let text = |message: Option<&'a Message>| message.map_or("", |message| &message.content);
        let role = old.or(new).map(|message| message.role);
        Self { message: Some(index + 1), role, ..Self::of_texts(section, text(old), text(new)) }
    }

    fn of_texts(section: Section, old: &str, new: &str) -> Self {
        // Without this, adding a line at the end would show the line before it as changed.
        let ended = |text: &str| if text.is_empty() { String::new() } else { format!("{text}\n") };
        let (old, new) = (ended(old), ended(new));
        let diff = unified_diff(&old, &new, 0);
        let (mut lines, mut changed) = (Vec::new(), 0);
        for hunk in &diff.hunks {
            if changed >= ENOUGH_LINES {
                break;
            }
            let run = changed_lines(hunk);
            changed += run.len();
            lines.extend(line_before(hunk, &old).into_iter().chain(run));
        }
        Self {
            section,
            message: None,
            role: None,
            tool: None,
            line: diff.hunks.first().map_or(1, first_old_line),
            lines,
            omitted_lines: diff.added + diff.removed - changed,
        }
    }
}

/// The old line that a hunk without context replaces, or that it goes before.
fn first_old_line(hunk: &Hunk<'_>) -> usize {
    hunk.old_start + usize::from(hunk.old_count == 0)
}

/// The unchanged line above a hunk, unless it is blank.
fn line_before(hunk: &Hunk<'_>, old: &str) -> Option<ChangedLine> {
    let line = first_old_line(hunk).checked_sub(1)?;
    let text = old.split('\n').nth(line.checked_sub(1)?).filter(|text| !text.trim().is_empty())?;
    Some(ChangedLine { op: Op::Equal, line, text: excerpt(text, None) })
}

/// The first lines that a hunk removes, and then the first that it adds.
fn changed_lines(hunk: &Hunk<'_>) -> Vec<ChangedLine> {
    let side = |op| {
        let lines = hunk.lines.iter().filter(|line| line.op == op).take(LINES_A_SIDE);
        lines.map(|line| line.text.strip_suffix('\n').unwrap_or(line.text)).collect::<Vec<_>>()
    };
    let (removed, added) = (side(Op::Remove), side(Op::Add));
    let sides = [
        (Op::Remove, hunk.old_start, &removed, &added),
        (Op::Add, hunk.new_start, &added, &removed),
    ];
    let lines = sides.into_iter().flat_map(|(op, start, side, other)| {
        side.iter().enumerate().map(move |(index, text)| ChangedLine {
            op,
            line: start + index,
            text: excerpt(text, other.get(index).copied()),
        })
    });
    lines.collect()
}

/// `line`, cut so that the place where it departs from its `counterpart` is in view.
fn excerpt(line: &str, counterpart: Option<&str>) -> String {
    let shared = counterpart
        .map_or(0, |other| line.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count());
    // A cut that saves less than it keeps only makes the line harder to place.
    let skipped = if shared > 2 * LEAD_BYTES { shared - LEAD_BYTES } else { 0 };
    let start = line.floor_char_boundary(skipped);
    let end = line.floor_char_boundary(start + LINE_BYTES);
    let mark = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{}{}", mark(start > 0), &line[start..end], mark(end < line.len()))
}

fn as_word<S: Serializer>(op: &Op, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(op.as_str())
}
