//! All the code that writes. It writes only into a [`Folder`], which is never an agent's, and what
//! it makes there is for its owner alone.

mod archive;
#[cfg(feature = "sqlite")]
mod database;
pub mod export;
mod folder;
pub mod marks;

pub use archive::{Tally, keep};
pub use folder::{Folder, cannot_write};
