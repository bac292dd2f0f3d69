//! `inspect [TARGET]`: which question the target and its flags ask.

use clap::ValueEnum;
use stella_sessions::Target;

use crate::commands::context::{ContextQuery, Only};
use crate::commands::diff::{Base, DiffQuery};
use crate::commands::recent::RecentQuery;
use crate::commands::replay::ReplayQuery;
use crate::commands::session::SessionQuery;
use crate::error::{Error, Result};
use crate::query::Coordinates;

/// The arguments of `inspect` without a command.
#[derive(Clone, Debug, Default, PartialEq, Eq, clap::Args)]
pub struct Drill {
    /// SESSION, SESSION:TURN, SESSION:TURN:CALL, or a Stella execution id. SESSION is `last`, an
    /// id, the start or end of one, or a transcript's path; turns and calls count from 1
    target: Option<String>,
    /// Show what changed in the context since BASE: prev (the default), first or prompt
    #[arg(long, value_name = "BASE", num_args = 0..=1, default_missing_value = "prev")]
    diff: Option<String>,
    /// Compare with this call instead, in any session
    #[arg(long, value_name = "TARGET")]
    against: Option<String>,
    /// Only the messages of one role, or with `tools` the tool definitions
    #[arg(long, value_name = "ROLE")]
    only: Option<Only>,
    /// Unchanged lines around each change [default: 3]
    #[arg(long, short = 'U', value_name = "N")]
    context: Option<usize>,
    /// Mark changed words instead of whole lines
    #[arg(long)]
    word_diff: bool,
    /// One line for each message that entered, left or changed, the largest first
    #[arg(long, conflicts_with = "word_diff")]
    stat: bool,
    /// Take lines that differ only in white space as equal
    #[arg(long, short = 'w')]
    ignore_all_space: bool,
    #[command(flatten)]
    coordinates: Coordinates,
}

/// The questions of drilling down.
#[derive(Debug)]
pub enum Question {
    Recent(RecentQuery),
    Session(SessionQuery),
    Replay(ReplayQuery),
    Context(ContextQuery),
    Diff(DiffQuery),
}

impl Drill {
    /// The one of `commands` that the target may be a misspelling of.
    pub fn misspelt<'a>(&self, commands: impl Iterator<Item = &'a str>) -> Option<&'a str> {
        let target = self.target.as_deref()?;
        let distances = commands.map(|name| (strsim::damerau_levenshtein(name, target), name));
        distances.min().filter(|(distance, name)| *distance <= name.len() / 3).map(|(_, name)| name)
    }

    pub fn question(self) -> Result<Question> {
        let Self { mut target, diff, against, only, context, coordinates, .. } = self;
        let Self { word_diff, stat, ignore_all_space, .. } = self;
        if diff.is_some() || against.is_some() || word_diff || stat || ignore_all_space {
            let base =
                diff.map_or(Ok(Base::Prev), |word| Base::from_str(&word, false).or(Err(word)));
            let base = match base {
                Ok(base) => base,
                // `inspect --diff TARGET`
                Err(word) if target.is_none() => {
                    target = Some(word);
                    Base::Prev
                }
                Err(word) => {
                    return Err(Error::usage(format!("`{word}` is not a baseline")).hint(
                        "--diff takes prev, first or prompt; --against takes any other call",
                    ));
                }
            };
            if against.is_some() && base != Base::Prev {
                return Err(Error::usage("--against and a baseline both say what to compare with"));
            }
            let only = only.unwrap_or_default();
            let query = DiffQuery {
                target,
                base,
                against,
                only,
                context,
                word_diff,
                stat,
                ignore_all_space,
                coordinates,
            };
            return Ok(Question::Diff(query));
        }
        coordinates.check(target.as_deref())?;
        let wants_context = only.is_some() || coordinates.step.is_some();
        let Some(target) = target.or_else(|| wants_context.then(|| "last".to_owned())) else {
            return Ok(Question::Recent(RecentQuery));
        };
        let (names_turn, names_call) = match target.parse() {
            Ok(Target::Execution(_)) => (true, false),
            Ok(Target::Session { turn, call, .. }) => (turn.is_some(), call.is_some()),
            _ => (false, false),
        };
        Ok(if names_call || wants_context {
            Question::Context(ContextQuery { target, only: only.unwrap_or_default(), coordinates })
        } else if names_turn {
            Question::Replay(ReplayQuery { target })
        } else {
            Question::Session(SessionQuery { target })
        })
    }
}
