//! Hunks as text.

use std::convert::Infallible;
use std::{fmt, io};

use crate::diff::{Diff, Hunk};
use crate::text::Text;

const NO_NEWLINE: &str = "\n\\ No newline at end of file\n";
const USUAL_HEADER: &str = "@@ -1000000,1000 +1000000,1000 @@ \n";
const BATCH: usize = 16 << 10;

impl<T: Text + ?Sized> Diff<'_, T> {
    /// What `Display` prints, in a string that is allocated once.
    #[expect(clippy::inherent_to_string_shadow_display, reason = "`Display` cannot reserve room")]
    pub fn to_string(&self) -> String {
        let mut text = String::with_capacity(size(&self.hunks));
        let Ok(()) = push_hunks(&self.hunks, &mut text, |_| Ok::<_, Infallible>(()));
        text
    }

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

/// Adds the hunks to `out`. Shows it to `drain` after each line.
#[inline(always)]
fn push_hunks<T: Text + ?Sized, E>(
    hunks: &[Hunk<'_, T>],
    out: &mut String,
    mut drain: impl FnMut(&mut String) -> Result<(), E>,
) -> Result<(), E> {
    for hunk in hunks {
        hunk.push_header(out);
        out.push('\n');
        for line in &hunk.lines {
            let text = line.text.lossy();
            out.push(line.op.sigil());
            out.push_str(&text);
            if !text.ends_with('\n') {
                out.push_str(NO_NEWLINE);
            }
            drain(out)?;
        }
    }
    Ok(())
}

/// Gathers lines into batches, since each write to a formatter is a dynamic call.
fn print<T: Text + ?Sized>(hunks: &[Hunk<'_, T>], f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let mut batch = String::with_capacity(size(hunks).min(2 * BATCH));
    push_hunks(hunks, &mut batch, |batch| {
        if batch.len() > BATCH {
            f.write_str(batch)?;
            batch.clear();
        }
        Ok(())
    })?;
    f.write_str(&batch)
}

/// How many bytes the hunks print as, or a few more, if they are UTF-8.
fn size<T: Text + ?Sized>(hunks: &[Hunk<'_, T>]) -> usize {
    let hunk = |hunk: &Hunk<'_, T>| {
        let lines = hunk.lines.iter().map(|line| 1 + line.text.as_ref().len());
        USUAL_HEADER.len() + hunk.heading.len() + lines.sum::<usize>()
    };
    hunks.iter().map(hunk).sum::<usize>() + 2 * NO_NEWLINE.len()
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
