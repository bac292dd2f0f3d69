//! Reading a patch of many files.

use super::header::NO_FILE;
use super::patch::{Body, FilePatch, Side, Skipped};
use super::quote::unquoted;
use super::version::FileMode;
use crate::error::Error;
use crate::parse::Reader;

/// Reads a patch of any number of files, from `git diff` or `diff -u`.
///
/// Text between files, such as a commit message, is passed over, so text with no patch in it gives
/// no files. Only git's `rename` lines make a rename; otherwise the new name stands for both sides.
/// The prefixes `a/` and `b/` are dropped. **Paths are not checked**: one may be absolute or hold `..`.
///
/// ```
/// let patches = stella_diff::parse_patch(b"--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n")?;
/// assert_eq!(patches[0].path(), b"x");
/// assert_eq!(patches[0].diff().unwrap().apply(b"a\n")?, b"b\n");
/// # Ok::<(), stella_diff::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::Malformed`] for a broken header or hunk, a hunk that belongs to no file, and git's
/// copies and combined diffs.
pub fn parse_patch(patch: &[u8]) -> Result<Vec<FilePatch>, Error> {
    let mut reader = Reader::new(patch);
    let mut files = Vec::new();
    while !reader.rest().is_empty() {
        if reader.rest().starts_with(b"diff --git ") || at_plain_header(reader.rest()) {
            files.push(file(&mut reader)?);
        } else if reader.rest().starts_with(b"@@ -") {
            return Err(reader.expected("a file header before this hunk"));
        } else {
            reader.advance();
        }
    }
    Ok(files)
}

fn at_plain_header(text: &[u8]) -> bool {
    let mut lines = crate::scan::lines(text);
    ["--- ", "+++ ", "@@"]
        .iter()
        .all(|start| lines.next().is_some_and(|line| line.starts_with(start.as_bytes())))
}

/// Whether a line after a hunk looks like more of it, and not like a header or a mail's signature.
fn is_body_line(line: &[u8]) -> bool {
    matches!(line.first(), Some(b' ' | b'+' | b'-')) && !line.starts_with(b"--")
}

fn file(reader: &mut Reader<'_, [u8]>) -> Result<FilePatch, Error> {
    let no_path = reader.expected("a header that names a file");
    let mut header = Header::default();
    if let Some(paths) = without_ending(reader.peek()).strip_prefix(b"diff --git ") {
        header.old.path = repeated_path(paths).unwrap_or_default();
        header.new.path.clone_from(&header.old.path);
        reader.advance();
        while let Some(valid) = header.read_extended(without_ending(reader.peek())) {
            valid.ok_or_else(|| {
                reader.expected("a valid mode, path, index or similarity, and no copy")
            })?;
            reader.advance();
        }
    }
    if !header.binary && reader.rest().starts_with(b"--- ") {
        header.read_labels(reader)?;
    }
    let diff = reader.hunks()?;
    if !diff.hunks.is_empty() && is_body_line(reader.peek()) {
        return Err(reader.expected("no more lines than the hunk's header counts"));
    }

    let old = Some(header.old).filter(|_| !header.added);
    let new = Some(header.new).filter(|_| !header.deleted);
    if (header.added && header.deleted) || old.iter().chain(&new).any(|side| side.path.is_empty()) {
        return Err(no_path);
    }
    let body = if header.binary { Body::Skipped(Skipped::Binary) } else { Body::of(&diff) };
    Ok(FilePatch { old, new, similarity: header.similarity, body })
}

#[derive(Default)]
struct Header {
    old: Side,
    new: Side,
    added: bool,
    deleted: bool,
    binary: bool,
    similarity: Option<u8>,
}

impl Header {
    /// `None` if `line` is not one of git's extended headers; `Some(None)` if it is a broken one.
    fn read_extended(&mut self, line: &[u8]) -> Option<Option<()>> {
        let after = |key: &str| line.strip_prefix(key.as_bytes());
        Some(if let Some(value) = after("old mode ").or(after("deleted file mode ")) {
            self.deleted |= line.starts_with(b"deleted");
            mode(value).map(|mode| self.old.mode = mode)
        } else if let Some(value) = after("new mode ").or(after("new file mode ")) {
            self.added |= line.starts_with(b"new file");
            mode(value).map(|mode| self.new.mode = mode)
        } else if let Some(value) = after("rename from ") {
            unquoted(value).map(|path| self.old.path = path)
        } else if let Some(value) = after("rename to ") {
            unquoted(value).map(|path| self.new.path = path)
        } else if let Some(value) = after("similarity index ") {
            percent(value).map(|percent| self.similarity = Some(percent))
        } else if let Some(value) = after("dissimilarity index ") {
            percent(value).map(drop)
        } else if let Some(value) = after("index ") {
            self.read_index(value)
        } else if after("Binary files ").or(after("GIT binary patch")).is_some() {
            self.binary = true;
            Some(())
        } else {
            after("copy from ")?;
            None
        })
    }

    fn read_index(&mut self, value: &[u8]) -> Option<()> {
        let (old, mut new) = std::str::from_utf8(value).ok()?.split_once("..")?;
        if let Some((id, bits)) = new.split_once(' ') {
            self.old.mode = mode(bits.as_bytes())?;
            self.new.mode = self.old.mode;
            new = id;
        }
        let hex = |id: &str| id.bytes().all(|byte| byte.is_ascii_hexdigit()).then(|| id.to_owned());
        (self.old.id, self.new.id) = (Some(hex(old)?), Some(hex(new)?));
        Some(())
    }

    /// Reads the `---` and `+++` lines.
    fn read_labels(&mut self, reader: &mut Reader<'_, [u8]>) -> Result<(), Error> {
        let named = !self.old.path.is_empty();
        let sides = [
            (b"--- ", b"a/", &mut self.old, &mut self.added),
            (b"+++ ", b"b/", &mut self.new, &mut self.deleted),
        ];
        for (marker, prefix, side, absent) in sides {
            let path = without_ending(reader.peek())
                .strip_prefix(marker)
                .and_then(|label| unquoted(label.split(|&byte| byte == b'\t').next()?))
                .ok_or_else(|| reader.expected("`---` and a path, then `+++` and a path"))?;
            if path == NO_FILE.as_bytes() {
                *absent = true;
            } else if side.path.is_empty() {
                side.path = path.strip_prefix(prefix).unwrap_or(&path).to_vec();
            }
            reader.advance();
        }
        if !named && !self.deleted {
            self.old.path.clone_from(&self.new.path);
        }
        Ok(())
    }
}

/// The path on a `diff --git` line that names one file twice. Spaces are not quoted, so only the
/// equal lengths tell where to split; a rename gives its paths on later lines.
fn repeated_path(paths: &[u8]) -> Option<Vec<u8>> {
    let (old, new) = paths.split_at(paths.len() / 2);
    let (old, new) = (unquoted(old)?, unquoted(new.strip_prefix(b" ")?)?);
    match (&old[..], &new[..]) {
        _ if old == new => Some(old),
        ([_, b'/', old @ ..], [_, b'/', new @ ..]) if old == new => Some(old.to_vec()),
        _ => None,
    }
}

fn without_ending(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

fn mode(octal: &[u8]) -> Option<FileMode> {
    FileMode::from_bits(u32::from_str_radix(std::str::from_utf8(octal).ok()?, 8).ok()?)
}

fn percent(value: &[u8]) -> Option<u8> {
    std::str::from_utf8(value)
        .ok()?
        .strip_suffix('%')?
        .parse()
        .ok()
        .filter(|&percent| percent <= 100)
}
