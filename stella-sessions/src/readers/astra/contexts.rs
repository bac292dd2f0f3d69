//! What a call was sent: the captured request, or else what the conversation's commits imply.

use std::collections::HashMap;
use std::sync::Arc;

use super::messages;
use super::record::{Kind, Record};
use crate::Problem;
use crate::context::{Context, Contexts, Message, Role};
use crate::model::{CallRef, Fidelity};
use crate::records::Site;

const PARTIAL: &str = "Astra captured no request for this call, so the context is partial: it lacks \
    the system prompt, the tool definitions and whatever was added or trimmed for the request.";

/// What is known of one turn's contexts.
#[derive(Debug)]
pub(super) struct Past {
    /// The line that ended it.
    pub attempt: Option<Site>,
    /// Whether its commit replaces the conversation.
    pub replaces: bool,
    /// For each of its calls, where to look.
    pub calls: Vec<Source>,
}

#[derive(Debug)]
pub(super) enum Source {
    /// A captured request, and whether it is surely this call's.
    Request { site: Site, sure: bool },
    /// The commits, as far as the turn's `nth` reply, which `later` calls follow.
    Commits { nth: usize, later: usize },
    /// A child run's messages, as far as its `nth` reply.
    Transcript { run: Arc<str>, nth: usize },
    /// Nowhere: the call is what a turn spent beyond its rounds.
    Excess,
}

/// What one attempt adds to the conversation.
#[derive(Debug, Default)]
struct Addition {
    messages: Vec<Message>,
    /// Whether later turns start from it. A failed attempt commits nothing.
    lasts: bool,
    /// Whether it is only the turn's prompt and reply, for want of a commit.
    is_sketch: bool,
}

/// Rebuilds the contexts of one session.
#[derive(Debug)]
pub(super) struct Rebuilder {
    turns: Vec<Past>,
    transcripts: HashMap<String, Vec<(Option<i64>, Site)>>,
    /// By turn, as far back as the last context reached.
    additions: HashMap<usize, Addition>,
}

impl Contexts for Rebuilder {
    fn rebuild(&mut self, call: CallRef<'_>) -> Context {
        let [turn, index] =
            [call.turn.number, call.call.number].map(|n| (n as usize).wrapping_sub(1));
        let rebuilt = match self.turns.get(turn).and_then(|past| past.calls.get(index)) {
            Some(Source::Request { site, sure }) => captured(site, *sure),
            Some(&Source::Commits { nth, later }) => self.committed(turn, nth, later),
            Some(Source::Transcript { run, nth }) => self.transcribed(run, *nth),
            Some(Source::Excess) => {
                Ok(Context::unknown("This is what the turn spent beyond its recorded calls."))
            }
            None => Ok(Context::unknown("The call is not in this session's journal.")),
        };
        rebuilt.unwrap_or_else(|problem| Context {
            problems: vec![problem],
            ..Context::unknown("A line of the journal could not be read again.")
        })
    }
}

impl Rebuilder {
    pub fn new(turns: Vec<Past>, transcripts: HashMap<String, Vec<(Option<i64>, Site)>>) -> Self {
        Self { turns, transcripts, additions: HashMap::new() }
    }

    fn committed(&mut self, turn: usize, nth: usize, later: usize) -> Result<Context, Problem> {
        if self.turns[turn].attempt.is_none() {
            return Ok(Context::unknown(
                "Astra writes a turn's messages when it ends, and this one has no end.",
            ));
        }
        let first = self.turns[..=turn].iter().rposition(|past| past.replaces).unwrap_or(0);
        self.additions.retain(|index, _| *index >= first);
        for index in first..=turn {
            if let (false, Some(site)) =
                (self.additions.contains_key(&index), &self.turns[index].attempt)
            {
                self.additions.insert(index, addition(site)?);
            }
        }
        let earlier = (first..turn).filter_map(|index| self.additions.get(&index));
        let earlier: Vec<_> = earlier.filter(|addition| addition.lasts).collect();
        let own = &self.additions[&turn];
        // A replacement holds the replies of earlier turns too, so it is counted from its end.
        let replies = own.messages.iter().filter(|message| message.role == Role::Assistant).count();
        let last = replies.saturating_sub(1);
        let nth =
            if self.turns[turn].replaces { last.saturating_sub(later) } else { nth.min(last) };

        let messages = earlier.iter().flat_map(|addition| &addition.messages);
        let mut context =
            partial(messages.chain(before_reply(&own.messages, nth)).cloned().collect());
        if own.is_sketch || earlier.iter().any(|addition| addition.is_sketch) {
            let note =
                "Of a turn with no conversation commit, only the prompt and the reply are known.";
            context.notes.push(note.to_owned());
        }
        Ok(context)
    }

    fn transcribed(&self, run: &str, nth: usize) -> Result<Context, Problem> {
        let Some(items) = self.transcripts.get(run) else {
            return Ok(Context::unknown(
                "Astra recorded neither this sub-agent's requests nor its messages.",
            ));
        };
        let mut all = Vec::new();
        for (_, site) in items {
            if let Some(item) = site.parse::<Record<'_>>(&mut Default::default())?.transcript_item {
                messages::append(&mut all, item.message);
            }
        }
        Ok(partial(before_reply(&all, nth).to_vec()))
    }
}

fn partial(messages: Vec<Message>) -> Context {
    Context {
        messages,
        fidelity: Fidelity::Approximate,
        notes: vec![PARTIAL.to_owned()],
        ..Context::default()
    }
}

/// The messages before the `nth` reply, counted from 0.
fn before_reply(messages: &[Message], nth: usize) -> &[Message] {
    let mut replies = (0..messages.len()).filter(|index| messages[*index].role == Role::Assistant);
    &messages[..replies.nth(nth).unwrap_or(messages.len())]
}

fn addition(site: &Site) -> Result<Addition, Problem> {
    let mut buffers = Default::default();
    let attempt: Record<'_> = site.parse(&mut buffers)?;
    let mut added = Addition { lasts: true, ..Addition::default() };
    if let Some(commit) = attempt.conversation_commit {
        for message in commit.delta.messages {
            messages::append(&mut added.messages, message);
        }
        return Ok(added);
    }
    let said = [(Role::User, attempt.user_input), (Role::Assistant, attempt.assistant_output)];
    let messages = said.into_iter().filter_map(|(role, text)| Some(Message::new(role, text?)));
    Ok(Addition {
        messages: messages.collect(),
        lasts: attempt.kind == Kind::Turn,
        is_sketch: true,
    })
}

fn captured(site: &Site, sure: bool) -> Result<Context, Problem> {
    let mut buffers = Default::default();
    let request = site.parse::<Record<'_>>(&mut buffers)?.metadata().get("request");
    let (sent, tools) = (request.get("messages"), request.get("tools"));
    if !sent.bytes().starts_with(b"[") {
        return Ok(Context::unknown(
            "The request that Astra captured for this call holds no messages.",
        ));
    }
    let mut context =
        Context { system_recorded: true, fidelity: Fidelity::Exact, ..Context::default() };
    for message in sent.items() {
        messages::append(&mut context.messages, message);
    }
    context.tools = Some(tools.items().into_iter().map(messages::tool).collect());
    if !sure {
        context.fidelity = Fidelity::Approximate;
        context
            .notes
            .push("The captured request is matched to this call by its time alone.".to_owned());
    }
    Ok(context)
}
