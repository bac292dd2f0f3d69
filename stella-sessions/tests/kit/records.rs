use std::path::Path;

use stella_sessions::model::Depth;
use stella_sessions::model::Trigger::Prompt;
use stella_sessions::reader::{Json, Search, first_lines};
use stella_sessions::{ProblemKind, Scope, SessionRef, Workspace};

use crate::support::Home;
use crate::{AGENT, FORMAT, found};

#[test]
fn a_document_that_is_cut_short_gives_its_whole_items_on_their_lines() {
    let home = Home::new();
    let file = home.write("d.json", "\u{FEFF}{\"items\": [\n\"a\",\n7,\n\"b\",\n\"ha");
    let session = FORMAT.read("s", Depth::Full, |out| {
        out.document(&file, |out, whole| {
            for item in whole.get("items").items() {
                if let Some(text) = out.parse::<String>(item) {
                    out.turn(Prompt, text);
                }
            }
        });
    });
    let turns =
        session.turns.iter().map(|it| (it.prompt.as_str(), it.origin.as_ref().unwrap().line));
    assert_eq!(Vec::from_iter(turns), [("a", Some(2)), ("b", Some(4))]);
    let problems = Vec::from_iter(session.problems.iter().map(|it| (it.kind, it.line)));
    assert_eq!(problems, [(ProblemKind::Torn, Some(5)), (ProblemKind::Malformed, Some(3))]);
}

#[test]
fn a_look_at_the_first_lines_ends_at_its_limit_or_with_the_file() {
    let home = Home::new();
    let file = home.write("log", "null\n7\n");
    assert_eq!([1, 2].map(|n| first_lines(&file, n, |it| it.count())), [Ok(None), Ok(Some(7))]);
    assert_eq!(first_lines(&file, usize::MAX, |it| it.flag()), Ok(None));
}

#[test]
fn a_value_of_another_type_is_absent() {
    let record = Json::new(br#"{"b\u0021": 12.0, "a": "12", "at": 1500, "neg": -1}"#);
    let counts = Vec::from_iter(record.members().into_iter().map(|(key, it)| (key, it.count())));
    let expected = [("b!", Some(12)), ("a", None), ("at", Some(1500)), ("neg", None)];
    assert_eq!(counts, expected.map(|(key, count)| (key.into(), count)));
    assert_eq!(record.get("at").time(), "1970-01-01T00:00:01.5Z".parse().ok());
    assert_eq!((record.get("at").text(), record.get("at").get("x").is_present()), (None, false));
}

#[test]
fn a_search_counts_the_sessions_in_scope_and_lists_a_rare_place_only_if_it_exists() {
    let home = Home::new();
    for file in ["logs/a.log", "logs/one/b.log", "logs/one/two/c.log", "logs/d.txt"] {
        home.write(file, "");
    }
    let environment = home.environment().with_variable("LOGS", "~/logs").with_variable("EMPTY", "");
    let scope = Scope::Workspace(Workspace::around(&environment, Path::new("/work/shop")));
    let mut search = Search::new(&AGENT, &environment, &scope);
    let logs = search.root("LOGS", "other");
    assert_eq!(search.root("EMPTY", "logs"), logs);
    assert!(search.look("logs", &logs) && !search.look_also("logs", &logs.join("rare")));
    let files = search.files(&logs, 1, |name| name.ends_with(".log"));
    assert_eq!(files, [logs.join("a.log"), logs.join("one/b.log")]);
    for folder in ["/work/shop/src", "/work/blog"] {
        let mut session: SessionRef = found(|_| {});
        session.workspace = Some(folder.into());
        search.add(session);
    }
    let found = search.finish();
    assert_eq!(Vec::from_iter(found.sources.iter().map(|it| it.sessions)), [Some(1)]);
}

#[test]
fn editors_are_found_in_the_places_of_every_system() {
    let home = Home::new();
    let folders = [
        ".config/Code/User",
        "Library/Application Support/Cursor/User",
        "AppData/Roaming/Kiro/User",
    ];
    for folder in folders {
        home.write(&format!("{folder}/settings.json"), "");
    }
    let environment = home.environment();
    let found = Search::new(&AGENT, &environment, &Scope::All).editor_folders();
    assert_eq!(found, folders.map(|folder| environment.home().join(folder)));
}
