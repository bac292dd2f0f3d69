//! From what a person types to the sessions, turns and calls that it names.

mod address;
mod finder;
mod resolve;
mod selection;
mod window;

pub use address::{Address, Position, Target};
pub use finder::Finder;
pub use selection::{Located, Selection};
pub use window::Window;
