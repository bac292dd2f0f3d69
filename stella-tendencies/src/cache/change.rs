//! The first lines that differ between two contexts, short enough to read at a glance.

use serde::Serialize;
use stella_diff::{DiffLine, Op, unified_diff};
use stella_sessions::context::{Message, Role, ToolDefinition};

/// The most removed lines that are kept, and the most added ones.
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
    /// The first changed lines, after the unchanged one before them. A long one is cut to the
    /// place where it differs, with `…` at each cut.
    pub lines: Vec<ChangedLine>,
    /// How many more lines of that message, definition or list changed.
    pub omitted_lines: usize,
}

/// One line of a [`Change`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ChangedLine {
    /// Which call was sent it.
    pub op: LineOp,
    /// The line, without its line feed.
    pub text: String,
}

/// Which of two calls was sent a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LineOp {
    /// Both.
    Equal,
    /// Only the previous one.
    Remove,
    /// Only this one.
    Add,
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
        let diff = unified_diff(&old, &new, 1);
        let hunk = diff.hunks.first();
        let body = hunk.map_or(&[][..], |hunk| &hunk.lines);
        let (lead, body) = body.split_at(body.iter().take_while(|l| l.op == Op::Equal).count());
        let side = |op| {
            let run = body.iter().take_while(|line| line.op != Op::Equal);
            run.filter(|line| line.op == op).take(LINES_A_SIDE).map(bare).collect::<Vec<_>>()
        };
        let (removed, added) = (side(Op::Remove), side(Op::Add));
        let shown = |op, side: &[&str], other: &[&str]| {
            let cut =
                |(i, text): (usize, &&str)| ChangedLine { op, text: excerpt(text, other.get(i)) };
            side.iter().enumerate().map(cut).collect::<Vec<_>>()
        };
        let lead_lines: Vec<_> = lead.iter().map(bare).filter(|text| !text.is_empty()).collect();
        Self {
            section,
            message: None,
            role: None,
            tool: None,
            line: hunk.map_or(1, |hunk| hunk.old_start.max(1) + lead.len()),
            lines: [
                shown(LineOp::Equal, &lead_lines, &[]),
                shown(LineOp::Remove, &removed, &added),
                shown(LineOp::Add, &added, &removed),
            ]
            .concat(),
            omitted_lines: diff.added + diff.removed - added.len() - removed.len(),
        }
    }
}

fn bare<'a>(line: &DiffLine<'a>) -> &'a str {
    line.text.strip_suffix('\n').unwrap_or(line.text)
}

/// `line`, cut so that the place where it departs from its `counterpart` is in view.
fn excerpt(line: &str, counterpart: Option<&&str>) -> String {
    let shared = counterpart
        .map_or(0, |other| line.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count());
    // A cut that saves less than it keeps only makes the line harder to place.
    let skipped = if shared > 2 * LEAD_BYTES { shared - LEAD_BYTES } else { 0 };
    let start = line.floor_char_boundary(skipped);
    let end = line.floor_char_boundary(start + LINE_BYTES);
    let mark = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{}{}", mark(start > 0), &line[start..end], mark(end < line.len()))
}
