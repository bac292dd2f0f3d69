//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{ArgMatches, Args, CommandFactory, FromArgMatches, Parser};

use crate::drill::Drill;
use crate::query::Filter;
use crate::terminal::Output;
use crate::{commands, help};

/// See what a coding agent's model was sent, what the agent did, what it cost and what it changed.
///
/// Reads the records of Claude Code, Codex and the other agents of --agent in place. It never changes
/// them and never uses the network. Only archive, export and mark write, and only where you say.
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
    #[command(flatten)]
    pub drill: Drill,
    #[command(flatten)]
    pub filter: Filter,
    /// Read the agents' folders under DIR, such as an archive, and ignore their variables; repeat
    /// it to read several as one, with ~ for your own
    #[arg(long, value_name = "DIR", global = true, help_heading = "Which sessions")]
    pub home: Vec<PathBuf>,
    #[command(flatten)]
    pub output: Output,
}

impl Cli {
    /// The whole command line, for a build that reads these `agents`.
    pub fn program(agents: &[&str]) -> clap::Command {
        let questions = commands::ALL.iter().filter_map(commands::Command::subcommand);
        let others = [
            #[cfg(feature = "web")]
            crate::web::Serve::augment_args(clap::Command::new("serve")),
            #[cfg(feature = "mcp")]
            crate::mcp::Mcp::augment_args(clap::Command::new("mcp")),
            commands::mark::MarkArguments::augment_args(clap::Command::new("mark")),
            commands::export::ExportQuery::augment_args(clap::Command::new("export")),
            commands::archive::ArchiveQuery::augment_args(clap::Command::new("archive")),
            commands::statusline::StatuslineQuery::augment_args(clap::Command::new("statusline")),
            Completions::augment_args(clap::Command::new("completions")),
        ];
        let choices = match agents {
            [most @ .., last] if !most.is_empty() => format!("{} or {last}", most.join(", ")),
            _ => agents.concat(),
        };
        let help = format!("Only this agent: {choices}; repeatable");
        Self::command().subcommands(questions.chain(others)).mut_args(|argument| {
            if argument.get_id() == "agent" { argument.help(&help) } else { argument }
        })
    }

    /// Parses the process's arguments, or exits with the help or the mistake.
    pub fn from_arguments(program: clap::Command) -> (Self, ArgMatches) {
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
        let matches = help::grouped(program).get_matches_from(&arguments);
        let mut cli = Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        cli.home = homes_in(&arguments, &cli.home);
        (cli, matches)
    }
}

/// Every `--home` among `arguments`. Clap has `parsed` only those after a command's name, if there
/// are any. A `~` that no shell expanded is the user's home.
fn homes_in(arguments: &[OsString], parsed: &[PathBuf]) -> Vec<PathBuf> {
    let options = Vec::from_iter(arguments.iter().take_while(|argument| *argument != "--"));
    let given = options.iter().enumerate().filter_map(|(at, option)| match option.to_str()? {
        "--home" => options.get(at + 1).map(PathBuf::from),
        option => option.strip_prefix("--home=").map(PathBuf::from),
    });
    let earlier = given.filter(|home| !parsed.contains(home));
    let expand = |home: PathBuf| match (home.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(own)) if !home.exists() => own.join(rest),
        _ => home,
    };
    earlier.chain(parsed.iter().cloned()).map(expand).collect()
}

/// Print a script that completes inspect's arguments
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  source <(inspect completions bash)
  inspect completions fish > ~/.config/fish/completions/inspect.fish")]
pub struct Completions {
    /// The shell to write it for
    pub shell: clap_complete::Shell,
}
