//! Which files a thread is read from, and how much of each.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use super::{Replay, Stamp};
use crate::model::{Depth, Fact, LineTally, Origin, Turn};
use crate::readers::codex::counts::TokenCount;
use crate::readers::codex::duplicates::{self, Repeats};
use crate::readers::codex::head::{Kind, Subject};
use crate::readers::codex::history::{Change, File, Version};
use crate::readers::codex::payload::{Base, Compacted, Meta, RollBack, TurnStart};
use crate::readers::codex::record::{self, Record};
use crate::readers::codex::rollout::Rollout;
use crate::records::{Span, json};
use crate::{Problem, ProblemKind};

/// The rollouts that have been read.
#[derive(Default)]
pub(super) struct Files {
    /// How things stood after each line of each, if a later file may continue from there.
    marks: HashMap<String, Vec<Mark>>,
    keeps_marks: bool,
}

#[derive(Clone, Copy)]
struct Mark {
    ordinal: Option<u64>,
    offset: u64,
    state: State,
}

/// The model's history, and the last turn of the conversation.
#[derive(Clone, Copy, Default, PartialEq)]
struct State {
    version: Version,
    tip: Option<usize>,
}

/// One file being read.
struct Pass<'a> {
    rollout: &'a Rollout,
    path: Arc<Path>,
    /// Where to stop, in the file of an ancestor.
    limit: Option<&'a Base>,
    has_meta: bool,
    /// The lines before this one are a sub-agent's copy of its parent's history.
    first_own_ordinal: u64,
    repeats: Repeats,
    /// Whether the latest turn that it announced was read from another file.
    is_in_known_turn: bool,
    marks: Vec<Mark>,
}

impl<'a> Replay<'a> {
    /// Reads each of the thread's `rollouts`, after what it continues of other threads.
    pub(super) fn read_files(&mut self, rollouts: &[Rollout]) {
        self.files.keeps_marks = rollouts.iter().flat_map(Rollout::paths).count() > 1;
        for rollout in rollouts {
            if rollout.is_paginated || rollout.forked_from.is_some() {
                self.read_ancestors(rollout);
            }
            for (path, repeats) in duplicates::to_read(rollout) {
                // Two calls that follow the same history can have the same counts.
                let has_diverged = matches!(repeats, Repeats::Before(_));
                let others = has_diverged.then(|| std::mem::take(&mut self.calls.counts));
                self.read_file(rollout, path, repeats, None);
                self.calls.counts.extend(others.into_iter().flatten());
            }
        }
    }

    fn read_file(
        &mut self,
        rollout: &Rollout,
        file: &Path,
        repeats: Repeats,
        limit: Option<&Base>,
    ) {
        let path: Arc<Path> = file.into();
        self.changes.files.push(File {
            path: Arc::clone(&path),
            instructions: None,
            is_bare: false,
        });
        self.close_turn();
        self.turns.inherits = limit.is_some() && rollout.thread != self.identity.thread;
        self.calls.is_paginated = rollout.is_paginated;
        let mut pass = Pass {
            rollout,
            path,
            limit,
            has_meta: false,
            first_own_ordinal: 0,
            repeats,
            is_in_known_turn: true,
            marks: Vec::new(),
        };
        let (mut tally, mut problems) = (self.session.lines, Vec::new());
        let mut latest = None;
        record::for_each(file, self.depth, &mut tally, &mut problems, |record| {
            let (head, offset) = (record.head, record.span.offset());
            if pass.limit.is_some_and(|limit| limit.excludes(head.ordinal, offset)) {
                return ControlFlow::Break(());
            }
            latest = head.at.or(latest);
            self.take(record, &mut pass);
            let state = State { version: self.version, tip: self.turns.tip };
            if self.files.keeps_marks && pass.marks.last().is_none_or(|mark| mark.state != state) {
                pass.marks.push(Mark { ordinal: head.ordinal, offset, state });
            }
            ControlFlow::Continue(())
        });
        self.session.lines = LineTally { unknown: self.session.lines.unknown, ..tally };
        self.session.problems.append(&mut problems);
        if !self.turns.inherits {
            self.session.updated_at = self.session.updated_at.max(latest);
        }
        self.files.marks.insert(rollout.id.clone(), pass.marks);
    }

    fn take(&mut self, record: Record<'_>, pass: &mut Pass<'_>) -> Option<()> {
        let (head, span) = (record.head, record.span);
        if head.is_bare && matches!(head.kind, Kind::Item(_)) {
            self.changes.files.last_mut()?.is_bare = true;
        } else if !head.is_bare {
            self.declare(Fact::Usage);
        }
        let is_context_only = head.ordinal.is_some_and(|ordinal| ordinal < pass.first_own_ordinal);
        if head.kind == Kind::Meta {
            self.meta(record.parse()?, span, pass);
        } else if is_context_only {
            self.take_context(record)?;
        } else if self.is_repeat(&record, pass) {
            self.take_repeat(record)?;
        } else {
            let origin = Origin { line: record.line, ..Origin::line(&pass.path, 0) };
            self.apply(record, &Stamp { at: head.at, origin })?;
        }
        Some(())
    }

    /// Takes only what `record` does to the model's history.
    fn take_context(&mut self, record: Record<'_>) -> Option<()> {
        let (kind, span) = (record.head.kind, record.span);
        if kind == Kind::Compacted {
            self.change(record.parse::<Compacted<'_, _>>()?.change(), span);
            return Some(());
        }
        record.skip(self.depth).ok()?;
        if let Kind::Item(kind) = kind {
            self.append(kind, None, span);
        }
        Some(())
    }

    /// Whether `record` was already read from another file of the same rollout.
    fn is_repeat(&self, record: &Record<'_>, pass: &mut Pass<'_>) -> bool {
        match pass.repeats {
            Repeats::Nothing => false,
            Repeats::Before(offset) => record.span.offset() < offset,
            Repeats::Turns => {
                if record.head.kind == Kind::TurnStarted {
                    let id = record.peek().and_then(|start: TurnStart| start.turn_id);
                    let is_known = |turn: &Turn| turn.id == id || turn.started_at == record.head.at;
                    pass.is_in_known_turn = self.turns.list.iter().any(is_known);
                }
                pass.is_in_known_turn
            }
        }
    }

    /// Goes back to how things stood after `record`, without counting it again.
    fn take_repeat(&mut self, record: Record<'_>) -> Option<()> {
        let (head, span) = (record.head, record.span);
        match head.kind {
            Kind::TokenCount => {
                self.calls.counts.insert(record.parse::<TokenCount<'_>>()?.info?.fingerprint());
            }
            Kind::Settings => self.settings_applied(&record.parse()?),
            Kind::RolledBack => {
                self.change(Change::RollBack(record.parse::<RollBack>()?.num_turns), span)
            }
            Kind::TurnStarted | Kind::UserMessage | Kind::Completed(Subject::Prompt) => {
                record.skip(self.depth).ok()?;
                self.turns.tip =
                    self.turns.list.iter().rposition(|turn| turn.started_at <= head.at);
            }
            _ => self.take_context(record)?,
        }
        Some(())
    }

    fn meta(&mut self, meta: Meta, span: Span, pass: &mut Pass<'_>) {
        if meta.id != pass.rollout.thread {
            if pass.first_own_ordinal == 0 {
                self.copy_found(meta.id);
            }
            return;
        }
        self.session.version = meta.cli_version.or(self.session.version.take());
        if std::mem::replace(&mut pass.has_meta, true) {
            return;
        }
        self.settings.provider = meta.model_provider;
        pass.first_own_ordinal = meta.subagent_history_start_ordinal.unwrap_or(0);
        if pass.first_own_ordinal > 0 && is_migrated(&pass.path, pass.first_own_ordinal) {
            pass.first_own_ordinal = 0;
            // A reviewer starts afresh, though its turn's id is in its parent's file too.
            if !pass.rollout.is_reviewer() {
                self.copies.is_migrated = true;
                pass.rollout.parent.iter().for_each(|parent| self.copy_found(parent.clone()));
            }
        }
        if let (Some(file), Some(_)) = (self.changes.files.last_mut(), meta.base_instructions) {
            file.instructions = Some(span);
            self.declare(Fact::SystemPrompt);
        }
        if pass.rollout.is_paginated {
            self.declare(Fact::FailedCalls);
        }
        if !self.turns.inherits && self.session.started_at.is_none() {
            self.session.started_at = meta.timestamp.as_deref().and_then(json::timestamp);
            self.session.checkout = meta.git.into();
        }
        let copies = meta.history_base.is_none() && pass.first_own_ordinal == 0;
        match meta.history_base {
            Some(base) => self.continue_from(&base, span, &pass.path),
            // A later file without a base is a rewind to the very start.
            None => self.resume(State::default()),
        }
        if let Some(parent) = meta.forked_from_id.filter(|_| copies) {
            self.copy_found(parent);
        }
    }

    /// Goes back to how things stood at the end of `base`.
    fn continue_from(&mut self, base: &Base, span: Span, path: &Path) {
        match self.files.marks.get(&base.rollout) {
            // It was read just now, as far as its end.
            Some(_) if !self.files.keeps_marks => {}
            Some(marks) => {
                let kept =
                    marks.iter().take_while(|mark| !base.excludes(mark.ordinal, mark.offset));
                self.resume(kept.last().map(|mark| mark.state).unwrap_or_default());
            }
            None => {
                let message = format!(
                    "it continues rollout {}, which is gone or continues this one in turn",
                    base.rollout
                );
                self.session.problems.push(Problem::new(ProblemKind::Missing, path, message));
                self.resume(State::default());
                self.change(Change::Gap, span);
                self.calls.lacks_earlier_counts = true;
            }
        }
    }

    fn resume(&mut self, state: State) {
        self.version = state.version;
        self.turns.tip = state.tip;
    }

    /// Reads what `rollout` continues of other threads, as far as that is not read yet.
    fn read_ancestors(&mut self, rollout: &Rollout) {
        let shares_history = self.depth == Depth::OwnTotals
            && !self.files.keeps_marks
            && !self.identity.is_sub_agent;
        let (mut chain, mut seen) = (Vec::new(), HashSet::new());
        let mut next = base_of(rollout);
        while let Some(base) = &next
            && let Some(ancestor) = self.home.rollout(&base.rollout)
            && ancestor.thread != self.identity.thread
            && !self.files.marks.contains_key(&ancestor.id)
            && seen.insert(&ancestor.id)
        {
            if let Some(point) = self.home.fork_points.get(base).filter(|_| shares_history) {
                self.start_at(&point);
                self.files.marks.insert(ancestor.id.clone(), Vec::new());
                next = None;
                break;
            }
            chain.push((ancestor, base.clone()));
            next = base_of(ancestor);
        }
        // A chain that runs in a circle is cut in another place for each thread on it.
        let is_circle = next.is_some_and(|base| self.home.rollout(&base.rollout).is_some());
        for (ancestor, limit) in chain.iter().rev() {
            if let Some((path, _)) = duplicates::to_read(ancestor).pop() {
                self.read_file(ancestor, path, Repeats::Nothing, Some(limit));
            }
            if shares_history && !is_circle {
                self.leave_fork_point(limit);
            }
        }
    }
}

/// What `rollout` says that it continues.
fn base_of(rollout: &Rollout) -> Option<Base> {
    rollout.meta()?.history_base
}

/// Whether the sub-agent's rollout at `path` was migrated from the older layout. The `boundary`
/// before its own lines is then wrong: it is where the file ended.
fn is_migrated(path: &Path, boundary: u64) -> bool {
    let mut has_count = false;
    record::glance(path, |record| {
        let (kind, ordinal) = (record.head.kind, record.head.ordinal.unwrap_or(0));
        // A true copy starts with the parent's first line, and holds no count.
        if ordinal >= boundary || kind == Kind::Meta && record.line != Some(1) {
            return ControlFlow::Break(());
        }
        has_count = kind == Kind::TokenCount;
        let _ = record.skip(Depth::Totals);
        if has_count { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    has_count
}
