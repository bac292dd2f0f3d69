//! Comparing rebuilt contexts with the requests that a recording's server got.

use serde_json::Value;
use stella_sessions::Scope;
use stella_sessions::context::{Context, Role};
use stella_sessions::model::{Call, Depth};

use super::{Fixture, Request};

impl Fixture {
    /// Each call that has usage and a context was sent the same tool calls, in order, and the same
    /// lines of text as are rebuilt. A recorded system prompt is the same byte for byte, and so are
    /// the names of recorded tools. It gives the number of calls that were compared.
    ///
    /// `excused` says which texts may be on one side only. It is asked of each whole text that was
    /// sent, which may then hold rebuilt lines, and then of each line that differs.
    pub fn check_contexts(&self, excused: impl Fn(&str) -> bool) -> usize {
        let (mut ledger, sent, mut compared) = (self.ledger(), self.messages(), 0);
        for found in self.catalog().discover(&Scope::All).sessions {
            let (session, mut contexts) = found.open(Depth::Totals);
            let own = session.calls().filter(|call| !call.event.inherited);
            for call in own.filter(|it| it.call.has_context && it.call.usage.is_some()) {
                let index = ledger.iter().position(|it| it.is(&session.id, call.call));
                let request = ledger.remove(index.unwrap_or_else(|| panic!("{:?}", call.call)));
                let (context, n) = (contexts.rebuild(call), request.n);
                let mut truth = Said::default();
                request.request.messages.iter().for_each(|hash| truth.add(&sent[hash], &excused));
                let mut rebuilt = Said::rebuilt(&context);
                assert_eq!(rebuilt.calls, truth.calls, "{}: request {n}", self.name);
                truth.lines.retain(|line| !remove(&mut rebuilt.lines, line) && !excused(line));
                rebuilt.lines.retain(|line| !excused(line) && !truth.excused.contains(line));
                let differing = (truth.lines, rebuilt.lines);
                assert_eq!(
                    differing,
                    (vec![], vec![]),
                    "{}: request {n}: sent, rebuilt",
                    self.name
                );

                if context.system_recorded {
                    let mut system = Vec::new();
                    texts(&sent[request.request.system.as_ref().unwrap()], &mut system);
                    let (system, rebuilt) = (system.join("\n\n"), &context.messages[0].content);
                    assert!(
                        system == *rebuilt || excused(&system),
                        "request {n}: the system prompt"
                    );
                }
                if let Some(tools) = context.tools {
                    let names = Vec::from_iter(tools.into_iter().map(|tool| tool.name));
                    assert_eq!(names, request.request.tools, "request {n}");
                }
                compared += 1;
            }
        }
        assert!(compared > 0, "{} has no context", self.name);
        compared
    }
}

impl Request {
    /// Whether it is this call: by the reply's id, or else by the size of the prompt.
    fn is(&self, session: &str, call: &Call) -> bool {
        if call.response_id.is_some() {
            return self.response_id == call.response_id;
        }
        let counts = self.tokens.iter().flatten();
        let prompt = counts.filter(|(name, _)| *name == "input" || name.starts_with("cache_"));
        let size: u64 = prompt.filter_map(|(_, count)| count.as_u64()).sum();
        self.session.as_deref() == Some(session) && call.usage.unwrap().input_tokens == size
    }
}

/// What messages hold, whatever their shape.
#[derive(Default)]
struct Said {
    calls: Vec<String>,
    lines: Vec<String>,
    excused: String,
}

impl Said {
    fn rebuilt(context: &Context) -> Self {
        let mut said = Self::default();
        for message in context.messages.iter().filter(|message| message.role != Role::System) {
            let mut text = &*message.content;
            if message.role == Role::Tool {
                text = text.split_once('\n').unwrap().1;
                text = text.strip_prefix("error: ").unwrap_or(text);
            }
            for line in text.lines() {
                match line.strip_prefix("→ tool_call ") {
                    Some(call) => said.calls.push(call.split(' ').nth(1).unwrap().to_owned()),
                    None => said.add_lines(line),
                }
            }
        }
        said
    }

    fn add(&mut self, message: &Value, excused: &dyn Fn(&str) -> bool) {
        if message["role"] == "system" || message["role"] == "developer" {
            return;
        }
        calls(message, &mut self.calls);
        let mut found = Vec::new();
        texts(message, &mut found);
        for text in found {
            if excused(&text) { self.excused += &text } else { self.add_lines(&text) }
        }
    }

    fn add_lines(&mut self, text: &str) {
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        self.lines.extend(lines.map(str::to_owned));
    }
}

fn remove(lines: &mut Vec<String>, line: &str) -> bool {
    lines.iter().position(|other| other == line).map(|index| lines.remove(index)).is_some()
}

/// The texts in a message of any of the providers' shapes, less the arguments of tool calls.
fn texts(value: &Value, found: &mut Vec<String>) {
    const KEYS: &str = "content parts text thinking reasoning_content summary functionResponse \
                        response output error";
    match value {
        Value::String(text) => found.push(text.clone()),
        Value::Array(items) => items.iter().for_each(|item| texts(item, found)),
        Value::Object(_) => KEYS.split(' ').for_each(|key| texts(&value[key], found)),
        _ => {}
    }
}

/// The names of the tools that a message calls, less the `_` that an agent may put before them.
fn calls(value: &Value, found: &mut Vec<String>) {
    let is_call =
        matches!(value["type"].as_str(), Some("tool_use" | "function_call" | "custom_tool_call"));
    let call = [&value["function"], &value["functionCall"]].into_iter().find(|it| it.is_object());
    found.extend(
        call.or(is_call.then_some(value))
            .map(|it| it["name"].as_str().unwrap().trim_start_matches('_').into()),
    );
    for key in ["content", "parts", "tool_calls"] {
        value[key].as_array().into_iter().flatten().for_each(|item| calls(item, found));
    }
}
