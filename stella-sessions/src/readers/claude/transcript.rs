//! The files of one session, and all else that it depends on.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use super::contexts::Rebuilder;
use super::head::{last_message_at, sub_agent_id};
use super::lineage::Project;
use super::pass::Pass;
use super::registry::Registry;
use super::{side_calls, spilled};
use crate::context::Contexts;
use crate::model::{Call, Depth, EventKind, Session};
use crate::reader::Recording;
use crate::records::{Lines, is_safe_id};
use crate::{Environment, Stamp};

/// One of Claude Code's folders of records.
#[derive(Debug)]
pub(super) struct Installation {
    pub environment: Environment,
    pub root: PathBuf,
    pub registry: Registry,
    /// Whether it is one of Claude Desktop's, whose sessions the command line cannot resume.
    pub is_desktop: bool,
}

/// The files of one session.
#[derive(Debug)]
pub(super) struct Transcript {
    pub id: String,
    /// The main transcript, if there is one, and any other copies of it. Then the sub-agents' and
    /// the side calls', with the copies of each together.
    pub files: Vec<PathBuf>,
    /// For each of the files, the time of its last message if it is known to be finished.
    pub ended_at: Vec<Option<Timestamp>>,
    /// Which of the project's members the main transcript is.
    pub member: Option<usize>,
    /// Whether the main transcript is a sub-agent's, read by itself.
    pub is_all_sidechain: bool,
    pub project: Arc<Project>,
    pub installation: Arc<Installation>,
}

impl Transcript {
    /// The session's folder among those of one sort.
    pub fn own_folder(&self, sort: &str) -> Option<PathBuf> {
        is_safe_id(&self.id).then(|| self.installation.root.join(sort).join(&self.id))
    }

    /// How many of its files are the main transcript or a copy of it.
    pub fn copies(&self) -> usize {
        let is_main = |file: &&PathBuf| {
            sub_agent_id(file).is_none() && !file.ends_with(side_calls::FILE_NAME)
        };
        self.member.map_or(0, |_| 1 + self.files.iter().skip(1).take_while(is_main).count())
    }

    /// Whether Claude Code would find it by its id.
    pub fn is_resumable(&self) -> bool {
        let Installation { root, is_desktop, .. } = &*self.installation;
        let is_in_place = self.files.first().is_some_and(|file| file.starts_with(root));
        self.member.is_some() && !self.is_all_sidechain && !is_desktop && is_in_place
    }

    /// Its folders among the transcripts, for its sub-agents and its large results.
    pub fn side_folders(&self) -> Vec<PathBuf> {
        if !is_safe_id(&self.id) {
            return Vec::new();
        }
        let folder_of = |file: &PathBuf| {
            let holder = file.ancestors().find(|above| above.ends_with("subagents"));
            let holder = holder.and_then(Path::parent).filter(|side| side.ends_with(&self.id));
            holder.map_or_else(|| file.with_file_name(&self.id), Path::to_owned)
        };
        let mut folders: Vec<_> = self.files.iter().map(folder_of).collect();
        folders.sort_unstable();
        folders.dedup();
        folders
    }

    /// The inputs that no other session has.
    fn own_inputs(&self) -> Vec<PathBuf> {
        let mut inputs = self.files.clone();
        inputs.extend(self.side_folders());
        inputs.extend(["file-history", "tasks"].iter().filter_map(|sort| self.own_folder(sort)));
        inputs.extend_from_slice(self.installation.registry.entries(&self.id));
        inputs
    }
}

impl Recording for Transcript {
    fn files(&self) -> &[PathBuf] {
        &self.files
    }

    fn inputs(&self) -> Vec<PathBuf> {
        let (_, borrowed) = Pass::new(self, Depth::Totals, None).run();
        let mut inputs = self.own_inputs();
        inputs.extend(borrowed.ancestors.into_iter().map(|ancestor| ancestor.path));
        inputs.extend(borrowed.title_file.filter(|file| !self.files.contains(file)));
        inputs
    }

    fn known_inputs(&self) -> Vec<PathBuf> {
        self.own_inputs()
    }

    /// Naming the inputs takes a read of the session. So this looks at its likely ancestors, and at
    /// whether any file has come to or gone from the project's folder.
    fn stamp(&self) -> Stamp {
        let projects = self.installation.root.join("projects");
        let mut inputs = self.own_inputs();
        inputs.extend(self.member.iter().flat_map(|&own| self.project.relatives(own, &projects)));
        let folder = self.files.first().and_then(|file| file.parent()?.metadata().ok());
        let listed_at = folder.and_then(|folder| folder.modified().ok());
        Stamp::of(inputs).with((
            listed_at,
            self.project.members.len(),
            self.project.summaries.len(),
        ))
    }

    fn read(&self, depth: Depth) -> Session {
        Pass::new(self, depth, None).run().0
    }

    fn open(&self, depth: Depth) -> (Session, Box<dyn Contexts>) {
        let mut indexes = Vec::new();
        let (mut session, borrowed) = Pass::new(self, depth, Some(&mut indexes)).run();
        let events = session.turns.iter_mut().flat_map(|turn| &mut turn.events);
        for event in events.chain(&mut session.loose_events) {
            if let EventKind::Call(call) = &mut event.kind {
                call.has_context = (call.role == Call::COMPACTION || call.role == Call::WORKER)
                    && (event.actor.is_none()
                        || !indexes.iter().any(|index| index.is_silent(&event.origin)));
            }
        }
        (session, Box::new(Rebuilder::new(indexes, borrowed.ancestors)))
    }

    fn any_raw(&self, test: &mut dyn FnMut(&[u8]) -> bool) -> bool {
        let side_folders = self.side_folders();
        let mut files = self.files.iter().cloned().chain(spilled::files(&side_folders));
        files.any(|file| Lines::open(&file).map_or(true, |lines| lines.any_raw(test)))
            || self.project.summaries.values().any(|title| test(title.as_bytes()))
    }

    fn last_active(&self) -> Option<Timestamp> {
        let files = self.files.iter().zip(&self.ended_at);
        files.filter_map(|(file, ended_at)| ended_at.or_else(|| last_message_at(file))).max()
    }
}
