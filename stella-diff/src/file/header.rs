//! Printing a file's header.

use std::fmt::{self, Formatter};

use super::patch::{FilePatch, Side};
use super::quote::quoted;

pub(super) const NO_FILE: &str = "/dev/null";

struct Header<'a>(&'a FilePatch);

impl fmt::Display for Header<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.write_header(f)
    }
}

impl FilePatch {
    /// The lines before the first hunk, from `diff --git` on, each with its LF.
    ///
    /// Paths are quoted as git does by default, so they hold no control or non-ASCII character.
    pub fn header(&self) -> impl fmt::Display {
        Header(self)
    }

    fn write_header(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let old_path = self.old_path().unwrap_or(self.path());
        writeln!(f, "diff --git {} {}", quoted("a/", old_path), quoted("b/", self.path()))?;
        self.write_modes(f)?;
        if old_path != self.path() {
            if let Some(percent) = self.similarity {
                writeln!(f, "similarity index {percent}%")?;
            }
            writeln!(f, "rename from {}", quoted("", old_path))?;
            writeln!(f, "rename to {}", quoted("", self.path()))?;
        }
        self.write_index(f)?;
        self.write_labels(f)
    }

    fn write_modes(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match (self.old_mode(), self.new_mode()) {
            (None, Some(new)) => writeln!(f, "new file mode {:o}", new.bits()),
            (Some(old), None) => writeln!(f, "deleted file mode {:o}", old.bits()),
            (Some(old), Some(new)) if old != new => {
                writeln!(f, "old mode {:o}\nnew mode {:o}", old.bits(), new.bits())
            }
            _ => Ok(()),
        }
    }

    fn write_index(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let zeros = |id: &str| "0".repeat(id.len());
        match [&self.old, &self.new].map(|side| side.as_ref().map(|side| side.id.as_deref())) {
            [None, Some(Some(new))] => write!(f, "index {}..{new}", zeros(new))?,
            [Some(Some(old)), None] => write!(f, "index {old}..{}", zeros(old))?,
            [Some(Some(old)), Some(Some(new))] => write!(f, "index {old}..{new}")?,
            _ => return Ok(()),
        }
        match self.old_mode().filter(|_| self.old_mode() == self.new_mode()) {
            Some(mode) => writeln!(f, " {:o}", mode.bits()),
            None => writeln!(f),
        }
    }

    fn write_labels(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let label = |prefix, side: &Option<Side>| match side {
            Some(side) => quoted(prefix, &side.path),
            None => NO_FILE.to_owned(),
        };
        let (old, new) = (label("a/", &self.old), label("b/", &self.new));
        if self.skipped().is_some() {
            writeln!(f, "Binary files {old} and {new} differ")
        } else if self.hunk_text().is_empty() {
            Ok(())
        } else {
            // The tab tells `patch` where a name with a space ends.
            let tab = |label: &str| if label.contains(' ') { "\t" } else { "" };
            writeln!(f, "--- {old}{}\n+++ {new}{}", tab(&old), tab(&new))
        }
    }
}
