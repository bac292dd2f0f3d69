//! The messages of transcripts and of stores, which are as the model got them.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::tools;
use crate::context::Role;
use crate::model::{Fact, Outcome, ToolKind, ToolOutcome, Trigger};
use crate::reader::wire::{self, Block};
use crate::reader::{Builder, Json};
use crate::readers::editors::{number_after, records, within};

/// One agent's messages, as far as they have been described.
#[derive(Default)]
pub(super) struct Messages {
    pub model: Option<String>,
    /// The id of each tool call that started a sub-agent, and its brief.
    pub briefs: Vec<(String, String)>,
    pub has_tools: bool,
}

impl Messages {
    pub fn describe(&mut self, out: &mut Builder, role: &str, content: Json<'_>) {
        match role {
            "system" => {
                records(out, &[Fact::SystemPrompt]);
                out.system("", Some(content));
            }
            "user" => prompt(out, &wire::text(content)),
            "assistant" => self.reply(out, content),
            "tool" => wire::blocks(content).into_iter().for_each(|block| result(out, block)),
            other => out.unknown(other),
        }
    }

    fn reply(&mut self, out: &mut Builder, content: Json<'_>) {
        out.call().model.clone_from(&self.model);
        let mut asks = false;
        for (index, block) in wire::blocks(content).into_iter().enumerate() {
            match block {
                Block::Text(text) => out.reply(text),
                Block::Reasoning(text) => out.reasoning("", text),
                Block::ToolCall { id, name, input, .. } => {
                    let line = out.origin().line.unwrap_or_default();
                    let id = id.string().unwrap_or_else(|| format!("line-{line}-{}", index + 1));
                    let kind = out.tool(&id, name.word(), input).get().map(|tool| tool.kind);
                    if kind == Some(ToolKind::SubAgent) {
                        self.briefs.extend(input.get("prompt").string().map(|brief| (id, brief)));
                    }
                    (asks, self.has_tools) = (true, true);
                }
                _ => {}
            }
        }
        if !asks {
            out.end(Outcome::Completed);
        }
    }
}

/// A message in the user's name. What a person typed is marked, where Cursor added anything.
pub(super) fn prompt(out: &mut Builder, text: &str) {
    let typed = within(text, "user_query");
    if typed.is_none() && text.trim_start().starts_with("<user_info>") {
        return out.injection("user_info", text);
    }
    let added = text.split("<user_query>").next().unwrap_or_default();
    let is_first = out.session().turns.is_empty();
    out.at(within(added, "timestamp").and_then(time).or(out.time().filter(|_| is_first)));
    out.unsent(|out| out.turn(Trigger::Prompt, typed.unwrap_or(text)));
    out.send(Role::User, text);
}

fn result(out: &mut Builder, block: Block<'_>) {
    let Block::ToolResult { id, output, is_error, .. } = block else { return };
    let (id, text) = (id.text().unwrap_or_default(), wire::text(output));
    let Some((name, kind)) = out.tool_of(&id).get().map(|it| (it.name.clone(), it.kind)) else {
        return;
    };
    let outcome = match text.split([':', ' ']).next() {
        Some("Rejected") => ToolOutcome::Denied,
        Some("Error") => ToolOutcome::Failed,
        _ if is_error => ToolOutcome::Failed,
        _ => ToolOutcome::Ok,
    };
    let mut used = out.result(&id, outcome, output);
    if kind == ToolKind::Shell {
        used.exit_code(text.lines().next().and_then(|line| number_after(line, "Exit code:")));
    }
    used.edits(|input| tools::edits(&name, &tools::path(input).unwrap_or_default(), input));
}

/// A time such as `Monday, Aug 24, 2026, 3:01 PM (UTC-5)`.
fn time(text: &str) -> Option<Timestamp> {
    let (local, zone) = text.split_once(", ")?.1.strip_suffix(')')?.split_once(" (UTC")?;
    let (hours, minutes) = zone.split_once(':').unwrap_or((zone, "0"));
    let hours: i8 = if hours.is_empty() { 0 } else { hours.parse().ok()? };
    let minutes =
        i32::from(minutes.parse::<u8>().ok()?) * if zone.starts_with('-') { -1 } else { 1 };
    let offset = Offset::from_seconds(i32::from(hours) * 3600 + minutes * 60).ok()?;
    offset.to_timestamp(DateTime::strptime("%b %d, %Y, %I:%M %p", local).ok()?).ok()
}
