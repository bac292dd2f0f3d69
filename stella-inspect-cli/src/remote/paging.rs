//! Keeping any reply within a size, and handing out the rest on request.
//!
//! It works on a reply's JSON, so that one rule pages every list and every text of every question.
//! A reply that fits is untouched. In one that does not, long lists and texts lose their ends, and
//! `cuts` names each by its JSON pointer, to be asked for as `part` from `offset`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::fit::{Fitter, Place, size};
use super::json;
use crate::error::{Error, Result};

const HOW_TO_GO_ON: &str = "This reply was cut to fit. For the rest of a list or a text, ask the \
                            same again with the `part` and `offset` of its entry in `cuts`.";

/// Which piece of a reply is wanted.
#[derive(Clone, Debug, Default, Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct Page {
    /// To get the rest of a cut reply: the `part` of one of its `cuts`, with the same other arguments
    pub part: Option<String>,
    /// The `offset` of that cut
    pub offset: usize,
    /// How large the reply may be
    pub max_bytes: Option<usize>,
}

/// One list or text of a reply, from an offset on.
#[derive(Debug, Serialize)]
struct Part<'a> {
    schema_version: &'a Value,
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

    /// The piece of `reply` that this page names. The values of the keys in `bulk` are cut first.
    pub fn of(&self, mut reply: Value, bulk: &[&str]) -> Result<Value> {
        let most = self.max_bytes.unwrap_or(usize::MAX);
        let Some(part) = &self.part else {
            if size(&reply, most) <= most {
                return Ok(reply);
            }
            return cut_to(most, &reply, &Place::default(), bulk, &Ok);
        };
        let offset = self.offset;
        let value = reply.pointer_mut(part).and_then(|value| rest(value.take(), offset));
        let value = value.ok_or_else(|| {
            Error::usage(format!("the reply has no part `{part}` at offset {offset}"))
        })?;
        let schema_version = &reply["schema_version"];
        let place = Place { pointer: part.clone(), start: offset, in_bulk: false };
        cut_to(most, &value, &place, bulk, &|value| {
            json(Part { schema_version, part, offset, value, problems: [] })
        })
    }
}

/// The reply that `wrap` makes of `value`, in `most` bytes with its cuts. It is larger only if that
/// is too little for the keys and the small values.
fn cut_to(
    most: usize,
    value: &Value,
    place: &Place,
    bulk: &[&str],
    wrap: &dyn Fn(Value) -> Result<Value>,
) -> Result<Value> {
    let mut room = most;
    loop {
        let mut fitter = Fitter::new(bulk);
        let mut reply = wrap(fitter.fit(value, room, place))?;
        if let Some(fields) = reply.as_object_mut().filter(|_| !fitter.cuts.is_empty()) {
            fields.insert("cuts".to_owned(), json(&fitter.cuts)?);
            fields.insert("cuts_note".to_owned(), HOW_TO_GO_ON.into());
        }
        let excess = size(&reply, usize::MAX).saturating_sub(most);
        if excess == 0 || room == 0 {
            return Ok(reply);
        }
        room = room.saturating_sub(excess.max(most / 50));
    }
}

fn rest(value: Value, offset: usize) -> Option<Value> {
    match value {
        Value::Array(mut items) if offset <= items.len() => Some(items.split_off(offset).into()),
        Value::String(text) => text.get(offset..).map(Value::from),
        other => (offset == 0).then_some(other),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const MOST: usize = 16_000;

    fn page(whole: &Value, part: Option<&str>, offset: usize) -> Value {
        let page = Page { part: part.map(String::from), offset, max_bytes: Some(MOST) };
        let piece = page.of(whole.clone(), &["hunks", "output"]).unwrap();
        assert!(piece.to_string().len() <= MOST, "{part:?}: {}", piece.to_string().len());
        piece
    }

    fn problems() -> Value {
        json!(vec![json!({"path": "a".repeat(100), "message": "b".repeat(100)}); 200])
    }

    #[test]
    fn following_every_cut_gives_the_whole_reply_in_small_pieces() {
        let row = |n: usize| {
            let hunks = vec![json!({"lines": vec!["\u{1}"; n * 9]}); n % 4];
            json!({"text": "é\"\n".repeat(n * n), "hunks": hunks, "output": "x".repeat(n * 7)})
        };
        let rows: Vec<_> = (0..60).map(row).collect();
        let whole = json!({"rows": rows, "a/b": "x".repeat(90_000), "problems": problems()});
        let without_cuts = |mut piece: Value| {
            let fields = piece.as_object_mut().unwrap();
            fields.remove("cuts_note");
            (fields.remove("cuts").map_or(vec![], |it| it.as_array().unwrap().clone()), piece)
        };
        let (mut cuts, mut joined) = without_cuts(page(&whole, None, 0));
        while let Some(cut) = cuts.pop() {
            let (part, offset) = (cut["part"].as_str().unwrap(), cut["offset"].as_u64().unwrap());
            let (more, piece) = without_cuts(page(&whole, Some(part), offset as usize));
            match (joined.pointer_mut(part).unwrap(), &piece["value"]) {
                (Value::Array(items), Value::Array(rest)) => items.extend_from_slice(rest),
                (Value::String(text), Value::String(rest)) => text.push_str(rest),
                _ => panic!("{part} changed its type"),
            }
            cuts.extend(more);
        }
        assert!(joined == whole);
    }

    #[test]
    fn problems_and_bulk_are_cut_before_the_answer() {
        let file = |n| json!({"path": format!("{n:0300}"), "hunks": vec!["a line"; 900]});
        let files: Vec<_> = (0..30).map(file).collect();
        let piece = page(&json!({"files": files, "problems": problems()}), None, 0);
        assert_eq!(piece["files"][29]["path"], files[29]["path"]);
        let cuts = piece["cuts"].as_array().unwrap();
        assert_eq!(cuts[30..], [json!({"part": "/problems", "offset": 3, "total": 200})]);
    }

    #[test]
    fn a_reply_that_just_fits_is_untouched() {
        let mut reply = json!({"n": [1.5, null, true, [], {}], "\t": "é\"\u{1}\n", "rest": ""});
        reply["rest"] = "x".repeat(MOST - reply.to_string().len()).into();
        assert!(page(&reply, None, 0) == reply);
        reply["n"][0] = 1.25.into();
        assert_eq!(page(&reply, None, 0)["cuts"][0]["part"], "/rest");
    }

    #[test]
    fn a_wrong_part_is_refused() {
        for (part, offset) in [("/nope", 0), ("/rows", 2), ("/rows/0", 1)] {
            let page = Page { part: Some(part.into()), offset, max_bytes: None };
            assert!(page.of(json!({"rows": ["é"]}), &[]).is_err());
        }
    }
}
