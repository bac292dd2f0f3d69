//! Tool calls that were refused, failed or timed out, and those that only events record.

use serde_json::json;
use stella_sessions::model::ToolOutcome::{Abandoned, Denied, Failed, Ok};
use stella_sessions::model::{Depth, ToolCall};

use crate::build::Layout::{Legacy, Paginated};
use crate::build::{Home, Rollout, exited, function_call, id, output, read, tools};

/// The call with this output as an outline has it, having checked that the depths agree.
fn called(name: &str, output: &str) -> ToolCall {
    let home = Home::with(&[Rollout::new(Legacy, 1).start().typed("Go").tool(name, "{}", output)]);
    home.session();
    tools(&home.find(&id(1)).read(Depth::Outline))[0].clone()
}

fn not_started(command: &str, why: &str) -> String {
    let cause = format!("Rejected({why:?})");
    format!("exec_command failed for `{command}`: CreateProcess {{ message: {cause:?} }}")
}

#[test]
fn a_refusal_gives_its_reason_however_long_the_command() {
    let long = "echo `date`: and\nso on ".repeat(200);
    let risk = "This action was rejected due to unacceptable risk.";
    for (output, reason) in [
        (not_started(&long, "rejected by user"), "rejected by user".to_owned()),
        (not_started(&long, "rejected by configuration"), "rejected by configuration".to_owned()),
        (
            not_started("rm", &format!("{risk}\nReason: `rm`: \"bad\" (very)")),
            format!("{risk} Reason: `rm`: \"bad\" (very)"),
        ),
        (format!("`{long}` rejected: no network"), "no network".to_owned()),
    ] {
        let tool = called("exec_command", &output);
        assert_eq!((tool.outcome, tool.output.as_str()), (Denied, &*reason));
    }
}

#[test]
fn codexs_own_messages_tell_how_a_call_ended() {
    let mcp = |text| {
        format!("Wall time: 0.1 seconds\nOutput:\n[{{\"type\":\"text\",\"text\":\"{text}\"}}]")
    };
    let quoting = "exec_command failed for `grep 'Rejected(' a`: Io(Other)";
    for (name, output, outcome) in [
        ("exec_command", "Command blocked by PreToolUse hook: no. Command: ls", Denied),
        ("view_image", "Tool call blocked by PreToolUse hook: no. Tool: view_image", Denied),
        ("mcp__a__b", "user cancelled MCP tool call", Denied),
        ("mcp__a__b", &mcp("MCP tool call blocked by app configuration"), Denied),
        ("mcp__a__b", &mcp("the log says user cancelled MCP tool call"), Ok),
        ("mcp__a__b", "failed to find a fault", Ok),
        ("exec_command", quoting, Failed),
        ("exec_command", &not_started("x", "Failed to create unified exec process: gone"), Failed),
        ("exec_command", &exited(0, "Command blocked by PreToolUse hook: printed"), Ok),
        ("shell", "command timed out after 10 milliseconds", Failed),
        ("view_image", "unable to locate image at `a.png`", Failed),
        ("spawn_agent", "collab spawn failed: too many", Failed),
        ("spawn_agent", "Agent depth limit reached. Do it yourself.", Failed),
        ("send_input", "collab tool failed: gone", Failed),
        ("wait_agent", r#"{"status":{},"timed_out":true}"#, Abandoned),
        ("wait_agent", r#"{"status":{},"timed_out":false}"#, Ok),
    ] {
        assert_eq!(called(name, output).outcome, outcome, "{output}");
    }
}

#[test]
fn a_search_or_an_image_is_one_tool_call_whoever_asked_for_it() {
    let mut rollout = Rollout::new(Paginated, 1);
    rollout.start().typed("Go").item(function_call("script", "exec", "…"));
    rollout.completed(
        json!({"type": "Extension", "kind": "web.search", "id": "exec-1", "query": "tills"}),
    );
    rollout.completed(json!({"type": "ImageView", "id": "exec-2", "path": "file:///a.png"}));
    rollout.item(output("script", "Script completed\nOutput:\n"));
    rollout.item(function_call("direct", "view_image", r#"{"path":"b.png"}"#));
    rollout.completed(json!({"type": "ImageView", "id": "direct", "path": "file:///b.png"}));
    rollout.completed(json!({"type": "WebSearch", "id": "ws_1", "query": "carts"}));
    rollout.item(json!({"type": "web_search_call", "action": {"query": "carts"}}));
    let session = read(&rollout);
    let seen = tools(&session).into_iter().skip(1);
    let seen = seen.map(|tool| (&*tool.name, tool.subject.as_str(), tool.parent.as_deref()));
    assert_eq!(
        Vec::from_iter(seen),
        [
            ("web_search", "tills", Some("script")),
            ("view_image", "/a.png", Some("script")),
            ("view_image", "b.png", None),
            ("web_search", "carts", None),
        ]
    );
}
