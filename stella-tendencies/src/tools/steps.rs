//! The tool calls of a turn as steps that are known to have followed each other.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use jiff::Timestamp;
use stella_sessions::model::{Event, ToolCall, Turn};

use super::Namer;

/// The tools that one reply called.
pub(super) struct Step {
    /// Their names in order, each once, joined by ` + `.
    pub name: String,
    /// The number of the call whose reply it was.
    pub call: u32,
    pub at: Option<Timestamp>,
}

/// Each actor's steps. Tool calls that no single model call accounts for are in none, since they
/// may have run side by side.
pub(super) fn runs(turn: &Turn, name: Namer) -> impl Iterator<Item = Vec<Step>> {
    let single: HashSet<u32> =
        turn.calls().filter(|(_, call)| !call.is_aggregate).map(|(_, call)| call.number).collect();
    let mut actors = BTreeMap::<_, BTreeMap<u32, Vec<_>>>::new();
    for (call, event) in turn.events_by_call().filter(|(_, event)| !event.inherited) {
        if let Some((call, tool)) = call.filter(|call| single.contains(call)).zip(event.tool()) {
            actors.entry(&event.actor).or_default().entry(call).or_default().push((event, tool));
        }
    }
    actors
        .into_values()
        .map(move |calls| calls.iter().map(|(&call, tools)| step(call, tools, name)).collect())
}

fn step(call: u32, tools: &[(&Event, &ToolCall)], name: Namer) -> Step {
    // A script stands for the tools that it called, or every step of code mode would read alike.
    let scripts: HashSet<_> = tools.iter().filter_map(|(_, tool)| tool.parent.as_ref()).collect();
    let leaves =
        tools.iter().filter(|(_, tool)| tool.parent.is_some() || !scripts.contains(&tool.id));
    let names: BTreeSet<_> = leaves.map(|(_, tool)| name(tool)).collect();
    let at = tools.first().and_then(|(event, _)| event.at);
    Step { name: Vec::from_iter(names).join(" + "), call, at }
}
