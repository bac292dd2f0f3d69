//! The names of sessions, turns and calls: as they are printed, and as they are typed.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use crate::Error;

/// A colon within an id, as an address spells it.
const COLON: &str = "%3A";

/// The whole name of a session, a turn or a call. It prints and serialises as
/// `SESSION[:TURN[:CALL]]`, which parses as a [`Target`]. A colon within the id is spelt `%3A`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Address {
    /// The session's id.
    pub session: String,
    /// The turn's number.
    pub turn: Option<u32>,
    /// The call's number within the turn.
    pub call: Option<u32>,
}

impl Address {
    /// The address of a session.
    pub fn session(id: &str) -> Self {
        Self { session: id.to_owned(), turn: None, call: None }
    }

    /// The address of a turn.
    pub fn turn(session: &str, turn: u32) -> Self {
        Self { turn: Some(turn), ..Self::session(session) }
    }

    /// The address of a call, or of its turn if `call` is `None`.
    pub fn call(session: &str, turn: u32, call: impl Into<Option<u32>>) -> Self {
        Self { call: call.into(), ..Self::turn(session, turn) }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if is_path(&self.session) {
            f.write_str(&self.session)?;
        } else {
            f.write_str(&self.session.replace(':', COLON))?;
        }
        if self.turn.is_none() && is_number(&self.session) {
            // Bare digits would name an execution.
            return f.write_str(":");
        }
        [self.turn, self.call].into_iter().flatten().try_for_each(|n| write!(f, ":{n}"))
    }
}

impl Serialize for Address {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// What a person types to name a session, a turn or a call.
///
/// ```
/// use stella_sessions::{Position, Target};
///
/// assert_eq!("16".parse::<Target>()?, Target::Execution(16));
/// assert_eq!(
///     "bf38a956:last:2".parse::<Target>()?,
///     Target::Session {
///         name: "bf38a956".into(),
///         turn: Some(Position::Last),
///         call: Some(Position::Number(2)),
///     },
/// );
/// # Ok::<(), stella_sessions::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// A bare integer: a Stella execution id, which names a turn.
    Execution(i64),
    /// `SESSION`, `SESSION:TURN` or `SESSION:TURN:CALL`.
    Session {
        /// `last`, an id, the start or end of one, or the path of a transcript.
        name: String,
        /// The turn.
        turn: Option<Position>,
        /// The call within the turn.
        call: Option<Position>,
    },
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let bad = |why| Error::BadTarget { target: text.to_owned(), why };
        if is_number(text) {
            return text.parse().map(Self::Execution).map_err(|_| bad("the number is too large"));
        }
        // Positions are taken from the right, since a path can hold a colon.
        let mut name = text.strip_suffix(':').unwrap_or(text);
        let mut positions = Vec::new();
        while let Some((before, after)) = name.rsplit_once(':') {
            positions.push(match after.parse() {
                Ok(0) => return Err(bad("turns and calls count from 1")),
                Ok(number) if is_number(after) => Position::Number(number),
                _ if after == "last" => Position::Last,
                _ if after.contains(['/', '\\', '.']) => break,
                _ => return Err(bad("a turn or a call is a number or `last`")),
            });
            name = before;
        }
        let (turn, call) = (positions.pop(), positions.pop());
        if name.is_empty() {
            Err(bad("it names no session"))
        } else if !positions.is_empty() {
            Err(bad("it has more than three parts"))
        } else {
            let name = if is_path(name) { name.to_owned() } else { name.replace(COLON, ":") };
            Ok(Self::Session { name, turn, call })
        }
    }
}

/// Which turn of a session, or which call of a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Position {
    /// The one with this number, from 1.
    Number(u32),
    /// The last one.
    Last,
}

impl Position {
    /// The item at this position.
    pub fn pick<T>(self, mut items: impl DoubleEndedIterator<Item = T>) -> Option<T> {
        match self {
            Self::Number(number) => items.nth(usize::try_from(number.checked_sub(1)?).ok()?),
            Self::Last => items.next_back(),
        }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Last => f.write_str("last"),
        }
    }
}

fn is_path(name: &str) -> bool {
    name.contains(['/', '\\'])
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn session(name: &str, turn: Option<u32>, call: Option<u32>) -> Target {
        let [turn, call] = [turn, call].map(|number| number.map(Position::Number));
        Target::Session { name: name.into(), turn, call }
    }

    #[test]
    fn every_printed_address_parses_back() {
        for id in [
            "ses-17-4",
            "12345678",
            "last-one",
            "chat:abc",
            "agent:main:7",
            "a:",
            "logs/c%3A.jsonl",
        ] {
            for (address, turn, call) in [
                (Address::session(id), None, None),
                (Address::turn(id, 3), Some(3), None),
                (Address::call(id, 3, 12), Some(3), Some(12)),
            ] {
                assert_eq!(address.to_string().parse::<Target>().unwrap(), session(id, turn, call));
            }
        }
    }

    #[test]
    fn a_path_may_hold_colons() {
        let parsed = r"C:\logs\10:30.jsonl:2".parse::<Target>().unwrap();
        assert_eq!(parsed, session(r"C:\logs\10:30.jsonl", Some(2), None));
    }

    #[test]
    fn a_malformed_target_is_refused() {
        for text in ["", ":1", "a:0", "a:x", "a:+1", "a::1", "a:1:2:3", "99999999999999999999"] {
            assert!(text.parse::<Target>().is_err(), "{text}");
        }
    }
}
