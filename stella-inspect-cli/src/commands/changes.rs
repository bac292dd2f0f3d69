//! What did a turn or a session change?

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, Serializer};
use stella_diff::{FileMode, FilePatch};
use stella_journal::history::{ChangeOptions, ChangeSource, FileChange, Loader, WorkTree};
use stella_sessions::Address;
use stella_sessions::model::{Fidelity, Session};

use super::Command;
use crate::error::{Error, Result};
use crate::query::hunks::DEFAULT_CONTEXT;
use crate::query::{Hunk, Query, Request};
use crate::terminal::{Cell, Column, Render, Screen, Table, format, hunks, style};

pub const COMMAND: Command = Command::new::<ChangesQuery>("changes", &["files"]);

/// What did a turn or a session change in the workspace? The text is a patch for `git apply`.
#[derive(Clone, Debug, Default, clap::Args, Deserialize, schemars::JsonSchema)]
#[serde(default)]
#[command(after_help = "\
Examples:
  inspect changes                      the last turn's patch
  inspect changes last --stat          the files that the last session changed
  inspect changes last:2 -- src        only what is under src
  inspect changes --edits              only what the editing tools did
  inspect changes --strict | git apply -R
                                       undo the last turn, if it is known exactly")]
pub struct ChangesQuery {
    /// A turn, or a session for the net change of its own turns; by default the last turn
    pub target: Option<String>,
    /// Only the files and their counts of lines
    #[arg(long)]
    pub stat: bool,
    /// Only what the editing tools did, whatever commands may have done besides
    #[arg(long)]
    pub edits: bool,
    /// Leave out changes to white space alone
    #[arg(long, short = 'w')]
    pub ignore_all_space: bool,
    /// Show a rename as a deletion and an addition
    #[arg(long)]
    pub no_renames: bool,
    /// Mark the words that changed, which is no longer a patch
    #[arg(long)]
    pub word_diff: bool,
    /// Unchanged lines around each change; 3 by default
    #[arg(long, short = 'U', value_name = "N")]
    pub context: Option<usize>,
    /// Fail unless every file is exact and none can be missing
    #[arg(long)]
    pub strict: bool,
    /// Only these files or folders; `*`, `?` and `[abc]` match as in git
    #[arg(last = true, value_name = "PATH")]
    pub paths: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct ChangeList {
    pub address: Address,
    /// `None` if the session has no record of its changes.
    pub source: Option<&'static str>,
    /// Whether no other file can have changed.
    pub complete: bool,
    /// Why it is not complete, a sentence each.
    pub gaps: Vec<String>,
    /// The least of the files' fidelities.
    pub fidelity: Fidelity,
    /// The lines added in all, unless some file's are unknown. A binary file has none.
    pub added: Option<u64>,
    pub removed: Option<u64>,
    pub files: Vec<ChangedFile>,
    /// How many more files there are.
    pub omitted: usize,
    #[serde(skip)]
    pub stat: bool,
}

#[derive(Debug, Serialize)]
pub struct ChangedFile {
    pub path: String,
    /// The path that it was renamed from.
    pub old_path: Option<String>,
    /// `added`, `modified`, `deleted` or `renamed`.
    pub status: &'static str,
    /// `None` for a binary file, and where the lines are unknown.
    pub added: Option<u64>,
    pub removed: Option<u64>,
    pub binary: bool,
    /// Whether it lies outside the workspace, and so is left out of the patch.
    pub outside: bool,
    /// The top of the work tree that it was changed in, unless that is the session's own.
    pub worktree: Option<String>,
    /// In octal as git writes it. Recorded edits do not tell.
    pub old_mode: Option<String>,
    pub new_mode: Option<String>,
    pub fidelity: Fidelity,
    /// Why it is not exact, or what else a reader should know of it.
    pub reason: Option<String>,
    pub hunks: Hunks,
}

/// A file's patch, which keeps its bytes for text and serialises as its hunks.
#[derive(Debug)]
pub struct Hunks {
    /// Two if the file changed kind, and none if its lines are unknown or not asked for.
    pub patches: Vec<FilePatch>,
    pub by_word: bool,
}

impl Serialize for Hunks {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let diffs = self.patches.iter().filter_map(FilePatch::diff);
        serializer.collect_seq(diffs.flat_map(|diff| Hunk::all_of(&diff, self.by_word)))
    }
}

impl Query for ChangesQuery {
    type Answer = ChangeList;

    fn answer(&self, request: &Request<'_>) -> Result<ChangeList> {
        request.with_loader(|loader| self.list(request, loader))
    }
}

impl ChangesQuery {
    fn list(&self, request: &Request<'_>, loader: &Loader<'_>) -> Result<ChangeList> {
        let target = self.target.as_deref().unwrap_or("last:last");
        let located =
            request.locate(target).map_err(|error| hint_at_dashes(request, target, error))?;
        let session = loader.read(located.found);
        let focus = located.select(&session)?;
        let history = loader.files(&session);
        let mut options = ChangeOptions::default();
        options.context = self.context.unwrap_or(DEFAULT_CONTEXT);
        options.find_renames = !self.no_renames;
        options.edits_only = self.edits;
        options.ignore_whitespace = self.ignore_all_space;
        for typed in &self.paths {
            options.paths.push(history.work_tree().resolve(&request.folder(), typed)?);
        }
        let changes = history.changes(focus.turn.map(|turn| turn.number), &options);

        let (added, removed) = changes.line_counts().unzip();
        let mut list = ChangeList {
            address: focus.address_without_call(),
            source: changes.source.map(ChangeSource::as_str),
            complete: changes.is_complete(),
            fidelity: changes.fidelity(),
            gaps: changes.gaps,
            added,
            removed,
            files: Vec::new(),
            omitted: 0,
            stat: self.stat,
        };
        let mut files: Vec<_> = changes.files.into_iter().map(|file| self.file(file)).collect();
        if self.strict && !(list.complete && list.fidelity == Fidelity::Exact) {
            return Err(refusal(&list, &files));
        }
        if self.target.is_none() && files.is_empty() && list.source.is_some() {
            hint_at_earlier(request, &session, history.work_tree());
        }
        list.omitted = request.cut(&mut files, 0);
        if self.strict && list.omitted > 0 {
            return Err(Error::not_found("--limit would leave files out of a --strict patch"));
        }
        Ok(ChangeList { files, ..list })
    }

    fn file(&self, file: FileChange) -> ChangedFile {
        let text = |path: Vec<u8>| String::from_utf8_lossy(&path).into_owned();
        let octal = |mode: FileMode| format!("{:o}", mode.bits());
        let (added, removed) = file.line_counts.unzip();
        ChangedFile {
            path: text(file.path),
            old_path: file.old_path.map(text),
            status: file.status.as_str(),
            added,
            removed,
            binary: file.binary,
            outside: file.outside,
            worktree: file.worktree,
            old_mode: file.old_mode.map(octal),
            new_mode: file.new_mode.map(octal),
            fidelity: file.fidelity,
            reason: file.reason,
            hunks: Hunks {
                patches: if self.stat { Vec::new() } else { file.patches },
                by_word: self.word_diff,
            },
        }
    }
}

fn hint_at_earlier(request: &Request<'_>, session: &Session, tree: &WorkTree) {
    let mut earlier = session.own_turns().rev().skip(1);
    if let Some(turn) = earlier.find(|turn| tree.touched(turn).next().is_some()) {
        let number = turn.number;
        request.hint(format!(
            "`inspect changes last:{number}` shows the last turn that edited a file"
        ));
    }
}

fn hint_at_dashes(request: &Request<'_>, target: &str, error: Error) -> Error {
    if request.machine.may_name_files && request.folder().join(target).exists() {
        return error.hint(format!("paths come after `--`: `inspect changes -- {target}`"));
    }
    error
}

fn refusal(list: &ChangeList, files: &[ChangedFile]) -> Error {
    const MOST_FILES: usize = 10;

    let doubted = || files.iter().filter(|file| file.fidelity != Fidelity::Exact);
    let named = doubted().take(MOST_FILES).map(|file| {
        let reason = file.reason.as_deref().unwrap_or_default();
        format!("{} is {}. {reason}", file.path, file.fidelity.as_str())
    });
    let more = doubted().count().checked_sub(MOST_FILES).filter(|&more| more > 0);
    let rest = more.map(|more| format!("{more} more files are not exact"));
    let error = Error::not_found(format!("the changes of {} are not known exactly", list.address));
    (list.gaps.iter().cloned().chain(named).chain(rest))
        .fold(error, Error::hint)
        .hint("without --strict, what is known is printed")
}

impl Render for ChangeList {
    fn text(&self, screen: &mut Screen<'_>) {
        if self.stat {
            self.write_stat(screen);
        } else {
            let inside = self.files.iter().filter(|file| !file.outside);
            inside.for_each(|file| write_patch(screen, &file.hunks));
            if self.omitted > 0 {
                let more = format::counted(self.omitted, "more file");
                screen.note(format!("{more} changed (--limit 0 shows all)"));
            }
        }
        if self.files.is_empty() && self.source.is_some() {
            let address = screen.address(&self.address);
            screen.note(match self.complete {
                true => format!("{address} has no changes to show."),
                false => format!("{address} has no recorded changes to show."),
            });
        }
        self.note_worktrees(screen);
        self.note_files(screen);
        self.gaps.iter().for_each(|gap| screen.note(format!("Not complete. {gap}")));
    }

    fn table(&self) -> Option<Table> {
        Some(self.rows())
    }
}

impl ChangeList {
    fn write_stat(&self, screen: &mut Screen<'_>) {
        if self.files.is_empty() {
            return;
        }
        screen.table(&self.rows());
        screen.omitted_of(&[(self.omitted, "more file")]);
        let total = format::dotted([
            Some(format!("{} changed", format::counted(self.files.len() + self.omitted, "file"))),
            self.added.zip(self.removed).map(|(added, removed)| {
                format!("+{} -{}", format::grouped(added), format::grouped(removed))
            }),
            (self.fidelity != Fidelity::Exact).then(|| "not exact".to_owned()),
            (!self.complete).then(|| "not complete".to_owned()),
        ]);
        let address = screen.address(&self.address);
        screen.put(style::ADDRESS, address);
        screen.line(style::PLAIN, format!("  {total}"));
    }

    fn rows(&self) -> Table {
        let mut table = Table::new([
            Column::left("STATUS", "status"),
            Column::right("ADDED", "added"),
            Column::right("REMOVED", "removed"),
            Column::left("FIDELITY", "fidelity"),
            Column::left("PATH", ""),
            Column::csv("path"),
            Column::csv("old_path"),
        ]);
        for file in &self.files {
            let count = |lines, style| match file.binary {
                true => Cell::text(""),
                false => Cell::count(lines).styled(style),
            };
            let renamed = file.old_path.as_ref().map(|old| format!("{old} → ")).unwrap_or_default();
            let is_exact = file.fidelity == Fidelity::Exact;
            table.row([
                Cell::text(file.status),
                count(file.added, style::ADDED),
                count(file.removed, style::REMOVED),
                Cell::text(file.fidelity.as_str()).styled(if is_exact {
                    style::FAINT
                } else {
                    style::WARNING
                }),
                Cell::text(format!("{renamed}{}{}", file.path, remark(file).unwrap_or_default())),
                Cell::text(&file.path),
                Cell::known(file.old_path.clone()),
            ]);
        }
        table
    }

    fn note_worktrees(&self, screen: &mut Screen<'_>) {
        let mut worktrees: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for file in &self.files {
            if let Some(top) = &file.worktree {
                worktrees.entry(top).or_default().push(file.path.clone());
            }
        }
        for (top, paths) in worktrees {
            let files = match paths.len() == self.files.len() {
                true => "These files are".to_owned(),
                false => format!("{}:", format::some_of(&paths)),
            };
            screen.note(format!("{files} in the work tree {top}."));
        }
    }

    /// One note for each caveat, naming the files that it applies to.
    fn note_files(&self, screen: &mut Screen<'_>) {
        let mut caveats: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for file in &self.files {
            let left_out = match &file.hunks.patches[..] {
                _ if self.stat => None,
                _ if file.outside => Some("It is outside the workspace, and not in the patch."),
                [] => Some("It is not in the patch."),
                _ if file.binary => Some("It is binary, so the patch does not hold its bytes."),
                _ => None,
            };
            let fidelity = match file.fidelity {
                Fidelity::Exact => None,
                Fidelity::Approximate => Some("Approximate."),
                Fidelity::Unknown => Some("Unknown."),
            };
            let parts: Vec<_> =
                [fidelity, file.reason.as_deref(), left_out].into_iter().flatten().collect();
            if !parts.is_empty() {
                caveats.entry(parts.join(" ")).or_default().push(file.path.clone());
            }
        }
        for (caveat, paths) in caveats {
            screen.note(format!("{}: {caveat}", format::some_of(&paths)));
        }
    }
}

/// What the counts of a file do not show.
fn remark(file: &ChangedFile) -> Option<String> {
    let modes = file.old_mode.as_ref().zip(file.new_mode.as_ref()).filter(|(old, new)| old != new);
    let mode = modes.map(|(old, new)| format!(" (mode {old} → {new})"));
    mode.or_else(|| file.binary.then(|| " (binary)".to_owned()))
}

fn write_patch(screen: &mut Screen<'_>, file: &Hunks) {
    for patch in &file.patches {
        patch.header().to_string().lines().for_each(|line| screen.line(style::STRONG, line));
        match patch.diff() {
            Some(diff) if file.by_word => hunks::write(screen, &Hunk::all_of(&diff, true)),
            Some(diff) => hunks::write_exact(screen, &diff),
            None => {}
        }
    }
}
