//! Carrying what is known of a file along its steps, in both directions.

use super::activity::Hazard;
use super::apply::{self, Outcome};
use super::sources::Sources;
use super::state::{State, Trust};
use super::timeline::Step;
use super::{Content, endings, witness};
use crate::model::Edit;

/// What is known between two steps.
pub(super) struct Point {
    pub state: Option<State>,
    /// Whether proofs disagree here, which shows that something went unrecorded.
    pub disputed: bool,
    /// Whether only what came later tells of the state.
    pub is_from_later: bool,
    /// What came later makes of it, if that is not the state.
    pub rival: Option<State>,
}

impl Point {
    fn new(state: Option<State>, disputed: bool) -> Self {
        Self { state, disputed, is_from_later: false, rival: None }
    }
}

/// A step with its evidence loaded.
pub(super) enum Link<'a> {
    Seen(Option<State>),
    Edit(&'a Edit),
    Hazard(Hazard),
    /// The file as an earlier commit has it, which is carried forwards only.
    Earlier(State),
    /// The file as a later commit has it, which is carried backwards only.
    Later(State),
    /// The file as the turn committed it, which is not as the edits left it.
    Committed(State),
}

/// The point before each step, and the one after the last.
pub(super) fn solve(steps: &[Step<'_>], sources: &Sources<'_>) -> Vec<Point> {
    let mut links: Vec<Link<'_>> = (steps.iter())
        .map(|step| match step {
            Step::Evidence(evidence) => Link::Seen(sources.load(evidence)),
            Step::Echo(_) | Step::Hash(_) | Step::Earlier(_) | Step::Staged(..) => Link::Seen(None),
            Step::Edit(edit) => Link::Edit(edit),
            Step::Hazard(hazard) => Link::Hazard(*hazard),
        })
        .collect();
    let mut points = sweep_both_ways(&links);
    if sources.project.is_some() && witness::consult(steps, &mut links, &points, sources) {
        points = sweep_both_ways(&links);
    }
    let mut checked = false;
    for ((step, link), point) in steps.iter().zip(&mut links).zip(&points) {
        if let Some(found) = check(step, point) {
            (*link, checked) = (found, true);
        }
    }
    if checked { sweep_both_ways(&links) } else { points }
}

/// What a step that can only check the file makes of the `point` before it.
fn check(step: &Step<'_>, point: &Point) -> Option<Link<'static>> {
    let proved = |bytes: &[u8]| Link::Seen(State::proved(Content::Bytes(bytes.into())));
    match step {
        Step::Echo(output) => {
            let state = point.state.as_ref().filter(|state| state.endings > Trust::Guess)?;
            state.bytes.as_deref().filter(|bytes| *bytes == output.as_bytes()).map(proved)
        }
        Step::Hash(hash) if cfg!(feature = "sha256") => {
            let states = point.state.iter().chain(&point.rival);
            let mut spellings = states.flat_map(|state| &state.bytes).flat_map(|bytes| {
                [bytes.to_vec(), endings::dress(bytes, b"\n"), endings::dress(bytes, b"\r\n")]
            });
            let found = spellings.find(|bytes| has_hash(bytes, hash));
            Some(found.map_or(Link::Hazard(Hazard::Eraser), |bytes| proved(&bytes)))
        }
        _ => None,
    }
}

#[cfg(feature = "sha256")]
fn has_hash(bytes: &[u8], hex: &str) -> bool {
    use sha2::{Digest, Sha256};
    let found: String = Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect();
    found.eq_ignore_ascii_case(hex)
}

#[cfg(not(feature = "sha256"))]
fn has_hash(_: &[u8], _: &str) -> bool {
    false
}

/// Where `link` leads from `state`.
pub(super) fn advance(link: &Link<'_>, state: Option<&State>) -> Outcome {
    match link {
        Link::Seen(None) | Link::Later(_) => Outcome::to(state.cloned()),
        Link::Seen(Some(seen)) => observe(state, seen),
        Link::Edit(edit) => apply::forwards(edit, state),
        Link::Hazard(Hazard::Eraser) => carry(state, Trust::Guess),
        Link::Hazard(_) => carry(state, Trust::Carried),
        // Proved text gains only its line endings.
        Link::Earlier(file) if state.is_some_and(|state| state.text == Trust::Proved) => {
            let is_same = state.is_some_and(|state| state.same_text(file));
            if is_same { observe(state, file) } else { Outcome::to(state.cloned()) }
        }
        Link::Earlier(file) | Link::Committed(file) => Outcome::to(Some(file.clone())),
    }
}

fn sweep_both_ways(links: &[Link<'_>]) -> Vec<Point> {
    let earlier = sweep(&links.iter().collect::<Vec<_>>(), |_, link, state| advance(link, state));
    // The way back mostly finds the same versions, which need not be held twice.
    let backwards = |index: usize, link: &Link<'_>, after: Option<&State>| {
        let mut outcome = match link {
            Link::Edit(edit) => apply::backwards(edit, after),
            Link::Earlier(_) => return Outcome::to(after.cloned()),
            Link::Later(_) if after.is_some_and(|state| state.text == Trust::Proved) => {
                return Outcome::to(after.cloned());
            }
            Link::Later(file) => return Outcome::to(Some(file.clone())),
            _ => return advance(link, after),
        };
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
        let state = match (&earlier.state, &later.state) {
            (Some(earlier), Some(later)) => Some(earlier.clone().meet(later.clone())),
            (earlier, later) => earlier.clone().or_else(|| later.clone()),
        };
        let is_it = |other: &State| state.as_ref().is_some_and(|state| state.same_text(other));
        let is_from_later = !earlier.state.as_ref().is_some_and(is_it);
        let rival = later.state.filter(|later| !is_it(later));
        Point { state, disputed, is_from_later, rival }
    };
    earlier.into_iter().zip(later.into_iter().rev()).map(meet).collect()
}

/// What each point owes to the links before it. `cross` is given each link with its index.
fn sweep(
    links: &[&Link<'_>],
    cross: impl Fn(usize, &Link<'_>, Option<&State>) -> Outcome,
) -> Vec<Point> {
    let mut points = Vec::with_capacity(links.len() + 1);
    let mut current = Point::new(None, false);
    // The points from here on have had no chance to be shown wrong.
    let mut unchecked = 0;
    for (index, link) in links.iter().enumerate() {
        let state = current.state.as_ref();
        let outcome = cross(index, link, state);
        let was_proved = state.is_some_and(|state| state.text == Trust::Proved);
        let disputed = current.disputed && !matches!(link, Link::Hazard(_));
        let disputed = disputed || outcome.refutes && was_proved;
        points.push(std::mem::replace(&mut current, Point::new(outcome.state, disputed)));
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
