//! One pass over a session's files, sorting their lines by what they are.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};

use super::record::{Kind, Lineage, Record, is_known, words};
use super::rounds::{Child, Round};
use super::tools;
use crate::model::{
    Checkout, Compaction, Coverage, Depth, Event, EventKind, EventReport, Incident,
};
use crate::model::{LineTally, Liveness, Loop, Note, Origin, Outcome, ReportDetail, Session, Turn};
use crate::model::{TurnReport, Use, UseKind};
use crate::records::scan::Raw;
use crate::records::{Lines, Site};
use crate::{Problem, ProblemKind};

/// A session's lines. Each list is in order of time.
#[derive(Debug, Default)]
pub(super) struct Journal {
    pub attempts: Vec<Attempt>,
    pub rounds: Vec<Round>,
    pub requests: Vec<Request>,
    /// Compactions, stalls, errors and the like.
    pub asides: Vec<Event>,
    /// Where each run's messages are, in order.
    pub transcripts: HashMap<String, Vec<(Option<i64>, Site)>>,
    pub fork: Option<(Option<Timestamp>, Lineage)>,
    /// The model that was chosen at each time: on starting, or by a change of settings.
    pub models: Vec<(Option<Timestamp>, String)>,
    pub coverage: Coverage,
}

/// A `turn` or `turn_error` line.
#[derive(Debug)]
pub(super) struct Attempt {
    /// The turn, with its report and without events.
    pub turn: Turn,
    /// Each with the number of the round that asked for it.
    pub tools: Vec<(Option<u32>, Event)>,
    /// Its reply, and its error.
    pub ending: Vec<Event>,
    pub site: Site,
    /// Whether its commit replaces the conversation.
    pub replaces: bool,
}

/// A request that was captured whole.
#[derive(Debug)]
pub(super) struct Request {
    pub at: Option<Timestamp>,
    pub origin: Origin,
    pub filing: EventReport,
    pub is_child: bool,
    pub model: Option<String>,
    pub provider: Option<String>,
    pub site: Site,
}

impl Journal {
    /// Reads `files`, and fills in what they say of `session` as a whole.
    pub fn read(files: &[PathBuf], depth: Depth, session: &mut Session) -> Self {
        let mut pass = Pass {
            journal: Self::default(),
            depth,
            session,
            items: HashSet::new(),
            ended: None,
            active: None,
        };
        let mut copies = Copies::default();
        for (index, file) in files.iter().enumerate() {
            // A journal and its compressed earlier part have one writer.
            let is_joined = file.parent() != files[0].parent();
            match Lines::open(file) {
                Ok(lines) => {
                    pass.journal.coverage.joined.extend(is_joined.then(|| file.clone()));
                    pass.file(
                        lines.checked_for(depth),
                        (files.len() > 1).then_some(&mut copies),
                        index,
                    );
                }
                Err(problem) => {
                    pass.journal.coverage.join_failed |= is_joined;
                    pass.session.problems.push(problem);
                }
            }
        }
        if pass.ended.is_some() && pass.ended >= pass.active {
            pass.session.liveness = Liveness::Ended;
        }
        let mut journal = pass.journal;
        journal.attempts.sort_by_key(|attempt| attempt.turn.finished_at);
        journal.rounds.sort_by_key(|round| round.at);
        journal.requests.sort_by_key(|request| request.at);
        journal.models.sort_by_key(|(at, _)| *at);
        journal.asides.sort_by_key(|event| event.at);
        for items in journal.transcripts.values_mut() {
            items.sort_by_key(|(sequence, _)| *sequence);
        }
        journal
    }
}

/// Which file first held each line and each attempt, since a later file can repeat them.
#[derive(Default)]
struct Copies {
    hasher: RandomState,
    first_in: HashMap<u64, usize>,
}

impl Copies {
    fn is_copy(&mut self, what: impl std::hash::Hash, file: usize) -> bool {
        *self.first_in.entry(self.hasher.hash_one(what)).or_insert(file) != file
    }
}

struct Pass<'a> {
    journal: Journal,
    depth: Depth,
    session: &'a mut Session,
    /// The ids of the transcript items seen.
    items: HashSet<String>,
    /// The time of the latest `session_end`, and of the latest sign of work.
    ended: Option<Timestamp>,
    active: Option<Timestamp>,
}

impl Pass<'_> {
    fn file(&mut self, mut lines: Lines, mut copies: Option<&mut Copies>, file: usize) {
        let (mut at, mut bad_count) = (None, None);
        while let Some(line) = lines.next_line() {
            let (origin, site, bytes) = (line.origin(), Site::line(&line), line.bytes);
            let is_copy = copies.as_mut().is_some_and(|seen| seen.is_copy(line.bytes, file));
            let Some(record) = line.skim::<Record<'_>>().filter(|_| !is_copy) else { continue };
            at = record.time().or(at);
            self.session.updated_at = self.session.updated_at.max(at);
            if record.kind == Kind::Other {
                let r#type = Raw::new(bytes).get("type").text().unwrap_or_default();
                if !is_known(&r#type) {
                    self.session.count_unknown(&r#type);
                }
            } else if record.has_bad_count() {
                bad_count = bad_count.or(origin.line);
            }
            let filing = filing(&record);
            if matches!(record.kind, Kind::Turn | Kind::TurnError)
                && let Some(seen) = &mut copies
                && seen.is_copy((record.kind == Kind::Turn, filing.turn, &filing.run), file)
            {
                continue;
            }
            self.line(record, filing, at, origin, site);
        }
        let (mut tally, mut problems) = (LineTally::default(), Vec::new());
        if let Some(line) = bad_count {
            let message = "a token count is not a whole number, so its usage is unknown";
            problems
                .push(Problem::new(ProblemKind::Malformed, lines.path(), message).on_line(line));
        }
        lines.finish(&mut tally, &mut problems);
        // A line that is still being written is left for the next read.
        let torn = problems.iter().filter(|problem| problem.kind == ProblemKind::Torn).count();
        self.session.lines.total += tally.total - torn as u64;
        self.session.lines.malformed += tally.malformed - torn as u64;
        self.session.problems.append(&mut problems);
    }

    fn line(
        &mut self,
        record: Record<'_>,
        filing: EventReport,
        at: Option<Timestamp>,
        origin: Origin,
        site: Site,
    ) {
        let Self { journal, depth, session, .. } = self;
        let metadata = record.metadata();
        let dropped = metadata.get("dropped_events_before").number().unwrap_or(0);
        journal.coverage.dropped_events = journal.coverage.dropped_events.saturating_add(dropped);
        if matches!(record.kind, Kind::SessionStart | Kind::Turn | Kind::TurnError | Kind::LlmRound)
        {
            self.active = self.active.max(at);
        }
        let chosen = match record.kind {
            Kind::SessionStart => record.model.clone(),
            Kind::ConfigChange if record.config_key.as_deref() == Some("model") => {
                record.config_value.and_then(Raw::string)
            }
            _ => None,
        };
        journal.models.extend(chosen.map(|model| (at, model)));
        match record.kind {
            Kind::SessionStart => {
                journal.coverage.starts += 1;
                session.started_at = session.started_at.into_iter().chain(at).min();
            }
            Kind::SessionEnd => {
                journal.coverage.ends += 1;
                self.ended = self.ended.max(at);
            }
            Kind::SessionFork => {
                // A parent's journal may note its forks too.
                let lineage = record.session_lineage.filter(|l| l.parent_session_id != session.id);
                journal.fork = lineage.map(|lineage| (at, lineage)).or(journal.fork.take());
            }
            Kind::Turn | Kind::TurnError => {
                journal.attempts.push(attempt(&record, filing, *depth, at, &origin, site));
            }
            Kind::LlmRound => journal.rounds.push(Round::read(&record, filing, *depth, at, origin)),
            Kind::LlmRequestFull => journal.requests.push(Request {
                is_child: Child::of(&record).is_some(),
                model: metadata.get("model").string().or(record.model),
                provider: metadata.get("provider").string(),
                at,
                origin,
                filing,
                site,
            }),
            Kind::TranscriptItem => {
                if let Some(item) = record.transcript_item
                    && item.source_event_id.is_none_or(|id| self.items.insert(id))
                {
                    journal.transcripts.entry(item.run_id).or_default().push((item.item_seq, site));
                }
            }
            _ if depth.wants_events() => {
                journal.asides.extend(aside(&record, *depth, at).map(|(kind, detail)| {
                    let report = Some(Box::new(EventReport { detail, ..filing }));
                    Event { report, ..Event::new(at, origin, kind) }
                }));
            }
            _ => {}
        }
    }
}

/// Where a line says that it belongs.
fn filing(record: &Record<'_>) -> EventReport {
    let scope = record.producer_scope.as_ref();
    let scoped = scope.and_then(|scope| scope.run_id.clone());
    let noted = record.metadata().get("run_id").string();
    let is_attempt = matches!(record.kind, Kind::Turn | Kind::TurnError);
    EventReport {
        turn: record.turn,
        step: record.agentic_step,
        round: record.round,
        run: if is_attempt { noted.or(scoped) } else { scoped.or(noted) },
        run_turn: scope.and_then(|scope| scope.local_turn),
        ..EventReport::default()
    }
}

/// The time `duration_ms` before `end`.
pub(super) fn began(end: Option<Timestamp>, duration_ms: Option<u64>) -> Option<Timestamp> {
    let duration = SignedDuration::from_millis(i64::try_from(duration_ms?).ok()?);
    end?.checked_sub(duration).ok()
}

fn attempt(
    record: &Record<'_>,
    filing: EventReport,
    depth: Depth,
    at: Option<Timestamp>,
    origin: &Origin,
    site: Site,
) -> Attempt {
    let count = |names: &Option<Vec<_>>| Some(names.as_ref().map_or(0, Vec::len) as u64);
    let report = TurnReport {
        turn: filing.turn,
        run: filing.run,
        tokens: record.tokens(),
        calls: record.llm_rounds,
        tools: tools::counts(record),
        tools_offered: count(&record.visible_tools),
        tools_used: count(&record.tools_used),
        duration_ms: record.duration_ms,
        first_token_ms: record.ttft_ms,
        model_ms: record.total_llm_ms,
        tool_ms: record.total_tool_ms,
        assembly_ms: record.context_ms,
        recall_ms: record.memoria_ms,
        budget_pressure: record.budget_pressure,
        checkout: Checkout {
            commit: record.git_head.clone(),
            branch: record.git_branch.clone(),
            remote: None,
        },
        topic: record.routing_domain_hint.clone(),
        unlearnt: record.entity_learn_skipped_no_domain,
    };
    let failed = record.kind == Kind::TurnError;
    let turn = Turn {
        id: record.turn.map(|number| number.to_string()),
        prompt: depth.keep(at, record.user_input.as_deref().unwrap_or_default()),
        origin: Some(origin.clone()),
        model: record.model.clone(),
        branch: record.git_branch.as_deref().map(Into::into),
        started_at: began(at, record.duration_ms),
        finished_at: at,
        outcome: Some(if failed { Outcome::Failed } else { Outcome::Completed }),
        report: Some(Box::new(report)),
        uses: record
            .selected_skills
            .iter()
            .map(|name| Use::new(UseKind::Skill, name, at))
            .collect(),
        ..Turn::default()
    };
    let reply = record.assistant_output.as_deref().filter(|reply| !reply.is_empty());
    let reply = reply.map(|reply| EventKind::Reply(Note::new(depth.keep(at, reply))));
    let error = failed.then(|| EventKind::Error(Incident::new(words(record.error))));
    let ending = reply.into_iter().chain(error).filter(|_| depth.wants_events());
    let rounds = record.tool_calls.as_deref().unwrap_or_default().iter().map(|tool| tool.round);
    Attempt {
        turn,
        tools: rounds.zip(tools::events(record, depth, at, origin)).collect(),
        ending: ending.map(|kind| Event::new(at, origin.clone(), kind)).collect(),
        replaces: record.conversation_commit.as_ref().is_some_and(|commit| commit.delta.replaces()),
        site,
    }
}

/// What a line that is neither an attempt nor a call says.
fn aside(
    record: &Record<'_>,
    depth: Depth,
    at: Option<Timestamp>,
) -> Option<(EventKind, ReportDetail)> {
    let metadata = record.metadata();
    let error = || words(record.error);
    let note = |label, text: String| EventKind::Note(Note::labelled(label, depth.keep(at, &text)));
    let mut detail = ReportDetail::None;
    let kind = match record.kind {
        Kind::Compact => {
            let (turns, facts) = (record.turns_compacted, record.facts_stored);
            detail =
                ReportDetail::Compaction { turns, facts, budget_pressure: record.budget_pressure };
            let summary = metadata.get("compact_summary").string().unwrap_or_default().into();
            EventKind::Compaction(Box::new(Compaction { summary, ..Compaction::default() }))
        }
        Kind::StallDetected => {
            let kind = record.stall_type.clone().or_else(|| metadata.get("stall_type").string());
            let kind = kind.unwrap_or_default();
            EventKind::Loop(Box::new(Loop { kind, evidence: error().into(), ..Loop::default() }))
        }
        Kind::Error => EventKind::Error(Incident::new(error())),
        Kind::InterruptionRecorded => {
            let object = metadata.get("interruption");
            let json = String::from_utf8_lossy(object.bytes()).into_owned();
            let reason = object.get("kind").string().unwrap_or_else(|| json.clone());
            detail = ReportDetail::Json(json);
            EventKind::Interrupt(Incident::new(reason))
        }
        // Its turn may hold the same call, so it is no tool call of its own.
        Kind::ToolCallError => note("tool_call_error", error()),
        Kind::ConfigChange => {
            let key = record.config_key.as_deref().unwrap_or_default();
            note("config_change", format!("{key} = {}", words(record.config_value)))
        }
        Kind::ApprovalDecision => {
            let fields = ["tool_name", "decision", "reason"].into_iter();
            let fields = fields.filter_map(|key| metadata.get("approval").get(key).string());
            note("approval", fields.collect::<Vec<_>>().join(": "))
        }
        _ => return None,
    };
    Some((kind, detail))
}
