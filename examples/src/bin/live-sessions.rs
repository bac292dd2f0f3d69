//! Lists the sessions that run now, and those that crashed: `live-sessions [HOME]`.

use stella_sessions::model::{Depth, Liveness};
use stella_sessions::{Catalog, Environment, Scope, map_parallel};

fn main() {
    let environment = std::env::args_os().nth(1).map_or_else(Environment::current, Environment::at);
    let found = Catalog::new(environment).discover(&Scope::All);
    let lines = map_parallel(&found.sessions, |found| {
        let session = found.read(Depth::Totals);
        let title = session.title.unwrap_or_default();
        // Recorded text is untrusted: `{:?}` keeps its escapes from the terminal.
        matches!(session.liveness, Liveness::Live | Liveness::Crashed)
            .then(|| format!("{:?} {} {title:?}", session.liveness, session.agent.name))
    });
    lines.into_iter().flatten().for_each(|line| println!("{line}"));
}
