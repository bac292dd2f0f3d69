//! The value of `usage --by`.

use std::fmt;
use std::str::FromStr;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use stella_tendencies::usage::By;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Grouping {
    #[default]
    Day,
    Week,
    Month,
    Block,
    Model,
    Agent,
    Workspace,
    Folder,
    Branch,
    Session,
    Turn,
    Call,
}

/// One grouping or two, written `day` or `day,model`.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Groupings {
    pub first: Grouping,
    pub second: Option<Grouping>,
}

impl Groupings {
    pub fn has(self, grouping: Grouping) -> bool {
        self.first == grouping || self.second == Some(grouping)
    }

    /// The grouping that a row says more about, such as a session's title or a block's agent.
    pub fn detailed(self) -> Option<Grouping> {
        let all = [Grouping::Call, Grouping::Turn, Grouping::Session, Grouping::Block];
        all.into_iter().find(|&grouping| self.has(grouping) && !self.has(Grouping::Agent))
    }
}

impl FromStr for Groupings {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        use Grouping::{Agent, Call, Session, Turn};
        let parse = |word: &str| {
            Grouping::from_str(word.trim(), false).map_err(|_| {
                let all =
                    Vec::from_iter(Grouping::value_variants().iter().map(Grouping::to_string));
                format!("`{word}` is none of {}", all.join(", "))
            })
        };
        let (first, second) = match text.split(',').collect::<Vec<_>>()[..] {
            [only] => return Ok(Self { first: parse(only)?, second: None }),
            [first, second] => (parse(first)?, parse(second)?),
            _ => return Err("give one grouping or two, as in day,model".into()),
        };
        let is_nested = [first, second].iter().all(|it| matches!(it, Agent | Session | Turn));
        if first == second || first == Call || second == Call || is_nested {
            return Err(format!("{first} and {second} give the rows of one of them alone"));
        }
        Ok(Self { first, second: Some(second) })
    }
}

impl fmt::Display for Grouping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| f.write_str(value.get_name()))
    }
}

impl fmt::Display for Groupings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.first)?;
        self.second.map_or(Ok(()), |second| write!(f, ",{second}"))
    }
}

impl TryFrom<String> for Groupings {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Groupings> for String {
    fn from(by: Groupings) -> Self {
        by.to_string()
    }
}

impl From<Grouping> for By {
    fn from(by: Grouping) -> Self {
        match by {
            Grouping::Day => Self::Day,
            Grouping::Week => Self::Week,
            Grouping::Month => Self::Month,
            Grouping::Block => Self::Block,
            Grouping::Model => Self::Model,
            Grouping::Agent => Self::Agent,
            Grouping::Workspace => Self::Project,
            Grouping::Folder => Self::Workspace,
            Grouping::Branch => Self::Branch,
            Grouping::Session => Self::Session,
            Grouping::Turn => Self::Turn,
            Grouping::Call => Self::Call,
        }
    }
}
