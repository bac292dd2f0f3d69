//! What the target for the readers needs.

mod database;
mod home;
mod laws;
mod mutate;

pub use laws::check_home;
pub use mutate::mutate;
