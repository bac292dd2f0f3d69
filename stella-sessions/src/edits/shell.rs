//! What a command line says of its effect on files. In doubt, it writes.

/// Programs that write no file, whatever their arguments.
const READERS: &[&str] = &[
    "basename", "cat", "cd", "cmp", "cut", "diff", "dirname", "du", "echo", "false", "grep",
    "head", "ls", "mkdir", "nl", "printf", "pwd", "seq", "sleep", "stat", "tail", "test", "tr",
    "true", "wc", "which",
];
const GIT_READERS: &[&str] =
    &["add", "blame", "diff", "log", "ls-files", "rev-parse", "show", "status"];
/// Git's commands that put other versions of files in place.
const GIT_RESTORERS: &[&str] =
    &["checkout", "clean", "rebase", "reset", "restore", "revert", "stash", "switch"];
/// Programs that remove or replace the files that they name.
const ERASERS: &[&str] = &["cp", "mv", "rm", "unlink"];
const SILENCERS: &[&str] = &["2>&1", "2>/dev/null", ">/dev/null"];

/// Whether a shell's command `line` is made only of commands that are known to write no file.
pub fn only_reads(line: &str) -> bool {
    split(line).is_some_and(|commands| {
        !commands.is_empty() && commands.iter().all(|words| command_only_reads(words))
    })
}

/// The file that `line` prints, if that is all it does.
pub(super) fn printed_file(line: &str) -> Option<String> {
    let [words]: [Vec<String>; 1] = split(line)?.try_into().ok()?;
    let [program, file]: [String; 2] = words.try_into().ok()?;
    (program == "cat").then_some(file)
}

/// Whether `line` may leave a program running behind it.
pub(super) fn detaches(line: &str) -> bool {
    // Further lines are often a here-document, in which `&` is text.
    let commands = line.split_once("<<").map_or(line, |(commands, _)| commands);
    commands.split_whitespace().any(|word| {
        matches!(word, "nohup" | "setsid") || word.ends_with('&') && !word.ends_with("&&")
    })
}

fn command_only_reads(words: &[String]) -> bool {
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let lacks = |prefixes: &[&str]| {
        !words.iter().any(|word| prefixes.iter().any(|prefix| word.starts_with(prefix)))
    };
    match words.as_slice() {
        ["git", verb, ..] => GIT_READERS.contains(verb) && lacks(&["--out", "--ext"]),
        ["rg", ..] => lacks(&["--pre", "--hostname-bin"]),
        ["find", ..] => lacks(&["-delete", "-exec", "-ok", "-fprint", "-fls"]),
        ["sed", "-n", script, files @ ..] => {
            let is_range = |range: &str| range.chars().all(|c| c.is_ascii_digit() || c == ',');
            script.strip_suffix('p').is_some_and(is_range)
                && !files.iter().any(|file| file.starts_with('-'))
        }
        [program, ..] => READERS.contains(program),
        [] => true,
    }
}

/// The words of each command in a list or pipeline; `None` if the line has any other syntax.
fn split(line: &str) -> Option<Vec<Vec<String>>> {
    let (mut commands, mut words, mut word) = (Vec::new(), Vec::new(), String::new());
    let mut rest = line;
    while let Some(c) = rest.chars().next() {
        let silencer = SILENCERS.iter().find_map(|silencer| rest.strip_prefix(silencer));
        let ends_word = |after: &&str| after.is_empty() || after.starts_with([' ', ';', '|', '\n']);
        if let Some(after) = silencer.filter(ends_word) {
            rest = after;
            continue;
        }
        let is_and = rest.starts_with("&&");
        rest = &rest[c.len_utf8() + usize::from(is_and)..];
        match c {
            '\'' | '"' => {
                let (quoted, after) = rest.split_once(c)?;
                if c == '"' && (quoted.contains(['$', '`']) || quoted.ends_with('\\')) {
                    return None;
                }
                word.push_str(quoted);
                rest = after;
            }
            '&' if !is_and => return None,
            ' ' | '\t' | ';' | '|' | '&' | '\n' => {
                words.extend((!word.is_empty()).then(|| std::mem::take(&mut word)));
                if !matches!(c, ' ' | '\t') && !words.is_empty() {
                    commands.push(std::mem::take(&mut words));
                }
            }
            '<' | '>' | '$' | '`' | '\\' | '(' | ')' | '{' | '}' | '#' => return None,
            _ => word.push(c),
        }
    }
    words.extend((!word.is_empty()).then_some(word));
    commands.extend((!words.is_empty()).then_some(words));
    Some(commands)
}

/// The files that a command line may remove, or put back as they once were. That can hide a change,
/// so agreement between the states on either side of it proves nothing.
pub(super) enum Erases<'a> {
    /// Those with a part of their path among these.
    Named(Vec<&'a str>),
    Any,
}

pub(super) fn erases(line: &str) -> Erases<'_> {
    let mut named = Vec::new();
    for command in line.split([';', '|', '&', '\n']) {
        let words = command.split(|c: char| c.is_whitespace() || "'\"()`".contains(c));
        let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
        if has(&["git"]) && has(GIT_RESTORERS) || has(&["-delete"]) {
            return Erases::Any;
        }
        if has(ERASERS) {
            if command.contains(['*', '?', '$', '{', '[']) || has(&["xargs", "."]) {
                return Erases::Any;
            }
            named.extend(words.iter().filter_map(|word| word.rsplit('/').find(|p| !p.is_empty())));
        }
    }
    Erases::Named(named)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_reading_is_recognised() {
        for line in [
            "cat 'docs/a b.md'",
            "cd src && rg -n \"a|b > c\" . 2>/dev/null | head -5",
            "sed -n '1,80p' a.py; git status --short",
        ] {
            assert!(only_reads(line), "{line}");
        }
    }

    #[test]
    fn anything_else_may_write() {
        for line in [
            "",
            "cat a > b",
            "cat a >/dev/null2",
            "cat a | tee b",
            "cat a & rm b",
            "echo \"$(rm a)\"",
            "echo \"\\\"\"; rm a; echo \"\\\"\"",
            "ls # '\nrm a # '",
            "cat 'a",
            "sed -n 1p -i a",
            "sed -n 'w b' a",
            "find . -delete",
            "git diff --output=a",
            "git commit",
            "A=1 make",
        ] {
            assert!(!only_reads(line), "{line}");
        }
    }
}
