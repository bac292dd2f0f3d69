//! One bad record costs one record, and no input makes the depths disagree or the reader panic.

use proptest::prelude::*;
use serde_json::json;
use stella_sessions::ProblemKind;
use stella_sessions::model::{Depth, Session};

use crate::branches::fork;
use crate::build::Layout::{Legacy, Paginated};
use crate::build::{Home, LAYOUTS, Layout, Rollout, exited, id, read, sizes};
use crate::support::{repeatable, skeleton};

fn sample(layout: Layout) -> Rollout {
    let mut rollout = Rollout::new(layout, 1);
    rollout.start().typed("One").tool("exec_command", r#"{"cmd":"ls"}"#, exited(1, "MARK"));
    rollout.compact(15, "One").reply(20, "Done.").end().turn("Two", 30);
    rollout
}

fn read_bytes(layout: Layout, bytes: impl AsRef<[u8]>) -> Session {
    let home = Home::with(&[]);
    home.put(&sample(layout).name, bytes);
    home.session()
}

fn kinds(session: &Session) -> Vec<ProblemKind> {
    session.problems.iter().map(|problem| problem.kind).collect()
}

#[test]
fn the_form_of_the_text_costs_nothing() {
    for layout in LAYOUTS {
        let (rollout, text) = (sample(layout), sample(layout).text());
        let (before, after) = text.split_once("MARK").unwrap();
        let sorted_keys: String = rollout.lines.iter().map(|line| format!("{line}\n")).collect();
        for variant in [
            format!("\u{FEFF}{text}").into_bytes(),
            text.replace('\n', "\r\n").into_bytes(),
            format!("\n{}", text.replace('\n', "\n\n \n")).into_bytes(),
            text.trim_end().into(),
            text.replace("\":", "\" : ").replace("\\\" : ", "\\\":").into_bytes(),
            sorted_keys.into_bytes(),
            text.replace("MARK", "\\ud83d \u{2028}").into_bytes(),
            [before.as_bytes(), b"\xFF\xFE", after.as_bytes()].concat(),
            text.replace("Be useful.", "\\udc00").replace("Done.", "\\udc00").into_bytes(),
        ] {
            let session = read_bytes(layout, &variant);
            let shown = String::from_utf8_lossy(&variant);
            assert_eq!(skeleton(&session), skeleton(&read(&rollout)), "{shown}");
            assert_eq!((kinds(&session), session.workspace.is_some()), (vec![], true), "{shown}");
        }
    }
}

#[test]
fn unknown_records_are_counted_and_a_torn_line_is_named() {
    let mut rollout = sample(Paginated);
    rollout
        .record("hologram", json!({}))
        .event(json!({"type": "new"}))
        .item(json!({"type": "new"}));
    let session = read_bytes(Paginated, rollout.text() + r#"{"timestamp":"2026-01-0"#);
    assert_eq!(skeleton(&session), skeleton(&read(&sample(Paginated))));
    assert_eq!((session.lines.unknown, kinds(&session)), (3, vec![ProblemKind::Torn]));
    let names = Vec::from_iter(session.unknown_types.iter().map(|(name, _)| name));
    assert_eq!(names, ["event_msg/new", "hologram", "response_item/new"]);
}

#[test]
fn any_one_bad_line_costs_at_most_one_calls_usage() {
    for layout in LAYOUTS {
        let (text, whole) = (sample(layout).text(), sizes(&read(&sample(layout))));
        for (index, line) in text.lines().enumerate() {
            let session = read_bytes(layout, text.replace(line, &line[..line.len() / 2]));
            let left = sizes(&session);
            let mut remaining = whole.iter();
            assert!(left.iter().all(|size| remaining.any(|other| other == size)), "{line}");
            assert!(left.len() + 1 >= whole.len(), "{line}");
            assert_eq!(session.problems[0].line, Some(index as u64 + 1));
            assert_eq!((&session.id, session.workspace.is_some()), (&id(1), true), "{line}");
        }
    }
}

#[test]
fn a_record_that_shares_its_line_is_read_as_if_it_had_its_own() {
    for layout in LAYOUTS {
        let text = sample(layout).text();
        let mut end = 0;
        for line in text.lines() {
            end += line.len() + 1;
            for kept in [line.len(), line.len() - 9] {
                let (before, after) = (&text[..end - 1 - line.len() + kept], &text[end..]);
                let [apart, joined] =
                    ["\n", ""].map(|end| read_bytes(layout, [before, after].join(end)));
                assert_eq!(skeleton(&joined), skeleton(&apart), "{line}");
                assert_eq!(joined.problems.len(), apart.problems.len(), "{line}");
            }
        }
    }
}

#[test]
fn a_count_that_is_no_number_is_unknown_and_a_null_cache_count_is_zero() {
    for layout in LAYOUTS {
        let text = Rollout::new(layout, 1).turn("One", 10).turn("Two", 30).turn("Three", 50).text();
        for bad in ["null", "\"30\"", "-30", "30.5"] {
            let session = read_bytes(
                layout,
                text.replace(r#""input_tokens":30,"#, &format!(r#""input_tokens":{bad},"#)),
            );
            let usage = session.calls().map(|it| it.call.usage.map(|usage| usage.input_tokens));
            assert_eq!(Vec::from_iter(usage), [Some(10), None, Some(50)], "{layout:?} {bad}");
            assert_eq!(kinds(&session), [ProblemKind::Malformed]);
        }
        let session =
            read_bytes(layout, text.replace(r#""output_tokens":5"#, r#""output_tokens":null"#));
        assert_eq!(
            (session.calls().count(), sizes(&session), kinds(&session).len()),
            (3, vec![], 1)
        );
        let session =
            read_bytes(layout, text.replace(r#"input_tokens":15"#, r#"input_tokens":null"#));
        assert_eq!((sizes(&session), kinds(&session)), (vec![10, 30, 50], vec![]));
    }
}

#[test]
fn a_fork_with_a_damaged_first_line_is_not_taken_for_its_parent() {
    let parent = sample(Legacy);
    let child = Rollout::new(Legacy, 100).copy(&parent).turn("Mine", 40).clone();
    let home = Home::with(&[&parent]);
    home.put(&child.name, &child.text()[9..]);
    let session = home.sessions().remove(1);
    assert_eq!((&session.id, sizes(&session)), (&id(100), vec![40]));
}

#[test]
fn cycles_of_bases_and_of_parents_lose_no_call() {
    let mut rollouts = [
        fork(10, 20, 99),
        fork(20, 10, 99),
        fork(30, 30, 99),
        Rollout::sub_agent(Legacy, 40, 50),
        Rollout::sub_agent(Legacy, 50, 40),
        Rollout::sub_agent(Legacy, 60, 60),
    ];
    for (rollout, size) in rollouts.iter_mut().zip(1..) {
        rollout.turn("Go", size);
    }
    let sessions = Home::with(&rollouts.each_ref()).sessions();
    assert_eq!(sessions.iter().flat_map(sizes).collect::<Vec<_>>(), [1, 2, 3, 4, 5, 6]);
}

#[test]
#[cfg(unix)]
fn what_is_no_rollout_neither_hangs_nor_hides_the_rest() {
    let home = Home::with(&[&sample(Legacy)]);
    home.put("rollout-garbage.jsonl", b"\x00\x01\x02");
    home.put("rollout-garbage.jsonl.zst", "not compressed");
    let folder = home.put("rollout-empty.jsonl", "").with_file_name("");
    nix::unistd::mkfifo(&folder.join("rollout-fifo.jsonl"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    std::os::unix::fs::symlink("rollout-loop.jsonl", folder.join("rollout-loop.jsonl")).unwrap();
    std::os::unix::fs::symlink("..", folder.join("up")).unwrap();
    let found = home.found();
    assert_eq!((found.sessions.len(), found.damaged, found.problems.len()), (1, 5, 4));
}

/// Reads everything in `home` in every way, and gives how many calls had usage.
fn exercise(home: &Home) -> usize {
    let sessions = home.found().sessions.into_iter().map(|found| {
        found.last_active();
        found.read(Depth::Full);
        let (session, mut contexts) = found.open(Depth::Totals);
        session.calls().for_each(|call| drop(contexts.rebuild(call)));
        sizes(&session).len()
    });
    sessions.sum()
}

/// One step of a made-up thread, in no sensible order.
fn step(rollout: &mut Rollout, choice: u8, text: &str) {
    let long = text.repeat(900);
    match choice {
        0 => rollout.start(),
        1 => rollout.typed(text),
        2 => rollout.reply(10, &long),
        3 => rollout.tool("exec_command", text, exited(1, &long)),
        4 => rollout.tool("apply_patch", &long, format!("patch rejected {long}")),
        5 => rollout.end(),
        6 => rollout.abort(),
        7 => rollout.compact(20, text),
        8 => rollout.repeat_count(),
        9 => rollout.message("assistant", text),
        10 => rollout.usage_record(30),
        11 => rollout.model("gpt-b"),
        12 => rollout.message("user", &format!("<user_shell_command><command>{text}")),
        13 => rollout.event(json!({"type": "thread_rolled_back", "num_turns": text.len()})),
        _ => rollout.completed(json!({
            "type": "CommandExecution", "id": "exec-1", "aggregated_output": long, "exit_code": 1,
        })),
    };
}

proptest! {
    #![proptest_config(repeatable(96))]

    #[test]
    fn every_depth_and_key_order_gives_the_same_session(
        layout in prop::sample::select(&LAYOUTS[..]),
        steps in prop::collection::vec((0..15_u8, "[a\"\\\\é\n😀]{0,4}"), 0..30),
    ) {
        let mut rollout = Rollout::new(layout, 1);
        steps.iter().for_each(|(choice, text)| step(&mut rollout, *choice, text));
        let home = Home::with(&[&rollout]);
        let session = home.session();
        prop_assert_eq!(exercise(&home), sizes(&session).len());
        let sorted: String = rollout.lines.iter().map(|line| format!("{line}\n")).collect();
        prop_assert_eq!(skeleton(&read_bytes(layout, sorted)), skeleton(&session));
    }

    #[test]
    fn a_cut_or_flipped_file_never_panics_or_invents_many_calls(
        layout in prop::sample::select(&LAYOUTS[..]),
        flips in prop::collection::vec((any::<prop::sample::Index>(), 0..8_u8), 0..6),
        cut in any::<prop::sample::Index>(),
    ) {
        let mut bytes = sample(layout).text().into_bytes();
        for (at, bit) in &flips {
            *at.get_mut(&mut bytes) ^= 1_u8 << bit;
        }
        let home = Home::with(&[]);
        for end in [bytes.len(), cut.index(bytes.len())] {
            home.put(&sample(layout).name, &bytes[..end]);
            prop_assert!(exercise(&home) <= 4 + flips.len());
        }
    }
}
