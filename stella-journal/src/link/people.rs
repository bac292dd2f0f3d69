//! Whose commits a session makes, and which commits no person made.

use std::collections::{HashMap, HashSet};

use super::Activity;
use super::commands::Involvement;
use super::shell::{Command, Script};
use super::turns::Turns;
use crate::Commit;

const BOTS: &[&str] = &["copilot", "dependabot", "github action", "github-actions", "renovate"];
/// The names under which forges commit a merge, a squash or an edit made in a browser.
const FORGES: &[&str] =
    &["bitbucket", "codeberg", "forgejo", "gerrit code review", "gitea", "github", "gitlab"];

/// A name or an email address, in lower case. One person often has several addresses.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Person(String);

impl Person {
    fn new(text: &str) -> Option<Self> {
        Some(text.trim()).filter(|text| !text.is_empty()).map(|text| Self(text.to_lowercase()))
    }

    fn author_of(commit: &Commit) -> impl Iterator<Item = Self> {
        [Self::new(&commit.author), Self::new(&commit.author_email)].into_iter().flatten()
    }
}

/// Who `output` says that git's user is, if `command` asked.
pub(super) fn users_in(command: &str, output: &str) -> Vec<Person> {
    let mut users = Vec::new();
    if !["config", "_IDENT"].iter().any(|word| command.contains(word)) {
        return users;
    }
    let is_key = |word: &str| matches!(word, "user.name" | "user.email");
    let script = Script::parse(command);
    let asks = |command: &Command| match command.git() {
        Some(("config", [.., key])) => is_key(key),
        Some(("var", [name])) => name == "GIT_AUTHOR_IDENT",
        _ => false,
    };
    let questions = script.commands().iter().filter(|command| asks(command)).count();
    for line in output.lines() {
        if let Some((_, value)) = line.split_once(['=', ' ']).filter(|(key, _)| is_key(key)) {
            users.extend(Person::new(value));
        } else if questions == script.commands().len() {
            users.extend(address_in(line).or_else(|| Person::new(line)));
        } else if questions > 0 && line.contains('@') && !line.contains(' ') {
            // Among other output, only a bare address can be told for the answer.
            users.extend(Person::new(line));
        }
    }
    users
}

/// The addresses in the `Author:` lines of `git log` and `git show`.
pub(super) fn authors_in(output: &str) -> impl Iterator<Item = Person> {
    output.lines().filter_map(|line| address_in(line.strip_prefix("Author:")?))
}

fn address_in(line: &str) -> Option<Person> {
    Person::new(line.split_once('<')?.1.split_once('>')?.0)
}

pub(super) fn is_by_bot(commit: &Commit) -> bool {
    let (name, address) = (commit.author.to_lowercase(), commit.author_email.to_lowercase());
    let mailbox = address.split('@').next().unwrap_or_default();
    let says_bot = |text: &str| text.split([' ', '-', '_', '.', '+', '[', ']']).any(|w| w == "bot");
    says_bot(&name) || says_bot(mailbox) || BOTS.iter().any(|bot| name.starts_with(bot))
}

pub(super) fn is_by_forge(commit: &Commit) -> bool {
    FORGES.contains(&commit.committer.to_lowercase().as_str())
}

/// How the author of a commit is related to a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Author {
    /// This clone made the commit, or the session is known to commit under that name.
    Own,
    Unknown,
    /// The session, or failing that every session, is known to commit under another name.
    Other,
}

/// The names under which the sessions commit.
pub(super) struct Users<'a> {
    by_session: HashMap<&'a str, HashSet<Person>>,
    all: HashSet<Person>,
}

impl<'a> Users<'a> {
    pub fn new(turns: &Turns<'a>, commits: &[Commit]) -> Self {
        let mut by_session: HashMap<&str, HashSet<Person>> = HashMap::new();
        let mut printed = by_session.clone();
        for turn in turns.all.iter().filter(|turn| !turn.users.is_empty()) {
            by_session.entry(&turn.session).or_default().extend(turn.users.iter().cloned());
        }
        for commit in commits {
            let hex = commit.id.to_string();
            for index in turns.near(commit, &hex) {
                let turn = &turns.all[index];
                let seen = Involvement::of(turn, commit, &hex);
                let is_first_form = commit.authored_at == commit.committed_at;
                let is_announced =
                    seen.announced_as_new || seen.announced_in_turn && !is_by_bot(commit);
                if seen.gave_subject || seen.announced_subject || is_announced && is_first_form {
                    by_session.entry(&turn.session).or_default().extend(Person::author_of(commit));
                } else if seen.was_committing && seen.printed {
                    printed.entry(&turn.session).or_default().extend(Person::author_of(commit));
                }
            }
        }
        for (session, users) in printed {
            by_session.entry(session).or_insert(users);
        }
        let all: HashSet<Person> = by_session.values().flatten().cloned().collect();
        if all.is_empty() {
            by_session = sole_authors(turns.all);
        }
        Self { by_session, all }
    }

    pub fn author(&self, session: &str, commit: &Commit) -> Author {
        let is_among =
            |users: &HashSet<Person>| Person::author_of(commit).any(|p| users.contains(&p));
        if self.by_session.get(session).is_some_and(is_among) {
            Author::Own
        } else if self.all.is_empty()
            || !self.by_session.contains_key(session) && is_among(&self.all)
        {
            Author::Unknown
        } else {
            Author::Other
        }
    }
}

/// For each session whose commands listed the commits of one author alone, that author.
fn sole_authors(turns: &[Activity]) -> HashMap<&str, HashSet<Person>> {
    let mut authors: HashMap<&str, HashSet<Person>> = HashMap::new();
    for turn in turns {
        authors.entry(&turn.session).or_default().extend(turn.authors.iter().cloned());
    }
    authors.retain(|_, authors| authors.len() == 1);
    authors
}
