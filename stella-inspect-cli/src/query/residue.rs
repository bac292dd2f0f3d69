//! What a session used and left behind.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;
use stella_sessions::Address;
use stella_sessions::model::{Citation, Session, Use, UseKind};

use super::summary::StoreTime;

/// What a session used and left behind.
#[derive(Debug, Serialize)]
pub struct Residue {
    pub lessons: Vec<Lesson>,
    pub skills: Vec<SkillUses>,
    pub agents: Vec<AgentUses>,
    pub mcp: Vec<McpCalls>,
    pub memory: Vec<Citations>,
    pub memory_writes: Vec<MemoryWrite>,
    pub tasks: Vec<Task>,
    pub pull_requests: Vec<PullRequest>,
}

#[derive(Debug, Serialize)]
pub struct Lesson {
    pub address: Address,
    pub execution_id: Option<i64>,
    pub kind: String,
    pub content: String,
    /// The subjects that it is about, as a JSON array in a string.
    pub domains: String,
    /// In seconds since 1970.
    pub occurred_at: Option<i64>,
}

#[derive(Debug, Serialize)]
pub struct SkillUses {
    pub skill: String,
    pub uses: usize,
    pub version: Option<i64>,
    pub last_used: Option<StoreTime>,
}

#[derive(Debug, Serialize)]
pub struct AgentUses {
    pub agent: String,
    pub uses: usize,
    pub last_used: Option<StoreTime>,
}

#[derive(Debug, Serialize)]
pub struct McpCalls {
    pub server: String,
    pub tool: String,
    pub calls: usize,
    pub last_called_at_ms: Option<i64>,
}

#[derive(Debug, Serialize)]
pub struct Citations {
    pub memory_id: String,
    pub citations: usize,
    pub avg_useful_score: Option<f64>,
    pub untruthful: usize,
}

#[derive(Debug, Serialize)]
pub struct MemoryWrite {
    pub address: Address,
    pub execution_id: Option<i64>,
    pub slug: Option<String>,
    /// Always true, since failed writes are left out.
    pub ok: bool,
    pub ts: Option<StoreTime>,
}

#[derive(Debug, Serialize)]
pub struct Task {
    pub task_id: String,
    pub subject: String,
    pub status: String,
    pub owner: Option<String>,
    pub updated_at_ms: Option<i64>,
}

#[derive(Debug, Serialize)]
pub struct PullRequest {
    pub url: String,
    pub number: Option<u64>,
    pub status: Option<String>,
    pub ci_status: Option<String>,
    pub updated_at_ms: Option<i64>,
}

impl Residue {
    pub fn of(session: &Session) -> Self {
        let residue = &session.residue;
        let execution = |turn| session.turn(turn).and_then(|turn| turn.execution);
        let millis = |at: Option<Timestamp>| at.map(Timestamp::as_millisecond);
        let latest = |uses: &[&Use]| uses.iter().filter_map(|used| used.at).max();
        let uses = |kind| {
            let own = session.own_turns().flat_map(|turn| &turn.uses);
            commonest(own.filter(move |used| used.kind == kind), |used| (&used.name, &used.tool))
        };
        let lessons = residue.lessons.iter().map(|lesson| Lesson {
            address: Address::turn(&session.id, lesson.turn),
            execution_id: execution(lesson.turn),
            kind: lesson.kind.clone(),
            content: lesson.content.clone(),
            domains: serde_json::to_string(&lesson.domains).unwrap_or_default(),
            occurred_at: lesson.at.map(Timestamp::as_second),
        });
        let skills = uses(UseKind::Skill).map(|((skill, _), uses)| SkillUses {
            skill: skill.clone(),
            uses: uses.len(),
            version: uses.iter().filter_map(|used| used.version).max(),
            last_used: latest(&uses).map(StoreTime),
        });
        let agents = uses(UseKind::SubAgent).map(|((agent, _), uses)| AgentUses {
            agent: agent.clone(),
            uses: uses.len(),
            last_used: latest(&uses).map(StoreTime),
        });
        let mcp = uses(UseKind::Mcp).map(|((server, tool), uses)| McpCalls {
            server: server.clone(),
            tool: tool.clone().unwrap_or_default(),
            calls: uses.len(),
            last_called_at_ms: millis(latest(&uses)),
        });
        let memory = commonest(&residue.citations, |citation| &citation.memory_id);
        let memory_writes = residue.memory_writes.iter().map(|write| MemoryWrite {
            address: Address::turn(&session.id, write.turn),
            execution_id: execution(write.turn),
            slug: write.slug.clone(),
            ok: true,
            ts: write.at.map(StoreTime),
        });
        let tasks = residue.tasks.iter().map(|task| Task {
            task_id: task.id.clone(),
            subject: task.subject.clone(),
            status: task.status.clone(),
            owner: task.owner.clone(),
            updated_at_ms: millis(task.updated_at),
        });
        let pull_requests = residue.pull_requests.iter().map(|request| PullRequest {
            url: request.url.clone(),
            number: request.number,
            status: request.status.clone(),
            ci_status: request.ci_status.clone(),
            updated_at_ms: millis(request.updated_at),
        });
        Self {
            lessons: lessons.collect(),
            skills: skills.collect(),
            agents: agents.collect(),
            mcp: mcp.collect(),
            memory: memory.map(|(id, citations)| Citations::of(id, &citations)).collect(),
            memory_writes: memory_writes.collect(),
            tasks: tasks.collect(),
            pull_requests: pull_requests.collect(),
        }
    }
}

impl Citations {
    fn of(memory_id: &str, citations: &[&Citation]) -> Self {
        let scores: Vec<f64> =
            citations.iter().filter_map(|c| c.useful_score).map(f64::from).collect();
        let mean = || scores.iter().sum::<f64>() / scores.len() as f64;
        Self {
            memory_id: memory_id.to_owned(),
            citations: citations.len(),
            avg_useful_score: (!scores.is_empty()).then(mean),
            untruthful: citations.iter().filter(|citation| !citation.truthful).count(),
        }
    }
}

/// `items` grouped by `key`, the largest group first and equal ones in key order.
fn commonest<'a, T: 'a, K: Ord>(
    items: impl IntoIterator<Item = &'a T>,
    key: impl Fn(&'a T) -> K,
) -> std::vec::IntoIter<(K, Vec<&'a T>)> {
    let mut groups = BTreeMap::<K, Vec<&T>>::new();
    for item in items {
        groups.entry(key(item)).or_default().push(item);
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, members)| Reverse(members.len()));
    groups.into_iter()
}
