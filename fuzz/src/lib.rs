//! What the targets of the transcript readers share.

mod home;
mod laws;
mod mutate;

pub use laws::check_reader;
pub use mutate::mutate;
