//! How much longer a command takes on ten times the records.

use std::path::Path;

use crate::generate::{self, Agent, Plan, SHOP, scaled};
use crate::measure::size;
use crate::{Options, Result};

/// One way for records to be large, and a command that could grow faster than they do.
struct Shape {
    name: &'static str,
    /// The smaller of the two sizes.
    size: usize,
    plan: fn(usize) -> Plan,
    command: &'static [&'static str],
}

const SHAPES: [Shape; 3] = [
    Shape {
        name: "turns",
        size: 200,
        plan: |turns| Plan { turns, lost_tokens: 10, ..Plan::SMALL },
        command: &["cache", "--min-lost", "1"],
    },
    Shape {
        name: "calls",
        size: 250,
        plan: |rounds| Plan { rounds, lost_tokens: 5000, ..Plan::SMALL },
        command: &["cache"],
    },
    Shape {
        name: "forks",
        size: 30,
        plan: |turns| Plan { turns, forks: true, ..Plan::SMALL },
        command: &["usage"],
    },
];

pub fn report(options: &Options) -> Result {
    for Shape { name, size: small, plan, command } in SHAPES {
        for agent in [Agent::Claude, Agent::Codex] {
            let measure = |count| {
                let name = format!("{}-{name}-{count}", agent.name());
                let generate = |home: &Path| generate::session(home, agent, plan(count));
                options.with_home(&name, &[&agent.records()], generate, |subject| {
                    let seconds = subject.report(&[command, &["-C", SHOP]].concat())?;
                    Ok((seconds, size(&subject.records)? as f64))
                })
            };
            let small = scaled(small, options.scale);
            let ((short, few), (long, many)) = (measure(small)?, measure(10 * small)?);
            println!("  {:.1} times as long for {:.1} times the bytes", long / short, many / few);
        }
    }
    Ok(())
}
