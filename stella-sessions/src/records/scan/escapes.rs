//! Decoding the content of a JSON string.

use memchr::memchr;

use super::lanes::{first, is};

const WINDOW: usize = 32;
const BLOCK: usize = 64;
const LONGEST_ESCAPE: usize = br"\u0000".len();

/// What each byte stands for after a backslash, or 0.
const SHORT_ESCAPES: [u8; 256] = {
    let (written, meant) = (br#"ntrbf"\/"#, b"\n\t\r\x08\x0C\"\\/");
    let (mut table, mut at) = ([0; 256], 0);
    while at < written.len() {
        table[written[at] as usize] = meant[at];
        at += 1;
    }
    table
};

/// The text of a string with this content. A lone surrogate becomes U+FFFD, and what is no escape
/// stays as it is written.
pub(crate) fn decode(mut rest: &str) -> String {
    let mut text = String::with_capacity(rest.len());
    loop {
        // Copying a whole window and taking back the excess is quicker than an exact copy.
        let at = match rest.split_at_checked(WINDOW) {
            Some((window, after)) => {
                text.push_str(window);
                let Some(at) = first(window.as_bytes(), is(b'\\')) else {
                    rest = after;
                    continue;
                };
                text.truncate(text.len() - WINDOW + at);
                at
            }
            None => {
                let at = memchr(b'\\', rest.as_bytes());
                text.push_str(&rest[..at.unwrap_or(rest.len())]);
                let Some(at) = at else { return text };
                at
            }
        };
        let (character, length) = escape(&rest.as_bytes()[at..]).unwrap_or(('\\', 1));
        text.push(character);
        rest = &rest[at + length..];
    }
}

/// The length of `text` once its escapes are decoded, unless one of them is wrong.
pub(super) fn decoded_len(text: &[u8]) -> Option<usize> {
    let (mut length, mut at) = (text.len(), 0);
    loop {
        while let Some(count) = text[at..].first_chunk().and_then(usual_escapes) {
            (length, at) = (length - count, at + BLOCK);
        }
        let Some(plain) = memchr(b'\\', &text[at..]) else { return Some(length) };
        let (character, written) = escape(&text[at + plain..])?;
        (length, at) = (length + character.len_utf8() - written, at + plain + written);
    }
}

/// How many escapes start in a block, if each is of a line feed, a tab or a quotation mark.
#[inline(always)]
fn usual_escapes(window: &[u8; BLOCK + 1]) -> Option<usize> {
    // With no early exit, the compiler turns this into vector instructions.
    let (mut count, mut has_other) = (0_u8, false);
    for at in 0..BLOCK {
        let (starts, next) = (window[at] == b'\\', window[at + 1]);
        count = count.wrapping_add(u8::from(starts));
        has_other |= starts & (next != b'n') & (next != b't') & (next != b'"');
    }
    (!has_other).then_some(count.into())
}

/// The character of the escape that `text` starts with, and the length of that escape.
#[inline(always)]
fn escape(text: &[u8]) -> Option<(char, usize)> {
    match SHORT_ESCAPES[usize::from(*text.get(1)?)] {
        0 => character(text),
        byte => Some((byte.into(), 2)),
    }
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
    text.iter().fold(u8::MAX, |least, &byte| least.min(byte)) < b' ' || decoded_len(text).is_none()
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
