//! Cursor's sessions: in the editor's database, in the CLI's stores, and as transcripts that both
//! write. Of the records of one session, the fullest is read.

mod bubbles;
mod database;
mod messages;
mod store;
mod tabs;
mod tool_bubble;
mod tools;
mod transcripts;
mod workspaces;

use std::collections::HashSet;
use std::path::Path;

use self::transcripts::Transcripts;
use self::workspaces::Workspaces;
use super::editors::asked_about;
use crate::model::{Agent, Fact, Facts};
use crate::reader::{Format, Reader, Search, Storage};
use crate::{Environment, Found, Scope, SessionRef};

/// The fields of sessions' own rows that hold keys for encryption.
const SECRETS: &[&str] = &["blobEncryptionKey", "speculativeSummarizationEncryptionKey"];

static AGENT: Agent = Agent::new(
    "cursor",
    "Cursor",
    Facts::of(&[]),
    Facts::of(&[
        Fact::ToolCalls,
        Fact::ToolAttempts,
        Fact::SystemPrompt,
        Fact::Denials,
        Fact::SubAgents,
        Fact::Edits,
    ]),
);

static FORMAT: Format = Format::new(&AGENT, tools::TOOLS)
    .with_subjects(&tools::PATHS)
    .with_descriptions(&["description", "explanation"])
    .with_context_notes(&[
        "Cursor's editor keeps a tool's result in another form than it sends, and its transcripts \
         have no results. Summaries of a long conversation are not read.",
    ]);

/// Finds the sessions of Cursor's editor and of its CLI.
#[derive(Debug)]
pub(super) struct CursorReader;

impl Reader for CursorReader {
    fn agent(&self) -> &'static Agent {
        &AGENT
    }

    fn discover(&self, environment: &Environment, scope: &Scope) -> Found {
        let mut search = Search::new(&AGENT, environment, scope);
        let root = search.root("CURSOR_CONFIG_DIR", ".cursor");
        let mut users = search.editor_folders();
        users.retain(|user| user.ends_with("Cursor/User"));
        let editors = Vec::from_iter(users.iter().map(|user| Workspaces::of(&mut search, user)));
        let mut known = Vec::from_iter(editors.iter().flat_map(Workspaces::folders).cloned());
        known.extend(asked_about(environment, scope));

        let transcripts = Transcripts::find(&mut search, &root.join("projects"), &known);
        known.extend(transcripts.folders().cloned());
        let mut sessions = Vec::new();
        for (user, workspaces) in users.iter().zip(&editors) {
            sessions.extend(database::find(&mut search, user, workspaces, &transcripts));
            sessions.extend(workspaces.oldest_chats(&mut search));
        }
        sessions.extend(store::find(&mut search, &root, &known, &transcripts));
        sessions.extend(transcripts.sessions());

        let mut seen = HashSet::new();
        for session in sessions {
            if seen.insert(session.id.clone()) {
                seen.extend(session.aliases.iter().cloned());
                search.add(session);
            }
        }
        search.finish()
    }

    fn storage(&self, search: &Search<'_>) -> Storage {
        Storage::under(search, "CURSOR_CONFIG_DIR", ".cursor")
            .with_folders(search.editor_folders())
            .with_folders([store::other_root(search)])
            .with_database("state.vscdb", &database::TABLES)
            .with_database(store::FILE, &store::TABLES)
    }

    fn claim(&self, _environment: &Environment, file: &Path) -> Option<SessionRef> {
        store::claim(file).or_else(|| transcripts::claim(file))
    }
}
