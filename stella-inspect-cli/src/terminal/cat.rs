//! A file's content.

use stella_sessions::model::Fidelity;

use super::{Render, Screen, style};
use crate::query::cat::File;

impl Render for File {
    fn text(&self, screen: &mut Screen<'_>) {
        for (index, line) in self.bytes.split(|&byte| byte == b'\n').enumerate() {
            if index > 0 {
                screen.newline();
            }
            screen.put_bytes(style::PLAIN, line);
        }
        if self.symlink {
            screen.note(format!("{} is a symbolic link, and this is its target.", self.path));
        }
        if self.fidelity != Fidelity::Exact {
            let reason = self.reason.as_deref().unwrap_or_default();
            screen.note(format!("{} is approximate. {reason}", self.path));
        }
    }
}
