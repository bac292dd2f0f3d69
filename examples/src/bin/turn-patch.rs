//! Prints the patch of a turn, or the net patch of a session, whichever agent's it is.
//!
//! ```sh
//! cargo run -p inspect-examples --bin turn-patch -- examples/home last:1
//! ```

use std::error::Error;

use stella_journal::history::{ChangeOptions, Loader};
use stella_sessions::{Catalog, Environment, Finder};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [home, target] = &arguments[..] else {
        return Err("usage: turn-patch HOME TARGET".into());
    };
    let environment = Environment::at(home);
    let finder = Finder::new(Catalog::new(environment.clone()));
    let located = finder.resolve(target)?;
    let loader = Loader::new(&environment);
    let session = loader.read(located.found);
    let turn = located.select(&session)?.turn.map(|turn| turn.number);

    let changes = loader.files(&session).changes(turn, &ChangeOptions::default());
    changes.write_patch(std::io::stdout())?;
    eprintln!("{}, complete: {}", changes.fidelity().as_str(), changes.is_complete());
    loader.take_problems().iter().for_each(|problem| eprintln!("{problem}"));
    Ok(())
}
