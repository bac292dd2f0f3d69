//! What a session used and left behind, beside its turns.

use jiff::Timestamp;

/// What a session left behind. Not read at [`Depth::Totals`](super::Depth::Totals).
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Residue {
    /// Lessons drawn from its turns, newest first.
    pub lessons: Vec<Lesson>,
    /// Memories that it saved, oldest first. Failed attempts are left out.
    pub memory_writes: Vec<MemoryWrite>,
    /// Each time it cited a memory.
    pub citations: Vec<Citation>,
    /// Its task board, as it last stood.
    pub tasks: Vec<Task>,
    /// The pull requests that it opened or followed, newest first.
    pub pull_requests: Vec<PullRequest>,
}

/// One use of a skill, a sub-agent or an MCP tool.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Use {
    /// What sort of thing was used.
    pub kind: UseKind,
    /// The skill, the type of sub-agent, or the MCP server.
    pub name: String,
    /// The MCP server's tool.
    pub tool: Option<String>,
    /// The version of the skill or sub-agent.
    pub version: Option<i64>,
    /// When.
    pub at: Option<Timestamp>,
}

impl Use {
    /// A use of `name`.
    pub fn new(kind: UseKind, name: impl Into<String>, at: Option<Timestamp>) -> Self {
        Self { kind, name: name.into(), tool: None, version: None, at }
    }
}

/// What sort of thing was used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum UseKind {
    /// A skill.
    Skill,
    /// A sub-agent.
    SubAgent,
    /// A tool of an MCP server.
    Mcp,
}

/// A lesson that the agent drew from a turn.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lesson {
    /// The number of the turn.
    pub turn: u32,
    /// The sort of lesson, in the agent's word.
    pub kind: String,
    /// The lesson.
    pub content: String,
    /// The subjects that it bears on.
    pub domains: Vec<String>,
    /// When it was drawn.
    pub at: Option<Timestamp>,
}

/// A memory that was saved.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryWrite {
    /// The number of the turn.
    pub turn: u32,
    /// The memory's name.
    pub slug: Option<String>,
    /// When it was saved.
    pub at: Option<Timestamp>,
}

/// A memory being cited.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Citation {
    /// The memory.
    pub memory_id: String,
    /// How useful the model said it was, from 1 to 5.
    pub useful_score: Option<u8>,
    /// Whether the model found it true.
    pub truthful: bool,
}

/// An entry on the task board.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Task {
    /// Its id on the board.
    pub id: String,
    /// What is to be done.
    pub subject: String,
    /// How it stands, in the agent's word.
    pub status: String,
    /// Who has it.
    pub owner: Option<String>,
    /// When it last changed.
    pub updated_at: Option<Timestamp>,
}

/// A pull request.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PullRequest {
    /// Where it is.
    pub url: String,
    /// Its number.
    pub number: Option<u64>,
    /// How it stands, such as `merged`.
    pub status: Option<String>,
    /// How its checks stand.
    pub ci_status: Option<String>,
    /// When it last changed.
    pub updated_at: Option<Timestamp>,
}
