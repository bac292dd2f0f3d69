//! Agents at work beside a colleague, a bot, a forge and a tool that takes checkpoints. Every commit
//! has a subject of its own, under which its true author is noted.

use std::collections::HashMap;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};
use stella_journal::Evidence;

use crate::world::{Run, World};

const SYNC: &str = "git pull -q --rebase origin main && git push -q origin HEAD:main";

#[derive(Clone, Debug)]
struct Task {
    session: u8,
    file: u8,
    /// Whether a command changes the file, so that no line is recorded.
    hidden: bool,
    commit: Committing,
    route: Route,
    /// Who else commits, to the same file, while the turn runs.
    meanwhile: Option<Outsider>,
    /// The seconds until the next task.
    pause: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Committing {
    Plainly,
    Quietly,
    /// The message is not in the command, and no hash is printed.
    FromFile,
    /// A later turn adds to it.
    Amended,
    /// The person does, an hour later.
    ByHand,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Route {
    /// The same session rebases and pushes.
    Pushed,
    /// Another session does.
    RebasedByOther,
    /// From a worktree that is then removed, as are the rest.
    ForgeSquash,
    ForgeRebase,
    ForgeMerge,
    SquashedByOther,
}

#[derive(Clone, Copy, Debug)]
enum Outsider {
    Colleague,
    Bot,
    Checkpoint,
    /// The agents' own user, by hand, in another clone.
    User,
}

/// The weights of committing follow real sessions, where a quarter amend and a sixth are quiet.
fn task() -> impl Strategy<Value = Task> {
    use {Committing::*, Outsider::*, Route::*};
    let commit = prop_oneof![
        8 => Just(Plainly), 2 => Just(Quietly), 1 => Just(FromFile), 4 => Just(Amended), 5 => Just(ByHand),
    ];
    let routes =
        vec![Pushed, RebasedByOther, ForgeSquash, ForgeRebase, ForgeMerge, SquashedByOther];
    let outsider =
        prop_oneof![5 => Just(Colleague), 2 => Just(Bot), 2 => Just(Checkpoint), 1 => Just(User)];
    (
        (0..3_u8, 0..3_u8, prop::bool::weighted(0.2), commit),
        (prop::sample::select(routes), prop::option::weighted(0.7, outsider)),
        prop::sample::select(vec![5, 600, 30 * 3600]),
    )
        .prop_map(|((session, file, hidden, commit), (route, meanwhile), pause)| Task {
            session,
            file,
            hidden,
            commit,
            route,
            meanwhile,
            pause,
        })
}

struct Team {
    world: World,
    /// The session whose work each subject is. Anyone else's has no entry.
    truth: HashMap<String, String>,
}

impl Team {
    fn work(tasks: &[Task]) -> Self {
        let world = World::new();
        world.by_hand(
            "echo '* merge=union' > .gitattributes && echo .worktrees > .gitignore && touch f0 f1 f2
             git add -A && git commit -qm 'Set up' && git clone -q --bare . ../origin
             git remote add origin ../origin && git clone -q ../origin ../other",
        );
        let mut team = Self { world, truth: HashMap::new() };
        tasks.iter().enumerate().for_each(|(number, task)| team.task(number, task));
        team
    }

    fn task(&mut self, n: usize, task: &Task) {
        let world = &self.world;
        let in_worktree = !matches!(task.route, Route::Pushed | Route::RebasedByOther);
        let (mut folder, mut session) =
            ("shop".to_owned(), format!("s{}-{}", n / 12, task.session));
        if in_worktree {
            world.by_hand(&format!("git worktree add -q -b b{n} .worktrees/{n}"));
            (folder, session) = (format!("shop/.worktrees/{n}"), format!("w{n}"));
        }
        let (file, subject) = (format!("f{}", task.file), format!("Do task {n}."));
        let edit = |run: &mut Run<'_>, part: u8| {
            let lines = format!(
                "fn task_{n}_{part}() -> Result<()> {{\n    step({n}, {part})?;\n    Ok(())\n}}"
            );
            match task.hidden {
                true => run.sh(&format!("printf '%s\\n' '{lines}' >> {file}")),
                false => run.append(&file, &lines),
            };
        };
        let commit = format!("git commit -am '{subject}'");
        // A session that only looks on has a turn open all the while.
        world.turn(&format!("idle{}", n / 12), |onlooker| {
            world.turn_in(&folder, &session, |run| {
                edit(run.sh("git status --short && ls"), 1);
                task.meanwhile.into_iter().for_each(|who| outsider(world, who, n, &folder, &file));
                match task.commit {
                    Committing::Plainly | Committing::Amended => run.sh(&commit),
                    Committing::Quietly => run.sh(&format!("{commit} -q && git log --oneline -3")),
                    Committing::FromFile => {
                        let message = world.path("message").display().to_string();
                        run.sh(&format!("echo '{subject}' > {message}"));
                        run.sh(&format!("git commit -qaF {message}"))
                    }
                    Committing::ByHand => run,
                };
            });
            onlooker.sh("git fetch -q && git log --all -5");
        });
        if task.commit == Committing::Amended {
            world.turn_in(&folder, &session, |run| {
                edit(run, 2);
                run.sh("git commit -a --amend --no-edit");
            });
        } else if task.commit == Committing::ByHand {
            world.wait(3600);
            world.sh("dev", &folder, &commit);
        }
        deliver(world, task.route, n, &session);
        if in_worktree {
            world.by_hand(&format!("git worktree remove .worktrees/{n} && git branch -qD b{n}"));
        }
        world.by_hand(SYNC);
        world.wait(task.pause);
        self.truth.insert(format!("Squash {n} (#{n})"), session.clone());
        self.truth.insert(subject, session);
    }

    fn score(&self) -> Score {
        let mut score = Score::default();
        let log = self.world.by_hand("git log --format=%s main");
        score.all = log.lines().filter(|subject| self.truth.contains_key(*subject)).count();
        let main = self.world.by_hand("git rev-list main");
        for link in self.world.ask(|linker, _| linker.all()).links {
            if self.truth.get(&link.commit.subject) != Some(&link.address.session) {
                score.wrong.push((link.commit.subject, link.address.session, link.evidence));
            } else if main.contains(&link.commit.id.to_string()) {
                score.right += 1;
            }
        }
        score
    }
}

fn outsider(world: &World, who: Outsider, n: usize, folder: &str, file: &str) {
    let user = match who {
        Outsider::Colleague => "colleague",
        Outsider::Bot => "updater[bot]",
        Outsider::User => "dev",
        Outsider::Checkpoint => {
            let tree = "$(git add -A && git write-tree && git reset -q)";
            let snapshot = format!("git commit-tree -p HEAD -m 'Checkpoint {n}' {tree}");
            world.sh("dev", folder, &format!("git branch entire/{n} $({snapshot})"));
            return;
        }
    };
    let lines = format!("fn other_{n}() -> Result<()> {{\n    other({n})?;\n    Ok(())\n}}");
    let commit = format!("echo '{lines}' >> {file} && git commit -qam 'By {user} {n}'");
    world.sh(user, "other", &format!("git pull -q --rebase && {commit} && {SYNC}"));
}

/// Gets the task's commit into the shared history.
fn deliver(world: &World, route: Route, n: usize, session: &str) {
    let on_forge = |command: String| {
        world.wait(1800);
        let as_forge = "export GIT_COMMITTER_NAME=GitHub GIT_COMMITTER_EMAIL=noreply@github.com";
        let fetch = format!("git pull -q --rebase && git fetch -q ../shop b{n}");
        world.sh("dev", "other", &format!("{as_forge}; {fetch} && {command} && git push -q"));
    };
    let squash =
        |branch: &str| format!("git merge --squash {branch} && git commit -m 'Squash {n} (#{n})'");
    let rebase = format!("{SYNC} && git log --oneline -5");
    match route {
        Route::Pushed => _ = world.turn(session, |run| _ = run.sh(&rebase)),
        Route::RebasedByOther => _ = world.turn("rebaser", |run| _ = run.sh(&rebase)),
        Route::SquashedByOther => {
            _ = world.turn("squasher", |run| _ = run.sh(&squash(&format!("b{n}"))))
        }
        Route::ForgeSquash => on_forge(squash("FETCH_HEAD")),
        Route::ForgeRebase => on_forge("git cherry-pick FETCH_HEAD".to_owned()),
        Route::ForgeMerge => on_forge(format!("git merge --no-ff -m 'Merge {n}' FETCH_HEAD")),
    }
}

#[derive(Debug, Default)]
struct Score {
    /// The commits on `main` that are a session's work, and those of them that are linked to it.
    all: usize,
    right: usize,
    /// The links, of any commit, that name another session than the true one.
    wrong: Vec<(String, String, Evidence)>,
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 6,
        max_shrink_iters: 12,
        failure_persistence: None,
        rng_seed: RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    /// Two things cannot be told from the records: that a commit by the session's own user during
    /// a turn is unrelated to it, and whose unrecorded lines a turn squashed.
    #[test]
    fn no_commit_is_given_to_the_wrong_author(mut tasks in prop::collection::vec(task(), 1..10)) {
        for task in &mut tasks {
            task.meanwhile.take_if(|who| matches!(who, Outsider::User));
            task.hidden &= task.route != Route::SquashedByOther;
        }
        let team = Team::work(&tasks);
        prop_assert_eq!(team.score().wrong, []);
        team.world.forget();
        prop_assert_eq!(team.score().wrong, []);
    }
}

/// `--nocapture` prints the figures.
#[test]
fn nine_links_in_ten_are_right_and_seven_commits_in_ten_are_found() {
    let tasks = prop::collection::vec(task(), 60).new_tree(&mut TestRunner::deterministic());
    let team = Team::work(&tasks.unwrap().current());
    for place in ["the clone that did the work", "a new clone"] {
        let Score { all, right, wrong } = team.score();
        println!("{place}: {right} right and {} wrong, of {all}: {wrong:?}", wrong.len());
        assert!(10 * right >= 9 * (right + wrong.len()) && 10 * right >= 7 * all);
        team.world.forget();
    }
}
