//! The tools that the model uses. Each method is one call to the model and the tool that it asks for.

use std::mem::replace;

use crate::Result;
use crate::stella::conversation::Conversation;
use crate::stella::event::{Event, Output, Phase, ToolCall};
use crate::stella::session::Turn;
use crate::text::{numbered, tokens};

impl Turn<'_, '_> {
    /// The model says `text` and asks for a tool, which starts. Gives the id of that tool call.
    pub fn start(&mut self, text: &str, name: &str, input: &[(&str, &str)]) -> Result<String> {
        self.session.tool_calls += 1;
        let id = format!("call_{}", self.session.tool_calls);
        let call = ToolCall { call_id: &id, name, input: input.iter().copied().collect() };
        let json = serde_json::to_string(&call)?;
        self.call(text, tokens(&json))?;
        self.session.conversation.push("tool_call", &json, Some(&id));
        self.execution.start_tool(&call)?;
        Ok(id)
    }

    fn finish(&mut self, id: &str, output: &Output<'_>, duration_ms: u32) -> Result {
        self.session.conversation.push("tool_result", &serde_json::to_string(output)?, Some(id));
        self.execution.finish_tool(id, output, duration_ms)
    }

    pub fn read(&mut self, text: &str, path: &str) -> Result {
        let id = self.start(text, "read_file", &[("path", path)])?;
        let content = &numbered(&self.session.shop.read(path)?);
        self.finish(&id, &Output::Ok { content }, 2)
    }

    /// Runs a command, which takes `duration_ms` and ends with this output and exit code.
    pub fn bash(
        &mut self,
        text: &str,
        command: &str,
        duration_ms: u32,
        (output, code): (&str, u8),
    ) -> Result {
        let id = self.start(text, "bash", &[("command", command)])?;
        self.execution.wait(duration_ms);
        let output = &format!("{output}\n\n[exit code: {code}]");
        let output = if code == 0 {
            Output::Ok { content: output }
        } else {
            Output::Error { message: output }
        };
        self.finish(&id, &output, duration_ms)
    }

    pub fn edit(&mut self, text: &str, path: &str, old: &str, new: &str) -> Result {
        let id = self.start(
            text,
            "edit_file",
            &[("path", path), ("old_string", old), ("new_string", new)],
        )?;
        self.session.shop.replace(path, old, new)?;
        self.finish_writing(&id, &format!("edited {path}"))
    }

    pub fn write(&mut self, text: &str, path: &str, content: &str) -> Result {
        let id = self.start(text, "write_file", &[("path", path), ("content", content)])?;
        self.session.shop.write(path, content)?;
        self.finish_writing(&id, &format!("wrote {path}"))
    }

    fn finish_writing(&mut self, id: &str, content: &str) -> Result {
        for change in
            self.session.shop.journal.snapshot(&self.session.record.id, self.execution.now)?
        {
            self.execution.file_change(&change)?;
        }
        self.finish(id, &Output::Ok { content }, 24)
    }

    /// Puts a task on the board, or completes it.
    pub fn task(&mut self, number: &str, subject: &str, done: bool) -> Result {
        let (tool, argument, status) = match done {
            true => ("task_complete", ("id", number), "completed"),
            false => ("task_create", ("subject", subject), "pending"),
        };
        let id = self.start("", tool, &[argument])?;
        self.execution.task(&self.session.record.id, number, subject, status)?;
        self.finish(&id, &Output::Ok { content: &format!("task {number} is {status}") }, 1)
    }

    /// Hands `brief` to a sub-agent, which does `work` and reports `summary`.
    pub fn delegate(
        &mut self,
        agent_id: &str,
        brief: &str,
        work: impl FnOnce(&mut Self) -> Result,
        summary: &str,
    ) -> Result {
        let id = self.start("", "delegate", &[("description", agent_id), ("prompt", brief)])?;
        let started = self.execution.now;
        self.execution.sub_agent_used(agent_id)?;
        self.execution.event(&Event::SubAgent {
            phase: Phase::Started { agent_id, instruction_preview: brief },
        })?;

        let mut own = Conversation::new(
            "You look things up for another agent. Change nothing, and answer briefly.",
        );
        own.push("user_goal", brief, None);
        let parent = (replace(&mut self.session.conversation, own), replace(&mut self.step, 0));
        work(self)?;
        // A sub-agent's words are recorded only as its summary.
        self.call("", tokens(summary))?;
        (self.session.conversation, self.step) = parent;

        self.execution.event(&Event::SubAgent {
            phase: Phase::Finished { agent_id, status: "completed", summary },
        })?;
        let took = self.execution.now.duration_since(started).as_millis().try_into()?;
        self.finish(&id, &Output::Ok { content: summary }, took)
    }
}
