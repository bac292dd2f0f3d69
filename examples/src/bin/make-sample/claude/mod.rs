//! A session of Claude Code, with a record of each request.

mod record;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use self::record::{
    Backup, Block, Edited, Head, Message, Record, Reply, Shape, Snapshot, Tool, Usage,
};
use crate::Result;
use crate::shop::{INSTRUCTIONS, RECORDED_PATH, Shop};
use crate::text::{numbered, sha256, tokens};

const TOOLS: [Tool; 3] = [
    Tool { name: "Bash", description: "Runs a shell command." },
    Tool { name: "Edit", description: "Replaces one piece of text in a file." },
    Tool { name: "Read", description: "Reads a file." },
];
/// The tokens that a real system prompt and real tools would have beyond these short ones.
const EXTRA_TOKENS: u32 = 14_000;

pub struct Session<'a> {
    shop: &'a Shop,
    id: &'static str,
    now: Timestamp,
    shape: Shape,
    messages: Vec<Message>,
    /// How many tokens the provider has cached, which is none after the shape changes.
    cached: u32,
    /// The id of the latest prompt's line.
    prompt: String,
}

impl<'a> Session<'a> {
    pub fn start(shop: &'a Shop, id: &'static str) -> Self {
        let system = vec![Block::Text { text: INSTRUCTIONS.trim_end().to_owned() }];
        let shape = Shape { system, tools: TOOLS.into() };
        let (now, messages, prompt) = (Timestamp::UNIX_EPOCH, Vec::new(), String::new());
        Self { shop, id, now, shape, messages, cached: 0, prompt }
    }

    /// An MCP server connects, and the model is offered its tool.
    pub fn add_tool(&mut self, name: &'static str, description: &'static str) {
        self.shape.tools.push(Tool { name, description });
        self.cached = 0;
    }

    pub fn prompt(&mut self, at: &str, text: &str) -> Result {
        (self.now, self.prompt) = (at.parse()?, self.head().uuid);
        self.send(Block::Text { text: text.to_owned() }, None)
    }

    pub fn read(&mut self, path: &str) -> Result {
        let id = self.ask("Read", &[("file_path", &format!("{RECORDED_PATH}/{path}"))])?;
        self.finish(id, Ok(&numbered(&self.shop.read(path)?)), None)
    }

    pub fn edit(&mut self, path: &str, old: &str, new: &str) -> Result {
        let file_path = format!("{RECORDED_PATH}/{path}");
        let input = [("file_path", &*file_path), ("old_string", old), ("new_string", new)];
        let id = self.ask("Edit", &input)?;
        let (old_string, new_string) = (old.to_owned(), new.to_owned());
        let edited =
            Edited { file_path, old_string, new_string, original_file: self.shop.read(path)? };
        self.back_up(path)?;
        self.shop.replace(path, old, new)?;
        self.finish(id, Ok(&format!("Updated {path}.")), Some(edited))
    }

    /// Asks for a command, which prints this output or is refused with this message.
    pub fn bash(&mut self, command: &str, result: std::result::Result<&str, &str>) -> Result {
        let id = self.ask("Bash", &[("command", command)])?;
        self.now += SignedDuration::from_millis(200);
        self.finish(id, result, None)
    }

    /// The model gives its last reply.
    pub fn answer(&mut self, text: &str) -> Result {
        self.call(Block::Text { text: text.to_owned() }, "end_turn")
    }

    fn back_up(&self, path: &str) -> Result {
        let backup_file_name = &format!("{:.16}@v1", sha256(path));
        let backup = format!(".claude/file-history/{}/{backup_file_name}", self.id);
        self.shop.write_in_home(&backup, &self.shop.read(path)?)?;
        let tracked_file_backups = [(path, Backup { backup_file_name, version: 1 })].into();
        let message_id = &self.prompt;
        let snapshot = Snapshot { message_id, tracked_file_backups };
        self.write(&Record::FileHistorySnapshot { message_id, snapshot })
    }

    /// The model asks for a tool. Gives the id of that tool call.
    fn ask(&mut self, name: &'static str, input: &[(&'static str, &str)]) -> Result<String> {
        let id = format!("toolu_{}", self.messages.len());
        let input = input.iter().map(|&(key, value)| (key, value.to_owned())).collect();
        self.call(Block::ToolUse { id: id.clone(), name, input }, "tool_use")?;
        Ok(id)
    }

    fn finish(
        &mut self,
        tool_use_id: String,
        result: std::result::Result<&str, &str>,
        edited: Option<Edited>,
    ) -> Result {
        self.now += SignedDuration::from_millis(15);
        let (Ok(content) | Err(content)) = result;
        let (content, is_error) = (content.to_owned(), result.is_err());
        self.send(Block::ToolResult { tool_use_id, content, is_error }, edited)
    }

    fn send(&mut self, block: Block, tool_use_result: Option<Edited>) -> Result {
        let message = Message { role: "user", content: vec![block] };
        self.write(&Record::User { head: self.head(), message: &message, tool_use_result })?;
        self.messages.push(message);
        Ok(())
    }

    fn call(&mut self, block: Block, stop_reason: &'static str) -> Result {
        let number = self.messages.len();
        let (request, shape) = (&format!("req_{number}"), sorted_json(&self.shape)?);
        let shape_hash = &sha256(&shape);
        if self.cached == 0 {
            self.write(&Record::ApiRequestShape { shape_hash, shape: &self.shape })?;
        }
        let sent = self.messages.iter().map(sorted_json).collect::<Result<Vec<_>>>()?;
        let tail = sent.iter().map(|message| sha256(message)).collect();
        self.write(&Record::ApiRequest { id: request, timestamp: self.now, shape_hash, tail })?;

        let message = Message { role: "assistant", content: vec![block] };
        let input = EXTRA_TOKENS + tokens(&shape) + tokens(&sent.concat());
        let usage = Usage {
            input_tokens: 0,
            cache_read_input_tokens: self.cached,
            cache_creation_input_tokens: input - self.cached,
            output_tokens: tokens(&sorted_json(&message)?),
        };
        self.cached = input;
        self.now += SignedDuration::from_secs(3);
        let (id, model) = (format!("msg_{number}"), "claude-opus-4-6");
        self.write(&Record::Assistant {
            head: self.head(),
            request_id: request,
            request_ref: request,
            message: Reply { id, model, message: &message, stop_reason, usage },
        })?;
        self.messages.push(message);
        Ok(())
    }

    /// The head of the next message's line.
    fn head(&self) -> Head {
        let uuid = |number: usize| format!("{:.24}{number:012}", self.id);
        Head {
            parent_uuid: self.messages.len().checked_sub(1).map(uuid),
            uuid: uuid(self.messages.len()),
            session_id: self.id,
            cwd: RECORDED_PATH,
            version: "2.1.358",
            timestamp: self.now,
        }
    }

    fn write(&self, record: &Record<'_>) -> Result {
        self.shop.append(&format!(".claude/projects/-home-dev-shop/{}.jsonl", self.id), record)
    }
}

/// The form in which Claude Code hashes a value.
fn sorted_json(value: &impl Serialize) -> Result<String> {
    let mut value = serde_json::to_value(value)?;
    value.sort_all_objects();
    Ok(value.to_string())
}
