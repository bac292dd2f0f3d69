//! Working on each session that a question is about.

use std::sync::atomic::{AtomicUsize, Ordering};

use stella_sessions::context::Contexts;
use stella_sessions::model::{Depth, Session};
use stella_sessions::{Selection, SessionRef, Window};
use stella_tendencies::once;

use super::Request;
use crate::error::Result;

impl Request<'_> {
    /// Applies `work` to what `target` names, or with no target to each session in scope that was
    /// active in the window, unlisted ones included. Sessions are read in parallel and dropped as
    /// `work` reduces them; the results are in the same order on every run.
    pub fn each<R: Send>(
        &self,
        target: Option<&str>,
        depth: Depth,
        work: impl Fn(Selection<'_>) -> R + Sync,
    ) -> Result<Vec<R>> {
        if let Some(target) = target {
            let located = self.locate(target)?;
            return Ok(vec![work(located.select(&self.read(located.found, depth))?)]);
        }
        self.hint_at_scope();
        let results = self.map(&self.found().sessions, |found| {
            let session = self.window.may_hold(found).then(|| self.peek(found, depth))?;
            self.window.saw(&session).then(|| work(self.whole(found, &session)))
        });
        Ok(results.into_iter().flatten().collect())
    }

    /// As [`each`](Self::each), for a sum. What one session in scope copies from another is marked
    /// as inherited. `work` runs twice on such a session, so it must add to nothing shared.
    pub fn each_once<R: Send>(
        &self,
        target: Option<&str>,
        depth: Depth,
        work: impl Fn(Selection<'_>) -> R + Sync,
    ) -> Result<Vec<R>> {
        if target.is_some() {
            return self.each(target, depth, work);
        }
        Ok(self.fold(|found| (self.peek(found, depth), ()), |selection, ()| work(selection)))
    }

    /// As [`each_once`](Self::each_once) with no target, with each session opened to rebuild contexts.
    pub fn each_opened<R: Send>(
        &self,
        depth: Depth,
        work: impl Fn(Selection<'_>, &mut dyn Contexts) -> R + Sync,
    ) -> Vec<R> {
        self.fold(
            |found| found.open(depth),
            |selection, mut contexts| work(selection, &mut *contexts),
        )
    }

    fn fold<X, R: Send>(
        &self,
        load: impl Fn(&SessionRef) -> (Session, X) + Sync,
        work: impl Fn(Selection<'_>, X) -> R + Sync,
    ) -> Vec<R> {
        self.hint_at_scope();
        let (sessions, reading) = (&self.found().sessions, Reading::of(self));
        let may_hold = self.map(sessions, |found| self.window.may_hold(found).then_some(found));
        let candidates = Vec::from_iter(may_hold.into_iter().flatten());
        let load = |found: &SessionRef| {
            let (mut session, extra) = reading.done(load(found));
            let extra = self.window.saw(&session).then_some(extra);
            if extra.is_none() {
                // It is left out, so no call may count in it.
                session.turns.clear();
                session.loose_events.clear();
            }
            (session, extra)
        };
        // A session that was active in the window counts whole, so copies are marked at any time.
        let folded =
            once::fold_opened(&candidates, Window::default(), load, |found, session, extra| {
                extra.map(|extra| work(self.whole(found, session), extra))
            });
        folded.results.into_iter().flatten().collect()
    }

    /// Takes all of `session` into the answer, with its problems.
    fn whole<'s>(&self, found: &'s SessionRef, session: &'s Session) -> Selection<'s> {
        self.report(session.problems.iter().cloned());
        Selection::whole(found, session)
    }
}

/// Shows progress while a library reads the sessions in scope, until it is dropped.
pub struct Reading<'a> {
    request: &'a Request<'a>,
    done: AtomicUsize,
}

impl<'a> Reading<'a> {
    pub fn of(request: &'a Request<'a>) -> Self {
        Self { request, done: AtomicUsize::new(0) }
    }

    /// Notes that one more session is read, and passes it on.
    pub fn done<T>(&self, session: T) -> T {
        if let Some(bar) = &self.request.machine.progress {
            let total = self.request.found().sessions.len();
            bar.report(total.min(self.done.fetch_add(1, Ordering::Relaxed) + 1), total);
        }
        session
    }
}

impl Drop for Reading<'_> {
    fn drop(&mut self) {
        if let Some(bar) = &self.request.machine.progress {
            bar.finish();
        }
    }
}
