//! Myers' O(ND) search in linear space.
//!
//! Two frontiers advance from opposite corners, one edit a round. Where they meet lies on a
//! shortest path, and splits the problem into two with half the edits each. Ties break as in git.
//! The cost grows with the square of the edits, so the search gives up where tiles are cheaper.

use std::ops::{Range, RangeInclusive};

use super::{Match, common_prefix, common_suffix};

/// Short lists get this many rounds even where tiles would be faster, to agree with git.
const MIN_ROUNDS: usize = 128;
/// Bounds the symbols compared along equal runs, which repetitive input makes long on every diagonal.
const STEPS_PER_SYMBOL: usize = 256;

/// `None` if the lists differ too much.
pub(super) fn solve(old: &[u32], new: &[u32]) -> Option<Vec<Match>> {
    let size = old.len() + new.len();
    let mut search = Search {
        steps: size.saturating_mul(STEPS_PER_SYMBOL),
        forward: Vec::new(),
        backward: Vec::new(),
        matches: Vec::with_capacity(32),
    };
    search.divide(old, new, (0, 0), 0..=2 * size.isqrt().max(MIN_ROUNDS))?;
    Some(search.matches)
}

/// After `d` rounds, entry `i` is how many symbols of the old list the best path with `i` removals
/// and `d - i` additions has passed, counted from the frontier's own corner.
type Frontier = Vec<u32>;

struct Search {
    steps: usize,
    forward: Frontier,
    backward: Frontier,
    matches: Vec<Match>,
}

/// A point of a shortest path, and the edits on that path.
struct Meeting {
    x: usize,
    y: usize,
    edits: usize,
}

impl Search {
    /// Solves `a` and `b`, which start at the indexes `old` and `new` of the whole lists, if they
    /// take so many `edits`.
    fn divide(
        &mut self,
        a: &[u32],
        b: &[u32],
        (old, new): (usize, usize),
        edits: RangeInclusive<usize>,
    ) -> Option<()> {
        let head = common_prefix(a, b);
        self.keep(old, new, head);
        let (a, b, old, new) = (&a[head..], &b[head..], old + head, new + head);
        let tail = common_suffix(a, b);
        let (a, b) = (&a[..a.len() - tail], &b[..b.len() - tail]);
        if !a.is_empty() && !b.is_empty() {
            let Meeting { x, y, edits } = self.meet(a, b, edits)?;
            let (before, after) = (edits.div_ceil(2), edits / 2);
            self.divide(&a[..x], &b[..y], (old, new), before..=before)?;
            self.divide(&a[x..], &b[y..], (old + x, new + y), after..=after)?;
        }
        self.keep(old + a.len(), new + b.len(), tail);
        Some(())
    }

    fn keep(&mut self, old: usize, new: usize, len: usize) {
        if len > 0 {
            self.matches.push(Match { old, new, len });
        }
    }

    /// The lists must differ at both ends.
    fn meet(&mut self, a: &[u32], b: &[u32], edits: RangeInclusive<usize>) -> Option<Meeting> {
        let (n, m) = (a.len(), b.len());
        let (least, most) = (n.abs_diff(m).max(*edits.start()), *edits.end());
        if least > most {
            return None;
        }
        // A whole path has `n - m` more removals than additions, which bounds both.
        let (most_removals, most_additions) = ((most + n - m) / 2, (most + m - n) / 2);
        for frontier in [&mut self.forward, &mut self.backward] {
            frontier.clear();
            frontier.resize(most.div_ceil(2).min(n + m) + 1, 0);
        }
        for edits in 1..most + 1 {
            let (forwards, round) = (edits % 2 == 1, edits.div_ceil(2));
            let removals = round.saturating_sub(most_additions)..round.min(most_removals) + 1;
            let compared = if forwards {
                advance::<true>(&mut self.forward, round, removals, a, b)
            } else {
                advance::<false>(&mut self.backward, round, removals, a, b)
            };
            self.steps = self.steps.checked_sub(compared)?;
            if edits < least || (edits + n + m) % 2 == 1 {
                continue;
            }
            // A whole path of this many edits has `removals`, which the two frontiers share out.
            let removals = (edits + n - m) / 2;
            let shares = removals.saturating_sub(edits / 2)..round.min(removals) + 1;
            let ahead = &self.forward[shares.clone()];
            let behind = &self.backward[removals + 1 - shares.end..=removals - shares.start];
            let meets = |(ahead, behind): (&u32, &u32)| ahead + behind >= n as u32;
            let pairs = || ahead.iter().rev().zip(behind);
            if pairs().fold(false, |any, pair| any | meets(pair)) {
                let i = shares.end - 1 - pairs().position(meets)?;
                let x = if forwards {
                    self.forward[i] as usize
                } else {
                    n - self.backward[removals - i] as usize
                };
                return Some(Meeting { x, y: x + (round - i) - i, edits });
            }
        }
        None
    }
}

/// Takes edit number `round` on each path with so many `removals`, and follows the equal run after
/// it. Gives the runs' length.
///
/// Paths that leave the table need no care: the frontiers meet before one of those could.
#[inline(always)]
fn advance<const FORWARDS: bool>(
    frontier: &mut [u32],
    round: usize,
    removals: Range<usize>,
    a: &[u32],
    b: &[u32],
) -> usize {
    let mut after_removal = removals.start.checked_sub(1).map_or(0, |before| frontier[before] + 1);
    let (mut y_less_x, mut compared) = (round.wrapping_sub(2 * removals.start), 0);
    for reach in &mut frontier[removals] {
        let x = std::mem::replace(&mut after_removal, *reach + 1).max(*reach) as usize;
        let y = x.wrapping_add(y_less_x);
        y_less_x = y_less_x.wrapping_sub(2);
        *reach = x as u32;
        let at = |list: &[u32], passed: usize| {
            list.get(if FORWARDS { passed } else { (list.len() - 1).wrapping_sub(passed) }).copied()
        };
        if at(a, x).is_some_and(|symbol| at(b, y) == Some(symbol)) {
            let run = equal_run::<FORWARDS>(a, b, x, y);
            compared += run;
            *reach += run as u32;
        }
    }
    compared
}

/// How many symbols are the same once `x` and `y` of them are passed, of which the first is.
#[inline(never)]
fn equal_run<const FORWARDS: bool>(a: &[u32], b: &[u32], x: usize, y: usize) -> usize {
    if FORWARDS {
        common_prefix(&a[x..], &b[y..])
    } else {
        common_suffix(&a[..a.len() - x], &b[..b.len() - y])
    }
}
