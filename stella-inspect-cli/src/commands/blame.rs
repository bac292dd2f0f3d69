//! Which turn and prompt wrote each line of a file?

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stella_journal::blame::{self, Blamer};
use stella_journal::history::{Loader, PathError};
use stella_sessions::Address;
use stella_sessions::model::Fidelity;
use unicode_width::UnicodeWidthStr;

use super::Command;
use crate::error::{Error, Result};
use crate::query::{Query, Request};
use crate::terminal::{Cell, Column, Render, Screen, Table, format, style};

pub const COMMAND: Command = Command::new::<BlameQuery>("blame", &["lines", "turns", "doubts"]);

/// Which turn and prompt wrote each line of a file? Every agent's sessions in the workspace count,
/// committed or not.
#[derive(Clone, Debug, clap::Args, Deserialize, schemars::JsonSchema)]
#[command(after_help = "\
Examples:
  inspect blame src/cart.py
  inspect blame src/cart.py -L 10,20
  inspect blame -w src/cart.py         see through a formatter")]
pub struct BlameQuery {
    /// The file, within the workspace
    pub path: String,
    /// Only these lines: `12`, `10,20` or `10,`
    #[arg(long, short = 'L', value_name = "FROM,TO")]
    #[serde(default)]
    pub lines: Option<String>,
    /// A line keeps its turn if only its white space has changed since, as by a formatter
    #[arg(long, short = 'w')]
    #[serde(default)]
    pub ignore_all_space: bool,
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
        let (path, blame) = request.with_loader(|loader| self.blame(request, loader))?;
        if blame.is_deleted() {
            request.hint(format!(
                "{path} is not in the workspace now; this is its last recorded content"
            ));
        }
        let count = blame.lines().count();
        if self.lines.is_some() && *range.start() > count {
            return Err(Error::not_found(format!("{path} has no line {}", range.start()))
                .hint(format!("its last is line {count}")));
        }

        let mut lines: Vec<_> = blame.lines().filter(|line| range.contains(&line.number)).collect();
        let omitted = request.cut(&mut lines, 0);
        let line = |line: &blame::Line<'_>| BlamedLine {
            line: line.number,
            text: String::from_utf8_lossy(line.text).into(),
            address: line.writer.map(|writer| writer.address.clone()),
            fidelity: line.fidelity,
        };
        let writer = |writer: &blame::Writer| Writer {
            address: writer.address.clone(),
            agent: writer.agent,
            started_at: writer.started_at,
            prompt: writer.prompt.clone(),
        };
        let doubt = |doubt: blame::Doubt<'_>| Doubt {
            address: doubt.address.clone(),
            fidelity: doubt.fidelity,
            reason: doubt.reason.map(str::to_owned),
        };
        Ok(Blame {
            path,
            lines: lines.iter().map(line).collect(),
            omitted,
            turns: blame.writers(&lines).into_iter().map(writer).collect(),
            doubts: blame.doubts().map(doubt).collect(),
        })
    }
}

impl BlameQuery {
    /// The file's path from the top, and its blame.
    fn blame(&self, request: &Request<'_>, loader: &Loader<'_>) -> Result<(String, blame::Blame)> {
        let tree = loader.work_tree_around(&request.folder());
        let path = tree.resolve(&request.folder(), &self.path)?;
        let progress = request.machine.progress.as_ref();
        let blamed = Blamer::new(loader, &request.found().sessions)
            .with_others(|| &request.finder.found_anywhere().sessions)
            .ignoring_whitespace(self.ignore_all_space)
            .with_filter(|session| request.window.saw(session))
            .with_progress(|done, total| progress.iter().for_each(|bar| bar.report(done, total)))
            .blame(&tree, &path);
        progress.iter().for_each(|bar| bar.finish());
        // A refusal must not tell what is at the path.
        if !blamed.as_ref().is_ok_and(blame::Blame::has_history) && !request.may_show_any_file() {
            let why = format!("no recorded turn changed {path}, or its content is not recorded");
            return Err(Error::not_found(why));
        }
        if let Err(PathError::Unreadable { source, .. }) = &blamed {
            return Err(Error::failed(format!("cannot blame {}: {source}", self.path)));
        }
        request.hint_at_scope();
        Ok((path, blamed?))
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
