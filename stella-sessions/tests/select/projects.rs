//! One project is one workspace, however its folders are spelled and whether or not they exist.
#![cfg(unix)]

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use stella_sessions::model::{Agent, Checkout, Depth, Facts, Session};
use stella_sessions::reader::{Reader, Recording};
use stella_sessions::{Catalog, Environment, Found, Projects, Scope, SessionRef};

use crate::build::Home;

static AGENT: Agent = Agent::new("any", "Any", Facts::of(&[]), Facts::of(&[]));

/// A reader of sessions that are nothing but where they started. Each has its folder as its id.
#[derive(Debug)]
struct Started(Vec<(String, Option<Checkout>)>);

#[derive(Debug)]
struct Empty;

impl Recording for Empty {
    fn files(&self) -> &[PathBuf] {
        &[]
    }

    fn read(&self, _: Depth) -> Session {
        Session::new(&AGENT, "")
    }
}

impl Reader for Started {
    fn agent(&self) -> &'static Agent {
        &AGENT
    }

    fn discover(&self, _: &Environment, scope: &Scope) -> Found {
        let mut found = Found::default();
        for (folder, checkout) in self.0.iter().filter(|(it, _)| scope.contains(it.as_ref())) {
            let mut session = SessionRef::new(&AGENT, folder, Some(folder.into()), Empty);
            session.checkout = checkout.clone().map(Box::new);
            found.sessions.push(session);
        }
        found
    }
}

/// How many sessions each project has, by its recorded name. Asking for the workspace around any
/// session's folder, or around the project, must give the same sessions.
fn sizes(home: &Home, sessions: &[(&str, Option<Checkout>)]) -> Vec<(String, usize)> {
    let reader = Started(sessions.iter().map(|(it, git)| (it.to_string(), git.clone())).collect());
    let catalog = Catalog::new(home.environment()).with_reader(reader);
    let all = catalog.discover(&Scope::All);
    let projects = Projects::new(catalog.environment(), &all);
    let mut members = BTreeMap::<_, Vec<_>>::new();
    for session in &all.sessions {
        members.entry(projects.of_session(session).next().unwrap()).or_default().push(&*session.id);
    }
    for (project, ids) in &members {
        let folders = ids.iter().filter(|id| !id.contains(".codex")).map(Path::new);
        for folder in folders.chain([&*project.root]) {
            let (_, found) = catalog.discover_around(folder);
            let found: Vec<_> = found.sessions.iter().map(|session| &*session.id).collect();
            assert_eq!(&found, ids, "around {}", folder.display());
        }
    }
    let mut sizes: Vec<_> =
        members.iter().map(|(it, ids)| (it.recorded.display().to_string(), ids.len())).collect();
    sizes.sort();
    sizes
}

fn assert_sizes(home: &Home, folders: &[&str], expected: &[(&str, usize)]) {
    let found = sizes(home, &Vec::from_iter(folders.iter().map(|folder| (*folder, None))));
    assert_eq!(Vec::from_iter(found.iter().map(|(name, size)| (&**name, *size))), expected);
}

fn git(folder: &Path, args: &str) -> String {
    std::fs::create_dir_all(folder).unwrap();
    let mut command = Command::new("git");
    command.current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null");
    let who = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com"];
    let ended = command.args(who).args(args.split(' ')).output().unwrap();
    assert!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr));
    String::from_utf8(ended.stdout).unwrap().trim().to_owned()
}

/// Makes a repository with one commit, and gives the commit.
fn repository(home: &Home, name: &str) -> String {
    let folder = home.path().join(name);
    git(&folder, "init -q");
    git(&folder, &format!("commit -q --allow-empty -m {name}"));
    git(&folder, "rev-parse HEAD")
}

fn checkout(remote: Option<&str>, commit: Option<&str>, branch: Option<&str>) -> Option<Checkout> {
    let mut checkout = Checkout::default();
    [checkout.remote, checkout.commit, checkout.branch] =
        [remote, commit, branch].map(|it| it.map(String::from));
    Some(checkout)
}

#[test]
fn a_repository_has_its_folders_links_and_worktrees_but_not_a_nested_one() {
    let home = Home::new();
    repository(&home, "shop");
    repository(&home, "shop/vendor/lib");
    home.write("docs/readme", "");
    for name in ["kept", "deleted"] {
        git(&home.path().join("shop"), &format!("worktree add -q ../{name}"));
    }
    std::fs::remove_dir_all(home.path().join("deleted")).unwrap();
    std::os::unix::fs::symlink(home.path().join("shop"), home.path().join("link")).unwrap();
    let folders = [
        "/home/dev/shop/src",
        "/home/dev/link",
        "/home/dev/kept/src",
        "/home/dev/shop/.worktrees/docs",
        "/home/dev/shop/.claude/worktrees/tea/src",
        "/home/dev/shop.worktrees/fix",
        "/home/dev/shop/vendor/lib",
    ];
    assert_sizes(&home, &folders, &[("/home/dev/shop", 6), ("/home/dev/shop/vendor/lib", 1)]);

    let [shop, deleted] = ["shop", "deleted"].map(|it| home.environment().home().join(it));
    let reader = Started([&shop, &deleted].map(|it| (it.display().to_string(), None)).to_vec());
    let (_, both) = Catalog::new(home.environment()).with_reader(reader).discover_around(&shop);
    let projects = Projects::new(&home.environment(), &both);
    assert_eq!(projects.of(&deleted).unwrap().root, shop);
}

#[test]
fn a_project_that_is_gone_keeps_its_folders_and_worktrees() {
    let home = Home::new();
    home.write(".claude/settings.json", "{}");
    let folders = [
        "/Users/kim",
        "/Users/kim/shop",
        "/Users/kim/shop/api",
        "/Users/kim/shop/.claude/worktrees/tea",
        "/Users/kim/shop__worktrees/fix",
        "/Users/kim/shopping/.worktrees/2",
    ];
    let expected = [("/Users/kim", 1), ("/Users/kim/shop", 4), ("/Users/kim/shopping", 1)];
    assert_sizes(&home, &folders, &expected);
}

#[test]
fn a_folder_of_repositories_does_not_swallow_them_once_they_are_gone() {
    let on_main = || checkout(None, None, Some("main"));
    let sessions = [
        ("/srv/code", checkout(None, None, None)),
        ("/srv/code/shop", on_main()),
        ("/srv/code/shop/api", on_main()),
        ("/srv/code/shed", on_main()),
    ];
    let sizes = sizes(&Home::new(), &sessions);
    assert_eq!(Vec::from_iter(sizes.iter().map(|(_, size)| *size)), [1, 1, 2]);
}

#[test]
fn every_spelling_of_windows_and_of_an_accent_is_one_folder() {
    let windows = [r"D:\Shop", r"d:\shop\src", "D:/shop", "/d/shop", "/mnt/d/shop", r"\\?\D:\shop"];
    let home = Home::new();
    let sizes_of = |folders: &[&str]| {
        let found = sizes(&home, &Vec::from_iter(folders.iter().map(|folder| (*folder, None))));
        Vec::from_iter(found.into_iter().map(|(_, size)| size))
    };
    assert_eq!(sizes_of(&windows), [6]);
    assert_sizes(
        &home,
        &[r"D:\shop\.worktrees\a", r"E:\shop"],
        &[(r"D:\shop", 1), (r"E:\shop", 1)],
    );
    assert_eq!(
        sizes_of(&["/srv/shop", r"\\wsl$\Ubuntu\srv\shop", r"\\wsl.localhost\Debian\srv\shop"]),
        [3]
    );

    let accents = ["/srv/caf\u{e9}", "/srv/cafe\u{301}", "/srv/caf\u{e9}/gone"];
    assert_eq!(sizes_of(&accents), [3]);
    repository(&home, "cafe\u{301}");
    assert_eq!(sizes_of(&accents), [3]);
}

#[test]
fn a_worktree_in_an_agents_folder_is_tied_by_its_remote_or_its_commit() {
    let home = Home::new();
    repository(&home, "shop");
    git(&home.path().join("shop"), "remote add origin git@example.com:tea/shop.git");
    let commit = repository(&home, "shed");
    let remote = |name: &str| checkout(Some(&format!("https://example.com/{name}")), None, None);
    let sessions = [
        ("/home/dev/shop", None),
        ("/home/dev/shed", None),
        ("/home/dev/.codex/worktrees/a1/shop/src", remote("tea/shop")),
        ("/home/dev/.codex/worktrees/b2/shed", checkout(None, Some(&commit), None)),
        ("/home/dev/.codex/worktrees/c3/shop", remote("coffee/shop")),
        ("/home/dev/.codex/worktrees/d4/shop", remote("coffee/shop.git")),
    ];
    let expected = ["/home/dev/.codex/worktrees/c3/shop", "/home/dev/shed", "/home/dev/shop"];
    assert_eq!(sizes(&home, &sessions), expected.map(|name| (name.to_owned(), 2)));
}

#[test]
fn a_worktree_in_a_copied_agents_folder_does_not_open_the_home() {
    let home = Home::new();
    std::fs::create_dir_all(home.environment().home().join(".codex")).unwrap();
    let folders = ["/home/dev", "/Users/ann/.codex/worktrees/a1/tea", "/srv/shop"];
    assert_sizes(&home, &folders, &[(folders[1], 1), (folders[0], 1), (folders[2], 1)]);
}

#[test]
fn a_relative_path_is_no_project() {
    let reader = Started(vec![(".".into(), None)]);
    let home = Home::new();
    let catalog = Catalog::new(home.environment()).with_reader(reader);
    let projects = Projects::new(catalog.environment(), &catalog.discover(&Scope::All));
    assert_eq!(projects.of(Path::new(".")), None);
}
