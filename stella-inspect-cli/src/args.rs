//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Parser, Subcommand};

use crate::drill::Drill;
use crate::query::{self, Filter};
use crate::terminal::Output;

/// See what a coding agent's model was sent, what the agent did, what it cost and what it changed.
///
/// Reads the records of Stella, Claude Code, Codex, Gemini CLI and Astra in place. It never writes
/// and never uses the network.
#[derive(Debug, Parser)]
#[command(name = "inspect", version, max_term_width = 100, args_override_self = true)]
#[command(
    override_usage = "inspect [TARGET] [--diff [BASE]] [OPTIONS]\n       inspect <COMMAND> [OPTIONS]"
)]
#[command(after_help = "\
Examples:
  inspect                      the latest turns in this workspace
  inspect --diff               what changed in the newest call's context
  inspect last                 the last session: totals, turns and residue
  inspect last:2               replay its second turn
  inspect last:2:1             what that turn's first call was sent
  inspect last:2:1 --diff first --only system
                               how its system prompt drifted since the session began")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub drill: Drill,
    #[command(flatten)]
    pub filter: Filter,
    /// Read the agents' folders under DIR, such as a backup, and ignore their variables
    #[arg(long, value_name = "DIR", global = true, help_heading = "Which sessions")]
    pub home: Option<PathBuf>,
    #[command(flatten)]
    pub output: Output,
}

impl Cli {
    /// Parses the process's arguments, or exits with the help or the mistake.
    pub fn from_arguments() -> Self {
        // `--color` can stand alone as in git, so its value is known by being one of its words.
        let mut arguments: Vec<OsString> = Vec::new();
        for argument in std::env::args_os() {
            let is_choice = ["auto", "always", "never"].iter().any(|word| argument == *word);
            match arguments.last_mut() {
                Some(last) if is_choice && last == "--color" => {
                    last.extend(["=".as_ref(), &*argument])
                }
                _ => arguments.push(argument),
            }
        }
        Self::parse_from(arguments)
    }
}

/// Each command's help is the doc comment of its query.
#[derive(Debug, Subcommand)]
pub enum Command {
    #[command(after_help = "\
Examples:
  inspect sessions --live --all        what runs now, anywhere
  inspect sessions --since yesterday --agent codex
  inspect sessions --touching src/cart.py")]
    Sessions(query::sessions::SessionsQuery),

    #[command(after_help = "\
Examples:
  inspect tendencies --since 7d        this week's retries, loops and denials, and the worst turns
  inspect tendencies last:2")]
    Tendencies(query::tendencies::TendenciesQuery),

    #[command(after_help = "\
Examples:
  inspect tools last
  inspect tools --all --length 3 --min-count 10")]
    Tools(query::tools::ToolsQuery),

    #[command(after_help = "\
Examples:
  inspect usage --all --since 30d      every workspace, by day
  inspect usage --by model --prices ours.json
  inspect usage last --by call --format csv")]
    Usage(query::usage::UsageQuery),

    #[command(after_help = "\
Examples:
  inspect changes                      the last turn's patch
  inspect changes last --stat          the files that the last session changed
  inspect changes last:2 -- src        only what is under src
  inspect changes --strict | git apply -R
                                       undo the last turn, if it is known exactly")]
    Changes(query::changes::ChangesQuery),

    #[command(after_help = "\
Examples:
  inspect cat last:2 src/cart.py
  inspect cat last:2 src/cart.py --strict > src/cart.py.old")]
    Cat(query::cat::CatQuery),

    #[command(after_help = "\
Examples:
  inspect blame src/cart.py
  inspect blame src/cart.py -L 10,20")]
    Blame(query::blame::BlameQuery),

    #[command(after_help = "\
Examples:
  inspect digest                       the last session
  inspect digest last:3 --focus errors
  inspect digest --format json         the findings, and Astra's v2 digest")]
    Digest(query::digest::DigestQuery),

    #[command(after_help = "\
Examples:
  inspect cache last                   what broke the cache in the last session
  inspect cache --all --since 7d --min-lost 10000")]
    Cache(query::cache::CacheQuery),

    #[command(after_help = "\
Examples:
  inspect signals --since 7d
  inspect signals --all --limit 0 --format csv")]
    Signals(query::signals::SignalsQuery),

    #[command(after_help = "\
Examples:
  inspect commits --since 7d
  inspect commits last --format json")]
    Commits(query::commits::CommitsQuery),

    #[command(after_help = "\
Examples:
  inspect search 'connection refused' --all
  inspect search -E 'git (push|reset)' --since 7d")]
    Search(query::search::SearchQuery),

    #[command(after_help = "\
Examples:
  inspect sources
  inspect sources --check --home /mnt/backup --all")]
    Sources(query::sources::SourcesQuery),

    #[cfg(feature = "web")]
    #[command(after_help = "\
Examples:
  inspect serve
  inspect serve --token --port 0       on a shared machine")]
    Serve(crate::web::Serve),

    /// Serve all of it to an agent, as MCP tools on standard input and output
    #[cfg(feature = "mcp")]
    #[command(after_help = "\
Examples:
  claude mcp add inspect -- inspect mcp
  codex mcp add inspect -- inspect mcp --all")]
    Mcp,

    /// Print a script that completes inspect's arguments
    #[command(after_help = "\
Examples:
  source <(inspect completions bash)
  inspect completions fish > ~/.config/fish/completions/inspect.fish")]
    Completions {
        /// The shell to write it for
        shell: clap_complete::Shell,
    },
}
