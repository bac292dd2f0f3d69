//! The words and cells that stand for a session or a turn wherever one is listed.

use stella_sessions::model::{Fidelity, History, Liveness, Outcome, Status, Trigger};
use stella_tendencies::{CreditSum, Spend, Totals, Usd};

use super::cell::Cell;
use super::{format, style};
use crate::query::{Standing, TurnHead};

/// How a session stands, in one word or two.
pub fn status(standing: &Standing) -> Cell {
    match (standing.liveness, standing.status) {
        (Liveness::Crashed, _) => Cell::text("crashed").styled(style::BAD),
        (Liveness::Live, Some(Status::NeedsInput)) => Cell::text("live, idle").styled(style::GOOD),
        (Liveness::Live, _) => Cell::text("live").styled(style::GOOD),
        (_, Some(Status::Error)) => Cell::text("error").styled(style::BAD),
        (_, Some(status)) => Cell::text(status.as_str()),
        (_, None) if standing.summary.is_empty() => Cell::text("unknown").styled(style::FAINT),
        (_, None) => Cell::text("unfinished").styled(style::WARNING),
    }
}

/// How a turn ended.
pub fn outcome(head: &TurnHead) -> Cell {
    match &head.outcome {
        None => Cell::text("unfinished").styled(style::WARNING),
        Some(outcome) if outcome.is_resolved() => Cell::text(outcome.as_str()),
        Some(Outcome::Cancelled) => Cell::text("cancelled").styled(style::WARNING),
        Some(outcome) => Cell::text(outcome.as_str()).styled(style::BAD),
    }
}

/// What sets a turn apart from a person's prompt in the conversation as it stands.
pub fn marks(head: &TurnHead) -> Vec<&'static str> {
    let history = match head.history {
        History::Inherited => Some("inherited"),
        History::Abandoned => Some("abandoned"),
        _ => None,
    };
    let trigger = match head.trigger {
        Trigger::Notification => Some("notification"),
        Trigger::Compaction => Some("compaction"),
        Trigger::Shell => Some("shell"),
        Trigger::Lane => Some("lane"),
        Trigger::Housekeeping => Some("housekeeping"),
        _ => None,
    };
    history.into_iter().chain(trigger).collect()
}

/// The start of a turn's prompt, after its marks.
pub fn prompt(head: &TurnHead) -> Cell {
    let marks: String = marks(head).iter().map(|mark| format!("[{mark}] ")).collect();
    let text = head.notification.as_ref().unwrap_or(&head.prompt);
    let cell = Cell::text(super::table::clip(format!("{marks}{text}"), 240));
    if head.history == History::Own { cell } else { cell.styled(style::FAINT) }
}

/// Stella's execution id; an empty cell for other agents, so that their tables lack the column.
pub fn execution(head: &TurnHead) -> Cell {
    let id = head.execution_id.and_then(|id| u64::try_from(id).ok());
    id.map_or_else(|| Cell::text(""), |id| Cell::integer(id, |id| id.to_string()))
}

/// The cells for calls, input tokens, output tokens and cost.
pub fn spend(totals: &Totals) -> [Cell; 4] {
    let usage = totals.spend.map(|spend| spend.usage);
    let [input, output] = totals.spend.as_ref().map_or([false; 2], lower_bounds).map(compact);
    [
        Cell::count(totals.spend.map(|spend| spend.calls)),
        Cell::integer(usage.map(|usage| usage.input_tokens), input),
        Cell::integer(usage.map(|usage| usage.output_tokens), output),
        charge(totals.cost_usd(), totals.cost_is_lower_bound(), &totals.credits),
    ]
}

/// Whether the input and the output of `spend` are lower bounds.
pub fn lower_bounds(spend: &Spend) -> [bool; 2] {
    let lacks_calls = spend.records_incomplete || spend.calls_without_usage > 0;
    [lacks_calls, lacks_calls || spend.calls_with_partial_output > 0]
}

/// How to show a rounded count of tokens.
pub fn compact(is_lower_bound: bool) -> fn(u64) -> String {
    if is_lower_bound { |count| format!("≥{}", format::compact(count)) } else { format::compact }
}

/// A cost, marked if it is a lower bound.
pub fn cost(usd: Option<Usd>, is_lower_bound: bool) -> Cell {
    let at_least = |usd| format!("≥{}", format::money(usd));
    Cell::real(usd.map(Usd::dollars), if is_lower_bound { at_least } else { format::money })
}

/// A cost, or else the credits that were charged in its place.
pub fn charge(usd: Option<Usd>, is_lower_bound: bool, charged: &CreditSum) -> Cell {
    let instead = credits(charged).filter(|_| usd.is_none());
    instead.map_or_else(|| cost(usd, is_lower_bound), Cell::instead)
}

/// Credits with their unit, marked if they are a lower bound.
pub fn credits(sum: &CreditSum) -> Option<String> {
    let mark = if sum.is_lower_bound() { "≥" } else { "" };
    sum.amount().map(|amount| format!("{mark}{}", format::credits(amount)))
}

/// What was spent, as a sentence's worth of figures.
pub fn spend_line(totals: &Totals) -> String {
    let spend = totals.spend.filter(|spend| spend.calls > 0);
    let tokens = spend.map(|spend| {
        let usage = spend.usage;
        let [input, output] = lower_bounds(&spend).map(compact);
        let (cached, output) = (input(usage.cache_read_tokens), output(usage.output_tokens));
        let input = input(usage.input_tokens);
        format!("{input} in ({cached} cached), {output} out")
    });
    let cost = spend.map(|spend| match (spend.cost_usd(), spend.unpriced_tokens) {
        (None, _) => "unpriced".to_owned(),
        (Some(cost), 0) if spend.cost_is_lower_bound() => {
            format!("≥{}", format::money(cost.dollars()))
        }
        (Some(cost), 0) => format::money(cost.dollars()),
        (Some(cost), left) => {
            format!(
                "≥{} ({} tokens unpriced)",
                format::money(cost.dollars()),
                format::compact(left)
            )
        }
    });
    let calls = totals.spend.map(|spend| match spend.calls_without_usage {
        0 => format::counted(spend.calls, "call"),
        more => format!("{} and {more} with no usage", format::counted(spend.calls, "call")),
    });
    let tools = totals.tool_calls.filter(|&calls| calls > 0).map(|calls| {
        let errors = totals.tool_errors.filter(|&errors| errors > 0);
        let errors = errors.map(|errors| format!(" ({})", format::counted(errors, "error")));
        format::counted(calls, "tool call") + &errors.unwrap_or_default()
    });
    let calls = calls.or_else(|| Some("usage not recorded".to_owned()));
    format::dotted([calls, tokens, cost, credits(&totals.credits), tools])
}

pub fn fidelity(fidelity: Fidelity) -> Cell {
    let style = if fidelity == Fidelity::Exact { style::GOOD } else { style::WARNING };
    Cell::text(fidelity.as_str()).styled(style)
}
