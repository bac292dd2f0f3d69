//! Prints the patch of one Stella turn. `stella-sessions` says which files each turn reported, and
//! `stella-journal` finds their bytes.
//!
//! ```sh
//! cargo run -p inspect-examples --bin turn-patch -- examples/home 1
//! ```

use std::error::Error;

use stella_journal::{FileReport, Journal, TurnReport};
use stella_sessions::model::{ChangeKind, Depth, EventKind, FileChange, FileHistory, Turn};
use stella_sessions::{Catalog, Environment, Scope};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [home, execution] = &arguments[..] else {
        return Err("usage: turn-patch HOME EXECUTION".into());
    };
    let execution: i64 = execution.parse()?;

    let found = Catalog::new(Environment::at(home)).discover(&Scope::All);
    let holder = found.newest_first().into_iter().find(|s| s.executions.contains(&execution));
    let session = holder.ok_or("no session has that execution")?.read(Depth::Outline);
    let FileHistory::Journal(git_dir) = &session.file_history else {
        return Err("the workspace has no journal".into());
    };
    let journal = Journal::open(git_dir)?.ok_or("the journal is missing")?;

    let reports: Vec<TurnReport<'_>> = session.turns.iter().map(report).collect();
    let timeline = journal.timeline(&session.id, &reports).whole()?;
    let turns = session.turns.iter().zip(timeline);
    for (_, found) in turns.filter(|(turn, _)| turn.execution == Some(execution)) {
        for change in &found.changes {
            for patch in journal.patch(change, 3)? {
                patch.write_to(std::io::stdout())?;
            }
        }
    }
    Ok(())
}

/// The files are all that a current journal needs to know of a turn.
fn report(turn: &Turn) -> TurnReport<'_> {
    let mut report = TurnReport::default();
    for event in &turn.events {
        if let EventKind::FileChange(change) = &event.kind {
            report.files.push(file(change));
        }
    }
    report
}

fn file(change: &FileChange) -> FileReport<'_> {
    let kind = match change.kind {
        ChangeKind::Added => stella_journal::ChangeKind::Added,
        ChangeKind::Deleted => stella_journal::ChangeKind::Deleted,
        _ => stella_journal::ChangeKind::Modified,
    };
    let mut file = FileReport::new(&change.path, kind);
    file.blobs = change.blobs.as_ref().map(|(old, new)| (old.as_str(), new.as_str()));
    file
}
