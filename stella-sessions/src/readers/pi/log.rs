//! A session's files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::Conversation;
use crate::context::Contexts;
use crate::model::{Depth, Session};
use crate::reader::{Builder, Format, Json, Recording, Search, first_lines, last_lines};
use crate::{Problem, SessionRef, map_parallel};

/// The entry that opens a session.
#[derive(Debug, Default)]
pub(in crate::readers) struct Header {
    pub id: String,
    pub workspace: Option<PathBuf>,
    pub follows_title: bool,
}

impl Header {
    pub fn parse(entry: Json<'_>) -> Option<Self> {
        let id = entry.get("id").string().filter(|_| entry.get("type").word() == "session")?;
        Some(Self {
            id,
            workspace: entry.get("cwd").string().map(PathBuf::from),
            ..Self::default()
        })
    }

    pub fn of(file: &Path) -> Result<Option<Self>, Problem> {
        let mut follows_title = false;
        let header = first_lines(file, 4, |entry| {
            follows_title |= entry.get("type").word() == "title";
            Self::parse(entry)
        })?;
        Ok(header.map(|header| Self { follows_title, ..header }))
    }
}

/// Each session's header and its files, of which syncing can leave several.
pub(in crate::readers) fn headers(
    search: &mut Search<'_>,
    files: &[PathBuf],
) -> Vec<(Header, Vec<PathBuf>)> {
    let mut sessions = BTreeMap::<String, (Header, Vec<PathBuf>)>::new();
    for (file, header) in files.iter().zip(map_parallel(files, |file| Header::of(file))) {
        match header {
            Ok(header) => {
                // A damaged header loses the workspace, and the file's name still has the id.
                let name = file.file_name().unwrap_or_default().to_string_lossy();
                let named = || Header { id: id_in(&name).to_owned(), ..Header::default() };
                let header = header.unwrap_or_else(named);
                let session = sessions.entry(header.id.clone()).or_insert((header, Vec::new()));
                session.1.push(file.clone());
            }
            Err(problem) => search.damaged(problem),
        }
    }
    sessions.into_values().collect()
}

/// The id in a session's path, whose name is `<time>_<id>.jsonl`. An id is its own.
pub(super) fn id_in(path: &str) -> &str {
    let Some((path, _)) = path.rsplit_once(".jsonl") else { return path };
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    name.split_once('_').map_or(name, |(_, id)| id)
}

/// One session's files.
#[derive(Debug)]
pub(in crate::readers) struct Log {
    format: &'static Format,
    id: String,
    /// The copies of its own file, and then one file for each sub-agent.
    files: Vec<PathBuf>,
    own: usize,
    sub_agent_folders: Vec<PathBuf>,
    /// The command that resumes it, less its id.
    resume: &'static str,
}

impl Log {
    pub fn new(
        format: &'static Format,
        resume: &'static str,
        header: &Header,
        files: Vec<PathBuf>,
    ) -> Self {
        let (id, own) = (header.id.clone(), files.len());
        Self { format, id, files, own, sub_agent_folders: Vec::new(), resume }
    }

    #[cfg(feature = "omp")]
    pub fn with_sub_agents(mut self, folders: Vec<PathBuf>, files: Vec<PathBuf>) -> Self {
        self.files.extend(files);
        Self { sub_agent_folders: folders, ..self }
    }

    pub fn into_session(self, header: Header) -> SessionRef {
        SessionRef::new(self.format.agent(), header.id, header.workspace, self)
    }

    fn describe(&self, out: &mut Builder) {
        let mut main = Conversation::default();
        for file in &self.files[..self.own] {
            out.each_line(file, |out, line| main.entry(out, line));
        }
        main.finish(out);
        out.session().set_resume_command(self.resume);
        self.files[self.own..].iter().for_each(|file| main.sub_agent_file(out, file));
    }
}

impl Recording for Log {
    fn files(&self) -> &[PathBuf] {
        &self.files
    }

    fn inputs(&self) -> Vec<PathBuf> {
        self.files.iter().chain(&self.sub_agent_folders).cloned().collect()
    }

    fn read(&self, depth: Depth) -> Session {
        self.format.read(&self.id, depth, |out| self.describe(out))
    }

    fn open(&self, depth: Depth) -> (Session, Box<dyn Contexts>) {
        self.format.open(&self.id, depth, |out| self.describe(out))
    }

    fn last_active(&self) -> Option<Timestamp> {
        let time = |entry: Json<'_>| entry.get("timestamp").time();
        let latest = self.files.iter().filter_map(|file| last_lines(file, time)).max()?;
        // A fork that has no entry of its own ends in entries that are older than it is.
        latest.max(first_lines(&self.files[0], 4, time).ok()??).into()
    }
}
