//! A temporary home. Each agent's tests add their own ways to fill it.

use std::fs;
use std::path::{Path, PathBuf};

use stella_sessions::{Catalog, Environment, Scope, SessionRef};
use tempfile::TempDir;

use super::Processes;

pub struct Home(pub TempDir);

impl Home {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Writes a file under the home, and returns its path.
    pub fn write(&self, file: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// The home, on a machine where every process is gone.
    pub fn environment(&self) -> Environment {
        Environment::at(self.path()).with_probe(Processes::default())
    }

    pub fn catalog(&self) -> Catalog {
        Catalog::new(self.environment())
    }

    pub fn find(&self, id: &str) -> SessionRef {
        self.catalog().discover(&Scope::All).named(id).unwrap().clone()
    }
}
