//! Following a transcript that grows.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;

use serde_json::json;
use stella_sessions::follow::{Follower, Update};
use stella_sessions::model::{Depth, EventKind};

use crate::build::{Home, PROJECT, Script};
use crate::support::skeleton;

pub fn append(file: &Path, bytes: &[u8]) {
    OpenOptions::new().create(true).append(true).open(file).unwrap().write_all(bytes).unwrap();
}

/// What is new, in a few words each. Calls are left out.
pub fn news(follower: &mut Follower) -> Vec<String> {
    let words = |update| match update {
        Update::Turn(turn) => Some(format!("turn {turn}")),
        Update::Rewound(turn) => Some(format!("rewound {turn}")),
        Update::Problem(problem) => Some(format!("problem on line {}", problem.line?)),
        Update::Event { event, .. } => match event.kind {
            EventKind::Reply(note) => Some(note.text.as_str().to_owned()),
            EventKind::Tool(tool) => Some(format!("{} {}", tool.name, tool.output.as_str())),
            EventKind::Compaction(_) => Some("compaction".to_owned()),
            _ => None,
        },
        _ => None,
    };
    follower.poll().into_iter().flatten().filter_map(words).collect()
}

/// A session of five turns, which is followed.
struct Live {
    home: Home,
    script: Script,
    follower: Follower,
}

impl Live {
    fn new() -> Self {
        let mut script = Script::new("s");
        ["a", "b", "c", "d", "e"].iter().for_each(|prompt| _ = script.exchange(prompt));
        let home = Home::with([&script]);
        let mut follower = Follower::new(home.catalog(), home.find("s"));
        assert_eq!(news(&mut follower), ["turn 5", "re e"]);
        Self { home, script, follower }
    }

    fn append(&mut self, bytes: &[u8]) -> Vec<String> {
        append(&self.home.path().join(PROJECT).join("s.jsonl"), bytes);
        news(&mut self.follower)
    }

    /// The lines that `write` adds, which are not yet in the file.
    fn lines(&mut self, write: impl FnOnce(&mut Script) -> &mut Script) -> String {
        let known = self.script.text().len();
        write(&mut self.script).text().split_off(known)
    }

    fn add(&mut self, write: impl FnOnce(&mut Script) -> &mut Script) -> Vec<String> {
        let lines = self.lines(write);
        let news = self.append(lines.as_bytes());
        assert_eq!(
            skeleton(self.follower.session()),
            skeleton(&self.home.find("s").read(Depth::Full))
        );
        news
    }
}

#[test]
fn what_is_added_is_given_once_without_reading_the_rest() {
    let mut live = Live::new();
    assert_eq!(live.follower.poll(), None);
    assert_eq!(live.add(|it| it.user("f")), ["turn 6"]);
    for id in ["t1", "t2", "t3", "t4"] {
        assert_eq!(live.add(|it| it.tool(id, id, "Bash", json!({"command": "ls"}))), [""; 0]);
        assert_eq!(live.follower.tool_under_way().unwrap().id, id);
        assert_eq!(live.add(|it| it.result(id, id)), [format!("Bash {id}")]);
    }
    let long = "word ".repeat(1000);
    assert_eq!(live.add(|it| it.reply("f", &long)), [long]);
    assert_eq!((live.follower.tool_under_way(), live.follower.context_tokens()), (None, Some(10)));
    assert_eq!(live.follower.whole_reads(), 1);
}

#[test]
fn a_half_written_line_is_waited_for_and_a_bad_one_reported() {
    let mut live = Live::new();
    let line = live.lines(|it| it.reply("x", "late"));
    assert_eq!(live.append(&line.as_bytes()[..40]), [""; 0]);
    assert_eq!(live.append(&line.as_bytes()[40..]), ["late"]);
    assert_eq!(live.append(b"garbage\n"), ["problem on line 12"]);
    assert_eq!(live.add(|it| it.exchange("f")), ["turn 6", "re f"]);
    assert_eq!(live.follower.whole_reads(), 1);
}

#[test]
fn a_rewind_into_the_part_that_is_not_read_is_announced() {
    let mut live = Live::new();
    live.add(|it| it.exchange("f").exchange("g"));
    live.script.tip = live.script.lines[3]["uuid"].clone();
    assert_eq!(live.add(|it| it.exchange("h")), ["rewound 3", "turn 8", "re h"]);
    assert_eq!(live.add(|it| it.exchange("i")), ["turn 9", "re i"]);
}

#[test]
fn records_that_are_written_again_are_not_new() {
    let mut live = Live::new();
    assert_eq!(live.add(|it| it.compaction(json!({"trigger": "auto"}))), ["compaction"]);
    let old = live.script.lines[3].clone();
    assert_eq!(live.add(|it| it.side(old)), [""; 0]);
}

#[test]
fn a_rewritten_file_gives_only_what_differs() {
    let mut live = Live::new();
    let file = live.home.path().join(PROJECT).join("s.jsonl");
    fs::write(&file, "").unwrap();
    assert_eq!(news(&mut live.follower), [""; 0]);
    fs::write(&file, live.script.queued().exchange("f").text()).unwrap();
    assert_eq!(news(&mut live.follower), ["turn 6", "re f"]);

    let long = "word ".repeat(1000);
    fs::write(&file, Script::new("s").exchange("a").user("other").reply("x", &long).text())
        .unwrap();
    assert_eq!(news(&mut live.follower), ["rewound 2", "turn 2", &long]);
}

#[test]
fn a_sub_agent_is_followed_into_its_new_file() {
    let mut live = Live::new();
    live.add(|it| it.user("f").tool("f", "t", "Agent", json!({"prompt": "Look"})));
    let mut sub = live.script.sub_agent("x");
    live.home.write(&format!("{PROJECT}/s/subagents/agent-x.jsonl"), sub.exchange("Look").text());
    assert_eq!(news(&mut live.follower), ["re Look"]);
    assert_eq!(live.follower.session().calls().count(), 7);
}
