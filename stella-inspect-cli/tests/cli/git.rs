//! Real git, cut off from every configuration and from the clock.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

/// A git that runs in `folder`, at a fixed time.
pub fn command(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(folder);
    git.env("GIT_CONFIG_NOSYSTEM", "1");
    git.args(["-c", "user.name=Dev", "-c", "user.email=dev@example.com"]);
    git.args(["-c", "safe.directory=*", "-c", "maintenance.auto=false"]);
    dated(git, "2020-01-01T00:00:00Z")
}

pub fn dated(mut git: Command, date: &str) -> Command {
    git.envs([("GIT_AUTHOR_DATE", date), ("GIT_COMMITTER_DATE", date)]);
    git
}

/// What a git that must succeed prints, given `input`.
pub fn feed(git: &mut Command, input: &[u8]) -> Vec<u8> {
    let piped = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{git:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// As [`feed`], with no input and as trimmed text.
pub fn text(git: &mut Command) -> String {
    String::from_utf8(feed(git, b"")).unwrap().trim_end().to_owned()
}

pub fn run(folder: &Path, args: &[&str]) -> String {
    text(command(folder).args(args))
}
