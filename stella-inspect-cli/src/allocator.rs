//! The allocator. Reading makes many small allocations on several threads, and mimalloc takes half
//! the time of the system's for those.

use mimalloc::sys::mi_option_arena_purge_immediate_size;
use mimalloc::{MiMalloc, option_set};

#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

/// Has freed blocks of a mebibyte or more returned at once. Otherwise each buffer that a growing
/// list leaves behind stays resident for a second.
pub fn configure() {
    const KIB: std::ffi::c_long = 1024;
    option_set(mi_option_arena_purge_immediate_size, KIB);
}
