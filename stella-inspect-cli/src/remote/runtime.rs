//! Running a server, and its questions beside it.

use stella_sessions::Stop;
use tokio::sync::Semaphore;

use crate::error::{Error, Result};

/// More questions than this wait their turn, without holding a thread. Each already reads on every
/// core.
static TURNS: Semaphore = Semaphore::const_new(4);

/// Runs a server until it ends.
pub fn block_on(server: impl Future<Output = Result<()>>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let ended = runtime.block_on(server);
    runtime.shutdown_background();
    ended
}

/// Runs `work`, which reads files, without holding up the server. Dropping the future stops it.
pub async fn unblocked<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let unanswered = |why: &dyn std::error::Error| {
        Error::failed(format!("the question was not answered: {why}"))
    };
    let turn = TURNS.acquire().await.map_err(|why| unanswered(&why))?;
    let waiting = StopOnDrop(Stop::new());
    let stop = waiting.0.clone();
    let finished = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        stop.run(work)
    });
    finished.await.map_err(|why| unanswered(&why))?.map_err(|why| unanswered(&why))?
}

struct StopOnDrop(Stop);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.request();
    }
}
