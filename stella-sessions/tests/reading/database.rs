//! Following a session in a database.

#[allow(dead_code)]
#[path = "../stella/store/writer.rs"]
mod writer;

use stella_sessions::follow::Follower;

use self::writer::Writer;
use crate::follow::news;
use crate::support::Home;

const SESSION: &str = "ses-1-1";

#[test]
fn rows_are_given_as_they_are_committed() {
    let home = Home::new();
    let workspace = home.path().join("shop");
    let mut store = Writer::create(&workspace.join(".stella/private/store.db"));
    store.turn("First").call().say("one").finish("completed");
    let catalog = home.catalog();
    let found = catalog.discover_around(&workspace).1.named(SESSION).unwrap().clone();
    let mut follower = Follower::new(catalog, found);
    assert_eq!(news(&mut follower), ["turn 1", "one"]);
    assert_eq!(follower.poll(), None);
    store.turn("Second").call().bash("t", Ok("passed"));
    assert_eq!(news(&mut follower), ["turn 2", "bash passed"]);
    store.call().say("two").finish("completed");
    assert_eq!(news(&mut follower), ["two"]);
}
