//! The commands. Each is one file: its arguments, a call to the libraries, its reply and its text.
//!
//! A command's struct is at once its command-line arguments, its URL parameters and its MCP schema,
//! and its doc comments are its help on all three.

pub mod archive;
pub mod blame;
pub mod cache;
pub mod cat;
pub mod changes;
pub mod commits;
pub mod context;
pub mod diff;
pub mod digest;
pub mod export;
pub mod find;
pub mod limits;
pub mod log;
pub mod mark;
pub mod marks;
pub mod outcomes;
pub mod recent;
pub mod replay;
pub mod search;
pub mod session;
pub mod sessions;
pub mod signals;
pub mod sources;
pub mod statusline;
pub mod tendencies;
pub mod tokens;
pub mod tools;
pub mod usage;
pub mod waste;

use clap::ArgMatches;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::error::Result;
use crate::query::Query;
use crate::run::Invocation;
use crate::terminal::Render;

/// The one list that the terminal, the page's routes and the MCP server are made from.
pub const ALL: &[Command] = &[
    sessions::COMMAND,
    session::COMMAND,
    replay::COMMAND,
    context::COMMAND,
    diff::COMMAND,
    tendencies::COMMAND,
    tools::COMMAND,
    usage::COMMAND,
    limits::COMMAND,
    changes::COMMAND,
    cat::COMMAND,
    blame::COMMAND,
    digest::COMMAND,
    cache::COMMAND,
    tokens::COMMAND,
    waste::COMMAND,
    signals::COMMAND,
    commits::COMMAND,
    outcomes::COMMAND,
    search::COMMAND,
    find::COMMAND,
    log::COMMAND,
    marks::COMMAND,
    sources::COMMAND,
];

pub fn find(name: &str) -> Option<&'static Command> {
    ALL.iter().find(|command| command.name == name)
}

/// A question, as each surface asks it.
pub struct Command {
    /// The name of its subcommand, its route under `/api/` and its MCP tool.
    pub name: &'static str,
    pub terminal: Option<Subcommand>,
    #[cfg(feature = "web")]
    pub route: crate::web::Route,
    #[cfg(feature = "mcp")]
    pub tool: fn(&'static str) -> crate::mcp::Tool,
}

/// A question on the command line.
#[derive(Clone, Copy)]
pub struct Subcommand {
    arguments: fn(clap::Command) -> clap::Command,
    pub run: fn(&Invocation, &ArgMatches) -> Result<()>,
}

impl Command {
    /// The command that asks `Q`. Its reply has these `lists`, which a route gives empty when
    /// nothing is found.
    const fn new<Q>(name: &'static str, lists: &'static [&'static str]) -> Self
    where
        Q: Query<Answer: Render> + clap::Args + DeserializeOwned + JsonSchema,
    {
        let terminal = Subcommand {
            arguments: Q::augment_args,
            run: |invocation, matches| invocation.show(&Q::from_arg_matches(matches)?),
        };
        Self { terminal: Some(terminal), ..Self::reached_by_target::<Q>(name, lists) }
    }

    /// As [`new`](Self::new), for a question that is asked on a terminal as `inspect TARGET`.
    #[cfg_attr(not(feature = "web"), allow(unused_variables, clippy::extra_unused_type_parameters))]
    const fn reached_by_target<Q>(name: &'static str, lists: &'static [&'static str]) -> Self
    where
        Q: Query<Answer: Render> + DeserializeOwned + JsonSchema,
    {
        Self {
            name,
            terminal: None,
            #[cfg(feature = "web")]
            route: crate::web::Route { answer: crate::web::plain::<Q>, lists },
            #[cfg(feature = "mcp")]
            tool: crate::mcp::Tool::of::<Q>,
        }
    }

    /// Its arguments and help, if it has a name on the command line.
    pub fn subcommand(&self) -> Option<clap::Command> {
        Some((self.terminal?.arguments)(clap::Command::new(self.name)))
    }
}
