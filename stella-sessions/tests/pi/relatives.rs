use serde_json::json;
use stella_sessions::model::{Depth, EventKind};
use stella_sessions::{Catalog, Scope, reader};

use crate::build::*;

fn titled(title: &str, log: String) -> String {
    format!("{}\n{log}", json!({"type": "title", "title": title, "pad": "  "}))
}

#[test]
fn oh_my_pis_sub_agents_count_from_their_files_and_not_again_in_a_fork() {
    let home = Home::new();
    let details =
        json!({"results": [{"id": "Tests", "agent": "task", "exitCode": 1}], "usage": usage()});
    let entries = [user("Go"), ask("task", json!({})), result("task", "", details), user("Next")];
    let fork = with(header("fork", 9), "/parentSession", "abc");
    for (id, header) in [("abc", header("abc", 0)), ("fork", fork)] {
        let path = format!(".omp/agent/sessions/-shop/1_{id}");
        home.write(&format!("{path}.jsonl"), titled("Shop tests", log(header, &entries)));
        let work = log(self::header("sub", 1), &[user("Job"), reply("Did it")]);
        home.write(&format!("{path}/Tests.jsonl"), titled("A job", work));
    }
    let session = home.read();
    assert_eq!((session.agent.name, session.title.as_deref()), ("omp", Some("Shop tests")));
    assert_eq!((session.turns[0].calls().count(), own_calls(&session)), (2, 2));
    let mut kinds = session.own_events().map(|event| &event.kind);
    let failed = Some("failed".to_owned());
    assert!(kinds.any(|kind| matches!(kind, EventKind::SubAgent(sub) if sub.status == failed)));
    assert_eq!(own_calls(&home.find("fork").read(Depth::Totals)), 0);
    assert_eq!(reader::check(&home.catalog()), Ok(2));
}

#[test]
fn a_folder_that_both_are_moved_to_gives_each_its_own() {
    let home = Home::new();
    home.write("moved/sessions/shop/1_a.jsonl", log(header("a", 0), &[]));
    home.write("moved/sessions/shop/1_b.jsonl", titled("", log(header("b", 0), &[])));
    let catalog = Catalog::new(home.environment().with_variable("PI_CODING_AGENT_DIR", "~/moved"));
    let found = catalog.discover(&Scope::All).sessions;
    let found = Vec::from_iter(found.iter().map(|session| (session.agent.name, &*session.id)));
    assert_eq!(found, [("pi", "a"), ("omp", "b")]);
}

#[test]
fn openclaws_entries_count_once_wherever_they_are_kept() {
    let home = Home::new();
    let entries = [user("Water the beans"), reply("Done")];
    let [live, cold, old] = ["abc", "cold", "old"].map(|id| log(header(id, 0), &entries));
    let packed = |text: &str| zstd::encode_all(text.as_bytes(), 0).unwrap();
    home.write(".openclaw/agents/main/sessions/abc.jsonl", &live);
    home.write(".openclaw/agents/main/sessions/old.jsonl.deleted.2026.zst", packed(&old));
    home.write(".openclaw/agents/main/sessions/abc.trajectory.jsonl", "{}");

    let path = home.write(".openclaw/agents/main/agent/openclaw-agent.sqlite", "");
    let store = rusqlite::Connection::open(path).unwrap();
    let tables = "CREATE TABLE session_windows (session_id, previous_session_id);
        CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd);
        CREATE TABLE session_transcript_cold_archives (session_id, archive_blob);
        INSERT INTO session_windows VALUES ('abc', NULL), ('cold', NULL), ('next', 'abc')";
    store.execute_batch(tables).unwrap();
    store
        .execute(
            "INSERT INTO session_transcript_cold_archives VALUES ('cold', ?1)",
            [packed(&cold)],
        )
        .unwrap();
    let next =
        log(header("next", 3), &[&entries[..], &[user("And the peas"), reply("Done")]].concat());
    for (id, log) in [("abc", &live), ("next", &next)] {
        for (line, seq) in log.lines().zip(0..) {
            let row = if seq % 2 == 0 {
                (id, seq, None, Some(packed(line)))
            } else {
                (id, seq, Some(line), None)
            };
            store.execute("INSERT INTO transcript_events VALUES (?1, ?2, ?3, ?4)", row).unwrap();
        }
    }
    drop(store);

    assert_eq!(reader::check(&home.catalog()), Ok(4));
    for id in ["abc", "cold", "next", "old"] {
        let (found, session) = (home.find(id), home.find(id).read(Depth::Full));
        assert_eq!((own_calls(&session), session.problems), (1, vec![]), "{id}");
        assert_eq!(session.workspace, Some("/work/shop".into()), "{id}");
        let holds = |word| found.any_raw(|raw| String::from_utf8_lossy(raw).contains(word));
        assert_eq!([holds("beans"), holds("carrots")], [true, false], "{id}");
    }
}
