//! A file of messages and nothing else: a dump that `/debug` wrote, or an early checkpoint.
//!
//! It has no times and no usage. Each reply stands for one call.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::messages::{self, blocks, text, unwrapped};
use super::{AGENT, tools};
use crate::context::{Context, Contexts, Message, Role};
use crate::model::{Call, CallRef, Depth, Event, EventKind, Fact, Facts, Fidelity, Note, Origin};
use crate::model::{Outcome, Session, Trigger, Turn};
use crate::reader::Recording;
use crate::records::scan::{Raw, Scanner};
use crate::records::{json, malformed, read_small, unreadable, without_mark};
use crate::{Problem, SessionRef};

const SCHEMA: &[u8] = b"astra-debug-turn-";
const DELTA_SCHEMA: &[u8] = b"astra-debug-turn-delta";

pub(super) fn claim(file: &Path) -> Option<SessionRef> {
    let name = file.file_name()?.to_str()?.strip_suffix(".json")?;
    let bytes = read_small(file).ok()?;
    let document = document(&bytes);
    let is_checkpoint = name.ends_with("-heavy") && is_messages(document);
    if !is_checkpoint && !document.get("schema").word().starts_with(SCHEMA) {
        return None;
    }
    let id = document.get("session_id").string().unwrap_or_else(|| name.to_owned());
    Some(SessionRef::new(&AGENT, id.clone(), None, Dump { id, files: [file.to_owned()] }))
}

fn document(file: &[u8]) -> Raw<'_> {
    Raw::new(without_mark(file).trim_ascii())
}

fn is_messages(value: Raw<'_>) -> bool {
    value.items().first().is_some_and(|message| message.get("role").is_present())
}

/// The messages of a dump, under whichever key they are.
fn messages_of(document: Raw<'_>) -> Vec<Raw<'_>> {
    let mut lists = vec![document, document.get("messages")];
    let _ = Scanner::new(document.bytes()).object(|_, scanner| {
        // A list that is cut short has no end to find, and its first items are still whole.
        lists.push(Raw::new(scanner.rest()));
        scanner.skip()
    });
    lists.into_iter().find(|list| is_messages(*list)).unwrap_or_default().items()
}

#[derive(Debug)]
struct Dump {
    id: String,
    files: [PathBuf; 1],
}

impl Dump {
    fn fill(&self, session: &mut Session, depth: Depth) -> Result<Conversation, Problem> {
        let path: Arc<Path> = self.files[0].as_path().into();
        let bytes = read_small(&path).map_err(|error| unreadable(&path, &error))?;
        // What comes before the damage is still read.
        if let Err(error) = json::parse_owned::<serde::de::IgnoredAny>(&bytes) {
            session.problems.push(malformed(&path, &error));
        }
        let document = document(&bytes);
        let is_delta = document.get("schema").word().starts_with(DELTA_SCHEMA);
        let mut conversation = Conversation { is_delta, ..Conversation::default() };
        let mut turns = Turns { list: Vec::new(), asked: HashMap::new(), depth };
        let (mut line, mut counted) = (1, 0);
        for message in messages_of(document) {
            let offset = message.bytes().as_ptr().addr() - bytes.as_ptr().addr();
            line += memchr::memchr_iter(b'\n', &bytes[counted..offset]).count() as u64;
            counted = offset;
            let origin = Origin::line(&path, line);
            if message.get("role").word() == b"assistant" {
                conversation.calls.push(conversation.messages.len());
            }
            turns.take(message, &origin);
            messages::append(&mut conversation.messages, message);
            session.lines.total += 1;
        }
        let ordinal = document.get("inspect").get("journal_turn_ordinal").number();
        if let Some(turn) = turns.list.last_mut() {
            turn.id = ordinal.map(|number| number.to_string());
        }
        session.turns = turns.list;
        Ok(conversation)
    }
}

impl Recording for Dump {
    fn files(&self) -> &[PathBuf] {
        &self.files
    }

    fn read(&self, depth: Depth) -> Session {
        self.open(depth).0
    }

    fn open(&self, depth: Depth) -> (Session, Box<dyn Contexts>) {
        let mut session = Session::new(&AGENT, &self.id);
        session.records = Facts::of(&[Fact::ToolCalls, Fact::Denials]);
        let conversation = self.fill(&mut session, depth).unwrap_or_else(|problem| {
            session.problems.push(problem);
            Conversation::default()
        });
        session.derive_uses();
        (session, Box::new(conversation))
    }
}

/// The turns that the messages make.
struct Turns<'a> {
    list: Vec<Turn>,
    /// The calls that await a result, by their ids: the place in the last turn, and the request.
    asked: HashMap<String, (usize, Request<'a>)>,
    depth: Depth,
}

/// A tool's name and its arguments.
type Request<'a> = [Raw<'a>; 2];

impl<'a> Turns<'a> {
    fn take(&mut self, message: Raw<'a>, origin: &Origin) {
        let content = blocks(message.get("content"));
        let is = |block: &Raw<'_>, kind: &[u8]| block.get("type").word() == kind;
        let words = words(message);
        let note = || Note::new(self.depth.keep(None, &words));
        match message.get("role").word() {
            b"assistant" => {
                let reply = (!words.is_empty()).then(|| EventKind::Reply(note()));
                let call =
                    Call { role: Call::WORKER.to_owned(), has_context: true, ..Call::default() };
                self.add(EventKind::Call(Box::new(call)), origin);
                if let Some(thought) = message.get("reasoning_content").string() {
                    self.add(
                        EventKind::Reasoning(Note::new(self.depth.keep(None, &thought))),
                        origin,
                    );
                }
                if let Some(reply) = reply {
                    self.add(reply, origin);
                }
                let calls = message.get("tool_calls").items().into_iter();
                let calls = calls.map(|call| (call, unwrapped(call), "arguments"));
                let uses = content.into_iter().filter(|block| is(block, b"tool_use"));
                let mut outcome = Some(Outcome::Completed);
                for (call, function, key) in calls.chain(uses.map(|used| (used, used, "input"))) {
                    self.ask(
                        &text(call.get("id")),
                        [function.get("name"), function.get(key)],
                        origin,
                    );
                    outcome = None;
                }
                self.turn(origin).outcome = outcome;
            }
            b"tool" => self.answer(message.get("tool_call_id"), message, origin),
            b"user" => {
                let text = note().text;
                for result in content.into_iter().filter(|block| is(block, b"tool_result")) {
                    self.answer(result.get("tool_use_id"), result, origin);
                }
                if is_reminder(&words) {
                    self.add(EventKind::Injection(Note::labelled("reminder", text)), origin);
                } else if !words.is_empty() {
                    self.asked.clear();
                    self.list.push(Turn {
                        prompt: text,
                        origin: Some(origin.clone()),
                        ..Turn::default()
                    });
                }
            }
            // The system prompt is in the contexts.
            _ if self.list.is_empty() => {}
            _ => self.add(EventKind::Injection(Note::labelled("system", note().text)), origin),
        }
    }

    fn ask(&mut self, id: &str, request: Request<'a>, origin: &Origin) {
        let [name, arguments] = request.map(text);
        let tool = tools::in_messages(id, &name, &arguments, None, self.depth);
        let place = self.turn(origin).events.len();
        self.asked.insert(id.to_owned(), (place, request));
        self.add(EventKind::Tool(Box::new(tool)), origin);
    }

    fn answer(&mut self, id: Raw<'_>, result: Raw<'_>, origin: &Origin) {
        let id = text(id);
        let Some((place, request)) = self.asked.remove(&*id) else { return };
        let [name, arguments] = request.map(text);
        let result = (&*words(result), result.get("is_error").is_true());
        let mut tool = tools::in_messages(&id, &name, &arguments, Some(result), self.depth);
        tool.result_origin = Some(origin.clone());
        self.turn(origin).events[place].kind = EventKind::Tool(Box::new(tool));
    }

    fn add(&mut self, kind: EventKind, origin: &Origin) {
        self.turn(origin).events.push(Event::new(None, origin.clone(), kind));
    }

    /// The last turn. A dump can start in the middle of one.
    fn turn(&mut self, origin: &Origin) -> &mut Turn {
        if self.list.is_empty() {
            let origin = Some(origin.clone());
            self.list.push(Turn { trigger: Trigger::Notification, origin, ..Turn::default() });
        }
        self.list.last_mut().expect("a turn was just added")
    }
}

/// The plain text in the content of a message or a result.
fn words(holder: Raw<'_>) -> String {
    let blocks = blocks(holder.get("content")).into_iter();
    Vec::from_iter(blocks.filter_map(|block| block.text().or(block.get("text").text()))).join("\n")
}

fn is_reminder(text: &str) -> bool {
    text.starts_with("<system-reminder>") && text.trim_end().ends_with("</system-reminder>")
}

/// Every message, and how many of them came before each call.
#[derive(Default)]
struct Conversation {
    messages: Vec<Message>,
    calls: Vec<usize>,
    is_delta: bool,
}

impl Contexts for Conversation {
    fn rebuild(&mut self, call: CallRef<'_>) -> Context {
        let index = call.session.calls().position(|other| std::ptr::eq(other.call, call.call));
        let Some(&before) = index.and_then(|index| self.calls.get(index)) else {
            return Context::unknown("The call is not in this dump.");
        };
        let messages = self.messages[..before].to_vec();
        let note = if self.is_delta {
            "This dump holds only what one turn added to the conversation."
        } else {
            "A dump holds the conversation as it later stood, and no request."
        };
        Context {
            system_recorded: messages.first().is_some_and(|first| first.role == Role::System),
            messages,
            fidelity: Fidelity::Approximate,
            notes: vec![note.to_owned()],
            ..Context::default()
        }
    }
}
