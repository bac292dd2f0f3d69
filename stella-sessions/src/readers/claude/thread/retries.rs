//! Failed attempts that left no error behind, only a request that no reply names.

use jiff::Timestamp;

use crate::model::{Event, EventKind, Origin, Retry, Turn};
use crate::readers::claude::key::{Key, KeyMap};
use crate::readers::claude::record::Record;
use crate::readers::claude::weave::turn_at;
use crate::records::scan::Raw;

/// The requests of a conversation, one for each attempt.
#[derive(Debug, Default)]
pub(super) struct Attempts {
    all: Vec<Attempt>,
    by_id: KeyMap<usize>,
}

#[derive(Debug)]
struct Attempt {
    origin: Origin,
    at: Timestamp,
    /// The part of the program that sent it.
    source: Option<Key>,
    /// Whether a reply names it, or it is the last of a call that failed for good.
    is_final: bool,
}

impl Attempts {
    pub fn sent(&mut self, request: &Record<'_>, origin: Origin) {
        let (Some(id), Some(at)) = (Key::of(request.line.get("id")), request.at) else { return };
        self.by_id.entry(id).or_insert_with(|| {
            let source = Key::of(request.line.get("querySource"));
            self.all.push(Attempt { origin, at, source, is_final: false });
            self.all.len() - 1
        });
    }

    /// Notes that a reply names this request, and gives the time when it was sent.
    pub fn answered(&mut self, request: Raw<'_>) -> Option<Timestamp> {
        if self.all.is_empty() {
            return None;
        }
        let attempt = self.all.get_mut(*self.by_id.get(&Key::of(request)?)?)?;
        attempt.is_final = true;
        Some(attempt.at)
    }

    /// Notes that the latest request failed for good, and says how many attempts it took.
    pub fn given_up(&mut self, since: Option<Timestamp>) -> Option<u32> {
        let is_failed = |attempt: &&Attempt| !attempt.is_final && Some(attempt.at) >= since;
        let failed = self.all.iter().rev().take_while(is_failed).count();
        self.all.last_mut()?.is_final = true;
        u32::try_from(failed).ok().filter(|&failed| failed > 0)
    }

    /// Adds a retry for each request that was sent again in its turn with no error recorded. Lines
    /// of different types are written out of order, so this goes by their times.
    pub fn add_silent_retries(&self, turns: &mut [Turn]) {
        let mut failures = 0;
        for (attempt, next) in self.all.iter().zip(self.all.iter().skip(1)) {
            let is_retried = !attempt.is_final && attempt.source == next.source;
            let turn = is_retried.then(|| turn_at(turns, Some(attempt.at))).flatten();
            let Some(turn) = turn.filter(|_| turn == turn_at(turns, Some(next.at))) else {
                failures = 0;
                continue;
            };
            failures += 1;
            let events = &mut turns[turn].events;
            let is_its_error = |event: &Event| {
                matches!(event.kind, EventKind::Retry(_))
                    && event.origin.line > attempt.origin.line
                    && event.at.is_some_and(|at| (attempt.at..=next.at).contains(&at))
            };
            if !events.iter().any(is_its_error) {
                let reason = "no reply to it is recorded".into();
                let retry = Retry { attempt: Some(failures), status: None, reason };
                let origin = attempt.origin.clone();
                let place = events.iter().position(|event| event.at > Some(attempt.at));
                let event = Event::new(Some(attempt.at), origin, EventKind::Retry(retry));
                events.insert(place.unwrap_or(events.len()), event);
            }
        }
    }
}
