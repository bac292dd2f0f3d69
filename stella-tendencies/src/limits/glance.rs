//! How one running session stands, cheaply enough to ask after every message.

use jiff::Timestamp;
use stella_sessions::context::{Context, Contexts};
use stella_sessions::model::{Call, CallRef, Session, Trigger};

use super::account::Account;
use super::{UsageWindow, windows};
use crate::cache::{Cause, Loss, Miss, Options};
use crate::{Prices, Totals, context_window};

/// The most calls of a session that is read again to explain a miss.
const MOST_CALLS_REOPENED: usize = 300;

/// What a status bar shows of one session.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Glance {
    /// The model of the newest call of the conversation, which is not a sub-agent's.
    pub model: Option<String>,
    /// The tokens that this call was sent.
    pub context_tokens: Option<u64>,
    /// The most that its model [takes](crate::context_window).
    pub context_window: Option<u64>,
    /// That call's miss of the cache, if it had one.
    pub miss: Option<Miss>,
    /// The whole session's figures.
    pub totals: Totals,
    /// The open five-hour window, as this session's calls alone show it. Another session can have
    /// opened the account's window earlier, and have spent more in it.
    pub block: Option<UsageWindow>,
}

impl Glance {
    /// Looks at `session`, for which `Depth::Totals` is enough.
    ///
    /// `open` gives it again at `Depth::Outline`. It is called only to explain a miss in a session
    /// of up to 300 calls. In a longer one, a miss has a cause only if the provider stated it, the
    /// model changed or the cache expired; else it is [`Cause::NotCompared`].
    pub fn of(
        session: &Session,
        now: Timestamp,
        prices: &Prices,
        open: impl FnOnce() -> (Session, Box<dyn Contexts>),
    ) -> Self {
        let call = newest_call(session).map(|at| at.call);
        let mut miss = newest_miss(session, &mut NoContexts, prices);
        if miss.is_some() && session.calls().count() <= MOST_CALLS_REOPENED {
            let (session, mut contexts) = open();
            miss = newest_miss(&session, &mut *contexts, prices);
        } else if let Some(miss) = miss.as_mut().filter(|miss| miss.cause == Cause::NotRecorded) {
            miss.cause = Cause::NotCompared;
        }
        let mut account = Account::of(session, true, now, prices);
        account.sort();
        Self {
            model: call.and_then(|call| call.model.clone()),
            context_tokens: call.and_then(Call::context_size),
            context_window: call.and_then(context_window),
            miss,
            totals: Totals::of_session(session, prices),
            block: windows::block(session.agent.name, &account, now),
        }
    }
}

fn newest_call(session: &Session) -> Option<CallRef<'_>> {
    session.calls().rfind(|at| {
        let is_conversation = at.event.actor.is_none() && at.turn.trigger != Trigger::Housekeeping;
        is_conversation && at.call.role == Call::WORKER && at.call.context_size().is_some()
    })
}

fn newest_miss(session: &Session, contexts: &mut dyn Contexts, prices: &Prices) -> Option<Miss> {
    let (newest, options) = (newest_call(session)?, Options::default());
    let loss = Loss::in_session(session).find(|loss| std::ptr::eq(loss.at.event, newest.event))?;
    loss.is_miss(&options).then(|| loss.explain(contexts, prices, &options))
}

/// Leaves a miss to be explained from the usage alone.
struct NoContexts;

impl Contexts for NoContexts {
    fn rebuild(&mut self, _: CallRef<'_>) -> Context {
        Context::default()
    }
}
