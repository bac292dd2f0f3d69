//! Spreading independent reads over the machine's cores.

use std::num::NonZero;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicIsize, AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::thread;

use crate::Stop;

/// Past this, reading is bound by memory and the file system.
const MOST_THREADS: usize = 12;

/// How many more threads may work at once, in the whole process.
static SPARE: LazyLock<AtomicIsize> = LazyLock::new(|| {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    AtomicIsize::new(cores.min(MOST_THREADS).cast_signed() - 1)
});

/// A change to [`SPARE`] that is undone when it is dropped.
struct Loan(isize);

impl Loan {
    /// A core for one more thread, if one is spare.
    fn take() -> Option<Self> {
        let fewer = |spare| (spare > 0).then(|| spare - 1);
        SPARE.fetch_update(Ordering::Relaxed, Ordering::Relaxed, fewer).ok().map(|_| Self(1))
    }

    /// Lets another thread use this one's core.
    fn give() -> Self {
        SPARE.fetch_add(1, Ordering::Relaxed);
        Self(-1)
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        SPARE.fetch_add(self.0, Ordering::Relaxed);
    }
}

/// Applies `work` to each item on as many threads as pay, and returns the results in order.
///
/// Have `work` reduce each session to what is needed of it, and only one session a thread is in
/// memory at a time. Calls may nest: all of them share one thread for each core.
pub fn map_parallel<'a, T: Sync, R: Send>(
    items: &'a [T],
    work: impl Fn(&'a T) -> R + Sync,
) -> Vec<R> {
    let mut slots = Vec::new();
    slots.resize_with(items.len(), || Mutex::new(None));
    for_each_index(items.len(), &|index| {
        let result = work(&items[index]);
        *slots[index].lock().unwrap_or_else(PoisonError::into_inner) = Some(result);
    });
    let mut results = Vec::with_capacity(slots.len());
    for slot in slots {
        if let Ok(Some(result)) = slot.into_inner() {
            results.push(result);
        }
    }
    results
}

/// Calls `work` once with each index below `count`. It is not generic, so that the code for threads
/// is compiled once.
fn for_each_index(count: usize, work: &(dyn Fn(usize) + Sync)) {
    let next = AtomicUsize::new(0);
    let drain = |before_each: &mut dyn FnMut(usize)| {
        let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for index in indexes.take_while(|&index| index < count) {
            Stop::check();
            before_each(index);
            work(index);
        }
    };
    thread::scope(|scope| {
        let mut helpers = Vec::new();
        drain(&mut |index| {
            while index + helpers.len() + 1 < count
                && let Some(core) = Loan::take()
            {
                let stop = Stop::current();
                let help = || {
                    let _core = core;
                    Stop::adopt(stop);
                    drain(&mut |_| {});
                };
                // A thread that cannot be started leaves its share to the others.
                let Ok(helper) = thread::Builder::new().spawn_scoped(scope, help) else { break };
                helpers.push(helper);
            }
        });
        let _waiting = (!helpers.is_empty()).then(Loan::give);
        for helper in helpers {
            helper.join().unwrap_or_else(|cause| resume_unwind(cause));
        }
    });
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
        let nested = map_parallel(&[&items[..7], &items[7..]], |half| map_parallel(half, work));
        assert_eq!(nested.concat(), items);
    }
}
