//! Hunks as text.

use std::{fmt, io};

use crate::diff::{Diff, Hunk};
use crate::text::Text;

const NO_NEWLINE: &str = "\n\\ No newline at end of file\n";

impl<T: Text + ?Sized> Diff<'_, T> {
    /// Writes what `Display` prints, but keeps bytes that are not UTF-8.
    ///
    /// # Errors
    ///
    /// Those of `out`, which gets many small writes and so is best buffered.
    pub fn write_to(&self, mut out: impl io::Write) -> io::Result<()> {
        for hunk in &self.hunks {
            writeln!(out, "{}", hunk.header())?;
            for line in &hunk.lines {
                let text = line.text.as_ref();
                out.write_all(&[line.op.sigil() as u8])?;
                out.write_all(text)?;
                if !text.ends_with(b"\n") {
                    out.write_all(NO_NEWLINE.as_bytes())?;
                }
            }
        }
        Ok(())
    }
}

impl<T: Text + ?Sized> Hunk<'_, T> {
    /// The `@@ -1,3 +1,4 @@ heading` line, without its LF.
    pub fn header(&self) -> impl fmt::Display {
        fmt::from_fn(|f| {
            write_range(f, "@@ -", self.old_start, self.old_count)?;
            write_range(f, " +", self.new_start, self.new_count)?;
            f.write_str(if self.heading.is_empty() { " @@" } else { " @@ " })?;
            f.write_str(self.heading)
        })
    }
}

fn write_range(f: &mut fmt::Formatter<'_>, lead: &str, start: usize, count: usize) -> fmt::Result {
    f.write_str(lead)?;
    match count {
        1 => write!(f, "{start}"),
        _ => write!(f, "{start},{count}"),
    }
}

/// Bytes that are not UTF-8 are shown as U+FFFD.
impl<T: Text + ?Sized> fmt::Display for Diff<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.hunks.iter().try_for_each(|hunk| hunk.fmt(f))
    }
}

/// The header and the body. Bytes that are not UTF-8 are shown as U+FFFD.
impl<T: Text + ?Sized> fmt::Display for Hunk<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.header())?;
        for line in &self.lines {
            let text = line.text.lossy();
            fmt::Write::write_char(f, line.op.sigil())?;
            f.write_str(&text)?;
            if !text.ends_with('\n') {
                f.write_str(NO_NEWLINE)?;
            }
        }
        Ok(())
    }
}
