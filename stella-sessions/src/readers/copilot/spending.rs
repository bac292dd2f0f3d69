//! Each call's usage, once, from whichever of four sources a version writes.
//!
//! The store has a row for every finished call. The log can repeat a row, sum them at a shutdown,
//! or give a reply's output alone. All become entries here, which the calls then claim.

use jiff::{SignedDuration, Timestamp};

use crate::model::{Call, Origin, Usage};
use crate::reader::sqlite::{Database, Query};
use crate::reader::wire::Tokens;
use crate::reader::{Builder, Json};

const TABLE: &str = "assistant_usage_events";
/// An AI credit is a cent, and is counted in billionths.
const USD_PER_NANO_CREDIT: f64 = 0.01 / 1e9;
/// A row's time can be in whole seconds, and is not taken at the instant of its event's.
const SLACK: SignedDuration = SignedDuration::from_secs(1);

static ROWS: Query<11> = Query::new(
    TABLE,
    [
        "id",
        "created_at",
        "agent_id",
        "initiator",
        "model",
        "input_tokens",
        "output_tokens",
        "cache_read_tokens",
        "cache_write_tokens",
        "total_nano_aiu",
        "duration_ms",
    ],
    "WHERE session_id = ?1 ORDER BY id",
);
static LATEST: Query<1> = Query::new(TABLE, ["id"], "WHERE session_id = ?1 ORDER BY id DESC");

struct Entry {
    at: Timestamp,
    origin: Origin,
    agent: Option<String>,
    call: Call,
    /// Whether the log has it too, or only has it.
    is_logged: bool,
    is_copy: bool,
    is_claimed: bool,
}

#[derive(Default)]
pub(super) struct Spending {
    /// In order of time.
    entries: Vec<Entry>,
    /// Sums of calls that have no entry.
    sums: Vec<Entry>,
    /// The model and the output count of this process's calls that found no entry.
    unmeasured: Vec<(Option<String>, Option<u64>)>,
    process_started_at: Option<Timestamp>,
}

impl Spending {
    pub fn read(out: &mut Builder, store: &Database, id: &str) -> Self {
        if !store.path().exists() {
            return Self::default();
        }
        let entries = store.read(&mut out.session().problems, |rows| {
            rows.collect(&ROWS, &[id.into()], |[id, at, agent, initiator, model, counts @ ..]| {
                let [input, output, read, written, credits, duration_ms] =
                    counts.map(|it| it.int());
                let is_compaction = initiator.text() == "compaction";
                let mut call =
                    Call::new(if is_compaction { Call::COMPACTION } else { Call::WORKER });
                (call.model, call.duration_ms) = (model.string(), duration_ms);
                call.usage = Tokens::new(input, output).cache_within(read, written).usage();
                call.cost_usd = dollars(credits.map(|credits| credits as f64));
                let origin = Origin::key(store.path(), TABLE, id.int().unwrap_or(0i64).to_string());
                Some(Entry { agent: agent.string(), ..Entry::new(at.time(), origin, call) })
            })
        });
        let mut entries = entries.unwrap_or_default();
        entries.sort_by_key(|entry| entry.at);
        Self { entries, ..Self::default() }
    }

    pub fn latest_row(store: &Database, id: &str) -> Option<i64> {
        store.path().exists().then_some(())?;
        store.read(&mut Vec::new(), |rows| rows.search(&LATEST, &[id.into()], |[id]| id.int()))?
    }

    /// Takes a call's usage from the log, and gives its entry: the store's, if that has it too.
    pub fn log(&mut self, out: &Builder, usage: Json<'_>, role: &str, is_copy: bool) -> usize {
        let mut call = measured(usage, usage.get("model").string());
        role.clone_into(&mut call.role);
        let new = Entry { is_copy, ..Entry::new(out.time(), out.origin().clone(), call) };
        let is_same = |row: &Entry| !is_copy && !row.is_logged && row.call.usage == new.call.usage;
        let (before, after) = self.entries.split_at(self.until(new.at));
        let later = || after.iter().position(is_same).map(|index| before.len() + index);
        let index = before.iter().rposition(is_same).or_else(later).unwrap_or_else(|| {
            let index = self.until(new.at);
            self.entries.insert(index, new);
            index
        });
        let entry = &mut self.entries[index];
        (entry.is_logged, entry.call.role) = (true, role.to_owned());
        entry.call.response_id = usage.get("apiCallId").string();
        entry.call.context_window = usage.get("maxPromptTokens").parse();
        entry.call.finish_reason = usage.get("finishReason").string();
        entry.call.provider = usage.get("modelProvider").string();
        index
    }

    /// The entry of a reply: the one with its `id`, or else the latest row of its agent between
    /// `since` and the reply.
    pub fn of_reply(
        &self,
        id: &str,
        agent: Option<&str>,
        since: Option<Timestamp>,
        at: Option<Timestamp>,
    ) -> Option<usize> {
        let at = at.unwrap_or(Timestamp::MAX);
        let is_recent = |it: &Entry| since.is_none_or(|since| since.duration_since(it.at) < SLACK);
        let recent = self.entries[..self.until(at.checked_add(SLACK).unwrap_or(at))].iter();
        let recent = recent.enumerate().rev().take_while(|(_, it)| is_recent(it));
        let open = recent.filter(|(_, it)| !it.is_claimed && it.call.role == Call::WORKER);
        let logged = open.clone().find(|(_, it)| it.call.response_id.as_deref() == Some(id));
        let rows =
            open.filter(|(_, it)| it.call.response_id.is_none() && it.agent.as_deref() == agent);
        // Of rows with one time, the first is the earliest reply's.
        let best = || rows.filter(|(_, it)| it.at <= at).max_by_key(|(_, it)| it.at);
        logged.or_else(best).map(|(index, _)| index)
    }

    /// Gives `call` what its entry has.
    pub fn claim(&mut self, index: usize, call: &mut Call) {
        let entry = &mut self.entries[index];
        entry.is_claimed = true;
        let has_context = call.has_context;
        call.clone_from(&entry.call);
        call.has_context = has_context;
    }

    /// Notes one of the session's own calls that has no entry.
    pub fn lacks(&mut self, model: Option<String>, output: Option<u64>) {
        self.unmeasured.push((model, output));
    }

    /// Where calls had no entry, adds what the sums of a shutdown hold beyond the entries. They
    /// leave out compactions, and cover either the whole session or only the process.
    pub fn shut_down(&mut self, out: &Builder, data: Json<'_>) {
        let metrics = data.get("modelMetrics").members();
        if metrics.is_empty() || std::mem::take(&mut self.unmeasured).is_empty() {
            return;
        }
        let is_running_total = data.get("eventsFileSizeBytes").is_present();
        let from = self.process_started_at.filter(|_| !is_running_total).unwrap_or(Timestamp::MIN);
        let span = from..=out.time().unwrap_or(Timestamp::MAX);
        for (model, sum) in metrics {
            let (mut counted, mut paid) = (Usage::default(), 0.0);
            for Entry { call, at, is_copy, .. } in self.entries.iter().chain(&self.sums) {
                let is_same = call.role == Call::WORKER && call.model.as_deref() == Some(&model);
                if is_same && !is_copy && span.contains(at) && *at != from {
                    counted += call.usage.unwrap_or_default();
                    paid += call.cost_usd.unwrap_or(0.0);
                }
            }
            let mut call = measured(sum.get("usage"), Some(model.into_owned()));
            call.usage = call.usage.and_then(|total| less(total, counted));
            let cost = dollars(sum.get("totalNanoAiu").parse());
            call.cost_usd = cost.map(|cost| cost - paid).filter(|&cost| cost > 0.0);
            self.add_sum(out, call);
        }
    }

    /// Ends a process. If it never shut down, only the output of its unmeasured calls is known.
    pub fn end_process(&mut self, out: &Builder, next_started_at: Option<Timestamp>) {
        let unmeasured = std::mem::take(&mut self.unmeasured);
        for calls in unmeasured.chunk_by(|a, b| a.0 == b.0) {
            let output = calls.iter().filter_map(|call| call.1).reduce(u64::saturating_add);
            let usage = Tokens::new(Some(0), output).usage();
            let mut call = Call::new(Call::WORKER);
            (call.model, call.usage) = (calls[0].0.clone(), usage);
            self.add_sum(out, call);
        }
        self.process_started_at = next_started_at;
    }

    /// Adds the sums, and the calls that have no reply in the log, as a rewind leaves them. They
    /// belong to no turn.
    pub fn finish(mut self, out: &mut Builder) {
        self.end_process(out, None);
        let mut counted = Usage::default();
        for call in out.session().own_events().filter_map(|event| event.call()) {
            counted += call.usage.unwrap_or_default();
        }
        let left = self.entries.into_iter().filter(|entry| !entry.is_claimed && !entry.is_copy);
        for entry in left.chain(self.sums) {
            counted += entry.call.usage.unwrap_or_default();
            out.at(Some(entry.at).filter(|&at| at != Timestamp::MIN));
            out.set_origin(entry.origin);
            out.rest_of(counted, None).into_iter().for_each(|call| call.clone_from(&entry.call));
        }
    }

    fn add_sum(&mut self, out: &Builder, mut call: Call) {
        call.is_aggregate = true;
        self.sums.push(Entry::new(out.time(), out.origin().clone(), call));
    }

    /// How many entries are no later than `at`.
    fn until(&self, at: Timestamp) -> usize {
        self.entries.partition_point(|entry| entry.at <= at)
    }
}

impl Entry {
    fn new(at: Option<Timestamp>, origin: Origin, call: Call) -> Self {
        let at = at.unwrap_or(Timestamp::MIN);
        Self { at, origin, agent: None, call, is_logged: false, is_copy: false, is_claimed: false }
    }
}

/// A call with the figures of a `usage` object in the log.
fn measured(usage: Json<'_>, model: Option<String>) -> Call {
    let count = |key| usage.get(key).count();
    let tokens = Tokens::new(count("inputTokens"), count("outputTokens"));
    let credits = usage.get("totalNanoAiu").or(usage.get("copilotUsage").get("totalNanoAiu"));
    let mut call = Call::new(Call::WORKER);
    (call.model, call.duration_ms) = (model, count("duration"));
    call.usage = tokens.cache_within(count("cacheReadTokens"), count("cacheWriteTokens")).usage();
    call.cost_usd = dollars(credits.parse());
    call
}

fn less(total: Usage, part: Usage) -> Option<Usage> {
    let left = |count: fn(&Usage) -> u64| Some(count(&total).saturating_sub(count(&part)));
    let tokens = Tokens::new(left(Usage::uncached_tokens), left(|it| it.output_tokens));
    tokens.cache_apart(left(|it| it.cache_read_tokens), left(|it| it.cache_write_tokens)).usage()
}

/// Credits are 0 for a person's own provider, which is not free.
fn dollars(nano_credits: Option<f64>) -> Option<f64> {
    nano_credits.filter(|&credits| credits > 0.0).map(|credits| credits * USD_PER_NANO_CREDIT)
}
