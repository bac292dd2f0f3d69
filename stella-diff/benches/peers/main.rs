//! Times `unified_diff` beside imara-diff and similar, from two strings to unified text.
//!
//! ```text
//! cargo bench -p stella-diff -- [CLASS...] [--corpus DIR] [--git REPO] [--check] [--alone]
//! ```
//!
//! Inputs are generated unless `--corpus` (a folder of `CLASS/NAME.old` and `NAME.new`) or `--git`
//! (the files modified in a repository's history) is given. `--check` compares each result with
//! similar's shortest script and with git's hunks. `--alone` leaves the peers out, for a profiler.

mod check;
mod differs;
mod generate;
mod load;

use std::error::Error;
use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use differs::Differ;

const ROUNDS: usize = 9;
/// A run that takes this long is not repeated.
const SLOW: Duration = Duration::from_millis(200);

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Pair {
    old: String,
    new: String,
}

struct Class {
    name: String,
    pairs: Vec<Pair>,
}

fn main() -> Result<()> {
    let (mut classes, mut names) = (Vec::new(), Vec::new());
    let (mut check, mut alone, mut measuring) = (false, false, false);
    let mut args = std::env::args().skip(1);
    while let Some(arg) = args.next() {
        let mut folder = || args.next().ok_or(format!("{arg} needs a folder"));
        match arg.as_str() {
            "--corpus" => classes.extend(load::corpus(Path::new(&folder()?))?),
            "--git" => classes.push(load::history(Path::new(&folder()?))?),
            "--check" => check = true,
            "--alone" => alone = true,
            "--bench" => measuring = true,
            _ => names.push(arg),
        }
    }
    // `cargo test --all-targets` starts this program too, unoptimised and without `--bench`.
    if !measuring {
        return Ok(());
    }
    if classes.is_empty() {
        report_memory();
        classes = generate::classes();
    }
    classes.retain(|class| names.is_empty() || names.contains(&class.name));
    for class in &classes {
        if check { check::report(class)? } else { report_speed(class, alone) }
    }
    Ok(())
}

fn report_speed(class: &Class, alone: bool) {
    print!("{:<20}{:>5} pairs", class.name, class.pairs.len());
    if alone {
        let times = best_times(&class.pairs, [differs::ours]);
        return println!("{:>9.3} ms", times[0] * 1e3);
    }
    let all = [differs::ours, differs::imara_histogram, differs::imara_myers, differs::similar];
    let [ours, histogram, myers, similar] = best_times(&class.pairs, all);
    println!(
        "{:>9.3} ms {:>7.2}x imara-diff {:>7.2}x similar",
        ours * 1e3,
        histogram.min(myers) / ours,
        similar / ours
    );
}

/// For each differ, the sum in seconds of its best time on each pair. They take turns, so that a
/// busy spell hits all alike.
fn best_times<const N: usize>(pairs: &[Pair], differs: [Differ; N]) -> [f64; N] {
    let mut sums = [0.0; N];
    for pair in pairs {
        let mut best = [Duration::MAX; N];
        for (round, turn) in (0..ROUNDS).flat_map(|round| (0..N).map(move |turn| (round, turn))) {
            if round == 0 || best[turn] < SLOW {
                best[turn] = time(differs[turn], pair).min(best[turn]);
            }
        }
        sums.iter_mut().zip(best).for_each(|(sum, best)| *sum += best.as_secs_f64());
    }
    sums
}

/// The lesser of two clocks: the thread's leaves out other programs' turns, and the wall's is
/// cheap enough to read around a run of a few microseconds.
fn time(differ: Differ, pair: &Pair) -> Duration {
    let (used, start) = (thread_time(), Instant::now());
    black_box(differ(black_box(&pair.old), black_box(&pair.new)));
    let wall = start.elapsed();
    thread_time().zip(used).map_or(wall, |(after, before)| wall.min(after - before))
}

#[cfg(unix)]
fn thread_time() -> Option<Duration> {
    rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime).try_into().ok()
}

#[cfg(not(unix))]
fn thread_time() -> Option<Duration> {
    None
}

/// Runs first, since a process's peak never falls. Only Linux tells the peak.
fn report_memory() {
    let time = time(differs::ours, &generate::unrelated(100_000, 256));
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("unknown");
    println!("100,000 unrelated lines a side: {time:.0?}, peak of the process {}", peak.trim());
}
