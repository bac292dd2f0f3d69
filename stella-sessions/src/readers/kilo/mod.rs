//! Kilo CLI's sessions. It is a fork of OpenCode 1, and keeps the same records under its own name.

use super::opencode::{ALWAYS, Program, SOMETIMES, TOOLS};
use crate::model::Agent;
use crate::reader::Format;

static AGENT: Agent = Agent::new("kilo", "Kilo CLI", ALWAYS, SOMETIMES);

static FORMAT: Format = Format::new(&AGENT, TOOLS).with_context_notes(&[
    "Kilo CLI adds the time and the folder to each prompt, and does not record them.",
]);

/// Finds Kilo CLI's sessions.
pub(super) static READER: Program = Program { format: &FORMAT, database_variable: "KILO_DB" };
