//! What a session used and left behind.

use super::cell::Cell;
use super::{Screen, format, style};
use crate::query::Residue;

/// Writes a section for each sort of residue that there is.
pub fn write(screen: &mut Screen<'_>, residue: &Residue) {
    let faint = |text: String| Cell::text(text).styled(style::FAINT);
    let maybe = |text: &Option<String>| faint(text.clone().unwrap_or_default());
    section(screen, "Lessons", &residue.lessons, |lesson| {
        vec![
            Cell::address(&lesson.address),
            faint(lesson.kind.clone()),
            Cell::text(&lesson.content),
        ]
    });
    section(screen, "Memories saved", &residue.memory_writes, |write| {
        vec![Cell::address(&write.address), Cell::known(write.slug.clone())]
    });
    section(screen, "Memories cited", &residue.memory, |cited| {
        let untrue = (cited.untruthful > 0).then(|| format!("{} found untrue", cited.untruthful));
        let times = format::counted(cited.citations, "citation");
        vec![Cell::text(&cited.memory_id), faint(format::dotted([Some(times), untrue]))]
    });
    section(screen, "Skills", &residue.skills, |used| {
        vec![Cell::text(&used.skill), faint(format::counted(used.uses, "use"))]
    });
    section(screen, "Sub-agents", &residue.agents, |used| {
        vec![Cell::text(&used.agent), faint(format::counted(used.uses, "use"))]
    });
    section(screen, "MCP", &residue.mcp, |used| {
        let name = format!("{} {}", used.server, used.tool);
        vec![Cell::text(name), faint(format::counted(used.calls, "call"))]
    });
    section(screen, "Tasks", &residue.tasks, |task| {
        vec![Cell::text(&task.subject), faint(task.status.clone()), maybe(&task.owner)]
    });
    section(screen, "Pull requests", &residue.pull_requests, |request| {
        vec![Cell::text(&request.url), maybe(&request.status), maybe(&request.ci_status)]
    });
}

fn section<T>(screen: &mut Screen<'_>, title: &str, items: &[T], cells: impl Fn(&T) -> Vec<Cell>) {
    if !items.is_empty() {
        screen.newline();
        screen.line(style::STRONG, title);
        items.iter().for_each(|item| screen.cells_after("  ", &cells(item)));
    }
}
