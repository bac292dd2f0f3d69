//! Which query each route asks.

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::call::CallQuery;
use super::conversation::ConversationQuery;
use super::failures::FailuresQuery;
use super::kinds::KindsQuery;
use super::params::Params;
use super::period::PeriodQuery;
use super::timeline::TimelineQuery;
use crate::commands;
use crate::commands::changes::ChangesQuery;
use crate::commands::context::{ContextQuery, Only};
use crate::commands::diff::{Base, DiffQuery};
use crate::commands::replay::ReplayQuery;
use crate::commands::session::SessionQuery;
use crate::commands::tendencies::TendenciesQuery;
use crate::error::{Error, Result};
use crate::query::{Coordinates, Query};

/// A route under `/api/`.
#[derive(Clone, Copy)]
pub struct Route {
    pub answer: fn(&Params<'_>) -> Result<Value>,
    /// The lists in its answer, which are empty when what it names is not found.
    pub lists: &'static [&'static str],
}

pub fn find(path: &str) -> Option<Route> {
    let route = |answer, lists| Some(Route { answer, lists });
    match path.strip_prefix("/api/")? {
        "workspaces" => route(super::workspaces::answer, &["workspaces"]),
        "revision" => route(|params| params.site.watches.revision(params), &[]),
        "period" => route(plain::<PeriodQuery>, &[]),
        "failures" => route(plain::<FailuresQuery>, &["rows"]),
        "context-kinds" => route(plain::<KindsQuery>, &["rows"]),
        "timeline" => route(plain::<TimelineQuery>, &["rows"]),
        "call" => route(plain::<CallQuery>, &[]),
        "conversation" => route(plain::<ConversationQuery>, &["entries"]),
        // These take the parameters of Stella's dashboard.
        "session" => route(session, &["turns"]),
        "execution-tendencies" => route(tendencies, &["worst_turns"]),
        "execution-context" => route(context, &["messages"]),
        "execution-context-diff" => route(context_diff, &["hunks"]),
        "session-turn-diff" => route(turn_diff, &["files"]),
        name => commands::find(name).map(|command| command.route),
    }
}

/// A route whose parameters are its query's fields.
pub fn plain<Q: Query + DeserializeOwned + JsonSchema>(params: &Params<'_>) -> Result<Value> {
    params.ask(&params.get::<Q>()?)
}

/// The parameters of the routes that Stella's dashboard has. `target` can stand for its `id` and
/// its coordinates.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Named {
    id: Option<String>,
    target: Option<String>,
    turn: Option<u32>,
    step: Option<u32>,
    call_seq: Option<u32>,
    base: Base,
    against: Option<String>,
    only: Only,
    context: Option<usize>,
    word_diff: bool,
    stat: bool,
    ignore_all_space: bool,
}

impl Named {
    fn target(&self) -> Result<String> {
        let named = self.target.as_ref().or(self.id.as_ref());
        named.cloned().ok_or_else(|| Error::usage("the parameter `id` or `target` is missing"))
    }

    /// Whether it names an execution by its `id`, as Stella's routes do.
    fn names_execution(&self) -> Result<bool> {
        match self.id.as_deref().filter(|_| self.target.is_none()) {
            Some(id) if id.parse::<u64>().is_ok() => Ok(true),
            Some(id) if !id.contains(':') => {
                Err(Error::usage(format!("`{id}` is not an execution id"))
                    .hint("`target` takes a session, a turn or a call of any agent"))
            }
            _ => Ok(false),
        }
    }

    fn coordinates(&self) -> Coordinates {
        Coordinates { turn: self.turn, step: self.step, call_seq: self.call_seq }
    }
}

fn session(params: &Params<'_>) -> Result<Value> {
    params.ask(&SessionQuery { target: params.get::<Named>()?.target()? })
}

/// Here `turn` is the turn's number in the session.
fn turn_diff(params: &Params<'_>) -> Result<Value> {
    let named: Named = params.get()?;
    let turn = named.turn.ok_or_else(|| Error::usage("the parameter `turn` is missing"))?;
    let mut query: ChangesQuery = params.get()?;
    query.target = Some(format!("{}:{turn}", named.target()?));
    params.ask(&query)
}

fn tendencies(params: &Params<'_>) -> Result<Value> {
    let named: Named = params.get()?;
    named.names_execution()?;
    params.ask(&TendenciesQuery { target: Some(named.target()?) })
}

/// As `inspect EXECUTION`, an execution without a step gives its calls.
fn context(params: &Params<'_>) -> Result<Value> {
    let named: Named = params.get()?;
    let target = named.target()?;
    if named.names_execution()? && named.step.is_none() {
        return params.ask(&ReplayQuery { target });
    }
    params.ask(&ContextQuery { target, only: named.only, coordinates: named.coordinates() })
}

fn context_diff(params: &Params<'_>) -> Result<Value> {
    let mut named: Named = params.get()?;
    if named.names_execution()? {
        named.step.get_or_insert(0);
    }
    let (target, coordinates) = (Some(named.target()?), named.coordinates());
    let Named { base, against, only, context, word_diff, stat, ignore_all_space, .. } = named;
    params.ask(&DiffQuery {
        target,
        base,
        against,
        only,
        context,
        word_diff,
        stat,
        ignore_all_space,
        coordinates,
    })
}
