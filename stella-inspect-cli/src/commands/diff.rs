//! What changed in the context since an earlier call?

use std::cell::OnceCell;

use serde::{Deserialize, Serialize};
use stella_sessions::context::{Baseline, Comparison, Part, Side};
use stella_sessions::model::{CallRef, Depth, Fidelity};
use stella_sessions::{Address, Target};
use stella_tendencies::tokens::{Change, ChangeSum, ChangedMessage, Messages};

use super::Command;
use super::context::Only;
use super::tokens::text::{explain_estimates, size, what};
use crate::error::Result;
use crate::query::hunks::DEFAULT_CONTEXT;
use crate::query::{Coordinates, Hunk, Query, Request};
use crate::terminal::{Cell, Column, Render, Screen, Table, format, heads, hunks, style};

pub const COMMAND: Command = Command::reached_by_target::<DiffQuery>("context_diff", &["hunks"]);

/// A diff of more lines than this mentions `--stat` on a terminal.
const LONG_DIFF: usize = 200;
const DEFAULT_STAT_LIMIT: usize = 40;

/// What changed in a call's context since a baseline, as a line diff.
#[derive(Clone, Debug, Default, Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct DiffQuery {
    /// The call: SESSION:TURN:CALL. A session or a turn means its last call; none, the newest here
    pub target: Option<String>,
    /// What to compare with: the call before, the conversation's first, or the prompt as submitted
    pub base: Base,
    /// Any other call to compare with instead
    pub against: Option<String>,
    /// The part of the context to compare
    pub only: Only,
    /// Unchanged lines around each change; 3 by default
    pub context: Option<usize>,
    /// Also compare changed lines word by word
    pub word_diff: bool,
    /// In place of the hunks, one row for each message that entered, left or changed
    pub stat: bool,
    /// Take lines that differ only in white space as equal
    pub ignore_all_space: bool,
    #[serde(flatten)]
    pub coordinates: Coordinates,
}

/// What a call is compared with.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    clap::ValueEnum,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Base {
    #[default]
    Prev,
    First,
    Prompt,
    /// The call that `against` names.
    #[value(skip)]
    #[serde(skip_deserializing)]
    Against,
}

#[derive(Debug, Serialize)]
pub struct ContextDiff {
    pub address: Address,
    pub agent: &'static str,
    pub execution_id: Option<i64>,
    /// The sub-agent that made the call.
    pub actor: Option<String>,
    pub found: bool,
    /// The baseline that was really used.
    pub base: Base,
    /// The call that it led to; `None` for the prompt.
    pub base_address: Option<Address>,
    pub base_label: String,
    pub target_label: String,
    pub scope: String,
    /// The lower of the two sides'.
    pub fidelity: Fidelity,
    /// What is missing or unproved on either side.
    pub notes: Vec<String>,
    /// `None` if a side is not recorded, as are the counts.
    pub changed: Option<bool>,
    pub added: Option<usize>,
    pub removed: Option<usize>,
    pub minimal: bool,
    /// Whether the tool definitions differ, if both sides record them.
    pub tools_changed: Option<bool>,
    /// The baseline's model and the target's, if they differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_changed: Option<(String, String)>,
    pub hunks: Vec<Hunk>,
    #[serde(flatten)]
    pub stat: Option<Stat>,
}

/// What `--stat` gives in place of the hunks.
#[derive(Debug, Serialize)]
pub struct Stat {
    /// The largest first.
    pub stat: Vec<ChangedMessage>,
    pub omitted: usize,
    /// The sums of all the rows.
    pub stat_totals: Vec<ChangeSum>,
    /// The recorded input of the call, and of its baseline.
    pub input_tokens: Option<u64>,
    pub base_input_tokens: Option<u64>,
}

impl Query for DiffQuery {
    type Answer = ContextDiff;

    fn answer(&self, request: &Request<'_>) -> Result<ContextDiff> {
        self.coordinates.check(self.target.as_deref())?;
        let depth = if self.stat { Depth::Outline } else { Depth::Totals };
        let (located, session, mut contexts) = request.open_call(self.target.as_deref(), depth)?;
        let call = self.coordinates.call(&located.select(&session)?, &mut *contexts)?;
        let (found, part, elsewhere) = (located.found, self.only.part(), OnceCell::new());
        let mut opened = None;
        let (base, both) = if let Some(against) = &self.against {
            let other = request.locate(against)?;
            let (session, others) =
                if other.found.files() == found.files() && other.found.id == found.id {
                    (&session, &mut contexts)
                } else {
                    let (session, contexts) = request.open(other.found, depth);
                    (elsewhere.get_or_init(|| session), opened.insert(contexts))
                };
            let earlier = Coordinates::default().call(&other.select(session)?, &mut **others)?;
            let old = Side::of_call(earlier, &mut **others, part);
            (Base::Against, Comparison { old, new: Side::of_call(call, &mut *contexts, part) })
        } else {
            let mut both = Comparison::since(self.base.into(), found, call, &mut *contexts, part);
            // With its own arguments, a first call gets the counts that `stella inspect` gives.
            if both.old.call.is_none() && self.base != Base::Prompt && self.coordinates.are_given()
            {
                both.old = Side::of_prompt(found, call, Part::Messages);
            }
            (if both.old.call.is_some() { self.base } else { Base::Prompt }, both)
        };
        request.report([&both.old, &both.new].into_iter().flat_map(|side| side.problems.clone()));

        let context = self.context.unwrap_or(DEFAULT_CONTEXT);
        let diff = if self.ignore_all_space {
            both.diff_ignoring_space(context)
        } else {
            both.diff(context)
        };
        let stat = self.stat.then(|| {
            let rows = diff.as_ref().map(|_| {
                let new = Messages::of(&both.new, call, part, &mut *contexts);
                let others = opened.as_mut().unwrap_or(&mut contexts);
                new.since(
                    &Messages::of(&both.old, call, part, &mut **others),
                    self.ignore_all_space,
                )
            });
            Stat::new(request, rows.unwrap_or_default(), &both)
        });
        let by_execution =
            matches!(self.target.as_deref().map(str::parse), Some(Ok(Target::Execution(_))));
        let label = |at| label(at, by_execution.then_some(call));
        let answer = ContextDiff {
            address: call.address(),
            agent: session.agent.name,
            execution_id: call.turn.execution,
            actor: call.event.actor.as_deref().map(str::to_owned),
            found: true,
            base,
            base_address: both.old.call.map(|earlier| earlier.address()),
            base_label: both.old.call.map_or("prompt as submitted".into(), label),
            target_label: label(call),
            scope: self.only.scope(),
            fidelity: both.fidelity(),
            notes: both.notes().cloned().collect(),
            changed: diff.as_ref().map(|diff| !diff.hunks.is_empty()),
            added: diff.as_ref().map(|diff| diff.added),
            removed: diff.as_ref().map(|diff| diff.removed),
            minimal: diff.as_ref().is_none_or(|diff| diff.minimal),
            tools_changed: both.tools_changed(),
            model_changed: both.model_changed().map(|(old, new)| (old.into(), new.into())),
            hunks: match diff {
                Some(diff) if !self.stat => Hunk::all_of(&diff, self.word_diff),
                _ => Vec::new(),
            },
            stat,
        };
        request.release(session);
        Ok(answer)
    }
}

impl From<Base> for Baseline {
    fn from(base: Base) -> Self {
        match base {
            Base::First => Self::First,
            Base::Prompt => Self::Prompt,
            Base::Prev | Base::Against => Self::Prev,
        }
    }
}

/// Names `call` as its address does, or by Stella's coordinates beside a `target` that was asked
/// for by its execution id.
fn label(call: CallRef<'_>, target: Option<CallRef<'_>>) -> String {
    let role = &call.call.role;
    let place = match (&call.call.receipt, call.turn.execution, target) {
        (Some(receipt), Some(id), Some(target)) => {
            let is_elsewhere = target.turn.execution != Some(id);
            let execution =
                if is_elsewhere { format!("execution {id} · ") } else { String::new() };
            let (turn, step, seq) = (receipt.turn_instance, receipt.step, receipt.call_seq);
            format!("{execution}turn {turn} · step {step} · seq {seq}")
        }
        _ => format!("turn {} · call {}", call.turn.number, call.call.number),
    };
    format!("{place} ({role})")
}

impl Render for ContextDiff {
    fn text(&self, screen: &mut Screen<'_>) {
        side(screen, "---", self.base_address.as_ref(), &self.base_label);
        let actor = self.actor.as_ref().map(|id| format!(" of sub-agent {id}")).unwrap_or_default();
        side(screen, "+++", Some(&self.address), &format!("{}{actor}", self.target_label));
        let scope = &self.scope;
        let summary = match self.added.zip(self.removed) {
            None => format!("{scope}: not recorded, so the records cannot tell what changed"),
            Some((0, 0)) => format!("no change in {scope}"),
            Some((added, removed)) => format!("+{added} added, -{removed} removed in {scope}"),
        };
        screen.cells(&[Cell::text(summary), heads::fidelity(self.fidelity)]);
        if let Some((old, new)) = &self.model_changed {
            screen.wrapped(style::WARNING, &format!("The model changed from {old} to {new}."));
        }
        if self.tools_changed == Some(true) && !scope.starts_with("tool definitions") {
            screen.wrapped(style::WARNING, "The tool definitions changed: --only tools shows how.");
        }
        if !self.minimal {
            screen.wrapped(style::FAINT, "The diff is right, but a shorter one may exist.");
        }
        self.notes.iter().for_each(|note| screen.wrapped(style::FAINT, note));
        let lines: usize = self.hunks.iter().map(|hunk| hunk.lines.len()).sum();
        if lines > LONG_DIFF {
            let lines = format::counted(lines, "line");
            screen.suggest(format!("{lines} follow; --stat gives one for each message."));
        }
        hunks::write(screen, &self.hunks);
        if let Some(stat) = &self.stat {
            stat.text(screen);
        }
        if self.changed == Some(false) && self.base == Base::Prev {
            screen.suggest("--diff first compares with the first call of the conversation");
        }
    }

    fn table(&self) -> Option<Table> {
        self.stat.as_ref().map(Stat::table)
    }
}

fn side(screen: &mut Screen<'_>, mark: &str, address: Option<&Address>, label: &str) {
    screen.put(style::STRONG, format!("{mark} "));
    if let Some(address) = address {
        screen.put(style::ADDRESS, screen.address(address));
        screen.put(style::PLAIN, "  ");
    }
    screen.line(style::STRONG, label);
}

impl Stat {
    fn new(request: &Request<'_>, mut rows: Vec<ChangedMessage>, both: &Comparison<'_>) -> Self {
        let input = |side: &Side<'_>| Some(side.call?.call.prompt_usage()?.input_tokens);
        Self {
            stat_totals: ChangeSum::of(&rows),
            omitted: request.cut(&mut rows, DEFAULT_STAT_LIMIT),
            stat: rows,
            input_tokens: input(&both.new),
            base_input_tokens: input(&both.old),
        }
    }

    fn text(&self, screen: &mut Screen<'_>) {
        if self.stat.is_empty() {
            return;
        }
        screen.newline();
        if let Some((old, new)) = self.base_input_tokens.zip(self.input_tokens) {
            let [old, new] = [old, new].map(format::grouped);
            screen.line(style::STRONG, format!("The input went from {old} to {new} tokens."));
        }
        let sums = self.stat_totals.iter().map(|sum| {
            let (messages, tokens) = (format::counted(sum.messages, "message"), sum.tokens);
            Some(format!("{messages} {} ({})", sum.change.as_str(), format::compact(tokens)))
        });
        screen.wrapped(style::PLAIN, &format::dotted(sums));
        screen.newline();
        screen.table(&self.table());
        screen.omitted(self.omitted, "message");
        explain_estimates(screen, self.stat.iter().map(|row| row.basis));
    }

    fn table(&self) -> Table {
        let mut table = Table::new([
            Column::left("CHANGE", "change"),
            Column::right("TOKENS", "tokens"),
            Column::right("WAS", "tokens_before"),
            Column::csv("basis"),
            Column::csv("kind"),
            Column::left("ENTERED", "address").spare(1),
            Column::csv("label"),
            Column::prose("WHAT", ""),
        ]);
        for row in &self.stat {
            let style = match row.change {
                Change::Added => style::ADDED,
                Change::Dropped => style::REMOVED,
                _ => style::WARNING,
            };
            table.row([
                Cell::text(row.change.as_str()).styled(style),
                size(row.tokens, row.basis),
                row.tokens_before.map_or(Cell::text(""), |was| Cell::integer(was, format::compact)),
                Cell::text(row.basis.as_str()),
                Cell::text(row.kind.as_str()),
                Cell::address(&row.address),
                Cell::text(&row.label),
                Cell::text(what(row.kind, &row.label)),
            ]);
        }
        table
    }
}
