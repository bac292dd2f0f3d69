//! Splits a command line into words, operators and redirections.

use std::mem::take;

use super::{Command, Join, MOST_NESTING, Redirection, RedirectionKind};

/// Words that can stand where a program does, and run nothing.
const KEYWORDS: &[&str] =
    &["{", "}", "do", "done", "elif", "else", "esac", "fi", "if", "then", "until", "while"];
/// An operator comes before those that it starts with.
const JOINS: &[(&str, Join)] = &[
    ("&&", Join::And),
    ("||", Join::Or),
    ("|&", Join::Pipe),
    ("|", Join::Pipe),
    ("&", Join::Background),
    (";", Join::Then),
];
const REDIRECTIONS: &[(&str, RedirectionKind)] = &[
    ("<<<", RedirectionKind::Text),
    ("<<-", RedirectionKind::Text),
    ("<<", RedirectionKind::Text),
    ("&>>", RedirectionKind::Append),
    (">>", RedirectionKind::Append),
    ("<&", RedirectionKind::Duplicate),
    (">&", RedirectionKind::Duplicate),
    ("&>", RedirectionKind::Write),
    (">|", RedirectionKind::Write),
    ("<>", RedirectionKind::Write),
    (">", RedirectionKind::Write),
    ("<", RedirectionKind::Read),
];
/// How far the end of `((…))` is looked for.
const LONGEST_ARITHMETIC: usize = 256;

/// The commands of `text`, wrappers and all. Clears `is_understood` at syntax that it cannot follow.
pub(super) fn read(text: &str, depth: usize, is_understood: &mut bool) -> Vec<Command> {
    let mut commands = Vec::new();
    Parser { rest: text, depth, commands: &mut commands, is_understood }.list(false);
    commands
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
    commands: &'a mut Vec<Command>,
    is_understood: &'a mut bool,
}

#[derive(Default)]
struct Word {
    text: String,
    is_quoted: bool,
    expands: bool,
}

/// A here-document whose text begins on the next line.
struct HereDocument {
    /// Its place in `commands`, once the command has ended.
    command: Option<usize>,
    redirection: usize,
    end: Word,
    strips_tabs: bool,
}

impl Parser<'_> {
    fn eat(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(prefix) else { return false };
        self.rest = rest;
        true
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\r") || self.eat("\\\n") {}
    }

    /// Reads to the end, or if `in_parentheses` through the parenthesis that closes them.
    fn list(&mut self, in_parentheses: bool) {
        if self.depth > MOST_NESTING {
            (self.rest, *self.is_understood) = ("", false);
        }
        let (mut command, mut documents) = (Command::default(), Vec::new());
        let (first, mut open) = (self.commands.len(), usize::from(in_parentheses));
        loop {
            self.skip_blanks();
            if self.rest.is_empty() {
                break;
            } else if self.rest.starts_with('#') {
                self.rest = self.rest.trim_start_matches(|c| c != '\n');
            } else if self.arithmetic() || self.redirection(&mut command, &mut documents) {
            } else if self.eat("\n") {
                self.end(&mut command, &mut documents);
                documents.drain(..).for_each(|document| self.here_document(&document));
            } else if let Some(&(_, join)) = JOINS.iter().find(|(text, _)| self.eat(text)) {
                self.end(&mut command, &mut documents);
                if let Some(last) = self.commands[first..].last_mut().filter(|_| join != Join::Then)
                {
                    last.join = join;
                }
            } else if self.eat("(") {
                // After a word, it defines a function or an array.
                *self.is_understood &= command.words.is_empty();
                self.end(&mut command, &mut documents);
                open += 1;
            } else if self.eat(")") {
                if open == 0 {
                    // It ends a pattern of `case`.
                    (command, *self.is_understood) = (Command::default(), false);
                    continue;
                }
                self.end(&mut command, &mut documents);
                open -= 1;
                if in_parentheses && open == 0 {
                    break;
                }
            } else {
                let word = self.word();
                command.expands |= word.expands;
                let is_keyword = !word.is_quoted && KEYWORDS.contains(&word.text.as_str());
                if !(is_keyword && command.words.is_empty()) {
                    command.words.push(word.text);
                }
            }
        }
        self.end(&mut command, &mut documents);
        *self.is_understood &= open == 0 && documents.is_empty();
    }

    /// Adds `command`, unless it is empty or the head of a loop.
    fn end(&mut self, command: &mut Command, documents: &mut [HereDocument]) {
        let mut command = take(command);
        if let [keyword, rest @ ..] = command.words.as_slice()
            && matches!(keyword.as_str(), "for" | "case")
            && rest.get(1).is_none_or(|word| word == "in")
        {
            *self.is_understood &= keyword == "for";
            command.words.clear();
        }
        if command.words.is_empty() && command.redirections.is_empty() {
            return;
        }
        for document in documents.iter_mut().rev().take_while(|d| d.command.is_none()) {
            document.command = Some(self.commands.len());
        }
        self.commands.push(command);
    }

    /// Reads a redirection, if one comes next.
    fn redirection(&mut self, command: &mut Command, documents: &mut Vec<HereDocument>) -> bool {
        let unnumbered = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let found = REDIRECTIONS.iter().find(|(operator, _)| unnumbered.starts_with(operator));
        let Some(&(operator, mut kind)) = found else { return false };
        if starts_process_substitution(unnumbered) {
            return false;
        }
        let descriptor = self.rest[..self.rest.len() - unnumbered.len()].parse().ok();
        self.rest = &unnumbered[operator.len()..];
        self.skip_blanks();
        let mut word = self.word();
        *self.is_understood &= word.is_quoted || !word.text.is_empty();
        if operator == ">&" && word.text != "-" && word.text.parse::<u32>().is_err() {
            kind = RedirectionKind::Write;
        }
        if matches!(operator, "<<" | "<<-") {
            documents.push(HereDocument {
                command: None,
                redirection: command.redirections.len(),
                end: take(&mut word),
                strips_tabs: operator == "<<-",
            });
        }
        command.redirections.push(Redirection { kind, descriptor, target: word.text });
        true
    }

    fn here_document(&mut self, document: &HereDocument) {
        let mut text = String::new();
        for mut line in self.rest.split_inclusive('\n') {
            self.rest = &self.rest[line.len()..];
            if document.strips_tabs {
                line = line.trim_start_matches('\t');
            }
            if line.trim_end_matches(['\r', '\n']) == document.end.text {
                break;
            }
            text.push_str(line);
        }
        if !document.end.is_quoted {
            self.inner(&text).expanding_text(&mut Word::default(), None);
        }
        let command = document.command.and_then(|index| self.commands.get_mut(index));
        if let Some(input) = command.and_then(|c| c.redirections.get_mut(document.redirection)) {
            input.target = text;
        }
    }

    /// A parser for other text, whose commands are added to these.
    fn inner<'b>(&'b mut self, text: &'b str) -> Parser<'b> {
        Parser {
            rest: text,
            depth: self.depth + 1,
            commands: self.commands,
            is_understood: self.is_understood,
        }
    }

    /// Passes over `((…))`, if that comes next and has no command in it.
    fn arithmetic(&mut self) -> bool {
        let Some(inside) = self.rest.strip_prefix("((") else { return false };
        let mut open = 0_usize;
        for (index, c) in inside.char_indices().take(LONGEST_ARITHMETIC) {
            match c {
                '`' | '\'' | '"' => break,
                '(' if inside[..index].ends_with('$') => break,
                '(' => open += 1,
                ')' if open > 0 => open -= 1,
                ')' => {
                    let Some(rest) = inside[index..].strip_prefix("))") else { break };
                    self.rest = rest;
                    return true;
                }
                _ => {}
            }
        }
        false
    }

    fn word(&mut self) -> Word {
        let (mut word, mut braces) = (Word::default(), 0_usize);
        loop {
            if self.substitution(&mut word, true) {
                continue;
            }
            if braces == 0 && self.rest.starts_with(ends_word) {
                return word;
            }
            if self.eat("$'") {
                self.single_quoted(&mut word, true);
                continue;
            }
            let Some(c) = self.next() else {
                *self.is_understood &= braces == 0;
                return word;
            };
            match c {
                '\'' => self.single_quoted(&mut word, false),
                '"' => self.expanding_text(&mut word, Some('"')),
                '\\' => {
                    word.is_quoted = true;
                    word.text.extend(self.next().filter(|&c| c != '\n'));
                }
                _ => {
                    word.expands |= c == '$' && self.rest.starts_with(starts_variable);
                    braces += usize::from(c == '$' && self.rest.starts_with('{'));
                    braces = braces.saturating_sub(usize::from(c == '}'));
                    word.text.push(c);
                }
            }
        }
    }

    /// Reads through the closing quote. `$'…'` has escapes, which are left as written.
    fn single_quoted(&mut self, word: &mut Word, has_escapes: bool) {
        word.is_quoted = true;
        while let Some(c) = self.next() {
            if c == '\'' {
                return;
            }
            word.text.push(c);
            if has_escapes && c == '\\' {
                word.text.extend(self.next());
            }
        }
        *self.is_understood = false;
    }

    /// Reads the text of double quotes through `close`, or of a here-document to its end.
    fn expanding_text(&mut self, word: &mut Word, close: Option<char>) {
        word.is_quoted = true;
        loop {
            if self.substitution(word, false) {
                continue;
            }
            match self.next() {
                next if next == close => return,
                None => return *self.is_understood = false,
                Some('\\') if self.rest.starts_with(['$', '`', '"', '\\', '\n']) => {
                    word.text.extend(self.next().filter(|&c| c != '\n'));
                }
                Some(c) => {
                    word.expands |= c == '$' && self.rest.starts_with(starts_variable);
                    word.text.push(c);
                }
            }
        }
    }

    /// Reads a substitution and its commands, if one comes next. Its text is added to `word`.
    fn substitution(&mut self, word: &mut Word, is_unquoted: bool) -> bool {
        let (start, first) = (self.rest, self.commands.len());
        if start.starts_with("$(") || is_unquoted && starts_process_substitution(start) {
            self.next();
            if !self.arithmetic() {
                self.next();
                self.depth += 1;
                self.list(true);
                self.depth -= 1;
            }
        } else if self.eat("`") {
            let mut text = String::new();
            while !self.eat("`") {
                if self.rest.starts_with("\\`") || self.rest.starts_with("\\\\") {
                    self.next();
                }
                let Some(c) = self.next() else {
                    *self.is_understood = false;
                    break;
                };
                text.push(c);
            }
            self.inner(&text).list(false);
        } else {
            return false;
        }
        self.commands[first..].iter_mut().for_each(|command| command.is_substituted = true);
        word.text.push_str(&start[..start.len() - self.rest.len()]);
        word.expands = true;
        true
    }
}

fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\r' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}

/// Whether a `$` before `c` is more than a dollar sign.
fn starts_variable(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_{[@*#?!$-".contains(c)
}

fn starts_process_substitution(text: &str) -> bool {
    text.starts_with("<(") || text.starts_with(">(")
}
