//! From the context of one call to that of the next.

use foldhash::{HashMap, HashSet};
use stella_sessions::context::Part;
use stella_sessions::model::{Call, CallRef, Usage};

use super::{Fold, Thread};
use crate::prompt::prompt_size;
use crate::tokens::chain::{Chains, Held, NodeId};
use crate::tokens::item::{ItemId, Source};
use crate::tokens::shrinking::{drop_any, drop_reasoning, drop_reasoning_in_replies};
use crate::tokens::sizing::{SLACK, Sharing, apportion, whole_output};
use crate::tokens::{Basis, Kind, pieces};

/// A context while it is worked out: a `start` that stays as it is, and then `rest`.
#[derive(Default)]
struct Draft {
    start: NodeId,
    /// The `fresh` items are among these, with no tokens yet.
    rest: Vec<Held>,
    fresh: Vec<ItemId>,
    /// Whether the records hold the system prompt and the tools, as well as the messages.
    is_complete: bool,
}

impl Draft {
    fn add_fresh(&mut self, item: ItemId) {
        self.rest.push(Held { item, tokens: 0, basis: Basis::Estimated });
        self.fresh.push(item);
    }
}

/// Whether `change` is enough of a context of `size` tokens to pay for going through all of it.
fn is_large(change: u64, size: u64) -> bool {
    change > SLACK && change >= size / 20
}

impl<'a> Fold<'a, '_> {
    /// Moves `thread` on to the call `at`, and gives the context of that call.
    pub(super) fn advance(&mut self, thread: &mut Thread<'a>, at: CallRef<'a>) -> NodeId {
        let Some(usage) = at.call.prompt_usage().filter(|usage| usage.input_tokens > 0) else {
            let guess = self.guess(thread, at);
            // A recorded input of 0 holds nothing.
            return if at.call.usage.is_some() { Chains::ROOT } else { guess };
        };
        let mut draft = self.draft(thread, at, self.jumps(thread, usage.input_tokens));
        if thread.measured.is_some_and(|before| before.model != at.call.model) {
            self.recount(&mut draft, thread, usage.input_tokens);
        }
        self.make_room(&mut draft, &usage, usage.input_tokens < self.out.chains.size(thread.tip));
        self.share(&mut draft, thread, usage.input_tokens);
        let tip = self.extend(draft.start, draft.rest, Some(at));
        *thread = Thread { role: thread.role, tip, measured: Some(at.call), ..Thread::default() };
        tip
    }

    /// The context of a call whose size is not recorded. The next call that has a size measures
    /// the same items again.
    fn guess(&mut self, thread: &mut Thread<'a>, at: CallRef<'a>) -> NodeId {
        let mut draft = Draft::default();
        match thread.guess.filter(|_| !thread.is_compacted) {
            Some((guess, held)) => {
                draft.start = guess;
                thread.fresh[held..].iter().for_each(|&item| draft.add_fresh(item));
            }
            None => draft = self.draft(thread, at, false),
        }
        if std::mem::take(&mut thread.is_compacted) {
            let kept = draft.rest.iter().copied().filter(|held| held.tokens > 0);
            thread.tip = self.extend(draft.start, kept, Some(at));
            thread.fresh.clone_from(&draft.fresh);
        }
        for held in draft.rest.iter_mut().filter(|held| held.tokens == 0) {
            held.tokens = self.estimate(&[held.item]);
        }
        let guess = self.extend(draft.start, draft.rest, Some(at));
        thread.guess = Some((guess, thread.fresh.len()));
        guess
    }

    /// Whether the input has changed by much more than the events explain.
    fn jumps(&self, thread: &Thread<'a>, size: u64) -> bool {
        let before = self.out.chains.size(thread.tip);
        let bytes = || thread.fresh.iter().map(|&id| self.out.items.all[id].bytes);
        let output = thread.measured.and_then(|call| call.usage).map_or(0, |it| it.output_tokens);
        let most = before.saturating_add(output).saturating_add(bytes().sum());
        is_large(before.saturating_sub(size), before)
            || is_large(size.saturating_sub(most), size) && bytes().all(|bytes| bytes > 0)
    }

    fn draft(&mut self, thread: &Thread<'a>, at: CallRef<'a>, jumps: bool) -> Draft {
        if (jumps || thread.is_compacted || thread.measured.is_none())
            && let Some(draft) = self.rebuilt(thread, at)
        {
            return draft;
        }
        let mut draft = Draft { start: thread.tip, ..Draft::default() };
        let item = |id: ItemId| &self.out.items.all[id];
        // With no context to look at, a summary takes the place of the whole conversation.
        let is_summary = |&id: &ItemId| item(id).kind == Kind::Summary && item(id).bytes > 0;
        let summary = thread.fresh.iter().rposition(is_summary).filter(|_| thread.is_compacted);
        if summary.is_some() {
            draft = Draft { rest: self.out.chains.all(thread.tip), ..Draft::default() };
            draft.rest.retain(|held| {
                matches!(item(held.item).kind, Kind::System | Kind::Tools) || self.is_preamble(held)
            });
        }
        thread.fresh[summary.unwrap_or(0)..].iter().for_each(|&item| draft.add_fresh(item));
        draft
    }

    /// Whether it is the unrecorded start of its conversation, which no compaction drops.
    fn is_preamble(&self, held: &Held) -> bool {
        let item = &self.out.items.all[held.item];
        item.kind == Kind::Unrecorded && item.host.is_none()
    }

    /// What the records say that `at` was sent. Items that were there before keep their sizes.
    fn rebuilt(&mut self, thread: &Thread<'a>, at: CallRef<'a>) -> Option<Draft> {
        let mut context = at.call.has_context.then(|| self.contexts.rebuild(at))?;
        self.out.problems.append(&mut context.problems);
        // No text is that many bytes to a token, so such a context has missed the compaction.
        let bytes: usize = context.messages.iter().map(|message| message.content.len()).sum();
        let is_too_long = prompt_size(at.call).is_some_and(|size| bytes as u64 / 8 > size);
        if !context.records(Part::Messages) || thread.is_compacted && is_too_long {
            return None;
        }
        let before = self.out.chains.all(thread.tip);
        let known = || before.iter().map(|held| held.item).chain(thread.fresh.iter().copied());
        let items = &mut self.out.items;
        let tools = context.tools.iter().flatten();
        let mut order: Vec<_> = tools.map(|tool| pieces::of_definition(items, tool)).collect();
        order.extend(pieces::of_messages(items, known(), &context.messages).into_iter().flatten());

        let (mut guests, mut found) = (HashMap::<_, Vec<_>>::default(), HashSet::default());
        for id in known().filter(|&id| items.all[id].bytes == 0) {
            match (items.all[id].host, items.all[id].kind) {
                (Some(host), _) => guests.entry(host).or_default().push(id),
                (None, Kind::Summary)
                    if !thread.is_compacted || items.all[id].entered.is_none() =>
                {
                    order.push(id);
                }
                (None, _) => {}
            }
        }
        let is_complete = context.system_recorded && context.tools.is_some();
        let mut draft = Draft { is_complete, ..Draft::default() };
        // An agent can begin to record its system prompt in the middle of a session.
        let had_system = before.iter().any(|held| items.all[held.item].kind == Kind::System);
        if had_system || !context.system_recorded {
            draft.rest.extend(before.iter().filter(|held| self.is_preamble(held)));
        }
        let mut sizes: HashMap<_, _> = before.iter().map(|held| (held.item, *held)).collect();
        for host in order {
            for id in [host].into_iter().chain(guests.remove(&host).unwrap_or_default()) {
                match sizes.remove(&id) {
                    Some(held) => draft.rest.push(held),
                    None if !found.contains(&id) => draft.add_fresh(id),
                    None => {}
                }
                found.insert(id);
            }
        }
        Some(draft)
    }

    /// Another model can count the same text differently. If it does, everything is scaled.
    fn recount(&mut self, draft: &mut Draft, thread: &Thread<'a>, size: u64) {
        let output = thread.measured.and_then(whole_output).unwrap_or(0);
        let (kept, fresh) = (self.kept(draft), self.estimate(&draft.fresh));
        let due = size.saturating_sub(fresh);
        let change = kept.saturating_sub(due).max(due.saturating_sub(kept).saturating_sub(output));
        // No two tokenizers differ by half.
        if is_large(change, size) && change < kept / 2 && !thread.is_compacted {
            draft.rest.splice(..0, self.out.chains.all(std::mem::take(&mut draft.start)));
            let weights: Vec<_> = draft.rest.iter().map(|held| held.tokens).collect();
            for (held, tokens) in draft.rest.iter_mut().zip(apportion(due, &weights)) {
                (held.tokens, held.basis) = (tokens, Basis::Estimated);
            }
        }
    }

    /// Lets go of what must have left the context for the fresh items to fit.
    fn make_room(&mut self, draft: &mut Draft, usage: &Usage, has_shrunk: bool) {
        let (size, kept) = (usage.input_tokens, self.kept(draft));
        // An agent can send less of a result than it records, but never less of its set-up.
        let is_set_up = |held: &&Held| {
            matches!(self.out.items.all[held.item].kind, Kind::System | Kind::Tools)
                || self.is_preamble(held)
        };
        let set_up: u64 = draft.rest.iter().filter(is_set_up).map(|held| held.tokens).sum();
        let wanted = self.estimate(&draft.fresh).min(size.checked_sub(set_up).unwrap_or(size));
        let lacking = kept.saturating_sub(size - wanted);
        let must = kept > size || has_shrunk && lacking > wanted / 2;
        // Some providers drop the reasoning so far when a person speaks.
        let is_prompted = draft.fresh.iter().any(|&id| self.out.items.all[id].kind == Kind::Prompt);
        if lacking == 0 || !must && !is_prompted {
            return;
        }
        // What was read from the cache has not changed. Looking at no more items than there are
        // tokens to find keeps the time in step with the records.
        let (unchanged, mut budget) = (usage.cache_read_tokens.min(size - wanted), lacking.max(64));
        let (start, end) = self.out.chains.split(draft.start, |node| {
            budget = budget.saturating_sub(1);
            node.end > size - wanted || node.end > unchanged && budget > 0
        });
        let mut rest = [&end[..], &draft.rest].concat();
        let (items, scale) = (&self.out.items, self.out.scale);
        let mut left = drop_reasoning(items, &mut rest, lacking);
        if left == lacking && !must {
            return;
        } else if left < lacking && is_prompted {
            left = drop_reasoning_in_replies(items, scale, &mut rest, left);
        }
        if must {
            drop_any(items, &mut rest, left);
        }
        (draft.start, draft.rest) = (start, rest);
    }

    /// Gives the fresh items what the others leave of `size`.
    fn share(&mut self, draft: &mut Draft, thread: &Thread<'a>, size: u64) {
        let growth = size.saturating_sub(self.kept(draft));
        let before: Option<&Call> = thread.measured;
        let basis = if before.is_some() { Basis::Measured } else { Basis::Estimated };
        let is_reply = |&id: &ItemId| {
            matches!(self.out.items.all[id].kind, Kind::Reply | Kind::Reasoning | Kind::ToolInput)
        };
        let (reply, rest): (Vec<_>, Vec<_>) = draft.fresh.iter().copied().partition(is_reply);
        let (items, scale) = (&mut self.out.items, self.out.scale);
        let mut sharing = Sharing { items, scale, basis, sized: Vec::new() };
        let unexplained = match before {
            Some(before) => {
                let is_next = thread.guess.is_none() && !thread.is_compacted;
                sharing.step(&reply, &rest, whole_output(before).filter(|_| is_next), growth)
            }
            None if draft.is_complete => sharing.fill(&draft.fresh, growth),
            None => sharing.estimate(&draft.fresh, growth),
        };
        let unsized_ones = draft.rest.iter().enumerate().filter(|(_, held)| held.tokens == 0);
        let places: HashMap<_, _> = unsized_ones.map(|(index, held)| (held.item, index)).collect();
        for share in sharing.sized.into_iter().filter(|share| share.tokens > 0) {
            match places.get(&share.item).map(|&index| &mut draft.rest[index]) {
                Some(held) => (held.tokens, held.basis) = (held.tokens + share.tokens, share.basis),
                None => draft.rest.push(share),
            }
        }
        if unexplained > 0 {
            let last = draft.rest.last().unwrap_or(&self.out.chains.nodes[draft.start].held);
            let host = before.map(|_| last.item);
            let item = self.out.items.add_textless(Kind::Unrecorded, Source::Unknown, host);
            let place = if before.is_some() { draft.rest.len() } else { 0 };
            draft.rest.insert(place, Held { item, tokens: unexplained, basis });
        }
    }

    /// The tokens of all that is not fresh.
    fn kept(&self, draft: &Draft) -> u64 {
        let sizes = draft.rest.iter().map(|held| held.tokens);
        sizes.fold(self.out.chains.size(draft.start), u64::saturating_add)
    }

    fn estimate(&self, items: &[ItemId]) -> u64 {
        self.out.scale.tokens(items.iter().map(|&id| self.out.items.all[id].bytes).sum())
    }
}
