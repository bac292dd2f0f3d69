//! The calls that missed the prompt cache, each with its cause.

use stella_diff::Op;
use stella_sessions::model::Fidelity;
use stella_tendencies::Usd;
use stella_tendencies::cache::{Cause, Change, Miss, Section};

use super::cell::Cell;
use super::table::{Column, Table};
use super::{Render, Screen, format, heads, hunks, style};
use crate::query::cache::{Misses, Row, Sum};

const MARGIN: &str = "  ";

impl Render for Misses {
    fn text(&self, screen: &mut Screen<'_>) {
        let compared = format::counted(self.calls_compared, "call");
        let missed = if self.rows.is_empty() {
            "None".into()
        } else {
            format::grouped(self.totals.misses as u64)
        };
        let least = format::counted(self.min_lost.max(1), "token");
        let headline = format!(
            "{missed} of {compared} paid again for {least} or more that the call before had sent."
        );
        screen.line(style::STRONG, headline);
        if self.rows.is_empty() {
            return;
        }
        screen.newline();
        screen.table(&self.causes_table());
        for row in &self.rows {
            screen.newline();
            show(screen, row);
        }
        if self.omitted > 0 {
            screen.newline();
            screen.omitted(self.omitted, "call");
        }
        if self.totals.unpriced_tokens > 0 {
            screen.note(super::usage::unpriced(self.totals.unpriced_tokens, &self.unpriced_models));
        }
    }

    fn table(&self) -> Option<Table> {
        let keys = ["address", "at", "cause", "lost_tokens", "cost_usd", "model", "previous"];
        let keys = [&keys[..], &["idle_seconds", "fidelity", "first_change", "command"]].concat();
        let mut table = Table::new(Vec::from_iter(keys.into_iter().map(Column::csv)));
        for Row { miss, command, .. } in &self.rows {
            table.row([
                Cell::address(&miss.address),
                Cell::time(miss.at),
                Cell::text(miss.cause.as_str()),
                Cell::count(miss.lost_tokens),
                Cell::money(miss.cost_usd.map(Usd::dollars)),
                Cell::known(miss.model.as_deref()),
                Cell::address(&miss.previous),
                Cell::count(miss.idle_seconds),
                Cell::text(miss.fidelity.as_str()),
                Cell::known(miss.first_change.as_ref().map(place)),
                Cell::known(command.as_deref()),
            ]);
        }
        Some(table)
    }
}

impl Misses {
    fn causes_table(&self) -> Table {
        let mut table = Table::new([
            Column::left("CAUSE", ""),
            Column::right("MISSES", ""),
            Column::right("LOST TOKENS", ""),
            Column::right("EXTRA COST", ""),
        ]);
        let cells = |label: &str, sum: &Sum| {
            let cost = heads::cost(sum.cost_usd, sum.unpriced_tokens);
            [Cell::text(label), Cell::count(sum.misses as u64), Cell::count(sum.lost_tokens), cost]
        };
        self.causes.iter().for_each(|row| table.row(cells(row.cause.as_str(), &row.sum)));
        if self.causes.len() > 1 {
            table.summary(cells("total", &self.totals));
        }
        table
    }
}

fn show(screen: &mut Screen<'_>, row: &Row) {
    let miss = &row.miss;
    screen.cells(&[
        Cell::address(&miss.address),
        Cell::text(miss.cause.as_str()).styled(style::STRONG),
        Cell::text(format!(
            "lost {} of {}",
            format::grouped(miss.lost_tokens),
            format::counted(miss.input_tokens, "token")
        )),
        miss.cost_usd.map_or(Cell::text("unpriced"), |cost| Cell::money(cost.dollars())),
        Cell::time(miss.at).styled(style::FAINT),
    ]);
    let previous = screen.address(&miss.previous);
    let causes = [miss.cause].into_iter().chain(miss.also.iter().copied());
    let reasons: Vec<_> = causes.map(|cause| reason(miss, cause)).collect();
    screen.line(style::PLAIN, format!("{MARGIN}Since {previous}, {}.", reasons.join(", and ")));
    let Some(change) = &miss.first_change else { return };
    let doubt = if miss.fidelity == Fidelity::Exact { "" } else { " (approximate)" };
    screen.line(style::PLAIN, format!("{MARGIN}First change{doubt}: {}", place(change)));
    for line in &change.lines {
        let style = if line.op == Op::Equal { style::FAINT } else { hunks::style_of(line.op) };
        screen.put(style::FAINT, format!("{MARGIN}{:>4} ", line.line));
        screen.line(style, format!("{}{}", line.op.sigil(), line.text));
    }
    if change.omitted_lines > 0 {
        let more = format::counted(change.omitted_lines, "more changed line");
        screen.line(style::FAINT, format!("{MARGIN}     … {more} there"));
    }
    if let Some(command) = row.command(|address| screen.address(address)) {
        screen.line(style::ACCENT, format!("{MARGIN}{command}"));
    }
}

/// What happened since the previous call, as a clause.
fn reason(miss: &Miss, cause: Cause) -> String {
    let known = |model: &Option<String>| model.as_deref().unwrap_or(format::UNKNOWN).to_owned();
    match cause {
        Cause::ModelChanged => {
            format!("the model went from {} to {}", known(&miss.previous_model), known(&miss.model))
        }
        Cause::ToolsChanged => "the tools changed".into(),
        Cause::SystemChanged => "the system prompt changed".into(),
        Cause::Compaction => "the context was compacted".into(),
        Cause::MessageChanged => "an earlier message changed".into(),
        Cause::Expired => {
            let idle_ms = miss.idle_seconds.unwrap_or_default().saturating_mul(1000);
            format!("{} passed", format::duration(idle_ms))
        }
        Cause::PrefixUnchanged => "nothing that had been sent changed".into(),
        _ if miss.not_recorded.is_empty() => {
            "no change shows, but the records cannot prove it".into()
        }
        _ => {
            let lacking: Vec<_> = miss.not_recorded.iter().map(|&section| name(section)).collect();
            format!("no change shows, but the records lack {}", lacking.join(" and "))
        }
    }
}

fn name(section: Section) -> &'static str {
    match section {
        Section::Tools => "the tools",
        Section::System => "the system prompt",
        Section::Messages => "the messages",
    }
}

fn place(change: &Change) -> String {
    let within = match (change.section, &change.tool, change.message.zip(change.role)) {
        (Section::Tools, None, _) => return "the list of tools".into(),
        (_, Some(tool), _) => format!("the definition of {tool}"),
        (Section::System, _, Some((1, _))) | (_, _, None) => name(change.section).into(),
        (_, _, Some((number, role))) => format!("message {number} ({})", role.as_str()),
    };
    format!("line {} of {within}", change.line)
}
