//! OTLP's JSON encoding of traces, in which ids are hex and 64-bit numbers are strings.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::Serialize;

/// An `ExportTraceServiceRequest`.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Request<'s> {
    resource_spans: [ResourceSpans<'s>; 1],
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct ResourceSpans<'s> {
    resource: Resource<'s>,
    scope_spans: [ScopeSpans<'s>; 1],
}

#[derive(Debug, Serialize)]
struct Resource<'s> {
    attributes: Attributes<'s>,
}

#[derive(Debug, Serialize)]
struct ScopeSpans<'s> {
    scope: Scope,
    spans: Vec<Span<'s>>,
}

#[derive(Debug, Serialize)]
struct Scope {
    name: &'static str,
    version: String,
}

impl<'s> Request<'s> {
    pub fn new(resource: Attributes<'s>, spans: Vec<Span<'s>>) -> Self {
        let scope = Scope { name: "inspect", version: super::VERSION.to_string() };
        let (resource, scope_spans) =
            (Resource { attributes: resource }, [ScopeSpans { scope, spans }]);
        Self { resource_spans: [ResourceSpans { resource, scope_spans }] }
    }

    pub fn spans(&self) -> usize {
        self.resource_spans[0].scope_spans[0].spans.len()
    }
}

pub(super) const KIND_INTERNAL: u8 = 1;
pub(super) const KIND_CLIENT: u8 = 3;
const STATUS_ERROR: u8 = 2;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Span<'s> {
    pub trace_id: String,
    pub span_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_span_id: Option<String>,
    pub name: String,
    pub kind: u8,
    #[serde(rename = "startTimeUnixNano", serialize_with = "nanoseconds")]
    pub start: Timestamp,
    #[serde(rename = "endTimeUnixNano", serialize_with = "nanoseconds")]
    pub end: Timestamp,
    pub attributes: Attributes<'s>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
}

#[derive(Debug, Serialize)]
pub(super) struct Status {
    code: u8,
}

impl Status {
    pub const ERROR: Self = Self { code: STATUS_ERROR };
}

fn nanoseconds<S: serde::Serializer>(at: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&at.as_nanosecond().clamp(0, u64::MAX.into()))
}

#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct Attributes<'s>(Vec<Attribute<'s>>);

#[derive(Clone, Debug, Serialize)]
struct Attribute<'s> {
    key: &'static str,
    value: Value<'s>,
}

#[derive(Clone, Debug, Serialize)]
enum Value<'s> {
    #[serde(rename = "stringValue")]
    Text(Cow<'s, str>),
    #[serde(rename = "intValue")]
    Integer(String),
    #[serde(rename = "doubleValue")]
    Real(f64),
    #[serde(rename = "boolValue")]
    Flag(bool),
    #[serde(rename = "arrayValue")]
    List { values: Vec<Self> },
}

/// What is unknown, empty or false is left out.
impl<'s> Attributes<'s> {
    pub fn text(self, key: &'static str, text: Option<impl Into<Cow<'s, str>>>) -> Self {
        self.with(key, text.map(Into::into).filter(|text| !text.is_empty()).map(Value::Text))
    }

    pub fn count(self, key: &'static str, count: Option<u64>) -> Self {
        self.integer(key, count.map(|count| count.try_into().unwrap_or(i64::MAX)))
    }

    pub fn integer(self, key: &'static str, number: Option<i64>) -> Self {
        self.with(key, number.map(|number| Value::Integer(number.to_string())))
    }

    pub fn real(self, key: &'static str, number: Option<f64>) -> Self {
        self.with(key, number.map(Value::Real))
    }

    pub fn flag(self, key: &'static str, is_set: bool) -> Self {
        self.with(key, is_set.then_some(Value::Flag(true)))
    }

    pub fn list_of(self, key: &'static str, text: Option<&'s str>) -> Self {
        self.with(key, text.map(|text| Value::List { values: vec![Value::Text(text.into())] }))
    }

    fn with(mut self, key: &'static str, value: Option<Value<'s>>) -> Self {
        self.0.extend(value.map(|value| Attribute { key, value }));
        self
    }
}
