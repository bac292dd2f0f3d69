//! Taking tokens out of a context where the records do not say what went.

use super::chain::Held;
use super::item::{Item, Items};
use super::sizing::Scale;
use super::{Basis, Kind};

/// Takes up to `tokens` from the reasoning in `held`, the latest first. Gives what it could not.
pub(super) fn drop_reasoning(items: &Items<'_>, held: &mut [Held], tokens: u64) -> u64 {
    let reasoning = held.iter_mut().rev().filter(|it| items.all[it.item].kind == Kind::Reasoning);
    take(reasoning, tokens, |_| 0)
}

/// As [`drop_reasoning`], for the reasoning that was too short to tell from the rest of its reply.
pub(super) fn drop_reasoning_in_replies(
    items: &Items<'_>,
    scale: Scale,
    held: &mut [Held],
    tokens: u64,
) -> u64 {
    let is_reply =
        |it: &&mut Held| matches!(items.all[it.item].kind, Kind::Reply | Kind::ToolInput);
    take(held.iter_mut().rev().filter(is_reply), tokens, |it| {
        scale.tokens(items.all[it.item].bytes)
    })
}

/// Takes `tokens` from `held`: the oldest first, in the order in which agents let go of things.
pub(super) fn drop_any(items: &Items<'_>, held: &mut [Held], mut tokens: u64) {
    let order: [fn(&Item<'_>) -> bool; 5] = [
        |item| item.kind == Kind::Unrecorded && item.host.is_some(),
        |item| matches!(item.kind, Kind::ToolResult | Kind::Image),
        |item| item.kind == Kind::Unrecorded,
        |item| !matches!(item.kind, Kind::System | Kind::Tools),
        |_| true,
    ];
    for goes in order {
        tokens = take(held.iter_mut().filter(|it| goes(&items.all[it.item])), tokens, |_| 0);
    }
}

/// Takes up to `tokens`, and leaves each item what it `keeps`. Gives what it could not take.
fn take<'h>(
    from: impl Iterator<Item = &'h mut Held>,
    mut tokens: u64,
    keeps: impl Fn(&Held) -> u64,
) -> u64 {
    for held in from {
        let taken = held.tokens.saturating_sub(keeps(held)).min(tokens);
        if taken > 0 {
            (held.tokens, held.basis) = (held.tokens - taken, Basis::Estimated);
            tokens -= taken;
        }
    }
    tokens
}
