//! Git's C-style quoting of paths.

/// A byte, and the letter that stands for it after a backslash.
const ESCAPES: [(u8, u8); 9] = [
    (0x07, b'a'),
    (0x08, b'b'),
    (b'\t', b't'),
    (b'\n', b'n'),
    (0x0B, b'v'),
    (0x0C, b'f'),
    (b'\r', b'r'),
    (b'"', b'"'),
    (b'\\', b'\\'),
];

/// `prefix` and `path`, in quotes if any byte needs an escape.
pub(super) fn quoted(prefix: &str, path: &[u8]) -> String {
    let mut text = prefix.to_owned();
    for &byte in path {
        match ESCAPES.iter().find(|escape| escape.0 == byte) {
            Some(&(_, letter)) => text.extend(['\\', char::from(letter)]),
            None if (b' '..=b'~').contains(&byte) => text.push(char::from(byte)),
            None => text.push_str(&format!("\\{byte:03o}")),
        }
    }
    if text.len() == prefix.len() + path.len() { text } else { format!("\"{text}\"") }
}

/// The path that `text` spells whole, quoted or not. `None` if its quoting is broken.
pub(super) fn unquoted(text: &[u8]) -> Option<Vec<u8>> {
    let Some(inner) = text.strip_prefix(b"\"") else {
        return Some(text.to_vec());
    };
    let mut rest = inner.strip_suffix(b"\"")?;
    let mut path = Vec::with_capacity(rest.len());
    loop {
        let (byte, width) = match *rest {
            [] => return Some(path),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), 4)
            }
            [b'\\', letter, ..] => (ESCAPES.iter().find(|escape| escape.1 == letter)?.0, 2),
            [b'\\' | b'"', ..] => return None,
            [byte, ..] => (byte, 1),
        };
        path.push(byte);
        rest = &rest[width..];
    }
}
