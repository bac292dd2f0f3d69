//! A reader for Parrot, an imaginary agent that keeps each session in `~/.parrot/<id>.jsonl`:
//!
//! ```text
//! {"type": "start", "cwd": "/home/dev/shop"}
//! {"type": "prompt", "at": "2026-03-01T09:00:00Z", "text": "Run the tests"}
//! {"type": "reply", "model": "polly", "input": 900, "output": 40, "text": "Running them."}
//! {"type": "tool", "id": "t1", "name": "shell", "args": {"command": "make"}}
//! {"type": "result", "id": "t1", "exit": 2, "text": "no rule"}
//! {"type": "done", "at": "2026-03-01T09:00:04Z"}
//! ```

use std::path::PathBuf;

use stella_sessions::context::Contexts;
use stella_sessions::model::{Agent, Depth, Edit, Fact, Facts, FileHistory, FileText};
use stella_sessions::model::{Outcome, Session, ToolKind, ToolOutcome, Trigger};
use stella_sessions::reader::wire::Tokens;
use stella_sessions::reader::{Builder, Format, Json, Reader, Recording, Search, first_lines};
use stella_sessions::{Environment, Found, Scope, SessionRef};

/// Whatever is not declared here is reported as unknown, and never as 0.
const FACTS: Facts = Facts::of(&[Fact::Usage, Fact::ToolCalls, Fact::Edits]);
static AGENT: Agent = Agent::new("parrot", "Parrot", FACTS, Facts::of(&[]));
static FORMAT: Format =
    Format::new(&AGENT, &[("shell", ToolKind::Shell, "command"), ("save", ToolKind::Edit, "path")]);

#[derive(Debug)]
pub struct ParrotReader;

impl Reader for ParrotReader {
    fn agent(&self) -> &'static Agent {
        &AGENT
    }

    fn discover(&self, environment: &Environment, scope: &Scope) -> Found {
        let mut search = Search::new(&AGENT, environment, scope);
        let folder = search.root("PARROT_HOME", ".parrot");
        if search.look("logs", &folder) {
            for file in search.files(&folder, 0, |name| name.ends_with(".jsonl")) {
                let id = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
                match first_lines(&file, 1, |start| start.get("cwd").string()) {
                    Ok(cwd) => {
                        let log = Log { id: id.clone(), files: [file] };
                        search.add(SessionRef::new(&AGENT, id, cwd.map(PathBuf::from), log));
                    }
                    Err(problem) => search.damaged(problem),
                }
            }
        }
        search.finish()
    }
}

#[derive(Debug)]
struct Log {
    id: String,
    files: [PathBuf; 1],
}

impl Recording for Log {
    fn files(&self) -> &[PathBuf] {
        &self.files
    }

    fn read(&self, depth: Depth) -> Session {
        FORMAT.read(&self.id, depth, |out| self.describe(out))
    }

    fn open(&self, depth: Depth) -> (Session, Box<dyn Contexts>) {
        FORMAT.open(&self.id, depth, |out| self.describe(out))
    }
}

impl Log {
    fn describe(&self, out: &mut Builder) {
        out.session().file_history = FileHistory::Edits;
        out.each_line(&self.files[0], |out, line| {
            if let Some(record) = out.parse::<Json<'_>>(line) {
                describe_record(out, record);
            }
        });
    }
}

fn describe_record(out: &mut Builder, record: Json<'_>) {
    let (id, text) = (record.get("id").word(), record.get("text"));
    out.at(record.get("at").time());
    match record.get("type").word() {
        "start" => {}
        "prompt" => out.turn(Trigger::Prompt, text),
        "reply" => {
            let tokens = Tokens::new(record.get("input").count(), record.get("output").count());
            let call = out.call();
            (call.model, call.usage) = (record.get("model").string(), tokens.usage());
            out.reply(text);
        }
        "tool" => {
            out.tool(id, record.get("name").word(), record.get("args"));
        }
        "result" => {
            out.result(id, ToolOutcome::Ok, text)
                .exit_code(record.get("exit").parse())
                .edits(saved);
        }
        "done" => out.end(Outcome::Completed),
        other => out.unknown(other),
    }
}

/// What a tool call with these arguments did, if it saved a file.
fn saved(args: Json<'_>) -> Option<Edit> {
    let content = FileText::Verbatim(args.get("content").text()?.into_owned().into());
    Some(Edit::write(args.get("path").string()?, content, None))
}
