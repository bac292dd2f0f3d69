//! Decoding the content of a JSON string.

use super::lanes::{first, is};

const WINDOW: usize = 32;
const LONGEST_ESCAPE: usize = br"\u0000".len();

/// The text of a string with this content. Invalid UTF-8 and a lone surrogate become U+FFFD, and
/// what is no escape stays as it is written.
pub(super) fn decode(mut rest: &[u8]) -> String {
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
                let Some(at) = at else { break };
                &rest[at..]
            }
        };
        let (byte, length) = match escape.get(1) {
            Some(b'n') => (b'\n', 2),
            Some(b't') => (b'\t', 2),
            Some(b'r') => (b'\r', 2),
            Some(b'b') => (0x08, 2),
            Some(b'f') => (0x0C, 2),
            Some(&itself @ (b'"' | b'\\' | b'/')) => (itself, 2),
            _ => match character(escape) {
                Some((character, length)) => {
                    text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
                    rest = &escape[length..];
                    continue;
                }
                None => (b'\\', 1),
            },
        };
        text.push(byte);
        rest = &escape[length..];
    }
    String::from_utf8(text).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into())
}

/// The length of what [`decode`] gives, unless the content is damaged.
pub(super) fn decoded_len(content: &[u8]) -> Option<usize> {
    let (mut length, mut next) = (simdutf8::basic::from_utf8(content).ok()?.len(), 0);
    for at in memchr::memchr_iter(b'\\', content) {
        if at >= next {
            let (decoded, written) = match content.get(at + 1)? {
                b'n' | b't' | b'r' | b'b' | b'f' | b'"' | b'\\' | b'/' => (1, 2),
                _ => character(&content[at..]).map(|(it, written)| (it.len_utf8(), written))?,
            };
            (length, next) = (length + decoded - written, at + written);
        }
    }
    Some(length)
}

/// The character of the one or two `\uXXXX` escapes that `text` starts with, and their length.
fn character(text: &[u8]) -> Option<(char, usize)> {
    let units = [unit(text)?].into_iter().chain(unit(&text[LONGEST_ESCAPE..]));
    let character = char::decode_utf16(units).next()?.unwrap_or(char::REPLACEMENT_CHARACTER);
    Some((character, character.len_utf16() * LONGEST_ESCAPE))
}

/// The UTF-16 unit of the `\uXXXX` escape that `text` starts with.
pub(crate) fn unit(text: &[u8]) -> Option<u16> {
    let digits = text.get(..LONGEST_ESCAPE)?.strip_prefix(br"\u")?;
    digits.iter().try_fold(0, |sum, &digit| Some(sum * 16 + char::from(digit).to_digit(16)? as u16))
}

/// Whether a string in `text` may hold a control character or a wrong escape. `false` is certain.
pub(crate) fn may_be_damaged(text: &[u8]) -> bool {
    // With no early exit, the compiler turns this into vector instructions.
    text.iter().zip(text.get(1..).unwrap_or_default()).fold(false, |found, (&before, &byte)| {
        let is_usual = br#"nrt"\/"#.iter().fold(false, |is, &usual| is | (byte == usual));
        found | (byte < b' ') | (before == b'\\') & !is_usual
    })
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
