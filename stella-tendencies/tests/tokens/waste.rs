//! Each sort of waste, and that no dollar is in two rows.

use stella_sessions::context::{Message, Role};
use stella_sessions::model::{Event, History, Session, ToolKind, ToolOutcome};
use stella_tendencies::waste::{Findings, Options, Waste};

use crate::build::*;
use crate::support::*;

fn findings(session: &Session, mut contexts: Sent) -> Findings {
    Findings::of(session, &mut contexts, &prices(), &Options::default(), |_| true)
}

/// Each row as its kind, label, count, dollars and evidence.
fn lines(sessions: impl IntoIterator<Item = Findings>) -> Vec<String> {
    let rows = Waste::of(sessions).rows.into_iter().map(|row| {
        let evidence = Vec::from_iter(row.evidence.iter().map(ToString::to_string)).join(" ");
        let (kind, cost) = (row.kind.as_str(), row.cost_usd.unwrap().dollars());
        format!("{kind} {} x{} ${cost} {evidence}", row.label, row.count)
    });
    rows.collect()
}

fn of_turn(events: Vec<Event>) -> Vec<String> {
    lines([findings(&prompted(vec![events]), Sent::default())])
}

#[test]
fn a_file_counts_when_read_again_unchanged_and_still_held() {
    let first = || vec![sent(1009, 0), read("a", 400), sent(1459, 1009)];
    let again =
        of_turn([first(), vec![read("a", 400), sent(1909, 1459), sent(1909, 1909)]].concat());
    assert_eq!(again, ["reread a x1 $0.0054 s:1:3 s:1:2"]);
    let changed = vec![read("a", 401), sent(1910, 1459)];
    let compacted = vec![summary("So far."), sent(1010, 1000), read("a", 400), sent(1460, 1010)];
    for rest in [changed, compacted] {
        assert_eq!(of_turn([first(), rest].concat()), [""; 0]);
    }
}

#[test]
fn a_miss_takes_its_premium_and_the_result_that_it_sent_again_only_a_read() {
    let rows = of_turn(vec![
        sent(1009, 0),
        read("a", 20_000),
        sent(21_059, 1009),
        sent(21_059, 1059).second(900),
    ]);
    assert_eq!(
        rows,
        ["oversized_result read a x2 $0.27 s:1:2", "cache_miss expired x1 $0.23 s:1:3"]
    );
}

#[test]
fn a_rewound_call_counts_whole_and_only_there() {
    let rewound = vec![sent(1000, 0), read("a", 20_000), answered(21_000, 0, 100)];
    let mut session = prompted(vec![rewound, vec![sent(1000, 0)]]);
    session.turns[0].history = History::Abandoned;
    assert_eq!(lines([findings(&session, Sent::default())]), ["rewound Task 1 x1 $0.28 s:1"]);
}

#[test]
fn loops_and_failures_count_from_their_second_call() {
    let steps = |tools: &[Event]| {
        of_turn(tools.iter().flat_map(|it| [sent(1000, 1000), it.clone()]).collect())
    };
    let [make, ls] = ["make", "ls"].map(|command| ran(command, ToolOutcome::Ok, "same"));
    let failed = ["a", "b", "c", "c", "c"].map(|command| ran(command, ToolOutcome::Failed, "no"));
    assert_eq!(
        steps(&[make.clone(), ls.clone(), make.clone(), ls]),
        ["loop sh make x2 $0.002 s:1:3 s:1:4"]
    );
    let both = ["loop sh c x2 $0.002 s:1:4 s:1:5", "failure_run sh b x2 $0.002 s:1:2 s:1:3"];
    assert_eq!(steps(&failed), both);
    assert_eq!(steps(&failed[..2]), [""; 0]);
    assert_eq!(steps(&vec![make.with_tool(|tool| tool.kind = ToolKind::Wait); 4]), [""; 0]);
}

#[test]
fn a_tool_or_a_server_is_unused_only_if_no_session_called_it() {
    let tools = ["plan", "mcp__db__query", "mcp__db__list", "mcp__web__get", "mcp__web__put"];
    let calling = |name| {
        let events = vec![sent(600, 600), tool(name, ToolOutcome::Ok), sent(650, 650)];
        let system = vec![Message::new(Role::System, "s".repeat(370))];
        findings(&prompted(vec![events]), Sent::default().with((1, 1), &tools, system))
    };
    assert_eq!(
        lines([calling("mcp__web__get"), calling("plan")]),
        ["unused_server db x4 $0.0008 s:1:1", "unused_tool mcp__web__put x4 $0.0004 s:1:1"],
    );
}
