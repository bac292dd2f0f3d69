//! Knowing a linked worktree by its path alone, since most are removed once their work is merged.
//!
//! Paths here are [spelt](stella_sessions::edits::name_of) whole, with `/` between their parts.

use std::path::{Path, PathBuf};

use stella_sessions::Worktree;
use stella_sessions::edits::name_of;
use stella_sessions::model::{Session, ToolKind};
use stella_sessions::shell::Script;

/// A path that leads through a folder in which tools or people keep worktrees.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Linked<'a> {
    /// The top of the worktree, if its name has one part.
    pub top: &'a str,
    /// The top of its project, if the path tells.
    pub project: Option<PathBuf>,
}

/// The innermost worktree that `path` seems to be in, or to be the top of.
pub(super) fn recognise(path: &str) -> Option<Linked<'_>> {
    let top_of = |worktree: &Worktree, native: &Path| {
        let depth = native.strip_prefix(&worktree.top).ok()?.components().count();
        path.rsplitn(depth + 1, '/').last()
    };
    let native =
        path.contains("worktrees").then(|| stella_sessions::native_path(Path::new(path)))?;
    let outer = Worktree::around(&native)?;
    let top = top_of(&outer, &native)?;
    // A sub-agent can get a worktree inside another.
    let within = Path::new("/a/b/project").join(below(top, path).unwrap_or_default());
    let inner = Worktree::around(&within)
        .filter(|inner| inner.project.as_deref() == Some(Path::new("/a/b/project")));
    let top = inner.and_then(|inner| top_of(&inner, &within)).unwrap_or(top);
    Some(Linked { top, project: outer.project })
}

/// The tops of the worktrees that a session's commands added to its own repository.
pub(super) fn added_by(session: &Session) -> Vec<String> {
    let Some(folder) = session.workspace.as_deref() else { return Vec::new() };
    let tools = session.turns.iter().flat_map(|turn| turn.tools()).map(|(_, tool)| tool);
    let mut tops = Vec::new();
    for tool in tools.filter(|tool| tool.kind == ToolKind::Shell) {
        if !tool.subject.as_str().contains("worktree add") {
            continue;
        }
        let script = Script::parse(tool.subject.as_str());
        // After `cd`, or with `-C`, it may be another repository's.
        let is_here = |to: &String| whole(folder, Path::new(to)) == whole(folder, folder);
        let stays = |command: &&stella_sessions::shell::Command| {
            command.program() != "cd" || command.arguments().iter().all(is_here)
        };
        for command in script.commands().iter().take_while(stays) {
            let words: Vec<&str> = command.arguments().iter().map(String::as_str).collect();
            if let ("git", ["worktree", "add", rest @ ..]) = (command.program(), &words[..])
                && !command.expands()
            {
                let is_value =
                    |at: usize| at > 0 && matches!(rest[at - 1], "-b" | "-B" | "--reason");
                let path = (0..rest.len()).find(|&at| !rest[at].starts_with('-') && !is_value(at));
                tops.extend(path.map(|at| whole(folder, Path::new(rest[at]))));
            }
        }
    }
    tops
}

/// The whole spelling of a `path` that was recorded in `folder`.
pub(super) fn whole(folder: &Path, path: &Path) -> String {
    let name = name_of(Some(folder), path);
    if is_whole(&name) {
        name
    } else {
        format!("{}/{name}", name_of(Some(folder), folder).trim_end_matches('/'))
    }
}

/// Whether a name starts from a root or a drive.
pub(super) fn is_whole(name: &str) -> bool {
    matches!(name.as_bytes(), [b'/', ..] | [b'A'..=b'Z', b':'] | [b'A'..=b'Z', b':', b'/', ..])
}

/// The way from `top` to `path`, if that is below it.
pub(super) fn below<'a>(top: &str, path: &'a str) -> Option<&'a str> {
    path.strip_prefix(top.trim_end_matches('/'))?.strip_prefix('/')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_top_is_that_of_the_innermost_worktree_as_it_is_spelt() {
        for (path, top) in [
            ("/w/shop/.worktrees/2/src/a", Some("/w/shop/.worktrees/2")),
            ("D:/shop/.claude/worktrees/x", Some("D:/shop/.claude/worktrees/x")),
            (
                "/w/shop.worktrees/x/.claude/worktrees/y/a",
                Some("/w/shop.worktrees/x/.claude/worktrees/y"),
            ),
            ("/w/shop/src/worktrees/list/a", None),
        ] {
            assert_eq!(recognise(path).map(|linked| linked.top), top, "{path}");
        }
    }
}
