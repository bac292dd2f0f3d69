//! Which project a recorded folder belongs to.

mod git;
mod projects;
mod scope;
pub(crate) mod spelling;
mod worktree;

pub use projects::{Project, Projects};
pub use scope::{Scope, Workspace};
pub use spelling::native_path;
pub use worktree::Worktree;
