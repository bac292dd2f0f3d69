//! Grouping the files of one project's folder by the session that they are of.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use super::head::{Head, last_folder, last_message_at, moved_to, sub_agent_id};
use super::key::Key;
use super::lineage::{Member, Project};
use super::record::is_branch;
use super::transcript::{Installation, Transcript};
use super::{AGENT, side_calls};
use crate::model::Checkout;
use crate::records::{Entry, is_safe_id, list_folder};
use crate::{Problem, Scope, SessionRef};

/// Sub-agents' files lie at most this many folders below `subagents`.
const DEEPEST: usize = 4;

/// The files of one session in one folder.
#[derive(Debug, Default)]
struct Group {
    member: Option<usize>,
    is_listed: bool,
    first: Option<Key>,
    cwd: Option<PathBuf>,
    git_branch: Option<String>,
    files: Vec<(PathBuf, Option<Timestamp>)>,
}

/// What one folder holds of a session.
#[derive(Debug)]
pub(super) struct Part {
    pub transcript: Transcript,
    pub is_in_scope: bool,
    is_listed: bool,
    /// The identity of its first message.
    first: Option<Key>,
    cwd: Option<PathBuf>,
    moved_to: Option<PathBuf>,
    /// Its branch, if its folder is gone and so cannot show whether it was a repository.
    checkout: Option<Box<Checkout>>,
}

impl Part {
    /// Whether `other`, which has the same id, is a copy of it or holds its sub-agents.
    pub fn belongs_with(&self, other: &Self) -> bool {
        self.first == other.first || [self, other].iter().any(|it| it.transcript.member.is_none())
    }

    /// Takes in the files of `other`. The copy that was written to last is the main one.
    pub fn join(&mut self, mut other: Self) {
        let rank = |part: &Self| {
            let Transcript { member, files, .. } = &part.transcript;
            member.map(|_| last_message_at(&files[0]))
        };
        if rank(&other) > rank(self) {
            std::mem::swap(self, &mut other);
        }
        // A copy can have been written on another machine, and the session belongs to both folders.
        if other.transcript.member.is_some() || self.transcript.member.is_none() {
            self.is_in_scope |= other.is_in_scope;
            let elsewhere = other.cwd.filter(|cwd| self.cwd.as_ref() != Some(cwd));
            self.moved_to = self.moved_to.take().or(other.moved_to).or(elsewhere);
        }
        let (mut copies, mut rest) = (Vec::new(), Vec::new());
        for transcript in [&mut self.transcript, &mut other.transcript] {
            let count = transcript.copies();
            let mut files = transcript.files.drain(..).zip(transcript.ended_at.drain(..));
            copies.extend(files.by_ref().take(count));
            rest.extend(files);
        }
        rest.sort_by(|(a, _), (b, _)| a.file_name().cmp(&b.file_name()));
        (self.transcript.files, self.transcript.ended_at) = copies.into_iter().chain(rest).unzip();
    }

    pub fn into_session(self) -> SessionRef {
        let id = self.transcript.id.clone();
        let mut session = SessionRef::new(&AGENT, id, self.cwd, self.transcript);
        (session.listed, session.moved_to) = (self.is_listed, self.moved_to);
        session.checkout = self.checkout;
        session
    }
}

/// The sessions in one project's folder, in scope or not.
#[derive(Debug, Default)]
pub(super) struct Survey {
    pub parts: Vec<Part>,
    pub damaged: usize,
    pub problems: Vec<Problem>,
}

impl Survey {
    pub fn of(folder: &Path, installation: &Arc<Installation>, scope: &Scope) -> Self {
        let mut survey = Self::default();
        let (mut project, mut groups) = (Project::default(), BTreeMap::new());
        let entries = list_folder(folder, &mut survey.problems).into_iter();
        let (folders, files): (Vec<_>, Vec<_>) = entries.partition(|entry| entry.is_folder);
        for file in files {
            survey.add_file(file, &mut project, &mut groups);
        }
        for side in folders.into_iter().filter(|side| is_safe_id(&side.name)) {
            let mut files = Vec::new();
            sub_agent_files(
                &side.path.join("subagents"),
                DEEPEST,
                &mut files,
                &mut survey.problems,
            );
            if let Some(file) = files.first() {
                let group = groups.entry(side.name).or_default();
                group.cwd = group.cwd.take().or_else(|| Head::read(file).ok()?.cwd);
                group.files.extend(files.into_iter().map(|file| (file, None)));
            }
        }
        let project = Arc::new(project);
        let mut known = BTreeMap::new();
        let mut is_gone = |cwd: &PathBuf| {
            *known
                .entry(cwd.clone())
                .or_insert_with(|| !installation.environment.locate(cwd).exists())
        };
        for (id, Group { member, is_listed, first, cwd, git_branch, files }) in groups {
            let (project, installation) = (Arc::clone(&project), Arc::clone(installation));
            let (files, ended_at): (Vec<_>, _) = files.into_iter().unzip();
            let started_here = cwd.as_ref().is_none_or(|cwd| scope.contains(cwd));
            let moved_to = member.and_then(|_| new_home(&files[0], cwd.as_ref()?, started_here));
            let is_in_scope =
                started_here || moved_to.as_ref().is_some_and(|to| scope.contains(to));
            let checkout = git_branch
                .filter(|_| is_in_scope && cwd.as_ref().is_some_and(&mut is_gone))
                .map(|name| {
                    Box::new(Checkout {
                        branch: is_branch(&name).then_some(name),
                        ..Checkout::default()
                    })
                });
            let is_all_sidechain = false;
            let transcript =
                Transcript { id, files, ended_at, member, is_all_sidechain, project, installation };
            survey.parts.push(Part {
                transcript,
                is_in_scope,
                is_listed,
                first,
                cwd,
                moved_to,
                checkout,
            });
        }
        survey
    }

    fn add_file(
        &mut self,
        file: Entry,
        project: &mut Project,
        groups: &mut BTreeMap<String, Group>,
    ) {
        let Some(stem) = file.name.strip_suffix(".jsonl") else { return };
        let mut head = Head::read(&file.path)
            .unwrap_or_else(|problem| Head { problems: vec![problem], ..Head::default() });
        for (leaf, text) in head.labels.summaries.drain() {
            project.summaries.insert(leaf, text);
            project.summary_files.insert(leaf, file.path.clone());
        }
        if !head.has_messages {
            self.damaged += usize::from(!head.problems.is_empty());
            return self.problems.append(&mut head.problems);
        }
        if sub_agent_id(&file.path).is_some() {
            let group = groups.entry(head.session_id.unwrap_or_else(|| stem.into())).or_default();
            group.cwd = group.cwd.take().or(head.cwd);
            group.first = group.first.or(head.first);
            return group.files.push((file.path, head.ended_at));
        }
        let group = groups.entry(stem.to_owned()).or_default();
        group.member = Some(project.add(Member::new(file.path.clone(), stem.to_owned(), &head)));
        (group.is_listed, group.first) = (head.has_conversation, head.first);
        group.cwd = head.cwd.or(group.cwd.take());
        group.git_branch = head.git_branch;
        group.files.insert(0, (file.path, None));
    }
}

/// Whether `file` is where the program files a session that starts in `cwd`: in a folder named by
/// that path, with every other character than a letter or digit made `-`.
pub(super) fn is_filed_under(file: &Path, cwd: &Path) -> bool {
    let letters = |path: &std::ffi::OsStr| {
        Vec::from_iter(path.as_encoded_bytes().iter().copied().filter(u8::is_ascii_alphanumeric))
    };
    let folder = file.parent().and_then(Path::file_name).unwrap_or_default();
    letters(folder).eq_ignore_ascii_case(&letters(cwd.as_os_str()))
}

/// The folder that the session in `file` moved to from `cwd`. Finding it takes a search of the whole
/// file, so that is made only where there is a sign of a move. A move takes the file along; one that
/// did not matters only to a session that is not in scope already.
fn new_home(file: &Path, cwd: &Path, is_in_scope: bool) -> Option<PathBuf> {
    let is_unmoved = is_filed_under(file, cwd);
    if is_unmoved && is_in_scope {
        return None;
    }
    let last = last_folder(file)?;
    if last == cwd || is_unmoved && last.starts_with(cwd) {
        return None;
    }
    moved_to(file).filter(|folder| folder != cwd)
}

fn sub_agent_files(
    folder: &Path,
    depth: usize,
    files: &mut Vec<PathBuf>,
    problems: &mut Vec<Problem>,
) {
    for entry in list_folder(folder, problems) {
        if !entry.is_folder {
            let holds_calls =
                sub_agent_id(&entry.path).is_some() || entry.name == side_calls::FILE_NAME;
            files.extend(holds_calls.then_some(entry.path));
        } else if depth > 0 && !entry.path.is_symlink() {
            sub_agent_files(&entry.path, depth - 1, files, problems);
        }
    }
}
