//! Homes to measure on, the same on every run. Each generator returns its home's true totals.

mod astra;
mod claude;
mod codex;
mod gemini;
mod journal;
mod json;
mod stella;
mod story;
mod text;

use std::path::Path;

use clap::ValueEnum;
use story::Story;
pub use story::{Plan, Totals, file_path};
pub use text::{ABSENT_WORD, COMMON_WORD, RARE_WORD};

use crate::Result;

/// The workspace of a long session, and of the Stella store.
pub const SHOP: &str = "shop";
/// One of the workspaces of the other sessions.
pub const SITE: &str = "site-0";
const SITES: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Agent {
    Stella,
    Claude,
    Codex,
    Gemini,
    Astra,
}

impl Agent {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// The folder of its records, within the home.
    pub fn records(self) -> String {
        if self == Self::Stella { format!("{SHOP}/.stella") } else { format!(".{}", self.name()) }
    }
}

pub fn scaled(count: usize, scale: f64) -> usize {
    (count as f64 * scale).ceil() as usize
}

/// Short sessions: at scale 1, a gigabyte of transcripts and a store of 2,400 sessions.
pub fn many_sessions(home: &Path, scale: f64) -> Result<Totals> {
    let mut totals = Totals::default();
    let mut store = stella::Store::create(home, SHOP)?;
    for number in 0..scaled(7200, scale) {
        let turns = 1 + number / 3 % 4;
        let plan = Plan { number, turns, output_bytes: 2500, ..Plan::SMALL };
        let site = format!("site-{}", number % SITES);
        let mut story = Story::new(plan, if number % 3 == 2 { SHOP } else { &site });
        match number % 3 {
            0 => claude::write(home, &mut story)?,
            1 => codex::write(home, &mut story)?,
            _ => store.write(&mut story)?,
        }
        totals.add(story.totals);
    }
    store.close()?;
    Ok(totals)
}

/// One session: at scale 1, about 500 MB, 5,000 turns and 25,000 calls.
pub fn long_session(home: &Path, agent: Agent, scale: f64, compacts: bool) -> Result<Totals> {
    // Agents differ in how often they repeat an output. Stella lists the whole context for each
    // call instead, so that its size follows the distance between compactions.
    let (output_bytes, turns_per_compaction) = match agent {
        Agent::Stella => (3200, 4),
        Agent::Claude => (11_900, 20),
        Agent::Codex => (11_300, 20),
        Agent::Gemini => (12_900, 20),
        Agent::Astra => (14_800, 20),
    };
    let turns_per_compaction = if compacts { turns_per_compaction } else { usize::MAX };
    let turns = scaled(5000, scale);
    session(home, agent, Plan { turns, turns_per_compaction, output_bytes, ..Plan::SMALL })
}

/// One session of this shape, or one chain of forks.
pub fn session(home: &Path, agent: Agent, plan: Plan) -> Result<Totals> {
    let mut story = Story::new(plan, SHOP);
    match agent {
        Agent::Stella => {
            let mut store = stella::Store::create(home, SHOP)?;
            store.write(&mut story)?;
            store.close()?;
        }
        Agent::Claude => claude::write(home, &mut story)?,
        Agent::Codex => codex::write(home, &mut story)?,
        Agent::Gemini => gemini::write(home, &mut story)?,
        Agent::Astra => astra::write(home, &mut story)?,
    }
    story.write_files(&home.join(SHOP))?;
    Ok(story.totals)
}
