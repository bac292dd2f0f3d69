//! Reads which programs a shell command line runs. It follows POSIX and bash syntax, and evaluates
//! nothing.
//!
//! ```
//! use stella_sessions::shell::{Join, Script};
//!
//! let script = Script::parse("cd shop && timeout 60 cargo test 2>&1 | grep 'git commit'");
//! let programs: Vec<&str> = script.commands().iter().map(|command| command.program()).collect();
//! assert_eq!(programs, ["cd", "cargo", "grep"]);
//!
//! let test = script.main_command().expect("it does more than change folder");
//! assert_eq!(test.arguments(), ["test"]);
//! assert_eq!(test.wrappers(), ["timeout"]);
//! assert_eq!(test.join(), Join::Pipe);
//! ```

// stella-journal compiles this folder too, so it uses nothing from the rest of the crate.

mod command;
mod effect;
mod syntax;
#[cfg(test)]
mod tests;
mod wrappers;

pub use command::{Command, Join, Redirection, RedirectionKind};
pub(crate) use effect::Effect;

/// How deep substitutions and `sh -c` are followed.
const MOST_NESTING: usize = 8;

/// Commands that prepare the shell for those after them.
const SET_UP: &[&str] = &["", ".", "cd", "export", "popd", "pushd", "set", "source", "unset"];

/// The simple commands of a command line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Script {
    commands: Vec<Command>,
    is_understood: bool,
}

impl Script {
    /// Reads a command line, which may span several lines. Any text gives a script: see
    /// [`is_understood`](Self::is_understood).
    pub fn parse(line: &str) -> Self {
        let mut script = Self { commands: Vec::new(), is_understood: true };
        for command in syntax::read(line, 0, &mut script.is_understood) {
            script.add(command, 0);
        }
        script
    }

    /// Every simple command in the order written, but a substitution before the command that uses
    /// it. Groups, loops, conditions and `sh -c` are replaced by the commands in them.
    pub fn commands(&self) -> &[Command] {
        &self.commands
    }

    /// The first command that is not in a substitution and does not merely prepare the shell, as
    /// `cd`, `export` and `source` do.
    pub fn main_command(&self) -> Option<&Command> {
        self.commands.iter().find(|c| !c.is_substituted() && !SET_UP.contains(&c.program()))
    }

    /// Whether all of the syntax was followed. If not, as with an unclosed quote, a `case` or
    /// PowerShell, the commands are a best guess and some may be missing.
    pub fn is_understood(&self) -> bool {
        self.is_understood
    }

    /// Adds `command` without its wrappers, or the commands of the script that it gives to a shell.
    fn add(&mut self, mut command: Command, depth: usize) {
        wrappers::remove(&mut command);
        let inner = match wrappers::script_of(&command) {
            Some(text) => syntax::read(&text, depth + 1, &mut self.is_understood),
            None => Vec::new(),
        };
        let Some(last) = inner.len().checked_sub(1) else { return self.commands.push(command) };
        self.is_understood &= !command.expands && !wrappers::is_powershell(&command);
        command.wrappers.push(command.program().to_owned());
        for (index, mut inner) in inner.into_iter().enumerate() {
            inner.wrappers.clone_from(&command.wrappers);
            inner.is_substituted |= command.is_substituted;
            if index == 0 {
                inner.assignments.append(&mut command.assignments);
            }
            if index == last {
                inner.redirections.append(&mut command.redirections);
                if inner.join == Join::Then {
                    inner.join = command.join;
                }
            }
            self.add(inner, depth + 1);
        }
    }
}
