//! Whether a command line can change a file of the work tree. In doubt, it can.

mod filters;
mod git;

use super::{Command, Redirection, RedirectionKind, Script};

/// Programs that change no file, whatever their arguments. Git does not track an empty folder.
const READERS: &[&str] = &[
    ":",
    "[",
    "[[",
    "basename",
    "break",
    "cat",
    "cd",
    "cksum",
    "cmp",
    "column",
    "comm",
    "continue",
    "cut",
    "date",
    "df",
    "diff",
    "dirname",
    "du",
    "echo",
    "egrep",
    "exit",
    "expr",
    "false",
    "fgrep",
    "file",
    "fold",
    "grep",
    "head",
    "hexdump",
    "hostname",
    "id",
    "jq",
    "ls",
    "lsof",
    "md5sum",
    "mkdir",
    "nl",
    "nproc",
    "od",
    "paste",
    "pgrep",
    "popd",
    "printenv",
    "printf",
    "ps",
    "pushd",
    "pwd",
    "read",
    "readlink",
    "realpath",
    "rev",
    "seq",
    "set",
    "sha1sum",
    "sha256sum",
    "shasum",
    "sleep",
    "stat",
    "strings",
    "tac",
    "tail",
    "test",
    "tr",
    "true",
    "type",
    "uname",
    "unset",
    "wc",
    "where",
    "whereis",
    "which",
    "whoami",
];
/// Programs that change nothing when asked for their `--version`.
const VERSIONED: &[&str] =
    &["bun", "cargo", "gh", "git", "node", "npm", "python", "python3", "rg", "ruby", "rustc"];
const WRAPPERS: &[&str] =
    &["!", "bash", "command", "dash", "env", "nice", "sh", "sudo", "timeout", "xargs", "zsh"];
/// A program anywhere else may be the project's own, whatever its name.
const SYSTEM_FOLDERS: &[&str] = &["/bin", "/opt/homebrew/bin", "/usr/bin", "/usr/local/bin"];
const DEVICES: &[&str] = &["/dev/null", "/dev/stderr", "/dev/stdout"];
/// Parts of the names of variables that choose a program to run or a file to write.
const POWERFUL_VARIABLES: &[&str] =
    &["BROWSER", "EDITOR", "ENV", "GIT_", "LD_", "LESS", "PAGER", "PATH", "SSH"];

/// What a command may do to the files of the work tree, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effect {
    /// Nothing. It may still change git's index and refs, or something on a server.
    None,
    /// Nothing itself, but it runs git's hooks, and one of those may be a formatter.
    Hooks,
    /// Anything.
    Any,
}

impl Effect {
    fn none_if(is_harmless: bool) -> Self {
        if is_harmless { Self::None } else { Self::Any }
    }
}

impl Script {
    pub(crate) fn effect(&self) -> Effect {
        let most = self.commands.iter().map(Command::effect).max();
        most.filter(|_| self.is_understood).unwrap_or(Effect::Any)
    }
}

impl Command {
    pub(crate) fn effect(&self) -> Effect {
        let folder = self.words.first().and_then(|word| word.rsplit_once(['/', '\\']));
        let is_plain = folder.is_none_or(|(folder, _)| SYSTEM_FOLDERS.contains(&folder))
            && self.wrappers.iter().all(|wrapper| WRAPPERS.contains(&wrapper.as_str()))
            && self.assignments.iter().all(|assignment| is_harmless_setting(assignment))
            && !self.redirections.iter().any(writes_file);
        if !is_plain {
            return Effect::Any;
        }
        let arguments: Vec<&str> = self.arguments().iter().map(String::as_str).collect();
        let lacks = |prefixes: &[&str]| !has_prefix(&arguments, prefixes);
        Effect::none_if(match (self.program(), arguments.as_slice()) {
            (program, ["--version"]) if VERSIONED.contains(&program) => true,
            ("git", _) => return git::effect(self),
            ("gh", _) => return git::effect_of_gh(&arguments),
            ("", _) => self.words.is_empty(),
            ("awk" | "gawk", _) => !self.expands && filters::awk_only_prints(&arguments),
            ("base64" | "tree", _) => !has_letter(&arguments, "oR") && lacks(&["--o"]),
            ("command", ["-v" | "-V", ..]) | ("env", []) => true,
            ("export", _) => arguments.iter().all(|assignment| is_harmless_setting(assignment)),
            ("fd", _) => !has_letter(&arguments, "xX") && lacks(&["--exec"]),
            ("find", _) => find_only_reads(&arguments),
            ("go", ["doc" | "env" | "version", ..]) => true,
            ("gofmt", _) => lacks(&["-w", "--", "-cpuprofile"]),
            ("npm", ["info" | "ls" | "search" | "view" | "whoami", ..]) => true,
            ("rg", _) => lacks(&["--pre", "--hostname-bin"]),
            ("sed", _) => filters::sed_only_prints(&arguments),
            ("sort", _) => !has_letter(&arguments, "o") && lacks(&["--o", "--co"]),
            // A second file is where they write, and a pattern or `xargs` can supply one.
            ("uniq" | "xxd", _) => {
                self.wrappers.is_empty()
                    && arguments.iter().all(|word| word.len() > 1 && word.starts_with('-'))
            }
            (program, _) => READERS.contains(&program),
        })
    }
}

fn writes_file(redirection: &Redirection) -> bool {
    matches!(redirection.kind, RedirectionKind::Write | RedirectionKind::Append)
        && !DEVICES.contains(&redirection.target.as_str())
}

/// Whether `NAME=value` neither chooses a program nor holds an option for a later command.
fn is_harmless_setting(assignment: &str) -> bool {
    let (name, value) = assignment.split_once('=').unwrap_or((assignment, ""));
    let is_identity = name.starts_with("GIT_AUTHOR_") || name.starts_with("GIT_COMMITTER_");
    if POWERFUL_VARIABLES.iter().any(|part| name.contains(part)) && !is_identity {
        return matches!(value, "" | "0" | "cat" | "true");
    }
    !value.starts_with('-')
}

fn find_only_reads(arguments: &[&str]) -> bool {
    let runs_other = |pair: &[&str]| pair[0].starts_with("-exec") && !READERS.contains(&pair[1]);
    !has_prefix(arguments, &["-delete", "-ok", "-fprint", "-fls"])
        && !arguments.windows(2).any(runs_other)
}

fn has_prefix(arguments: &[&str], prefixes: &[&str]) -> bool {
    arguments.iter().any(|word| prefixes.iter().any(|prefix| word.starts_with(prefix)))
}

/// Whether one of `letters` is among the short options, as `o` is in `-uo`.
fn has_letter(arguments: &[&str], letters: &str) -> bool {
    let mut short =
        arguments.iter().filter(|word| word.starts_with('-') && !word.starts_with("--"));
    short.any(|word| word.contains(|c| letters.contains(c)))
}
