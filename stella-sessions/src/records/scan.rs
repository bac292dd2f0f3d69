//! Walking a line of JSON at the speed of a search for quotation marks.
//!
//! A full parser decodes or checks every byte, and most bytes of a transcript are bodies that
//! nobody asked for. A [`Scanner`] checks the structure that it is asked to walk, only finds the
//! [`ends`] of anything else, and can stop half way. Its depth of recursion is bounded.
//!
//! Agents write no white space between tokens, so each step first tries the text as it stands. What
//! it falls back on takes and returns a slice, which lets the position stay in registers.

mod ends;
pub(super) mod escapes;
mod lanes;
mod raw;

pub(crate) use raw::Raw;

/// How deep a [`Scanner::checked`] value can nest.
const DEEPEST: u8 = 64;

/// Why a walk ended early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    /// The text is not JSON.
    Malformed,
    /// The caller has seen what it came for.
    Enough,
}

/// The result of walking one value.
pub(crate) type Walk<T = ()> = Result<T, Stop>;

/// A position in JSON text, before a value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scanner<'a> {
    rest: &'a [u8],
}

impl<'a> Scanner<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes }
    }

    /// The next byte that is not white space.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        match *self.rest.first()? {
            byte if byte > b' ' => Some(byte),
            _ => {
                self.rest = past_space(self.rest);
                self.rest.first().copied()
            }
        }
    }

    /// Steps over the next value, and gives its text.
    #[inline(always)]
    pub fn value(&mut self) -> Walk<Raw<'a>> {
        let length = match ends::short_string(self.rest) {
            Some(length) => length,
            None => match self.peek().ok_or(Stop::Malformed)? {
                b'"' => ends::string(self.rest),
                b'{' | b'[' => ends::container(self.rest),
                _ => ends::scalar(self.rest),
            }
            .ok_or(Stop::Malformed)?,
        };
        self.rest.split_off(..length).map(Raw::new).ok_or(Stop::Malformed)
    }

    /// Steps over the next value.
    #[inline(always)]
    pub fn skip(&mut self) -> Walk {
        self.value().map(drop)
    }

    /// As [`value`](Self::value), and checks all of it but the content of strings.
    #[inline(always)]
    pub fn checked(&mut self) -> Walk<Raw<'a>> {
        self.spanned(|scanner| scanner.check(DEEPEST))
    }

    #[inline(always)]
    fn check(&mut self, depth: u8) -> Walk {
        match self.peek() {
            Some(b'"') => self.skip(),
            Some(b'{' | b'[') => {
                self.rest = past_checked_container(self.rest, depth).ok_or(Stop::Malformed)?;
                Ok(())
            }
            _ if self.value()?.is_scalar() => Ok(()),
            _ => Err(Stop::Malformed),
        }
    }

    /// Steps over a key and its colon, if the key is of the usual sort: short, and with no escape.
    #[inline(always)]
    pub fn plain_key(&mut self) -> Option<&'a [u8]> {
        let key;
        (key, self.rest) = ends::short_key(self.rest)?;
        Some(key)
    }

    /// Steps over a key and its colon.
    #[inline(always)]
    pub fn key(&mut self) -> Walk<Raw<'a>> {
        let key;
        (key, self.rest) = any_key(self.rest).ok_or(Stop::Malformed)?;
        Ok(key)
    }

    /// The text that is left.
    pub fn rest(self) -> &'a [u8] {
        self.rest
    }

    /// Calls `member` with each key of the next value, as it is written. `member` must step over
    /// that key's value. Anything but an object has no members.
    #[inline(always)]
    pub fn object(&mut self, mut member: impl FnMut(&'a [u8], &mut Self) -> Walk) -> Walk {
        self.sequence(
            b'{',
            b'}',
            #[inline(always)]
            |scanner| {
                let key = match scanner.plain_key() {
                    Some(key) => key,
                    None => scanner.key()?.word(),
                };
                member(key, scanner)
            },
        )
    }

    /// Calls `item` before each item of the next value, which it must step over. Anything but an
    /// array has no items.
    #[inline(always)]
    pub fn array(&mut self, item: impl FnMut(&mut Self) -> Walk) -> Walk {
        self.sequence(b'[', b']', item)
    }

    /// As [`value`](Self::value), for a value that `walk` steps over.
    #[inline(always)]
    pub fn spanned(&mut self, walk: impl FnOnce(&mut Self) -> Walk) -> Walk<Raw<'a>> {
        self.peek();
        let start = self.rest;
        walk(self)?;
        Ok(Raw::new(&start[..start.len() - self.rest.len()]))
    }

    #[inline(always)]
    fn sequence(&mut self, open: u8, close: u8, mut item: impl FnMut(&mut Self) -> Walk) -> Walk {
        if self.expect(open).is_err() {
            self.rest = past_value(self.rest).ok_or(Stop::Malformed)?;
            return Ok(());
        }
        if self.expect(close).is_ok() {
            return Ok(());
        }
        loop {
            item(self)?;
            if self.expect(b',').is_err() {
                return self.expect(close);
            }
        }
    }

    /// Steps over `byte`, which must come next.
    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Walk {
        if self.rest.first() != Some(&byte) && self.peek() != Some(byte) {
            return Err(Stop::Malformed);
        }
        self.rest.split_off_first();
        Ok(())
    }
}

#[cold]
fn past_space(text: &[u8]) -> &[u8] {
    text.trim_ascii_start()
}

#[inline(never)]
fn past_value(text: &[u8]) -> Option<&[u8]> {
    let mut scanner = Scanner::new(text);
    scanner.skip().ok().map(|()| scanner.rest)
}

#[inline(never)]
fn past_checked_container(text: &[u8], depth: u8) -> Option<&[u8]> {
    let (mut scanner, depth) = (Scanner::new(text), depth.checked_sub(1)?);
    let walk = match text.first()? {
        b'{' => scanner.object(|_, scanner| scanner.check(depth)),
        _ => scanner.array(|scanner| scanner.check(depth)),
    };
    walk.ok().map(|()| scanner.rest)
}

/// The key that `text` starts with, and what follows its colon.
#[inline(never)]
fn any_key(text: &[u8]) -> Option<(Raw<'_>, &[u8])> {
    let mut scanner = Scanner::new(text);
    scanner.peek().filter(|&first| first == b'"')?;
    let key = scanner.value().ok()?;
    scanner.expect(b':').ok().map(|()| (key, scanner.rest))
}

#[cfg(test)]
pub(super) mod tests;
