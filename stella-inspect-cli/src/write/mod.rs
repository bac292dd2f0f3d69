//! All the code that writes. It writes only into a [`Folder`], which is never an agent's, and what
//! it makes there is for its owner alone.
#![allow(dead_code)]

pub mod export;
mod folder;
pub mod marks;

#[allow(unused_imports)]
pub use folder::{Folder, Staged, cannot_write};
