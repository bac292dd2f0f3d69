//! What changed in the context since an earlier call?

use serde::{Deserialize, Serialize};
use stella_diff::unified_diff;
use stella_sessions::context::{Baseline, Context, Contexts, Part};
use stella_sessions::model::{CallRef, Depth, Fidelity, Session, Trigger};
use stella_sessions::{Address, Position, SessionRef};

use super::Command;
use super::context::{Only, rebuild};
use super::replay::with_turn_whole;
use crate::error::{Error, Result};
use crate::query::hunks::DEFAULT_CONTEXT;
use crate::query::target::Located;
use crate::query::{Coordinates, Focus, Hunk, Query, Request};
use crate::terminal::{Cell, Render, Screen, heads, hunks, style};

pub const COMMAND: Command = Command::reached_by_target::<DiffQuery>("context_diff", &["hunks"]);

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
}

/// One side of the comparison.
struct Side {
    address: Option<Address>,
    label: String,
    model: Option<String>,
    /// The text to compare, if it is recorded.
    document: Option<String>,
    tools: Option<String>,
    fidelity: Fidelity,
    notes: Vec<String>,
}

impl Query for DiffQuery {
    type Answer = ContextDiff;

    fn answer(&self, request: &Request<'_>) -> Result<ContextDiff> {
        self.coordinates.check(self.target.as_deref())?;
        let (located, (session, mut contexts)) = match &self.target {
            Some(target) => {
                let located = request.locate(target)?;
                (located, request.open(located.found, Depth::Totals))
            }
            None => newest(request)?,
        };
        let call = self.coordinates.call(&located.focus(&session)?, &mut *contexts)?;
        let (base, old) = self.baseline(request, located.found, call, &mut *contexts)?;
        let new = self.side(call, call, rebuild(request, &mut *contexts, call));
        let context = self.context.unwrap_or(DEFAULT_CONTEXT);
        let sides = old.document.as_deref().zip(new.document.as_deref());
        let diff = sides.map(|(old, new)| unified_diff(old, new, context));
        let mut notes = new.notes;
        let more: Vec<_> = old.notes.into_iter().filter(|note| !notes.contains(note)).collect();
        notes.extend(more);
        let answer = ContextDiff {
            address: call.address(),
            agent: session.agent.name,
            execution_id: call.turn.execution,
            actor: call.event.actor.as_deref().map(str::to_owned),
            found: true,
            base,
            base_address: old.address,
            base_label: old.label,
            target_label: new.label,
            scope: self.only.scope(),
            fidelity: old.fidelity.min(new.fidelity),
            notes,
            changed: diff.as_ref().map(|diff| !diff.hunks.is_empty()),
            added: diff.as_ref().map(|diff| diff.added),
            removed: diff.as_ref().map(|diff| diff.removed),
            minimal: diff.as_ref().is_none_or(|diff| diff.minimal),
            tools_changed: old.tools.zip(new.tools).map(|(old, new)| old != new),
            model_changed: old.model.zip(new.model).filter(|(old, new)| old != new),
            hunks: diff.map(|diff| Hunk::all_of(&diff, self.word_diff)).unwrap_or_default(),
        };
        request.release(session);
        Ok(answer)
    }
}

impl DiffQuery {
    /// The baseline that is really used for `target`, and its side of the comparison.
    fn baseline(
        &self,
        request: &Request<'_>,
        found: &SessionRef,
        target: CallRef<'_>,
        contexts: &mut dyn Contexts,
    ) -> Result<(Base, Side)> {
        let side = |session: &Session, contexts: &mut dyn Contexts, located: Located<'_>| {
            let call = Coordinates::default().call(&located.focus(session)?, contexts)?;
            Ok((Base::Against, self.side(call, target, rebuild(request, contexts, call))))
        };
        if let Some(against) = &self.against {
            let other = request.locate(against)?;
            if other.found.files() == found.files() && other.found.id == found.id {
                return side(target.session, contexts, other);
            }
            let (session, mut contexts) = request.open(other.found, Depth::Totals);
            return side(&session, &mut *contexts, other);
        }
        let baseline = match self.base {
            Base::First => Baseline::First,
            Base::Prompt => Baseline::Prompt,
            Base::Prev | Base::Against => Baseline::Prev,
        };
        match baseline.resolve(target) {
            Some(call) => {
                Ok((self.base, self.side(call, target, rebuild(request, contexts, call))))
            }
            None => Ok((Base::Prompt, prompt_side(request, found, target)?)),
        }
    }

    fn side(&self, call: CallRef<'_>, target: CallRef<'_>, mut context: Context) -> Side {
        let part = self.only.part();
        let document = context.records(part).then(|| context.document(part));
        if document.is_none() && context.fidelity != Fidelity::Unknown {
            context.notes = vec![self.only.unrecorded(call)];
        }
        Side {
            address: Some(call.address()),
            label: label(call, target),
            model: call.call.model.clone(),
            fidelity: if document.is_some() { context.fidelity } else { Fidelity::Unknown },
            document,
            tools: context.records(Part::Tools).then(|| context.document(Part::Tools)),
            notes: context.notes,
        }
    }
}

/// The prompt as it was submitted: no heading, and no filter.
fn prompt_side(request: &Request<'_>, found: &SessionRef, target: CallRef<'_>) -> Result<Side> {
    let mut prompt = target.turn.prompt.as_str().to_owned();
    if !target.turn.prompt.is_whole() {
        let turn = Some(Position::Number(target.turn.number));
        let located = Located { turn, ..Located::session(found) };
        let session = with_turn_whole(request, &located)?;
        located.turn_in(&session)?.prompt.as_str().clone_into(&mut prompt);
    }
    // In a context every message ends its line, and that is no change to the prompt.
    if !prompt.is_empty() && !prompt.ends_with('\n') {
        prompt.push('\n');
    }
    Ok(Side {
        address: None,
        label: "prompt as submitted".to_owned(),
        model: None,
        document: Some(prompt),
        tools: None,
        fidelity: Fidelity::Exact,
        notes: Vec::new(),
    })
}

/// Names `call` beside `target`, by Stella's coordinates where it has them.
fn label(call: CallRef<'_>, target: CallRef<'_>) -> String {
    let role = &call.call.role;
    let place = match (&call.call.receipt, call.turn.execution) {
        (Some(receipt), Some(id)) => {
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

type Opened = (Session, Box<dyn Contexts>);

/// The session that holds the newest call in scope, opened.
fn newest<'a>(request: &'a Request<'_>) -> Result<(Located<'a>, Opened)> {
    let mut best = None;
    for found in request.all_newest_first() {
        if best.as_ref().is_some_and(|(at, _, _)| *at >= found.last_active()) {
            break;
        }
        let opened = request.open(found, Depth::Totals);
        let last = Focus::whole(found, &opened.0).last_call();
        let is_own =
            |at: &CallRef<'_>| !at.event.inherited && at.turn.trigger != Trigger::Housekeeping;
        let last = last.filter(is_own).filter(|_| request.window.saw(&opened.0));
        if let Some(at) = last.map(|last| last.event.at)
            && best.as_ref().is_none_or(|(newest, _, _)| at > *newest)
        {
            best = Some((at, found, opened));
        }
    }
    let (_, found, opened) = best.ok_or_else(|| {
        request.hint_at_scope();
        Error::not_found("no call to a model is recorded here")
    })?;
    Ok((Located::session(found), opened))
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
        hunks::write(screen, &self.hunks);
        if self.changed == Some(false) && self.base == Base::Prev {
            screen.suggest("--diff first compares with the first call of the conversation");
        }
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
