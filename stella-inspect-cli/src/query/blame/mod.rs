//! The revisions of a file, and the turn that wrote each of its lines.

pub mod origins;
pub mod revisions;

use revisions::Revision;
