//! A digest on one screen: the findings, the evidence, and what is unknown.

use stella_tendencies::digest::{Finding, FindingKind};

use super::cell::Cell;
use super::table::Column;
use super::{Render, Screen, Table, format, heads, style};
use crate::query::digest::{Digested, Subject};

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
        if let Some(first) = self.diagnosis.findings.first() {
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
        screen.table(&rows(self.on_screen.iter().map(|&place| &all[place])));
        screen.omitted(self.omitted + all.len() - self.on_screen.len(), "finding");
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
        let mut lines = vec![format::dotted([
            turns,
            Some(heads::spend_line(&spend)).filter(|line| !line.is_empty()),
        ])];
        if shows(&[Summary, Tools, Errors]) {
            let failed = format!("{} failed", format::grouped(evidence.tool_failures));
            let denied =
                evidence.tool_denials.map(|count| format!("{} denied", format::grouped(count)));
            lines.push(format::dotted([
                some(Some(evidence.tool_calls), "tool call"),
                Some(failed),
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
        for line in lines.into_iter().filter(|line| !line.is_empty()) {
            screen.cells_after(MARGIN, &[Cell::text(line)]);
        }

        if let Some(peak) = evidence.peak_context.as_ref().filter(|_| shows(&[Context, Tokens])) {
            let window =
                peak.context_window.map(|window| format!(" of {}", format::compact(window)));
            let size = format!(
                "{}{} tokens",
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
            screen.cells_after(MARGIN, &[Cell::text(line)]);
        }
    }
}

fn rows<'a>(findings: impl Iterator<Item = &'a Finding>) -> Table {
    let mut table = Table::new([
        Column::left("WHERE", "address"),
        Column::left("FINDING", "kind"),
        Column::csv("count"),
        Column::csv("tool"),
        Column::prose("FACTS", "message"),
    ]);
    for finding in findings {
        let is_failure = matches!(
            finding.kind,
            FindingKind::ToolFailure | FindingKind::Error | FindingKind::TurnError
        );
        table.row([
            Cell::address(&finding.address),
            Cell::text(finding.kind.as_str()).styled(if is_failure {
                style::BAD
            } else {
                style::WARNING
            }),
            Cell::count(finding.count),
            Cell::known(finding.tool.as_deref()),
            Cell::text(&finding.message),
        ]);
    }
    table
}
