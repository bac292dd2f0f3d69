//! Taking what a person or an agent said out of the text that Codex wraps it in.

use std::borrow::Cow;

use crate::records::scan::Raw;

/// The tags around a goal's reminder.
pub(super) const GOAL_TAGS: [&str; 2] = ["codex_internal_context", "goal_context"];
const SUB_AGENT_TAG: &str = "subagent_notification";
/// The tags around a notice that Codex gives the model in the person's name.
const NOTICE_TAGS: [&str; 7] = [
    GOAL_TAGS[0],
    GOAL_TAGS[1],
    SUB_AGENT_TAG,
    "heartbeat",
    "hook_prompt",
    "turn_aborted",
    "user_action",
];

/// The context that an editor put ahead of a prompt, if any, and the prompt.
pub(super) fn split_editor_context(text: &str) -> (Option<&str>, &str) {
    const MARKER: &str = "## My request for Codex:";
    // The context can quote an earlier prompt, marker and all.
    let mut markers = memchr::memmem::rfind_iter(text.as_bytes(), MARKER);
    match markers.find(|&at| at == 0 || text[..at].ends_with('\n')) {
        Some(at) => (Some(text[..at].trim()), text[at + MARKER.len()..].trim()),
        None => (None, text),
    }
}

/// Whether `text` starts with the opening tag of this name.
pub(super) fn opens(text: &str, tag: &str) -> bool {
    let rest = text.trim_start().strip_prefix('<').and_then(|rest| rest.strip_prefix(tag));
    rest.is_some_and(|rest| rest.starts_with(['>', ' ']))
}

/// The tag of the notice that `text` starts with.
pub(super) fn notice_tag(text: &str) -> Option<&'static str> {
    NOTICE_TAGS.into_iter().find(|tag| opens(text, tag))
}

/// The tag and the words of a notice, if all of `text` is one.
pub(super) fn notice(text: &str) -> Option<(&'static str, Cow<'_, str>)> {
    let tag = notice_tag(text)?;
    let (_, rest) = text.split_once('>')?;
    let inside = rest.trim_end().strip_suffix(&format!("</{tag}>"))?.trim();
    let words = match tag {
        SUB_AGENT_TAG => sub_agent_news(inside).map_or(inside.into(), Cow::from),
        _ => without_tags(inside),
    };
    Some((tag, words))
}

/// A sub-agent's status, which is a word, or an object from that word to what it said.
fn sub_agent_news(json: &str) -> Option<String> {
    let news = Raw::new(json.as_bytes());
    let agent = news.get("agent_path").text().or(news.get("agent_id").text())?;
    let status = news.get("status");
    if let Some(word) = status.text() {
        return Some(format!("Sub-agent {agent}: {word}"));
    }
    let word = ["completed", "errored"].into_iter().find(|word| status.get(word).is_present())?;
    Some(format!("Sub-agent {agent} {word}: {}", status.get(word).text()?))
}

/// `text` without the plain tags that start or end its lines.
fn without_tags(text: &str) -> Cow<'_, str> {
    let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    let lines = text.lines().map(|mut line| {
        let opening = line.trim_start().strip_prefix('<').and_then(|rest| rest.split_once('>'));
        if let Some((_, rest)) = opening.filter(|(name, _)| is_name(name)) {
            line = rest;
        }
        let closing = line.strip_suffix('>').and_then(|rest| rest.rsplit_once("</"));
        closing.filter(|(_, name)| is_name(name)).map_or(line, |(rest, _)| rest)
    });
    Vec::from_iter(lines.filter(|line| !line.trim().is_empty())).join("\n").into()
}

/// What one agent told another, without the lines that address it.
pub(super) fn letter_body(text: &str) -> &str {
    let addressed = text.strip_prefix("Message Type: ").and_then(|t| t.split_once("\nPayload:\n"));
    addressed.map(|(_, body)| body.trim_start()).filter(|body| !body.is_empty()).unwrap_or(text)
}
