//! Choosing which tiles to compute.
//!
//! Guess the length of the answer, and you know how many symbols each side can afford to lose.
//! Tiles where more are already lost cannot be on a best path, and are skipped. A result that
//! reaches the guess is thereby proved longest; otherwise the guess is lowered.

use super::Match;
use super::strip::SIDE;
use super::tiles::Table;

/// How far below the upper bound the first guess lies.
const FIRST_SLACK: usize = SIDE / 2;
/// The most that the slack grows at once, lest a burst of early changes be taken for the rule.
const MAX_GROWTH: u64 = 8;

enum Pass {
    Proved,
    /// Every path had lost too much after this many columns.
    Lost {
        columns: usize,
    },
    OverBudget,
}

/// A longest common subsequence, which has `at_most` symbols. `None` if a pass needs too many tiles.
pub(super) fn exact(
    old: &[u32],
    new: &[u32],
    alphabet: usize,
    at_most: usize,
    max_tiles: usize,
) -> Option<Vec<Match>> {
    let mut table = Table::new(old, new, alphabet);
    let shorter = old.len().min(new.len());
    let mut slack = shorter - at_most + FIRST_SLACK;
    loop {
        match pass(&mut table, old.len(), new.len(), shorter.saturating_sub(slack), max_tiles) {
            Pass::Proved => return Some(table.trace()),
            Pass::OverBudget => return None,
            Pass::Lost { columns } => {
                slack = widened(slack, columns, new.len(), shorter);
                table.clear();
            }
        }
    }
}

/// The next slack to try, after `slack` was lost in the first `done` of the `columns`.
fn widened(slack: usize, done: usize, columns: usize, shorter: usize) -> usize {
    let [slack, done, columns, shorter] = [slack, done, columns, shorter].map(|it| it as u64);
    // Expect losses to go on at the rate seen. Whole tiles hide some of them, and too little slack
    // costs another pass, so both get a margin.
    let projected = (slack + SIDE as u64 / 4) * columns / done * 9 / 8;
    // Once the band is a large part of the table, one more failed pass costs more than caution saves.
    let most = if slack * MAX_GROWTH * 3 > shorter { shorter } else { slack * MAX_GROWTH };
    projected.max(slack * 3 / 2).min(most) as usize
}

/// Computes the tiles that a subsequence of at least `guess` symbols can cross.
fn pass(
    table: &mut Table<'_>,
    rows: usize,
    columns: usize,
    guess: usize,
    max_tiles: usize,
) -> Pass {
    let (spare_rows, spare_columns) = (rows - guess, columns - guess);
    // The first row of tiles that is still of use, and the length along its top edge.
    let (mut first, mut length_above) = (0, 0);
    let mut length = 0;
    for strip in 0..columns.div_ceil(SIDE) {
        length = length_above;
        let mut last = first;
        table.push_strip(first, |tile_row, rise| {
            last = tile_row;
            length += rise;
            (tile_row + 1) * SIDE - length <= spare_rows
        });
        if table.tiles() > max_tiles {
            return Pass::OverBudget;
        }
        let done = columns.min((strip + 1) * SIDE);
        if done - length > spare_columns {
            return Pass::Lost { columns: done };
        }
        while first < last && done - (length_above + table.rise(first)) > spare_columns {
            length_above += table.rise(first);
            first += 1;
        }
    }
    debug_assert!(length >= guess);
    Pass::Proved
}

/// The longest common subsequence that stays near the line through `anchors`.
pub(super) fn near(
    anchors: &[Match],
    old: &[u32],
    new: &[u32],
    alphabet: usize,
    max_tiles: usize,
) -> Vec<Match> {
    let strips = new.len().div_ceil(SIDE);
    // The budget is spent by now, so this pass takes only a part of it again.
    let reach = max_tiles / strips / 8;
    let tile_row_at = |column: usize| {
        let (before, after) =
            anchors.split_at(anchors.partition_point(|anchor| anchor.new <= column));
        let (i0, j0) = before.last().map_or((0, 0), |anchor| (anchor.old, anchor.new));
        let (i1, j1) =
            after.first().map_or((old.len(), new.len()), |anchor| (anchor.old, anchor.new));
        let down = (i1 - i0) as u64 * (column.min(j1) - j0) as u64 / (j1 - j0) as u64;
        (i0 + down as usize).min(old.len() - 1) / SIDE
    };
    let mut table = Table::new(old, new, alphabet);
    for strip in 0..strips {
        let last = tile_row_at((strip + 1) * SIDE) + reach;
        table.push_strip(tile_row_at(strip * SIDE).saturating_sub(reach), |tile_row, _| {
            tile_row < last
        });
    }
    table.trace()
}
