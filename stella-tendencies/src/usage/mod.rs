//! Tokens and cost, grouped by day, model, session or call.
//!
//! ```
//! use stella_sessions::Found;
//! use stella_sessions::model::Depth;
//! use stella_tendencies::Prices;
//! use stella_tendencies::usage::{By, Counter};
//!
//! fn print_models(found: &Found, prices: &Prices) {
//!     let counter = Counter::new(By::Model, prices);
//!     for row in counter.count(&found.sessions, |found| found.read(Depth::Totals)).into_rows() {
//!         println!("{:?}: {:?}", row.group, row.spend.cost_usd());
//!     }
//! }
//! ```

mod counter;
mod order;

use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use stella_sessions::model::{Call, Event, Origin, Session, Trigger, Turn};
use stella_sessions::{Address, Problem};

pub use self::counter::Counter;
use crate::spend::may_lose_calls;
use crate::{CostSource, Prices, Spend};

/// The most characters of a title or a prompt that a row keeps.
const LABEL_CHARS: usize = 80;

/// A call that counts in its session.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Paid<'a> {
    /// Its session.
    pub session: &'a Session,
    /// Its turn, unless it was made outside any.
    pub turn: Option<&'a Turn>,
    /// Its event.
    pub event: &'a Event,
    /// The call itself.
    pub call: &'a Call,
    /// Whether an address leads to its session. Clear it for a session that is not
    /// [listed](stella_sessions::SessionRef::listed).
    pub addressable: bool,
}

impl<'a> Paid<'a> {
    /// The calls of `session`, in or outside a turn, less the inherited ones.
    pub fn in_session(session: &'a Session) -> impl Iterator<Item = Self> {
        let in_turns = session.turns.iter().flat_map(|turn| Self::in_turn(session, turn));
        in_turns.chain(session.loose_events.iter().filter_map(|e| Self::new(session, None, e)))
    }

    /// The calls of one turn of `session`, less the inherited ones.
    pub fn in_turn(session: &'a Session, turn: &'a Turn) -> impl Iterator<Item = Self> {
        turn.events.iter().filter_map(move |event| Self::new(session, Some(turn), event))
    }

    fn new(session: &'a Session, turn: Option<&'a Turn>, event: &'a Event) -> Option<Self> {
        let call = event.call().filter(|_| !event.inherited)?;
        Some(Self { session, turn, event, call, addressable: true })
    }

    /// When it was recorded, or failing that when its turn started.
    pub fn at(&self) -> Option<Timestamp> {
        self.event.at.or_else(|| self.turn?.started_at)
    }

    /// The address of its session, turn or call; that of its session if it is in no turn.
    fn address(&self, by: By) -> Option<Address> {
        let id = &self.session.id;
        self.addressable.then(|| match (by, self.turn) {
            (By::Turn, Some(turn)) => Address::turn(id, turn.number),
            (By::Call, Some(turn)) => Address::call(id, turn.number, self.call.number),
            _ => Address::session(id),
        })
    }

    fn group(&self, by: By, zone: &TimeZone) -> Option<Group> {
        let day = || Some(zone.to_datetime(self.at()?).date());
        Some(match by {
            By::Day => Group::Period(day()?),
            By::Week => {
                let day = day()?;
                Group::Period(day.saturating_sub(day.weekday().to_monday_zero_offset().days()))
            }
            By::Month => Group::Period(day()?.first_of_month()),
            By::Model => Group::Name(self.call.model.clone()?),
            By::Agent => Group::Name(self.session.agent.name.to_owned()),
            By::Workspace | By::Project => Group::Workspace(self.session.workspace.clone()?),
            By::Branch => Group::Name(match self.turn {
                Some(turn) => turn.branch.as_deref()?.to_owned(),
                None => self.session.checkout.branch.clone()?,
            }),
            // Its true start shows only once all of the agent's calls are known.
            By::Block => Group::Block { start: self.at()?, agent: self.session.agent.name },
            By::Session | By::Turn | By::Call => Group::Address(self.address(by)?),
        })
    }

    fn detail(&self, by: By) -> Option<Box<Detail>> {
        let turn = self.turn.filter(|_| by == By::Call || self.addressable && by == By::Turn);
        let label = match by {
            By::Session if self.addressable => self.session.title.clone(),
            By::Session => None,
            By::Turn => turn
                .filter(|turn| turn.trigger != Trigger::Housekeeping)
                .map(|turn| turn.prompt.headline(LABEL_CHARS)),
            By::Call => Some(self.call.role.clone()),
            _ => return None,
        };
        let call = (by == By::Call).then_some(self.call);
        Some(Box::new(Detail {
            agent: self.session.agent.name,
            label,
            execution: turn.and_then(|turn| turn.execution),
            model: call.and_then(|call| call.model.clone()),
            response_id: call.and_then(|call| call.response_id.clone()),
            origin: call.map(|_| self.event.origin.clone()),
        }))
    }
}

/// What to group calls by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum By {
    /// The day on which they were recorded.
    #[default]
    Day,
    /// The week, from Monday.
    Week,
    /// The month.
    Month,
    /// The model, as recorded.
    Model,
    /// The agent.
    Agent,
    /// The folder that their session was started in.
    Workspace,
    /// Their session, which for a sub-agent's calls is its parent's.
    Session,
    /// Their turn. The calls outside any turn go under their session.
    Turn,
    /// Nothing: each call is a row.
    Call,
    /// The project of their session's folder, among those that the [`Counter`] was
    /// [given](Counter::projects); otherwise that folder.
    Project,
    /// The git branch that their turn began on.
    Branch,
    /// The [five-hour window](crate::limits::block_starts) of their agent, among the calls counted.
    Block,
}

impl By {
    /// Whether its groups are times, so that they have an order of their own.
    pub fn is_time(self) -> bool {
        matches!(self, Self::Day | Self::Week | Self::Month | Self::Block | Self::Call)
    }
}

/// What the calls of a [`Row`] have in common.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Group {
    /// The first day of a day, a week or a month.
    Period(Date),
    /// A model, an agent or a branch.
    Name(String),
    /// A folder, as recorded.
    Workspace(PathBuf),
    /// A session, a turn or a call.
    Address(Address),
    /// A five-hour window.
    #[non_exhaustive]
    Block {
        /// When it opened.
        start: Timestamp,
        /// The agent whose window it is.
        agent: &'static str,
    },
}

/// What one group of calls spent.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Row {
    /// The group; `None` for the calls that have no time, model, workspace or address.
    pub group: Option<Group>,
    /// Its group by the [second grouping](Counter::then_by), if there is one and it has a group.
    pub subgroup: Option<Box<Group>>,
    /// When its first call was recorded.
    pub first_at: Option<Timestamp>,
    /// The tokens and the cost.
    pub spend: Spend,
    /// More about a session, a turn or a call, unless the row has the calls of several agents.
    pub detail: Option<Box<Detail>>,
}

/// What tells one session, turn or call from another.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Detail {
    /// The agent's name.
    pub agent: &'static str,
    /// A session's title, the start of a turn's prompt, or a call's role.
    pub label: Option<String>,
    /// The turn's Stella execution id.
    pub execution: Option<i64>,
    /// A call's model.
    pub model: Option<String>,
    /// The provider's id of a call's reply.
    pub response_id: Option<String>,
    /// Where a call is recorded.
    pub origin: Option<Origin>,
}

/// Calls reduced to rows. Whatever the grouping, the rows add up to the same total.
#[derive(Clone, Debug)]
pub struct Ledger {
    by: By,
    then: Option<By>,
    rows: Vec<Row>,
    unpriced: BTreeSet<String>,
    duplicate_calls: usize,
    sessions_without_usage: usize,
    /// Whether calls may be missing that belong in no row that it has.
    records_incomplete: bool,
}

impl Ledger {
    /// A ledger of no calls.
    pub fn new(by: By) -> Self {
        Self {
            by,
            then: None,
            rows: Vec::new(),
            unpriced: BTreeSet::new(),
            duplicate_calls: 0,
            sessions_without_usage: 0,
            records_incomplete: false,
        }
    }

    /// Groups `calls`, with days as they are in `zone`. It counts a call as often as it is given;
    /// a [`Counter`] counts each once.
    pub fn of<'a>(
        calls: impl IntoIterator<Item = Paid<'a>>,
        by: By,
        zone: &TimeZone,
        prices: &Prices,
    ) -> Self {
        Self::new(by).with_calls(calls, zone, prices)
    }

    fn with_calls<'a>(
        self,
        calls: impl IntoIterator<Item = Paid<'a>>,
        zone: &TimeZone,
        prices: &Prices,
    ) -> Self {
        let (by, then, mut ledger) = (self.by, self.then, self);
        for paid in calls {
            let spend = Spend::of_call(paid.call, prices);
            if spend.cost_source == Some(CostSource::Unpriced) {
                let model = paid.call.model.as_deref().unwrap_or("(no model recorded)");
                let tier = paid.call.tier.as_ref().map(|tier| format!(" (tier {tier})"));
                ledger.unpriced.insert(format!("{model}{}", tier.unwrap_or_default()));
            }
            let group = paid.group(by, zone);
            let subgroup = then.and_then(|then| paid.group(then, zone)).map(Box::new);
            let detail = paid.detail(by).or_else(|| paid.detail(then?));
            ledger.add(Row { group, subgroup, first_at: paid.at(), spend, detail });
        }
        ledger.join_rows();
        ledger.rows.shrink_to_fit();
        ledger
    }

    /// Adds the calls of `other`, which must be grouped the same way.
    pub fn merge(&mut self, other: Self) {
        other.rows.into_iter().for_each(|row| self.add(row));
        self.unpriced.extend(other.unpriced);
        self.duplicate_calls += other.duplicate_calls;
        self.sessions_without_usage += other.sessions_without_usage;
        self.records_incomplete |= other.records_incomplete;
    }

    /// Makes the total a lower bound if one of `problems`, such as those of
    /// [discovery](stella_sessions::Found::problems), can have hidden a call.
    pub fn allow_for(&mut self, problems: &[Problem]) {
        self.records_incomplete |= problems.iter().any(may_lose_calls);
    }

    /// How many calls a [`Counter`] left out because another has the same response id.
    pub fn duplicate_calls(&self) -> usize {
        self.duplicate_calls
    }

    /// How many of the sessions that a [`Counter`] read record no usage, and so are in no figure.
    pub fn sessions_without_usage(&self) -> usize {
        self.sessions_without_usage
    }

    /// What all the calls spent.
    pub fn total(&self) -> Spend {
        let mut total = Spend::default();
        self.rows.iter().for_each(|row| total.merge(&row.spend));
        total.records_incomplete |= self.records_incomplete;
        total
    }

    /// The models of the unpriced calls, in order, each with its tier if that is not the standard.
    pub fn unpriced_models(&self) -> impl Iterator<Item = &str> {
        self.unpriced.iter().map(String::as_str)
    }

    /// The rows, in the order of their groups.
    pub fn into_rows(mut self) -> Vec<Row> {
        if self.has(By::Block) {
            order::settle_blocks(&mut self.rows);
        }
        self.join_rows();
        self.rows
    }

    /// The rows in the order for reading: times oldest first, and other groups the costliest first.
    pub fn into_ranked_rows(self) -> Vec<Row> {
        let (by, then) = (self.by, self.then);
        order::rank(self.into_rows(), by, then)
    }

    fn has(&self, by: By) -> bool {
        self.by == by || self.then == Some(by)
    }

    /// Neighbours are mostly of one group, and joining them at once keeps the rows few.
    fn add(&mut self, row: Row) {
        let joins = !self.has(By::Call);
        let last = self.rows.last_mut().filter(|_| joins);
        if !last.is_some_and(|last| last.absorb(&row)) {
            self.rows.push(row);
        }
    }

    /// Sorts the rows, and makes one of those that have the same group.
    fn join_rows(&mut self) {
        self.rows.sort_by(|a, b| (&a.group, &a.subgroup).cmp(&(&b.group, &b.subgroup)));
        if !self.has(By::Call) {
            self.rows.dedup_by(|row, kept| kept.absorb(row));
        }
    }
}

impl Row {
    fn groups_mut(&mut self) -> [Option<&mut Group>; 2] {
        [self.group.as_mut(), self.subgroup.as_deref_mut()]
    }

    /// Adds `other` if it is of the same group, and tells whether it is.
    fn absorb(&mut self, other: &Self) -> bool {
        let same = self.group == other.group && self.subgroup == other.subgroup;
        if same {
            self.spend.merge(&other.spend);
            let agent = other.detail.as_ref().map(|detail| detail.agent);
            self.detail.take_if(|detail| Some(detail.agent) != agent);
            self.first_at = self.first_at.into_iter().chain(other.first_at).min();
        }
        same
    }
}
