//! Cutting a JSON value to a size: problems first, then bulk, and last the answer itself.

use serde::Serialize;
use serde_json::{Map, Value};

/// A value this small is never cut, so that ids and labels stay whole.
const SMALL: usize = 600;
/// As [`SMALL`], within bulk.
const SMALL_BULK: usize = 200;
/// About what an entry of `cuts` takes.
const CUT_BYTES: usize = 64;
/// A long list shows about this many items before any one of them takes more room.
const FEWEST_ITEMS: usize = 8;
/// The problems of a reply that does not fit take at most this fraction of it.
const PROBLEMS_SHARE: usize = 20;

/// A list or a text that lost its end.
#[derive(Debug, Serialize)]
pub struct Cut {
    part: String,
    /// The index of the first item, or byte, that is left out.
    offset: usize,
    total: usize,
}

/// Makes the smaller copy of one value.
pub struct Fitter<'a> {
    /// The keys whose values get only the room that the rest leaves.
    bulk: &'a [&'a str],
    pub cuts: Vec<Cut>,
}

/// Where a value is in the reply.
#[derive(Clone, Default)]
pub struct Place {
    pub pointer: String,
    /// How many of its items or bytes were left out before it.
    pub start: usize,
    /// Whether it is bulk or within bulk, and so can be cut to nothing.
    pub in_bulk: bool,
}

impl Place {
    fn of(&self, token: &str, is_bulk: bool) -> Self {
        let pointer = format!("{}/{}", self.pointer, token.replace('~', "~0").replace('/', "~1"));
        Self { pointer, start: 0, in_bulk: self.in_bulk || is_bulk }
    }
}

/// The bytes that a value asks for.
#[derive(Clone, Copy)]
struct Claim {
    /// With its bulk cut as far as it goes.
    lean: usize,
    whole: usize,
}

impl<'a> Fitter<'a> {
    pub fn new(bulk: &'a [&'a str]) -> Self {
        Self { bulk, cuts: Vec::new() }
    }

    /// A copy of `value` that takes about `room` bytes with its cuts.
    pub fn fit(&mut self, value: &Value, room: usize, place: &Place) -> Value {
        let small = if place.in_bulk { SMALL_BULK } else { SMALL };
        if size(value, room.max(small)) <= room.max(small) {
            return value.clone();
        }
        let (copy, kept, total) = match value {
            Value::String(text) => {
                let start = start_of(text, room.saturating_sub(CUT_BYTES).max(small));
                (start.into(), start.len(), text.len())
            }
            Value::Array(items) => {
                let copies = self.items(items, room.saturating_sub(CUT_BYTES), place);
                let kept = copies.len();
                (copies.into(), kept, items.len())
            }
            Value::Object(fields) => return self.fields(fields, room, place).into(),
            _ => return value.clone(),
        };
        if kept < total {
            let (offset, total) = (place.start + kept, place.start + total);
            self.cuts.push(Cut { part: place.pointer.clone(), offset, total });
        }
        copy
    }

    /// The first of `items` that fit.
    fn items(&mut self, items: &[Value], mut room: usize, place: &Place) -> Vec<Value> {
        let fair = (room / FEWEST_ITEMS).max(3 * SMALL);
        let (mut claims, mut needed) = (Vec::new(), 0);
        for item in items {
            let claim = self.claim(item, false, room);
            needed += claim.lean.min(fair) + 1;
            if needed > room && !claims.is_empty() {
                break;
            }
            claims.push(claim);
        }
        let mut copies = Vec::new();
        for (item, share) in items.iter().zip(share_out(&claims, room.saturating_sub(claims.len())))
        {
            let earlier_cuts = self.cuts.len();
            let copy =
                self.fit(item, share, &place.of(&(place.start + copies.len()).to_string(), false));
            let used = size(&copy, room) + 1 + (self.cuts.len() - earlier_cuts) * CUT_BYTES;
            if used > room && (place.in_bulk || !copies.is_empty()) {
                self.cuts.truncate(earlier_cuts);
                break;
            }
            room = room.saturating_sub(used);
            copies.push(copy);
        }
        copies
    }

    /// All of `fields`. Small ones take what they need, and the large ones share what is left.
    fn fields(
        &mut self,
        fields: &Map<String, Value>,
        room: usize,
        at: &Place,
    ) -> Map<String, Value> {
        let (mut claims, mut keys) = (Vec::new(), 1);
        for (key, field) in fields {
            let claim = self.claim(field, self.is_bulk(key), room);
            let is_problems = at.pointer.is_empty() && key == "problems";
            let most = if is_problems { (room / PROBLEMS_SHARE).max(SMALL) } else { usize::MAX };
            claims.push(Claim { lean: claim.lean.min(most), whole: claim.whole.min(most) });
            keys += key_size(key);
        }
        let mut copies = Map::new();
        for ((key, field), share) in
            fields.iter().zip(share_out(&claims, room.saturating_sub(keys)))
        {
            copies.insert(key.clone(), self.fit(field, share, &at.of(key, self.is_bulk(key))));
        }
        copies
    }

    fn is_bulk(&self, key: &str) -> bool {
        self.bulk.contains(&key)
    }

    /// What `value` asks for, which is exact up to `most`.
    fn claim(&self, value: &Value, is_bulk: bool, most: usize) -> Claim {
        let whole = size(value, most);
        Claim { lean: self.lean_size(value, is_bulk, most).min(whole), whole }
    }

    fn lean_size(&self, value: &Value, is_bulk: bool, most: usize) -> usize {
        match value {
            Value::Object(fields) => {
                let field = |(key, field): (&String, _)| {
                    key_size(key) + self.lean_size(field, is_bulk || self.is_bulk(key), most)
                };
                sum_up_to(most, &mut fields.iter().map(field))
            }
            _ if is_bulk && size(value, SMALL_BULK) > SMALL_BULK => {
                CUT_BYTES + if value.is_string() { SMALL_BULK } else { 0 }
            }
            Value::Array(items) => {
                sum_up_to(most, &mut items.iter().map(|item| 1 + self.lean_size(item, false, most)))
            }
            _ => size(value, most),
        }
    }
}

/// The share of `room` for each claim. Bulk gets some only once all else is whole.
fn share_out(claims: &[Claim], room: usize) -> Vec<usize> {
    let lean: Vec<usize> = claims.iter().map(|claim| claim.lean).collect();
    let mut shares = evenly(&lean, room);
    let spare = room - shares.iter().sum::<usize>();
    let more: Vec<usize> = claims.iter().zip(&shares).map(|(it, has)| it.whole - has).collect();
    shares.iter_mut().zip(evenly(&more, spare)).for_each(|(share, more)| *share += more);
    shares
}

/// Equal shares of `room`, but for those who want less.
fn evenly(wants: &[usize], mut room: usize) -> Vec<usize> {
    let mut order: Vec<(usize, usize)> = wants.iter().copied().zip(0..).collect();
    order.sort_unstable();
    let mut shares = vec![0; wants.len()];
    for (served, (want, index)) in order.into_iter().enumerate() {
        shares[index] = want.min(room / (wants.len() - served));
        room -= shares[index];
    }
    shares
}

/// The length of `value` as compact JSON, or some length over `most` if it is that long.
pub fn size(value: &Value, most: usize) -> usize {
    match value {
        Value::String(text) if text.len() > most => text.len(),
        Value::String(text) => 2 + text.bytes().map(escaped_size).sum::<usize>(),
        Value::Array(items) => sum_up_to(most, &mut items.iter().map(|item| 1 + size(item, most))),
        Value::Object(fields) => sum_up_to(
            most,
            &mut fields.iter().map(|(key, field)| key_size(key) + size(field, most)),
        ),
        scalar => scalar.to_string().len(),
    }
}

/// The size of a list or an object, from those of its members with their commas.
fn sum_up_to(most: usize, members: &mut dyn Iterator<Item = usize>) -> usize {
    let mut sum = 1;
    while sum <= most
        && let Some(member) = members.next()
    {
        sum += member;
    }
    sum.max(2)
}

/// With its quotes, its colon and a comma.
fn key_size(key: &str) -> usize {
    4 + key.bytes().map(escaped_size).sum::<usize>()
}

fn escaped_size(byte: u8) -> usize {
    match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' | 0x08 | 0x0C => 2,
        ..b' ' => 6,
        _ => 1,
    }
}

/// The longest start of `text` that takes at most `room` bytes within a JSON string.
fn start_of(text: &str, room: usize) -> &str {
    let mut used = 0;
    let end = text.bytes().position(|byte| {
        used += escaped_size(byte);
        used > room
    });
    &text[..text.floor_char_boundary(end.unwrap_or(text.len()))]
}
