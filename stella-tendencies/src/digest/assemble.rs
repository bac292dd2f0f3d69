//! Putting the digest together, and summing its rows.

use std::collections::{BTreeMap, HashMap};

use stella_sessions::model::{EventKind, Fact, Turn, Usage};

use super::attempts::{add, has_failed};
use super::side::SideEvents;
use super::v2::{Aggregates, Attempt, Digest, FailedToolCall, Subrun, Tokens, UsageCoverage};
use super::{Extent, Seen, sum};

pub(super) fn digest(extent: &Extent<'_>) -> Digest {
    let session = extent.session;
    // Where the agent reports on each turn that ends, one with no report is no attempt.
    let is_attempt =
        |turn: &&Turn| turn.report.is_some() || !session.records.has(Fact::TurnReports);
    let attempts = session.own_turns().filter(is_attempt).zip(1..);
    let (mut turns, mut turn_errors, mut failed_tool_calls) = (Vec::new(), Vec::new(), Vec::new());
    for (turn, seq) in
        attempts.filter(|(turn, _)| extent.only.is_none_or(|only| only.number == turn.number))
    {
        let (attempt, failures) = extent.attempt(turn, seq);
        if has_failed(turn) { &mut turn_errors } else { &mut turns }.push(attempt);
        failed_tool_calls.extend(failures);
    }
    let (subruns, side) = (subruns(extent), SideEvents::of(extent));
    let coverage = session.coverage.clone().unwrap_or_default();
    let is_unattributed = |seen: &Seen<'_>| {
        let unclaimed = seen.turn.is_none()
            || seen.event.report.as_ref().is_some_and(|report| report.unclaimed);
        seen.event.call().is_some() && seen.event.actor.is_none() && unclaimed
    };
    let mut child_rounds = subruns.iter().flat_map(|run| &run.llm_round_details);
    Digest {
        schema_version: "astra-journal-digest-v2",
        session_id: session.agents_id().to_owned(),
        journal_file: None,
        journal_lines_non_empty: session.lines.total,
        journal_lines_malformed: session.lines.malformed,
        supplemental_journal_files: coverage
            .joined
            .iter()
            .map(|file| file.to_string_lossy().into_owned())
            .collect(),
        runtime_journal_coverage: match (coverage.joined.is_empty(), coverage.join_failed) {
            (false, _) => "joined",
            (true, true) => "account_journal_unavailable",
            (true, false) => "local_only",
        },
        usage_coverage: UsageCoverage {
            root_terminal_buckets_complete: turns
                .iter()
                .chain(&turn_errors)
                .all(|row| row.tokens.0.is_complete()),
            observed_child_round_buckets_complete: child_rounds
                .all(|round| round.tokens.0.is_complete()),
            account_journal_attached: !coverage.joined.is_empty(),
            inclusive_totals_are_billing: false,
            conflicting_rounds_excluded: coverage.conflicting_calls > 0,
        },
        conflicting_round_count: coverage.conflicting_calls,
        unattributed_root_round_count: extent.events().filter(is_unattributed).count() as u64,
        aggregates: aggregates(extent, [&turns, &turn_errors], &subruns, &failed_tool_calls, &side),
        turns,
        turn_errors,
        subruns,
        failed_tool_calls,
        compaction_events: side.compactions,
        stalls: side.stalls,
        interruptions: side.interruptions,
        other_errors: side.errors,
    }
}

/// Each sub-agent with its calls, in the order of their ids.
fn subruns(extent: &Extent<'_>) -> Vec<Subrun> {
    let mut work = BTreeMap::<&str, Vec<Seen<'_>>>::new();
    let mut starts = HashMap::new();
    for seen in extent.events() {
        if let EventKind::SubAgent(sub) = &seen.event.kind {
            work.entry(&sub.id).or_default();
            starts.entry(sub.id.as_str()).or_insert((seen, sub));
        }
        if let Some(actor) = &seen.event.actor {
            work.entry(actor).or_default().push(seen);
        }
    }
    let runs = work.into_iter().filter_map(|(id, events)| {
        let start = starts.get(id);
        let parent =
            start.and_then(|(Seen { event, turn, .. }, _)| match (&event.report, &event.actor) {
                (Some(report), _) => report.run.clone(),
                (None, Some(actor)) => Some(actor.to_string()),
                (None, None) => turn.and_then(|turn| turn.id.clone()),
            });
        let first =
            events.iter().find(|seen| seen.event.call().is_some()).or(start.map(|(seen, _)| seen));
        Some(Subrun {
            address: extent.address_of(first.or(events.first())?),
            run_id: id.to_owned(),
            parent_run_id: parent,
            agent_id: start.and_then(|(_, sub)| sub.name.clone()),
            llm_round_details: extent.rounds(&events),
        })
    });
    runs.collect()
}

fn aggregates(
    extent: &Extent<'_>,
    [turns, turn_errors]: [&[Attempt]; 2],
    subruns: &[Subrun],
    failures: &[FailedToolCall],
    side: &SideEvents,
) -> Aggregates {
    let attempts = || turns.iter().chain(turn_errors);
    let child_rounds = || subruns.iter().flat_map(|run| &run.llm_round_details);
    let total = |figure: fn(&Attempt) -> u64| sum(attempts().map(figure));
    let (root, children) =
        (usage(attempts().map(|row| row.tokens)), usage(child_rounds().map(|round| round.tokens)));
    let both = add(root, children);
    let attempt_count = attempts().count() as u64;
    let total_duration_ms = total(|row| row.duration_ms.unwrap_or(0));
    let total_tool_calls = total(|row| row.tool_calls_ok.saturating_add(row.tool_calls_fail));
    let subrun_total_tool_calls = sum(child_rounds().filter_map(|round| round.tool_calls_returned));
    let rounds = total(|row| row.llm_rounds.unwrap_or(0));
    let (session, records) = (extent.session, |fact| extent.session.records.has(fact));
    let is_timed =
        records(Fact::CallDurations) || child_rounds().all(|round| round.duration_ms.is_some());
    Aggregates {
        attempt_count,
        turn_count: turns.len() as u64,
        turn_error_count: turn_errors.len() as u64,
        compact_count: Some(side.compactions.len() as u64).filter(|&count| {
            count > 0 || records(Fact::Compactions) && session.depth.wants_events()
        }),
        stall_count: side.stalls.len() as u64,
        error_event_count: side.errors.len() as u64,
        session_start_count: session.coverage.as_ref().map(|coverage| coverage.starts),
        session_end_count: session.coverage.as_ref().map(|coverage| coverage.ends),
        total_tokens_in: root.uncached_tokens(),
        total_tokens_out: root.output_tokens,
        total_cache_read_tokens: root.cache_read_tokens,
        total_cache_creation_tokens: root.cache_write_tokens,
        total_provider_input_tokens: root.input_tokens,
        total_duration_ms,
        total_tool_calls,
        total_fresh_tool_calls: total(|row| row.tool_calls_fresh),
        total_noop_or_cached_tool_calls: total(|row| row.tool_calls_noop_or_cached),
        tool_calls_failed: total(|row| row.tool_calls_fail),
        safety_guard_blocks: failures
            .iter()
            .filter(|row| row.error_category == "safety_guard")
            .count() as u64,
        subrun_count: subruns.len() as u64,
        subrun_total_tokens_in: children.uncached_tokens(),
        subrun_total_tokens_out: children.output_tokens,
        subrun_total_cache_read_tokens: children.cache_read_tokens,
        subrun_total_cache_creation_tokens: children.cache_write_tokens,
        subrun_total_provider_input_tokens: children.input_tokens,
        subrun_total_duration_ms: is_timed
            .then(|| sum(child_rounds().filter_map(|round| round.duration_ms))),
        subrun_total_tool_calls,
        inclusive_total_tokens_in: both.uncached_tokens(),
        inclusive_total_tokens_out: both.output_tokens,
        inclusive_total_cache_read_tokens: both.cache_read_tokens,
        inclusive_total_cache_creation_tokens: both.cache_write_tokens,
        inclusive_total_provider_input_tokens: both.input_tokens,
        inclusive_total_tool_calls: total_tool_calls.saturating_add(subrun_total_tool_calls),
        avg_tokens_in: mean(root.uncached_tokens(), attempt_count),
        avg_tokens_out: mean(root.output_tokens, attempt_count),
        avg_duration_ms: mean(total_duration_ms, attempt_count),
        avg_llm_rounds: mean(rounds, total(|row| row.llm_rounds.is_some().into())),
        avg_tool_calls_per_round: mean(total_tool_calls, rounds),
    }
}

fn usage(tokens: impl Iterator<Item = Tokens>) -> Usage {
    tokens.filter_map(|tokens| tokens.0.usage()).fold(Usage::default(), add)
}

fn mean(total: u64, count: u64) -> f64 {
    if count == 0 { 0.0 } else { total as f64 / count as f64 }
}
