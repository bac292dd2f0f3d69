//! One run of the program: arguments in, one question, and its reply out.

use std::io::{self, IsTerminal, Write};
use std::mem::ManuallyDrop;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{ArgMatches, FromArgMatches};
use stella_sessions::{Catalog, Environment};

use crate::args::{Cli, Completions};
use crate::commands;
use crate::drill::{Drill, Question};
use crate::error::{Error, ErrorKind, Result};
use crate::query::{self, Filter, Machine, Query};
use crate::terminal::{self, Render};

/// Runs `inspect` on the process's arguments, with the readers that `catalog` gives.
///
/// The exit code is 0 for an answer, 1 for an error and 2 for a wrong call. Return it from `main`:
/// the memory of a reply is left for the end of the process to free.
pub fn run(catalog: fn(Environment) -> Catalog) -> ExitCode {
    let agents: Vec<_> = catalog(Environment::current()).agents().map(|agent| agent.name).collect();
    let (cli, matches) = Cli::from_arguments(Cli::program(&agents));
    let mut machine = Machine::current(catalog, cli.home.clone());
    machine.redactor = cli.output.redactor(&cli.home);
    let invocation = Invocation { machine, cli, agents };
    let Err(mut error) = invocation.run(&matches) else { return ExitCode::SUCCESS };

    let Invocation { cli, agents, machine } = invocation;
    let program = Cli::program(&agents);
    if let Some(name) = cli.drill.misspelt(program.get_subcommands().map(|c| c.get_name())) {
        error.hints = vec![format!("did you mean the command `inspect {name}`?")];
    }
    terminal::print_error(&cli.output, &error, &machine);
    ExitCode::from(if error.kind == ErrorKind::Usage { 2 } else { 1 })
}

/// What the command line asks for, and of which machine.
#[derive(Debug)]
pub struct Invocation {
    pub cli: Cli,
    pub machine: Machine,
    agents: Vec<&'static str>,
}

impl Invocation {
    fn run(&self, matches: &ArgMatches) -> Result<()> {
        let Self { cli, agents, .. } = self;
        if let Some(home) = cli.home.iter().find(|home| !home.is_dir()) {
            return Err(Error::not_found(format!("{} is not a folder", home.display()))
                .hint("--home takes the folder that holds .claude, .codex, .stella and the like"));
        }
        let Some((name, matches)) = matches.subcommand() else {
            return match cli.drill.clone().question()? {
                Question::Recent(query) => self.show(&query),
                Question::Session(query) => self.show(&query),
                Question::Replay(query) => self.show(&query),
                Question::Context(query) => self.show(&query),
                Question::Diff(query) => self.show(&query),
            };
        };
        if cli.drill != Drill::default() {
            return Err(Error::usage("a command's own arguments come after its name")
                .hint("for example, `inspect changes last:2`"));
        }
        if let Some(question) = commands::find(name).and_then(|command| command.terminal) {
            return (question.run)(self, matches);
        }
        match name {
            "mark" => commands::mark::MarkArguments::from_arg_matches(matches)?.run(self),
            "export" => self.show(&commands::export::ExportQuery::from_arg_matches(matches)?),
            "archive" => self.show(&commands::archive::ArchiveQuery::from_arg_matches(matches)?),
            "statusline" => {
                self.show(&commands::statusline::StatuslineQuery::from_arg_matches(matches)?)
            }
            #[cfg(feature = "web")]
            "serve" => {
                let serve = crate::web::Serve::from_arg_matches(matches)?;
                serve.run(self.server(), cli.filter.clone())
            }
            #[cfg(feature = "mcp")]
            "mcp" => crate::mcp::serve(self.server(), cli.filter.clone()),
            _ => {
                let (shell, mut script) = (Completions::from_arg_matches(matches)?.shell, vec![]);
                clap_complete::generate(shell, &mut Cli::program(agents), "inspect", &mut script);
                terminal::delivered(io::stdout().write_all(&script))
            }
        }
    }

    /// The machine as a server sees it.
    #[cfg(any(feature = "mcp", feature = "web"))]
    fn server(&self) -> Machine {
        Machine { served: Some(self.cli.filter.folder(&self.machine)), ..self.machine.clone() }
    }

    /// Asks `query` and prints the reply.
    pub fn show<Q: Query<Answer: Render>>(&self, query: &Q) -> Result<()> {
        self.show_within(&self.cli.filter, query)
    }

    /// As [`show`](Self::show), with another filter than the command line's.
    pub fn show_within<Q: Query<Answer: Render>>(&self, filter: &Filter, query: &Q) -> Result<()> {
        let mut machine = self.machine.clone();
        machine.answers_once = true;
        if io::stderr().is_terminal() {
            machine.progress = Some(Arc::new(terminal::Bar::default()));
        }
        // The process is about to end, which frees a large reply sooner than dropping it does.
        let reply = ManuallyDrop::new(query::ask(&machine, filter, query)?);
        self.cli.output.print(&reply, &machine)
    }
}
