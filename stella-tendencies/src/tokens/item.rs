//! The things that take room in a context, and what to call them.

use std::collections::BTreeMap;
use std::path::Path;

use foldhash::HashMap;
use serde_json::value::RawValue;
use stella_sessions::Address;
use stella_sessions::model::{Session, Text, ToolCall, ToolKind};
use stella_sessions::shell::{Command, Script};

use super::Kind;
use super::chain::NodeId;

/// The most characters of a text that a label keeps.
pub(crate) const LABEL_CHARS: usize = 100;

pub(crate) type ItemId = usize;

/// One message, or one part of a message.
#[derive(Debug)]
pub(crate) struct Item<'a> {
    pub kind: Kind,
    pub source: Source<'a>,
    /// Its length, with the framing that a request puts around it. It is 0 if it has no text.
    pub bytes: u64,
    /// For one that has no text: the item that it came with, and stays as long as.
    pub host: Option<ItemId>,
    /// The turn and the call that were first sent it.
    pub entered: Option<(u32, u32)>,
    /// An equal result that the context still held when this one entered.
    pub repeats: Option<ItemId>,
    /// Its latest place in a context.
    pub(super) node: Option<NodeId>,
}

/// What is known of an [`Item`].
#[derive(Clone, Debug)]
pub(crate) enum Source<'a> {
    /// A tool call's input or result, or an image in that.
    Tool(&'a ToolCall),
    /// The text of an event, with the agent's word for its sort.
    Text(Option<&'a str>, &'a Text),
    /// The definition of the tool with this name.
    Definition(String),
    /// Text that only a rebuilt context holds.
    Rebuilt { tool: Option<String>, label: String },
    /// Nothing but its size.
    Unknown,
}

#[derive(Debug, Default)]
pub(super) struct Items<'a> {
    pub all: Vec<Item<'a>>,
    /// Those that came from a rebuilt context, by a hash of their text.
    pub rebuilt: HashMap<u64, ItemId>,
}

impl<'a> Items<'a> {
    /// Adds an item whose text is `length` bytes long.
    pub fn add(&mut self, kind: Kind, source: Source<'a>, length: u64) -> ItemId {
        let framing = match kind {
            Kind::ToolInput => 110,
            Kind::ToolResult => 90,
            _ => 30,
        };
        let item = self.add_textless(kind, source, None);
        self.all[item].bytes = length.min(u32::MAX.into()) + framing;
        item
    }

    pub fn add_textless(&mut self, kind: Kind, source: Source<'a>, host: Option<ItemId>) -> ItemId {
        let (entered, repeats, node) = (None, None, None);
        self.all.push(Item { kind, source, bytes: 0, host, entered, repeats, node });
        self.all.len() - 1
    }
}

impl Item<'_> {
    pub fn address(&self, session: &Session) -> Address {
        match self.entered {
            Some((turn, call)) => Address::call(&session.id, turn, call),
            None => Address::session(&session.id),
        }
    }

    /// The tool whose call it is a part of.
    pub fn tool_name(&self) -> Option<&str> {
        match &self.source {
            Source::Tool(tool) => Some(&tool.name),
            Source::Rebuilt { tool, .. } => tool.as_deref(),
            _ => None,
        }
    }

    /// The one file that its tool call reads or edits, within the workspace if it is there.
    pub fn file(&self, session: &Session) -> Option<String> {
        let Source::Tool(tool) = self.source else { return None };
        let subject = tool.subject.as_str();
        let path = match tool.kind {
            ToolKind::Edit if !subject.is_empty() && !subject.contains('\n') => subject.to_owned(),
            ToolKind::Read if subject_is_path(tool) => subject.to_owned(),
            ToolKind::Shell => printed_file(subject)?,
            _ => return None,
        };
        Some(within(session.workspace.as_deref(), &path).to_owned())
    }

    pub fn label(&self, session: &Session) -> String {
        match &self.source {
            Source::Tool(tool) => tool_label(tool, session),
            Source::Text(Some(sort), text) if self.kind == Kind::Injected => {
                format!("{sort}: {}", text.headline(LABEL_CHARS))
            }
            Source::Text(_, text) => text.headline(LABEL_CHARS),
            Source::Definition(name) => name.clone(),
            Source::Rebuilt { label, .. } => label.clone(),
            Source::Unknown if self.kind == Kind::Unrecorded => self.kind.label().to_owned(),
            Source::Unknown => "(no text is recorded)".to_owned(),
        }
    }
}

/// The size of a tool's result as the model got it.
pub(super) fn result_bytes(tool: &ToolCall) -> u64 {
    tool.output_bytes.unwrap_or(tool.output.whole_len() as u64)
}

/// Whether `text` has the stand-in that readers put in the place of an image.
pub(super) fn has_image(text: &Text) -> bool {
    ["[image", "[Image", "[input_image"].iter().any(|mark| text.as_str().contains(mark))
}

/// A tool's name, and the start of what it was asked.
pub(crate) fn tool_label(tool: &ToolCall, session: &Session) -> String {
    let asked = if tool.subject.is_empty() { &tool.input } else { &tool.subject }.as_str();
    // The folder that a command starts in would fill the label.
    let after_cd = asked.strip_prefix("cd ").and_then(|rest| rest.split_once("&& "));
    let asked = after_cd.map_or(asked, |(_, command)| command);
    let asked = Text::from(within(session.workspace.as_deref(), asked)).headline(LABEL_CHARS);
    format!("{} {asked}", tool.name).trim_end().to_owned()
}

/// `path` without the workspace at its start. Both are as recorded, perhaps on another system.
pub(crate) fn within<'p>(workspace: Option<&Path>, path: &'p str) -> &'p str {
    let inside =
        workspace.and_then(|root| path.strip_prefix(root.to_str()?.trim_end_matches(['/', '\\'])));
    let inside = inside.and_then(|rest| rest.strip_prefix(['/', '\\']));
    inside.or_else(|| path.strip_prefix("./")).unwrap_or(path)
}

/// Whether a reading tool's subject is a path, and not a pattern or an address on the web.
fn subject_is_path(tool: &ToolCall) -> bool {
    let arguments: BTreeMap<String, &RawValue> =
        serde_json::from_str(tool.input.as_str()).unwrap_or_default();
    arguments.into_iter().any(|(name, value)| {
        let name = name.to_lowercase();
        (name.contains("path") || name.contains("file"))
            && !name.contains("dir")
            && serde_json::from_str::<String>(value.get()).is_ok_and(|v| v == tool.subject.as_str())
    })
}

/// The file that a command line prints all or part of, if that is all it does.
fn printed_file(line: &str) -> Option<String> {
    let script = Script::parse(line);
    let mut files = Vec::new();
    for command in script.commands().iter().filter(|command| command.program() != "cd") {
        files.extend(printed_by(command)?);
    }
    files.dedup();
    let [file] = files[..] else { return None };
    (script.is_understood() && !file.contains('*')).then(|| file.clone())
}

fn printed_by(command: &Command) -> Option<impl Iterator<Item = &String>> {
    let arguments = command.arguments();
    let scripts = match command.program() {
        _ if command.expands() || !command.redirections().is_empty() => return None,
        "cat" | "head" | "tail" | "nl" | "Get-Content" => 0,
        "sed" if arguments.first().is_some_and(|first| first == "-n") => 1,
        _ => return None,
    };
    let is_operand = |word: &&String| !word.starts_with('-') && word.parse::<i64>().is_err();
    Some(arguments.iter().filter(is_operand).skip(scripts))
}
