//! Mutations that mostly leave each line JSON. A flipped byte seldom gets past the parser.

use std::collections::BTreeMap;
use std::ops::Range;

use fastrand::Rng;
use serde_json::value::RawValue;

/// Values at the ends of their ranges, of the wrong type, or that lead elsewhere.
const ODD_VALUES: &[&str] = &[
    "null",
    "true",
    "false",
    "[]",
    "{}",
    r#""""#,
    r#""\ud800""#,
    r#""é\r\n\u0000😀""#,
    r#""../..""#,
    r#""/""#,
];
const ODD_NUMBERS: &[&str] = &[
    "0",
    "1",
    "2",
    "-1",
    "0.5",
    "1e308",
    "4294967295",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
];
const ODD_TIMES: &[&str] = &[
    r#""-009999-01-02T01:59:59Z""#,
    r#""1970-01-01T00:00:00Z""#,
    r#""9999-12-30T22:00:00.999999999Z""#,
];

/// Changes the first `size` bytes of `buffer`, and gives their new number, which is at most `most`.
pub fn mutate(buffer: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let mut rng = Rng::with_seed(seed.into());
    let mut lines: Vec<Vec<u8>> =
        buffer[..size].split(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect();
    // A run costs far more than a change, so it may as well try many.
    for _ in 0..1 << rng.u8(..6) {
        let (one, other) = (rng.usize(..lines.len()), rng.usize(..lines.len()));
        match rng.u8(..16) {
            0 if lines.len() > 1 => drop(lines.remove(one)),
            1 => lines.insert(other, lines[one].clone()),
            2 => lines.swap(one, other),
            3 if rng.bool() => lines[one] = scramble(&lines[one]),
            // Sums overflow, and ids collide, only when several records agree.
            4 => drop(change_everywhere(&mut lines, one, &mut rng)),
            5 if rng.u8(..8) == 0 => join_to_torn(&mut lines, one, &mut rng),
            _ => drop(change_value(&mut lines, one, &mut rng)),
        }
    }
    let mutated = lines.join(&b'\n');
    let size = mutated.len().min(most).min(buffer.len());
    buffer[..size].copy_from_slice(&mutated[..size]);
    size
}

/// Changes a value, and gives each line's first value under the same key the same one.
fn change_everywhere(lines: &mut [Vec<u8>], index: usize, rng: &mut Rng) -> Option<()> {
    let (key, new) = change_value(lines, index, rng).filter(|(key, _)| !key.is_empty())?;
    for line in lines {
        if let Some(field) = fields(line).into_iter().find(|field| field.key == key) {
            line.splice(field.span, new.iter().copied());
        }
    }
    Some(())
}

/// Changes one value in the line at `index`, and gives its key and what it is now.
fn change_value(lines: &mut [Vec<u8>], index: usize, rng: &mut Rng) -> Option<(String, Vec<u8>)> {
    let Field { key, span } = rng.choice(fields(&lines[index]))?;
    let old = &lines[index][span.clone()];
    let odd = |values: &[&str], rng: &mut Rng| Some(rng.choice(values)?.as_bytes().to_vec());
    let new = match (rng.u8(..8), old) {
        (0, _) => odd(ODD_VALUES, rng)?,
        (1..4, [b'0'..=b'9', ..]) => odd(ODD_NUMBERS, rng)?,
        (1..4, [b'"', _, _, _, _, b'-', .., b'Z', b'"']) => odd(ODD_TIMES, rng)?,
        (1..4, [b'"', ..]) => serde_json::to_vec(&scramble_text(old)?).ok()?,
        // Another record's value makes cycles and repeated ids.
        (choice, _) => {
            let donor = &lines[rng.usize(..lines.len())];
            let mut values = fields(donor);
            values.retain(|other| match choice {
                4 => other.span.len() == span.len(),
                5 => donor[other.span.start] == old[0],
                _ => other.key == key,
            });
            donor[rng.choice(values)?.span].to_vec()
        }
    };
    lines[index].splice(span, new.iter().copied());
    Some((key, new))
}

/// libFuzzer's own mutation, which draws on the dictionary and on the comparisons that it saw.
fn scramble(bytes: &[u8]) -> Vec<u8> {
    let most = bytes.len() + 64;
    let mut buffer = bytes.to_vec();
    buffer.resize(most, 0);
    let size = libfuzzer_sys::fuzzer_mutate(&mut buffer, bytes.len(), most);
    buffer.truncate(size);
    buffer
}

fn scramble_text(json: &[u8]) -> Option<String> {
    let text: String = serde_json::from_slice(json).ok()?;
    Some(String::from_utf8_lossy(&scramble(text.as_bytes())).into_owned())
}

/// A value in a line, at any depth, and the key that it is under.
struct Field {
    key: String,
    span: Range<usize>,
}

fn fields(line: &[u8]) -> Vec<Field> {
    let mut fields = Vec::new();
    let whole = serde_json::from_slice::<&RawValue>(line);
    let mut pending = Vec::from_iter(whole.map(|whole| (String::new(), whole)));
    while let Some((key, value)) = pending.pop() {
        let json = value.get();
        if json.starts_with('{') {
            let members = serde_json::from_str::<BTreeMap<String, &RawValue>>(json);
            pending.extend(members.unwrap_or_default());
        } else if json.starts_with('[') {
            let items = serde_json::from_str::<Vec<&RawValue>>(json).unwrap_or_default();
            pending.extend(items.into_iter().map(|item| (key.clone(), item)));
        }
        let start = json.as_ptr().addr() - line.as_ptr().addr();
        fields.push(Field { key, span: start..start + json.len() });
    }
    fields
}

/// Cuts a line short and puts the next on it, as a crash and a resume do.
fn join_to_torn(lines: &mut Vec<Vec<u8>>, at: usize, rng: &mut Rng) {
    if at + 1 < lines.len() && lines[at..=at + 1].iter().all(|line| line.starts_with(b"{")) {
        let (next, kept) = (lines.remove(at + 1), rng.usize(..=lines[at].len()));
        lines[at].splice(kept.., next);
    }
}
