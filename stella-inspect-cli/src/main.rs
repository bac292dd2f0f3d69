//! The `inspect` command: arguments in, one [query](query::Query), and its reply out.

mod allocator;
mod args;
mod drill;
mod error;
#[cfg(feature = "mcp")]
mod mcp;
mod query;
#[cfg(any(feature = "mcp", feature = "web"))]
mod remote;
mod terminal;
#[cfg(feature = "web")]
mod web;

use std::io::{self, IsTerminal, Write};
use std::mem::ManuallyDrop;
use std::process::ExitCode;
use std::sync::Arc;

use clap::CommandFactory;

use args::{Cli, Command};
use drill::{Drill, Question};
use error::{Error, ErrorKind, Result};
use query::{Machine, Query};
use terminal::Render;

fn main() -> ExitCode {
    allocator::configure();
    let cli = Cli::from_arguments();
    match run(&cli) {
        Ok(()) => ExitCode::SUCCESS,
        Err(mut error) => {
            let program = Cli::command();
            if let Some(name) = cli.drill.misspelt(program.get_subcommands().map(|c| c.get_name()))
            {
                error.hints = vec![format!("did you mean the command `inspect {name}`?")];
            }
            terminal::print_error(&cli.output, &error);
            ExitCode::from(if error.kind == ErrorKind::Usage { 2 } else { 1 })
        }
    }
}

fn run(cli: &Cli) -> Result<()> {
    if let Some(home) = cli.home.as_ref().filter(|home| !home.is_dir()) {
        return Err(Error::not_found(format!("{} is not a folder", home.display()))
            .hint("--home takes the folder that holds .claude, .codex, .stella and the like"));
    }
    let Some(command) = &cli.command else {
        return match cli.drill.clone().question()? {
            Question::Recent(query) => show(cli, &query),
            Question::Session(query) => show(cli, &query),
            Question::Replay(query) => show(cli, &query),
            Question::Context(query) => show(cli, &query),
            Question::Diff(query) => show(cli, &query),
        };
    };
    if cli.drill != Drill::default() {
        return Err(Error::usage("a command's own arguments come after its name")
            .hint("for example, `inspect changes last:2`"));
    }
    match command {
        Command::Sessions(query) => show(cli, query),
        Command::Tendencies(query) => show(cli, query),
        Command::Tools(query) => show(cli, query),
        Command::Usage(query) => show(cli, query),
        Command::Changes(query) => show(cli, query),
        Command::Cat(query) => show(cli, query),
        Command::Blame(query) => show(cli, query),
        Command::Digest(query) => show(cli, query),
        Command::Cache(query) => show(cli, query),
        Command::Signals(query) => show(cli, query),
        Command::Commits(query) => show(cli, query),
        Command::Search(query) => show(cli, query),
        Command::Sources(query) => show(cli, query),
        #[cfg(feature = "web")]
        Command::Serve(serve) => serve.run(Machine::current(cli.home.clone()), cli.filter.clone()),
        #[cfg(feature = "mcp")]
        Command::Mcp => mcp::serve(Machine::current(cli.home.clone()), cli.filter.clone()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "inspect", &mut script);
            terminal::delivered(io::stdout().write_all(&script))
        }
    }
}

/// Asks `query` and prints the reply.
fn show<Q: Query<Answer: Render>>(cli: &Cli, query: &Q) -> Result<()> {
    let mut machine = Machine::current(cli.home.clone());
    machine.answers_once = true;
    if io::stderr().is_terminal() {
        machine.progress = Some(Arc::new(terminal::Bar::default()));
    }
    // The process is about to end, which frees a large reply sooner than dropping it does.
    let reply = ManuallyDrop::new(query::ask(&machine, &cli.filter, query)?);
    cli.output.print(&reply, &machine.zone)
}
