//! What the tests of editors share, and the comparison with real people's files.

use rusqlite::Connection;
use stella_sessions::model::{Call, Depth, EventKind, Fact, Session, ToolOutcome, Trigger};
use stella_sessions::{Scope, reader};

use crate::support::{Fixture, Home, read_all};

pub fn database(home: &Home, file: &str, schema: &str) -> Connection {
    let database = Connection::open(home.write(file, "")).unwrap();
    database.execute_batch(schema).unwrap();
    database
}

/// The ids of the listed sessions, in order.
pub fn listed(home: &Home) -> Vec<String> {
    let found = home.catalog().discover(&Scope::All).sessions.into_iter();
    let mut ids = Vec::from_iter(found.filter(|it| it.listed).map(|it| it.id));
    ids.sort();
    ids
}

pub fn workspace(session: &Session) -> Option<&str> {
    session.workspace.as_deref()?.to_str()
}

pub fn prompts(session: &Session) -> Vec<&str> {
    let typed = session.own_turns().filter(|turn| turn.trigger == Trigger::Prompt);
    typed.map(|turn| turn.prompt.as_str()).collect()
}

pub fn calls(session: &Session) -> Vec<&Call> {
    session.own_events().filter_map(|event| event.call()).collect()
}

pub fn tools(session: &Session) -> Vec<(&str, ToolOutcome)> {
    let tools = session.own_events().filter_map(|event| event.tool());
    tools.map(|tool| (tool.name.as_str(), tool.outcome)).collect()
}

pub fn replies(session: &Session) -> Vec<&str> {
    let replies = session.own_events().filter_map(|event| match &event.kind {
        EventKind::Reply(note) => Some(note.text.as_str()),
        _ => None,
    });
    replies.collect()
}

/// Each edit as `path: what it did`, with the file before it if that is recorded.
pub fn edits(session: &Session) -> Vec<String> {
    use stella_sessions::model::{EditAction as Action, FileText};
    let whole = |file: &FileText| match file {
        FileText::Verbatim(it) | FileText::Folded(it) | FileText::Decoded(it) => {
            it.as_str().to_owned()
        }
        _ => unreachable!(),
    };
    let edits = session.own_events().filter_map(|event| {
        let EventKind::Edit(edit) = &event.kind else { return None };
        let what = match &edit.action {
            Action::Write { content, .. } => format!("write {}", whole(content)),
            Action::Replace { old, new, .. } => format!("{} to {}", old.as_str(), new.as_str()),
            Action::Hunks { hunks } => hunks.as_str().to_owned(),
            other => format!("{other:?}"),
        };
        let before = edit.before.as_ref().map(|before| format!(" over {}", whole(before)));
        Some(format!("{}: {what}{}", edit.path.display(), before.unwrap_or_default()))
    });
    edits.collect()
}

pub fn credits(session: &Session) -> Vec<Option<f64>> {
    calls(session).iter().map(|call| call.credits.map(|credits| credits.amount)).collect()
}

pub fn context_sizes(session: &Session) -> Vec<u64> {
    calls(session).iter().filter_map(|call| Some(call.context_tokens?.get())).collect()
}

#[test]
#[ignore = "needs the recordings"]
fn conformance_real_files_give_the_counts_that_were_taken_by_other_means() {
    let recording = Fixture::unpack("public-editors");
    assert_eq!(reader::check(&recording.catalog()), Ok(15));
    let all = read_all(&recording.catalog(), Depth::Full);
    let of = |agent: &str, start: &str| {
        Vec::from_iter(all.iter().filter(|it| it.agent.name == agent && it.id.starts_with(start)))
    };
    // Sessions, prompts, calls and tool calls. What `/rewind` copied counts once. Cursor's editor
    // made ten calls that asked for tools, and two that only answered.
    for (agent, start, counts) in [
        ("cursor", "00812842", [1, 2, 12, 19]),
        ("cursor", "00000000", [2, 2, 17, 17]),
        ("kiro", "", [9, 11, 21, 10]),
        ("vscode", "331fed7f", [1, 3, 5, 2]),
        ("vscode", "7de89a80", [1, 2, 4, 2]),
        ("windsurf", "", [1, 4, 5, 18]),
    ] {
        let each = |it: &&Session| [1, prompts(it).len(), calls(it).len(), tools(it).len()];
        let add = |sum: [usize; 4], more: [usize; 4]| std::array::from_fn(|at| sum[at] + more[at]);
        assert_eq!(of(agent, start).iter().map(each).fold([0; 4], add), counts, "{agent} {start}");
    }
    for session in &all {
        assert_eq!((&session.problems[..], session.lines.unknown), (&[][..], 0), "{}", session.id);
        assert!(!session.records.has(Fact::Usage) && crate::spent(session).is_empty());
    }
    let charged = Vec::from_iter(of("kiro", "").into_iter().flat_map(credits).flatten());
    assert_eq!(
        (charged.len(), format!("{:.6}", charged.iter().sum::<f64>())),
        (8, "0.145545".into())
    );
    assert_eq!(of("kiro", "08c7f033")[0].forked_from, Some(of("kiro", "8799deca")[0].id.clone()));
    assert_eq!(context_sizes(of("vscode", "7de89a80")[0]), [9723, 9948]);
    assert_eq!(context_sizes(of("cursor", "00812842")[0]), [23_050, 59_459]);
    assert_eq!(edits(of("windsurf", "")[0]).len(), 2);
    assert!(of("cursor", "00000000").into_iter().all(|session| edits(session).is_empty()));
    // A person added these lines after Cursor took its original, and before the edit.
    let [edit] = &edits(of("cursor", "00812842")[0])[..] else { panic!() };
    assert!(edit.split_once(" over ").unwrap().1.contains("let bubble_created_at ="));
}
