//! A home folder to put Stella's files in.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use stella_sessions::Environment;
use tempfile::TempDir;

use crate::support::Processes;

pub struct Home(TempDir);

impl Home {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, within: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(Path::new(within))
    }

    pub fn write(&self, file: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), content).unwrap();
    }

    pub fn register(&self, record: &Value) {
        let id = record["id"].as_str().unwrap();
        self.write(&format!(".stella/sessions/{id}.json"), record.to_string());
    }

    /// The home, on a machine where every process is gone.
    pub fn environment(&self) -> Environment {
        Environment::at(&self.0).with_probe(Processes::default())
    }
}
