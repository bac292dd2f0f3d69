//! Accepting connections, and ending those that stall.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;

use super::Site;

/// How long a connection may take to send the head of its next request.
const PATIENCE: Duration = Duration::from_secs(10);
/// How long to wait after failing to accept one, as when too many files are open.
const PAUSE: Duration = Duration::from_millis(100);

/// Answers requests for ever. When a client closes its connection, hyper drops the future of its
/// answer, and that stops the work.
pub async fn serve(listener: TcpListener, site: Arc<Site>) -> ! {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(PAUSE).await;
            continue;
        };
        let site = Arc::clone(&site);
        let service = service_fn(move |request: hyper::Request<_>| {
            let (site, (head, _)) = (Arc::clone(&site), request.into_parts());
            async { Ok::<_, Infallible>(super::respond(site, head).await) }
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(PATIENCE);
        // A connection's error concerns only its own client.
        tokio::spawn(http.serve_connection(TokioIo::new(stream), service));
    }
}
