//! How near are my limits, and what will the month cost?

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use stella_sessions::model::Depth;
use stella_tendencies::limits::{Activity, Month, Refusal, Source, UsageWindow};
use stella_tendencies::{Spend, Usd};

use super::Command;
use crate::error::{Error, Result};
use crate::query::prices::{PricesOption, PricesUsed};
use crate::query::{Query, Request};
use crate::terminal::{Cell, Column, Render, Screen, Table, format, heads, style};

pub const COMMAND: Command = Command::new::<LimitsQuery>("limits", &["windows", "refusals"]);

/// How many refusals are given by default.
const REFUSALS: usize = 5;

/// How near are my limits, and what will the month cost? Always over every workspace
#[derive(Clone, Debug, Default, clap::Args, Deserialize, schemars::JsonSchema)]
#[serde(default)]
#[command(after_help = "\
Examples:
  inspect limits --budget 200              and the day when $200 runs out
  inspect limits --until 2026-03-10T14:00  as things stood then")]
pub struct LimitsQuery {
    /// The month's budget in US dollars, to learn the day when it runs out
    #[arg(long, value_name = "USD")]
    pub budget: Option<f64>,
    #[command(flatten)]
    #[serde(flatten)]
    pub prices: PricesOption,
}

#[derive(Debug, Serialize)]
pub struct Limits {
    /// The time that the answer is for.
    pub now: Timestamp,
    pub windows: Vec<UsageWindow>,
    /// The newest first.
    pub refusals: Vec<Refusal>,
    /// The refusals past the limit.
    pub omitted: usize,
    pub month: Month,
    pub prices: PricesUsed,
}

impl Query for LimitsQuery {
    type Answer = Limits;

    fn answer(&self, request: &Request<'_>) -> Result<Limits> {
        let budget = self.budget.map(|dollars| {
            let budget = Usd::new(dollars).filter(|&budget| budget > Usd::default());
            budget.ok_or_else(|| Error::usage("a budget is a number of dollars above 0"))
        });
        let budget = budget.transpose()?;
        let (prices, prices_used) = self.prices.load(request)?;
        let now = request.window.until.unwrap_or_else(|| request.machine.now());
        if request.window.since.is_some() {
            request.hint("--since is ignored: each window and the month have their own start");
        }
        if !request.filter.tag.is_empty() {
            request.hint("--tag is ignored: every session counts towards a limit");
        }
        let found = request.found_anywhere();
        request.report(found.problems.iter().cloned());
        if found.sessions.is_empty() {
            request.hint("no sessions in any workspace; `inspect sources` shows where it looked");
        }
        let activity = Activity::read(found, now, &prices, |it| request.read(it, Depth::OwnTotals));
        let mut refusals = activity.refusals();
        let omitted = request.cut(&mut refusals, REFUSALS);
        Ok(Limits {
            now,
            windows: activity.windows(),
            refusals,
            omitted,
            month: activity.month(&request.machine.zone, budget),
            prices: prices_used,
        })
    }
}

impl Render for Limits {
    fn text(&self, screen: &mut Screen<'_>) {
        if self.windows.is_empty() {
            screen.line(style::PLAIN, "No window is open: no calls in the last seven days.");
        }
        screen.table(&self.windows_table(screen));
        screen.newline();
        self.show_month(screen);
        if !self.refusals.is_empty() {
            screen.newline();
            screen.line(style::STRONG, "Limits reached");
        }
        for refusal in &self.refusals {
            let is_in_force = refusal.resets_at > Some(self.now);
            screen.cells(&[
                Cell::time(refusal.at),
                Cell::text(refusal.agent),
                Cell::address(&refusal.address),
            ]);
            screen.wrapped(if is_in_force { style::BAD } else { style::PLAIN }, &refusal.message);
        }
        screen.omitted(self.omitted, "refusal");
        self.caveats().into_iter().for_each(|caveat| screen.note(caveat));
    }

    fn table(&self) -> Option<Table> {
        let keys = [
            "agent",
            "name",
            "minutes",
            "source",
            "used_percent",
            "recorded_at",
            "resets_at",
            "has_reset",
            "calls",
            "input_tokens",
            "output_tokens",
            "cost_usd",
            "cost_is_lower_bound",
            "burn_usd_per_hour",
            "address",
        ];
        let mut table = Table::new(keys.map(Column::csv));
        for window in &self.windows {
            let spend = window.spend.as_ref();
            table.row([
                Cell::text(window.agent),
                Cell::known(window.name.as_deref()),
                Cell::count(window.minutes.map(u64::from)),
                Cell::text(window.source.as_str()),
                Cell::real(window.used_percent, percent_used),
                Cell::time(window.recorded_at),
                Cell::time(window.resets_at),
                Cell::text(window.has_reset.to_string()),
                Cell::count(spend.map(|spend| spend.calls)),
                Cell::count(spend.map(|spend| spend.usage.input_tokens)),
                Cell::count(spend.map(|spend| spend.usage.output_tokens)),
                Cell::money(spend.and_then(Spend::cost_usd).map(Usd::dollars)),
                Cell::text(spend.is_some_and(Spend::cost_is_lower_bound).to_string()),
                Cell::money(window.burn_usd_per_hour.map(Usd::dollars)),
                Cell::address(&window.address),
            ]);
        }
        Some(table)
    }
}

impl Limits {
    fn windows_table(&self, screen: &Screen<'_>) -> Table {
        let mut table = Table::new([
            Column::left("AGENT", ""),
            Column::left("WINDOW", ""),
            Column::right("USED", ""),
            Column::left("RESETS", ""),
            Column::left("AT", "").spare(3),
            Column::right("CALLS", "").spare(4),
            Column::right("COST", ""),
            Column::right("AN HOUR", "").spare(1),
            Column::left("SOURCE", ""),
        ]);
        for window in &self.windows {
            let is_lower_bound = window.spend.is_some_and(|spend| spend.cost_is_lower_bound());
            let source = match window.recorded_at {
                Some(at) => format!("recorded {} ago", span(self.now.duration_since(at))),
                None => window.source.as_str().to_owned(),
            };
            let cells = [
                Cell::text(window.agent),
                Cell::text(self.label(window)),
                used(window),
                Cell::known(self.resets(window)),
                Cell::text(window.resets_at.map(|at| screen.time(at)).unwrap_or_default()),
                Cell::count(window.spend.map(|spend| spend.calls)),
                heads::cost(window.spend.and_then(|spend| spend.cost_usd()), is_lower_bound),
                match window.burn_usd_per_hour {
                    None => Cell::text(""),
                    rate => heads::cost(rate, is_lower_bound),
                },
                Cell::text(source),
            ];
            let faded =
                |cell: Cell| if window.has_reset { cell.styled(style::FAINT) } else { cell };
            table.row(cells.map(faded));
        }
        table
    }

    /// Its length, and the name of its limit if the agent has several.
    fn label(&self, window: &UsageWindow) -> String {
        let length = window.minutes.map(|minutes| span(SignedDuration::from_mins(minutes.into())));
        let length = length.unwrap_or_else(|| format::UNKNOWN.to_owned());
        let is_other = |other: &UsageWindow| {
            other.agent == window.agent && other.name.is_some() && other.name != window.name
        };
        match &window.name {
            Some(name) if self.windows.iter().any(is_other) => format!("{length} {name}"),
            _ if window.source == Source::Inferred && window.resets_at.is_none() => {
                format!("last {length}")
            }
            _ => length,
        }
    }

    fn resets(&self, window: &UsageWindow) -> Option<String> {
        let left = window.resets_at?.duration_since(self.now);
        Some(match (window.has_reset, window.reset_is_recorded) {
            (true, _) => format!("{} ago", span(left)),
            (false, true) => format!("in {}", span(left)),
            (false, false) => format!("in ~{}", span(left)),
        })
    }

    fn show_month(&self, screen: &mut Screen<'_>) {
        let month = &self.month;
        screen.line(style::STRONG, month.first_day.strftime("%B %Y").to_string());
        let spent = heads::cost(month.spent_usd, month.spent_is_lower_bound).shown(screen);
        let calls = format::counted(month.totals.calls, "call");
        screen.line(style::PLAIN, format!("  spent      {spent} in {calls}"));
        let projected = match month.projected_usd.zip(month.daily_usd) {
            Some((total, daily)) => {
                let more = if month.projected_is_lower_bound { " or more" } else { "" };
                let [total, daily] = [total, daily].map(|usd| format::money(usd.dollars()));
                let days = format::counted(month.days_sampled, "day");
                format!("~{total}{more}, at {daily} a day (weighted over the last {days})")
            }
            None => format!("{} (no priced calls to go by)", format::UNKNOWN),
        };
        screen.line(style::PLAIN, format!("  projected  {projected}"));
        let Some(budget) = month.budget_usd else { return };
        let (style, outlook) = match month.exhausted_on {
            Some(day) if month.spent_usd >= Some(budget) => {
                (style::BAD, format!(", ran out on {day}"))
            }
            Some(day) => (style::WARNING, format!(", runs out on {day} at this pace")),
            None if month.projected_usd.is_some() => {
                (style::PLAIN, ", lasts the month at this pace".to_owned())
            }
            None => (style::PLAIN, String::new()),
        };
        screen.line(style, format!("  budget     {}{outlook}", format::money(budget.dollars())));
    }

    fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        let totals = &self.month.totals;
        if self.windows.iter().any(|window| window.source == Source::Inferred) {
            caveats.push(
                "an inferred window goes by the calls recorded here, which do not tell its quota"
                    .to_owned(),
            );
        }
        if totals.calls > 0 || !self.windows.is_empty() {
            let date = self.prices.date.as_deref().unwrap_or(format::UNKNOWN);
            let file = self.prices.file.as_ref();
            let file =
                file.map(|file| format!("the rates in {file}, or else ")).unwrap_or_default();
            caveats.push(format!(
                "costs are at {file}list prices of {date}, not a subscription's bill"
            ));
        }
        if totals.unpriced_tokens > 0 {
            let tokens = format::counted(totals.unpriced_tokens, "token");
            caveats.push(format!(
                "the month leaves out {tokens} for want of a price; `inspect usage --all --by model` \
                 names the models"
            ));
        } else if self.month.spent_is_lower_bound {
            caveats
                .push("≥ marks a lower bound; `inspect usage --all` says what is missing".into());
        }
        caveats
    }
}

fn used(window: &UsageWindow) -> Cell {
    match window.used_percent {
        Some(used) if window.has_reset => Cell::text(format!("was {}", percent_used(used))),
        used => Cell::real(used, percent_used),
    }
}

/// A share from 0 to 100, rounded down so that only a full window reads as full.
pub(super) fn percent_used(share: f64) -> String {
    format!("{}%", share.floor())
}

/// The length of `duration`, whichever its sign: `<1m`, `45m`, `5h`, `2h05m`, `7d`, `3d4h`.
pub(super) fn span(duration: SignedDuration) -> String {
    let minutes = duration.as_mins().unsigned_abs();
    match (minutes / (24 * 60), minutes / 60 % 24, minutes % 60) {
        (0, 0, 0) => "<1m".to_owned(),
        (0, 0, minutes) => format!("{minutes}m"),
        (0, hours, 0) => format!("{hours}h"),
        (0, hours, minutes) => format!("{hours}h{minutes:02}m"),
        (days, 0, _) => format!("{days}d"),
        (days, hours, _) => format!("{days}d{hours}h"),
    }
}
