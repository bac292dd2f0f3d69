//! What entered, left or changed.

use stella_sessions::context::{Message, Part, Role, Side};
use stella_sessions::model::{EventKind, Note, Session};
use stella_tendencies::tokens::Messages;

use crate::build::event;
use crate::support::*;

fn messages(session: &Session, index: usize, contexts: &mut Sent) -> Messages {
    let call = session.calls().nth(index).unwrap();
    Messages::of(&Side::of_call(call, contexts, Part::Messages), call, Part::Messages, contexts)
}

#[test]
fn each_message_that_differs_is_one_row() {
    let reads = [read("a", 400), read("b", 300), read("c", 200)];
    let events =
        [&[sent(1009, 0)], &reads[..], &[sent(2059, 0), summary("So far."), sent(1400, 0)]];
    let session = prompted(vec![events.concat()]);
    let user = |text| vec![Message::new(Role::User, text)];
    let [a, b, c] =
        [("a", 400), ("b", 300), ("c", 200)].map(|(it, size)| exchange(it, &content(size)));
    let spaced = exchange("c", &format!("  {}", content(200)));
    let mut contexts = Sent::default().with((1, 2), &[], [user("Task 1"), a, b, c].concat()).with(
        (1, 3),
        &[],
        [user("So far."), exchange("b", "[cleared]"), spaced].concat(),
    );
    let [old, new] = [1, 2].map(|index| messages(&session, index, &mut contexts));
    let lines = |ignores_space| {
        let rows = new.since(&old, ignores_space).into_iter();
        Vec::from_iter(rows.map(|it| {
            format!("{} {} {} {}", it.change.as_str(), it.kind.as_str(), it.label, it.tokens)
        }))
    };
    let mut expected = vec![
        "dropped tool_result read a 400",
        "changed tool_result read b 73",
        "changed tool_result read c 200",
        "dropped tool_input read a 50",
        "added summary So far. 27",
        "dropped prompt Task 1 9",
    ];
    assert_eq!(lines(false), expected);
    expected.remove(2);
    assert_eq!(lines(true), expected);
}

#[test]
fn a_reminder_at_the_end_of_a_result_is_in_that_messages_size() {
    let reminder = "r".repeat(370);
    let injected = event(EventKind::Injection(Note::new(reminder.clone().into())));
    let session = prompted(vec![vec![sent(9, 0), read("a", 400), injected, sent(559, 0)]]);
    let output = format!("{}\n\n{reminder}", content(400));
    let mut contexts = Sent::default().with((1, 2), &[], exchange("a", &output));
    let [old, new] = [0, 1].map(|index| messages(&session, index, &mut contexts));
    assert_eq!(Vec::from_iter(new.since(&old, false).iter().map(|row| row.tokens)), [500, 50]);
}

#[test]
fn a_stand_in_has_the_size_of_what_it_stands_for() {
    let events = [answered(9, 0, 2050), read("a", 100), sent(2159, 0), summary(""), sent(700, 0)];
    let session = prompted(vec![events.into()]);
    let stand_in = |text| vec![Message::new(Role::Assistant, text)];
    let mut contexts = Sent::default()
        .with((1, 2), &[], [stand_in("[reasoning]"), exchange("a", &content(100))].concat())
        .with((1, 3), &[], stand_in("[encrypted summary]"));
    let [old, new] = [1, 2].map(|index| messages(&session, index, &mut contexts));
    let rows = new.since(&old, false).into_iter().map(|row| (row.kind.as_str(), row.tokens));
    assert_eq!(Vec::from_iter(rows)[..2], [("reasoning", 2000), ("summary", 700)]);
}
