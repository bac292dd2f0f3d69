//! The kit for readers.
#![allow(clippy::unwrap_used)]

mod builder;
mod contexts;
mod laws;
#[cfg(feature = "all-agents")]
mod readers;
mod records;
#[cfg(feature = "sqlite")]
mod sqlite;
mod stop;
#[path = "../support/mod.rs"]
mod support;
mod wire;

use stella_sessions::model::{Agent, Facts, ToolKind};
use stella_sessions::reader::Format;
/// The built-in readers find the crate's items under these names.
use stella_sessions::*;

static AGENT: Agent = Agent::new("test", "Test", Facts::of(&[]), Facts::of(&[]));
static FORMAT: Format = Format::new(
    &AGENT,
    &[
        ("sh", ToolKind::Shell, "command"),
        ("save", ToolKind::Edit, "path"),
        ("task", ToolKind::SubAgent, "agent"),
    ],
);

/// What `describe` describes, as a session that is found and can be opened.
fn found(describe: impl Fn(&mut reader::Builder) + Send + Sync + 'static) -> SessionRef {
    struct Described<F>(F);

    impl<F> std::fmt::Debug for Described<F> {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("Described")
        }
    }

    impl<F: Fn(&mut reader::Builder) + Send + Sync> reader::Recording for Described<F> {
        fn files(&self) -> &[std::path::PathBuf] {
            &[]
        }

        fn read(&self, depth: model::Depth) -> model::Session {
            FORMAT.read("s", depth, &self.0)
        }

        fn open(&self, depth: model::Depth) -> (model::Session, Box<dyn context::Contexts>) {
            FORMAT.open("s", depth, &self.0)
        }
    }

    SessionRef::new(&AGENT, "s", None, Described(describe))
}

fn second(second: i64) -> Option<jiff::Timestamp> {
    jiff::Timestamp::from_second(second).ok()
}
