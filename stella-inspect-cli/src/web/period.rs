//! Which days do `since` and `until` come to?

use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::query::{Query, Request};

#[derive(Debug, Deserialize, schemars::JsonSchema)]
pub struct PeriodQuery {}

/// Days in the server's time zone, as those of `usage` are. An open end has none.
#[derive(Debug, Serialize)]
pub struct Period {
    first_day: Option<Date>,
    last_day: Option<Date>,
    today: Date,
}

impl Query for PeriodQuery {
    type Answer = Period;

    fn answer(&self, request: &Request<'_>) -> Result<Period> {
        let day = |at: Timestamp| request.machine.zone.to_datetime(at).date();
        Ok(Period {
            first_day: request.window.since.map(day),
            last_day: request.window.until.map(day),
            today: day(request.machine.now()),
        })
    }
}
