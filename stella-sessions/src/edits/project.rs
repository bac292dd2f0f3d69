//! What a replay can ask of the project's repository and work trees.

use std::path::PathBuf;

use jiff::Timestamp;

use super::Content;

/// The repository and the work trees that a session's files are in. `stella-journal` implements it.
///
/// A path is as a [`Replay`](super::Replay) names it: relative to the session's workspace, or else
/// whole. Either can lie in another work tree of the project.
pub trait Project {
    /// The file in a commit or a tree, given in hex. It is [absent](Content::Absent) only if that
    /// could be read and does not hold the path.
    fn committed(&self, commit: &str, path: &str) -> Content;

    /// The commits of about the session's time that changed the file, on any branch or none, by the
    /// time of their committing.
    fn versions(&self, path: &str) -> Vec<Version>;

    /// The commit that the file's work tree had checked out at that time, if a reflog says.
    fn head_at(&self, path: &str, time: Timestamp) -> Option<String>;

    /// The last commit before the session started, for a session that records none.
    fn starting_commit(&self) -> Option<String>;

    /// Whether git runs a hook that could change files when it commits, pushes or checks out.
    fn has_hooks(&self) -> bool;

    /// Where the file is now: a folder, and the way from there, on which no link is followed.
    fn locate(&self, path: &str) -> Option<(PathBuf, String)>;
}

/// A commit that changed a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Version {
    /// The commit, in hex.
    pub commit: String,
    /// Its parent, in hex.
    pub parent: Option<String>,
    /// When it was first made.
    pub authored_at: Timestamp,
    /// When it was made in this form.
    pub committed_at: Timestamp,
    /// Whether a reflog says that it was made in another work tree than the file's.
    pub made_elsewhere: bool,
    /// Whether it is a copy that a rebase or a forge made, perhaps on another parent.
    pub is_rewritten: bool,
}

impl Version {
    /// A commit without a parent, of which no reflog tells.
    pub fn new(commit: String, authored_at: Timestamp, committed_at: Timestamp) -> Self {
        Self {
            commit,
            parent: None,
            authored_at,
            committed_at,
            made_elsewhere: false,
            is_rewritten: false,
        }
    }
}
