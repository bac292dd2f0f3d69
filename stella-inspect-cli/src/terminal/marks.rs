//! Marks, beside what they are on.

use std::collections::HashSet;

use super::{Cell, Column, Screen, style};
use crate::query::MarkRow;

/// The column for [`cell`]. A table with no marks lacks it.
pub const COLUMN: Column = Column::prose("MARKS", "").at_least(12);

/// Each tag of `marks` once, or a word if they have none.
pub fn cell(marks: &[MarkRow]) -> Cell {
    let mut seen = HashSet::new();
    let tags = marks.iter().flat_map(|mark| &mark.tags).filter(|&tag| seen.insert(tag));
    let tags: Vec<_> = tags.map(|tag| format!("#{tag}")).collect();
    let is_bare = tags.is_empty() && !marks.is_empty();
    Cell::text(if is_bare { "marked".to_owned() } else { tags.join(" ") }).styled(style::GOOD)
}

/// What is to be said of a mark whose record is gone.
pub fn loss(screen: &Screen<'_>, mark: &MarkRow) -> Option<String> {
    (!mark.found).then(|| format!("(not found; it was {})", screen.address(&mark.marked_as)))
}

/// A line for each mark, with its note.
pub fn write(screen: &mut Screen<'_>, marks: &[MarkRow]) {
    for mark in marks {
        let mut words = vec![format!("marked {}", screen.address(&mark.address))];
        words.extend(loss(screen, mark));
        words.extend(mark.tags.iter().map(|tag| format!("#{tag}")));
        words.extend(mark.note.clone());
        screen.wrapped(style::GOOD, &words.join(" "));
    }
}
