//! The reader of Stella's stores, on stores that the tests write.

mod concurrency;
mod conformance;
mod contexts;
mod damage;
mod discovery;
mod turns;
mod versions;
mod writer;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use stella_sessions::context::Context;
use stella_sessions::model::{Depth, Session};
use stella_sessions::{Catalog, Environment, Found, Scope, SessionRef, Workspace};

use crate::home::Home;
use writer::Writer;

const STORE: &str = "shop/.stella/private/store.db";
const SESSION: &str = "ses-1700000000000-7";

fn catalog(environment: Environment) -> Catalog {
    Catalog::new(environment).with_agents(|agent| agent.name == "stella")
}

fn discover_in(environment: Environment, folder: &Path) -> Found {
    let workspace = Workspace::around(&environment, folder);
    catalog(environment).discover(&Scope::Workspace(workspace))
}

impl Home {
    /// A home whose workspace `shop` has the store that `write` fills.
    fn with_store(write: impl FnOnce(&mut Writer)) -> Self {
        let home = Self::new();
        write(&mut Writer::create(&home.path(STORE)));
        home
    }

    fn discover(&self, folder: &str) -> Found {
        discover_in(self.environment(), &self.path(folder))
    }

    fn session(&self) -> SessionRef {
        self.discover("shop").named(SESSION).unwrap().clone()
    }

    fn read(&self, depth: Depth) -> Session {
        self.session().read(depth)
    }

    /// What each call of the session was sent.
    fn contexts(&self) -> Vec<Context> {
        let (session, mut contexts) = self.session().open(Depth::Totals);
        session.calls().map(|call| contexts.rebuild(call)).collect()
    }

    fn alter(&self, sql: &str) {
        rusqlite::Connection::open(self.path(STORE)).unwrap().execute_batch(sql).unwrap();
    }
}

/// Every file under `folder`, with its bytes.
fn files_under(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| match path.is_dir() {
        true => files_under(&path),
        false => BTreeMap::from([(path.clone(), fs::read(&path).unwrap_or_default())]),
    });
    files.collect()
}

/// Asks everything that can be asked of every session, and counts the calls.
fn read_everything(found: &Found) -> usize {
    let calls = found.sessions.iter().map(|found| {
        found.last_active();
        found.any_raw(|_| false);
        let (session, mut contexts) = found.open(Depth::Full);
        session.calls().for_each(|call| drop(contexts.rebuild(call)));
        found.read(Depth::Totals).calls().count()
    });
    calls.sum()
}
