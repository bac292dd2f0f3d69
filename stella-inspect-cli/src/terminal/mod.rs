//! Answers as text, JSON and CSV on standard output.

mod cell;
mod escape;
pub mod format;
pub mod heads;
pub mod hunks;
pub mod incident;
mod json;
mod output;
mod progress;
pub mod residue;
mod screen;
pub mod style;
mod table;

pub use cell::Cell;
pub use output::{Output, delivered, print_error};
pub use progress::Bar;
pub use screen::Screen;
pub use table::{Column, Table};

/// An answer that can be shown to a person.
pub trait Render {
    /// Writes it as text.
    fn text(&self, screen: &mut Screen<'_>);

    /// Its rows, if it is a table and so can be CSV.
    fn table(&self) -> Option<Table> {
        None
    }
}
