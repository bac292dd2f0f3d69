//! Shares as rows: by kind, tool, file or item.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Serialize;
use stella_sessions::Address;
use stella_sessions::model::{Call, Session};

use super::item::Item;
use super::shares::{Share, distinct};
use super::{Basis, Charge, Kind, Shares, Tariff};
use crate::Usd;

/// What a row stands for. Whatever belongs to no tool or file is in a row for its kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum By {
    /// All things of one [`Kind`].
    #[default]
    Kind,
    /// The inputs and the results of one tool.
    Tool,
    /// The inputs and the results of the tool calls that read or edit one file.
    File,
    /// One message, or one part of a message. All that is unrecorded is still one row.
    Item,
}

/// One thing that calls carried, or a group of them.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// What it is.
    pub label: String,
    /// Its kind, or that of the group's largest item.
    pub kind: Kind,
    /// The room that it takes in one context; for a group, the sum over its items.
    pub tokens: u64,
    /// Its part of all the input, from 0 to 1.
    pub share: f64,
    /// Estimated if more than a tenth of its tokens are.
    pub basis: Basis,
    /// The first call that was sent it, or the group's largest item.
    pub address: Option<Address>,
    /// How many items it stands for.
    pub items: u64,
    /// The calls that were sent it, or any part of the group.
    pub calls: u64,
    /// Its tokens, summed over those calls.
    pub input_tokens: u64,
    /// What they paid for it; `None` if none has a price.
    pub cost_usd: Option<Usd>,
    /// The input tokens that the cost leaves out for want of a price.
    pub unpriced_tokens: u64,
    #[serde(skip)]
    group: Option<Group>,
    #[serde(skip)]
    estimated_tokens: u64,
    /// The input tokens of its largest item.
    #[serde(skip)]
    largest: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    Kind(Kind),
    Tool(String),
    File(Option<PathBuf>, String),
}

/// The input of the calls that a [`Breakdown`] is of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Totals {
    /// The calls whose usage is recorded.
    pub calls: u64,
    /// Their input.
    pub input_tokens: u64,
    /// The cost of that input; `None` if there are calls and none has a price.
    pub cost_usd: Option<Usd>,
    /// The input tokens that the cost leaves out for want of a price.
    pub unpriced_tokens: u64,
    /// The models of those tokens.
    pub unpriced_models: BTreeSet<String>,
    /// The calls whose usage is not recorded, and so is in no figure here.
    pub calls_without_usage: u64,
    /// Whether records that may have held more calls could not be read.
    pub records_incomplete: bool,
    /// Whether the true cost is, or may be, above [`cost_usd`](Self::cost_usd).
    pub cost_is_lower_bound: bool,
}

/// Rows that add up to the input of some calls.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Breakdown {
    /// The largest first: by cost, or for the context of one call by tokens.
    pub rows: Vec<Row>,
    /// How many rows were left out.
    pub omitted: usize,
    /// The sums of all rows, those included.
    pub totals: Totals,
}

impl Shares<'_> {
    /// The `most` largest rows. Keep all of them to [merge](Breakdown::merge) any but single items.
    pub fn by(&self, by: By, most: usize) -> Breakdown {
        let session = self.of.session;
        let (mut groups, mut singles) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (item, share) in self.items() {
            match Group::of(item, by, session) {
                Some(group) => groups.entry(group).or_default().push((item, share)),
                None => singles.push((item, share)),
            }
        }
        let mut breakdown = Breakdown { totals: self.totals.clone(), ..Breakdown::default() };
        // Only the items that are shown are worth a label.
        singles.sort_by_key(|(_, share)| self.totals.rank(share.charge));
        breakdown.omitted = singles.len().saturating_sub(most);
        let singles = singles.iter().take(most).map(|&single| Row::of(None, &[single], session));
        let groups = groups.into_iter().map(|(group, all)| Row::of(Some(group), &all, session));
        breakdown.rows.extend(singles.chain(groups).flatten());
        breakdown.settle(most);
        breakdown
    }
}

impl Breakdown {
    /// The `most` largest rows of the sum of `parts`, which are of different calls.
    pub fn merge(parts: impl IntoIterator<Item = Self>, most: usize) -> Self {
        let (mut sum, mut places) = (Self::default(), BTreeMap::new());
        for part in parts {
            sum.omitted += part.omitted;
            sum.totals.merge(part.totals);
            for row in part.rows {
                let next = sum.rows.len();
                let place = row.group.clone().map(|group| *places.entry(group).or_insert(next));
                match place.and_then(|place| sum.rows.get_mut(place)) {
                    Some(known) => known.merge(row),
                    None => sum.rows.push(row),
                }
            }
        }
        sum.settle(most);
        sum
    }

    /// Takes the addresses out, for a session that is not
    /// [listed](stella_sessions::SessionRef::listed).
    pub fn forget_addresses(&mut self) {
        self.rows.iter_mut().for_each(|row| row.address = None);
    }

    fn settle(&mut self, most: usize) {
        // A call without usage has estimated rows and no total.
        let listed = self.rows.iter().map(|row| row.input_tokens).fold(1, u64::saturating_add);
        let whole = if self.totals.calls > 0 { self.totals.input_tokens } else { listed - 1 };
        for row in &mut self.rows {
            row.share = row.input_tokens as f64 / whole.max(1) as f64;
            row.basis = Basis::of_sum(row.input_tokens, row.estimated_tokens);
        }
        self.rows.sort_by_key(|row| self.totals.rank(row.charge()));
        self.omitted += self.rows.len().saturating_sub(most);
        self.rows.truncate(most);
    }
}

impl Group {
    fn of(item: &Item<'_>, by: By, session: &Session) -> Option<Self> {
        let own = match by {
            By::Item if item.kind != Kind::Unrecorded => return None,
            By::Tool => item.tool_name().map(|name| Self::Tool(name.to_owned())),
            By::File => item.file(session).map(|path| Self::File(session.workspace.clone(), path)),
            By::Kind | By::Item => None,
        };
        Some(own.unwrap_or(Self::Kind(item.kind)))
    }
}

impl Row {
    fn of(group: Option<Group>, all: &[(&Item<'_>, &Share)], session: &Session) -> Option<Self> {
        let (largest, its) = all.iter().min_by_key(|(_, share)| Reverse(share.charge.tokens))?;
        let sum =
            |of: fn(&Share) -> u64| all.iter().map(|it| of(it.1)).fold(0, u64::saturating_add);
        let mut charge = Charge::default();
        all.iter().for_each(|(_, share)| charge += share.charge);
        Some(Self {
            label: match &group {
                Some(Group::Kind(kind)) => kind.label().to_owned(),
                Some(Group::Tool(name) | Group::File(_, name)) => name.clone(),
                None => largest.label(session),
            },
            kind: largest.kind,
            tokens: sum(Share::size),
            share: 0.0,
            basis: Basis::Measured,
            address: Some(largest.address(session)),
            items: all.len() as u64,
            calls: distinct(all.iter().flat_map(|(_, share)| share.calls.clone()).collect()),
            input_tokens: charge.tokens,
            cost_usd: charge.cost_usd(),
            unpriced_tokens: charge.unpriced_tokens,
            group,
            estimated_tokens: sum(|share| share.estimated_tokens),
            largest: its.charge.tokens,
        })
    }

    /// Whether it is the row of a whole kind, or of what a grouping leaves of one.
    pub fn is_kind(&self) -> bool {
        matches!(self.group, Some(Group::Kind(_)))
    }

    fn charge(&self) -> Charge {
        let Self { input_tokens: tokens, unpriced_tokens, .. } = *self;
        Charge { tokens, unpriced_tokens, priced: self.cost_usd.unwrap_or_default() }
    }

    fn merge(&mut self, other: Self) {
        let mut charge = self.charge();
        charge += other.charge();
        (self.input_tokens, self.unpriced_tokens) = (charge.tokens, charge.unpriced_tokens);
        self.cost_usd = charge.cost_usd();
        self.tokens = self.tokens.saturating_add(other.tokens);
        self.estimated_tokens = self.estimated_tokens.saturating_add(other.estimated_tokens);
        self.items += other.items;
        self.calls += other.calls;
        if other.address.is_some() && (other.largest > self.largest || self.address.is_none()) {
            (self.kind, self.address, self.largest) = (other.kind, other.address, other.largest);
        }
    }
}

impl Default for Totals {
    /// The totals of no calls.
    fn default() -> Self {
        Self {
            calls: 0,
            input_tokens: 0,
            cost_usd: Some(Usd::default()),
            unpriced_tokens: 0,
            unpriced_models: BTreeSet::new(),
            calls_without_usage: 0,
            records_incomplete: false,
            cost_is_lower_bound: false,
        }
    }
}

impl Totals {
    pub(super) fn add_call(&mut self, call: &Call, tariff: Option<&Tariff>) {
        let charge = call.usage.map(|it| Charge::new(it.input_tokens, tariff.map(Tariff::cost)));
        let Charge { tokens, unpriced_tokens, priced } = charge.unwrap_or_default();
        self.merge(Self {
            calls: charge.is_some().into(),
            input_tokens: tokens,
            cost_usd: Some(priced),
            unpriced_tokens,
            unpriced_models: call.model.iter().filter(|_| unpriced_tokens > 0).cloned().collect(),
            calls_without_usage: charge.is_none().into(),
            ..Self::default()
        });
    }

    pub(super) fn mark_incomplete(&mut self) {
        self.merge(Self { records_incomplete: true, ..Self::default() });
    }

    fn merge(&mut self, other: Self) {
        self.calls += other.calls;
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.unpriced_tokens = self.unpriced_tokens.saturating_add(other.unpriced_tokens);
        self.unpriced_models.extend(other.unpriced_models);
        self.calls_without_usage += other.calls_without_usage;
        let is_known = self.unpriced_tokens < self.input_tokens
            || self.unpriced_tokens == 0 && self.calls_without_usage == 0;
        let cost = self.cost_usd.into_iter().chain(other.cost_usd).sum();
        self.cost_usd = is_known.then_some(cost);
        self.records_incomplete |= other.records_incomplete;
        let lacks_some = self.unpriced_tokens > 0 || self.calls_without_usage > 0;
        self.cost_is_lower_bound = is_known && (lacks_some || self.records_incomplete);
    }

    /// What sorts the rows of these calls, the largest first.
    fn rank(&self, charge: Charge) -> Reverse<(Usd, u64)> {
        Reverse((if self.calls > 1 { charge.priced } else { Usd::default() }, charge.tokens))
    }
}
