//! Carrying out the plans that bring an archive up to date.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde::Serialize;
use stella_sessions::archive::{self, Step, Version};
use stella_sessions::{Problem, ProblemKind, SessionRef};

use super::folder::{partial_name, private_file};
use super::{Folder, cannot_write};
use crate::error::Result;
use crate::query::Request;

/// How often the inputs are listed, if an agent keeps moving or rewriting them.
const ATTEMPTS: usize = 3;

/// What a run did.
#[derive(Debug, Default, Serialize)]
pub struct Tally {
    /// The files that were made or added to.
    pub copied: u64,
    /// The files that the archive had already.
    pub unchanged: u64,
    /// How much was written.
    pub bytes: u64,
    /// The files that their agent had rewritten, whose earlier versions are kept too.
    pub rewritten: u64,
}

/// Why a step was not taken.
#[derive(Debug)]
pub(super) enum Failure {
    /// The original is no longer what was planned for.
    Changed(PathBuf),
    /// The original, or a part of it, could not be read.
    Unread(Vec<Problem>),
    /// The archive could not be written to.
    Unwritten(io::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Unwritten(error)
    }
}

/// Makes `folder` keep `sessions`. What cannot be read is reported, and the rest is still kept.
pub fn keep(request: &Request<'_>, folder: &Folder, sessions: &[&SessionRef]) -> Result<Tally> {
    let _lock = folder.lock(archive::LOCK).map_err(|error| cannot_write(folder.path(), &error))?;
    let (mut tally, mut changed) = pass(request, folder, sessions)?;
    for _ in 1..ATTEMPTS {
        if changed.is_empty() {
            break;
        }
        let more;
        (more, changed) = pass(request, folder, sessions)?;
        tally.add(&Tally { unchanged: 0, ..more });
    }
    let why = "not copied: it changed each time, so run this again";
    request.report(changed.iter().map(|file| Problem::new(ProblemKind::Unreadable, file, why)));
    Ok(tally)
}

/// Plans and writes once. Also gives the originals that changed in between.
fn pass(
    request: &Request<'_>,
    folder: &Folder,
    sessions: &[&SessionRef],
) -> Result<(Tally, Vec<PathBuf>)> {
    let (mut tally, mut changed) = (Tally::default(), Vec::new());
    for plan in archive::plans(&request.catalog, sessions, folder.path()) {
        request.report(plan.problems);
        tally.add(&Tally {
            unchanged: plan.unchanged,
            rewritten: plan.rewritten,
            ..Tally::default()
        });
        let mut note = |failure| {
            match failure {
                Some((target, Failure::Unwritten(error))) => {
                    return Err(cannot_write(&folder.path().join(target), &error)
                        .hint("all that was kept before is still there; the next run goes on"));
                }
                Some((_, Failure::Changed(file))) => changed.push(file),
                Some((_, Failure::Unread(problems))) => request.report(problems),
                None => {}
            }
            Ok(())
        };
        note(run(folder, &plan.first).1)?;
        for (done, failure) in request.map(&plan.jobs, |steps| run(folder, steps)) {
            tally.add(&done);
            note(failure)?;
        }
    }
    Ok((tally, changed))
}

/// Takes `steps` until one fails.
fn run<'s>(folder: &Folder, steps: &'s [Step]) -> (Tally, Option<(&'s Path, Failure)>) {
    let mut tally = Tally::default();
    let failure = steps.iter().find_map(|step| {
        take(folder, step, &mut tally).err().map(|failure| (step.target(), failure))
    });
    (tally, failure)
}

fn take(folder: &Folder, step: &Step, tally: &mut Tally) -> Result<(), Failure> {
    match step {
        Step::Copy { from, to, only } => tally.count(Some(copy(folder, from, to, *only)?)),
        Step::Append { from, to, version } => {
            tally.count(Some(append(folder, from, to, *version)?).filter(|&bytes| bytes > 0));
        }
        Step::Write { to, content } => {
            folder.replace(to, content)?;
            tally.count(Some(content.len() as u64));
        }
        Step::Folder { to } => drop(folder.prepare(&to.join("any"))?),
        Step::SetAside { to, files } => set_aside(folder, to, files)?,
        #[cfg(feature = "sqlite")]
        Step::Rows { from, to, anew, modified } => {
            super::database::add_rows(folder, from, to, *anew, *modified, tally)?;
        }
        _ => return Err(io::Error::other("this build lacks the feature `sqlite`").into()),
    }
    Ok(())
}

impl Tally {
    /// Counts a file, with the bytes that were written to it unless it needed none.
    pub(super) fn count(&mut self, written: Option<u64>) {
        self.copied += u64::from(written.is_some());
        self.unchanged += u64::from(written.is_none());
        self.bytes += written.unwrap_or(0);
    }

    fn add(&mut self, other: &Self) {
        self.copied += other.copied;
        self.unchanged += other.unchanged;
        self.bytes += other.bytes;
        self.rewritten += other.rewritten;
    }
}

fn open_original(file: &Path) -> Result<File, Failure> {
    File::open(file).map_err(|error| match error.kind() {
        ErrorKind::NotFound => Failure::Changed(file.to_owned()),
        _ => Failure::Unread(vec![Problem::new(ProblemKind::Unreadable, file, error)]),
    })
}

fn copy(folder: &Folder, from: &Path, to: &Path, only: Option<Version>) -> Result<u64, Failure> {
    let original = open_original(from)?;
    let (version, staged) = (Version::of(&original.metadata()?)?, folder.stage(to)?);
    let bytes = io::copy(&mut (&original).take(version.bytes), &mut staged.file())?;
    let now = Version::of(&original.metadata()?)?;
    if only.is_some_and(|compared| compared != version || compared != now) {
        return Err(Failure::Changed(from.to_owned()));
    }
    staged.file().set_modified(version.modified)?;
    staged.commit()?;
    Ok(bytes)
}

/// A copy that is stopped midway is still the start of its original, and the next run goes on.
fn append(folder: &Folder, from: &Path, to: &Path, version: Version) -> Result<u64, Failure> {
    let mut original = open_original(from)?;
    let mut copy = private_file().open(folder.prepare(to)?)?;
    let kept = copy.seek(SeekFrom::End(0))?;
    original.seek(SeekFrom::Start(kept))?;
    let missing = version.bytes.saturating_sub(kept);
    let failure = match io::copy(&mut original.take(missing), &mut copy) {
        Ok(bytes) if bytes == missing => {
            copy.set_modified(version.modified)?;
            return Ok(bytes);
        }
        Ok(_) => Failure::Changed(from.to_owned()),
        Err(error) => error.into(),
    };
    // Half a record is of no use.
    copy.set_len(kept)?;
    Err(failure)
}

/// Hard links take no room, and stay as they are when a file is replaced.
fn set_aside(folder: &Folder, to: &Path, files: &[PathBuf]) -> Result<(), Failure> {
    let (target, partial) = (folder.prepare(to)?, partial_name());
    if target.exists() {
        return Ok(());
    }
    for file in files {
        let (kept, link) = (folder.prepare(file)?, partial.join(file));
        #[cfg(feature = "sqlite")]
        super::database::recover(&kept)?;
        if kept.exists() && fs::hard_link(&kept, folder.prepare(&link)?).is_err() {
            // Nothing may be replaced unless this succeeds.
            copy(folder, &kept, &link, None).map_err(|failure| match failure {
                Failure::Unwritten(error) => error,
                _ => io::Error::other(format!("{} cannot be read", kept.display())),
            })?;
        }
    }
    Ok(fs::rename(folder.path().join(partial), target)?)
}
