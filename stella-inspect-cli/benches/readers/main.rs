//! Times `inspect`, as a whole process, beside ripgrep's pass over the same records.
//!
//! It needs `rg` and `git`, and GNU `time` for the peaks of memory. For its options, run
//! `cargo bench -p stella-inspect-cli --bench readers -- --help`.

mod generate;
mod growth;
mod measure;

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use clap::{Parser, ValueEnum};
use generate::{ABSENT_WORD, Agent, COMMON_WORD, RARE_WORD, SHOP, SITE, Totals};
use measure::{Subject, size};
use stella_sessions::{Catalog, Environment, Scope};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

/// Times `inspect` on a home of many sessions, then on one long session of each agent.
#[derive(Parser)]
struct Options {
    /// Only the home of many sessions
    #[arg(long, conflicts_with = "long")]
    many: bool,
    /// Only the long sessions of these agents
    #[arg(long, num_args = 1..)]
    long: Vec<Agent>,
    /// Only how commands grow with the records
    #[arg(long, conflicts_with_all = ["many", "long", "home"])]
    growth: bool,
    /// Multiplies the number of sessions, and a long session's turns
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// Never compact a long session. Stella's store then grows with the square of its turns
    #[arg(long)]
    never_compact: bool,
    /// Measure this home instead of generated ones
    #[arg(long, conflicts_with = "long")]
    home: Option<PathBuf>,
    /// A workspace of that home
    #[arg(long, requires = "home")]
    workspace: Vec<String>,
    /// Keep the generated homes in this folder, and use those that are there
    #[arg(long)]
    keep: Option<PathBuf>,
    /// How often to run each command
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// The program to measure
    #[arg(long, default_value = env!("CARGO_BIN_EXE_inspect"))]
    inspect: PathBuf,
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result {
    // `cargo test --all-targets` starts this program too, unoptimised and without `--bench`.
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let options = Options::parse();
    if let Some(home) = &options.home {
        let home = home.canonicalize()?;
        let subject = options.subject(&home, &[".claude", ".codex"]);
        println!("{}: {:?}", home.display(), subject.totals()?);
        return many_sessions(&subject, &options.workspace);
    }
    if options.growth {
        return growth::report(&options);
    }
    if options.long.is_empty() {
        let generate = |home: &Path| generate::many_sessions(home, options.scale);
        options.with_home("many", &[".claude", ".codex"], generate, |subject| {
            many_sessions(subject, &[SITE, SHOP].map(str::to_owned))
        })?;
    }
    let is_wanted =
        |agent: &&Agent| !options.many && (options.long.is_empty() || options.long.contains(agent));
    for &agent in Agent::value_variants().iter().filter(is_wanted) {
        let (name, records) = (agent.name(), agent.records());
        let name = if options.never_compact { name + "-uncompacted" } else { name };
        let generate = |home: &Path| {
            generate::long_session(home, agent, options.scale, !options.never_compact)
        };
        options.with_home(&name, &[&records], generate, |subject| long_session(subject, agent))?;
    }
    Ok(())
}

impl Options {
    fn subject<'a>(&'a self, home: &'a Path, records: &[&str]) -> Subject<'a> {
        let records = records.iter().map(|folder| home.join(folder)).filter(|path| path.exists());
        Subject {
            inspect: &self.inspect,
            home,
            records: records.collect(),
            runs: self.runs.into(),
            input: None,
        }
    }

    /// Generates a home unless it was kept, checks what `inspect` counts in it, and measures.
    fn with_home<T>(
        &self,
        name: &str,
        records: &[&str],
        generate: impl Fn(&Path) -> Result<Totals>,
        measure: impl Fn(&Subject<'_>) -> Result<T>,
    ) -> Result<T> {
        let temporary = tempfile::tempdir()?;
        let folder = self.keep.as_deref().unwrap_or(temporary.path());
        let home = std::path::absolute(folder.join(format!("{name}-x{}", self.scale)))?;
        let truth = home.join("totals.json");
        if !truth.exists() {
            fs::write(&truth, serde_json::to_vec(&generate(&home)?)?)?;
        }
        let expected: Totals = serde_json::from_slice(&fs::read(truth)?)?;
        let subject = self.subject(&home, records);
        let counted = subject.totals()?;
        if counted != expected {
            return Err(format!("{name}: inspect counts {counted:?}, not {expected:?}").into());
        }
        let bytes = size(&subject.records)?;
        println!("{name}: {} MB, {} calls", bytes / 1_000_000, expected.calls);
        measure(&subject)
    }
}

fn many_sessions(subject: &Subject<'_>, workspaces: &[String]) -> Result {
    subject.report(&["usage", "--all"])?;
    subject.report(&["sessions", "--all", "--limit", "0"])?;
    for word in [ABSENT_WORD, RARE_WORD, COMMON_WORD] {
        subject.report(&["search", "--all", word])?;
    }
    for command in ["tools", "cache", "waste", "limits"] {
        subject.report(&[command, "--all"])?;
    }
    subject.report(&["tokens", "--cost", "--all"])?;
    subject.report(&["find", "--all", RARE_WORD, COMMON_WORD])?;

    // The first run writes everything, and the timed ones find that there already.
    let scratch = tempfile::tempdir()?;
    let [archive, tables, traces] =
        ["archive", "tables", "traces"].map(|name| scratch.path().join(name).display().to_string());
    subject.report(&["archive", "--all", &archive])?;
    subject.report(&["export", "--all", "--as", "tables", &tables])?;
    subject.report(&["export", "--all", "--as", "otlp", &traces])?;
    subject.report(&["mark", "--all"])?;
    for workspace in workspaces {
        for command in [&[][..], &["sessions"], &["--diff"]] {
            subject.report(&[command, &["-C", workspace]].concat())?;
        }
    }
    Ok(())
}

fn long_session(subject: &Subject<'_>, agent: Agent) -> Result {
    let file = generate::file_path(1);
    let mut commands = vec![
        vec!["usage"],
        vec!["--diff"],
        vec!["last"],
        vec!["last:last"],
        vec!["digest"],
        vec!["cache"],
        vec!["search", RARE_WORD],
        vec!["search", COMMON_WORD],
        vec!["--diff", "--stat"],
        vec!["tokens"],
        vec!["waste"],
        vec!["log"],
    ];
    // Astra records no changes to files.
    if agent != Agent::Astra {
        commands.extend([
            vec!["changes"],
            vec!["changes", "last"],
            vec!["blame", &file],
            vec!["outcomes"],
        ]);
    }
    for command in commands {
        subject.report(&[&command, &["-C", SHOP][..]].concat())?;
    }
    if agent == Agent::Claude {
        status_line(subject)?;
    }
    Ok(())
}

/// Times the status line of the home's only session.
fn status_line(subject: &Subject<'_>) -> Result {
    let found = Catalog::new(Environment::at(subject.home)).discover(&Scope::All);
    let transcript = found.sessions.first().and_then(|session| session.files().first());
    let input = tempfile::NamedTempFile::new()?;
    fs::write(&input, serde_json::json!({"transcript_path": transcript}).to_string())?;
    Subject { input: Some(input.path()), ..subject.clone() }.report(&["statusline"]).map(drop)
}
