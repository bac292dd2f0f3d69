//! Programs whose work is to run another.

use super::command::{after_options, program_name};
use super::{Command, RedirectionKind};

const SHELLS: &[&str] = &["bash", "dash", "ksh", "sh", "zsh"];
/// With more than this many wrappers, the next is taken for the program.
const MOST_WRAPPERS: usize = 16;

/// Moves the assignments and wrappers that precede the program out of the command's words.
pub(super) fn remove(command: &mut Command) {
    loop {
        let assignments = command.words.iter().take_while(|word| is_assignment(word)).count();
        command.assignments.extend(command.words.drain(..assignments));
        let kept = wrapped(&command.words).len();
        if kept == 0 || command.wrappers.len() >= MOST_WRAPPERS {
            return;
        }
        command.wrappers.push(command.program().to_owned());
        command.words.drain(..command.words.len() - kept);
    }
}

/// The words of the command that `words` runs; none if it is no wrapper.
fn wrapped(words: &[String]) -> &[String] {
    let Some((program, rest)) = words.split_first() else { return &[] };
    match (program_name(program), rest.first().map_or("", String::as_str)) {
        // These only look for the program, or take its line as one word.
        ("command", "-v" | "-V") | ("env", "-S") => &[],
        ("!" | "builtin" | "command" | "exec" | "nohup" | "setsid", _) => after_options(rest, &[]),
        ("env", _) => after_options(rest, &["-u", "-C", "--unset", "--chdir"]),
        ("nice", _) => after_options(rest, &["-n"]),
        ("stdbuf", _) => after_options(rest, &["-i", "-o", "-e"]),
        ("sudo" | "doas", _) => after_options(rest, &["-u", "-g", "-C", "-D", "-p", "--user"]),
        ("time", _) => after_options(rest, &["-f", "-o"]),
        ("timeout" | "gtimeout", _) => {
            after_options(rest, &["-k", "-s", "--signal"]).get(1..).unwrap_or_default()
        }
        ("xargs", _) => after_options(rest, &["-a", "-d", "-E", "-I", "-L", "-n", "-P", "-s"]),
        ("uv" | "poetry" | "pipenv", "run") | ("bundle" | "pnpm", "exec") => after_options(
            &rest[1..],
            &["--directory", "--extra", "--group", "--package", "--project", "--python", "--with"],
        ),
        _ => &[],
    }
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| {
        let name = name.strip_suffix('+').unwrap_or(name);
        name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    })
}

pub(super) fn is_powershell(command: &Command) -> bool {
    matches!(command.program(), "powershell" | "pwsh")
}

/// The script that `command` hands to a shell, as an argument or a here-document.
pub(super) fn script_of(command: &Command) -> Option<String> {
    let arguments = command.arguments();
    if command.program() == "eval" {
        return Some(arguments.join(" "));
    }
    if is_powershell(command) {
        let option = arguments.iter().position(|word| word.eq_ignore_ascii_case("-command"))?;
        return Some(arguments[option + 1..].join(" "));
    }
    if !SHELLS.contains(&command.program()) {
        return None;
    }
    let operands = after_options(arguments, &["-o", "-eo", "-euo"]);
    let options = &arguments[..arguments.len() - operands.len()];
    let is_c =
        |word: &String| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
    match operands.first() {
        Some(script) if options.iter().any(is_c) => Some(script.clone()),
        Some(_file) => None,
        None => {
            let input = command.redirections.iter().find(|r| r.kind == RedirectionKind::Text)?;
            Some(input.target.clone())
        }
    }
}
