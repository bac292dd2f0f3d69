//! Naming a tool call by what it ran.

use std::borrow::Cow;

use stella_sessions::model::{ToolCall, ToolKind};
use stella_sessions::shell::{Command, Script};

/// The programs whose first word is a file, a pattern or the like, and no sub-command.
const TAKE_OPERANDS: &[&str] = &[
    "ack", "ag", "awk", "basename", "bash", "cat", "cd", "chmod", "chown", "cmp", "command", "cp",
    "curl", "cut", "diff", "dirname", "du", "echo", "egrep", "eslint", "fd", "file", "find",
    "gofmt", "grep", "head", "jest", "jq", "kill", "less", "ln", "ls", "man", "mkdir", "mv",
    "mypy", "nl", "node", "open", "perl", "pgrep", "pkill", "printf", "ps", "pytest", "python",
    "python3", "realpath", "rg", "rm", "rmdir", "ruby", "scp", "sed", "sh", "sort", "ssh", "stat",
    "tail", "tar", "tee", "test", "touch", "tr", "tree", "type", "unzip", "wc", "wget", "which",
    "zsh",
];
/// The programs whose sub-commands have sub-commands.
const TWO_LEVELS: &[&str] = &["aws", "az", "gcloud", "gh", "glab"];
/// The programs whose `run` or `exec` is followed by the name of a task.
const RUN_TASKS: &[&str] = &["bun", "bundle", "deno", "mise", "npm", "pnpm", "yarn"];

pub(super) fn name_of_tool(tool: &ToolCall) -> Cow<'_, str> {
    match tool.kind {
        ToolKind::Shell => {
            let script = Script::parse(tool.subject.as_str());
            let main = script.main_command().or(script.commands().first());
            let name = main.map(name).filter(|name| !name.is_empty());
            name.map_or(Cow::Borrowed(&tool.name), Cow::Owned)
        }
        ToolKind::Skill | ToolKind::SubAgent if !tool.subject.is_empty() => {
            format!("{} {}", tool.name, tool.subject.headline(60)).into()
        }
        _ => Cow::Borrowed(&tool.name),
    }
}

/// The program of `command` with its sub-command, such as `git commit` or `npm run lint`.
pub(super) fn name(command: &Command) -> String {
    let (program, arguments) = (command.program(), command.arguments());
    let words: Vec<&str> = match (command.git(), arguments) {
        (Some((verb, _)), _) => vec![verb],
        (_, [flag, module, ..]) if program.starts_with("python") && flag == "-m" => {
            vec![flag, module]
        }
        _ if TAKE_OPERANDS.contains(&program) => Vec::new(),
        _ => {
            let runs_task = RUN_TASKS.contains(&program)
                && arguments.first().is_some_and(|word| word == "run" || word == "exec");
            let is_compose = arguments.first().is_some_and(|word| word == "compose");
            let depth =
                if runs_task || is_compose || TWO_LEVELS.contains(&program) { 2 } else { 1 };
            arguments
                .iter()
                .map(String::as_str)
                .take_while(|word| is_verb(word))
                .take(depth)
                .collect()
        }
    };
    [&[program], &words[..]].concat().join(" ")
}

fn is_verb(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_lowercase())
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_:".contains(&byte))
}
