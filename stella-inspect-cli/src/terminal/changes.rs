//! A turn's changes: a patch, or a list of files.

use std::collections::BTreeMap;

use stella_sessions::model::Fidelity;

use super::cell::Cell;
use super::table::Column;
use super::{Render, Screen, Table, format, hunks, style};
use crate::query::Hunk;
use crate::query::changes::{ChangeList, ChangedFile, Hunks, Status};

impl Render for ChangeList {
    fn text(&self, screen: &mut Screen<'_>) {
        if self.stat {
            self.write_stat(screen);
        } else {
            let inside = self.files.iter().filter(|file| !file.outside);
            inside.for_each(|file| write_patch(screen, &file.hunks));
            if self.omitted > 0 {
                let more = format::counted(self.omitted, "more file");
                screen.note(format!("{more} changed (--limit 0 shows all)"));
            }
        }
        if self.files.is_empty() && self.source.is_some() {
            let address = screen.address(&self.address);
            screen.note(match self.complete {
                true => format!("{address} has no changes to show."),
                false => format!("{address} has no recorded changes to show."),
            });
        }
        self.note_files(screen);
        self.gaps.iter().for_each(|gap| screen.note(format!("Not complete. {gap}")));
    }

    fn table(&self) -> Option<Table> {
        Some(self.rows())
    }
}

impl ChangeList {
    fn write_stat(&self, screen: &mut Screen<'_>) {
        if self.files.is_empty() {
            return;
        }
        screen.table(&self.rows());
        screen.omitted_of(&[(self.omitted, "more file")]);
        let total = format::dotted([
            Some(format!("{} changed", format::counted(self.files.len() + self.omitted, "file"))),
            self.added.zip(self.removed).map(|(added, removed)| {
                format!("+{} -{}", format::grouped(added), format::grouped(removed))
            }),
            (self.fidelity != Fidelity::Exact).then(|| "not exact".to_owned()),
            (!self.complete).then(|| "not complete".to_owned()),
        ]);
        let address = screen.address(&self.address);
        screen.put(style::ADDRESS, address);
        screen.line(style::PLAIN, format!("  {total}"));
    }

    fn rows(&self) -> Table {
        let mut table = Table::new([
            Column::left("STATUS", "status"),
            Column::right("ADDED", "added"),
            Column::right("REMOVED", "removed"),
            Column::left("FIDELITY", "fidelity"),
            Column::left("PATH", ""),
            Column::csv("path"),
            Column::csv("old_path"),
        ]);
        for file in &self.files {
            let count = |lines, style| match file.binary {
                true => Cell::text(""),
                false => Cell::count(lines).styled(style),
            };
            let renamed = file.old_path.as_ref().map(|old| format!("{old} → ")).unwrap_or_default();
            let is_exact = file.fidelity == Fidelity::Exact;
            table.row([
                Cell::text(match file.status {
                    Status::Added => "added",
                    Status::Modified => "modified",
                    Status::Deleted => "deleted",
                    Status::Renamed => "renamed",
                }),
                count(file.added, style::ADDED),
                count(file.removed, style::REMOVED),
                Cell::text(file.fidelity.as_str()).styled(if is_exact {
                    style::FAINT
                } else {
                    style::WARNING
                }),
                Cell::text(format!("{renamed}{}{}", file.path, remark(file).unwrap_or_default())),
                Cell::text(&file.path),
                Cell::known(file.old_path.clone()),
            ]);
        }
        table
    }

    /// One note for each caveat, naming the files that it applies to.
    fn note_files(&self, screen: &mut Screen<'_>) {
        let mut caveats: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for file in &self.files {
            let left_out = match &file.hunks.patches[..] {
                _ if self.stat => None,
                _ if file.outside => Some("It is outside the workspace, and not in the patch."),
                [] => Some("It is not in the patch."),
                _ if file.binary => Some("It is binary, so the patch does not hold its bytes."),
                _ => None,
            };
            let fidelity = match file.fidelity {
                Fidelity::Exact => None,
                Fidelity::Approximate => Some("Approximate."),
                Fidelity::Unknown => Some("Unknown."),
            };
            let parts: Vec<_> =
                [fidelity, file.reason.as_deref(), left_out].into_iter().flatten().collect();
            if !parts.is_empty() {
                caveats.entry(parts.join(" ")).or_default().push(file.path.clone());
            }
        }
        for (caveat, paths) in caveats {
            screen.note(format!("{}: {caveat}", format::some_of(&paths)));
        }
    }
}

/// What the counts of a file do not show.
fn remark(file: &ChangedFile) -> Option<String> {
    let modes = file.old_mode.as_ref().zip(file.new_mode.as_ref()).filter(|(old, new)| old != new);
    let mode = modes.map(|(old, new)| format!(" (mode {old} → {new})"));
    mode.or_else(|| file.binary.then(|| " (binary)".to_owned()))
}

fn write_patch(screen: &mut Screen<'_>, file: &Hunks) {
    for patch in &file.patches {
        patch.header().to_string().lines().for_each(|line| screen.line(style::STRONG, line));
        match patch.diff() {
            Some(diff) if file.by_word => hunks::write(screen, &Hunk::all_of(&diff, true)),
            Some(diff) => hunks::write_exact(screen, &diff),
            None => {}
        }
    }
}
