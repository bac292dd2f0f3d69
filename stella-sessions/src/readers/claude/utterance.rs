//! Telling a person's words from everything else that is filed as a `user` line.

use std::borrow::Cow;

use super::record::{Block, Record, prose};
use crate::model::markup::Element;
use crate::records::scan::Raw;

/// What the program writes when a person stops a turn.
pub(super) const INTERRUPTS: [&str; 2] =
    ["[Request interrupted by user]", "[Request interrupted by user for tool use]"];

/// The tags around what a local command printed.
const ECHO_TAGS: [&str; 4] =
    ["local-command-stdout", "local-command-stderr", "bash-stdout", "bash-stderr"];

/// The tags of messages that other programs and agents send, each of which starts a turn.
const NOTIFICATION_TAGS: [&str; 9] = [
    "task-notification",
    "bash-notification",
    "agent-notification",
    "teammate-message",
    "cross-session-message",
    "channel",
    "ci-monitor-event",
    "tick",
    "goal",
];

/// The tags around what a hook printed.
const HOOK_TAGS: [&str; 2] = ["session-start-hook", "user-prompt-submit-hook"];

/// The tags around what the program or an editor puts beside a prompt.
const CONTEXT_TAGS: [&str; 3] = ["system-reminder", "ide_opened_file", "ide_selection"];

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
    /// No person typed it. It starts a turn only if none runs and a model answers it.
    Notice(Cow<'a, str>),
    /// Why a hook refused the prompt before it.
    HookStop(String),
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
            match Self::of_text(text.clone()) {
                _ if record.starts_turn => Self::Notification(text),
                _ if !is_from_person(record.origin) => Self::Notice(text),
                Self::Notification(_) => Self::Notice(text),
                _ => Self::Injection(text),
            }
        } else if !is_from_person(record.origin) {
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
        if let Some(reason) = text.strip_prefix("Operation stopped by hook:") {
            return Self::HookStop(reason.trim().to_owned());
        }
        if text.starts_with("Stop hook feedback:") {
            return Self::Injection(text);
        }
        let opening = Element::opening(&text);
        let is_closed = opening.is_some_and(|element| element.rest.is_some());
        match opening.map_or("", |element| element.name) {
            tag if NOTIFICATION_TAGS.contains(&tag) => Self::Notification(text),
            tag if HOOK_TAGS.contains(&tag) => Self::Notice(text),
            tag if CONTEXT_TAGS.contains(&tag) && is_closed => Self::Notice(text),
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

/// Whether a message with this `origin` can be a person's. Older versions record none.
pub(super) fn is_from_person(origin: Raw<'_>) -> bool {
    matches!(origin.get("kind").word(), b"" | b"human")
}

/// The text of a prompt, without what the program or an editor put before it or in a block beside
/// it. If nothing else is there, it is all of that.
pub(super) fn typed_text<'a>(blocks: &[Block<'a>]) -> Cow<'a, str> {
    let typed = blocks.iter().map(Block::prose).filter_map(|text| match after_context(&text) {
        rest if rest.len() == text.len() => Some(text),
        "" => None,
        rest => Some(rest.to_owned().into()),
    });
    let typed = typed.reduce(|all, more| (all.into_owned() + "\n" + &more).into());
    typed.unwrap_or_else(|| prose(blocks))
}

fn after_context(mut text: &str) -> &str {
    while let Some(Element { name, rest: Some(rest), .. }) = Element::opening(text)
        && CONTEXT_TAGS.contains(&name)
    {
        text = rest.trim_start();
    }
    text
}

/// What a message that no person typed says, without its markup.
pub(super) fn plain(mut text: &str) -> String {
    let mut parts = Vec::new();
    while let Some(Element { name, attributes, inner, rest }) = Element::opening(text) {
        if name.ends_with("-notification") {
            // A task's report can quote any tag, so it is taken as the last part.
            let heading = text.split("<result>").next().unwrap_or_default();
            let said = tagged(heading, "summary").or_else(|| tagged(heading, "status"));
            let report = tagged(text, "result").or_else(|| tagged(heading, "event"));
            parts.push(match (said, report) {
                (Some(said), Some(report)) => format!("{said}:\n{report}"),
                _ => said.or(report).unwrap_or(inner).to_owned(),
            });
            return parts.join("\n\n");
        }
        let sender = ["teammate_id=\"", "from=\"", "source=\""]
            .iter()
            .find_map(|key| attributes.split_once(key)?.1.split('"').next());
        let notice = Raw::new(inner.as_bytes()).get("type");
        let inner = if notice.word() == b"idle_notification" { "idle" } else { inner };
        parts.push(sender.map_or_else(|| inner.into(), |sender| format!("{sender}: {inner}")));
        text = rest.unwrap_or_default().trim();
    }
    parts.extend((!text.is_empty()).then(|| text.to_owned()));
    parts.join("\n\n")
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
