//! Keeping a file that its agent can add to, cut short or rewrite.

use std::io::{self, ErrorKind, Read};
use std::path::Path;

use super::compare::{self, Change};
use super::inputs::Input;
use super::{Needs, Step};
use crate::records::{Version, open_regular};
use crate::{Problem, ProblemKind};

const SQLITE_HEADER: &[u8; 16] = b"SQLite format 3\0";

pub(super) fn needs(input: &Input, archive: &Path) -> io::Result<Needs> {
    let (copy, version) = (archive.join(&input.to), Version::at(&input.from)?);
    let kept = match Version::at(&copy) {
        Ok(kept) if kept == version => return Ok(Needs::nothing()),
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
        kept => kept.ok(),
    };
    let mut start = [0; SQLITE_HEADER.len()];
    if open_regular(&input.from)?.0.read_exact(&mut start).is_ok() && start == *SQLITE_HEADER {
        let why =
            "not copied: it is a database, and its reader does not say which tables hold no login";
        return Ok(Needs::problem(Problem::new(ProblemKind::Unsafe, &input.from, why)));
    }
    let (from, to) = (input.from.clone(), input.to.clone());
    if kept.is_none() {
        return Ok(Needs::step(Step::Copy { from, to, only: None }));
    }
    Ok(match compare::files(&copy, &input.from, version.bytes)? {
        Change::Appended => Needs::step(Step::Append { from, to, version }),
        Change::Shortened => Needs::nothing(),
        change => Needs {
            is_lossy: change == Change::Rewritten,
            ..Needs::step(Step::Copy { from, to, only: Some(version) })
        },
    })
}
