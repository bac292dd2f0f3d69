//! A session with its sub-agents, and the walk through their messages.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::discover::Head;
use super::first::TurnDiff;
use super::store::{self, Kind, Message, Store};
use crate::context::Contexts;
use crate::model::{Depth, EventKind, FileHistory, Incident, Session, Status};
use crate::reader::{Builder, Format, Recording, is_safe_id};
use crate::{ProblemKind, Stamp};

#[derive(Debug)]
pub(super) struct Family {
    format: &'static Format,
    root: PathBuf,
    /// The session, and then its sub-agents.
    heads: Vec<Head>,
    files: Vec<PathBuf>,
}

impl Family {
    pub fn new(format: &'static Format, root: &Path, heads: Vec<Head>) -> Self {
        let mut files = heads[0].database.as_ref().map(|it| it.files()).unwrap_or_default();
        files.extend(heads.iter().filter_map(|head| head.file.clone()));
        Self { format, root: root.to_owned(), heads, files }
    }

    /// The folder of its project's snapshots. Up to 1.2 that is a git directory, and since then it
    /// holds one for each work tree.
    fn snapshots(&self) -> Option<PathBuf> {
        let project = self.heads[0].project.as_ref().filter(|id| is_safe_id(id))?;
        Some(self.root.join("snapshot").join(project))
    }

    /// Its files, and its folders of messages and parts in the tree of JSON.
    fn records(&self) -> Vec<PathBuf> {
        let (storage, mut paths) = (self.root.join("storage"), self.files.clone());
        for head in self.heads.iter().filter(|head| head.file.is_some()) {
            let messages = storage.join("message").join(&head.id);
            let files = messages.read_dir().into_iter().flatten().flatten();
            paths.extend(
                files.map(|it| storage.join("part").join(it.file_name()).with_extension("")),
            );
            paths.push(messages);
        }
        paths
    }

    fn describe(&self, out: &mut Builder) {
        out.session().records = super::ALWAYS;
        let (head, storage) = (&self.heads[0], &self.root.join("storage"));
        match &head.database {
            None => Walk::all(out, Store { tables: None, storage }, &self.heads),
            Some(database) => out.database(database, |out, tables| {
                Walk::all(
                    out,
                    Store { tables: Some((database.path(), tables)), storage },
                    &self.heads,
                );
            }),
        }
        let session = out.session();
        session.title = head.title.clone().filter(|title| !title.starts_with("New session - "));
        (session.version, session.forked_from) = (head.version.clone(), head.forked_from.clone());
        (session.started_at, session.updated_at) = (head.created, self.last_active());
        session.status = head.is_archived.then_some(Status::Archived);
        session.set_resume_command(&format!("{} --session", self.format.agent().name));

        let mut stores = Vec::from_iter(self.snapshots());
        let within = stores.iter().flat_map(|folder| folder.read_dir()).flatten().flatten();
        let hashed: Vec<_> =
            within.filter(|it| it.file_name().len() == 40).map(|it| it.path()).collect();
        stores.extend(hashed);
        stores.sort();
        session.file_history = FileHistory::Snapshots(stores);
    }
}

impl Recording for Family {
    fn files(&self) -> &[PathBuf] {
        &self.files
    }

    fn inputs(&self) -> Vec<PathBuf> {
        self.records().into_iter().chain(self.snapshots()).collect()
    }

    /// A snapshot is only ever added along with the record that names it.
    fn stamp(&self) -> Stamp {
        Stamp::of(self.records())
    }

    fn read(&self, depth: Depth) -> Session {
        self.format.read(&self.heads[0].id, depth, |out| self.describe(out))
    }

    fn open(&self, depth: Depth) -> (Session, Box<dyn Contexts>) {
        self.format.open(&self.heads[0].id, depth, |out| self.describe(out))
    }

    fn last_active(&self) -> Option<Timestamp> {
        self.heads.iter().filter_map(|head| head.updated).max()
    }

    fn any_raw(&self, test: &mut dyn FnMut(&[u8]) -> bool) -> bool {
        self.heads.iter().any(|head| {
            let Some(database) = head.database.as_ref().filter(|_| head.file.is_none()) else {
                return true;
            };
            let mut problems = Vec::new();
            test(head.title.as_deref().unwrap_or_default().as_bytes())
                || database.read(&mut problems, |it| store::any_raw(it, &head.id, test))
                    != Some(false)
                || !problems.is_empty()
        })
    }
}

/// The conversations of a family, each as far as it has been described.
pub(super) struct Walk<'a> {
    pub store: Store<'a>,
    waiting: HashMap<&'a str, Conversation<'a>>,
}

/// One agent's messages, and what the next of them depends on.
pub(super) struct Conversation<'a> {
    pub head: &'a Head,
    pub is_sub_agent: bool,
    pub messages: Vec<Message>,
    /// How many of them have been described.
    pub done: usize,
    /// The first message that an undo deleted, and where in the log that was.
    undone: Option<(String, i64)>,
    /// When the latest step ended. What a person typed before then came in mid-turn.
    pub busy_until: Option<Timestamp>,
    /// Whether the latest step asked for tools, so that another is to follow.
    pub goes_on: bool,
    /// The latest compaction that was asked for: whether by a person, and the first message kept.
    pub compaction: Option<(bool, Option<String>)>,
    /// The tool results that are to be cleared from the context, and when.
    pub to_clear: Vec<(Timestamp, String)>,
    /// The snapshot at the end of the latest step.
    pub tree: Option<String>,
    pub diff: TurnDiff,
}

impl<'a> Walk<'a> {
    fn all(out: &mut Builder, store: Store<'a>, heads: &'a [Head]) {
        let mut conversations = heads.iter().map(|head| Conversation {
            head,
            is_sub_agent: head.id != heads[0].id,
            messages: store.messages(out, head),
            done: 0,
            undone: None,
            busy_until: None,
            goes_on: false,
            compaction: None,
            to_clear: Vec::new(),
            tree: None,
            diff: TurnDiff::default(),
        });
        let Some(mut main) = conversations.next() else { return };
        let mut walk =
            Self { store, waiting: conversations.map(|it| (&*it.head.id, it)).collect() };
        walk.describe(out, &mut main, None);
        main.diff.finish(out);
        // A sub-agent can outlive its tool call, and an undo can delete that call.
        for head in &heads[1..] {
            let rest = walk.waiting.get(&*head.id).map_or(&[][..], |it| &it.messages[it.done..]);
            if let Some(next) = rest.iter().map(Message::created).find(|at| *at >= head.created) {
                out.inherited(false);
                out.at(next);
                walk.sub_agent(out, &head.id, None, None);
            }
        }
        if let Some(id) = main.undone.map(|(id, _)| id).or(main.head.undone_from.clone()) {
            out.rewind_to(&id);
        }
    }

    /// Describes the work that the sub-agent `id` had begun by `until`.
    pub fn sub_agent(
        &mut self,
        out: &mut Builder,
        id: &str,
        tool_call: Option<&str>,
        until: Option<Timestamp>,
    ) {
        match self.waiting.remove_entry(id) {
            Some((key, mut conversation)) => {
                out.sub_agent(id, tool_call, |out| self.describe(out, &mut conversation, until));
                self.waiting.insert(key, conversation);
            }
            None => out.problem(
                ProblemKind::Missing,
                &format!("sub-agent {id} has no session, so its calls are not counted"),
            ),
        }
    }

    /// Whether `id` is a sub-agent of this family.
    pub fn has(&self, id: &str) -> bool {
        self.waiting.contains_key(id)
    }

    fn describe(
        &mut self,
        out: &mut Builder,
        talk: &mut Conversation<'a>,
        until: Option<Timestamp>,
    ) {
        // They are set aside so that a message can be read while the conversation changes.
        let messages = std::mem::take(&mut talk.messages);
        while let Some(message) = messages.get(talk.done)
            && until.is_none_or(|until| message.created() <= Some(until))
        {
            let (earlier, created) = (&messages[..talk.done], message.created());
            talk.done += 1;
            let Some(json) = message.stored.read(out) else { continue };
            talk.follow_undo(out, message);
            out.at(created);
            // A fork's copies keep their times.
            out.inherited(talk.is_inherited(created));
            for (_, result) in talk.to_clear.extract_if(.., |(at, _)| Some(*at) <= created) {
                out.rewrite(&result, "[Old tool result content cleared]");
            }
            out.mark(&message.id);
            out.share_reasoning(!talk.head.is_early() && !matches!(message.kind, Kind::Second(..)));
            let parts = self.store.parts(out, message);
            let parts: Vec<_> =
                parts.iter().filter_map(|it| Some((it.read(out)?, &it.origin))).collect();
            out.set_origin(message.stored.origin.clone());
            match &message.kind {
                Kind::Second(kind, _) => {
                    self.second(out, talk, (kind, &message.id), json, &parts, earlier)
                }
                _ => self.first(out, talk, json, &parts),
            }
        }
        talk.messages = messages;
    }
}

impl Conversation<'_> {
    pub fn is_inherited(&self, at: Option<Timestamp>) -> bool {
        at.is_some() && at < self.head.created
    }

    /// Goes back, if `message` is the first that came after an undo.
    fn follow_undo(&mut self, out: &mut Builder, message: &Message) {
        let came_later =
            |(_, at): &mut (String, i64)| message.deleted.is_none_or(|(made, _)| made > *at);
        if let Some((id, _)) = self.undone.take_if(came_later) {
            self.diff.finish(out);
            out.rewind_to(&id);
            (self.busy_until, self.goes_on) = (None, false);
            self.diff.follows_undo = true;
        }
        if let Some((_, deleted_at)) = message.deleted {
            self.undone.get_or_insert_with(|| (message.id.clone(), deleted_at));
        }
    }

    /// Notes, in a turn that has just started, that an undo put files back before it.
    pub fn note_undo(&mut self, out: &mut Builder) {
        if std::mem::take(&mut self.diff.follows_undo) {
            out.event(|| EventKind::Disturbance(Incident::new("an undo put files back")));
        }
    }
}
