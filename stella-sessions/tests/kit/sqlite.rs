use stella_sessions::model::{Depth, Origin};
use stella_sessions::reader::Json;
use stella_sessions::reader::sqlite::{Database, Query};
use stella_sessions::{Stop, Stopped};

use crate::FORMAT;
use crate::support::Home;

fn database(home: &Home) -> Database {
    let path = home.path().join("agent.db");
    let tables = r#"CREATE TABLE diskKV (key TEXT, chatId TEXT, "order" TEXT);
        INSERT INTO diskKV VALUES ('chat:1', 'a', '{}'), ('chat:2', 'a', '{'), ('login', 'a', '')"#;
    rusqlite::Connection::open(&path).unwrap().execute_batch(tables).unwrap();
    Database::new(&path)
}

#[test]
fn a_query_fits_itself_to_the_columns_that_there_are() {
    static RANGE: Query<2> =
        Query::new("diskKV", ["key", "added"], "WHERE key >= ?1 AND key < ?2 AND chatId = 'a'");
    static BY_ADDED: Query<1> = Query::new("diskKV", ["key"], "ORDER BY addedAt");
    let (home, mut problems) = (Home::new(), Vec::new());
    let read = database(&home).read(&mut problems, |rows| {
        let range = ["chat:".into(), "chat;".into()];
        let keys = rows.collect(&RANGE, &range, |[key, added]| added.string().or(key.string()));
        (keys, rows.lacks(&BY_ADDED))
    });
    assert_eq!(
        read.unwrap(),
        (vec!["chat:1".into(), "chat:2".into()], vec!["diskKV.addedAt".into()])
    );
    assert_eq!(problems, []);
}

#[test]
fn a_damaged_row_is_named_by_its_key() {
    static CHATS: Query<2> = Query::new("diskKV", ["key", "order"], "WHERE key < 'd'");
    let home = Home::new();
    let database = database(&home);
    let session = FORMAT.read("s", Depth::Totals, |out| {
        out.database(&database, |out, rows| {
            rows.each(&CHATS, &[], |[key, value]| {
                let origin = Origin::key(database.path(), "diskKV", key.text());
                let record = out.record(origin, value.bytes().unwrap());
                out.parse::<Json<'_>>(record);
            });
        });
    });
    assert_eq!((session.lines.total, session.problems.len()), (2, 1));
    assert!(session.problems[0].message.starts_with("diskKV chat:2: not a valid record"));
}

#[test]
fn a_stopped_query_ends_at_its_row_and_leaves_the_database_readable() {
    static KEYS: Query<1> = Query::new("diskKV", ["key"], "");
    let (home, stop, mut problems, mut seen) = (Home::new(), Stop::new(), Vec::new(), 0);
    let database = database(&home);
    let ended = stop.run(|| {
        database.read(&mut problems, |rows| {
            rows.each(&KEYS, &[], |_| {
                stop.request();
                seen += 1;
            });
        })
    });
    assert_eq!((ended, seen), (Err(Stopped), 1));
    let keys = database.read(&mut problems, |rows| rows.collect(&KEYS, &[], |[key]| key.string()));
    assert_eq!((keys.unwrap().len(), problems), (3, vec![]));
}
