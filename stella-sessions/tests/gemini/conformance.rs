//! Against a recording of the real program.

use serde_json::Value;
use stella_sessions::Scope;
use stella_sessions::context::{Message, Role};
use stella_sessions::model::{Depth, ToolOutcome};

use crate::support::{Fixture, read_all};

#[test]
#[ignore = "needs the recordings"]
fn the_records_are_read_as_they_happened() {
    let fixture = Fixture::unpack("gemini-cli");
    fixture.check_records();
    assert!(fixture.check_edits().contains(&"killed-1 NOTES.md".to_owned()));
    let sessions = read_all(&fixture.catalog(), Depth::Totals);
    let outcomes = Vec::from_iter(sessions[0].turns[1].tools().map(|(_, tool)| tool.outcome));
    let count = |outcome| outcomes.iter().filter(|found| **found == outcome).count();
    assert_eq!([ToolOutcome::Ok, ToolOutcome::Failed, ToolOutcome::Denied].map(count), [3, 5, 1]);
}

/// What the server got, written out as a context is, without the ids of tool calls.
fn written(sent: &Value) -> Vec<Message> {
    let role = if sent["role"] == "model" { Role::Assistant } else { Role::User };
    let mut messages = vec![Message::new(role, "")];
    for part in sent["parts"].as_array().unwrap() {
        if let Some(call) = part.get("functionCall") {
            messages[0].push_tool_call(
                "",
                call["name"].as_str().unwrap(),
                &call["args"].to_string(),
            );
        } else if let Some(response) = part.pointer("/functionResponse/response") {
            let text = response.get("error").unwrap_or(&response["output"]).as_str().unwrap();
            let mut result = Message::new(Role::Tool, "");
            result.push_tool_result("", text, response.get("error").is_some());
            messages.push(result);
        } else {
            messages[0].push_text(part["text"].as_str().unwrap());
        }
    }
    messages.retain(|message| !message.content.is_empty());
    messages
}

fn without_ids(mut message: Message) -> Message {
    let lines = message.content.split('\n').map(|line| match line.strip_prefix("→ tool_call ") {
        Some(call) => {
            let [_, name, args] = call.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!() };
            format!("→ tool_call  {name} {}", args.parse::<Value>().unwrap())
        }
        None if line.starts_with("← tool_result ") => "← tool_result ".to_owned(),
        None => line.to_owned(),
    });
    message.content = lines.collect::<Vec<_>>().join("\n");
    message
}

#[test]
#[ignore = "needs the recordings"]
fn each_context_has_the_messages_that_the_server_got() {
    let fixture = Fixture::unpack("gemini-cli");
    let (ledger, messages) = (fixture.ledger(), fixture.messages());
    let mut compared = 0;
    for found in fixture.catalog().discover(&Scope::All).sessions {
        let (session, mut contexts) = found.open(Depth::Totals);
        let requests = ledger.iter().filter(|request| request.is_completed_work());
        let requests = requests.filter(|request| request.session.as_ref() == Some(&session.id));
        for (call, request) in session.calls().zip(requests) {
            let sent = request.request.messages.iter().flat_map(|hash| written(&messages[hash]));
            let rebuilt = contexts.rebuild(call).messages.into_iter().map(without_ids);
            assert_eq!(Vec::from_iter(rebuilt), Vec::from_iter(sent), "request {}", request.n);
            compared += 1;
        }
    }
    assert_eq!(compared, fixture.totals().all.calls);
}
