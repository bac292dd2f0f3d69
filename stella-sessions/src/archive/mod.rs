//! What to write so that a folder keeps sessions, whatever their agents later do to them.
//!
//! An archive is a home: each input lies where its agent would put it if no variable moved it.
//! This module only reads. It compares the two sides and gives [`Plan`]s, for the caller to carry
//! out one after the other while it holds the [`LOCK`].
//!
//! ```no_run
//! use stella_sessions::{Catalog, Environment, Scope, archive};
//!
//! let catalog = Catalog::new(Environment::current());
//! let found = catalog.discover(&Scope::All);
//! let sessions: Vec<_> = found.sessions.iter().collect();
//! for plan in archive::plans(&catalog, &sessions, "/mnt/backup/agents".as_ref()) {
//!     plan.jobs.iter().flatten().for_each(|step| println!("{}", step.target().display()));
//! }
//! ```

mod compare;
#[cfg(feature = "sqlite")]
mod database;
mod earlier;
mod file;
mod git;
mod index;
mod inputs;
pub(crate) mod layout;
#[cfg(feature = "sqlite")]
mod secrets;
mod walk;

use std::path::{Path, PathBuf};

#[cfg(feature = "sqlite")]
pub use self::database::{Row, Rows, Shape, Value};
use self::inputs::{Input, Sort};
pub use self::layout::LOCK;
use crate::environment::{Kind, resolve};
pub use crate::records::Version;
use crate::records::unreadable;
use crate::{Catalog, Environment, Problem, SessionRef, map_parallel};

/// Steps that bring an archive up to date. It loses nothing if they stop at any point.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Plan {
    /// The steps that must all succeed before any job starts.
    pub first: Vec<Step>,
    /// Jobs, which can run side by side. Each is some steps in order, and stops if one fails.
    pub jobs: Vec<Vec<Step>>,
    /// How many files need nothing.
    pub unchanged: u64,
    /// How many copies are set aside, since their originals have lost something.
    pub rewritten: u64,
    /// What could not be read, or may not be copied.
    pub problems: Vec<Problem>,
}

/// One change to an archive. Each `to`, and each of `files`, is counted from the archive's top.
#[derive(Debug)]
#[non_exhaustive]
pub enum Step {
    /// Copy a file whole, with its time, in one step.
    Copy {
        /// The agent's file.
        from: PathBuf,
        /// The copy.
        to: PathBuf,
        /// The version that was compared. No other may take the place of the copy that is there.
        only: Option<Version>,
    },
    /// Add the rest of a file to a copy of its start, and give the copy its time.
    Append {
        /// The agent's file.
        from: PathBuf,
        /// The copy.
        to: PathBuf,
        /// The version that the copy then has.
        version: Version,
    },
    /// Write a file, in one step.
    Write {
        /// The file.
        to: PathBuf,
        /// All that it holds.
        content: Vec<u8>,
    },
    /// Make a folder.
    Folder {
        /// The folder.
        to: PathBuf,
    },
    /// Make a folder, in one step, with some of the archive's files as they are now.
    SetAside {
        /// The folder. If it exists, this was done before.
        to: PathBuf,
        /// The files, which have the same paths in it.
        files: Vec<PathBuf>,
    },
    /// Add a database's rows to its copy in one transaction, and delete none.
    #[cfg(feature = "sqlite")]
    Rows {
        /// The agent's database.
        from: Box<Rows>,
        /// The copy.
        to: PathBuf,
        /// Whether to start with no rows, since the copy has been set aside.
        anew: bool,
        /// The time that shows the copy to be complete, unless the database is being written to.
        modified: Option<std::time::SystemTime>,
    },
}

impl Step {
    /// What it writes.
    pub fn target(&self) -> &Path {
        match self {
            Self::Copy { to, .. }
            | Self::Append { to, .. }
            | Self::Write { to, .. }
            | Self::Folder { to }
            | Self::SetAside { to, .. } => to,
            #[cfg(feature = "sqlite")]
            Self::Rows { to, .. } => to,
        }
    }
}

/// Why `folder` cannot become an archive of the homes that `catalog` reads, if it cannot.
pub fn obstacle(catalog: &Catalog, folder: &Path) -> Option<String> {
    let folder = resolve(folder);
    let is_within = |home: &Environment| !home.is_archive() && home.home().starts_with(&folder);
    if let Some(home) = catalog.environment().homes().find(is_within) {
        return Some(format!("it is or holds the home {}", home.home().display()));
    }
    let storages = catalog.with_environment(Environment::at(&folder)).storages();
    let mut places = storages.iter().flat_map(|storage| storage.folders(&folder));
    // In this order, since another run may be making the archive now.
    let used = places.find(|place| place.exists()).filter(|_| !layout::is_archive(&folder))?;
    Some(format!("it is no archive, and {} may be in use by an agent", used.display()))
}

/// The plans that make `folder` keep `sessions`, which `catalog` found. Each is worked out when it
/// is asked for, from what the one before has left.
pub fn plans<'a>(
    catalog: &'a Catalog,
    sessions: &[&SessionRef],
    folder: &Path,
) -> impl Iterator<Item = Plan> + use<'a> {
    let folder = resolve(folder);
    let (rounds, problems) = inputs::rounds(catalog, sessions, &folder);
    let start = Plan { first: origins(catalog, &folder), problems, ..Plan::default() };
    [start].into_iter().chain(rounds.into_iter().map(move |inputs| plan(catalog, &inputs, &folder)))
}

/// The records of a copy name folders that only the copy has, so the archive says where it is.
fn origins(catalog: &Catalog, folder: &Path) -> Vec<Step> {
    let mut origins = layout::origins(folder);
    let known = origins.len();
    for home in catalog.environment().paths_of(&[Kind::Copy, Kind::Origin]) {
        if !origins.iter().any(|origin| origin == home) {
            origins.push(home.to_owned());
        }
    }
    let content = String::from_iter(origins.iter().map(|it| format!("{}\n", it.display()))).into();
    Vec::from_iter(
        (origins.len() > known).then(|| Step::Write { to: layout::ORIGINS.into(), content }),
    )
}

/// What one input needs.
#[derive(Debug, Default)]
struct Needs {
    steps: Vec<Step>,
    unchanged: u64,
    /// Whether the steps replace a copy that has something which the original no longer has.
    is_lossy: bool,
    problems: Vec<Problem>,
}

impl Needs {
    fn nothing() -> Self {
        Self { unchanged: 1, ..Self::default() }
    }

    fn step(step: Step) -> Self {
        Self { steps: vec![step], ..Self::default() }
    }

    fn problem(problem: Problem) -> Self {
        Self { problems: vec![problem], ..Self::default() }
    }
}

fn plan(catalog: &Catalog, inputs: &[Input], folder: &Path) -> Plan {
    let each = map_parallel(inputs, |input| {
        let needs = match input.sort {
            Sort::File => file::needs(input, folder),
            Sort::Index(key) => index::needs(input, key, folder),
            Sort::Git => git::needs(input, folder),
            #[cfg(feature = "sqlite")]
            Sort::Database(tables) => database::needs(input, tables, folder),
        };
        needs.unwrap_or_else(|error| Needs::problem(unreadable(&input.from, &error)))
    });
    let lossy = inputs.iter().zip(&each).filter(|(_, needs)| needs.is_lossy);
    let lossy = Vec::from_iter(lossy.map(|(input, _)| input));
    let mut plan = Plan {
        first: earlier::steps(catalog, &lossy, folder),
        rewritten: lossy.len() as u64,
        ..Plan::default()
    };
    for needs in each {
        plan.unchanged += needs.unchanged;
        plan.problems.extend(needs.problems);
        plan.jobs.extend(Some(needs.steps).filter(|steps| !steps.is_empty()));
    }
    plan
}
