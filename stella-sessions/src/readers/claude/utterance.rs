//! Telling a person's words from everything else that is filed as a `user` line.

use std::borrow::Cow;

use super::record::{Block, Record, prose};

/// What the program writes when a person stops a turn.
pub(super) const INTERRUPTS: [&str; 2] =
    ["[Request interrupted by user]", "[Request interrupted by user for tool use]"];

/// The tags around what a local command printed.
const ECHO_TAGS: [&str; 4] =
    ["local-command-stdout", "local-command-stderr", "bash-stdout", "bash-stderr"];

/// The brief of the sub-agents that some versions start only to fill the cache.
pub(super) const WARM_UP: &str = "Warmup";

/// What a `user` line without a tool result is.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Utterance<'a> {
    Prompt(Cow<'a, str>),
    /// A slash command, as it was typed. It starts a turn only if a model answers it.
    Command(String),
    /// A shell command that a person ran, as it was typed.
    Shell(String),
    /// What a local command printed.
    Echo(String),
    /// The fixed words that come before a local command.
    Caveat,
    /// Starts a turn that no person typed.
    Notification(Cow<'a, str>),
    Interrupt(Cow<'a, str>),
    CompactionSummary(Cow<'a, str>),
    Injection(Cow<'a, str>),
}

impl<'a> Utterance<'a> {
    pub fn of(record: &Record<'a>) -> Self {
        let text = typed_text(&record.message.blocks);
        if record.is_compact_summary {
            Self::CompactionSummary(text)
        } else if record.is_meta && text.starts_with("Caveat: ") {
            Self::Caveat
        } else if record.is_meta && !text.starts_with("<local-command-caveat>") {
            if record.starts_turn { Self::Notification(text) } else { Self::Injection(text) }
        } else if record.origin.get("kind").word() == b"task-notification" {
            Self::Notification(text)
        } else {
            Self::of_text(text)
        }
    }

    /// Only the start of a text counts, since a person can quote any of these marks.
    pub fn of_text(text: Cow<'a, str>) -> Self {
        if INTERRUPTS.contains(&&*text) {
            return Self::Interrupt(text);
        }
        let opening = text.strip_prefix('<').and_then(|rest| rest.split_once('>'));
        match opening.map_or("", |(tag, _)| tag) {
            "task-notification" => Self::Notification(text),
            "local-command-caveat" => Self::Caveat,
            tag if ECHO_TAGS.contains(&tag) => {
                let streams = ECHO_TAGS.iter().filter_map(|tag| tagged(&text, tag));
                Self::Echo(streams.filter(|said| !said.is_empty()).collect::<Vec<_>>().join("\n"))
            }
            "bash-input" => Self::Shell(format!("!{}", tagged(&text, "bash-input").unwrap_or(""))),
            tag @ ("command-name" | "command-message") if tagged(&text, tag).is_some() => {
                Self::Command(as_typed(&text))
            }
            _ => Self::Prompt(text),
        }
    }
}

/// The text of a prompt, without the blocks that the program or an editor put beside it.
pub(super) fn typed_text<'a>(blocks: &[Block<'a>]) -> Cow<'a, str> {
    let is_typed = |block: &&Block<'_>| {
        let added: [&[u8]; 3] = [b"<system-reminder>", b"<ide_opened_file>", b"<ide_selection>"];
        !added.iter().any(|tag| block.text.word().starts_with(tag))
    };
    if blocks.iter().any(|block| is_typed(&block)) {
        prose(blocks.iter().filter(is_typed))
    } else {
        prose(blocks)
    }
}

/// What is between the first `<tag>` and the last `</tag>`.
pub(super) fn tagged<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let opened = |(at, _)| text[at + 1..].strip_prefix(tag)?.strip_prefix('>');
    let rest = text.match_indices('<').find_map(opened)?;
    Some(rest.rsplit_once(&format!("</{tag}>"))?.0.trim())
}

fn as_typed(command: &str) -> String {
    let name = tagged(command, "command-name").or_else(|| tagged(command, "command-message"));
    let name = name.unwrap_or_default().trim_start_matches('/');
    match tagged(command, "command-args") {
        None | Some("") => format!("/{name}"),
        Some(arguments) => format!("/{name} {arguments}"),
    }
}
