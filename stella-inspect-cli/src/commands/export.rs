//! Handing sessions to a database or a tracing system. Only the command line has this.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use jiff::civil::Date;
use serde::Serialize;
use stella_journal::history::{ChangeOptions, FileChange, Loader};
use stella_sessions::model::{Depth, Session};
use stella_sessions::{Address, SessionRef};
use stella_tendencies::export::{self, ChangedFile, Exporter, File, Format, TurnChanges};

use crate::error::Result;
use crate::query::prices::{PricesOption, PricesUsed};
use crate::query::{Query, Reading, Request};
use crate::terminal::{Cell, Column, Render, Screen, Table, format, style};
use crate::write::export::Destination;

/// Write the sessions as tables for a database, or as OpenTelemetry traces
#[derive(Clone, Debug, clap::Args)]
#[command(after_help = "\
Examples:
  inspect export out --as tables --all     then query out/calls/*/*.jsonl with DuckDB or ClickHouse
  inspect export out --as otlp --since 1d --text --redact")]
pub struct ExportQuery {
    /// The folder to write in. Exporting to it again brings it up to date
    dir: PathBuf,
    /// What to write
    #[arg(long = "as", value_enum, value_name = "FORM")]
    form: Form,
    /// Include titles, prompts, replies, and the arguments and results of tools
    #[arg(long)]
    text: bool,
    #[command(flatten)]
    prices: PricesOption,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize)]
#[serde(rename_all = "snake_case")]
enum Form {
    Tables,
    Otlp,
}

#[derive(Debug, Serialize)]
pub struct Export {
    dir: String,
    #[serde(rename = "as")]
    form: Form,
    format_version: u32,
    text: bool,
    /// How many sessions were written.
    sessions: usize,
    tables: Vec<TableRow>,
    files: Vec<FileRow>,
    omitted: usize,
    prices: PricesUsed,
}

#[derive(Debug, Serialize)]
struct TableRow {
    table: &'static str,
    files: u64,
    rows: u64,
    bytes: u64,
}

#[derive(Debug, Serialize)]
struct FileRow {
    path: String,
    table: &'static str,
    day: Option<Date>,
    /// The session whose rows it holds.
    address: Address,
    rows: u64,
    bytes: u64,
}

impl Query for ExportQuery {
    type Answer = Export;

    fn answer(&self, request: &Request<'_>) -> Result<Export> {
        let (prices, prices_used) = self.prices.load(request)?;
        let destination = Destination::open(request, &self.dir)?;
        request.hint_at_scope();
        let each = request.with_loader(|loader| {
            let format = if self.form == Form::Tables { Format::Tables } else { Format::Otlp };
            let changes = |session: &Session| changes(loader, session);
            let mask = masking(request);
            let exporter = Exporter::new(format, &prices).with_changes(&changes).with_mask(&mask);
            let exporter = if self.text { exporter.with_text() } else { exporter };
            let read = |found: &SessionRef, depth| match (depth, format) {
                (Depth::Totals, _) => request.peek(found, depth),
                (Depth::Outline, Format::Tables) => loader.read(found),
                _ => request.read(found, depth),
            };
            let reading = Reading::of(request);
            exporter.run(&request.found().sessions, request.window, read, |session, files| {
                reading.done(deliver(&destination, session, files))
            })
        })?;
        let kept = each.iter().filter(|files| files.is_none()).count();
        if kept > 0 {
            let kept = format::counted(kept, "session");
            request.hint(format!("{kept} left as exported before, from a longer copy"));
        }
        let (sessions, empty): (Vec<_>, Vec<_>) =
            each.into_iter().flatten().partition(|files| !files.is_empty());
        if !empty.is_empty() {
            let empty = format::counted(empty.len(), "session");
            request.hint(format!("{empty} made no trace, for want of a turn or of any time"));
        } else if sessions.is_empty() && kept == 0 && !request.found().sessions.is_empty() {
            request.hint("no session here passes these filters");
        }
        let count = sessions.len();
        let mut files: Vec<_> = sessions.into_iter().flatten().collect();
        files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(Export {
            dir: destination.path().display().to_string(),
            form: self.form,
            format_version: export::VERSION,
            text: self.text,
            sessions: count,
            tables: tables(&files),
            omitted: request.cut(&mut files, 0),
            files,
            prices: prices_used,
        })
    }
}

fn masking<'r>(request: &'r Request<'_>) -> impl Fn(&str) -> Cow<'_, str> + Sync + 'r {
    |text| request.machine.redactor.as_ref().map_or(text.into(), |redactor| redactor.mask(text))
}

fn changes(loader: &Loader<'_>, session: &Session) -> HashMap<u32, TurnChanges> {
    let (files, mut options) = (loader.files(session), ChangeOptions::default());
    options.context = 0;
    let row = |file: FileChange| {
        let mut row = ChangedFile::default();
        row.path = String::from_utf8_lossy(&file.path).into_owned();
        row.old_path = file.old_path.map(|path| String::from_utf8_lossy(&path).into_owned());
        (row.status, row.line_counts) = (file.status.as_str(), file.line_counts);
        row.fidelity = file.fidelity;
        row
    };
    let of_turn = |number| {
        let (changes, mut turn) = (files.changes(Some(number), &options), TurnChanges::default());
        turn.is_complete = changes.is_complete();
        turn.files = changes.files.into_iter().map(row).collect();
        (number, turn)
    };
    session.own_turns().map(|turn| of_turn(turn.number)).collect()
}

/// The files that were written for `session`; `None` if those of a longer copy stay.
fn deliver(
    to: &Destination,
    session: &Session,
    files: &[File<'_>],
) -> Result<Option<Vec<FileRow>>> {
    let row = |(file, (path, bytes)): (&File<'_>, (PathBuf, u64))| FileRow {
        path: path.display().to_string(),
        table: file.table(),
        day: file.day(),
        address: Address::session(&session.id),
        rows: file.rows() as u64,
        bytes,
    };
    Ok(to.put(files)?.map(|written| files.iter().zip(written).map(row).collect()))
}

fn tables(files: &[FileRow]) -> Vec<TableRow> {
    let mut tables = BTreeMap::new();
    for &FileRow { table, rows, bytes, .. } in files {
        let sum = tables.entry(table).or_insert(TableRow { table, files: 0, rows: 0, bytes: 0 });
        (sum.files, sum.rows, sum.bytes) = (sum.files + 1, sum.rows + rows, sum.bytes + bytes);
    }
    tables.into_values().collect()
}

impl Render for Export {
    fn text(&self, screen: &mut Screen<'_>) {
        let sessions = format::counted(self.sessions, "session");
        let text = if self.text { "with their text" } else { "without text (--text adds it)" };
        screen.wrapped(style::STRONG, &format!("{sessions} written to {}, {text}", self.dir));
        screen.table(&self.rows());
    }

    fn table(&self) -> Option<Table> {
        Some(self.rows())
    }
}

impl Export {
    fn rows(&self) -> Table {
        let mut table = Table::new([
            Column::left("FOLDER", "table"),
            Column::right(if self.form == Form::Tables { "ROWS" } else { "SPANS" }, "rows"),
            Column::right("FILES", "files"),
            Column::right("SIZE", "bytes"),
        ]);
        for row in &self.tables {
            let size = Cell::integer(row.bytes, format::bytes);
            table.row([Cell::text(row.table), Cell::count(row.rows), Cell::count(row.files), size]);
        }
        table
    }
}
