//! A tool call's arguments as text that a person would read or search for.

use std::fmt;

use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::model::ToolCall;

impl ToolCall {
    /// Its arguments by name, in their recorded order, with strings decoded. Input that is not a
    /// JSON object is one argument with no name.
    pub fn arguments(&self) -> Vec<(String, String)> {
        decode(self.input.as_str())
    }
}

/// The values of the arguments in `input`, one after another.
#[cfg(feature = "search")]
pub(crate) fn values(input: &str) -> String {
    Vec::from_iter(decode(input).into_iter().map(|(_, value)| value)).join("\n")
}

fn decode(input: &str) -> Vec<(String, String)> {
    let mut parser = serde_json::Deserializer::from_str(input);
    let fields = parser.deserialize_map(Fields).and_then(|fields| parser.end().map(|()| fields));
    fields.unwrap_or_else(|_| vec![(String::new(), input.to_owned())])
}

struct Fields;

impl<'de> Visitor<'de> for Fields {
    type Value = Vec<(String, String)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut fields = Vec::new();
        while let Some((name, raw)) = map.next_entry::<String, &RawValue>()? {
            let mut text = String::new();
            match serde_json::from_str(raw.get()) {
                Ok(value) => spell(&value, &mut text),
                Err(_) => text.push_str(raw.get()),
            }
            fields.push((name, text));
        }
        Ok(fields)
    }
}

/// Writes `value` like JSON, but with every string as it is. The parser has bounded its depth.
fn spell(value: &Value, text: &mut String) {
    let mut list = |brackets: [char; 2], items: Vec<(Option<&String>, &Value)>| {
        text.push(brackets[0]);
        for (index, (name, item)) in items.into_iter().enumerate() {
            text.push_str(if index > 0 { ", " } else { "" });
            text.extend(name.into_iter().flat_map(|name| [name, ": "]));
            spell(item, text);
        }
        text.push(brackets[1]);
    };
    match value {
        Value::Array(items) => list(['[', ']'], items.iter().map(|item| (None, item)).collect()),
        Value::Object(map) => list(['{', '}'], map.iter().map(|(k, v)| (Some(k), v)).collect()),
        Value::String(string) => text.push_str(string),
        other => text.push_str(&other.to_string()),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn strings_are_decoded_at_any_depth_and_other_input_is_kept() {
        let decoded = super::decode(r#"{"z":"say \"caf\u00e9\"","edits":[{"old":"a\"b"},2]}"#);
        let expected = [("z", "say \"café\""), ("edits", "[{old: a\"b}, 2]")];
        assert_eq!(decoded, expected.map(|(name, text)| (name.to_owned(), text.to_owned())));
        assert_eq!(super::decode("{} x"), [(String::new(), "{} x".to_owned())]);
    }
}
