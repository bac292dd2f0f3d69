//! Myers' O(ND) search in linear space.
//!
//! Two frontiers advance from opposite corners, one edit a round. Where they meet lies on a
//! shortest path, and splits the problem into two with half the edits each. Ties break as in git.
//! The cost grows with the square of the edits, so the search gives up where tiles are cheaper.

use super::{Match, common_prefix, common_suffix};

/// Short lists get this many rounds even where tiles would be faster, to agree with git.
const MIN_ROUNDS: usize = 64;
/// Bounds the symbols compared along equal runs, which repetitive input makes long on every diagonal.
const STEPS_PER_SYMBOL: usize = 256;

/// `None` if the lists differ too much.
pub(super) fn solve(old: &[u32], new: &[u32]) -> Option<Vec<Match>> {
    let size = old.len() + new.len();
    let mut search = Search {
        rounds: size.isqrt().max(MIN_ROUNDS),
        steps: size.saturating_mul(STEPS_PER_SYMBOL),
        frontiers: Vec::new(),
        matches: Vec::new(),
    };
    search.divide(old, new, 0, 0)?;
    Some(search.matches)
}

struct Search {
    rounds: usize,
    steps: usize,
    frontiers: Vec<isize>,
    matches: Vec<Match>,
}

impl Search {
    /// Solves `a` and `b`, which start at the indexes `old` and `new` of the whole lists.
    fn divide(&mut self, a: &[u32], b: &[u32], old: usize, new: usize) -> Option<()> {
        let head = common_prefix(a, b);
        self.keep(old, new, head);
        let (a, b, old, new) = (&a[head..], &b[head..], old + head, new + head);
        let tail = common_suffix(a, b);
        let (a, b) = (&a[..a.len() - tail], &b[..b.len() - tail]);
        if !a.is_empty() && !b.is_empty() {
            let (x, y) = self.meeting_point(a, b)?;
            self.divide(&a[..x], &b[..y], old, new)?;
            self.divide(&a[x..], &b[y..], old + x, new + y)?;
        }
        self.keep(old + a.len(), new + b.len(), tail);
        Some(())
    }

    fn keep(&mut self, old: usize, new: usize, len: usize) {
        if len > 0 {
            self.matches.push(Match { old, new, len });
        }
    }

    /// A frontier holds the furthest `x` on each diagonal `x - y` around its own corner's.
    fn meeting_point(&mut self, a: &[u32], b: &[u32]) -> Option<(usize, usize)> {
        if a.len().abs_diff(b.len()) > 2 * self.rounds {
            return None;
        }
        let (n, m, rounds) = (a.len() as isize, b.len() as isize, self.rounds as isize);
        let (delta, width) = (n - m, 2 * self.rounds + 3);
        self.frontiers.resize(2 * width, 0);
        let (forward, backward) = self.frontiers.split_at_mut(width);
        let ahead = |k: isize| (k + rounds + 1) as usize;
        let behind = |k: isize| ahead(k - delta);
        (forward[ahead(0)], backward[behind(delta)]) = (0, n);
        let (mut front, mut back) =
            (Diagonals { low: 0, high: 0 }, Diagonals { low: delta, high: delta });
        let mut compared = 0;

        for _ in 0..rounds {
            front.widen(-m, n, |k| forward[ahead(k)] = -1);
            for k in front.descending() {
                let mut x = (forward[ahead(k - 1)] + 1).max(forward[ahead(k + 1)]);
                let (i, j) = (x as usize, (x - k) as usize);
                if i < a.len() && j < b.len() && a[i] == b[j] {
                    let run = common_prefix(&a[i..], &b[j..]);
                    compared += run;
                    x += run as isize;
                }
                forward[ahead(k)] = x;
                if delta & 1 == 1 && back.holds(k) && backward[behind(k)] <= x {
                    return Some((x as usize, (x - k) as usize));
                }
            }
            back.widen(-m, n, |k| backward[behind(k)] = isize::MAX);
            for k in back.descending() {
                let mut x = backward[behind(k - 1)].min(backward[behind(k + 1)] - 1);
                let (i, j) = ((x - 1) as usize, (x - k - 1) as usize);
                if i < a.len() && j < b.len() && a[i] == b[j] {
                    let run = common_suffix(&a[..=i], &b[..=j]);
                    compared += run;
                    x -= run as isize;
                }
                backward[behind(k)] = x;
                if delta & 1 == 0 && front.holds(k) && x <= forward[ahead(k)] {
                    return Some((x as usize, (x - k) as usize));
                }
            }
            self.steps = self.steps.checked_sub(std::mem::take(&mut compared))?;
        }
        None
    }
}

/// Every second diagonal from `low` to `high`: those that a frontier reached in its last round.
#[derive(Clone, Copy)]
struct Diagonals {
    low: isize,
    high: isize,
}

impl Diagonals {
    /// Moves each end out by one and has the diagonal beyond it fenced, or in by one at the limit.
    #[inline]
    fn widen(&mut self, min: isize, max: isize, mut fence: impl FnMut(isize)) {
        if self.low > min {
            self.low -= 1;
            fence(self.low - 1);
        } else {
            self.low += 1;
        }
        if self.high < max {
            self.high += 1;
            fence(self.high + 1);
        } else {
            self.high -= 1;
        }
    }

    #[inline]
    fn descending(self) -> impl Iterator<Item = isize> {
        (0..(self.high - self.low) / 2 + 1).map(move |step| self.high - 2 * step)
    }

    #[inline]
    fn holds(self, k: isize) -> bool {
        self.low <= k && k <= self.high
    }
}
