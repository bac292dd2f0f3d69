//! A session of Codex, with one turn.

mod record;

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use self::record::{
    Change, Content, Counts, Event, Instructions, Item, Line, RateLimits, Record, Usage, Window,
};
use crate::Result;
use crate::shop::{INSTRUCTIONS, RECORDED_PATH, Shop};
use crate::text::tokens;

/// The tokens of the tools' definitions, which Codex does not record.
const TOOL_TOKENS: u32 = 6400;
/// The provider caches a prompt in pieces of this many tokens.
const CACHE_PIECE: u32 = 128;

pub struct Session<'a> {
    shop: &'a Shop,
    id: &'static str,
    started: Timestamp,
    now: Timestamp,
    /// The tokens of the history so far.
    context: u32,
    last: Usage,
    total: Usage,
    tool_calls: u32,
}

impl<'a> Session<'a> {
    pub fn prompt(shop: &'a Shop, id: &'static str, at: &str, text: &str) -> Result<Self> {
        let (now, none) = (at.parse()?, Usage::default());
        let context = TOOL_TOKENS + tokens(INSTRUCTIONS);
        let mut session =
            Self { shop, id, started: now, now, context, last: none, total: none, tool_calls: 0 };
        session.write(Record::SessionMeta {
            id,
            timestamp: now,
            cwd: RECORDED_PATH,
            cli_version: "0.140.0",
            base_instructions: Instructions { text: INSTRUCTIONS.trim_end() },
        })?;
        session.event(Event::TaskStarted { turn_id: id, model_context_window: 258_400 })?;
        let model = "gpt-5.3-codex";
        session.write(Record::TurnContext { turn_id: id, cwd: RECORDED_PATH, model })?;
        session.push(Item::Message { role: "user", content: [Content::InputText { text }] })?;
        session.event(Event::UserMessage { message: text })?;
        Ok(session)
    }

    /// Runs a command, which ends with this output and exit code.
    pub fn run(&mut self, command: &str, (output, code): (&str, u8)) -> Result {
        let call_id = &self.next_call_id();
        let arguments = &serde_json::to_string(&BTreeMap::from([("cmd", command)]))?;
        self.call(Item::FunctionCall { name: "exec_command", arguments, call_id })?;
        self.now += SignedDuration::from_millis(160);
        let output = &format!("Process exited with code {code}\nOutput:\n{output}");
        self.push(Item::FunctionCallOutput { call_id, output })?;
        self.count()
    }

    pub fn patch(&mut self, path: &str, old: &str, new: &str) -> Result {
        let (call_id, before) = (&self.next_call_id(), self.shop.read(path)?);
        self.shop.replace(path, old, new)?;
        let unified_diff =
            stella_diff::unified_diff(&before, &self.shop.read(path)?, 1).to_string();
        let (_, lines) = unified_diff.split_once('\n').ok_or("the patch changes nothing")?;
        let input =
            &format!("*** Begin Patch\n*** Update File: {path}\n@@\n{lines}*** End Patch\n");
        self.call(Item::CustomToolCall { name: "apply_patch", input, call_id })?;
        self.now += SignedDuration::from_millis(20);
        let changes = [(format!("{RECORDED_PATH}/{path}"), Change::Update { unified_diff })].into();
        self.event(Event::PatchApplyEnd { call_id, success: true, changes })?;
        let output = &format!("Success. Updated the following files:\nM {path}\n");
        self.push(Item::CustomToolCallOutput { call_id, output })?;
        self.count()
    }

    /// The model gives its last reply.
    pub fn answer(mut self, text: &str) -> Result {
        self.call(Item::Message { role: "assistant", content: [Content::OutputText { text }] })?;
        self.count()?;
        self.event(Event::TaskComplete { turn_id: self.id, last_agent_message: text })
    }

    fn next_call_id(&mut self) -> String {
        self.tool_calls += 1;
        format!("call_{}", self.tool_calls)
    }

    /// Calls the model, which writes `item`.
    fn call(&mut self, item: Item<'_>) -> Result {
        self.now += SignedDuration::from_secs(4);
        let input_tokens = self.context;
        let cached_input_tokens = self.last.input_tokens / CACHE_PIECE * CACHE_PIECE;
        self.push(item)?;
        let output_tokens = self.context - input_tokens;
        self.last = Usage { input_tokens, cached_input_tokens, output_tokens };
        self.total.input_tokens += input_tokens;
        self.total.cached_input_tokens += cached_input_tokens;
        self.total.output_tokens += output_tokens;
        Ok(())
    }

    /// Records the last call's usage, which Codex does once the call's tool has ended.
    fn count(&self) -> Result {
        // Each window has a fifth of its time left.
        let window = |used_percent, window_minutes: u32| Window {
            used_percent,
            window_minutes,
            resets_at: self.started.as_second() + i64::from(window_minutes) * 60 / 5,
        };
        self.event(Event::TokenCount {
            info: Counts { total_token_usage: self.total, last_token_usage: self.last },
            rate_limits: RateLimits { primary: window(12.0, 300), secondary: window(81.0, 10_080) },
        })
    }

    fn push(&mut self, item: Item<'_>) -> Result {
        self.context += tokens(&serde_json::to_string(&item)?);
        self.write(Record::ResponseItem(item))
    }

    fn event(&self, event: Event<'_>) -> Result {
        self.write(Record::EventMsg(event))
    }

    fn write(&self, record: Record<'_>) -> Result {
        let name = self.started.strftime("%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S");
        let line = Line { timestamp: self.now, record };
        self.shop.append(&format!(".codex/sessions/{name}-{}.jsonl", self.id), &line)
    }
}
