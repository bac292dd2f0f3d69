//! What did it cost?

mod grouping;
mod text;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stella_sessions::model::Depth;
use stella_sessions::{Address, Projects, SessionRef};
use stella_tendencies::usage::{self, By, Counter, Group, Ledger};
use stella_tendencies::{Prices, Spend};

use self::grouping::{Grouping, Groupings};
pub(super) use self::text::unpriced;
use super::Command;
use crate::error::Result;
use crate::query::prices::{PricesOption, PricesUsed};
use crate::query::{Query, Reading, Request};

pub const COMMAND: Command = Command::new::<UsageQuery>("usage", &["rows"]);

/// What did it cost? Tokens and dollars, with each call counted once
#[derive(Clone, Debug, Default, clap::Args, Deserialize, schemars::JsonSchema)]
#[serde(default)]
#[command(after_help = "\
Examples:
  inspect usage --all --since 30d      every workspace, by day
  inspect usage --by day,model --prices ours.json
  inspect usage last --by call --format csv")]
pub struct UsageQuery {
    /// A session, turn or call; by default the whole workspace
    pub target: Option<String>,
    /// What a row stands for: day, week, month, block (a five-hour window), model, agent, workspace
    /// (a project with its worktrees), folder, branch, session, turn or call; or two, as day,model
    #[arg(long, value_name = "A[,B]", default_value_t)]
    #[schemars(with = "String")]
    pub by: Groupings,
    #[command(flatten)]
    #[serde(flatten)]
    pub prices: PricesOption,
}

#[derive(Debug, Serialize)]
pub struct Usage {
    pub by: Groupings,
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
    pub second_key: Option<Key>,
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
    Folder(Option<String>),
    Branch(Option<String>),
    /// When it opened.
    Block(Option<Timestamp>),
    Address(Option<Address>),
}

/// The agent is `None` for a row that holds the calls of several.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Detail {
    Session { agent: Option<&'static str>, title: Option<String> },
    Turn { agent: Option<&'static str>, execution_id: Option<i64>, prompt: Option<String> },
    Call(Box<CallDetail>),
    Block { agent: Option<&'static str> },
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
        let ledger = self.count(request, &prices)?;
        let duplicate_calls = ledger.duplicate_calls();
        let sessions_without_usage = ledger.sessions_without_usage();
        let totals = ledger.total();
        let unpriced_models = ledger.unpriced_models().map(String::from).collect();
        let mut rows = ledger.into_ranked_rows();
        let omitted = if By::from(self.by.first).is_time() {
            rows.drain(..rows.len().saturating_sub(request.limit(0))).len()
        } else {
            request.cut(&mut rows, 0)
        };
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
    fn count(&self, request: &Request<'_>, prices: &Prices) -> Result<Ledger> {
        let located = self.target.as_deref().map(|target| request.locate(target)).transpose()?;
        let projects =
            if self.by.has(Grouping::Workspace) { request.projects() } else { Projects::default() };
        let mut counter = Counter::new(self.by.first.into(), prices)
            .zone(request.machine.zone.clone())
            .window(request.window)
            .projects(&projects);
        if let Some(second) = self.by.second {
            counter = counter.then_by(second.into());
        }
        let Some(located) = located else {
            request.hint_at_scope();
            let (sessions, reading) = (&request.found().sessions, Reading::of(request));
            let read = |found: &SessionRef| reading.done(request.read(found, Depth::OwnTotals));
            let mut ledger = counter.count(sessions, read);
            ledger.allow_for(&request.found().problems);
            return Ok(ledger);
        };
        let session = request.read(located.found, Depth::Totals);
        let selection = located.select(&session)?;
        request.hint_if_inherited(selection);
        let others = request.finder.searched().flat_map(|found| &found.sessions);
        Ok(counter.count_selection(selection, others, |other| other.read(Depth::Totals)))
    }
}

impl Row {
    fn new(row: usage::Row, by: Groupings) -> Self {
        let subgroup = row.subgroup.map(|group| *group);
        let detail = match (by.detailed(), row.detail) {
            (Some(Grouping::Block), _) => {
                let agent = [&row.group, &subgroup].into_iter().find_map(|group| match group {
                    Some(Group::Block { agent, .. }) => Some(*agent),
                    _ => None,
                });
                Some(Detail::Block { agent })
            }
            (Some(by), Some(detail)) => Some(Detail::new(*detail, by)),
            (Some(Grouping::Session), None) => Some(Detail::Session { agent: None, title: None }),
            (Some(_), None) => Some(Detail::Turn { agent: None, execution_id: None, prompt: None }),
            (None, _) => None,
        };
        let second_key = by.second.map(|second| Key::new(subgroup, second));
        Self {
            key: Key::new(row.group, by.first),
            second_key,
            spend: row.spend,
            at: row.first_at,
            detail,
        }
    }
}

impl Key {
    fn new(group: Option<Group>, by: Grouping) -> Self {
        let name = match group {
            Some(Group::Address(address)) => return Self::Address(Some(address)),
            Some(Group::Block { start, .. }) => return Self::Block(Some(start)),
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
            Grouping::Folder => Self::Folder(name),
            Grouping::Branch => Self::Branch(name),
            Grouping::Block => Self::Block(None),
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
