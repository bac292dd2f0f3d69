//! Where was this said or run?

use serde::{Deserialize, Serialize};
use stella_sessions::search::{Field, Hit, Search};

use super::Command;
use crate::error::Result;
use crate::query::{Query, Request};
use crate::terminal::{Cell, Column, Render, Screen, Table};

pub const COMMAND: Command = Command::new::<SearchQuery>("search", &["rows"]);

const DEFAULT_LIMIT: usize = 50;

/// Where was this said or run? Searches titles, prompts, replies, and tool input and output, newest first.
#[derive(Clone, Debug, clap::Args, Deserialize, schemars::JsonSchema)]
#[command(after_help = "\
Examples:
  inspect search 'connection refused' --all
  inspect search -E 'git (push|reset)' --since 7d
  inspect search rollback --in title,prompt")]
pub struct SearchQuery {
    /// What to look for; case counts only if it has a capital letter
    pub text: String,
    /// Only in this session or turn
    pub target: Option<String>,
    /// Read the text as a regular expression
    #[arg(long, short = 'E')]
    #[serde(default)]
    pub regex: bool,
    /// Only in these kinds of text
    #[arg(long = "in", value_name = "WHERE", value_delimiter = ',')]
    #[serde(default, rename = "in")]
    pub places: Vec<Place>,
}

/// A sort of text.
#[derive(Clone, Copy, Debug, clap::ValueEnum, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Title,
    Prompt,
    Reply,
    Input,
    Output,
}

impl Place {
    fn field(&self) -> Field {
        match self {
            Self::Title => Field::Title,
            Self::Prompt => Field::Prompt,
            Self::Reply => Field::Reply,
            Self::Input => Field::ToolInput,
            Self::Output => Field::ToolOutput,
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Hits {
    pub rows: Vec<Hit>,
    /// How many older hits the sessions that were read have.
    pub omitted: usize,
    /// How many older sessions may have hits too, and were not read.
    pub omitted_sessions: usize,
}

impl Query for SearchQuery {
    type Answer = Hits;

    fn answer(&self, request: &Request<'_>) -> Result<Hits> {
        let search = if self.regex { Search::regex(&self.text) } else { Search::text(&self.text) };
        let fields = self.places.iter().map(Place::field);
        let mut search = search?.limit(request.limit(DEFAULT_LIMIT)).only_in(fields);
        if let Some(redactor) = request.machine.redactor.clone() {
            search = search.redacted(redactor);
        }
        let hits = if let Some(target) = &self.target {
            search.at(request.locate(target)?)?
        } else {
            request.hint_at_scope();
            search.during(request.clipping()).across(&request.finder)
        };
        request.report(hits.problems);
        if hits.rows.is_empty() && !request.found().sessions.is_empty() {
            let wider = if request.filter.all { "" } else { "; --all searches every workspace" };
            request.hint(format!("nothing matches{wider}"));
        }
        Ok(Hits { rows: hits.rows, omitted: hits.omitted, omitted_sessions: hits.omitted_sessions })
    }
}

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
            let place = hit
                .tool
                .as_ref()
                .map(|tool| hit.field.as_str().replace("tool_", &format!("{tool} ")));
            table.row([
                Cell::address(&hit.address),
                Cell::text(hit.agent),
                Cell::time(hit.at),
                Cell::text(place.as_deref().unwrap_or(hit.field.as_str())),
                Cell::text(hit.field.as_str()),
                Cell::known(hit.tool.clone()),
                Cell::text(&hit.snippet).marking(&hit.matched),
            ]);
        }
        table
    }
}
