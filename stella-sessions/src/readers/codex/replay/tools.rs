//! Pairing each tool call with its output, and with the event that reports on it.

use std::collections::HashMap;

use serde::Deserialize;

use super::turns::Place;
use super::{Replay, Spawned, Stamp};
use crate::model::{Edit, EventKind, Task, Text, ToolCall, ToolKind, ToolOutcome};
use crate::readers::codex::head::{ItemKind, Subject};
use crate::readers::codex::item::Item;
use crate::readers::codex::output::{Output, worse};
use crate::readers::codex::payload::{Completed, Lookup};
use crate::readers::codex::tool::{self, Arguments};
use crate::readers::codex::{edits, fingerprint, report};
use crate::records::elapsed_ms;

/// How the id starts of a call that a script made.
const NESTED: &str = "exec-";

#[derive(Clone, Default)]
pub(super) struct Tools {
    pub spawned: HashMap<String, Spawned>,
    /// The latest call with each id, by the id's fingerprint.
    places: foldhash::HashMap<u64, Place>,
    /// What calls asked for, until it is known whether they got it.
    wishes: HashMap<Place, Wish>,
    /// The calls whose edits have been added.
    patched: foldhash::HashSet<Place>,
    /// The commands that were left running, by the ids that poll them.
    running: HashMap<u64, Place>,
    /// The id of the latest script, whose own tool calls name no parent.
    script: Option<String>,
}

#[derive(Clone)]
enum Wish {
    Edits(Vec<Edit>),
    Plan(Vec<Task>),
    /// News of the running command with this id.
    News(u64),
    /// A sub-agent with this brief.
    SubAgent(Option<Text>),
}

impl Replay<'_> {
    pub(super) fn tool_call(&mut self, item: &Item<'_>, stamp: &Stamp) {
        let mut tool = tool::named(item.call_id(), item.tool_name());
        let mut wish = None;
        if self.depth.wants_events() || tool.kind == ToolKind::SubAgent {
            let input = item.input();
            let arguments = Arguments::of(&input);
            arguments.describe(&mut tool, &input, self.depth, stamp.at);
            wish = self.wish(&tool, &arguments, &input, stamp);
        }
        if item.kind() == ItemKind::HostedCall {
            let failed = item.status.as_deref() == Some("failed");
            tool.outcome = if failed { ToolOutcome::Failed } else { ToolOutcome::Ok };
        }
        if tool.kind == ToolKind::Script {
            self.tools.script = Some(tool.id.clone());
        }
        let place = self.add_tool(self.turns.list.len() - 1, tool, stamp);
        self.tools.wishes.extend(wish.map(|wish| (place, wish)));
    }

    fn wish(
        &self,
        tool: &ToolCall,
        arguments: &Arguments<'_>,
        input: &str,
        stamp: &Stamp,
    ) -> Option<Wish> {
        let asked = |patch: &str, entered: &str| {
            let workdir = arguments.workdir.as_deref().unwrap_or("".as_ref());
            let folder = self.settings.cwd.join(workdir).join(entered);
            Wish::Edits(edits::asked(patch, &folder, self.depth, stamp.at))
        };
        match tool.kind {
            ToolKind::SubAgent => Some(Wish::SubAgent(
                arguments.message.as_ref().map(|brief| self.keep(brief, stamp)),
            )),
            ToolKind::Plan => arguments.tasks(stamp.at).map(Wish::Plan),
            ToolKind::Wait => arguments.session_id.map(Wish::News),
            _ if !self.depth.wants_every_event() => None,
            // A report, which is exact, takes the place of these. A migrated rollout may have none.
            ToolKind::Edit => Some(asked(arguments.patch(input), "")),
            ToolKind::Shell => {
                let command = arguments.command()?;
                edits::sent_through_shell(&command).map(|(patch, entered)| asked(patch, entered))
            }
            _ => None,
        }
    }

    pub(super) fn tool_output(&mut self, item: &Item<'_>, stamp: &Stamp) -> Option<()> {
        #[derive(Deserialize)]
        struct Started {
            agent_id: String,
        }
        let (depth, is_timed) = (self.depth, self.turns.is_announced());
        let place = self.place_of(item.call_id())?;
        let called_at = self.turns.event(place)?.at;
        let tool = self.tool_at(place)?;
        let output = Output::read(item.output.or(item.tools), &tool.name, tool.kind, depth);
        output.complete(tool, depth, stamp.at, &stamp.origin);
        // Older versions write a call and its output together, once both are known.
        if is_timed {
            tool.duration_ms = tool.duration_ms.or_else(|| elapsed_ms(called_at, stamp.at));
        }
        let (succeeded, exit_code) = (tool.outcome == ToolOutcome::Ok, tool.exit_code);
        if tool.left_running {
            self.tools.running.extend(output.running_as.map(|id| (id, place)));
        }
        match self.tools.wishes.remove(&place)? {
            Wish::News(id) => self.command_ended(id, exit_code?, stamp)?,
            _ if !succeeded => {}
            Wish::Edits(edits) if output.body.starts_with(edits::APPLIED) => {
                self.add_edits(place, edits, stamp);
            }
            Wish::Edits(_) => {}
            Wish::Plan(tasks) => self.session.residue.tasks = tasks,
            Wish::SubAgent(brief) => {
                let Started { agent_id } = serde_json::from_str(&output.body).ok()?;
                self.sub_agent_started(&agent_id, item.call_id(), brief);
            }
        }
        Some(())
    }

    /// An event that reports on a tool call. For a call that a script made, it is all there is.
    pub(super) fn report(
        &mut self,
        subject: Subject,
        event: Completed<'_>,
        stamp: &Stamp,
    ) -> Option<()> {
        let (activity, depth) = (&event.item, self.depth);
        let known = self.place_of(&activity.id);
        if subject == Subject::SubAgent {
            let Wish::SubAgent(brief) = self.tools.wishes.remove(&known?)? else { return None };
            self.sub_agent_started(activity.agent_thread_id.as_deref()?, &activity.id, brief);
            return Some(());
        }
        // A person's command is also an item, in every version.
        if &*activity.source == "user_shell" {
            return None;
        }

        let place = match known {
            Some(place) => place,
            None => {
                let tool = report::tool_call(subject, activity, depth, stamp.at);
                self.add_reported(tool, event.turn_id.as_deref(), stamp)?
            }
        };
        let outcome = report::outcome(activity);
        let tool = self.tool_at(place)?;
        // A command that was left running is killed when Codex exits, which is no failure of its own.
        if outcome != ToolOutcome::Abandoned || tool.outcome == ToolOutcome::Unfinished {
            tool.outcome = worse(tool.outcome, outcome);
            tool.exit_code = tool.exit_code.or(activity.exit_code.filter(|&code| code >= 0));
        }
        tool.duration_ms = tool.duration_ms.max(event.duration_ms());
        if outcome == ToolOutcome::Ok && depth.wants_every_event() {
            let edits = edits::reported(activity.changes?, depth, stamp.at);
            self.tools.wishes.remove(&place);
            self.add_edits(place, edits, stamp);
        }
        Some(())
    }

    /// An event for a web search or the like. If it `has_item`, that is the call, but for a script's.
    pub(super) fn lookup(
        &mut self,
        event: &Lookup<'_>,
        has_item: bool,
        stamp: &Stamp,
    ) -> Option<()> {
        let lookup = event.item.as_deref().unwrap_or(event);
        if self.place_of(&lookup.id).is_none() && (!has_item || lookup.id.starts_with(NESTED)) {
            let tool = report::lookup_call(lookup, self.depth, stamp.at);
            self.add_reported(tool, event.turn_id.as_deref(), stamp)?;
        }
        Some(())
    }

    /// Adds a call that only an event records to the turn with this id, or else to the last.
    fn add_reported(
        &mut self,
        mut tool: ToolCall,
        turn: Option<&str>,
        stamp: &Stamp,
    ) -> Option<Place> {
        let named = turn.and_then(|id| self.turns.find(id));
        let turn = named.or(self.turns.list.len().checked_sub(1))?;
        tool.parent = self.tools.script.clone().filter(|_| tool.id.starts_with(NESTED));
        (tool.finished_at, tool.result_origin) = (stamp.at, Some(stamp.origin.clone()));
        Some(self.add_tool(turn, tool, stamp))
    }

    /// A poll found that the command with this id has exited. Older versions have no event for it.
    fn command_ended(&mut self, id: u64, exit_code: i32, stamp: &Stamp) -> Option<()> {
        let place = self.tools.running.remove(&id)?;
        let called_at = self.turns.event(place)?.at;
        let command = self.tool_at(place).filter(|command| command.exit_code.is_none())?;
        command.exit_code = Some(exit_code);
        command.duration_ms = elapsed_ms(Some(called_at?), Some(stamp.at?));
        Some(())
    }

    fn sub_agent_started(&mut self, thread: &str, tool_call: &str, brief: Option<Text>) {
        let by = self.identity.is_sub_agent.then(|| self.identity.thread.as_str().into());
        let spawned = Spawned { tool_call: tool_call.to_owned(), brief, by };
        self.tools.spawned.insert(thread.to_owned(), spawned);
    }

    /// Adds what the call at `place` did to files, which is all that it did to them.
    fn add_edits(&mut self, place: Place, edits: Vec<Edit>, stamp: &Stamp) {
        // A report that trails the output tells of the same patch.
        if edits.is_empty() || !self.tools.patched.insert(place) {
            return;
        }
        let id = self.tool_at(place).map(|tool| tool.id.clone());
        for edit in edits {
            let edit = Box::new(Edit { tool_call: id.clone(), ..edit });
            self.turns.add_to(place.turn, stamp.event(EventKind::Edit(edit)));
        }
    }

    fn add_tool(&mut self, turn: usize, tool: ToolCall, stamp: &Stamp) -> Place {
        let key = fingerprint(&tool.id);
        let place = self.turns.add_to(turn, stamp.event(EventKind::Tool(Box::new(tool))));
        self.tools.places.insert(key, place);
        place
    }

    fn place_of(&mut self, id: &str) -> Option<Place> {
        let place = *self.tools.places.get(&fingerprint(id))?;
        (self.tool_at(place)?.id == id).then_some(place)
    }

    fn tool_at(&mut self, place: Place) -> Option<&mut ToolCall> {
        match &mut self.turns.event(place)?.kind {
            EventKind::Tool(tool) => Some(tool),
            _ => None,
        }
    }
}
