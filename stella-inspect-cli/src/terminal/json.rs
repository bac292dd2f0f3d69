//! JSON that is safe to print.

use std::io::{self, BufWriter, Write};

use serde::Serialize;

use super::escape;

/// A value as indented JSON, behind a pointer, so that what prints it is compiled once.
pub trait Indented {
    fn write_to(&self, out: &mut BufWriter<&mut dyn Write>) -> io::Result<()>;
}

impl<T: Serialize> Indented for T {
    fn write_to(&self, out: &mut BufWriter<&mut dyn Write>) -> io::Result<()> {
        Ok(serde_json::to_writer_pretty(out, self)?)
    }
}

/// Writes `value`. Beyond what JSON demands, every character that a terminal would act on is written
/// as an escape, which leaves the value the same.
pub fn write(out: &mut dyn Write, value: &dyn Indented) -> io::Result<()> {
    write_as_it_is(&mut Escaping(&mut *out), value)?;
    out.write_all(b"\n")?;
    out.flush()
}

/// As [`write`], for a value that is already JSON.
pub fn write_text(out: &mut dyn Write, json: &str) -> io::Result<()> {
    Escaping(&mut *out).write_all(json.as_bytes())?;
    out.write_all(b"\n")?;
    out.flush()
}

/// The JSON of `value`, for [`write_text`].
pub fn text(value: &dyn Indented) -> io::Result<String> {
    let mut bytes = Vec::new();
    write_as_it_is(&mut bytes, value)?;
    String::from_utf8(bytes).map_err(io::Error::other)
}

fn write_as_it_is(out: &mut dyn Write, value: &dyn Indented) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    value.write_to(&mut out)?;
    out.flush()
}

/// Outside strings JSON is plain ASCII, and neither the serialiser nor its buffer writes a character
/// in two parts.
struct Escaping<W>(W);

impl<W: Write> Write for Escaping<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.is_ascii() && !bytes.contains(&0x7F) {
            return self.0.write(bytes);
        }
        let text = String::from_utf8_lossy(bytes);
        let mut written = 0;
        for (at, c) in text.char_indices().filter(|&(_, c)| c >= '\x7F' && escape::is_active(c)) {
            write!(self.0, "{}\\u{:04x}", &text[written..at], u32::from(c))?;
            written = at + c.len_utf8();
        }
        self.0.write_all(text[written..].as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn active_characters_are_escaped_and_read_back_the_same() {
        let (text, mut out) = ("é\u{9b}\u{202E}\x1b\x7f設", Vec::new());
        super::write(&mut out, &text).unwrap();
        assert_eq!(str::from_utf8(&out).unwrap(), "\"é\\u009b\\u202e\\u001b\\u007f設\"\n");
        assert_eq!(serde_json::from_slice::<String>(&out).unwrap(), text);
    }
}
