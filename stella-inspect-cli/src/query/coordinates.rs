//! Stella's `--turn`, `--step` and `--call-seq`.

use serde::Deserialize;
use stella_sessions::context::Contexts;
use stella_sessions::model::CallRef;
use stella_sessions::{Position, Selection, Target};

use crate::error::{Error, Result};

/// Stella's way to name a call within an execution.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, clap::Args, Deserialize, schemars::JsonSchema,
)]
#[serde(default)]
#[command(next_help_heading = "Stella's coordinates, with an execution id")]
pub struct Coordinates {
    /// The engine run within the execution; 0 except in goal mode
    #[arg(long, value_name = "N")]
    pub turn: Option<u32>,
    /// The step within that run, from 0
    #[arg(long, value_name = "N")]
    pub step: Option<u32>,
    /// 0 for the step's main call, 1 for the summariser before it
    #[arg(long, value_name = "N")]
    pub call_seq: Option<u32>,
}

impl Coordinates {
    pub fn are_given(&self) -> bool {
        *self != Self::default()
    }

    /// Refuses coordinates that come without an execution id, with the address that may be meant.
    pub fn check(&self, target: Option<&str>) -> Result<()> {
        let parsed = target.map(str::parse::<Target>);
        if !self.are_given() || matches!(parsed, Some(Ok(Target::Execution(_)))) {
            return Ok(());
        }
        let (name, turn) = match parsed {
            Some(Ok(Target::Session { name, turn, .. })) => (name, turn),
            _ => ("last".to_owned(), None),
        };
        let turn = turn.or(self.turn.map(|turn| Position::Number(turn.max(1))));
        let call = self.step.map(|step| format!(":{}", u64::from(step) + 1)).unwrap_or_default();
        Err(Error::usage("--turn, --step and --call-seq go only with a Stella execution id").hint(
            format!(
                "turns and calls count from 1 in an address: try `inspect {name}:{}{call}`",
                turn.unwrap_or(Position::Last)
            ),
        ))
    }

    /// The call that the coordinates name in `focus`, or with none its last call. `contexts` says
    /// why, if no call there has a receipt.
    pub fn call<'a>(
        &self,
        focus: &Selection<'a>,
        contexts: &mut dyn Contexts,
    ) -> Result<CallRef<'a>> {
        let address = focus.address();
        let Some(turn) = focus.turn.filter(|_| self.are_given()) else {
            return focus.last_call().ok_or_else(|| {
                Error::not_found(format!("{address} made no call that a model answered"))
                    .hint(format!("`inspect {address}` shows what happened instead"))
            });
        };
        let (instance, seq) = (self.turn.unwrap_or(0), self.call_seq.unwrap_or(0));
        focus.call_at(instance, self.step, seq).ok_or_else(|| {
            let id = turn.execution.unwrap_or_default();
            let step = self.step.map(|step| format!(", step {step}")).unwrap_or_default();
            let unrecorded = focus.last_call().filter(|last| !last.call.has_context);
            if let Some(why) = unrecorded.and_then(|last| contexts.rebuild(last).notes.pop()) {
                return Error::not_found(format!("execution {id} has no receipts")).hint(why);
            }
            Error::not_found(format!(
                "execution {id} has no recorded call at turn {instance}{step}, call-seq {seq}"
            ))
            .hint(format!("`inspect {id}` lists its calls"))
        })
    }
}
