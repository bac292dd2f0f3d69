//! The transcripts that a hook of Windsurf writes. Its own store is encrypted.

use std::path::{Path, PathBuf};

use super::editors::{Saved, modified, path_of, rewritten, stem};
use crate::model::ToolKind::{Edit, Mcp, Read, Shell};
use crate::model::{Agent, Fact, Facts, Outcome, ToolOutcome, Trigger};
use crate::reader::{Builder, Format, Json, Reader, Search, Storage, first_lines};
use crate::{Environment, Found, Problem, Scope, SessionRef, SourceState, map_parallel};

/// How far into a transcript a command is looked for, whose folder stands for the workspace.
const LINES_TO_PLACE: usize = 500;
/// The members of a step that are its result and not its arguments.
const RESULTS: [&str; 8] = [
    "output",
    "content",
    "result",
    "exit_code",
    "user_rejected",
    "total_results",
    "original_content",
    "acknowledgement_type",
];

static AGENT: Agent = Agent::new(
    "windsurf",
    "Windsurf",
    Facts::of(&[Fact::ToolCalls, Fact::Denials, Fact::Edits]),
    Facts::of(&[]),
);

static FORMAT: Format = Format::new(
    &AGENT,
    &[
        ("run_command", Shell, "command"),
        ("command_status", Read, ""),
        ("code_action", Edit, ""),
        ("view_file", Read, ""),
        ("list_directory", Read, ""),
        ("find", Read, "pattern"),
        ("grep_search", Read, "query"),
        ("search_web", Read, "query"),
        ("read_url_content", Read, "url"),
        ("list_resources", Read, "server_name"),
        ("mcp_tool", Mcp, "server_name"),
    ],
)
.with_context_notes(&[
    "Windsurf records steps and not requests, so each reply stands for a call. Some of the steps \
     can be a person's own.",
]);

/// Finds the transcripts of Windsurf's hook.
#[derive(Debug)]
pub(super) struct WindsurfReader;

impl Reader for WindsurfReader {
    fn agent(&self) -> &'static Agent {
        &AGENT
    }

    fn discover(&self, environment: &Environment, scope: &Scope) -> Found {
        let mut search = Search::new(&AGENT, environment, scope);
        let transcripts = search.home().join(".windsurf/transcripts");
        if search.look("hook transcripts", &transcripts) {
            let files = search.files(&transcripts, 0, |name| name.ends_with(".jsonl"));
            for session in map_parallel(&files, |file| found(file)) {
                match session {
                    Ok(session) => search.add(session),
                    Err(problem) => search.damaged(problem),
                }
            }
        }
        // It is no problem of any answer, which every command would then repeat.
        if search.look_also("encrypted sessions", &search.home().join(".codeium/windsurf/cascade"))
            && let Some(store) = search.found().sources.last_mut()
        {
            (store.state, store.sessions) = (SourceState::Unreadable, None);
        }
        search.finish()
    }

    fn storage(&self, search: &Search<'_>) -> Storage {
        Storage::default().with_folders([".windsurf", ".codeium"].map(|it| search.home().join(it)))
    }

    fn claim(&self, _environment: &Environment, file: &Path) -> Option<SessionRef> {
        let prompt = |step: Json<'_>| step.get("user_input").get("user_response").text().map(drop);
        first_lines(file, 1, prompt).ok()??;
        found(file).ok()
    }
}

fn found(file: &Path) -> Result<SessionRef, Problem> {
    let folder = |step: Json<'_>| step.get("run_command").get("cwd").string();
    let workspace = first_lines(file, LINES_TO_PLACE, folder)?.map(PathBuf::from);
    let own = file.to_owned();
    let mut saved = Saved::new(&FORMAT, &stem(file), vec![own.clone()], move |out| {
        describe(out, &own);
    });
    saved.last_active = modified(file);
    Ok(saved.found(workspace))
}

fn describe(out: &mut Builder, file: &Path) {
    // The hook runs when a response is complete, and steps can follow a turn's last reply.
    let mut is_answered = false;
    out.each_line(file, |out, line| {
        let Some(step) = out.parse::<Json<'_>>(line) else { return };
        let (kind, status) = (step.get("type").word(), step.get("status").word());
        let body = step.get(kind);
        match kind {
            "" => out.unknown(kind),
            "user_input" => {
                out.turn(Trigger::Prompt, body.get("user_response"));
                is_answered = false;
            }
            "planner_response" => {
                out.call();
                out.reply(body.get("response"));
                is_answered = status == "done";
            }
            _ => tool(out, kind, status, body),
        }
        if is_answered {
            out.end(Outcome::Completed);
        }
    });
}

fn tool(out: &mut Builder, name: &str, status: &str, body: Json<'_>) {
    let id = format!("step-{}", out.origin().line.unwrap_or_default());
    let arguments = body.members().into_iter().filter(|(key, _)| !RESULTS.contains(&&**key));
    let arguments = arguments.map(|(key, value)| {
        let key = serde_json::to_string(&key).unwrap_or_default();
        format!("{key}:{}", String::from_utf8_lossy(value.bytes()))
    });
    let path = body.get("path").string().map(|uri| path_of(&uri));
    let mut used = out.tool(&id, name, format!("{{{}}}", Vec::from_iter(arguments).join(",")));
    if let Some(path) = &path {
        used.subject(path.as_str());
    }
    let is_refused = body.get("user_rejected").flag() == Some(true)
        || body.get("acknowledgement_type").word().ends_with("_REJECT");
    let outcome = match status {
        _ if is_refused => ToolOutcome::Denied,
        "done" => ToolOutcome::Ok,
        "error" => ToolOutcome::Failed,
        "canceled" | "cancelled" => ToolOutcome::Abandoned,
        _ => return,
    };
    out.result(&id, outcome, body.get("output").or(body.get("content")).or(body.get("result")))
        .exit_code(body.get("exit_code").parse())
        .edits(|_| {
            let after = body.get("new_content").text()?.into_owned();
            Some(rewritten(path?, body.get("original_content").string(), after))
        });
}
