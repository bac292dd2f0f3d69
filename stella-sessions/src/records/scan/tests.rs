use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Map, Value};

use super::*;

pub fn any_json() -> impl Strategy<Value = Value> {
    let text = r#"["\\{}\[\],:a é\n]{0,40}|(a{0,30}["\\]){0,20}"#.prop_map(Value::from);
    let leaf = prop_oneof![Just(Value::Null), any::<i32>().prop_map(Value::from), text];
    leaf.prop_recursive(4, 24, 4, |inner| {
        let members = prop::collection::vec(("[a-z]{0,20}", inner.clone()), 0..4);
        prop_oneof![
            prop::collection::vec(inner, 0..4).prop_map(Value::from),
            members.prop_map(|members| Map::from_iter(members).into()),
        ]
    })
}

fn agrees(raw: Raw<'_>, value: &Value) -> bool {
    let within = match value {
        Value::Object(members) => members.iter().all(|(key, v)| agrees(raw.get(key), v)),
        Value::Array(items) => raw.items().into_iter().zip(items).all(|(r, v)| agrees(r, v)),
        _ => raw.text().as_deref() == value.as_str() && raw.number() == value.as_u64(),
    };
    within && serde_json::from_slice::<Value>(raw.bytes()).unwrap() == *value
}

#[test]
fn every_escape_is_decoded() {
    for (string, text) in [
        (r#""\t\r\n\"\\\/\u00e9\u001B.""#, "\t\r\n\"\\/é\u{1b}."),
        (r#""\b\f\ud83d\ude00""#, "\u{8}\u{c}😀"),
        (r#""\n\ud83d""#, "\n\u{fffd}"),
        (r#""\u00é""#, r"\u00é"),
        (r#""\ude00\ud83d\ud83d\ude00\n\q\n""#, "\u{fffd}\u{fffd}😀\n\\q\n"),
    ] {
        assert_eq!(Raw::new(string.as_bytes()).text().unwrap(), text);
    }
}

#[test]
fn a_checked_value_has_no_flaw_but_in_a_strings_content() {
    let is_sound = |text: &str| Scanner::new(text.as_bytes()).checked().is_ok();
    assert!(is_sound(r#"{"a": [0, -1.5e3, true, null, {}], "b": "\q"}"#));
    for flawed in ["[01]", "[nul]", "[1,]", "[1}", r#"{"a"}"#, r#"{"a":1,}"#, "{1:2}", "[[]"] {
        assert!(!is_sound(flawed), "{flawed}");
    }
    assert!(!is_sound(&("[".repeat(100_000) + &"]".repeat(100_000))));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn it_finds_what_a_parser_finds_at_any_spacing(value in any_json()) {
        for text in [format!("{value}"), format!(" {value:#}")] {
            prop_assert!(agrees(Scanner::new(text.as_bytes()).value().unwrap(), &value));
        }
    }

    #[test]
    fn what_follows_a_value_does_not_move_its_end(value in any_json(), after in r#"[",\\\]}a]{0,80}"#) {
        let (own, text) = (value.to_string(), format!("{value},{after}"));
        for step in [Scanner::value, Scanner::checked] {
            prop_assert_eq!(step(&mut Scanner::new(text.as_bytes())), Ok(Raw::new(own.as_bytes())));
        }
    }

    #[test]
    fn the_start_of_a_text_is_cut_between_characters(text in r#"[aé😀\n\x1b"\\]{0,80}"#, bytes in 0..90_usize) {
        let string = Value::from(text.as_str()).to_string();
        prop_assert!(text.starts_with(&*Raw::new(string.as_bytes()).text_start(bytes).unwrap()));
    }

    #[test]
    fn a_text_is_as_long_as_it_is_said_to_be(content in r#"(a{0,40}|é|(\\[nt"]){0,20}|\\[\\q]|\\u00e9|\\ud83d|\\ude00|\\u){0,30}"#) {
        let string = format!(r#""{content}""#);
        let string = Raw::new(string.as_bytes());
        prop_assert_eq!(string.text_len(), string.text().map(|text| text.len()));
    }

    #[test]
    fn a_text_is_decoded_or_refused_as_a_parser_does(content in r#"(a{0,40}|é{0,20}|😀|(\\[ntrbf"/\\]){0,9}|\\u00e9){0,20}(\\q|\\u1|\t)?a{0,70}"#) {
        let string = format!(r#""{content}""#);
        let parsed = serde_json::from_str::<String>(&string).ok();
        let is_sound = !escapes::may_be_damaged(string.as_bytes());
        prop_assert_eq!(Raw::new(string.as_bytes()).text().filter(|_| is_sound).map(String::from), parsed);
    }

    #[test]
    fn any_bytes_are_walked_without_a_panic(text in r#"[\[{"]["\\{}\[\]:, a1]{0,200}"#) {
        if let Ok(value) = Scanner::new(text.as_bytes()).value() {
            prop_assert!(text.as_bytes().starts_with(value.bytes()));
        }
    }

    #[test]
    fn no_object_that_is_cut_short_passes(value in any_json()) {
        let text = format!(r#"{{"key":{value}}}"#).into_bytes();
        for end in 0..text.len() {
            let walk = Scanner::new(&text[..end]).object(|_, scanner| scanner.skip());
            prop_assert_eq!(walk, Err(Stop::Malformed));
        }
    }
}
