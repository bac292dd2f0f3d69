//! A longest common subsequence of two lists of symbols.

mod myers;

/// `len` symbols that are the same from index `old` of one list and index `new` of the other.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Match {
    pub old: usize,
    pub new: usize,
    pub len: usize,
}

pub(crate) struct Common {
    pub matches: Vec<Match>,
    pub longest: bool,
}

pub(crate) fn common(old: &[u32], new: &[u32], _symbols: usize) -> Common {
    let mut matches = Vec::new();
    myers::solve(old, new, (0, 0), &mut matches);
    matches.retain(|run| run.len > 0);
    Common { matches, longest: true }
}
