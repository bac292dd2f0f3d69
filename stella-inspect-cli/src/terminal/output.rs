//! Delivering a reply: its format, colour and pager, and what goes to standard error.

use std::env;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::process::{Command, Stdio};

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use anstyle::Style;
use clap::ValueEnum;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::screen::{Look, Screen};
use super::{Render, escape, json, style};
use crate::error::{Error, Result};
use crate::query::Reply;

/// More problems than this are counted, and left to the JSON.
const MOST_WARNINGS: usize = 5;

/// How an answer is printed.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// The form of the answer; csv where it is a table
    #[arg(long, value_enum, default_value_t = Format::Text, global = true)]
    format: Format,
    /// Show long texts whole
    #[arg(long, global = true)]
    full: bool,
    /// When to use colour; NO_COLOR is honoured
    #[arg(long, value_enum, value_name = "WHEN", default_value_t = When::Auto, global = true)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "always")]
    color: When,
    /// The same as --color=never
    #[arg(long, global = true, hide = true)]
    no_color: bool,
    /// Do not page long answers
    #[arg(long, short = 'P', global = true)]
    no_pager: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
    Csv,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum When {
    Auto,
    Always,
    Never,
}

impl Output {
    /// Prints `reply`, then its problems and hints.
    pub fn print<T: Render + Serialize>(&self, reply: &Reply<T>, zone: &TimeZone) -> Result<()> {
        let is_terminal = io::stdout().is_terminal();
        let columns = env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
        let measured = || terminal_size::terminal_size().map(|(width, _)| usize::from(width.0));
        let look = Look {
            color: self.uses_color(io::stdout()),
            is_terminal,
            width: columns.filter(|&n| n > 0).or_else(|| measured().filter(|_| is_terminal)),
            zone: zone.clone(),
            full: self.full,
        };
        let mut screen = Screen::new(&look, &reply.names);
        let printed = match self.format {
            Format::Json => json::write(&mut io::stdout().lock(), reply),
            Format::Csv => {
                let table = reply.answer.table().ok_or_else(|| {
                    Error::usage("this answer is not a table").hint("try --format json")
                })?;
                io::stdout().write_all(table.csv().as_bytes())
            }
            Format::Text => {
                reply.answer.text(&mut screen);
                page(&screen.out, is_terminal && !self.no_pager)
            }
        };
        if self.format != Format::Json {
            for problem in reply.problems.iter().take(MOST_WARNINGS) {
                self.tell(style::WARNING, "warning", &problem.to_string());
            }
            if let Some(more @ 1..) = reply.problems.len().checked_sub(MOST_WARNINGS) {
                let rest = format!("{more} more problems; --format json lists them all");
                self.tell(style::WARNING, "warning", &rest);
            }
        }
        screen.notes.iter().for_each(|note| self.tell(style::ACCENT, "note", note));
        reply.hints.iter().for_each(|hint| self.tell(style::ACCENT, "hint", hint));
        delivered(printed)
    }

    fn uses_color(&self, stream: impl RawStream) -> bool {
        match self.color {
            _ if self.no_color => false,
            When::Always => true,
            When::Never => false,
            // Wrapping the stream also switches on escape sequences in a console that needs that.
            When::Auto => AutoStream::auto(stream).current_choice() == ColorChoice::AlwaysAnsi,
        }
    }

    /// Writes a line to standard error. If that fails there is nowhere left to say so.
    fn tell(&self, style: Style, label: &str, text: &str) {
        let style = if self.uses_color(io::stderr()) { style.bold() } else { style::PLAIN };
        let _ = writeln!(io::stderr(), "{style}{label}:{style:#} {}", escape::visible(text));
    }
}

/// What became of writing an answer. A reader that stops reading is no error.
pub fn delivered(written: io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::failed(format!("cannot write the answer: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes `error` and what to try next to standard error.
pub fn print_error(output: &Output, error: &Error) {
    output.tell(style::BAD, "error", &error.message);
    error.hints.iter().for_each(|hint| output.tell(style::ACCENT, "hint", hint));
}

/// Writes `text` through the user's pager if one is wanted and starts, and otherwise directly.
fn page(text: &[u8], wanted: bool) -> io::Result<()> {
    let Some(mut pager) = (wanted && !text.is_empty()).then(start_pager).flatten() else {
        return io::stdout().write_all(text).and_then(|()| io::stdout().flush());
    };
    let written = pager.stdin.take().map_or(Ok(()), |mut input| input.write_all(text));
    pager.wait().and(written)
}

fn start_pager() -> Option<std::process::Child> {
    let chosen = env::var("INSPECT_PAGER").or_else(|_| env::var("PAGER"));
    let line = chosen.unwrap_or_else(|_| "less".to_owned());
    let mut words = shell_words::split(&line).ok()?.into_iter();
    let mut command = Command::new(words.next()?);
    // As git does: keep colour, and do not page what fits the screen.
    if env::var_os("LESS").is_none() {
        command.env("LESS", "FRX");
    }
    command.args(words).stdin(Stdio::piped()).spawn().ok()
}
