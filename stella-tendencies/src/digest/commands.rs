//! What a shell command is for, and what its exit status means.

use stella_sessions::shell::{Command, Join, Script};

/// A job that is not done until a command that does it has succeeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Job {
    Test,
    Build,
    Lint,
    Commit,
    Push,
}

const TESTERS: &[&str] = &[
    "ava", "bats", "ctest", "jest", "mocha", "nox", "phpunit", "pytest", "rspec", "tox", "vitest",
];
const BUILDERS: &[&str] = &["javac", "msbuild", "ninja", "rustc", "tsc", "xcodebuild"];
const LINTERS: &[&str] = &["biome", "flake8", "mypy", "pyright", "rubocop", "ruff", "shellcheck"];
/// The programs whose arguments name the job.
const RUNNERS: &[&str] = &[
    "bazel", "bun", "bundle", "bunx", "cargo", "cmake", "composer", "dart", "deno", "dotnet",
    "flutter", "go", "gradle", "gradlew", "just", "make", "mise", "mix", "mvn", "mvnw", "node",
    "npm", "npx", "nx", "php", "pnpm", "poetry", "python", "python3", "rails", "rake", "sbt",
    "swift", "task", "turbo", "yarn", "zig",
];
/// The programs for which exit status 1 is the answer "no", and not an error.
const ASKERS: &[&str] = &[
    "[", "[[", "ack", "ag", "cmp", "diff", "egrep", "fgrep", "findstr", "grep", "lsof", "pgrep",
    "pidof", "pkill", "ps", "rg", "test", "type", "which", "zgrep",
];
const GIT_ASKERS: &[&str] = &["check-ignore", "config", "diff", "grep", "merge-base", "show-ref"];

/// The jobs that the commands of `script` do.
pub(super) fn jobs(script: &Script) -> Vec<Job> {
    script.commands().iter().filter_map(job).collect()
}

fn job(command: &Command) -> Option<Job> {
    let (program, arguments) = (command.program(), command.arguments());
    if arguments.iter().any(|word| word == "--help" || word == "--version") {
        return None;
    }
    if let Some((verb, _)) = command.git() {
        return [("commit", Job::Commit), ("push", Job::Push)]
            .into_iter()
            .find_map(|(name, job)| (name == verb).then_some(job));
    }
    if RUNNERS.contains(&program) {
        // A word with a space in it is a program's text, as after `node -e`.
        let words = arguments.iter().filter(|word| !word.contains(char::is_whitespace));
        let named =
            words.take(if program == "go" { 1 } else { 4 }).find_map(|word| named_job(word));
        return named.or((program == "make").then_some(Job::Build));
    }
    if program == "test" { None } else { named_job(program) }
}

/// The job that a program, a sub-command or a script is named for, as `test:unit` is.
fn named_job(word: &str) -> Option<Job> {
    let name = word.rsplit('/').next().unwrap_or(word);
    name.split(|c: char| !c.is_ascii_alphanumeric()).find_map(|part| match part {
        "test" | "tests" | "unittest" | "nextest" => Some(Job::Test),
        "build" | "compile" | "typecheck" => Some(Job::Build),
        "check" | "clippy" | "vet" => Some(Job::Lint),
        _ if TESTERS.contains(&part) => Some(Job::Test),
        _ if BUILDERS.contains(&part) => Some(Job::Build),
        _ if LINTERS.contains(&part) || part.ends_with("lint") => Some(Job::Lint),
        _ => None,
    })
}

/// Whether `script` runs tests or a build whose exit status a pipe or a later command discards.
pub(super) fn hides_status(script: &Script) -> bool {
    let Some((_, before_last)) = script.commands().split_last() else { return false };
    let mut from_check = before_last
        .iter()
        .skip_while(|it| !matches!(job(it), Some(Job::Test | Job::Build | Job::Lint)));
    from_check.any(|command| command.join() != Join::And)
}

/// Whether `script` puts files back after its tests, as when it shows that they fail without a fix.
pub(super) fn is_experiment(script: &Script) -> bool {
    let restores = |command: &Command| match command.git() {
        Some((verb, _)) => ["checkout", "restore", "stash"].contains(&verb),
        None => ["cp", "mv"].contains(&command.program()),
    };
    script.commands().iter().skip_while(|it| job(it) != Some(Job::Test)).any(restores)
}

/// Whether exit status 1 from `script` only says that a search or a comparison found no match.
pub(super) fn answers_no(script: &Script, printed_nothing: bool) -> bool {
    let commands = script.commands().iter().filter(|command| !command.is_substituted());
    // The commands whose status can be the script's: the end of each pipe, back through `&&`.
    let mut ends = commands.rev().filter(|command| command.join() != Join::Pipe);
    let last = ends.next();
    let earlier = ends.take_while(|command| command.join() == Join::And);
    let mut suspects = last.into_iter().chain(earlier);
    if printed_nothing { suspects.any(asks) } else { last.is_some() && suspects.all(cannot_fail) }
}

fn asks(command: &Command) -> bool {
    ASKERS.contains(&command.program())
        || command.git().is_some_and(|(verb, _)| GIT_ASKERS.contains(&verb))
        || command.program() == "command" && command.arguments().contains(&"-v".to_owned())
}

/// Whether an exit status of 1 from `command` would be no error.
fn cannot_fail(command: &Command) -> bool {
    asks(command) || ["echo", "printf", "pwd"].contains(&command.program())
}
