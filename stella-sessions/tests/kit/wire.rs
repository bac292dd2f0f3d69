use serde_json::{Value, json};
use stella_sessions::model::Usage;
use stella_sessions::reader::Json;
use stella_sessions::reader::wire::{anthropic_usage, gemini_usage, openai_usage, role};

use crate::found;
use crate::support::sent;

#[test]
fn every_providers_messages_read_alike() {
    let anthropic = json!([
        {"role": "assistant", "content": [
            {"type": "text", "text": "Hm."},
            {"type": "tool_use", "id": "t", "name": "ls", "input": {}},
        ]},
        {"role": "user", "content": [
            {"type": "tool_result", "tool_use_id": "t", "content": [{"type": "text", "text": "a"}]},
        ]},
    ]);
    let openai = json!([
        {"role": "assistant", "content": "Hm.", "tool_calls": [
            {"id": "t", "type": "function", "function": {"name": "ls", "arguments": "{}"}},
        ]},
        {"role": "tool", "tool_call_id": "t", "content": "a"},
    ]);
    let gemini = json!([
        {"role": "model", "parts": [
            {"text": "Why?", "thought": true},
            {"text": "Hm."},
            {"functionCall": {"id": "t", "name": "ls", "args": {}}},
        ]},
        {"role": "user", "parts": [{"functionResponse": {"id": "t", "response": {"output": "a"}}}]},
    ]);
    for messages in [anthropic, openai, gemini].map(|messages| messages.to_string()) {
        let contexts = sent(&found(move |out| {
            Json::new(messages.as_bytes())
                .items()
                .into_iter()
                .for_each(|it| out.send(role(it), it));
            out.call();
        }));
        assert_eq!(contexts, [["assistant: Hm.\n→ tool_call t ls {}", "tool: ← tool_result t\na"]]);
    }
}

#[test]
fn usage_has_one_meaning_and_is_unknown_without_its_input_or_output() {
    type Read = fn(Json<'_>) -> Option<Usage>;
    let shapes: [(Read, Value, [&str; 3]); 3] = [
        (
            anthropic_usage,
            json!({"input_tokens": 6, "output_tokens": 5, "cache_read_input_tokens": 4}),
            ["input_tokens", "output_tokens", "cache_read_input_tokens"],
        ),
        (
            openai_usage,
            json!({"prompt_tokens": 10, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 4}}),
            ["prompt_tokens", "completion_tokens", "prompt_tokens_details"],
        ),
        (
            gemini_usage,
            json!({
                "promptTokenCount": 10, "cachedContentTokenCount": 4,
                "candidatesTokenCount": 3, "thoughtsTokenCount": 2,
            }),
            ["promptTokenCount", "candidatesTokenCount", "cachedContentTokenCount"],
        ),
    ];
    for (read, whole, [input, output, cache]) in shapes {
        let with = |key: &str, value: Value| {
            let mut usage = whole.clone();
            usage[key] = value;
            read(Json::new(usage.to_string().as_bytes()))
        };
        let usage = with("other", Value::Null).unwrap();
        assert_eq!((usage.input_tokens, usage.cache_read_tokens, usage.output_tokens), (10, 4, 5));
        assert_eq!([with(input, Value::Null), with(output, "5".into())], [None, None]);
        assert_eq!(with(cache, Value::Null).unwrap().cache_read_tokens, 0);
    }
}
