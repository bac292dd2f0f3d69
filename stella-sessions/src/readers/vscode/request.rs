//! A request, which is one turn: its rounds with the model, and what was shown of them.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::{AGENT, tools};
use crate::context::Role;
use crate::model::{Call, Credits, EventKind, Fact, Incident, Outcome, Trigger};
use crate::reader::wire::Tokens;
use crate::reader::{Builder, Json};
use crate::readers::editors::{interrupt, note_output, records};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Request<'a> {
    request_id: Json<'a>,
    timestamp: Json<'a>,
    message: Json<'a>,
    agent: Json<'a>,
    model_id: Json<'a>,
    response: Json<'a>,
    result: Json<'a>,
    model_state: Json<'a>,
    is_canceled: Json<'a>,
    is_system_initiated: Json<'a>,
    /// Of its last call.
    prompt_tokens: Json<'a>,
    /// Of all its calls.
    completion_tokens: Json<'a>,
    copilot_credits: Json<'a>,
    model_totals: Json<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Ending<'a> {
    metadata: Json<'a>,
    timings: Json<'a>,
    usage: Json<'a>,
    #[serde(rename = "errorDetails")]
    error: Json<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Metadata<'a> {
    rendered_global_context: Json<'a>,
    rendered_user_message: Json<'a>,
    tool_call_rounds: Json<'a>,
    tool_call_results: Json<'a>,
    summaries: Json<'a>,
    resolved_model: Json<'a>,
    /// These two are of its last call.
    prompt_tokens: Json<'a>,
    output_tokens: Json<'a>,
}

impl Request<'_> {
    pub fn describe(&self, out: &mut Builder) {
        let ending: Ending<'_> = self.result.parse().unwrap_or_default();
        let metadata: Metadata<'_> = ending.metadata.parse().unwrap_or_default();
        let model = metadata.resolved_model.or(self.model_id).string();
        let model = model.map(|id| id.strip_prefix("copilot/").unwrap_or(&id).to_owned());
        if let Some(version) = self.agent.get("extensionVersion").string() {
            out.session().version = Some(version);
        }
        out.at(self.timestamp.time());
        self.open(out, &metadata);
        let calls = match rounds(out, &metadata, model.as_deref()) {
            0 => self.shown(out, model).into(),
            calls => calls,
        };
        self.spending(out, &ending, &metadata, calls);
        out.at(self.finished_at(&ending).or(out.time()));
        self.close(out, &ending);
    }

    fn open(&self, out: &mut Builder, metadata: &Metadata<'_>) {
        let is_notified = self.is_system_initiated.flag() == Some(true);
        let trigger = if is_notified { Trigger::Notification } else { Trigger::Prompt };
        let typed = self.message.get("text");
        out.unsent(|out| out.turn(trigger, typed));
        out.current_turn().into_iter().for_each(|turn| turn.id = self.request_id.string());
        let texts = |parts: Json<'_>| {
            let texts = parts.items().into_iter().filter_map(|part| part.get("text").string());
            Some(Vec::from_iter(texts).join("\n")).filter(|text| !text.is_empty())
        };
        if let Some(context) = texts(metadata.rendered_global_context) {
            out.send(Role::User, context);
        }
        match texts(metadata.rendered_user_message) {
            Some(rendered) => out.send(Role::User, rendered),
            None => out.send(Role::User, typed),
        }
    }

    /// Describes a turn that has no rounds, such as one that still runs, as one call with what
    /// was shown. Says whether anything was.
    fn shown(&self, out: &mut Builder, model: Option<String>) -> bool {
        let mut parts = self.response.items();
        parts.retain(|part| match part.get("kind").word() {
            "toolInvocationSerialized" => !part.get("toolId").word().ends_with("_internal"),
            kind => matches!(kind, "" | "markdownContent" | "inlineReference" | "thinking"),
        });
        if parts.is_empty() {
            return false;
        }
        out.call().model = model;
        let is_prose = |part: &Json<'_>| {
            !matches!(part.get("kind").word(), "toolInvocationSerialized" | "thinking")
        };
        for run in parts.chunk_by(|one, next| is_prose(one) && is_prose(next)) {
            match run[0].get("kind").word() {
                "toolInvocationSerialized" => tools::shown(out, run[0]),
                "thinking" => out.reasoning("", run[0].get("value")),
                _ => {
                    let text: String = run.iter().filter_map(|&part| prose(part)).collect();
                    // An edit is shown between two fences.
                    if !text.chars().all(|letter| letter == '`' || letter.is_whitespace()) {
                        out.reply(text);
                    }
                }
            }
        }
        true
    }

    /// Only `modelTotals` is usage. The other counts leave out earlier calls, and the cache.
    fn spending(
        &self,
        out: &mut Builder,
        ending: &Ending<'_>,
        metadata: &Metadata<'_>,
        calls: u32,
    ) {
        let size =
            self.prompt_tokens.or(metadata.prompt_tokens).or(ending.usage.get("promptTokens"));
        let mut credits = self.copilot_credits.parse().map(|it| Credits::new(&AGENT, it, calls));
        let totals = self.model_totals.items();
        if calls == 0 && totals.is_empty() && credits.is_some() {
            out.side_call(Call::WORKER);
        } else if calls > 0
            && let Some(last) = out.latest_call()
        {
            last.context_tokens = size.parse();
        }
        if totals.is_empty() {
            if let Some((last, credits)) = out.latest_call().zip(credits) {
                last.credits = Some(credits);
            }
            let of_last = metadata.output_tokens.or(ending.usage.get("completionTokens"));
            return match self.completion_tokens.count() {
                None => note_output(out, of_last.count(), "the turn's last call"),
                of_turn => note_output(out, of_turn, "the turn"),
            };
        }
        records(out, &[Fact::Usage]);
        for total in totals {
            let count = |key| total.get(key).count();
            let tokens = Tokens::new(count("inputTokens"), count("outputTokens"));
            let sum = out.side_call(Call::WORKER);
            sum.usage = tokens.cache_within(count("cachedTokens"), None).usage();
            (sum.model, sum.is_aggregate) = (total.get("model").string(), true);
            sum.credits = credits.take();
        }
    }

    fn finished_at(&self, ending: &Ending<'_>) -> Option<Timestamp> {
        self.model_state.get("completedAt").time().or_else(|| {
            let elapsed = SignedDuration::from_millis(ending.timings.get("totalElapsed").parse()?);
            self.timestamp.time()?.checked_add(elapsed).ok()
        })
    }

    fn close(&self, out: &mut Builder, ending: &Ending<'_>) {
        let state = self.model_state.get("value").count();
        if state == Some(2) || self.is_canceled.flag() == Some(true) {
            interrupt(out);
        } else if state == Some(3) || ending.error.is_present() {
            if let Some(message) = ending.error.get("message").string() {
                out.event(|| EventKind::Error(Incident::new(message)));
            }
            out.end(Outcome::Failed);
        } else if state.map_or(self.result.is_present(), |state| state == 1) {
            out.end(Outcome::Completed);
        }
    }
}

/// Describes each round as a call, and gives their number.
fn rounds(out: &mut Builder, metadata: &Metadata<'_>, model: Option<&str>) -> u32 {
    let results = HashMap::<_, _>::from_iter(metadata.tool_call_results.members());
    let rounds = metadata.tool_call_rounds.items();
    // How many of this turn's rounds each summary stands for.
    let summaries = Vec::from_iter(metadata.summaries.items().into_iter().map(|summary| {
        let last = rounds.iter().position(|it| it.get("id") == summary.get("toolCallRoundId"));
        (last.map_or(0, |last| last + 1), summary.get("text"))
    }));
    let summarise = |out: &mut Builder, done: usize| {
        for (_, text) in summaries.iter().filter(|(after, _)| *after == done) {
            records(out, &[Fact::Compactions]);
            out.compaction(*text, None);
        }
    };
    summarise(out, 0);
    for (index, round) in rounds.iter().enumerate() {
        out.at(round.get("timestamp").time().max(out.time()));
        let call = out.call();
        (call.model, call.response_id) = (model.map(str::to_owned), round.get("id").string());
        let thought = round.get("thinking").get("text");
        if thought.is_present() {
            out.reasoning("", thought);
        }
        out.reply(round.get("response"));
        for asked in round.get("toolCalls").items() {
            let id = asked.get("id").text().unwrap_or_default();
            tools::called(out, &id, asked, results.get(&id).copied());
        }
        summarise(out, index + 1);
    }
    rounds.len().try_into().unwrap_or(u32::MAX)
}

/// A piece of a reply as it was shown. A link to a file reads as the file's name.
fn prose(part: Json<'_>) -> Option<String> {
    let link = part.get("inlineReference");
    if !link.is_present() {
        return part.get("value").or(part.get("content").get("value")).string();
    }
    let path = link.get("name").or(link.get("path")).or(link.get("uri").get("path")).text()?;
    Some(format!("`{}`", path.rsplit('/').next()?))
}
