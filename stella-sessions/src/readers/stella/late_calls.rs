//! The calls that were recorded after their execution's end, or in one that has none.

use std::collections::HashMap;

use jiff::Timestamp;

use super::recording::Subject;
use super::tables;
use crate::reader::sqlite::{Cell, Transaction};

/// A time in SQLite's own form. Those sort as text, so that almost none is parsed.
type Sortable = [u8; 19];

/// When each execution ended, in the order of their ids.
#[derive(Debug, Default)]
pub(super) struct Ends(Vec<(i64, Sortable)>);

impl Ends {
    pub fn add(&mut self, execution: i64, finished: Cell<'_>) {
        self.0.extend(sortable(finished).map(|end| (execution, end)));
    }

    /// The time of the latest such call, for each session that has one.
    pub fn late_calls(&self, store: &Transaction<'_>) -> HashMap<Subject, Timestamp> {
        let mut late = HashMap::new();
        store.each(&tables::CALL_TIMES, &[], |[execution, at]| {
            let Some(execution) = execution.int::<i64>() else { return };
            if self.of(execution).zip(sortable(at)).is_some_and(|(end, at)| at <= end) {
                return;
            }
            let session =
                store.search(&tables::SESSION_OF, &[execution.into()], |[id]| id.string());
            let subject = session.map_or(Subject::Execution(execution), Subject::Session);
            if let Some(at) = at.time() {
                late.entry(subject).and_modify(|latest| *latest = at.max(*latest)).or_insert(at);
            }
        });
        late
    }

    fn of(&self, execution: i64) -> Option<Sortable> {
        let index = self.0.binary_search_by_key(&execution, |(id, _)| *id).ok()?;
        Some(self.0[index].1)
    }
}

fn sortable(time: Cell<'_>) -> Option<Sortable> {
    time.bytes()?.try_into().ok()
}
