//! Folding a chat's log of changes into its messages.
//!
//! A message is written again each time it changes, so it is kept by its id, at the place of its
//! first copy. One that leaves the history stays here, since its work was done and paid for.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;

use super::contexts::{Change, History};
use super::is_document;
use super::record::{Patch, Record, Speaker, parts};
use super::tools::{self, Used};
use crate::model::{Depth, LineTally, Note, Origin, Session, Text, Usage};
use crate::records::scan::Raw;
use crate::records::{Lines, Site, json, read_small, unreadable};
use crate::{Problem, ProblemKind};

/// How the blocks start that the program puts into a message in the person's name.
const PREAMBLES: [&str; 2] = ["<session_context>", "<loaded_context>"];
const NUDGE: &str = "System: Please continue.";
const ATTACHED_FILES: &str = "--- Content from referenced files ---";
const SNAPSHOT: &str = "<state_snapshot>";
/// What the program makes the model answer to a snapshot, whatever the snapshot starts with.
const SNAPSHOT_REPLY: &str = "Got it. Thanks for the additional context!";

/// One agent's conversation.
#[derive(Debug, Default)]
pub(super) struct Chat {
    pub entries: Vec<Entry>,
    pub history: History,
    pub project_hash: Option<String>,
    pub summary: Option<String>,
    pub started_at: Option<Timestamp>,
    pub updated_at: Option<Timestamp>,
}

/// One message.
#[derive(Debug)]
pub(super) struct Entry {
    pub origin: Origin,
    pub at: Option<Timestamp>,
    /// How many changes the history had seen before it.
    pub changes_before: usize,
    /// How many entries there were when a rewind took it back.
    pub rewound_at: Option<usize>,
    pub body: Body,
}

impl Entry {
    pub fn prompt(&self) -> Option<&Text> {
        match &self.body {
            Body::Prompt(text) => Some(text),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub(super) enum Body {
    Prompt(Text),
    Injection(Note),
    /// The summary that a compression puts in the place of older messages.
    Snapshot(Text),
    /// A message that a compression kept and wrote again, with its text if it is a prompt.
    Copy(Option<Text>),
    /// Tool results, which repeat those of the step before.
    Results,
    Step(Box<Step>),
    Notice(Speaker, Text),
}

/// What the model answered.
#[derive(Debug, Default)]
pub(super) struct Step {
    pub model: Option<String>,
    pub usage: Option<Usage>,
    pub thoughts: Vec<Note>,
    pub reply: Text,
    pub tools: Vec<Used>,
}

impl Chat {
    /// Reads the files of one conversation. What it cannot read goes into `session`.
    pub fn read(
        files: &[PathBuf],
        depth: Depth,
        keeps_history: bool,
        session: &mut Session,
    ) -> Self {
        let mut fold = Fold {
            chat: Self::default(),
            depth,
            keeps_history,
            ids: HashMap::default(),
            copying: false,
            lines: &mut session.lines,
            problems: &mut session.problems,
        };
        for file in files {
            fold.chat.history.changes.push(Change::Clear);
            let outcome = if is_document(file) { fold.document(file) } else { fold.log(file) };
            fold.problems.extend(outcome.err());
            fold.copying = false;
        }
        fold.chat
    }
}

struct Fold<'a> {
    chat: Chat,
    depth: Depth,
    /// Whether contexts will be rebuilt.
    keeps_history: bool,
    ids: HashMap<Arc<str>, usize>,
    /// Whether a compression has begun to write the messages that it keeps.
    copying: bool,
    lines: &'a mut LineTally,
    problems: &'a mut Vec<Problem>,
}

impl Fold<'_> {
    fn log(&mut self, file: &Path) -> Result<(), Problem> {
        let mut lines = Lines::open(file)?.checked_for(self.depth);
        let mut latest = None;
        while let Some(line) = lines.next_line() {
            let (origin, site) = (line.origin(), Site::line(&line));
            if let Some(record) = &mut line.skim::<Record<'_>>() {
                latest = record.time().or(latest);
                let changes = self.chat.history.changes.len();
                self.chat.history.records.push(site);
                self.record(record, &origin, &mut |_| origin.clone());
                // A third of the lines only set the time, and are never read again.
                if self.chat.history.changes.len() == changes {
                    self.chat.history.records.pop();
                }
                if !self.keeps_history {
                    self.chat.history.clear();
                }
            }
        }
        lines.finish(self.lines, self.problems);
        self.chat.updated_at = self.chat.updated_at.max(latest);
        Ok(())
    }

    fn document(&mut self, file: &Path) -> Result<(), Problem> {
        let bytes = read_small(file).map_err(|error| unreadable(file, &error))?;
        let text = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&bytes);
        let mut repaired = Vec::new();
        self.lines.total += 1;
        let record: &mut Record<'_> = &mut json::parse(text, &mut repaired).map_err(|error| {
            self.lines.malformed += 1;
            let kind = if error.is_eof() { ProblemKind::Torn } else { ProblemKind::Malformed };
            Problem::new(kind, file, json::describe(&error)).on_line(error.line() as u64)
        })?;
        let path = Arc::from(file);
        self.chat.updated_at = self.chat.updated_at.max(record.time());
        self.chat.history.records.push(Site::file(&path));

        // The messages come in order, so each one's line is counted on from the one before.
        let (mut counted, mut line) = (0, 1);
        self.record(record, &Origin::line(&path, 1), &mut |message| {
            let start = message.bytes().as_ptr().addr().wrapping_sub(text.as_ptr().addr());
            if let Some(between) = text.get(counted..start) {
                line += memchr::memchr_iter(b'\n', between).count() as u64;
                counted = start;
            }
            Origin::line(&path, line)
        });
        Ok(())
    }

    fn record(
        &mut self,
        record: &mut Record<'_>,
        origin: &Origin,
        locate: &mut dyn FnMut(Raw<'_>) -> Origin,
    ) {
        if let Some(patch) = record.patch.take() {
            self.patch(patch);
        } else if let Some(id) = &record.rewind_to {
            self.rewind(id);
        } else if let Some(fields) = &mut record.set {
            self.header(fields, locate);
        } else if record.id.is_some() {
            self.message(record, origin);
        } else if record.session_id.is_some() {
            self.header(record, locate);
        } else {
            self.lines.unknown += 1;
        }
    }

    fn header(&mut self, header: &mut Record<'_>, locate: &mut dyn FnMut(Raw<'_>) -> Origin) {
        let chat = &mut self.chat;
        chat.started_at = chat.started_at.or(header.start_time.0);
        chat.project_hash = chat.project_hash.take().or(header.project_hash.take());
        chat.summary = header.summary.take().or(chat.summary.take());
        let Some(messages) = header.messages.take() else { return };
        chat.history.changes.push(Change::Clear);
        for raw in messages {
            let origin = locate(raw);
            match json::parse(raw.bytes(), &mut Vec::new()) {
                Ok(mut message) => self.message(&mut message, &origin),
                Err(error) => {
                    self.lines.malformed += 1;
                    let why = json::describe(&error);
                    let problem = Problem::new(ProblemKind::Malformed, &origin.path, why);
                    self.problems.push(Problem { line: origin.line, ..problem });
                }
            }
        }
        self.copying = false;
    }

    fn patch(&mut self, patch: Patch<'_>) {
        let rewritten = patch.updates.iter().filter(|update| update.content.is_some());
        for id in rewritten.filter_map(|update| update.id.as_ref()) {
            if let Some(&entry) = self.ids.get(id.as_str()) {
                let record = self.chat.history.records.len() - 1;
                self.chat.history.changes.push(Change::Rewrite { entry, record });
            }
        }
        let removed = patch.remove_ids.iter().filter_map(|id| self.ids.get(id.as_str()).copied());
        let mut removed: Box<[usize]> = removed.collect();
        removed.sort_unstable();
        let is_removed = |index: &usize| removed.binary_search(index).is_ok();
        if !std::mem::take(&mut self.copying) {
            // Outside a compression, to remove the latest messages is to rewind.
            let entries = self.chat.entries.iter().enumerate().rev();
            let gone = entries.take_while(|(index, entry)| {
                let unsent = matches!(entry.body, Body::Notice(..)) || entry.rewound_at.is_some();
                is_removed(index) || unsent
            });
            if let Some((first, _)) = gone.filter(|(index, _)| is_removed(index)).last() {
                self.abandon_from(first);
            }
        }
        if !removed.is_empty() {
            self.chat.history.changes.push(Change::Remove(removed));
        }
    }

    fn rewind(&mut self, id: &str) {
        if let Some(&entry) = self.ids.get(id) {
            self.chat.history.changes.push(Change::Rewind(entry));
            self.abandon_from(entry);
        }
    }

    fn abandon_from(&mut self, first: usize) {
        let entries = &mut self.chat.entries;
        let original = match &entries[first].body {
            Body::Copy(Some(copy)) => entries[..first].iter().rposition(|entry| {
                entry.prompt().is_some_and(|text| text.fingerprint() == copy.fingerprint())
            }),
            _ => None,
        };
        let count = entries.len();
        for entry in &mut entries[original.unwrap_or(first)..] {
            entry.rewound_at.get_or_insert(count);
        }
    }

    fn message(&mut self, message: &mut Record<'_>, origin: &Origin) {
        let speaker = message.speaker.filter(|speaker| *speaker != Speaker::Unknown);
        let (Some(id), Some(speaker)) = (&message.id, speaker) else {
            self.lines.unknown += 1;
            return;
        };
        let at = message.timestamp.0;
        let entry = self.ids.get(id.as_str()).copied().unwrap_or_else(|| {
            let body = self.classify(message, speaker, at);
            let changes_before = self.chat.history.changes.len();
            let origin = origin.clone();
            self.chat.entries.push(Entry { origin, at, changes_before, rewound_at: None, body });
            let id = Arc::from(id.as_str());
            self.chat.history.ids.push(Arc::clone(&id));
            self.ids.insert(id, self.chat.entries.len() - 1);
            self.chat.entries.len() - 1
        });
        if matches!(speaker, Speaker::User | Speaker::Gemini) {
            let record = self.chat.history.records.len() - 1;
            self.chat.history.changes.push(Change::Put { entry, record });
        }
        if let Body::Step(step) = &mut self.chat.entries[entry].body {
            step.update(message, self.depth, at, origin);
        }
    }

    /// What a message that is new to the chat is.
    fn classify(&mut self, message: &Record<'_>, speaker: Speaker, at: Option<Timestamp>) -> Body {
        let last = self.chat.entries.last_mut().map(|entry| &mut entry.body);
        match speaker {
            Speaker::User => match said(message, self.depth, at) {
                Body::Prompt(text) if self.copying => Body::Copy(Some(text)),
                body => {
                    self.copying |= matches!(body, Body::Snapshot(_));
                    body
                }
            },
            Speaker::Gemini if message.tokens.is_some() => {
                // What a compression keeps never ends in a prompt, so this one is new.
                if std::mem::take(&mut self.copying)
                    && let Some(last) = last
                    && let Body::Copy(Some(text)) = last
                {
                    *last = Body::Prompt(std::mem::take(text));
                }
                Body::Step(Box::default())
            }
            Speaker::Gemini if self.copying => Body::Copy(None),
            Speaker::Gemini => {
                if message.model.is_none()
                    && prose(message.content) == SNAPSHOT_REPLY
                    && let Some(last) = last
                    && let Body::Prompt(text) = last
                {
                    *last = Body::Snapshot(std::mem::take(text));
                    self.copying = true;
                    return Body::Copy(None);
                }
                Body::Step(Box::default())
            }
            _ => Body::Notice(speaker, self.depth.keep(at, &prose(message.content))),
        }
    }
}

impl Step {
    /// Takes in a later copy of its message. What that copy leaves out stays as it was.
    fn update(
        &mut self,
        copy: &mut Record<'_>,
        depth: Depth,
        at: Option<Timestamp>,
        origin: &Origin,
    ) {
        self.usage = copy.tokens.map(|tokens| tokens.usage()).or(self.usage);
        if depth.wants_events() {
            let reply = prose(copy.content);
            if !reply.is_empty() {
                self.reply = depth.keep(at, &reply);
            }
            let thoughts = copy.thoughts();
            if !thoughts.is_empty() {
                let notes = thoughts
                    .into_iter()
                    .map(|t| Note::labelled(t.subject, depth.keep(at, &t.description)));
                self.thoughts = notes.collect();
            }
        }
        self.model = copy.model.take().or(self.model.take());
        let listed = copy.tool_calls.as_ref().map_or(0, Vec::len);
        self.tools.reserve_exact(listed.saturating_sub(self.tools.len()));
        for (index, record) in copy.tool_calls.iter().flatten().enumerate() {
            let is_same = |used: &Used| used.call.id == record.id;
            let in_place = self.tools.get(index).is_some_and(is_same).then_some(index);
            let moved = || self.tools.iter().position(is_same).filter(|_| !record.id.is_empty());
            match in_place.or_else(moved) {
                // A result may be masked later, to save room. The first is what the tool gave.
                Some(known) if self.tools[known].is_finished() => {}
                Some(known) => self.tools[known] = tools::read(record, depth, at, origin),
                None => self.tools.push(tools::read(record, depth, at, origin)),
            }
        }
    }
}

/// What a message in the person's name is.
fn said(message: &Record<'_>, depth: Depth, at: Option<Timestamp>) -> Body {
    let content = message.display_content.or(message.content);
    // Results are most of a chat, and nearly always show it in their first key.
    if content.is_some_and(|content| content.bytes().starts_with(br#"[{"functionResponse":{"#)) {
        return Body::Results;
    }
    let parts = parts(content);
    if parts.iter().any(|part| part.function_response.is_some()) {
        return Body::Results;
    }
    let texts = parts.iter().filter_map(|part| part.text());
    let texts = texts.take_while(|text| !text.trim_start().starts_with(ATTACHED_FILES));
    let is_preamble = |text: &str| PREAMBLES.iter().any(|tag| text.trim_start().starts_with(tag));
    let (injected, typed): (Vec<_>, Vec<_>) =
        texts.partition(|text| is_preamble(text) || text == NUDGE);
    if typed.is_empty() && !injected.is_empty() {
        return Body::Injection(Note::new(depth.keep(at, &injected.join("\n"))));
    }
    let typed = typed.join("\n");
    let kept = depth.keep(at, &typed);
    if typed.trim_start().starts_with(SNAPSHOT) { Body::Snapshot(kept) } else { Body::Prompt(kept) }
}

/// The text of `content`, without its thoughts.
fn prose(content: Option<Raw<'_>>) -> String {
    parts(content).iter().filter_map(|part| part.text()).collect()
}
