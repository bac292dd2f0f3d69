//! What is marked?

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use stella_sessions::marks::Mark;
use stella_sessions::model::Depth;

use super::Command;
use crate::error::Result;
use crate::query::marks::{stored, tidy_tags};
use crate::query::{MarkRow, Query, Request};
use crate::terminal::{Cell, Column, Render, Screen, Table, format, marks, style};

/// On a terminal it is `inspect mark` with no target.
pub const COMMAND: Command = Command::reached_by_target::<MarksQuery>("marks", &["marks"]);

/// What has the user marked? The sessions, turns and calls with their tags and notes, newest first.
#[derive(Clone, Copy, Debug, Default, Deserialize, schemars::JsonSchema)]
pub struct MarksQuery {}

#[derive(Debug, Serialize)]
pub struct MarkList {
    pub marks: Vec<MarkRow>,
    pub omitted: usize,
    /// The marks that `--remove` changed or removed, as they were.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub removed: Vec<MarkRow>,
    /// Where marks are kept.
    pub file: String,
}

impl MarkList {
    pub fn new(request: &Request<'_>, marks: Vec<MarkRow>) -> Self {
        let file = request.machine.marks_file().display().to_string();
        Self { marks, omitted: 0, removed: Vec::new(), file }
    }
}

impl Query for MarksQuery {
    type Answer = MarkList;

    fn answer(&self, request: &Request<'_>) -> Result<MarkList> {
        let (all, filter) = (stored(request.machine)?, request.filter);
        let tags = tidy_tags(&filter.tag)?;
        let is_wanted = |mark: &&Mark| {
            (tags.is_empty() || mark.has_any(&tags))
                && (filter.agent.is_empty() || filter.agent.contains(&mark.agent))
        };
        let wanted: Vec<_> = all.all().iter().filter(is_wanted).collect();
        let (mut rows, unplaced) = place(request, &wanted);

        // A mark outlives its session, in the workspace that the session was in.
        let is_here = |mark: &&Mark| {
            let both = request.workspace().zip(mark.workspace.as_deref());
            both.is_none_or(|(workspace, folder)| workspace.contains(Path::new(folder)))
        };
        let is_gone = |mark: &&Mark| {
            is_here(mark) && !request.found_anywhere().sessions.iter().any(|it| mark.belongs_to(it))
        };
        let (gone, elsewhere): (Vec<_>, Vec<_>) = unplaced.into_iter().partition(is_gone);
        if request.window.is_open() {
            rows.extend(gone.into_iter().map(|mark| MarkRow::of(mark, None)));
        }
        rows.sort_by_key(|row| (Reverse(row.marked_at), row.marked_as.clone()));

        if !elsewhere.is_empty() {
            let more = format::counted(elsewhere.len(), "more mark");
            request.hint(format!("--all shows {more}, in other workspaces"));
        } else if all.all().is_empty() {
            request.hint("nothing is marked; try `inspect mark last --tag TAG --note TEXT`");
        } else if rows.is_empty() {
            request.hint("no mark passes these filters");
        }
        let omitted = request.cut(&mut rows, 0);
        Ok(MarkList { omitted, ..MarkList::new(request, rows) })
    }
}

/// The rows of the `marks` whose sessions are in scope and in the window, and the marks whose
/// sessions are not in scope.
fn place<'m>(request: &Request<'_>, marks: &[&'m Mark]) -> (Vec<MarkRow>, Vec<&'m Mark>) {
    let each = request.map(&request.found().sessions, |found| {
        let own = marks.iter().enumerate().filter(|(_, mark)| mark.belongs_to(found));
        let session = own.clone().next().map(|_| request.read(found, Depth::Totals))?;
        let is_active = request.window.saw(&session);
        let row = |mark| is_active.then(|| MarkRow::of(mark, Some(&session)));
        Some(own.map(|(index, mark)| (index, row(mark))).collect::<Vec<_>>())
    });
    // Of the copies of a session, the first that holds the record has the mark.
    let mut placed = BTreeMap::<_, Option<MarkRow>>::new();
    for (index, row) in each.into_iter().flatten().flatten() {
        let best = placed.entry(index).or_default();
        if row.as_ref().map(|row| row.found) > best.as_ref().map(|row| row.found) {
            *best = row;
        }
    }
    let unplaced = marks.iter().enumerate().filter(|(index, _)| !placed.contains_key(index));
    let unplaced = unplaced.map(|(_, mark)| *mark).collect();
    (placed.into_values().flatten().collect(), unplaced)
}

impl Render for MarkList {
    fn text(&self, screen: &mut Screen<'_>) {
        for mark in &self.removed {
            if !self.marks.iter().any(|kept| kept.address == mark.address) {
                let address = if mark.found { &mark.address } else { &mark.marked_as };
                let line = format!("removed the mark on {}", screen.address(address));
                screen.line(style::PLAIN, line);
            }
        }
        screen.table(&self.rows(|mark| marks::loss(screen, mark)));
        screen.omitted(self.omitted, "mark");
    }

    fn table(&self) -> Option<Table> {
        Some(self.rows(|_| None))
    }
}

impl MarkList {
    fn rows(&self, loss: impl Fn(&MarkRow) -> Option<String>) -> Table {
        let mut table = Table::new([
            Column::left("ADDRESS", "address"),
            Column::left("AGENT", "agent").spare(2),
            Column::left("MARKED", "marked_at").spare(1),
            Column::prose("TAGS", "").at_least(12),
            Column::csv("tags"),
            Column::prose("NOTE", "note"),
            Column::prose("ON", "label"),
            Column::csv("found"),
        ]);
        for mark in &self.marks {
            let label = loss(mark).or_else(|| mark.label.clone()).unwrap_or_default();
            table.row([
                Cell::address(&mark.address),
                Cell::text(&mark.agent),
                Cell::time(mark.marked_at),
                marks::cell(std::slice::from_ref(mark)),
                Cell::text(mark.tags.join(",")),
                Cell::text(mark.note.clone().unwrap_or_default()),
                Cell::text(label).styled(if mark.found { style::FAINT } else { style::WARNING }),
                Cell::text(mark.found.to_string()),
            ]);
        }
        table
    }
}
