//! Recorded paths, which may come from another system and are never trusted.

use std::path::{Path, is_separator};
use std::rc::Rc;

use crate::platform::paths::HAS_DRIVES;

/// The one spelling of a recorded `path`, by which a [`Replay`](super::Replay) knows its file:
/// relative if it is in the recorded `workspace`, and else whole, with `/` between its parts.
///
/// ```
/// # use stella_sessions::edits::name_of;
/// let workspace = Some(r"D:\shop".as_ref());
/// assert_eq!(name_of(workspace, "/d/shop/src/../a.py".as_ref()), "a.py");
/// assert_eq!(name_of(workspace, r"..\api\b.py".as_ref()), "D:/api/b.py");
/// ```
pub fn name_of(workspace: Option<&Path>, path: &Path) -> String {
    Root::new(workspace).name(path).to_string()
}

/// The folder that recorded paths are relative to.
pub(super) struct Root {
    parts: Option<Vec<String>>,
    windows: bool,
}

impl Root {
    pub fn new(workspace: Option<&Path>) -> Self {
        let text = workspace.map(Path::to_string_lossy);
        let windows =
            text.as_deref().is_some_and(|text| has_drive(text) || text.starts_with("\\\\"));
        let parts = text.map(|text| descend(Vec::new(), &text, windows));
        Self { parts, windows }
    }

    /// The one spelling of `path`: relative if it is in the workspace, and else whole.
    pub fn name(&self, path: &Path) -> Rc<str> {
        let mut text = path.to_string_lossy();
        if self.windows
            && let Some(spelt) = with_drive(&text)
        {
            text = spelt.into();
        }
        let absolute =
            text.starts_with('/') || self.windows && (has_drive(&text) || text.starts_with('\\'));
        let start = if absolute { None } else { self.parts.clone() };
        let parts = descend(start.unwrap_or_default(), &text, self.windows);
        let within = match &self.parts {
            Some(root) => parts.strip_prefix(root.as_slice()).filter(|rest| !rest.is_empty()),
            None => (!absolute).then_some(parts.as_slice()),
        };
        match within {
            Some(rest) => rest.join("/").into(),
            None if self.windows && parts.first().is_some_and(|part| has_drive(part)) => {
                parts.join("/").into()
            }
            None => format!("/{}", parts.join("/")).into(),
        }
    }
}

/// Whether a [name](Root::name), or anything that a caller passes for one, is in the workspace.
pub(super) fn is_inside(name: &str) -> bool {
    let is_plain = |part: &str| !matches!(part, "" | "." | "..") && !has_drive(part);
    name.split(is_separator).all(is_plain)
}

/// A path as Git Bash or WSL spells it, with its drive as Windows does.
fn with_drive(path: &str) -> Option<String> {
    let (drive, rest) =
        path.strip_prefix("/mnt").unwrap_or(path).strip_prefix('/')?.split_once('/')?;
    matches!(drive.as_bytes(), [letter] if letter.is_ascii_alphabetic())
        .then(|| format!("{drive}:/{rest}"))
}

fn has_drive(path: &str) -> bool {
    match path.as_bytes() {
        [letter, b':', rest @ ..] => {
            letter.is_ascii_alphabetic() && (HAS_DRIVES || matches!(rest, [] | [b'/' | b'\\', ..]))
        }
        _ => false,
    }
}

fn descend(mut parts: Vec<String>, path: &str, windows: bool) -> Vec<String> {
    for part in path.split(|c| c == '/' || windows && c == '\\') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| last != "..") => drop(parts.pop()),
            _ if windows && part.len() == 2 && has_drive(part) => parts.push(part.to_uppercase()),
            _ => parts.push(part.to_owned()),
        }
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_has_one_spelling() {
        for (root, path, name, inside) in [
            (Some("/w/shop"), "/w/shop/src/./a.py", "src/a.py", true),
            (Some("/w/shop/"), "src/../a.py", "a.py", true),
            (Some("/w/shop"), "../shop/a\\b", "a\\b", true),
            (Some("/w/shop"), "../shop2/a", "/w/shop2/a", false),
            (Some("/w/shop"), "/w/shop", "/w/shop", false),
            (Some("C:\\w\\shop"), "c:\\w\\shop\\src\\a.py", "src/a.py", true),
            (Some("C:\\w\\shop"), "D:\\a.py", "D:/a.py", false),
            (None, "../../a", "../../a", false),
            (None, "/a", "/a", false),
        ] {
            let found = Root::new(root.map(Path::new)).name(Path::new(path));
            assert_eq!((&*found, is_inside(&found)), (name, inside));
        }
    }
}
