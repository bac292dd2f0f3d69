//! Rows of tokens as a person reads them.

use stella_sessions::model::Text;
use stella_tendencies::Usd;
use stella_tendencies::tokens::{Basis, Breakdown, By, Kind, Row};

use super::{OneCall, Tokens};
use crate::commands::usage::unpriced;
use crate::terminal::{Cell, Column, Render, Screen, Table, format, heads, style};

impl Render for Tokens {
    fn text(&self, screen: &mut Screen<'_>) {
        let Breakdown { rows, omitted, totals, .. } = &self.breakdown;
        match &self.call {
            Some(call) => call.headline(screen),
            None => self.cost_headline(screen),
        }
        if rows.is_empty() {
            return;
        }
        screen.newline();
        screen.table(&self.rows_table(rows, self.by));
        screen.omitted(*omitted, "row");
        if !self.largest.is_empty() {
            screen.newline();
            screen.table(&self.rows_table(&self.largest, By::Item));
        }
        explain_estimates(screen, rows.iter().chain(&self.largest).map(|row| row.basis));
        if rows.iter().any(|row| row.kind == Kind::Unrecorded) {
            let what = "Unrecorded: sent but not written down, often the system prompt and tools.";
            screen.wrapped(style::FAINT, what);
        }
        if self.call.is_none() && totals.unpriced_tokens > 0 {
            let models = Vec::from_iter(totals.unpriced_models.iter().cloned());
            screen.note(unpriced(totals.unpriced_tokens, &models));
        }
        if self.call.is_none() && totals.calls_without_usage > 0 {
            let calls = format::counted(totals.calls_without_usage, "call");
            screen.note(format!("this leaves out {calls} whose usage is not recorded"));
        }
    }

    fn table(&self) -> Option<Table> {
        let keys = ["label", "kind", "tokens", "share", "basis", "address", "items", "calls"];
        let keys = keys.into_iter().chain(["input_tokens", "cost_usd", "unpriced_tokens"]);
        let mut table = Table::new(Vec::from_iter(keys.map(Column::csv)));
        for row in &self.breakdown.rows {
            table.row([
                Cell::text(&row.label),
                Cell::text(row.kind.as_str()),
                Cell::count(row.tokens),
                Cell::real(row.share, format::percent),
                Cell::text(row.basis.as_str()),
                Cell::address(&row.address),
                Cell::count(row.items),
                Cell::count(row.calls),
                Cell::count(row.input_tokens),
                Cell::money(row.cost_usd.map(Usd::dollars)),
                Cell::count(row.unpriced_tokens),
            ]);
        }
        Some(table)
    }
}

impl OneCall {
    fn headline(&self, screen: &mut Screen<'_>) {
        let actor = self.actor.as_ref().map(|id| format!(" of sub-agent {id}")).unwrap_or_default();
        let call = format!("{}{actor}", screen.address(&self.address));
        let window = self.window_share.zip(self.context_window).map(|(share, window)| {
            format!(", {} of a window of {}", format::percent(share), format::compact(window))
        });
        let headline = match self.input_tokens.map(|tokens| format::counted(tokens, "token")) {
            None => match self.context_tokens.map(|tokens| format::counted(tokens, "token")) {
                Some(tokens) => format!(
                    "The context at {call} held {tokens}{}. The rows are estimates of what is recorded of it.",
                    window.unwrap_or_default()
                ),
                None => format!("The usage of {call} is not recorded, so its size is an estimate."),
            },
            Some(tokens) if self.is_aggregate => {
                format!("{call} stands for several calls, which were sent {tokens} in all.")
            }
            Some(tokens) => format!("{call} was sent {tokens}{}.", window.unwrap_or_default()),
        };
        screen.wrapped(style::STRONG, &headline);
    }
}

impl Tokens {
    fn cost_headline(&self, screen: &mut Screen<'_>) {
        let totals = &self.breakdown.totals;
        if totals.calls == 0 {
            return screen.line(style::STRONG, "No call with recorded usage counts here.");
        }
        let cost = |usd: Option<Usd>, is_lower_bound: bool| match usd {
            Some(_) => format!("cost {}", heads::cost(usd, is_lower_bound).shown(screen)),
            None => "has no price".to_owned(),
        };
        let (calls, input) = (format::counted(totals.calls, "call"), totals.input_tokens);
        let lacks_calls = totals.records_incomplete || totals.calls_without_usage > 0;
        let input = heads::compact(lacks_calls)(input);
        let paid = cost(totals.cost_usd, totals.cost_is_lower_bound);
        let items = if self.by == By::Item { &self.breakdown.rows } else { &self.largest };
        let costliest = items.iter().find(|row| !row.is_kind()).map(|row| {
            let at = row.address.as_ref().map(|at| format!(" at {}", screen.address(at)));
            format!(
                "“{}”, added {} tokens{}, was sent {}, and {}.",
                Text::from(what(row.kind, &row.label)).headline(50),
                size(row.tokens, row.basis).shown(screen),
                at.unwrap_or_default(),
                format::counted(row.calls.saturating_sub(1), "more time"),
                cost(row.cost_usd, row.unpriced_tokens > 0),
            )
        });
        screen.wrapped(
            style::STRONG,
            &format!("The input of {calls} was {input} tokens, and {paid}."),
        );
        if let Some(costliest) = costliest {
            screen.wrapped(style::PLAIN, &format!("The costliest item, {costliest}"));
        }
    }

    /// A column that is empty throughout is left out, so each sort of table fills only its own.
    fn rows_table(&self, rows: &[Row], by: By) -> Table {
        let (is_cost, is_item) = (self.call.is_none(), by == By::Item);
        let last = match by {
            By::File => Column::path("WHAT", ""),
            By::Item if self.by == By::Kind => Column::prose("LARGEST ITEMS", ""),
            _ => Column::prose("WHAT", ""),
        };
        let mut table = Table::new([
            Column::right("COST", ""),
            Column::right(if is_cost && !is_item { "SENT" } else { "TOKENS" }, ""),
            Column::right("CALLS", ""),
            Column::right("SHARE", "").spare(2),
            Column::left(" ", "").spare(3),
            Column::right("ITEMS", "").spare(4),
            Column::left("ENTERED", ""),
            last.at_least(36),
        ]);
        let whole =
            self.breakdown.totals.cost_usd.map(Usd::dollars).filter(|&all| is_cost && all > 0.0);
        let share = |row: &Row| match whole {
            Some(whole) => row.cost_usd.map(|cost| cost.dollars() / whole),
            None => Some(row.share),
        };
        let widest = rows.iter().filter_map(share).fold(f64::MIN_POSITIVE, f64::max);
        // The tools or files were asked for, so they come before what belongs to none.
        let mut rows = Vec::from_iter(rows);
        rows.sort_by_key(|row| !is_item && row.is_kind());
        for row in rows {
            let only = |is_shown: bool, cell: Cell| if is_shown { cell } else { Cell::text("") };
            let label = match by {
                By::Item if !row.is_kind() => Cell::text(what(row.kind, &row.label)),
                By::Tool | By::File if row.is_kind() => {
                    let is_rest = matches!(row.kind, Kind::ToolInput | Kind::ToolResult);
                    let other = if is_rest { "other " } else { "" };
                    Cell::text(format!("({other}{})", row.label)).styled(style::FAINT)
                }
                _ => Cell::text(&row.label),
            };
            let bar = bar(share(row).unwrap_or(0.0) / widest, if is_item { 6 } else { 16 });
            table.row([
                only(is_cost, heads::cost(row.cost_usd, row.unpriced_tokens > 0)),
                size(row.input_tokens / if is_item { row.calls.max(1) } else { 1 }, row.basis),
                only(is_cost && is_item, Cell::count(row.calls)),
                only(!is_cost || !is_item, Cell::real(share(row), format::percent)),
                only(by == self.by && !(is_cost && is_item), Cell::text(bar).styled(style::ACCENT)),
                only(!is_item && row.kind != Kind::Unrecorded, Cell::count(row.items)),
                only(is_item && !row.is_kind(), Cell::address(&row.address)),
                label,
            ]);
        }
        table
    }
}

/// An item's label, with its kind where the label does not show it.
pub fn what(kind: Kind, label: &str) -> String {
    match kind {
        Kind::ToolInput => format!("input of {label}"),
        Kind::Tools => format!("definition of {label}"),
        Kind::Image => format!("image in {label}"),
        Kind::Prompt | Kind::Reply | Kind::Reasoning | Kind::Summary => {
            format!("{}: {label}", kind.as_str())
        }
        _ => label.to_owned(),
    }
}

/// A count of tokens, after a `~` if it is an estimate.
pub fn size(tokens: u64, basis: Basis) -> Cell {
    let about = |tokens| format!("~{}", format::compact(tokens));
    Cell::integer(tokens, if basis == Basis::Estimated { about } else { format::compact })
}

/// Says what `~` means, if any of these sizes has one.
pub fn explain_estimates(screen: &mut Screen<'_>, mut bases: impl Iterator<Item = Basis>) {
    if bases.any(|basis| basis == Basis::Estimated) {
        screen.newline();
        screen.wrapped(
            style::FAINT,
            "~ is estimated from length; the rest is from the recorded growth of the input.",
        );
    }
}

/// A bar that fills `part` of `width` columns, to an eighth of one.
fn bar(part: f64, width: usize) -> String {
    const ENDS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

    let eighths = (part * (8 * width) as f64).round() as usize;
    "█".repeat(eighths / 8) + ENDS[eighths % 8]
}
