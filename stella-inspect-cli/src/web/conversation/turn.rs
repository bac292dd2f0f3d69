//! The entries of one actor in one turn.

use std::collections::HashMap;
use std::iter::successors;

use jiff::Timestamp;
use serde::Serialize;
use stella_sessions::Address;
use stella_sessions::model::{Event, EventKind, Session, Turn};

use super::keys::{self, Keys};
use super::{ConversationQuery, END};
use crate::commands::replay::{CallRow, EventRow};
use crate::query::summary::TurnRow;
use crate::query::{Request, TurnHead};
use crate::terminal::conversation::entries::{Presenter, Shown};

/// One thing to read, and where it stands.
#[derive(Debug, Serialize)]
pub struct Entry {
    /// Names it for as long as the session grows.
    pub key: String,
    /// The call that it is or follows; the turn, before the first.
    pub address: Address,
    pub at: Option<Timestamp>,
    pub shown: Shown,
    /// For a sub-agent's step, what it did, if that is recorded.
    pub work: Option<SubAgentWork>,
    /// Its index among the turn's events; `None` for what comes before them.
    #[serde(skip)]
    event: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct SubAgentWork {
    /// What to ask for as `actor`.
    pub actor: String,
    pub tool_calls: usize,
    pub tool_errors: usize,
}

/// Makes the entries that a query asks for in one turn.
pub struct TurnEntries<'a> {
    query: &'a ConversationQuery,
    request: &'a Request<'a>,
    session: &'a Session,
    turn: &'a Turn,
    sub_agents: HashMap<&'a str, SubAgentPlace<'a>>,
}

/// Where the step of a sub-agent with recorded work stands.
struct SubAgentPlace<'a> {
    /// The index of its start, or of its first event if it began in an earlier turn.
    event: usize,
    /// Among whose entries.
    parent: Option<&'a str>,
    work: SubAgentWork,
}

impl<'a> TurnEntries<'a> {
    pub fn new(
        query: &'a ConversationQuery,
        request: &'a Request<'a>,
        session: &'a Session,
        turn: &'a Turn,
    ) -> Self {
        Self { query, request, session, turn, sub_agents: sub_agents(&turn.events) }
    }

    pub fn entries(&self) -> Vec<Entry> {
        let mut entries = self.compose(false);
        let is_wanted_whole = |entry: &Entry| self.query.whole.contains(&entry.key);
        if entries.iter().any(is_wanted_whole) {
            for whole in self.compose(true).into_iter().filter(is_wanted_whole) {
                if let Some(entry) = entries.iter_mut().find(|entry| entry.key == whole.key) {
                    *entry = whole;
                }
            }
        }
        entries
    }

    /// The index among `entries`, which are this turn's, of the place that the query names, or of
    /// the sub-agent whose work holds it. `call` is the one in its target.
    pub fn place_among(&self, entries: &[Entry], call: Option<u32>) -> Option<usize> {
        let key = self.query.around.as_deref();
        if key == Some(END) {
            return entries.len().checked_sub(1);
        }
        entries.iter().position(|entry| Some(&*entry.key) == key).or_else(|| {
            let event = match (key, call) {
                (Some(key), _) => self.event_of_actor_of(key),
                (None, Some(call)) => self.event_of_call(call),
                (None, None) => self.query.event,
            };
            let shown_at = self.event_shown_for(event?)?;
            entries.iter().rposition(|entry| entry.event <= Some(shown_at))
        })
    }

    /// The index of the event that is the call with this number.
    fn event_of_call(&self, number: u32) -> Option<usize> {
        self.turn.events.iter().position(|event| event.call().is_some_and(|it| it.number == number))
    }

    /// The index of the first event of the sub-agent that has the entry with this key.
    fn event_of_actor_of(&self, key: &str) -> Option<usize> {
        let has_it = |actor: &str| keys::is_of_actor(key, actor);
        self.turn.events.iter().position(|event| event.actor.as_deref().is_some_and(has_it))
    }

    /// The index that stands for `event` among these entries: its own, or that of the step of the
    /// sub-agent whose work holds it.
    fn event_shown_for(&self, event: usize) -> Option<usize> {
        let own = (event, self.turn.events.get(event)?.actor.as_deref());
        let outwards = successors(Some(own), |(_, actor)| {
            self.sub_agents.get((*actor)?).map(|place| (place.event, place.parent))
        });
        // Records can make two sub-agents start each other.
        let mut outwards = outwards.take(self.sub_agents.len() + 1);
        outwards.find(|(_, actor)| *actor == self.query.actor.as_deref()).map(|(event, _)| event)
    }

    fn compose(&self, whole: bool) -> Vec<Entry> {
        let Self { query, request, session, turn, .. } = *self;
        let (actor, workspace) = (query.actor.as_deref(), session.workspace.as_deref());
        let presenter = Presenter {
            workspace: workspace.and_then(|path| path.to_str()),
            redactor: request.machine.redactor.as_ref(),
            detailed: query.detailed,
            whole,
        };
        let row = |(call, event): (_, &Event)| {
            (event.actor.as_deref() == actor)
                .then(|| EventRow::of(&session.id, turn.number, call, event))
        };
        let rows: Vec<_> = turn.events_by_call().map(row).collect();
        let mut shown = presenter.each(&Vec::from_iter(rows.iter().flatten())).into_iter();
        let mut calls = session.calls_of(turn).filter(|at| at.event.actor.as_deref() == actor);
        let places = self.sub_agents.values().filter(|place| place.parent == actor);
        let work_at: HashMap<_, _> = places.map(|place| (place.event, &place.work)).collect();

        let mut keys = Keys::new(turn.number, actor);
        let entry = |(index, (event, row)): (usize, (&Event, Option<EventRow>))| {
            let work = work_at.get(&index).copied().cloned();
            let (key, address, shown) = match row {
                Some(row) => {
                    let (key, mut shown) = (keys.of_event(&row.kind), shown.next()?);
                    if query.detailed && event.call().is_some() {
                        let call = Box::new(CallRow::of(calls.next()?, request.prices()));
                        shown = Some(Shown::Call { call });
                    }
                    (key, row.address, shown?)
                }
                None => {
                    let id = &work.as_ref()?.actor;
                    (keys.of_sub_agent(id), self.address(), presenter.sub_agent(id)?)
                }
            };
            Some(Entry { key, address, at: event.at, shown, work, event: Some(index) })
        };
        let mut entries = if actor.is_none() { self.start(&presenter) } else { Vec::new() };
        entries.extend(turn.events.iter().zip(rows).enumerate().filter_map(entry));
        entries
    }

    /// The turn's heading, and what set it off.
    fn start(&self, presenter: &Presenter<'_>) -> Vec<Entry> {
        let Self { session, turn, .. } = *self;
        let heading = Box::new(TurnRow::of(session, turn, 0, self.request.prices()));
        let opening = presenter.opening(&TurnHead::of(session, turn, usize::MAX));
        let both = [
            (keys::of_turn(turn.number), Some(Shown::Turn { turn: heading })),
            (keys::of_opening(turn.number), opening),
        ];
        let entry = |(key, shown): (_, Option<_>)| {
            let (address, at) = (self.address(), turn.started_at);
            Some(Entry { key, address, at, shown: shown?, work: None, event: None })
        };
        both.into_iter().filter_map(entry).collect()
    }

    fn address(&self) -> Address {
        Address::turn(&self.session.id, self.turn.number)
    }
}

/// The sub-agents that have events among `events`, by id.
fn sub_agents(events: &[Event]) -> HashMap<&str, SubAgentPlace<'_>> {
    let mut places = HashMap::new();
    for (index, event) in events.iter().enumerate() {
        let Some(actor) = event.actor.as_deref() else { continue };
        let place = places.entry(actor).or_insert_with(|| {
            let work = SubAgentWork { actor: actor.to_owned(), ..SubAgentWork::default() };
            SubAgentPlace { event: index, parent: None, work }
        });
        if let Some(tool) = event.tool() {
            place.work.tool_calls += 1;
            place.work.tool_errors += usize::from(tool.outcome.is_error());
        }
    }
    // Backwards, so that the first start of one that was resumed wins.
    for (index, event) in events.iter().enumerate().rev() {
        let parent = event.actor.as_deref();
        if let EventKind::SubAgent(sub) = &event.kind
            && parent != Some(&sub.id)
            && let Some(place) = places.get_mut(sub.id.as_str())
        {
            (place.event, place.parent) = (index, parent);
        }
    }
    places
}
