//! One simple command.

/// Git's own options that take the next word as their value.
const GIT_OPTIONS_WITH_VALUE: &[&str] =
    &["-C", "-c", "--config-env", "--git-dir", "--namespace", "--work-tree"];

/// A program, with its arguments and redirections. Words have lost their quotes. Variables,
/// substitutions and patterns are left as written.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Command {
    pub(super) words: Vec<String>,
    pub(super) wrappers: Vec<String>,
    pub(super) assignments: Vec<String>,
    pub(super) redirections: Vec<Redirection>,
    pub(super) join: Join,
    pub(super) is_substituted: bool,
    pub(super) expands: bool,
}

impl Command {
    /// The program's name, without its folder or `.exe`. It is empty for a command of nothing but
    /// assignments or redirections, such as the `> log` that follows a loop.
    pub fn program(&self) -> &str {
        self.words.first().map_or("", |word| program_name(word))
    }

    /// The words after the program.
    pub fn arguments(&self) -> &[String] {
        self.words.get(1..).unwrap_or_default()
    }

    /// The program as it was written, then its arguments.
    pub fn words(&self) -> &[String] {
        &self.words
    }

    /// If the program is git, its sub-command and the words after that.
    ///
    /// ```
    /// use stella_sessions::shell::Script;
    ///
    /// let script = Script::parse("git -C shop commit -q");
    /// assert_eq!(script.commands()[0].git(), Some(("commit", &["-q".to_owned()][..])));
    /// ```
    pub fn git(&self) -> Option<(&str, &[String])> {
        if self.program() != "git" {
            return None;
        }
        let (name, arguments) =
            after_options(self.arguments(), GIT_OPTIONS_WITH_VALUE).split_first()?;
        Some((name, arguments))
    }

    /// What it is run through, outermost first: `sudo`, `env`, `timeout`, `xargs`, `uv` for
    /// `uv run`, `bash` for `bash -c`, `!` and the like.
    pub fn wrappers(&self) -> &[String] {
        &self.wrappers
    }

    /// The `NAME=value` words before the program.
    pub fn assignments(&self) -> &[String] {
        &self.assignments
    }

    /// Its redirections and here-documents, in order.
    pub fn redirections(&self) -> &[Redirection] {
        &self.redirections
    }

    /// The operator after it. The last command of a group has the operator after the group.
    pub fn join(&self) -> Join {
        self.join
    }

    /// Whether it is inside `$(…)`, backticks or `<(…)`.
    pub fn is_substituted(&self) -> bool {
        self.is_substituted
    }

    /// Whether a word has a variable or a substitution, so that its value is not known.
    pub fn expands(&self) -> bool {
        self.expands
    }
}

/// How a command is joined to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Join {
    /// `;`, a new line, or the end.
    #[default]
    Then,
    /// `&&`
    And,
    /// `||`
    Or,
    /// `|` or `|&`
    Pipe,
    /// `&`
    Background,
}

/// Where a command's input or output goes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Redirection {
    /// What it does.
    pub kind: RedirectionKind,
    /// The number before the operator, as in `2>`.
    pub descriptor: Option<u32>,
    /// The file, the other descriptor, or the text of a here-document.
    pub target: String,
}

/// What a [`Redirection`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RedirectionKind {
    /// `< file`
    Read,
    /// `> file`, `&> file` or `<> file`
    Write,
    /// `>> file` or `&>> file`
    Append,
    /// `2>&1` or `>&-`
    Duplicate,
    /// A here-document, or `<<< text`.
    Text,
}

pub(super) fn program_name(word: &str) -> &str {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    name.strip_suffix(".exe").unwrap_or(name)
}

/// The words from the first that is neither an option nor the value of one.
pub(super) fn after_options<'a>(mut words: &'a [String], with_value: &[&str]) -> &'a [String] {
    while let Some(option) = words.first().filter(|word| word.starts_with('-')) {
        let length = if with_value.contains(&option.as_str()) { 2 } else { 1 };
        words = words.get(length..).unwrap_or_default();
    }
    words
}
