//! A session in the editor's database. It is a list of bubbles, each a prompt, some prose, a
//! thought or a tool call. Where one call of the model ends and the next starts is not recorded.

use std::collections::HashMap;

use serde::Deserialize;

use super::database::{Composer, Head, TABLE, earlier_rows, value};
use super::tool_bubble::{Files, ToolBubble};
use crate::ProblemKind;
use crate::model::{EventKind, Fact, Incident, Origin, Outcome, Status, Trigger};
use crate::reader::sqlite::Transaction;
use crate::reader::{Builder, Json};
use crate::readers::editors::{interrupt, note_output, path_of, records};

/// The `type` of a bubble that holds a prompt.
const PROMPT: u64 = 1;
/// The field of a session's row that lists its bubbles.
const ORDER: &str = "fullConversationHeadersOnly";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Bubble<'a> {
    #[serde(rename = "type")]
    kind: Json<'a>,
    created_at: Json<'a>,
    timing_info: Json<'a>,
    text: Json<'a>,
    thinking: Json<'a>,
    tool_former_data: Option<ToolBubble<'a>>,
    code_blocks: Json<'a>,
    model_info: Json<'a>,
    is_simulated_msg: Json<'a>,
    token_count: Json<'a>,
    error_details: Json<'a>,
}

/// How far the model's latest call has got.
#[derive(Default, PartialEq, Eq)]
enum Reply {
    #[default]
    None,
    Thinking,
    Prose,
    /// With the `modelCallId` that its tool calls share.
    Tools(String),
}

struct Conversation<'a> {
    files: Files<'a>,
    /// The model that the session is set to, and the one that the turn names.
    usual_model: Option<String>,
    model: Option<String>,
    reply: Reply,
}

/// Describes the first session of `family`. The others are its sub-agents.
pub(super) fn describe(out: &mut Builder, tables: &Transaction<'_>, family: &[Head]) {
    records(out, &[Fact::ToolCalls, Fact::Denials, Fact::SubAgents, Fact::Edits]);
    describe_member(out, tables, family, 0, false);
}

/// As [`describe`], from the session's row and three bubbles: those that give its title, its
/// summary and its status.
pub(super) fn describe_briefly(out: &mut Builder, tables: &Transaction<'_>, family: &[Head]) {
    describe_member(out, tables, &family[..1], 0, true);
}

fn describe_member(
    out: &mut Builder,
    tables: &Transaction<'_>,
    family: &[Head],
    index: usize,
    is_brief: bool,
) {
    let head = &family[index];
    let key = format!("composerData:{}", head.id);
    let bytes = value(tables, &key, <[u8]>::to_vec).unwrap_or_default();
    out.record(Origin::key(&out.origin().path, TABLE, key), &bytes);
    // The builder's own message could quote the row.
    let Some(row) = Json::new(&bytes).parse::<Composer<'_>>() else {
        return out.problem(ProblemKind::Malformed, "it is not the JSON of a session");
    };
    if index == 0 {
        let session = out.session();
        (session.title, session.started_at) = (row.name.string(), head.created);
        session.status = (row.is_archived.flag() == Some(true)).then_some(Status::Archived);
    }
    out.at(head.created);
    Conversation::new(tables, &row).describe(out, &head.id, &row, is_brief);
    for (index, child) in family.iter().enumerate().skip(1) {
        if child.parent.as_ref() == Some(&head.id) {
            out.at(child.created);
            out.sub_agent(&child.id, child.tool_call.as_deref(), |out| {
                describe_member(out, tables, family, index, is_brief);
            });
        }
    }
}

impl<'a> Conversation<'a> {
    fn new(tables: &'a Transaction<'a>, row: &Composer<'a>) -> Self {
        let states = row.original_file_states.members().into_iter();
        let originals = HashMap::from_iter(states.map(|(uri, state)| (path_of(&uri), state)));
        let (files, usual_model) = (Files { tables, originals }, model(row.model_config));
        Self { files, usual_model, model: None, reply: Reply::None }
    }

    fn describe(mut self, out: &mut Builder, id: &str, row: &Composer<'_>, is_brief: bool) {
        let (headers, inline) = (row.headers.items(), row.conversation.items());
        let earlier = if is_brief { Vec::new() } else { earlier_rows(self.files.tables, id) };
        if inline.is_empty() && !earlier.is_empty() {
            let lists = earlier.iter().map(|row| Json::new(row).get(ORDER).items());
            self.describe_versions(out, id, lists.chain([headers]));
        } else if inline.is_empty() {
            let last_prompt = headers.iter().rposition(|&header| is_prompt(header));
            let needed = [Some(0), last_prompt, headers.len().checked_sub(1)];
            for (index, &header) in headers.iter().enumerate() {
                let is_wanted = !is_brief || needed.contains(&Some(index));
                self.listed(out, id, header, is_wanted);
            }
        } else {
            inline.into_iter().for_each(|bubble| self.bubble(out, bubble));
        }
        if let Some(last) = out.latest_call() {
            let size =
                row.context_tokens_used.or(row.prompt_token_breakdown.get("totalUsedTokens"));
            last.context_tokens = size.parse().or(last.context_tokens);
            last.context_window = row.context_token_limit.parse();
        }
        match row.status.word() {
            "generating" => {}
            "aborted" if out.is_running() => interrupt(out),
            "completed" if out.is_running() => out.end(Outcome::Completed),
            _ => self.close_turn(out),
        }
    }

    /// Describes each of the `lists` of bubbles that the session has had, oldest first. What a later
    /// one drops was reverted.
    fn describe_versions<'j>(
        &mut self,
        out: &mut Builder,
        id: &str,
        lists: impl Iterator<Item = Vec<Json<'j>>>,
    ) {
        let (mut tip, mut parent) = (None, None);
        for list in lists {
            parent = None;
            for header in list {
                let name = header.get("bubbleId").word();
                if !out.is_marked(name) {
                    if parent != tip {
                        self.close_turn(out);
                        self.reply = Reply::None;
                        out.follow(parent);
                    }
                    out.mark(name);
                    self.listed(out, id, header, true);
                    tip = Some(name);
                }
                parent = Some(name);
            }
        }
        if parent != tip {
            self.close_turn(out);
            out.follow(parent);
        }
    }

    /// Describes the bubble of `header`, if it `is_wanted`. A prompt that is not read still starts a turn.
    fn listed(&mut self, out: &mut Builder, id: &str, header: Json<'_>, is_wanted: bool) {
        if !(is_wanted && self.stored(out, id, header)) && is_prompt(header) {
            self.prompt(out, &Bubble::default());
        }
    }

    /// Describes the bubble that `header` names, and says whether it could be read. Rows that no
    /// header names are left from an edited prompt.
    fn stored(&mut self, out: &mut Builder, id: &str, header: Json<'_>) -> bool {
        let key = format!("bubbleId:{id}:{}", header.get("bubbleId").word());
        out.set_origin(Origin::key(&out.origin().path, TABLE, key.as_str()));
        let is_whole = value(self.files.tables, &key, |bytes| {
            let record = out.record(out.origin().clone(), bytes);
            out.parse(record).map(|bubble| self.parsed(out, &bubble)).is_some()
        });
        if is_whole.is_none() {
            out.problem(ProblemKind::Missing, "the session lists it, and it is not there");
        }
        is_whole == Some(true)
    }

    fn bubble(&mut self, out: &mut Builder, bubble: Json<'_>) {
        if let Some(bubble) = out.parse(bubble) {
            self.parsed(out, &bubble);
        }
    }

    fn parsed(&mut self, out: &mut Builder, bubble: &Bubble<'_>) {
        if bubble.kind.count() == Some(PROMPT) {
            return self.prompt(out, bubble);
        }
        // The times are not in order, and the list is.
        let at = bubble.created_at.or(bubble.timing_info.get("clientRpcSendTime")).time();
        out.at(at.max(out.time()));
        self.model = model(bubble.model_info).or(self.model.take());
        if bubble.thinking.is_present() {
            self.go_on(out, Reply::Thinking);
            out.reasoning("", bubble.thinking.get("text"));
        }
        if !bubble.text.word().is_empty() {
            self.go_on(out, Reply::Prose);
            out.reply(bubble.text);
        }
        if let Some(tool) = bubble.tool_former_data.as_ref().filter(|tool| tool.is_call()) {
            self.go_on(out, Reply::Tools(tool.model_call_id.word().to_owned()));
            tool.describe(out, &mut self.files, bubble.code_blocks);
        }
        // Old versions count on a turn's last bubble. The input is one context, and not a sum.
        if let Some(size) = bubble.token_count.get("inputTokens").parse()
            && let Some(call) = out.latest_call().filter(|_| self.reply != Reply::None)
        {
            call.context_tokens = Some(size);
        }
        note_output(out, bubble.token_count.get("outputTokens").count(), "the turn");
        if let Some(message) = bubble.error_details.get("message").string() {
            out.event(|| EventKind::Error(Incident::new(message)));
            out.end(Outcome::Failed);
        }
    }

    fn prompt(&mut self, out: &mut Builder, bubble: &Bubble<'_>) {
        self.close_turn(out);
        // Only the first prompt can be dated by the start of the session.
        let is_first = out.session().turns.is_empty();
        out.at(bubble.created_at.time().or(out.time().filter(|_| is_first)));
        let is_simulated = bubble.is_simulated_msg.flag() == Some(true);
        out.turn(if is_simulated { Trigger::Notification } else { Trigger::Prompt }, bubble.text);
        (self.model, self.reply) = (model(bubble.model_info), Reply::None);
    }

    /// Starts a call, unless the latest one can go on with `next`.
    fn go_on(&mut self, out: &mut Builder, next: Reply) {
        if self.reply == Reply::None || matches!(self.reply, Reply::Tools(_)) && self.reply != next
        {
            out.call().model = self.model.clone().or_else(|| self.usual_model.clone());
        }
        self.reply = next;
    }

    fn close_turn(&self, out: &mut Builder) {
        if self.reply == Reply::Prose && out.is_running() {
            out.end(Outcome::Completed);
        }
    }
}

fn is_prompt(header: Json<'_>) -> bool {
    header.get("type").count() == Some(PROMPT)
}

/// The model that a setting names. Where Cursor chooses one, it does not say which.
fn model(setting: Json<'_>) -> Option<String> {
    setting.get("modelName").string().map(super::tools::model)
}
