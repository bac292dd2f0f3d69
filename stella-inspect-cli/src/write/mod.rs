//! All the code that writes. It writes only into a [`Folder`], which is never an agent's, and what
//! it makes there is for its owner alone.
#![allow(dead_code)]

mod folder;

#[allow(unused_imports)]
pub use folder::{Folder, Staged, cannot_write};
