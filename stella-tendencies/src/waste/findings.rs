//! The waste of one session.

use std::collections::BTreeSet;
use std::path::PathBuf;

use foldhash::HashMap;
use stella_sessions::context::Contexts;
use stella_sessions::model::{Event, History, Session, ToolKind, ToolOutcome};
use stella_sessions::{Address, Problem};

use super::{Kind, Options, runs};
use crate::cache::{Cause, Loss, explain_all};
use crate::tokens::{self, Attribution, Charge, Shares, Source, Tariff, event_key, tool_label};
use crate::usage::Paid;
use crate::{Prices, Spend, Usd};

/// A shorter result is a notice, such as that the file has not changed, and not the file.
const LEAST_FILE_BYTES: usize = 256;

/// The waste of one session, which [`Waste::of`](super::Waste::of) makes rows of.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub(super) found: Vec<Finding>,
    /// The tools that it called.
    pub(super) used: BTreeSet<String>,
    pub(super) spend: Spend,
    pub(super) unpriced_models: BTreeSet<String>,
    pub(super) lacks_tools: bool,
    problems: Vec<Problem>,
}

#[derive(Clone, Debug)]
pub(super) struct Finding {
    pub kind: Kind,
    pub subject: Subject,
    pub label: String,
    pub count: u64,
    pub charge: Charge,
    pub evidence: Vec<Address>,
}

/// Findings of one kind and one subject are one row.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Subject {
    Cause(Cause),
    /// A tool, which is waste only if no session calls it.
    Definition(String),
    /// A workspace, and a file in it.
    File(Option<PathBuf>, String),
    /// Something of this session alone, by any number that tells it from the others.
    Own(usize),
}

/// A call, with the part of its cost that no finding has claimed.
struct Unclaimed<'a> {
    event: &'a Event,
    whole: Charge,
    input: Option<Tariff>,
}

struct Search<'a> {
    session: &'a Session,
    options: &'a Options,
    /// By the key of their events.
    calls: HashMap<usize, Unclaimed<'a>>,
    findings: Findings,
}

impl Findings {
    /// Looks through the calls of `session` that `is_wanted` picks. The session must have been
    /// opened with `contexts`, and deeper than `Depth::Totals`.
    pub fn of(
        session: &Session,
        contexts: &mut dyn Contexts,
        prices: &Prices,
        options: &Options,
        is_wanted: impl Fn(&Paid<'_>) -> bool,
    ) -> Self {
        let mut search =
            Search { session, options, calls: HashMap::default(), findings: Self::default() };
        for paid in Paid::in_session(session).filter(is_wanted) {
            search.add_call(paid, prices);
        }
        search.rewound();
        search.misses(contexts, prices);
        search.runs();
        let attribution = Attribution::of(session, contexts);
        search.carried(&attribution);

        let mut findings = search.findings;
        findings.found.retain(|finding| finding.charge.tokens > 0);
        let tools = session.turns.iter().flat_map(|turn| turn.tools());
        let names: BTreeSet<_> = tools.map(|(_, tool)| &tool.name).collect();
        findings.used = names.into_iter().cloned().collect();
        findings.lacks_tools = findings.spend.calls > 0 && !attribution.has_definitions();
        findings.problems.extend_from_slice(attribution.problems());
        findings
    }

    /// What could not be read while rebuilding contexts.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// Takes the evidence out, for a session that is not
    /// [listed](stella_sessions::SessionRef::listed) and so has no addresses.
    pub fn forget_addresses(&mut self) {
        self.found.iter_mut().for_each(|finding| finding.evidence.clear());
    }
}

impl<'a> Search<'a> {
    fn add_call(&mut self, Paid { event, call, .. }: Paid<'a>, prices: &Prices) {
        let spend = Spend::of_call(call, prices);
        self.findings.spend.merge(&spend);
        let tokens = spend.usage.input_tokens.saturating_add(spend.usage.output_tokens);
        let (whole, input) = (Charge::new(tokens, spend.cost_usd()), Tariff::of(call, prices));
        if input.is_none() && tokens > 0 {
            self.findings.unpriced_models.extend(call.model.clone());
        }
        self.calls.insert(event_key(event), Unclaimed { event, whole, input });
    }

    /// All that is left of the cost of these calls.
    fn claim<'e>(&mut self, events: impl Iterator<Item = &'e Event>) -> Charge {
        let mut charge = Charge::default();
        for call in events.filter_map(|event| self.calls.remove(&event_key(event))) {
            charge += call.whole;
        }
        charge
    }

    fn rewound(&mut self) {
        let turns = &self.session.turns;
        let stretches = turns.chunk_by(|one, next| one.history == next.history);
        for stretch in stretches.filter(|stretch| stretch[0].history == History::Abandoned) {
            for turn in stretch {
                let charge = self.claim(turn.events.iter());
                self.findings.found.push(Finding {
                    kind: Kind::Rewound,
                    subject: Subject::Own(stretch[0].number as usize),
                    label: stretch[0].prompt.headline(tokens::LABEL_CHARS),
                    count: 1,
                    charge,
                    evidence: vec![Address::turn(&self.session.id, turn.number)],
                });
            }
        }
    }

    fn misses(&mut self, contexts: &mut dyn Contexts, prices: &Prices) {
        let counts = |loss: &Loss<'_>| {
            loss.is_miss(&self.options.cache) && self.calls.contains_key(&event_key(loss.at.event))
        };
        let losses: Vec<_> = Loss::in_session(self.session).filter(counts).collect();
        let misses = explain_all(&losses, contexts, prices, &self.options.cache);
        for (loss, miss) in losses.iter().zip(misses) {
            let Some(call) = self.calls.get_mut(&event_key(loss.at.event)) else { continue };
            let premium = call.input.as_mut().map(|paid| {
                let before = paid.cost();
                *paid = paid.without_miss(miss.lost_tokens);
                before.saturating_sub(paid.cost())
            });
            let claimed: Usd = premium.unwrap_or_default();
            call.whole.priced = call.whole.priced.saturating_sub(claimed);
            self.findings.problems.extend(miss.problems);
            self.findings.found.push(Finding {
                kind: Kind::CacheMiss,
                subject: Subject::Cause(miss.cause),
                label: miss.cause.as_str().to_owned(),
                count: 1,
                charge: Charge::new(miss.lost_tokens, premium),
                evidence: vec![miss.address],
            });
        }
    }

    fn runs(&mut self) {
        for mut run in runs::in_session(self.session, self.options.min_run) {
            run.calls.retain(|at| self.calls.contains_key(&event_key(at.event)));
            let charge = self.claim(run.calls.iter().map(|at| at.event));
            self.findings.found.push(Finding {
                kind: run.kind,
                subject: Subject::Own(self.findings.found.len()),
                label: tool_label(run.tool, self.session),
                count: run.calls.len() as u64,
                charge,
                evidence: run.calls.iter().map(|at| at.address()).collect(),
            });
        }
    }

    /// What the calls that are left paid for things that they need not have carried.
    fn carried(&mut self, attribution: &Attribution<'_>) {
        let calls = self.calls.drain().map(|(_, call)| (call.event, call.input));
        let (session, shares) = (self.session, Shares::of_calls(attribution, calls));
        for (item, share) in shares.items() {
            let mut evidence = vec![item.address(session)];
            let (kind, subject, label, count) = match &item.source {
                Source::Definition(name) => (
                    Kind::UnusedTool,
                    Subject::Definition(name.clone()),
                    name.clone(),
                    share.calls(),
                ),
                Source::Tool(tool) if item.kind == tokens::Kind::ToolResult => {
                    let is_file = tool.outcome == ToolOutcome::Ok
                        && tool.output.whole_len() >= LEAST_FILE_BYTES
                        && tool.kind != ToolKind::Edit;
                    if let Some(original) = shares.original(item).filter(|_| is_file)
                        && let Some(path) = item.file(session)
                    {
                        evidence.push(original.address(session));
                        (
                            Kind::Reread,
                            Subject::File(session.workspace.clone(), path.clone()),
                            path,
                            1,
                        )
                    } else if share.size() >= self.options.min_result_tokens {
                        let subject = Subject::Own(self.findings.found.len());
                        (Kind::OversizedResult, subject, item.label(session), share.calls())
                    } else {
                        continue;
                    }
                }
                _ => continue,
            };
            let charge = share.charge;
            self.findings.found.push(Finding { kind, subject, label, count, charge, evidence });
        }
    }
}
