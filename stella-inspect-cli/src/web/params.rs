//! A request's parameters, as the filter and the page of a question.

use schemars::{JsonSchema, Schema};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::Site;
use crate::error::{Error, Result};
use crate::query::{self, Filter, Machine, Query};
use crate::remote::{self, Page};

const REPLY_BYTES: usize = 900_000;

/// The parameters of one request.
#[derive(Debug)]
pub struct Params<'a> {
    pub site: &'a Site,
    pub filter: Filter,
    pairs: Vec<(String, String)>,
}

/// The parameters that every route takes.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Common {
    /// An id from `/api/workspaces`, since no request may name a path.
    workspace: Option<String>,
    all: bool,
    /// Names with commas between them.
    agent: String,
    /// Tags with commas between them.
    tag: String,
    since: Option<String>,
    until: Option<String>,
    limit: Option<usize>,
    live_only: bool,
    clip: bool,
}

impl<'a> Params<'a> {
    pub fn parse(site: &'a Site, query: &str) -> Result<Self> {
        let mut pairs: Vec<(String, String)> = serde_urlencoded::from_str(query)
            .map_err(|error| Error::usage(format!("bad parameters: {error}")))?;
        // A form sends its empty fields too.
        pairs.retain(|(_, value)| !value.is_empty());
        let Common { workspace, all, agent, tag, since, until, limit, live_only, clip } =
            decode(&pairs)?;
        let workspace = workspace.map(|id| site.workspaces.folder(site, &id)).transpose()?;
        let [agent, tag] =
            [agent, tag].map(|list| list.split_terminator(',').map(str::to_owned).collect());
        let filter = Filter { workspace, all, agent, tag, since, until, limit, live_only, clip }
            .or(&site.defaults);
        Ok(Self { site, filter, pairs })
    }

    /// The parameters that `T` has fields for.
    pub fn get<T: DeserializeOwned + JsonSchema>(&self) -> Result<T> {
        decode(&self.pairs)
    }

    pub fn ask(&self, query: &impl Query) -> Result<Value> {
        self.page_of(&|machine| remote::json(query::ask(machine, &self.filter, query)?))
    }

    /// The piece that is asked for of the reply that `whole` gives.
    fn page_of(&self, whole: &dyn Fn(&Machine) -> Result<Value>) -> Result<Value> {
        let page = self.get::<Page>()?.within(REPLY_BYTES);
        let machine = remote::for_one_reply(&self.site.machine);
        let reply = whole(&machine).map_err(|error| remote::masked_error(&machine, error))?;
        page.of(remote::masked(&machine, reply)?, &[])
    }
}

fn decode<T: DeserializeOwned + JsonSchema>(pairs: &[(String, String)]) -> Result<T> {
    remote::decode(&typed(pairs, &remote::schema_of::<T>())?)
        .map_err(|why| Error::usage(format!("bad parameter: {why}")))
}

/// Reads each parameter as the type that `schema` gives it. A list's parameter is repeated.
fn typed(pairs: &[(String, String)], schema: &Schema) -> Result<Value> {
    let mut fields = Map::new();
    for (name, text) in pairs {
        let bad = |why: &str| Error::usage(format!("bad parameter `{name}={text}`: {why}"));
        let field = &schema.as_value()["properties"][name];
        let types = &field["type"];
        // An optional field has two types, its own and then null.
        let value = match types.get(0).unwrap_or(types).as_str() {
            Some("boolean") => match text.as_str() {
                "1" | "true" => true.into(),
                "0" | "false" => false.into(),
                _ => return Err(bad("it takes 1 or 0")),
            },
            Some("integer" | "number") => {
                Value::Number(text.parse().map_err(|_| bad("it takes a number"))?)
            }
            Some("array") => {
                let given = pairs.iter().filter(|(other, _)| other == name);
                given.map(|(_, text)| text.as_str()).collect()
            }
            _ => text.as_str().into(),
        };
        let earlier = fields.insert(name.clone(), value.clone());
        if !field.is_null() && earlier.is_some_and(|earlier| earlier != value) {
            return Err(bad("it is given twice"));
        }
    }
    Ok(fields.into())
}
