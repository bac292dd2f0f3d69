//! Answers as text, JSON and CSV on standard output.

// One module for each answer.
mod blame;
mod cache;
mod cat;
mod changes;
mod commits;
mod context;
mod diff;
mod digest;
mod recent;
mod replay;
mod search;
mod session;
mod sessions;
mod signals;
mod sources;
mod tendencies;
mod tools;
mod usage;

// What they share.
mod cell;
mod escape;
mod format;
mod heads;
mod hunks;
mod incident;
mod json;
mod output;
mod progress;
mod residue;
mod screen;
mod style;
mod table;

pub use output::{Output, delivered, print_error};
pub use progress::Bar;

use screen::Screen;
use table::Table;

/// An answer that can be shown to a person.
pub trait Render {
    /// Writes it as text.
    fn text(&self, screen: &mut Screen<'_>);

    /// Its rows, if it is a table and so can be CSV.
    fn table(&self) -> Option<Table> {
        None
    }
}
