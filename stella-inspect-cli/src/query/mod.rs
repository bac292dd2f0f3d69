//! Asking a question: its scope, its envelope, and the parts that replies share.
//!
//! The terminal, the web page and the MCP server all go through [`ask`].

mod coordinates;
mod each;
mod filter;
pub mod history;
pub mod hunks;
mod lock;
mod machine;
pub mod marks;
mod memo;
mod names;
pub mod prices;
mod request;
mod residue;
pub mod summary;
mod target;
pub mod window;

use serde::Serialize;
use stella_sessions::Problem;

pub use coordinates::Coordinates;
pub use each::Reading;
pub use filter::Filter;
pub use hunks::{Hunk, HunkLine, Word};
pub use lock::lock;
pub use machine::Machine;
pub use marks::MarkRow;
pub use names::ShortNames;
pub use request::Request;
pub use residue::Residue;
pub use summary::{Figures, LineSource, LineTotals, Standing, TurnHead};

use crate::error::Result;

/// A question.
pub trait Query {
    /// Its answer, which serialises as a JSON object.
    type Answer: Serialize;

    /// Works out the answer. Problems and hints go to `request`.
    fn answer(&self, request: &Request<'_>) -> Result<Self::Answer>;
}

/// An answer in the envelope that every surface gives it.
#[derive(Debug, Serialize)]
pub struct Reply<T> {
    pub schema_version: u32,
    #[serde(flatten)]
    pub answer: T,
    /// What could not be read.
    pub problems: Vec<Problem>,
    /// Why the answer is empty or partial, and what to try.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<String>,
    #[serde(skip)]
    pub names: ShortNames,
}

/// Answers `query` from the records that `filter` selects. No file is left open afterwards.
pub fn ask<Q: Query>(machine: &Machine, filter: &Filter, query: &Q) -> Result<Reply<Q::Answer>> {
    let request = Request::new(machine, filter)?;
    match query.answer(&request) {
        Ok(answer) => {
            let Reply { schema_version, problems, hints, names, .. } = request.into_envelope();
            Ok(Reply { schema_version, answer, problems, hints, names })
        }
        Err(error) => Err(request.explain(error)),
    }
}
