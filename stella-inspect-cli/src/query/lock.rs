//! Sharing a collection between threads.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a collection that is whole between any two steps, so a panic elsewhere leaves it usable.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
