//! Tool calls, their results, and what they did to files.

use super::{Builder, Place};
use crate::context::Role;
use crate::model::{Edit, EventKind, Outcome, Sighting, ToolCall, ToolKind, ToolOutcome, Trigger};
use crate::reader::contexts::{Change, Part};
use crate::reader::{Content, Json, wire};
use crate::records::{elapsed_ms, json};

/// A tool call that has been described.
#[derive(Clone, Debug)]
pub(super) struct Asked {
    pub place: Place,
    /// Its whole arguments until its result comes, if the depth keeps edits.
    input: Box<str>,
    /// The entry of the log that is kept for its result.
    entry: Option<usize>,
    is_answered: bool,
}

impl Builder {
    /// A call of a tool, in the latest call's reply. Its kind and subject come from the
    /// [`Format`](crate::reader::Format). An agent that records no ids needs some made up.
    pub fn tool<'a>(&mut self, id: &str, name: &str, input: impl Into<Content<'a>>) -> ToolUse<'_> {
        let input = input.into();
        let source = input.source();
        let mut known = self.format.tools.iter().filter(|(known, ..)| *known == name).peekable();
        let kind = match known.peek() {
            Some((_, kind, _)) => *kind,
            None if name.starts_with("mcp__") => ToolKind::Mcp,
            None => ToolKind::Other,
        };
        let arguments = Json::new(source.as_bytes());
        let keys =
            known.map(|(.., key)| key).filter(|key| !key.is_empty()).chain(self.format.subjects);
        let subject = keys.map(|key| arguments.get(key)).find(|value| value.is_present());
        let mut tool = ToolCall {
            id: id.to_owned(),
            name: name.to_owned(),
            kind,
            subject: self.depth.keep(self.at, &wire::text(subject.unwrap_or_default())),
            ..ToolCall::default()
        };
        let mut whole = Box::default();
        if self.depth.wants_events() {
            tool.input = self.depth.keep(self.at, &source);
            tool.signature = json::signature(&source, self.format.descriptions);
            whole = (*source).into();
        }
        self.resume();
        let place = self.push(EventKind::Tool(Box::new(tool)));
        self.send_in_reply(|out| Part::ToolCall(id.into(), name.into(), out.store(&input)));
        let mut entry = None;
        if self.results_as_asked {
            entry = self.log_change(|_| Change::Add(Role::Tool, Vec::new()));
        }
        let asked = Asked { place, input: whole, entry, is_answered: false };
        self.tool_by_id.insert(self.key(id), asked);
        ToolUse { builder: self, place: Some(place), input: Box::default() }
    }

    /// The result of the latest tool call with this `id`, as the model got it. A second result,
    /// or one of an unknown call, changes nothing.
    pub fn result<'a>(
        &mut self,
        id: &str,
        outcome: ToolOutcome,
        output: impl Into<Content<'a>>,
    ) -> ToolUse<'_> {
        let key = self.key(id);
        let Some(asked) = self.tool_by_id.get_mut(&key).filter(|asked| !asked.is_answered) else {
            return ToolUse { builder: self, place: None, input: Box::default() };
        };
        asked.is_answered = true;
        let (place, entry, input) = (asked.place, asked.entry, std::mem::take(&mut asked.input));
        let output = output.into();
        let part = |out: &Self| Part::ToolResult(id.into(), out.store(&output), outcome.is_error());
        let kept = entry.filter(|_| !self.unsent).map(|entry| (entry, part(self)));
        match (kept, &mut self.log) {
            (Some((entry, part)), Some(log)) => log.extend(entry, part),
            _ => _ = self.log_change(|out| Change::Add(Role::Tool, vec![part(out)])),
        }

        let (at, origin, depth) = (self.at, self.origin.clone(), self.depth);
        let mut used = ToolUse { builder: self, place: Some(place), input };
        if let Some(tool) = used.get() {
            (tool.outcome, tool.finished_at, tool.result_origin) = (outcome, at, Some(origin));
            if depth.wants_events() {
                let text = output.text();
                (tool.output, tool.output_bytes) = (depth.keep(at, &text), Some(text.len() as u64));
            }
        }
        used
    }

    /// A whole turn in which a person ran `command` from within the agent. It is not
    /// [sent](Self::send), since each agent has its own words for that.
    pub fn shell<'a>(
        &mut self,
        command: &str,
        outcome: ToolOutcome,
        output: impl Into<Content<'a>>,
    ) -> ToolUse<'_> {
        let id = format!("shell-{}", self.session.turns.len() + 1);
        self.unsent(|out| {
            out.turn(Trigger::Shell, format!("!{command}"));
            out.tool(&id, "shell", command).subject(command).change(|it| it.kind = ToolKind::Shell);
            out.result(&id, outcome, output);
            let is_stopped = outcome == ToolOutcome::Abandoned;
            out.end(if is_stopped { Outcome::Cancelled } else { Outcome::Completed });
        });
        self.tool_of(&id)
    }

    /// The latest tool call with this `id`, for a record that says more of it.
    pub fn tool_of(&mut self, id: &str) -> ToolUse<'_> {
        let asked = self.tool_by_id.get(&self.key(id));
        let place = asked.map(|asked| asked.place);
        let input = asked.map(|asked| asked.input.clone()).unwrap_or_default();
        ToolUse { builder: self, place, input }
    }
}

/// A tool call that the [`Builder`] has taken, to say more of it. If there is no such call, its
/// methods do nothing.
#[derive(Debug)]
pub struct ToolUse<'a> {
    builder: &'a mut Builder,
    place: Option<Place>,
    input: Box<str>,
}

impl ToolUse<'_> {
    /// The call, for the fields that have no method here.
    pub fn get(&mut self) -> Option<&mut ToolCall> {
        match self.builder.event_at(self.place?)? {
            EventKind::Tool(tool) => Some(tool),
            _ => None,
        }
    }

    /// Sets its [subject](ToolCall::subject), where that is not simply one of its arguments.
    pub fn subject<'a>(&mut self, subject: impl Into<Content<'a>>) -> &mut Self {
        let subject = self.builder.depth.keep(self.builder.at, &subject.into().text());
        self.change(|tool| tool.subject = subject)
    }

    /// Sets its [output](ToolCall::output) to what `strip` leaves of the result, which should be
    /// without ids and timings. It is called only if the depth keeps the output.
    pub fn output<'a, T: Into<Content<'a>>>(&mut self, strip: impl FnOnce() -> T) -> &mut Self {
        let Builder { depth, at, .. } = *self.builder;
        if !depth.wants_events() {
            return self;
        }
        self.change(|tool| tool.output = depth.keep(at, &strip().into().text()))
    }

    /// Sets a command's exit status. One that succeeded with another status than 0 has failed.
    pub fn exit_code(&mut self, code: Option<i32>) -> &mut Self {
        self.change(|tool| {
            tool.exit_code = code;
            if tool.outcome == ToolOutcome::Ok && code.is_some_and(|code| code != 0) {
                tool.outcome = ToolOutcome::Failed;
            }
        })
    }

    /// Sets how long it ran.
    pub fn duration_ms(&mut self, duration: Option<u64>) -> &mut Self {
        self.change(|tool| tool.duration_ms = duration)
    }

    /// Sets how long it ran, as the time from `start` to its result.
    pub fn started_at(&mut self, start: Option<jiff::Timestamp>) -> &mut Self {
        self.change(|tool| tool.duration_ms = elapsed_ms(start, tool.finished_at))
    }

    /// Adds what a call that succeeded did to files. `edits` gets its arguments, and is called only
    /// if the depth keeps edits. Those of an editing tool are taken for all that it did.
    pub fn edits<T: IntoIterator<Item = Edit>>(
        &mut self,
        edits: impl FnOnce(Json<'_>) -> T,
    ) -> &mut Self {
        let Some((id, kind)) = self.succeeded() else { return self };
        for mut edit in edits(Json::new(self.input.as_bytes())) {
            if kind == ToolKind::Edit {
                edit.tool_call = Some(id.clone());
            }
            self.builder.event(|| EventKind::Edit(Box::new(edit)));
        }
        self
    }

    /// As [`edits`](Self::edits), for a call that may have read the whole of a file.
    pub fn sighting(&mut self, sighting: impl FnOnce(Json<'_>) -> Option<Sighting>) -> &mut Self {
        if self.succeeded().is_some()
            && let Some(sighting) = sighting(Json::new(self.input.as_bytes()))
        {
            self.builder.event(|| EventKind::Sighting(Box::new(sighting)));
        }
        self
    }

    /// Its id and kind, if it succeeded and the depth keeps what it did.
    fn succeeded(&mut self) -> Option<(String, ToolKind)> {
        let wanted = self.builder.depth.wants_events();
        let tool = self.get().filter(|tool| wanted && tool.outcome == ToolOutcome::Ok)?;
        Some((tool.id.clone(), tool.kind))
    }

    fn change(&mut self, change: impl FnOnce(&mut ToolCall)) -> &mut Self {
        if let Some(tool) = self.get() {
            change(tool);
        }
        self
    }
}
