//! The replay against the true changes of real agents' turns.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use jiff::Timestamp;
use serde::Deserialize;
use stella_sessions::edits::{Changes, Content, Replay};
use stella_sessions::model::{Depth, Fidelity, Session, ToolKind, ToolOutcome, Turn};

use crate::support::{Fixture, read_all};

#[derive(Deserialize)]
struct Action {
    turn: String,
    session: Option<String>,
    started: Timestamp,
    ended: Timestamp,
    #[serde(default)]
    files: Vec<TrueChange>,
}

#[derive(Deserialize)]
struct TrueChange {
    path: String,
    added: u64,
    removed: u64,
    blob_before: Option<String>,
    blob_after: Option<String>,
}

fn git(workspace: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    let mut git = Command::new("git");
    git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    let output = git.current_dir(workspace).args(arguments).output().unwrap();
    output.status.success().then_some(output.stdout)
}

fn blob(workspace: &Path, commit: &str, path: &str) -> Content {
    match git(workspace, &["cat-file", "blob", &format!("{commit}:{path}")]) {
        Some(bytes) => Content::Bytes(bytes.into()),
        None if git(workspace, &["cat-file", "-e", commit]).is_some() => Content::Absent,
        None => Content::Unknown,
    }
}

fn blob_id(workspace: &Path, content: &Content) -> Option<String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content.bytes()?).unwrap();
    let id = git(workspace, &["hash-object", "--no-filters", file.path().to_str().unwrap()]);
    Some(String::from_utf8(id.unwrap()).unwrap().trim().to_owned())
}

/// The replay of `session`, told of the last commit before it if it names none.
fn replay<'a>(session: &'a Session, workspace: &'a Path) -> Replay<'a> {
    let until = format!("--until=@{}", session.started_at.unwrap().as_second());
    let commit = git(workspace, &["rev-list", "-1", &until, "HEAD"]).unwrap();
    Replay::new(session)
        .with_workspace(workspace)
        .with_blobs(|commit, path| blob(workspace, commit, path))
        .with_starting_commit(String::from_utf8(commit).unwrap().trim())
}

/// Whether a shell command of these turns, and no editing tool, is what changed `path`.
fn is_by_shell(turns: &[&Turn], path: &str) -> bool {
    let mut tools = turns.iter().flat_map(|turn| turn.tools()).map(|(_, tool)| tool);
    turns.iter().any(|turn| turn.prompt.as_str().contains(&format!("> {path}")))
        || tools.any(|tool| {
            let command = tool.subject.as_str();
            (tool.kind, tool.outcome) == (ToolKind::Shell, ToolOutcome::Ok)
                && command.contains(path)
                && ["sed -i", "rm ", "printf", "echo"]
                    .iter()
                    .any(|start| command.starts_with(start))
        })
}

/// Checks one action's changes, and gives the paths that are exact.
fn check(action: &Action, turns: &[&Turn], changes: &Changes, workspace: &Path) -> Vec<String> {
    let name = &action.turn;
    let mut truths: HashMap<_, _> = action.files.iter().map(|file| (&file.path, file)).collect();
    let mut exact = Vec::new();
    for file in &changes.files {
        let path = &file.path;
        let truth = truths.remove(path).unwrap_or_else(|| panic!("{name} did not change {path}"));
        let ids = (blob_id(workspace, &file.before), blob_id(workspace, &file.after));
        let is_true = ids == (truth.blob_before.clone(), truth.blob_after.clone());
        println!("  {name} {path}: {:?}, true: {is_true}", file.doubt);
        if file.fidelity == Fidelity::Exact {
            assert!(is_true, "{name}: {path} is wrongly exact");
            exact.push(format!("{name} {path}"));
        }
        let sides = [&file.before, &file.after].map(|side| side.bytes().unwrap_or_default());
        let diff = stella_diff::unified_diff_bytes(sides[0], sides[1], 0);
        let counts = file.line_counts.unwrap_or((diff.added as u64, diff.removed as u64));
        assert_eq!(counts, (truth.added, truth.removed), "{name}: lines of {path}");
    }
    for path in truths.keys() {
        assert!(is_by_shell(turns, path), "{name}: the edit of {path} is missing");
        assert!(!changes.is_complete(), "{name} is wrongly complete");
    }
    let ran_no_tool_but_edits = turns.iter().flat_map(|turn| turn.tools()).all(|(_, tool)| {
        matches!(tool.kind, ToolKind::Edit | ToolKind::Read) || tool.outcome == ToolOutcome::Denied
    });
    if ran_no_tool_but_edits && !changes.files.is_empty() {
        assert_eq!(changes.why_incomplete(), None, "{name}");
    }
    exact
}

/// Checks every action of a recording, and that at least `proved` files are exact, with `required`
/// among them.
fn conforms(recording: &str, proved: usize, required: &[&str]) {
    let fixture = Fixture::unpack(recording);
    let workspace = fixture.home().join("shop");
    let sessions = read_all(&fixture.catalog(), Depth::Full);
    let (mut exact, mut listed) = (Vec::new(), 0);
    for action in fixture.expected_json::<Vec<Action>>("turns.json") {
        let session = sessions.iter().find(|session| Some(&session.id) == action.session.as_ref());
        let is_within = |turn: &&Turn| {
            turn.started_at.is_some_and(|at| (action.started..=action.ended).contains(&at))
        };
        let turns: Vec<&Turn> =
            session.into_iter().flat_map(Session::own_turns).filter(is_within).collect();
        let (Some(session), Some(first), Some(last)) = (session, turns.first(), turns.last())
        else {
            // A rewind of files leaves no record.
            assert!(action.files.is_empty() || action.turn.ends_with("rewind"), "{}", action.turn);
            continue;
        };
        let changes = replay(session, &workspace).turns(first.number..=last.number);
        listed += changes.files.len();
        let is_proved = changes.files.iter().all(|file| file.fidelity == Fidelity::Exact);
        if changes.is_complete() && is_proved && !changes.files.is_empty() {
            println!("  {} is complete and exact", action.turn);
        }
        exact.extend(check(&action, &turns, &changes, &workspace));
    }
    println!("{recording}: {} of {listed} files are exact", exact.len());
    assert!(exact.len() >= proved, "only these are exact: {exact:?}");
    for file in required {
        assert!(exact.iter().any(|exact| exact == file), "{file} is not exact");
    }
}

const CREATED: &[&str] = &[
    "edits-1 docs/価格 表.md",
    "edits-5 CHANGELOG.md",
    "tools-1 tests/test_cart.py",
    "killed-1 NOTES.md",
];
const CHECKPOINTED: &[&str] = &[
    "live-1 data/prices.csv",
    "live-1 docs/hours.md",
    "live-1 docs/menú.md",
    "live-6 docs/hours.md",
];

#[test]
#[ignore = "needs the recordings"]
fn claude_code() {
    let required = [CREATED, CHECKPOINTED, &["fork-1 src/discount.py"]].concat();
    conforms("claude-code", 15, &required);
    conforms("claude-code/older/2.1.112", 15, &required);
    conforms("claude-code/older/2.0.77", 15, &required);
    conforms("claude-code/older/1.0.128", 9, CREATED);
}

#[test]
#[ignore = "needs the recordings"]
fn codex() {
    conforms("codex", 8, &[]);
    conforms("codex/older/0.140.0", 7, &[]);
    conforms("codex/older/0.63.0", 9, &[]);
}

#[test]
#[ignore = "needs the recordings"]
fn gemini_cli() {
    conforms("gemini-cli", 6, &["edits-3 tests/test_cart.py", "killed-1 NOTES.md"]);
}
