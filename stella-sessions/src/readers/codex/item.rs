//! One item of the model's history: a message, reasoning, a tool call or its output.

use std::borrow::Cow;
use std::path::PathBuf;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::head::ItemKind;
use super::payload::Word;
use super::prompt::{notice_tag, opens};
use crate::records::json::lenient;
use crate::records::scan::Raw;
use crate::records::skim;

pub(super) const SKILL: &str = "skill";
pub(super) const USER_SHELL: &str = "user_shell_command";
const ENVIRONMENT: &str = "environment_context";
/// The tags around text that Codex adds in the person's name, apart from its notices.
const INJECTED_TAGS: [&str; 4] = [ENVIRONMENT, SKILL, USER_SHELL, "user_instructions"];

/// The payload of a `response_item`. Long values stay undecoded until they are asked for.
#[derive(Debug, Deserialize)]
pub(super) struct Item<'a> {
    #[serde(borrow, default)]
    pub r#type: Word<'a>,
    pub role: Option<Word<'a>>,
    /// The agent that sent it to another.
    author: Option<IgnoredAny>,
    pub content: Option<Raw<'a>>,
    summary: Option<Raw<'a>>,
    pub encrypted_content: Option<IgnoredAny>,
    id: Option<Word<'a>>,
    call_id: Option<Word<'a>>,
    name: Option<Word<'a>>,
    namespace: Option<Word<'a>>,
    pub status: Option<Word<'a>>,
    #[serde(alias = "input", alias = "action", alias = "revised_prompt")]
    arguments: Option<Raw<'a>>,
    pub output: Option<Raw<'a>>,
    pub tools: Option<Raw<'a>>,
    pub ghost_commit: Option<GhostCommit>,
    #[serde(rename = "internal_chat_message_metadata_passthrough")]
    labels: Option<Labels<'a>>,
}

/// A commit of the whole work tree, which no ref names.
#[derive(Debug, Deserialize)]
pub(super) struct GhostCommit {
    pub id: String,
}

#[derive(Debug, Deserialize)]
struct Labels<'a> {
    /// Where each part of the content came from.
    #[serde(borrow, default, deserialize_with = "lenient")]
    content_item_kinds: Vec<Word<'a>>,
}

impl<'a> Item<'a> {
    pub fn kind(&self) -> ItemKind {
        if self.r#type.is_empty() && self.author.is_some() {
            return ItemKind::Letter;
        }
        ItemKind::of(self.r#type.as_bytes(), self.role.as_deref().unwrap_or_default().as_bytes())
    }

    /// The id that pairs a call with its output.
    pub fn call_id(&self) -> &str {
        self.call_id.as_deref().or(self.id.as_deref()).unwrap_or_default()
    }

    /// The tool that it calls, with an MCP tool as `mcp__<server>__<tool>`.
    pub fn tool_name(&self) -> String {
        let built_in = || self.r#type.strip_suffix("_call").unwrap_or(&self.r#type);
        let name = self.name.as_deref().unwrap_or_else(built_in);
        match self.namespace.as_deref().filter(|namespace| namespace.starts_with("mcp__")) {
            Some(server) => format!("{}__{name}", server.trim_end_matches("__")),
            None => name.to_owned(),
        }
    }

    /// A call's arguments as the model wrote them, which need not be valid JSON.
    pub fn input(&self) -> Cow<'a, str> {
        self.arguments.map_or("".into(), |raw| raw.text().unwrap_or_else(|| raw.source()))
    }

    /// What can be read of the model's reasoning.
    pub fn reasoning(&self) -> Cow<'a, str> {
        joined([self.summary, self.content].into_iter().flat_map(parts).collect())
    }

    /// A tool's output as the model got it. That of a search for tools is their definitions.
    pub fn output_text(&self) -> Cow<'a, str> {
        self.tools.map_or_else(|| text_of(self.output), Raw::source)
    }

    /// Each part of a user's message, with what sort of injection it is unless a person typed it.
    pub fn sourced_parts(&self) -> impl Iterator<Item = (Option<&str>, Cow<'a, str>)> {
        parts(self.content).into_iter().enumerate().map(|(index, text)| {
            let source = match self.labels().get(index).map(|label| &**label) {
                Some(label) if label.starts_with("user.") => None,
                Some("unknown") | None => injection(&text),
                Some(label) => injection(&text).or(Some(label)),
            };
            (source, text)
        })
    }

    /// Whether it is a message that a person typed, or a sub-agent's brief in that form.
    pub fn is_prompt(&self) -> bool {
        self.kind() == ItemKind::User && self.sourced_parts().any(|(source, _)| source.is_none())
    }

    /// Whether it is the system prompt, which is an item for models that call tools from code.
    pub fn is_base_instructions(&self) -> bool {
        self.labels().iter().any(|label| &**label == "model.base_instructions")
    }

    /// The working folder, if this message tells the model of it.
    pub fn announced_cwd(&self) -> Option<PathBuf> {
        let (_, text) = self.sourced_parts().find(|(source, _)| *source == Some(ENVIRONMENT))?;
        let prose = || text.lines().find_map(|l| l.strip_prefix("Current working directory: "));
        tagged(&text, "cwd").or_else(prose).map(PathBuf::from)
    }

    fn labels(&self) -> &[Word<'a>] {
        self.labels.as_ref().map_or(&[], |labels| &labels.content_item_kinds)
    }
}

/// What sort of injected text this is, going by how it starts.
fn injection(text: &str) -> Option<&'static str> {
    let text = text.trim_start();
    if text.starts_with("# AGENTS.md instructions") {
        return Some("agents_md");
    }
    INJECTED_TAGS.into_iter().find(|tag| opens(text, tag)).or_else(|| notice_tag(text))
}

/// What `text` holds between `<tag>` and `</tag>`.
pub(super) fn tagged<'t>(text: &'t str, tag: &str) -> Option<&'t str> {
    let (_, rest) = text.split_once(&format!("<{tag}>"))?;
    Some(rest.split_once(&format!("</{tag}>")).map_or(rest, |(inside, _)| inside).trim())
}

/// The text of each part of some content, which is a string or a list of parts. A part with no
/// text, such as an image, is its type in square brackets.
pub(super) fn parts(content: Option<Raw<'_>>) -> Vec<Cow<'_, str>> {
    parts_by(content, Raw::text)
}

/// As [`parts`], with each string read by `decode`.
pub(super) fn parts_by<'a>(
    content: Option<Raw<'a>>,
    decode: impl Fn(Raw<'a>) -> Option<Cow<'a, str>>,
) -> Vec<Cow<'a, str>> {
    #[derive(Deserialize)]
    struct Part<'a> {
        #[serde(borrow)]
        r#type: Option<Word<'a>>,
        #[serde(alias = "content", alias = "message")]
        text: Option<Raw<'a>>,
    }
    let Some(content) = content else { return Vec::new() };
    if let Some(text) = decode(content) {
        return vec![text];
    }
    let listed = skim(content.bytes()).or_else(|| skim(content.bytes()).map(|part| vec![part]));
    let Some::<Vec<Part<'_>>>(listed) = listed else { return vec![content.source()] };
    let texts = listed.into_iter().map(|part| {
        part.text.and_then(&decode).unwrap_or_else(|| {
            let what = part.r#type.as_deref().unwrap_or("unknown content");
            format!("[{}]", what.trim_start_matches("input_").replace('_', " ")).into()
        })
    });
    texts.collect()
}

/// All the text of some content, each part on a line of its own.
pub(super) fn text_of(content: Option<Raw<'_>>) -> Cow<'_, str> {
    joined(parts(content))
}

pub(super) fn joined(mut parts: Vec<Cow<'_, str>>) -> Cow<'_, str> {
    if parts.len() > 1 { parts.join("\n").into() } else { parts.pop().unwrap_or_default() }
}
