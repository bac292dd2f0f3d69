//! The form of JSON that the program hashes: compact, with sorted keys.

use crate::records::scan::{Raw, Scanner};
use crate::records::sha256_hex;

/// A value that is nested deeper is kept as it is written.
const DEEPEST: usize = 256;

pub(super) fn text(value: Raw<'_>) -> String {
    let mut bytes = Vec::with_capacity(value.bytes().len());
    write(value, DEEPEST, &mut bytes);
    String::from_utf8(bytes).unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into())
}

/// The hash that names `value`, in hex.
pub(super) fn hash(value: Raw<'_>) -> String {
    let mut bytes = Vec::with_capacity(value.bytes().len());
    write(value, DEEPEST, &mut bytes);
    sha256_hex(&bytes)
}

/// The hashes that can name a message. Content that is a string is hashed as one block of text.
pub(super) fn message_hashes(message: Raw<'_>) -> impl Iterator<Item = String> {
    let (role, content) = (message.get("role").bytes(), message.get("content").bytes());
    let as_block = content.starts_with(b"\"").then(|| {
        let parts =
            [br#"{"role":"#, role, br#","content":[{"type":"text","text":"#, content, b"}]}"];
        hash(Raw::new(&parts.concat()))
    });
    as_block.into_iter().chain(std::iter::once_with(move || hash(message)))
}

fn write(value: Raw<'_>, depth: usize, out: &mut Vec<u8>) {
    match value.bytes() {
        [b'{', ..] if depth > 0 => {
            let mut members = Vec::new();
            let _ = Scanner::new(value.bytes())
                .object(|key, scanner| scanner.value().map(|value| members.push((key, value))));
            let quoted = |(key, value)| ([&b"\""[..], key, b"\""].concat(), value);
            let mut members: Vec<_> = members.into_iter().map(quoted).collect();
            members.sort_by(|a, b| Raw::new(&a.0).text().cmp(&Raw::new(&b.0).text()));
            write_all(*b"{}", members, out, |(key, value), out| {
                write_string(Raw::new(&key), out);
                out.push(b':');
                write(value, depth - 1, out);
            });
        }
        [b'[', ..] if depth > 0 => {
            write_all(*b"[]", value.items(), out, |item, out| write(item, depth - 1, out));
        }
        [b'"', ..] => write_string(value, out),
        other => out.extend(other),
    }
}

fn write_all<T>(
    brackets: [u8; 2],
    items: Vec<T>,
    out: &mut Vec<u8>,
    each: impl Fn(T, &mut Vec<u8>),
) {
    out.push(brackets[0]);
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        each(item, out);
    }
    out.push(brackets[1]);
}

/// Only these two escapes have another spelling, which a tool that rewrote the file may have used.
fn write_string(string: Raw<'_>, out: &mut Vec<u8>) {
    let bytes = string.bytes();
    let mut escapes = memchr::memchr_iter(b'\\', bytes);
    let may_differ = escapes.any(|at| matches!(bytes.get(at + 1), Some(b'u' | b'/')));
    match may_differ.then(|| serde_json::to_vec(&string.text()?).ok()).flatten() {
        Some(respelled) => out.extend(respelled),
        None => out.extend(bytes),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spacing_order_and_escapes_do_not_matter() {
        let value = Raw::new(br#"{ "b": [1.5, {"\u00e9": "\/\u001b\n"}], "a b": null, "a": "" }"#);
        assert_eq!(text(value), r#"{"a":"","a b":null,"b":[1.5,{"é":"/\u001b\n"}]}"#);
        assert_eq!(&hash(Raw::new(b"{ }"))[..16], "44136fa355b3678a");
    }
}
