use std::sync::Arc;

use proptest::prelude::*;
use stella_sessions::model::Trigger::Prompt;
use stella_sessions::model::{Agent, Outcome, ToolOutcome};
use stella_sessions::reader::{Builder, Reader, Violation, check};
use stella_sessions::{Environment, Found, Scope, SessionRef};

use crate::support::{Home, repeatable};
use crate::{AGENT, found, second};

#[derive(Debug)]
struct One(SessionRef);

impl Reader for One {
    fn agent(&self) -> &'static Agent {
        &AGENT
    }

    fn discover(&self, _: &Environment, _: &Scope) -> Found {
        let mut found = Found::default();
        found.sessions.push(self.0.clone());
        found
    }
}

fn checked(home: &Home, session: SessionRef) -> Result<usize, Violation> {
    check(&home.catalog().with_agents(|_| false).with_reader(One(session)))
}

#[test]
fn a_reader_that_breaks_a_law_is_told_which() {
    let home = Arc::new(Home::new());
    let shallow = found(|out| out.details(|out| _ = out.call()));
    assert!(checked(&home, shallow).unwrap_err().law.starts_with("Totals differs from Full"));
    let its_own = Arc::clone(&home);
    let writing = found(move |_| _ = its_own.write("index", ""));
    assert_eq!(checked(&home, writing).unwrap_err().law, "reading changed a file");
}

fn describe(out: &mut Builder, steps: &mut dyn Iterator<Item = &(u8, String, i64)>) {
    while let Some((step, id, time)) = steps.next() {
        out.at(second(*time));
        match step {
            0 | 1 => out.turn(Prompt, &**id),
            2 | 3 => _ = out.call(),
            4 => _ = out.side_call("side"),
            5 => _ = out.tool(id, "task", "{}"),
            6 => _ = out.result(id, ToolOutcome::Ok, "done"),
            7 => out.end(Outcome::Completed),
            8 => _ = out.mark(id),
            9 => out.follow(Some(id)),
            10 => out.rewind_to(id),
            11 => out.inherited(time % 2 == 0),
            12 => _ = out.compaction("so far", Some(id)),
            13 => out.injection("", "note"),
            14 => out.reply("text"),
            15 => out.rewrite(id, ""),
            _ => _ = out.sub_agent(id, Some(id), |out| describe(out, &mut steps.take(4))),
        }
    }
}

proptest! {
    #![proptest_config(repeatable(400))]

    #[test]
    fn whatever_is_described_keeps_the_laws_and_every_call(
        steps in prop::collection::vec((0..18u8, "[a-c]", 0..9i64), 0..30),
    ) {
        let calls = steps.iter().filter(|(step, ..)| (2..=4).contains(step)).count();
        let session = found(move |out| describe(out, &mut steps.iter()));
        let read = session.read(stella_sessions::model::Depth::Totals);
        let events = read.turns.iter().flat_map(|turn| &turn.events).chain(&read.loose_events);
        prop_assert_eq!(events.filter(|event| event.call().is_some()).count(), calls);
        prop_assert_eq!(checked(&Home::new(), session), Ok(1));
    }
}
