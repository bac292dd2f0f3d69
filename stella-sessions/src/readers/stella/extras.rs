//! What each execution used and changed. These tables are small and some have no index by
//! execution, so they are read once for all sessions.

use foldhash::HashMap;

use super::tables;
use crate::model::{LineCounts, Use, UseKind};
use crate::reader::sqlite::{Cell, Transaction};

#[derive(Default)]
pub(super) struct Extras {
    uses: HashMap<i64, Vec<Use>>,
    line_counts: HashMap<i64, LineCounts>,
}

impl Extras {
    pub fn read(store: &Transaction<'_>) -> Self {
        let mut extras = Self::default();
        for (kind, query) in
            [(UseKind::Skill, &tables::SKILL_USES), (UseKind::SubAgent, &tables::AGENT_USES)]
        {
            store.each(query, &[], |[execution, name, version, at]| {
                extras.add(
                    execution,
                    Use { version: version.int(), ..Use::new(kind, name.text(), at.time()) },
                );
            });
        }
        store.each(&tables::MCP_USES, &[], |[execution, server, tool, at]| {
            extras.add(
                execution,
                Use { tool: tool.string(), ..Use::new(UseKind::Mcp, server.text(), at.time_ms()) },
            );
        });
        store.each(&tables::FILES, &[], |[execution, operations, added, removed]| {
            let Some(execution) = execution.int() else { return };
            let counts = extras.line_counts.entry(execution).or_default();
            // Old stores also list the files that were only read.
            counts.files += u64::from(operations.text() != "R");
            counts.added = counts.added.saturating_add(added.int().unwrap_or(0));
            counts.removed = counts.removed.saturating_add(removed.int().unwrap_or(0));
        });
        extras
    }

    fn add(&mut self, execution: Cell<'_>, used: Use) {
        if let Some(execution) = execution.int() {
            self.uses.entry(execution).or_default().push(used);
        }
    }

    /// The skills, sub-agents and MCP tools that an execution used.
    pub fn uses(&self, execution: i64) -> Vec<Use> {
        self.uses.get(&execution).cloned().unwrap_or_default()
    }

    pub fn line_counts(&self, execution: i64) -> LineCounts {
        self.line_counts.get(&execution).copied().unwrap_or_default()
    }
}
