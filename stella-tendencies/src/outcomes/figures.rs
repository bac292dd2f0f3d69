//! The counts of a row.

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::Timestamp;
use serde::Serialize;

use super::{Part, PullRequest};
use crate::spend::spend_keys;
use crate::{Spend, Usd, signals};

/// What some turns cost, and what came of them. A count that cannot be traced is `None`.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Figures {
    /// The tokens and the cost. It is `None` for a file, and for sessions that record no usage.
    #[serde(flatten, serialize_with = "spend_keys")]
    pub spend: Option<Spend>,
    /// The sessions.
    pub sessions: u64,
    /// Those with no recorded edit and no commit. Their cost is in neither ratio.
    pub sessions_without_changes: u64,
    /// The turns.
    pub turns: u64,
    /// The tool calls.
    pub tool_calls: Option<u64>,
    /// Those that failed or were denied.
    pub tool_errors: Option<u64>,
    /// The calls of editing tools that succeeded, once for each file.
    pub edits: Option<u64>,
    /// Those that failed.
    pub failed_edits: Option<u64>,
    /// How many times a session [reworked](signals::Options) a file.
    pub reworks: Option<u64>,
    /// The lines that the turns' recorded edits added.
    pub lines_written: Option<u64>,
    /// Those that the workspace holds now. They are matched by text, so this is an estimate.
    pub lines_surviving: Option<u64>,
    /// Whether some turn's lines are not recorded, or its files are gone with their workspace.
    pub lines_are_lower_bounds: bool,
    /// The linked commits that a ref still leads to.
    pub commits: Option<u64>,
    /// Those that only their time links.
    pub commits_by_time_only: Option<u64>,
    /// Those that were reverted.
    pub reverted: Option<u64>,
    /// Whether some session has no repository to look in.
    pub commits_are_lower_bounds: bool,
    /// The pull requests that the turns opened or followed, or that hold their commits.
    pub pull_requests: Vec<PullRequest>,
    /// The cost of the sessions that changed something and have a repository, over the commits.
    pub cost_per_commit_usd: Option<f64>,
    /// The cost of the sessions whose lines could be traced, over the surviving lines.
    pub cost_per_surviving_line_usd: Option<f64>,
}

impl Figures {
    pub(super) fn of(parts: &[Part<'_>], rework: &signals::Options) -> Self {
        let mut spend = Spend::default();
        parts.iter().for_each(|part| spend.merge(&part.spend));
        let turns = || parts.iter().filter(|part| part.leads);
        let files = || parts.iter().flat_map(|part| &part.files);
        let sessions = |is_wanted: &dyn Fn(&Part<'_>) -> bool| -> HashSet<&str> {
            turns().filter(|part| is_wanted(part)).map(|part| part.session.as_str()).collect()
        };
        let all = sessions(&|_| true);
        let changing =
            sessions(&|part| part.changed_files().next().is_some() || !part.commits.is_empty());
        let traced =
            sessions(&|part| part.changed_files().any(|file| file.lines_surviving.is_some()));

        let knows_files = turns().any(|part| part.records_files) || files().next().is_some();
        let of_files = |count: usize| knows_files.then_some(count as u64);
        // With no file changed the sum is 0, and with only untraced ones it is unknown.
        let sum = |counts: Vec<Option<u64>>| match counts.is_empty() {
            true => of_files(0),
            false => counts.into_iter().flatten().reduce(u64::saturating_add),
        };
        let lines_surviving = sum(files().map(|file| file.lines_surviving).collect());

        let standing = parts.iter().flat_map(|part| &part.commits).filter(|c| c.reachable);
        let standing: HashMap<&str, _> = standing.map(|c| (c.sha.as_str(), c)).collect();
        let knows_commits = turns().any(|part| part.has_repository);
        let of_commits = |count: usize| knows_commits.then_some(count as u64);
        let commits = of_commits(standing.len());

        let pulls = parts.iter().flat_map(|part| &part.pulls);
        let pulls: BTreeMap<_, _> = pulls.map(|pull| ((pull.number, &pull.url), pull)).collect();
        let ratio = |count: Option<u64>, is_wanted: &dyn Fn(&Part<'_>) -> bool| {
            let costs = parts
                .iter()
                .filter(|part| is_wanted(part) && part.spend.cost_source.is_some())
                .map(|p| p.spend.cost_usd());
            let cost: Usd = costs.flatten().reduce(|a, b| a + b)?;
            Some(cost.dollars() / count.filter(|&count| count > 0)? as f64)
        };
        Self {
            spend: Some(spend)
                .filter(|spend| spend.cost_source.is_some() || !spend.records_incomplete),
            sessions: parts.iter().map(|part| &part.session).collect::<HashSet<_>>().len() as u64,
            sessions_without_changes: (all.len() - changing.len()) as u64,
            turns: turns().count() as u64,
            tool_calls: turns().filter_map(|part| Some(part.tools?.0)).reduce(u64::saturating_add),
            tool_errors: turns().filter_map(|part| Some(part.tools?.1)).reduce(u64::saturating_add),
            edits: of_files(files().map(|file| file.edits.len()).sum()),
            failed_edits: knows_files.then(|| files().map(|file| file.failed_edits).sum()),
            reworks: of_files(reworks(parts, rework)),
            lines_written: sum(files().map(|file| file.lines_written).collect()),
            lines_surviving,
            lines_are_lower_bounds: turns().any(|part| !part.records_files)
                || files().any(|file| file.lines_surviving.is_none()),
            commits,
            commits_by_time_only: of_commits(standing.values().filter(|c| c.by_time_only).count()),
            reverted: of_commits(standing.values().filter(|c| c.reverted).count()),
            commits_are_lower_bounds: knows_commits && turns().any(|part| !part.has_repository),
            pull_requests: pulls.into_values().cloned().collect(),
            cost_per_commit_usd: ratio(commits, &|part| {
                part.has_repository && changing.contains(part.session.as_str())
            }),
            cost_per_surviving_line_usd: ratio(lines_surviving, &|part| {
                traced.contains(part.session.as_str())
            }),
        }
    }
}

/// The pairs of a session and a file that have a long enough run of edits.
fn reworks(parts: &[Part<'_>], options: &signals::Options) -> usize {
    let mut edits: HashMap<(&str, &str), Vec<Option<Timestamp>>> = HashMap::new();
    for file in parts.iter().flat_map(|part| &part.files) {
        edits.entry((&file.address.session, &file.path)).or_default().extend(&file.edits);
    }
    edits.values_mut().for_each(|times| times.sort_unstable());
    let is_close = |a: &Option<Timestamp>, b: &Option<Timestamp>| {
        a.zip(*b).is_none_or(|(a, b)| b.duration_since(a) <= options.rework_gap)
    };
    let is_long = |run: &[Option<Timestamp>]| run.len() as u64 >= options.rework_edits;
    edits.values().filter(|times| times.chunk_by(is_close).any(is_long)).count()
}
