//! Which turn and prompt wrote each line of a file?

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, Read};
use std::ops::RangeInclusive;
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stella_diff::MAX_FILE_SIZE;
use stella_sessions::Address;
use stella_sessions::model::Fidelity;
use unicode_width::UnicodeWidthStr;

use super::Command;
use crate::error::{Error, Result};
use crate::query::blame::revisions::Revision;
use crate::query::blame::{origins, revisions};
use crate::query::history::{Place, Side};
use crate::query::{Query, Request};
use crate::terminal::{Cell, Column, Render, Screen, Table, format, style};

pub const COMMAND: Command = Command::new::<BlameQuery>("blame", &["lines", "turns", "doubts"]);

/// Which turn and prompt wrote each line of a file? Every agent's sessions in the workspace count,
/// committed or not.
#[derive(Clone, Debug, clap::Args, Deserialize, schemars::JsonSchema)]
#[command(after_help = "\
Examples:
  inspect blame src/cart.py
  inspect blame src/cart.py -L 10,20")]
pub struct BlameQuery {
    /// The file, within the workspace
    pub path: String,
    /// Only these lines: `12`, `10,20` or `10,`
    #[arg(long, short = 'L', value_name = "FROM,TO")]
    #[serde(default)]
    pub lines: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Blame {
    pub path: String,
    pub lines: Vec<BlamedLine>,
    /// How many more lines there are.
    pub omitted: usize,
    /// The turns that wrote those lines, oldest first.
    pub turns: Vec<Writer>,
    /// The changes to the file that are not known exactly, and so may be blamed wrongly.
    pub doubts: Vec<Doubt>,
}

#[derive(Debug, Serialize)]
pub struct BlamedLine {
    pub line: usize,
    /// Without its LF; a CR stays.
    pub text: String,
    /// `None` if no recorded turn wrote it.
    pub address: Option<Address>,
    /// That of the change that wrote it.
    pub fidelity: Option<Fidelity>,
}

/// A turn that wrote lines.
#[derive(Clone, Debug, Serialize)]
pub struct Writer {
    pub address: Address,
    pub agent: &'static str,
    pub started_at: Option<Timestamp>,
    pub prompt: String,
}

#[derive(Debug, Serialize)]
pub struct Doubt {
    pub address: Address,
    pub fidelity: Fidelity,
    pub reason: Option<String>,
}

impl Query for BlameQuery {
    type Answer = Blame;

    fn answer(&self, request: &Request<'_>) -> Result<Blame> {
        let range = self.lines.as_deref().map_or(Ok(1..=usize::MAX), line_range)?;
        let here = Place::here(request);
        let path = here.typed(request, &self.path)?;
        let on_disk = read_within(here.top.as_deref().unwrap_or(Path::new("")), &path)
            .map_err(|error| Error::failed(format!("cannot blame {}: {error}", self.path)))?;
        request.hint_at_scope();
        let revisions = revisions::gather(request, &here, &path);
        if revisions.is_empty() && !request.may_show_any_file() {
            return Err(Error::not_found(format!("no recorded turn changed {path}")));
        }
        let (text, writing) = match &on_disk {
            Some(text) => (&text[..], &revisions[..]),
            None => last_recorded(request, &path, &revisions)?,
        };
        if text.contains(&0) {
            return Err(Error::failed(format!("{path} is binary, and has no lines to blame"))
                .hint(format!("`inspect sessions --touching {path}` lists who changed it")));
        }

        let count = text.split_inclusive(|&byte| byte == b'\n').count();
        if self.lines.is_some() && *range.start() > count {
            return Err(Error::not_found(format!("{path} has no line {}", range.start()))
                .hint(format!("its last is line {count}")));
        }

        let origins = origins::trace(writing, text, here.top.as_deref());
        let numbered = (1..).zip(text.split_inclusive(|&byte| byte == b'\n').zip(origins));
        let mut rows: Vec<_> = numbered.filter(|(line, _)| range.contains(line)).collect();
        let omitted = request.cut(&mut rows, 0);
        let used: BTreeSet<usize> = rows.iter().filter_map(|(_, (_, origin))| *origin).collect();
        let mut turns: Vec<_> = used.iter().filter_map(|&i| revisions[i].author.clone()).collect();
        turns.dedup_by(|a, b| a.address == b.address);
        let line = |(line, (text, origin)): (usize, (&[u8], Option<usize>))| {
            let revision = origin.map(|index| &revisions[index]);
            BlamedLine {
                line,
                text: String::from_utf8_lossy(text.strip_suffix(b"\n").unwrap_or(text)).into(),
                address: revision.and_then(|r| Some(r.author.as_ref()?.address.clone())),
                fidelity: revision.map(|revision| revision.delta.fidelity),
            }
        };
        let doubt = |revision: &Revision| Doubt {
            address: revision.address.clone(),
            fidelity: revision.delta.fidelity,
            reason: revision.delta.reason.clone(),
        };
        let doubted = revisions.iter().filter(|r| r.delta.fidelity != Fidelity::Exact);
        let doubts = doubted.map(doubt).collect();
        Ok(Blame { path, lines: rows.into_iter().map(line).collect(), omitted, turns, doubts })
    }
}

fn line_range(text: &str) -> Result<RangeInclusive<usize>> {
    let (from, to) = text.split_once(',').unwrap_or((text, text));
    let number = |text: &str, open| if text.is_empty() { Some(open) } else { text.parse().ok() };
    match number(from, 1).zip(number(to, usize::MAX)) {
        Some((from @ 1.., to)) if from <= to => Ok(from..=to),
        _ => Err(Error::usage(format!("`{text}` is not a range of lines"))
            .hint("lines count from 1: try `-L 12`, `-L 10,20` or `-L 10,`")),
    }
}

/// The file at `path` below `top`, if there is one. No link is followed: as in git, a link's
/// content is its target.
fn read_within(top: &Path, path: &str) -> io::Result<Option<Vec<u8>>> {
    let whole = top.join(path);
    let mut folders = whole.ancestors().skip(1).take_while(|folder| folder.starts_with(top));
    if folders.any(|folder| folder != top && folder.is_symlink()) {
        return Err(io::Error::other("it is beyond a symbolic link"));
    }
    match whole.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
        Ok(found) if found.is_symlink() => {
            Ok(Some(whole.read_link()?.into_os_string().into_encoded_bytes()))
        }
        Ok(found) if !found.is_file() => Err(io::Error::other("it is not a file")),
        Ok(found) if found.len() > MAX_FILE_SIZE as u64 => Err(io::Error::other("it is too large")),
        Ok(_) => {
            let mut bytes = Vec::new();
            std::fs::File::open(whole)?.take(MAX_FILE_SIZE as u64).read_to_end(&mut bytes)?;
            Ok(Some(bytes))
        }
    }
}

/// What a file that is gone last held, and the revisions up to then.
fn last_recorded<'a>(
    request: &Request<'_>,
    path: &str,
    revisions: &'a [Revision],
) -> Result<(&'a [u8], &'a [Revision])> {
    let mut states = revisions.iter().enumerate().flat_map(|(index, revision)| {
        [(&revision.delta.before, index), (&revision.delta.after, index + 1)]
    });
    let last = states.rfind(|(side, _)| matches!(side, Side::Present(_)));
    let last = last.and_then(|(side, count)| Some((side.bytes()?, &revisions[..count])));
    let found = last.ok_or_else(|| {
        Error::not_found(format!("{path} is not in the workspace, and no turn's record holds it"))
            .hint("`inspect changes last --stat` lists the files that the last session changed")
    })?;
    request.hint(format!("{path} is not in the workspace now; this is its last recorded content"));
    Ok(found)
}

impl Render for Blame {
    fn text(&self, screen: &mut Screen<'_>) {
        let label = |line: &BlamedLine| {
            let mark = if line.fidelity == Some(Fidelity::Exact) { "" } else { "~" };
            line.address.as_ref().map(|at| screen.address(at) + mark).unwrap_or_default()
        };
        let labels: Vec<String> = self.lines.iter().map(label).collect();
        let width = labels.iter().map(|label| label.width()).max().unwrap_or(0);
        let digits = self.lines.last().map_or(0, |last| last.line.to_string().len());
        for (line, label) in self.lines.iter().zip(&labels) {
            screen.put(style::ADDRESS, label);
            let padding = width - label.width() + usize::from(width > 0) + digits;
            screen.put(style::FAINT, format!("{:>padding$} │", line.line));
            let gap = if line.text.is_empty() { "" } else { " " };
            screen.line(style::PLAIN, format!("{gap}{}", line.text));
        }
        screen.omitted_of(&[(self.omitted, "more line")]);
        if self.turns.is_empty() {
            screen.note("No recorded turn wrote any of these lines.");
        } else {
            screen.newline();
            screen.table(&self.writers());
        }
        self.note_doubts(screen);
    }

    fn table(&self) -> Option<Table> {
        let prompts: HashMap<_, _> = self.turns.iter().map(|t| (&t.address, &t.prompt)).collect();
        let mut table =
            Table::new(["line", "address", "fidelity", "prompt", "text"].map(Column::csv));
        for line in &self.lines {
            table.row([
                Cell::count(line.line as u64),
                Cell::address(line.address.as_ref()),
                Cell::known(line.fidelity.map(Fidelity::as_str)),
                Cell::known(line.address.as_ref().and_then(|at| prompts.get(at).copied())),
                Cell::text(&line.text),
            ]);
        }
        Some(table)
    }
}

impl Blame {
    fn writers(&self) -> Table {
        let mut table = Table::new([
            Column::left("TURN", ""),
            Column::left("AGENT", "").spare(1),
            Column::left("STARTED", "").spare(2),
            Column::prose("PROMPT", ""),
        ]);
        for turn in &self.turns {
            table.row([
                Cell::address(&turn.address),
                Cell::text(turn.agent),
                Cell::time(turn.started_at),
                Cell::text(&turn.prompt),
            ]);
        }
        table
    }

    fn note_doubts(&self, screen: &mut Screen<'_>) {
        let mut causes: BTreeMap<_, Vec<String>> = BTreeMap::new();
        let is_shown = |address: &Address| self.turns.iter().any(|turn| turn.address == *address);
        for doubt in
            self.doubts.iter().filter(|d| d.fidelity == Fidelity::Unknown || is_shown(&d.address))
        {
            let cause = (doubt.fidelity, doubt.reason.as_deref().unwrap_or_default());
            causes.entry(cause).or_default().push(screen.address(&doubt.address));
        }
        for ((fidelity, reason), turns) in causes {
            let effect = match fidelity {
                Fidelity::Unknown => "is unknown, so its lines have no address",
                _ => "is approximate (~)",
            };
            screen.note(format!("The change in {} {effect}. {reason}", format::some_of(&turns)));
        }
    }
}
