//! What did a turn or a session change?

use regex::bytes::Regex;
use serde::{Deserialize, Serialize, Serializer};
use stella_diff::{FilePatch, Skipped};
use stella_sessions::Address;
use stella_sessions::model::{Fidelity, History, Session, Turn};

use super::history::{self, Patched, Place, Side, Source};
use super::hunks::DEFAULT_CONTEXT;
use super::{Hunk, Query, Request};
use crate::error::{Error, Result};

/// What did a turn or a session change in the workspace? The text is a patch for `git apply`.
#[derive(Clone, Debug, Default, clap::Args, Deserialize)]
#[cfg_attr(feature = "mcp", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct ChangesQuery {
    /// A turn, or a session for the net change of its own turns; by default the last turn
    pub target: Option<String>,
    /// Only the files and their counts of lines
    #[arg(long)]
    pub stat: bool,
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
    /// Only these files or folders; `*` and `?` match as in git
    #[arg(last = true, value_name = "PATH")]
    pub paths: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct ChangeList {
    pub address: Address,
    /// `None` if the session has no record of its changes.
    pub source: Option<Source>,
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
    pub status: Status,
    /// `None` for a binary file, and where the lines are unknown.
    pub added: Option<u64>,
    pub removed: Option<u64>,
    pub binary: bool,
    /// Whether it lies outside the workspace, and so is left out of the patch.
    pub outside: bool,
    /// In octal as git writes it. Recorded edits do not tell.
    pub old_mode: Option<String>,
    pub new_mode: Option<String>,
    pub fidelity: Fidelity,
    /// Why it is not exact, or what else a reader should know of it.
    pub reason: Option<String>,
    pub hunks: Hunks,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Added,
    Modified,
    Deleted,
    Renamed,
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
        let target = self.target.as_deref().unwrap_or("last:last");
        let located =
            request.locate(target).map_err(|error| hint_at_dashes(request, target, error))?;
        let session = history::read(request, located.found);
        let focus = located.focus(&session)?;
        let place = Place::of(request, session.workspace.as_deref());
        let wanted = pathspec(request, &place, &self.paths)?;
        let turns = focus.turn.map_or_else(|| own_turns(&session), std::slice::from_ref);
        let changes = history::open(request, &session, &place)
            .changes(turns, &|path| wanted.as_ref().is_none_or(|wanted| wanted.is_match(path)));

        let context = self.context.unwrap_or(DEFAULT_CONTEXT);
        let patched = history::patches(&changes.files, context, !self.no_renames);
        let mut files: Vec<_> = patched.into_iter().map(|p| self.file(p, changes.source)).collect();
        let sum = |of: fn(&ChangedFile) -> Option<u64>| {
            let texts = files.iter().filter(|file| !file.binary);
            changes.source.and_then(|_| texts.map(of).sum())
        };
        let at_best = if changes.source.is_some() { Fidelity::Exact } else { Fidelity::Unknown };
        let mut list = ChangeList {
            address: focus.address_without_call(),
            source: changes.source,
            complete: changes.gaps.is_empty(),
            gaps: changes.gaps,
            fidelity: files.iter().map(|file| file.fidelity).fold(at_best, Fidelity::min),
            added: sum(|file| file.added),
            removed: sum(|file| file.removed),
            files: Vec::new(),
            omitted: 0,
            stat: self.stat,
        };
        if self.strict && !(list.complete && list.fidelity == Fidelity::Exact) {
            return Err(refusal(&list, &files));
        }
        if self.target.is_none() && files.is_empty() && list.source.is_some() {
            hint_at_earlier(request, &session, &place);
        }
        list.omitted = request.cut(&mut files, 0);
        if self.strict && list.omitted > 0 {
            return Err(Error::not_found("--limit would leave files out of a --strict patch"));
        }
        Ok(ChangeList { files, ..list })
    }
}

impl ChangesQuery {
    fn file(&self, patched: Patched<'_>, source: Option<Source>) -> ChangedFile {
        let counts = patched.line_counts();
        let Patched { delta, source: renamed, patches } = patched;
        let old = renamed.unwrap_or(delta);
        let text = |path| String::from_utf8_lossy(path).into_owned();
        let mode = |side: &Side| match side {
            Side::Present(blob) if source == Some(Source::Journal) => {
                Some(format!("{:o}", blob.mode.bits()))
            }
            _ => None,
        };
        let skipped = patches.iter().find_map(FilePatch::skipped);
        let too_large =
            (skipped == Some(Skipped::TooLarge)).then(|| "It is too large to diff.".into());
        ChangedFile {
            path: text(&delta.path),
            old_path: renamed.map(|old| text(&old.path)),
            status: match (renamed, &delta.before, &delta.after) {
                (Some(_), ..) => Status::Renamed,
                (_, Side::Absent, _) => Status::Added,
                (.., Side::Absent) => Status::Deleted,
                _ => Status::Modified,
            },
            added: counts.map(|counts| counts.0),
            removed: counts.map(|counts| counts.1),
            binary: skipped == Some(Skipped::Binary),
            outside: delta.outside,
            old_mode: mode(&old.before),
            new_mode: mode(&delta.after),
            fidelity: delta.fidelity.min(old.fidelity),
            reason: delta.reason.clone().or_else(|| old.reason.clone()).or(too_large),
            hunks: Hunks {
                patches: if self.stat { Vec::new() } else { patches },
                by_word: self.word_diff,
            },
        }
    }
}

/// Inherited turns come before all others.
fn own_turns(session: &Session) -> &[Turn] {
    let inherited = session.turns.iter().take_while(|turn| turn.history == History::Inherited);
    &session.turns[inherited.count()..]
}

/// Matches each of `paths` and what is below it, or with none gives `None`.
fn pathspec(request: &Request<'_>, place: &Place, paths: &[String]) -> Result<Option<Regex>> {
    let mut choices = Vec::new();
    for typed in paths {
        let literal = regex::escape(&place.typed(request, typed)?);
        if literal.is_empty() {
            return Ok(None);
        }
        choices.push(literal.replace(r"\*", "(?s-u:.)*").replace(r"\?", "."));
    }
    let pattern = (!choices.is_empty()).then(|| format!("^(?:{})(?:/|$)", choices.join("|")));
    pattern.map(|pattern| Regex::new(&pattern)).transpose().map_err(|e| Error::usage(e.to_string()))
}

fn hint_at_earlier(request: &Request<'_>, session: &Session, place: &Place) {
    let mut earlier = session.own_turns().rev().skip(1);
    if let Some(turn) = earlier.find(|turn| place.touched(turn).next().is_some()) {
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
