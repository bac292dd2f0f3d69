//! Answers as text, JSON, CSV, Markdown and HTML on standard output.

mod cell;
pub mod conversation;
mod escape;
pub mod format;
pub mod heads;
pub mod hunks;
mod incident;
mod json;
pub mod markdown;
pub mod marks;
mod output;
mod progress;
pub mod prose;
pub mod residue;
mod screen;
mod shown;
mod stream;
pub mod style;
mod table;
pub mod warnings;

pub use cell::Cell;
use conversation::{Detail, Document};
#[cfg(any(feature = "mcp", feature = "web"))]
pub use output::with_count_of_masked;
pub use output::{Output, delivered, print_error};
pub use progress::Bar;
pub use screen::Screen;
#[cfg(feature = "mcp")]
pub use shown::{Plain, Shown};
pub use table::{Column, Table};

/// An answer that can be shown to a person.
pub trait Render {
    /// Writes it as text.
    fn text(&self, screen: &mut Screen<'_>);

    /// Its rows, if it is a table and so can be CSV.
    fn table(&self) -> Option<Table> {
        None
    }

    /// Its parts, if it is a conversation and so can be Markdown or HTML.
    fn document(&self, _screen: &Screen<'_>, _detail: Detail) -> Option<Document> {
        None
    }

    /// Its text as Markdown, if it has that form.
    fn markdown(&self, screen: &Screen<'_>) -> Option<String> {
        Some(self.document(screen, Detail::Log)?.with_note_of_masked(screen).markdown())
    }
}
