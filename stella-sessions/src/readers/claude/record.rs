//! One line of a transcript, with its bodies left as they are written.

use std::collections::HashMap;
use std::sync::LazyLock;

use jiff::Timestamp;
use memchr::memmem::Finder;
use serde::de::IgnoredAny;

use super::key::Key;
use super::message::Message;
pub(super) use super::message::{Block, prose};
use crate::records::Line;
use crate::records::scan::{Raw, Scanner, Stop, Walk};

/// Whether a `line` that was read only as far as `rest` is one record, and not a torn one with
/// another after it. A long one is walked only if a search finds in it the start of a record
/// that totals need: one of the chain, or near its end a label, which is short.
fn is_whole(line: &[u8], rest: &[u8]) -> bool {
    const LONG: usize = 1024;
    const LONGEST_LABEL: usize = 2048;
    // A key's opening quotation mark may have been taken for the end of a torn `type`.
    static PARENT: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(br#"parentUuid""#));
    static TYPE: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(br#"type":"#));

    let end = &rest[rest.len().saturating_sub(LONGEST_LABEL)..];
    let is_label = |at: usize| {
        let name = Scanner::new(&end[at + TYPE.needle().len()..]).value();
        name.is_ok_and(|name| Kind::named(name.word()) == Kind::Label)
    };
    let is_plain = rest.len() > LONG
        && rest.trim_ascii_end().ends_with(b"}")
        && PARENT.find(rest).is_none()
        && !TYPE.find_iter(end).any(is_label);
    is_plain || Line::is_one_record(line)
}

/// Whether a `gitBranch` names one. Outside a repository the program writes nothing, or `HEAD`.
pub(super) fn is_branch(name: &str) -> bool {
    !matches!(name, "" | "HEAD")
}

/// A record's `type`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Kind {
    User,
    Assistant,
    System,
    Attachment,
    /// Can be a parent, and can repeat a sub-agent's message.
    Progress,
    Request,
    RequestShape,
    RequestBlob,
    QueueOperation,
    Snapshot,
    SnapshotDelta,
    /// A title, a summary or a pull request.
    Label,
    /// The session moved to another folder.
    Relocated,
    /// Known, and of no use here.
    Ignored,
    #[default]
    Unknown,
}

impl Kind {
    fn named(name: &[u8]) -> Self {
        match name {
            b"user" => Self::User,
            b"assistant" => Self::Assistant,
            b"system" => Self::System,
            b"attachment" => Self::Attachment,
            b"progress" => Self::Progress,
            b"api-request" => Self::Request,
            b"api-request-shape" => Self::RequestShape,
            b"api-request-blob" => Self::RequestBlob,
            b"queue-operation" => Self::QueueOperation,
            b"file-history-snapshot" => Self::Snapshot,
            b"file-history-delta" => Self::SnapshotDelta,
            b"custom-title" | b"ai-title" | b"agent-name" | b"summary" | b"pr-link" => Self::Label,
            b"last-prompt" | b"cost-state" | b"call-started" | b"tools-used" | b"mode"
            | b"atis-latch" | b"api-request-route" | b"permission-mode" | b"worktree-state"
            | b"frame-link" => Self::Ignored,
            b"relocated" => Self::Relocated,
            _ => Self::Unknown,
        }
    }

    /// Whether such records link to each other by `uuid` and `parentUuid`.
    pub fn is_chained(self) -> bool {
        self.is_message() || matches!(self, Self::Attachment | Self::Progress)
    }

    /// Whether such records are read whole at every depth, and so date a session.
    pub fn is_message(self) -> bool {
        matches!(self, Self::User | Self::Assistant | Self::System)
    }
}

/// How far into the records that are not messages to read. Most of a transcript is in those.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    /// As far as their type, and an attachment as far as its parent.
    Messages,
    /// As far as their type, but all of an attachment.
    Chain,
    /// To their end.
    Everything,
}

/// The fields of a line. Those that only a few types have are parsed from [`line`](Self::line).
#[derive(Debug, Default)]
pub(super) struct Record<'a> {
    pub line: Raw<'a>,
    pub kind: Kind,
    pub uuid: Raw<'a>,
    pub parent: Raw<'a>,
    pub at: Option<Timestamp>,
    pub session_id: Raw<'a>,
    /// On a copied reply, the session that paid for it.
    pub request_session_id: Raw<'a>,
    pub forked_from: Raw<'a>,
    pub cwd: Raw<'a>,
    pub version: Raw<'a>,
    pub git_branch: Raw<'a>,
    pub agent_id: Raw<'a>,
    pub is_sidechain: Option<bool>,
    pub message: Message<'a>,

    pub is_meta: bool,
    pub is_compact_summary: bool,
    /// Whether the program marked the line as the start of a turn.
    pub starts_turn: bool,
    pub origin: Raw<'a>,
    pub tool_use_result: Raw<'a>,
    pub permission_decision: Raw<'a>,
    pub file_refusal: Raw<'a>,
    pub tool_call_ended: Raw<'a>,

    pub request_id: Raw<'a>,
    pub request_ref: Raw<'a>,
    pub cost_usd: Raw<'a>,
    pub is_api_error: bool,

    pub subtype: Raw<'a>,
    pub attachment: Raw<'a>,
    pub rendered: Raw<'a>,
    pub progress: Progress<'a>,
    /// Whether its kind is settled. A short reach stops there, so nothing later may change it.
    has_kind: bool,
}

/// What a `progress` record says.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Progress<'a> {
    pub kind: Raw<'a>,
    /// The tool call that is under way.
    pub tool_call: Raw<'a>,
    pub agent_id: Raw<'a>,
    pub prompt: Raw<'a>,
    /// A record of the sub-agent's.
    pub message: Raw<'a>,
}

impl<'a> Progress<'a> {
    fn read(&mut self, scanner: &mut Scanner<'a>) -> Walk {
        scanner.object(|key, scanner| {
            let value = scanner.value()?;
            match key {
                b"type" => self.kind = value,
                b"agentId" => self.agent_id = value,
                b"prompt" => self.prompt = value,
                b"message" => self.message = value,
                _ => {}
            }
            Ok(())
        })
    }
}

impl<'a> Record<'a> {
    /// Reads a line of a stream, to which it reports one that is not JSON.
    pub fn read<T>(line: Line<'a>, reach: Reach, take: impl FnOnce(&Self) -> T) -> Option<T> {
        // It is lent and not returned, since it is too large to move for every line.
        let record = &mut Self::default();
        if record.fill(line.bytes, reach) {
            return Some(take(record));
        }
        // The full parser words the problem.
        line.parse::<HashMap<String, IgnoredAny>>();
        None
    }

    pub fn parse(bytes: &'a [u8], reach: Reach) -> Option<Self> {
        let mut record = Self::default();
        record.fill(bytes, reach).then_some(record)
    }

    /// Takes the fields of a line, and tells whether it is sound.
    fn fill(&mut self, bytes: &'a [u8], reach: Reach) -> bool {
        self.line = Raw::new(bytes);
        let mut scanner = Scanner::new(bytes);
        if scanner.peek() != Some(b'{') {
            return false;
        }
        match scanner.object(|key, value| self.member(key, value, reach)) {
            Ok(()) => scanner.peek().is_none(),
            Err(Stop::Enough) => is_whole(bytes, scanner.rest()),
            Err(Stop::Malformed) => false,
        }
    }

    #[inline(always)]
    fn member(&mut self, key: &[u8], scanner: &mut Scanner<'a>, reach: Reach) -> Walk {
        match key {
            b"message" => return self.message.read(scanner),
            b"data" => return self.progress.read(scanner),
            b"attachment" if self.is_placed_attachment() => {
                (self.kind, self.has_kind) = (Kind::Attachment, true);
                if reach == Reach::Messages {
                    return Err(Stop::Enough);
                }
            }
            _ => {}
        }
        let value = scanner.value()?;
        match key {
            b"type" if !self.has_kind => {
                (self.kind, self.has_kind) = (Kind::named(value.word()), true);
                if reach != Reach::Everything && !self.kind.is_chained() {
                    return Err(Stop::Enough);
                }
            }
            b"uuid" => self.uuid = value,
            b"parentUuid" => self.parent = value,
            b"timestamp" => self.at = value.timestamp(),
            b"sessionId" => self.session_id = value,
            b"requestSessionId" => self.request_session_id = value,
            b"forkedFrom" => self.forked_from = value,
            b"cwd" => self.cwd = value,
            b"version" => self.version = value,
            b"gitBranch" => self.git_branch = value,
            b"agentId" => self.agent_id = value,
            b"isSidechain" => self.is_sidechain = Some(value.is_true()),
            b"isMeta" => self.is_meta = value.is_true(),
            b"isCompactSummary" => self.is_compact_summary = value.is_true(),
            b"turnOrigin" => self.starts_turn = value.is_present(),
            b"origin" => self.origin = value,
            b"toolUseResult" => self.tool_use_result = value,
            b"permissionDecision" => self.permission_decision = value,
            b"toolResultFileRefusal" => self.file_refusal = value,
            b"toolCallEnded" => self.tool_call_ended = value,
            b"parentToolUseID" => self.progress.tool_call = value,
            b"requestId" => self.request_id = value,
            b"requestRef" => self.request_ref = value,
            b"costUSD" => self.cost_usd = value,
            b"isApiErrorMessage" => self.is_api_error = value.is_true(),
            b"subtype" => self.subtype = value,
            b"attachment" => self.attachment = value,
            b"rendered" => self.rendered = value,
            _ => {}
        }
        Ok(())
    }

    /// Whether a line with an `attachment` has already said where it stands.
    fn is_placed_attachment(&self) -> bool {
        (!self.has_kind || self.kind == Kind::Attachment)
            && !self.message.whole.is_present()
            && self.parent.is_present()
            && self.is_sidechain == Some(false)
    }

    pub fn on_sidechain(&self) -> bool {
        self.is_sidechain == Some(true)
    }

    /// Whether it is a reply that a model wrote, rather than one that the program made up.
    pub fn is_from_model(&self) -> bool {
        self.kind == Kind::Assistant
            && !self.is_api_error
            && self.message.model.word() != b"<synthetic>"
    }

    pub fn is_system(&self, subtype: &str) -> bool {
        self.kind == Kind::System && self.subtype.word() == subtype.as_bytes()
    }

    /// The session other than `own` that the line says it was copied from.
    pub fn copied_from(&self, own: &str) -> Option<Raw<'a>> {
        let forked = self.forked_from.is_present().then(|| self.forked_from.get("sessionId"));
        let named = [self.request_session_id, forked.unwrap_or_default(), self.session_id];
        named.into_iter().find(|id| !id.word().is_empty() && id.word() != own.as_bytes())
    }

    /// What identifies the line in every copy of it.
    pub fn identity(&self) -> Option<Key> {
        let original = self.forked_from.is_present().then(|| self.forked_from.get("messageUuid"));
        original.and_then(Key::of).or_else(|| Key::of(self.uuid))
    }

    /// Whether the version that wrote it is this one or a later one.
    pub fn is_since(&self, major: u32, minor: u32) -> bool {
        let version = self.version.text().unwrap_or_default();
        let mut parts = version.split('.').map(|part| part.parse().unwrap_or(0));
        (parts.next().unwrap_or(0), parts.next().unwrap_or(0)) >= (major, minor)
    }
}
