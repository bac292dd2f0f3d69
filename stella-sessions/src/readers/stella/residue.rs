//! What a session left behind.

use std::cmp::Reverse;
use std::collections::HashMap;

use jiff::Timestamp;

use super::recording::Subject;
use super::tables;
use crate::model::{Citation, Lesson, MemoryWrite, PullRequest, Residue, Task, ToolOutcome, Turn};
use crate::reader::sqlite::Transaction;

/// The lessons of each execution and the pull requests of each session. Their tables have no
/// index for that, so they are read once for all sessions.
#[derive(Default)]
struct Unindexed {
    lessons: HashMap<i64, Vec<Lesson>>,
    pull_requests: HashMap<String, Vec<PullRequest>>,
}

impl Unindexed {
    fn read(store: &Transaction<'_>) -> Self {
        let mut all = Self::default();
        store.each(&tables::LESSONS, &[], |[execution, kind, content, domains, second]| {
            let Some(execution) = execution.int() else { return };
            all.lessons.entry(execution).or_default().push(Lesson {
                kind: kind.text().into_owned(),
                content: content.text().into_owned(),
                domains: serde_json::from_str(&domains.text()).unwrap_or_default(),
                at: second.int().and_then(|second| Timestamp::from_second(second).ok()),
                ..Lesson::default()
            });
        });
        store.each(
            &tables::PULL_REQUESTS,
            &[],
            |[session, url, number, status, ci_status, updated]| {
                let Some(session) = session.string() else { return };
                all.pull_requests.entry(session).or_default().push(PullRequest {
                    url: url.text().into_owned(),
                    number: number.int(),
                    status: status.string(),
                    ci_status: ci_status.string(),
                    updated_at: updated.time_ms(),
                });
            },
        );
        all
    }
}

/// The residue of the session that has these turns.
pub(super) fn read(store: &Transaction<'_>, subject: &Subject, turns: &[Turn]) -> Residue {
    let unindexed = store.derived(Unindexed::read);
    let mut residue = Residue::default();
    for (turn, number) in turns.iter().zip(1..) {
        let Some(execution) = turn.execution else { continue };
        let lessons = unindexed.lessons.get(&execution).into_iter().flatten();
        residue.lessons.extend(lessons.map(|lesson| Lesson { turn: number, ..lesson.clone() }));
        residue.memory_writes.extend(memory_writes(turn, number));
        store.each(&tables::CITATIONS, &[execution.into()], |[memory, score, truthful]| {
            residue.citations.push(Citation {
                memory_id: memory.text().into_owned(),
                useful_score: score.int(),
                truthful: truthful.flag().unwrap_or(true),
            });
        });
    }
    residue.lessons.reverse();
    residue.lessons.sort_by_key(|lesson| Reverse(lesson.at));
    if let Subject::Session(id) = subject {
        residue.tasks = tasks(store, id);
        residue.pull_requests = unindexed.pull_requests.get(id).cloned().unwrap_or_default();
        residue.pull_requests.sort_by(|a, b| (b.updated_at, &a.url).cmp(&(a.updated_at, &b.url)));
    }
    residue
}

/// Gives turns the numbers of their marks in the work journal, where the store has them.
pub(super) fn link_journal_turns(store: &Transaction<'_>, session: &str, turns: &mut [Turn]) {
    store.each(&tables::JOURNAL_TURNS, &[session.into()], |[execution, number]| {
        if let Ok(index) = turns.binary_search_by_key(&execution.int(), |turn| turn.execution) {
            turns[index].journal_turn = number.int();
        }
    });
}

fn memory_writes(turn: &Turn, number: u32) -> impl Iterator<Item = MemoryWrite> {
    let saves = turn
        .tools()
        .filter(|(_, tool)| tool.name == "save_memory" && tool.outcome == ToolOutcome::Ok);
    saves.map(move |(event, tool)| MemoryWrite {
        turn: number,
        slug: (!tool.subject.is_empty()).then(|| tool.subject.as_str().to_owned()),
        at: event.at,
    })
}

fn tasks(store: &Transaction<'_>, session: &str) -> Vec<Task> {
    let mut tasks = store.collect(
        &tables::TASKS,
        &[session.into()],
        |[id, subject, status, owner, updated]| {
            Some(Task {
                id: id.text().into_owned(),
                subject: subject.text().into_owned(),
                status: status.text().into_owned(),
                owner: owner.string(),
                updated_at: updated.time_ms(),
            })
        },
    );
    // Ids are decimal numbers, so the shorter is the smaller.
    tasks.sort_by(|a, b| (a.id.len(), &a.id).cmp(&(b.id.len(), &b.id)));
    tasks
}
