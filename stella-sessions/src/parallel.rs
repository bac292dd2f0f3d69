//! Spreading independent reads over the machine's cores.

use std::num::NonZero;
use std::panic::resume_unwind;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// Past this, reading is bound by memory and the file system.
const MOST_THREADS: usize = 12;

/// Applies `work` to each item on as many threads as pay, and returns the results in order.
///
/// Have `work` reduce each session to what is needed of it, and only one session a thread is in
/// memory at a time.
pub fn map_parallel<'a, T: Sync, R: Send>(
    items: &'a [T],
    work: impl Fn(&'a T) -> R + Sync,
) -> Vec<R> {
    static CORES: OnceLock<usize> = OnceLock::new();
    let cores = *CORES.get_or_init(|| thread::available_parallelism().map_or(1, NonZero::get));
    let next = AtomicUsize::new(0);
    // The indexes that one thread took, in order, and its results for them.
    let drain = || {
        let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let done = indexes.map_while(|index| Some((index, work(items.get(index)?))));
        done.unzip::<_, _, Vec<_>, Vec<_>>()
    };
    let shares = thread::scope(|scope| {
        // A thread that cannot be started leaves its share to the others.
        let helpers: Vec<_> = (1..cores.min(MOST_THREADS).min(items.len()))
            .filter_map(|_| thread::Builder::new().spawn_scoped(scope, drain).ok())
            .collect();
        let joined = helpers.into_iter().map(|helper| helper.join());
        let others = joined.map(|share| share.unwrap_or_else(|panic| resume_unwind(panic)));
        [drain()].into_iter().chain(others).collect::<Vec<_>>()
    });
    let (mut takers, mut lists) = (vec![0; items.len()], Vec::new());
    for (taker, (indexes, results)) in shares.into_iter().enumerate() {
        indexes.into_iter().for_each(|index| takers[index] = taker);
        lists.push(results.into_iter());
    }
    let mut results = Vec::with_capacity(items.len());
    results.extend(takers.into_iter().filter_map(|taker| lists[taker].next()));
    results
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_the_order_of_the_items() {
        let items: Vec<usize> = (0..2000).collect();
        let work = |item: &usize| {
            thread::yield_now();
            *item
        };
        assert_eq!(map_parallel(&items, work), items);
    }
}
