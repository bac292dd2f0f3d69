//! Delivering a reply: its format, colour and pager, and what goes to standard error.

use std::env;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use anstyle::Style;
use clap::ValueEnum;
use serde::Serialize;
use stella_sessions::redact::Redactor;

use super::json::Indented;
use super::screen::{Look, Screen};
use super::shown::Shown;
use super::stream::Stream;
use super::{Detail, Render, escape, format, json, style};
use crate::error::{Error, Result};
use crate::query::{Machine, Reply, ShortNames};

/// How an answer is printed.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// The form of the answer; csv for a table, markdown and html for a conversation
    #[arg(long, value_enum, default_value_t = Format::Text, global = true)]
    format: Format,
    /// Show long texts whole
    #[arg(long, global = true)]
    full: bool,
    /// Mask keys, tokens, passwords, mail addresses and the home folder; it cannot be complete
    #[arg(long, global = true)]
    redact: bool,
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
    Markdown,
    Html,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum When {
    Auto,
    Always,
    Never,
}

impl Output {
    /// What masks the answer if that is asked for, given the `homes` that are read.
    pub fn redactor<'h>(
        &self,
        homes: impl IntoIterator<Item = &'h PathBuf>,
    ) -> Option<Arc<Redactor>> {
        let given =
            homes.into_iter().flat_map(|home| [std::path::absolute(home), home.canonicalize()]);
        let all = given.flatten().chain(env::home_dir());
        self.redact.then(|| {
            Arc::new(all.fold(Redactor::new(), |redactor, home| redactor.with_home(&home)))
        })
    }

    /// Prints `reply`, then its problems and hints.
    pub fn print<T: Render + Serialize>(&self, reply: &Reply<T>, machine: &Machine) -> Result<()> {
        self.print_shown(&Shown::of(reply), reply, machine)
    }

    fn print_shown(&self, reply: &Shown<'_>, json: &dyn Indented, machine: &Machine) -> Result<()> {
        let look = self.look(machine);
        let mut screen = Screen::new(&look, reply.names);
        let lacks =
            |what| Error::usage(format!("this answer is not {what}")).hint("try --format json");
        let put = |text: &str| io::stdout().write_all(text.as_bytes());
        let printed = match (self.format, &machine.redactor) {
            (Format::Json, None) => json::write(&mut io::stdout().lock(), json),
            (Format::Json, Some(redactor)) => {
                let text = json::text(json)?;
                json::write_text(&mut io::stdout().lock(), &with_count_of_masked(&text, redactor))
            }
            (Format::Csv, _) => {
                put(&screen.masked(&reply.answer.table().ok_or_else(|| lacks("a table"))?.csv()))
            }
            (Format::Markdown, _) => put(&screen
                .masked(&reply.answer.markdown(&screen).ok_or_else(|| lacks("a conversation"))?)),
            (Format::Html, _) => {
                let document = reply
                    .answer
                    .document(&screen, Detail::Page)
                    .ok_or_else(|| lacks("a conversation"))?;
                put(&document.with_note_of_masked(&screen).html())
            }
            (Format::Text, _) => {
                reply.answer.text(&mut screen);
                page(&screen.take_text(), look.is_terminal && !self.no_pager)
            }
        };
        for (style, label, text) in reply.remarks(&screen, self.format != Format::Json) {
            self.tell(style, label, &text);
        }
        delivered(printed)
    }

    /// Standard output, for an answer that has no end.
    pub fn stream<'a>(&'a self, machine: &Machine, names: &'a ShortNames) -> Result<Stream<'a>> {
        if !matches!(self.format, Format::Text | Format::Json) {
            return Err(Error::usage("--follow prints text or JSON")
                .hint("export the log without --follow"));
        }
        let (look, is_json) = (self.look(machine), self.format == Format::Json);
        Ok(Stream { output: self, look, names, is_json, status: String::new(), masked: None })
    }

    fn look(&self, machine: &Machine) -> Look {
        let is_terminal = io::stdout().is_terminal();
        let columns = env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
        let measured = || terminal_size::terminal_size().map(|(width, _)| usize::from(width.0));
        Look {
            color: self.uses_color(io::stdout()),
            is_terminal,
            width: columns.filter(|&n| n > 0).or_else(|| measured().filter(|_| is_terminal)),
            zone: machine.zone.clone(),
            full: self.full,
            redactor: machine.redactor.clone(),
        }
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
    pub(super) fn tell(&self, style: Style, label: &str, text: &str) {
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
pub fn print_error(output: &Output, error: &Error, machine: &Machine) {
    let tell = |style, label, text: &str| match &machine.redactor {
        Some(redactor) => output.tell(style, label, &redactor.mask(text)),
        None => output.tell(style, label, text),
    };
    tell(style::BAD, "error", &error.message);
    error.hints.iter().for_each(|hint| tell(style::ACCENT, "hint", hint));
}

/// The sentence that goes with everything that was masked.
pub(super) fn masked_note(count: usize) -> String {
    let count = format::counted(count, "different value");
    format!("masked {count}; masking cannot be complete, so read this before you share it")
}

/// The JSON object `reply`, masked, with a last key that says so.
pub fn with_count_of_masked(reply: &str, redactor: &Redactor) -> String {
    let (masked, count) = (redactor.mask_json(reply), redactor.count());
    let (fields, note) =
        (masked.strip_suffix('}').unwrap_or(&masked).trim_end(), masked_note(count));
    format!("{fields},\n  \"redacted\": {{\"masked\": {count}, \"note\": \"{note}\"}}\n}}")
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
