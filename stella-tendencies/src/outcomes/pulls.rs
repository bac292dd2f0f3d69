//! Pull requests, as sessions record them and as a forge lists them.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use stella_sessions::model::{Session, ToolCall, ToolKind};
use stella_sessions::shell::{Command, Script};

/// A pull request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PullRequest {
    /// Its number.
    pub number: Option<u64>,
    /// Where it is.
    pub url: Option<String>,
    /// Its title.
    pub title: Option<String>,
    /// How it stands, such as `open`, `merged` or `closed`.
    pub state: Option<String>,
    /// How its checks stand, such as `passing`, `failing` or `pending`.
    pub checks: Option<String>,
}

/// The output of `gh pr list --json`. Every field is optional.
#[derive(Clone, Debug, Default)]
pub struct Pulls {
    pulls: Vec<PullRequest>,
    by_commit: HashMap<String, Vec<usize>>,
}

/// Why a text is not a list of [`Pulls`].
#[derive(Debug, thiserror::Error)]
#[error("it is not the output of `gh pr list --json`: {0}")]
pub struct PullsError(String);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    number: Option<u64>,
    url: Option<String>,
    title: Option<String>,
    state: Option<String>,
    commits: Option<Vec<Commit>>,
    merge_commit: Option<Commit>,
    head_ref_oid: Option<String>,
    status_check_rollup: Option<Vec<Check>>,
}

#[derive(Deserialize)]
struct Commit {
    oid: String,
}

/// A check run has a conclusion once it has ended, and a commit status has a state.
#[derive(Deserialize)]
struct Check {
    conclusion: Option<String>,
    state: Option<String>,
}

impl Pulls {
    /// Reads the list.
    ///
    /// # Errors
    ///
    /// If it is not a JSON array of pull requests.
    pub fn parse(json: &str) -> Result<Self, PullsError> {
        let listed: Vec<Listed> = serde_json::from_str(json.trim_start_matches('\u{feff}'))
            .map_err(|error| PullsError(error.to_string()))?;
        let mut all = Self::default();
        for (index, pull) in listed.into_iter().enumerate() {
            let commits = pull.commits.into_iter().flatten().chain(pull.merge_commit);
            for sha in commits.map(|commit| commit.oid).chain(pull.head_ref_oid) {
                all.by_commit.entry(sha).or_default().push(index);
            }
            all.pulls.push(PullRequest {
                number: pull.number,
                url: pull.url,
                title: pull.title,
                state: pull.state.map(|state| state.to_lowercase()),
                checks: summary(&pull.status_check_rollup.unwrap_or_default()).map(String::from),
            });
        }
        Ok(all)
    }

    pub(super) fn with_commit(&self, sha: &str) -> impl Iterator<Item = PullRequest> {
        self.by_commit.get(sha).into_iter().flatten().map(|&index| self.pulls[index].clone())
    }

    /// Replaces what a session recorded with what the list says, if it has that pull request.
    pub(super) fn update(&self, recorded: &mut PullRequest) {
        let is_same = |listed: &&PullRequest| match &listed.url {
            Some(_) => listed.url == recorded.url,
            None => listed.number.is_some() && listed.number == recorded.number,
        };
        if let Some(listed) = self.pulls.iter().find(is_same) {
            recorded.clone_from(listed);
        }
    }
}

fn summary(checks: &[Check]) -> Option<&'static str> {
    let rank = |check: &Check| match check.conclusion.as_deref().or(check.state.as_deref()) {
        Some("SUCCESS" | "NEUTRAL" | "SKIPPED") => (0, "passing"),
        None | Some("" | "PENDING" | "EXPECTED") => (1, "pending"),
        Some(_) => (2, "failing"),
    };
    checks.iter().map(rank).max().map(|(_, word)| word)
}

/// The pull requests of `session`, by the number of the turn that opened or last followed them.
pub(super) fn of_turns(session: &Session) -> HashMap<u32, Vec<PullRequest>> {
    let mut by_url: HashMap<&str, (u32, PullRequest)> = HashMap::new();
    for turn in session.own_turns() {
        for url in turn.own_events().filter_map(|event| opened_by(event.tool()?)) {
            let number = url.rsplit('/').next().and_then(|number| number.parse().ok());
            let pull = PullRequest { number, url: Some(url.to_owned()), ..PullRequest::default() };
            by_url.entry(url).or_insert((turn.number, pull));
        }
    }
    for recorded in &session.residue.pull_requests {
        let mut turns = session.own_turns().rev();
        let then =
            turns.find(|t| recorded.updated_at.is_none() || t.started_at <= recorded.updated_at);
        let Some(turn) = then.or(session.own_turns().next()) else { continue };
        let (_, pull) =
            by_url.entry(&recorded.url).or_insert((turn.number, PullRequest::default()));
        (pull.number, pull.url) = (pull.number.or(recorded.number), Some(recorded.url.clone()));
        (pull.state, pull.checks) = (recorded.status.clone(), recorded.ci_status.clone());
    }
    let mut by_turn: HashMap<u32, Vec<PullRequest>> = HashMap::new();
    by_url.into_values().for_each(|(turn, pull)| by_turn.entry(turn).or_default().push(pull));
    by_turn
}

/// The address that `gh pr create` printed on a line of its own.
fn opened_by(tool: &ToolCall) -> Option<&str> {
    let line = tool.subject.as_str();
    let creates = |command: &Command| {
        command.program() == "gh"
            && command.arguments().get(..2).is_some_and(|w| w == ["pr", "create"])
    };
    if tool.kind != ToolKind::Shell || !line.contains("pr create") {
        return None;
    }
    let is_pull = |line: &&str| {
        line.starts_with("https://")
            && line.rsplit_once("/pull/").is_some_and(|(_, number)| number.parse::<u64>().is_ok())
    };
    let url = tool.output.as_str().lines().map(str::trim).find(is_pull)?;
    Script::parse(line).commands().iter().any(creates).then_some(url)
}
