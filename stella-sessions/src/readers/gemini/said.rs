//! What a message in the person's name is.

use crate::reader::Json;
use crate::reader::wire::{self, Block};

/// How the blocks start that the program puts into a message, and a word for each sort.
const INJECTED: [(&str, &str); 5] = [
    ("<session_context>", ""),
    ("<loaded_context>", ""),
    ("Here is the user's editor context", "editor_context"),
    ("Here is a summary of changes in the user's editor context", "editor_context"),
    ("System: Potential loop detected.", LOOP),
];
pub(super) const LOOP: &str = "loop";
const NUDGES: [&str; 2] = ["System: Please continue.", "Please continue."];
const ATTACHED_FILES: &str = "--- Content from referenced files ---";

#[derive(Debug)]
pub(super) enum Said {
    Prompt(String),
    /// A person's `!command`, and what it printed.
    Shell(String, String),
    /// Text that no person typed, after a word for its sort.
    Injection(&'static str),
    /// The summary that a compression puts in the place of older messages.
    Snapshot,
    Results,
}

impl Said {
    pub fn of(content: Json<'_>) -> Self {
        // Results are most of a chat, and nearly always show it in their first key.
        if content.bytes().starts_with(br#"[{"functionResponse":{"#) {
            return Self::Results;
        }
        let blocks = wire::blocks(content);
        if blocks.iter().any(|block| matches!(block, Block::ToolResult { .. })) {
            return Self::Results;
        }
        let texts = blocks.into_iter().filter_map(|block| match block {
            Block::Text(text) => text.text(),
            _ => None,
        });
        let (mut typed, mut injected) = (Vec::new(), None);
        for text in texts.take_while(|text| !text.trim_start().starts_with(ATTACHED_FILES)) {
            let known = INJECTED.iter().find(|(start, _)| text.trim_start().starts_with(start));
            match (known, without_hook_context(&text)) {
                (Some((_, label)), _) => injected = Some(*label),
                (None, Some(rest)) if rest.is_empty() => injected = Some("hook_context"),
                (None, Some(rest)) => typed.push(rest),
                (None, None) if NUDGES.contains(&&*text) => injected = Some(""),
                (None, None) => typed.push(text.into_owned()),
            }
        }
        match (typed.join("\n"), injected) {
            (text, Some(label)) if text.trim().is_empty() => Self::Injection(label),
            (text, _) if text.trim_start().starts_with("<state_snapshot>") => Self::Snapshot,
            (text, _) => shell(&text).unwrap_or(Self::Prompt(text)),
        }
    }

    pub fn prompt(self) -> Option<String> {
        match self {
            Self::Prompt(text) if !text.is_empty() => Some(text),
            _ => None,
        }
    }
}

/// What is left of `text`, if a hook put something before or after it.
fn without_hook_context(text: &str) -> Option<String> {
    let (before, rest) = text.split_once("<hook_context>")?;
    let after = rest.rsplit_once("</hook_context>").map_or("", |(_, after)| after);
    let is_at_an_end = before.trim().is_empty() || rest.trim_end().ends_with("</hook_context>");
    is_at_an_end.then(|| [before.trim(), after.trim()].concat())
}

fn shell(text: &str) -> Option<Said> {
    let unfenced = |block: &str| {
        let inner = block.trim().strip_prefix("```").and_then(|it| it.split_once('\n'));
        let inner = inner.and_then(|(_, inner)| inner.strip_suffix("```"));
        inner.unwrap_or(block).trim().to_owned()
    };
    let rest = text.strip_prefix("I ran the following shell command:")?;
    let (command, output) =
        rest.split_once("This produced the following result:").unwrap_or((rest, ""));
    Some(Said::Shell(unfenced(command), unfenced(output)))
}
