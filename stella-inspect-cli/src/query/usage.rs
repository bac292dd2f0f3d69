//! What did it cost?

use std::hash::BuildHasher;

use foldhash::{HashSet, HashSetExt};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stella_sessions::Address;
use stella_sessions::model::{Depth, Fact};
use stella_tendencies::usage::{self, By, Group, Ledger, Paid};
use stella_tendencies::{Prices, Spend};

use super::prices::{PricesOption, PricesUsed};
use super::{Focus, Query, Request};
use crate::error::Result;

/// What did it cost? Tokens and dollars, with each call counted once
#[derive(Clone, Debug, Default, clap::Args, Deserialize)]
#[cfg_attr(feature = "mcp", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct UsageQuery {
    /// A session, turn or call; by default the whole workspace
    pub target: Option<String>,
    /// What a row stands for
    #[arg(long, value_enum, default_value_t)]
    pub by: Grouping,
    #[command(flatten)]
    #[serde(flatten)]
    pub prices: PricesOption,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, Deserialize, Serialize)]
#[cfg_attr(feature = "mcp", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Grouping {
    #[default]
    Day,
    Week,
    Month,
    Model,
    Agent,
    Workspace,
    Session,
    Turn,
    Call,
}

#[derive(Debug, Serialize)]
pub struct Usage {
    pub by: Grouping,
    /// Periods and calls come oldest first, and other groups the costliest first.
    pub rows: Vec<Row>,
    /// The rows past the limit: the oldest, or the cheapest.
    pub omitted: usize,
    pub totals: Spend,
    pub unpriced_models: Vec<String>,
    /// The calls that were left out because another has the same response id.
    pub duplicate_calls: usize,
    /// The sessions that record no usage, and so are in no figure.
    pub sessions_without_usage: usize,
    pub prices: PricesUsed,
}

#[derive(Debug, Serialize)]
pub struct Row {
    #[serde(flatten)]
    pub key: Key,
    #[serde(flatten)]
    pub spend: Spend,
    /// When its first call was recorded.
    pub at: Option<Timestamp>,
    #[serde(flatten)]
    pub detail: Option<Detail>,
}

/// A row's group, under the name of the grouping. It is null for the calls that have none.
#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Key {
    Day(Option<String>),
    /// Its Monday.
    Week(Option<String>),
    Month(Option<String>),
    Model(Option<String>),
    Agent(Option<String>),
    Workspace(Option<String>),
    Address(Option<Address>),
}

/// The agent is `None` for a row that holds the calls of several.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Detail {
    Session { agent: Option<&'static str>, title: Option<String> },
    Turn { agent: Option<&'static str>, execution_id: Option<i64>, prompt: Option<String> },
    Call(Box<CallDetail>),
}

#[derive(Debug, Serialize)]
pub struct CallDetail {
    pub agent: &'static str,
    pub model: Option<String>,
    pub role: Option<String>,
    pub response_id: Option<String>,
    pub file: String,
    /// Its line in a transcript. In a database, `execution_id` and `seq` name its row.
    pub line: Option<u64>,
    pub execution_id: Option<i64>,
    pub seq: Option<i64>,
}

impl Query for UsageQuery {
    type Answer = Usage;

    fn answer(&self, request: &Request<'_>) -> Result<Usage> {
        let (prices, prices_used) = self.prices.load(request)?;
        let counter = Counter { request, by: self.by, prices };
        let target = self.target.as_deref();
        let mut shares = request.each(target, Depth::Totals, |focus| {
            request.hint_if_inherited(focus);
            counter.share(focus, HashSet::new())
        })?;
        counter.drop_repeats(&mut shares);

        let mut ledger = Ledger::new(self.by.into());
        let (mut duplicate_calls, mut sessions_without_usage) = (0, 0);
        for share in shares {
            duplicate_calls += share.repeats;
            sessions_without_usage += usize::from(!share.records_usage);
            ledger.merge(share.ledger);
        }
        let totals = ledger.total();
        let unpriced_models = ledger.unpriced_models().map(String::from).collect();
        let mut rows = ledger.into_rows();
        let omitted = self.order_and_cut(request, &mut rows);
        Ok(Usage {
            by: self.by,
            rows: rows.into_iter().map(|row| Row::new(row, self.by)).collect(),
            omitted,
            totals,
            unpriced_models,
            duplicate_calls,
            sessions_without_usage,
            prices: prices_used,
        })
    }
}

impl UsageQuery {
    fn order_and_cut(&self, request: &Request<'_>, rows: &mut Vec<usage::Row>) -> usize {
        match self.by {
            Grouping::Day | Grouping::Week | Grouping::Month => {}
            Grouping::Call => rows.sort_by_key(|row| row.first_at),
            _ => {
                let size = |row: &usage::Row| (row.spend.cost_usd(), row.spend.usage.input_tokens);
                rows.sort_by_key(|row| std::cmp::Reverse(size(row)));
                return request.cut(rows, 0);
            }
        }
        rows.drain(..rows.len().saturating_sub(request.limit(0))).len()
    }
}

/// What one session adds to the answer. It is all that is kept of the session.
struct Share {
    /// Its place among the sessions in scope; `None` for a target from elsewhere.
    index: Option<usize>,
    started_at: Option<Timestamp>,
    records_usage: bool,
    ledger: Ledger,
    /// The hashes of the response ids of the calls in the ledger.
    replies: Box<[u64]>,
    repeats: usize,
}

struct Counter<'a> {
    request: &'a Request<'a>,
    by: Grouping,
    prices: Prices,
}

impl Counter<'_> {
    /// Reduces the calls in `focus` and in the window, less those whose reply is `counted`.
    fn share(&self, focus: Focus<'_>, mut counted: HashSet<u64>) -> Share {
        let Focus { found, session, turn, call } = focus;
        let mut calls: Vec<_> = match turn {
            Some(turn) => Paid::in_turn(session, turn).collect(),
            None => Paid::in_session(session).collect(),
        };
        calls.retain(|paid| call.is_none_or(|named| named.call.number == paid.call.number));
        calls.retain(|paid| self.request.window.contains(paid.at()));
        let (mut replies, before) = (Vec::with_capacity(calls.len()), calls.len());
        counted.reserve(calls.len());
        calls.retain_mut(|paid| {
            paid.addressable = found.listed;
            let Some(reply) = reply_hash(paid) else { return true };
            let is_new = counted.insert(reply);
            replies.extend(is_new.then_some(reply));
            is_new
        });
        Share {
            index: self.request.found().sessions.element_offset(found),
            started_at: session.started_at,
            records_usage: session.records.has(Fact::Usage),
            replies: replies.into(),
            repeats: before - calls.len(),
            ledger: Ledger::of(calls, self.by.into(), &self.request.machine.zone, &self.prices),
        }
    }

    /// Readers mark copied history as inherited, but cannot know of every copy, such as a
    /// transcript that was duplicated by hand. A reply counts in the oldest session that has it;
    /// the others are read again without it.
    fn drop_repeats(&self, shares: &mut [Share]) {
        let found = |share: &Share| self.request.found().sessions.get(share.index?);
        let name = |share: &Share| found(share).map(|found| (&found.id, found.files()));
        let with_replies = shares.iter().enumerate().filter(|(_, share)| !share.replies.is_empty());
        let mut oldest_first: Vec<_> = with_replies.collect();
        oldest_first.sort_unstable_by(|(_, a), (_, b)| {
            a.started_at.cmp(&b.started_at).then_with(|| name(a).cmp(&name(b)))
        });
        let mut counted = HashSet::with_capacity(shares.iter().map(|s| s.replies.len()).sum());
        let mut stale = Vec::new();
        for (index, share) in oldest_first {
            let repeats = share.replies.iter().copied().filter(|&reply| !counted.insert(reply));
            let repeats: HashSet<_> = repeats.collect();
            stale.extend((!repeats.is_empty()).then_some((index, repeats)));
        }
        let recounted = self.request.map(&stale, |(index, repeats)| {
            let found = found(&shares[*index])?;
            let session = found.read(Depth::Totals);
            Some((*index, self.share(Focus::whole(found, &session), repeats.clone())))
        });
        recounted.into_iter().flatten().for_each(|(index, share)| shares[index] = share);
    }
}

fn reply_hash(paid: &Paid<'_>) -> Option<u64> {
    let id = paid.call.response_id.as_ref().filter(|id| !id.is_empty())?;
    let hasher = foldhash::quality::FixedState::default();
    // A copy that lacks the usage must not hide the one that has it.
    Some(hasher.hash_one((paid.session.agent.name, id, paid.call.usage.is_some())))
}

impl From<Grouping> for By {
    fn from(by: Grouping) -> Self {
        match by {
            Grouping::Day => Self::Day,
            Grouping::Week => Self::Week,
            Grouping::Month => Self::Month,
            Grouping::Model => Self::Model,
            Grouping::Agent => Self::Agent,
            Grouping::Workspace => Self::Workspace,
            Grouping::Session => Self::Session,
            Grouping::Turn => Self::Turn,
            Grouping::Call => Self::Call,
        }
    }
}

impl Row {
    fn new(row: usage::Row, by: Grouping) -> Self {
        let detail = row.detail.map(|detail| Detail::new(*detail, by)).or(match by {
            Grouping::Session => Some(Detail::Session { agent: None, title: None }),
            Grouping::Turn => Some(Detail::Turn { agent: None, execution_id: None, prompt: None }),
            _ => None,
        });
        Self { key: Key::new(row.group, by), spend: row.spend, at: row.first_at, detail }
    }
}

impl Key {
    fn new(group: Option<Group>, by: Grouping) -> Self {
        let name = match group {
            Some(Group::Address(address)) => return Self::Address(Some(address)),
            Some(Group::Period(day)) if by == Grouping::Month => {
                Some(day.strftime("%Y-%m").to_string())
            }
            Some(Group::Period(day)) => Some(day.to_string()),
            Some(Group::Name(name)) => Some(name),
            Some(Group::Workspace(folder)) => Some(folder.display().to_string()),
            _ => None,
        };
        match by {
            Grouping::Day => Self::Day(name),
            Grouping::Week => Self::Week(name),
            Grouping::Month => Self::Month(name),
            Grouping::Model => Self::Model(name),
            Grouping::Agent => Self::Agent(name),
            Grouping::Workspace => Self::Workspace(name),
            Grouping::Session | Grouping::Turn | Grouping::Call => Self::Address(None),
        }
    }
}

impl Detail {
    fn new(detail: usage::Detail, by: Grouping) -> Self {
        let usage::Detail { agent, label, execution, model, response_id, origin, .. } = detail;
        match (by, origin) {
            (Grouping::Session, _) => Self::Session { agent: Some(agent), title: label },
            (_, None) => Self::Turn { agent: Some(agent), execution_id: execution, prompt: label },
            (_, Some(origin)) => Self::Call(Box::new(CallDetail {
                agent,
                model,
                role: label,
                response_id,
                file: origin.path.display().to_string(),
                line: origin.line,
                execution_id: execution.or(origin.row.map(|(execution, _)| execution)),
                seq: origin.row.map(|(_, seq)| seq),
            })),
        }
    }
}
