//! Recorded paths never lead a read outside the workspace or the agent's folder.

use std::fs;

use stella_sessions::edits::{Content, Replay};

use crate::script::*;

#[test]
fn a_file_outside_the_workspace_is_listed_and_not_read() {
    let mut script = Script::from_commit(&[]);
    let secret = script.home().join("secret");
    fs::write(&secret, "b\n").unwrap();
    let paths = ["../secret", secret.to_str().unwrap()];
    for path in paths {
        script.turn().edit(hunks(path, "a\n", "b\n"));
    }
    let replay = Replay::new(&script.session)
        .with_workspace(script.home().join("shop"))
        .with_blobs(|_, path| panic!("asked git for {path}"));
    for (turn, path) in (1..).zip(paths) {
        let file = &replay.turn(turn).files[0];
        assert_eq!((file.outside, shown(&file.after), file.line_counts), (true, "?", Some((1, 1))));
        assert_eq!(replay.file_after(turn, path).content, Content::Unknown);
    }
}

#[cfg(unix)]
#[test]
fn a_symbolic_link_is_not_followed() {
    use std::os::unix::fs::symlink;

    let mut script = Script::new();
    let home = script.home().to_owned();
    fs::write(home.join("secret"), "b\n").unwrap();
    symlink(home.join("secret"), home.join("shop/link")).unwrap();
    symlink(&home, home.join("shop/folder")).unwrap();
    script.turn().edit(hunks("link", "a\n", "b\n"));
    script.turn().edit(hunks("folder/secret", "a\n", "b\n"));
    script.turn().checkpoint(&[("f", Some(""))]).edit(hunks("f", "b\n", "c\n"));
    fs::remove_file(home.join("backups/1")).unwrap();
    symlink(home.join("secret"), home.join("backups/1")).unwrap();
    assert_eq!([1, 2, 3].map(|turn| script.change(turn).after), [const { Content::Unknown }; 3]);
}

#[test]
fn a_file_past_the_limit_is_listed_and_not_read() {
    let mut script = Script::new();
    script.turn().edit(hunks("f", "a\nz\n", "b\nz\n")).leave("f", "b\nz\n");
    assert_eq!(shown(&script.change(1).before), "a\nz\n");
    let file = fs::File::options().write(true).open(script.home().join("shop/f")).unwrap();
    file.set_len((64 << 20) + 1).unwrap();
    assert_eq!(shown(&script.change(1).before), "?");
}
