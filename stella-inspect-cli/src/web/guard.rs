//! Who may ask. Transcripts hold secrets, and any page that the user visits can send requests here.

use hyper::header::{self, HeaderName};
use hyper::http::request::Parts;
use hyper::{Method, StatusCode};

use crate::error::{Error, Result};

/// Sent with every response. The page can load and ask only its own origin, and cannot turn a
/// string into markup.
pub const HEADERS: [(HeaderName, &str); 6] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
    (header::ALLOW, "GET"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

const FETCH_SITE: HeaderName = HeaderName::from_static("sec-fetch-site");
const FETCH_DEST: HeaderName = HeaderName::from_static("sec-fetch-dest");

/// Why `request` is refused, if it is.
pub fn refusal(request: &Parts, token: Option<&str>) -> Option<(StatusCode, &'static str)> {
    let get = |name| request.headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let host = get(header::HOST).unwrap_or_default();
    // A foreign name that resolves to this machine is how a page gets around its origin.
    if !is_loopback(host) || request.uri.authority().is_some_and(|named| named.as_str() != host) {
        return Some((StatusCode::FORBIDDEN, "this server answers only to localhost"));
    }
    let is_foreign = |origin: &str| origin.strip_prefix("http://") != Some(host);
    // A browser sends no origin for an image, a script or a `no-cors` fetch, but says whose they are.
    // To it, another port of this machine is the same site.
    let is_of_another_page = get(FETCH_SITE).is_some_and(|it| it != "same-origin" && it != "none");
    let is_link_to_page = request.uri.path() == "/" && get(FETCH_DEST) == Some("document");
    if get(header::ORIGIN).is_some_and(is_foreign) || is_of_another_page && !is_link_to_page {
        return Some((StatusCode::FORBIDDEN, "this server answers only its own page"));
    }
    if request.method != Method::GET {
        return Some((StatusCode::METHOD_NOT_ALLOWED, "this server answers only GET"));
    }
    // Scripts and styles are the same for everyone, and a browser fetches them without the token.
    let token = token.filter(|_| !request.uri.path().starts_with("/assets/"))?;
    let pairs = serde_urlencoded::from_str(request.uri.query().unwrap_or_default());
    let pairs: Vec<(String, String)> = pairs.unwrap_or_default();
    let in_query =
        pairs.iter().filter(|(name, _)| name == "token").map(|(_, value)| value.as_str());
    let in_header = get(header::AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer "));
    let is_known = in_query.chain(in_header).any(|offered| is_same(offered, token));
    (!is_known).then_some((StatusCode::UNAUTHORIZED, "open the URL that `inspect serve` printed"))
}

/// Any port will do, since a tunnel can change it.
fn is_loopback(host: &str) -> bool {
    let name = match host.rsplit_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() => name,
        _ => host,
    };
    ["localhost", "127.0.0.1", "[::1]"].iter().any(|known| name.eq_ignore_ascii_case(known))
}

/// Takes as long wherever the two differ, so that timing does not spell the token out.
fn is_same(offered: &str, token: &str) -> bool {
    let differences = offered.bytes().zip(token.bytes()).fold(0, |seen, (a, b)| seen | (a ^ b));
    offered.len() == token.len() && differences == 0
}

pub fn random_token() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::failed(format!("no randomness: {error}")))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}
