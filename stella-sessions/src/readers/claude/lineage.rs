//! Whose work a line is, when forking has copied it into several transcripts.
//!
//! One rule makes each call count once: a line is inherited if an older transcript holds it too.
//! Only a transcript that shows a sign of being a copy pays for a look at the others.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use jiff::Timestamp;

use super::head::{Head, for_each_id, last_message_at};
use super::key::{Key, KeyMap, KeySet};
use super::record::{Reach, Record};
use crate::model::{Event, History, Origin, Turn};
use crate::records::{Lines, is_safe_id, list_folder};

/// How many sessions are looked for among those that a transcript says it was copied from.
const MOST_SOURCES: usize = 64;

/// The main transcripts in one project's folder.
#[derive(Debug, Default)]
pub(super) struct Project {
    pub members: Vec<Member>,
    /// The members that begin with each message.
    by_first: KeyMap<Family>,
    /// The titles at the top of the folder's files, by the line that each belongs to.
    pub summaries: KeyMap<String>,
    /// The file that each of those titles is in.
    pub summary_files: KeyMap<PathBuf>,
}

impl Project {
    pub fn add(&mut self, mut member: Member) -> usize {
        let index = self.members.len();
        if let Some(first) = member.first {
            let twins = &mut self.by_first.entry(first).or_default().members;
            for &twin in &*twins {
                let twin = &mut self.members[twin];
                let is_shared = twin.queued_at == member.queued_at;
                twin.is_queue_copied |= is_shared;
                member.is_queue_copied |= is_shared;
            }
            twins.push(index);
        }
        self.members.push(member);
        index
    }

    /// The transcripts that begin as this member does, and those that it says it was copied from.
    /// Only its copied lines are read. `projects` holds every project's folder.
    pub fn relatives(&self, member: usize, projects: &Path) -> Vec<PathBuf> {
        let Some(member) = self.members.get(member) else { return Vec::new() };
        let twins = self.family_of(member).into_iter().flat_map(|family| &family.members);
        let mut paths: Vec<_> = twins.map(|&twin| self.members[twin].path.clone()).collect();
        for id in member.named_sources() {
            match self.members.iter().find(|other| other.id == id) {
                Some(source) => paths.push(source.path.clone()),
                None => paths.extend(elsewhere(projects, &id).map(|source| source.path)),
            }
        }
        paths
    }

    fn family_of(&self, member: &Member) -> Option<&Family> {
        self.by_first.get(&member.first?).filter(|family| family.members.len() > 1)
    }
}

/// The transcripts that begin with one message. Each is searched once, however many forks ask.
#[derive(Debug, Default)]
struct Family {
    members: Vec<usize>,
    oldest_first: OnceLock<Vec<usize>>,
    searched: Mutex<Holders>,
}

/// What the oldest members of a family hold.
#[derive(Debug, Default)]
struct Holders {
    /// How many were searched.
    count: usize,
    /// For each id, the place in the family of the oldest that holds it.
    oldest: KeyMap<usize>,
}

/// A main transcript.
#[derive(Debug)]
pub(super) struct Member {
    path: PathBuf,
    id: String,
    first: Option<Key>,
    first_at: Option<Timestamp>,
    queued_at: Option<Timestamp>,
    /// Whether another file has the same queue operation, as after copying a whole file.
    is_queue_copied: bool,
    birth: OnceLock<(Option<Timestamp>, bool)>,
    last_at: OnceLock<Option<Timestamp>>,
    /// The ids that it holds, once a transcript of another family has asked.
    ids: OnceLock<KeySet>,
}

impl Member {
    pub fn new(path: PathBuf, id: String, head: &Head) -> Self {
        let &Head { first, first_at, queued_at, .. } = head;
        Self {
            path,
            id,
            first,
            first_at,
            queued_at,
            is_queue_copied: false,
            birth: OnceLock::new(),
            last_at: OnceLock::new(),
            ids: OnceLock::new(),
        }
    }

    fn ids(&self) -> &KeySet {
        self.ids.get_or_init(|| {
            let mut ids = KeySet::default();
            for_each_id(&self.path, |id| _ = ids.insert(id));
            ids
        })
    }

    fn as_ancestor(&self) -> Ancestor {
        Ancestor { id: self.id.clone(), path: self.path.clone() }
    }

    /// When it was started, if it says. A fork does not copy queue operations.
    fn started_at(&self) -> Option<Timestamp> {
        self.queued_at.filter(|_| !self.is_queue_copied)
    }

    /// The order of transcripts by age, which is the same whichever of them asks.
    fn compare_age(&self, other: &Self) -> std::cmp::Ordering {
        let tie = |member: &Self| (member.created_at(), member.id.clone());
        self.birth().cmp(&other.birth()).then_with(|| tie(self).cmp(&tie(other)))
    }

    /// When its own work began, and whether it says that it is a copy. Unless it says when it
    /// was started, the time is that of the first reply after any marked lines.
    fn birth(&self) -> (Option<Timestamp>, bool) {
        *self.birth.get_or_init(|| {
            let mut birth = (self.started_at().or(self.first_at), false);
            let lines = self.started_at().is_none().then(|| Lines::open(&self.path).ok());
            let Some(mut lines) = lines.flatten() else { return birth };
            while let Some(line) = lines.next_line() {
                let is_own_reply = Record::read(line, Reach::Messages, |record| {
                    let is_marked =
                        record.kind.is_message() && record.copied_from(&self.id).is_some();
                    if is_marked || birth.1 && record.is_from_model() {
                        birth = (birth.0.max(record.at), true);
                    }
                    !is_marked && record.is_from_model()
                });
                if is_own_reply == Some(true) {
                    break;
                }
            }
            birth
        })
    }

    /// The sessions that the lines before its first own reply say they came from.
    fn named_sources(&self) -> BTreeSet<String> {
        let mut named = BTreeSet::new();
        let Ok(mut lines) = Lines::open(&self.path) else { return named };
        while let Some(line) = lines.next_line() {
            let is_own_reply = Record::read(line, Reach::Messages, |record| {
                let source = record.copied_from(&self.id).filter(|_| record.kind.is_message());
                if named.len() < MOST_SOURCES {
                    named.extend(source.and_then(|id| id.string()));
                }
                source.is_none() && record.is_from_model()
            });
            if is_own_reply == Some(true) {
                break;
            }
        }
        named
    }

    /// The file's creation, unless it has since been copied; else its last message.
    fn created_at(&self) -> Option<Timestamp> {
        let created = self.path.metadata().and_then(|file| file.created()).ok();
        let created = created.and_then(|time| Timestamp::try_from(time).ok());
        created.filter(|_| created <= self.last_at()).or(self.last_at())
    }

    fn last_at(&self) -> Option<Timestamp> {
        *self.last_at.get_or_init(|| last_message_at(&self.path))
    }
}

/// A transcript that holds some of this one's history.
#[derive(Clone, Debug)]
pub(super) struct Ancestor {
    pub id: String,
    pub path: PathBuf,
}

/// What a read of a transcript learns of where its lines may have come from.
#[derive(Debug)]
pub(super) struct Lineage<'a> {
    project: &'a Project,
    member: &'a Member,
    /// The lines that can be copies: their numbers, identities and replies.
    lines: Vec<(u64, [Option<Key>; 2])>,
    has_messages: bool,
    /// Whether the lines have reached the time when the transcript was started.
    is_past_copies: bool,
    /// The sessions that lines say they came from, the nearest last.
    named: Vec<String>,
    /// Whether it starts in the middle of a conversation, or with calls from before its time.
    looks_copied: bool,
}

impl<'a> Lineage<'a> {
    pub fn new(project: &'a Project, member: usize) -> Option<Self> {
        let member = project.members.get(member)?;
        let (lines, named) = (Vec::new(), Vec::new());
        Some(Self {
            project,
            member,
            lines,
            has_messages: false,
            is_past_copies: false,
            named,
            looks_copied: false,
        })
    }

    pub fn take(&mut self, record: &Record<'_>, line: u64) {
        if !record.kind.is_chained() || !record.uuid.is_present() && !record.kind.is_message() {
            return;
        }
        let queued_at = self.member.started_at();
        if record.kind.is_message() {
            let source = record.copied_from(&self.member.id);
            let is_later = queued_at.is_some() && record.at > queued_at;
            self.is_past_copies |= is_later && source.is_none();
            let source = source.filter(|id| self.named.iter().all(|n| n.as_bytes() != id.word()));
            self.named.extend(
                source.and_then(|id| id.string()).filter(|_| self.named.len() < MOST_SOURCES),
            );
            let resumes = record.is_compact_summary || record.is_system("compact_boundary");
            self.looks_copied |= !self.has_messages && resumes
                || record.is_from_model() && record.at.is_some() && record.at < queued_at;
            self.has_messages = true;
        }
        if !self.is_past_copies {
            // Without a request id, the reply's id may be one that a relay gives to every reply.
            let is_unique = record.request_id.is_present() || !record.uuid.is_present();
            let reply = Key::of(record.message.id).filter(|_| is_unique);
            self.lines.push((line, [record.identity(), reply]));
        }
    }

    /// Looks in older transcripts for the lines, which are those of `file`. `projects` holds every
    /// project's folder.
    pub fn resolve(self, file: &Path, projects: &Path) -> Inheritance {
        let Self { project, member, .. } = self;
        let mut search = Search::new(&self);
        if let Some(family) = project.family_of(member) {
            search.in_family(family);
        }
        let mut is_accounted_for = !search.ancestors.is_empty() || !self.looks_copied;
        for id in &self.named {
            match project.members.iter().find(|other| other.id == *id) {
                Some(named) => search.among([named]),
                None => {
                    search.among(&elsewhere(projects, id));
                    is_accounted_for = false;
                }
            }
        }
        if !is_accounted_for {
            // A copy that was made after a compaction, or of a file that is gone.
            let since = member.first_at;
            let born = member.birth().0.max(since);
            let overlaps = |other: &&Member| other.first_at <= born && other.last_at() >= since;
            search.among(project.members.iter().filter(overlaps));
        }
        let (wanted, ancestors) = (search.wanted.unwrap_or_default(), search.ancestors);
        let is_copy = |keys: &[Option<Key>; 2]| keys.iter().flatten().any(|k| !wanted.contains(k));
        let copies = self.lines.iter().filter(|(_, keys)| !ancestors.is_empty() && is_copy(keys));
        let nearest = ancestors.last().map(|ancestor| ancestor.id.clone());
        Inheritance {
            file: file.to_owned(),
            lines: copies.map(|(line, _)| *line).collect(),
            forked_from: nearest.or_else(|| self.named.last().cloned()),
            ancestors,
        }
    }
}

/// The transcript of a session in another project's folder.
fn elsewhere(projects: &Path, id: &str) -> Option<Member> {
    let folders = is_safe_id(id).then(|| list_folder(projects, &mut Vec::new()))?;
    folders.into_iter().find_map(|folder| {
        let path = folder.path.join(format!("{id}.jsonl"));
        Some(Member::new(path.clone(), id.to_owned(), &Head::read(&path).ok()?))
    })
}

struct Search<'a> {
    lineage: &'a Lineage<'a>,
    /// The ids that no older transcript is known to hold. Filled when there is one to look in.
    wanted: Option<KeySet>,
    /// The sessions outside its family that were searched.
    searched: HashSet<String>,
    ancestors: Vec<Ancestor>,
}

impl<'a> Search<'a> {
    fn new(lineage: &'a Lineage<'a>) -> Self {
        Self { lineage, wanted: None, searched: HashSet::new(), ancestors: Vec::new() }
    }

    fn wanted(&mut self) -> &mut KeySet {
        let ids = self.lineage.lines.iter().flat_map(|(_, keys)| keys).flatten();
        self.wanted.get_or_insert_with(|| ids.copied().collect())
    }

    /// Searches the older members of the transcript's own family, oldest first.
    fn in_family(&mut self, family: &Family) {
        let Lineage { project: Project { members, .. }, member, .. } = self.lineage;
        let order = family.oldest_first.get_or_init(|| {
            let mut order = family.members.clone();
            order.sort_by(|&a, &b| members[a].compare_age(&members[b]));
            order
        });
        let older = order.partition_point(|&other| members[other].compare_age(member).is_lt());
        if older == 0 {
            return;
        }
        let mut holders = family.searched.lock().unwrap_or_else(PoisonError::into_inner);
        let mut places = BTreeSet::new();
        self.wanted().retain(|id| {
            while holders.count < older && !holders.oldest.contains_key(id) {
                let place = holders.count;
                for_each_id(&members[order[place]].path, |id| {
                    holders.oldest.entry(id).or_insert(place);
                });
                holders.count += 1;
            }
            let place = holders.oldest.get(id).filter(|&&place| place < older);
            places.extend(place.copied());
            place.is_none()
        });
        self.ancestors.extend(places.into_iter().map(|place| members[order[place]].as_ancestor()));
    }

    /// Searches the older ones of `candidates` that are not of its family, oldest first.
    fn among<'b>(&mut self, candidates: impl IntoIterator<Item = &'b Member>) {
        let Lineage { project, member, .. } = self.lineage;
        let is_in_family = |other: &Member| {
            member.first.is_some()
                && other.first == member.first
                && project.members.element_offset(other).is_some()
        };
        let is_older = |other: &&Member| {
            other.id != member.id && !is_in_family(other) && other.compare_age(member).is_lt()
        };
        let mut older: Vec<&Member> = candidates.into_iter().filter(is_older).collect();
        older.sort_by(|a, b| a.compare_age(b));
        for other in older {
            let before = self.wanted().len();
            if self.searched.insert(other.id.clone()) && before > 0 {
                let held = other.ids();
                self.wanted().retain(|id| !held.contains(id));
            }
            if self.wanted().len() < before {
                self.ancestors.push(other.as_ancestor());
            }
        }
    }
}

/// What a transcript has from older ones.
#[derive(Debug, Default)]
pub(super) struct Inheritance {
    file: PathBuf,
    /// The numbers of its lines that count elsewhere, in order.
    lines: Vec<u64>,
    pub forked_from: Option<String>,
    /// Oldest first.
    pub ancestors: Vec<Ancestor>,
}

impl Inheritance {
    pub fn holds(&self, origin: &Origin) -> bool {
        origin.line.is_some_and(|line| self.lines.binary_search(&line).is_ok())
            && origin.path.as_os_str() == self.file
    }

    /// Marks what was read from copied lines. A turn that went on here is this session's own.
    pub fn mark(&self, turns: &mut [Turn]) {
        if self.lines.is_empty() {
            return;
        }
        for turn in turns {
            self.mark_events(&mut turn.events);
            let began_elsewhere = turn.origin.as_ref().is_some_and(|origin| self.holds(origin));
            if began_elsewhere && turn.calls().all(|(event, _)| event.inherited) {
                turn.history = History::Inherited;
            }
        }
    }

    pub fn mark_events(&self, events: &mut [Event]) {
        for event in events {
            event.inherited = self.holds(&event.origin);
        }
    }
}
