//! Which programs a shell command line runs. It reads the syntax, and evaluates nothing.

use std::iter::Peekable;
use std::str::Chars;

/// Words after which the next word is still the program.
const PREFIXES: &[&str] = &[
    "!", "{", "command", "do", "elif", "else", "env", "exec", "if", "nice", "nohup", "sudo",
    "then", "time", "timeout", "until", "while", "xargs",
];
const SHELLS: &[&str] = &["bash", "dash", "sh", "zsh"];
/// How deep `sh -c` and substitutions in quotes are followed.
const MOST_NESTING: usize = 8;

/// The simple commands of a command line, each from its program on.
#[derive(Debug, Default)]
pub(super) struct Commands(Vec<Vec<String>>);

impl Commands {
    pub(super) fn parse(line: &str) -> Self {
        let mut commands = Self::default();
        commands.read(&mut line.chars().peekable(), 0, false);
        commands
    }

    /// Whether some command starts with these words.
    pub(super) fn run(&self, words: &[&str]) -> bool {
        self.0.iter().any(|command| command.get(..words.len()).is_some_and(|start| start == words))
    }

    /// Reads to the end, or if `in_substitution` to the parenthesis that closes it.
    fn read(&mut self, chars: &mut Peekable<Chars<'_>>, depth: usize, in_substitution: bool) {
        let (mut words, mut here_documents, mut open) = (Vec::new(), Vec::new(), 0_usize);
        while let Some(&c) = chars.peek() {
            if !ends_word(c) && c != '#' {
                words.push(self.word(chars, depth));
                continue;
            }
            chars.next();
            match c {
                '#' => while chars.next_if(|&c| c != '\n').is_some() {},
                '<' if chars.next_if_eq(&'<').is_some() && chars.next_if_eq(&'<').is_none() => {
                    while chars.next_if(|&c| c == '-' || c == ' ').is_some() {}
                    let end = self.word(chars, depth);
                    // `$((1 << 2))` is a shift.
                    here_documents.extend(end.parse::<u64>().is_err().then_some(end));
                }
                ' ' | '\t' | '\r' | '<' | '>' => {}
                ')' if in_substitution && open == 0 => break,
                _ => {
                    open = (open + usize::from(c == '(')).saturating_sub(usize::from(c == ')'));
                    self.push(std::mem::take(&mut words), depth);
                    if c == '\n' {
                        here_documents.drain(..).for_each(|end| skip_lines_through(chars, &end));
                    }
                }
            }
        }
        self.push(words, depth);
    }

    /// Reads one word, without its quotes.
    fn word(&mut self, chars: &mut Peekable<Chars<'_>>, depth: usize) -> String {
        let (mut word, mut quote) = (String::new(), None);
        while let Some(c) = chars.next_if(|&c| quote.is_some() || !ends_word(c)) {
            match (quote, c) {
                (Some(open), _) if c == open => quote = None,
                (None, '\'' | '"') => quote = Some(c),
                (None | Some('"'), '\\') => word.extend(chars.next().filter(|&c| c != '\n')),
                (Some('"'), '$') if depth < MOST_NESTING && chars.next_if_eq(&'(').is_some() => {
                    self.read(chars, depth + 1, true);
                }
                _ => word.push(c),
            }
        }
        word
    }

    fn push(&mut self, words: Vec<String>, depth: usize) {
        let is_prefix = |word: &String| {
            // An assignment, an option of a prefix, or the limit of `timeout`.
            let is_setting =
                word.contains('=') || word.starts_with(|c: char| c == '-' || c.is_ascii_digit());
            word.is_empty() || is_setting || PREFIXES.contains(&word.as_str())
        };
        // `command -v git` only looks for it.
        if words.starts_with(&["command".into(), "-v".into()]) {
            return;
        }
        let mut words: Vec<_> = words.into_iter().skip_while(is_prefix).collect();
        let Some(program) = words.first_mut() else { return };
        program.drain(..program.rfind('/').map_or(0, |slash| slash + 1));
        if SHELLS.contains(&program.as_str()) && depth < MOST_NESTING {
            let is_c = |word: &String| word.starts_with('-') && word.ends_with('c');
            if let Some(script) = words.iter().skip_while(|word| !is_c(word)).nth(1) {
                self.read(&mut script.chars().peekable(), depth + 1, false);
            }
        }
        self.0.push(words);
    }
}

fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\r' | '\n' | ';' | '&' | '|' | '(' | ')' | '`' | '<' | '>')
}

/// Passes over the text of a here-document.
fn skip_lines_through(chars: &mut Peekable<Chars<'_>>, last: &str) {
    while chars.peek().is_some() {
        if chars.take_while(|&c| c != '\n').collect::<String>().trim() == last {
            break;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_is_found_wherever_it_runs() {
        for line in [
            "git status",
            "cd x && git commit -m 'a; b'",
            "make 2>&1|tee log;/usr/bin/git diff",
            "GIT_PAGER=cat timeout 5s git log",
            "if ! git diff --quiet; then echo dirty; fi",
            "echo \"at $(git rev-parse HEAD)\"",
            "v=$(git describe)",
            "bash -lc 'cd x && git push'",
            "cat > a <<'EOF'\nit's\nEOF\ngit add a",
            "echo \"$(cat <<EOF\n\")\nEOF\n)\" && \\\n  git add a",
            "echo $((1 << 2))\ngit gc",
        ] {
            assert!(Commands::parse(line).run(&["git"]), "{line}");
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
            "command -v git",
            "github-backup",
        ] {
            assert!(!Commands::parse(line).run(&["git"]), "{line}");
        }
    }

    #[test]
    fn deep_or_unclosed_nesting_ends() {
        assert!(!Commands::parse(&"\"$(".repeat(100_000)).run(&["git"]));
    }
}
