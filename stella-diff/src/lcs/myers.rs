//! Myers' O(ND) search in linear space.
//!
//! Two frontiers advance from opposite corners, one edit a round. Where they meet lies on a
//! shortest path, and splits the problem into two with half the edits each. Ties break as in git.
//! The cost grows with the square of the edits, so the search gives up where tiles are cheaper.

use super::{Match, common_prefix, common_suffix};

/// Short lists get this many rounds even where tiles would be faster, to agree with git.
const MIN_ROUNDS: usize = 128;
/// Bounds the symbols compared along equal runs, which repetitive input makes long on every diagonal.
const STEPS_PER_SYMBOL: usize = 256;

/// `None` if the lists differ too much.
pub(super) fn solve(old: &[u32], new: &[u32]) -> Option<Vec<Match>> {
    let size = old.len() + new.len();
    let mut search = Search {
        rounds: size.isqrt().max(MIN_ROUNDS),
        steps: size.saturating_mul(STEPS_PER_SYMBOL),
        forward: Vec::new(),
        backward: Vec::new(),
        matches: Vec::with_capacity(32),
    };
    search.divide(old, new, 0, 0)?;
    Some(search.matches)
}

/// After `d` rounds, entry `i` is how many symbols of the old list the best path with `i` removals
/// and `d - i` additions has passed, counted from the frontier's own corner.
type Frontier = Vec<u32>;

struct Search {
    rounds: usize,
    steps: usize,
    forward: Frontier,
    backward: Frontier,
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

    /// The lists must differ at both ends.
    fn meeting_point(&mut self, a: &[u32], b: &[u32]) -> Option<(usize, usize)> {
        let (n, m) = (a.len(), b.len());
        if n.abs_diff(m) > 2 * self.rounds {
            return None;
        }
        for frontier in [&mut self.forward, &mut self.backward] {
            frontier.clear();
            frontier.reserve(MIN_ROUNDS + 1);
            frontier.push(0);
        }
        for edits in 1..=2 * self.rounds {
            let forwards = edits % 2 == 1;
            let compared = if forwards {
                advance::<true>(&mut self.forward, a, b)
            } else {
                advance::<false>(&mut self.backward, a, b)
            };
            self.steps = self.steps.checked_sub(compared)?;
            if edits < n.abs_diff(m) || (edits + n + m) % 2 == 1 {
                continue;
            }
            // A whole path of this many edits has `removals`, which the two frontiers share out.
            let removals = (edits + n - m) / 2;
            let (ahead, behind) = (&self.forward[..], &self.backward[..]);
            let mut shares =
                (removals + 1).saturating_sub(behind.len())..ahead.len().min(removals + 1);
            if let Some(i) = shares.rfind(|&i| (ahead[i] + behind[removals - i]) as usize >= n) {
                let x =
                    if forwards { ahead[i] as usize } else { n - behind[removals - i] as usize };
                return Some((x, x + (ahead.len() - 1 - i) - i));
            }
        }
        None
    }
}

/// Takes one more edit on every path and follows the equal run after it. Gives the runs' length.
///
/// Paths that leave the table need no care: the frontiers meet before one of those could.
#[inline(never)]
fn advance<const FORWARDS: bool>(frontier: &mut Frontier, a: &[u32], b: &[u32]) -> usize {
    let (mut after_removal, mut compared) = (0, 0);
    let mut y_less_x = frontier.len();
    frontier.push(0);
    for reach in frontier {
        let x = std::mem::replace(&mut after_removal, *reach + 1).max(*reach) as usize;
        let y = x.wrapping_add(y_less_x);
        y_less_x = y_less_x.wrapping_sub(2);
        *reach = x as u32;
        if x < a.len() && y < b.len() {
            let (i, j) = if FORWARDS { (x, y) } else { (a.len() - 1 - x, b.len() - 1 - y) };
            if a[i] == b[j] {
                let run = if FORWARDS {
                    common_prefix(&a[i..], &b[j..])
                } else {
                    common_suffix(&a[..=i], &b[..=j])
                };
                compared += run;
                *reach += run as u32;
            }
        }
    }
    compared
}
