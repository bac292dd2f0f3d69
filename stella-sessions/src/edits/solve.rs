//! Carrying what is known of a file along its steps, in both directions.

use super::activity::Hazard;
use super::apply::{self, Outcome};
use super::sources::Sources;
use super::state::{State, Trust};
use super::timeline::Step;
use crate::model::Edit;

/// What is known between two steps.
pub(super) struct Point {
    pub state: Option<State>,
    /// Whether proofs disagree here, which shows that something went unrecorded.
    pub disputed: bool,
}

/// A step with its evidence loaded.
enum Link<'a> {
    Seen(Option<State>),
    Edit(&'a Edit),
    Hazard(Hazard),
}

/// The point before each step, and the one after the last.
pub(super) fn solve(steps: &[Step<'_>], sources: &Sources<'_>) -> Vec<Point> {
    let mut links: Vec<Link<'_>> = (steps.iter())
        .map(|step| match step {
            Step::Evidence(evidence) => Link::Seen(sources.load(evidence)),
            Step::Echo(_) => Link::Seen(None),
            Step::Edit(edit) => Link::Edit(edit),
            Step::Hazard(hazard) => Link::Hazard(*hazard),
        })
        .collect();
    let points = sweep_both_ways(&links);
    let mut confirmed = false;
    for ((step, link), point) in steps.iter().zip(&mut links).zip(&points) {
        if let (Step::Echo(output), Some(state)) = (step, &point.state)
            && state.endings > Trust::Guess
            && state.bytes.as_deref() == Some(output.as_bytes())
        {
            *link = Link::Seen(State::proved(state.content()));
            confirmed = true;
        }
    }
    if confirmed { sweep_both_ways(&links) } else { points }
}

fn sweep_both_ways(links: &[Link<'_>]) -> Vec<Point> {
    let forwards = |_, edit: &Edit, before: Option<&State>| apply::forwards(edit, before);
    let earlier = sweep(&links.iter().collect::<Vec<_>>(), forwards);
    // The way back mostly finds the same versions, which need not be held twice.
    let backwards = |index: usize, edit: &Edit, after: Option<&State>| {
        let mut outcome = apply::backwards(edit, after);
        let known = &earlier[links.len() - 1 - index].state;
        if let (Some(state), Some(known)) = (&mut outcome.state, known)
            && state.same_bytes(known)
        {
            state.bytes.clone_from(&known.bytes);
        }
        outcome
    };
    let later = sweep(&links.iter().rev().collect::<Vec<_>>(), backwards);
    let meet = |(earlier, later): (Point, Point)| {
        let disputed = earlier.disputed || later.disputed;
        let state = match (earlier.state, later.state) {
            (Some(earlier), Some(later)) => Some(earlier.meet(later)),
            (earlier, later) => earlier.or(later),
        };
        Point { state, disputed }
    };
    earlier.into_iter().zip(later.into_iter().rev()).map(meet).collect()
}

/// What each point owes to the links before it. `cross` is given an edit with its link's index.
fn sweep(
    links: &[&Link<'_>],
    cross: impl Fn(usize, &Edit, Option<&State>) -> Outcome,
) -> Vec<Point> {
    let mut points = Vec::with_capacity(links.len() + 1);
    let mut current = Point { state: None, disputed: false };
    // The points from here on have had no chance to be shown wrong.
    let mut unchecked = 0;
    for (index, link) in links.iter().enumerate() {
        let state = current.state.as_ref();
        let outcome = match link {
            Link::Seen(None) => Outcome::to(state.cloned()),
            Link::Seen(Some(seen)) => observe(state, seen),
            Link::Edit(edit) => cross(index, edit, state),
            Link::Hazard(Hazard::Eraser) => carry(state, Trust::Guess),
            Link::Hazard(_) => carry(state, Trust::Carried),
        };
        let was_proved = state.is_some_and(|state| state.text == Trust::Proved);
        let disputed = current.disputed && !matches!(link, Link::Hazard(_));
        let disputed = disputed || outcome.refutes && was_proved;
        points.push(std::mem::replace(&mut current, Point { state: outcome.state, disputed }));
        if outcome.refutes {
            retract(&mut points[unchecked..], &links[unchecked..], was_proved);
            unchecked = points.len();
        }
    }
    points.push(current);
    points
}

fn carry(state: Option<&State>, trust: Trust) -> Outcome {
    Outcome::to(state.map(|state| state.clone().at_most(trust)))
}

/// What to believe on seeing `seen` where `state` was expected.
fn observe(state: Option<&State>, seen: &State) -> Outcome {
    let Some(state) = state else { return Outcome::to(Some(seen.clone())) };
    let text = state.text.max(seen.text);
    if state.same_bytes(seen) {
        let endings = state.endings.max(seen.endings);
        return Outcome::to(Some(State { text, endings, ..seen.clone() }));
    }
    let same_text = state.same_text(seen);
    if same_text && seen.endings == Trust::Guess {
        return Outcome::to(Some(State { text, ..state.clone() }));
    }
    if seen.text == Trust::Guess && state.text > Trust::Guess {
        return Outcome::to(Some(state.clone()));
    }
    let refutes = !same_text || state.is_proved();
    Outcome { state: Some(seen.clone().dressed_like(state)), refutes }
}

/// Takes back the belief that led to the last of `points`, which has proved wrong. The link after
/// each point has the same index.
fn retract(points: &mut [Point], links: &[&Link<'_>], was_proved: bool) {
    let mut surely_wrong = true;
    for index in (0..points.len()).rev() {
        if index + 1 < points.len() {
            match links[index] {
                Link::Hazard(Hazard::BetweenTurns) => return,
                Link::Hazard(_) if was_proved => return,
                Link::Hazard(_) => surely_wrong = false,
                _ => {}
            }
        }
        let point = &mut points[index];
        if was_proved {
            point.disputed = true;
        } else if point.state.as_ref().is_some_and(|state| state.text == Trust::Proved) {
            return;
        } else {
            let kept = point.state.take().filter(|_| !surely_wrong);
            point.state = kept.map(|state| state.at_most(Trust::Guess));
        }
    }
}
