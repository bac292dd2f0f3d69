//! `log --follow`: a session's updates as they come, and how it stands after each.

use serde::Serialize;
use stella_sessions::follow::{Follower, Update};
use stella_sessions::model::{Depth, EventKind, Outcome, ToolCall};
use stella_sessions::{Address, Problem};
use stella_tendencies::{Prices, Totals};

use super::{LogHead, LogQuery, heading, is_typed, workspace_of};
use crate::commands::replay::EventRow;
use crate::error::Result;
use crate::query::{self, Query, Request, TurnHead};
use crate::run::Invocation;
use crate::terminal::conversation::{self, Composer, Detail, Part};
use crate::terminal::{self, Screen, format, heads, style};

/// One line of JSON. An event has a `type` of its own.
#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "each is printed as soon as it is made")]
enum Line {
    Session(LogHead),
    Turn(TurnHead),
    /// The conversation no longer holds this turn, nor the later ones so far.
    Rewound {
        address: Address,
    },
    Problem(Problem),
    Status(Status),
    #[serde(untagged)]
    Event(EventRow),
}

/// How the session stands.
#[derive(Clone, Debug, PartialEq, Serialize)]
struct Status {
    /// Its last turn.
    address: Address,
    outcome: Option<Outcome>,
    /// Of the whole session.
    #[serde(flatten)]
    totals: Totals,
    context_tokens: Option<u64>,
    /// The tool call under way.
    tool: Option<ToolCall>,
}

/// The question of where to start.
struct Start<'a>(&'a LogQuery);

#[derive(Serialize)]
struct Started {
    #[serde(skip)]
    follower: Follower,
    #[serde(skip)]
    prices: Prices,
}

impl Query for Start<'_> {
    type Answer = Started;

    fn answer(&self, request: &Request<'_>) -> Result<Started> {
        let located = request.locate(self.0.target.as_deref().unwrap_or("last"))?;
        let mut follower = Follower::new(request.catalog.clone(), located.found.clone());
        if located.turn.is_some() || located.execution.is_some() {
            follower =
                follower.starting_at(located.turn_in(&located.found.read(Depth::Totals))?.number);
        }
        Ok(Started { follower, prices: request.prices().clone() })
    }
}

/// Prints until the process is stopped, or its reader leaves.
pub fn run(invocation: &Invocation, query: &LogQuery) -> Result<()> {
    let Invocation { cli, machine, .. } = invocation;
    let reply = query::ask(machine, &cli.filter, &Start(query))?;
    let Started { mut follower, prices } = reply.answer;
    let mut stream = cli.output.stream(machine, &reply.names)?;
    let mut status = None;
    loop {
        let updates = follower.wait();
        let mut lines = Vec::new();
        if status.is_none() {
            lines.push(Line::Session(LogHead::of(follower.session(), &prices)));
        }
        lines.extend(updates.into_iter().filter_map(|update| Line::of(update, &follower, query)));
        let now = Status::of(&follower, &prices);
        if status.replace(now.clone()).as_ref() == Some(&now) && lines.is_empty() {
            continue;
        }
        let workspace = workspace_of(follower.session());
        let written = if stream.is_json() {
            lines.push(Line::Status(now));
            stream.json(&lines)
        } else {
            stream.text(|screen| write(screen, lines, workspace.as_deref(), &now))
        };
        if written.is_err() {
            return terminal::delivered(written);
        }
    }
}

impl Line {
    fn of(update: Update, follower: &Follower, query: &LogQuery) -> Option<Self> {
        let session = follower.session();
        Some(match update {
            Update::Turn(number) => {
                let turn = session.turn(number).filter(|turn| !query.prompts || is_typed(turn))?;
                Self::Turn(TurnHead::of(session, turn, usize::MAX))
            }
            Update::Event { turn, call, event, .. } if query.shows(&event) => {
                Self::Event(EventRow::of(&session.id, turn, call, &event))
            }
            Update::Rewound(turn) => Self::Rewound { address: Address::turn(&session.id, turn) },
            Update::Problem(problem) => Self::Problem(problem),
            _ => return None,
        })
    }
}

impl Status {
    fn of(follower: &Follower, prices: &Prices) -> Self {
        let session = follower.session();
        let last = session.turns.last();
        Self {
            address: last.map_or(Address::session(&session.id), |turn| {
                Address::turn(&session.id, turn.number)
            }),
            outcome: last.and_then(|turn| turn.outcome.clone()),
            totals: Totals::of_session(session, prices),
            context_tokens: follower.context_tokens(),
            tool: follower.tool_under_way().cloned(),
        }
    }

    fn line(&self, composer: &Composer<'_>) -> String {
        let [.., cost] = heads::spend(&self.totals);
        let doing = match (&self.tool, &self.outcome) {
            (Some(tool), _) => format!("running {} {}", tool.name, composer.subject(tool)),
            (_, Some(outcome)) => format!("turn {}", outcome.as_str()),
            _ => "in a turn".to_owned(),
        };
        format::dotted([
            self.totals.cost_usd().map(|_| format!("{} so far", cost.shown(composer.screen))),
            self.context_tokens.map(|tokens| format!("context {}", format::compact(tokens))),
            Some(doing),
        ])
    }
}

/// Writes `lines`, and returns the line for `status`.
fn write(
    screen: &mut Screen<'_>,
    lines: Vec<Line>,
    workspace: Option<&str>,
    status: &Status,
) -> String {
    if let Some(Line::Session(head)) = lines.first() {
        head.document(screen).write(screen);
    }
    let composer = Composer { screen, detail: Detail::Log, workspace, call_facts: &|_| None };
    let (mut parts, mut events, mut problems) = (Vec::<Part>::new(), Vec::new(), Vec::new());
    for line in lines {
        match line {
            // A sub-agent gets its line when it ends, and shows in the status until then.
            Line::Event(row) if row.actor.is_some() && !screen.shows_all() => {}
            Line::Event(row) if matches!(row.kind, EventKind::Call(_)) => {}
            Line::Event(row) => events.push(row),
            Line::Turn(head) => {
                parts.extend(composer.events(&std::mem::take(&mut events)));
                parts.push(heading(screen, &head, Vec::new()));
                parts.extend(composer.opening(&head));
            }
            Line::Rewound { address } => {
                let what = format!("rewound to before {}", screen.address(&address));
                parts.push(composer.notice(style::WARNING, what, ""));
            }
            Line::Problem(problem) => problems.push(problem),
            Line::Session(_) | Line::Status(_) => {}
        }
    }
    parts.extend(composer.events(&events));
    let status = status.line(&composer);
    conversation::write_parts(screen, &parts);
    terminal::warnings::lines(&problems).into_iter().for_each(|line| screen.note(line));
    status
}
