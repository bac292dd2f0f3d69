//! Recorded paths, which may come from another system and are never trusted.

use std::path::{Path, is_separator};
use std::rc::Rc;

use crate::platform::paths::HAS_DRIVES;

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
        let text = path.to_string_lossy();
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
