//! Going back in a conversation.

use super::{Builder, Place, Tip};
use crate::model::Call;

/// A record that later ones can name.
#[derive(Clone, Debug)]
pub(super) struct Mark {
    before: Tip,
    /// Known once the next record starts.
    after: Tip,
    /// The first entry of the log that can be its own.
    pub first_entry: usize,
    pub call: Option<Place>,
}

impl Builder {
    /// Names the record that is described next, so that a later one can go back to it. It is
    /// `false`, and does nothing, if this conversation has had that `id` already.
    pub fn mark(&mut self, id: &str) -> bool {
        let key = self.key(id);
        if self.mark_by_id.contains_key(&key) {
            return false;
        }
        self.close_mark();
        let tip = self.current().tip;
        let first_entry = self.log.as_ref().map_or(0, |log| log.len());
        self.current().mark = Some(self.marks.len());
        self.mark_by_id.insert(key, self.marks.len());
        self.marks.push(Mark { before: tip, after: tip, first_entry, call: None });
        true
    }

    /// Whether this conversation has had the [mark](Self::mark) `id`.
    pub fn is_marked(&self, id: &str) -> bool {
        self.mark_named(id).is_some()
    }

    /// The call that the [marked](Self::mark) record described, for a record that updates it.
    pub fn call_of(&mut self, id: &str) -> Option<&mut Call> {
        self.call_at(self.marks[self.mark_named(id)?].call?)
    }

    /// Goes on from just after the [marked](Self::mark) record `parent`, or with `None` from an
    /// empty conversation. A parent that is not known changes nothing.
    ///
    /// The turns that the conversation does not hold in the end are abandoned, and still count.
    pub fn follow(&mut self, parent: Option<&str>) {
        self.close_mark();
        match parent.map(|id| self.mark_named(id)) {
            Some(Some(mark)) => self.go_to(self.marks[mark].after),
            Some(None) => {}
            None => self.go_to(Tip::default()),
        }
    }

    /// As [`follow`](Self::follow), but goes on from just before the record `id`.
    pub fn rewind_to(&mut self, id: &str) {
        if let Some(mark) = self.mark_named(id) {
            self.close_mark();
            self.go_to(self.marks[mark].before);
        }
    }

    pub(super) fn mark_named(&self, id: &str) -> Option<usize> {
        self.mark_by_id.get(&self.key(id)).copied()
    }

    fn close_mark(&mut self) {
        if let Some(mark) = self.current().mark.take() {
            self.marks[mark].after = self.current().tip;
        }
    }

    fn go_to(&mut self, mut tip: Tip) {
        if self.unsent {
            tip.context = self.current().tip.context;
        }
        let thread = self.current();
        if tip.turn != thread.tip.turn {
            thread.is_running = false;
        }
        if tip.context != thread.tip.context {
            thread.reply = None;
        }
        thread.tip = tip;
    }
}
