//! What the commands of git and GitHub's `gh` do to the work tree.

use super::{Command, Effect, has_letter, has_prefix};

/// Sub-commands that read, or that change only the index and refs.
const LEAVE_FILES: &[&str] = &[
    "add",
    "blame",
    "branch",
    "cat-file",
    "check-attr",
    "check-ignore",
    "cherry",
    "count-objects",
    "describe",
    "diff",
    "diff-files",
    "diff-index",
    "diff-tree",
    "fetch",
    "for-each-ref",
    "log",
    "ls-files",
    "ls-remote",
    "ls-tree",
    "merge-base",
    "merge-tree",
    "name-rev",
    "range-diff",
    "reflog",
    "remote",
    "rev-list",
    "rev-parse",
    "shortlog",
    "show",
    "show-branch",
    "show-ref",
    "status",
    "symbolic-ref",
    "tag",
    "version",
];
/// Options that write a file or run a program.
const POWERFUL_OPTIONS: &[&str] =
    &["--exec", "--ext-", "--open", "--out", "--receive-pack", "--upload-pack"];
/// What `git -c` may set.
const HARMLESS_SETTINGS: &[&str] =
    &["color.", "commit.gpgsign=", "core.pager=cat", "core.quotepath=", "safe.directory=", "user."];

pub(super) fn effect(command: &Command) -> Effect {
    let Some((name, rest)) = command.git() else { return Effect::Any };
    let all: Vec<&str> = command.arguments().iter().map(String::as_str).collect();
    let (before, arguments) = all.split_at(all.len() - rest.len());
    let sets_other = |pair: &[&str]| pair[0] == "-c" && !has_prefix(&pair[1..], HARMLESS_SETTINGS);
    if before.windows(2).any(sets_other)
        || has_prefix(before, &["--config-env"])
        || has_prefix(&all, POWERFUL_OPTIONS)
    {
        return Effect::Any;
    }
    let lacks =
        |letters, prefixes| !has_letter(arguments, letters) && !has_prefix(arguments, prefixes);
    Effect::none_if(match (name, arguments) {
        ("commit" | "push", _) => return Effect::Hooks,
        // A new branch starts from the files as they are, unless it is given another start.
        ("checkout", ["-b", _] | ["-q", "-b", _]) | ("switch", ["-c", _]) => return Effect::Hooks,
        ("config", _) => lacks("ef", &["--e", "--f"]),
        ("grep", _) => lacks("O", &[]),
        ("reset", _) => lacks("", &["--h", "--k", "--me"]),
        ("restore", ["--staged", ..]) => lacks("W", &["--w"]),
        ("rm", _) => arguments.contains(&"--cached"),
        ("stash", ["list" | "show", ..]) | ("worktree", ["list" | "prune", ..]) => true,
        _ => LEAVE_FILES.contains(&name),
    })
}

pub(super) fn effect_of_gh(arguments: &[&str]) -> Effect {
    match arguments {
        // It may push.
        ["pr", "create", ..] => Effect::Hooks,
        ["api" | "search", ..]
        | ["auth", "status", ..]
        | ["issue", "close" | "create", ..]
        | ["issue" | "pr", "comment" | "edit" | "status", ..]
        | ["issue" | "pr" | "release" | "repo" | "run" | "workflow", "list" | "view", ..]
        | ["pr", "checks" | "diff" | "ready" | "review", ..]
        | ["run", "watch", ..] => Effect::None,
        _ => Effect::Any,
    }
}
