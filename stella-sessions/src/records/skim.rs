//! Filling a serde type from a [`Scanner`], for records whose bulk is in long strings.
//!
//! It checks a record's structure as a parser does, but only finds the end of a string that is
//! ignored or kept as a [`Raw`]. It gives no reason for a failure: `serde_json` words those.

use std::borrow::Cow;
use std::fmt::Display;

use serde::de::value::CowStrDeserializer;
use serde::de::{self, DeserializeSeed, IntoDeserializer, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Number;
use serde_json::value::RawValue;

use super::scan::{Raw, Scanner, Stop};

/// A value that is nested deeper is left to `serde_json`.
const DEEPEST: u8 = 64;

/// `bytes` as a `T`, borrowing from them.
pub(crate) fn skim<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Option<T> {
    let mut skimmer = Skimmer { scanner: Scanner::new(bytes), depth: 0 };
    T::deserialize(&mut skimmer).ok().filter(|_| skimmer.scanner.peek().is_none())
}

impl<'de: 'a, 'a> Deserialize<'de> for Raw<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Of the two deserializers that records meet, only a `Skimmer` says no.
        if deserializer.is_human_readable() {
            <&RawValue>::deserialize(deserializer).map(|raw| Self::new(raw.get().as_bytes()))
        } else {
            <&[u8]>::deserialize(deserializer).map(Self::new)
        }
    }
}

struct Skimmer<'a> {
    scanner: Scanner<'a>,
    depth: u8,
}

#[derive(Debug, thiserror::Error)]
#[error("not the JSON that was expected")]
struct Error;

impl de::Error for Error {
    fn custom<T: Display>(_: T) -> Self {
        Self
    }
}

impl From<Stop> for Error {
    fn from(_: Stop) -> Self {
        Self
    }
}

impl<'a> Skimmer<'a> {
    #[inline(never)]
    fn value(&mut self) -> Result<Raw<'a>, Error> {
        Ok(self.scanner.value()?)
    }

    #[inline(never)]
    fn checked(&mut self) -> Result<Raw<'a>, Error> {
        Ok(self.scanner.checked()?)
    }

    /// Has `visit` read the items of the object or array that starts here.
    fn container<T>(
        &mut self,
        [open, close]: [u8; 2],
        visit: impl FnOnce(Items<'_, 'a>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if self.depth == DEEPEST {
            return Err(Error);
        }
        self.scanner.expect(open)?;
        self.depth += 1;
        let value = visit(Items { skimmer: self, close, is_first: true })?;
        self.depth -= 1;
        self.scanner.expect(close)?;
        Ok(value)
    }

    fn scalar<V: Visitor<'a>>(&mut self, visitor: V) -> Result<V::Value, Error> {
        let value = self.value()?;
        match (value.bytes(), value.number()) {
            (b"null", _) => visitor.visit_unit(),
            (b"true" | b"false", _) => visitor.visit_bool(value.is_true()),
            ([b'0'] | [b'1'..=b'9', ..], Some(number)) => visitor.visit_u64(number),
            (other, _) => serde_json::from_slice::<Number>(other)
                .and_then(|number| number.deserialize_any(visitor))
                .map_err(|_| Error),
        }
    }
}

impl<'a> Deserializer<'a> for &mut Skimmer<'a> {
    type Error = Error;

    fn is_human_readable(&self) -> bool {
        false
    }

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.scanner.peek() {
            Some(b'{') => self.container(*b"{}", |items| visitor.visit_map(items)),
            Some(b'[') => self.container(*b"[]", |items| visitor.visit_seq(items)),
            Some(b'"') => match self.value()?.text().unwrap_or_default() {
                Cow::Borrowed(text) => visitor.visit_borrowed_str(text),
                Cow::Owned(text) => visitor.visit_string(text),
            },
            _ => self.scalar(visitor),
        }
    }

    fn deserialize_u64<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        self.scalar(visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        self.checked().and_then(|_| visitor.visit_unit())
    }

    /// The value as it is written, for a [`Raw`].
    fn deserialize_bytes<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_borrowed_bytes(self.checked()?.bytes())
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.scanner.peek() == Some(b'n') {
            self.scalar(visitor)
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        _name: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    /// An enum whose variants hold nothing.
    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _name: &str,
        _variants: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let name = self.value()?.text().ok_or(Error)?;
        visitor.visit_enum(name.into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'a>>
        bool i8 i16 i32 i64 u8 u16 u32 f32 f64 char str string byte_buf unit unit_struct
        seq tuple tuple_struct map struct identifier
    }
}

/// The items of an array, or the members of an object.
struct Items<'s, 'a> {
    skimmer: &'s mut Skimmer<'a>,
    close: u8,
    is_first: bool,
}

impl Items<'_, '_> {
    /// Steps to the next item, and gives its first byte.
    #[inline(always)]
    fn advance(&mut self) -> Result<Option<u8>, Error> {
        let scanner = &mut self.skimmer.scanner;
        if scanner.peek() == Some(self.close) {
            return Ok(None);
        }
        if !std::mem::take(&mut self.is_first) {
            scanner.expect(b',')?;
        }
        Ok(scanner.peek())
    }
}

impl<'a> de::SeqAccess<'a> for Items<'_, 'a> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.advance()?.map(|_| seed.deserialize(&mut *self.skimmer)).transpose()
    }
}

impl<'a> de::MapAccess<'a> for Items<'_, 'a> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        if self.advance()?.is_none() {
            return Ok(None);
        }
        let scanner = &mut self.skimmer.scanner;
        let key = match scanner.plain_key() {
            Some(key) => seed.deserialize(PlainKey(key)),
            None => seed.deserialize(CowStrDeserializer::new(scanner.key()?.text().ok_or(Error)?)),
        };
        key.map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(&mut *self.skimmer)
    }
}

/// A key with no escape, which is matched to a field without being decoded.
struct PlainKey<'a>(&'a [u8]);

impl<'a> Deserializer<'a> for PlainKey<'a> {
    type Error = Error;

    fn deserialize_identifier<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_borrowed_bytes(self.0)
    }

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_borrowed_str(str::from_utf8(self.0).map_err(|_| Error)?)
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'a>>
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum ignored_any
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde::de::IgnoredAny;
    use serde_json::Value;

    use super::*;
    use crate::records::scan::tests::any_json;

    #[derive(Debug, PartialEq, Deserialize)]
    struct Sample<'a> {
        #[serde(borrow)]
        kept: Option<Raw<'a>>,
        number: Option<f64>,
    }

    #[test]
    fn a_struct_reads_as_serde_json_reads_it() {
        for text in [
            r#"{"other": [1, {"a": "\""}], "kept": { "b": [] } , "number": -1.5e2}"#,
            r#"{"k\u0065pt": "a\n", "number": 0}"#,
            r#"{"kept": null}"#,
            r#"{"kept": {"b":}}"#,
            r#"{"other": [1,]}"#,
            r#"{"other": nul}"#,
            r#"{"number": 01}"#,
            r#"{"number": "1"}"#,
            r#"{1: 2}"#,
            r#"{} {}"#,
        ] {
            assert_eq!(
                skim::<Sample<'_>>(text.as_bytes()),
                serde_json::from_str(text).ok(),
                "{text}"
            );
        }
        assert_eq!(skim::<IgnoredAny>("[".repeat(100_000).as_bytes()), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn it_reads_a_whole_value_and_no_part_of_one(value in any_json()) {
            let text = format!("[ {value:#}]").into_bytes();
            prop_assert_eq!(skim(&text), Some(Value::from([value])));
            for end in 0..text.len() {
                prop_assert_eq!(skim::<IgnoredAny>(&text[..end]), None);
            }
        }
    }
}
