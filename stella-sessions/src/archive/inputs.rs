//! Listing what sessions need, and where an archive keeps it.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::git;
use crate::model::Agent;
use crate::reader::Storage;
use crate::records::{Version, list_folder, unreadable};
use crate::{Catalog, Environment, Problem, ProblemKind, SessionRef, map_parallel};

/// No agent's records lie deeper below an input.
const DEEPEST: usize = 32;
/// How the names of the files end that SQLite keeps beside a database.
const SIDECARS: [&str; 3] = ["-wal", "-shm", "-journal"];
const DATABASES: [&str; 4] = [".db", ".sqlite", ".sqlite3", ".vscdb"];

/// Something to copy.
#[derive(Clone, Debug)]
pub(super) struct Input {
    pub agent: &'static Agent,
    pub home: Environment,
    pub from: PathBuf,
    /// Its place, counted from the top of an archive.
    pub to: PathBuf,
    pub sort: Sort,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Sort {
    File,
    /// A list of sessions, whose entries this field tells apart.
    Index(&'static str),
    /// A git directory.
    Git,
    #[cfg(feature = "sqlite")]
    Database(&'static [crate::reader::Table]),
}

/// A path that a session names as an input.
struct Named<'a> {
    home: &'a Environment,
    agent: &'static Agent,
    storage: &'a Storage,
    /// Whether it is or holds one of a session's own files. No other symbolic link is followed.
    is_own: bool,
    /// Whether only reading a session showed it to be an input.
    is_borrowed: bool,
}

/// The inputs of `sessions`, in rounds within which no two have one place in the archive.
///
/// What sessions borrow comes first, since a session whose own files are kept is not read again.
/// Of two inputs with one place, that of the first home comes last, and so stays there.
pub(super) fn rounds(
    catalog: &Catalog,
    sessions: &[&SessionRef],
    archive: &Path,
) -> (Vec<Vec<Input>>, Vec<Problem>) {
    let storages = catalog.storages();
    let copies = sessions.iter().flat_map(|found| found.copies(catalog.environment()));
    let copies = copies.filter(|(home, _)| !home.home().starts_with(archive));
    let copies = copies.filter_map(|(home, it)| Some((home, it, storages.get(home, it.agent)?)));
    let copies = Vec::from_iter(copies);
    let lists = map_parallel(&copies, |&(home, found, storage)| {
        let is_kept = |file: &PathBuf| {
            Version::at(file).ok() == Version::at(&archive.join(storage.place_of(home, file))).ok()
        };
        let (recording, is_kept) = (found.recording(), found.files().iter().all(is_kept));
        (recording.known_inputs(), if is_kept { Vec::new() } else { recording.inputs() })
    });

    let mut named = BTreeMap::new();
    for (&(home, found, storage), (known, all)) in copies.iter().zip(lists) {
        let own = HashSet::from_iter(found.files().iter().flat_map(|file| file.ancestors()));
        let (known, all) =
            (known.into_iter().map(|it| (it, false)), all.into_iter().map(|it| (it, true)));
        for (path, is_borrowed) in known.chain(all) {
            let (agent, is_own) = (found.agent, own.contains(&*path));
            let new = Named { home, agent, storage, is_own, is_borrowed };
            let known = named.entry(path).or_insert(new);
            (known.is_own, known.is_borrowed) =
                (known.is_own || is_own, known.is_borrowed && is_borrowed);
        }
    }
    let mut named = Vec::from_iter(named);
    let homes = Vec::from_iter(catalog.environment().homes());
    named.sort_by_key(|(_, it)| homes.iter().rev().position(|home| home.home() == it.home.home()));
    let listed = map_parallel(&named, |(path, named)| {
        let mut listing = Listing { named, inputs: Vec::new(), problems: Vec::new() };
        listing.add(path, 0);
        listing
    });

    let (mut rounds, mut problems) = (vec![Vec::new()], Vec::new());
    let mut sources = HashMap::<PathBuf, Vec<PathBuf>>::default();
    for listing in listed {
        problems.extend(listing.problems);
        for input in listing.inputs {
            let sources = sources.entry(input.to.clone()).or_default();
            if !sources.contains(&input.from) {
                sources.push(input.from.clone());
                let is_first = listing.named.is_borrowed && sources.len() == 1;
                let round = if is_first { 0 } else { sources.len() };
                rounds.resize_with(rounds.len().max(round + 1), Vec::new);
                rounds[round].push(input);
            }
        }
    }
    (rounds, problems)
}

/// What there is to copy at and under one named path.
struct Listing<'a> {
    named: &'a Named<'a>,
    inputs: Vec<Input>,
    problems: Vec<Problem>,
}

impl Listing<'_> {
    fn add(&mut self, path: &Path, depth: usize) {
        let Named { storage, is_own, .. } = *self.named;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if storage.is_transient.is_some_and(|is_transient| is_transient(path))
            || SIDECARS.iter().any(|ending| name.ends_with(ending)) && !path.is_dir()
        {
            return;
        }
        let declared = declared(storage, &name);
        let follows = depth == 0 && (is_own || declared.is_some());
        let kind = match if follows { path.metadata() } else { path.symlink_metadata() } {
            Ok(found) => found.file_type(),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return;
            }
            Err(error) => return self.problems.push(unreadable(path, &error)),
        };
        let is_database = DATABASES.iter().any(|ending| name.ends_with(ending));
        match declared {
            _ if kind.is_dir() && depth == DEEPEST => self.refuse(path, "it lies too deep"),
            _ if kind.is_dir() => self.add_folder(path, depth),
            Some(sort) if kind.is_file() => self.push(path, sort),
            None if kind.is_file() && !is_database => self.push(path, Sort::File),
            // No answer depends on a link or on a database that no session names.
            _ if depth > 0 => {}
            _ if kind.is_file() => {
                self.refuse(path, "its reader does not say which tables hold no login")
            }
            _ => self.refuse(path, "it is a link or a device, which could lead to a login"),
        }
    }

    fn add_folder(&mut self, folder: &Path, depth: usize) {
        let is_git = git::is_directory(folder);
        if is_git {
            self.push(folder, Sort::Git);
            git::SETTINGS.iter().for_each(|file| self.add(&folder.join(file), depth + 1));
        }
        for entry in list_folder(folder, &mut self.problems) {
            if !is_git || git::is_directory(&entry.path) {
                self.add(&entry.path, depth + 1);
            }
        }
    }

    fn push(&mut self, path: &Path, sort: Sort) {
        let Named { home, agent, storage, .. } = *self.named;
        let (from, to) = (path.to_owned(), storage.place_of(home, path));
        self.inputs.push(Input { agent, home: home.clone(), from, to, sort });
    }

    fn refuse(&mut self, path: &Path, why: &str) {
        self.problems.push(Problem::new(ProblemKind::Unsafe, path, format!("not copied: {why}")));
    }
}

/// What the reader says that a file of this `name` is.
fn declared(storage: &Storage, name: &str) -> Option<Sort> {
    #[cfg(feature = "sqlite")]
    if let Some((_, tables)) = storage.databases.iter().find(|(end, _)| name.ends_with(end)) {
        return Some(Sort::Database(tables));
    }
    storage.indexes.iter().find(|(index, _)| *index == name).map(|(_, key)| Sort::Index(key))
}
