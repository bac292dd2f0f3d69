//! The payloads of a store's events, and what those that stand alone are in the model.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::model::{BudgetDenial, ChangeKind, Compaction, EventKind, Fallback, FileChange};
use crate::model::{Incident, Loop, Note, Retry, Text, Verdict};
use crate::records::json;

/// A field that is parsed only when it is asked for. One of another type reads as absent.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(transparent)]
pub(super) struct Field<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Field<'a> {
    pub fn get<T: Deserialize<'a>>(self) -> Option<T> {
        serde_json::from_str(self.0?.get()).ok()
    }

    /// Its JSON, exactly as it is stored.
    pub fn raw(self) -> Option<&'a str> {
        self.0.map(RawValue::get)
    }

    /// Its text, which is empty if it has none.
    pub fn text(self) -> Cow<'a, str> {
        self.0.and_then(json::text).unwrap_or_default()
    }

    /// Its text, unless that is empty.
    pub fn string(self) -> Option<String> {
        Some(self.text().into_owned()).filter(|text| !text.is_empty())
    }

    /// The object that it holds, which is empty if it holds none.
    pub fn object(self) -> Payload<'a> {
        self.get().unwrap_or_default()
    }

    fn or(self, other: Self) -> Self {
        Self(self.0.or(other.0))
    }
}

/// The fields that are read of any event, or of an object within one. Names do not clash between
/// types of event, so one pass over a payload serves whichever it is.
#[derive(Debug, Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Payload<'a> {
    // Messages.
    text: Field<'a>,
    pub delta: Field<'a>,
    pub message: Field<'a>,
    pub content: Field<'a>,
    // Tool calls.
    pub call: Field<'a>,
    pub call_id: Field<'a>,
    pub name: Field<'a>,
    pub input: Field<'a>,
    pub output: Field<'a>,
    pub duration_ms: Field<'a>,
    // Model calls.
    pub role: Field<'a>,
    pub provider: Field<'a>,
    pub model: Field<'a>,
    pub step: Field<'a>,
    pub input_tokens: Field<'a>,
    pub cached_input_tokens: Field<'a>,
    pub cache_write_tokens: Field<'a>,
    pub output_tokens: Field<'a>,
    pub cost_usd: Field<'a>,
    pub retries: Field<'a>,
    pub finish_reason: Field<'a>,
    pub output_text: Field<'a>,
    pub partial: Field<'a>,
    pub usage: Field<'a>,
    // Sub-agents.
    pub phase: Field<'a>,
    pub agent_id: Field<'a>,
    pub instruction_preview: Field<'a>,
    pub status: Field<'a>,
    pub summary: Field<'a>,
    // Incidents.
    pub kind: Field<'a>,
    pub reason: Field<'a>,
    reasons: Field<'a>,
    attempt: Field<'a>,
    attempts: Field<'a>,
    pattern: Field<'a>,
    repeats: Field<'a>,
    evidence: Field<'a>,
    aborted: Field<'a>,
    spent_usd: Field<'a>,
    limit_usd: Field<'a>,
    subject: Field<'a>,
    outcome: Field<'a>,
    from: Field<'a>,
    to: Field<'a>,
    met: Field<'a>,
    reasoning: Field<'a>,
    // Compactions.
    before_tokens: Field<'a>,
    after_tokens: Field<'a>,
    pub rewrites: Field<'a>,
    // Files.
    path: Field<'a>,
    added: Field<'a>,
    removed: Field<'a>,
    diff: Field<'a>,
}

impl<'a> Payload<'a> {
    /// The text of a message. Old releases wrote it as `delta`.
    pub fn text(&self) -> Cow<'a, str> {
        self.text.or(self.delta).text()
    }

    /// The event of type `name`, if it is one that needs no other to be understood.
    pub fn event(&self, name: &str, keep: impl Fn(&str) -> Text) -> Option<EventKind> {
        let text = |field: Field<'_>| keep(&field.text());
        let kind = || self.kind.string().unwrap_or_else(|| "unknown".to_owned());
        let retry = |attempt: Field<'_>, reason: &str| Retry {
            attempt: attempt.get(),
            status: http_status(reason),
            reason: keep(reason),
        };
        Some(match name {
            "text" => EventKind::Reply(Note::new(keep(&self.text()))),
            "error" => EventKind::Error(Incident::new(text(self.message))),
            "retry" => EventKind::Retry(retry(self.attempt, &self.reason.text())),
            "retries_exhausted" => {
                let last = self.reasons.get::<Vec<Field<'_>>>().and_then(|mut all| all.pop());
                EventKind::RetriesExhausted(retry(self.attempts, &last.unwrap_or_default().text()))
            }
            "usage_incomplete" => EventKind::UsageIncomplete(Incident::new(text(self.reason))),
            "speculation_discarded" => {
                let parts = [self.name, self.reason].map(Field::string);
                let reason = parts.into_iter().flatten().collect::<Vec<_>>().join(": ");
                EventKind::SpeculationDiscarded(Incident::new(keep(&reason)))
            }
            "loop_detected" => EventKind::Loop(Box::new(Loop {
                kind: kind(),
                pattern: self.pattern.get().unwrap_or_default(),
                repeats: self.repeats.get(),
                evidence: text(self.evidence),
                aborted: self.aborted.get().unwrap_or(false),
            })),
            "budget_denied" => EventKind::BudgetDenied(BudgetDenial {
                spent_usd: self.spent_usd.get(),
                limit_usd: self.limit_usd.get(),
            }),
            "compaction" => EventKind::Compaction(Box::new(Compaction {
                before_tokens: self.before_tokens.get(),
                after_tokens: self.after_tokens.get(),
                ..Compaction::default()
            })),
            "policy_decision" => EventKind::Policy(Box::new(Verdict {
                routine: self.kind.text() == "evaluated",
                kind: kind(),
                subject: self.subject.text().into_owned(),
                outcome: text(self.outcome),
            })),
            "provider_fallback" => EventKind::ProviderFallback(Box::new(Fallback {
                from: self.from.text().into_owned(),
                to: self.to.text().into_owned(),
                reason: text(self.reason),
            })),
            "goal_verdict" => {
                let label = match self.met.get() {
                    Some(true) => "goal met",
                    Some(false) => "goal not met",
                    None => "goal verdict",
                };
                EventKind::Note(Note::labelled(label, text(self.reasoning)))
            }
            "file_change" => EventKind::FileChange(Box::new(self.file_change(&keep)?)),
            _ => return None,
        })
    }

    fn file_change(&self, keep: impl Fn(&str) -> Text) -> Option<FileChange> {
        let kind = match &*self.kind.text() {
            "created" => ChangeKind::Added,
            "deleted" => ChangeKind::Deleted,
            "read" => return None,
            _ => ChangeKind::Modified,
        };
        let patch = self.diff.text();
        Some(FileChange {
            path: self.path.string()?,
            kind,
            added: self.added.get(),
            removed: self.removed.get(),
            blobs: blobs(&patch),
            patch: (!patch.is_empty()).then(|| keep(&patch)),
        })
    }
}

/// What a tool gave back.
#[derive(Deserialize)]
pub(super) struct Output<'a> {
    #[serde(borrow)]
    ok: Option<Body<'a>>,
    #[serde(borrow)]
    error: Option<Body<'a>>,
}

#[derive(Deserialize)]
struct Body<'a> {
    #[serde(borrow, default, alias = "message")]
    content: Cow<'a, str>,
    #[serde(borrow, default)]
    class: Field<'a>,
}

impl<'a> Output<'a> {
    /// Reads the JSON of an output. One of an unknown shape is its own text.
    pub fn read(json: &'a str) -> (Cow<'a, str>, Option<Failure>) {
        match serde_json::from_str(json) {
            Ok(Self { error: Some(body), .. }) => {
                (body.content, Some(Failure { class: body.class.string() }))
            }
            Ok(Self { ok: Some(body), .. }) => (body.content, None),
            _ => (json.into(), None),
        }
    }
}

/// That a tool failed.
pub(super) struct Failure {
    pub class: Option<String>,
}

/// The two ids on the `index` line of a patch's header.
fn blobs(patch: &str) -> Option<(String, String)> {
    let mut header = patch.lines().take_while(|line| !line.starts_with("@@"));
    let ids = header.find_map(|line| line.strip_prefix("index "))?.split(' ').next()?;
    ids.split_once("..").map(|(before, after)| (before.to_owned(), after.to_owned()))
}

fn http_status(reason: &str) -> Option<u16> {
    let (_, rest) = reason.split_once("HTTP ")?;
    rest.split(|letter: char| !letter.is_ascii_digit())
        .next()?
        .parse()
        .ok()
        .filter(|code| (100..600).contains(code))
}
