//! Sorting a journal's lines into turns.
//!
//! A turn is an attempt: a `turn` or `turn_error` line. Rounds of a turn that has no such line
//! make a turn too, since they were paid for.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;

use super::contexts::Rebuilder;
use super::journal::{Journal, began};
use super::rounds::{self, Round};
use super::timeline::{Draft, child_events};
use crate::model::{History, Session, Turn};

pub(super) fn assemble(journal: Journal, session: &mut Session) -> Rebuilder {
    let Journal { attempts, mut rounds, requests, asides, transcripts, fork, models, mut coverage } =
        journal;
    let mut drafts = Drafts::of(attempts.into_iter().map(Draft::from).collect());
    coverage.conflicting_calls = rounds::reconcile(&mut rounds, |round| {
        drafts.ended_before(drafts.numbered(round.report.turn), round.at)
    });
    let children = rounds.extract_if(.., |round| round.child.is_some()).collect();
    drafts.add_unended(&rounds);
    let mut loose = Vec::new();

    for mut round in rounds {
        let claimant = drafts.claimant(&round);
        round.report.unclaimed = claimant.is_none();
        match claimant.or_else(|| drafts.home(round.report.turn, round.at)) {
            Some(index) => drafts.all[index].rounds.push(round),
            None => {
                let (call, tools) = round.into_events();
                loose.extend([call].into_iter().chain(tools));
            }
        }
    }
    for (parent, run) in runs(children) {
        let home =
            drafts.by_run.get(&parent).and_then(|found| drafts.at_or_after(found, run[0].at));
        match home.or_else(|| drafts.running(run[0].at)) {
            Some(index) => drafts.all[index].children.push(run),
            None => loose.extend(child_events(run).into_iter().map(|timed| timed.event)),
        }
    }
    for request in requests {
        let turn = request.filing.turn.filter(|_| !request.is_child);
        if let Some(index) = drafts.home(turn, request.at) {
            drafts.all[index].requests.push(request);
        }
    }
    for event in asides {
        match drafts.home(event.report.as_ref().and_then(|report| report.turn), event.at) {
            Some(index) => drafts.all[index].asides.push(event),
            None => loose.push(event),
        }
    }

    let mut pasts = Vec::with_capacity(drafts.all.len());
    session.turns.reserve_exact(drafts.all.len());
    // The model that was last named by a turn, and when.
    let mut latest: Option<(Option<Timestamp>, String)> = None;
    for mut draft in drafts.all {
        if let Some(model) = &draft.turn.model {
            latest = Some((draft.end, model.clone()));
        }
        let chosen = models[..models.partition_point(|(at, _)| *at <= draft.end)].last();
        let in_use = chosen.into_iter().chain(&latest).max_by_key(|(at, _)| *at);
        draft.name_model(in_use.map(|(_, model)| &**model));
        let (mut turn, past) = draft.finish();
        // A fork starts with copies of its parent's lines, which keep their times.
        if let (Some((at, lineage)), Some(report)) = (&fork, &turn.report)
            && report.turn.zip(lineage.forked_after_turn).is_some_and(|(turn, last)| turn <= last)
            && turn.finished_at <= *at
        {
            turn.history = History::Inherited;
        }
        session.turns.push(turn);
        pasts.push(past);
    }
    loose.sort_by_key(|event| event.at);
    if let Some((forked_at, _)) = &fork
        && session.turns.iter().any(|turn| turn.history == History::Inherited)
    {
        session.started_at = *forked_at;
        let in_turns = session.turns.iter_mut().flat_map(|turn| &mut turn.events);
        for event in in_turns.chain(&mut loose) {
            event.inherited |= event.at.is_some() && event.at < *forked_at;
        }
    }
    let first = session.own_turns().find_map(|turn| turn.report.as_ref());
    session.checkout = first.map(|report| report.checkout.clone()).unwrap_or_default();
    session.loose_events = loose;
    session.forked_from = fork.map(|(_, lineage)| lineage.parent_session_id);
    session.coverage = Some(coverage);
    Rebuilder::new(pasts, transcripts)
}

/// The rounds of each child run, with the run at the top of its line of parents.
fn runs(children: Vec<Round>) -> Vec<(Option<String>, Vec<Round>)> {
    let mut runs: BTreeMap<String, Vec<Round>> = BTreeMap::new();
    let mut parents = HashMap::new();
    for round in children {
        let Some(child) = round.child.clone() else { continue };
        parents.extend(child.parent_run.map(|parent| (child.run.clone(), parent)));
        runs.entry(child.run).or_default().push(round);
    }
    runs.into_iter().map(|(run, rounds)| (top(run, &mut parents), rounds)).collect()
}

/// The farthest ancestor of `run`. It becomes the parent of each run on the way, so that no line of
/// parents is walked twice.
fn top(mut run: String, parents: &mut HashMap<String, String>) -> Option<String> {
    let mut below = Vec::new();
    // Taking each link out also ends a cycle, which damaged records can make.
    while let Some(parent) = parents.remove(&run) {
        below.push(std::mem::replace(&mut run, parent));
    }
    let top = (!below.is_empty()).then_some(run)?;
    parents.extend(below.into_iter().map(|run| (run, top.clone())));
    Some(top)
}

/// The turns in the order they ended, and the ways to find one.
#[derive(Default)]
struct Drafts {
    all: Vec<Draft>,
    by_number: HashMap<u32, Vec<usize>>,
    by_run: HashMap<Option<String>, Vec<usize>>,
    /// Those that have a line of their own, by their number and run.
    attempts: HashMap<(u32, Option<String>), Vec<usize>>,
}

impl Drafts {
    fn of(mut all: Vec<Draft>) -> Self {
        all.sort_by_key(|draft| draft.end);
        let mut drafts = Self { all, ..Self::default() };
        for (index, draft) in drafts.all.iter().enumerate() {
            if let Some(number) = draft.number {
                drafts.by_number.entry(number).or_default().push(index);
                if draft.turn.report.is_some() {
                    drafts.attempts.entry((number, draft.run.clone())).or_default().push(index);
                }
            }
            if draft.run.is_some() {
                drafts.by_run.entry(draft.run.clone()).or_default().push(index);
            }
        }
        drafts
    }

    /// Adds a turn for each number that rounds have and no attempt has.
    fn add_unended(&mut self, roots: &[Round]) {
        let mut unended: BTreeMap<u32, Draft> = BTreeMap::new();
        for round in roots {
            let number = round.report.turn.filter(|number| !self.by_number.contains_key(number));
            let Some(number) = number else { continue };
            let draft = unended.entry(number).or_insert_with(|| Draft {
                turn: Turn {
                    id: Some(number.to_string()),
                    origin: Some(round.origin.clone()),
                    started_at: began(round.at, round.call.duration_ms).or(round.at),
                    ..Turn::default()
                },
                number: Some(number),
                run: round.report.run.clone(),
                ..Draft::default()
            });
            draft.end = round.at;
        }
        if !unended.is_empty() {
            self.all.extend(unended.into_values());
            *self = Self::of(std::mem::take(&mut self.all));
        }
    }

    fn numbered(&self, number: Option<u32>) -> &[usize] {
        number.and_then(|number| self.by_number.get(&number)).map_or(&[], Vec::as_slice)
    }

    /// The attempt with the round's turn number and run.
    fn claimant(&self, round: &Round) -> Option<usize> {
        let found = self.attempts.get(&(round.report.turn?, round.report.run.clone()))?;
        self.at_or_after(found, round.at)
    }

    /// The turn that a line belongs in, by its turn number or else by its time.
    fn home(&self, number: Option<u32>, at: Option<Timestamp>) -> Option<usize> {
        self.at_or_after(self.numbered(number), at).or_else(|| self.running(at))
    }

    /// The first of these turns that had not ended `at` that time, or else the last.
    fn at_or_after(&self, among: &[usize], at: Option<Timestamp>) -> Option<usize> {
        among.get(self.ended_before(among, at)).or(among.last()).copied()
    }

    /// How many of these turns had ended `at` that time.
    fn ended_before(&self, among: &[usize], at: Option<Timestamp>) -> usize {
        among.partition_point(|index| self.all[*index].end < at)
    }

    /// The turn that was running or next to run `at` that time.
    fn running(&self, at: Option<Timestamp>) -> Option<usize> {
        let next = self.all.partition_point(|draft| draft.end < at);
        let unended = self.all.last().is_some_and(|last| last.turn.outcome.is_none());
        (next < self.all.len()).then_some(next).or_else(|| unended.then(|| next - 1))
    }
}
