//! Stopping work whose answer nobody waits for any more.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

thread_local! {
    /// The signal of the work that this thread is doing.
    static CURRENT: RefCell<Option<Stop>> = const { RefCell::new(None) };
}

/// A signal with which one thread stops the reads of another. Its clones are the same signal.
///
/// ```
/// use stella_sessions::{Catalog, Environment, Finder, Stop, Stopped};
///
/// let stop = Stop::new();
/// // Usually another thread does this with a clone, when its client has left.
/// stop.request();
/// let count = stop.run(|| Finder::new(Catalog::new(Environment::current())).found().sessions.len());
/// assert_eq!(count, Err(Stopped));
/// ```
///
/// Stopped work is left by unwinding, without a panic message. So it returns nothing, and half a
/// session can never be taken for a whole one. A program built with `panic = "abort"` cannot unwind,
/// and there work that has started runs to its end.
#[derive(Clone, Debug, Default)]
pub struct Stop(Arc<AtomicBool>);

/// The work was stopped before it had an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the work was stopped")]
pub struct Stopped;

impl Stop {
    /// A signal that has not been given.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives the signal. It cannot be taken back.
    pub fn request(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Runs `work` until it ends or the signal is given. That includes what it does on other threads
    /// through [`map_parallel`](crate::map_parallel).
    ///
    /// Whatever stopped work held a mutable reference to may be half updated, so drop it.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> Result<T, Stopped> {
        if self.is_requested() {
            return Err(Stopped);
        }
        let outer = CURRENT.replace(Some(self.clone()));
        let ended = catch_unwind(AssertUnwindSafe(work));
        CURRENT.set(outer);
        ended.map_err(|cause| if cause.is::<Stopped>() { Stopped } else { resume_unwind(cause) })
    }

    /// Leaves the innermost [`run`](Self::run) if its signal was given. Outside one it does nothing.
    ///
    /// Reading checks for each file, 64 KiB of a transcript, row of a database and rebuilt context.
    /// Call this in a long loop of your own that reads nothing.
    pub fn check() {
        let is_requested =
            CURRENT.try_with(|stop| stop.borrow().as_ref().is_some_and(Self::is_requested));
        if is_requested == Ok(true) && cfg!(panic = "unwind") && !std::thread::panicking() {
            resume_unwind(Box::new(Stopped));
        }
    }

    /// The signal of this thread's work, for a thread that helps with it to [`adopt`](Self::adopt).
    pub(crate) fn current() -> Option<Self> {
        CURRENT.with_borrow(Clone::clone)
    }

    /// Has this thread follow `stop` for the rest of its life.
    pub(crate) fn adopt(stop: Option<Self>) {
        CURRENT.set(stop);
    }

    fn is_requested(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// Calls its function when it is dropped, and so also when work is stopped.
pub(crate) struct Finally(pub fn());

impl Drop for Finally {
    fn drop(&mut self) {
        (self.0)();
    }
}
