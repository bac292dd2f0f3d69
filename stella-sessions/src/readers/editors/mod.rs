//! What the readers of editors have in common.
#![cfg_attr(
    not(feature = "all-agents"),
    allow(dead_code, unused_imports, reason = "each reader uses its own share")
)]

mod folders;
mod saved;

use std::borrow::Cow;

pub(super) use self::folders::{Located, State, asked_about, modified, name, path_of, stem};
pub(super) use self::saved::Saved;
use crate::model::{Edit, EventKind, Fact, FileText, Incident, Note, Outcome};
use crate::reader::{Builder, Json};

/// Settles that this session records `facts`.
pub(super) fn records(out: &mut Builder, facts: &[Fact]) {
    let records = &mut out.session().records;
    *records = facts.iter().fold(*records, |records, &fact| records.with(fact));
}

/// Whether `list` is `[]`, which is seen without scanning a long one.
pub(super) fn is_empty_list(list: Json<'_>) -> bool {
    list.bytes().strip_prefix(b"[").is_some_and(|rest| rest.trim_ascii_start().starts_with(b"]"))
}

/// The text between the first `<tag>` and the last `</tag>`.
pub(super) fn within<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{tag}>"))?;
    Some(rest.rsplit_once(&format!("</{tag}>"))?.0.trim())
}

/// The whole number that follows `words` in a result.
pub(super) fn number_after(text: &str, words: &str) -> Option<i32> {
    let rest = text.split_once(words)?.1.trim_start();
    rest.split(|letter: char| !letter.is_ascii_digit() && letter != '-').next()?.parse().ok()
}

/// A tool's name, with `mcp_server_tool` spelled as the model spells it. A server whose own name
/// has an underscore cannot be told from its tool.
pub(super) fn tool_name(name: &str) -> Cow<'_, str> {
    match name.strip_prefix("mcp_").and_then(|rest| rest.split_once('_')) {
        Some((server, tool)) if !server.is_empty() => format!("mcp__{server}__{tool}").into(),
        _ => name.into(),
    }
}

/// A file as an editor holds it, which is without any byte-order mark.
pub(super) fn buffer(text: impl Into<String>) -> FileText {
    FileText::Decoded(text.into().into())
}

/// An edit that is recorded as the whole file before and after. An empty file before looks the same
/// as none.
pub(super) fn rewritten(path: String, before: Option<String>, after: String) -> Edit {
    let before = before.filter(|before| !before.is_empty());
    Edit::write(path, buffer(after), before.is_some().then_some(true))
        .with_before(before.map(buffer))
}

/// The replacement of `old` by `new`, if they are strings and there is something to find.
pub(super) fn replaced(path: &str, old: Json<'_>, new: Json<'_>, all: bool) -> Option<Edit> {
    Some(Edit::replace(path, old.string()?, &*new.text()?, all))
}

/// Ends the turn as one that a person stopped.
pub(super) fn interrupt(out: &mut Builder) {
    out.event(|| EventKind::Interrupt(Incident::new("cancelled")));
    out.end(Outcome::Cancelled);
}

/// Shows a count of output tokens that is no usage, since the input that went with it is unknown.
pub(super) fn note_output(out: &mut Builder, tokens: Option<u64>, of: &str) {
    if let Some(tokens @ 1..) = tokens {
        let text = format!("{tokens} output tokens are recorded for {of}, and are in no total");
        out.event(|| EventKind::Note(Note::labelled("tokens", text.into())));
    }
}
