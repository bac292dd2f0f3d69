//! The folders that Claude Code keeps its records in.

use std::path::{Path, PathBuf};

use crate::reader::{Json, Lifetime, Search, Storage, read_file};
use crate::records::list_folder;
use crate::{Environment, Problem};

/// Where applications keep their data under the home on macOS, Windows and Linux.
const APPLICATION_DATA: [&str; 3] = ["Library/Application Support", "AppData/Roaming", ".config"];

/// A local session's folder lies below those of its account and its organisation.
const DESKTOP_DEPTH: usize = 4;

/// How many days a transcript is kept, unless the settings say otherwise.
const USUAL_DAYS: u32 = 30;

pub(super) fn storage(search: &Search<'_>) -> Storage {
    let roots = command_line(search.environment());
    let settings = read_file(&roots[0].join("settings.json")).unwrap_or_default();
    let days = Json::new(&settings).get("cleanupPeriodDays").parse().unwrap_or(USUAL_DAYS);
    Storage::under(search, "CLAUDE_CONFIG_DIR", ".claude")
        .with_folders(roots.into_iter().chain(desktop(search.environment())))
        .with_transient(|file| file.parent().is_some_and(|folder| folder.ends_with("sessions")))
        .with_lifetime(Lifetime::Sessions(days))
}

/// The command line's folders, the usual one first.
pub(super) fn command_line(environment: &Environment) -> Vec<PathBuf> {
    let chosen = environment.variable("CLAUDE_CONFIG_DIR");
    if let Some(root) = chosen.filter(|root| !root.as_os_str().is_empty()) {
        return vec![root.to_owned()];
    }
    let older = environment.home().join(".config/claude");
    let older = older.join("projects").is_dir().then_some(older);
    [environment.home().join(".claude")].into_iter().chain(older).collect()
}

/// The folders in which Claude Desktop keeps its local sessions, where there are any.
pub(super) fn desktop(environment: &Environment) -> impl Iterator<Item = PathBuf> {
    let under = |data| environment.home().join(data).join("Claude/local-agent-mode-sessions");
    APPLICATION_DATA.into_iter().map(under).filter(|folder| folder.is_dir())
}

/// The `.claude` of each local session under one of the [`desktop`] folders.
pub(super) fn local_sessions(folder: &Path, problems: &mut Vec<Problem>) -> Vec<PathBuf> {
    let (mut roots, mut level) = (Vec::new(), vec![folder.to_owned()]);
    for _ in 0..DESKTOP_DEPTH {
        let entries = level.iter().flat_map(|folder| list_folder(folder, problems));
        let folders = entries.filter(|entry| entry.is_folder).map(|entry| entry.path);
        let (sessions, others): (Vec<_>, _) = folders.partition(|it| it.join(".claude").is_dir());
        roots.extend(sessions.iter().map(|session| session.join(".claude")));
        level = others;
    }
    roots
}
