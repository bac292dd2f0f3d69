//! What a person types to name a session, a turn or a call.

#![no_main]

use stella_sessions::{Address, Position, Target};

libfuzzer_sys::fuzz_target!(|text: &str| {
    match text.parse::<Target>() {
        Ok(Target::Session { name, turn, call }) => check_session(name, turn, call),
        Ok(_) => assert!(text.bytes().all(|byte| byte.is_ascii_digit())),
        Err(error) => assert!(!error.to_string().is_empty()),
    }
});

/// The address that is printed for a target leads back to it.
fn check_session(name: String, turn: Option<Position>, call: Option<Position>) {
    assert!(!name.is_empty() && (turn.is_some() || call.is_none()));
    let address = match (turn, call) {
        (None, _) => Address::session(&name),
        (Some(Position::Number(turn)), None) => Address::turn(&name, turn),
        (Some(Position::Number(turn)), Some(Position::Number(call))) => {
            Address::call(&name, turn, call)
        }
        _ => return,
    };
    assert_eq!(address.to_string().parse().ok(), Some(Target::Session { name, turn, call }));
}
