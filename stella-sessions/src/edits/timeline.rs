//! Each file's story as a list of steps. Nothing here reads a file or applies an edit.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::path::Path;

use jiff::Timestamp;

use super::Gap;
use super::activity::{Activity, Clock, Deed, Hazard, Moment};
use super::paths::Root;
use super::sources::{Evidence, Name};
use super::staging::Staging;
use super::witness::{Earlier, EarlierKind};
use crate::model::{Backup, Checkpoint, Edit, EditAction, Session};

pub(super) enum Step<'a> {
    Evidence(Evidence<'a>),
    /// Text that proves the content which it equals, and disproves none.
    Echo(&'a str),
    /// The file's SHA-256 in hex.
    Hash(&'a str),
    /// The file may have been as an earlier commit has it.
    Earlier(Earlier),
    /// The file may have been as a later commit has it.
    Staged(Name, Staging<'a>),
    Edit(&'a Edit),
    Hazard(Hazard),
}

/// What bears on a timeline besides the session.
#[derive(Clone, Copy, Default)]
pub(super) struct Plan {
    /// Whether commits can be consulted.
    pub has_project: bool,
    pub has_hooks: bool,
    /// Whether a turn's recorded net change stands in for its edits.
    pub uses_diffs: bool,
}

/// The point in a thread that comes after so many steps.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub thread: usize,
    pub steps: usize,
}

/// What is known of one path.
pub(super) struct Track<'a> {
    /// The thread of the file that is at this path now.
    thread: usize,
    /// Any time in the session before the first visit.
    pub opening: Mark,
    pub visits: Vec<Visit<'a>>,
}

impl<'a> Track<'a> {
    /// The visits in a run of turns that edited the file.
    pub fn editing(&self, turns: &RangeInclusive<u32>) -> Vec<(&Visit<'a>, &Edited<'a>)> {
        let from = self.visits.partition_point(|visit| visit.turn < *turns.start());
        let within = self.visits[from..].iter().take_while(|visit| visit.turn <= *turns.end());
        within.filter_map(|visit| Some((visit, visit.edited.as_ref()?))).collect()
    }
}

/// An edit, with its time and the points on either side of it.
pub(super) struct Made<'a> {
    pub edit: &'a Edit,
    pub at: Option<Timestamp>,
    pub before: Mark,
    pub after: Mark,
}

/// A turn that edited a file or shows its content.
pub(super) struct Visit<'a> {
    pub turn: u32,
    pub start: Mark,
    pub end: Mark,
    /// Any time from the next turn up to the next visit.
    pub idle: Mark,
    pub edited: Option<Edited<'a>>,
}

pub(super) struct Edited<'a> {
    pub before_first: Mark,
    pub after_last: Mark,
    pub edits: Vec<Made<'a>>,
    /// Just after the turn's own commit took the file, if it may have.
    pub staged: Option<Mark>,
    pub moved_from: Option<Name>,
    /// Whether the first edit looks the same whether or not a file was there.
    pub may_have_created: bool,
    /// Whether nothing earlier in the session shows the file, or may have removed it.
    pub unheard_of: bool,
    /// Whether an edit came after the next turn had started.
    pub late: bool,
}

pub(super) struct TurnFacts {
    pub edited: Vec<Name>,
    pub gaps: Vec<Gap>,
    /// Whether git put other commits' versions of files in place.
    pub checks_out: bool,
    pub ended_at: Option<Timestamp>,
}

#[derive(Default)]
pub(super) struct Timeline<'a> {
    /// A thread follows one file's content, to another path if the file is moved.
    pub threads: Vec<Vec<Step<'a>>>,
    pub files: HashMap<Name, Track<'a>>,
    pub turns: Vec<TurnFacts>,
    /// The numbers of the turns in which something may have written unrecorded.
    pub writing_turns: Vec<u32>,
    /// Those in which it may have put back any file.
    pub erasing_turns: Vec<u32>,
}

impl<'a> Timeline<'a> {
    pub fn of(session: &'a Session, plan: Plan) -> Self {
        let root = Root::new(session.workspace.as_deref());
        let activities = Activity::all(session, plan);
        let mut edits_left = count_edits(&activities, &root);
        let mut snapshots = activities.iter().filter_map(|activity| activity.snapshot).peekable();
        let mut timeline = Self::default();
        let mut edited_since_snapshot = Vec::new();
        for activity in &activities {
            let snapshot = activity.snapshot.and_then(|_| snapshots.next());
            let mut builder = TurnBuilder {
                timeline: &mut timeline,
                root: &root,
                activity,
                plan,
                edits_left: &mut edits_left,
                snapshot: snapshot.map(|commit| (commit, snapshots.peek().copied())),
                first_edit_backups: HashMap::new(),
                open: BTreeMap::new(),
            };
            if snapshot.is_some() {
                edited_since_snapshot.drain(..).for_each(|path| builder.open(path));
            }
            let edited = builder.build();
            edited_since_snapshot.extend(edited.iter().cloned());
            let (gaps, ended_at) = (activity.gaps.clone(), activity.ended_at);
            timeline.turns.push(TurnFacts {
                edited,
                gaps,
                checks_out: activity.checks_out(),
                ended_at,
            });
            timeline.writing_turns.extend(activity.has_writers().then_some(activity.number));
            timeline.erasing_turns.extend(activity.erases_any().then_some(activity.number));
        }
        for (path, track) in &timeline.files {
            let now = Step::Evidence(Evidence::Now(path.clone()));
            timeline.threads[track.thread].extend([Step::Hazard(Hazard::BetweenTurns), now]);
        }
        timeline
    }

    pub fn turns_in(&self, numbers: &RangeInclusive<u32>) -> &[TurnFacts] {
        let start = (*numbers.start() as usize).saturating_sub(1);
        let end = (*numbers.end() as usize).min(self.turns.len());
        self.turns.get(start..end).unwrap_or_default()
    }

    fn new_thread(&mut self) -> usize {
        self.threads.push(Vec::new());
        self.threads.len() - 1
    }

    /// Adds steps to a thread, and marks the point after them.
    fn extend(&mut self, thread: usize, steps: impl IntoIterator<Item = Step<'a>>) -> Mark {
        self.threads[thread].extend(steps);
        Mark { thread, steps: self.threads[thread].len() }
    }
}

/// The file that `edit` changed, and where it went if that is elsewhere.
fn names(edit: &Edit, root: &Root) -> (Name, Option<Name>) {
    let path = root.name(&edit.path);
    let target = edit.moved_to.as_ref().map(|to| root.name(to)).filter(|to| *to != path);
    (path, target)
}

fn count_edits(activities: &[Activity<'_>], root: &Root) -> HashMap<Name, usize> {
    let mut counts = HashMap::new();
    for moment in activities.iter().flat_map(|activity| &activity.moments) {
        if let Deed::Edit(edit) = moment.deed {
            let (path, target) = names(edit, root);
            target.into_iter().chain([path]).for_each(|name| *counts.entry(name).or_default() += 1);
        }
    }
    counts
}

/// A visit that is under way.
struct Open<'a> {
    thread: usize,
    start: Mark,
    clock: Clock,
    unheard_of: bool,
    edited: Option<Edited<'a>>,
    /// When the file's last edit in the whole session was recorded, once that has been reached.
    last_edit_at: Option<Timestamp>,
    /// Where a commit can tell of the file since its latest edit, until that is reached.
    staging: Option<Staging<'a>>,
}

struct TurnBuilder<'a, 'b> {
    timeline: &'b mut Timeline<'a>,
    root: &'b Root,
    activity: &'b Activity<'a>,
    plan: Plan,
    edits_left: &'b mut HashMap<Name, usize>,
    /// This turn's commit of the work tree, and the next one.
    snapshot: Option<(&'a str, Option<&'a str>)>,
    first_edit_backups: HashMap<Name, &'a Backup>,
    open: BTreeMap<Name, Open<'a>>,
}

impl<'a> TurnBuilder<'a, '_> {
    /// Adds the turn's steps, and gives the paths that it edited.
    fn build(mut self) -> Vec<Name> {
        for checkpoint in &self.activity.checkpoints {
            match checkpoint {
                Checkpoint::TurnStart { backups } => {
                    for backup in backups {
                        let path = self.root.name(&backup.path);
                        let visit = self.take(&path);
                        self.show(path, visit, Step::Evidence(kept(backup)));
                    }
                }
                Checkpoint::FirstEdit(backup) => {
                    self.first_edit_backups.entry(self.root.name(&backup.path)).or_insert(backup);
                }
                _ => {}
            }
        }
        for moment in &self.activity.moments {
            match moment.deed {
                Deed::Edit(edit) => self.edit(edit, moment),
                _ if moment.late => {}
                Deed::Sighting(seen) => {
                    self.see(&seen.path, moment, Step::Evidence(Evidence::Read(&seen.content)));
                }
                Deed::Echo { ref path, output } => {
                    self.see(path.as_ref(), moment, Step::Echo(output))
                }
            }
        }
        for checkpoint in &self.activity.checkpoints {
            let Checkpoint::TurnEnd { files } = checkpoint else { continue };
            for file in files {
                let path = self.root.name(&file.path);
                let visit = self.reach(&path, self.activity.end);
                let step =
                    file.sha256.as_deref().map_or(Step::Evidence(Evidence::Absent), Step::Hash);
                self.show(path, visit, step);
            }
        }
        let open = std::mem::take(&mut self.open);
        open.into_iter()
            .filter_map(|(path, visit)| self.close(&path, visit).then_some(path))
            .collect()
    }

    fn open(&mut self, path: Name) {
        let visit = self.take(&path);
        self.open.insert(path, visit);
    }

    /// Takes out this turn's visit to `path`. The caller puts it back.
    fn take(&mut self, path: &Name) -> Open<'a> {
        self.open.remove(path).unwrap_or_else(|| self.begin(path))
    }

    fn begin(&mut self, path: &Name) -> Open<'a> {
        let between = || Step::Hazard(Hazard::BetweenTurns);
        let known = self.timeline.files.get(path).map(|track| track.thread);
        let thread = known.unwrap_or_else(|| {
            let thread = self.timeline.new_thread();
            // A fork's commit is from after the turns that it inherited.
            let base = (!self.activity.inherited)
                .then(|| Evidence::Base(path.clone(), self.activity.started_at));
            let opening = self
                .timeline
                .extend(thread, base.map(Step::Evidence).into_iter().chain([between()]));
            self.timeline.files.insert(path.clone(), Track { thread, opening, visits: Vec::new() });
            thread
        });
        let earlier = self.earlier(path, self.activity.started_at, EarlierKind::Start);
        let start = self.timeline.extend(thread, earlier.into_iter().chain([between()]));
        let snapshot = self.snapshot.map(|(commit, next)| Evidence::Snapshot {
            path: path.clone(),
            commit,
            next,
        });
        self.timeline.extend(thread, snapshot.map(Step::Evidence));
        let (clock, unheard_of) = (Clock::default(), known.is_none());
        Open { thread, start, clock, unheard_of, edited: None, last_edit_at: None, staging: None }
    }

    fn earlier(&self, path: &Name, at: Option<Timestamp>, kind: EarlierKind) -> Option<Step<'a>> {
        let at = at.filter(|_| self.plan.has_project)?;
        Some(Step::Earlier(Earlier { path: path.clone(), at, kind }))
    }

    /// As [`take`](Self::take), brought up to `clock`.
    fn reach(&mut self, path: &Name, clock: Clock) -> Open<'a> {
        let mut visit = self.take(path);
        self.wait(path, &mut visit, clock);
        visit
    }

    fn wait(&mut self, path: &Name, visit: &mut Open<'a>, until: Clock) {
        if let Some(staging) = visit.staging.take_if(|staging| staging.clock.is_within(until)) {
            self.wait(path, visit, staging.clock);
            let commits = !staging.commits.is_empty();
            let mark = self.timeline.extend(visit.thread, [Step::Staged(path.clone(), staging)]);
            if let Some(edited) = &mut visit.edited {
                edited.staged = commits.then_some(mark);
            }
        }
        let hazard = self.activity.hazard(path, visit.clock, until);
        self.timeline.extend(visit.thread, hazard.map(Step::Hazard));
        visit.unheard_of &= hazard != Some(Hazard::Eraser);
        visit.clock = until;
    }

    fn see(&mut self, path: &Path, moment: &Moment<'a>, step: Step<'a>) {
        let path = self.root.name(path);
        let visit = self.reach(&path, moment.clock);
        self.show(path, visit, step);
    }

    fn show(&mut self, path: Name, visit: Open<'a>, step: Step<'a>) {
        self.timeline.extend(visit.thread, [step]);
        self.open.insert(path, Open { unheard_of: false, ..visit });
    }

    fn edit(&mut self, edit: &'a Edit, moment: &Moment<'a>) {
        let (path, target) = names(edit, self.root);
        let mut source = self.take(&path);
        // Only a turn's last edit of a file is looked for in commits.
        source.staging = None;
        self.wait(&path, &mut source, moment.clock);
        if source.edited.is_none() {
            let earlier = self.earlier(&path, moment.at, EarlierKind::Edit);
            self.timeline.extend(source.thread, earlier);
        }
        // A late edit is out of order with those of later turns, so nothing is carried past it.
        let fence = || moment.late.then_some(Step::Hazard(Hazard::Eraser));
        let before = self.timeline.extend(source.thread, fence());
        let backup = self.first_edit_backups.remove(&path).map(kept);
        let is_new = matches!(edit.action, EditAction::Write { existed: Some(false), .. });
        let found =
            edit.before.as_ref().map(Evidence::Found).or(is_new.then_some(Evidence::Absent));
        let found = self
            .timeline
            .extend(source.thread, backup.into_iter().chain(found).map(Step::Evidence));
        self.timeline.extend(source.thread, [Step::Edit(edit)]);
        if let Some(target) = target {
            let mut arrival = self.reach(&target, moment.clock);
            let replaced = self.timeline.extend(arrival.thread, []);
            arrival.thread = std::mem::replace(&mut source.thread, self.timeline.new_thread());
            self.timeline.extend(source.thread, [Step::Evidence(Evidence::Absent)]);
            self.record(&target, &mut arrival, [replaced; 2], edit, moment).moved_from =
                Some(path.clone());
            self.timeline.extend(arrival.thread, fence());
            self.open.insert(target, arrival);
        }
        self.record(&path, &mut source, [before, found], edit, moment);
        self.timeline.extend(source.thread, fence());
        self.open.insert(path, source);
    }

    /// Notes in a visit the edit that has just been added to its thread. The marks are ahead of what
    /// its record says that it found, and after that.
    fn record<'v>(
        &mut self,
        path: &Name,
        visit: &'v mut Open<'a>,
        [before, found]: [Mark; 2],
        edit: &'a Edit,
        moment: &Moment<'a>,
    ) -> &'v mut Edited<'a> {
        let left = self.edits_left.entry(path.clone()).or_default();
        *left = left.saturating_sub(1);
        visit.last_edit_at = moment.at.filter(|_| *left == 0 && !moment.late);
        let after = self.timeline.extend(visit.thread, []);
        self.timeline.extend(visit.thread, untouched(path, visit.last_edit_at, moment.at));
        if self.plan.has_project && !moment.late {
            visit.staging = self.activity.staging(path, moment, self.plan);
        }
        let edited = visit.edited.get_or_insert(Edited {
            before_first: before,
            after_last: after,
            edits: Vec::new(),
            staged: None,
            moved_from: None,
            may_have_created: *path != self.root.name(&edit.path)
                || matches!(edit.action, EditAction::Write { existed: None, .. }),
            unheard_of: visit.unheard_of,
            late: false,
        });
        edited.after_last = after;
        edited.staged = None;
        edited.edits.push(Made { edit, at: moment.at, before: found, after });
        edited.late |= moment.late;
        edited
    }

    /// Ends a visit, and says whether it edited the file.
    fn close(&mut self, path: &Name, mut visit: Open<'a>) -> bool {
        self.wait(path, &mut visit, self.activity.end);
        let Open { thread, start, edited, last_edit_at, .. } = visit;
        let end =
            self.timeline.extend(thread, untouched(path, last_edit_at, self.activity.ended_at));
        let idle = self.timeline.extend(thread, [Step::Hazard(Hazard::BetweenTurns)]);
        let is_edited = edited.is_some();
        if let Some(track) = self.timeline.files.get_mut(path) {
            track.thread = thread;
            track.visits.push(Visit { turn: self.activity.number, start, end, idle, edited });
        }
        is_edited
    }
}

fn kept(backup: &Backup) -> Evidence<'_> {
    backup.copy.as_deref().map_or(Evidence::Absent, Evidence::Backup)
}

fn untouched<'a>(
    path: &Name,
    edited: Option<Timestamp>,
    until: Option<Timestamp>,
) -> Option<Step<'a>> {
    Some(Step::Evidence(Evidence::Untouched { path: path.clone(), edited: edited?, until: until? }))
}
