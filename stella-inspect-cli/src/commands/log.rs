//! What was the whole conversation?

mod follow;

use clap::{Args, FromArgMatches};
use serde::{Deserialize, Serialize};
use stella_sessions::model::{Depth, Event, EventKind, History, Outcome, Session, Trigger, Turn};
use stella_sessions::{Address, Window};
use stella_tendencies::{Prices, Totals};

use super::replay::EventRow;
use super::{Command, Subcommand};
use crate::error::Result;
use crate::query::summary::TurnRow;
use crate::query::{Query, Request, TurnHead};
use crate::terminal::conversation::{Composer, Detail, Document, Part};
use crate::terminal::{Cell, Column, Render, Screen, Table, format, heads};

pub const COMMAND: Command = Command {
    terminal: Some(Subcommand {
        arguments: LogQuery::augment_args,
        run: |invocation, matches| match LogQuery::from_arg_matches(matches)? {
            query if query.follow => follow::run(invocation, &query),
            query => invocation.show(&query),
        },
    }),
    ..Command::reached_by_target::<LogQuery>("log", &["turns"])
};

/// What was the whole conversation? Prompts, replies, edits, plans and failures, turn by turn.
#[derive(Clone, Debug, clap::Args, Deserialize, schemars::JsonSchema)]
#[command(after_help = "\
Examples:
  inspect log                                   the last session
  inspect log --prompts --since 7d              what you typed this week
  inspect log --follow                          watch it run
  inspect log --redact --format html > log.html a page to send")]
pub struct LogQuery {
    /// A session or a turn; by default the last session
    pub target: Option<String>,
    /// Only what the person typed. With a window of time and no target, in every session
    #[arg(long)]
    #[serde(default)]
    pub prompts: bool,
    /// Print the last turn, and then events as they are written
    #[arg(long, short = 'f')]
    #[serde(skip)]
    pub follow: bool,
}

#[derive(Debug, Serialize)]
pub struct Log {
    /// `None` for the prompts of several sessions.
    #[serde(flatten)]
    pub head: Option<LogHead>,
    pub turns: Vec<LogTurn>,
    /// How many earlier turns were left out.
    pub omitted: usize,
}

/// What names a session, and what it spent in all.
#[derive(Debug, Serialize)]
pub struct LogHead {
    pub address: Address,
    pub session: String,
    pub agent: &'static str,
    pub title: Option<String>,
    pub workspace: Option<String>,
    pub resume_command: Option<String>,
    pub session_turns: usize,
    pub totals: Totals,
}

#[derive(Debug, Serialize)]
pub struct LogTurn {
    #[serde(flatten)]
    pub row: TurnRow,
    pub agent: &'static str,
    pub workspace: Option<String>,
    pub events: Vec<EventRow>,
}

impl Query for LogQuery {
    type Answer = Log;

    fn answer(&self, request: &Request<'_>) -> Result<Log> {
        let (window, prices) = (request.window, request.prices());
        let (head, mut turns) = if self.prompts && self.target.is_none() && !window.is_open() {
            let each = request.each(None, Depth::Full, |focus| {
                let own = focus.session.own_turns();
                Vec::from_iter(
                    own.filter_map(|turn| self.turn(focus.session, turn, window, prices)),
                )
            });
            let mut turns: Vec<_> = each?.into_iter().flatten().collect();
            turns.sort_by_key(|turn| turn.row.head.started_at.map(|at| at.0));
            (None, turns)
        } else {
            let located = request.locate(self.target.as_deref().unwrap_or("last"))?;
            let mut session = request.read(located.found, Depth::Full);
            let named = located.select(&session)?.turn.map(|turn| turn.number);
            let (head, mut turns) = (LogHead::of(&session, prices), Vec::new());
            // Each turn is let go of once it is copied.
            for turn in std::mem::take(&mut session.turns) {
                if named.is_none_or(|number| number == turn.number) {
                    turns.extend(self.turn(&session, &turn, window, prices));
                }
            }
            (Some(head), turns)
        };
        if turns.is_empty() {
            let what = if self.prompts { "nothing was typed" } else { "no turn is recorded" };
            request.hint(format!(
                "{what} {}",
                if window.is_open() { "there" } else { "in that time" }
            ));
        }
        let omitted = turns.len().saturating_sub(request.limit(0));
        turns.drain(..omitted);
        Ok(Log { head, turns, omitted })
    }
}

impl LogQuery {
    /// `None` for a turn that has nothing that is asked for.
    fn turn(
        &self,
        session: &Session,
        turn: &Turn,
        window: Window,
        prices: &Prices,
    ) -> Option<LogTurn> {
        let mut times = turn.events.iter().map(|event| event.at).chain([turn.started_at]);
        times.any(|at| window.contains(at)).then_some(())?;
        let mut row = TurnRow::of(session, turn, usize::MAX, prices);
        let shown = turn.events_by_call().filter(|(_, event)| self.shows(event));
        let shown = shown
            .filter(|(_, event)| !self.prompts || window.contains(event.at.or(turn.started_at)));
        let row_of = |(call, event)| EventRow::of(&session.id, turn.number, call, event);
        let events: Vec<_> = shown.map(row_of).collect();
        if self.prompts && !(is_typed(turn) && window.contains(turn.started_at)) {
            (row.head.prompt, row.head.notification) = (String::new(), None);
            events.first()?;
        }
        Some(LogTurn { row, agent: session.agent.name, workspace: workspace_of(session), events })
    }

    fn shows(&self, event: &Event) -> bool {
        let is_typed = matches!(&event.kind, EventKind::Steering(steering) if steering.by_person);
        !self.prompts || is_typed && event.actor.is_none()
    }
}

fn is_typed(turn: &Turn) -> bool {
    matches!(turn.trigger, Trigger::Prompt | Trigger::Command | Trigger::Shell)
        && !turn.prompt.is_empty()
}

pub(super) fn workspace_of(session: &Session) -> Option<String> {
    session.workspace.as_ref().map(|path| path.to_string_lossy().into_owned())
}

impl LogHead {
    fn of(session: &Session, prices: &Prices) -> Self {
        Self {
            address: Address::session(&session.id),
            session: session.id.clone(),
            agent: session.agent.name,
            title: session.title.clone(),
            workspace: workspace_of(session),
            resume_command: session.resume_command.clone(),
            session_turns: session.turns.len(),
            totals: Totals::of_session(session, prices),
        }
    }

    /// A document with this head, and no parts yet.
    fn document(&self, screen: &Screen<'_>) -> Document {
        let masked = |text: &String| screen.masked(text).into_owned();
        let facts = format::dotted([
            Some(screen.address(&self.address)),
            Some(self.agent.to_owned()),
            self.workspace.as_ref().map(masked),
            Some(format::counted(self.session_turns, "turn")),
        ]);
        Document {
            title: masked(self.title.as_ref().unwrap_or(&self.session)),
            facts: [facts, heads::spend_line(&self.totals)]
                .into_iter()
                .filter(|it| !it.is_empty())
                .collect(),
            resume: self.resume_command.clone(),
            parts: Vec::new(),
        }
    }
}

/// The line that starts a turn, with `more` facts at its end.
fn heading(screen: &Screen<'_>, head: &TurnHead, more: Vec<Option<String>>) -> Part {
    let marks = heads::marks(head).into_iter().map(|mark| Some(mark.to_owned()));
    let facts = [head.started_at.map(|at| screen.time(at.0))].into_iter().chain(marks).chain(more);
    Part::Turn { address: screen.address(&head.address), facts: format::dotted(facts) }
}

impl LogTurn {
    /// How it ended if not well, and what it cost; among other sessions' turns, where it was.
    fn facts(&self, screen: &Screen<'_>, is_among_others: bool) -> Vec<Option<String>> {
        if is_among_others {
            let workspace = self.workspace.as_ref().map(|path| screen.masked(path).into_owned());
            return vec![Some(self.agent.to_owned()), workspace];
        }
        let (head, totals) = (&self.row.head, &self.row.figures.totals);
        let [.., cost] = heads::spend(totals);
        let is_paid = totals.cost_usd().is_some_and(|cost| cost.dollars() > 0.0);
        let went_well = head.outcome.as_ref().is_some_and(Outcome::is_resolved);
        vec![
            (!went_well).then(|| heads::outcome(head).shown(screen)),
            is_paid.then(|| cost.shown(screen)),
            self.row.model.clone(),
        ]
    }
}

impl Render for Log {
    fn text(&self, screen: &mut Screen<'_>) {
        if let Some(document) = self
            .document(screen, Detail::Log)
            .filter(|_| self.head.is_some() || !self.turns.is_empty())
        {
            document.write(screen);
        }
    }

    fn document(&self, screen: &Screen<'_>, detail: Detail) -> Option<Document> {
        let mut document = match &self.head {
            Some(head) => head.document(screen),
            None => Document { title: "Prompts".to_owned(), ..Document::default() },
        };
        if self.omitted > 0 {
            let earlier = format::counted(self.omitted, "earlier turn");
            document.facts.push(format!("… {earlier} (--limit 0 shows all)"));
        }
        for turn in &self.turns {
            let (head, workspace) = (&turn.row.head, turn.workspace.as_deref());
            let composer = Composer { screen, detail, workspace, call_facts: &|_| None };
            document.parts.push(heading(screen, head, turn.facts(screen, self.head.is_none())));
            document.parts.extend(composer.opening(head));
            let parts = composer.events(&turn.events);
            if head.history == History::Inherited && self.turns.len() > 1 {
                document.parts.extend(composer.folded("inherited work", parts));
            } else {
                document.parts.extend(parts);
            }
        }
        Some(document)
    }

    fn table(&self) -> Option<Table> {
        let mut table =
            Table::new(["address", "agent", "workspace", "at", "prompt"].map(Column::csv));
        for turn in &self.turns {
            let head = &turn.row.head;
            let later = turn.events.iter().filter_map(|row| match &row.kind {
                EventKind::Steering(it) if it.by_person => Some((row.at, it.text.as_str())),
                _ => None,
            });
            let typed =
                [(head.started_at.map(|at| at.0), head.prompt.as_str())].into_iter().chain(later);
            for (at, text) in typed.filter(|(_, text)| !text.is_empty()) {
                table.row([
                    Cell::address(&head.address),
                    Cell::text(turn.agent),
                    Cell::known(turn.workspace.clone()),
                    Cell::time(at),
                    Cell::text(text),
                ]);
            }
        }
        Some(table)
    }
}
