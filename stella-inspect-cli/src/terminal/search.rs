//! The hits of a search.

use super::cell::Cell;
use super::table::Column;
use super::{Render, Screen, Table};
use crate::query::search::Hits;

impl Render for Hits {
    fn text(&self, screen: &mut Screen<'_>) {
        screen.table(&self.rows());
        screen.omitted_of(&[
            (self.omitted, "older hit"),
            (self.omitted_sessions, "unsearched session"),
        ]);
    }

    fn table(&self) -> Option<Table> {
        Some(self.rows())
    }
}

impl Hits {
    fn rows(&self) -> Table {
        let mut table = Table::new([
            Column::left("ADDRESS", "address"),
            Column::left("AGENT", "agent").spare(2),
            Column::left("WHEN", "at").spare(1),
            Column::left("IN", ""),
            Column::csv("field"),
            Column::csv("tool"),
            Column::prose("TEXT", "snippet").at_least(48),
        ]);
        for hit in &self.rows {
            let place =
                hit.tool.as_ref().map(|tool| hit.field.replace("tool_", &format!("{tool} ")));
            table.row([
                Cell::address(&hit.address),
                Cell::text(hit.agent),
                Cell::time(hit.at),
                Cell::text(place.as_deref().unwrap_or(hit.field)),
                Cell::text(hit.field),
                Cell::known(hit.tool.clone()),
                Cell::text(&hit.snippet).marking(&hit.matched),
            ]);
        }
        table
    }
}
