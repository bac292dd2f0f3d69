//! Telling what a record is from its leading keys, without reading its body.

use jiff::Timestamp;

use crate::records::scan::{Raw, Scanner, Stop, Walk};

/// What a record is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Meta,
    TurnContext,
    TurnStarted,
    TurnCompleted,
    TurnAborted,
    /// An item of the model's history.
    Item(ItemKind),
    /// The `user_message` event.
    UserMessage,
    /// An `item_completed` event.
    Completed(Subject),
    /// One of the `*_end` events that came before `item_completed`.
    Ended(Subject),
    /// A web search, a look at an image, or the work of an extension.
    Lookup {
        /// Whether an item records it too, unless a script asked for it.
        has_item: bool,
    },
    Settings,
    Goal,
    ReviewEntered,
    ReviewExited,
    /// A part of a reply as the terminal showed it, which an item repeats.
    Shown,
    TokenCount,
    UsageRecord,
    Compacted,
    RolledBack,
    Error,
    /// Known, and of no use here.
    Ignored,
    Unknown,
}

/// What an item of the model's history is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ItemKind {
    User,
    Developer,
    Assistant,
    Reasoning,
    /// A call of a tool that Codex runs.
    Call,
    /// A call of a tool that the provider runs, which has no output item.
    HostedCall,
    Output,
    Tools,
    /// A message from one agent to another.
    Letter,
    /// A summary that only the provider can read.
    Compaction,
    /// A commit of the work tree. It is never sent.
    Snapshot,
    Unknown,
}

/// What an event reports on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Subject {
    Prompt,
    Command,
    Patch,
    Mcp,
    SubAgent,
}

impl ItemKind {
    pub fn of(r#type: &[u8], role: &[u8]) -> Self {
        match (r#type, role) {
            (b"message", b"user") => Self::User,
            (b"message", b"assistant") => Self::Assistant,
            (b"message", _) => Self::Developer,
            (b"reasoning", _) => Self::Reasoning,
            (b"function_call" | b"custom_tool_call", _) => Self::Call,
            (b"local_shell_call" | b"tool_search_call", _) => Self::Call,
            (b"web_search_call" | b"image_generation_call", _) => Self::HostedCall,
            (b"function_call_output" | b"custom_tool_call_output", _) => Self::Output,
            (b"local_shell_call_output" | b"tool_search_output", _) => Self::Output,
            (b"additional_tools", _) => Self::Tools,
            (b"agent_message", _) => Self::Letter,
            (b"compaction" | b"compaction_summary", _) => Self::Compaction,
            (b"ghost_snapshot", _) => Self::Snapshot,
            _ => Self::Unknown,
        }
    }
}

/// What a record's leading keys say.
#[derive(Clone, Copy, Debug)]
pub(super) struct Head {
    pub kind: Kind,
    pub at: Option<Timestamp>,
    pub ordinal: Option<u64>,
    /// Whether it is a payload with no envelope, as in the oldest files.
    pub is_bare: bool,
    /// The offset in the line at which its payload starts.
    pub payload_at: usize,
}

impl Head {
    /// The head of a line; `None` if it is plainly not a whole JSON object. Keys may come in any
    /// order. With `seek_ordinal`, an ordinal is found even after the payload.
    pub fn scan(line: &[u8], seek_ordinal: bool) -> Option<Self> {
        let mut scanner = Scanner::new(line);
        if scanner.peek() != Some(b'{') || !line.trim_ascii_end().ends_with(b"}") {
            return None;
        }
        let mut keys = Keys { seek_ordinal, ..Keys::default() };
        if scanner.object(|key, scanner| keys.outer_member(key, scanner)) == Err(Stop::Malformed) {
            return None;
        }
        Some(Self {
            kind: if keys.from_payload.is_some() {
                keys.enveloped_kind()
            } else {
                keys.bare_kind()
            },
            at: keys.timestamp.timestamp(),
            ordinal: keys.ordinal.number(),
            is_bare: keys.from_payload.is_none(),
            payload_at: keys.from_payload.map_or(0, |rest| line.len() - rest.len()),
        })
    }
}

/// The types of a record, of its payload and of that payload's item, joined by `/`.
pub(super) fn type_name(line: &[u8]) -> String {
    let mut keys = Keys::default();
    let _ = Scanner::new(line).object(|key, scanner| keys.outer_member(key, scanner));
    let types = [keys.outer, keys.inner, keys.item];
    let known = match types {
        [b"event_msg", b"item_completed", _] => 3,
        [b"event_msg" | b"response_item", ..] => 2,
        _ => 1,
    };
    String::from_utf8_lossy(&types[..known].join(&b'/')).into_owned()
}

#[derive(Default)]
struct Keys<'a> {
    seek_ordinal: bool,
    timestamp: Raw<'a>,
    ordinal: Raw<'a>,
    /// The types of the record, of its payload and of the payload's item.
    outer: &'a [u8],
    inner: &'a [u8],
    item: &'a [u8],
    role: &'a [u8],
    /// The line from its payload on.
    from_payload: Option<&'a [u8]>,
    has_id: bool,
    has_instructions: bool,
    is_state: bool,
}

impl<'a> Keys<'a> {
    #[inline(always)]
    fn outer_member(&mut self, key: &[u8], scanner: &mut Scanner<'a>) -> Walk {
        if key == b"payload" {
            self.from_payload = Some(scanner.rest());
            self.stop_if_settled()?;
            return scanner.object(|key, scanner| self.inner_member(key, scanner));
        }
        let value = scanner.value()?;
        match key {
            b"timestamp" => self.timestamp = value,
            b"ordinal" => self.ordinal = value,
            b"type" => self.outer = value.word(),
            b"role" => self.role = value.word(),
            b"id" => self.has_id = true,
            b"instructions" => self.has_instructions = true,
            b"record_type" => self.is_state = true,
            _ => {}
        }
        Ok(())
    }

    #[inline(always)]
    fn inner_member(&mut self, key: &[u8], scanner: &mut Scanner<'a>) -> Walk {
        match key {
            b"type" => self.inner = scanner.value()?.word(),
            b"role" => self.role = scanner.value()?.word(),
            b"item" => {
                return scanner.object(|key, scanner| {
                    if key != b"type" {
                        return scanner.skip();
                    }
                    self.item = scanner.value()?.word();
                    self.stop_if_settled()
                });
            }
            _ => return scanner.skip(),
        }
        self.stop_if_settled()
    }

    fn stop_if_settled(&self) -> Walk {
        let has_kind = match (self.outer, self.inner) {
            (b"", _) | (b"response_item" | b"event_msg", b"") => false,
            (b"response_item", b"message") => !self.role.is_empty(),
            (b"event_msg", b"item_completed") => !self.item.is_empty(),
            _ => true,
        };
        let has_ordinal = !self.seek_ordinal || self.ordinal.is_present();
        if has_kind && has_ordinal && self.timestamp.is_present() {
            Err(Stop::Enough)
        } else {
            Ok(())
        }
    }

    fn enveloped_kind(&self) -> Kind {
        match self.outer {
            b"response_item" => Kind::Item(ItemKind::of(self.inner, self.role)),
            b"event_msg" => self.event_kind(),
            b"token_usage_record" => Kind::UsageRecord,
            b"turn_context" => Kind::TurnContext,
            b"session_meta" => Kind::Meta,
            b"compacted" => Kind::Compacted,
            b"inter_agent_communication" => Kind::Item(ItemKind::Letter),
            b"world_state" | b"inter_agent_communication_metadata" => Kind::Ignored,
            _ => Kind::Unknown,
        }
    }

    fn event_kind(&self) -> Kind {
        match self.inner {
            b"token_count" => Kind::TokenCount,
            b"item_completed" => self.completed_kind(),
            b"task_started" | b"turn_started" => Kind::TurnStarted,
            b"task_complete" | b"turn_complete" => Kind::TurnCompleted,
            b"turn_aborted" => Kind::TurnAborted,
            b"user_message" => Kind::UserMessage,
            b"agent_message" | b"agent_reasoning" | b"agent_reasoning_raw_content" => Kind::Shown,
            b"exec_command_end" => Kind::Ended(Subject::Command),
            b"patch_apply_end" => Kind::Ended(Subject::Patch),
            b"mcp_tool_call_end" => Kind::Ended(Subject::Mcp),
            b"thread_rolled_back" => Kind::RolledBack,
            b"error" => Kind::Error,
            b"web_search_end" | b"view_image_tool_call" => Kind::Lookup { has_item: true },
            b"thread_settings_applied" => Kind::Settings,
            b"thread_goal_updated" => Kind::Goal,
            b"entered_review_mode" => Kind::ReviewEntered,
            b"exited_review_mode" => Kind::ReviewExited,
            b"context_compacted" => Kind::Ignored,
            _ => Kind::Unknown,
        }
    }

    fn completed_kind(&self) -> Kind {
        match self.item {
            b"UserMessage" => Kind::Completed(Subject::Prompt),
            b"CommandExecution" => Kind::Completed(Subject::Command),
            b"FileChange" => Kind::Completed(Subject::Patch),
            b"McpToolCall" => Kind::Completed(Subject::Mcp),
            b"SubAgentActivity" => Kind::Completed(Subject::SubAgent),
            b"Extension" | b"ImageView" => Kind::Lookup { has_item: false },
            b"WebSearch" => Kind::Lookup { has_item: true },
            b"EnteredReviewMode" => Kind::ReviewEntered,
            b"ExitedReviewMode" => Kind::ReviewExited,
            b"AgentMessage" | b"Reasoning" => Kind::Shown,
            b"ContextCompaction" | b"CollabAgentToolCall" => Kind::Ignored,
            _ => Kind::Unknown,
        }
    }

    fn bare_kind(&self) -> Kind {
        match ItemKind::of(self.outer, self.role) {
            _ if self.is_state => Kind::Ignored,
            _ if self.outer.is_empty() && self.has_id && self.has_instructions => Kind::Meta,
            ItemKind::Unknown => Kind::Unknown,
            kind => Kind::Item(kind),
        }
    }
}
