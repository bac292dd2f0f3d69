//! Whether a new version of something holds all that the old one did.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use foldhash::HashSet;
use jiff::Timestamp;
use serde_json::Value;

use crate::records::{json, open_regular, read_small};

const BUFFER: usize = 256 << 10;

/// What became of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Change {
    /// It starts with all of its old bytes.
    Appended,
    /// It lost its end or some lines, and gained nothing.
    Shortened,
    /// It was written anew, with all that it held before.
    Extended,
    /// It lost something and gained something.
    Rewritten,
}

/// Compares `old` with the first `length` bytes of `new`.
pub(super) fn files(old: &Path, new: &Path, length: u64) -> io::Result<Change> {
    let open = |path, most| {
        Ok::<_, io::Error>(BufReader::with_capacity(BUFFER, open_regular(path)?.0.take(most)))
    };
    if let Some(change) = by_bytes(open(old, u64::MAX)?, open(new, length)?)? {
        return Ok(change);
    }
    // Only in JSON lines does a line mean something by itself.
    if old.extension().is_none_or(|it| it != "jsonl") {
        let parse = |path| json::parse_owned::<Value>(&read_small(path).ok()?).ok();
        let is_extended =
            parse(new).zip(parse(old)).is_some_and(|(new, old)| holds(&new, &old, ""));
        return Ok(if is_extended { Change::Extended } else { Change::Rewritten });
    }
    let hasher = RandomState::new();
    let lines = |file: BufReader<_>| -> io::Result<HashSet<u64>> {
        file.split(b'\n').map(|line| Ok(hasher.hash_one(line?))).collect()
    };
    let (before, after) = (lines(open(old, u64::MAX)?)?, lines(open(new, length)?)?);
    Ok(match (before.is_subset(&after), after.is_subset(&before)) {
        (true, _) => Change::Extended,
        (_, true) => Change::Shortened,
        _ => Change::Rewritten,
    })
}

/// The change, if one of the two starts with the other.
fn by_bytes(mut old: impl BufRead, mut new: impl BufRead) -> io::Result<Option<Change>> {
    loop {
        let (before, after) = (old.fill_buf()?, new.fill_buf()?);
        let length = before.len().min(after.len());
        if length == 0 {
            return Ok(Some(if before.is_empty() { Change::Appended } else { Change::Shortened }));
        }
        if before[..length] != after[..length] {
            return Ok(None);
        }
        old.consume(length);
        new.consume(length);
    }
}

/// Whether `new` holds all of `old`, where both are the value of the field `name`. Lists and texts
/// may grow, counts and times may rise, and a flag or a status may change.
pub(super) fn holds(new: &Value, old: &Value, name: &str) -> bool {
    match (new, old) {
        (_, Value::Null) | (Value::Bool(_), Value::Bool(_)) => true,
        (Value::Number(new), Value::Number(old)) => new.as_f64() >= old.as_f64(),
        (Value::String(new), Value::String(old)) => {
            let time = |text: &str| text.parse::<Timestamp>().ok();
            new.starts_with(old) || name == "status" || time(old).is_some() && time(new) > time(old)
        }
        (Value::Array(new), Value::Array(old)) => {
            let mut rest = new.iter();
            old.iter().all(|old| rest.any(|new| holds(new, old, name)))
        }
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(name, old)| holds(new.get(name).unwrap_or(&Value::Null), old, name))
        }
        _ => false,
    }
}
