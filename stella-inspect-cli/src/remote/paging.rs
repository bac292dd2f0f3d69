//! Keeping any reply within a size, and handing out the rest on request.
//!
//! It works on a reply's JSON, so that one rule pages every list and every text of every question.
//! A reply that fits is untouched. In one that does not, long lists and texts lose their ends, and
//! `cuts` names each by its JSON pointer, to be asked for as `part` from `offset`.

use std::io;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json;
use crate::error::{Error, Result};

/// A value this small is never cut, so that ids and labels stay whole.
const SMALL: usize = 600;
/// A long list shows at least this many items before any one of them takes more room.
const FEWEST_ITEMS: usize = 8;

/// Which piece of a reply is wanted.
#[derive(Clone, Debug, Default, Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct Page {
    /// To get the rest of a cut reply: the `part` of one of its `cuts`, with the same other arguments
    pub part: Option<String>,
    /// The `offset` of that cut
    pub offset: usize,
    /// About how large the reply may be
    pub max_bytes: Option<usize>,
}

/// A list or a text that lost its end.
#[derive(Debug, Serialize)]
struct Cut {
    part: String,
    /// The index of the first item, or byte, that is left out.
    offset: usize,
    total: usize,
}

/// One list or text of a reply, from an offset on.
#[derive(Debug, Serialize)]
struct Part<'a> {
    schema_version: Value,
    part: &'a str,
    offset: usize,
    value: Value,
    problems: [(); 0],
}

impl Page {
    /// This page, with a size if it names none.
    pub fn within(self, bytes: usize) -> Self {
        Self { max_bytes: self.max_bytes.or(Some(bytes)), ..self }
    }

    /// The piece of `reply` that this page names.
    pub fn of(&self, mut reply: Value) -> Result<Value> {
        let (room, mut cuts) = (self.max_bytes.unwrap_or(usize::MAX), Vec::new());
        match &self.part {
            None => fit(&mut reply, room, "", 0, &mut cuts),
            Some(part) => {
                let value =
                    reply.pointer_mut(part).and_then(|value| rest(value.take(), self.offset));
                let mut value = value.ok_or_else(|| {
                    Error::usage(format!(
                        "the reply has no part `{part}` at offset {}",
                        self.offset
                    ))
                })?;
                fit(&mut value, room, part, self.offset, &mut cuts);
                let schema_version = reply.get("schema_version").cloned().unwrap_or_default();
                reply =
                    json(Part { schema_version, part, offset: self.offset, value, problems: [] })?;
            }
        }
        if let Some(fields) = reply.as_object_mut().filter(|_| !cuts.is_empty()) {
            let how = "This reply was cut to fit. For the rest of a list or a text, ask the same \
                       again with the `part` and `offset` of its entry in `cuts`.";
            fields.extend([("cuts".into(), json(cuts)?), ("cuts_note".into(), how.into())]);
        }
        Ok(reply)
    }
}

fn rest(value: Value, offset: usize) -> Option<Value> {
    match value {
        Value::Array(mut items) if offset <= items.len() => Some(items.split_off(offset).into()),
        Value::String(text) => text.get(offset..).map(Value::from),
        other => (offset == 0).then_some(other),
    }
}

/// Cuts `value` to about `room` bytes. It is what is at `pointer` from index `start` on.
fn fit(value: &mut Value, room: usize, pointer: &str, start: usize, cuts: &mut Vec<Cut>) {
    let mut room = room.max(SMALL);
    if size(value) <= room {
        return;
    }
    let (kept, total) = match value {
        Value::String(text) => {
            let mut used = 0;
            let end = text.char_indices().find(|&(_, c)| {
                used +=
                    if c < ' ' { 6 } else { c.len_utf8() + usize::from(matches!(c, '"' | '\\')) };
                used > room
            });
            let total = text.len();
            text.truncate(end.map_or(total, |(at, _)| at));
            (text.len(), total)
        }
        Value::Array(items) => {
            let (total, share) = (items.len(), room / items.len().clamp(1, FEWEST_ITEMS));
            let mut kept = 0;
            for item in items.iter_mut() {
                let earlier_cuts = cuts.len();
                fit(
                    item,
                    share.max(4 * SMALL).min(room),
                    &format!("{pointer}/{}", start + kept),
                    0,
                    cuts,
                );
                let needed = size(item) + 1;
                if needed > room && kept > 0 {
                    cuts.truncate(earlier_cuts);
                    break;
                }
                room = room.saturating_sub(needed);
                kept += 1;
            }
            items.truncate(kept);
            (kept, total)
        }
        Value::Object(fields) => {
            // Small fields take what they need, and the large ones share what is left.
            let mut fields: Vec<_> = fields.iter_mut().collect();
            fields.sort_by_cached_key(|(_, field)| size(field));
            for (left, (name, field)) in (1..=fields.len()).rev().zip(fields) {
                let token = name.replace('~', "~0").replace('/', "~1");
                fit(field, room / left, &format!("{pointer}/{token}"), 0, cuts);
                room = room.saturating_sub(size(field) + name.len() + 4);
            }
            return;
        }
        _ => return,
    };
    if kept < total {
        cuts.push(Cut { part: pointer.to_owned(), offset: start + kept, total: start + total });
    }
}

/// The length of `value` as compact JSON.
fn size(value: &Value) -> usize {
    struct Counter(usize);

    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let mut counter = Counter(0);
    serde_json::to_writer(&mut counter, value).map_or(usize::MAX, |()| counter.0)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn following_every_cut_gives_the_whole_reply_in_small_pieces() {
        let rows: Vec<_> =
            (0..300).map(|n| json!({"n": n, "text": "é\"\n".repeat(n * n / 9)})).collect();
        let whole = json!({"schema_version": 1, "rows": rows, "a/b": "x".repeat(90_000)});
        let page = |part: Option<&str>, offset| {
            let page = Page { part: part.map(String::from), offset, max_bytes: Some(30_000) };
            let mut piece = page.of(whole.clone()).unwrap();
            assert!(size(&piece) < 33_000, "{}", size(&piece));
            let fields = piece.as_object_mut().unwrap();
            fields.remove("cuts_note");
            (
                fields.remove("cuts").map_or(Vec::new(), |cuts| cuts.as_array().unwrap().clone()),
                piece,
            )
        };
        let (mut cuts, mut joined) = page(None, 0);
        while let Some(cut) = cuts.pop() {
            let part = cut["part"].as_str().unwrap();
            let (more, piece) = page(Some(part), cut["offset"].as_u64().unwrap() as usize);
            match (joined.pointer_mut(part).unwrap(), &piece["value"]) {
                (Value::Array(items), Value::Array(rest)) => items.extend_from_slice(rest),
                (Value::String(text), Value::String(rest)) => text.push_str(rest),
                _ => panic!("{part} changed its type"),
            }
            cuts.extend(more);
        }
        assert_eq!(joined, whole);
    }

    #[test]
    fn a_reply_that_fits_is_untouched_and_a_wrong_part_is_refused() {
        let reply = json!({"rows": ["é"]});
        assert_eq!(Page::default().within(1000).of(reply.clone()).unwrap(), reply);
        for (part, offset) in [("/nope", 0), ("/rows", 2), ("/rows/0", 1)] {
            let page = Page { part: Some(part.into()), offset, max_bytes: None };
            assert!(page.of(reply.clone()).is_err());
        }
    }
}
