//! Which session was that?

use serde::{Deserialize, Serialize};
use stella_sessions::search::{RankedSession, Ranking};

use super::Command;
use crate::error::Result;
use crate::query::{Query, Request};
use crate::terminal::{Cell, Column, Render, Screen, Table, format, markdown, prose, style};

pub const COMMAND: Command = Command::new::<FindQuery>("find", &["sessions"]);

const DEFAULT_LIMIT: usize = 5;
/// The lines that are shown of a prompt and of an answer.
const LINES: usize = 2;

/// Which session was that? Ranks sessions by words in any order, and shows each one's best exchange.
#[derive(Clone, Debug, clap::Args, Deserialize, schemars::JsonSchema)]
#[command(after_help = "\
Examples:
  inspect find flaky login test
  inspect find migration rollback --all --since 30d")]
pub struct FindQuery {
    /// The words, in any case. Titles and prompts count most, then replies, then tool text
    #[arg(required = true)]
    pub words: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Finds {
    pub sessions: Vec<RankedSession>,
    /// How many more sessions have some of the words.
    pub omitted: usize,
    /// How many more may have, and were not parsed.
    pub omitted_sessions: usize,
    #[serde(skip)]
    ranking: Ranking,
}

impl Query for FindQuery {
    type Answer = Finds;

    fn answer(&self, request: &Request<'_>) -> Result<Finds> {
        let ranking = Ranking::of(&self.words.join(" "))?.limit(request.limit(DEFAULT_LIMIT));
        request.hint_at_scope();
        let ranked = ranking.clone().during(request.clipping()).across(&request.finder);
        request.report(ranked.problems);
        if ranked.sessions.is_empty() && !request.found().sessions.is_empty() {
            let wider = if request.filter.all { "" } else { "; --all searches every workspace" };
            request.hint(format!("no session has any of these words{wider}"));
        }
        let (omitted, omitted_sessions) = (ranked.omitted, ranked.omitted_sessions);
        Ok(Finds { sessions: ranked.sessions, omitted, omitted_sessions, ranking })
    }
}

impl Render for Finds {
    fn text(&self, screen: &mut Screen<'_>) {
        for (index, found) in self.sessions.iter().enumerate() {
            if index > 0 {
                screen.newline();
            }
            self.write(screen, found);
        }
        screen.omitted(self.omitted + self.omitted_sessions, "possible session");
        if let Some(best) = self.sessions.first() {
            screen.suggest(format!("read it: inspect log {}", screen.address(&best.address)));
        }
    }

    fn table(&self) -> Option<Table> {
        let keys =
            ["id", "agent", "title", "workspace", "score", "address", "at", "prompt", "answer"];
        let mut table = Table::new(keys.map(Column::csv));
        for found in &self.sessions {
            table.row([
                Cell::text(&found.id),
                Cell::text(found.agent),
                Cell::known(found.title.clone()),
                Cell::known(found.workspace.as_ref().map(|path| path.to_string_lossy())),
                Cell::real(found.score, |score| score.to_string()),
                Cell::address(&found.address),
                Cell::time(found.at),
                Cell::known(found.prompt.clone()),
                Cell::known(found.answer.clone()),
            ]);
        }
        Some(table)
    }
}

impl Finds {
    fn write(&self, screen: &mut Screen<'_>, found: &RankedSession) {
        let folder = found.project.as_ref().map(|path| path.to_string_lossy());
        let project = folder.map(|path| screen.masked(&path).into_owned()).and_then(|path| {
            path.rsplit(['/', '\\']).find(|name| !name.is_empty()).map(str::to_owned)
        });
        let lacks =
            (!found.missing.is_empty()).then(|| format!("lacks {}", found.missing.join(", ")));
        let facts = [project, found.at.map(|at| screen.time(at)), Some(found.agent.into()), lacks];
        screen.cells(&[
            Cell::address(&found.address),
            Cell::text(found.title.as_deref().unwrap_or_default()).styled(style::STRONG),
        ]);
        screen.cells_after("  ", &[Cell::text(format::dotted(facts)).styled(style::FAINT)]);
        if let Some(prompt) = &found.prompt {
            let prompt = screen.masked(prompt);
            let start = if screen.shows_all() { 0 } else { self.ranking.best_line(&prompt) };
            let cut = if start > 0 { "… " } else { "" };
            prose::write_start(screen, "  > ", &format!("{cut}{}", &prompt[start..]), LINES);
        }
        if let Some(answer) = &found.answer {
            let words = markdown::plain(&markdown::parse(&screen.masked(answer)));
            prose::write_start(screen, "  < ", &words, LINES);
        }
    }
}
