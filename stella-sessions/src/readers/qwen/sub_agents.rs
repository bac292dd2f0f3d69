//! Sub-agents, whose words are in files of their own and whose usage is in the session's.

use std::path::{Path, PathBuf};

use super::record::{Line, Response, Telemetry};
use super::tools;
use crate::model::{Call, Trigger};
use crate::reader::{Builder, Json, read_file};

pub(super) fn describe(out: &mut Builder, files: &[PathBuf], mut telemetry: Telemetry) {
    out.inherited(false);
    for file in files {
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        let id = name.strip_prefix("agent-").unwrap_or(&name);
        let meta = read_file(&file.with_extension("meta.json")).unwrap_or_default();
        let meta = Json::new(&meta);
        let (_, responses) = telemetry.sub_agents.remove(id).unwrap_or_default();
        out.at(meta.get("createdAt").time().or(responses.first().and_then(|first| first.at)));
        let asked = meta.get("toolUseId").string();
        let describe = |out: &mut Builder| transcript(out, file, responses, &mut telemetry);
        if let Some(sub_agent) = out.sub_agent(id, asked.as_deref(), describe) {
            sub_agent.name = meta.get("agentType").string().or(sub_agent.name.take());
            sub_agent.status = meta.get("status").string().filter(|status| status != "running");
        }
    }
    for (id, (name, responses)) in telemetry.sub_agents {
        out.at(responses.first().and_then(|first| first.at));
        if let Some(sub_agent) = out.sub_agent(&id, None, |out| without_replies(out, responses)) {
            sub_agent.name = name;
        }
    }
}

fn transcript(
    out: &mut Builder,
    file: &Path,
    mut responses: Vec<Response>,
    telemetry: &mut Telemetry,
) {
    let mut is_replying = false;
    out.each_line(file, |out, record| {
        let Some(line) = out.parse::<Line<'_>>(record) else { return };
        out.at(line.timestamp.time());
        match line.kind.word() {
            "user" => out.turn(Trigger::Prompt, line.message),
            "assistant" => {
                // One call is a record with its usage, and then a record for each tool call.
                if line.usage_metadata.is_present() || !is_replying {
                    telemetry.call(out, &line, &mut responses);
                }
                is_replying = true;
                out.answer(line.message);
            }
            "tool_result" => _ = tools::results(out, &line, &mut telemetry.tools),
            "system" => {}
            other => out.unknown(other),
        }
    });
    without_replies(out, responses);
}

fn without_replies(out: &mut Builder, responses: Vec<Response>) {
    responses.into_iter().for_each(|response| response.describe_alone(out, Call::WORKER));
}
