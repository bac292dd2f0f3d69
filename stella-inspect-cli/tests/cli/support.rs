//! A home to run `inspect` on, cut off from the real one.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::{fmt, fs};

use serde_json::{Value, json};
use tempfile::TempDir;

/// A temporary home with a workspace `shop`, which records spell `/home/dev/shop`.
pub struct Home {
    _folder: TempDir,
    pub path: PathBuf,
}

impl Home {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().canonicalize().unwrap();
        fs::create_dir(path.join("shop")).unwrap();
        Self { _folder: folder, path }
    }

    /// A fresh copy of a recording, such as `claude-code/older/2.0.77`.
    pub fn recording(name: &str) -> Self {
        let home = Self::new();
        let archive = fs::File::open(fixture(name).join("home.tar.gz")).unwrap();
        tar::Archive::new(flate2::read::GzDecoder::new(archive)).unpack(&home.path).unwrap();
        home
    }

    /// Writes a file under the home, and returns its path.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// `inspect --home HOME` in the workspace, with a fixed zone and width and nothing else set.
    pub fn command(&self) -> Command {
        self.command_of(Path::new(env!("CARGO_BIN_EXE_inspect")))
    }

    /// As [`command`](Self::command), for a copy of the program.
    pub fn command_of(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs([("TZ", "UTC"), ("COLUMNS", "100")]);
        command.current_dir(self.path.join("shop")).arg("--home").arg(&self.path);
        command
    }

    pub fn run(&self, args: &[&str]) -> Run {
        self.finish(self.command().args(args))
    }

    /// Runs a [command](Self::command) that the test has adjusted.
    pub fn finish(&self, command: &mut Command) -> Run {
        let output = command.output().unwrap();
        let home = self.path.to_str().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).replace(home, "$HOME");
        let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
        Run { stdout, stderr, code: output.status.code(), bytes: output.stdout }
    }

    /// The JSON reply of a command that must succeed.
    pub fn json(&self, args: &[&str]) -> Value {
        let run = self.finish(self.command().args(["--format", "json"]).args(args));
        assert_eq!(run.code, Some(0), "inspect {args:?}: {}", run.stderr);
        serde_json::from_slice(&run.bytes).unwrap()
    }
}

/// What a run printed, with the home's path as `$HOME`. It displays like a terminal session.
pub struct Run {
    pub stdout: String,
    pub stderr: String,
    pub code: Option<i32>,
    /// Standard output as it was.
    pub bytes: Vec<u8>,
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.stdout)?;
        if !self.stderr.is_empty() {
            write!(f, "--- stderr\n{}", self.stderr)?;
        }
        match self.code {
            Some(0) => Ok(()),
            code => write!(f, "--- exit {}", code.unwrap_or(-1)),
        }
    }
}

/// Every recording of a real agent.
pub const RECORDINGS: [&str; 9] = [
    "stella",
    "claude-code",
    "claude-code/older/2.1.112",
    "claude-code/older/2.0.77",
    "claude-code/older/1.0.128",
    "codex",
    "codex/older/0.140.0",
    "codex/older/0.63.0",
    "gemini-cli",
];

/// The folder of a recording.
pub fn fixture(name: &str) -> PathBuf {
    let fixtures = std::env::var_os("INSPECT_FIXTURES").expect("INSPECT_FIXTURES is not set");
    Path::new(&fixtures).join(name)
}

/// A file of the truth about a recording, decompressed if it is stored so.
pub fn expected_text(name: &str, file: &str) -> String {
    let path = fixture(name).join("expected").join(file);
    fs::read_to_string(&path).unwrap_or_else(|_| {
        let packed = fs::File::open(format!("{}.gz", path.display())).unwrap();
        std::io::read_to_string(flate2::read::GzDecoder::new(packed)).unwrap()
    })
}

/// As [`expected_text`], parsed.
pub fn expected(name: &str, file: &str) -> Value {
    serde_json::from_str(&expected_text(name, file)).unwrap()
}

/// As [`expected`], for a file with one value to a line.
pub fn expected_lines(name: &str, file: &str) -> Vec<Value> {
    expected_text(name, file).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The items of a JSON array.
pub fn items(array: &Value) -> &[Value] {
    array.as_array().unwrap()
}

/// The text of a JSON string.
pub fn text(string: &Value) -> &str {
    string.as_str().unwrap()
}

/// A running `inspect`, which ends with the test.
pub struct Running(Child, BufReader<ChildStdout>);

impl Running {
    pub fn start(home: &Home, args: &[&str]) -> Self {
        let mut command = home.command();
        let mut child =
            command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        Self(child, output)
    }

    /// Its output, up to and with the next line that holds `end`.
    pub fn until(&mut self, end: &str) -> String {
        let mut text = String::new();
        while !text.contains(end) {
            assert_ne!(self.1.read_line(&mut text).unwrap(), 0, "{text}");
        }
        text
    }

    pub fn send(&mut self, message: &Value) {
        writeln!(self.0.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    pub fn rpc(&mut self, method: &str, params: Value) -> Value {
        self.send(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        let mut reply: Value = serde_json::from_str(&self.until("\n")).unwrap();
        assert_eq!(reply["id"], 1, "{reply}");
        reply["result"].take()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}
