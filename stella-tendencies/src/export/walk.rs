//! From a session's events to its rows.

use std::borrow::Cow;
use std::collections::HashMap;

use jiff::Timestamp;
use jiff::tz::Offset;
use stella_sessions::Address;
use stella_sessions::model::{Call, Event, EventKind, Session, ToolCall, Turn};

use super::key::{Key, Keys};
use super::rows::{CallRow, ChangeRow, Head, SessionRow, Text, Time, ToolRow, TurnRow};
use super::{ChangedFile, Exporter, TurnChanges, VERSION};
use crate::{Spend, Totals};

/// The rows of one turn, or of what happened outside any.
#[derive(Default)]
pub(super) struct Part<'s> {
    pub turn: Option<TurnRow<'s>>,
    pub calls: Vec<CallRow<'s>>,
    pub tools: Vec<ToolRow<'s>>,
    pub changes: Vec<ChangeRow>,
}

pub(super) fn session<'s>(
    exporter: &Exporter<'_>,
    session: &'s Session,
    changes: &HashMap<u32, TurnChanges>,
) -> (SessionRow<'s>, Vec<Part<'s>>) {
    let keys = Keys::new(session);
    let revision = revision(session);
    let key = keys.session(session.agents_id());
    let mut walk = Walk { exporter, session, keys, key, revision };
    let mut parts: Vec<_> =
        session.own_turns().filter_map(|turn| walk.turn(turn, changes.get(&turn.number))).collect();
    parts.push(walk.events(None, &session.loose_events));
    (walk.session_row(), parts)
}

/// A number that grows with the session. The time alone would not: some agents date few records.
fn revision(session: &Session) -> i64 {
    // A sub-agent can go on after the last record of its session's own file.
    let end = session.turns.iter().filter_map(|turn| Some(turn.span()?.1)).max();
    // Where no turn has a time, the session has its file's, which a shorter copy can exceed.
    let latest = end.and(end.max(session.updated_at));
    let work = session.turns.iter().map(|turn| 1 + turn.calls().count() + turn.tools().count());
    latest.map_or(0, Timestamp::as_millisecond) + work.sum::<usize>() as i64
}

struct Walk<'a, 's> {
    exporter: &'a Exporter<'a>,
    session: &'s Session,
    keys: Keys<'s>,
    key: Key,
    revision: i64,
}

/// How far one agent or sub-agent has come in a turn.
#[derive(Clone, Copy, Default)]
struct Progress {
    /// The index of its latest call's row, and that call's number.
    call: Option<(usize, u32)>,
    until: Option<Timestamp>,
    started_by: Option<Key>,
}

impl<'s> Walk<'_, 's> {
    fn session_row(&self) -> SessionRow<'s> {
        let session = self.session;
        let workspace = session.workspace.as_ref().map(|folder| folder.to_string_lossy());
        SessionRow {
            head: self.head(self.key, session.started_at, Address::session(&session.id)),
            session_id: session.agents_id(),
            agent_version: session.version.as_deref(),
            workspace: workspace.map(|folder| self.masked(&folder).into_owned().into()),
            branch: session.checkout.branch.as_deref().map(|branch| self.masked(branch)),
            forked_from_key: session.forked_from.as_deref().map(|id| self.keys.session(id)),
            status: session.status,
            started_at: session.started_at.map(Time),
            updated_at: session.updated_at.map(Time),
            sums: Totals::of_session(session, self.exporter.prices).into(),
            title: self.text(session.title.as_deref().unwrap_or_default()),
        }
    }

    fn turn(&mut self, turn: &'s Turn, changes: Option<&TurnChanges>) -> Option<Part<'s>> {
        let key = self.keys.turn(turn);
        let mut part = self.events(Some((turn, key)), &turn.events);
        let is_copy = part.calls.is_empty() && turn.calls().next().is_some();
        if is_copy && part.tools.is_empty() {
            return None;
        }
        part.turn = Some(TurnRow {
            head: self.head(key, turn.started_at, Address::turn(&self.session.id, turn.number)),
            turn: turn.number,
            trigger: turn.trigger,
            history: turn.history,
            outcome: turn.outcome.as_ref().map(|outcome| outcome.as_str()),
            model: turn.model.as_deref(),
            branch: turn.branch.as_deref().map(|branch| self.masked(branch)),
            started_at: turn.started_at.map(Time),
            finished_at: turn.finished_at.map(Time),
            sums: Totals::of_turn(self.session, turn, self.exporter.prices).into(),
            changes_complete: changes.map(|changes| changes.is_complete),
            prompt: self.text(turn.prompt.as_str()),
        });
        let files = changes.into_iter().flat_map(|changes| &changes.files);
        part.changes = files.map(|file| self.change(turn, key, file)).collect();
        Some(part)
    }

    fn events(&mut self, turn: Option<(&Turn, Key)>, events: &'s [Event]) -> Part<'s> {
        let (mut part, mut actors) = (Part::default(), HashMap::<_, Progress>::new());
        let mut tools_by_id = HashMap::new();
        let start =
            Progress { until: turn.and_then(|(turn, _)| turn.started_at), ..Progress::default() };
        for event in events.iter().filter(|event| !event.inherited) {
            let actor = actors.entry(event.actor.as_deref()).or_insert(start);
            let latest_call = actor.call.and_then(|(index, _)| part.calls.get_mut(index));
            match &event.kind {
                EventKind::Call(call) => {
                    let row = self.call(turn, event, call, actor);
                    actor.call = Some((part.calls.len(), call.number));
                    actor.until = actor.until.max(event.at);
                    part.calls.push(row);
                }
                EventKind::Tool(tool) => {
                    let parent = tool.parent.as_ref().and_then(|id| tools_by_id.get(id).copied());
                    let row = ToolRow {
                        call_key: latest_call.map(|call| call.head.key),
                        parent_key: parent.or(actor.started_by),
                        ..self.tool(turn, event, tool, actor)
                    };
                    tools_by_id.insert(&tool.id, row.head.key);
                    actor.until = actor.until.max(tool.finished_at);
                    part.tools.push(row);
                }
                EventKind::SubAgent(sub) => {
                    let started_by = sub.tool_call.as_ref().and_then(|id| tools_by_id.get(id));
                    actors.entry(Some(&sub.id)).or_insert(start).started_by = started_by.copied();
                }
                EventKind::Reply(note) => {
                    self.append(latest_call.map(|call| &mut call.reply), note.text.as_str());
                }
                EventKind::Reasoning(note) => {
                    self.append(latest_call.map(|call| &mut call.reasoning), note.text.as_str());
                }
                _ => {}
            }
        }
        part
    }

    fn call(
        &mut self,
        turn: Option<(&Turn, Key)>,
        event: &Event,
        call: &'s Call,
        actor: &Progress,
    ) -> CallRow<'s> {
        let (key, spend) =
            (self.keys.call(event, call), Spend::of_call(call, self.exporter.prices));
        let head = self.event_head(key, turn, event, Some(call.number));
        CallRow {
            head,
            turn_key: turn.map(|(_, key)| key),
            sub_agent_key: event.actor.as_deref().map(|id| self.keys.sub_agent(id)),
            at: event.at.map(Time),
            role: &call.role,
            provider: call.provider.as_deref(),
            model: call.model.as_deref(),
            response_id: call.response_id.as_deref(),
            tokens: call.usage.into(),
            cost_usd: spend.cost_usd(),
            cost_is_lower_bound: spend.cost_is_lower_bound(),
            cost_source: spend.cost_source,
            credits: spend.credits.amount(),
            context_tokens: call.context_tokens.map(u64::from),
            output_is_partial: spend.calls_with_partial_output > 0,
            is_aggregate: call.is_aggregate,
            duration_ms: call.duration_ms,
            finish_reason: call.finish_reason.as_deref(),
            cut: call.cut,
            reply: self.text(""),
            reasoning: self.text(""),
            parent_key: actor.started_by,
            not_before: actor.until,
        }
    }

    fn tool(
        &mut self,
        turn: Option<(&Turn, Key)>,
        event: &Event,
        tool: &'s ToolCall,
        actor: &Progress,
    ) -> ToolRow<'s> {
        let key = self.keys.tool(event, tool);
        ToolRow {
            head: self.event_head(key, turn, event, actor.call.map(|(_, number)| number)),
            turn_key: turn.map(|(_, key)| key),
            call_key: None,
            parent_key: None,
            sub_agent_key: event.actor.as_deref().map(|id| self.keys.sub_agent(id)),
            at: event.at.map(Time),
            finished_at: tool.finished_at.map(Time),
            tool_call_id: &tool.id,
            name: self.masked(&tool.name),
            kind: tool.kind,
            outcome: tool.outcome,
            exit_code: tool.exit_code,
            error_class: tool.error_class.as_deref(),
            duration_ms: tool.duration_ms,
            output_bytes: tool.output_bytes,
            subject: self.text(tool.subject.as_str()),
            input: self.text(tool.input.as_str()),
            output: self.text(tool.output.as_str()),
        }
    }

    fn change(&mut self, turn: &Turn, turn_key: Key, file: &ChangedFile) -> ChangeRow {
        let key = self.keys.file(turn_key, &file.path);
        ChangeRow {
            head: self.head(key, turn.started_at, Address::turn(&self.session.id, turn.number)),
            turn_key,
            path: self.masked(&file.path).into_owned(),
            old_path: file.old_path.as_deref().map(|path| self.masked(path).into_owned()),
            status: file.status,
            lines_added: file.line_counts.map(|(added, _)| added),
            lines_removed: file.line_counts.map(|(_, removed)| removed),
            fidelity: file.fidelity,
        }
    }

    /// An event with no time is of the day that its turn started on, as in `usage`.
    fn event_head(
        &self,
        key: Key,
        turn: Option<(&Turn, Key)>,
        event: &Event,
        call: Option<u32>,
    ) -> Head {
        let id = &self.session.id;
        match turn {
            Some((turn, _)) => {
                self.head(key, event.at.or(turn.started_at), Address::call(id, turn.number, call))
            }
            None => self.head(key, event.at, Address::session(id)),
        }
    }

    fn head(&self, key: Key, at: Option<Timestamp>, address: Address) -> Head {
        Head {
            schema_version: VERSION,
            key,
            revision: self.revision,
            day: at.map(|at| Offset::UTC.to_datetime(at).date()),
            agent: self.session.agent.name,
            session_key: self.key,
            address,
        }
    }

    /// Every text that a person or a model wrote passes through here.
    fn text<'t>(&self, text: &'t str) -> Text<'t> {
        self.exporter.text.then(|| self.masked(text))
    }

    /// Adds a paragraph to a call's text.
    fn append(&self, to: Option<&mut Text<'s>>, more: &'s str) {
        match to.and_then(Option::as_mut).zip(self.text(more)) {
            Some((text, more)) if text.is_empty() => *text = more,
            Some((text, more)) => text.to_mut().extend(["\n\n", &more]),
            None => {}
        }
    }

    fn masked<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.exporter.mask.map_or(Cow::Borrowed(text), |mask| mask(text))
    }
}
