//! A shell command line.

#![no_main]

use std::hint::black_box;

use stella_sessions::shell::Script;

libfuzzer_sys::fuzz_target!(|line: &str| {
    let script = Script::parse(line);
    for command in script.commands() {
        assert!(command.words().ends_with(command.arguments()));
        black_box((command.program(), command.git()));
    }
    let main = script.main_command();
    assert!(main.is_none_or(|main| !main.program().is_empty() && !main.is_substituted()));

    // Within single quotes, any text is one word.
    let quoted = Script::parse(&format!("echo '{}'", line.replace('\'', r"'\''")));
    let words = Vec::from_iter(quoted.commands().iter().map(|command| command.arguments()));
    assert_eq!(words, [[line]]);
});
