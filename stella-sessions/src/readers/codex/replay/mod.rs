//! Reading one thread's records, in order, into turns.

mod calls;
mod copies;
mod files;
mod fork_points;
mod goals;
mod limits;
mod messages;
mod review;
mod tools;
mod turns;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;

use self::calls::Calls;
use self::copies::Copies;
use self::files::Files;
pub(super) use self::fork_points::ForkPoints;
use self::goals::Goal;
use self::limits::LatestReading;
use self::tools::Tools;
use self::turns::Turns;
use super::head::{ItemKind, Kind, Subject, type_name};
use super::history::{Change, Changes, Version};
use super::home::Home;
use super::item::Item;
use super::payload::{Activity, Completed, RollBack, SettingsApplied, TurnContext};
use super::record::Record;
use super::rollout::Rollout;
use super::{AGENT, fingerprint};
use crate::model::{Checkpoint, Depth, Event, EventKind, Fact, History, Origin, Session, Text};
use crate::records::Span;

/// One thread, read.
pub(super) struct Thread {
    /// Its turns and all else that its own records tell.
    pub session: Session,
    pub nickname: Option<String>,
    /// Whether its last turn was announced and its end was not.
    pub in_mid_turn: bool,
    /// The sub-agents that it started, by their thread ids.
    pub spawned: HashMap<String, Spawned>,
    /// For a sub-agent, the session's turn that each of its turns worked for, by their ids.
    pub root_turns: HashMap<String, String>,
}

/// What a thread records of a sub-agent that it started.
#[derive(Clone)]
pub(super) struct Spawned {
    pub tool_call: String,
    pub brief: Option<Text>,
    /// The thread's own id, if it is a sub-agent too.
    pub by: Option<Arc<str>>,
}

/// When and where a record was written.
#[derive(Clone)]
struct Stamp {
    at: Option<Timestamp>,
    origin: Origin,
}

impl Stamp {
    fn event(&self, kind: EventKind) -> Event {
        Event::new(self.at, self.origin.clone(), kind)
    }
}

/// The settings that the next call is made with.
#[derive(Clone, Default)]
struct Settings {
    provider: Option<String>,
    model: Option<String>,
    tier: Option<String>,
    /// The tier that the next turn will have.
    next_tier: Option<String>,
    context_window: Option<u64>,
    cwd: PathBuf,
}

/// The state of reading a thread.
///
/// Calls are numbered only once sub-agents have joined their turns. Until then, a call's `number`
/// is that of the [`Version`] of the history that it was sent.
pub(super) struct Replay<'a> {
    home: &'a Home,
    /// The thread's first rollout.
    identity: &'a Rollout,
    depth: Depth,
    session: Session,
    changes: &'a mut Changes,
    version: Version,
    settings: Settings,
    files: Files,
    copies: Copies,
    turns: Turns,
    calls: Calls,
    tools: Tools,
    goal: Goal,
    latest_reading: LatestReading,
}

impl<'a> Replay<'a> {
    /// Reads the thread that has these `rollouts`, and notes in `changes` how its history changed.
    pub fn thread(
        home: &'a Home,
        rollouts: &'a [Rollout],
        depth: Depth,
        changes: &'a mut Changes,
    ) -> Thread {
        let identity = &rollouts[0];
        let mut replay = Self {
            home,
            identity,
            depth,
            session: Session::new(&AGENT, &identity.thread),
            changes,
            version: Version::default(),
            settings: Settings {
                cwd: identity.cwd.clone().unwrap_or_default(),
                ..Settings::default()
            },
            files: Files::default(),
            copies: Copies::default(),
            turns: Turns::default(),
            calls: Calls::default(),
            tools: Tools::default(),
            goal: Goal::default(),
            latest_reading: LatestReading::default(),
        };
        replay.read_files(rollouts);
        replay.finish()
    }

    fn finish(mut self) -> Thread {
        let in_mid_turn = self.turns.is_announced();
        self.end_records();
        self.mark_copies();
        self.report_uncounted();
        let is_own = self.turns.last().is_some_and(|turn| turn.history != History::Inherited);
        let root_turns = self.turns.finish(&mut self.session);
        Thread {
            session: self.session,
            nickname: self.identity.nickname.clone(),
            in_mid_turn: in_mid_turn && is_own,
            spawned: self.tools.spawned,
            root_turns,
        }
    }

    /// Applies a record that is the thread's own work or its inherited work.
    fn apply(&mut self, record: Record<'_>, stamp: &Stamp) -> Option<()> {
        let (depth, span, bytes) = (self.depth, record.span, record.bytes());
        match record.head.kind {
            kind if self.is_forwarded(kind) => record.skip(depth).ok()?,
            Kind::Item(kind) => self.item(kind, record, stamp)?,
            Kind::TokenCount => self.token_count(record.parse()?, stamp),
            Kind::UsageRecord => self.usage_record(record.parse()?, stamp),
            Kind::TurnContext => self.turn_context(record.parse()?),
            Kind::TurnStarted => self.start_turn(record.parse()?, stamp),
            Kind::TurnCompleted => self.complete_turn(record.parse()?, stamp),
            Kind::TurnAborted => self.abort_turn(record.parse()?, stamp),
            Kind::UserMessage => self.user_message(record.parse()?, stamp),
            Kind::Completed(Subject::Prompt) => self.completed_prompt(&record.parse()?, stamp),
            Kind::Completed(subject) => {
                let completed: Completed<'_> = record.parse()?;
                self.report(subject, completed, stamp);
            }
            Kind::Ended(subject) => {
                let activity: Activity<'_> = record.parse()?;
                self.report(subject, activity.into(), stamp);
            }
            Kind::Lookup { has_item } => self.lookup(&record.parse()?, has_item, stamp)?,
            Kind::Settings => self.settings_applied(&record.parse()?),
            Kind::Goal => self.goal_updated(record.parse()?),
            Kind::ReviewEntered => self.enter_review(record.parse()?, stamp)?,
            Kind::ReviewExited => {
                record.skip(depth).ok()?;
                self.exit_review(stamp);
            }
            Kind::Compacted => self.compacted(record.parse()?, span, stamp),
            Kind::RolledBack => {
                let RollBack { num_turns } = record.parse()?;
                self.change(Change::RollBack(num_turns), span);
                self.close_turn();
                self.turns.roll_back(num_turns);
            }
            Kind::Error => self.fail_turn(record.parse()?, stamp),
            Kind::Shown => {
                record.skip(depth).ok()?;
                self.reply_shown(stamp);
            }
            Kind::Meta | Kind::Ignored => record.skip(depth).ok()?,
            Kind::Unknown => {
                record.skip(depth).ok()?;
                self.session.count_unknown(&type_name(bytes));
            }
        }
        Some(())
    }

    /// An item's place among the calls follows from its head, so it is the same at every depth.
    fn item(&mut self, kind: ItemKind, record: Record<'_>, stamp: &Stamp) -> Option<()> {
        let (depth, span, bytes) = (self.depth, record.span, record.bytes());
        let is_wanted = match kind {
            ItemKind::Call | ItemKind::HostedCall | ItemKind::Output => true,
            ItemKind::User | ItemKind::Letter => true,
            ItemKind::Developer
            | ItemKind::Assistant
            | ItemKind::Reasoning
            | ItemKind::Snapshot => depth.wants_every_event(),
            ItemKind::Tools | ItemKind::Compaction | ItemKind::Unknown => false,
        };
        let is_bare = record.head.is_bare;
        let item = if is_wanted { record.try_parse() } else { record.skip(depth).map(|()| None) };
        let item: Option<Item<'_>> = item.ok()?;
        self.place_item(kind, stamp);
        self.append(kind, item.as_ref().map(|item| fingerprint(item.call_id())), span);
        if kind == ItemKind::Unknown {
            self.session.count_unknown(&type_name(bytes));
        }
        let item = item?;
        match kind {
            ItemKind::Call | ItemKind::HostedCall => self.tool_call(&item, stamp),
            ItemKind::Output => self.tool_output(&item, stamp)?,
            ItemKind::User => self.user_item(is_bare, &item, stamp),
            ItemKind::Letter => self.letter(&item, stamp),
            ItemKind::Snapshot => {
                let checkpoint = Box::new(Checkpoint::Commit { commit: item.ghost_commit?.id });
                self.turns.add(stamp.event(EventKind::Checkpoint(checkpoint)));
            }
            _ => self.prose(&item, stamp),
        }
        Some(())
    }

    fn append(&mut self, kind: ItemKind, call_id: Option<u64>, span: Span) {
        if kind == ItemKind::Tools {
            self.declare(Fact::ToolDefinitions);
        }
        if kind != ItemKind::Snapshot {
            self.change(Change::Append(kind, call_id), span);
        }
    }

    fn change(&mut self, change: Change, span: Span) {
        self.version = self.changes.push(self.version, change, span);
    }

    fn turn_context(&mut self, context: TurnContext) {
        self.request_announced();
        if self.settings.model.is_none() {
            self.name_early_calls(context.model.as_deref());
        }
        self.settings.model = context.model.or(self.settings.model.take());
        if let Some(tier) = context.service_tier {
            self.settings.tier = special_tier(&tier);
        }
        if let Some(cwd) = context.cwd {
            self.settings.cwd = cwd;
        }
        if let Some(id) = context.turn_id {
            self.turns.identify(id);
        }
    }

    /// Settings that do not name the tier leave it as it is, and `null` is the standard one.
    fn settings_applied(&mut self, applied: &SettingsApplied<'_>) {
        let tier = applied.thread_settings.get("service_tier");
        if !tier.bytes().is_empty() {
            self.settings.next_tier = tier.text().and_then(|tier| special_tier(&tier));
        }
    }

    /// Notes that this thread's records can tell `fact`.
    fn declare(&mut self, fact: Fact) {
        self.session.records = self.session.records.with(fact);
    }

    fn keep(&self, text: &str, stamp: &Stamp) -> Text {
        self.depth.keep(stamp.at, text)
    }
}

/// The provider's name of `tier`, unless it is the standard one.
fn special_tier(tier: &str) -> Option<String> {
    match tier {
        "" | "auto" | "default" | "standard" => None,
        "fast" => Some("priority".to_owned()),
        other => Some(other.to_owned()),
    }
}
