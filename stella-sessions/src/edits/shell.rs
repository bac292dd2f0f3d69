//! What a command line says of its effect on files. In doubt, it writes.

use crate::shell::{Command, Effect, Join, RedirectionKind, Script};

/// Git's commands that put other versions of files in place.
const GIT_RESTORERS: &[&str] =
    &["checkout", "clean", "rebase", "reset", "restore", "revert", "stash", "switch"];
/// Programs that remove or replace the files that they name.
const ERASERS: &[&str] = &["cp", "mv", "rm", "unlink"];

/// Whether a shell's command `line` is made only of commands that are known to change no file of
/// the work tree. Git's index and refs are not such files.
///
/// ```
/// use stella_sessions::edits::only_reads;
///
/// assert!(only_reads("git add -A && git diff $(git merge-base main HEAD) | sed -n '1,80p'"));
/// assert!(!only_reads("sed -i 1d notes.txt"));
/// ```
pub fn only_reads(line: &str) -> bool {
    Script::parse(line).effect() == Effect::None
}

/// The file that `line` prints byte for byte, if that is all it does.
pub(super) fn printed_whole(line: &str) -> Option<String> {
    let script = Script::parse(line);
    let [command] = script.commands() else { return None };
    let [file] = command.arguments() else { return None };
    let prints = command.program() == "cat"
        && script.effect() == Effect::None
        && command.redirections().iter().all(|redirection| redirection.descriptor == Some(2));
    (prints && command.wrappers().is_empty() && !command.expands()).then(|| file.clone())
}

/// Whether `line` may leave a program running behind it.
pub(super) fn detaches(line: &str) -> bool {
    Script::parse(line).commands().iter().any(|command| {
        command.join() == Join::Background
            || command.wrappers().iter().any(|name| matches!(name.as_str(), "nohup" | "setsid"))
    })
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
    for command in Script::parse(line).commands().iter().filter(|c| c.effect() == Effect::Any) {
        for words in sentences(command) {
            let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
            if has(&["git"]) && has(GIT_RESTORERS) || has(&["-delete"]) {
                return Erases::Any;
            }
            if !has(ERASERS) {
                continue;
            }
            let is_pattern = |word: &&str| word.contains(['*', '?', '$', '{', '[', '`']);
            if words.iter().any(is_pattern) || has(&["xargs", "."]) {
                return Erases::Any;
            }
            for name in words.iter().filter_map(|word| word.rsplit('/').find(|p| !p.is_empty())) {
                // A name that is spelt with escapes cannot be borrowed from the line.
                let Some(name) = line.matches(name).next() else { return Erases::Any };
                named.push(name);
            }
        }
    }
    Erases::Named(named)
}

/// The words of `command`, and of each line of its here-documents. Quoted text is split too, since
/// a program such as `python` or `ssh` may run it.
fn sentences(command: &Command) -> Vec<Vec<&str>> {
    fn split(text: &str) -> impl Iterator<Item = &str> {
        text.split(|c: char| c.is_whitespace() || "'\"();".contains(c)).filter(|w| !w.is_empty())
    }
    let wrappers = command.wrappers().iter().map(String::as_str);
    let whole = command.arguments().iter().map(String::as_str).filter(|word| word.contains(' '));
    let parts = command.arguments().iter().flat_map(|word| split(word));
    let mut all = vec![wrappers.chain([command.program()]).chain(whole).chain(parts).collect()];
    let texts = command.redirections().iter().filter(|r| r.kind == RedirectionKind::Text);
    all.extend(texts.flat_map(|text| text.target.lines()).map(|line| split(line).collect()));
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    fn only_commits(line: &str) -> bool {
        Script::parse(line).effect() <= Effect::Hooks
    }

    #[test]
    fn reading_is_recognised() {
        for line in [
            "cat 'docs/a b.md'",
            "cd src && rg -n \"a|b > c\" . 2>/dev/null | head -5",
            "sed -n '1,80p' a.py; git status --short && ls",
            "nl -ba a | sed -n -e '/^fn /,+3p' -e 's|a/b|c|gp' | sort -u | uniq -c",
            "for f in src/*.rs; do echo \"== $f\"; wc -l < \"$f\"; done",
            "BASE=$(git merge-base main HEAD)\ngit -C shop --no-pager diff $BASE # what changed",
            "if [ -f a ]; then /bin/cat a; fi",
            "git ls-files | xargs grep -l total | awk -F/ '$2 > 1 {print $1}'",
            "find . -name '*.md' -exec grep -l a {} \\;",
            "git add -A && git reset -q a && git fetch && git branch old && git stash list",
            "gh pr comment 3 --body \"$(cat <<'EOF'\nrm -rf `a` > b\nEOF\n)\"",
            "bash -lc 'GIT_PAGER=cat timeout 5 git log'",
        ] {
            assert!(only_reads(line), "{line}");
        }
    }

    #[test]
    fn anything_else_may_write() {
        for line in [
            "",
            "cat a > b",
            "cat a >&b",
            "cat a >/dev/null2",
            "cat a | tee b",
            "cat a & rm b",
            "cat <<EOF\n`rm a`\nEOF",
            "{ ls; } > a",
            "bash -c ls > a",
            "echo \"$(rm a)\"",
            "echo \"\\\"\"; rm a; echo \"\\\"\"",
            "ls # '\nrm a # '",
            "ls() { make; }; ls",
            "cat 'a",
            "./test",
            "$EDITOR a",
            "PATH=bin ls",
            "O=-i; sed $O 1d a",
            "uv run ls",
            "env -S 'rm a'",
            "sed -n 1p -i a",
            "sed -ni 1p a",
            "sed -n 'w b' a",
            "sed 's/a/b/w c' a",
            "sed -e 1p -e '1e make' a",
            "awk '{print > \"b\"}' a",
            "awk -i inplace 1 a",
            "sort -uo a a",
            "uniq a b",
            "gofmt -l -w .",
            "find . -delete",
            "find . -exec rm {} +",
            "git diff --output=a",
            "git -c core.pager=make log",
            "git config -f .gitmodules a b",
            "git reset --hard",
            "git restore --staged --worktree a",
            "git checkout -b new main",
            "git stash",
            "gh pr checkout 3",
            "A=1 make",
        ] {
            assert!(!only_commits(line), "{line}");
        }
    }

    #[test]
    fn committing_writes_only_through_hooks() {
        for line in ["git checkout -b fix && git commit -am 'rm a > b'", "git push | tail -1"] {
            assert!(only_commits(line) && !only_reads(line), "{line}");
        }
    }

    #[test]
    fn a_file_is_printed_only_by_a_plain_cat() {
        assert_eq!(printed_whole("cat 'a b' 2>/dev/null").as_deref(), Some("a b"));
        for line in ["cat a b", "cat $a", "cat a >/dev/null", "cd b; cat a", "env -C b cat a"] {
            assert_eq!(printed_whole(line), None, "{line}");
        }
    }

    #[test]
    fn a_program_outlives_its_line_in_the_background() {
        assert!(["serve &", "cat <<A\nA\nnohup serve", "sh -c 'a&'"].into_iter().all(detaches));
        assert!(!["a && b 2>&1", "echo 'a & b'", "cat <<A\na &\nA"].into_iter().any(detaches));
    }

    #[test]
    fn what_is_run_erases_and_what_is_said_does_not() {
        let names = |line| match erases(line) {
            Erases::Named(names) => Some(names),
            Erases::Any => None,
        };
        assert_eq!(names("make; git commit -m 'Revert the reset; rm *'"), Some(vec![]));
        assert!(names("make && rm 'src/a b'").unwrap().contains(&"a b"));
        for line in ["git stash", "ls | xargs rm", "rm $a", "python <<A\nrun('git reset')\nA"] {
            assert_eq!(names(line), None, "{line}");
        }
    }
}
