//! A bad record costs that record, and no input is a panic.

use proptest::prelude::*;
use serde_json::{Value, json};
use stella_sessions::model::{Depth, History};
use stella_sessions::{ProblemKind, Scope};

use crate::build::{Home, PROJECT, Script, prompts};
use crate::contexts::recorded;
use crate::support::{repeatable, skeleton};

fn home_of(bytes: impl AsRef<[u8]>) -> Home {
    let home = Home::with([]);
    home.write(&format!("{PROJECT}/s.jsonl"), bytes);
    home
}

fn two_turns() -> Script {
    Script::new("s").exchange("one").exchange("two").clone()
}

#[test]
fn line_ends_marks_and_unknown_records_cost_nothing() {
    let text = two_turns().text();
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    for variant in [
        format!("\u{FEFF}{text}"),
        text.replace('\n', "\r\n"),
        text.replace('\n', "\n \n\n"),
        text.trim_end().to_owned(),
        text.replace('\n', "\n{\"type\":\"new\",\"message\":7,\"uuid\":[]}\n"),
        text.replace("\"cwd\"", &format!("\"deep\":{deep},\"cwd\"")),
        text.replace("\"2.1.300\"", "{}"),
    ] {
        let home = home_of(variant);
        let session = home.read("s");
        assert_eq!(
            (skeleton(&session), &session.problems),
            (skeleton(&two_turns().read()), &Vec::new())
        );
        assert_eq!(home.find("s").last_active(), session.updated_at);
        assert_eq!(home.contexts("s")[1].messages.len(), 3);
    }
}

#[test]
fn a_broken_character_costs_only_itself() {
    let text = two_turns().text();
    let (before, after) = text.split_once("one").unwrap();
    for broken in [&br"o\ud83de"[..], b"o\xFFe"] {
        let session = home_of([before.as_bytes(), broken, after.as_bytes()].concat()).read("s");
        assert_eq!(prompts(&session), ["o\u{FFFD}e", "two"]);
    }
}

#[test]
fn a_bad_line_is_reported_where_it_is() {
    let text = two_turns().text();
    for (variant, kind, line, calls) in [
        (text[..text.len() - 9].to_owned(), ProblemKind::Torn, 4, 1),
        (format!("{text}{{\"type\":\"api-request\",\"id\":\""), ProblemKind::Torn, 5, 2),
        (format!("garbage\n{text}"), ProblemKind::Malformed, 1, 2),
        (text.replacen('\n', "\n[1]\n", 1), ProblemKind::Malformed, 2, 2),
    ] {
        let session = home_of(variant).find("s").read(Depth::Totals);
        let problems: Vec<_> = session.problems.iter().map(|p| (p.kind, p.line)).collect();
        assert_eq!((problems, session.calls().count()), (vec![(kind, Some(line))], calls));
    }
}

#[test]
fn parents_that_are_missing_or_circular_end_the_walk() {
    for (line, parent) in [(0, "s-3"), (2, "s-3"), (2, "lost")] {
        let mut script = two_turns();
        script.lines[line]["parentUuid"] = json!(parent);
        let home = Home::with([&script]);
        assert_eq!(skeleton(&home.read("s")), skeleton(&two_turns().read()));
        let context = home.contexts("s").remove(1);
        assert_eq!((context.messages.len(), context.notes.len()), (3, 3));
    }
}

#[test]
fn deep_input_and_circular_requests_are_survived() {
    let deep = format!("{}{}", "[".repeat(20_000), "]".repeat(20_000));
    let text = recorded().text().replace(r#""path":"a""#, &format!(r#""path":{deep}"#));
    let home = home_of(text.replace(r#""base":"r1""#, r#""base":"r2""#));
    assert_eq!(home.read("s").turns[0].tools().count(), 1);
    assert!(home.contexts("s")[1].messages[1].content.contains(&deep));
}

#[cfg(unix)]
#[test]
fn a_fifo_and_a_loop_of_links_hide_nothing() {
    let home = Home::with([&two_turns()]);
    let project = home.path().join(PROJECT);
    let sub_agents = project.join("s/subagents");
    std::fs::create_dir_all(&sub_agents).unwrap();
    for fifo in [project.join("pipe.jsonl"), sub_agents.join("agent-pipe.jsonl")] {
        nix::unistd::mkfifo(&fifo, nix::sys::stat::Mode::S_IRWXU).unwrap();
    }
    std::os::unix::fs::symlink("loop.jsonl", project.join("loop.jsonl")).unwrap();
    std::os::unix::fs::symlink(".", sub_agents.join("again")).unwrap();
    let found = home.catalog().discover(&Scope::All);
    assert_eq!((found.sessions.len(), found.damaged, found.problems.len()), (1, 2, 2));
    let session = home.read("s");
    assert_eq!((session.calls().count(), session.problems.len()), (2, 1));
}

/// Writes JSON with the keys of each object rotated `by` so many places, and with spaces.
fn respelled(value: &Value, by: usize) -> String {
    let Some(members) = value.as_object().filter(|members| !members.is_empty()) else {
        return value.to_string();
    };
    let mut members: Vec<_> =
        members.iter().map(|(k, v)| format!("{k:?} : {}", respelled(v, by))).collect();
    let by = by % members.len();
    members.rotate_left(by);
    format!("{{ {} }}", members.join(" , "))
}

/// A conversation in which anything can follow anything.
fn any_script() -> impl Strategy<Value = Script> {
    prop::collection::vec((0..12, 0..4_usize), 1..40).prop_map(|moves| {
        let mut script = Script::new("s");
        script.user("go");
        for (what, n) in moves {
            let (reply, tool) = (format!("m{}", script.lines.len() / 3), format!("t{n}"));
            match what {
                0 => script.user("prompt"),
                1 => script.reply(&reply, "prose"),
                2 | 3 => {
                    script.tool(&reply, &tool, ["Bash", "Agent", "Edit", "Read"][n], json!({}))
                }
                4 => script.result(&tool, "fine"),
                5 => script.error(&tool, "This command requires approval"),
                6 => script.attachment(json!({"type": "queued_command", "prompt": "also"})),
                7 => script.user("<command-name>/compact</command-name>"),
                8 => script.compaction(json!({"trigger": (["auto", "manual"][n % 2])})),
                9 => script.user("[Request interrupted by user]"),
                10 => script.reply(&reply, "aside").set(json!({"isSidechain": true})),
                _ => {
                    script.tip = script.lines[n % script.lines.len()]["uuid"].clone();
                    &mut script
                }
            };
        }
        script
    })
}

proptest! {
    #![proptest_config(repeatable(128))]

    #[test]
    fn every_depth_and_spelling_gives_the_same_figures(script in any_script(), by in 0..12_usize) {
        let expected = skeleton(&script.read());
        let text: String = script.lines.iter().map(|line| respelled(line, by) + "\n").collect();
        let home = home_of(text);
        let found = home.find("s");
        for depth in [Depth::Totals, Depth::Outline] {
            prop_assert_eq!(&skeleton(&found.read(depth)), &expected);
            prop_assert_eq!(&skeleton(&found.open(depth).0), &expected);
        }
        prop_assert_eq!(stella_sessions::reader::check(&home.catalog()), Ok(1));
    }

    #[test]
    fn cuts_and_flipped_bits_make_up_no_calls(
        script in prop_oneof![any_script(), Just(recorded())],
        flips in prop::collection::vec((any::<prop::sample::Index>(), 0..8), 0..6),
        end in any::<prop::sample::Index>(),
    ) {
        let mut bytes = script.text().into_bytes();
        for (place, bit) in &flips {
            *place.get_mut(&mut bytes) ^= 1_u8 << bit;
        }
        bytes.truncate(end.index(bytes.len() * 2));
        let home = home_of(bytes);
        for found in home.catalog().discover(&Scope::All).sessions {
            let (session, mut contexts) = found.open(Depth::Full);
            let calls = session.calls().map(|call| contexts.rebuild(call)).count();
            let replies = script.lines.iter().filter(|line| line["type"] == "assistant").count();
            prop_assert!(calls <= replies);
        }
    }
}

#[test]
fn a_reply_after_a_torn_record_that_totals_pass_over_is_counted() {
    let attachment = r#"{"parentUuid":"s-1","isSidechain":false,"attachment":{"content":""#;
    for start in [attachment, r#"{"type":"api-request-blob","message":""#] {
        for length in [10, 5000] {
            let torn = format!("\n{start}{}", "x".repeat(length));
            let home = Home::new();
            let text = Script::new("s").exchange("a").text().replacen('\n', &torn, 1);
            home.write(&format!("{PROJECT}/s.jsonl"), text);
            assert_eq!(home.counted(), ["s: re a"], "{start} {length}");
        }
    }
}

#[test]
fn a_long_reply_after_a_record_that_is_torn_within_its_type_is_counted() {
    let mut script = Script::new("s");
    script.user("go").reply("m", &"x".repeat(5000));
    let reply = script.lines.pop().unwrap().to_string();
    let reply =
        reply.replace(r#""parentUuid":"s-1","#, "").replacen('{', r#"{"parentUuid":"s-1","#, 1);
    let home = home_of(format!("{}{{\"type\":\"api-req{reply}\n", script.text()));
    assert_eq!(home.find("s").read(Depth::Totals).calls().count(), 1);
}

#[test]
fn a_title_after_a_long_torn_record_is_read_at_every_depth() {
    let torn = format!(r#"{{"type":"api-request-blob","message":"{}"#, "x".repeat(5000));
    let title = json!({"type": "custom-title", "customTitle": "Rounding"});
    let found = home_of(format!("{}{torn}{title}\n", two_turns().text()));
    for depth in [Depth::Totals, Depth::Full] {
        assert_eq!(found.find("s").read(depth).title.as_deref(), Some("Rounding"), "{depth:?}");
    }
}

#[test]
fn a_stray_attachment_is_the_same_at_every_depth() {
    let attachment = |kind: &str| {
        format!(
            r#"{{"parentUuid":"s-2","isSidechain":false,"attachment":{{}},"type":"{kind}","uuid":"a"}}"#
        ) + "\n"
    };
    let mut script = two_turns();
    script.tip = json!("unknown");
    let lines = Vec::from_iter(script.exchange("three").text().lines().map(|it| format!("{it}\n")));
    // It is written again after a later turn began, and then a line's parent is unknown.
    for kind in ["attachment", "user"] {
        let parts = [&lines[..2], &lines[2..4], &lines[4..]].map(<[String]>::concat);
        let home = home_of(parts.join(&attachment(kind)));
        let read = |depth| home.find("s").read(depth);
        assert_eq!(skeleton(&read(Depth::Totals)), skeleton(&read(Depth::Full)), "{kind}");
        assert!(read(Depth::Totals).turns.iter().all(|turn| turn.history == History::Own));
    }
}

#[test]
fn a_line_with_two_types_has_the_first_at_every_depth() {
    let mut lines = Vec::from_iter(two_turns().text().lines().map(str::to_owned));
    lines[3] = lines[3].replacen('{', r#"{"type":"mode","#, 1);
    let home = home_of(lines.join("\n"));
    let calls =
        [Depth::Totals, Depth::Full].map(|depth| home.find("s").read(depth).calls().count());
    assert_eq!(calls, [1, 1]);
}

#[test]
fn a_line_of_an_unknown_type_gives_no_sub_agent_work_at_any_depth() {
    let mut script = Script::new("s");
    script.user("go").reply("m", "ok");
    let unknown = r#"{"parentUuid":null,"isSidechain":true,"type":"new","uuid":"u"}"#;
    let own = script.text();
    script.lines.clear();
    script.user("brief").set(json!({"isSidechain": true, "parentUuid": null, "uuid": "b"}));
    script.reply("n", "done").set(json!({"isSidechain": true, "parentUuid": "u", "uuid": "r"}));
    let home = home_of(format!("{own}{unknown}\n{}", script.text()));
    assert_eq!(stella_sessions::reader::check(&home.catalog()), Ok(1));
    assert_eq!(home.read("s").calls().count(), 2);
}
