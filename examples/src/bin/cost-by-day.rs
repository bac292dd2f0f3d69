//! Prints what each day's calls cost, for every agent: `cost-by-day HOME`.

use jiff::tz::TimeZone;
use stella_sessions::model::Depth;
use stella_sessions::{Catalog, Environment, Scope};
use stella_tendencies::Prices;
use stella_tendencies::usage::{By, Counter, Group};

fn main() -> Result<(), &'static str> {
    let home = std::env::args_os().nth(1).ok_or("usage: cost-by-day HOME")?;
    let found = Catalog::new(Environment::at(&home)).discover(&Scope::All);
    let prices = Prices::embedded();
    let counter = Counter::new(By::Day, &prices).zone(TimeZone::system());
    for row in counter.count(&found.sessions, |found| found.read(Depth::Totals)).into_rows() {
        let day = match row.group {
            Some(Group::Period(day)) => day.to_string(),
            _ => "undated".to_owned(),
        };
        match row.spend.cost_usd() {
            Some(cost) => println!("{day} {} calls ${:.6}", row.spend.calls, cost.dollars()),
            None => println!("{day} {} calls unpriced", row.spend.calls),
        }
    }
    Ok(())
}
