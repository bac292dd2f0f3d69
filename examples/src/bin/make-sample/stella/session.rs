//! A session and its turns: the calls to the model, and what happens around them.

use jiff::Timestamp;
use serde::Serialize;

use crate::Result;
use crate::shop::{RECORDED_PATH, Shop};
use crate::stella::conversation::{Block, Conversation};
use crate::stella::event::{Event, Usage};
use crate::stella::store::Execution;
use crate::text::tokens;

/// A session's record in the registry.
#[derive(Serialize)]
pub struct Record {
    pub id: String,
    pid: u32,
    workspace: &'static str,
    title: Option<String>,
    summary: String,
    status: &'static str,
    started_at_ms: i64,
    updated_at_ms: i64,
}

pub struct Session<'a> {
    pub shop: &'a Shop,
    pub record: Record,
    pub conversation: Conversation,
    pub tool_calls: u32,
    kind: &'static str,
}

impl<'a> Session<'a> {
    pub fn start(shop: &'a Shop, kind: &'static str, at: &str, pid: u32) -> Result<Self> {
        let started_at_ms = at.parse::<Timestamp>()?.as_millisecond();
        let record = Record {
            id: format!("ses-{started_at_ms}-{pid}"),
            pid,
            workspace: RECORDED_PATH,
            title: None,
            summary: String::new(),
            status: "needs_input",
            started_at_ms,
            updated_at_ms: started_at_ms,
        };
        let mut session =
            Self { shop, record, conversation: Conversation::new(""), tool_calls: 0, kind };
        session.open(at, pid)?;
        Ok(session)
    }

    /// A process opens the session: it takes a snapshot, and builds its system prompt anew.
    pub fn open(&mut self, at: &str, pid: u32) -> Result {
        self.record.pid = pid;
        self.conversation.blocks[0] =
            Block::new("system_prefix", &self.shop.system_prompt()?, None);
        self.shop.journal.snapshot(&self.record.id, at.parse()?).map(drop)
    }

    pub fn prompt<'s>(&'s mut self, at: &str, prompt: &str) -> Result<Turn<'s, 'a>> {
        let now = at.parse()?;
        let cut = if prompt.chars().count() > 48 { "…" } else { "" };
        self.record.title.get_or_insert_with(|| format!("shop: {prompt:.48}{cut}"));
        self.record.summary = prompt.to_owned();
        self.register("in_progress", now)?;
        self.conversation.push("user_goal", prompt, None);
        let execution = self.shop.store.begin(Some(&self.record.id), self.kind, prompt, now)?;
        Ok(Turn { session: self, execution, step: 0, refusal: None })
    }

    fn register(&mut self, status: &'static str, at: Timestamp) -> Result {
        (self.record.status, self.record.updated_at_ms) = (status, at.as_millisecond());
        self.shop.register(&self.record.id, &self.record)
    }
}

/// A turn that is running. If it is dropped, its process was killed.
pub struct Turn<'s, 'a> {
    pub session: &'s mut Session<'a>,
    pub execution: Execution<'a>,
    pub step: u32,
    /// Why the provider refused the last attempt.
    refusal: Option<&'static str>,
}

impl Turn<'_, '_> {
    /// Calls the model, which says `text` and writes `more` tokens of tool calls.
    pub fn call(&mut self, text: &str, more: u32) -> Result {
        let conversation = &mut self.session.conversation;
        let counts = [conversation.tokens(), conversation.send(), tokens(text) + more];
        let usage = Usage {
            retries: self.refusal.is_some().into(),
            ..Usage::new("worker", self.step, counts)
        };
        self.step += 1;
        self.execution.wait(usage.duration_ms);
        if let Some(reason) = self.refusal.take() {
            self.execution.event(&Event::Retry { attempt: 1, reason })?;
        }
        self.execution.receipt(&usage, conversation)?;
        self.execution.bill(&usage)?;
        if !text.is_empty() {
            conversation.push("assistant_text", text, None);
            self.execution.event(&Event::Text { text })?;
        }
        Ok(())
    }

    /// The provider refuses the next call once.
    pub fn rate_limited(&mut self) -> Result {
        self.refusal = Some("HTTP 429: too many requests, retry in 4 s");
        self.execution.event(&Event::UsageIncomplete { reason: "provider_error" })?;
        self.execution.wait(4000);
        Ok(())
    }

    /// The loop detector notices a repeated command. It warns the model, or else ends the turn.
    pub fn loop_detected(&mut self, repeats: u32, aborted: bool) -> Result {
        let evidence = &format!("one `bash` command gave the same output {repeats} times in a row");
        let kind = "exact_repeat";
        self.execution.event(&Event::LoopDetected {
            kind,
            pattern: ["bash"],
            repeats,
            evidence,
            aborted,
        })?;
        if aborted {
            return self
                .execution
                .event(&Event::Error { message: &format!("stopped in a loop: {evidence}") });
        }
        let text = &format!(
            "[loop warning] So far {evidence}. Try something else, or say what is in the way."
        );
        self.session.conversation.push("steered", text, None);
        self.execution.event(&Event::Steered { text })
    }

    pub fn compact(&mut self) -> Result {
        let conversation = &mut self.session.conversation;
        let before_tokens = conversation.tokens();
        let rewrites = vec![conversation.drop_longest_result()?];
        self.execution.event(&Event::Compaction {
            before_tokens,
            after_tokens: conversation.tokens(),
            rewrites,
        })
    }

    /// The model gives its last reply.
    pub fn answer(&mut self, text: &str) -> Result {
        self.call(text, 0)?;
        self.end("completed")
    }

    pub fn end(&mut self, outcome: &str) -> Result {
        self.execution.finish(outcome)?;
        self.session.register("complete", self.execution.now)
    }

    /// Stella reflects on the finished turn, in an execution that belongs to no session.
    pub fn reflect(&mut self, rating: u8, lesson: &str) -> Result {
        let mut reflection =
            self.session.shop.store.begin(None, "system", "reflection", self.execution.now)?;
        let usage = Usage::new("reflection", 0, [1100, 0, 60 + tokens(lesson)]);
        reflection.wait(usage.duration_ms);
        reflection.bill(&usage)?;
        reflection.finish("completed")?;
        self.execution.review(rating, lesson)
    }
}
