//! Plans, task lists and questions to the person, known by the shape of a tool's arguments.

use serde::Deserialize;
use stella_sessions::model::{ToolCall, ToolKind};

/// What a tool call put before the person.
pub(super) struct Plan {
    pub markdown: String,
    /// Whether the call's result is the person's answer.
    pub is_question: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    explanation: Option<String>,
    #[serde(alias = "todos", alias = "tasks", alias = "todoList")]
    plan: Option<Steps>,
    questions: Vec<Question>,
    #[serde(flatten)]
    only_question: Question,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Steps {
    Text(String),
    List(Vec<Task>),
}

#[derive(Deserialize)]
struct Task {
    content: Option<String>,
    step: Option<String>,
    #[serde(alias = "subject", alias = "text")]
    title: Option<String>,
    description: Option<String>,
    status: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Question {
    question: String,
    #[serde(alias = "choices")]
    options: Vec<Choice>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Choice {
    Text(String),
    Labelled { label: String, description: Option<String> },
}

/// `None` if the call holds nothing of the kind.
pub(super) fn of(tool: &ToolCall) -> Option<Plan> {
    if !matches!(tool.kind, ToolKind::Plan | ToolKind::Other) {
        return None;
    }
    let Arguments { explanation, plan, mut questions, only_question } =
        serde_json::from_str(tool.input.as_str()).ok()?;
    questions.push(only_question);
    questions.retain(|asked| !asked.question.is_empty());
    let is_question = !questions.is_empty();
    let body = match plan {
        _ if is_question => questions.into_iter().map(Question::markdown).collect(),
        Some(Steps::Text(text)) => text,
        Some(Steps::List(tasks)) => tasks.into_iter().map(Task::markdown).collect::<Option<_>>()?,
        None => return None,
    };
    Some(Plan { markdown: format!("{}\n\n{body}", explanation.unwrap_or_default()), is_question })
}

impl Task {
    fn markdown(self) -> Option<String> {
        let text =
            self.content.or(self.step).or(self.title).or(self.description)?.replace('\n', " ");
        Some(match self.status.as_deref() {
            Some("completed" | "done") => format!("- [x] {text}\n"),
            None | Some("pending" | "todo" | "not-started") => format!("- [ ] {text}\n"),
            Some(status) => format!("- [ ] {text} **({})**\n", status.replace(['_', '-'], " ")),
        })
    }
}

impl Question {
    fn markdown(self) -> String {
        let choices = self.options.into_iter().map(|choice| match choice {
            Choice::Labelled { label, description: Some(more) } => {
                format!("- **{label}**: {more}\n")
            }
            Choice::Text(label) | Choice::Labelled { label, .. } => format!("- {label}\n"),
        });
        format!("{}\n\n{}\n", self.question, choices.collect::<String>())
    }
}
