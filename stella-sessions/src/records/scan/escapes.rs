//! Decoding the content of a JSON string.

use super::lanes::{first, is};

const WINDOW: usize = 32;
const LONGEST_ESCAPE: usize = br"\u0000".len();

/// The text of a string with this content, in one allocation. `None` leaves it to the full parser:
/// it has a surrogate, or something to repair.
pub(super) fn decode(mut rest: &[u8]) -> Option<String> {
    let mut text = Vec::with_capacity(rest.len());
    loop {
        // Copying a whole window and taking back the excess is quicker than an exact copy.
        let escape = match rest.first_chunk::<WINDOW>() {
            Some(window) => {
                text.extend_from_slice(window);
                let Some(at) = first(window, is(b'\\')) else {
                    rest = &rest[WINDOW..];
                    continue;
                };
                text.truncate(text.len() - WINDOW + at);
                &rest[at..]
            }
            None => {
                let at = rest.iter().position(|&byte| byte == b'\\');
                text.extend_from_slice(&rest[..at.unwrap_or(rest.len())]);
                let Some(at) = at else { return String::from_utf8(text).ok() };
                &rest[at..]
            }
        };
        let byte = match *escape.get(1)? {
            b'n' => b'\n',
            b't' => b'\t',
            b'r' => b'\r',
            itself @ (b'"' | b'\\' | b'/') => itself,
            b'u' => {
                let add = |sum, &digit| Some(sum * 16 + char::from(digit).to_digit(16)?);
                let unit = escape.get(2..LONGEST_ESCAPE)?.iter().try_fold(0, add)?;
                text.extend_from_slice(char::from_u32(unit)?.encode_utf8(&mut [0; 4]).as_bytes());
                rest = &escape[LONGEST_ESCAPE..];
                continue;
            }
            _ => return None,
        };
        text.push(byte);
        rest = &escape[2..];
    }
}

/// Less than `most` bytes from the start of `content`, cut within no character and no escape.
/// `None` if it has no more than that, or no place to cut it.
pub(super) fn start(content: &[u8], most: usize) -> Option<&[u8]> {
    content.get(most)?;
    let end = (LONGEST_ESCAPE..most).rev().find(|&end| {
        let starts_character = content[end] & 0xC0 != 0x80;
        starts_character && !content[end - LONGEST_ESCAPE..end].contains(&b'\\')
    });
    Some(&content[..end?])
}
