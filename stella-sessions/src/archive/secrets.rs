//! Taking named fields out of a value of a database.

use memchr::memmem;
use serde::de::IgnoredAny;

/// `value` with `null` for the fields of these `names`, if it is JSON or JSON in hex and has any.
pub(super) fn without(value: &[u8], names: &[&str]) -> Option<Vec<u8>> {
    let is_hex =
        matches!(value, [b'7', b'b' | b'B', ..]) && value.iter().all(u8::is_ascii_hexdigit);
    if !is_hex || names.is_empty() {
        return names.iter().fold(None, |done: Option<Vec<u8>>, name| {
            without_one(done.as_deref().unwrap_or(value), name).or(done)
        });
    }
    let byte = |pair: &[u8]| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
    let plain = Vec::from_iter(value.chunks(2).filter_map(byte));
    Some(String::from_iter(without(&plain, names)?.iter().map(|byte| format!("{byte:02x}"))).into())
}

/// It works on the bytes, so that the rest stays as it is, and so that broken JSON hides no secret.
fn without_one(json: &[u8], name: &str) -> Option<Vec<u8>> {
    let field = format!("\"{name}\"");
    let (mut kept, mut rest) = (Vec::new(), json);
    while let Some(start) = memmem::find(rest, field.as_bytes()) {
        kept.extend(&rest[..start + field.len()]);
        rest = &rest[start + field.len()..];
        if let Some(value) = rest.trim_ascii_start().strip_prefix(b":") {
            let mut values = serde_json::Deserializer::from_slice(value).into_iter::<IgnoredAny>();
            let is_whole = matches!(values.next(), Some(Ok(_)));
            rest = if is_whole { &value[values.byte_offset()..] } else { &[] };
            kept.extend(b":null");
        }
    }
    (!kept.is_empty()).then(|| [&kept, rest].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cleaned(value: &str) -> String {
        let kept = without(value.as_bytes(), &["key", "salt"]);
        String::from_utf8(kept.unwrap_or_else(|| value.into())).unwrap()
    }

    #[test]
    fn a_field_goes_at_any_depth_and_in_any_form() {
        assert_eq!(
            cleaned(r#"{"a":[{"key" : "s\"s"}],"salt":[1,2],"b":1.10}"#),
            r#"{"a":[{"key":null}],"salt":null,"b":1.10}"#
        );
        assert_eq!(cleaned(r#"{"a":1,"key":"half writt"#), r#"{"a":1,"key":null"#);
        assert_eq!(cleaned("7b226b6579223a2273227d"), "7b226b6579223a6e756c6c7d");
    }

    #[test]
    fn a_text_that_mentions_the_field_stays() {
        let value = r#"{"text":"set \"key\": 1","word":"key"}"#;
        assert_eq!(cleaned(value), value);
    }
}
