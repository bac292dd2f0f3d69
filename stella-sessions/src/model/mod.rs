//! What every agent's records are read into.
//!
//! A [`Session`] holds [`Turn`]s, and a turn holds [`Event`]s in the order they happened. A
//! [`Call`] is one request to a model; the replies and [`ToolCall`]s that follow it, from the same
//! [actor](Event::actor), are what it produced.
//!
//! Unknown is never zero: a figure that the records lack is `None`, and [`Session::records`] says
//! which kinds of event would be there if they had happened.

mod agent;
mod call;
mod edit;
mod event;
mod incident;
mod report;
mod residue;
mod session;
mod status;
mod text;
mod tool;
mod turn;

pub use agent::{Agent, Fact, Facts};
pub use call::{Call, CallRef, Receipt, Usage};
pub use edit::{Backup, Checkpoint, Edit, EditAction, FileText, Sighting};
pub use event::{ChangeKind, Event, EventKind, FileChange, Note, Origin, Steering, SubAgent};
pub use incident::{BudgetDenial, Compaction, Fallback, Incident, Loop, Retry, Verdict};
pub use report::{Coverage, EventReport, ReportDetail, ReportedTokens, ToolCounts, TurnReport};
pub use residue::{Citation, Lesson, MemoryWrite, PullRequest, Residue, Task, Use, UseKind};
pub use session::{Checkout, FileHistory, LineTally, Session};
pub use status::{Fidelity, Liveness, Status};
pub use text::{Depth, Text};
pub use tool::{ToolCall, ToolKind, ToolOutcome};
pub use turn::{Follows, History, LineCounts, Outcome, Reflection, Trigger, Turn};
