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
mod credits;
mod edit;
mod event;
mod incident;
mod limit;
pub(crate) mod markup;
mod report;
mod residue;
mod session;
mod status;
mod text;
pub(crate) mod title;
mod tool;
mod turn;
mod unknown;

pub use agent::*;
pub use call::*;
pub use credits::Credits;
pub use edit::*;
pub use event::*;
pub use incident::*;
pub use limit::*;
pub use report::*;
pub use residue::*;
pub use session::*;
pub use status::*;
pub use text::*;
pub use tool::*;
pub use turn::*;
pub use unknown::*;
