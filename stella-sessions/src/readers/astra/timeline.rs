//! Putting one turn's events in order, and counting its tokens once.
//!
//! A call is a round. What the turn's own total holds beyond the rounds on disk goes to one call
//! that stands in for the missing ones, so the total and the rounds are never added.

use std::sync::Arc;

use jiff::Timestamp;

use super::contexts::{Past, Source};
use super::journal::{Attempt, Request, began};
use super::rounds::Round;
use super::tools;
use crate::model::{Call, Event, EventKind, EventReport, Outcome, SubAgent, Turn, Usage};
use crate::records::Site;

/// A turn with the lines that belong in it, each list in order of time.
#[derive(Default)]
pub(super) struct Draft {
    pub turn: Turn,
    pub number: Option<u32>,
    pub run: Option<String>,
    /// When it ended, or was last heard of.
    pub end: Option<Timestamp>,
    pub rounds: Vec<Round>,
    pub children: Vec<Vec<Round>>,
    pub requests: Vec<Request>,
    pub asides: Vec<Event>,
    pub tools: Vec<(Option<u32>, Event)>,
    pub ending: Vec<Event>,
    pub site: Option<Site>,
    pub replaces: bool,
}

impl From<Attempt> for Draft {
    fn from(Attempt { turn, tools, ending, site, replaces }: Attempt) -> Self {
        let (number, run) = turn.report.as_ref().map_or((None, None), |r| (r.turn, r.run.clone()));
        let (end, site) = (turn.finished_at, Some(site));
        Self { turn, number, run, end, tools, ending, site, replaces, ..Self::default() }
    }
}

/// An event, the time that orders it, and for a call where its context is.
pub(super) struct Timed {
    pub event: Event,
    order: Option<Timestamp>,
    source: Option<Source>,
}

impl Timed {
    fn new(event: Event) -> Self {
        Self { order: event.at, event, source: None }
    }
}

impl Draft {
    /// Gives the turn's model to the rounds that name none. The turn's is the one that it or one of
    /// its rounds names, or else the one that the session had `in_use`.
    pub fn name_model(&mut self, in_use: Option<&str>) {
        let named = self.rounds.iter().find_map(|round| round.call.model.as_deref());
        let model = self.turn.model.as_deref().or(named).or(in_use).map(str::to_owned);
        for round in self.rounds.iter_mut().filter(|round| round.call.model.is_none()) {
            round.call.model.clone_from(&model);
        }
        self.turn.model = model;
    }

    pub fn finish(mut self) -> (Turn, Past) {
        let mut timed = self.own_work();
        timed.extend(self.children.drain(..).flat_map(child_events));
        timed.extend(self.asides.drain(..).map(Timed::new));
        timed.sort_by_key(|timed| timed.order);
        pair(&mut timed, self.requests);

        let mut past = Past { attempt: self.site, replaces: self.replaces, calls: Vec::new() };
        self.turn.events.reserve_exact(timed.len() + self.ending.len());
        for Timed { mut event, source, .. } in timed {
            if let (EventKind::Call(call), Some(source)) = (&mut event.kind, source) {
                call.has_context = match source {
                    Source::Request { .. } | Source::Transcript { .. } => true,
                    Source::Commits { .. } => past.attempt.is_some(),
                    Source::Excess => false,
                };
                past.calls.push(source);
            }
            self.turn.events.push(event);
        }
        self.turn.events.append(&mut self.ending);
        let first = self.turn.events.iter().filter_map(|event| event.at).min();
        self.turn.started_at = self.turn.started_at.or(first).or(self.end);
        (self.turn, past)
    }

    /// The calls of the session's own agent, each followed by its tool calls.
    fn own_work(&mut self) -> Vec<Timed> {
        // What stands in for lost rounds comes first, and what no round spent comes last.
        let (excess, mut timed): (Vec<_>, Vec<_>) =
            self.stand_ins().into_iter().partition(|it| matches!(it.source, Some(Source::Excess)));
        let has_records = !self.tools.is_empty();
        let (asked, count) =
            (self.rounds.iter().filter(|round| !round.report.unclaimed), self.tools.len());
        let requested = asked.map(|round| round.tools_requested().unwrap_or(0));
        let adds_up = requested.fold(0, u64::saturating_add) == count as u64;
        let mut tools = std::mem::take(&mut self.tools).into_iter().peekable();
        let rounds = std::mem::take(&mut self.rounds);
        let (total, first) = (rounds.len(), timed.len());
        for (index, round) in rounds.into_iter().enumerate() {
            let (at, number, unclaimed) = (round.at, round.report.round, round.report.unclaimed);
            let mut share = round.tools_requested().filter(|_| adds_up && !unclaimed).unwrap_or(0);
            // Those of rounds that are lost come before it.
            while let Some((_, tool)) =
                tools.next_if(|(asker, _)| asker.is_some() && *asker < number)
            {
                timed.push(after(&timed, tool));
            }
            let (call, own_tools) = round.into_events();
            let nth = number.map_or(first + index, |number| number as usize);
            let source = Source::Commits { nth, later: total - index - 1 };
            timed.push(Timed { source: Some(source), ..Timed::new(call) });
            while let Some((_, tool)) = tools.next_if(|(asker, _)| match asker {
                Some(_) => *asker == number,
                None => share > 0,
            }) {
                share = share.saturating_sub(1);
                timed.push(Timed::new(Event { at, ..tool }));
            }
            for mut tool in own_tools.into_iter().filter(|_| !has_records) {
                tool.report.get_or_insert_default().unclaimed = true;
                timed.push(Timed::new(tool));
            }
        }
        for (_, tool) in tools {
            timed.push(after(&timed, tool));
        }
        timed.retain(|timed| !tools::is_placeholder(&timed.event));
        timed.extend(excess);
        timed
    }

    /// The calls that stand in for the rounds that are not on disk.
    fn stand_ins(&self) -> Vec<Timed> {
        let (Some(report), Some(origin)) = (&self.turn.report, &self.turn.origin) else {
            return Vec::new();
        };
        // A round of another run is no part of this attempt's total.
        let is_part =
            |run: &Option<String>| run.is_none() || self.run.is_none() || *run == self.run;
        let parts: Vec<_> = self.rounds.iter().filter(|round| is_part(&round.report.run)).collect();
        let missing = report.calls.map(|calls| calls.saturating_sub(parts.len() as u64));
        let usage = report.tokens.usage().and_then(|total| remainder(total, &parts));
        let call = Call {
            role: Call::WORKER.to_owned(),
            model: self.turn.model.clone(),
            is_aggregate: missing != Some(1),
            usage,
            ..Call::default()
        };
        let captured: Vec<_> = self.requests.iter().filter(|request| !request.is_child).collect();
        if parts.is_empty() && !captured.is_empty() {
            return captured_calls(&captured, call);
        }
        let is_needed = match parts[..] {
            [] => {
                usage.is_some()
                    || self.turn.outcome == Some(Outcome::Completed) && missing != Some(0)
            }
            _ => usage.is_some_and(|usage| usage != Usage::default()),
        };
        let event = Event::new(self.end, origin.clone(), EventKind::Call(Box::new(call)));
        if is_needed && !parts.is_empty() && missing == Some(0) {
            return vec![Timed { source: Some(Source::Excess), ..Timed::new(event) }];
        }
        let nth = if parts.is_empty() { usize::MAX } else { 0 };
        let source = Some(Source::Commits { nth, later: parts.len() });
        is_needed.then_some(Timed { event, order: None, source }).into_iter().collect()
    }
}

/// `tool`, ordered with the event before it.
fn after(timed: &[Timed], tool: Event) -> Timed {
    Timed { order: timed.last().and_then(|last| last.order), event: tool, source: None }
}

/// What `total` holds beyond the rounds, unless it is too small to be their total.
fn remainder(total: Usage, rounds: &[&Round]) -> Option<Usage> {
    let mut sum = Usage::default();
    rounds.iter().filter_map(|round| round.call.usage).for_each(|usage| sum += usage);
    total.uncached_tokens().checked_sub(sum.uncached_tokens())?;
    Some(Usage {
        input_tokens: total.input_tokens.checked_sub(sum.input_tokens)?,
        cache_read_tokens: total.cache_read_tokens.checked_sub(sum.cache_read_tokens)?,
        cache_write_tokens: total.cache_write_tokens.checked_sub(sum.cache_write_tokens)?,
        output_tokens: total.output_tokens.checked_sub(sum.output_tokens)?,
        ..Usage::default()
    })
}

/// A call for each captured request of a turn that has no rounds. The last has the turn's total.
fn captured_calls(requests: &[&Request], total: Call) -> Vec<Timed> {
    let calls = requests.iter().zip(1..).map(|(request, number)| {
        let is_last = number == requests.len();
        let call = Call {
            provider: request.provider.clone(),
            model: request.model.clone().or_else(|| total.model.clone()),
            usage: total.usage.filter(|_| is_last),
            is_aggregate: is_last && total.is_aggregate && requests.len() > 1,
            ..total.clone()
        };
        let event = Event::new(request.at, request.origin.clone(), EventKind::Call(Box::new(call)));
        Timed {
            source: Some(Source::Request { site: request.site.clone(), sure: true }),
            ..Timed::new(event)
        }
    });
    calls.collect()
}

/// The start of a child run, then its calls and tool calls.
pub(super) fn child_events(run: Vec<Round>) -> Vec<Timed> {
    let Some((first, child)) = run.first().and_then(|first| Some((first, first.child.clone()?)))
    else {
        return Vec::new();
    };
    let actor: Arc<str> = child.run.as_str().into();
    let finished_at = run.last().and_then(|last| last.at);
    let sub_agent =
        SubAgent { id: child.run, name: child.agent, finished_at, ..SubAgent::default() };
    let at = began(first.at, first.call.duration_ms).or(first.at);
    let mut start = Event::new(at, first.origin.clone(), EventKind::SubAgent(Box::new(sub_agent)));
    start.report = Some(Box::new(EventReport { run: child.parent_run, ..EventReport::default() }));

    let mut timed = vec![Timed::new(start)];
    for (nth, round) in run.into_iter().enumerate() {
        let (call, tools) = round.into_events();
        let source = Source::Transcript { run: Arc::clone(&actor), nth };
        let of_child = |event| Timed::new(Event { actor: Some(Arc::clone(&actor)), ..event });
        timed.push(Timed { source: Some(source), ..of_child(call) });
        timed.extend(tools.into_iter().map(of_child));
    }
    timed
}

/// Gives each round the captured request that it answered: the one with its number, or else the
/// last that was sent between the round before it and its own end.
fn pair(timed: &mut [Timed], mut requests: Vec<Request>) {
    let alone = timed.iter().all(|timed| timed.event.actor.is_none());
    for Timed { event, source, .. } in timed.iter_mut().filter(|timed| timed.event.call().is_some())
    {
        let Some(round) = event.report.as_deref() else { continue };
        let fits = |request: &mut Request| {
            let EventReport { run, run_turn, round: number, .. } = &request.filing;
            let same_run = match (run, &round.run) {
                (Some(sent), Some(answered)) => sent == answered,
                _ => request.is_child == event.actor.is_some(),
            };
            let same_turn = run_turn.zip(round.run_turn).is_none_or(|(a, b)| a == b);
            let same_round = number.zip(round.round).map(|(a, b)| a == b);
            same_run && same_turn && same_round.unwrap_or(request.at <= event.at)
        };
        let candidates: Vec<_> = requests.extract_if(.., fits).collect();
        let is_only = candidates.len() == 1;
        if let Some(Request { site, filing, .. }) = candidates.into_iter().next_back() {
            let sure = (alone || filing.run.is_some()) && (is_only || filing.round.is_some());
            *source = Some(Source::Request { site, sure });
        }
    }
}
