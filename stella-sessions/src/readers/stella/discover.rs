//! Finding sessions: the registry's records, joined to the executions in each store.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use super::late_calls::Ends;
use super::places::{Marker, Place, database, hub_workspaces, places};
use super::recording::{Site, StellaRecording, Store, Subject};
use super::{AGENT, tables};
use crate::reader::sqlite::Transaction;
use crate::registry::{Record, Registry, data_folder};
use crate::{Environment, Found, KnownWorkspace, Problem, Scope, SessionRef, Source, SourceState};

pub(super) fn sessions(environment: &Environment, scope: &Scope) -> Found {
    let data = data_folder(environment);
    let Registry { folder, records, damaged, problems } = Registry::read(environment);
    let mut found = Found { damaged, problems, ..Found::default() };
    found.sources.push(Source::look(&AGENT, "session registry", &folder));
    list_workspaces(&data, &records, scope, &mut found);

    let places = places(environment, scope, &found.workspaces);
    let mut stores: Vec<_> =
        places.into_iter().map(|place| Listing::read(place, &mut found.problems)).collect();
    drop_copies(&mut stores);

    let mut join =
        Join { environment, scope, data, records: HashMap::new(), sites: HashMap::new(), found };
    // The newer of two records with one id wins.
    join.records.extend(records.iter().rev().map(|record| (record.id.as_str(), record)));
    let mut homes: Vec<_> = stores.iter_mut().map(|listing| join.add_stored(listing)).collect();
    homes.retain(|home| home.site.store.is_some() || home.site.loss.is_some());
    for record in &records {
        join.add_unstored(record, &homes);
    }
    let registered = records.iter().map(|record| record.id.as_str()).collect::<HashSet<_>>();
    let in_registry =
        |session: &&SessionRef| session.listed && registered.contains(session.id.as_str());
    join.found.sources[0].sessions = Some(join.found.sessions.iter().filter(in_registry).count());
    join.found
}

/// Adds the workspaces in scope that the usage hub or the registry names.
fn list_workspaces(data: &Path, records: &[Record], scope: &Scope, found: &mut Found) {
    let mut hub = Source::look(&AGENT, "usage hub", &data.join("usage.db"));
    let mut known = Vec::new();
    if hub.state != SourceState::Absent {
        let before = found.problems.len();
        known = hub_workspaces(&hub.path, &mut found.problems);
        if found.problems.len() > before {
            hub.state = SourceState::Unreadable;
        }
    }
    found.sources.push(hub);
    // A workspace that was registered with an organisation has a second row in the hub.
    known.sort_by_key(|workspace| workspace.organisation.is_none());
    let registered = records.iter().filter_map(|record| record.workspace.clone());
    known.extend(registered.map(|path| KnownWorkspace { path, ..KnownWorkspace::default() }));
    let mut seen = HashSet::new();
    known.retain(|KnownWorkspace { path, .. }| {
        seen.insert(path.clone()) && path.has_root() && scope.contains(path)
    });
    found.workspaces = known;
}

/// The executions of one session, or one execution that has no session.
struct Group {
    subject: Subject,
    executions: Vec<i64>,
    latest: Option<Timestamp>,
}

/// What one store holds.
struct Listing {
    place: Place,
    source: Source,
    store: Option<Arc<Store>>,
    /// Why there is none, though its file is there.
    loss: Option<Problem>,
    groups: Vec<Group>,
}

impl Listing {
    fn read(place: Place, problems: &mut Vec<Problem>) -> Self {
        let mut source = Source::look(&AGENT, "store", &place.store);
        let database = (source.state != SourceState::Absent).then(|| database(&place.store));
        let (groups, ends) = database.as_ref().and_then(|it| it.read(problems, groups)).unzip();
        let loss = problems.last().filter(|_| database.is_some() && groups.is_none()).cloned();
        if loss.is_some() {
            source.state = SourceState::Unreadable;
        }
        let store = database.zip(ends).map(|(database, ends)| Arc::new(Store::new(database, ends)));
        Self { place, source, store, loss, groups: groups.unwrap_or_default() }
    }
}

fn groups(store: &Transaction<'_>) -> (Vec<Group>, Ends) {
    tables::report_gaps(store);
    let (mut groups, mut ends) = (Vec::<Group>::new(), Ends::default());
    let mut positions = foldhash::HashMap::<String, usize>::default();
    store.each(&tables::ALL_EXECUTIONS, &[], |[id, session, started, finished]| {
        let Some(id) = id.int() else { return };
        ends.add(id, finished);
        let (session, latest) = (session.text(), finished.time().or_else(|| started.time()));
        if let Some(&position) = positions.get(&*session) {
            let group = &mut groups[position];
            group.executions.push(id);
            group.latest = group.latest.max(latest);
            return;
        }
        let subject = if session.is_empty() {
            Subject::Execution(id)
        } else {
            positions.insert(session.to_string(), groups.len());
            Subject::Session(session.into_owned())
        };
        groups.push(Group { subject, executions: vec![id], latest });
    });
    (groups, ends)
}

/// Leaves each piece of work in one store only. A copied workspace takes its history along, and
/// that must not be counted twice: a session stays where it has the most turns.
fn drop_copies(stores: &mut [Listing]) {
    if stores.iter().filter(|listing| !listing.groups.is_empty()).count() < 2 {
        return;
    }
    let mut keepers: HashMap<String, (usize, usize)> = HashMap::new();
    let mut with_copies = HashSet::new();
    for (index, listing) in stores.iter().enumerate() {
        for group in &listing.groups {
            let Subject::Session(id) = &group.subject else { continue };
            let (keeper, turns) =
                keepers.entry(id.clone()).or_insert((index, group.executions.len()));
            if *keeper != index {
                with_copies.extend([*keeper, index]);
            }
            if group.executions.len() > *turns {
                (*keeper, *turns) = (index, group.executions.len());
            }
        }
    }
    let mut lone = HashSet::new();
    for (index, listing) in
        stores.iter_mut().enumerate().filter(|(index, _)| with_copies.contains(index))
    {
        listing.groups.retain(|group| match &group.subject {
            Subject::Session(id) => keepers.get(id).is_none_or(|(keeper, _)| *keeper == index),
            Subject::Execution(id) => lone.insert((*id, group.latest)),
        });
    }
}

/// A store's workspace, with every path at which it has been recorded.
struct Home {
    site: Arc<Site>,
    paths: HashSet<PathBuf>,
}

/// The state of joining the registry to the stores.
struct Join<'a> {
    environment: &'a Environment,
    scope: &'a Scope,
    data: PathBuf,
    /// The records that no session has taken yet.
    records: HashMap<&'a str, &'a Record>,
    /// The sites that were made for a recorded workspace and a store, or the lack of one.
    sites: HashMap<(Option<PathBuf>, bool), Arc<Site>>,
    found: Found,
}

impl Join<'_> {
    fn add_stored(&mut self, listing: &mut Listing) -> Home {
        let mut home = self.home(listing);
        let before = self.found.sessions.len();
        self.found.sessions.reserve(listing.groups.len());
        for group in listing.groups.drain(..) {
            let record = match &group.subject {
                Subject::Session(id) => self.records.remove(id.as_str()),
                Subject::Execution(_) => None,
            };
            let site = match record.and_then(|record| record.workspace.as_ref()) {
                Some(recorded) if listing.place.under_state_root => {
                    if !self.scope.contains(recorded) {
                        continue;
                    }
                    self.site(Some(recorded), listing.store.as_ref())
                }
                recorded => {
                    home.paths.extend(recorded.filter(|path| !home.paths.contains(*path)).cloned());
                    Arc::clone(&home.site)
                }
            };
            self.add(site, group, record);
        }
        let listed = self.found.sessions[before..].iter().filter(|session| session.listed).count();
        let sessions = listing.store.is_some().then_some(listed);
        self.found.sources.push(Source { sessions, ..listing.source.clone() });
        if let Some(journal) = &home.site.journal {
            self.found.sources.push(Source::look(&AGENT, "work journal", journal));
        }
        // A path that still has a workspace of Stella's is not where this one was moved from.
        let (now, environment) = (listing.place.folder.as_deref(), self.environment);
        home.paths.retain(|path| {
            let folder = environment.locate_records(path);
            Some(&*folder) == now || !folder.join(".stella").exists()
        });
        home
    }

    /// Adds a session that has a record and no execution, if it is in scope.
    fn add_unstored(&mut self, record: &Record, homes: &[Home]) {
        let Some(record) = self.records.remove(record.id.as_str()) else { return };
        let Some(recorded) = &record.workspace else {
            if self.scope.workspace().is_none() {
                let site = self.site(None, None);
                self.add(site, Group::empty(record), Some(record));
            }
            return;
        };
        let site = match homes.iter().find(|home| home.paths.contains(recorded)) {
            Some(home) => Arc::clone(&home.site),
            None if self.scope.contains(recorded) => self.site(Some(recorded), None),
            None => return,
        };
        self.add(site, Group::empty(record), Some(record));
    }

    fn add(&mut self, site: Arc<Site>, group: Group, record: Option<&Record>) {
        let id = site.id_of(&group.subject);
        let listed = matches!(group.subject, Subject::Session(_));
        let workspace = site.workspace.clone();
        let recording = StellaRecording::new(site, group.subject, record.cloned(), group.latest);
        let mut session = SessionRef::new(&AGENT, id, workspace, recording);
        (session.executions, session.listed) = (group.executions, listed);
        self.found.sessions.push(session);
    }

    fn home(&mut self, listing: &Listing) -> Home {
        let Place { folder, spelling, .. } = &listing.place;
        let marker =
            folder.as_ref().and_then(|folder| Marker::read(folder, &mut self.found.problems));
        let marked = marker.as_ref().and_then(|marker| marker.path.clone());
        let still_there = |path: &PathBuf| Some(self.environment.locate_records(path)) == *folder;
        let current = marked.clone().filter(still_there);
        // An archive can have the store of only one of two workspaces whose paths end alike.
        let is_other = |path: &PathBuf| {
            current
                .as_ref()
                .is_some_and(|it| self.environment.locate(it) != self.environment.locate(path))
        };
        let workspace = spelling.clone().filter(|it| !is_other(it)).or(current).or(folder.clone());
        let paths = workspace.iter().cloned().chain(marked).collect();
        let mut site =
            Site::new(self.environment, &self.data, workspace, listing.store.clone(), marker);
        site.loss.clone_from(&listing.loss);
        Home { site: Arc::new(site), paths }
    }

    /// The site of a workspace whose store, if it has one, is the one under the state root.
    fn site(&mut self, recorded: Option<&PathBuf>, store: Option<&Arc<Store>>) -> Arc<Site> {
        let site = self.sites.entry((recorded.cloned(), store.is_some())).or_insert_with(|| {
            let folder = recorded.map(|path| self.environment.locate_records(path));
            let marker = folder.and_then(|folder| Marker::read(&folder, &mut Vec::new()));
            Arc::new(Site::new(
                self.environment,
                &self.data,
                recorded.cloned(),
                store.cloned(),
                marker,
            ))
        });
        Arc::clone(site)
    }
}

impl Group {
    fn empty(record: &Record) -> Self {
        Self { subject: Subject::Session(record.id.clone()), executions: Vec::new(), latest: None }
    }
}
