//! The recordings of real agents, followed as they are written again line by line.

use std::fs;

use stella_sessions::Scope;
use stella_sessions::follow::{Follower, Update};
use stella_sessions::model::{Depth, Event, Session};

use crate::follow::append;
use crate::support::{Fixture, skeleton};

/// The calls and the finished tool calls among `events`.
fn work<'a>(events: impl Iterator<Item = &'a Event>) -> (usize, Vec<&'a str>) {
    let events: Vec<_> = events.collect();
    let finished = events.iter().filter_map(|it| it.tool()).filter(|it| it.finished_at.is_some());
    let mut tools: Vec<_> = finished.map(|tool| &*tool.id).collect();
    tools.sort_unstable();
    (events.iter().filter_map(|it| it.call()?.usage).count(), tools)
}

fn events(session: &Session) -> impl Iterator<Item = &Event> {
    session.turns.iter().flat_map(|turn| &turn.events)
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn following_gives_what_a_whole_read_does_and_mostly_saves_one() {
    let (mut looks, mut whole_reads) = (0, 0);
    for name in ["claude-code/older/2.1.112", "codex", "codex/older/0.63.0", "gemini-cli", "pi"] {
        let fixture = Fixture::unpack(name);
        let catalog = fixture.catalog();
        for found in catalog.discover(&Scope::All).sessions {
            let whole = found.read(Depth::Full);
            let [file] = found.files() else { continue };
            if whole.forked_from.is_some() || file.extension().is_none_or(|it| it != "jsonl") {
                continue;
            }
            let text = fs::read(file).unwrap();
            fs::write(file, "").unwrap();
            let mut follower = Follower::new(catalog.clone(), found.clone()).starting_at(1);
            let mut given = Vec::new();
            for line in text.split_inclusive(|&byte| byte == b'\n') {
                append(file, line);
                looks += 1;
                given.extend(follower.poll().unwrap().into_iter().filter_map(
                    |update| match update {
                        Update::Event { event, .. } => Some(*event),
                        _ => None,
                    },
                ));
            }
            whole_reads += follower.whole_reads();
            assert_eq!(skeleton(follower.session()), skeleton(&whole), "{name} {}", found.id);
            let ((calls, tools), (all_calls, all_tools)) =
                (work(given.iter()), work(events(&whole)));
            assert_eq!(tools, all_tools, "{name} {}", found.id);
            // The last call of a turn that was killed may never settle.
            let is_open = whole.turns.last().is_some_and(|turn| turn.outcome.is_none());
            assert!(calls == all_calls || is_open && calls + 1 == all_calls, "{name} {}", found.id);
        }
    }
    // Many of these sessions are too short to leave anything out of.
    assert!(whole_reads < looks * 2 / 3, "{whole_reads} whole reads in {looks} looks");
}
