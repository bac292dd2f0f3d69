//! One tool: its arguments, and its reply at a size that an agent accepts.

use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::{JsonSchema, Schema};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::schema;
use crate::error::{Error, Result};
use crate::query::{self, Filter, Machine, Query};
use crate::remote::{self, Page};
use crate::terminal::{Plain, Render, Shown};

/// Agents cut or refuse a tool's result that is much longer.
pub const REPLY_BYTES: usize = 16_000;
/// Hints, notes and warnings take at most this fraction of a reply in text.
const REMARKS_SHARE: usize = 4;

/// The keys of a tool's reply that hold detail, which is cut before the answer is.
fn bulk(tool: &str) -> &'static [&'static str] {
    match tool {
        "changes" => &["hunks"],
        "digest" => &["digest", "evidence", "llm_round_details", "tool_groups"],
        "log" => &["events", "output"],
        "turn" => &["rows", "output"],
        _ => &[],
    }
}

/// A query as a tool.
pub struct Tool {
    /// What the list of tools says of it.
    pub(super) listed: rmcp::model::Tool,
    ask: Ask,
}

type Ask = fn(&Machine, &Filter, &Value, Format) -> Result<Whole>;

/// A reply before it is cut to size.
enum Whole {
    Json(Value),
    Text(Plain),
}

/// A reply that fits.
pub enum Answer {
    Json(Value),
    Text(String),
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Form {
    /// `text` is what the command prints, and is several times shorter
    format: Format,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Format {
    #[default]
    Json,
    Text,
}

impl Tool {
    pub fn of<Q>(name: &'static str) -> Self
    where
        Q: Query<Answer: Render> + DeserializeOwned + JsonSchema,
    {
        Self::new(name, remote::schema_of::<Q>(), |machine, filter, arguments, format| {
            let reply = query::ask(machine, filter, &decode::<Q>(arguments)?)?;
            Ok(match format {
                Format::Json => Whole::Json(remote::json(&reply)?),
                Format::Text => Whole::Text(Shown::of(&reply).plain(machine)),
            })
        })
    }

    fn new(name: &'static str, own: Schema, ask: Ask) -> Self {
        let shared = [
            remote::schema_of::<Filter>(),
            remote::schema_of::<Page>(),
            remote::schema_of::<Form>(),
        ];
        let (description, arguments) = schema::of_tool(name, own, &shared);
        let hints = ToolAnnotations::new().read_only(true).idempotent(true).open_world(false);
        let listed = rmcp::model::Tool::new(name, description, arguments).with_annotations(hints);
        Self { listed, ask }
    }

    /// Answers a call. `defaults` fill in what its `arguments` leave open.
    pub(super) fn call(
        &self,
        machine: &Machine,
        defaults: &Filter,
        arguments: JsonObject,
    ) -> Result<Answer> {
        self.check(&arguments)?;
        let arguments = Value::Object(arguments);
        let filter = decode::<Filter>(&arguments)?.or(defaults);
        let page = decode::<Page>(&arguments)?.within(REPLY_BYTES);
        let Form { format } = decode(&arguments)?;
        let machine = remote::for_one_reply(machine);
        let whole = (self.ask)(&machine, &filter, &arguments, format);
        match whole.map_err(|error| remote::masked_error(&machine, error))? {
            Whole::Json(reply) => {
                let reply = remote::masked(&machine, reply)?;
                page.of(reply, bulk(&self.listed.name)).map(Answer::Json)
            }
            Whole::Text(plain) => text_page(&plain, &page).map(Answer::Text),
        }
    }

    /// Refuses a misspelt argument, which would otherwise be ignored and widen the answer.
    fn check(&self, arguments: &JsonObject) -> Result<()> {
        let known = self.listed.input_schema.get("properties").and_then(Value::as_object);
        let known: Vec<&str> = known.into_iter().flatten().map(|(name, _)| name.as_str()).collect();
        match arguments.keys().find(|name| !known.contains(&name.as_str())) {
            Some(name) => Err(Error::usage(format!("`{name}` is not an argument of this tool"))
                .hint(format!("it takes {}", known.join(", ")))),
            None => Ok(()),
        }
    }
}

/// The arguments that `T` has fields for.
fn decode<T: DeserializeOwned>(arguments: &Value) -> Result<T> {
    remote::decode(arguments).map_err(|why| Error::usage(format!("bad arguments: {why}")))
}

/// The piece of an answer in text that `page` names. It ends with a whole line where it can. The
/// first piece has the remarks, and a last line says where the next piece starts.
fn text_page(Plain { text, remarks }: &Plain, page: &Page) -> Result<String> {
    let rest = text.get(page.offset..).filter(|_| page.part.is_none()).ok_or_else(|| {
        Error::usage("the text has no such piece")
            .hint("give the `offset` that the last line of the piece before names, and no `part`")
    })?;
    let room = page.max_bytes.unwrap_or(REPLY_BYTES);
    let mut after = String::new();
    for (index, remark) in remarks.iter().enumerate().filter(|_| page.offset == 0) {
        if after.len() + remark.len() > room / REMARKS_SHARE {
            after += &format!("\n[{} more remarks; JSON has their facts]", remarks.len() - index);
            break;
        }
        after.extend(["\n", remark]);
    }
    if rest.len() + after.len() <= room {
        return Ok(rest.to_owned() + &after);
    }
    let cut = |next: usize| {
        let total = text.len();
        format!(
            "\n[Cut at byte {next} of {total}. For the rest, ask the same with `offset`: {next}]"
        )
    };
    let room = room.saturating_sub(after.len() + cut(text.len()).len());
    let fits = &rest[..rest.floor_char_boundary(room).max(rest.ceil_char_boundary(1))];
    let end = fits.rfind('\n').filter(|&at| at >= room / 2).map_or(fits.len(), |at| at + 1);
    Ok([&fits[..end], &after, &cut(page.offset + end)].concat())
}
