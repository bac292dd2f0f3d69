//! A recording of a real agent, and the truth that was measured beside it.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use stella_sessions::{Catalog, Environment};
use tempfile::TempDir;

use super::{Processes, Totals};

/// A recording, unpacked into a folder of its own.
pub struct Fixture {
    /// Its name, such as `claude-code/older/2.0.77`.
    pub name: String,
    expected: PathBuf,
    home: TempDir,
}

impl Fixture {
    /// Unpacks the recording of this name from the folder that `INSPECT_FIXTURES` names.
    pub fn unpack(name: &str) -> Self {
        let all = std::env::var_os("INSPECT_FIXTURES");
        let folder = Path::new(&all.expect("INSPECT_FIXTURES names the recordings")).join(name);
        let home = tempfile::tempdir().unwrap();
        let archive = File::open(folder.join("home.tar.gz")).unwrap();
        tar::Archive::new(GzDecoder::new(archive)).unpack(&home).unwrap();
        Self { name: name.to_owned(), expected: folder.join("expected"), home }
    }

    /// The unpacked home folder.
    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// A catalog of that home, on a machine where every recorded process is gone.
    pub fn catalog(&self) -> Catalog {
        Catalog::new(Environment::at(self.home()).with_probe(Processes::default()))
    }

    /// The path of a file of the truth, such as `diffs/edits-1.diff`.
    pub fn expected(&self, file: &str) -> PathBuf {
        self.expected.join(file)
    }

    /// A JSON file of the truth.
    pub fn expected_json<T: DeserializeOwned>(&self, file: &str) -> T {
        serde_json::from_slice(&fs::read(self.expected(file)).unwrap()).unwrap()
    }

    /// Every request that the server got.
    pub fn ledger(&self) -> Vec<Request> {
        json_lines(File::open(self.expected("ledger.jsonl")).unwrap()).collect()
    }

    /// The messages as they were sent, by the ledger's hashes of them.
    pub fn messages(&self) -> HashMap<String, Value> {
        #[derive(Deserialize)]
        struct Entry {
            hash: String,
            message: Value,
        }
        let file = GzDecoder::new(File::open(self.expected("messages.jsonl.gz")).unwrap());
        json_lines(file).map(|entry: Entry| (entry.hash, entry.message)).collect()
    }

    /// What the person did, in order.
    pub fn turns(&self) -> Vec<Action> {
        self.expected_json("turns.json")
    }

    /// The usage that is on disk, which is what a reader must report.
    pub fn totals(&self) -> Totals {
        Totals::on_disk(&self.expected_json("totals.json"))
    }
}

fn json_lines<T: DeserializeOwned>(file: impl Read) -> impl Iterator<Item = T> {
    BufReader::new(file).lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap())
}

/// One request in the server's ledger.
#[derive(Debug, Deserialize)]
pub struct Request {
    pub n: u32,
    /// The name of the [`Action`] that it belongs to.
    pub turn: Option<String>,
    pub session: Option<String>,
    /// `main`, `sub`, `compact` or `side`.
    pub kind: String,
    pub model: Option<String>,
    pub status: Option<u16>,
    /// `completed`, `http_error`, `cut` or `stalled`.
    pub outcome: String,
    pub response_id: Option<String>,
    #[serde(default)]
    pub usage_on_disk: bool,
    pub tokens: Option<HashMap<String, Value>>,
    pub request: Sent,
}

impl Request {
    /// Whether it is a completed call of the main agent or of a sub-agent.
    pub fn is_completed_work(&self) -> bool {
        self.outcome == "completed" && matches!(&*self.kind, "main" | "sub")
    }
}

/// What a request held. The hashes are keys of [`Fixture::messages`].
#[derive(Debug, Deserialize)]
pub struct Sent {
    pub system: Option<String>,
    #[serde(default)]
    pub tools: Vec<String>,
    #[serde(default)]
    pub messages: Vec<String>,
}

/// One thing that the person did.
#[derive(Debug, Deserialize)]
pub struct Action {
    /// Its name, such as `edits-1`.
    pub turn: String,
    pub session: Option<String>,
    pub prompt: Option<String>,
}
