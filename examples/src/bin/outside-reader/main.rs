//! Registers a reader from outside `stella-sessions`, and diagnoses the sessions that it finds.
//!
//! Usage: `outside-reader HOME`

mod parrot;

use std::process::ExitCode;

use stella_sessions::model::Depth;
use stella_sessions::{Catalog, Environment, Scope};
use stella_tendencies::digest::{Diagnosis, Options};

fn main() -> ExitCode {
    let Some(home) = std::env::args_os().nth(1) else {
        eprintln!("usage: outside-reader HOME");
        return ExitCode::from(2);
    };
    let catalog = Catalog::new(Environment::at(home)).with_reader(parrot::ParrotReader);
    for found in catalog.discover(&Scope::All).newest_first() {
        let session = found.read(Depth::Outline);
        let diagnosis = Diagnosis::of_session(&session, &Options::default());
        // Recorded text is untrusted, and `escape_debug` keeps it from steering the terminal.
        println!("{} {}", session.agent.title, session.id.escape_debug());
        for finding in diagnosis.findings {
            let line =
                format!("{} {}: {}", finding.address, finding.kind.as_str(), finding.message);
            println!("  {}", line.escape_debug());
        }
        for unknown in diagnosis.unknown {
            println!("  unknown: {}", unknown.what);
        }
    }
    ExitCode::SUCCESS
}
