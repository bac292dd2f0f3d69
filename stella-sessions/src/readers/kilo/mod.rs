//! Kilo Code's sessions. It is a fork of OpenCode 1, and keeps the same records under its own name.
//! Until spring 2026 it was a fork of Roo Code, and kept tasks.

use super::opencode::{Program, TOOLS};
use super::roo::{self, Extension};
use crate::model::{Agent, Fact, Facts};
use crate::reader::{Format, Reader, Search, Storage};
use crate::{Environment, Found, Scope};

static AGENT: Agent = Agent::new(
    "kilo",
    "Kilo Code",
    roo::ALWAYS,
    Facts::of(&[
        Fact::Cost,
        Fact::ToolDurations,
        Fact::Steering,
        Fact::SubAgents,
        Fact::Skills,
        Fact::ShellEdits,
    ]),
);

static FORMAT: Format = Format::new(&AGENT, TOOLS).with_context_notes(&[
    "Kilo Code adds the time and the folder to each prompt, and does not record them.",
]);
static TASK_FORMAT: Format = Format::new(&AGENT, roo::TOOLS);

static PROGRAM: Program = Program { format: &FORMAT, database_variable: "KILO_DB" };
static EXTENSION: Extension = Extension {
    format: &TASK_FORMAT,
    ids: &["kilocode.kilo-code"],
    setting: "kilo-code.customStoragePath",
    cli: ".kilocode/cli/global",
};

/// Finds Kilo Code's sessions and its older tasks.
#[derive(Debug)]
pub(super) struct KiloReader;

impl Reader for KiloReader {
    fn agent(&self) -> &'static Agent {
        &AGENT
    }

    fn discover(&self, environment: &Environment, scope: &Scope) -> Found {
        let mut search = Search::new(&AGENT, environment, scope);
        *search.found() = PROGRAM.discover(environment, scope);
        EXTENSION.find(&mut search);
        search.finish()
    }

    fn storage(&self, search: &Search<'_>) -> Storage {
        EXTENSION.add_to(PROGRAM.storage(search), search)
    }
}
