//! Ranking sessions by some words.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;

use super::shortlist::{self, Survey};
use super::words::{self, Word};
use super::{Field, Passage, passages};
use crate::model::{Depth, EventKind, History, Session, Turn};
use crate::{Address, Error, Finder, Problem, Projects, Window};

/// Once there are enough results, parsing stops at this many bytes, or at this share of all.
const PARSED_BYTES: usize = 8 << 20;
const PARSED_SHARE: usize = 12;

/// For what was asked, what was answered and tool text: how much a word counts there, and the usual
/// length of that text in one turn. The most that one gives is below the least of the one before.
const TIERS: [(f64, f64); 3] = [(4.0, 300.0), (1.2, 1_500.0), (0.3, 30_000.0)];
/// The usual number of turns in a session.
const USUAL_TURNS: f64 = 6.0;

/// A ranking of sessions by words in any order and any case, with no index.
///
/// A score is BM25+ over three fields: the title and prompts, replies, and tool text. That of the
/// whole session is added to that of its best turn, so words that stand together count most.
///
/// ```no_run
/// use stella_sessions::search::Ranking;
/// use stella_sessions::{Catalog, Environment, Finder};
///
/// let finder = Finder::new(Catalog::new(Environment::current()));
/// for found in Ranking::of("flaky login test")?.limit(5).across(&finder).sessions {
///     println!("{:.1} {}", found.score, found.address);
/// }
/// # Ok::<(), stella_sessions::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Ranking {
    words: Vec<Word>,
    limit: usize,
    window: Window,
}

/// What a [`Ranking`] found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Ranked {
    /// The sessions, the best first.
    pub sessions: Vec<RankedSession>,
    /// How many more have some of the words.
    pub omitted: usize,
    /// How many more may have, and were not parsed since their raw records promise less.
    pub omitted_sessions: usize,
    /// What could not be read of the sessions that were parsed.
    pub problems: Vec<Problem>,
}

/// A session that has some of the words, and its best exchange.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RankedSession {
    /// The session's id.
    pub id: String,
    /// The agent's name.
    pub agent: &'static str,
    /// Its title.
    pub title: Option<String>,
    /// The folder that it was started in, as recorded.
    #[serde(serialize_with = "lossy")]
    pub workspace: Option<PathBuf>,
    /// The [project](crate::Project::recorded) that this folder belongs to.
    #[serde(serialize_with = "lossy")]
    pub project: Option<PathBuf>,
    /// How well it fits. Scores can be compared only within one ranking.
    pub score: f64,
    /// The words that it lacks.
    pub missing: Vec<String>,
    /// The turn that fits best, or the session if it has none.
    pub address: Address,
    /// When that turn started, or went on within the [window](Ranking::during).
    pub at: Option<Timestamp>,
    /// What a person typed in that turn: of several messages, the one that fits best.
    pub prompt: Option<String>,
    /// The agent's last reply in that turn.
    pub answer: Option<String>,
}

fn lossy<S: serde::Serializer>(path: &Option<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_ref().map(|path| path.to_string_lossy()).serialize(serializer)
}

impl Ranking {
    /// A ranking by the first 32 words of `query`. One of four letters or more also matches the
    /// start of a longer word. Chinese, Japanese and the like are matched by pairs of characters.
    ///
    /// # Errors
    ///
    /// [`Error::EmptySearch`] if it has no word.
    pub fn of(query: &str) -> Result<Self, Error> {
        let words = words::split(query);
        if words.is_empty() {
            Err(Error::EmptySearch)
        } else {
            Ok(Self { words, limit: usize::MAX, window: Window::default() })
        }
    }

    /// The same, for only so many sessions. Of a large set of records, only the sessions whose raw
    /// bytes promise most are then parsed.
    #[must_use]
    pub fn limit(self, limit: usize) -> Self {
        Self { limit: limit.max(1), ..self }
    }

    /// The same, by only the titles and the texts that were recorded within `window`.
    #[must_use]
    pub fn during(self, window: Window) -> Self {
        Self { window, ..self }
    }

    /// Where in `text` the line starts that has the most of the words, for showing a part of it.
    pub fn best_line(&self, text: &str) -> usize {
        let (mut best, mut start) = ((0, 0), 0);
        for line in text.split_inclusive('\n') {
            let lower = line.to_lowercase();
            let count = self.words.iter().filter(|it| it.places(&lower).next().is_some()).count();
            if count > best.0 {
                best = (count, start);
            }
            start += line.len();
        }
        best.1
    }

    /// Ranks the sessions in scope. What one inherited counts for the session that it came from.
    pub fn across(&self, finder: &Finder) -> Ranked {
        let sessions = finder.found().sessions.iter();
        let sessions: Vec<_> = sessions.filter(|it| finder.window().may_hold(it)).collect();
        let surveys = finder.map(&sessions, |found| Survey::of(found, &self.words));
        let weights = shortlist::weights(&surveys, self.words.len());
        let each = sessions.into_iter().zip(&surveys).filter(|(_, survey)| survey.may_match());
        let mut candidates: Vec<_> =
            each.map(|(found, survey)| (survey.promise(&weights), survey.bytes, found)).collect();
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.2.id.cmp(&b.2.id)));

        let all_bytes: usize = surveys.iter().map(|survey| survey.bytes).sum();
        let mut room = PARSED_BYTES.max(all_bytes / PARSED_SHARE);
        let affordable = candidates.iter().take_while(|(_, bytes, _)| {
            room = room.saturating_sub(*bytes);
            room > 0
        });
        let mut wanted = affordable.count().max(self.limit);
        let (mut ranked, mut unread) = (Ranked::default(), &candidates[..]);
        while wanted > 0 && !unread.is_empty() {
            let (batch, rest) = unread.split_at(wanted.min(unread.len()));
            let each = finder.map(batch, |(_, _, found)| {
                let session = found.read(Depth::Full);
                let is_seen = finder.window().saw(&session);
                (is_seen.then(|| self.score(&session, &weights)).flatten(), session.problems)
            });
            for (scored, problems) in each {
                ranked.sessions.extend(scored);
                ranked.problems.extend(problems);
            }
            (wanted, unread) = (self.limit.saturating_sub(ranked.sessions.len()), rest);
        }
        ranked.sessions.sort_by(|a, b| b.score.total_cmp(&a.score).then(b.at.cmp(&a.at)));
        ranked.omitted = ranked.sessions.len().saturating_sub(self.limit);
        ranked.omitted_sessions = unread.len();
        ranked.sessions.truncate(self.limit);
        let projects = Projects::new(finder.catalog().environment(), finder.found());
        for found in &mut ranked.sessions {
            let project = found.workspace.as_ref().and_then(|folder| projects.of(folder));
            found.project = project.map(|it| it.recorded.clone()).or(found.workspace.clone());
        }
        ranked
    }

    /// `None` if the session has none of the words.
    fn score(&self, session: &Session, weights: &[f64]) -> Option<RankedSession> {
        let title = self.count(0, session.title.as_deref().unwrap_or_default());
        let mut whole = title.clone();
        let mut best: Option<(f64, &Turn)> = None;
        let inside = |turn| passages(turn, false).filter(|it| self.window.contains(it.at));
        let is_inside = |turn| self.window.is_open() || inside(turn).next().is_some();
        for turn in session.own_turns().filter(|turn| is_inside(*turn)) {
            let mut counts = Counts::new(self.words.len());
            for passage in inside(turn) {
                counts.add(&self.count(tier(&passage), &passage.searched()));
            }
            // Of turns that fit alike, one that the conversation still holds is shown.
            let kept = if turn.history == History::Abandoned { 0.9 } else { 1.0 };
            let score = kept * counts.score(weights, 1.0);
            if best.is_none_or(|(most, _)| score > most) {
                best = Some((score, turn));
            }
            whole.add(&counts);
        }
        let closest = best.map_or(0.0, |(score, _)| score).max(title.score(weights, 1.0));
        let (score, turn) = (whole.score(weights, USUAL_TURNS) + closest, best.map(|best| best.1));
        let missing = self.words.iter().zip(&whole.words).filter(|(_, counts)| **counts == [0; 3]);
        let start = |turn| self.start_inside(turn).or_else(|| inside(turn).next()?.at);
        (score > 0.0).then(|| RankedSession {
            id: session.id.clone(),
            agent: session.agent.name,
            title: session.title.clone(),
            workspace: session.workspace.clone(),
            project: None,
            score: (score * 1000.0).ceil() / 1000.0,
            missing: missing.map(|(word, _)| word.text.clone()).collect(),
            address: turn.map_or_else(
                || Address::session(&session.id),
                |turn| Address::turn(&session.id, turn.number),
            ),
            at: turn.and_then(start).or(session.started_at),
            prompt: turn.and_then(|turn| self.best_prompt(turn, weights)),
            answer: turn.and_then(closing_answer),
        })
    }

    fn start_inside(&self, turn: &Turn) -> Option<Timestamp> {
        turn.started_at.filter(|&at| self.window.contains(Some(at)))
    }

    fn best_prompt(&self, turn: &Turn, weights: &[f64]) -> Option<String> {
        let typed = passages(turn, false).filter(|it| it.field == Field::Prompt);
        let scored = typed.map(|it| (self.count(0, it.text.as_str()).score(weights, 1.0), it.text));
        let (_, text) = scored.reduce(|best, next| if next.0 > best.0 { next } else { best })?;
        Some(text.as_str().to_owned())
    }

    fn count(&self, tier: usize, text: &str) -> Counts {
        let is_ascii = self.words.iter().all(|word| word.text.is_ascii());
        let lower = if is_ascii { text.to_ascii_lowercase() } else { text.to_lowercase() };
        let mut counts = Counts::new(self.words.len());
        counts.lengths[tier] = text.len();
        for (word, count) in self.words.iter().zip(&mut counts.words) {
            count[tier] = word.places(&lower).count();
        }
        counts
    }
}

/// The index in [`TIERS`] of a text. What a sub-agent says is a tool's result to the person.
fn tier(passage: &Passage<'_>) -> usize {
    match passage.field {
        Field::Title | Field::Prompt => 0,
        Field::Reply if !passage.is_delegated => 1,
        _ => 2,
    }
}

fn closing_answer(turn: &Turn) -> Option<String> {
    let own = turn.events.iter().rev().filter(|event| event.actor.is_none());
    let mut replies = own.filter_map(|event| match &event.kind {
        EventKind::Reply(note) => Some(note.text.as_str().trim()),
        _ => None,
    });
    replies.find(|text| !text.is_empty()).map(str::to_owned)
}

/// How often each word is in each tier of some texts, and how long each tier is.
#[derive(Clone, Debug)]
struct Counts {
    words: Vec<[usize; 3]>,
    lengths: [usize; 3],
}

impl Counts {
    fn new(words: usize) -> Self {
        Self { words: vec![[0; 3]; words], lengths: [0; 3] }
    }

    fn add(&mut self, other: &Self) {
        let sums = self.words.iter_mut().chain([&mut self.lengths]).flatten();
        for (sum, more) in sums.zip(other.words.iter().chain([&other.lengths]).flatten()) {
            *sum += more;
        }
    }

    /// BM25+ with the usual constants, for texts that are usually so many `turns` long. It is
    /// scaled by the share of the words that they have.
    fn score(&self, weights: &[f64], turns: f64) -> f64 {
        let (k1, b) = (1.2, 0.75);
        let mut score = 0.0;
        for (counts, weight) in self.words.iter().zip(weights) {
            for ((&count, length), (tier, usual)) in counts.iter().zip(self.lengths).zip(TIERS) {
                if count > 0 {
                    let damping = k1 * (1.0 - b + b * length as f64 / (usual * turns));
                    score += weight * tier * (1.0 + count as f64 / (count as f64 + damping));
                }
            }
        }
        let present = self.words.iter().filter(|counts| **counts != [0; 3]).count();
        score * present as f64 / self.words.len() as f64
    }
}
