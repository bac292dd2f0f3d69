//! Hunks as text.

use std::{fmt, io};

use crate::diff::{Diff, Hunk};
use crate::text::Text;

const NO_NEWLINE: &str = "\n\\ No newline at end of file\n";
const BATCH: usize = 16 << 10;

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
    pub fn header(&self) -> String {
        let mut header = String::new();
        self.push_header(&mut header);
        header
    }

    fn push_header(&self, out: &mut String) {
        for (lead, start, count) in
            [("@@ -", self.old_start, self.old_count), (" +", self.new_start, self.new_count)]
        {
            out.push_str(lead);
            push_number(out, start);
            if count != 1 {
                out.push(',');
                push_number(out, count);
            }
        }
        out.push_str(" @@");
        if !self.heading.is_empty() {
            out.push(' ');
            out.push_str(self.heading);
        }
    }
}

/// Several times faster than `write!`, which shows when hunks are small.
fn push_number(out: &mut String, number: usize) {
    if number >= 10 {
        push_number(out, number / 10);
    }
    out.push(char::from(b'0' + (number % 10) as u8));
}

/// Gathers short pieces into batches, since each write to a formatter is a dynamic call.
fn print<T: Text + ?Sized>(hunks: &[Hunk<'_, T>], f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let lines: usize = hunks.iter().map(|hunk| hunk.lines.len() + 1).sum();
    let mut batch = String::with_capacity(lines.saturating_mul(64).min(2 * BATCH));
    for hunk in hunks {
        hunk.push_header(&mut batch);
        batch.push('\n');
        for line in &hunk.lines {
            let text = line.text.lossy();
            batch.push(line.op.sigil());
            if batch.len() + text.len() <= BATCH {
                batch.push_str(&text);
            } else {
                f.write_str(&batch)?;
                f.write_str(&text)?;
                batch.clear();
            }
            if !text.ends_with('\n') {
                batch.push_str(NO_NEWLINE);
            }
        }
    }
    f.write_str(&batch)
}

/// Bytes that are not UTF-8 are shown as U+FFFD.
impl<T: Text + ?Sized> fmt::Display for Diff<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        print(&self.hunks, f)
    }
}

/// The header and the body. Bytes that are not UTF-8 are shown as U+FFFD.
impl<T: Text + ?Sized> fmt::Display for Hunk<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        print(std::slice::from_ref(self), f)
    }
}
