use std::io::Write;
use std::path::Path;

use serde_json::json;
use stella_sessions::model::{Depth, Liveness, Status};
use stella_sessions::{Catalog, Environment, ProblemKind, Scope, Workspace};

use crate::build::*;

#[test]
fn an_accounts_file_adds_its_rounds_and_repeats_nothing() {
    let first = turn(1, json!({"tokens_in": 3}));
    let (start, end) = (line("session_start", 0, json!({})), line("session_end", 11, json!({})));
    let home = Home::with(&[start.clone(), first.clone(), end]);
    let echo = with(first, json!({"model": "m"}));
    home.put(ACCOUNT, &[start, round(1, 0, 1), round(1, 1, 2), echo]);
    let session = home.read();
    assert_eq!((inputs(&session), session.liveness), (vec![vec![1, 2]], Liveness::Ended));
    assert!(home.found().files()[0].ends_with(LOCAL));
    let coverage = session.coverage.unwrap();
    assert_eq!((coverage.starts, coverage.joined.len(), session.lines.total), (1, 1, 7));
}

#[test]
fn the_old_layout_and_the_variable_are_looked_in() {
    assert_eq!(Home::at(".astra/sessions/abc.jsonl", &[]).read().workspace, None);
    let home = Home::at("state/sessions/abc.jsonl", &[]);
    let state = home.0.path().join("state");
    let environment = Environment::at(&home.0).with_variable("ASTRA_LOCAL_STATE_ROOT", state);
    assert_eq!(Catalog::new(environment).discover(&Scope::All).sessions.len(), 1);
}

#[test]
fn only_a_line_that_cannot_be_parsed_is_malformed() {
    let foreign = turn(1, json!({"session_id": "other"}));
    let home = Home::with(&[line("brand_new", 1, json!({})), json!({"no": "type"}), foreign]);
    let file = std::fs::File::options().append(true).open(home.0.path().join(LOCAL));
    file.unwrap().write_all(br#"{"type":"tu"#).unwrap();
    let session = home.read();
    let lines = session.lines;
    assert_eq!((session.turns.len(), lines.total, lines.malformed, lines.unknown), (1, 3, 1, 1));
    let kinds = Vec::from_iter(session.problems.iter().map(|problem| problem.kind));
    assert_eq!(kinds, [ProblemKind::Malformed, ProblemKind::Torn]);
}

#[test]
fn a_journal_is_known_wherever_it_is() {
    let home = Home::with(&[]);
    let file = home.put("copy.jsonl", &[round(1, 0, 4), turn(1, json!({"session_id": "xyz"}))]);
    let session = home.catalog().claim(&file).unwrap().read(Depth::Totals);
    assert_eq!(
        (session.agent.name, &*session.id, inputs(&session)),
        ("astra", "xyz", vec![vec![4]])
    );
    assert!(home.catalog().claim(&home.put("other.jsonl", &[json!({"type": "turn"})])).is_err());
}

#[test]
fn a_session_is_dated_by_its_latest_sound_line() {
    let latest = jiff::Timestamp::from_second(20).ok();
    let mut lines = vec![turn(2, json!({})), round(1, 0, 5)];
    assert_eq!(Home::with(&lines).found().last_active(), latest);
    lines.push(turn(3, json!({"duration_ms": "long"})));
    let home = Home::with(&lines);
    assert_eq!((home.found().last_active(), home.read().updated_at), (latest, latest));
}

#[test]
fn the_stamp_changes_with_each_owners_file() {
    let home = Home::with(&[turn(1, json!({}))]);
    let alone = home.found().stamp();
    let account = home.put(ACCOUNT, &[round(1, 0, 1)]);
    let session = home.found();
    let joined = session.stamp();
    assert_ne!(joined, alone);
    assert!(session.inputs().contains(&account));

    home.put(ACCOUNT, &[round(1, 0, 1), round(1, 1, 2)]);
    assert_ne!(session.stamp(), joined);
}

#[test]
fn only_a_type_that_astra_is_not_known_to_write_is_unknown() {
    let lines = ["plan_edited", "trace_span", "brand_new"].map(|kind| line(kind, 1, json!({})));
    let types = Home::with(&lines).read().unknown_types;
    assert_eq!(Vec::from_iter(types.iter()), [("brand_new", 1)]);
}

#[test]
fn a_compressed_journal_is_read_with_what_was_written_since() {
    let first = [round(1, 0, 4), turn(1, json!({}))];
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    first.iter().for_each(|line| writeln!(encoder, "{line}").unwrap());
    let home = Home::new();
    let file = home.write(&format!("{LOCAL}.gz"), encoder.finish().unwrap());
    let (session, mut contexts) = home.found().open(Depth::Full);
    let sent = contexts.rebuild(session.calls().next().unwrap()).messages;
    assert_eq!((inputs(&session), &*sent[0].content), (vec![vec![4]], "Prompt 1"));
    assert_eq!(home.found().last_active(), session.updated_at);
    let copy = home.write("xyz.jsonl.gz", std::fs::read(file).unwrap());
    assert_eq!(home.catalog().claim(&copy).unwrap().id, "xyz");

    home.put(LOCAL, &[first[1].clone(), round(2, 0, 5), turn(2, json!({}))]);
    let session = home.read();
    assert_eq!(inputs(&session), [[4], [5]]);
    assert!(session.coverage.unwrap().joined.is_empty());
}

#[test]
fn the_workspace_file_places_a_session_and_is_one_of_its_inputs() {
    let home = Home::with(&[turn(1, json!({}))]);
    let (found, file) = (home.found(), LOCAL.replace(".jsonl", "/workspace.yaml"));
    let before = found.stamp();
    let yaml = "cwd: '/work/it''s'\ngit_branch: 2026\nstatus: error\nsummary: |-\n  Two\n  lines\nmore: [1]\n";
    home.write(&file, yaml);
    assert_ne!(found.stamp(), before);
    let session = home.read();
    assert_eq!(home.found().workspace.as_deref(), Some(Path::new("/work/it's")));
    assert_eq!(
        (session.status, session.summary.as_deref()),
        (Some(Status::Error), Some("Two\nlines"))
    );
    assert_eq!(session.turns[0].branch.as_deref(), Some("2026"));
    for (folder, count) in [("/work/it's", 1), ("/work/other", 0)] {
        let workspace = Workspace::around(&Environment::at(&home.0), Path::new(folder));
        assert_eq!(home.catalog().discover(&Scope::Workspace(workspace)).sessions.len(), count);
    }

    let nested =
        "\u{FEFF}plan:\r\n  cwd: /no\r\nsummary: null\r\ngit_branch:\r\ncwd: /yes # here\r\n";
    home.write(&file, nested);
    let session = home.read();
    assert_eq!(session.workspace, Some("/yes".into()));
    assert_eq!(session.summary.as_deref(), Some("Prompt 1"));

    for damaged in ["cwd: [unclosed", "- cwd"] {
        home.write(&file, damaged);
        let session = home.read();
        assert_eq!((session.turns.len(), session.workspace), (1, None));
        assert!(session.problems[0].path.ends_with("workspace.yaml"));
    }
}
