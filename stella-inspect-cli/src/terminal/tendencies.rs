//! The counts of retries, loops and denials, and the turns with the most.

use stella_tendencies::{Gap, Tendency};

use super::cell::Cell;
use super::table::{Column, Table};
use super::{Render, Screen, format, style};
use crate::query::tendencies::{Counts, WorstTurn};

impl Render for Counts {
    fn text(&self, screen: &mut Screen<'_>) {
        if self.tendencies.sessions() == 0 {
            return screen.line(style::PLAIN, "No sessions.");
        }
        let scope = match &self.address {
            Some(address) => screen.address(address),
            None => format::counted(self.sessions, "session"),
        };
        let is_turn = self.address.as_ref().is_some_and(|address| address.turn.is_some());
        let turns = (!is_turn).then(|| format::counted(self.turns, "turn"));
        screen.line(style::STRONG, format::dotted([Some(scope), turns]));
        screen.newline();
        screen.table(&self.counts_table());
        if !is_turn && !self.worst_turns.is_empty() {
            screen.newline();
            screen.table(&self.worst_table());
            screen.omitted(self.omitted, "turn");
        }
        if let Some(worst) = self.worst_turns.first() {
            screen.suggest(format!("inspect {} replays it", screen.address(&worst.address)));
        }
    }

    fn table(&self) -> Option<Table> {
        Some(self.counts_table())
    }
}

impl Counts {
    fn counts_table(&self) -> Table {
        let mut table = Table::new([
            Column::left("TENDENCY", ""),
            Column::csv("tendency"),
            Column::right("COUNT", "count"),
            Column::prose("DETAIL", ""),
            Column::csv("sessions_not_recording"),
        ]);
        for &tendency in Tendency::ALL {
            let (count, gap) = (self.tendencies.count(tendency), self.tendencies.gap(tendency));
            let kinds = self.tendencies.kinds(tendency).into_iter().flatten();
            let kinds =
                kinds.map(|(kind, count)| Some(format!("{kind} {}", format::grouped(*count))));
            let unknown = gap.map(|gap| describe(gap, count.is_some()));
            let bare = self.tendencies.unsized_compactions();
            let bare = (tendency == Tendency::TokensReclaimed && bare > 0)
                .then(|| format!("no sizes recorded for {}", format::counted(bare, "compaction")));
            let style =
                if self.tendencies.notable(tendency) > 0 { style::PLAIN } else { style::FAINT };
            table.row([
                Cell::text(label(tendency)).styled(style),
                Cell::text(tendency.as_str()),
                Cell::count(count).styled(style),
                Cell::text(format::dotted(kinds.chain([unknown, bare]))).styled(style::FAINT),
                Cell::count(gap.map_or(0, |gap| gap.sessions as u64)),
            ]);
        }
        table
    }

    fn worst_table(&self) -> Table {
        let mut table = Table::new([
            Column::left("WORST TURNS", ""),
            Column::left("STARTED", "").spare(2),
            Column::left("OUTCOME", "").spare(1),
            Column::prose("INCIDENTS", ""),
            Column::prose("PROMPT", ""),
        ]);
        for turn in &self.worst_turns {
            table.row([
                Cell::address(&turn.address),
                Cell::time(turn.started_at),
                Cell::known(turn.outcome.as_ref().map(|outcome| outcome.as_str())),
                Cell::text(incidents(turn)),
                Cell::text(&turn.prompt).styled(style::FAINT),
            ]);
        }
        table
    }
}

pub(super) fn label(tendency: Tendency) -> String {
    tendency.as_str().replace('_', " ")
}

fn incidents(turn: &WorstTurn) -> String {
    let counts = turn.counts.iter().filter(|(tendency, _)| **tendency != Tendency::TokensReclaimed);
    counts
        .map(|(&tendency, count)| format!("{} {count}", label(tendency)))
        .collect::<Vec<_>>()
        .join(", ")
}

fn describe(gap: Gap, others_tell: bool) -> String {
    let place = others_tell.then(|| format!(" in {}", format::counted(gap.sessions, "session")));
    let place = place.unwrap_or_default();
    match gap.at_least {
        0 => format!("not recorded{place}"),
        seen if others_tell => format!("at least {seen} more{place}, where not all are recorded"),
        seen => format!("at least {seen}; not all are recorded"),
    }
}
