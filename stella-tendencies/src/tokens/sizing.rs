//! Sharing a recorded number of tokens among the things that make it up.

use stella_sessions::model::{Call, EventKind, Session};

use super::chain::Held;
use super::item::{ItemId, Items, Source, result_bytes};
use super::{Basis, Kind};
use crate::prompt::prompt_size;

/// How far a count can be from what its text suggests, for the framing that no record shows.
pub(super) const SLACK: u64 = 100;

/// How many bytes of text a token is in one session.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scale(f64);

impl Scale {
    /// The median over the calls that added a good deal of tool results, or else 4.
    pub fn of(session: &Session) -> Self {
        const ENOUGH_BYTES: u64 = 2000;

        let mut ratios = Vec::new();
        for turn in &session.turns {
            let (mut before, mut bytes) = (None, 0_u64);
            for event in turn.events.iter().filter(|event| event.actor.is_none()) {
                match &event.kind {
                    EventKind::Tool(tool) if tool.parent.is_none() => {
                        bytes = bytes.saturating_add(result_bytes(tool));
                    }
                    EventKind::Call(call) => {
                        let size = prompt_size(call);
                        let added = size.zip(before).and_then(|(size, was)| size.checked_sub(was));
                        let added = added.filter(|&added| added > 0 && bytes >= ENOUGH_BYTES);
                        ratios.extend(added.map(|added| bytes as f64 / added as f64));
                        before = size.zip(whole_output(call)).map(|(a, b)| a.saturating_add(b));
                        bytes = 0;
                    }
                    _ => {}
                }
            }
        }
        ratios.sort_by(f64::total_cmp);
        Self(ratios.get(ratios.len() / 2).map_or(4.0, |median| median.clamp(2.0, 5.0)))
    }

    pub fn tokens(self, bytes: u64) -> u64 {
        (bytes as f64 / self.0).ceil() as u64
    }
}

/// The tokens of the reply to `call`, if all of them are counted.
pub(super) fn whole_output(call: &Call) -> Option<u64> {
    call.usage.filter(|_| !call.output_is_partial && !call.cut).map(|usage| usage.output_tokens)
}

/// Things that entered a context together, and the tokens that they have between them.
pub(super) struct Sharing<'s, 'a> {
    pub items: &'s mut Items<'a>,
    pub scale: Scale,
    pub basis: Basis,
    pub sized: Vec<Held>,
}

impl Sharing<'_, '_> {
    /// Shares the `growth` since a call among its `reply`, which it counted as `output` tokens, and
    /// the `rest`. Gives the tokens that nothing explains.
    ///
    /// Reasoning is often sent back though it cannot be read, and only the output count shows it.
    /// So that count sizes the reply wherever it disagrees with the lengths, and fits.
    pub fn step(
        &mut self,
        reply: &[ItemId],
        rest: &[ItemId],
        output: Option<u64>,
        growth: u64,
    ) -> u64 {
        let (reply_bytes, rest_bytes) = (self.bytes(reply), self.bytes(rest));
        let by_size = part(growth, reply_bytes, reply_bytes + rest_bytes);
        let readable = self.scale.tokens(reply_bytes);
        let output = output.filter(|&output| {
            let disagrees = output.abs_diff(by_size) > SLACK || output > readable + SLACK;
            let fits = growth.saturating_sub(self.scale.tokens(rest_bytes) / 2) >= output;
            !reply.is_empty() && disagrees && fits
        });
        let Some(output) = output else { return self.fill(&[reply, rest].concat(), growth) };
        if output > readable + readable / 4 + SLACK / 2 {
            self.by_size(reply, readable, self.basis);
            self.add_reasoning(reply, output - readable);
        } else {
            self.by_size(reply, output, self.basis);
        }
        self.fill(rest, growth - output)
    }

    /// Shares `tokens` by size, unless they are more than the text can be. Gives what is left.
    pub fn fill(&mut self, among: &[ItemId], tokens: u64) -> u64 {
        let bytes = self.bytes(among);
        let textless: Vec<_> = among.iter().copied().filter(|&id| self.bytes(&[id]) == 0).collect();
        if !textless.is_empty() {
            let left = self.estimate(among, tokens);
            self.by_size(&textless, left, self.basis);
        } else if among.is_empty() || tokens > bytes + SLACK {
            return self.estimate(among, tokens);
        } else {
            self.by_size(among, tokens, self.basis);
        }
        0
    }

    /// Sizes each by its length, within `tokens`. Gives what is left.
    pub fn estimate(&mut self, among: &[ItemId], tokens: u64) -> u64 {
        let taken = self.scale.tokens(self.bytes(among)).min(tokens);
        self.by_size(among, taken, Basis::Estimated);
        tokens - taken
    }

    fn add_reasoning(&mut self, reply: &[ItemId], tokens: u64) {
        let readable = reply.iter().copied().find(|&id| self.items.all[id].kind == Kind::Reasoning);
        let host = reply.first().copied();
        let unreadable = || self.items.add_textless(Kind::Reasoning, Source::Unknown, host);
        self.sized.push(Held {
            item: readable.unwrap_or_else(unreadable),
            tokens,
            basis: self.basis,
        });
    }

    /// If none has any text, they share equally.
    fn by_size(&mut self, among: &[ItemId], tokens: u64, basis: Basis) {
        let least = u64::from(self.bytes(among) == 0);
        let weights: Vec<_> = among.iter().map(|&id| self.items.all[id].bytes.max(least)).collect();
        let shares = among.iter().zip(apportion(tokens, &weights));
        self.sized.extend(shares.map(|(&item, tokens)| Held { item, tokens, basis }));
    }

    fn bytes(&self, among: &[ItemId]) -> u64 {
        among.iter().map(|&id| self.items.all[id].bytes).sum()
    }
}

/// Whole shares of `total` in proportion to `weights`, which add up to it exactly.
pub(super) fn apportion(total: u64, weights: &[u64]) -> impl Iterator<Item = u64> {
    let whole: u64 = weights.iter().sum();
    let (mut weight_so_far, mut given) = (0, 0);
    weights.iter().map(move |weight| {
        weight_so_far += weight;
        let due = part(total, weight_so_far, whole);
        due - std::mem::replace(&mut given, due)
    })
}

fn part(total: u64, weight: u64, whole: u64) -> u64 {
    (u128::from(total) * u128::from(weight) / u128::from(whole.max(1))) as u64
}
