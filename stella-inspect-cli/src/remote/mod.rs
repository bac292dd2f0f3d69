//! What the web server and the MCP server share: replies of bounded size, on a small runtime.

mod fit;
mod paging;
mod runtime;

use std::sync::Arc;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::paging::Page;
pub use self::runtime::{block_on, unblocked};
use crate::error::{Error, Result};
use crate::query::{Filter, Machine};
use crate::terminal;

/// The machine for one reply, which has its own count of masked values.
pub fn for_one_reply(machine: &Machine) -> Machine {
    let redactor = machine.redactor.as_ref().map(|redactor| Arc::new(redactor.restarted()));
    Machine { redactor, ..machine.clone() }
}

/// `reply`, masked if the server was started with `--redact`.
pub fn masked(machine: &Machine, reply: Value) -> Result<Value> {
    let Some(redactor) = &machine.redactor else { return Ok(reply) };
    let masked = terminal::with_count_of_masked(&reply.to_string(), redactor);
    serde_json::from_str(&masked).map_err(|error| Error::failed(error.to_string()))
}

/// As [`masked`], for an error.
pub fn masked_error(machine: &Machine, mut error: Error) -> Error {
    if let Some(redactor) = &machine.redactor {
        for text in error.hints.iter_mut().chain([&mut error.message]) {
            *text = redactor.mask(text).into_owned();
        }
    }
    error
}

pub fn json(value: impl serde::Serialize) -> Result<Value> {
    serde_json::to_value(value).map_err(|error| Error::failed(error.to_string()))
}

/// Reads the fields of `T` from an object that can have others too. An error names the field.
pub fn decode<T: DeserializeOwned>(fields: &Value) -> Result<T, String> {
    serde_path_to_error::deserialize(fields).map_err(|error| error.to_string())
}

/// The schema of `T`, without references, which not every client follows.
pub fn schema_of<T: JsonSchema>() -> Schema {
    let mut settings = SchemaSettings::draft2020_12();
    settings.inline_subschemas = true;
    T::json_schema(&mut settings.into_generator())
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
