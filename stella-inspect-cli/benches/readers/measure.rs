//! Timing a command beside ripgrep, and finding its peak memory.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use serde::Deserialize;

use crate::Result;
use crate::generate::{ABSENT_WORD, Totals};

/// `inspect` on one home, and the records in it that ripgrep passes over.
#[derive(Clone)]
pub struct Subject<'a> {
    pub inspect: &'a Path,
    pub home: &'a Path,
    pub records: Vec<PathBuf>,
    pub runs: usize,
    /// A file to give it on standard input.
    pub input: Option<&'a Path>,
}

impl Subject<'_> {
    fn inspect(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.inspect);
        command.current_dir(self.home).args(arguments).arg("--home").arg(self.home);
        command
    }

    fn input(&self) -> Result<Stdio> {
        Ok(self.input.map(File::open).transpose()?.map_or_else(Stdio::null, Stdio::from))
    }

    fn ripgrep(&self) -> Command {
        let mut command = Command::new("rg");
        // Without `--text` it leaves a database at the first zero byte.
        command.args(["-c", "--no-ignore", "--hidden", "--text", ABSENT_WORD]).args(&self.records);
        command
    }

    /// What `inspect usage --all` counts.
    pub fn totals(&self) -> Result<Totals> {
        #[derive(Deserialize)]
        struct Reply {
            totals: Totals,
        }
        let mut usage = self.inspect(&["usage", "--all", "--format", "json"]);
        Ok(serde_json::from_slice::<Reply>(&usage.stderr(Stdio::inherit()).output()?.stdout)?
            .totals)
    }

    /// Runs ripgrep and the command in turn, so that a busy spell hits both, and prints medians.
    /// Gives the command's, in seconds.
    pub fn report(&self, arguments: &[&str]) -> Result<f64> {
        let peak = peak_megabytes(&self.inspect(arguments), self.input()?);
        let mut pairs = Vec::new();
        for _ in 0..self.runs {
            let mut inspect = self.inspect(arguments);
            inspect.stdin(self.input()?);
            // ripgrep exits with 1 when it finds nothing.
            pairs.push((seconds(self.ripgrep(), 1)?, seconds(inspect, 0)?));
        }
        let median = |figure: fn(&(f64, f64)) -> f64| {
            let mut figures: Vec<_> = pairs.iter().map(figure).collect();
            figures.sort_by(f64::total_cmp);
            figures[figures.len() / 2]
        };
        println!(
            "  {:<40}{:>7.0} ms  rg {:>4.0} ms {:>7.2}x {:>6} MB",
            arguments.join(" "),
            median(|(_, ours)| ours * 1e3),
            median(|(floor, _)| floor * 1e3),
            median(|(floor, ours)| ours / floor),
            peak.map_or("?".to_owned(), |peak| peak.to_string()),
        );
        Ok(median(|(_, ours)| *ours))
    }
}

/// The bytes in these files and folders.
pub fn size(paths: &[PathBuf]) -> Result<u64> {
    let of_one = |path: &PathBuf| match path.read_dir() {
        Ok(entries) => size(&entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?),
        Err(_) => Ok(path.metadata()?.len()),
    };
    paths.iter().map(of_one).sum()
}

fn seconds(mut command: Command, exit_code: i32) -> Result<f64> {
    let start = Instant::now();
    let output = command.stdout(Stdio::null()).output();
    let elapsed = start.elapsed();
    let output = output.map_err(|error| format!("{command:?}: {error}"))?;
    if output.status.code() != Some(exit_code) {
        return Err(format!("{command:?}: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(elapsed.as_secs_f64())
}

/// The peak resident memory of one run, if GNU time is there to tell it.
fn peak_megabytes(command: &Command, input: Stdio) -> Option<u64> {
    let mut time = Command::new("time");
    time.args(["-f", "%M"]).arg(command.get_program()).args(command.get_args()).stdin(input);
    let output =
        time.current_dir(command.get_current_dir()?).stdout(Stdio::null()).output().ok()?;
    let kibibytes: u64 = String::from_utf8_lossy(&output.stderr).lines().last()?.parse().ok()?;
    Some((kibibytes * 1024).div_ceil(1_000_000))
}
