//! What went wrong, and where first?

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use stella_sessions::Address;
use stella_sessions::model::{Depth, History};
use stella_tendencies::Totals;
use stella_tendencies::digest::{self, Diagnosis, Finding, FindingKind, Options};
use unicode_width::UnicodeWidthStr;

use super::Command;
use crate::error::{Error, Result};
use crate::query::{Query, Request};
use crate::terminal::{Cell, Column, Render, Screen, Table, format, heads, prose, style};

pub const COMMAND: Command = Command::new::<DigestQuery>("digest", &["findings"]);

/// How many findings fit one screen beside the evidence.
const ON_SCREEN: usize = 10;

/// What went wrong, and where first? Findings with the address of their evidence.
#[derive(Clone, Debug, Default, clap::Args, Deserialize, schemars::JsonSchema)]
#[serde(default)]
#[command(after_help = "\
Examples:
  inspect digest                       the last session
  inspect digest last:3 --focus errors
  inspect digest --format json         the findings, and the figures of each turn")]
pub struct DigestQuery {
    /// A session or a turn [default: the last session]
    pub target: Option<String>,
    /// Keep only the findings and details of one subject
    #[arg(long, value_enum, default_value_t)]
    pub focus: Subject,
    /// How often a tool call or a cycle must repeat to be a stall [default: 3]
    #[arg(long, value_name = "N")]
    pub min_repeats: Option<usize>,
    /// The most tool calls that a repeating cycle can have [default: 4]
    #[arg(long, value_name = "N")]
    pub max_cycle: Option<usize>,
    /// Report pressure from this share of the context window, from 0 to 1 [default: 0.8]
    #[arg(long, value_name = "SHARE")]
    pub context_share: Option<f64>,
    /// Report pressure from this value on the agent's own scale, from 0 to 1 [default: 0.6]
    #[arg(long, value_name = "SHARE")]
    pub budget_pressure: Option<f64>,
    /// The size from which a tool's result is large [default: 40000]
    #[arg(long, value_name = "N")]
    pub large_result_bytes: Option<u64>,
}

/// What a digest is narrowed to.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    clap::ValueEnum,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    #[default]
    All,
    Summary,
    Context,
    Tools,
    Tokens,
    Errors,
    Flow,
}

impl From<Subject> for digest::Focus {
    fn from(subject: Subject) -> Self {
        match subject {
            Subject::All => Self::All,
            Subject::Summary => Self::Summary,
            Subject::Context => Self::Context,
            Subject::Tools => Self::Tools,
            Subject::Tokens => Self::Tokens,
            Subject::Errors => Self::Errors,
            Subject::Flow => Self::Flow,
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Digested {
    pub address: Address,
    pub agent: &'static str,
    /// The session's title, or the start of the turn's prompt.
    pub title: Option<String>,
    pub focus: Subject,
    pub options: Options,
    pub totals: Totals,
    /// How many findings `--limit` left out.
    pub omitted: usize,
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
    /// How many findings one screen shows.
    #[serde(skip)]
    pub on_screen: usize,
}

impl Query for DigestQuery {
    type Answer = Digested;

    fn answer(&self, request: &Request<'_>) -> Result<Digested> {
        let options = self.options()?;
        let located = request.locate(self.target.as_deref().unwrap_or("last"))?;
        let mut session = request.read(located.found, Depth::Outline);
        if let Some(depth) = digest::depth_needed(&session, located.select(&session)?.turn) {
            drop(session);
            session = request.read(located.found, depth);
        }
        let selection = located.select(&session)?;
        let turn = selection.turn;
        if turn.is_some_and(|turn| turn.history == History::Inherited) {
            request
                .hint("this turn is inherited: its work counts in the session that it came from");
        }
        let whole = match turn {
            Some(turn) => Diagnosis::of_turn(&session, turn, &options),
            None => Diagnosis::of_session(&session, &options),
        };
        let mut diagnosis = whole.focused(self.focus.into());
        if let Some(file) = located.found.files().first() {
            diagnosis.digest.set_file(file);
        }
        let all = diagnosis.findings.len();
        diagnosis.findings = diagnosis.foremost(request.limit(0)).into_iter().cloned().collect();
        let prices = request.prices();
        Ok(Digested {
            address: selection.address_without_call(),
            agent: session.agent.name,
            title: turn.map_or(session.title.clone(), |turn| Some(turn.prompt.headline(140))),
            focus: self.focus,
            options,
            totals: match turn {
                Some(turn) => Totals::of_turn(&session, turn, prices),
                None => Totals::of_session(&session, prices),
            },
            omitted: all - diagnosis.findings.len(),
            on_screen: request.limit(ON_SCREEN),
            diagnosis,
        })
    }
}

impl DigestQuery {
    fn options(&self) -> Result<Options> {
        let mut options = Options::default();
        options.stalls.min_repeats = self.min_repeats.unwrap_or(options.stalls.min_repeats);
        options.stalls.max_cycle = self.max_cycle.unwrap_or(options.stalls.max_cycle);
        options.context_share = self.context_share.unwrap_or(options.context_share);
        options.budget_pressure = self.budget_pressure.unwrap_or(options.budget_pressure);
        options.large_result_bytes = self.large_result_bytes.unwrap_or(options.large_result_bytes);
        let is_share = |share| (0.0..=1.0).contains(&share);
        let checks = [
            (options.stalls.min_repeats >= 2, "--min-repeats must be at least 2"),
            ((1..=100).contains(&options.stalls.max_cycle), "--max-cycle must be from 1 to 100"),
            (is_share(options.context_share), "--context-share must be from 0 to 1"),
            (is_share(options.budget_pressure), "--budget-pressure must be from 0 to 1"),
        ];
        let broken = checks.into_iter().find(|(holds, _)| !holds);
        broken.map_or(Ok(options), |(_, rule)| Err(Error::usage(rule)))
    }
}

const MARGIN: &str = "  ";

impl Render for Digested {
    fn text(&self, screen: &mut Screen<'_>) {
        screen.cells(&[
            Cell::address(&self.address).styled(style::ADDRESS.bold()),
            Cell::text(self.agent).styled(style::ACCENT),
            Cell::text(self.title.clone().unwrap_or_default()).styled(style::STRONG),
        ]);
        screen.newline();
        self.findings(screen);
        screen.newline();
        self.evidence(screen);
        self.unknown(screen);
        if let Some(first) = self.diagnosis.findings.iter().find(|finding| !finding.minor) {
            let mut turn = first.address.clone();
            turn.call = None;
            screen.suggest(format!("replay: inspect {}", screen.address(&turn)));
        }
    }

    fn table(&self) -> Option<Table> {
        Some(rows(self.diagnosis.findings.iter()))
    }
}

impl Digested {
    fn findings(&self, screen: &mut Screen<'_>) {
        let all = &self.diagnosis.findings;
        if all.is_empty() {
            let narrowed = !matches!(self.focus, Subject::All | Subject::Summary);
            screen.line(
                style::GOOD,
                if narrowed { "No findings in this focus." } else { "No findings." },
            );
        }
        let folds_minor = !screen.shows_all() && self.on_screen != usize::MAX;
        let mut shown =
            self.diagnosis.foremost(if folds_minor { self.on_screen } else { all.len() });
        shown.retain(|finding| !(finding.minor && folds_minor));
        if fit_in_rows(screen, &shown) {
            screen.table(&rows(shown.iter().copied()));
        } else {
            shown.iter().for_each(|finding| show(screen, finding));
        }
        let minor: Vec<_> = all.iter().filter(|finding| finding.minor && folds_minor).collect();
        screen.omitted(self.omitted + all.len() - shown.len() - minor.len(), "finding");
        if !minor.is_empty() {
            let count = format::counted(minor.len(), "minor finding");
            let line = format!("{count}: {} (--full)", by_kind(&minor));
            screen.wrapped(style::FAINT, &line);
        }
    }

    fn evidence(&self, screen: &mut Screen<'_>) {
        use Subject::{All, Context, Errors, Flow, Summary, Tokens, Tools};
        let evidence = &self.diagnosis.evidence;
        let shows = |subjects: &[Subject]| self.focus == All || subjects.contains(&self.focus);
        let some = |count: Option<u64>, noun| count.map(|count| format::counted(count, noun));
        screen.line(style::STRONG, "Evidence");

        let mut spend = self.totals;
        spend.tool_calls = None;
        let turns = self.address.turn.is_none().then(|| format::counted(evidence.turns, "turn"));
        let mut lines = vec![format::dotted([turns, Some(heads::spend_line(&spend))])];
        if shows(&[Summary, Tools, Errors]) {
            let failed = format!("{} failed", format::grouped(evidence.tool_failures));
            let denied =
                evidence.tool_denials.map(|count| format!("{} denied", format::grouped(count)));
            lines.push(format::dotted([
                some(Some(evidence.tool_calls), "tool call"),
                Some(failed)
                    .filter(|_| self.totals.tool_errors.is_some() || evidence.tool_failures > 0),
                denied,
            ]));
        }
        if shows(&[Summary, Context, Errors, Flow]) {
            lines.push(format::dotted([
                some(evidence.retries, "retried request"),
                some(evidence.compactions, "compaction"),
                some(evidence.sub_agents, "sub-agent"),
            ]));
        }
        for line in lines.iter().filter(|line| !line.is_empty()) {
            prose::write_text(screen, MARGIN, style::PLAIN, line);
        }

        if let Some(peak) = evidence.peak_context.as_ref().filter(|_| shows(&[Context, Tokens])) {
            let window =
                peak.context_window.map(|window| format!(" of {}", format::compact(window)));
            let is_listed = window.is_some() && !peak.context_window_is_recorded;
            let listed = if is_listed { " (as listed)" } else { "" };
            let size = format!(
                "{}{} tokens{listed}",
                format::compact(peak.input_tokens),
                window.unwrap_or_default()
            );
            let title = Cell::text("largest prompt").styled(style::FAINT);
            screen.cells_after(MARGIN, &[title, Cell::address(&peak.address), Cell::text(size)]);
        }
        for result in evidence.largest_results.iter().filter(|_| shows(&[Context, Tools, Tokens])) {
            let title = Cell::text("largest result").styled(style::FAINT);
            let size = Cell::integer(result.bytes, format::bytes);
            screen.cells_after(
                MARGIN,
                &[title, Cell::address(&result.address), size, Cell::text(&result.label)],
            );
        }
    }

    fn unknown(&self, screen: &mut Screen<'_>) {
        let all = &self.diagnosis.unknown;
        if all.is_empty() {
            return;
        }
        screen.newline();
        screen.line(style::STRONG, "Unknown");
        let (gaps, lacking): (Vec<_>, Vec<_>) =
            all.iter().partition(|unknown| unknown.count.is_some());
        let lacking: Vec<_> = lacking.iter().map(|unknown| unknown.what.as_str()).collect();
        let lacking =
            (!lacking.is_empty()).then(|| format!("not reliably recorded: {}", lacking.join(", ")));
        for line in lacking.into_iter().chain(gaps.iter().map(|gap| gap.what.clone())) {
            prose::write_text(screen, MARGIN, style::PLAIN, &line);
        }
    }
}

fn fit_in_rows(screen: &Screen<'_>, findings: &[&Finding]) -> bool {
    let widest = |width: &dyn Fn(&Finding) -> usize| findings.iter().map(|it| width(it)).max();
    let columns = [
        widest(&|finding| screen.address(&finding.address).width().max("WHERE".len())),
        widest(&|finding| finding.kind.as_str().len().max("FINDING".len())),
        widest(&|finding| finding.message.width()),
    ];
    screen.width().is_none_or(|room| columns.into_iter().flatten().sum::<usize>() + 4 <= room)
}

/// One finding on a terminal, where a row of a table would cut it before its error.
fn show(screen: &mut Screen<'_>, finding: &Finding) {
    let head = [Cell::address(&finding.address), kind(finding), Cell::text(finding.facts())];
    let width = head.iter().map(|cell| cell.shown(screen).width() + 2).sum::<usize>() - 2;
    if screen.width().is_none_or(|room| width <= room) {
        screen.cells(&head);
    } else {
        screen.cells(&head[..2]);
        prose::write_text(screen, MARGIN, style::PLAIN, finding.facts());
    }
    if let Some(quote) = &finding.quote {
        prose::write_text(screen, MARGIN, style::STRONG, quote);
    }
}

fn kind(finding: &Finding) -> Cell {
    let style = match finding.kind {
        _ if finding.minor => style::FAINT,
        FindingKind::ToolFailure | FindingKind::Error | FindingKind::TurnError => style::BAD,
        _ => style::WARNING,
    };
    Cell::text(finding.kind.as_str()).styled(style)
}

/// `tool_failure ×3, large_result ×1`.
fn by_kind(findings: &[&Finding]) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    findings.iter().for_each(|finding| *counts.entry(finding.kind).or_default() += 1);
    let counts = counts.iter().map(|(kind, count)| format!("{} ×{count}", kind.as_str()));
    Vec::from_iter(counts).join(", ")
}

fn rows<'a>(findings: impl Iterator<Item = &'a Finding>) -> Table {
    let mut table = Table::new([
        Column::left("WHERE", "address"),
        Column::left("FINDING", "kind"),
        Column::csv("count"),
        Column::csv("tool"),
        Column::prose("FACTS", "message"),
        Column::csv("minor"),
    ]);
    for finding in findings {
        table.row([
            Cell::address(&finding.address),
            kind(finding),
            Cell::count(finding.count),
            Cell::known(finding.tool.as_deref()),
            Cell::text(&finding.message),
            Cell::text(finding.minor.to_string()),
        ]);
    }
    table
}
