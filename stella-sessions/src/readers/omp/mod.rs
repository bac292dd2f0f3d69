//! oh-my-pi's sessions: Pi's entries under a title, with each sub-agent's in a file of its own.

use std::path::{Path, PathBuf};

use super::pi::{self, Header, Log};
use crate::model::{Agent, Fact, Facts};
use crate::reader::{Format, Reader, Search, Storage};
use crate::{Environment, Found, Scope, SessionRef};

static AGENT: Agent = Agent::new(
    "omp",
    "oh-my-pi",
    pi::FACTS.with(Fact::SubAgents),
    Facts::of(&[Fact::Cost, Fact::SystemPrompt, Fact::ToolDurations]),
);

static FORMAT: Format = Format::new(&AGENT, pi::TOOLS)
    .with_context_notes(&[pi::CONTEXT_NOTE, "A reminder of the date is sent and not recorded."]);

/// Finds oh-my-pi's sessions.
#[derive(Debug)]
pub(super) struct OmpReader;

impl Reader for OmpReader {
    fn agent(&self) -> &'static Agent {
        &AGENT
    }

    fn storage(&self, search: &Search<'_>) -> Storage {
        let [data, ..] = search.data_folders();
        Storage::under(search, "PI_CONFIG_DIR", ".omp")
            .with_folders([data.join("omp")])
            .with_moved(profile(search), ".omp/agent")
            .with_moved(search.variable("PI_CODING_AGENT_DIR"), ".omp/agent")
    }

    fn discover(&self, environment: &Environment, scope: &Scope) -> Found {
        let mut search = Search::new(&AGENT, environment, scope);
        let [data, ..] = search.data_folders();
        let others = profile(&search).into_iter().chain([data.join("omp")]);

        let usual = root(&search).join("agent/sessions");
        let mut own = Vec::from_iter(search.look("sessions", &usual).then_some(usual));
        own.extend(
            others.map(|it| it.join("sessions")).filter(|it| search.look_also("sessions", it)),
        );
        // Pi is moved by the same variable, and its files have no title.
        let shared = search.variable("PI_CODING_AGENT_DIR").map(|folder| folder.join("sessions"));
        let shared = shared.filter(|folder| search.look_also("sessions", folder));

        let folders = own.iter().chain(&shared);
        let files = Vec::from_iter(folders.flat_map(|folder| search.files(folder, 1, pi::is_log)));
        for (header, files) in pi::headers(&mut search, &files) {
            if header.follows_title || own.iter().any(|folder| files[0].starts_with(folder)) {
                let session = session(&mut search, header, files);
                search.add(session);
            }
        }
        search.finish()
    }

    fn claim(&self, environment: &Environment, file: &Path) -> Option<SessionRef> {
        let header = Header::of(file).ok()?.filter(|header| header.follows_title)?;
        Some(session(&mut Search::new(&AGENT, environment, &Scope::All), header, vec![file.into()]))
    }
}

fn root(search: &Search<'_>) -> PathBuf {
    search.home().join(search.root("PI_CONFIG_DIR", ".omp"))
}

/// The folder of the profile that is in use.
fn profile(search: &Search<'_>) -> Option<PathBuf> {
    Some(root(search).join("profiles").join(search.variable("OMP_PROFILE")?).join("agent"))
}

/// A session, whose sub-agents are in a folder that is named as its file is.
fn session(search: &mut Search<'_>, header: Header, files: Vec<PathBuf>) -> SessionRef {
    let folders = Vec::from_iter(files.iter().map(|file| file.with_extension("")));
    let folders = Vec::from_iter(folders.into_iter().filter(|folder| !folder.is_file()));
    let delegated = Vec::from_iter(folders.iter().flat_map(|it| search.files(it, 4, pi::is_log)));
    let log = Log::new(&FORMAT, "omp --resume", &header, files);
    log.with_sub_agents(folders, delegated).into_session(header)
}
