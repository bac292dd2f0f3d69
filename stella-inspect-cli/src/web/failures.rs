//! In which calls did a tool fail?

use std::cmp::Reverse;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stella_sessions::Address;
use stella_sessions::model::{Depth, Text, ToolOutcome};
use stella_tendencies::tools::Failure;

use crate::commands::tools::ToolGrouping;
use crate::error::Result;
use crate::query::{Query, Request};
use crate::terminal::conversation::without_colour;

const DEFAULT_LIMIT: usize = 50;
const TEXT_CHARS: usize = 300;

/// The calls that a row of `tools` counts as errors.
#[derive(Debug, Deserialize, schemars::JsonSchema)]
pub struct FailuresQuery {
    target: Option<String>,
    /// The row's name.
    name: String,
    #[serde(default)]
    by: ToolGrouping,
}

#[derive(Debug, Serialize)]
pub struct Failures {
    /// The newest first.
    rows: Vec<FailedCall>,
    omitted: usize,
}

#[derive(Debug, Serialize)]
struct FailedCall {
    address: Address,
    at: Option<Timestamp>,
    outcome: ToolOutcome,
    exit_code: Option<i32>,
    /// The start of the command, path or other input.
    subject: String,
    /// The start of the person's reason for a denial, or else of the result.
    error: String,
}

impl Query for FailuresQuery {
    type Answer = Failures;

    fn answer(&self, request: &Request<'_>) -> Result<Failures> {
        let each = request.each_once(self.target.as_deref(), Depth::Outline, |selection| {
            let find = match self.by {
                ToolGrouping::Tool => Failure::of_tool,
                ToolGrouping::Command => Failure::of_command,
            };
            let failures = find(selection.session, selection.turns(), &self.name);
            Vec::from_iter(failures.into_iter().rev().map(FailedCall::of))
        })?;
        let mut rows: Vec<_> = each.into_iter().flatten().collect();
        rows.sort_by_key(|row| Reverse(row.at));
        Ok(Failures { omitted: request.cut(&mut rows, DEFAULT_LIMIT), rows })
    }
}

impl FailedCall {
    fn of(Failure { address, at, tool, .. }: Failure<'_>) -> Self {
        let subject = if tool.subject.is_empty() { &tool.input } else { &tool.subject };
        let error = tool.refusal_reason.as_deref().unwrap_or(tool.output.as_str());
        Self {
            address,
            at,
            outcome: tool.outcome,
            exit_code: tool.exit_code,
            subject: subject.headline(TEXT_CHARS),
            error: Text::from(without_colour(error)).headline(TEXT_CHARS),
        }
    }
}
