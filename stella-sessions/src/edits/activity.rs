//! One turn's dealings with files, in the order they happened, and what ran in between.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};

use super::shell::{self, Erases};
use super::staging::{GitUse, Run, Staging, checks_out};
use super::timeline::Plan;
use super::{Gap, GapKind};
use crate::ProblemKind;
use crate::model::{Checkpoint, Edit, Event, EventKind, History, Session, Sighting};
use crate::model::{Text, ToolCall, ToolKind, ToolOutcome, Trigger, Turn};

const SUBJECT_CHARS: usize = 80;

/// How many of a turn's writers had started, and how many had ended. A writer is a call that may
/// change files unrecorded.
#[derive(Clone, Copy, Default)]
pub(super) struct Clock {
    started: usize,
    ended: usize,
}

impl Clock {
    pub fn is_within(self, later: Self) -> bool {
        self.started <= later.started && self.ended <= later.ended
    }
}

/// What may have changed a file unrecorded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Hazard {
    BetweenTurns,
    Writer,
    /// A writer that can undo a change or hide one.
    Eraser,
}

pub(super) enum Deed<'a> {
    Edit(&'a Edit),
    Sighting(&'a Sighting),
    /// A command printed a file, perhaps not this one and perhaps not faithfully.
    Echo {
        path: String,
        output: &'a str,
    },
}

pub(super) struct Moment<'a> {
    pub deed: Deed<'a>,
    pub at: Option<Timestamp>,
    pub clock: Clock,
    /// Whether a sub-agent did it after the next turn had started.
    pub late: bool,
    /// How many of the turn's runs had started.
    runs: usize,
}

#[derive(Default)]
pub(super) struct Activity<'a> {
    pub number: u32,
    pub inherited: bool,
    pub moments: Vec<Moment<'a>>,
    pub checkpoints: Vec<&'a Checkpoint>,
    /// A commit or a tree of the work tree as the turn found it.
    pub snapshot: Option<&'a str>,
    pub gaps: Vec<Gap>,
    pub started_at: Option<Timestamp>,
    /// The latest time that surely belongs to this turn.
    pub ended_at: Option<Timestamp>,
    /// The clock at the turn's end.
    pub end: Clock,
    /// Its writers and the commands that stage files, in the order they started.
    runs: Vec<Run<'a>>,
    /// Whether a writer may have been at work at any time.
    unsettled: bool,
    /// Which writers, counted in the order they started, may erase any file.
    erasing_any: Vec<usize>,
    /// Which writers bring in what is in other commits.
    checking_out: Vec<usize>,
    /// Which writers may erase files or folders of each name.
    erasing: HashMap<&'a str, Vec<usize>>,
}

enum Tick<'a> {
    /// A writer starts, and ends. The number tells them apart.
    Start(usize, &'a ToolCall),
    End(usize),
    /// A command that changes no file stages some.
    Stage(&'a ToolCall, GitUse),
    Deed(Deed<'a>, &'a Event),
}

impl<'a> Activity<'a> {
    /// The activity of each turn.
    pub fn all(session: &'a Session, plan: Plan) -> Vec<Self> {
        let damaged = damaged_turns(session);
        let mut busy_until = None;
        let mut activities = Vec::new();
        for (index, turn) in session.turns.iter().enumerate() {
            let next_start = session.turns.get(index + 1).and_then(|next| next.started_at);
            let mut activity = Self {
                number: u32::try_from(index + 1).unwrap_or(u32::MAX),
                inherited: turn.history == History::Inherited,
                started_at: turn.started_at,
                ended_at: turn.span().map(|(_, end)| next_start.map_or(end, |next| end.min(next))),
                ..Self::default()
            };
            if turn.started_at.is_some() && turn.started_at < busy_until {
                activity.unsettle(GapKind::Background, None);
            }
            if damaged.contains(&index) {
                activity.unsettle(GapKind::Damage, None);
            }
            let (ticks, outlives_until) = activity.read(turn);
            busy_until = busy_until.max(outlives_until);
            activity.order(ticks, next_start);
            if plan.uses_diffs {
                activity.use_diff();
            }
            activities.push(activity);
        }
        activities
    }

    /// What may have changed the file at `path` from one time in this turn to another.
    pub fn hazard(&self, path: &str, from: Clock, to: Clock) -> Option<Hazard> {
        let writers = from.ended..to.started;
        let named = path.split(['/', ' ']).filter_map(|part| self.erasing.get(part));
        if named.chain([&self.erasing_any]).any(|erasers| any_within(erasers, &writers)) {
            return Some(Hazard::Eraser);
        }
        // The commit that the turn seems to start from may be one that it pulled.
        if from.started == 0 && any_within(&self.checking_out, &writers) {
            return Some(Hazard::Eraser);
        }
        (self.unsettled || !writers.is_empty()).then_some(Hazard::Writer)
    }

    /// Where a commit can tell of the file at `path`, which was last edited at `moment`.
    pub fn staging(&self, path: &str, moment: &Moment<'_>, plan: Plan) -> Option<Staging<'a>> {
        let runs = &self.runs[moment.runs..];
        Some(Staging::after(path, moment.at?, runs, self.end, plan.has_hooks))
    }

    pub fn checks_out(&self) -> bool {
        !self.checking_out.is_empty()
    }

    /// Puts the turn's recorded net change, if it has one, in place of all that it did.
    fn use_diff(&mut self) {
        let diff = self.checkpoints.iter().rev().find_map(|checkpoint| match checkpoint {
            Checkpoint::Diff { files } => Some(files),
            _ => None,
        });
        let Some(edits) = diff else { return };
        let Self { number, inherited, snapshot, started_at, ended_at, .. } = *self;
        let moment = |edit| Moment {
            deed: Deed::Edit(edit),
            at: started_at,
            clock: Clock::default(),
            late: false,
            runs: 0,
        };
        let moments = edits.iter().map(moment).collect();
        *self =
            Self { number, inherited, moments, snapshot, started_at, ended_at, ..Self::default() };
    }

    pub fn has_writers(&self) -> bool {
        self.unsettled || self.end.started > 0
    }

    pub fn erases_any(&self) -> bool {
        !self.erasing_any.is_empty()
    }

    fn note(&mut self, kind: GapKind, subject: Option<&Text>) {
        let subject = subject.map(|subject| subject.headline(SUBJECT_CHARS));
        self.gaps.push(Gap { turn: self.number, kind, subject });
    }

    fn unsettle(&mut self, kind: GapKind, subject: Option<&Text>) {
        self.note(kind, subject);
        self.unsettled = true;
    }

    /// Notes the turn's gaps and checkpoints. Gives its ticks, and until when work that can outlive
    /// the turn may have changed files.
    fn read(&mut self, turn: &'a Turn) -> (Vec<(Timestamp, Tick<'a>)>, Option<Timestamp>) {
        let inherited = self.inherited;
        let events = || turn.events.iter().filter(move |event| event.inherited == inherited);
        let accounted = Accounted::among(events());
        let (mut ticks, mut outlives_until) = (Vec::new(), None);
        let mut now = turn.started_at.unwrap_or(Timestamp::MIN);
        let (mut has_called, mut has_changed) = (false, false);
        for event in events() {
            now = event.at.unwrap_or(now);
            let of_sub_agent = |time| event.actor.is_some().then_some(time);
            match &event.kind {
                EventKind::Edit(edit) => {
                    has_changed = true;
                    ticks.push((now, Tick::Deed(Deed::Edit(edit), event)));
                    outlives_until = outlives_until.max(of_sub_agent(now));
                }
                EventKind::Sighting(seen) => {
                    ticks.push((now, Tick::Deed(Deed::Sighting(seen), event)));
                }
                EventKind::Call(_) => has_called = true,
                EventKind::Disturbance(found) if has_called => {
                    self.unsettle(GapKind::Disturbance, Some(&found.reason));
                }
                EventKind::Checkpoint(checkpoint) => match &**checkpoint {
                    Checkpoint::Commit { commit } => self.snapshot = self.snapshot.or(Some(commit)),
                    Checkpoint::Tree { id } | Checkpoint::Stash { commit: id } if !has_changed => {
                        self.snapshot = self.snapshot.or(Some(id));
                    }
                    other => self.checkpoints.push(other),
                },
                EventKind::Tool(tool) if self.is_writer(tool, &accounted) => {
                    let ran_on = ran_on_until(tool, now);
                    let end = tool.finished_at.max(ran_on).unwrap_or(Timestamp::MAX).max(now);
                    let id = ticks.len();
                    ticks.extend([(now, Tick::Start(id, tool)), (end, Tick::End(id))]);
                    has_changed = true;
                    let finished = of_sub_agent(tool.finished_at.unwrap_or(now));
                    outlives_until = outlives_until.max(ran_on).max(finished);
                }
                EventKind::Tool(tool) => {
                    ticks.extend(echo(tool).map(|(at, echo)| (at, Tick::Deed(echo, event))));
                    if tool.may_write() && tool.subject.as_str().contains("git") {
                        let git = Some(GitUse::of(tool)).filter(GitUse::stages);
                        ticks.extend(git.map(|git| (now, Tick::Stage(tool, git))));
                    }
                }
                _ => {}
            }
        }
        let has_command = || turn.tools().any(|(_, tool)| tool.kind == ToolKind::Shell);
        let only_reads = || turn.prompt.is_whole() && shell::only_reads(turn.prompt.as_str());
        if turn.trigger == Trigger::Shell && !has_command() && !only_reads() {
            self.unsettle(GapKind::Shell, Some(&turn.prompt));
        }
        (ticks, outlives_until)
    }

    /// Notes the gap that `tool` leaves, if any, and says whether it is a writer.
    fn is_writer(&mut self, tool: &ToolCall, accounted: &Accounted<'_>) -> bool {
        let id = tool.id.as_str();
        let kind = match tool.kind {
            _ if !tool.may_write() => return false,
            ToolKind::Edit | ToolKind::Shell if accounted.edits.contains(id) => return false,
            ToolKind::SubAgent if accounted.sub_agents.contains(id) => return false,
            ToolKind::SubAgent => {
                // It may have been started to run on, past the end of the call.
                self.unsettle(GapKind::SubAgent, Some(&tool.subject));
                return false;
            }
            ToolKind::Shell
                if tool.subject.is_whole() && shell::only_reads(tool.subject.as_str()) =>
            {
                return false;
            }
            ToolKind::Shell => {
                self.note(GapKind::Shell, Some(&tool.subject));
                return true;
            }
            ToolKind::Edit => GapKind::Edit,
            _ => GapKind::Tool,
        };
        self.note(kind, Some(&tool.name.as_str().into()));
        true
    }

    /// Sub-agents work side by side, so only their times give the order of their deeds.
    fn order(&mut self, mut ticks: Vec<(Timestamp, Tick<'a>)>, next_start: Option<Timestamp>) {
        ticks.sort_by_key(|(at, _)| *at);
        let mut running = HashMap::new();
        for (at, tick) in ticks {
            let clock = self.end;
            let run = |tool, git| Run { tool, started_at: at, start: clock, end: clock, git };
            match tick {
                Tick::Start(id, tool) => {
                    running.insert(id, self.runs.len());
                    self.runs.push(run(tool, GitUse::of(tool)));
                    self.start(tool);
                }
                Tick::End(id) => {
                    self.end.ended += 1;
                    self.runs[running[&id]].end = self.end;
                }
                Tick::Stage(tool, git) => self.runs.push(run(tool, git)),
                Tick::Deed(deed, event) => {
                    let late = event.actor.is_some() && next_start.is_some_and(|next| at > next);
                    let runs = self.runs.len();
                    self.moments.push(Moment { deed, at: event.at, clock, late, runs });
                }
            }
        }
    }

    fn start(&mut self, tool: &'a ToolCall) {
        let writer = self.end.started;
        self.end.started += 1;
        if tool.kind != ToolKind::Shell {
            return;
        }
        self.checking_out.extend(checks_out(tool.subject.as_str()).then_some(writer));
        match shell::erases(tool.subject.as_str()) {
            Erases::Any => self.erasing_any.push(writer),
            Erases::Named(names) => {
                for name in names {
                    self.erasing.entry(name).or_default().push(writer);
                }
            }
        }
    }
}

/// Until when a command that was started `at` that time may have run, if it outlived its call.
fn ran_on_until(tool: &ToolCall, at: Timestamp) -> Option<Timestamp> {
    if tool.kind == ToolKind::Shell && shell::detaches(tool.subject.as_str()) {
        return Some(Timestamp::MAX);
    }
    let duration = tool.exit_code.and(tool.duration_ms).and_then(|ms| i64::try_from(ms).ok());
    let end = duration.and_then(|ms| at.checked_add(SignedDuration::from_millis(ms)).ok());
    tool.left_running.then(|| end.unwrap_or(Timestamp::MAX))
}

/// The file that `tool` printed, and when.
fn echo(tool: &ToolCall) -> Option<(Timestamp, Deed<'_>)> {
    let output = tool.output.as_str();
    // Without its last newline, the output may have been trimmed.
    let is_intact = tool.output.is_whole() && output.ends_with('\n');
    if (tool.kind, tool.outcome) != (ToolKind::Shell, ToolOutcome::Ok) || !is_intact {
        return None;
    }
    let path = shell::printed_whole(tool.subject.as_str())?;
    Some((tool.finished_at?, Deed::Echo { path, output }))
}

/// Whether any of the `sorted` numbers is in `range`.
pub(super) fn any_within<T: Ord>(sorted: &[T], range: &Range<T>) -> bool {
    let first = sorted.partition_point(|number| *number < range.start);
    sorted.get(first).is_some_and(|number| *number < range.end)
}

/// The ids of the tool calls whose effects on files are recorded.
struct Accounted<'a> {
    edits: HashSet<&'a str>,
    sub_agents: HashSet<&'a str>,
}

impl<'a> Accounted<'a> {
    fn among(events: impl Iterator<Item = &'a Event> + Clone) -> Self {
        let actors: HashSet<&str> = (events.clone())
            .filter(|event| event.call().is_some() || event.tool().is_some())
            .filter_map(|event| event.actor.as_deref())
            .collect();
        let mut accounted = Self { edits: HashSet::new(), sub_agents: HashSet::new() };
        for event in events {
            match &event.kind {
                EventKind::Edit(edit) => accounted.edits.extend(edit.tool_call.as_deref()),
                EventKind::SubAgent(agent) if actors.contains(agent.id.as_str()) => {
                    accounted.sub_agents.extend(agent.tool_call.as_deref());
                }
                _ => {}
            }
        }
        accounted
    }
}

/// The indices of the turns that a record which could not be read may belong to.
fn damaged_turns(session: &Session) -> HashSet<usize> {
    let lost = session.problems.iter().filter(|problem| problem.kind != ProblemKind::Missing);
    let mut lines: HashMap<&Path, Vec<Option<u64>>> = HashMap::new();
    for problem in lost {
        lines.entry(&problem.path).or_default().push(problem.line);
    }
    let mut damaged = HashSet::new();
    for (path, lines) in lines {
        let mut known = Vec::new();
        for (index, turn) in session.turns.iter().enumerate() {
            let origins = turn.origin.iter().chain(turn.events.iter().map(|event| &event.origin));
            known.extend(origins.filter(|origin| *origin.path == *path).map(|o| (o.line, index)));
        }
        known.sort_unstable();
        for line in lines {
            // With no line, it is the rest of the file that was lost.
            let before = known.partition_point(|(known, _)| line.is_none() || *known <= line);
            damaged.extend(known.get(before.saturating_sub(1)).map(|(_, index)| *index));
        }
    }
    damaged
}
