//! Tool calls: how they ended, and what they left on the task board.

use serde_json::{Value, json};
use stella_sessions::model::ToolOutcome::{self, Abandoned, Denied, Failed, Unfinished};
use stella_sessions::model::{Session, ToolCall, UseKind};

use crate::build::{Home, Script};

fn tools(session: &Session) -> Vec<&ToolCall> {
    session.turns[0].tools().map(|(_, tool)| tool).collect()
}

#[test]
fn denials_failures_and_interrupts_are_told_apart() {
    let refusal = "The user doesn't want to proceed with this tool use.";
    let decided = |decision| json!({"permissionDecision": {"decision": decision}});
    let cases: [(&str, Value, ToolOutcome); 10] = [
        ("Exit code 1\nThis command requires approval", json!({}), Failed),
        ("This command requires approval", decided("accept"), Failed),
        ("This command requires approval", json!({}), Denied),
        ("Permission to use Bash with command x has been denied.", json!({}), Denied),
        ("PreToolUse:Bash hook error: no", json!({}), Denied),
        ("Do not lint now.", decided("reject"), Denied),
        (refusal, json!({}), Denied),
        (
            refusal,
            json!({"toolDenialKind": "user-rejected", "toolCallEnded": "stopped_during_run"}),
            Abandoned,
        ),
        ("Exit code 137\n[Request interrupted by user for tool use]", json!({}), Abandoned),
        ("made up on resume", json!({"toolCallEnded": "end_unknown"}), Unfinished),
    ];
    for (text, fields, outcome) in cases {
        let mut script = Script::new("s");
        script.user("go").tool("m", "t", "Bash", json!({})).error("t", text).set(fields);
        assert_eq!(tools(&script.read())[0].outcome, outcome, "{text}");
    }
}

#[test]
fn results_pair_by_id_and_descriptions_do_not_tell_calls_apart() {
    let mut script = Script::new("s");
    script.user("go").tool("m", "a", "Bash", json!({"command": "make", "description": "one"}));
    script.tool("m", "b", "Bash", json!({"command": "make", "description": "two"}));
    script.tool("m", "c", "Bash", json!({"command": "ls"}));
    let session =
        script.error("b", "Exit code 3\nno").result("a", "This command requires approval").read();
    let [a, b, c] = tools(&session)[..] else { panic!() };
    assert_eq!([a, b, c].map(|tool| tool.outcome), [ToolOutcome::Ok, Failed, Unfinished]);
    assert_eq!([a, b, c].map(|tool| tool.exit_code), [Some(0), Some(3), None]);
    assert_eq!([a, b, c].map(|tool| tool.duration_ms), [Some(4000), Some(2000), None]);
    assert!(a.signature == b.signature && a.signature != c.signature);
    assert_eq!(a.subject.as_str(), "make");
}

#[test]
fn skills_and_mcp_tools_are_uses() {
    let mut script = Script::new("s");
    script.user("go").tool("m", "a", "Skill", json!({"skill": "pricing"})).result("a", "");
    let session = script.tool("m", "b", "mcp__stock__level", json!({})).result("b", "").read();
    let uses: Vec<_> = session.turns[0].uses.iter().map(|used| (used.kind, &*used.name)).collect();
    assert_eq!(uses, [(UseKind::Skill, "pricing"), (UseKind::Mcp, "stock")]);
}

#[test]
fn the_board_follows_the_tool_calls_and_then_its_files() {
    let board = |session: Session| -> Vec<String> {
        session
            .residue
            .tasks
            .iter()
            .map(|t| format!("{} {} {}", t.id, t.subject, t.status))
            .collect()
    };
    let mut todos = Script::new("s");
    todos.user("go");
    for (id, status) in [("a", "pending"), ("b", "completed")] {
        todos
            .tool("m", id, "TodoWrite", json!({"todos": [{"content": "x", "status": status}]}))
            .result(id, "");
    }
    assert_eq!(board(todos.read()), ["1 x completed"]);

    let mut tasks = Script::new("s");
    tasks.user("go").tool("m", "a", "TaskCreate", json!({"subject": "x"})).result("a", "");
    tasks.set(json!({"toolUseResult": {"task": {"id": "4"}}}));
    tasks
        .tool("m", "b", "TaskUpdate", json!({"taskId": "4", "status": "in_progress"}))
        .result("b", "");
    tasks
        .tool("m", "c", "TaskUpdate", json!({"taskId": "4", "status": "completed"}))
        .error("c", "no");
    let home = Home::with([&tasks]);
    home.write(".claude/tasks/s/5.json", r#"{"id":"5","subject":"y","status":"pending"}"#);
    assert_eq!(board(home.read("s")), ["4 x in_progress", "5 y pending"]);
}

#[test]
fn each_of_very_many_results_on_one_line_finds_its_call() {
    const COUNT: usize = 10_000;
    let blocks = |block: fn(String) -> Value| json!({"message": {"content": Vec::from_iter((0..COUNT).map(|id| block(id.to_string())))}});
    let mut script = Script::new("s");
    script.user("go").reply("m", "");
    script.set(blocks(|id| json!({"type": "tool_use", "id": id, "name": "LS", "input": {}})));
    script.result("0", "").set(blocks(|id| json!({"type": "tool_result", "tool_use_id": id})));
    let session = script.read();
    let answered = session.turns[0].tools().filter(|(_, tool)| tool.outcome == ToolOutcome::Ok);
    assert_eq!(answered.count(), COUNT);
}
