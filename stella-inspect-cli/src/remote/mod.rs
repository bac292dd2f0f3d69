//! What the web server and the MCP server share: replies of bounded size, on a small runtime.

mod paging;

use std::sync::Arc;

pub use paging::Page;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::query::{self, Filter, Machine, Query};
use crate::terminal;

/// More questions than this wait their turn. Each already reads on every core.
const QUESTIONS_AT_ONCE: usize = 4;

/// The JSON that the command gives for `query`, cut to `page`.
pub fn answer(
    machine: &Machine,
    filter: &Filter,
    query: &impl Query,
    page: &Page,
) -> Result<Value> {
    let Some(redactor) = &machine.redactor else {
        return page.of(json(query::ask(machine, filter, query)?)?);
    };
    // Each reply has a count of its own.
    let redactor = Arc::new(redactor.restarted());
    let machine = Machine { redactor: Some(Arc::clone(&redactor)), ..machine.clone() };
    let reply = query::ask(&machine, filter, query).map_err(|mut error| {
        for text in error.hints.iter_mut().chain([&mut error.message]) {
            *text = redactor.mask(text).into_owned();
        }
        error
    })?;
    let masked = terminal::with_count_of_masked(&json(reply)?.to_string(), &redactor);
    page.of(serde_json::from_str(&masked).map_err(|error| Error::failed(error.to_string()))?)
}

pub fn json(value: impl serde::Serialize) -> Result<Value> {
    serde_json::to_value(value).map_err(|error| Error::failed(error.to_string()))
}

/// Runs a server until it ends.
pub fn block_on(server: impl Future<Output = Result<()>>) -> Result<()> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    // Standard input and output take a blocking thread each.
    let runtime = builder.enable_all().max_blocking_threads(QUESTIONS_AT_ONCE + 2).build()?;
    let ended = runtime.block_on(server);
    runtime.shutdown_background();
    ended
}

/// Runs `work`, which reads files, without holding up the server.
pub async fn unblocked<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let finished = tokio::task::spawn_blocking(work).await;
    finished.map_err(|error| Error::failed(format!("the question was not answered: {error}")))?
}

impl Filter {
    /// This filter, with what it leaves open taken from the server's own.
    pub fn or(self, defaults: &Self) -> Self {
        let has_scope = self.all || self.workspace.is_some();
        Self {
            workspace: self.workspace.or_else(|| defaults.workspace.clone()),
            all: if has_scope { self.all } else { defaults.all },
            agent: if self.agent.is_empty() { defaults.agent.clone() } else { self.agent },
            tag: if self.tag.is_empty() { defaults.tag.clone() } else { self.tag },
            since: self.since.or_else(|| defaults.since.clone()),
            until: self.until.or_else(|| defaults.until.clone()),
            limit: self.limit.or(defaults.limit),
            ..self
        }
    }
}
