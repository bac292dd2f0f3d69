//! Myers' O(ND) search in linear space.

use super::Match;

pub(super) fn solve(a: &[u32], b: &[u32], (x, y): (usize, usize), out: &mut Vec<Match>) {
    let head = a.iter().zip(b).take_while(|(p, q)| p == q).count();
    out.push(Match { old: x, new: y, len: head });
    let (a, b, x, y) = (&a[head..], &b[head..], x + head, y + head);
    let tail = a.iter().rev().zip(b.iter().rev()).take_while(|(p, q)| p == q).count();
    let (a, b) = (&a[..a.len() - tail], &b[..b.len() - tail]);
    if !a.is_empty() && !b.is_empty() {
        let (i, j) = middle(a, b);
        solve(&a[..i], &b[..j], (x, y), out);
        solve(&a[i..], &b[j..], (x + i, y + j), out);
    }
    out.push(Match { old: x + a.len(), new: y + b.len(), len: tail });
}

fn middle(a: &[u32], b: &[u32]) -> (usize, usize) {
    let (n, m) = (a.len() as isize, b.len() as isize);
    let slot = |k: isize| (k + m + 1) as usize;
    let mut forward = vec![-1; slot(n + 2)];
    let mut backward = vec![isize::MAX; slot(n + 2)];
    (forward[slot(0)], backward[slot(n - m)]) = (0, n);
    let diagonals = |mid: isize, d: isize| {
        (mid - d..=mid + d).rev().step_by(2).filter(|k| (-m..=n).contains(k))
    };
    let mut d = 0;
    loop {
        d += 1;
        for k in diagonals(0, d) {
            let mut x = (forward[slot(k - 1)] + 1).max(forward[slot(k + 1)]);
            while x < n && x - k < m && a[x as usize] == b[(x - k) as usize] {
                x += 1;
            }
            forward[slot(k)] = x;
            if (n - m) & 1 == 1 && (k - n + m).abs() < d && backward[slot(k)] <= x {
                return (x as usize, (x - k) as usize);
            }
        }
        for k in diagonals(n - m, d) {
            let mut x = backward[slot(k - 1)].min(backward[slot(k + 1)] - 1);
            while x > 0 && x - k > 0 && a[x as usize - 1] == b[(x - k) as usize - 1] {
                x -= 1;
            }
            backward[slot(k)] = x;
            if (n - m) & 1 == 0 && k.abs() <= d && x <= forward[slot(k)] {
                return (x as usize, (x - k) as usize);
            }
        }
    }
}
