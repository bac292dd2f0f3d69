//! Where a JSON value ends. Each function takes text that starts with the value.

use memchr::memchr;
use wide::u8x16;

use super::lanes::{first, is, marks};

/// Nearly every key is shorter than this.
const SHORT_KEY: usize = 32;
/// So are ids, times and most other values.
const SHORT_STRING: usize = 48;
const BLOCK: usize = 64;

/// A key and what follows its colon, if it is short, has no escape and is not at the very end.
#[inline(always)]
pub(super) fn short_key(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let window @ [b'"', ..] = text.first_chunk::<{ SHORT_KEY + 2 }>()? else { return None };
    let length = first(&window[1..=SHORT_KEY], |lane| is(b'"')(lane) | is(b'\\')(lane))?;
    (window[length + 1..length + 3] == *b"\":").then(|| (&text[1..=length], &text[length + 3..]))
}

/// The length of a value, if it is a short string that is not at the very end.
#[inline(always)]
pub(super) fn short_string(text: &[u8]) -> Option<usize> {
    let window @ [b'"', ..] = text.first_chunk::<{ SHORT_STRING + 1 }>()? else { return None };
    let length = first(&window[1..], is(b'"'))?;
    (window[length] != b'\\').then_some(length + 2)
}

/// The length of a string, with its quotation marks.
#[inline(never)]
pub(super) fn string(text: &[u8]) -> Option<usize> {
    // Source code is full of quotation marks. This passes over whole blocks in which each has just
    // one backslash before it. With no early exit, the compiler turns it into vector instructions.
    let may_close = |window: &[u8; BLOCK + 2]| {
        (0..BLOCK).fold(false, |found, at| {
            let is_escaped = (window[at + 1] == b'\\') & (window[at] != b'\\');
            found | (window[at + 2] == b'"') & !is_escaped
        })
    };
    let mut from = 1;
    loop {
        let quote = from + memchr(b'"', text.get(from..)?)?;
        let backslashes = text[..quote].iter().rev().take_while(|&&byte| byte == b'\\').count();
        from = quote + 1;
        if backslashes % 2 == 0 {
            return Some(from);
        }
        while text[from - 2..].first_chunk().is_some_and(|window| !may_close(window)) {
            from += BLOCK;
        }
    }
}

/// The length of an object or an array. Its brackets are counted, and nothing else is checked.
#[inline(never)]
pub(super) fn container(text: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (0, 0_usize);
    loop {
        let rest = text.get(at..).filter(|rest| !rest.is_empty())?;
        let mut padded = [0; BLOCK];
        let block = rest.first_chunk().unwrap_or_else(|| {
            padded[..rest.len()].copy_from_slice(rest);
            &padded
        });
        // Each block starts outside a string, and is read up to its first backslash.
        let backslashes = marks(block, is(b'\\'));
        let plain = !backslashes & backslashes.wrapping_sub(1);
        let quotes = marks(block, is(b'"')) & plain;
        let quoted = [1, 2, 4, 8, 16, 32].iter().fold(quotes, |odd, shift| odd ^ odd << shift);
        // A square bracket differs from its brace in one bit.
        let is_bracket = |lane| {
            let lane = lane | u8x16::splat(b'{' ^ b'[');
            is(b'{')(lane) | is(b'}')(lane)
        };
        let mut brackets = marks(block, is_bracket) & plain & !quoted;
        while brackets != 0 {
            let index = brackets.trailing_zeros() as usize;
            depth = if matches!(block[index], b'{' | b'[') { depth + 1 } else { depth - 1 };
            if depth == 0 {
                return Some(at + index + 1);
            }
            brackets &= brackets - 1;
        }
        if quoted >> (BLOCK - 1) == 1 {
            at += quotes.ilog2() as usize;
            at += short_string(&text[at..]).or_else(|| string(&text[at..]))?;
        } else if backslashes == 0 {
            at += BLOCK;
        } else {
            return None;
        }
    }
}

/// The length of a number or a keyword.
#[inline(always)]
pub(super) fn scalar(text: &[u8]) -> Option<usize> {
    const IS_WITHIN: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0_u8);
        while byte < 128 {
            table[byte as usize] =
                byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+' | b'.');
            byte += 1;
        }
        table
    };
    let length = text.iter().take_while(|&&byte| IS_WITHIN[usize::from(byte)]).count();
    (length > 0).then_some(length)
}
