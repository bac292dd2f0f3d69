//! One line for an agent's status bar.

use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;

use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize};
use stella_sessions::model::Depth;
use stella_sessions::{Found, SessionRef};
use stella_tendencies::limits::{Glance, UsageWindow};
use stella_tendencies::{Prices, Usd, once};

use super::limits::{percent_used, span};
use crate::error::Result;
use crate::query::prices::PricesOption;
use crate::query::{Query, Request};
use crate::terminal::{Render, Screen, format, style};

/// Many times what an agent sends.
const MOST_BYTES: u64 = 1 << 20;

/// The most characters of a model's name that are shown.
const MODEL_CHARS: usize = 40;

/// Print one line for Claude Code's status bar, from the JSON on standard input
#[derive(Clone, Debug, clap::Args)]
#[command(after_help = r#"Examples:
  echo '{"transcript_path": "session.jsonl"}' | inspect statusline

To use it, put this in ~/.claude/settings.json:
  {"statusLine": {"type": "command", "command": "inspect statusline"}}"#)]
pub struct StatuslineQuery {
    #[command(flatten)]
    pub prices: PricesOption,
}

#[derive(Debug, Serialize)]
pub struct Statusline {
    pub line: String,
}

/// What the agent sends. Each version has other fields, and one of another shape is taken as absent.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Input {
    #[serde(deserialize_with = "if_fits")]
    transcript_path: Option<PathBuf>,
    #[serde(deserialize_with = "if_fits")]
    model: Option<Model>,
    #[serde(deserialize_with = "if_fits")]
    context_window: Option<ContextWindow>,
    #[serde(deserialize_with = "if_fits")]
    cost: Option<Cost>,
    #[serde(deserialize_with = "if_fits")]
    rate_limits: Option<RateLimits>,
}

#[derive(Debug, Deserialize)]
struct Model {
    id: Option<String>,
    display_name: Option<String>,
}

#[derive(Debug, Deserialize)]
struct ContextWindow {
    context_window_size: u64,
}

#[derive(Debug, Deserialize)]
struct Cost {
    total_cost_usd: f64,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct RateLimits {
    #[serde(deserialize_with = "if_fits")]
    five_hour: Option<RateLimit>,
    #[serde(deserialize_with = "if_fits")]
    seven_day: Option<RateLimit>,
}

#[derive(Debug, Deserialize)]
struct RateLimit {
    used_percentage: f64,
    #[serde(default, deserialize_with = "if_fits")]
    resets_at: Option<Time>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(untagged)]
enum Time {
    Seconds(f64),
    Text(Timestamp),
}

fn if_fits<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> std::result::Result<Option<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Field<T> {
        Fits(T),
        Other(IgnoredAny),
    }
    Ok(match Field::deserialize(deserializer)? {
        Field::Fits(value) => Some(value),
        Field::Other(_) => None,
    })
}

impl Query for StatuslineQuery {
    type Answer = Statusline;

    fn answer(&self, request: &Request<'_>) -> Result<Statusline> {
        let (prices, _) = self.prices.load(request)?;
        let Some(input) = Input::read() else {
            let line = "inspect statusline: expected the agent's JSON on standard input";
            return Ok(Statusline { line: line.to_owned() });
        };
        let now = request.window.until.unwrap_or_else(|| request.machine.now());
        // Among no sessions, the file is claimed without a search of the home.
        let claim = |file: &PathBuf| request.catalog.claim_among(&Found::default(), file).ok();
        let found = input.transcript_path.as_ref().and_then(claim);
        let glance = found.map(|found| glance(request, &found, now, &prices));
        Ok(Statusline { line: input.line(glance.as_ref(), now) })
    }
}

fn glance(request: &Request<'_>, found: &SessionRef, now: Timestamp, prices: &Prices) -> Glance {
    let mut session = found.read(Depth::Totals);
    once::mark_repeats(&mut session, found, [], |other| other.read(Depth::Totals));
    let glance = Glance::of(&session, now, prices, || found.open(Depth::Outline));
    request.release(session);
    glance
}

impl Input {
    fn read() -> Option<Self> {
        let stdin = Some(io::stdin()).filter(|stdin| !stdin.is_terminal())?;
        let mut bytes = Vec::new();
        stdin.take(MOST_BYTES).read_to_end(&mut bytes).ok()?;
        serde_json::from_str(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}')).ok()
    }

    fn line(&self, glance: Option<&Glance>, now: Timestamp) -> String {
        let limits = self.rate_limits.as_ref();
        let five_hours = limits.and_then(|it| Some(it.five_hour.as_ref()?.shown("5h", now)));
        let miss = glance.and_then(|glance| glance.miss.as_ref()).map(|miss| {
            let cause = miss.cause.as_str().replace('_', " ");
            format!("cache miss {} ({cause})", format::compact(miss.lost_tokens))
        });
        format::dotted([
            self.model(glance),
            Some(self.context(glance)),
            self.cost(glance),
            five_hours.or_else(|| own_block(glance?.block.as_ref()?, now)),
            limits.and_then(|it| Some(it.seven_day.as_ref()?.shown("7d", now))),
            miss,
        ])
    }

    fn model(&self, glance: Option<&Glance>) -> Option<String> {
        let given = self.model.as_ref().and_then(|it| it.display_name.as_ref().or(it.id.as_ref()));
        let name = given.or_else(|| glance?.model.as_ref())?;
        Some(name.chars().take(MODEL_CHARS).collect())
    }

    fn context(&self, glance: Option<&Glance>) -> String {
        let Some(tokens) = glance.and_then(|glance| glance.context_tokens) else {
            return format!("context {}", format::UNKNOWN);
        };
        let given = self.context_window.as_ref().map(|window| window.context_window_size);
        let size = given.filter(|&size| size > 0).or_else(|| glance?.context_window);
        let share = size.map(|size| format!(" ({:.0}%)", 100.0 * tokens as f64 / size as f64));
        format!("context {}{}", format::compact(tokens), share.unwrap_or_default())
    }

    /// The cost of the transcript's calls, or else the agent's own figure.
    fn cost(&self, glance: Option<&Glance>) -> Option<String> {
        let totals = glance.map(|glance| &glance.totals);
        let counted = totals.and_then(|it| Some(cents(it.cost_usd()?, it.cost_is_lower_bound())));
        counted.or_else(|| Some(cents(Usd::new(self.cost.as_ref()?.total_cost_usd)?, false)))
    }
}

impl RateLimit {
    /// `5h 23%, 2h10m left`.
    fn shown(&self, label: &str, now: Timestamp) -> String {
        let resets_at = match self.resets_at {
            Some(Time::Seconds(second)) => Timestamp::from_second(second as i64).ok(),
            Some(Time::Text(at)) => Some(at),
            None => None,
        };
        let used = percent_used(self.used_percentage.clamp(0.0, 999.0));
        match resets_at {
            Some(at) if at <= now => format!("{label} reset (was {used})"),
            Some(at) => format!("{label} {used}, {} left", span(at.duration_since(now))),
            None => format!("{label} {used}"),
        }
    }
}

/// The five-hour window as this session alone shows it.
fn own_block(block: &UsageWindow, now: Timestamp) -> Option<String> {
    let cost = block.spend.and_then(|it| Some(cents(it.cost_usd()?, it.cost_is_lower_bound())));
    let cost = cost.unwrap_or_else(|| format::UNKNOWN.to_owned());
    let about = if block.reset_is_recorded { "" } else { "~" };
    let left = span(block.resets_at?.duration_since(now));
    Some(format!("5h (this session) {cost}, {about}{left} left"))
}

/// A cost to the cent, unless that would show it as nothing.
fn cents(cost: Usd, is_lower_bound: bool) -> String {
    let (dollars, mark) = (cost.dollars(), if is_lower_bound { "≥" } else { "" });
    if dollars < 0.01 {
        format!("{mark}{}", format::money(dollars))
    } else {
        format!("{mark}${dollars:.2}")
    }
}

impl Render for Statusline {
    fn text(&self, screen: &mut Screen<'_>) {
        screen.line(style::PLAIN, &self.line);
    }
}
