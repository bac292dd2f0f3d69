//! What each thing is given, and what it is charged.

use stella_sessions::context::{Message, Role};
use stella_sessions::model::*;
use stella_tendencies::tokens::{Attribution, Basis, By, Kind};

use crate::build::*;
use crate::support::*;

fn by(by: By, turns: Vec<Vec<Event>>) -> Vec<stella_tendencies::tokens::Row> {
    last(&prompted(turns), &mut Sent::default(), by)
}

#[test]
fn growth_is_shared_by_size_and_the_rest_is_unrecorded() {
    let rows =
        by(By::Item, vec![vec![sent(5009, 0), read("a", 300), read("b", 100), sent(6009, 0)]]);
    let expected = [("unrecorded", 5000), ("read a", 600), ("read b", 200), ("read a", 100)];
    assert_eq!(sizes(&rows)[..4], expected);
    assert_eq!((rows[0].basis, rows[1].basis), (Basis::Estimated, Basis::Measured));
    assert_eq!(rows[1].address.as_ref().unwrap().to_string(), "s:1:2");
}

#[test]
fn a_recorded_system_prompt_and_tools_leave_nothing_unrecorded() {
    let messages =
        vec![Message::new(Role::System, "s".repeat(3970)), Message::new(Role::User, "Task 1")];
    let mut contexts = Sent::default().with((1, 1), &["read", "sh"], messages);
    let rows = last(&prompted(vec![vec![sent(1209, 0)]]), &mut contexts, By::Kind);
    assert_eq!(sizes(&rows), [("system prompt", 1000), ("tool definitions", 200), ("prompts", 9)]);
}

#[test]
fn growth_that_no_text_can_explain_is_unrecorded_unless_an_image_came() {
    let grown = |read: Event| by(By::Kind, vec![vec![sent(9, 0), read, sent(3159, 0)]]);
    assert_eq!(sizes(&grown(read("a", 100)))[..2], [("unrecorded", 3000), ("tool results", 100)]);
    let image =
        read("a", 0).with_tool(|it| (it.output, it.output_bytes) = ("[image]".into(), Some(310)));
    assert_eq!(sizes(&grown(image))[..2], [("images", 3000), ("tool results", 100)]);
}

#[test]
fn unreadable_reasoning_is_carried_until_the_input_shows_it_gone() {
    let thought = || {
        vec![answered(1009, 0, 2050), read("a", 100), answered(3159, 1009, 10), reply("Done, sir.")]
    };
    let kept = by(By::Kind, vec![thought(), vec![sent(3178, 3159)]]);
    assert_eq!(
        sizes(&kept)[..3],
        [("reasoning", 2000), ("unrecorded", 1000), ("tool results", 100)]
    );
    let dropped = by(By::Kind, vec![thought(), vec![sent(1178, 1009)]]);
    assert_eq!(sizes(&dropped)[..2], [("unrecorded", 1000), ("tool results", 100)]);
    // Where it was never sent back, the growth is too small to hold it.
    let unsent =
        by(By::Kind, vec![vec![answered(1009, 0, 2050), read("a", 100), sent(1159, 1009)]]);
    assert_eq!(sizes(&unsent)[..2], [("unrecorded", 1000), ("tool results", 100)]);
}

#[test]
fn a_thing_is_written_once_read_after_and_paid_again_on_a_miss() {
    let calls =
        vec![sent(1009, 0), read("a", 400), sent(1459, 1009), sent(1459, 1459), sent(1459, 1259)];
    let rows = cost(&prompted(vec![calls]), By::Item).rows;
    let result = row(&rows, "read a");
    assert_eq!((result.tokens, result.calls, result.input_tokens), (400, 3, 1200));
    // 400 written, 400 read, and then 200 of each.
    assert_eq!(result.cost_usd.unwrap().dollars(), 0.0081);
}

#[test]
fn a_recorded_cost_is_divided_as_the_list_would() {
    let half_price = call(1000, 0).with_usage(|usage| usage.output_tokens = 200);
    let session = prompted(vec![vec![half_price.with_call(|call| call.cost_usd = Some(0.01))]]);
    assert_eq!(cost(&session, By::Kind).totals.cost_usd.unwrap().dollars(), 0.005);
}

#[test]
fn a_compaction_ends_what_it_dropped() {
    let events = vec![
        sent(1009, 0),
        read("a", 400),
        read("b", 400),
        sent(1909, 0),
        summary("So far."),
        sent(1470, 0),
    ];
    let session = prompted(vec![events]);
    let kept = [vec![Message::new(Role::User, "So far.")], exchange("b", &content(400))].concat();
    let rows = last(&session, &mut Sent::default().with((1, 3), &[], kept), By::Item);
    assert_eq!(
        sizes(&rows),
        [("unrecorded", 1000), ("read b", 400), ("read b", 50), ("So far.", 20)]
    );
    // With no context to tell what was kept, only the summary is known to be there.
    assert_eq!(row(&cost(&session, By::Item).rows, "read b").calls, 1);
}

#[test]
fn a_cleared_result_is_found_in_the_context_or_else_taken_to_be_the_oldest() {
    let events = vec![sent(1009, 0), read("a", 400), read("b", 400), sent(1909, 0), sent(1534, 0)];
    let session = prompted(vec![events]);
    let prompt = vec![Message::new(Role::User, "Task 1")];
    let messages = [prompt, exchange("a", &content(400)), exchange("b", "[cleared]")].concat();
    let seen = last(&session, &mut Sent::default().with((1, 3), &[], messages), By::Item);
    assert_eq!(["read a", "read, shortened: [cleared]"].map(|it| row(&seen, it).tokens), [400, 25]);
    let guessed = last(&session, &mut Sent::default(), By::File);
    assert_eq!((row(&guessed, "a").tokens, row(&guessed, "a").basis), (75, Basis::Estimated));
    assert_eq!((row(&guessed, "b").tokens, row(&guessed, "b").basis), (450, Basis::Measured));
}

#[test]
fn a_rewind_goes_back_and_a_fork_pays_for_what_it_inherited() {
    let mut session = prompted(vec![
        vec![sent(1009, 0).inherited(), read("a", 400).inherited(), sent(1459, 0).inherited()],
        vec![sent(1468, 0), read("b", 400), sent(1918, 0)],
        vec![sent(1468, 0)],
    ]);
    (session.turns[0].history, session.turns[1].history) = (History::Inherited, History::Abandoned);
    let breakdown = cost(&session, By::File);
    assert_eq!(["a", "b"].map(|file| row(&breakdown.rows, file).calls), [3, 1]);
    assert_eq!(row(&breakdown.rows, "a").basis, Basis::Measured);
    assert_eq!(breakdown.totals.input_tokens, 1468 + 1918 + 1468);
}

#[test]
fn a_sub_agent_and_a_nested_tool_call_stay_out_of_the_context() {
    let inner = [sent(500, 0), read("b", 400), sent(950, 0)].map(|event| event.by("helper"));
    let nested = read("c", 900).with_tool(|tool| tool.parent = Some("a".into()));
    let events = [vec![sent(1009, 0), read("a", 400), nested], inner.into(), vec![sent(1459, 0)]];
    let session = prompted(vec![events.concat()]);
    let rows = last(&session, &mut Sent::default(), By::File);
    assert_eq!(sizes(&rows), [("unrecorded", 1000), ("a", 450), ("prompts", 9)]);
    assert_eq!(row(&cost(&session, By::File).rows, "b").input_tokens, 450);
}

#[test]
fn a_call_without_usage_is_estimated_and_spoils_no_measurement() {
    let lost = || sent(0, 0).with_call(|call| call.usage = None);
    let guessed = by(By::File, vec![vec![sent(1009, 0), read("a", 400), lost()]]);
    assert_eq!((row(&guessed, "a").tokens, row(&guessed, "a").basis), (450, Basis::Estimated));
    let events = vec![sent(1009, 0), read("a", 400), lost(), read("b", 300), sent(1809, 0)];
    let measured = by(By::File, vec![events]);
    assert_eq!(sizes(&measured)[1..3], [("a", 450), ("b", 350)]);
    assert_eq!(measured[1].basis, Basis::Measured);
}

#[test]
fn a_sum_of_calls_is_unrecorded_and_no_growth() {
    let sum = sent(90_000, 0).with_call(|call| call.is_aggregate = true);
    let session = prompted(vec![vec![sent(1009, 0), sum, read("a", 400), sent(1459, 0)]]);
    let rows = cost(&session, By::File).rows;
    assert_eq!(["unrecorded", "a"].map(|label| row(&rows, label).input_tokens), [92_000, 450]);
}

#[test]
fn another_models_count_scales_everything() {
    let other = sent(6300, 0).with_call(|call| call.model = Some("n".into()));
    let rows = by(By::File, vec![vec![sent(1009, 0), read("a", 3941), sent(5000, 0), other]]);
    assert_eq!(sizes(&rows)[..2], [("a", 5029), ("unrecorded", 1260)]);
}

#[test]
fn a_file_is_known_by_a_path_or_by_a_command_that_only_prints_it() {
    let search = read("needle", 100).with_tool(|it| it.input = r#"{"pattern": "needle"}"#.into());
    let commands =
        ["cd src && nl -ba a.rs | sed -n '1,9p'", "head -n 5 ./a.rs", "cat a b", "cat c > d"];
    let commands = commands.map(|command| ran(command, ToolOutcome::Ok, "text"));
    let events =
        [vec![sent(9, 0), search, read("/w/a.rs", 100)], commands.into(), vec![sent(600, 0)]];
    let mut session = prompted(vec![events.concat()]);
    session.workspace = Some("/w".into());
    let rows = last(&session, &mut Sent::default(), By::File);
    let files = rows.iter().filter(|row| !row.is_kind()).map(|row| (&*row.label, row.items));
    assert_eq!(Vec::from_iter(files), [("a.rs", 6)]);
}

#[test]
fn a_steady_conversation_rebuilds_one_context() {
    let steps = (0..500).flat_map(|step| [sent(1000 + 150 * step, 0), read("a", 100)]);
    let (session, mut contexts) = (prompted(vec![steps.collect()]), Sent::default());
    let rows =
        Attribution::of(&session, &mut contexts).cost(&prices(), |_| true).by(By::Kind, 9).rows;
    assert_eq!((contexts.rebuilds, rows[0].kind, rows[0].calls), (1, Kind::ToolResult, 499));
}

#[test]
fn a_context_that_cannot_fit_the_input_after_a_compaction_is_not_believed() {
    let events =
        vec![sent(1009, 0), read("a", 9000), sent(10_059, 0), summary("So far."), sent(1020, 0)];
    let mut contexts = Sent::default().with((1, 3), &[], exchange("a", &content(9000)));
    let rows = last(&prompted(vec![events]), &mut contexts, By::Item);
    assert_eq!(sizes(&rows), [("unrecorded", 1000), ("So far.", 20)]);
}

#[test]
fn short_reasoning_that_is_dropped_takes_nothing_from_the_results() {
    let long = [answered(1009, 0, 550), read("a", 100), answered(1659, 1009, 110), read("b", 100)];
    let first = [&long[..], &[sent(1869, 1659)]].concat();
    let rows = by(By::Kind, vec![first, vec![sent(1360, 1009)]]);
    assert_eq!(row(&rows, "tool results").basis, Basis::Measured);
    assert!(rows.iter().all(|row| row.kind != Kind::Reasoning));
}
