//! The events of a conversation that are neither speech nor tool calls, a line or so each.

use anstyle::Style;
use stella_sessions::model::{EventKind, Retry, Text};

use super::{format, style};

/// What happened, and its text. `None` for bookkeeping, of which the routine part is shown only if
/// `all` is set.
pub fn describe(kind: &EventKind, all: bool) -> Option<(Style, String, Option<&Text>)> {
    let warn = |what: &str, text| (style::WARNING, what.to_owned(), Some(text));
    Some(match kind {
        EventKind::Retry(retry) => warn(&failure("retried", retry), &retry.reason),
        EventKind::RetriesExhausted(retry) => {
            (style::BAD, failure("gave up", retry), Some(&retry.reason))
        }
        EventKind::UsageIncomplete(incident) => warn("usage incomplete", &incident.reason),
        EventKind::SpeculationDiscarded(incident) => {
            warn("speculation discarded", &incident.reason)
        }
        EventKind::Interrupt(incident) => warn("interrupted", &incident.reason),
        EventKind::Error(incident) => (style::BAD, "error".to_owned(), Some(&incident.reason)),
        EventKind::Steering(steering) => warn("steered", &steering.text),
        EventKind::Loop(found) => {
            let end = if found.aborted { ", turn aborted" } else { "" };
            warn(&format!("loop: {}{end}", found.kind), &found.evidence)
        }
        EventKind::BudgetDenied(denial) => {
            let figures = denial.spent_usd.zip(denial.limit_usd).map(|(spent, limit)| {
                format!(": {} spent of {}", format::money(spent), format::money(limit))
            });
            (style::BAD, format!("over budget{}", figures.unwrap_or_default()), None)
        }
        EventKind::Compaction(compaction) => {
            let size = |word, tokens: Option<u64>| {
                tokens
                    .map(|tokens| format!(" {word} {}", format::compact(tokens)))
                    .unwrap_or_default()
            };
            let sizes =
                size("from", compaction.before_tokens) + &size("to", compaction.after_tokens);
            let unit = if sizes.is_empty() { "" } else { " tokens" };
            warn(&format!("context compacted{sizes}{unit}"), &compaction.summary)
        }
        EventKind::Policy(verdict) if all || !verdict.routine => {
            warn(&format!("policy {}: {}", verdict.kind, verdict.subject), &verdict.outcome)
        }
        EventKind::ProviderFallback(fallback) => {
            warn(&format!("fell back from {} to {}", fallback.from, fallback.to), &fallback.reason)
        }
        EventKind::Injection(note) if all => {
            let label = note.label.as_ref().map(|label| format!(": {label}")).unwrap_or_default();
            (style::FAINT, format!("injected{label}"), Some(&note.text))
        }
        EventKind::Note(note) => (
            style::PLAIN,
            note.label.as_deref().unwrap_or("note").replace('_', " "),
            Some(&note.text),
        ),
        _ => return None,
    })
}

fn failure(verb: &str, retry: &Retry) -> String {
    let attempt = retry.attempt.map(|attempt| format!(" after attempt {attempt}"));
    let status = retry.status.map(|status| format!(" (HTTP {status})"));
    format!("{verb}{}{}", attempt.unwrap_or_default(), status.unwrap_or_default())
}
