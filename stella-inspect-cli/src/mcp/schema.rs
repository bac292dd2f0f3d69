//! The tools' schemas, kept short: an agent reads all of them in every conversation.

use rmcp::model::JsonObject;
use schemars::Schema;
use serde_json::Value;

/// The tool on which the arguments that all share are described.
const DESCRIBES_SHARED: &str = "sessions";
/// The shared arguments that are described on every tool, since their names do not say enough.
const ALWAYS_DESCRIBED: [(&str, &str); 2] =
    [("all", "Every workspace"), ("since", "7d, or a date")];

/// The description of the tool `name`, and the schema of its `own` and the `shared` arguments.
pub fn of_tool(name: &str, mut own: Schema, shared: &[Schema]) -> (String, JsonObject) {
    let mut schema = std::mem::take(own.ensure_object());
    shorten(&mut schema);
    let description = schema.remove("description");
    let description = description.as_ref().and_then(Value::as_str).unwrap_or(name).to_owned();
    let mut arguments = match schema.remove("properties") {
        Some(Value::Object(arguments)) => arguments,
        _ => JsonObject::new(),
    };
    let shared = shared.iter().filter_map(|schema| schema.get("properties")?.as_object());
    for (key, argument) in shared.flatten() {
        let mut argument = argument.as_object().cloned().unwrap_or_default();
        shorten(&mut argument);
        if name != DESCRIBES_SHARED {
            argument.remove("description");
            if let Some((_, short)) = ALWAYS_DESCRIBED.iter().find(|(known, _)| known == key) {
                argument.insert("description".to_owned(), (*short).into());
            }
        }
        arguments.insert(key.clone(), argument.into());
    }
    schema.insert("properties".to_owned(), arguments.into());
    schema.insert("additionalProperties".to_owned(), false.into());
    (description, schema)
}

/// Drops what tells an agent nothing: that an argument can be null instead of absent, that it is
/// off or empty by default, and which of Rust's types holds a number.
fn shorten(schema: &mut JsonObject) {
    if let Some(Value::Array(choices)) = schema.get("oneOf")
        && let [Value::Object(only)] = &choices[..]
    {
        let only = only.clone();
        schema.remove("oneOf");
        schema.extend(only);
    }
    schema.retain(|key, value| match (key.as_str(), value) {
        ("$schema" | "title" | "format" | "minimum", _) => false,
        ("default", Value::Null | Value::Bool(false)) => false,
        ("default", value) => *value != 0 && value.as_array().is_none_or(|list| !list.is_empty()),
        _ => true,
    });
    for (key, value) in schema {
        match (key.as_str(), &mut *value) {
            ("description", Value::String(text)) => *text = text.replace('\n', " "),
            ("enum", Value::Array(words)) => words.retain(|word| !word.is_null()),
            ("type", Value::Array(types)) if types.len() == 2 && types[1] == "null" => {
                *value = types[0].take();
            }
            ("items", Value::Object(item)) => {
                item.remove("description");
                shorten(item);
            }
            ("properties", Value::Object(fields)) => {
                fields.values_mut().filter_map(Value::as_object_mut).for_each(shorten);
            }
            _ => {}
        }
    }
}
