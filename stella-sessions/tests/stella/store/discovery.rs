//! Finding stores, and joining them to the registry.

use std::fs;
use std::path::Path;

use serde_json::json;
use stella_sessions::model::{Depth, Fact, FileHistory, Liveness, Status};
use stella_sessions::{Found, ProblemKind, Scope, SourceState};

use super::{Home, SESSION, STORE, Writer, catalog, discover_in};

fn listed(found: &Found) -> Vec<&str> {
    let mut ids: Vec<_> = found
        .sessions
        .iter()
        .filter(|session| session.listed)
        .map(|session| session.id.as_str())
        .collect();
    ids.sort_unstable();
    ids
}

fn one_turn(home: &Home, store: &str, session: &str) {
    Writer::create(&home.path(store)).execution(Some(session), "run", "Go").call();
}

fn register(home: &Home, id: &str, workspace: &str) {
    home.register(
        &json!({"id": id, "workspace": workspace, "title": "Titled", "status": "paused"}),
    );
}

fn everywhere(home: &Home) -> Found {
    catalog(home.environment()).discover(&Scope::All)
}

#[test]
fn sessions_known_to_only_the_registry_or_the_store_are_listed() {
    let home = Home::with_store(Writer::history);
    register(&home, "ses-empty", "/home/dev/shop");
    register(&home, "ses-elsewhere", "/home/dev/blog");
    home.write(".stella/sessions/broken.json", "");
    let found = home.discover("shop");
    assert_eq!((listed(&found), found.damaged), (vec![SESSION, "ses-empty"], 1));

    let stored = found.named(SESSION).unwrap();
    assert_eq!(
        (&stored.executions[..], stored.workspace.as_deref()),
        (&[1, 3][..], Some(Path::new("/home/dev/shop")))
    );
    let session = stored.read(Depth::Totals);
    assert_eq!(
        (session.registered, session.status, session.liveness),
        (false, None, Liveness::Unknown)
    );
    assert_eq!(session.title.as_deref(), Some("Fix the test"));
    assert_eq!(session.started_at.unwrap().as_millisecond(), 1_700_000_000_000);
    assert_eq!(stored.last_active(), session.updated_at);

    let empty = found.named("ses-empty").unwrap().read(Depth::Totals);
    assert!(empty.registered && empty.turns.is_empty() && empty.records.has(Fact::Usage));
    let without_store = everywhere(&home).named("ses-elsewhere").unwrap().read(Depth::Totals);
    assert!(!without_store.records.has(Fact::Usage));
}

#[test]
fn a_session_that_has_exited_since_it_was_found_did_not_crash() {
    let home = Home::with_store(Writer::history);
    home.register(&json!({"id": SESSION, "status": "in_progress", "pid": 7}));
    let found = home.session();
    assert_eq!(found.read(Depth::Totals).liveness, Liveness::Crashed);
    home.register(&json!({"id": SESSION, "status": "complete", "pid": 7}));
    assert_eq!(found.read(Depth::Totals).liveness, Liveness::Ended);
}

#[test]
fn a_moved_workspace_keeps_its_titles_and_status() {
    let home = Home::with_store(Writer::history);
    register(&home, SESSION, "/old/place");
    register(&home, "ses-empty", "/old/place");
    let found = home.discover("shop");
    assert_eq!(listed(&found), [SESSION, "ses-empty"]);
    let session = home.read(Depth::Totals);
    assert_eq!((session.title.as_deref(), session.status), (Some("Titled"), Some(Status::Paused)));
    assert_eq!(session.workspace, Some(home.path("shop")));
}

#[test]
fn a_copied_workspace_does_not_count_twice() {
    let home = Home::with_store(Writer::history);
    let mut copy = Writer::create(&home.path("copy/.stella/private/store.db"));
    copy.history();
    copy.turn("Only in the copy").call();
    drop(copy);
    register(&home, SESSION, "/home/dev/shop");
    register(&home, "ses-new", "/home/dev/copy");
    let executions: Vec<_> =
        everywhere(&home).sessions.into_iter().flat_map(|session| session.executions).collect();
    assert_eq!(executions.len(), 4, "{executions:?}");
}

#[test]
fn stores_are_found_between_the_start_and_the_root_and_at_the_old_location() {
    let home = Home::new();
    home.write("shop/.git/HEAD", "");
    home.write("shop/api/src/deep/main.py", "");
    one_turn(&home, "shop/.stella/store.db", "ses-old");
    one_turn(&home, "shop/api/.stella/private/store.db", "ses-api");
    one_turn(&home, "shop/web/.stella/private/store.db", "ses-web");
    assert_eq!(listed(&home.discover("shop/api/src/deep")), ["ses-api", "ses-old"]);
    register(&home, "ses-web", "/home/dev/shop/web");
    assert_eq!(home.discover("shop").named("ses-web").unwrap().executions, [1]);
}

#[test]
fn a_store_under_the_state_root_serves_several_workspaces() {
    let home = Home::new();
    let mut store = Writer::create(&home.path("state/.stella/private/store.db"));
    for name in ["shop", "blog"] {
        home.write(
            &format!("{name}/.stella/private/local-id.json"),
            json!({"id": name}).to_string(),
        );
        register(&home, name, &format!("/home/dev/{name}"));
        store.execution(Some(name), "run", "Go");
    }
    drop(store);
    let environment =
        home.environment().with_variable("STELLA_WORKSPACE_STATE_ROOT", home.path("state"));
    let found = discover_in(environment, &home.path("blog"));
    assert_eq!(listed(&found), ["blog"]);
    let session = found.sessions[0].read(Depth::Totals);
    assert_eq!(
        (session.turns.len(), session.file_history),
        (1, FileHistory::Journal(home.path(".stella/work/blog.git")))
    );
}

#[test]
fn the_hub_leads_to_other_workspaces() {
    let home = Home::with_store(Writer::history);
    Writer::create(&home.path("blog/.stella/private/store.db")).history();
    home.alter("UPDATE executions SET session_id = 'ses-shop' WHERE session_id NOT NULL");
    fs::create_dir(home.path(".stella")).unwrap();
    let hub = "CREATE TABLE projects (project_id, root_path);
               CREATE TABLE telemetry (project_id, source_rowid, org_id, repo_id);
               INSERT INTO projects VALUES ('s', '/home/dev/shop'), ('b', '/home/dev/blog');
               INSERT INTO telemetry VALUES ('s', 1, NULL, 'r0'), ('s', 2, 'acme', 'r1')";
    rusqlite::Connection::open(home.path(".stella/usage.db")).unwrap().execute_batch(hub).unwrap();
    let found = everywhere(&home);
    assert_eq!(listed(&found), [SESSION, "ses-shop"]);
    let shop = found.workspaces.iter().find(|known| known.path.ends_with("shop")).unwrap();
    assert_eq!(
        (shop.organisation.as_deref(), shop.repository.as_deref()),
        (Some("acme"), Some("r1"))
    );

    let lone: Vec<_> = found
        .sessions
        .iter()
        .filter(|session| !session.listed)
        .map(|session| &session.id)
        .collect();
    assert!(
        lone.len() == 2 && lone[0] != lone[1] && lone[0].starts_with("execution-2-"),
        "{lone:?}"
    );
    let store = found.sources.iter().find(|source| source.path == home.path(STORE)).unwrap();
    assert_eq!((store.state, store.sessions), (SourceState::Present, Some(1)));
}

#[test]
fn ids_that_lead_elsewhere_reach_no_journal() {
    let home =
        Home::with_store(|store| _ = store.turn("Go").execution(Some("../../x"), "run", "Go"));
    home.write("shop/.stella/private/local-id.json", r#"{"id": "w1"}"#);
    assert_eq!(
        home.read(Depth::Totals).file_history,
        FileHistory::Journal(home.path(".stella/work/w1.git"))
    );
    assert_eq!(
        home.discover("shop").sessions[1].read(Depth::Totals).file_history,
        FileHistory::Unrecorded
    );

    home.write("shop/.stella/private/local-id.json", r#"{"id": "../../w1"}"#);
    assert_eq!(home.read(Depth::Totals).file_history, FileHistory::Unrecorded);
    assert_eq!(home.discover("shop").problems[0].kind, ProblemKind::Unsafe);
}

#[test]
fn a_path_may_hold_what_a_uri_cannot() {
    let home = Home::new();
    one_turn(&home, "a b#c%20é&mode=rw/.stella/private/store.db", SESSION);
    assert_eq!(listed(&home.discover("a b#c%20é&mode=rw")), [SESSION]);
}

#[test]
fn the_stamp_changes_with_every_input_and_not_with_another_sessions_snapshots() {
    let home = Home::with_store(Writer::history);
    let marker = "shop/.stella/private/local-id.json";
    home.write(marker, r#"{"id": "w1"}"#);
    let found = home.session();
    let before = found.stamp();
    home.write(".stella/work/w1.git/refs/stella/ses-other/tree", "1");
    assert_eq!(found.stamp(), before);

    for file in [
        STORE,
        marker,
        &format!("{STORE}-wal"),
        &format!(".stella/sessions/{SESSION}.json"),
        &format!(".stella/work/w1.git/refs/stella/{SESSION}/turn/1"),
        ".stella/work/w1.git/packed-refs",
    ] {
        let before = found.stamp();
        home.write(file, "changed");
        assert_ne!(found.stamp(), before, "{file}");
        assert!(found.inputs().iter().any(|input| home.path(file).starts_with(input)), "{file}");
    }
}

/// The test runs itself again in a process that can open 256 files, as on macOS.
#[cfg(unix)]
#[test]
fn more_stores_are_read_than_files_can_be_open() {
    const STORES: usize = 600;
    if std::env::var_os("FEW_FILES").is_none() {
        let name = "store::discovery::more_stores_are_read_than_files_can_be_open";
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", r#"ulimit -n 256 && FEW_FILES=1 exec "$0" --exact "$1""#]);
        let run = shell.arg(std::env::current_exe().unwrap()).arg(name).output().unwrap();
        let report = String::from_utf8_lossy(&run.stdout);
        return assert!(report.contains("1 passed"), "{report}");
    }
    let home = Home::with_store(|store| _ = store.execution(None, "run", "Go").call());
    let store = fs::read(home.path(STORE)).unwrap();
    for number in 0..STORES {
        home.write(&format!("{number}/.stella/private/store.db"), &store);
        register(&home, &format!("ses-{number}"), &format!("/home/dev/{number}"));
    }
    let found = everywhere(&home);
    assert_eq!(found.problems, []);
    let sessions = stella_sessions::map_parallel(&found.sessions, |it| it.read(Depth::Totals));
    assert_eq!(sessions.iter().find_map(|session| session.problems.first()), None);
    assert_eq!(sessions.iter().flat_map(|session| session.calls()).count(), STORES);
}
