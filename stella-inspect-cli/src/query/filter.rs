//! The options that every question takes.

use std::path::PathBuf;

use serde::Deserialize;

/// Which sessions a question is about.
#[derive(Clone, Debug, Default, clap::Args, Deserialize, schemars::JsonSchema)]
#[serde(default)]
#[command(next_help_heading = "Which sessions")]
pub struct Filter {
    /// The workspace around this folder, instead of the current one
    #[arg(short = 'C', value_name = "DIR", global = true)]
    pub workspace: Option<PathBuf>,
    /// Every workspace
    #[arg(long, global = true)]
    pub all: bool,
    /// Only these agents, by the names that `sources` lists
    #[arg(long, value_name = "AGENT", value_delimiter = ',', global = true)]
    pub agent: Vec<String>,
    /// Only sessions that carry one of these tags, which `inspect mark` sets
    #[arg(long, value_name = "TAG", value_delimiter = ',', global = true)]
    pub tag: Vec<String>,
    /// From this time on: 7d, 12h, yesterday, a date or a timestamp
    #[arg(long, value_name = "WHEN", global = true)]
    pub since: Option<String>,
    /// Up to this time; a day counts whole
    #[arg(long, value_name = "WHEN", global = true)]
    pub until: Option<String>,
    /// How many rows to give; 0 is all
    #[arg(long, value_name = "N", global = true)]
    pub limit: Option<usize>,
    /// For the page: only the sessions whose process runs now.
    #[arg(skip)]
    #[serde(skip)]
    pub live_only: bool,
    /// For the page: of a session that was active in the window, only what it did inside.
    #[arg(skip)]
    #[serde(skip)]
    pub clip: bool,
}

impl Filter {
    /// The folder that it names, or else the current one.
    pub fn folder(&self, machine: &super::Machine) -> PathBuf {
        self.workspace.as_ref().map_or_else(
            || machine.folder.clone(),
            |dir| machine.folder.join(stella_sessions::native_path(dir)),
        )
    }
}
