//! One session that is in several homes.
//!
//! The longest copy is read. A copy that has calls which the longest lacks went its own way, and is
//! a session too: `ID~2`, with what the two share marked as inherited.

use std::cmp::Reverse;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use crate::context::Contexts;
use crate::environment::Kind;
use crate::model::{Depth, FileHistory, Session};
use crate::reader::Recording;
use crate::records::{Version, open_regular};
use crate::work::{Length, Work};
use crate::{Environment, SessionRef, Stamp, map_parallel};

/// What comes between a session's id and the number of a copy that went its own way.
pub(crate) const BRANCH: char = '~';

/// How many of a folder's entries are counted to compare copies. Many sessions can share it.
const MOST_ENTRIES: usize = 256;

/// A session as one home has it.
#[derive(Clone, Debug)]
pub(crate) struct Copy {
    pub environment: Environment,
    pub found: SessionRef,
}

/// The copies of a session, in order of their homes.
#[derive(Debug)]
pub(crate) struct Copies {
    pub all: Vec<Copy>,
    /// Whether their files show that they are equally long.
    are_alike: bool,
    choice: OnceLock<Choice>,
    /// For a copy that went its own way, the work that counts in longer ones.
    elsewhere: Option<Work>,
}

#[derive(Debug, Default)]
struct Choice {
    index: usize,
    /// Every copy's stores of snapshots, since each can have some that another has lost.
    snapshots: Vec<PathBuf>,
}

/// Makes one list of each home's sessions.
pub(crate) fn join(homes: Vec<(Environment, Vec<SessionRef>)>) -> Vec<SessionRef> {
    let (mut groups, mut places) = (Vec::<Vec<Copy>>::new(), HashMap::default());
    let (mut mains, mut shared) = (HashSet::default(), HashSet::default());
    for (environment, sessions) in homes {
        // Two sessions of one home are not copies of each other, even under one id. But an archive
        // has a session twice once its agent has moved it.
        let mut seen = HashMap::<_, Vec<Option<PathBuf>>>::default();
        for found in sessions {
            if let Some(main) = found.files().first().filter(|it| !mains.insert((*it).clone())) {
                shared.insert(main.clone());
            }
            let name = (found.agent.name, found.id.clone());
            let workspaces = seen.entry(name.clone()).or_default();
            let is_copy = |it: &Option<_>| environment.is_archive() && *it == found.workspace;
            let nth = workspaces.iter().position(is_copy).unwrap_or_else(|| {
                workspaces.push(found.workspace.clone());
                workspaces.len() - 1
            });
            let place = *places.entry((name, nth)).or_insert(groups.len());
            groups.resize_with(groups.len().max(place + 1), Vec::new);
            groups[place].push(Copy { environment: environment.clone(), found });
        }
    }
    map_parallel(&groups, |group| settle(group, &shared)).concat()
}

/// The sessions that `copies` make. It reads them only if they may have gone separate ways.
/// `shared` are the files that hold more than one session.
fn settle(copies: &[Copy], shared: &HashSet<PathBuf>) -> Vec<SessionRef> {
    let (first, others) = (&copies[0].found, &copies[1..]);
    let is_shared =
        |found: &SessionRef| found.files().first().is_some_and(|it| shared.contains(it));
    // What an archive has set aside is known to differ.
    let is_in_step = |Copy { environment, found }: &Copy| {
        environment.kind() != Kind::Earlier && found.last_active() == first.last_active()
    };
    let are_alike = others.iter().all(|copy| {
        files_agree(&copy.found, first, |file| Version::at(file).ok())
            || !is_shared(&copy.found)
                && is_in_step(copy)
                && files_agree(&copy.found, first, end_of)
    });
    let whole =
        Copies { all: copies.to_vec(), are_alike, choice: OnceLock::new(), elsewhere: None };
    if are_alike || others.iter().all(|copy| is_shared(&copy.found) && is_in_step(copy)) {
        return vec![whole.into_session(first.id.clone())];
    }

    let sessions = Vec::from_iter(copies.iter().map(|copy| copy.found.read(Depth::Totals)));
    let order = whole.longest_first(&sessions);
    whole.choice.get_or_init(|| Choice::new(order[0], &sessions));
    let mut joined = vec![whole.into_session(first.id.clone())];
    let mut counted = Work::of(&sessions[order[0]]);
    for &index in &order[1..] {
        if counted.lacks_calls_of(&sessions[index]) {
            let branch = Copies {
                all: vec![copies[index].clone()],
                are_alike: true,
                choice: OnceLock::new(),
                elsewhere: Some(counted.clone()),
            };
            joined.push(branch.into_session(format!("{}{BRANCH}{}", first.id, joined.len() + 1)));
            counted.add(&sessions[index]);
        }
    }
    joined
}

fn files_agree<T: PartialEq>(one: &SessionRef, other: &SessionRef, on: fn(&Path) -> T) -> bool {
    one.files().iter().map(|file| on(file)).eq(other.files().iter().map(|file| on(file)))
}

/// A file's size and its last bytes, which a copy has too even if it lost the file's time.
fn end_of(file: &Path) -> Option<(u64, Vec<u8>)> {
    const END: u64 = 16 << 10;
    let ((mut file, size), mut end) = (open_regular(file).ok()?, Vec::new());
    file.seek(SeekFrom::Start(size.saturating_sub(END))).ok()?;
    file.take(END).read_to_end(&mut end).ok()?;
    Some((size, end))
}

impl Choice {
    fn new(index: usize, sessions: &[Session]) -> Self {
        let stores = sessions.iter().flat_map(|session| match &session.file_history {
            FileHistory::Snapshots(stores) => &stores[..],
            _ => &[],
        });
        Self { index, snapshots: stores.cloned().collect() }
    }
}

impl Copies {
    fn into_session(self, id: String) -> SessionRef {
        let mut session = self.likeliest().clone();
        for Copy { found, .. } in &self.all {
            add_missing(&mut session.aliases, &found.aliases);
            add_missing(&mut session.executions, &found.executions);
            session.listed |= found.listed;
        }
        if let Some(elsewhere) = &self.elsewhere {
            session.executions.retain(|&id| !elsewhere.has_execution(id));
        }
        session.id = id;
        session.read_from(Arc::new(self))
    }

    /// The indexes of the copies, given each as it was read. Of two that are equally long, the one
    /// that still has more backups and the like comes first.
    fn longest_first(&self, sessions: &[Session]) -> Vec<usize> {
        let entries = |input: &Path| match input.read_dir() {
            Ok(entries) => entries.take(MOST_ENTRIES).count(),
            Err(_) => usize::from(input.exists()),
        };
        let mut order = Vec::from_iter(0..self.all.len());
        order.sort_by_cached_key(|&index| {
            let inputs = self.all[index].found.recording().known_inputs();
            let kept: usize = inputs.iter().map(|input| entries(input)).sum();
            Reverse((sessions.get(index).map(Length::of), kept))
        });
        order
    }

    fn choice(&self) -> &Choice {
        self.choice.get_or_init(|| {
            if self.all.len() == 1 {
                return Choice::default();
            }
            let unlike = self.all.iter().filter(|_| !self.are_alike);
            let sessions = Vec::from_iter(unlike.map(|copy| copy.found.read(Depth::Totals)));
            Choice::new(self.longest_first(&sessions)[0], &sessions)
        })
    }

    fn chosen(&self) -> &Copy {
        &self.all[self.choice().index]
    }

    /// The chosen copy, or the first while the choice is put off. They then end at the same time.
    fn likeliest(&self) -> &SessionRef {
        &self.all[self.choice.get().map_or(0, |choice| choice.index)].found
    }

    fn complete(&self, mut session: Session) -> Session {
        session.home = Some(self.chosen().environment.home().into());
        if let FileHistory::Snapshots(stores) = &mut session.file_history {
            add_missing(stores, &self.choice().snapshots);
        }
        if self.elsewhere.as_ref().is_some_and(|work| work.mark_as_inherited(&mut session)) {
            session.forked_from = Some(self.chosen().found.id.clone());
        }
        session
    }

    fn recordings(&self) -> impl Iterator<Item = &dyn Recording> {
        self.all.iter().map(|copy| copy.found.recording())
    }
}

fn add_missing<T: Clone + PartialEq>(list: &mut Vec<T>, more: &[T]) {
    if list != more {
        let missing = Vec::from_iter(more.iter().filter(|item| !list.contains(item)).cloned());
        list.extend(missing);
    }
}

impl Recording for Copies {
    fn files(&self) -> &[PathBuf] {
        self.chosen().found.files()
    }

    fn inputs(&self) -> Vec<PathBuf> {
        self.recordings().flat_map(Recording::inputs).collect()
    }

    fn stamp(&self) -> Stamp {
        self.recordings().map(Recording::stamp).fold(Stamp::default(), Stamp::with)
    }

    fn read(&self, depth: Depth) -> Session {
        self.complete(self.chosen().found.recording().read(depth))
    }

    fn open(&self, depth: Depth) -> (Session, Box<dyn Contexts>) {
        let (session, contexts) = self.chosen().found.recording().open(depth);
        (self.complete(session), contexts)
    }

    fn brief(&self) -> Option<Session> {
        self.elsewhere.is_none().then(|| self.likeliest().recording().brief())?
    }

    fn last_active(&self) -> Option<Timestamp> {
        self.likeliest().last_active()
    }

    fn any_raw(&self, test: &mut dyn FnMut(&[u8]) -> bool) -> bool {
        self.chosen().found.recording().any_raw(test)
    }
}
