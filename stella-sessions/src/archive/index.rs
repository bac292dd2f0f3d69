//! Keeping a list of sessions, with the entries that its agent has dropped.

use std::io;
use std::path::Path;

use foldhash::HashSet;
use serde_json::Value;

use super::inputs::Input;
use super::{Needs, Step, file};
use crate::records::{Version, json, read_small};

pub(super) fn needs(input: &Input, key: &str, archive: &Path) -> io::Result<Needs> {
    let copy = archive.join(&input.to);
    if Version::at(&copy).ok().is_none_or(|kept| Version::at(&input.from).ok() == Some(kept)) {
        return file::needs(input, archive);
    }
    let (old, new) = (read_small(&copy)?, read_small(&input.from)?);
    let content = if input.from.extension().is_some_and(|it| it == "jsonl") {
        with_lines(&new, &old)
    } else {
        match [&new, &old].map(|bytes| json::parse_owned::<Value>(bytes).ok()) {
            [Some(mut list), Some(old)] => match add_entries(&mut list, old, key) {
                true => serde_json::to_vec(&list)?,
                false => new,
            },
            // It is damaged or half written, and the copy is of more use.
            [None, Some(_)] => return Ok(Needs::nothing()),
            [_, None] => return file::needs(input, archive),
        }
    };
    let to = input.to.clone();
    Ok(if content == old { Needs::nothing() } else { Needs::step(Step::Write { to, content }) })
}

/// The lines that only `old` has, and then `new`, so that a later line still wins.
fn with_lines(new: &[u8], old: &[u8]) -> Vec<u8> {
    let lines = |bytes| <[u8]>::split(bytes, |&byte| byte == b'\n').filter(|line| !line.is_empty());
    let current = HashSet::from_iter(lines(new));
    let dropped = lines(old).filter(|line| !current.contains(line));
    dropped.flat_map(|line| [line, b"\n"]).chain([new]).collect::<Vec<_>>().concat()
}

/// Adds to `new` the entries that only `old` has, and says whether there were any.
fn add_entries(new: &mut Value, old: Value, key: &str) -> bool {
    match (new, old) {
        (Value::Array(new), Value::Array(mut old)) => {
            let name = |entry: &Value| entry.get(key).unwrap_or(entry).to_string();
            let current = HashSet::from_iter(new.iter().map(name));
            old.retain(|entry| !current.contains(&name(entry)));
            let has_dropped = !old.is_empty();
            new.splice(..0, old);
            has_dropped
        }
        (Value::Object(new), Value::Object(old)) => {
            let each = old.into_iter().map(|(name, old)| match new.get_mut(&name) {
                Some(new) => add_entries(new, old, key),
                None => new.insert(name, old).is_none(),
            });
            each.filter(|&has_dropped| has_dropped).count() > 0
        }
        _ => false,
    }
}
