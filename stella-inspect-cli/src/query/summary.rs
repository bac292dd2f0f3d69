//! The parts that lists of sessions and of turns have in common.

use jiff::Timestamp;
use serde::{Serialize, Serializer};
use stella_sessions::Address;
use stella_sessions::model::{History, LineCounts, Liveness, Outcome, Session, Status, Text};
use stella_sessions::model::{Trigger, Turn, UseKind};
use stella_tendencies::{Prices, Totals};

use super::MarkRow;

/// A time that is serialised as `YYYY-MM-DD HH:MM:SS` in UTC.
#[derive(Clone, Copy, Debug)]
pub struct StoreTime(pub Timestamp);

impl Serialize for StoreTime {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0.strftime("%Y-%m-%d %H:%M:%S"))
    }
}

/// How a session stands.
#[derive(Clone, Debug, Serialize)]
pub struct Standing {
    pub title: String,
    pub summary: String,
    pub status: Option<Status>,
    pub liveness: Liveness,
    pub live: Option<bool>,
    pub crashed: Option<bool>,
    pub supervised: bool,
    pub started_at_ms: Option<i64>,
    pub updated_at_ms: Option<i64>,
    /// The folder that it was started in, as recorded.
    pub workspace: Option<String>,
}

impl Standing {
    pub fn of(session: &Session) -> Self {
        let known = Some(session.liveness).filter(|&liveness| liveness != Liveness::Unknown);
        Self {
            title: session.title.clone().unwrap_or_default(),
            summary: session.summary.clone().unwrap_or_default(),
            status: session.status,
            liveness: session.liveness,
            live: known.map(|liveness| liveness == Liveness::Live),
            crashed: known.map(|liveness| liveness == Liveness::Crashed),
            supervised: session.supervised,
            started_at_ms: session.started_at.map(Timestamp::as_millisecond),
            updated_at_ms: session.updated_at.map(Timestamp::as_millisecond),
            workspace: session.workspace.as_ref().map(|path| path.to_string_lossy().into_owned()),
        }
    }
}

/// What a turn or a session spent and changed. Inherited work is not in it.
#[derive(Clone, Debug, Serialize)]
pub struct Figures {
    #[serde(flatten)]
    pub totals: Totals,
    #[serde(flatten)]
    pub lines: LineTotals,
}

/// How much was changed, and by whose count.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct LineTotals {
    pub files_touched: Option<u64>,
    pub lines_added: Option<u64>,
    pub lines_removed: Option<u64>,
    pub line_counts_source: Option<LineSource>,
}

/// Whose count of changed lines a figure is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LineSource {
    /// The agent's own, which can be wrong.
    Agent,
    /// That of `inspect changes`, which is exact and complete.
    Changes,
    /// That of `inspect changes`, which is approximate or may lack files.
    PartialChanges,
}

impl LineTotals {
    /// The sum of the agent's own `counts`, unless one of them is unknown.
    fn sum(counts: impl IntoIterator<Item = Option<LineCounts>>) -> Self {
        let counts: Option<Vec<LineCounts>> = counts.into_iter().collect();
        let sum = |of: fn(&LineCounts) -> u64| {
            counts.as_ref().map(|counts| counts.iter().map(of).fold(0, u64::saturating_add))
        };
        Self {
            files_touched: sum(|counts| counts.files),
            lines_added: sum(|counts| counts.added),
            lines_removed: sum(|counts| counts.removed),
            line_counts_source: counts.as_ref().map(|_| LineSource::Agent),
        }
    }
}

impl Figures {
    pub fn of_session(session: &Session, prices: &Prices) -> Self {
        let counts = session.own_turns().map(|turn| turn.line_counts);
        let lines =
            if session.is_unreadable() { LineTotals::default() } else { LineTotals::sum(counts) };
        Self { totals: Totals::of_session(session, prices), lines }
    }

    pub fn of_turn(session: &Session, turn: &Turn, prices: &Prices) -> Self {
        let lines = LineTotals::sum([turn.line_counts]);
        Self { totals: Totals::of_turn(session, turn, prices), lines }
    }
}

/// What names a turn and says how it went.
#[derive(Clone, Debug, Serialize)]
pub struct TurnHead {
    pub address: Address,
    pub turn: u32,
    pub execution_id: Option<i64>,
    /// The agent's word for the mode that it ran in.
    pub kind: Option<String>,
    pub trigger: Trigger,
    pub history: History,
    /// Empty for a turn that a notification set off, since no person typed that.
    pub prompt: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notification: Option<String>,
    pub outcome: Option<Outcome>,
    pub started_at: Option<StoreTime>,
    pub finished_at: Option<StoreTime>,
    /// The marks on it and on its calls, in the replies that show them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub marks: Vec<MarkRow>,
}

impl TurnHead {
    /// The head of `turn`, with at most `chars` characters of its prompt.
    pub fn of(session: &Session, turn: &Turn, chars: usize) -> Self {
        let mut prompt = clipped(&turn.prompt, chars);
        let is_notified = turn.trigger == Trigger::Notification;
        Self {
            address: Address::turn(&session.id, turn.number),
            turn: turn.number,
            execution_id: turn.execution,
            kind: turn.mode.clone(),
            trigger: turn.trigger,
            history: turn.history,
            notification: is_notified.then(|| std::mem::take(&mut prompt)),
            prompt,
            outcome: turn.outcome.clone(),
            started_at: turn.started_at.map(StoreTime),
            finished_at: turn.finished_at.map(StoreTime),
            marks: Vec::new(),
        }
    }

    /// Takes its own from the `marks` of its session.
    pub fn with_marks(self, marks: &[MarkRow]) -> Self {
        let own = marks.iter().filter(|mark| mark.address.turn == Some(self.turn));
        Self { marks: own.cloned().collect(), ..self }
    }
}

/// A turn with its figures.
#[derive(Clone, Debug, Serialize)]
pub struct TurnRow {
    #[serde(flatten)]
    pub head: TurnHead,
    /// The execution id again.
    pub id: Option<i64>,
    /// The number of its mark in the journal, where an older Stella store gives one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub journal_turn: Option<u32>,
    pub provider: Option<String>,
    pub model: Option<String>,
    /// Its calls, with or without recorded usage, inherited or not.
    pub steps: u64,
    /// Those of its calls whose context is recorded.
    pub receipts: u64,
    #[serde(flatten)]
    pub figures: Figures,
    pub skills: Vec<String>,
    pub mcp_servers: Vec<String>,
    pub reflection: Option<Reflection>,
}

/// The agent's own review of a turn.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Reflection {
    /// 1 if the agent judged that it did what was asked, else 0.
    delivered: Option<u8>,
    self_rating: Option<u8>,
}

impl TurnRow {
    pub fn of(session: &Session, turn: &Turn, chars: usize, prices: &Prices) -> Self {
        let used = |kind| {
            let uses = turn.uses.iter().filter(|used| used.kind == kind);
            let names: std::collections::BTreeSet<_> = uses.map(|used| used.name.clone()).collect();
            names.into_iter().collect()
        };
        Self {
            head: TurnHead::of(session, turn, chars),
            id: turn.execution,
            journal_turn: turn.journal_turn,
            provider: turn.provider.clone(),
            model: turn.model.clone(),
            steps: turn.calls().count() as u64,
            receipts: turn.calls().filter(|(_, call)| call.has_context).count() as u64,
            figures: Figures::of_turn(session, turn, prices),
            skills: used(UseKind::Skill),
            mcp_servers: used(UseKind::Mcp),
            reflection: turn.reflection.map(|reflection| Reflection {
                delivered: reflection.delivered.map(u8::from),
                self_rating: reflection.self_rating,
            }),
        }
    }
}

/// The first `chars` characters of `text`, and `…` if there are more.
fn clipped(text: &Text, chars: usize) -> String {
    let kept = text.as_str();
    let end = kept.char_indices().nth(chars).map_or(kept.len(), |(at, _)| at);
    format!("{}{}", &kept[..end], if end < text.whole_len() { "…" } else { "" })
}
