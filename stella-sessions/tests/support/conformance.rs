//! What every reader must get right on a recording of its agent.
//!
//! ```ignore
//! let recording = Fixture::unpack("pi");
//! recording.check_records();
//! recording.check_contexts(|text| text.starts_with("<reminder>"));
//! assert!(recording.check_edits().contains(&"edits-1 VERSION".to_owned()));
//! ```

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;

use jiff::Timestamp;
use serde::Deserialize;
use stella_sessions::edits::{Content, Replay};
use stella_sessions::model::{Depth, EventKind, Fidelity, Session, Trigger, Turn};
use stella_sessions::reader;

use super::{Fixture, Totals, read_all};

impl Fixture {
    /// All the checks of the records that need no argument.
    pub fn check_records(&self) {
        self.check_laws();
        self.check_usage();
        self.check_turns(&[]);
        self.check_forks();
    }

    /// The laws hold, no byte changes, and every record is read and of a known type.
    pub fn check_laws(&self) {
        assert!(reader::check(&self.catalog()).unwrap() > 0, "{} has no session", self.name);
        for session in read_all(&self.catalog(), Depth::Full) {
            assert_eq!(session.problems, [], "{}", self.name);
            assert_eq!(session.lines.unknown, 0, "{}: {:?}", self.name, session.unknown_types);
        }
    }

    /// The usage is what is on disk: overall, by session and by model.
    pub fn check_usage(&self) {
        let sessions = read_all(&self.catalog(), Depth::Totals);
        assert_eq!(Totals::of(&sessions).unsplit(), self.totals(), "{}", self.name);
    }

    /// Each typed prompt is one turn of its session, in order, and no other turn has a prompt. The
    /// `lost` actions left no record. A slash command or a shell command need not have.
    pub fn check_turns(&self, lost: &[&str]) {
        let is_prose = |prompt: &String| !prompt.starts_with(['/', '!']);
        let sessions = read_all(&self.catalog(), Depth::Full);
        let mut typed = Vec::new();
        for action in self.turns().into_iter().filter(|action| !lost.contains(&&*action.turn)) {
            typed.extend(action.session.zip(action.prompt.filter(is_prose)));
        }
        typed.sort_by(|a, b| a.0.cmp(&b.0));
        let read = sessions.iter().flat_map(|session| {
            let prompts = session.own_turns().filter(|turn| turn.trigger == Trigger::Prompt);
            prompts.map(|turn| (session.id.clone(), turn.prompt.as_str().to_owned()))
        });
        assert_eq!(Vec::from_iter(read), typed, "{}", self.name);
    }

    /// No reply and no edit counts in two sessions.
    pub fn check_forks(&self) {
        let mut seen = HashSet::new();
        for session in read_all(&self.catalog(), Depth::Outline) {
            for event in session.own_events() {
                let name = match &event.kind {
                    EventKind::Call(call) => call.response_id.clone(),
                    EventKind::Edit(edit) => event.at.map(|at| format!("{at} {edit:?}")),
                    _ => None,
                };
                let is_new = name.clone().is_none_or(|name| seen.insert(name));
                assert!(is_new, "{}: {name:?} counts twice", self.name);
            }
        }
    }

    /// By replaying the recorded edits: no file is wrongly exact, and no action wrongly complete.
    /// It gives the exact files, each as `ACTION PATH`.
    pub fn check_edits(&self) -> Vec<String> {
        let (workspace, mut exact) = (self.home().join("shop"), Vec::new());
        let sessions = read_all(&self.catalog(), Depth::Full);
        for action in self.expected_json::<Vec<Changed>>("turns.json") {
            let session = sessions.iter().find(|it| Some(&it.id) == action.session.as_ref());
            let Some((session, turns)) = session.and_then(|it| Some((it, action.turns(it)?)))
            else {
                continue;
            };
            let (name, changes) = (&action.turn, replay(session, &workspace).turns(turns));
            for file in changes.files.iter().filter(|file| file.fidelity == Fidelity::Exact) {
                let truth = action.files.iter().find(|truth| truth.path == file.path);
                let truth = truth.map(|it| [it.blob_before.clone(), it.blob_after.clone()]);
                let blobs = [&file.before, &file.after].map(|side| blob_id(&workspace, side));
                assert_eq!(Some(blobs), truth, "{name}: {} is wrongly exact", file.path);
                exact.push(format!("{name} {}", file.path));
            }
            for truth in action.files.iter().filter(|_| changes.is_complete()) {
                let is_listed = changes.files.iter().any(|file| file.path == truth.path);
                assert!(is_listed, "{name} is wrongly complete without {}", truth.path);
            }
        }
        exact
    }
}

/// What one action truly changed.
#[derive(Deserialize)]
struct Changed {
    turn: String,
    session: Option<String>,
    prompt: Option<String>,
    started: Timestamp,
    ended: Timestamp,
    #[serde(default)]
    files: Vec<File>,
}

#[derive(Deserialize)]
struct File {
    path: String,
    blob_before: Option<String>,
    blob_after: Option<String>,
}

impl Changed {
    /// Its turns: by their times, or by its prompt if they have none.
    fn turns(&self, session: &Session) -> Option<std::ops::RangeInclusive<u32>> {
        let is_within = |turn: &&Turn| match turn.started_at {
            Some(at) => (self.started..=self.ended).contains(&at),
            None => Some(turn.prompt.as_str()) == self.prompt.as_deref(),
        };
        let numbers = Vec::from_iter(session.own_turns().filter(is_within).map(|it| it.number));
        Some(*numbers.first()?..=*numbers.last()?)
    }
}

/// The replay of `session`, from the last commit before it.
fn replay<'a>(session: &'a Session, workspace: &'a Path) -> Replay<'a> {
    let replay =
        Replay::new(session).with_workspace(workspace).with_blobs(|commit, path| {
            match git(workspace, &["cat-file", "blob", &format!("{commit}:{path}")]) {
                Some(bytes) => Content::Bytes(bytes.into()),
                None if git(workspace, &["cat-file", "-e", commit]).is_some() => Content::Absent,
                None => Content::Unknown,
            }
        });
    let until = session.started_at.map(|at| format!("--until=@{}", at.as_second()));
    match until.and_then(|until| git(workspace, &["rev-list", "-1", &until, "HEAD"])) {
        Some(commit) => replay.with_starting_commit(String::from_utf8(commit).unwrap().trim()),
        None => replay,
    }
}

fn blob_id(workspace: &Path, content: &Content) -> Option<String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content.bytes()?).unwrap();
    let id = git(workspace, &["hash-object", "--no-filters", file.path().to_str().unwrap()]);
    Some(String::from_utf8(id.unwrap()).unwrap().trim().to_owned())
}

fn git(workspace: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    let mut git = Command::new("git");
    git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    let output = git.current_dir(workspace).args(arguments).output().unwrap();
    output.status.success().then_some(output.stdout)
}
