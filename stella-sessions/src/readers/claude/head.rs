//! What a transcript says without being read whole: at its two ends, and to a plain search.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use memchr::memmem;

use super::key::Key;
use super::record::{Kind, Reach, Record};
use super::residue::Labels;
use super::utterance::WARM_UP;
use crate::Problem;
use crate::model::LineTally;
use crate::records::scan::Scanner;
use crate::records::{Lines, last_lines};

/// The start of a transcript, up to its first message.
#[derive(Debug, Default)]
pub(super) struct Head {
    pub session_id: Option<String>,
    pub cwd: Option<PathBuf>,
    /// The `gitBranch` of its first message that has one, which can be empty.
    pub git_branch: Option<String>,
    /// Whether it has a message with the fields that only Claude Code writes.
    pub is_unmistakable: bool,
    /// Whether it has any message.
    pub has_messages: bool,
    /// Whether it has a message that is not a sub-agent's.
    pub has_conversation: bool,
    /// The identity of its first message, which a copy shares, and that message's time.
    pub first: Option<Key>,
    pub first_at: Option<Timestamp>,
    /// When its first prompt was queued, if that is written before any message.
    pub queued_at: Option<Timestamp>,
    /// When it ended, if it is only a warm-up and its answer. Those outnumber all other files.
    pub ended_at: Option<Timestamp>,
    pub labels: Labels,
    /// What could not be read, if no message could.
    pub problems: Vec<Problem>,
}

impl Head {
    pub fn read(path: &Path) -> Result<Self, Problem> {
        let (mut lines, mut head) = (Lines::open(path)?, Self::default());
        let wants_conversation = sub_agent_id(path).is_none();
        while let Some(line) = lines.next_line() {
            let Some(Some(is_warm_up)) = Record::read(line, Reach::Messages, |record| {
                head.take(record);
                let is_placed = head.cwd.is_some() || record.kind == Kind::Assistant;
                let mut texts = record.message.blocks.iter().map(|block| block.text.word());
                (is_placed && (head.has_conversation || !wants_conversation))
                    .then(|| texts.any(|text| text == WARM_UP.as_bytes()))
            }) else {
                continue;
            };
            head.ended_at = is_warm_up.then(|| sole_answer_at(&mut lines)).flatten();
            return Ok(head);
        }
        if !head.has_messages {
            lines.finish(&mut LineTally::default(), &mut head.problems);
        }
        Ok(head)
    }

    fn take(&mut self, record: &Record<'_>) {
        match record.kind {
            Kind::QueueOperation if self.queued_at.is_none() && !self.has_messages => {
                self.queued_at = record.line.get("timestamp").timestamp();
            }
            Kind::Label => self.labels.take(record),
            kind if kind.is_message() => self.take_message(record),
            _ => {}
        }
    }

    fn take_message(&mut self, record: &Record<'_>) {
        if !self.has_messages || !self.has_conversation && !record.on_sidechain() {
            (self.first, self.first_at) = (record.identity(), record.at);
        }
        self.has_messages = true;
        self.has_conversation |= !record.on_sidechain();
        // Other agents borrow the envelope, and put `parts` where this one has `content`.
        self.is_unmistakable |= record.uuid.is_present()
            && (record.session_id.is_present() || record.is_sidechain.is_some())
            && (record.message.role.is_present() || record.is_system("compact_boundary"))
            && !record.message.has_parts;
        self.session_id = self.session_id.take().or_else(|| record.session_id.string());
        self.git_branch =
            self.git_branch.take().or_else(|| record.git_branch.text().map(String::from));
        self.cwd = self.cwd.take().or_else(|| record.cwd.string().map(PathBuf::from));
    }
}

/// The time of the next line, if it is a finished reply and the last line.
fn sole_answer_at(lines: &mut Lines) -> Option<Timestamp> {
    let reply = Record::parse(lines.next_line()?.bytes, Reach::Messages)?;
    let is_answer =
        reply.kind == Kind::Assistant && reply.message.stop_reason.word() == b"end_turn";
    reply.at.filter(|_| is_answer).filter(|_| lines.next_line().is_none())
}

/// The id in the name of a sub-agent's transcript.
pub(super) fn sub_agent_id(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()?.strip_prefix("agent-")?.strip_suffix(".jsonl")
}

/// The time of a transcript's last message.
pub(super) fn last_message_at(path: &Path) -> Option<Timestamp> {
    last_lines(path, |line| {
        Record::parse(line, Reach::Messages).filter(|record| record.kind.is_message())?.at
    })
}

/// The session that a transcript's last message names.
pub(super) fn last_session_id(path: &Path) -> Option<String> {
    last_lines(path, |line| {
        Record::parse(line, Reach::Messages).filter(|r| r.kind.is_message())?.session_id.string()
    })
}

/// Hands `visit` the ids of the lines and replies that a transcript holds. Within a string a
/// quotation mark is escaped, so a plain search finds only real keys.
pub(super) fn for_each_id(path: &Path, mut visit: impl FnMut(Key)) {
    any_id(path, &mut |id| {
        visit(id);
        false
    });
}

/// Whether `test` holds for one of a transcript's [ids](for_each_id).
fn any_id(path: &Path, test: &mut dyn FnMut(Key) -> bool) -> bool {
    let Ok(lines) = Lines::open(path) else { return false };
    let mut is_found = false;
    let finder = memmem::Finder::new(b"id\"");
    lines.any_raw(&mut |text| {
        let mut ids = finder.find_iter(text).filter_map(|at| {
            let (before, after) = text.split_at(at + finder.needle().len());
            let keys: [&[u8]; 3] = [b"\"uuid\"", b"\"id\"", b"\"messageUuid\""];
            let is_id = keys.iter().any(|key| before.ends_with(key));
            let value = after.trim_ascii_start().strip_prefix(b":").filter(|_| is_id)?;
            Key::of(Scanner::new(value).value().ok()?)
        });
        is_found = ids.any(&mut *test);
        is_found
    });
    is_found
}

/// Whether the transcript at `whole` has the last message of the one at `copy`, which then has
/// nothing to add to it.
pub(super) fn is_start_of(copy: &Path, whole: &Path) -> bool {
    let last = last_lines(copy, |line| {
        Key::of(Record::parse(line, Reach::Messages).filter(|r| r.kind.is_message())?.uuid)
    });
    last.is_none_or(|last| any_id(whole, &mut |id| id == last))
}

/// The folder that a transcript's last message was written in, or that it has moved to since.
pub(super) fn last_folder(path: &Path) -> Option<PathBuf> {
    last_lines(path, |line| {
        let record = Record::parse(line, Reach::Messages)?;
        let cwd = record.cwd.string().filter(|_| record.kind.is_message());
        cwd.map(PathBuf::from).or_else(|| new_folder(&record))
    })
}

/// The folder that the session last moved to. This searches the whole transcript.
pub(super) fn moved_to(path: &Path) -> Option<PathBuf> {
    let (finder, mut folder) = (memmem::Finder::new(b"\"relocatedCwd\""), None);
    Lines::open(path).ok()?.any_raw(&mut |text| {
        if finder.find(text).is_some() {
            let lines = text.split(|byte| *byte == b'\n');
            let mut moves =
                lines.filter_map(|line| new_folder(&Record::parse(line, Reach::Messages)?));
            folder = moves.next_back().or(folder.take());
        }
        false
    });
    folder
}

fn new_folder(record: &Record<'_>) -> Option<PathBuf> {
    let folder = (record.kind == Kind::Relocated).then(|| record.line.get("relocatedCwd"))?;
    folder.string().map(PathBuf::from)
}
