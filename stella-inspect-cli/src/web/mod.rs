//! `inspect serve`: the queries as JSON routes, and a page over them, on loopback.

mod assets;
mod call;
mod connections;
mod conversation;
mod failures;
mod guard;
mod kinds;
mod params;
mod period;
mod routes;
mod timeline;
mod watch;
mod workspaces;

use std::collections::BTreeMap;
use std::io::Write;
use std::net::Ipv4Addr;
use std::sync::Arc;

use hyper::StatusCode;
use hyper::header::{self, HeaderValue};
use hyper::http::request::Parts;
use serde::Serialize;
use tokio::net::TcpListener;

pub use self::routes::{Route, plain};
use crate::error::{Error, ErrorKind, Result};
use crate::query::{Filter, Machine};
use crate::remote;

/// Serve all of it to a browser, on this machine only
#[derive(Clone, Debug, clap::Args)]
#[command(after_help = "\
Examples:
  inspect serve
  inspect serve --token --port 0       on a shared machine")]
pub struct Serve {
    /// The port to listen on; 0 takes any that is free
    #[arg(long, value_name = "N", default_value_t = 7788)]
    port: u16,
    /// Answer only requests that carry this secret, or with no value a random one. Use it on a
    /// machine that others can log in to
    #[arg(long, value_name = "SECRET", num_args = 0..=1)]
    token: Option<Option<String>>,
}

/// What every request is answered from.
#[derive(Debug)]
pub struct Site {
    machine: Machine,
    /// What the command line selected, which a request can override.
    defaults: Filter,
    token: Option<String>,
    workspaces: workspaces::Workspaces,
    watches: watch::Watches,
}

impl Serve {
    /// Serves until the process is stopped.
    pub fn run(&self, mut machine: Machine, defaults: Filter) -> Result<()> {
        machine.may_name_files = false;
        machine.memo = Some(Arc::default());
        let token = self.token.clone().map(|given| given.map_or_else(guard::random_token, Ok));
        let token = token.transpose()?;
        if token.as_ref().is_some_and(String::is_empty) {
            return Err(Error::usage("the token is empty").hint("--token alone makes a random one"));
        }
        remote::block_on(async {
            let listener =
                TcpListener::bind((Ipv4Addr::LOCALHOST, self.port)).await.map_err(|error| {
                    Error::failed(format!("cannot listen on port {}: {error}", self.port))
                        .hint("--port 0 takes any port that is free")
                })?;
            let query = serde_urlencoded::to_string([("token", &token)]).unwrap_or_default();
            let mark = if query.is_empty() { "" } else { "?" };
            writeln!(std::io::stdout(), "http://{}/{mark}{query}", listener.local_addr()?)?;
            let (workspaces, watches) = Default::default();
            let site = Arc::new(Site { machine, defaults, token, workspaces, watches });
            connections::serve(listener, site).await
        })
    }
}

type Response = hyper::Response<String>;

async fn respond(site: Arc<Site>, request: Parts) -> Response {
    let path = request.uri.path();
    if let Some((status, why)) = guard::refusal(&request, site.token.as_deref()) {
        failure(status, Error::failed(why))
    } else if let Some((content_type, body)) = assets::find(path) {
        response(StatusCode::OK, content_type, body.to_owned())
    } else if let Some(route) = routes::find(path) {
        let query = request.uri.query().unwrap_or_default().to_owned();
        match remote::unblocked(move || (route.answer)(&params::Params::parse(&site, &query)?))
            .await
        {
            Ok(reply) => json(StatusCode::OK, &reply),
            Err(error) => match error.kind {
                ErrorKind::NotFound => json(StatusCode::OK, &Absent::of(error, route.lists)),
                ErrorKind::Usage => failure(StatusCode::BAD_REQUEST, error),
                ErrorKind::Failed => failure(StatusCode::INTERNAL_SERVER_ERROR, error),
            },
        }
    } else {
        failure(StatusCode::NOT_FOUND, Error::not_found("there is no such route"))
    }
}

/// The answer about something that the records do not hold.
#[derive(Serialize)]
struct Absent {
    schema_version: u32,
    found: bool,
    note: String,
    hints: Vec<String>,
    /// The lists that the route's answer has, all empty.
    #[serde(flatten)]
    lists: BTreeMap<&'static str, [(); 0]>,
}

impl Absent {
    fn of(error: Error, lists: &[&'static str]) -> Self {
        let lists = lists.iter().chain(&["problems"]).map(|&name| (name, [])).collect();
        Self { schema_version: 1, found: false, note: error.message, hints: error.hints, lists }
    }
}

fn failure(status: StatusCode, error: Error) -> Response {
    #[derive(Serialize)]
    struct Failure {
        error: String,
        hints: Vec<String>,
    }
    json(status, &Failure { error: error.message, hints: error.hints })
}

fn json(status: StatusCode, body: &impl Serialize) -> Response {
    match serde_json::to_string(body) {
        Ok(body) => response(status, "application/json", body),
        Err(error) => response(StatusCode::INTERNAL_SERVER_ERROR, "text/plain", error.to_string()),
    }
}

fn response(status: StatusCode, content_type: &'static str, body: String) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    for (name, value) in guard::HEADERS.into_iter().chain([(header::CONTENT_TYPE, content_type)]) {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
