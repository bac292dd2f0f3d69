use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Command, Join, RedirectionKind, Script};

fn runs_git(line: &str) -> bool {
    Script::parse(line).commands().iter().any(|command| command.program() == "git")
}

#[test]
fn a_program_is_found_wherever_it_runs() {
    for line in [
        "cd x && git commit -m 'a; b'",
        "make 2>&1|tee log;/usr/bin/git diff",
        "GIT_PAGER=cat sudo -u dev timeout -k 1 5s git log",
        "if ! git diff --quiet; then echo dirty; fi",
        "for f in a b; do (git add $f); done",
        "echo \"at $(git rev-parse HEAD)\"",
        "echo \"at `git rev-parse HEAD`\"",
        "v=$(git describe)",
        "diff a <(git show HEAD:a)",
        "ls | xargs -I {} git add {}",
        "bash -lc 'cd x && git push'",
        "bash <<'EOF'\ngit push\nEOF",
        "cat <<EOF\n$(git log)\nEOF",
        "cat > a <<'EOF'\nit's\nEOF\ngit add a",
        "echo \"$(cat <<EOF\n\")\nEOF\n)\" && \\\n  git add a",
        "echo $((1 << 2))\ngit gc",
        "echo ${a%% #*} $'it\\'s'; git gc",
    ] {
        assert!(runs_git(line) && Script::parse(line).is_understood(), "{line}");
    }
}

#[test]
fn a_mention_is_not_a_run() {
    for line in [
        "echo git",
        "echo 'x && git push'",
        "grep \"a|git\" log # ; git",
        "cat .gitignore > git",
        "cat <<-EOF\ngit push\n\tEOF",
        "cat <<'EOF'\n$(git push)\nEOF",
        "for tool in git; do :; done",
        "bash deploy.sh -c git",
        "command -v git",
        "github-backup",
    ] {
        assert!(!runs_git(line), "{line}");
    }
}

#[test]
fn each_command_has_the_operator_after_it() {
    let script = Script::parse("a && { b; c; } | d $(e) || bash -c 'f; g' &\nh");
    let joins: Vec<_> = script.commands().iter().map(|c| (c.program(), c.join())).collect();
    let expected = [
        ("a", Join::And),
        ("b", Join::Then),
        ("c", Join::Pipe),
        ("e", Join::Then),
        ("d", Join::Or),
        ("f", Join::Then),
        ("g", Join::Background),
        ("h", Join::Then),
    ];
    assert_eq!(joins, expected);
}

#[test]
fn redirections_are_not_arguments() {
    let script = Script::parse("cat 1 <<A >out 2>&1 >>'a log' <in >&both; tr <<B\none\nA\ntwo\nB");
    assert_eq!(script.commands()[0].arguments(), ["1"]);
    let all = script.commands().iter().flat_map(Command::redirections);
    let found: Vec<_> = all.map(|r| (r.descriptor, r.kind, r.target.as_str())).collect();
    let expected = [
        (None, RedirectionKind::Text, "one\n"),
        (None, RedirectionKind::Write, "out"),
        (Some(2), RedirectionKind::Duplicate, "1"),
        (None, RedirectionKind::Append, "a log"),
        (None, RedirectionKind::Read, "in"),
        (None, RedirectionKind::Write, "both"),
        (None, RedirectionKind::Text, "two\n"),
    ];
    assert_eq!(found, expected);
}

#[test]
fn the_main_command_comes_after_the_set_up() {
    let script = Script::parse("cd $(dirname a) && A=1; sh -c 'env B=2 uv run pytest -k \"$A\"'");
    let main = script.main_command().unwrap();
    assert_eq!(main.words(), ["pytest", "-k", "$A"]);
    assert_eq!(main.wrappers(), ["sh", "env", "uv"]);
    assert_eq!(main.assignments(), ["B=2"]);
    assert!(main.expands());
}

#[test]
fn syntax_that_is_not_followed_is_admitted() {
    for line in ["cat 'a", "echo $(ls", "ls >", "case a in b) c;; esac", "f() { ls; }", "eval $a"] {
        assert!(!Script::parse(line).is_understood(), "{line}");
    }
}

#[test]
fn deep_nesting_ends() {
    for opening in ["\"$(", "(", "eval ", "sudo ", "<(", "cat <<A\n$("] {
        assert!(Script::parse(&opening.repeat(5_000)).commands().len() < 20, "{opening}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_after_a_command_leaves_it_first(
        rest in r#"([ \n\t;&|()<>$`'"\\{}#=é2a-]|<<A|\nA\n|\$\(|sh -c |eval |for |env ){0,40}"#,
    ) {
        let script = Script::parse(&format!("git status\n{rest}"));
        prop_assert_eq!(script.commands()[0].words(), ["git", "status"]);
    }

    #[test]
    fn quoted_words_come_back_as_they_were(words in prop::collection::vec("[ -~\né]{0,12}", 0..5)) {
        let quote = |word: &str| format!(" '{}'", word.replace('\'', r"'\''"));
        let line = format!("echo{}", words.iter().map(|word| quote(word)).collect::<String>());
        for line in [format!("bash -c{}", quote(&line)), line] {
            let script = Script::parse(&line);
            prop_assert!(script.is_understood() && script.commands().len() == 1);
            prop_assert_eq!(script.commands()[0].arguments(), &words[..]);
        }
    }
}
